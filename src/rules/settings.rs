//! `unmanaged-setting`: a field that EKS does not own yet, set by hand although the add-on has a key for it.

use std::collections::HashSet;

use super::owned::Changed;
use super::stake::{REPLICAS, Stake};
use super::{Sink, Write};
use crate::fieldpath::{Cursor, Element, Set, changes};
use crate::finding::{Finding, Rule, Severity};
use crate::object::{Object, Unreadable};

pub const EFFECT: &str = "EKS does not know of it, and an add-on update that starts to set it will conflict";

pub fn judge(
    write: &Write,
    old: &Object,
    new: &Object,
    stake: &Stake,
    owned: &Changed,
    sink: &mut dyn Sink,
) -> Result<(), Unreadable> {
    let Some(settings) = stake.settings() else { return Ok(()) };
    let above_owned: HashSet<&[Element]> =
        owned.iter().flat_map(|path| (1..=path.len()).map(|length| &path[..length])).collect();
    let mut cursor = Cursor::new(new.json);
    for change in changes(Set::new(settings.own_keys.root())?, old.json, new.json)? {
        let is_autoscaler = change.path.is(&REPLICAS) && write.request.user.is_service_account();
        if change.new.is_absent() || is_autoscaler || above_owned.contains(change.path.0.as_slice()) {
            continue;
        }
        let finding = stake.change_finding(Rule::UnmanagedSetting, Severity::Advice, &change, &mut cursor);
        if !finding.offers.is_empty() {
            sink.report(Finding { effect: EFFECT.to_owned(), owner: String::new(), ..finding });
        }
    }
    Ok(())
}
