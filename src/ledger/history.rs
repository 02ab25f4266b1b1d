//! The last versions of aws-auth.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::aws_auth::{Difference, Mapping, Reading, data_of};
use crate::model::object::Object;

const KEPT: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    pub revision: u64,
    pub time: Timestamp,
    /// None for a delete or a pure removal, which leave no trace of their writer.
    pub manager: Option<String>,
    pub resource_version: String,
    /// None once deleted.
    pub data: Option<BTreeMap<String, Arc<str>>>,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
    pub changed: Vec<String>,
}

impl Revision {
    pub fn reading(&self) -> Reading {
        Reading::of_data(
            self.data
                .iter()
                .flatten()
                .map(|(key, text)| (Cow::Borrowed(key.as_str()), Cow::Borrowed(&**text))),
        )
    }
}

/// Oldest first.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct History(pub Vec<Revision>);

impl History {
    /// Notes the object's present state, or its absence. Returns the node mappings that this removed.
    pub fn note(&mut self, object: Option<&Object>, now: Timestamp) -> Vec<Mapping> {
        let last = self.0.last();
        let before = last.and_then(|last| last.data.as_ref());
        let earlier =
            |key: &str, text: &str| before?.get(key).filter(|earlier| ***earlier == *text);
        let shared = |(key, text): (Cow<str>, Cow<str>)| {
            (
                key.to_string(),
                earlier(&key, &text).cloned().unwrap_or_else(|| text.into()),
            )
        };
        let data: Option<BTreeMap<String, Arc<str>>> =
            object.map(|object| data_of(object.json).map(shared).collect());
        if data.as_ref() == before {
            return Vec::new();
        }
        let written = data
            .iter()
            .flatten()
            .filter(|(key, text)| earlier(key, text).is_none());
        let writer = object.and_then(|object| {
            written
                .flat_map(|(key, _)| object.claims_on_key(key))
                .max_by_key(|it| it.time)
        });
        let mut revision = Revision {
            revision: last.map_or(1, |last| last.revision.saturating_add(1)),
            time: writer.and_then(|writer| writer.time).unwrap_or(now),
            manager: writer.map(|writer| writer.manager.to_string()),
            resource_version: object
                .map(|object| object.resource_version().into_owned())
                .unwrap_or_default(),
            data,
            gained: Vec::new(),
            lost: Vec::new(),
            changed: Vec::new(),
        };
        let (old, new) = (
            last.map(Revision::reading).unwrap_or_default(),
            revision.reading(),
        );
        let difference = Difference::between(&old.access(), &new.access());
        revision.gained = difference
            .gained
            .iter()
            .map(|mapping| mapping.arn.clone())
            .collect();
        revision.lost = difference
            .lost
            .iter()
            .map(|mapping| mapping.arn.clone())
            .collect();
        revision.changed = difference
            .changed
            .iter()
            .map(|(mapping, _)| mapping.arn.clone())
            .collect();
        self.push(revision);
        let demoted = difference
            .changed
            .iter()
            .filter(|(_, after)| !after.is_node())
            .map(|(before, _)| *before);
        difference
            .lost
            .iter()
            .copied()
            .chain(demoted)
            .filter(|mapping| mapping.is_node())
            .cloned()
            .collect()
    }

    fn push(&mut self, revision: Revision) {
        self.0.push(revision);
        self.0.drain(..self.0.len().saturating_sub(KEPT));
    }

    /// Goes on from the stored history, so that a revision keeps its number when another replica takes over.
    pub fn continue_from(&mut self, stored: &History) {
        let Some(last) = stored.0.last() else { return };
        let same =
            |it: &Revision| it.resource_version == last.resource_version && it.data == last.data;
        let newer = match self.0.iter().rposition(same) {
            Some(position) => self.0.split_off(position + 1),
            None => self
                .0
                .iter()
                .filter(|revision| revision.time > last.time)
                .cloned()
                .collect(),
        };
        *self = stored.clone();
        for (revision, step) in newer.into_iter().zip(1..) {
            self.push(Revision {
                revision: last.revision.saturating_add(step),
                ..revision
            });
        }
    }
}
