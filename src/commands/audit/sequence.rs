//! Whether one logged version follows straight on another, and which fields a request can have written.
//!
//! Resource versions are shared by all objects, so they show no gap. Three other things do: a workload's
//! `generation`, the times in `managedFields`, and the version that a `PUT` replaces.

use serde_json::Value;

use super::event::{LoggedWrite, Request, Version};
use crate::engine::fields::is_replicas;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{ANCIENT_CHANGES, BEFORE_FIRST_APPLY, ManagedFieldsEntry, Object};

/// The writes that have a version, in the order in which they were stored. A write that changed nothing
/// answers with the version that was there, and is left out.
pub(super) fn sort_by_version(writes: &mut Vec<&LoggedWrite>) {
    writes.retain(|write| write.number().is_some());
    writes.sort_by_key(|write| (write.number(), write.finished));
    writes.dedup_by_key(|write| write.number());
}

/// Whether `write`, and so many writes to `/scale` before it, are all that lies between the two versions.
pub(super) fn is_next(
    [before, after]: [&Object; 2],
    write: Option<&LoggedWrite>,
    scales: usize,
) -> bool {
    let request = write
        .and_then(LoggedWrite::version)
        .map(|version| &version.request);
    let write = write.filter(|_| !matches!(request, Some(Request::Status)));
    if let Some(Request::Whole {
        replaces: Some(number),
    }) = request
    {
        if before.resource_version() == number.to_string() {
            return true;
        }
        // Writes of a status are not kept, and only they can make up the difference.
        if after.json.get("status").is_none() {
            return false;
        }
    }
    let most_generations = scales + usize::from(write.is_some());
    if count_generations([before, after])
        .is_some_and(|generations| generations > most_generations as i64)
    {
        return false;
    }
    let is_explained = |entry: &ManagedFieldsEntry| {
        let earlier = before.counterpart(entry);
        let is_same = earlier.is_some_and(|earlier| {
            earlier.time == entry.time && (write.is_some() || has_same_fields(earlier, entry))
        });
        let is_of_write = write.is_some_and(|write| {
            let is_made_by_server = [ANCIENT_CHANGES, BEFORE_FIRST_APPLY, "kubectl-last-applied"]
                .contains(&&*entry.manager);
            is_made_by_server
                || (entry.manager == write.manager
                    && (entry.time.is_none() || write.spans(entry.time)))
        });
        is_same || is_of_write || (scales > 0 && entry.subresource == "scale")
    };
    let has_lost_entry =
        |entry: &ManagedFieldsEntry| after.counterpart(entry).is_none() && scales == 0;
    after.managed_fields.iter().all(is_explained)
        && (write.is_some() || !before.managed_fields.iter().any(has_lost_entry))
}

/// None for a kind that has no generation.
fn count_generations(versions: [&Object; 2]) -> Option<i64> {
    let [before, after] =
        versions.map(|object| object.json.get("metadata")?.get("generation")?.as_i64());
    after?.checked_sub(before?)
}

/// The replica count is left out, since a write to `/scale` takes it.
fn has_same_fields(left: &ManagedFieldsEntry, right: &ManagedFieldsEntry) -> bool {
    let [left, right] = [left, right].map(|entry| {
        let members = entry.fields.members().unwrap_or_default().into_iter();
        let mut paths: Vec<_> = members
            .map(|member| member.path)
            .filter(|path| !is_replicas(path))
            .collect();
        paths.sort();
        paths
    });
    left == right
}

/// Whether this version's request can be what gave a field the value that it has in `after`. A missing write
/// under the same manager leaves no other trace, unless it moves the generation.
pub(super) fn can_have_written(version: &Version, path: &Path, versions: [&Object; 2]) -> bool {
    let patch = match &version.request {
        Request::Whole { .. } => return true,
        Request::Status => return false,
        Request::Patch(patch) => patch.text(),
    };
    let value = Cursor::new(versions[1].json).at(path);
    // A JSON patch escapes the slash in a label's name, and a whole map may be removed at once.
    let mut names = path
        .0
        .iter()
        .rev()
        .filter_map(|step| step.field()?.rsplit('/').next());
    let is_named = if value.is_absent() {
        names.take(2).any(|name| patch.contains(name))
    } else {
        names.next().is_some_and(|name| patch.contains(name))
    };
    let is_proven = path.starts_with_fields(&["spec"]) && count_generations(versions).is_some();
    let text = value.value().and_then(|value| value.as_str());
    is_named && (is_proven || text.is_none_or(|text| has_string(&patch, &text)))
}

/// Whether any string of a JSON text is this one. Clients differ in which characters they escape.
fn has_string(json: &str, wanted: &str) -> bool {
    let Ok(document) = serde_json::from_str::<Value>(json) else {
        return false;
    };
    let mut unseen = vec![&document];
    while let Some(value) = unseen.pop() {
        match value {
            Value::String(text) if text == wanted => return true,
            Value::Array(items) => unseen.extend(items),
            Value::Object(members) => unseen.extend(members.values()),
            _ => {}
        }
    }
    false
}
