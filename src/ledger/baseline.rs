//! The fields and values of an owner's last write, and which of them others have taken since.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::digest::sha256;
use crate::model::fieldpath::{Cursor, Member, Path, Set, Slot};
use crate::model::json::Document;
use crate::model::object::{Claim, Holders, Object, ObjectRef, Unreadable};
use crate::policy::{Owner, Policy};
use crate::render::values;

/// Past this, a value is kept as a digest: enough to know a repair, at a fixed size.
const LARGEST_VALUE: usize = 8 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Remembered {
    /// Owned but not stored, as a `false` or an empty string often is.
    Absent,
    /// A list item or map whose fields are remembered one by one.
    Parent,
    /// Canonical JSON.
    Value(String),
    /// The SHA-256 of that JSON, for a value that is large or looks secret.
    Digest(String),
}

impl Remembered {
    fn of(member: &Member, slot: &Slot) -> Self {
        let Some(value) = slot.value() else {
            return Self::Absent;
        };
        if !member.is_leaf {
            return Self::Parent;
        }
        let canonical = value.canonical();
        if canonical.len() > LARGEST_VALUE
            || values::spell(&member.path, slot).contains(values::HIDDEN)
        {
            return Self::Digest(sha256(canonical.as_bytes()));
        }
        Self::Value(canonical)
    }

    pub fn matches(&self, slot: &Slot) -> bool {
        match (self, slot) {
            (Self::Absent, Slot::Absent) | (Self::Parent, Slot::One(_)) => true,
            (Self::Value(canonical), Slot::One(value)) => *canonical == value.canonical(),
            (Self::Digest(digest), Slot::One(value)) => {
                *digest == sha256(value.canonical().as_bytes())
            }
            _ => false,
        }
    }

    pub fn spell(&self) -> &str {
        match self {
            Self::Absent => values::UNSET,
            Self::Parent => "(one item)",
            Self::Value(canonical) => canonical,
            Self::Digest(_) => "(not stored)",
        }
    }

    pub fn document(&self) -> Option<Document<'_>> {
        if let Self::Value(canonical) = self {
            Document::parse(canonical).ok()
        } else {
            None
        }
    }
}

/// A field that its owner set and no longer holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taken {
    pub path: Path,
    pub value: Remembered,
}

/// The memory of one `managedFields` entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub manager: String,
    pub is_apply: bool,
    pub subresource: String,
    pub time: Option<Timestamp>,
    /// The `FieldsV1` text of what the owner still holds, and a value for each member in the order written.
    pub fields: String,
    pub values: Vec<Remembered>,
    pub taken: Vec<Taken>,
    /// Whether `taken` is all that was taken, since nobody else held a field when the ledger first saw the object.
    pub is_complete: bool,
}

const NOTHING: &str = "{}";

impl Baseline {
    fn is_of(&self, claim: &Claim) -> bool {
        self.manager == claim.manager
            && self.is_apply == claim.is_apply
            && self.subresource == claim.subresource
    }

    fn held(&self) -> Result<Vec<Taken>, Unreadable> {
        let members = Set::new(Document::parse(&self.fields)?.root())?.members()?;
        Ok(members
            .into_iter()
            .zip(&self.values)
            .map(|(it, value)| Taken {
                path: it.path,
                value: value.clone(),
            })
            .collect())
    }

    fn after(
        previous: Option<&Baseline>,
        claim: &Claim,
        object: &Object,
    ) -> Result<Self, Unreadable> {
        let members = claim.fields.members()?;
        let mut cursor = Cursor::new(object.json);
        let values: Vec<Remembered> = members
            .iter()
            .map(|member| Remembered::of(member, &cursor.at(&member.path)))
            .collect();
        let mut taken = Vec::new();
        let now: HashMap<&Path, &Remembered> = members
            .iter()
            .map(|member| &member.path)
            .zip(&values)
            .collect();
        // A later apply states all that the owner wants, so what it left out is given up.
        let mut is_complete =
            previous.map_or(object.claims.len() == 1, |previous| previous.is_complete);
        if let Some(previous) = previous {
            let before = previous.held()?;
            let still_taken = previous
                .taken
                .iter()
                .filter(|field| !now.contains_key(&field.path));
            if previous.time == claim.time && !(claim.is_apply && applied_again(&before, &now)) {
                taken.extend(still_taken.cloned());
                taken.extend(newly_taken(
                    before.iter().filter(|field| !now.contains_key(&field.path)),
                    &mut cursor,
                ));
            } else if claim.is_apply {
                // An update with PRESERVE leaves an edit out too, and the next one may conflict with it again.
                is_complete &= still_taken.count() == 0;
            } else {
                // An owner that patches says nothing of the fields that it leaves alone.
                taken.extend(
                    still_taken
                        .filter(|field| !cursor.at(&field.path).is_absent())
                        .cloned(),
                );
            }
        }
        Ok(Self {
            manager: claim.manager.to_string(),
            is_apply: claim.is_apply,
            subresource: claim.subresource.to_string(),
            time: claim.time,
            fields: claim.fields.json().raw().to_owned(),
            values,
            taken,
            is_complete,
        })
    }

