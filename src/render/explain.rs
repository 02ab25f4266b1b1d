//! The fix for a failed add-on update, and the way out of UPDATE_ROLLBACK_FAILED.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::context;

use super::finding::caveat;
use super::lines::Lines;
use super::prose::list_first;
use super::quote::{compact_json, shell_word};
use super::style::{bold, red};
use super::{Output, connection_flags, names, templates};
use crate::addons::{ConfigurationKey, configuration_values};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::scan::explain::Explanation;
use crate::engine::finding::Remedy;

const KEYS_SHOWN: usize = 8;
/// What to save if the object is not known.
const ALL_USUAL_KINDS: &str = "ds,deploy,cm,svc,sa,pdb,clusterrole";

pub fn render(explanations: &[Explanation], flags: &ConnectionFlags) -> anyhow::Result<Output> {
    let mut lines = Lines::default();
    for explanation in explanations {
        lines.append(in_full(explanation, flags)?);
        lines.add_blank();
    }
    Ok(Output::Styled(lines.into_text()))
}

/// The conflicts of one add-on, and the steps that follow.
pub(super) fn in_full(explanation: &Explanation, flags: &ConnectionFlags) -> anyhow::Result<Lines> {
    let mut lines = Lines::default();
    add_conflicts(&mut lines, explanation);
    add_values(&mut lines, explanation);
    lines.add_blank();
    for line in steps(explanation, flags)?.lines() {
        lines.add(line);
    }
    Ok(lines)
}

fn add_conflicts(lines: &mut Lines, explanation: &Explanation) {
    let unknown = if explanation.conflicts.is_empty() {
        "An object that the message does not name"
    } else {
        "An add-on that is not in the catalogue"
    };
    lines.add_styled([bold(explanation.addon.as_deref().unwrap_or(unknown))]);
    let mut unseen = explanation
        .conflicts
        .iter()
        .filter(|explained| !explained.knows_namespace);
    if let Some(explained) = unseen.next().filter(|_| explanation.addon.is_some()) {
        let usual = &explained.conflict.object.namespace;
        lines.add(format!(
            "The message names no namespace. The add-on's default is {usual}."
        ));
    }
    for path in &explanation.unplaced {
        lines.add_styled([red(&path.to_string())]);
    }
    if !explanation.unplaced.is_empty() {
        lines.add(
            "    To find the object, its add-on and its keys, run this again with --context or -f.",
        );
    }
    for explained in &explanation.conflicts {
        let object = names::as_eks_prints(&explained.conflict.object);
        lines.add_styled([red(&format!("{object} - {}", explained.conflict.path))]);
        lines.add(format!(
            "    {}",
            describe_remedy(&explained.remedy, explanation.is_of_create)
        ));
    }
}

pub(super) fn describe_remedy(remedy: &Remedy, is_of_create: bool) -> String {
    let listed = |keys: &[ConfigurationKey]| list_first(keys, KEYS_SHOWN);
    let without_key = if is_of_create {
        "it WILL BE LOST, since a create cannot PRESERVE"
    } else {
        "to keep it, use PRESERVE and a policy ignore, or self-manage the add-on. OVERWRITE loses it"
    };
    match remedy {
        Remedy::UseKeys(keys) => format!("Configuration key: {}", listed(keys)),
        Remedy::SeeKeys(keys) => format!(
            "Configuration key: {}. Any other change inside this field has no key: {without_key}.",
            listed(keys)
        ),
        Remedy::KeysNotInVersion(keys) => format!(
            "This version lacks the key {}, which --addon-version may bring. Until then: {without_key}.",
            listed(keys)
        ),
        Remedy::ChangeVersion => {
            "This image WILL BE LOST: the image depends on the add-on's version, which \
             --addon-version changes."
                .to_owned()
        }
        Remedy::ChangeRole => "EKS sets this from --service-account-role-arn.".to_owned(),
        Remedy::NoKey => format!("No configuration key: {without_key}."),
        // Only the first of these comes of a path alone.
        Remedy::LookForKey
        | Remedy::SetValues(_)
        | Remedy::ValueRefused(_)
        | Remedy::KeyOnlyAdds(_)
        | Remedy::ChangeOwnersSource
        | Remedy::LeaveToAutoscaler
        | Remedy::ScaleUp
        | Remedy::DropOwnership
        | Remedy::WaitAndSee
        | Remedy::RestoreOwnership
        | Remedy::Recreate => format!(
            "Look for a key with `aws eks describe-addon-configuration`. If there is none: {without_key}."
        ),
    }
}

fn add_values(lines: &mut Lines, explanation: &Explanation) {
    let offers = explanation.offers.iter().flat_map(|offers| &offers.offers);
    let public: Vec<_> = offers.filter(|offer| !offer.holds_secret()).collect();
    if !public.is_empty() {
        let values = compact_json(&configuration_values(public));
        lines.add(format!(
            "Merge into the current configurationValues: {values}"
        ));
    }
    let caveats = explanation.offers.iter().flat_map(|offers| &offers.caveats);
    for words in caveats.map(caveat::describe).collect::<BTreeSet<_>>() {
        lines.add(format!("Note that {words}."));
    }
}

fn steps(explanation: &Explanation, flags: &ConnectionFlags) -> Result<String, minijinja::Error> {
    let variables = context! {
        addon => explanation.addon,
        // Several add-ons may have failed, and each needs a backup of its own.
        suffix => explanation.addon.as_ref().map_or(String::new(), |addon| format!("-{addon}")),
        is_of_create => explanation.is_of_create,
        has_seen_objects => explanation.has_seen_objects,
        objects_to_save => objects_to_save(explanation),
        kubectl_flags => connection_flags::for_kubectl(flags),
        aws_flags => connection_flags::with_aws(flags),
        eks_flags => connection_flags::for_eks(flags),
        aws_cli_flags => connection_flags::for_aws(flags),
    };
    templates::fill(include_str!("templates/explain-steps.txt.j2"), variables)
}

/// The arguments of each `kubectl get`. An object that was not seen is looked for in every namespace,
/// since an add-on may be put in any.
fn objects_to_save(explanation: &Explanation) -> BTreeSet<String> {
    let mut commands = BTreeSet::new();
    let mut by_namespace: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for explained in &explanation.conflicts {
        let object = &explained.conflict.object;
        if explained.knows_namespace {
            let in_namespace = by_namespace.entry(&object.namespace).or_default();
            in_namespace.insert(names::kind_and_name(object));
        } else {
            let kind = shell_word(&object.kind).to_lowercase();
            let selector = format!("metadata.name={}", object.name);
            commands.insert(format!(
                "{kind} -A --field-selector {}",
                shell_word(&selector)
            ));
        }
    }
    for (namespace, objects) in by_namespace {
        let objects = objects.into_iter().collect::<Vec<_>>().join(" ");
        commands.insert(match namespace {
            "" => objects,
            _ => format!("{objects} -n {}", shell_word(namespace)),
        });
    }
    if !explanation.unplaced.is_empty() {
        commands.insert(format!("{ALL_USUAL_KINDS} -A"));
    }
    commands
}
