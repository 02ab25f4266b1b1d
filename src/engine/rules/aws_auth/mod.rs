//! The `aws-auth-*` rules. They compare mappings as the authenticator reads them, never text.

mod access;
mod key;
mod text;
mod writer;

pub use self::access::lockouts;
use super::Case;
use crate::aws_auth::{Author, Difference, Habit, Problem, Reading, is_look_alike};
use crate::engine::finding::Finding;
use crate::engine::weigh::Findings;
use crate::ledger::AuthMemory;
use crate::model::json::Json;
use crate::model::object::Object;
use crate::policy::AwsAuthPolicy;

/// One write to aws-auth, read once for all the rules.
struct AuthCase<'a> {
    case: &'a Case<'a>,
    policy: &'a AwsAuthPolicy,
    /// Empty for a create.
    before: &'a Reading,
    /// Empty for a delete.
    after: &'a Reading,
    /// The problems that only `after` has, and those that only `before` has.
    introduced: Vec<&'a Problem>,
    mended: Vec<&'a Problem>,
    /// As of `before`.
    memory: AuthMemory,
    /// None when the request does not name its manager and gains no field.
    writer: Option<Author>,
}

impl AuthCase<'_> {
    fn is_released(&self, author: &Author) -> bool {
        self.case.releases.cover(&author.manager, author.time)
    }

    fn is_by_an_owner(&self) -> bool {
        self.writer
            .as_ref()
            .is_some_and(|writer| writer.habit(self.policy) == Habit::Owner)
    }
}

pub(super) fn judge(case: &Case, findings: &mut Findings) {
    let target = &case.write.target;
    let may_hold_mappings = target.is_aws_auth() || is_look_alike(target);
    if !may_hold_mappings || leaves_data_alone(case) {
        return;
    }
    let before = case.old.map(Reading::of_object).unwrap_or_default();
    let after = case.new.map(Reading::of_object).unwrap_or_default();
    if !target.is_aws_auth() {
        if !Difference::between(&before.access(), &after.access())
            .gained
            .is_empty()
        {
            findings.report(Finding::of_look_alike(target));
        }
        return;
    }
    let auth = AuthCase {
        case,
        policy: &case.context.policy.aws_auth,
        before: &before,
        after: &after,
        introduced: after.problems_not_in(&before),
        mended: before.problems_not_in(&after),
        memory: memory_before(case, &before),
        writer: writer::identify(case),
    };
    text::judge(&auth, findings);
    access::judge(&auth, findings);
    key::judge(&auth, findings);
}

fn leaves_data_alone(case: &Case) -> bool {
    fn bytes_of<'a>(object: Option<&Object<'a>>, field: &str) -> Option<&'a str> {
        object?.json.get(field).map(Json::raw)
    }
    let is_unchanged = |field| bytes_of(case.old, field) == bytes_of(case.new, field);
    case.new.is_some() && is_unchanged("data") && is_unchanged("binaryData")
}

/// The ledger's memory, caught up with the old object, which may be ahead of the watch.
fn memory_before(case: &Case, before: &Reading) -> AuthMemory {
    let remembered = case.context.auth_memory();
    match case.old {
        Some(old) => AuthMemory::after(remembered, old, before, &case.context.policy.aws_auth),
        None => remembered
            .map(AuthMemory::key_owners_alone)
            .unwrap_or_default(),
    }
}
