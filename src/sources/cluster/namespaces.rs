//! Asking whether namespaces are still there.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Namespace;
use kube::{Api, Client};

use super::client::call;

/// Returns those of these namespaces that are gone or terminating. One that cannot be read is taken to
/// be there.
pub async fn find_deleted(client: &Client, names: BTreeSet<&str>) -> BTreeSet<String> {
    let namespaces: Api<Namespace> = Api::all(client.clone());
    let mut deleted = BTreeSet::new();
    for name in names {
        if !name.is_empty()
            && let Ok(found) = call(namespaces.get_metadata_opt(name)).await
            && found.is_none_or(|namespace| namespace.metadata.deletion_timestamp.is_some())
        {
            deleted.insert(name.to_owned());
        }
    }
    deleted
}
