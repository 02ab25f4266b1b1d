//! `aws-auth-key`: a write to a key that another tool will overwrite.

use super::AuthWrite;
use crate::addons;
use crate::aws_auth::managers::{Author, CLIENT_SIDE_APPLY, Sort};
use crate::aws_auth::{AuthKey, Difference};
use crate::engine::finding::Finding;
use crate::engine::rules::Sink;
use crate::ledger::digest_of;
use crate::model::glob::any_glob;
use crate::model::object::Object;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::Pin;
use crate::render::prose::some_of;
use crate::render::quote::shell_word;
use strum::IntoEnumIterator;

pub(super) fn judge(auth: &AuthWrite, sink: &mut dyn Sink) {
    if auth.write.new.is_none() {
        return;
    }
    for key in AuthKey::iter() {
        let access = auth.after.access_in(key);
        let difference = Difference::between(&auth.before.access_in(key), &access);
        let is_owners_again = || {
            auth.memory
                .owners_mappings
                .get(&key)
                .is_some_and(|digest| *digest == digest_of(&access))
        };
        if difference.is_empty() || is_owners_again() {
            continue;
        }
        let verb = if auth.after.keys.contains(&key) {
            "is changed"
        } else {
            "is removed"
        };
        let what = format!("{} {verb} ({})", key.path(), difference.summary());
        let finding = Finding::new(
            Rule::AwsAuthKey,
            Severity::Violation,
            addons::AWS_AUTH,
            what,
        )
        .at(key.path());
        let objection = match auth.write.policy.aws_auth.keys.get(&key) {
            Some(pin) => against_pin(auth, key, pin, finding.clone()),
            None => against_owner(auth, key, finding.clone()),
        };
        let Some(mut finding) =
            objection.or_else(|| shared_manager(auth, key, &difference, finding))
        else {
            continue;
        };
        // On CREATE the API server's own AlreadyExists must get through, since clients rely on it.
        if auth.write.old.is_none()
            || (difference.lost.is_empty()
                && (auth.repairs(key) || lets_nodes_back_in(auth, &difference)))
        {
            finding.severity = Severity::Advice;
        }
        sink.report(finding);
    }
}

/// In an outage the owner's pipeline may be out of reach, and whoever is there must be able to end it.
fn lets_nodes_back_in(auth: &AuthWrite, difference: &Difference) -> bool {
    let had_none = !auth
        .before
        .access()
        .values()
        .any(|mapping| mapping.is_node());
    let were_dropped = difference
        .gained
        .iter()
        .all(|mapping| auth.memory.dropped.contains_key(&mapping.id()));
    difference.changed.is_empty()
        && difference.gained.iter().any(|mapping| mapping.is_node())
        && (had_none || were_dropped)
}

fn holders(auth: &AuthWrite, key: AuthKey) -> Vec<Author> {
    auth.write
        .old
        .iter()
        .flat_map(|old| old.claims_on_key(key.name()))
        .map(Author::from)
        .collect()
}

fn against_pin(auth: &AuthWrite, key: AuthKey, pin: &Pin, finding: Finding) -> Option<Finding> {
    let is_pinned = |author: &Author| any_glob(&pin.managers, &author.manager);
    let severity = match &auth.writer {
        _ if !pin.users.is_empty() && !any_glob(&pin.users, &auth.write.request.user.name) => {
            Severity::Violation
        }
        _ if pin.managers.is_empty() => return None,
        Some(writer) if is_pinned(writer) => return None,
        Some(_) => Severity::Violation,
        // An applier always names itself, so an unnamed writer can only be a pinned manager that updates.
        None => Severity::violation_if(
            !holders(auth, key)
                .iter()
                .any(|holder| is_pinned(holder) && !holder.is_apply),
        ),
    };
    let list = |noun: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{noun} {}", some_of(names, 3)))
    };
    let pinned: Vec<String> = [list("manager", &pin.managers), list("user", &pin.users)]
        .into_iter()
        .flatten()
        .collect();
    let fix = format!(
        "make the change through that owner, or change awsAuth.keys.{} in fieldguard's policy",
        key.name()
    );
    let finding = finding
        .owned_by(format!("{} (pinned)", pinned.join(" as ")))
        .explained("the owner's next write undoes this", fix);
    Some(Finding {
        severity,
        ..finding
    })
}

