//! The patch that drops other managers' stale claims on an owner's fields.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::{Drift, Kind};
use crate::model::fieldpath::{Element, Path};
use crate::model::object::{Object, Unreadable};
use crate::model::printable::brief;
use crate::policy::EKS;

/// A JSON patch that changes no value and leaves EKS's own entry alone. Empty if nothing is shared.
pub fn patch(object: &Object, drift: &[&Drift]) -> Result<Vec<Value>, Unreadable> {
    let mut operations = Vec::new();
    // From the last entry up, so that a removal moves none still to come.
    for claim in object
        .claims
        .iter()
        .rev()
        .filter(|claim| !EKS.has_manager(&claim.manager))
    {
        let is_theirs = |it: &&&Drift| {
            it.kind == Kind::Shared && it.manager == Some(brief(&claim.manager, 128))
        };
        let stale: HashSet<&Path> = drift
            .iter()
            .filter(is_theirs)
            .filter_map(|it| it.finding.path.as_ref())
            .collect();
        let members = claim.fields.members()?;
        let kept = members
            .iter()
            .filter(|it| it.is_leaf && !it.path.is_key_field() && !stale.contains(&it.path));
        let needed: HashSet<&[Element]> = kept.flat_map(|member| member.path.lineage()).collect();
        // An emptied parent would read as a claim of its own, so each removal is made as high up as it can be.
        let dropped = members.iter().filter(|member| stale.contains(&member.path));
        let cuts: BTreeSet<&[Element]> = dropped
            .filter_map(|it| it.path.lineage().find(|above| !needed.contains(above)))
            .collect();
        if cuts.is_empty() {
            continue;
        }
        let entry = format!("/metadata/managedFields/{}", claim.position);
        operations.push(
            json!({"op": "test", "path": format!("{entry}/manager"), "value": claim.manager}),
        );
        if needed.is_empty() {
            operations.push(json!({"op": "remove", "path": entry}));
            continue;
        }
        for cut in cuts {
            let steps: String = cut
                .iter()
                .map(|step| format!("/{}", step.notation().replace('~', "~0").replace('/', "~1")))
                .collect();
            operations.push(json!({"op": "remove", "path": format!("{entry}/fieldsV1{steps}")}));
        }
    }
    Ok(operations)
}
