//! The owners' objects that the log shows someone else to have deleted.

use std::collections::HashSet;
use std::sync::Arc;

use super::collector::AuditLog;
use super::event::{Effect, LoggedWrite};
use crate::engine::judge::judge;
use crate::engine::{Context, deletions};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::k8s::write::{Operation, User, Write};
use crate::ledger::{Deletion, DeletionChange, Deletions};

/// A delete's event has no content, so the version before it is judged.
pub(super) fn add_to(
    known: &mut Deletions,
    log: &AuditLog,
    objects: &[StoredObject],
    context: Context,
) {
    let live: HashSet<&ObjectRef> = objects.iter().map(|stored| &stored.target).collect();
    let mut gone = Vec::new();
    for target in log
        .list_objects()
        .filter(|target| !live.contains(target) && known.get(target).is_none())
    {
        if let [.., last, delete] = log
            .list_writes(target)
            .iter()
            .filter(|write| !matches!(write.effect, Effect::Scaled { .. }))
            .collect::<Vec<_>>()[..]
            && let (Some(version), Effect::Deleted) = (last.version(), &delete.effect)
        {
            gone.push((version.unpack(target), *delete));
        }
    }
    for (stored, delete) in &gone {
        let Some(deletion) = judge_delete(stored, delete, context) else {
            continue;
        };
        // An object that went later was a sibling then, and shows that the owner has removed the add-on since.
        let gone_later = gone
            .iter()
            .filter(|(_, other)| other.finished > delete.finished)
            .map(|(stored, _)| stored);
        let near = objects
            .iter()
            .chain(gone_later)
            .filter(|other| deletions::could_be_sibling(&deletion, &other.target));
        let siblings = deletions::find_siblings(&deletion, near.cloned(), context);
        known.apply(&DeletionChange::Add(Arc::new(Deletion {
            siblings,
            ..deletion
        })));
    }
}

fn judge_delete(stored: &StoredObject, delete: &LoggedWrite, context: Context) -> Option<Deletion> {
    let user = User {
        name: delete.writer.user.as_str().into(),
        groups: delete.groups.iter().map(Into::into).collect(),
        arn: delete.writer.arn.as_deref().map(Into::into),
        session: delete.writer.session.as_deref().map(Into::into),
    };
    let context = Context {
        now: delete.finished,
        ..context
    };
    let judged = stored.with_object(|object| {
        let write = Write {
            target: stored.target.clone(),
            operation: Operation::Delete { old: object.json },
            user,
            field_manager: None,
            is_dry_run: false,
        };
        Ok(deletions::attempted_by(
            &write,
            &judge(&write, context),
            context,
        ))
    });
    judged.ok().flatten()
}
