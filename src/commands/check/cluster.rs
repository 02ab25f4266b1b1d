//! Telling that a planned resource is not of the cluster that was read.

use serde_json::Value;

use crate::commands::check::{ClusterId, PlannedChanges, UnknownReason};
use crate::commands::inventory::Inventory;
use crate::k8s::fieldpath::Path;
use crate::k8s::secret::HIDDEN;
use crate::k8s::server::value_at;

/// EKS gives vpc-cni the name of its cluster.
const NAME_IN_AWS_NODE: &str =
    r#".spec.template.spec.containers[name="aws-node"].env[name="CLUSTER_NAME"].value"#;

/// The cluster that was read, as far as it can be told from others.
pub(super) struct ClusterMatch(ClusterId);

impl ClusterMatch {
    pub fn new(changes: &PlannedChanges, read: &ClusterId, inventory: &Inventory) -> Self {
        // A file that spans clusters cannot all be of this one. The context's name may say which is.
        let of_addons = changes.addons.iter().map(|addon| &addon.cluster);
        let clusters = of_addons.chain(changes.access.iter().map(|resource| &resource.cluster));
        let mut names = clusters
            .filter_map(|cluster| cluster.name.as_ref())
            .filter(|name| !changes.new_clusters.contains(name));
        let first = names.next();
        let by_context = names
            .any(|name| Some(name) != first)
            .then(|| inventory.source.clone());
        Self(ClusterId {
            name: read
                .name
                .clone()
                .or_else(|| name_in_objects(inventory))
                .or(by_context),
            ..read.clone()
        })
    }

    /// None unless `planned` is known to be another cluster.
    pub fn find_difference(
        &self,
        planned: &ClusterId,
        is_sensitive: bool,
    ) -> Option<UnknownReason> {
        let read = &self.0;
        let pairs = [
            (&planned.name, &read.name),
            (&planned.region, &read.region),
            (&planned.account, &read.account),
        ];
        let differs = |(own, other): (&Option<String>, &Option<String>)| {
            own.is_some() && other.is_some() && own != other
        };
        pairs
            .into_iter()
            .any(differs)
            .then(|| UnknownReason::OtherCluster {
                planned: planned.as_shown(is_sensitive),
                read: read.clone(),
            })
    }
}

impl ClusterId {
    pub(super) fn as_shown(&self, is_sensitive: bool) -> Self {
        let mut shown = self.clone();
        if is_sensitive {
            shown.name = Some(HIDDEN.to_owned());
        }
        shown
    }
}

fn name_in_objects(inventory: &Inventory) -> Option<String> {
    let mut objects = inventory.objects.iter();
    let aws_node = objects
        .find(|stored| stored.target.kind == "DaemonSet" && stored.target.name == "aws-node")?;
    let object: Value = serde_json::from_str(&aws_node.json).ok()?;
    let name = value_at(&object, &Path::parse(NAME_IN_AWS_NODE)?)?.as_str()?;
    Some(name.to_owned())
}
