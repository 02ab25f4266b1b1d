//! Reading what the changes are held against: a cluster or a dump, and AWS.

use std::path::Path;

use super::Args;
use crate::addons::Catalogue;
use crate::aws_auth::{AccessFacts, find_role_or_user, principal_id};
use crate::commands::check::{CheckContext, ClusterId, PlannedChanges, list_principals_at_stake};
use crate::commands::inventory::Inventory;
use crate::k8s::kinds::Kind;
use crate::k8s::write::User;
use crate::policy::Policy;
use crate::sources::aws::{Eks, EntryDetail};
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::{gaps, inventory, targets};
use crate::sources::dump;
use crate::sources::file::TextFile;

/// Reads the cluster or dump, and leaves in `changes` only the writes that the guard would see. With
/// no `policy`, it uses the installed one. If nothing would change, it reads nothing.
pub async fn read(
    args: &Args,
    cluster: ClusterId,
    changes: &mut PlannedChanges,
    policy: Option<Policy>,
    catalogue: &Catalogue,
) -> anyhow::Result<(Inventory, CheckContext, Option<Eks>)> {
    let mut check_context = CheckContext {
        cluster,
        ..CheckContext::default()
    };
    // With --aws, a template that has no add-on or access entry left may have had some.
    let reads_addons = args.aws.aws && !(changes.addons.is_empty() && changes.stacks.is_empty());
    if changes.is_empty() && !reads_addons {
        return Ok((Inventory::default(), check_context, None));
    }
    let mut inventory = match &args.against {
        Some(path) => read_dump(path, args, changes, policy.unwrap_or_default(), catalogue)?,
        None => read_cluster(args, changes, policy, catalogue, &mut check_context).await?,
    };
    if let Some(name) = &args.user {
        check_context.user = User {
            name: name.clone().into(),
            groups: args
                .groups
                .iter()
                .map(|group| group.clone().into())
                .collect(),
            arn: find_role_or_user(name).map(Into::into),
            session: None,
        };
    }
    let eks = args.aws.connect(&args.connection).await?;
    if let Some(eks) = &eks {
        if reads_addons {
            inventory.installed_addons = eks.addons().await?;
            check_context.has_listed_addons = true;
            read_versions(eks, changes, &mut inventory).await?;
        }
        if changes.writes_aws_auth() || changes.changes_access() || !changes.stacks.is_empty() {
            let caller = check_context.user.arn.as_deref();
            inventory.aws_access = Some(read_access(eks, changes, &inventory, caller).await?);
        }
    }
    Ok((inventory, check_context, eks))
}

/// Reads the versions that the planned add-ons may move to, with their schemas.
async fn read_versions(
    eks: &Eks,
    changes: &PlannedChanges,
    inventory: &mut Inventory,
) -> anyhow::Result<()> {
    if changes.kubernetes.is_empty()
        && !changes.addons.iter().any(|addon| addon.may_move(inventory))
    {
        return Ok(());
    }
    let present = eks.kubernetes_version().await?;
    for addon in &changes.addons {
        let kubernetes = changes.find_kubernetes_for(addon, &present);
        if addon.may_move(inventory)
            || (kubernetes != present && inventory.installed_addon(&addon.name).is_some())
        {
            eks.add_published(&mut inventory.published, &addon.name, |versions| {
                addon.list_candidates(versions, &kubernetes)
            })
            .await?;
        }
    }
    inventory.kubernetes_version = Some(present);
    Ok(())
}

/// Reads the mode, and describes only the access entries that bear on the verdict.
async fn read_access(
    eks: &Eks,
    changes: &PlannedChanges,
    inventory: &Inventory,
    caller: Option<&str>,
) -> anyhow::Result<AccessFacts> {
    let aws_auth = inventory.read_aws_auth()?;
    // A write can take access only from the caller, and from those who are mapped now.
    let affected_by_write = aws_auth
        .principals()
        .chain(caller)
        .filter(|_| changes.writes_aws_auth());
    let mut facts = eks
        .access_facts_on(affected_by_write, EntryDetail::Type)
        .await?;
    if !changes.stacks.is_empty() {
        let matters = |arn: &str| {
            inventory.policy.aws_auth.protects(arn)
                || caller.map(principal_id) == Some(principal_id(arn))
        };
        eks.add_entries_of_stacks(&mut facts, matters).await?;
    }
    let at_stake = list_principals_at_stake(changes, &aws_auth, &facts);
    eks.add_entries(&mut facts, at_stake, EntryDetail::Grants)
        .await?;
    Ok(facts)
}

fn read_dump(
    path: &Path,
    args: &Args,
    changes: &mut PlannedChanges,
    policy: Policy,
    catalogue: &Catalogue,
) -> anyhow::Result<Inventory> {
    let inventory = dump::read_inventory(&TextFile::read(path)?, policy, catalogue)?;
    let kinds = Kind::built_in_and_used_by(inventory.objects.iter().map(|stored| &stored.target));
    changes.confine_to(
        &kinds,
        args.default_namespace.as_deref().unwrap_or("default"),
    );
    Ok(inventory)
}

async fn read_cluster(
    args: &Args,
    changes: &mut PlannedChanges,
    policy: Option<Policy>,
    catalogue: &Catalogue,
    check_context: &mut CheckContext,
) -> anyhow::Result<Inventory> {
    let cluster = args.connection.open().await?;
    let client = &cluster.client;
    let installation = Installation::find(client, args.namespace.as_deref()).await;
    let mut inventory = inventory::read_guard(&cluster, &installation, policy, catalogue).await;
    let kinds_of_policy = inventory::guarded_kinds(&mut inventory, client).await;
    let may_drop_entries = args.aws.aws && !changes.stacks.is_empty();
    if changes.needs_all_objects() || may_drop_entries {
        inventory::add_objects(&mut inventory, client, &kinds_of_policy, catalogue).await;
    }
    let kinds = targets::guarded_kinds(client, changes, &kinds_of_policy).await;
    changes.confine_to(
        &kinds,
        args.default_namespace
            .as_deref()
            .unwrap_or(client.default_namespace()),
    );

    if installation.is_found {
        inventory.insist_on_what_the_guard_has();
    }
    let elsewhere: Vec<_> = changes
        .addons
        .iter()
        .filter(|addon| addon.names_a_namespace())
        .collect();
    if !elsewhere.is_empty() {
        let is_wanted = |target: &_| {
            elsewhere
                .iter()
                .any(|addon| catalogue.could_have(&addon.name, target))
        };
        inventory::add_named(&mut inventory, client, is_wanted).await?;
    }
    targets::add_to(&mut inventory, client, &changes.writes, &kinds, catalogue).await;
    if !changes.writes.is_empty() {
        gaps::add_note(&mut inventory, client, &installation, catalogue).await;
    }

    let depends_on_user = !changes.writes.is_empty()
        || !changes.prunes.is_empty()
        || changes.changes_access()
        || may_drop_entries;
    if args.user.is_none() && depends_on_user {
        check_context.user = targets::own_user(client).await.unwrap_or_default();
    }
    if changes.writes_aws_auth() {
        check_context.guard_reads_aws = targets::guard_reads_aws(client, &installation).await;
    }
    Ok(inventory)
}
