//! What each owner has in one object, going by `managedFields`, the ledger and any release.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

use super::Context;
use super::fields::is_last_applied;
use super::finding::{Finding, FindingKind, OwnedBy};
use super::owners_source::{DefaultedFields, OwnersSource};
use crate::addons::{self, Catalogue, Settings};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{Holders, ManagedFieldsEntry, Object, ObjectRef, Unreadable};
use crate::k8s::server::HELM;
use crate::ledger::{Baseline, FieldHistory, Record, Remembered, RememberedField, client_side};
use crate::policy::Owner;
use crate::policy::overrides::Releases;
use crate::policy::rule::{Rule, Severity};

/// How deep an owner's field set is checked up front. Deeper keys are checked when a change leads
/// to them.
const CHECKED_DEPTH: usize = 2;

/// All that bears on who owns what in one version of an object.
pub struct Ownership<'a> {
    target: &'a ObjectRef,
    object: &'a Object<'a>,
    catalogue: &'a Catalogue,
    /// Caught up with `object`, which may be ahead of the watch.
    record: Option<Cow<'a, Record>>,
    releases: &'a Releases,
}

/// The fields that one owner has in one object. Released entries are left out.
pub struct OwnedFields<'a> {
    pub owner: &'a Owner,
    pub target: &'a ObjectRef,
    pub object: &'a Object<'a>,
    pub catalogue: &'a Catalogue,
    /// What it holds now.
    pub managed_fields: Vec<&'a ManagedFieldsEntry<'a>>,
    /// What the ledger says was taken from it, parents first.
    pub taken: Vec<&'a RememberedField>,
    baselines: Vec<&'a Baseline>,
    source: OwnersSource,
    /// Worked out on first use, since most writes have no finding.
    addon: OnceCell<String>,
}

impl<'a> Ownership<'a> {
    pub fn new(
        target: &'a ObjectRef,
        object: &'a Object<'a>,
        releases: &'a Releases,
        context: Context<'a>,
    ) -> Result<Self, Unreadable> {
        let record = match context.find_record(object) {
            Some(record) => record.caught_up(object, context.policy)?,
            None => None,
        };
        Ok(Self {
            target,
            object,
            catalogue: context.catalogue,
            record,
            releases,
        })
    }

    pub fn owned_by<'s>(&'s self, owner: &'s Owner) -> Result<OwnedFields<'s>, Unreadable> {
        let mut owned = OwnedFields::empty(owner, self.target, self.object, self.catalogue);
        if !owner.can_own(self.target) {
            return Ok(owned);
        }
        for entry in owner.entries_in(self.object) {
            if !self.releases.cover(&entry.manager, entry.time) {
                entry.fields.check(CHECKED_DEPTH)?;
                owned.managed_fields.push(entry);
            }
        }
        let baselines = self
            .record
            .iter()
            .flat_map(|record| record.baselines_for(owner));
        let is_released =
            |baseline: &Baseline| self.releases.cover(&baseline.manager, baseline.time);
        owned.baselines = baselines
            .filter(|baseline| !is_released(baseline))
            .collect::<Vec<_>>();
        owned.source = OwnersSource::new(&owned.managed_fields, &owned.baselines, self.object);
        owned.taken = owned.chosen_and_taken();
        Ok(owned)
    }

    /// Whether writing this entry undoes a strip.
    pub fn remembers(&self, entry: &ManagedFieldsEntry) -> bool {
        self.record
            .as_ref()
            .is_some_and(|record| record.remembers(entry))
    }

    /// Whether any of this owner's managers was ever released.
    pub fn has_released(&self, owner: &Owner) -> bool {
        self.releases
            .0
            .iter()
            .any(|release| owner.has_manager(&release.manager))
    }
}

impl<'a> OwnedFields<'a> {
    /// The fields of an owner that holds nothing, as in an object that is being created.
    pub fn empty(
        owner: &'a Owner,
        target: &'a ObjectRef,
        object: &'a Object<'a>,
        catalogue: &'a Catalogue,
    ) -> Self {
        Self {
            owner,
            target,
            object,
            catalogue,
            managed_fields: Vec::new(),
            taken: Vec::new(),
            baselines: Vec::new(),
            source: OwnersSource::Unknown,
            addon: OnceCell::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.managed_fields.is_empty() && self.taken.is_empty()
    }

    fn chosen_and_taken(&self) -> Vec<&'a RememberedField> {
        let mut taken = Vec::new();
        for &baseline in self
            .baselines
            .iter()
            .filter(|baseline| !baseline.taken.is_empty())
        {
            let mut unchosen = self.unchosen();
            let was_chosen = |field: &&RememberedField| {
                // The next sync writes its annotation anew, or no longer has one.
                !is_last_applied(&field.path)
                    && (baseline.is_apply || !unchosen.contains_taken(field))
            };
            taken.extend(baseline.taken.iter().filter(was_chosen));
        }
        taken
    }

