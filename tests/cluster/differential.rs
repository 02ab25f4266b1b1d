//! `owned-field` against the API server's own answer, on random edits.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::lab::*;

const KINDS: [(&str, usize); 5] = [
    ("DaemonSet", 130),
    ("Deployment", 110),
    ("Service", 40),
    ("ConfigMap", 20),
    ("ClusterRole", 20),
];

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, it)| pointers(it, format!("{at}/{}", key.replace('/', "~1")), found)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(position, it)| pointers(it, format!("{at}/{position}"), found)),
        _ => {}
    }
    found.push(at);
}

fn edit_at_random(object: &mut Value, rng: &mut Rng) {
    let mut all = Vec::new();
    pointers(object, String::new(), &mut all);
    all.retain(|at| {
        [
            "/spec/",
            "/data",
            "/rules",
            "/metadata/labels",
            "/metadata/annotations",
        ]
        .iter()
        .any(|it| at.starts_with(it))
    });
    all.retain(|at| {
        !at.ends_with("/replicas") && !at.contains("deprecated") && !at.contains("clusterIP")
    });
    // Left to chance, nearly every edit would hit a scalar.
    let wants_container = rng.bool();
    all.retain(|at| {
        !wants_container
            || object
                .pointer(at)
                .is_some_and(|it| it.is_object() || it.is_array())
    });
    let Some(at) = rng.choice(&all) else { return };
    let (parent, last) = at.rsplit_once('/').unwrap();
    match (object.pointer_mut(at).unwrap(), rng.u8(..4)) {
        (_, 0) => match object.pointer_mut(parent).unwrap() {
            Value::Array(items) => drop(items.remove(last.parse().unwrap())),
            fields => drop(
                fields
                    .as_object_mut()
                    .unwrap()
                    .remove(&last.replace("~1", "/")),
            ),
        },
        (Value::String(text), _) => text.push('1'),
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::Number(number), _) => *number = (number.as_i64().unwrap() + 1).into(),
        (Value::Array(items), 1) => items.reverse(),
        (Value::Array(items), choice) => {
            let mut copy = rng.choice(items.iter()).cloned().unwrap_or(json!("x"));
            if let Some(name) = copy.get_mut("name").filter(|_| choice == 2) {
                *name = json!("added");
            }
            items.push(copy);
        }
        (Value::Object(fields), _) => {
            let additions = match last {
                "securityContext" => json!({"runAsUser": 7}),
                "resources" => json!({"limits": {"cpu": "1"}}),
                "requests" | "limits" => json!({"ephemeral-storage": "1Gi"}),
                "emptyDir" => json!({"medium": "Memory"}),
                "metadata" => json!({"annotations": {"added": "x"}}),
                "spec" => json!({"hostPID": true, "hostname": "added"}),
                "labels" | "annotations" | "data" | "nodeSelector" | "selector" => {
                    json!({"added": "x"})
                }
                _ => json!({"value": "added", "workingDir": "/added", "subPath": "added"}),
            };
            fields.extend(additions.as_object().unwrap().clone());
        }
        _ => {}
    }
}

/// Every value by its printed path. The merge keys are Kubernetes' own, so this needs no managedFields.
fn flatten(value: &Value, path: String, leaves: &mut BTreeMap<String, Vec<Value>>) {
    let keys: &[&str] = match path.rsplit('.').next().unwrap() {
        "containers" | "initContainers" | "env" | "volumes" => &["name"],
        "volumeMounts" => &["mountPath"],
        "topologySpreadConstraints" => &["topologyKey", "whenUnsatisfiable"],
        "ports" if path == ".spec.ports" => &["port", "protocol"],
        "ports" => &["containerPort", "protocol"],
        _ => &[],
    };
    match value {
        Value::Object(fields) => {
            leaves.entry(path.clone()).or_default().push(json!({}));
            fields
                .iter()
                .for_each(|(key, it)| flatten(it, format!("{path}.{key}"), leaves));
        }
        Value::Array(items) if !keys.is_empty() => {
            for item in items {
                let key: Vec<String> = keys
                    .iter()
                    .map(|key| format!("{key}={}", item[key]))
                    .collect();
                flatten(item, format!("{path}[{}]", key.join(",")), leaves);
            }
        }
        leaf => leaves.entry(path).or_default().push(leaf.clone()),
    }
}

fn leaves_of(object: &Value) -> BTreeMap<String, Vec<Value>> {
    let mut leaves = BTreeMap::new();
    flatten(object, String::new(), &mut leaves);
    let is_bookkeeping = |path: &str| {
        ["managedFields", "generation", "resourceVersion", ".status"]
            .iter()
            .any(|it| path.contains(it))
    };
    leaves.retain(|path, _| !is_bookkeeping(path));
    leaves
}

