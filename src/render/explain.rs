//! The fix for a failed add-on update, and the way out of UPDATE_ROLLBACK_FAILED.

use std::collections::BTreeSet;

use minijinja::context;

use super::lines::Lines;
use super::prose::some_of;
use super::quote::shell_word;
use super::style::{bold, red};
use super::{Output, names, templates};
use crate::addons::configuration_values;
use crate::engine::remedy::Explanation;

/// Stands for the add-on's name in commands, if that is not known.
const ADDON_PLACEHOLDER: &str = "ADDON";
const KEYS_SHOWN: usize = 8;
/// What to save if the object is not known.
const ALL_USUAL_KINDS: &str = "ds,deploy,cm,svc,sa,pdb,clusterrole";

pub fn render(explanations: &[Explanation]) -> anyhow::Result<Output> {
    let mut lines = Lines::default();
    for explanation in explanations {
        add_conflicts(&mut lines, explanation);
        lines.add_blank();
        for line in steps(explanation)?.lines() {
            lines.add(line);
        }
        lines.add_blank();
    }
    Ok(Output::Styled(lines.into_text()))
}

fn add_conflicts(lines: &mut Lines, explanation: &Explanation) {
    let addon = explanation.addon.as_deref();
    let unknown = if explanation.conflicts.is_empty() {
        "An object that the message does not name"
    } else {
        "An add-on that is not in the catalogue"
    };
    lines.add_styled([bold(addon.unwrap_or(unknown))]);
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
        if !explained.keys.is_empty() {
            let keys = Vec::from_iter(explained.keys.iter().map(String::as_str));
            lines.add(format!(
                "    Configuration key: {}",
                some_of(&keys, KEYS_SHOWN)
            ));
        } else if addon.is_none() {
            lines.add("    Look for a key with `aws eks describe-addon-configuration`.");
        } else {
            lines.add(
                "    No configuration key: keep it with PRESERVE and a policy ignore, give it up, \
                 or self-manage the add-on.",
            );
        }
    }
    if !explanation.offers.is_empty() {
        let values = configuration_values(&explanation.offers);
        lines.add(format!(
            "Merge into the current configurationValues: {values}"
        ));
    }
}

fn steps(explanation: &Explanation) -> Result<String, minijinja::Error> {
    let objects = explanation
        .conflicts
        .iter()
        .map(|explained| &explained.conflict.object);
    let mut namespaces = objects.clone().map(|object| object.namespace.as_str());
    let namespace = namespaces.find(|namespace| !namespace.is_empty());
    let object_words = if explanation.unplaced.is_empty() {
        BTreeSet::from_iter(objects.map(names::kind_and_name))
    } else {
        [ALL_USUAL_KINDS.to_owned()].into()
    };
    let variables = context! {
        namespace => shell_word(namespace.unwrap_or("kube-system")),
        addon => explanation.addon.as_deref().unwrap_or(ADDON_PLACEHOLDER),
        object_words,
        has_edit_without_key => explanation.has_edit_without_key(),
    };
    templates::fill(include_str!("templates/explain-steps.txt.j2"), variables)
}
