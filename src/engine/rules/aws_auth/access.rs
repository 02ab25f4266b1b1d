//! Who would lose access. It gathers the three rules that say so, since the mildest finding is made
//! only if no other is.

use super::{AuthCase, entry, lockout, protected};
use crate::aws_auth::{AccessSetup, LostMapping, Reading};
use crate::engine::Context;
use crate::engine::decision::{Findings, apply_policy};
use crate::engine::finding::{Finding, FindingKind};

pub(super) fn judge(auth: &AuthCase, findings: &mut Findings) {
    let mut found = lockout::findings_on_write(auth);
    found.extend(protected::findings_on_write(auth));
    found.extend(entry::findings_on_write(auth));
    found.retain(|finding| findings.would_keep(finding));
    found.extend(entry::node_mappings_not_in(&found, &auth.losses));
    for finding in found {
        findings.report(with_entry_status(finding, auth.setup));
    }
}

/// Adds what AWS says of the principal's access entry, on which the way forward depends.
fn with_entry_status(mut finding: Finding, setup: AccessSetup) -> Finding {
    if let FindingKind::AccessLost(access) = &mut finding.kind {
        access.entry = setup.entry_status(&access.lost.before);
    }
    finding
}

/// What two versions alone show, whoever writes the second. The policy is applied to the findings.
pub fn lost_between(before: &Reading, after: &Reading, context: Context) -> Vec<Finding> {
    let setup = context.access_setup();
    let losses = LostMapping::all_between(before, after, setup);
    let mut found = lockout::findings_on_versions(&losses, after);
    found.extend(protected::findings_on_versions(&losses, setup.policy));
    found.extend(entry::findings_on_versions(&losses, setup));
    let mut found = apply_policy(found, context);
    let unmentioned = entry::node_mappings_not_in(&found, &losses);
    found.extend(apply_policy(unmentioned, context));
    let complete = |finding| with_entry_status(finding, setup);
    found.into_iter().map(complete).collect()
}
