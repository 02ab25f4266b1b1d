//! The rules on writes, one to a file. Each reports findings, and knows nothing of modes or words.
//! Only the change is judged: what was wrong before, and stays so, is for `inspect`.

mod aws_auth;
mod flux_additions;
mod owned_field;
mod owned_object;
mod ownership_tamper;
mod paths;
mod replicas;
mod shared_field;
mod unlock_invalid;
mod unmanaged_setting;
mod workload_override;

pub use self::aws_auth::lost_between;
use super::Context;
use super::decision::Findings;
use super::owned_fields::{OwnedFields, Ownership};
use crate::k8s::fieldpath::Diff;
use crate::k8s::object::{Object, Unreadable};
use crate::k8s::write::{Operation, Write};
use crate::policy::Owner;
use crate::policy::overrides::Releases;

/// One write with its objects read, as every rule gets it.
#[derive(Clone, Copy)]
pub(super) struct RuleInput<'a> {
    pub write: &'a Write<'a>,
    /// None for a create. For `/scale`, the object that is scaled.
    pub old: Option<&'a Object<'a>>,
    /// None for a delete, and for `/scale`.
    pub new: Option<&'a Object<'a>>,
    pub releases: &'a Releases,
    pub context: Context<'a>,
}

/// An update, compared once for all rules and owners.
struct Update<'a> {
    write: &'a Write<'a>,
    old: &'a Object<'a>,
    new: &'a Object<'a>,
    diff: Diff<'a>,
}

impl RuleInput<'_> {
    /// The owners that reach the object, less any whose own write this is.
    fn other_owners(&self) -> impl Iterator<Item = &Owner> {
        let owners = self.context.policy.owners_in(&self.write.target.namespace);
        owners.filter(|owner| !owner.has_made(self.write, self.old, self.new))
    }
}

pub(super) fn apply(case: &RuleInput, findings: &mut Findings) -> Result<(), Unreadable> {
    let target = &case.write.target;
    let mut is_guarded = target.is_aws_auth();
    if let Some(old) = case.old {
        let ownership = Ownership::new(target, old, case.releases, case.context)?;
        let update = case.new.map(|new| Update {
            write: case.write,
            old,
            new,
            diff: Diff::between(old.json, new.json),
        });
        for owner in case.other_owners() {
            let owned = ownership.owned_by(owner)?;
            is_guarded |= !owned.is_empty();
            match (&update, &case.write.operation) {
                (Some(update), _) => judge_update(update, &owned, &ownership, findings)?,
                (None, Operation::Scale(scale)) => {
                    replicas::judge_scale(&case.write.user, scale, &owned, findings)?;
                }
                (None, _) => owned_object::judge_delete(&owned, findings),
            }
        }
    } else if let Some(new) = case.new {
        for owner in case.other_owners() {
            let owned = OwnedFields::empty(owner, target, new, case.context.catalogue);
            ownership_tamper::judge_create(case.write, &owned, findings);
        }
    }
    aws_auth::judge(case, findings);
    if is_guarded {
        unlock_invalid::judge(case, findings);
    }
    Ok(())
}

fn judge_update(
    update: &Update,
    owned: &OwnedFields,
    ownership: &Ownership,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    let changed = owned_field::judge(update, owned, findings)?;
    ownership_tamper::judge_update(update, owned, ownership, &changed, findings)?;
    if !owned.is_empty() {
        shared_field::judge(update, owned, findings)?;
        unmanaged_setting::judge(update, owned, &changed, findings)?;
        workload_override::judge(update, owned, findings);
        flux_additions::judge(update, owned, findings)?;
    }
    Ok(())
}
