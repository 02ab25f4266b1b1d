//! An eksctl config: its add-ons, its access entries, and the parts of it that write objects.
//!
//! See <https://eksctl.io/usage/schema>.

use std::sync::Arc;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use super::access::EKSCTL;
use super::attributes::{at, text_at, text_if_set, version_at};
use super::request::{build_write, request};
use crate::aws_auth::arn_field;
use crate::commands::check::{
    AccessResource, AccessSpec, AddonChange, AddonSpec, ClusterId, Declaration, DeployTool, Intent,
    OpaqueCause, OpaqueResource, PlannedAddon, PlannedChanges, PlannedKubernetes, PlannedRequest,
    PossibleTargets,
};
use crate::k8s::object::ObjectRef;
use crate::k8s::server::Method;
use crate::policy::AuthKey;
use crate::sources::addon_values::as_planned;
use crate::text::yaml::Node;

const MANAGER: &str = "eksctl";
/// The keys of aws-auth, each with what the ARNs in it have.
const KEYS: [(AuthKey, &str); 2] = [(AuthKey::Roles, ":role/"), (AuthKey::Users, ":user/")];

pub fn is_one(value: &Value) -> bool {
    text_at(value, "/apiVersion").starts_with("eksctl.io/")
}

fn list_at<'v>(config: &'v Value, pointer: &str) -> anyhow::Result<&'v [Value]> {
    let list = at(config, pointer);
    ensure!(
        list.is_array() || list.is_null(),
        "`{}` is not a list",
        &pointer[1..]
    );
    Ok(list.as_array().map_or(&[], Vec::as_slice))
}

/// `tree` is the config with its positions.
pub fn read(
    config: &Value,
    tree: Option<&Node>,
    file: &Arc<str>,
    changes: &mut PlannedChanges,
) -> anyhow::Result<()> {
    let declare = |section: &str, name: &str, line: Option<usize>| Declaration {
        address: Some(format!("{section}.{name}").trim_end_matches('.').to_owned()),
        resource_type: section.into(),
        line,
        ..Declaration::in_file(file, DeployTool::Eksctl)
    };
    let find_line =
        |section: &str, position: usize| Some(tree?.get(section)?.items().get(position)?.at.line);
    for (position, addon) in list_at(config, "/addons")?.iter().enumerate() {
        let name = text_if_set(addon, "/name").context("an item of `addons` has no name")?;
        let declaration = declare("addons", &name, find_line("addons", position));
        changes
            .addons
            .push(read_addon(addon, name.to_lowercase(), config, declaration)?);
    }
    changes.kubernetes.push(PlannedKubernetes {
        cluster: read_cluster(config).name,
        version: version_at(config, "/metadata/version"),
    });
    let mode = AccessSpec::Mode(text_at(config, "/accessConfig/authenticationMode").to_owned());
    changes.access.push(AccessResource::declared(
        declare("accessConfig", "", None),
        read_cluster(config),
        mode,
    ));
    for (position, entry) in list_at(config, "/accessConfig/accessEntries")?
        .iter()
        .enumerate()
    {
        let declaration = declare("accessConfig.accessEntries", &position.to_string(), None);
        changes.access.push(AccessResource::declared(
            declaration,
            read_cluster(config),
            AccessSpec::Entry(EKSCTL.read_entry(entry)),
        ));
    }
    add_mappings(
        list_at(config, "/iamIdentityMappings")?,
        declare(
            "iamIdentityMappings",
            "",
            find_line("iamIdentityMappings", 0),
        ),
        changes,
    );
    for account in list_at(config, "/iam/serviceAccounts")?
        .iter()
        .filter(|account| account["roleOnly"] != true)
    {
        let target = ObjectRef {
            group: String::new(),
            kind: "ServiceAccount".to_owned(),
            namespace: text_if_set(account, "/metadata/namespace").unwrap_or("default".to_owned()),
            name: text_at(account, "/metadata/name").to_owned(),
        };
        changes.opaque.push(OpaqueResource {
            declaration: declare("iam.serviceAccounts", &target.name, None),
            targets: PossibleTargets::Objects(vec![target]),
            cause: OpaqueCause::UnknownType,
        });
    }
    Ok(())
}

fn read_cluster(config: &Value) -> ClusterId {
    ClusterId {
        name: text_if_set(config, "/metadata/name"),
        region: text_if_set(config, "/metadata/region"),
        account: None,
    }
}

fn read_addon(
    addon: &Value,
    name: String,
    config: &Value,
    declaration: Declaration,
) -> anyhow::Result<PlannedAddon> {
    let mode = text_if_set(addon, "/resolveConflicts").map(|mode| mode.to_uppercase().parse());
    let mode = mode.transpose().with_context(|| {
        format!("the resolveConflicts of {name} is not none, overwrite or preserve")
    })?;
    let spec = AddonSpec {
        values: as_planned(at(addon, "/configurationValues")),
        are_values_sensitive: false,
        role: text_if_set(addon, "/serviceAccountRoleARN"),
        version: text_if_set(addon, "/version"),
        namespace: text_if_set(addon, "/namespaceConfig/namespace"),
        has_pod_identities: !at(addon, "/podIdentityAssociations/0").is_null(),
        resolve_conflicts: mode,
        unknowns_in_mode: Vec::new(),
    };
    Ok(PlannedAddon {
        declaration,
        name,
        cluster: read_cluster(config),
        is_cluster_sensitive: false,
        change: AddonChange::CreateOrUpdate(spec),
    })
}

/// `eksctl create iamidentitymapping` reads aws-auth, appends to it, and updates it.
fn add_mappings(mappings: &[Value], declaration: Declaration, changes: &mut PlannedChanges) {
    let mut data = json!({});
    for (key, in_arn) in KEYS {
        let of_key = mappings
            .iter()
            .filter(|mapping| text_at(mapping, "/arn").contains(in_arn));
        let entries: Vec<_> = of_key
            .map(|mapping| json!({arn_field(key): mapping["arn"], "username": mapping["username"], "groups": mapping["groups"]}))
            .collect();
        if !entries.is_empty() {
            data[key.name()] = json!(entries).to_string().into();
        }
    }
    // The entry for an account, for a service such as EMR, or for any other ARN is eksctl's to make up.
    let has_key = |mapping: &Value| {
        KEYS.iter()
            .any(|(_, in_arn)| text_at(mapping, "/arn").contains(in_arn))
    };
    if !mappings.iter().all(has_key) {
        changes.opaque.push(OpaqueResource {
            declaration: declaration.clone(),
            targets: PossibleTargets::Objects(vec![ObjectRef::aws_auth()]),
            cause: OpaqueCause::UnknownType,
        });
    }
    if data != json!({}) {
        let metadata = json!({"name": "aws-auth", "namespace": "kube-system"});
        let manifest =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
        let request = PlannedRequest {
            names_manager: false,
            ..request(Method::MergePatch, &manifest, MANAGER)
        };
        changes.writes.extend(build_write(
            &manifest,
            declaration,
            Intent::AddMappings,
            Some(request),
        ));
    }
}
