//! The ledger that a guard would have kept, made from the API server's audit log.
//!
//! An event has the object as a write left it, and never as it was before. So the versions of each object are
//! put in order, and each is taken in as a watch's would be. That proves something only while no write is
//! missing between two versions, which [`sequence`] tells.

pub mod aws_auth;
mod collector;
mod deletions;
mod event;
mod no_content;
pub mod query;
mod replay;
mod sequence;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use self::collector::{AuditLog, Collector, TooManyWrites};
pub use self::event::{Effect, LoggedWrite, Request, Version};
use self::replay::{Coverage, replay};
use super::inventory::{Inventory, Note};
use crate::addons::Catalogue;
use crate::engine::Context;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::ledger::{Ledger, Override, Record};

/// The time of an object's creation is cut to whole seconds.
const CREATION_SKEW: SignedDuration = SignedDuration::from_secs(2);

/// Something that an audit log could not show.
#[derive(Debug, Clone)]
pub enum AuditNote {
    /// This many events were cut or unreadable.
    Skipped(usize),
    TooShort(Vec<ObjectRef>),
    Gap(Vec<ObjectRef>),
    /// These objects have findings, and EKS logs only that they were written.
    NoContent(Vec<ObjectRef>),
    OtherCluster,
    /// The log lacks the version of aws-auth before this revision.
    NothingBefore(u64),
}

/// What a log adds to an inventory.
#[derive(Default)]
struct Additions {
    ledger: Ledger,
    overrides: Vec<Override>,
    too_short: Vec<ObjectRef>,
    gaps: Vec<ObjectRef>,
    without_content: Vec<ObjectRef>,
}

/// Adds what the log shows to the inventory's ledger, if it has one, and otherwise gives it one.
pub fn replay_into(
    inventory: &mut Inventory,
    log: &AuditLog,
    catalogue: &Catalogue,
    now: Timestamp,
) {
    let context = inventory.context(catalogue, now);
    let (has_own, has_foreign) = find_origin(log, &inventory.objects);
    let mut added = Additions {
        ledger: inventory.ledger.clone().unwrap_or_default(),
        ..Additions::default()
    };
    for stored in &inventory.objects {
        let writes = log.list_writes(&stored.target);
        // The command itself reports an object that cannot be read.
        let _ = stored.with_object(|live| {
            added.add_object(&stored.target, live, &writes, has_foreign, context)
        });
    }
    // An object that a dump lacks may well exist.
    let sees_all = inventory.failures.is_empty() && !inventory.is_dump();
    if has_own && !has_foreign && sees_all {
        deletions::add_to(
            &mut added.ledger.deletions,
            log,
            &inventory.objects,
            context,
        );
    }

    let unless_empty = |objects: Vec<ObjectRef>, note: fn(_) -> AuditNote| {
        (!objects.is_empty()).then(|| note(objects))
    };
    let notes = [
        (log.skipped > 0).then_some(AuditNote::Skipped(log.skipped)),
        has_foreign.then_some(AuditNote::OtherCluster),
        unless_empty(added.too_short, AuditNote::TooShort),
        unless_empty(added.gaps, AuditNote::Gap),
        unless_empty(added.without_content, AuditNote::NoContent),
    ];
    inventory
        .notes
        .extend(notes.into_iter().flatten().map(Note::Audit));
    inventory.overrides.extend(added.overrides);
    inventory.ledger = Some(added.ledger);
    inventory.has_audit_log = true;
}

/// Whether the log has any event that is surely of this cluster, and any that surely is not. Only a UID tells.
fn find_origin(log: &AuditLog, objects: &[StoredObject]) -> (bool, bool) {
    let (mut has_own, mut has_foreign) = (false, false);
    for stored in objects {
        let Ok((uid, created)) =
            stored.with_object(|live| Ok((live.uid().into_owned(), live.created_at())))
        else {
            continue;
        };
        for write in log.list_writes(&stored.target) {
            let is_in_its_lifetime = created
                .is_some_and(|created| write.finished.duration_since(created) > CREATION_SKEW);
            has_own |= write.uid() == Some(&uid);
            has_foreign |= is_in_its_lifetime && write.uid().is_some_and(|other| other != uid);
        }
    }
    (has_own, has_foreign)
}

impl Additions {
    fn add_object(
        &mut self,
        target: &ObjectRef,
        live: &Object,
        writes: &[&LoggedWrite],
        has_foreign: bool,
        context: Context,
    ) -> Result<(), Unreadable> {
        let replayed = replay(target, live, writes, context)?;
        self.overrides.extend(replayed.overrides);
        if target.is_aws_auth() && !has_foreign {
            aws_auth::add_to(&mut self.ledger.aws_auth, writes, live, context);
        }
        let guards = context.find_record(live);
        let Some(known) = Record::after(guards, target, live, context.policy)? else {
            // Only a witness can know of an object in which its owner holds nothing any more.
            let orphan = replayed
                .record
                .filter(|_| replayed.coverage == Coverage::Whole);
            self.ledger
                .records
                .extend(orphan.map(|record| (live.uid().into_owned(), Arc::new(record))));
            return Ok(());
        };
        let has_no_content = (target.is_config_map()
            || !Kind::is_built_in(&target.group, &target.kind))
            && writes.iter().all(|write| write.version().is_none());
        let record = match (replayed.record, replayed.coverage) {
            _ if has_no_content => {
                let (record, has_findings) = no_content::add_writers(
                    known,
                    live,
                    if has_foreign { &[] } else { writes },
                    context,
                )?;
                self.without_content
                    .extend((has_findings && guards.is_none()).then(|| target.clone()));
                record
            }
            (Some(record), Coverage::Whole) if guards.is_some() => {
                record.joined_with(&known, context.policy).unwrap_or(record)
            }
            (Some(record), Coverage::Whole) => record,
            (record, coverage) => {
                let objects = if coverage == Coverage::Gap {
                    &mut self.gaps
                } else {
                    &mut self.too_short
                };
                objects.extend(guards.is_none().then(|| target.clone()));
                known.with_edits(record.into_iter().flat_map(|record| record.edits))
            }
        };
        self.ledger
            .records
            .insert(live.uid().into_owned(), Arc::new(record));
        Ok(())
    }
}
