//! Objects from a file: manifests, or the output of `kubectl get -o yaml` or `-o json`.

use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::file::TextFile;
use super::{documents, wrong_input};
use crate::addons::Catalogue;
use crate::commands::inventory::{Inventory, Note};
use crate::engine::inspect::is_of_interest;
use crate::k8s::fieldpath::Cursor;
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::policy::Policy;
use crate::text::json::Json;

/// Every object in the file, apart from Secrets.
pub fn read_objects(path: &Path) -> anyhow::Result<Vec<StoredObject>> {
    select_objects(&TextFile::read(path)?)
}

fn select_objects(file: &TextFile) -> anyhow::Result<Vec<StoredObject>> {
    objects_in(&file.text)
        .map_err(|error| wrong_input::explain(&file.text, error))
        .with_context(|| format!("cannot read {}", file.name))
}

/// The objects that a scan needs. It fails on a dump without `managedFields`, which would look
/// clean.
pub fn read_inventory(
    file: &TextFile,
    policy: Policy,
    catalogue: &Catalogue,
) -> anyhow::Result<Inventory> {
    let source = file.name.clone();
    let mut objects = select_objects(file)?;
    for stored in objects.iter().filter(|stored| stored.target.is_aws_auth()) {
        check_data_is_text(stored, &source)?;
    }
    // An object that cannot be read is kept, for the scan to name.
    let has_managed_fields = |stored: &StoredObject| {
        stored
            .with_object(|object| Ok(object.has_managed_fields()))
            .unwrap_or(true)
    };
    if !objects.iter().any(has_managed_fields) {
        let is_only_aws_auth = objects.iter().all(|stored| stored.target.is_aws_auth());
        let or_lint = if is_only_aws_auth {
            ", or check its mappings with `fieldguard aws-auth lint`"
        } else {
            ""
        };
        let error = anyhow!(
            "it has no managedFields; make the dump with `kubectl get --show-managed-fields`{or_lint}"
        );
        return Err(
            wrong_input::explain(&file.text, error).context(format!("cannot scan {source}"))
        );
    }
    if let Some(last) = objects.last().filter(|last| is_cut_short(last)) {
        bail!(
            "cannot scan {source}: {} lacks fields that its managedFields list, so the dump was cut short; make it again",
            last.target
        );
    }
    let dumped_kinds = Some(
        objects
            .iter()
            .map(|stored| stored.target.kind.clone())
            .collect(),
    );
    objects.retain(|stored| {
        let matters = stored
            .with_object(|object| Ok(is_of_interest(&stored.target, object, &policy, catalogue)));
        matters.unwrap_or(true)
    });
    Ok(Inventory {
        source,
        objects,
        dumped_kinds,
        policy,
        notes: vec![Note::OnlyDump],
        ..Inventory::default()
    })
}

/// kubectl prints `status` last. Without one, an edited field that is missing would pass for clean.
fn is_cut_short(stored: &StoredObject) -> bool {
    let is_cut = stored.with_object(|object| {
        if object.json.get("status").is_some() {
            return Ok(false);
        }
        let mut values = Cursor::new(object.json);
        for entry in &object.managed_fields {
            // A field that is `false` or empty may be held and not stored, but its parent is stored.
            let members = entry.fields.members()?;
            let parents = members.iter().filter_map(|member| member.path.parent());
            let mut in_spec = parents.filter(|parent| parent.starts_with_fields(&["spec"]));
            if in_spec.any(|parent| values.at(&parent).is_absent()) {
                return Ok(true);
            }
        }
        Ok(false)
    });
    is_cut.unwrap_or(false)
}

/// The last aws-auth in the file.
pub fn read_aws_auth(path: &Path) -> anyhow::Result<StoredObject> {
    let file = TextFile::read(path)?;
    let found = select_objects(&file)?
        .into_iter()
        .rfind(|stored| stored.target.is_aws_auth());
    let missing = || {
        wrong_input::explain(
            &file.text,
            anyhow!("it has no ConfigMap kube-system/aws-auth"),
        )
    };
    let found = found
        .ok_or_else(missing)
        .with_context(|| format!("cannot read {}", file.name))?;
    check_data_is_text(&found, &file.name)?;
    Ok(found)
}

fn check_data_is_text(config_map: &StoredObject, file_name: &str) -> anyhow::Result<()> {
    let has_nested_value = config_map.with_object(|object| {
        let data = object.json.get("data").unwrap_or(Json::EMPTY_OBJECT);
        Ok(data
            .entries()
            .any(|(_, value)| value.is_array() || value.is_object()))
    })?;
    ensure!(
        !has_nested_value,
        "a value under `data` in {file_name} is not text; put `|` after its key"
    );
    Ok(())
}

pub fn objects_in(text: &str) -> anyhow::Result<Vec<StoredObject>> {
    let mut found = Vec::new();
    documents::for_each_object(text, |document| {
        let value = document.value()?;
        if let Some(target) = identify(&value).filter(|target| target.kind != "Secret") {
            let json = value.to_string().into();
            found.push(StoredObject { target, json });
        }
        Ok(())
    })?;
    ensure!(!found.is_empty(), "it has no Kubernetes object");
    Ok(found)
}

pub(super) fn identify(object: &Value) -> Option<ObjectRef> {
    let kind = object["kind"].as_str()?;
    let name = object["metadata"]["name"].as_str()?;
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, _version) = api_version.split_once('/').unwrap_or_default();
    // A manifest of aws-auth may leave its namespace to `kubectl -n` or kustomize.
    let is_aws_auth = kind == "ConfigMap" && name == "aws-auth";
    let implied_namespace = if is_aws_auth { "kube-system" } else { "" };
    Some(ObjectRef {
        group: group.to_owned(),
        kind: kind.to_owned(),
        namespace: object["metadata"]["namespace"]
            .as_str()
            .unwrap_or(implied_namespace)
            .to_owned(),
        name: name.to_owned(),
    })
}
