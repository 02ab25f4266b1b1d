//! The `aws-auth-*` rules. Only what a write introduces counts.

mod access;
mod keys;

use std::collections::HashSet;
use strum::IntoEnumIterator;
use strum::VariantNames;

pub use access::access_findings;

use super::{Sink, Write};
use crate::addons;
use crate::aws_auth::managers::Author;
use crate::aws_auth::{AuthKey, Difference, Problem, Reading, is_look_alike};
use crate::engine::finding::Finding;
use crate::ledger::AuthMemory;
use crate::model::object::{Claim, Object, ObjectRef};
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::model::spelling::nearest;

/// One write to aws-auth, read once for all the rules.
struct AuthWrite<'w> {
    write: &'w Write<'w>,
    before: &'w Reading,
    after: &'w Reading,
    introduced: &'w [&'w Problem],
    mended: &'w [&'w Problem],
    memory: &'w AuthMemory,
    /// None when the request does not name its manager and gains no field.
    writer: Option<Author>,
}

pub(super) fn judge(write: &Write, sink: &mut dyn Sink) {
    let target = &write.request.target;
    if !target.is_aws_auth() && !is_look_alike(target) {
        return;
    }
    let raw = |object: Option<&Object>, field: &str| {
        object
            .and_then(|it| it.json.get(field))
            .map(|it| it.raw().to_owned())
    };
    if write.new.is_some()
        && ["data", "binaryData"]
            .iter()
            .all(|field| raw(write.old, field) == raw(write.new, field))
    {
        return;
    }
    let read = |object: Option<&Object>| {
        object
            .map(|object| Reading::of_object(object.json))
            .unwrap_or_default()
    };
    let (before, after) = (read(write.old), read(write.new));
    if !target.is_aws_auth() {
        if !Difference::between(&before.access(), &after.access())
            .gained
            .is_empty()
        {
            sink.report(look_alike_finding(target));
        }
        return;
    }

    let (introduced, mended) = (after.problems_since(&before), before.problems_since(&after));
    report_problems(&introduced, &before, &after, sink);
    let remembered = write.known.aws_auth.as_deref();
    let memory = match write.old {
        Some(old) => AuthMemory::after(remembered, old, &before, &write.policy.aws_auth),
        None => remembered
            .map(|it| AuthMemory {
                key_owners: it.key_owners.clone(),
                ..AuthMemory::default()
            })
            .unwrap_or_default(),
    };
    let writer = writer_of(write);
    let auth = AuthWrite {
        write,
        before: &before,
        after: &after,
        introduced: &introduced,
        mended: &mended,
        memory: &memory,
        writer,
    };
    access::judge(&auth, sink);
    keys::judge(&auth, sink);
}

pub fn look_alike_finding(target: &ObjectRef) -> Finding {
    let what = format!("{target} holds mappings, but only kube-system/aws-auth is read");
    Finding::new(
        Rule::AwsAuthSuspect,
        Severity::Advice,
        addons::AWS_AUTH,
        what,
    )
    .explained(
        "these mappings give nobody access",
        "unless this is a backup, put them in kube-system/aws-auth",
    )
}

fn report_problems(
    introduced: &[&Problem],
    before: &Reading,
    after: &Reading,
    sink: &mut dyn Sink,
) {
    let (old, new) = (before.access(), after.access());
    let mut seen = HashSet::new();
    for problem in introduced
        .iter()
        .filter(|problem| seen.insert((&problem.key, problem.at, &problem.identity)))
    {
        // A dumper that wraps a long group name makes it look folded, though it reads as before.
        let unchanged = |id: &String| {
            old.get(id)
                .zip(new.get(id))
                .is_some_and(|(old, new)| old.grants_same(new))
        };
        if problem.identity.contains(" folded ") && problem.mapping.as_ref().is_some_and(unchanged)
        {
            continue;
        }
        // All of an unreadable key was lost already, so whatever reads now is a step forward.
        let was_lost = problem.rule == Rule::AwsAuthInvalid
            && before
                .unreadable
                .iter()
                .any(|key| key.name() == problem.key);
        let finding = problem.to_finding();
        sink.report(if was_lost {
            Finding {
                severity: Severity::Advice,
                ..finding
            }
        } else {
            finding
        });
    }
}

/// A changed key goes to its writer alone, so the new `managedFields` name the writer even if the request does not.
fn writer_of(write: &Write) -> Option<Author> {
    let new = write.new?;
    let named = write.request.field_manager.as_deref();
    let could_be_writer = |claim: &&Claim| named.is_none_or(|named| named == claim.manager);
    let text = |object: Option<&Object>, key: AuthKey| {
        Some(object?.json.get("data")?.text_at(key.name())?.into_owned())
    };
    let written = AuthKey::iter().filter(|key| text(write.old, *key) != text(Some(new), *key));
    let holder = written
        .flat_map(|key| new.claims_on_key(key.name()))
        .find(could_be_writer);
    let has_gained = |claim: &&Claim| match write.old.and_then(|old| old.counterpart(claim)) {
        Some(earlier) => {
            earlier.time != claim.time
                || claim
                    .fields
                    .without(earlier.fields)
                    .is_ok_and(|gained| !gained.is_empty())
        }
        None => true,
    };
    if let Some(claim) =
        holder.or_else(|| new.claims.iter().filter(could_be_writer).find(has_gained))
    {
        return Some(claim.into());
    }
    let earlier = || {
        write
            .old
            .iter()
            .flat_map(|old| &old.claims)
            .filter(could_be_writer)
    };
    named.map(|manager| Author {
        manager: manager.to_owned(),
        is_apply: earlier().any(|claim| claim.is_apply),
        time: None,
    })
}

impl AuthWrite<'_> {
    /// Whether the write mends a fault in `key`, or a misspelling of it, and brings no new one.
    fn repairs(&self, key: AuthKey) -> bool {
        let concerns = |problem: &&Problem| {
            let meant = nearest(&problem.key, AuthKey::VARIANTS.iter().copied());
            problem.rule == Rule::AwsAuthInvalid && meant.is_some_and(|name| name == key.name())
        };
        self.mended.iter().any(concerns)
            && (self.before.unreadable.contains(&key) || !self.introduced.iter().any(concerns))
    }

    fn is_released(&self, author: &Author) -> bool {
        self.write.releases.void(&author.manager, author.time)
    }
}
