//! The rules. Each looks at one write and reports findings; the policy's modes are applied elsewhere.

mod aws_auth;
mod owned;
mod replicas;
mod settings;
mod shared;
pub mod stake;
mod tamper;
pub mod unlock;

use jiff::Timestamp;

pub use self::aws_auth::{access_findings, look_alike_finding};
use crate::engine::finding::Finding;
use crate::ledger::Known;
use crate::model::fieldpath::{Diff, Path};
use crate::model::glob::any_glob;
use crate::model::object::{Object, Unreadable};
use crate::policy::Policy;
use crate::sources::review::Request;
pub use owned::is_server_kept;
pub use shared::can_conflict;
use stake::Stake;
use unlock::Releases;

pub struct Write<'w> {
    pub request: &'w Request<'w>,
    /// For `/scale`, `old` is the parent and `new` is None.
    pub old: Option<&'w Object<'w>>,
    pub new: Option<&'w Object<'w>>,
    pub policy: &'w Policy,
    pub known: &'w Known,
    pub releases: &'w Releases,
    pub now: Timestamp,
}

/// Where findings go.
pub trait Sink {
    fn report(&mut self, finding: Finding);
    /// For a rule that sums up many paths in one finding.
    fn ignores(&self, path: &Path) -> bool;
}

pub fn apply(write: &Write, sink: &mut dyn Sink) -> Result<(), Unreadable> {
    let (request, policy) = (write.request, write.policy);
    let target = &request.target;
    let record = match (write.known.record.as_deref(), write.old) {
        (Some(record), Some(old)) => record.caught_up(old, policy)?,
        _ => None,
    };
    let mut is_guarded = target.is_aws_auth();
    for owner in policy
        .owners_in(&target.namespace)
        .filter(|owner| !any_glob(&owner.users, &request.user.name))
    {
        let Some(object) = write.old.or(write.new) else {
            break;
        };
        let mut stake = Stake::new(owner, target, object);
        if write.old.is_some() && !(owner.is_eks() && target.is_aws_auth()) {
            stake.gather(object, record.as_deref(), write.releases)?;
        }
        is_guarded |= !stake.is_empty();
        match (write.old, write.new) {
            (Some(parent), None) if request.subresource == "scale" => {
                replicas::judge_scale(write, parent, &stake, sink)
            }
            (Some(old), None) => owned::judge_delete(old, &stake, sink),
            (None, Some(new)) => tamper::judge_create(write, new, &stake, sink),
            (Some(old), Some(new)) => {
                let diff = Diff::between(old.json, new.json);
                let changed = owned::judge_update(write, old, new, &diff, &stake, sink)?;
                tamper::judge_update(write, old, new, &stake, record.as_deref(), &changed, sink)?;
                if !stake.is_empty() {
                    shared::judge(write, old, new, &stake, sink)?;
                    settings::judge(write, new, &diff, &stake, &changed, sink)?;
                }
            }
            (None, None) => {}
        }
    }
    aws_auth::judge(write, sink);
    if is_guarded {
        unlock::judge(write, sink);
    }
    Ok(())
}
