//! Objects from a file: manifests, or the output of `kubectl get -o yaml` or `-o json`.

use anyhow::anyhow;
use serde_json::Value;

use crate::engine::scan::StoredObject;
use crate::model::object::ObjectRef;

/// Every document of a JSON or YAML text.
pub fn documents(source: &str) -> anyhow::Result<Vec<Value>> {
    let as_json = serde_json::Deserializer::from_str(source)
        .into_iter()
        .collect::<Result<Vec<Value>, _>>();
    as_json.or_else(|json_error| {
        let mut options = serde_saphyr::Options::default();
        // The default budget is sized for a configuration file, not for a cluster's objects.
        if let Some(budget) = &mut options.budget {
            (
                budget.max_nodes,
                budget.max_events,
                budget.max_documents,
                budget.max_depth,
            ) = (usize::MAX, usize::MAX, usize::MAX, 256);
        }
        serde_saphyr::from_multiple_with_options(source, options).map_err(
            |error: serde_saphyr::Error| {
                let hint = error.location().and_then(|at| {
                    crate::model::yaml::stray_character_near(source, at.line() as usize)
                });
                match hint {
                    _ if source.trim_start().starts_with("{\"") || source.starts_with("{\n") => {
                        anyhow!("{json_error}")
                    }
                    Some((line, hint)) => anyhow!("line {line}: {hint}"),
                    None => anyhow!("{}", error.without_snippet()),
                }
            },
        )
    })
}

pub fn objects(source: &str) -> anyhow::Result<Vec<StoredObject>> {
    let mut found = Vec::new();
    documents(source)?
        .iter()
        .for_each(|document| collect(document, &Value::Null, &mut found));
    anyhow::ensure!(!found.is_empty(), "it holds no Kubernetes object");
    Ok(found)
}

/// The items of a typed list, such as a DaemonSetList, take their kind from it.
fn collect(value: &Value, list: &Value, found: &mut Vec<StoredObject>) {
    if let Some(items) = value.as_array().or(value["items"].as_array()) {
        return items.iter().for_each(|item| collect(item, value, found));
    }
    let kind = value["kind"]
        .as_str()
        .or_else(|| list["kind"].as_str()?.strip_suffix("List"));
    let Some((kind, name)) = kind.zip(value["metadata"]["name"].as_str()) else {
        return;
    };
    let api_version = value["apiVersion"]
        .as_str()
        .or(list["apiVersion"].as_str())
        .unwrap_or_default();
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let implied = if (kind, name) == ("ConfigMap", "aws-auth") {
        "kube-system"
    } else {
        ""
    };
    let namespace = value["metadata"]["namespace"].as_str().unwrap_or(implied);
    if kind != "Secret" {
        let target = ObjectRef {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        };
        found.push(StoredObject {
            target,
            json: value.to_string().into(),
        });
    }
}
