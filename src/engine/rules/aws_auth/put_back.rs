//! Telling when a write gives a node or protected mapping back what the history shows it to have had.

use std::collections::{HashMap, HashSet};

use super::AuthCase;
use crate::aws_auth::{Effect, LostMapping, Mapping, ProblemKind};

/// The ids of the mappings that are put back.
pub(super) fn ids(auth: &AuthCase) -> HashSet<String> {
    let Some(history) = auth.case.context.auth_history() else {
        return HashSet::new();
    };
    let present = auth.before.access();
    let mut written = auth.after.access();
    written.retain(|id, mapping| {
        let regains = present
            .get(id)
            .is_none_or(|now| mapping.is_weakened_by(now));
        regains && is_vital(mapping, auth)
    });
    let is_no_way_back = |lost: &&LostMapping| harms_nodes(lost) || is_misread(lost, auth);
    for lost in auth.losses.iter().filter(is_no_way_back) {
        written.remove(&lost.before.id());
    }
    if written.is_empty() {
        return HashSet::new();
    }

    let mut forms_by_id: HashMap<String, Vec<Mapping>> = HashMap::new();
    for form in history.earlier_forms(&written.keys().cloned().collect()) {
        forms_by_id.entry(form.id()).or_default().push(form);
    }
    written.retain(|id, mapping| {
        let forms = forms_by_id.get(id).map_or(&[][..], Vec::as_slice);
        goes_back_to_any(forms, present.get(id).copied(), mapping, auth)
    });
    written.into_keys().collect()
}

fn is_vital(mapping: &Mapping, auth: &AuthCase) -> bool {
    mapping.is_node() || auth.policy.protects(&mapping.arn)
}

/// An earlier form may be the broken one. But an administrator's role is no node's for long.
fn harms_nodes(lost: &LostMapping) -> bool {
    let becomes_master = lost.after.as_ref().is_some_and(Mapping::is_master);
    let was_in_use = lost.before.lets_nodes_join() && !becomes_master;
    was_in_use
        && matches!(
            lost.effect(),
            Effect::NodesCutOff | Effect::WindowsNetworking
        )
}

/// Whether the mapping would not be read as written, as when its groups fold into one. What it seems
/// to regain is then a name that nothing is bound to.
fn is_misread(lost: &LostMapping, auth: &AuthCase) -> bool {
    let id = Some(lost.before.id());
    auth.after.problems.iter().any(|problem| {
        let garbles = matches!(
            problem.kind,
            ProblemKind::FoldedGroups(_) | ProblemKind::WrongType { .. }
        );
        garbles && problem.mapping_id() == id
    })
}

/// `forms` are all that one mapping has had, oldest first.
fn goes_back_to_any(
    forms: &[Mapping],
    present: Option<&Mapping>,
    written: &Mapping,
    auth: &AuthCase,
) -> bool {
    // A write that costs something may only go to a form that came before the present one first
    // did. Otherwise the pipeline that made the slip could put the slip back.
    let replaced = present.filter(|present| present.is_weakened_by(written));
    let is_older = |form: &&Mapping| replaced.is_none_or(|present| !form.grants_same(present));
    forms
        .iter()
        .take_while(is_older)
        .any(|form| is_vital(form, auth) && goes_back_to(form, present, written))
}

/// Whether `written` grants all that `earlier` did, and besides that only groups that it has at
/// present.
fn goes_back_to(earlier: &Mapping, present: Option<&Mapping>, written: &Mapping) -> bool {
    let mut further_groups = written.groups.difference(&earlier.groups);
    written.username == earlier.username
        && written.groups.is_superset(&earlier.groups)
        && further_groups.all(|group| present.is_some_and(|present| present.groups.contains(group)))
}
