//! The plugins without which no pod of CoreDNS passes its probes.

use serde_json::Value;

use super::versions::parse_version;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::StoredObject;
use crate::text::unknown;

/// The name of the add-on, of its Deployment and of its ConfigMap.
pub const COREDNS: &str = "coredns";
/// The first version of the add-on whose readiness probe asks the plugin `ready`.
const FIRST_TO_PROBE_READY: &str = "v1.10.1-eksbuild.6";

/// Which version of the add-on a Corefile will run under.
#[derive(Clone, Copy)]
pub enum NextVersion<'v> {
    Same,
    Named(&'v str),
    /// EKS's default, or one that is not known yet.
    Recent,
}

impl<'v> NextVersion<'v> {
    /// None for a text that is no whole version, such as `latest`.
    pub fn parse(text: &'v str) -> Option<Self> {
        (text.contains("-eksbuild.") && !unknown::is_in(text)).then_some(Self::Named(text))
    }
}

/// Whether this is the path of the Corefile in its ConfigMap.
pub fn is_at(path: &Path) -> bool {
    path.is(&["data", "Corefile"])
}

/// The plugins that would be missing after an update with these values. With `is_preserved`, the update
/// leaves the cluster's Corefile in place. EKS's own Corefile lacks none.
pub fn list_missing_after(
    values: &Value,
    is_preserved: bool,
    objects: &[&StoredObject],
    version: NextVersion,
) -> Vec<&'static str> {
    let preserved = read_corefile(objects).filter(|_| is_preserved);
    let corefile = preserved.as_deref().or(values["corefile"].as_str());
    corefile
        .map(|corefile| list_missing_plugins(corefile, objects, version))
        .unwrap_or_default()
}

/// The plugins that the probes need and the Corefile lacks. `objects` are the add-on's.
pub fn list_missing_plugins(
    corefile: &str,
    objects: &[&StoredObject],
    version: NextVersion,
) -> Vec<&'static str> {
    // A marker that is a line of its own may stand for any plugin.
    if corefile
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .any(unknown::is_in)
    {
        return Vec::new();
    }
    let probed = list_probed_paths(objects);
    let is_needed = |plugin: &&str| {
        let is_probed_now = probed
            .iter()
            .any(|path| path.strip_prefix('/') == Some(plugin));
        match version {
            NextVersion::Same => is_probed_now,
            NextVersion::Named(name)
                if parse_version(name) < parse_version(FIRST_TO_PROBE_READY) =>
            {
                is_probed_now || *plugin == "health"
            }
            NextVersion::Named(_) | NextVersion::Recent => true,
        }
    };
    // A plugin's name is the first word of a line, or of a block.
    let statements = corefile
        .lines()
        .flat_map(|line| line.split('#').next().unwrap_or_default().split(['{', '}']));
    let plugins: Vec<_> = statements
        .filter_map(|statement| statement.split_whitespace().next())
        .collect();
    ["health", "ready"]
        .into_iter()
        .filter(|plugin| is_needed(plugin) && !plugins.contains(plugin))
        .collect()
}

/// The Corefile that the cluster has.
pub fn read_corefile(objects: &[&StoredObject]) -> Option<String> {
    let mut config_maps = objects
        .iter()
        .filter(|stored| stored.target.is_config_map());
    config_maps.find_map(|stored| {
        let text = stored.with_object(|object| {
            Ok(object
                .json
                .get("data")
                .and_then(|data| data.text_at("Corefile"))
                .map(String::from))
        });
        text.ok().flatten()
    })
}

fn list_probed_paths(objects: &[&StoredObject]) -> Vec<String> {
    let mut paths = Vec::new();
    for stored in objects
        .iter()
        .filter(|stored| stored.target.kind == "Deployment")
    {
        let deployment: Value = serde_json::from_str(&stored.json).unwrap_or_default();
        for container in deployment["spec"]["template"]["spec"]["containers"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let probes = ["livenessProbe", "readinessProbe", "startupProbe"]
                .map(|probe| container[probe]["httpGet"]["path"].as_str());
            paths.extend(probes.into_iter().flatten().map(str::to_owned));
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plugin_counts_wherever_it_stands_but_not_in_a_comment_or_as_an_argument() {
        for (corefile, missing) in [
            (
                ".:53 {\n  health {\n    lameduck 5s\n  }\n  ready :8181\n}",
                &[][..],
            ),
            (".:53 { ready\r\n health }", &[]),
            (
                ".:53 {\n  health\n  # ready\n  log ready\n  already\n}",
                &["ready"],
            ),
            (
                ".:53 {\n  forward . a { health_check 5s }\n}",
                &["health", "ready"],
            ),
        ] {
            assert_eq!(
                list_missing_plugins(corefile, &[], NextVersion::Recent),
                missing,
                "{corefile}"
            );
        }
    }

    #[test]
    fn only_newer_versions_need_ready() {
        let missing = |version| list_missing_plugins("health", &[], NextVersion::Named(version));
        assert!(missing("v1.10.1-eksbuild.5").is_empty());
        assert_eq!(missing("v1.10.1-eksbuild.11"), ["ready"]);
    }
}
