//! `workload-override`: an addition to an add-on's pod template that can stop its pods. EKS owns
//! no such field, so nothing conflicts and nothing else would tell.

use std::collections::HashSet;

use super::Update;
use crate::engine::decision::Findings;
use crate::engine::finding::{FindingKind, WorkloadChange};
use crate::engine::owned_fields::OwnedFields;
use crate::k8s::fieldpath::{Change, Cursor, Element, Path, Slot};
use crate::policy::rule::{Rule, Severity};
use crate::text::json::Json;

const POD_SPEC: [&str; 3] = ["spec", "template", "spec"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// The fields of a pod's spec that say where it may run.
const PLACEMENTS: [&[&str]; 5] = [
    &["nodeSelector"],
    &["nodeName"],
    &["affinity", "nodeAffinity", REQUIRED],
    &["affinity", "podAffinity", REQUIRED],
    &["affinity", "podAntiAffinity", REQUIRED],
];

/// Must come after the other rules on fields, since it speaks only where they do not.
pub(super) fn judge(update: &Update, owned: &OwnedFields, findings: &mut Findings) {
    let pod_of = |object| field_at(object, &POD_SPEC);
    let (Some(old_pod), Some(new_pod)) = (pod_of(update.old.json), pod_of(update.new.json)) else {
        return;
    };
    if !owned.owner.is_eks() || old_pod.raw() == new_pod.raw() {
        return;
    }
    let mut additions = placements_added(old_pod, new_pod);
    additions.extend(commands_added(new_pod, update));
    for (kind, change) in additions {
        if is_owners(&change.path, owned) || findings.any_overlaps(&change.path) {
            continue;
        }
        let kind = FindingKind::WorkloadOverridden {
            change: (&change).into(),
            kind,
        };
        let finding = owned.finding_on_unowned(Rule::WorkloadOverride, Severity::Advice, kind);
        findings.report(finding.at(change.path));
    }
}

fn field_at<'a>(object: Json<'a>, names: &[&str]) -> Option<Json<'a>> {
    names
        .iter()
        .try_fold(object, |parent, name| parent.get(name))
}

fn pod_path(names: &[&str]) -> Path {
    Path::from_fields(&[&POD_SPEC, names].concat())
}

fn placements_added<'a>(old_pod: Json<'a>, new_pod: Json<'a>) -> Vec<(WorkloadChange, Change<'a>)> {
    let mut added = Vec::new();
    for names in PLACEMENTS {
        let old = Slot::from(field_at(old_pod, names));
        let new = Slot::from(field_at(new_pod, names));
        if adds_to(&old, &new) {
            let path = pod_path(names);
            added.push((WorkloadChange::Placement, Change { path, old, new }));
        }
    }
    added
}

fn commands_added<'a>(new_pod: Json<'a>, update: &Update<'a>) -> Vec<(WorkloadChange, Change<'a>)> {
    let mut old_values = Cursor::new(update.old.json);
    let mut added = Vec::new();
    for list in ["initContainers", "containers"] {
        for container in new_pod.get(list).into_iter().flat_map(Json::items) {
            let [Some(name), Some(command)] = container.pick(["name", "command"]) else {
                continue;
            };
            let mut path = pod_path(&[list]);
            path.0
                .push(Element::Key(vec![("name".to_owned(), name.canonical())]));
            let kind = if old_values.at(&path).is_absent() {
                WorkloadChange::NewContainer
            } else {
                WorkloadChange::Command
            };
            path.0.push(Element::Field("command".to_owned()));
            let old = old_values.at(&path);
            let new = Slot::from(Some(command));
            if adds_to(&old, &new) {
                added.push((kind, Change { path, old, new }));
            }
        }
    }
    added
}

/// Whether `new` has any part that `old` lacks. Taking a part away is no addition.
fn adds_to(old: &Slot, new: &Slot) -> bool {
    if new.is_absent() || old.same_bytes(new) {
        return false;
    }
    !list_parts(new).is_subset(&list_parts(old))
}

/// A map's entries, a list's items, or the text itself.
fn list_parts(slot: &Slot) -> HashSet<String> {
    let Some(value) = slot.value() else {
        return HashSet::new();
    };
    if value.is_object() {
        let spell = |(key, value): (Json, Json)| key.canonical() + &value.canonical();
        value.entries().map(spell).collect()
    } else if value.is_array() {
        value.items().map(Json::canonical).collect()
    } else {
        let text = value.as_str().filter(|text| !text.is_empty());
        text.map(String::from).into_iter().collect::<HashSet<_>>()
    }
}

/// A field that is or was the owner's is for `owned-field`, which lets a repair pass in silence.
fn is_owners(path: &Path, owned: &OwnedFields) -> bool {
    owned.holders().hold(path) || owned.taken.iter().any(|field| field.path == *path)
}
