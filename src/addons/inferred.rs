//! The keys of an add-on that the catalogue lacks, from the names that Helm charts usually give them.

use serde_json::{Map, Value, json};

use super::catalogue::Addon;
use super::file;
use super::schema::Schema;
use crate::k8s::object::StoredObject;

/// The key that charts usually have for a field.
struct Convention {
    /// The field's path, from the workload's `spec` or from the container.
    at: &'static str,
    key: &'static str,
    /// What the schema must say of the key.
    json_type: &'static str,
    /// The type's name in the catalogue's files.
    value_type: &'static str,
}

#[rustfmt::skip]
const OF_WORKLOAD: [Convention; 14] = [
    Convention::new(".replicas",                                "replicaCount",              "integer", "integer"),
    Convention::new(".replicas",                                "replicaCount",              "number",  "integer"),
    Convention::new(".replicas",                                "replicas",                  "integer", "integer"),
    Convention::new(".updateStrategy",                          "updateStrategy",            "object",  "map"),
    Convention::new(".template.metadata.annotations",           "podAnnotations",            "object",  "each-key"),
    Convention::new(".template.metadata.labels",                "podLabels",                 "object",  "each-key"),
    Convention::new(".template.spec.affinity",                  "affinity",                  "object",  "map"),
    Convention::new(".template.spec.dnsConfig",                 "dnsConfig",                 "object",  "map"),
    Convention::new(".template.spec.dnsPolicy",                 "dnsPolicy",                 "string",  "string"),
    Convention::new(".template.spec.hostNetwork",               "hostNetwork",               "boolean", "boolean"),
    Convention::new(".template.spec.nodeSelector",              "nodeSelector",              "object",  "map"),
    Convention::new(".template.spec.priorityClassName",         "priorityClassName",         "string",  "string"),
    Convention::new(".template.spec.tolerations",               "tolerations",               "array",   "list"),
    Convention::new(".template.spec.topologySpreadConstraints", "topologySpreadConstraints", "array",   "list"),
];
const OF_CONTAINER: Convention = Convention::new(".resources", "resources", "object", "resources");

/// A map of the values that holds the keys of one component, such as `controller`. Empty for the top.
type SchemaSection = Vec<String>;

pub(super) fn is_workload(stored: &StoredObject) -> bool {
    let kind = stored.target.kind.as_str();
    matches!(kind, "DaemonSet" | "Deployment" | "StatefulSet")
}

/// Builds an add-on from its schema. The result is written as a file of the catalogue, so that both
/// kinds go through one reader. None if a name in the objects cannot stand in a path.
pub(super) fn addon(
    name: &str,
    schema: Option<&Schema>,
    objects: &[&StoredObject],
) -> Option<Addon> {
    let mut workloads = objects.to_vec();
    workloads.retain(|stored| is_workload(stored));
    let mut settings = Map::new();
    if let Some(schema) = schema {
        for workload in &workloads {
            let sections = list_sections(workload, &workloads, schema);
            let object = format!("{}/{}", workload.target.kind, workload.target.name);
            settings.insert(object, list_entries(workload, &sections, schema));
        }
    }
    let names: Value = objects
        .iter()
        .map(|stored| stored.target.name.as_str())
        .collect();
    let entry = json!({"name": name, "objects": names, "labels": [], "settings": settings});
    let mut addon = file::read(&entry.to_string()).ok()?;
    addon.is_inferred = true;
    Some(addon)
}

/// Where to look for a workload's keys, the most telling first. Those at the top are taken for the
/// main workload's: the only one with no section, or the one whose name starts all the others'.
fn list_sections(
    workload: &StoredObject,
    all: &[&StoredObject],
    schema: &Schema,
) -> Vec<SchemaSection> {
    let own_section = build_section(workload, all, schema);
    let mut others = all.iter().filter(|other| other.target != workload.target);
    let is_main = others.all(|other| {
        let is_placed = own_section.is_none() && build_section(other, all, schema).is_some();
        is_placed || other.target.name.starts_with(&workload.target.name)
    });
    own_section
        .into_iter()
        .chain(is_main.then(SchemaSection::new))
        .collect::<Vec<_>>()
}

