//! `unmanaged-setting`: a field that EKS does not own yet, set manually although the add-on has a
//! key for it.

use super::Update;
use super::paths::Paths;
use crate::engine::decision::Findings;
use crate::engine::fields::{is_replicas, is_zero};
use crate::engine::finding::FindingKind;
use crate::engine::owned_fields::OwnedFields;
use crate::engine::remedy;
use crate::k8s::fieldpath::Cursor;
use crate::k8s::object::Unreadable;
use crate::policy::rule::{Rule, Severity};

/// `owned_changes` are left to `owned-field`.
pub(super) fn judge(
    update: &Update,
    owned: &OwnedFields,
    owned_changes: &Paths,
    findings: &mut Findings,
) -> Result<(), Unreadable> {
    let Some(settings) = owned.settings() else {
        return Ok(());
    };
    let mut new_values = Cursor::new(update.new.json);
    for change in update.diff.changes(settings.fields_with_keys()?)? {
        let path = &change.path;
        let is_autoscaling = is_replicas(path) && update.write.user.is_service_account();
        if change.new.is_absent() || is_autoscaling || owned_changes.any_at_or_inside(path) {
            continue;
        }
        let kind = if is_replicas(path) && is_zero(&change.new) {
            FindingKind::ScaledToZero((&change).into())
        } else {
            let remedy = remedy::for_change(owned, &change, &mut new_values);
            // Only some parts of this field have keys, and the write changes none of those.
            if remedy.offers().is_empty() && settings.for_whole_field(path).is_none() {
                continue;
            }
            FindingKind::SetByHand {
                change: (&change).into(),
                remedy,
            }
        };
        let finding = owned.finding_on_unowned(Rule::UnmanagedSetting, Severity::Advice, kind);
        findings.report(finding.at(change.path));
    }
    Ok(())
}
