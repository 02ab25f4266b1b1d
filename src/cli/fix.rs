//! `fix`.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::sources::{Connection, Installation, read_dump, visit};
use super::{Exit, io};
use crate::addons;
use crate::engine::scan::{Drift, Inventory, Kind, Scan, claims};
use crate::model::spelling::nearest;
use crate::policy::Policy;
use crate::render::fix::{Format, Update};
use crate::render::quote::shell_word;
use crate::sources::dump;

#[derive(clap::Args)]
pub struct Args {
    /// The add-on's name in EKS, such as vpc-cni
    addon: String,
    /// Its current values: JSON, YAML, or the output of `aws eks describe-addon`
    #[arg(long, value_name = "FILE")]
    current: Option<PathBuf>,
    #[arg(long, short = 'o', default_value = "json")]
    format: Format,
    /// The EKS cluster's name [default: from --current or the context, else a placeholder]
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Read the output of `kubectl get --show-managed-fields -o yaml` instead of a cluster
    #[arg(short, long, conflicts_with = "context")]
    file: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    installation: Installation,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let addon = args.addon.as_str();
    let known = || {
        addons::catalogue()
            .addons
            .iter()
            .map(|addon| addon.name.as_str())
    };
    if let Some(closest) = nearest(addon, known()).filter(|closest| *closest != addon) {
        bail!(
            "no configuration keys are known for {addon}; did you mean {closest}? Known: {}",
            known().collect::<Vec<_>>().join(", ")
        );
    }
    let current = args.current.as_deref().map(|file| {
        read_current(file, addon).with_context(|| format!("cannot use {}", io::name_of(file)))
    });
    let (mut values, described_cluster) = current.transpose()?.unwrap_or((json!({}), None));
    let mut inventory = match &args.file {
        Some(file) => read_dump(file, args.installation.policy()?)?,
        None => {
            visit(
                &args.connection,
                args.installation.namespace.as_deref(),
                args.installation.policy()?,
            )
            .await?
            .inventory
        }
    };
    let scan = Scan::of(&inventory, Timestamp::now());
    let drift = scan.addons.get(addon).with_context(|| {
        format!(
            "{} has no object of the EKS add-on {addon}. {}",
            scan.source,
            scan.failures.join("; ")
        )
    })?;

    let offers: Vec<_> = drift
        .iter()
        .flat_map(|drift| &drift.finding.offers)
        .collect();
    offers
        .iter()
        .for_each(|offer| offer.merge_into(&mut values));
    let unkept: Vec<&Drift> = drift
        .iter()
        .filter(|it| {
            matches!(it.kind, Kind::Conflict | Kind::Removed | Kind::Stripped)
                && !it.finding.is_kept_by_offers
        })
        .collect();
    for drift in &unkept {
        io::tell(&format!(
            "not kept by these values: {}: {}",
            drift.line(),
            drift.finding.fix
        ));
    }
    // The policy hides an edit from the scan, but not from EKS.
    inventory.policy = Policy {
        namespaces: inventory.policy.namespaces,
        ..Policy::default()
    };
    let is_hidden = |it: &&Drift| {
        it.kind == Kind::Conflict && drift.iter().all(|shown| shown.line() != it.line())
    };
    let unfiltered = Scan::of(&inventory, Timestamp::now());
    let ignored: Vec<&Drift> = unfiltered
        .addons
        .get(addon)
        .into_iter()
        .flatten()
        .filter(is_hidden)
        .collect();
    ignored.iter().for_each(|it| {
        io::tell(&format!(
            "ignored by the policy, so only PRESERVE keeps it: {}",
            it.line()
        ))
    });
    scan.notes.iter().for_each(|note| io::tell(note));
    scan.failures
        .iter()
        .for_each(|failure| io::tell(&format!("the values may be incomplete: {failure}")));
    if args.current.is_none() {
        io::tell(&format!(
            "warning: these values would replace all of {addon}'s existing configuration values. To merge them, pass --current \
             with the output of `aws eks describe-addon --cluster-name CLUSTER --addon-name {addon}`"
        ));
    }
    tell_stale_claims(&inventory, drift, args.connection.context.as_deref())?;
    match offers.is_empty() {
        true => io::tell(&format!(
            "{addon} has no drift that configuration values can keep"
        )),
        false => io::tell(&format!(
            "after the update, run `fieldguard fix {addon}` again: the editors will still hold claims to drop"
        )),
    }
    // An update with no values at all would only wipe the existing ones.
    if !offers.is_empty() || args.current.is_some() || args.format == Format::Json {
        let from_context = inventory
            .source
            .split_once(":cluster/")
            .map(|(_, name)| name.to_owned());
        let cluster = args.cluster.or(described_cluster).or(from_context);
        let update = Update {
            addon,
            cluster: cluster.as_deref(),
            values: &values,
            preserve: unkept
                .iter()
                .chain(&ignored)
                .any(|it| it.kind != Kind::Removed),
        };
        io::print(&update.render(args.format))?;
    }
    Ok(Exit::of(false, !scan.failures.is_empty()))
}

fn tell_stale_claims(
    inventory: &Inventory,
    drift: &[Drift],
    context: Option<&str>,
) -> anyhow::Result<()> {
    for stored in &inventory.objects {
        let own: Vec<&Drift> = drift
            .iter()
            .filter(|drift| drift.object == stored.target)
            .collect();
        let patch = if own.is_empty() {
            Vec::new()
        } else {
            stored.with_object(|object| claims::patch(object, &own))?
        };
        if !patch.is_empty() {
            let context = context
                .map(|name| format!(" --context {}", shell_word(name)))
                .unwrap_or_default();
            io::tell(&format!(
                "another manager still shares fields of {}, which would fail a later update. This drops its claim and changes no value:\n\
                 kubectl patch {}{context} --type json -p {}",
                stored.target,
                crate::render::names::as_arguments(&stored.target),
                shell_word(&Value::from(patch).to_string())
            ));
        }
    }
    Ok(())
}

/// The values, and the cluster's name if the file has it.
fn read_current(file: &Path, addon: &str) -> anyhow::Result<(Value, Option<String>)> {
    let only_document = |source: &str| match dump::documents(source)?.as_mut_slice() {
        [] => Ok(Value::Null),
        [document] => Ok(document.take()),
        _ => bail!("it holds several documents, and an add-on has one set of values"),
    };
    let source = io::read(file)?;
    ensure!(
        !source.trim().is_empty(),
        "it is empty, as a failed command leaves it; write {{}} if the add-on has no values"
    );
    let mut values = only_document(&source)?;
    let described = Some(values.get("addon").unwrap_or(&values).clone()).filter(|it| {
        it.get("addonName")
            .or(it.get("configurationValues"))
            .is_some()
    });
    if let Some(described) = &described {
        let name = described["addonName"].as_str().unwrap_or(addon);
        ensure!(name == addon, "it describes the add-on {name}, not {addon}");
        values = described["configurationValues"].clone();
    }
    // EKS returns the values as text, and the CLI's text output spells their absence as None.
    if let Value::String(text) = &values {
        values = if text == "None" {
            Value::Null
        } else {
            only_document(text)?
        };
    }
    ensure!(
        values.is_object() || values.is_null(),
        "configuration values must be a map"
    );
    Ok((
        if values.is_null() { json!({}) } else { values },
        described.and_then(|it| it["clusterName"].as_str().map(str::to_owned)),
    ))
}
