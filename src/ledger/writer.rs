//! Who made each edit. `managedFields` names only the tool.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Record;
use crate::k8s::fieldpath::{Cursor, Path};
use crate::k8s::object::{Holders, Object};
use crate::k8s::write::User;
use crate::text::digest::sha256;
use crate::text::printable::brief;

const LONGEST_NAME: usize = 256;
/// The session's name that `aws eks get-token` gives everyone.
const COMMON_SESSION: &str = "EKSGetTokenAuth";
/// Past this many in one object, the shared fields give way, and then the oldest.
const MOST_EDITS: usize = 100;
const STATE_LENGTH: usize = 16;
/// How much later than its writer's time an entry of `managedFields` may be dated by the same write.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(1);

/// Who made one write, and when.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Writer {
    pub user: String,
    /// The IAM principal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arn: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    pub time: Timestamp,
    /// Whether nothing but the field manager and the time ties this write to the field.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inferred: bool,
}

/// The write that made one field what it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldEdit {
    pub path: Path,
    /// The manager that the write left holding the field. None for a removal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// A digest of the value that it left. Once the field has another, someone else has written it.
    state: String,
    /// Whether it only applied the owner's own value. One whole manifest makes hundreds of those.
    #[serde(
        default,
        rename = "isShared",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_shared: bool,
    #[serde(flatten)]
    pub writer: Writer,
}

impl Writer {
    /// The time is cut to whole seconds, as in `managedFields`.
    pub fn new(user: &User, time: Timestamp) -> Self {
        let shorten = |name: &str| brief(name, LONGEST_NAME);
        Self {
            user: shorten(&user.name),
            arn: user.arn.as_deref().map(shorten),
            session: user
                .session
                .as_deref()
                .filter(|name| !["", COMMON_SESSION].contains(name))
                .map(shorten),
            time: Timestamp::from_second(time.as_second()).unwrap_or(time),
            is_inferred: false,
        }
    }

    pub fn is_same_person_as(&self, other: &Self) -> bool {
        (&self.user, &self.arn, &self.session) == (&other.user, &other.arn, &other.session)
    }
}

impl FieldEdit {
    /// `object` is as the write left it.
    pub fn new(path: &Path, manager: Option<&str>, object: &Object, writer: Writer) -> Self {
        Self {
            path: path.clone(),
            manager: manager.map(str::to_owned),
            state: compute_state(path, object),
            is_shared: false,
            writer,
        }
    }

    /// Whether the field is in `object` as this edit left it.
    pub fn stands_in(&self, object: &Object) -> bool {
        self.state == compute_state(&self.path, object)
    }

    /// Whether someone may have made the same edit again, after the owner's write at this time undid it.
    pub(super) fn may_be_repeated(&self, object: &Object, owners_time: Option<Timestamp>) -> bool {
        let holder = Holders::new(&object.managed_fields).find_holder(&self.path);
        let written = holder
            .and_then(|entry| entry.time)
            .filter(|time| Some(*time) >= owners_time);
        written.is_some_and(|time| time.duration_since(self.writer.time) > CLOCK_SKEW)
    }
}

/// The state of `managedFields` itself is only whether it was stripped.
fn compute_state(path: &Path, object: &Object) -> String {
    if path.is(&["metadata", "managedFields"]) {
        return object.was_stripped().to_string();
    }
    let values: String = Cursor::new(object.json)
        .at(path)
        .all()
        .iter()
        .map(|value| value.canonical())
        .collect();
    sha256(values.as_bytes())[..STATE_LENGTH].to_owned()
}

impl Record {
    /// This record with more edits. Of two edits of one field by one manager, the later counts. One
    /// that was seen counts before one that is inferred.
    pub fn with_edits(mut self, more: impl IntoIterator<Item = FieldEdit>) -> Self {
        let mut edits: Vec<_> = self.edits.into_iter().chain(more).collect();
        let rank = |edit: &FieldEdit| {
            (
                !edit.writer.is_inferred,
                edit.writer.time,
                edit.state.clone(),
                edit.writer.user.clone(),
            )
        };
        edits.sort_by_cached_key(|edit| {
            (
                edit.path.clone(),
                edit.manager.clone(),
                std::cmp::Reverse(rank(edit)),
            )
        });
        edits.dedup_by(|later, kept| later.path == kept.path && later.manager == kept.manager);
        edits.sort_by_key(|edit| (edit.is_shared, std::cmp::Reverse(edit.writer.time)));
        edits.truncate(MOST_EDITS);
        self.edits = edits.into();
        self
    }

    /// The write that gave a field the value that it has in `object`. With a `manager`, only a write under that one counts.
    pub fn find_edit(
        &self,
        path: &Path,
        manager: Option<&str>,
        object: &Object,
    ) -> Option<&FieldEdit> {
        let mut edits = self.edits.iter().filter(|edit| {
            edit.path == *path && (manager.is_none() || edit.manager.as_deref() == manager)
        });
        edits.find(|edit| edit.stands_in(object))
    }

    /// This record without the edits that another write has replaced in `object`.
    pub fn with_edits_standing_in(mut self, object: &Object) -> Self {
        self.edits = self
            .edits
            .into_iter()
            .filter(|edit| edit.stands_in(object))
            .collect();
        self
    }
}
