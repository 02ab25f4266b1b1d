//! The `aws-auth-*` rules. They compare mappings as the authenticator reads them, never text.

mod access;
mod entry;
mod in_use;
mod key;
mod lockout;
mod protected;
mod put_back;
mod repair;
mod text;
mod unread;
mod writer;

use std::cell::OnceCell;
use std::collections::HashSet;

pub use self::access::lost_between;
use super::RuleInput;
use crate::aws_auth::{
    AccessSetup, Author, Difference, LostMapping, ManagerKind, Mapping, Problem, Reading,
    is_look_alike,
};
use crate::engine::decision::Findings;
use crate::engine::finding::Finding;
use crate::k8s::object::Object;
use crate::ledger::AuthMemory;
use crate::policy::AwsAuthPolicy;
use crate::text::json::Json;

/// One write to aws-auth, read once for all the rules.
struct AuthCase<'a> {
    case: &'a RuleInput<'a>,
    policy: &'a AwsAuthPolicy,
    setup: AccessSetup<'a>,
    /// Empty for a create.
    before: &'a Reading,
    /// Empty for a delete.
    after: &'a Reading,
    /// The problems that only `after` has, and those that only `before` has.
    introduced: Vec<&'a Problem>,
    mended: Vec<&'a Problem>,
    losses: Vec<LostMapping>,
    /// The mappings that the write puts back. This and the next field are worked out on first use,
    /// since that means reading the history.
    ids_put_back: OnceCell<HashSet<String>>,
    ids_in_writers_revisions: OnceCell<HashSet<String>>,
    /// The ledger's memory as of `before`.
    memory: AuthMemory,
    /// None when the request does not name its manager and gains no field.
    writer: Option<Author>,
}

impl AuthCase<'_> {
    fn is_released(&self, author: &Author) -> bool {
        self.case.releases.cover(&author.manager, author.time)
    }

    /// Whether the mapping with this id is a node or protected one that returns to an earlier form.
    fn is_put_back(&self, id: &str) -> bool {
        let ids = self.ids_put_back.get_or_init(|| put_back::ids(self));
        ids.contains(id)
    }

    /// Whether the writer has ever written this mapping's ARN, as far as the history goes.
    fn is_in_writers_revisions(&self, mapping: &Mapping) -> bool {
        let ids = self.ids_in_writers_revisions.get_or_init(|| {
            let history = self.case.context.auth_history();
            history
                .map(|history| history.ids_written_by(|manager| self.is_writer(manager)))
                .unwrap_or_default()
        });
        ids.contains(&mapping.id())
    }

    /// Whether the writer is an owner that has, or had, this name.
    fn is_writer(&self, manager: &str) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|writer| writer.once_went_by(manager, self.policy))
    }

    fn is_by_an_owner(&self) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|writer| writer.kind(self.policy) == ManagerKind::Owner)
    }
}

pub(super) fn judge(case: &RuleInput, findings: &mut Findings) {
    let target = &case.write.target;
    let may_hold_mappings = target.is_aws_auth() || is_look_alike(target);
    if !may_hold_mappings || leaves_data_alone(case) {
        return;
    }
    let before = case.old.map(Reading::from_object).unwrap_or_default();
    let after = case.new.map(Reading::from_object).unwrap_or_default();
    if !target.is_aws_auth() {
        if !Difference::between(&before.access(), &after.access())
            .gained
            .is_empty()
        {
            findings.report(Finding::from_look_alike(target));
        }
        return;
    }
    let setup = case.context.access_setup();
    let auth = AuthCase {
        case,
        policy: setup.policy,
        setup,
        before: &before,
        after: &after,
        introduced: after.problems_not_in(&before),
        mended: before.problems_not_in(&after),
        losses: LostMapping::all_between(&before, &after, setup),
        ids_put_back: OnceCell::new(),
        ids_in_writers_revisions: OnceCell::new(),
        memory: memory_before(case, &before),
        writer: writer::identify(case),
    };
    unread::judge(&auth, findings);
    text::judge(&auth, findings);
    access::judge(&auth, findings);
    key::judge(&auth, findings);
    if let Some(facts) = setup.facts {
        let difference = Difference::between(&before.access(), &after.access());
        let mut affected = difference.lost.iter().chain(difference.altered_from());
        findings.lack_aws_facts = affected.any(|mapping| !facts.are_complete_for(&mapping.arn))
            || (!facts.unread.is_empty() && !findings.violated_rules().is_empty());
    }
}

fn leaves_data_alone(case: &RuleInput) -> bool {
    fn count_bytes<'a>(object: Option<&Object<'a>>, field: &str) -> Option<&'a str> {
        object?.json.get(field).map(Json::raw)
    }
    let is_unchanged = |field| count_bytes(case.old, field) == count_bytes(case.new, field);
    case.new.is_some() && is_unchanged("data") && is_unchanged("binaryData")
}

/// The ledger's memory, caught up with the old object, which may be ahead of the watch.
fn memory_before(case: &RuleInput, before: &Reading) -> AuthMemory {
    let remembered = case.context.auth_memory();
    match case.old {
        Some(old) => AuthMemory::after(remembered, old, before, &case.context.policy.aws_auth),
        None => remembered
            .map(AuthMemory::key_owners_alone)
            .unwrap_or_default(),
    }
}
