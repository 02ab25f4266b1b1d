//! Reading the conflicts out of a pasted error: EKS's ConfigurationConflict, or Helm's.

use crate::commands::scan::helm::HelmConflict;
use crate::eks::conflicts::{Conflict, ConflictMessage};
use crate::eks::failed_apply::FailedApply;
use crate::k8s::fieldpath::Path;
use crate::k8s::kinds::Kind;
use crate::k8s::object::ObjectRef;

/// How the API, CloudFormation, Terraform and eksctl each say that it was a create that failed.
const SIGNS_OF_CREATE: [&str; 5] = [
    "CREATE_FAILED",
    "CreateAddon",
    "creating EKS Add-On",
    ") create:",
    "failed to create",
];

pub fn read(message: &str) -> ConflictMessage {
    ConflictMessage {
        conflicts: conflicts_in(message),
        failed_applies: failed_applies_in(message),
        // A stack's events may tell of other resources too.
        is_of_create: SIGNS_OF_CREATE.iter().any(|sign| message.contains(sign))
            && !message.contains("UPDATE_FAILED"),
    }
}

/// Finds each `conflict occurred while applying object NAMESPACE/NAME apps/v1, Kind=Deployment: ...`.
/// Empty unless the message is Helm's.
pub fn read_helm_error(message: &str) -> Vec<HelmConflict> {
    let one_line = without_decoration(message)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let mut found = Vec::new();
    let mut listed = std::collections::HashSet::new();
    for text in one_line
        .split("conflict occurred while applying object ")
        .skip(1)
    {
        let Some(object) = read_helms_object(text) else {
            continue;
        };
        // Each manager's fields follow its name.
        for part in text.split(" with \"").skip(1) {
            let manager = part.split('"').next().unwrap_or_default();
            for path in paths_in(part) {
                let conflict = HelmConflict {
                    object: object.clone(),
                    path,
                    manager: manager.to_owned(),
                };
                if listed.insert((object.clone(), conflict.path.clone())) {
                    found.push(conflict);
                }
            }
        }
    }
    found
}

fn read_helms_object(text: &str) -> Option<ObjectRef> {
    let (place, rest) = text.split_once(' ')?;
    let (group_and_version, rest) = rest.split_once(", Kind=")?;
    let (namespace, name) = place.split_once('/').unwrap_or(("", place));
    Some(ObjectRef {
        group: group_and_version
            .rsplit_once('/')
            .unwrap_or_default()
            .0
            .to_owned(),
        kind: rest.split(':').next()?.to_owned(),
        namespace: namespace.to_owned(),
        name: name.to_owned(),
    })
}

/// Finds each `Kind.group name - path`, however the message was quoted, wrapped or run together.
fn conflicts_in(message: &str) -> Vec<Conflict> {
    let plain = without_decoration(message);
    let words: Vec<&str> = plain.split_whitespace().collect();
    let mut found = Vec::new();
    for conflict in words.array_windows().filter_map(conflict_from) {
        if !found.contains(&conflict) {
            found.push(conflict);
        }
    }
    found
}

/// Finds each `Apply failed with 2 conflicts: conflicts with "MANAGER" using apps/v1: - PATH - PATH`,
/// which is the API server's own message. One conflict alone has no dash.
fn failed_applies_in(message: &str) -> Vec<FailedApply> {
    let plain = without_decoration(message);
    let one_line = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    let is_separator = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    let words: Vec<_> = one_line.split(is_separator).map(str::to_owned).collect();
    let mut found: Vec<FailedApply> = Vec::new();
    for text in one_line.split("Apply failed with ").skip(1) {
        let failed = FailedApply {
            paths: paths_in(text),
            managers: managers_in(text),
            words: words.clone(),
        };
        if !failed.paths.is_empty() && !found.contains(&failed) {
            found.push(failed);
        }
    }
    found
}

fn paths_in(text: &str) -> Vec<Path> {
    let words: Vec<_> = text.split(' ').collect();
    let follows_its_sign =
        |[before, _]: &&[&str; 2]| *before == "-" || before.ends_with([':', '-']);
    let candidates = words.array_windows().filter(follows_its_sign);
    candidates
        .filter_map(|[_, word]| path_at_start(word))
        .collect()
}

fn managers_in(text: &str) -> Vec<String> {
    let quoted = text.split(" with \"").skip(1);
    let names = quoted.filter_map(|rest| rest.split_once('"'));
    names.map(|(name, _)| name.to_owned()).collect()
}

