//! Reading what the changes are held against: a cluster or a dump, and AWS.

use std::path::Path;

use super::Args;
use crate::addons::Catalogue;
use crate::aws_auth::Reading;
use crate::commands::check::{CheckContext, ClusterId, PlannedChanges};
use crate::commands::inventory::Inventory;
use crate::k8s::kinds::Kind;
use crate::k8s::write::User;
use crate::policy::Policy;
use crate::sources::aws::EntryDetail;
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
) -> anyhow::Result<(Inventory, CheckContext)> {
    let mut check_context = CheckContext {
        cluster,
        ..CheckContext::default()
    };
    // With --aws, a template that has no add-on left may have had some.
    let reads_addons = args.aws.aws && !(changes.addons.is_empty() && changes.stacks.is_empty());
    if changes.is_empty() && !reads_addons {
        return Ok((Inventory::default(), check_context));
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
            arn: None,
        };
    }
    if let Some(eks) = args.aws.connect(&args.connection).await? {
        if reads_addons {
            inventory.installed_addons = eks.addons().await?;
            check_context.has_listed_addons = true;
        }
        if changes.writes_aws_auth() {
            // A write can take access only from the caller, and from those who are mapped now.
            let mut aws_auth = inventory
                .objects
                .iter()
                .filter(|stored| stored.target.is_aws_auth());
            let reading = aws_auth
                .next()
                .map(|stored| stored.with_object(|object| Ok(Reading::from_object(object))));
            let reading = reading.transpose()?.unwrap_or_default();
            let mapped = reading
                .effective()
                .into_iter()
                .map(|mapping| mapping.arn.as_str());
            let arns = mapped.chain(check_context.user.arn.as_deref());
            check_context.aws_access = Some(eks.access_facts_on(arns, EntryDetail::Type).await?);
        }
    }
    Ok((inventory, check_context))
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
    if changes.needs_all_objects() {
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

    if args.user.is_none() && !(changes.writes.is_empty() && changes.prunes.is_empty()) {
        check_context.user = targets::own_user(client).await.unwrap_or_default();
    }
    if changes.writes_aws_auth() {
        check_context.guard_reads_aws = targets::guard_reads_aws(client, &installation).await;
    }
    Ok(inventory)
}
