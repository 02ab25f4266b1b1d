//! `unlock`, `lock` and `release`, which set the annotations that the guard reads.

mod selection;

use std::collections::BTreeSet;

use anyhow::ensure;
use jiff::Timestamp;

use self::selection::Selected;
pub use self::selection::Selection;
use super::{Exit, terminal};
use crate::policy::overrides::PLACEHOLDER_REASON;
use crate::policy::{Duration, EKS};
use crate::render::{Output, annotate as words};
use crate::sources::cluster::annotate::{NotFound, ObjectHandle, PatchAnswer};
use crate::sources::cluster::client::ContextClient;

/// The arguments of `unlock`.
#[derive(clap::Args)]
pub struct UnlockArgs {
    #[command(flatten)]
    selection: Selection,
    /// How long, such as 30m or 2h
    #[arg(long = "for", value_name = "DURATION")]
    duration: Duration,
    /// The reason, which is logged and sent as an Event
    #[arg(long)]
    reason: String,
}

/// The arguments of `release`.
#[derive(clap::Args)]
pub struct ReleaseArgs {
    #[command(flatten)]
    selection: Selection,
    /// The field manager, or the policy's owner, as a denial names it [default with --addon: eks]
    #[arg(long, value_name = "MANAGER", required_unless_present = "addon")]
    owner: Option<String>,
    /// The reason, which `scan`, `report` and `doctor` show
    #[arg(long)]
    reason: Option<String>,
}

pub async fn unlock(args: UnlockArgs) -> anyhow::Result<Exit> {
    let seconds = args.duration.0.as_secs();
    ensure!(!args.reason.trim().is_empty(), "--reason must not be empty");
    ensure!(
        !args.reason.trim().eq_ignore_ascii_case(PLACEHOLDER_REASON),
        "--reason {PLACEHOLDER_REASON} is only the placeholder; say why you unlock, such as --reason \"incident 42\""
    );
    ensure!(seconds >= 1, "--for must be at least 1s");
    let selected = args.selection.resolve().await?;
    let now = selected.objects[0].server_second().await?;
    let until = Timestamp::from_second(now + seconds)?;
    // Only the guard knows the longest duration for sure, and it would say so for each object.
    if let Ok(trial) = selected.objects[0].try_unlock(until, &args.reason).await
        && trial.is_ineffective()
    {
        return finish(trial, "");
    }
    annotate_each(&selected, async |object| {
        let answer = object.unlock(until, &args.reason).await?;
        finish(answer, &words::unlocked(&object.kind, &object.name, until))
    })
    .await
}

pub async fn lock(selection: Selection) -> anyhow::Result<Exit> {
    annotate_each(&selection.resolve().await?, async |object| {
        let answer = object.lock().await?;
        finish(answer, &words::locked(&object.kind, &object.name))
    })
    .await
}

pub async fn release(args: ReleaseArgs) -> anyhow::Result<Exit> {
    let owner = args.owner.as_ref().unwrap_or(&EKS.name);
    // In the annotation, a comma parts one release from the next.
    let is_one_name = !owner.is_empty() && !owner.contains(',');
    ensure!(is_one_name, "--owner takes one field manager's name");
    let cluster = args.selection.connect().await?;
    let deleted = args.selection.release_deleted(&cluster, owner).await?;
    for object in &deleted {
        terminal::print(Output::Verbatim(words::released_deletion(object)))?;
    }
    match release_existing(&args, &cluster, owner).await {
        Err(error) if error.is::<NotFound>() && !deleted.is_empty() => Ok(Exit::Clean),
        outcome => outcome,
    }
}

async fn release_existing(
    args: &ReleaseArgs,
    cluster: &ContextClient,
    owner: &str,
) -> anyhow::Result<Exit> {
    let selected = args.selection.resolve_in(cluster).await?;
    let policy_owner = selected.owner_named(owner).await;
    annotate_each(&selected, async |object| {
        let holders = object.holders().await?;
        let mut managers: BTreeSet<_> = holders.managers.iter().map(String::as_str).collect();
        managers.retain(|manager| {
            *manager == owner
                || policy_owner
                    .as_ref()
                    .is_some_and(|named| named.has_manager(manager))
        });
        if managers.is_empty() {
            terminal::tell(&words::unlisted_manager(owner, &holders.managers));
            managers.insert(owner);
        }
        let managers: Vec<_> = managers.into_iter().collect();
        let answer = object
            .release(&managers, holders.releases, args.reason.as_deref())
            .await?;
        finish(
            answer,
            &words::released(&object.kind, &object.name, &managers.join(", ")),
        )
    })
    .await
}

/// One of several objects that fails does not keep the rest from being done.
async fn annotate_each(
    selected: &Selected,
    annotate: impl AsyncFn(&ObjectHandle) -> anyhow::Result<Exit>,
) -> anyhow::Result<Exit> {
    let mut any_is_ineffective = false;
    let mut failures = 0;
    for object in &selected.objects {
        match annotate(object).await {
            Ok(exit) => any_is_ineffective |= matches!(exit, Exit::Violations),
            Err(error) if selected.objects.len() == 1 => return Err(error),
            Err(error) => {
                terminal::tell(&format!("{} {}: {error:#}", object.kind, object.name));
                failures += 1;
            }
        }
    }
    ensure!(
        failures == 0,
        "{failures} of {} objects could not be changed",
        selected.objects.len()
    );
    ensure!(
        selected.is_complete,
        "the add-on may have more objects, among those that could not be listed"
    );
    Ok(Exit::violations_if(any_is_ineffective))
}

/// Passes on the warnings, and prints `confirmation` only if the annotation is set and will work.
fn finish(answer: PatchAnswer, confirmation: &str) -> anyhow::Result<Exit> {
    for warning in &answer.warnings {
        terminal::tell(words::warning(warning));
    }
    let is_ineffective = answer.is_ineffective();
    answer.outcome?;
    if is_ineffective {
        return Ok(Exit::Violations);
    }
    terminal::print(Output::Verbatim(confirmation.to_owned()))?;
    Ok(Exit::Clean)
}
