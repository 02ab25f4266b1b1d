//! Reading the conflicts out of a pasted ConfigurationConflict message.

use crate::model::fieldpath::Path;
use crate::model::object::ObjectRef;

#[derive(Debug, Clone, PartialEq)]
pub struct Conflict {
    pub object: ObjectRef,
    pub path: Path,
}

/// Finds each `Kind.group name - path`, however the message was quoted, wrapped or run together.
pub fn conflicts(message: &str) -> Vec<Conflict> {
    let mut plain = message
        .replace(['“', '”'], "\"")
        .replace("&quot;", "\"")
        .replace(['│', '╷', '╵'], " ")
        .replace(" – ", " - ");
    while plain.contains("\\\\") {
        plain = plain.replace("\\\\", "\\");
    }
    let plain = plain
        .replace("\\\"", "\"")
        .replace("\\n", " ")
        .replace("\\r", " ")
        .replace("\\t", " ");
    let words: Vec<&str> = plain.split_whitespace().collect();
    let mut found: Vec<Conflict> = Vec::new();
    for window in words.windows(4) {
        let &[kind, name, "-", path] = window else {
            continue;
        };
        let kind = kind
            .rsplit(|it: char| !it.is_ascii_alphanumeric() && it != '.')
            .next()
            .unwrap_or(kind);
        let (kind, group) = kind.split_once('.').unwrap_or((kind, ""));
        let Some(path) = path_at_start(path).filter(|_| kind.starts_with(char::is_uppercase))
        else {
            continue;
        };
        let namespace = if kind.starts_with("Cluster")
            || kind == "CustomResourceDefinition"
            || kind == "CSIDriver"
        {
            ""
        } else {
            "kube-system"
        };
        let conflict = Conflict {
            object: ObjectRef {
                group: group.into(),
                kind: kind.into(),
                namespace: namespace.into(),
                name: name.into(),
            },
            path,
        };
        if !found.contains(&conflict) {
            found.push(conflict);
        }
    }
    found
}

/// The path, less the quotes and punctuation of the sentence around it.
fn path_at_start(word: &str) -> Option<Path> {
    let mut in_brackets = false;
    let end = word.find(|character: char| {
        let ends = !in_brackets
            && character != '['
            && !character.is_ascii_alphanumeric()
            && !"._/-".contains(character);
        in_brackets = character == '[' || (in_brackets && character != ']');
        ends
    });
    Path::parse(
        Some(word[..end.unwrap_or(word.len())].trim_end_matches('.'))
            .filter(|path| path.starts_with('.'))?,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_from_each_tool_give_the_same_conflicts() {
        let env =
            r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value"#;
        let escaped = env.replace('"', "\\\"");
        for message in [
            format!(
                "Conflicts:\r\nDaemonSet.apps aws-node - {env}\r\nConfigMap coredns - .data.Corefile\r\n"
            ),
            format!(
                "Resource handler returned message: \"Conflicts: DaemonSet.apps aws-node - {env} ConfigMap coredns - .data.Corefile\" (RequestToken: 1)"
            ),
            format!(
                "│ Error: ConfigurationConflict: Conflicts:\n│ DaemonSet.apps aws-node -\n│ {env}\n│ ConfigMap coredns - .data.Corefile."
            ),
            format!(
                r#"{{"errorMessage": "Conflicts:\nDaemonSet.apps aws-node - {escaped}\nConfigMap coredns - .data.Corefile"}}]"#
            ),
        ] {
            let lines: Vec<String> = conflicts(&message)
                .iter()
                .map(|it| {
                    format!(
                        "{} - {}",
                        crate::render::names::as_eks_prints(&it.object),
                        it.path
                    )
                })
                .collect();
            assert_eq!(
                lines,
                [
                    format!("DaemonSet.apps aws-node - {env}"),
                    "ConfigMap coredns - .data.Corefile".to_owned()
                ],
                "{message}"
            );
        }
    }
}
