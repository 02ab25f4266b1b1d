//! Keeping the writes that matter out of a log of any size, in any order.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;

use super::event::LoggedWrite;
use crate::commands::inventory::Inventory;
use crate::k8s::kinds::Kind;
use crate::k8s::object::{Object, ObjectRef};
use crate::policy::Policy;

/// That is some hundreds of versions of a workload. The oldest give way.
const MOST_BYTES_FOR_ONE_OBJECT: usize = 2 << 20;
const MOST_BYTES: usize = 160 << 20;

/// The error for a log that has more writes of guarded objects than fit into memory.
#[derive(Debug, thiserror::Error)]
#[error(
    "the audit log has over 160 MiB of compressed writes to guarded objects; pass a shorter one, such as `fieldguard scan --audit-query` fetches"
)]
pub struct TooManyWrites;

/// The writes of a log that matter, by their object.
#[derive(Default)]
pub struct AuditLog {
    objects: BTreeMap<ObjectRef, Writes>,
    bytes: usize,
    /// How many events could not be read.
    pub skipped: usize,
}

/// The writes of one object, by their time and the event's id. An event that is repeated has the same key.
#[derive(Default)]
struct Writes {
    by_time: BTreeMap<(Timestamp, String), LoggedWrite>,
    bytes: usize,
}

/// Decides which writes matter, and keeps those.
pub struct Collector<'c> {
    /// The objects that were read, by their group, namespace and name.
    live: HashMap<[&'c str; 3], Vec<&'c ObjectRef>>,
    /// None if nothing but aws-auth matters.
    policy: Option<&'c Policy>,
    kinds: Vec<Kind>,
    pub log: AuditLog,
}

impl<'c> Collector<'c> {
    pub fn for_inventory(inventory: &'c Inventory) -> Self {
        let mut live: HashMap<_, Vec<_>> = HashMap::new();
        for target in inventory.objects.iter().map(|stored| &stored.target) {
            live.entry([&*target.group, &*target.namespace, &*target.name])
                .or_default()
                .push(target);
        }
        Self {
            live,
            policy: Some(&inventory.policy),
            ..Self::for_aws_auth()
        }
    }

    pub fn for_aws_auth() -> Self {
        Self {
            live: HashMap::new(),
            policy: None,
            kinds: Kind::built_in(),
            log: AuditLog::default(),
        }
    }

    /// The object that an event names by its plural. None for a kind that is not guarded.
    pub fn resolve(&self, [group, plural, namespace, name]: [&str; 4]) -> Option<ObjectRef> {
        if let Some(kind) = self
            .kinds
            .iter()
            .find(|kind| kind.group == group && kind.plural == plural)
        {
            let [group, kind, namespace, name] =
                [group, &kind.name, namespace, name].map(str::to_owned);
            return Some(ObjectRef {
                group,
                kind,
                namespace,
                name,
            });
        }
        // A dump does not tell the plural of a custom kind. All but its last letter is in that.
        let has_plural = |target: &&&ObjectRef| {
            let mut stem = target.kind.to_lowercase();
            stem.pop();
            plural.starts_with(&stem) && plural.len() <= stem.len() + "ies".len()
        };
        let found = self
            .live
            .get(&[group, namespace, name])?
            .iter()
            .find(has_plural);
        found.map(|target| (*target).clone())
    }

    /// Whether a write matters. That of an object which is gone does if an owner had it, since someone may
    /// have deleted it.
    pub fn wants(
        &self,
        target: &ObjectRef,
        object: Option<&Object>,
        is_create_or_delete: bool,
    ) -> bool {
        let namesakes = self
            .live
            .get(&[&*target.group, &*target.namespace, &*target.name]);
        if target.is_aws_auth() || namesakes.is_some_and(|found| found.contains(&target)) {
            return true;
        }
        let is_owned = |policy: &Policy| {
            object.is_some_and(|object| {
                policy
                    .owners_for(target)
                    .any(|owner| owner.has_entry_in(object))
            })
        };
        // An edit may take the owner's last field. Elsewhere, objects of no owner are too many to keep.
        let may_have_been_owned =
            object.is_some() && ["", "kube-system"].contains(&&*target.namespace);
        self.policy.is_some_and(|policy| {
            policy.may_watch(target)
                && (is_create_or_delete || may_have_been_owned || is_owned(policy))
        })
    }

    pub fn add(
        &mut self,
        target: ObjectRef,
        id: String,
        write: LoggedWrite,
    ) -> Result<(), TooManyWrites> {
        let writes = self.log.objects.entry(target).or_default();
        self.log.bytes -= writes.bytes;
        writes.bytes += write.count_bytes();
        let repeated = writes.by_time.insert((write.finished, id), write);
        writes.bytes -= repeated.map_or(0, |repeated| repeated.count_bytes());
        while writes.bytes > MOST_BYTES_FOR_ONE_OBJECT
            && let Some((_, oldest)) = writes.by_time.pop_first()
        {
            writes.bytes -= oldest.count_bytes();
        }
        self.log.bytes += writes.bytes;
        if self.log.bytes > MOST_BYTES {
            Err(TooManyWrites)
        } else {
            Ok(())
        }
    }
}

impl AuditLog {
    /// The oldest first.
    pub fn list_writes(&self, target: &ObjectRef) -> Vec<&LoggedWrite> {
        self.objects
            .get(target)
            .into_iter()
            .flat_map(|writes| writes.by_time.values())
            .collect()
    }

    /// The objects that an owner once had, and that were not read though the log shows no delete. Nothing
    /// but the log shows that they matter.
    pub fn list_unread(&self, inventory: &Inventory) -> Vec<ObjectRef> {
        let read: HashSet<_> = inventory
            .objects
            .iter()
            .map(|stored| &stored.target)
            .collect();
        let was_owned = |target: &&ObjectRef| {
            let is_owned = |object: &Object| {
                Ok(inventory
                    .policy
                    .owners_for(target)
                    .any(|owner| owner.has_entry_in(object)))
            };
            let mut last_versions = self
                .list_writes(target)
                .into_iter()
                .rev()
                .map_while(LoggedWrite::version);
            last_versions.any(|version| {
                version
                    .unpack(target)
                    .with_object(is_owned)
                    .unwrap_or(false)
            })
        };
        self.list_objects()
            .filter(|target| !read.contains(target))
            .filter(was_owned)
            .cloned()
            .collect()
    }

    pub(super) fn list_objects(&self) -> impl Iterator<Item = &ObjectRef> {
        self.objects.keys()
    }
}