    /// Answers which fields the owner has only as the API server's defaults.
    pub fn unchosen(&self) -> DefaultedFields<'_> {
        self.source.unchosen(&self.managed_fields)
    }

    /// Whether the last-applied annotation states all that the owner sets.
    pub fn has_whole_manifest(&self) -> bool {
        matches!(self.source, OwnersSource::Known(_)) && !self.can_meet_conflicts()
    }

    /// What that manifest sets, and others hold although the ledger did not see it taken.
    pub fn only_in_manifest(&self) -> Result<Vec<RememberedField>, Unreadable> {
        let OwnersSource::Known(manifest) = &self.source else {
            return Ok(Vec::new());
        };
        let mut of_others = Vec::new();
        for entry in self.others() {
            of_others.extend(entry.fields.members()?);
        }
        let mut held = self.holders();
        let taken: HashSet<&Path> = self.taken.iter().map(|field| &field.path).collect();
        of_others.retain(|member| {
            let path = &member.path;
            member.is_leaf && !path.is_key_field() && !held.hold(path) && !taken.contains(path)
        });
        Ok(client_side::as_set_by(manifest, of_others, self.object))
    }

    /// A client-side apply overwrites what others hold, and so never minds sharing a field.
    pub fn can_meet_conflicts(&self) -> bool {
        matches!(self.source, OwnersSource::Unknown)
            || self.managed_fields.iter().any(|entry| entry.is_apply)
    }

    /// Answers what the owner holds now.
    pub fn holders(&self) -> Holders<'a> {
        Holders::new(self.managed_fields.iter().copied())
    }

    /// What is known of a field that another manager holds, and that no edit is known to have taken.
    pub fn history(&self, path: &Path) -> FieldHistory {
        let histories = self
            .baselines
            .iter()
            .map(|baseline| baseline.unattributed.history(path));
        histories.max().unwrap_or(FieldHistory::Unseen)
    }

    /// The entries of every manager but the owner's.
    pub fn others(&self) -> Vec<&'a ManagedFieldsEntry<'a>> {
        let is_other = |entry: &&ManagedFieldsEntry| !self.owner.has_manager(&entry.manager);
        self.object.managed_fields.iter().filter(is_other).collect()
    }

    /// Whether the ledger knew the object before the owner's last write.
    pub fn was_known(&self) -> bool {
        !self.managed_fields.is_empty()
            && self
                .baselines
                .iter()
                .any(|baseline| baseline.unattributed.was_known)
    }

    /// The owner's earlier value of a field that it lost around a write that the ledger missed.
    pub fn last_seen(&self, path: &Path) -> Option<&'a Remembered> {
        let mut baselines = self.baselines.iter();
        baselines.find_map(|baseline| baseline.unattributed.last_seen(path))
    }

    /// The name that findings on these fields are grouped under.
    pub fn addon(&self) -> &str {
        self.addon.get_or_init(|| {
            if self.target.is_aws_auth() {
                addons::AWS_AUTH.to_owned()
            } else if self.owner.is_eks() {
                self.catalogue.addon_name(self.target, self.object)
            } else {
                self.owner.name.clone()
            }
        })
    }

    /// The object's configuration keys. Only what EKS applies has any.
    pub fn settings(&self) -> Option<&'a Settings> {
        self.catalogue
            .find_settings(self.target)
            .filter(|_| self.owner.is_eks())
    }

    pub fn owned_by(&self) -> OwnedBy {
        match self
            .object
            .helm_release()
            .filter(|_| self.owner.has_manager(HELM))
        {
            Some(release) => OwnedBy::HelmRelease(self.owner.name.clone(), release),
            None => OwnedBy::new(self.owner, self.addon(), self.catalogue),
        }
    }

    /// A finding on something that is this owner's.
    pub fn finding(&self, rule: Rule, severity: Severity, kind: FindingKind) -> Finding {
        self.finding_on_unowned(rule, severity, kind)
            .owned_by(self.owned_by())
    }

    /// A finding on a part of this owner's object that is nobody's.
    pub fn finding_on_unowned(&self, rule: Rule, severity: Severity, kind: FindingKind) -> Finding {
        Finding::new(rule, severity, self.target, self.addon(), kind)
    }
}
