//! The decision: a review, a policy, what the ledger knows and the time give a verdict. There is no I/O here.

mod notices;
mod response;
mod scales;
#[cfg(test)]
mod tests;
mod wording;

use jiff::Timestamp;
pub use notices::{Notice, NoticeKind};
pub use response::respond;
pub use scales::{Action, Judged, Scales};
pub use wording::{denial, warnings};

use crate::engine::rules::unlock::{Releases, Unlock};
use crate::engine::rules::{self, Write};
use crate::ledger::Known;
use crate::model::json::Document;
use crate::model::object::{Object, Unreadable};
use crate::policy::{Mode, Policy, is_exempt_by_default};
use crate::sources::review::{Operation, Request};

/// A dry-run create of a ConfigMap with this name is answered with a warning that proves the guard was reached.
pub const CANARY: &str = "fieldguard-canary";

/// The cluster cannot run without these, so they pass even if someone registers the guard for them.
const NEVER_JUDGED: [(&str, &str); 6] = [
    ("", "Pod"),
    ("", "Node"),
    ("", "Secret"),
    ("", "Event"),
    ("events.k8s.io", "Event"),
    ("coordination.k8s.io", "Lease"),
];

#[derive(Debug, Default)]
pub struct Verdict {
    /// Refused ones first.
    pub findings: Vec<Judged>,
    pub unlock: Option<Unlock>,
    pub notices: Vec<Notice>,
    /// Why the review could not be judged. It is then allowed.
    pub error: Option<String>,
    /// The global mode, in answer to the canary.
    pub canary: Option<Mode>,
}

impl Verdict {
    pub fn allowed(&self) -> bool {
        self.findings
            .iter()
            .all(|judged| judged.action != Action::Denied)
    }

    pub fn unjudged(reason: String) -> Self {
        Self {
            error: Some(reason),
            ..Self::default()
        }
    }
}

pub fn decide(request: &Request, policy: &Policy, known: &Known, now: Timestamp) -> Verdict {
    let target = &request.target;
    if request.dry_run && target.is_config_map() && target.name == CANARY {
        return Verdict {
            canary: Some(policy.global_mode()),
            ..Verdict::default()
        };
    }
    let passes_unread = policy.global_mode() == Mode::Disabled
        || is_exempt_by_default(&request.user.name)
        || request.operation == Operation::Connect
        || !matches!(request.subresource.as_ref(), "" | "scale")
        || NEVER_JUDGED.contains(&(target.group.as_str(), target.kind.as_str()));
    if passes_unread {
        return Verdict::default();
    }
    judge(request, policy, known, now).unwrap_or_else(|error| Verdict::unjudged(error.to_string()))
}

fn judge(
    request: &Request,
    policy: &Policy,
    known: &Known,
    now: Timestamp,
) -> Result<Verdict, Unreadable> {
    let parent = known.parent.as_deref().map(Document::parse).transpose()?;
    let (old, new) = match (request.operation, request.old, request.new) {
        _ if request.subresource == "scale" => (parent.as_ref().map(Document::root), None),
        (Operation::Create, _, Some(new)) => (None, Some(new)),
        (Operation::Update, Some(old), Some(new)) => (Some(old), Some(new)),
        (Operation::Delete, Some(old), _) => (Some(old), None),
        (Operation::Unknown, ..) => return Err(Unreadable::Shape("the operation is unknown")),
        _ => return Err(Unreadable::Shape("the review lacks object or oldObject")),
    };
    let (old, new) = (
        old.map(Object::read).transpose()?,
        new.map(Object::read).transpose()?,
    );
    let (old, new) = (old.as_ref(), new.as_ref());

    let unlock = [new, old]
        .into_iter()
        .flatten()
        .find_map(|object| Unlock::in_force(object, policy, now));
    let releases = Releases::in_force([old, new].into_iter().flatten(), now);
    let weigh = |releases: &Releases| {
        let mut scales = Scales::new(
            policy,
            &request.target,
            Some(&request.user),
            unlock.is_some(),
            now,
        );
        rules::apply(
            &Write {
                request,
                old,
                new,
                policy,
                known,
                releases,
                now,
            },
            &mut scales,
        )
        .map(|()| scales.finish())
    };
    let findings = weigh(&releases)?;
    let release_used =
        !releases.0.is_empty() && weigh(&Releases::default())?.len() > findings.len();
    let mut verdict = Verdict {
        findings,
        unlock,
        ..Verdict::default()
    };
    if verdict.allowed() {
        verdict.notices = notices::of(
            old,
            new,
            &verdict,
            release_used.then_some(&releases),
            policy,
            now,
        );
    }
    Ok(verdict)
}
