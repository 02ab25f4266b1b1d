//! An owner as the policy file gives it: in full, or as a preset with any part overridden.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;
use strum::EnumIter;

use super::{Owner, present};

/// A deployment tool as it is usually installed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema, EnumIter)]
#[serde(rename_all = "lowercase")]
enum Preset {
    Argocd,
    Flux,
    Helm,
}

// One entry of `owners`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Owner", extend("anyOf" = [
    {"required": ["preset"]},
    {"required": ["name", "managers", "users"]},
]))]
pub struct OwnerEntry {
    /// Fills in `name`, `managers` and `users`. Any of them that is given replaces the preset's.
    preset: Option<Preset>,
    name: Option<String>,
    /// The tool's field manager names in `managedFields`.
    #[schemars(length(min = 1))]
    managers: Option<Vec<String>>,
    /// The users who may write for it.
    #[schemars(length(min = 1))]
    users: Option<Vec<String>>,
    /// Where its objects are guarded and watched. Leave this out to guard them everywhere.
    #[serde(default, deserialize_with = "present")]
    namespaces: Option<Vec<String>>,
}

static PRESETS: LazyLock<BTreeMap<Preset, OwnerEntry>> = LazyLock::new(|| {
    let text = include_str!("../../charts/fieldguard/presets.yaml");
    serde_saphyr::from_str(text).expect("a test reads this file")
});

impl Owner {
    pub fn presets() -> Vec<Self> {
        PRESETS.values().cloned().map(Self::from).collect()
    }
}

/// What is left out stays empty, for the policy's checks to name.
impl From<OwnerEntry> for Owner {
    fn from(entry: OwnerEntry) -> Self {
        let preset = entry.preset.and_then(|preset| PRESETS.get(&preset));
        let preset = preset.cloned().unwrap_or_default();
        Self {
            is_known_by_manager: entry.preset == Some(Preset::Helm) && entry.users.is_none(),
            name: entry.name.or(preset.name).unwrap_or_default(),
            managers: entry.managers.or(preset.managers).unwrap_or_default(),
            users: entry.users.or(preset.users).unwrap_or_default(),
            namespaces: entry.namespaces,
        }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::addons::Catalogue;
    use crate::policy::Policy;

    fn parse(owner: &str) -> Result<Owner, String> {
        let source = format!("owners: [{owner}]");
        let policy = Policy::parse(source.as_bytes(), &Catalogue::built_in());
        Ok(policy.map_err(|error| error.to_string())?.owners.remove(0))
    }

    #[test]
    fn the_file_has_every_preset() {
        assert!(Preset::iter().eq(PRESETS.keys().copied()));
    }

    #[test]
    fn a_preset_is_a_whole_owner() {
        let flux = parse("{preset: flux}").unwrap();
        assert_eq!(flux.name, "flux");
        assert!(flux.has_manager("helm-controller"));
        assert!(flux.has_user("system:serviceaccount:flux-system:kustomize-controller"));
        assert!(!flux.has_user("system:serviceaccount:flux-system:default"));
    }

    #[test]
    fn what_is_given_replaces_that_part_alone() {
        let usual = parse("{preset: argocd}").unwrap();
        let elsewhere = Owner {
            name: "hub".to_owned(),
            users: vec!["hub:*".to_owned()],
            ..usual
        };
        let given = parse("{preset: argocd, name: hub, users: ['hub:*']}");
        assert_eq!(given.unwrap(), elsewhere);
    }

    #[test]
    fn an_owner_that_is_not_whole_is_refused() {
        for (owner, message) in [
            ("{preset: argo}", "did you mean `argocd`"),
            (
                "{preset: flux, users: []}",
                "owners.0: an owner needs a preset, or managers",
            ),
            (
                "{name: helm, managers: [helm]}",
                "owners.0: an owner needs a preset, or managers",
            ),
            (
                "{managers: [helm], users: [ci]}",
                "owners.0: an owner needs a preset, or a name",
            ),
        ] {
            let error = parse(owner).unwrap_err();
            assert!(error.contains(message), "{owner}: {error}");
        }
    }
}