/// Undoes what consoles, Terraform's boxes and any number of layers of JSON do to the message.
fn without_decoration(message: &str) -> String {
    let mut plain = message
        .replace(['“', '”'], "\"")
        .replace("&quot;", "\"")
        .replace(['│', '╷', '╵'], " ")
        .replace(" – ", " - ");
    while plain.contains(r"\\") {
        plain = plain.replace(r"\\", r"\");
    }
    plain
        .replace("\\\"", "\"")
        .replace(r"\n", " ")
        .replace(r"\r", " ")
        .replace(r"\t", " ")
}

fn conflict_from(words: &[&str; 4]) -> Option<Conflict> {
    let &[first_word, name, "-", last_word] = words else {
        return None;
    };
    // The first conflict may follow a quote or a colon with no space between.
    let is_foreign = |character: char| !character.is_ascii_alphanumeric() && character != '.';
    let qualified_kind = first_word.rsplit(is_foreign).next()?;
    let (kind, group) = qualified_kind
        .split_once('.')
        .unwrap_or((qualified_kind, ""));
    if !kind.starts_with(char::is_uppercase) {
        return None;
    }
    let object = ObjectRef {
        group: group.to_owned(),
        kind: kind.to_owned(),
        namespace: usual_namespace(kind).to_owned(),
        name: name.to_owned(),
    };
    Some(Conflict {
        object,
        path: path_at_start(last_word)?,
    })
}

/// EKS's message names no namespace.
fn usual_namespace(kind: &str) -> &'static str {
    let is_cluster_scoped = match Kind::built_in().iter().find(|known| known.name == kind) {
        Some(known) => !known.is_namespaced,
        None => kind.starts_with("Cluster"),
    };
    if is_cluster_scoped { "" } else { "kube-system" }
}

/// The path, less the quotes and punctuation of the sentence around it.
fn path_at_start(word: &str) -> Option<Path> {
    if !word.starts_with('.') {
        return None;
    }
    let mut path = String::new();
    let mut is_in_brackets = false;
    for character in word.chars() {
        match character {
            '[' => is_in_brackets = true,
            ']' if is_in_brackets => is_in_brackets = false,
            _ if is_in_brackets || character.is_ascii_alphanumeric() => {}
            '.' | '_' | '/' | '-' => {}
            _ => break,
        }
        path.push(character);
    }
    Path::parse(path.trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_scoped_kind_has_no_namespace() {
        let conflicts = conflicts_in("StorageClass.storage.k8s.io gp3 - .parameters.type");
        assert_eq!(conflicts[0].object.namespace, "");
    }

    #[test]
    fn the_older_form_gives_its_paths_and_managers() {
        let several = "Apply failed with 2 conflicts: conflicts with \"a\" using apps/v1:\n- .spec.x\n\
            conflicts with \"b\" with subresource \"scale\":\n- .spec.replicas\n";
        let escaped = serde_json::to_string(several).unwrap();
        for message in [several, &escaped, &format!("{several}\n{several}")] {
            let [failed] = failed_applies_in(message).try_into().unwrap();
            let paths: Vec<_> = failed.paths.iter().map(Path::to_string).collect();
            assert_eq!(paths, [".spec.x", ".spec.replicas"], "{message}");
            assert_eq!(failed.managers, ["a", "b"], "{message}");
        }
    }

    #[test]
    fn messages_from_each_tool_give_the_same_conflicts() {
        let env =
            r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value"#;
        let first = format!("DaemonSet.apps aws-node - {env}");
        let second = "ConfigMap coredns - .data.Corefile";
        let escaped = first.replace('"', "\\\"");
        let wrapped = first.replace(" - ", " -\n│ ");
        let daemon_set = ObjectRef {
            group: "apps".to_owned(),
            kind: "DaemonSet".to_owned(),
            ..ObjectRef::config_map("kube-system", "aws-node")
        };
        let conflict = |object, path| Conflict {
            object,
            path: Path::parse(path).unwrap(),
        };
        let wanted = [
            conflict(daemon_set, env),
            conflict(
                ObjectRef::config_map("kube-system", "coredns"),
                ".data.Corefile",
            ),
        ];
        for message in [
            format!("Conflicts:\r\n{first}\r\n{second}\r\n"),
            format!(
                "Resource handler returned message: \"Conflicts: {first} {second}\" (Token: 1)"
            ),
            format!("│ Error: ConfigurationConflict: Conflicts:\n│ {wrapped}\n│ {second}."),
            format!(r#"{{"errorMessage": "Conflicts:\n{escaped}\n{second}"}}]"#),
        ] {
            assert_eq!(conflicts_in(&message), wanted, "{message}");
        }
    }
}
