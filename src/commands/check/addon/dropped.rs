//! What an update takes away, since EKS keeps only what is sent again.

use serde_json::{Value, json};

use super::AddonCheck;
use super::PlannedCall;
use crate::commands::check::{ApplyError, CheckNote, DeployTool};
use crate::eks::role::AddonRole;
use crate::engine::finding::AddonRisk;
use crate::policy::rule::Severity;

impl AddonCheck<'_> {
    pub(super) fn judge_what_is_dropped(&mut self, call: &PlannedCall) {
        let PlannedCall { before, after, .. } = call;
        if self.planned.declaration.tool != DeployTool::Eksctl {
            self.judge_role(call);
        } else if after.values == Some(json!({})) {
            return;
        }
        let declaration = self.planned.declaration.clone();
        let new = after.values.as_ref().unwrap_or(&Value::Null);
        let Some(before) = before else {
            return self.own_notes.push(CheckNote::CurrentValuesUnknown);
        };
        if new.is_string() {
            let has_no_doubt = self.outcome.unknown.is_none();
            return self
                .own_notes
                .extend(has_no_doubt.then_some(CheckNote::ValuesUnknown(declaration)));
        }
        let mut keys = keys_dropped(before.values.as_ref().unwrap_or(&Value::Null), new);
        let count = keys.len();
        if before.are_values_sensitive || after.are_values_sensitive {
            keys.clear();
        }
        if count > 0 {
            self.report(AddonRisk::DropsValues { keys, count }, Severity::Advice);
        }
    }

    fn judge_role(&mut self, PlannedCall { before, after, .. }: &PlannedCall) {
        let addon = self.catalogue.addon(&self.planned.name);
        let had_role = match before {
            Some(before) => before.role.is_some(),
            None => addon.is_some_and(|addon| AddonRole::is_set_by_eks(addon, &self.objects)),
        };
        let had_identities = before.is_some_and(|before| before.has_pod_identities);
        if after.role.is_some() || !(had_role || had_identities) {
            return;
        }
        let is_aws_provider = &*self.planned.declaration.resource_type == "aws_eks_addon";
        if had_role && is_aws_provider {
            self.outcome.failure = Some(ApplyError::RoleRemoved);
        }
        let mut accounts = self
            .objects
            .iter()
            .filter(|stored| stored.target.kind == "ServiceAccount")
            .map(|stored| &stored.target.name)
            .chain(addon.and_then(|addon| addon.service_account.as_ref()));
        let has_own_association = accounts.any(|name| self.changes.pod_identities.contains(name));
        if !after.has_pod_identities && !has_own_association {
            // EKS keeps associations that a call leaves out, and only the AWS provider is known to delete them.
            let may_keep_identities = had_identities && !is_aws_provider;
            let risk = AddonRisk::DropsRole {
                is_pod_identity: !had_role,
            };
            self.report(risk, Severity::violation_if(!may_keep_identities));
        }
    }
}

/// The keys of `old` that `new` lacks, with dots.
fn keys_dropped(old: &Value, new: &Value) -> Vec<String> {
    let mut keys = Vec::new();
    for (name, old_value) in old.as_object().into_iter().flatten() {
        let kept = new.get(name);
        if old_value.is_object() && kept.is_none_or(Value::is_object) {
            let inside = keys_dropped(old_value, &new[name]);
            keys.extend(inside.into_iter().map(|key| format!("{name}.{key}")));
        } else if kept.is_none() {
            keys.push(name.clone());
        }
    }
    keys
}
