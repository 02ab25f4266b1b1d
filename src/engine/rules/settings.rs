//! `unmanaged-setting`: a field that EKS does not own yet, set by hand although the add-on has a key for it.

use super::owned::Changed;
use super::stake::{REPLICAS, Stake};
use super::{Sink, Write, replicas};
use crate::engine::finding::Finding;
use crate::model::fieldpath::{Cursor, Diff, Element, Path};
use crate::model::object::{Object, Unreadable};
use crate::model::rule::Rule;
use crate::model::rule::Severity;

const EFFECT: &str =
    "EKS does not know of it, and an add-on update that starts to set it will conflict";

pub fn judge(
    write: &Write,
    new: &Object,
    diff: &Diff,
    stake: &Stake,
    owned: &Changed,
    sink: &mut dyn Sink,
) -> Result<(), Unreadable> {
    let Some(settings) = stake.settings() else {
        return Ok(());
    };
    // A path sorts just before those inside it.
    let is_owned = |path: &Path| {
        owned
            .range::<Vec<Element>, _>(&path.0..)
            .next()
            .is_some_and(|next| next.starts_with(&path.0))
    };
    let mut cursor = Cursor::new(new.json);
    for change in diff.changes(settings.fields_with_keys()?)? {
        let is_replicas = change.path.is(&REPLICAS);
        if change.new.is_absent()
            || is_owned(&change.path)
            || (is_replicas && write.request.user.is_service_account())
        {
            continue;
        }
        let finding = stake.change_finding(
            Rule::UnmanagedSetting,
            Severity::Advice,
            &change,
            &mut cursor,
        );
        let mut finding = Finding {
            effect: EFFECT.to_owned(),
            owner: String::new(),
            ..finding
        };
        if is_replicas && replicas::is_zero(&change) {
            replicas::explain_zero(&mut finding, stake);
        }
        if !finding.offers.is_empty()
            || settings
                .covering(&change.path)
                .iter()
                .any(|setting| setting.stands_alone())
        {
            sink.report(finding);
        }
    }
    Ok(())
}
