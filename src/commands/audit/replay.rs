//! One object's versions, taken in one by one as a guard's watch would.

use std::collections::BTreeSet;

use super::event::{Effect, LoggedWrite, Request};
use super::sequence::{can_have_written, is_next, sort_by_version};
use crate::engine::Context;
use crate::engine::fields::{is_replicas, replicas_path};
use crate::engine::writers::add_writers;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::ledger::{Override, Record, Writer};

/// How much of an object's life the log shows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Coverage {
    /// All from its owner's last write to the present.
    Whole,
    /// The log starts after that write.
    TooShort,
    /// A write after it is missing.
    Gap,
}

/// What the log shows of one object.
pub(super) struct Replayed {
    /// As of the live object. It knows only what came after the last gap.
    pub record: Option<Record>,
    pub coverage: Coverage,
    pub overrides: Vec<Override>,
}

/// A replay that is under way.
struct Replay<'r> {
    target: &'r ObjectRef,
    context: Context<'r>,
    previous: Option<StoredObject>,
    /// The writes to `/scale` since `previous`.
    scales: Vec<&'r LoggedWrite>,
    record: Option<Record>,
    /// The names of the owners whose writes were seen since the last gap.
    owners_seen: BTreeSet<&'r str>,
    has_gap: bool,
    overrides: Vec<Override>,
}

pub(super) fn replay(
    target: &ObjectRef,
    live: &Object,
    writes: &[&LoggedWrite],
    context: Context,
) -> Result<Replayed, Unreadable> {
    // A dump may be older than the end of the log.
    let last = live.resource_version().parse().unwrap_or(u64::MAX);
    let mut writes = writes.to_vec();
    writes.retain(|write| write.uid() == Some(&live.uid()) && write.number() <= Some(last));
    sort_by_version(&mut writes);
    let mut replay = Replay {
        target,
        context,
        previous: None,
        scales: Vec::new(),
        record: None,
        owners_seen: BTreeSet::new(),
        has_gap: false,
        overrides: Vec::new(),
    };
    for write in writes {
        match write.version() {
            Some(version) => {
                let stored = version.unpack(target);
                stored.with_object(|object| replay.take_in(object, Some(write)))?;
                replay.previous = Some(stored);
            }
            None => replay.scales.push(write),
        }
    }
    replay.take_in(live, None)?;

    let has_baseline = |owner| {
        replay
            .record
            .as_ref()
            .is_some_and(|record| record.baselines_for(owner).next().is_some())
    };
    let mut owners = context
        .policy
        .owners_for(target)
        .filter(|owner| has_baseline(owner));
    let coverage = if owners.all(|owner| replay.owners_seen.contains(owner.name.as_str())) {
        Coverage::Whole
    } else if replay.has_gap {
        Coverage::Gap
    } else {
        Coverage::TooShort
    };
    Ok(Replayed {
        record: replay.record,
        coverage,
        overrides: replay.overrides,
    })
}

impl<'r> Replay<'r> {
    /// `write` is None for the live object.
    fn take_in(&mut self, after: &Object, write: Option<&LoggedWrite>) -> Result<(), Unreadable> {
        match self.previous.take() {
            Some(previous) => previous.with_object(|before| self.follow([before, after], write))?,
            None => self.start_at(after)?,
        }
        self.scales.clear();
        let is_status = write
            .and_then(LoggedWrite::version)
            .is_some_and(|version| matches!(version.request, Request::Status));
        for owner in self.context.policy.owners_for(self.target) {
            // A status that was written just after the owner's apply shows the same as that apply's own event.
            let newest = after
                .managed_fields
                .iter()
                .max_by_key(|entry| (entry.time, !owner.has_manager(&entry.manager)));
            let manager = if is_status {
                newest.map(|entry| &*entry.manager)
            } else {
                write.map(|write| &*write.manager)
            };
            if manager.is_some_and(|manager| owner.has_manager(manager)) {
                self.owners_seen.insert(&owner.name);
            }
        }
        Ok(())
    }

    fn is_owners(&self, manager: &str) -> bool {
        self.context
            .policy
            .owners_for(self.target)
            .any(|owner| owner.has_manager(manager))
    }

    fn start_at(&mut self, object: &Object) -> Result<(), Unreadable> {
        self.owners_seen.clear();
        self.record = Record::after(None, self.target, object, self.context.policy)?;
        Ok(())
    }

    fn follow(
        &mut self,
        versions: [&Object; 2],
        write: Option<&LoggedWrite>,
    ) -> Result<(), Unreadable> {
        let [before, after] = versions;
        if !is_next(versions, write, self.scales.len()) {
            self.has_gap = true;
            return self.start_at(after);
        }
        let scaled_by = self.find_scaler(after);
        let find_writer = |path: &Path| match (scaled_by, write) {
            (Some(writer), _) if is_replicas(path) => Some(writer),
            (_, Some(write)) => {
                can_have_written(write.version()?, path, versions).then_some(&write.writer)
            }
            (_, None) => None,
        };
        let mut record = Record::after(
            self.record.as_ref(),
            self.target,
            after,
            self.context.policy,
        )?;
        // Until an owner's write shows, only the writers are kept. So the findings are those of a scan with no log.
        if self.owners_seen.is_empty() && !write.is_some_and(|write| self.is_owners(&write.manager))
        {
            let edits = record.take().into_iter().flat_map(|record| record.edits);
            record = Record::after(None, self.target, after, self.context.policy)?
                .map(|first_sight| first_sight.with_edits(edits));
        }
        self.record = record
            .map(|record| add_writers(record, versions, self.context, find_writer))
            .transpose()?;
        if let Some(write) = write {
            self.overrides.extend(Override::list_new(
                self.target,
                before,
                after,
                &write.writer,
            ));
        }
        Ok(())
    }

    /// Who scaled the object to the count that it has. A later write of the same count changed nothing.
    fn find_scaler(&self, object: &Object) -> Option<&'r Writer> {
        let count = Cursor::new(object.json)
            .at(&replicas_path())
            .value()?
            .as_i64()?;
        let has_count = |write: &&&LoggedWrite| matches!(write.effect, Effect::Scaled { replicas, .. } if replicas == count);
        self.scales
            .iter()
            .rev()
            .take_while(has_count)
            .last()
            .map(|write| &write.writer)
    }
}