fn is_within(path: &str, above: &str) -> bool {
    path.strip_prefix(above)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

#[test]
fn the_guard_objects_exactly_when_the_next_apply_would_conflict_or_undo() {
    let lab = Lab::start();
    let _guard =
        lab.guard("mode: enforce\nrules: {shared-field: disabled, unmanaged-setting: disabled}");
    lab.stop_counting_reviews();
    let seed = std::env::var("FIELDGUARD_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut rng = Rng::with_seed(seed);
    let mut seen = BTreeMap::from([("conflict", 0), ("undone", 0), ("harmless", 0)]);
    for (kind, edits) in KINDS {
        let (manifest, mut judged) = (addon(kind), 0);
        while judged < edits {
            lab.reinstall(&manifest);
            let live = lab.get(&url_of(&manifest)).json();
            let by_apply = rng.u8(..4) == 0;
            let mut edited = if by_apply {
                manifest.clone()
            } else {
                live.clone()
            };
            (0..rng.usize(1..=2)).for_each(|_| edit_at_random(&mut edited, &mut rng));
            let write = |user: &str, query: &str| match by_apply {
                true => lab.apply_with(
                    &edited,
                    &format!("fieldManager=other&force=true{query}"),
                    user,
                ),
                false => lab.call(
                    "PUT",
                    &format!("{}?fieldManager=other{query}", url_of(&manifest)),
                    user,
                    &[],
                    &edited,
                ),
            };
            let verdict = write("alice", "&dryRun=All");
            let written = write(SCENERY, "");
            if !written.ok || leaves_of(&written.json()) == leaves_of(&live) && by_apply {
                continue;
            }
            judged += 1;
            let text = [vec![verdict.message.clone()], verdict.warnings.clone()]
                .concat()
                .join("\n");
            let path_in = |line: &str| {
                Some(
                    line.split_once("[owned-field] .")?
                        .1
                        .split(' ')
                        .next()?
                        .trim_end_matches([':', ';'])
                        .to_owned(),
                )
            };
            let named: BTreeSet<String> = text
                .lines()
                .filter_map(path_in)
                .map(|path| format!(".{path}"))
                .collect();
            let story = format!("seed {seed}, {kind} edit {judged}, by apply: {by_apply}\n{text}");
            assert!(!text.contains("ownership-tamper"), "{story}");

            let unforced = lab.apply_with(&manifest, "fieldManager=eks&dryRun=All", EKS);
            let causes = if unforced.code == 409 {
                unforced.json()["details"]["causes"]
                    .as_array()
                    .unwrap()
                    .clone()
            } else {
                Vec::new()
            };
            let conflicts: BTreeSet<String> = causes
                .iter()
                .map(|cause| cause["field"].as_str().unwrap().to_owned())
                .collect();
            let forced = lab.apply_with(&manifest, "fieldManager=eks&force=true&dryRun=All", EKS);
            let (before, now) = (leaves_of(&live), leaves_of(&written.json()));
            // An edit can leave EKS's apply invalid. Then what it would put back is what the edit removed.
            let after = if forced.ok {
                leaves_of(&forced.json())
            } else {
                before
                    .iter()
                    .chain(&now)
                    .map(|(a, b)| (a.clone(), b.clone()))
                    .collect()
            };
            let undone: BTreeSet<&String> = after
                .keys()
                .chain(now.keys())
                .filter(|path| after.get(*path) != now.get(*path))
                .collect();

            // A conflict with no change of value is co-ownership, which is shared-field's business.
            let real = |path: &&String| {
                before
                    .keys()
                    .chain(now.keys())
                    .any(|it| is_within(it, path) && before.get(it) != now.get(it))
            };
            let is_cut_short = text.contains("more finding");
            for path in conflicts.iter().filter(real).filter(|_| !is_cut_short) {
                assert!(
                    named.contains(path),
                    "missed the conflict at {path}: {story}"
                );
            }
            for path in undone.iter().filter(|_| forced.ok && !is_cut_short) {
                let is_default = now.get(*path).is_none()
                    && named.iter().any(|it| {
                        it.rsplit_once('.')
                            .is_some_and(|(above, _)| is_within(path, above))
                    });
                assert!(
                    is_default
                        || named
                            .iter()
                            .any(|it| is_within(path, it) || is_within(it, path)),
                    "missed that {path} is undone: {story}"
                );
            }
            for path in &named {
                assert!(
                    conflicts.contains(path) || undone.iter().any(|it| is_within(it, path)),
                    "objected to {path} for nothing: {story}"
                );
            }
            *seen
                .get_mut(if named.is_empty() {
                    "harmless"
                } else if conflicts.is_empty() {
                    "undone"
                } else {
                    "conflict"
                })
                .unwrap() += 1;
        }
    }
    println!("{seen:?}");
    assert!(
        seen.values().all(|count| *count >= 30),
        "the edits were too alike: {seen:?}"
    );
}
