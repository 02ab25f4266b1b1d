//! Telling that a planned add-on is not of the cluster that was read.

use serde_json::Value;

use crate::commands::check::{ClusterId, PlannedAddon, PlannedChanges, UnknownReason};
use crate::commands::inventory::Inventory;
use crate::k8s::fieldpath::Path;
use crate::k8s::secret::HIDDEN;
use crate::k8s::server::value_at;
use crate::text::unknown;

/// EKS gives vpc-cni the name of its cluster.
const NAME_IN_AWS_NODE: &str =
    r#".spec.template.spec.containers[name="aws-node"].env[name="CLUSTER_NAME"].value"#;

pub(super) fn doubt_about(
    planned: &PlannedAddon,
    changes: &PlannedChanges,
    read: &ClusterId,
    inventory: &Inventory,
) -> Option<UnknownReason> {
    if unknown::is_in(&planned.name) {
        return Some(UnknownReason::Unresolved(unknown::names_in(&planned.name)));
    }
    let mut as_shown = planned.cluster.clone();
    if planned.is_cluster_sensitive {
        as_shown.name = Some(HIDDEN.to_owned());
    }
    let name = planned.cluster.name.as_ref();
    if name.is_some_and(|name| changes.new_clusters.contains(name)) {
        return as_shown.name.map(UnknownReason::NewCluster);
    }
    let mut read = read.clone();
    read.name = read.name.or_else(|| name_in_objects(inventory));
    // A file that spans clusters cannot all be of this one. The context's name may say which is.
    let mut names = changes
        .addons
        .iter()
        .filter_map(|other| other.cluster.name.as_ref());
    let spans_clusters = names.any(|name| Some(name) != planned.cluster.name.as_ref());
    if read.name.is_none() && spans_clusters {
        read.name = Some(inventory.source.clone());
    }

    let ClusterId {
        name,
        region,
        account,
    } = &planned.cluster;
    let pairs = [
        (name, &read.name),
        (region, &read.region),
        (account, &read.account),
    ];
    let differs = |(own, other): (&Option<String>, &Option<String>)| {
        own.is_some() && other.is_some() && own != other
    };
    let is_of_another = pairs.into_iter().any(differs);
    is_of_another.then_some(UnknownReason::OtherCluster {
        planned: as_shown,
        read,
    })
}

fn name_in_objects(inventory: &Inventory) -> Option<String> {
    let mut objects = inventory.objects.iter();
    let aws_node = objects
        .find(|stored| stored.target.kind == "DaemonSet" && stored.target.name == "aws-node")?;
    let object: Value = serde_json::from_str(&aws_node.json).ok()?;
    let name = value_at(&object, &Path::parse(NAME_IN_AWS_NODE)?)?.as_str()?;
    Some(name.to_owned())
}
