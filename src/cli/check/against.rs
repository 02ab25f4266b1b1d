//! Reading what the changes are held against: a cluster or a dump, and AWS.

use std::path::Path;

use super::Args;
use crate::addons::Catalogue;
use crate::aws_auth::Reading;
use crate::commands::check::{Circumstances, ClusterId, Proposal};
use crate::commands::inventory::Inventory;
use crate::k8s::kinds::Kind;
use crate::k8s::write::User;
use crate::policy::Policy;
use crate::sources::aws::EntryDetail;
use crate::sources::cluster::installation::Installation;
use crate::sources::cluster::{gaps, inventory, targets};
use crate::sources::dump;
use crate::sources::file::TextFile;

/// It leaves in `proposal` only the writes that the guard would see. With no `policy`, it goes by the
/// installed one. Nothing is read for a proposal that changes nothing.
pub async fn read(
    args: &Args,
    cluster: ClusterId,
    proposal: &mut Proposal,
    policy: Option<Policy>,
    catalogue: &Catalogue,
) -> anyhow::Result<(Inventory, Circumstances)> {
    let mut circumstances = Circumstances {
        cluster,
        ..Circumstances::default()
    };
    if proposal.is_empty() {
        return Ok((Inventory::default(), circumstances));
    }
    let mut inventory = match &args.against {
        Some(path) => read_dump(path, args, proposal, policy.unwrap_or_default(), catalogue)?,
        None => read_cluster(args, proposal, policy, catalogue, &mut circumstances).await?,
    };
    if let Some(name) = &args.user {
        circumstances.user = User {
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
        if !proposal.addons.is_empty() {
            inventory.descriptions = eks.addons().await?;
        }
        if proposal.writes_aws_auth() {
            // A write can take access only from the caller, and from those who are mapped now.
            let mut aws_auth = inventory
                .objects
                .iter()
                .filter(|stored| stored.target.is_aws_auth());
            let reading = aws_auth
                .next()
                .map(|stored| stored.with_object(|object| Ok(Reading::of_object(object))));
            let reading = reading.transpose()?.unwrap_or_default();
            let mapped = reading
                .effective()
                .into_iter()
                .map(|mapping| mapping.arn.as_str());
            let arns = mapped.chain(circumstances.user.arn.as_deref());
            circumstances.aws_access = Some(eks.access_facts_on(arns, EntryDetail::Type).await?);
        }
    }
    Ok((inventory, circumstances))
}

fn read_dump(
    path: &Path,
    args: &Args,
    proposal: &mut Proposal,
    policy: Policy,
    catalogue: &Catalogue,
) -> anyhow::Result<Inventory> {
    let inventory = dump::read_inventory(&TextFile::read(path)?, policy, catalogue)?;
    let kinds = Kind::built_in_and_those_of(inventory.objects.iter().map(|stored| &stored.target));
    proposal.confine_to(
        &kinds,
        args.default_namespace.as_deref().unwrap_or("default"),
    );
    Ok(inventory)
}

async fn read_cluster(
    args: &Args,
    proposal: &mut Proposal,
    policy: Option<Policy>,
    catalogue: &Catalogue,
    circumstances: &mut Circumstances,
) -> anyhow::Result<Inventory> {
    let cluster = args.connection.open().await?;
    let client = &cluster.client;
    let installation = Installation::find(client, args.namespace.as_deref()).await;
    let mut inventory = inventory::of_guard(&cluster, &installation, policy, catalogue).await;
    let kinds_of_policy = inventory::guarded_kinds(&mut inventory, client).await;
    // An add-on may have objects of any kind, anywhere.
    if !proposal.addons.is_empty() {
        inventory::add_objects(&mut inventory, client, &kinds_of_policy, catalogue).await;
    }
    let kinds = targets::guarded_kinds(client, proposal, &kinds_of_policy).await;
    proposal.confine_to(
        &kinds,
        args.default_namespace
            .as_deref()
            .unwrap_or(client.default_namespace()),
    );

    if installation.is_found {
        inventory.insist_on_what_the_guard_has();
    }
    let elsewhere = Vec::from_iter(
        proposal
            .addons
            .iter()
            .filter(|addon| addon.names_a_namespace()),
    );
    if !elsewhere.is_empty() {
        let is_wanted = |target: &_| {
            elsewhere
                .iter()
                .any(|addon| catalogue.could_have(&addon.name, target))
        };
        inventory::add_named(&mut inventory, client, is_wanted).await?;
    }
    targets::add_to(&mut inventory, client, &proposal.writes, &kinds, catalogue).await;
    if !proposal.writes.is_empty() {
        gaps::add_note(&mut inventory, client, &installation, catalogue).await;
    }

    if args.user.is_none() && !proposal.writes.is_empty() {
        circumstances.user = targets::own_user(client).await.unwrap_or_default();
    }
    if proposal.writes_aws_auth() {
        circumstances.guard_reads_aws = targets::guard_reads_aws(client, &installation).await;
    }
    Ok(inventory)
}