    /// The entry is gone: stripped, or every field taken.
    fn orphaned(&self) -> Result<Self, Unreadable> {
        let taken = self.taken.iter().cloned().chain(self.held()?).collect();
        Ok(Self {
            fields: NOTHING.to_owned(),
            values: Vec::new(),
            taken,
            ..self.clone()
        })
    }
}

/// The time has whole seconds and does not move when a value is adopted, so a new apply shows in other ways too.
fn applied_again(before: &[Taken], now: &HashMap<&Path, &Remembered>) -> bool {
    let before: HashMap<&Path, &Remembered> = before
        .iter()
        .map(|field| (&field.path, &field.value))
        .collect();
    let is_scalar = |value: &Remembered| matches!(value, Remembered::Value(json) if !json.starts_with(['{', '[']));
    now.iter().any(|(path, value)| {
        before
            .get(path)
            .is_none_or(|earlier| earlier != value && is_scalar(earlier))
    })
}

/// Of the fields that left the owner's set, those that an edit took. One that left with its value intact was given up.
fn newly_taken<'f>(lost: impl Iterator<Item = &'f Taken>, object: &mut Cursor) -> Vec<Taken> {
    let mut changed_items: HashSet<&[_]> = HashSet::new();
    let mut taken = Vec::new();
    for field in lost {
        let changed = !field.value.matches(&object.at(&field.path));
        if changed
            || field
                .path
                .lineage()
                .any(|above| changed_items.contains(above))
        {
            taken.push(field.clone());
        }
        if changed && field.value == Remembered::Parent {
            changed_items.insert(field.path.0.as_slice());
        }
    }
    taken
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub object: ObjectRef,
    pub baselines: Vec<Baseline>,
}

impl Record {
    /// The record once `object` has been seen. None if no owner has a stake in it.
    pub fn after(
        previous: Option<&Record>,
        target: &ObjectRef,
        object: &Object,
        policy: &Policy,
    ) -> Result<Option<Self>, Unreadable> {
        let earlier = previous.map_or(&[][..], |record| &record.baselines);
        let mut baselines: Vec<Baseline> = Vec::new();
        for owner in policy.owners_of(target) {
            let claims: Vec<&Claim> = object
                .claims
                .iter()
                .filter(|claim| owner.has_manager(&claim.manager))
                .collect();
            let first = baselines.len();
            for claim in &claims {
                if !baselines.iter().any(|baseline| baseline.is_of(claim)) {
                    baselines.push(Baseline::after(
                        earlier.iter().find(|it| it.is_of(claim)),
                        claim,
                        object,
                    )?);
                }
            }
            let superseded = |gone: &Baseline| {
                claims
                    .iter()
                    .any(|claim| gone.is_of(claim) || claim.time > gone.time)
            };
            for gone in earlier
                .iter()
                .filter(|it| owner.has_manager(&it.manager) && !superseded(it))
            {
                baselines.push(gone.orphaned()?);
            }
            let mut held = Holders::new(claims);
            baselines[first..].iter_mut().for_each(|baseline| {
                baseline
                    .taken
                    .retain(|it| held.holder_of(&it.path).is_none())
            });
        }
        Ok((!baselines.is_empty()).then(|| Self {
            object: target.clone(),
            baselines,
        }))
    }

    /// This record as of `object`, which may be ahead of the watch.
    pub fn caught_up(
        &self,
        object: &Object,
        policy: &Policy,
    ) -> Result<Option<Cow<'_, Self>>, Unreadable> {
        let is_current =
            |baseline: &Baseline| match object.claims.iter().find(|claim| baseline.is_of(claim)) {
                Some(claim) => {
                    claim.time == baseline.time && claim.fields.json().raw() == baseline.fields
                }
                None => false,
            };
        if self.baselines.len() == 1 && self.baselines.iter().all(is_current) {
            return Ok(Some(Cow::Borrowed(self)));
        }
        Ok(Self::after(Some(self), &self.object, object, policy)?.map(Cow::Owned))
    }

    pub fn baselines_of<'r>(&'r self, owner: &'r Owner) -> impl Iterator<Item = &'r Baseline> {
        self.baselines
            .iter()
            .filter(|baseline| owner.has_manager(&baseline.manager))
    }

    /// Whether this very entry is remembered, so that writing it back undoes a strip.
    pub fn remembers(&self, claim: &Claim) -> bool {
        let known = |baseline: &Baseline| {
            let paths: HashSet<&Path> = baseline.taken.iter().map(|field| &field.path).collect();
            claim
                .fields
                .members()
                .is_ok_and(|members| members.iter().all(|member| paths.contains(&member.path)))
        };
        self.baselines
            .iter()
            .any(|baseline| baseline.is_of(claim) && baseline.time == claim.time && known(baseline))
    }

    /// Adds what another replica saw taken from the same write.
    pub fn absorb(&mut self, other: &Record) {
        for baseline in &mut self.baselines {
            let same = |it: &&Baseline| {
                (&it.manager, it.time, &it.fields)
                    == (&baseline.manager, baseline.time, &baseline.fields)
            };
            let Some(theirs) = other.baselines.iter().find(same) else {
                continue;
            };
            let mine: HashSet<Path> = baseline
                .taken
                .iter()
                .map(|field| field.path.clone())
                .collect();
            baseline.taken.extend(
                theirs
                    .taken
                    .iter()
                    .filter(|field| !mine.contains(&field.path))
                    .cloned(),
            );
        }
    }
}
