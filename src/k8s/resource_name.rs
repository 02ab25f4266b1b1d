//! A kind as it is typed for kubectl, before a cluster has said what it stands for.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::Deserialize;

use super::kinds::Kind;

/// Such as `nodepools.karpenter.sh`, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct ResourceName {
    /// Usually the plural. kubectl also takes the singular and a short name.
    pub name: String,
    /// Empty if none is given.
    pub group: String,
}

impl ResourceName {
    /// Names a kind by its plural.
    pub fn new(kind: &Kind) -> Self {
        Self {
            name: kind.plural.clone(),
            group: kind.group.clone(),
        }
    }

    /// Whether this is one of the kind's names. With no group given, any group will do.
    pub fn stands_for(&self, kind: &Kind) -> bool {
        let is_its_name = self.name == kind.plural
            || self.name == kind.short_name
            || self.name.eq_ignore_ascii_case(&kind.name);
        is_its_name && (self.group.is_empty() || self.group == kind.group)
    }
}

impl FromStr for ResourceName {
    type Err = String;

    /// Drops the version of `nodepools.v1.karpenter.sh`, since a kind is guarded at all of them.
    fn from_str(text: &str) -> Result<Self, String> {
        let lowered = text.to_lowercase();
        let mut labels: Vec<_> = lowered.split('.').collect();
        if !labels.iter().all(|label| is_dns_label(label)) {
            return Err(format!(
                "{text:?} is not the name of a kind; write its plural and its group, as in \
                 nodepools.karpenter.sh"
            ));
        }
        let name = labels.remove(0).to_owned();
        if labels.len() > 1 && is_version(labels[0]) {
            labels.remove(0);
        }
        let group = labels.join(".");
        Ok(Self { name, group })
    }
}

fn is_dns_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    !label.is_empty() && label.bytes().all(is_allowed)
}

/// Such as `v1` or `v2beta1`.
fn is_version(label: &str) -> bool {
    let Some(number) = label.strip_prefix('v') else {
        return false;
    };
    let stage = number.trim_matches(|letter: char| letter.is_ascii_digit());
    number.starts_with(|letter: char| letter.is_ascii_digit())
        && ["", "alpha", "beta"].contains(&stage)
}

impl TryFrom<String> for ResourceName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Display for ResourceName {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let dot = if self.group.is_empty() { "" } else { "." };
        write!(out, "{}{dot}{}", self.name, self.group)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Result<String, String> {
        Ok(text.parse::<ResourceName>()?.to_string())
    }

    #[test]
    fn case_and_a_version_make_no_difference() {
        for text in ["NodePools.karpenter.sh", "nodepools.v1beta1.karpenter.sh"] {
            assert_eq!(parsed(text).unwrap(), "nodepools.karpenter.sh");
        }
        for text in ["backups.velero.io", "limitranges", "ships.v1x.example.test"] {
            assert_eq!(parsed(text).unwrap(), text);
        }
    }

    #[test]
    fn other_notations_are_refused() {
        for text in [
            "",
            "*.karpenter.sh",
            "karpenter.sh/NodePool",
            "a, b",
            "a..b",
        ] {
            assert!(
                parsed(text)
                    .unwrap_err()
                    .contains("its plural and its group")
            );
        }
    }

    #[test]
    fn a_built_in_kind_is_known_by_each_of_its_names() {
        let resolve_type = |word: &str| {
            let name: ResourceName = word.parse().unwrap();
            Kind::built_in()
                .into_iter()
                .find(|kind| name.stands_for(kind))
        };
        for word in ["ds", "DaemonSet", "daemonsets", "daemonsets.v1.apps"] {
            assert_eq!(resolve_type(word).unwrap().name, "DaemonSet");
        }
        assert_eq!(resolve_type("daemonsets.example.test"), None);
    }
}