fn against_owner(auth: &AuthWrite, key: AuthKey, finding: Finding) -> Option<Finding> {
    let policy = &auth.write.policy.aws_auth;
    let is_owner =
        |author: &Author| author.sort(policy) == Sort::Owner && !auth.is_released(author);
    let mut owners: Vec<Author> = holders(auth, key).into_iter().filter(is_owner).collect();
    if owners.is_empty() {
        owners.extend(auth.memory.key_owners.get(&key).cloned().filter(is_owner));
    }
    owners.retain(|owner| {
        !auth
            .writer
            .as_ref()
            .is_some_and(|writer| writer.speaks_for(owner, policy))
    });
    let from_cdk = auth.write.old.is_some_and(|old| {
        old.label_keys()
            .any(|label| label.starts_with("aws.cdk.eks/prune-"))
    });
    let is_firm = |owner: &Author| {
        (auth.writer.is_some() || owner.is_apply)
            && (owner.manager != CLIENT_SIDE_APPLY || from_cdk)
    };
    let owner = owners.iter().max_by_key(|owner| is_firm(owner))?;
    let (title, source) = match owner.manager.as_str() {
        "Terraform" | "HashiCorp" => (
            format!("Terraform (field manager \"{}\")", owner.manager),
            "that Terraform configuration",
        ),
        CLIENT_SIDE_APPLY if from_cdk => ("AWS CDK".to_owned(), "the stack's AwsAuth construct"),
        CLIENT_SIDE_APPLY => (
            format!("kubectl apply (field manager \"{CLIENT_SIDE_APPLY}\")"),
            "the applied manifest too",
        ),
        _ => (
            format!("field manager \"{}\"", owner.name()),
            "the source that this manager applies",
        ),
    };
    let fix = format!(
        "make the change in {source}; if it no longer manages this key, run `fieldguard release configmap/aws-auth -n kube-system --owner {}`",
        shell_word(&owner.name())
    );
    let finding = finding.owned_by(title).explained(
        "the owner's next apply conflicts with this change, or silently undoes it",
        fix,
    );
    Some(Finding {
        severity: Severity::violation_if(is_firm(owner)),
        ..finding
    })
}

/// Two configurations under one name each remove the other's key, and the API server sees no conflict.
fn shared_manager(
    auth: &AuthWrite,
    key: AuthKey,
    difference: &Difference,
    finding: Finding,
) -> Option<Finding> {
    let writer = auth
        .writer
        .as_ref()
        .filter(|writer| writer.is_apply && !auth.after.keys.contains(&key))?;
    let holds = |object: Option<&Object>, key: &AuthKey| {
        object.is_some_and(|it| {
            it.claims_on_key(key.name())
                .any(|claim| claim.manager == writer.manager)
        })
    };
    let added = auth
        .after
        .keys
        .iter()
        .find(|key| holds(auth.write.new, key) && !holds(auth.write.old, key))?;
    let (policy, remaining) = (&auth.write.policy.aws_auth, auth.after.access());
    difference
        .lost
        .iter()
        .find(|lost| !policy.has_access_entry(&lost.arn) && !remaining.contains_key(&lost.id()))?;
    let what = format!("{}, by the apply that adds {}", finding.what, added.path());
    let effect =
        "two configurations that share one field_manager delete each other's keys on every apply";
    let fix = "give each configuration a field_manager of its own; if this is one configuration, remove the key in a separate apply";
    Some(
        Finding { what, ..finding }
            .owned_by(format!("field manager \"{}\"", writer.name()))
            .explained(effect, fix),
    )
}
