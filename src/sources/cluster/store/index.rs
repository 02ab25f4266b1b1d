//! The list of the ledger's documents, by which a reader can tell that one is lost.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::ledger::migration::Migrate;

/// How long a loss is reported after the guard has rebuilt the document.
const LOSS_REPORTED_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);
const MOST_LOSSES: usize = 20;

/// A document is listed after it is created, and unlisted before it is deleted. So every document that
/// is listed must be there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub documents: BTreeSet<String>,
    /// The oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lost: Vec<LostDocument>,
}

/// A document that was missing or damaged when a guard started, so that nothing could restore it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LostDocument {
    pub name: String,
    pub noticed: Timestamp,
}

impl Index {
    pub fn add_loss(&mut self, name: String, noticed: Timestamp) {
        self.lost.push(LostDocument { name, noticed });
        self.lost
            .drain(..self.lost.len().saturating_sub(MOST_LOSSES));
    }

    pub fn recent_losses(&self, now: Timestamp) -> impl Iterator<Item = &LostDocument> {
        let losses = self.lost.iter();
        losses.filter(move |loss| now.duration_since(loss.noticed) < LOSS_REPORTED_FOR)
    }
}

/// Formats 1 and 2 have no index.
impl Migrate for Index {
    type Old = Self;

    fn migrate(index: Self) -> Self {
        index
    }
}
