//! `aws-auth-suspect`, for a mapping that is added while the cluster uses access entries alone.

use super::AuthCase;
use crate::aws_auth::Difference;
use crate::aws_auth::access_entries::NeededEntry;
use crate::engine::decision::Findings;
use crate::engine::finding::{Finding, FindingKind};
use crate::policy::rule::{Rule, Severity};

pub(super) fn judge(auth: &AuthCase, findings: &mut Findings) {
    if auth.setup.reads_aws_auth() {
        return;
    }
    let difference = Difference::between(&auth.before.access(), &auth.after.access());
    let widened = difference
        .altered
        .into_iter()
        .filter(|altered| altered.after.is_weakened_by(&altered.before));
    let facts = auth.setup.facts;
    for mapping in difference
        .gained
        .into_iter()
        .chain(widened.map(|altered| altered.after))
    {
        let has_entry = facts.is_some_and(|facts| facts.has_entry(&mapping.arn));
        let needed = (!has_entry).then(|| Box::new(NeededEntry::new(&mapping, facts)));
        let path = mapping.key.path();
        let kind = FindingKind::MappingUnread { mapping, needed };
        findings
            .report(Finding::on_aws_auth(Rule::AwsAuthSuspect, Severity::Advice, kind).at(path));
    }
}
