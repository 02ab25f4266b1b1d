//! The versions of aws-auth in an audit log. They need no cluster.

use std::collections::BTreeMap;

use super::event::{Effect, LoggedWrite};
use super::sequence::{can_have_written, is_next, sort_by_version};
use crate::engine::Context;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{Object, ObjectRef, StoredObject, Unreadable};
use crate::ledger::AuthLedger;

/// What a log shows of aws-auth.
#[derive(Default)]
pub struct ReplayedAuth {
    pub ledger: AuthLedger,
    /// Whether the log lacks the first version of any aws-auth. EKS does not log the content of a creation.
    pub starts_late: bool,
    pub has_gap: bool,
    /// None if the last event is a delete.
    pub last: Option<StoredObject>,
}

/// Why a log gives no history.
#[derive(Debug, thiserror::Error)]
pub enum NoHistory {
    #[error(
        "the audit log has two aws-auth ConfigMaps at one time, so it comes from more than one \
         cluster; pass the log of one cluster"
    )]
    SeveralClusters,
    #[error("the audit log has a version of aws-auth that cannot be read: {0}")]
    Unreadable(#[from] Unreadable),
}

/// `writes` are those of aws-auth, the oldest first.
pub fn replay(writes: &[&LoggedWrite], context: Context) -> Result<ReplayedAuth, NoHistory> {
    let mut replayed = ReplayedAuth::default();
    let mut last_of_earlier: Option<(&str, i64)> = None;
    for of_one_object in
        writes.chunk_by(|left, right| left.uid().is_some() && left.uid() == right.uid())
    {
        let first = of_one_object[0];
        if matches!(first.effect, Effect::Deleted) {
            replayed.note(None, first, true, context);
            replayed.last = None;
        }
        let mut versions = of_one_object.to_vec();
        sort_by_version(&mut versions);
        for (write, version) in versions
            .iter()
            .filter_map(|write| Some((write, write.version()?)))
        {
            let stored = version.unpack(&ObjectRef::aws_auth());
            let created = stored.with_object(|object| {
                replayed.take_in(object, write, context)?;
                Ok(object.created_at())
            })?;
            let is_older = |(uid, time): (&str, i64)| {
                uid != version.uid && created.is_some_and(|created| created.as_second() < time)
            };
            if last_of_earlier
                .replace((&version.uid, write.started.as_second()))
                .is_some_and(is_older)
            {
                return Err(NoHistory::SeveralClusters);
            }
            replayed.last = Some(stored);
        }
    }
    Ok(replayed)
}

impl ReplayedAuth {
    fn take_in(
        &mut self,
        after: &Object,
        write: &LoggedWrite,
        context: Context,
    ) -> Result<(), Unreadable> {
        let follows = |before: &Object| {
            let versions = [before, after];
            let is_straight_after =
                || is_next(versions, Some(write), 0) && explains_data(write, versions);
            Ok((before.uid() == after.uid()).then(is_straight_after))
        };
        let is_next = self
            .last
            .as_ref()
            .map(|last| last.with_object(follows))
            .transpose()?
            .flatten();
        self.has_gap |= is_next == Some(false);
        let is_change_unknown = is_next.is_none() && !write.is_create;
        self.starts_late |= is_change_unknown;
        // With no version before it, only `managedFields` shows whether this write touched the data.
        let mut on_data = after
            .data()
            .flat_map(|(key, _)| after.entries_on_key(&key).collect::<Vec<_>>());
        let is_writer = is_next.unwrap_or_else(|| {
            write.is_create
                || on_data.any(|entry| entry.manager == write.manager && write.spans(entry.time))
        });
        self.note(Some(after), write, is_writer, context);
        let last = self.ledger.history.0.last_mut();
        if let Some(revision) =
            last.filter(|last| last.resource_version == after.resource_version())
        {
            revision.is_change_unknown = is_change_unknown;
        }
        Ok(())
    }

    fn note(
        &mut self,
        object: Option<&Object>,
        write: &LoggedWrite,
        is_writer: bool,
        context: Context,
    ) {
        let writer = is_writer.then(|| write.writer.clone());
        self.ledger.note(
            object,
            writer,
            context.access_setup(),
            context.policy.hide_values,
            write.writer.time,
        );
    }
}

/// Whether the write's request can have made every change to the data. If not, an event is missing.
fn explains_data(write: &LoggedWrite, versions: [&Object; 2]) -> bool {
    let [before, after] = versions.map(|object| object.data().collect::<BTreeMap<_, _>>());
    let mut changed = before
        .keys()
        .chain(after.keys())
        .filter(|key| before.get(*key) != after.get(*key));
    write.version().is_some_and(|version| {
        changed.all(|key| can_have_written(version, &Path::from_fields(&["data", key]), versions))
    })
}

/// Gives a ledger that no guard has filled the history up to `live`. Who added each mapping is kept only if
/// the log shows every write, since a verdict rests on it.
pub(super) fn add_to(
    ledger: &mut AuthLedger,
    writes: &[&LoggedWrite],
    live: &Object,
    context: Context,
) {
    let Ok(mut replayed) = replay(writes, context) else {
        return;
    };
    let is_live = |last: &Object| {
        Ok(last.uid() == live.uid() && last.resource_version() == live.resource_version())
    };
    if *ledger != AuthLedger::default() {
        ledger.history.take_writers_from(&replayed.ledger.history);
    } else if replayed
        .last
        .is_some_and(|last| last.with_object(is_live).unwrap_or(false))
    {
        replayed
            .ledger
            .memory
            .take_if(|_| replayed.has_gap || replayed.starts_late);
        *ledger = replayed.ledger;
    }
}
