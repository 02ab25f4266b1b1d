//! Unlocks and releases: who set them, why, and until when.

use super::names;
use crate::ledger::{Override, OverrideKind};

/// One sentence with no full stop.
pub fn describe(
    Override {
        object,
        kind,
        reason,
        writer,
    }: &Override,
) -> String {
    let by = writer
        .as_ref()
        .map_or(", by an unknown user".to_owned(), |writer| {
            format!(", by {} at {}", names::writer(writer), writer.time)
        });
    let why = reason
        .as_ref()
        .map_or(String::new(), |reason| format!(": {reason}"));
    match kind {
        OverrideKind::Unlock { until } => format!("{object} was unlocked until {until}{by}{why}"),
        OverrideKind::Release { manager, .. } => {
            format!("{object} was released from {manager} until that manager writes again{by}{why}")
        }
    }
}