/// The section that is named as the end of the workload's name, or after the part that it plays.
fn build_section(
    workload: &StoredObject,
    all: &[&StoredObject],
    schema: &Schema,
) -> Option<SchemaSection> {
    let target = &workload.target;
    let mut sections = schema.keys_under(&[]);
    sections.retain(|section| has_conventional_key(&[(*section).to_owned()], schema));

    let name = normalize(&target.name);
    let by_name = sections
        .iter()
        .filter(|section| name.ends_with(&normalize(section)));
    let parts: &[&str] = match target.kind.as_str() {
        _ if all
            .iter()
            .filter(|other| other.target.kind == target.kind)
            .count()
            > 1 =>
        {
            &[]
        }
        "DaemonSet" => &["node", "agent", "nodeAgent"],
        _ => &["controller", "manager", "operator"],
    };
    let by_part = || sections.iter().find(|section| parts.contains(section));
    let section = by_name
        .max_by_key(|section| section.len())
        .or_else(by_part)?;
    Some(vec![(*section).to_owned()])
}

fn has_conventional_key(section: &[String], schema: &Schema) -> bool {
    let mut conventions = OF_WORKLOAD.iter().chain([&OF_CONTAINER]);
    conventions.any(|convention| convention.entry_in(section, schema).is_some())
}

/// The workload's entries, in the form of the catalogue's files.
fn list_entries(workload: &StoredObject, sections: &[SchemaSection], schema: &Schema) -> Value {
    let first_entry = |convention: &Convention, sections: &[SchemaSection]| {
        let mut sections = sections.iter();
        sections.find_map(|section| convention.entry_in(section, schema))
    };
    let mut of_spec: Vec<_> = OF_WORKLOAD
        .iter()
        .filter_map(|convention| first_entry(convention, sections))
        .collect();
    of_spec.dedup_by(|later, earlier| later["at"] == earlier["at"]);
    let mut entries = json!({".spec": of_spec});

    let containers = container_names(workload);
    let is_namesake = |name: &&String| **name == workload.target.name;
    let main = containers.iter().find(is_namesake).or(containers.first());
    for container in &containers {
        let mut places = sections_named(container, schema);
        if Some(container) == main {
            places.extend_from_slice(sections);
        }
        if let Some(entry) = first_entry(&OF_CONTAINER, &places) {
            entries[format!(".spec.template.spec.containers[name={container:?}]")] = json!([entry]);
        }
    }
    entries
}

/// The sections of the schema that are named after a container, as `kubeRBACProxy` or
/// `sidecars.kubeRBACProxy` is after `kube-rbac-proxy`.
fn sections_named(container: &str, schema: &Schema) -> Vec<SchemaSection> {
    let mut sections = Vec::new();
    for parent in [SchemaSection::new(), vec!["sidecars".to_owned()]] {
        for name in schema.keys_under(&parent) {
            if normalize(name) == normalize(container) {
                sections.push([parent.as_slice(), &[name.to_owned()]].concat());
            }
        }
    }
    sections
}

fn container_names(workload: &StoredObject) -> Vec<String> {
    let object: Value = serde_json::from_str(&workload.json).unwrap_or_default();
    let containers = object["spec"]["template"]["spec"]["containers"].as_array();
    let names = containers.into_iter().flatten();
    names
        .filter_map(|container| Some(container["name"].as_str()?.to_owned()))
        .collect()
}

fn normalize(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

impl Convention {
    const fn new(
        at: &'static str,
        key: &'static str,
        json_type: &'static str,
        value_type: &'static str,
    ) -> Self {
        Self {
            at,
            key,
            json_type,
            value_type,
        }
    }

    /// None unless the section has this key, with the usual type.
    fn entry_in(&self, section: &[String], schema: &Schema) -> Option<Value> {
        let key = [section, &[self.key.to_owned()]].concat();
        let entry = json!({"at": self.at, "key": key.join("."), "type": self.value_type});
        schema.takes(&key, self.json_type).then_some(entry)
    }
}
