//! What is already wrong in a whole cluster or dump, and what the next add-on update would hit.

mod edits;
pub mod explain;
pub mod fleet;
pub mod helm;
pub mod unprotected;
pub mod upgrade;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::Timestamp;

use self::explain::Explanation;
use self::unprotected::list_unprotected;
use self::upgrade::Upgrade;
use super::connection_flags::ConnectionFlags;
use super::coverage::unwatched_namespaces;
use super::inventory::{Failure, Inventory, Note, PolicyEntry};
use super::ownership_patch::OwnershipPatch;
use crate::addons::Catalogue;
use crate::aws_auth::access_entries::Plan;
use crate::eks::conflicts::Conflict;
use crate::eks::installed::InstalledAddon;
use crate::engine::finding::{Finding, OwnedBy};
use crate::engine::inspect::entries::inspect_entries;
use crate::engine::inspect::protected::inspect_protected;
use crate::engine::inspect::{Inspection, inspect};
use crate::engine::{Context, deletions};
use crate::k8s::fieldpath::Path;
use crate::k8s::object::{ObjectRef, StoredObject, Unreadable, format_api_version};
use crate::ledger::{Override, Writer};
use crate::policy::{Expiry, Policy};
use crate::text::yaml::Position;

/// Where in a dump each finding is, by its object and path.
pub type Positions = HashMap<(ObjectRef, Option<Path>), Position>;

/// The inspections of all objects of one cluster or dump.
#[derive(Debug, Default)]
pub struct Scan {
    pub source: String,
    pub flags: ConnectionFlags,
    pub kubernetes_version: Option<String>,
    pub installed_addons: Vec<InstalledAddon>,
    /// The unlocks and releases that are in force.
    pub overrides: Vec<Override>,
    /// Who wrote the last version of aws-auth that the ledger has.
    pub aws_auth_writer: Option<Writer>,
    pub broken_corefile: Option<Finding>,
    /// None without `--to`.
    pub upgrade: Option<Upgrade>,
    /// How many mappings have no equal access entry yet. None without `--aws`, or if they cannot be read.
    pub mappings_left: Option<usize>,
    /// The conflicts on which EKS says that an add-on's last create or update failed.
    pub failed_updates: Vec<Explanation>,
    /// The drift of every add-on and owner that was seen, clean ones included.
    pub addons: BTreeMap<String, Vec<Finding>>,
    /// The keys of `addons` that are only a label on EKS's objects, and need not be an add-on's name.
    pub labels: BTreeSet<String>,
    /// The cures for add-ons that the catalogue lacks, of which `fix` knows nothing.
    pub ownership_patches: Vec<OwnershipPatch>,
    /// The drift that the policy hides from the scan, though not from EKS.
    pub ignored_drift: Vec<Finding>,
    /// How many findings the policy hides, those on aws-auth included.
    hidden: usize,
    /// None if there is no aws-auth, and no finding on a look-alike.
    pub aws_auth: Option<Vec<Finding>>,
    /// The `apiVersion` in which each kind was read, by its group and name.
    api_versions: BTreeMap<(String, String), String>,
    pub used_ledger: bool,
    pub failures: Vec<Failure>,
    pub notes: Vec<Note>,
}

impl Scan {
    pub fn new(inventory: &Inventory, catalogue: &Catalogue, now: Timestamp) -> Self {
        let context = inventory.context(catalogue, now);
        let mut scan = Self {
            source: inventory.source.clone(),
            flags: inventory.flags.clone(),
            kubernetes_version: inventory.kubernetes_version.clone(),
            used_ledger: inventory.ledger.is_some(),
            failures: inventory.failures.clone(),
            notes: inventory.notes.clone(),
            ..Self::default()
        };
        let mut unowned = Vec::new();
        let mut namespaces_with_addons = BTreeSet::new();
        let mut namespaces_with_owners = BTreeSet::new();
        let mut addons_of_eks = BTreeSet::new();
        for stored in &inventory.objects {
            let target = &stored.target;
            if let Entry::Vacant(unknown) = scan
                .api_versions
                .entry((target.group.clone(), target.kind.clone()))
                && let Ok(Some(version)) = stored.with_object(|object| Ok(object.api_version()))
            {
                unknown.insert(version);
            }
            match inspect_with_patch(stored, context) {
                Ok((mut inspection, patch)) => {
                    if inspection.is_of_eks {
                        namespaces_with_addons.insert(target.namespace.clone());
                        addons_of_eks.extend(inspection.addons.clone());
                    } else if !inspection.addons.is_empty() {
                        namespaces_with_owners.insert(target.namespace.clone());
                    }
                    scan.ownership_patches.extend(patch);
                    scan.overrides.extend(
                        inspection
                            .overrides
                            .drain(..)
                            .map(|open| inventory.add_writer_to(open)),
                    );
                    if inspection.is_unowned_addon_object {
                        unowned.push((target.clone(), inspection.replacement.take()));
                    }
                    scan.add(target, inspection, context);
                }
                Err(error) => scan.failures.push(Failure::Object {
                    object: target.clone(),
                    reason: error.to_string(),
                }),
            }
        }

        scan.add_deletions(inventory, context);
        // The notes on an audit log say how far back it reaches.
        if !inventory.has_audit_log {
            scan.notes.push(if scan.used_ledger {
                Note::LedgerMayBeYoung
            } else {
                Note::NoLedger
            });
        }
        scan.aws_auth_writer = inventory.find_aws_auth_writer().cloned();
        let lacks_writer = |finding: &Finding| {
            finding.drift().is_some_and(|drift| drift.writer.is_none())
                && !finding.is_of_first_installer()
        };
        if !inventory.has_audit_log && scan.findings().any(lacks_writer) {
            scan.notes.push(Note::NoWriter(scan.flags.clone()));
        }
        scan.add_unowned(unowned, &addons_of_eks, catalogue);
        scan.add_descriptions(inventory, catalogue);
        scan.check_corefile(inventory, catalogue);
        scan.add_configured_values(inventory, catalogue);
        let access = inventory.aws_access.as_ref().zip(
            inventory
                .read_aws_auth()
                .ok()
                .filter(|aws_auth| aws_auth.unreadable_keys.is_empty()),
        );
        scan.mappings_left =
            access.map(|(facts, aws_auth)| Plan::new(&aws_auth, Some(facts)).count_left());
        scan.add_unwatched(&namespaces_with_addons, &namespaces_with_owners, inventory);
        if scan.hidden > 0 {
            scan.notes.push(Note::Hidden(scan.hidden));
        }
        scan.notes.extend(expired_entries(&inventory.policy, now));
        scan
    }

    /// The scan of a cluster of which nothing could be read.
    pub fn failed(source: String, failure: Failure) -> Self {
        Self {
            source,
            failures: vec![failure],
            ..Self::default()
        }
    }

    /// Makes it a failure that the guard protects nothing of an active add-on. No other command needs
    /// every add-on to be seen.
    pub fn add_unprotected(&mut self, inventory: &Inventory, catalogue: &Catalogue) {
        for addon in list_unprotected(inventory, catalogue) {
            self.notes.retain_mut(|note| match note {
                Note::NotFound(name) => *name != addon,
                Note::SelfManaged(names, _) => {
                    names.remove(&addon);
                    !names.is_empty()
                }
                _ => true,
            });
            self.failures.push(Failure::Unprotected(addon));
        }
    }

    fn add_deletions(&mut self, inventory: &Inventory, context: Context) {
        let Some(ledger) = &inventory.ledger else {
            return;
        };
        for deletion in deletions::outstanding(&ledger.deletions, &inventory.objects) {
            let Some(finding) = deletions::finding_on(deletion, context) else {
                self.hidden += 1;
                continue;
            };
            let is_removed_from_eks = inventory.flags.reads_aws
                && matches!(&finding.owned_by, Some(OwnedBy::Addon(name)) if inventory.installed_addon(name).is_none());
            if finding.object.is_aws_auth() {
                self.aws_auth.get_or_insert_default().push(finding);
            } else if !is_removed_from_eks {
                self.addons
                    .entry(finding.addon.clone())
                    .or_default()
                    .insert(0, finding);
            }
        }
    }

    fn add_unwatched(
        &mut self,
        with_addons: &BTreeSet<String>,
        with_owners: &BTreeSet<String>,
        inventory: &Inventory,
    ) {
        let watched = inventory.watched_namespaces.as_deref();
        let unwatched = unwatched_namespaces(with_addons, watched, inventory.ledger.as_ref());
        if !unwatched.is_empty() {
            self.notes.push(Note::Unwatched(unwatched));
        }
        // A ledger does not tell, since the owner may be only in the policy that was given.
        let unwatched = unwatched_namespaces(with_owners, watched, None);
        if !unwatched.is_empty() {
            self.notes.push(Note::OwnersUnwatched(unwatched));
        }
    }

    fn add(&mut self, target: &ObjectRef, inspection: Inspection, context: Context) {
        for addon in inspection.addons {
            self.addons.entry(addon).or_default();
        }
        for finding in inspection.drift {
            self.addons
                .entry(finding.addon.clone())
                .or_default()
                .push(finding);
        }
        self.labels.extend(inspection.label);
        self.hidden += inspection.ignored_drift.len();
        self.ignored_drift.extend(inspection.ignored_drift);
        if let Some(mut auth) = inspection.aws_auth {
            self.hidden += auth.hidden;
            if target.is_aws_auth() {
                auth.findings
                    .extend(inspect_entries(&auth.reading, context));
                auth.findings
                    .extend(inspect_protected(&auth.reading, context));
            }
            if target.is_aws_auth() || !auth.findings.is_empty() {
                self.aws_auth.get_or_insert_default().extend(auth.findings);
            }
        }
    }

    /// An add-on is self-managed whole or not at all, so an object that EKS lacks of one of its own
    /// was replaced. Each object comes with the finding for that case.
    fn add_unowned(
        &mut self,
        objects: Vec<(ObjectRef, Option<Finding>)>,
        addons_of_eks: &BTreeSet<String>,
        catalogue: &Catalogue,
    ) {
        let mut unexplained = Vec::new();
        for (target, replacement) in objects {
            match replacement.filter(|finding| addons_of_eks.contains(&finding.addon)) {
                Some(finding) => self
                    .addons
                    .entry(finding.addon.clone())
                    .or_default()
                    .push(finding),
                None => unexplained.push(target),
            }
        }
        let workloads = unexplained.iter().filter(|target| target.group == "apps");
        let addons = workloads.filter_map(|target| catalogue.addon_by_object_name(target));
        let self_managed = &addons
            .map(|addon| addon.name.clone())
            .collect::<BTreeSet<_>>()
            - addons_of_eks;
        if !unexplained.is_empty() {
            self.notes.push(Note::Unowned(unexplained));
        }
        if !self_managed.is_empty() {
            self.notes
                .push(Note::SelfManaged(self_managed, self.flags.clone()));
        }
    }

    fn add_descriptions(&mut self, inventory: &Inventory, catalogue: &Catalogue) {
        for installed in &inventory.installed_addons {
            let addon = &installed.name;
            let conflicts = installed.conflicts();
            let explanations = conflicts.explain(Some(installed), inventory, catalogue);
            self.failed_updates.extend(explanations);
            for issue in &installed.issues {
                self.notes.push(Note::Unhealthy {
                    addon: addon.clone(),
                    code: issue.code.clone(),
                    message: issue.message.clone(),
                });
            }
            if !self.addons.contains_key(addon) && conflicts.is_empty() {
                self.notes.push(Note::NotFound(addon.clone()));
            }
        }
        self.installed_addons = inventory.installed_addons.clone();
    }

    pub fn installed_addon(&self, addon: &str) -> Option<&InstalledAddon> {
        let mut installed_addons = self.installed_addons.iter();
        installed_addons.find(|installed| installed.name == addon)
    }

    /// Every built-in kind that is guarded has `v1`.
    pub fn api_version(&self, object: &ObjectRef) -> String {
        let known = self
            .api_versions
            .get(&(object.group.clone(), object.kind.clone()));
        known
            .cloned()
            .unwrap_or_else(|| format_api_version(&object.group, "v1"))
    }

    /// Whether a violation stands for this conflict that EKS has named.
    pub fn has_violation_for(&self, conflict: &Conflict) -> bool {
        self.findings()
            .any(|finding| finding.is_violation() && conflict.is_about(finding))
    }

    pub fn has_failed_update(&self, addon: &str) -> bool {
        let mut failed = self.failed_updates.iter();
        failed.any(|explanation| explanation.addon.as_deref() == Some(addon))
    }

    /// Each add-on's drift, then aws-auth's problems, then the upgrade's.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        let of_upgrade = self
            .upgrade
            .iter()
            .flat_map(|upgrade| &upgrade.addons)
            .map(|addon| &addon.findings);
        self.addons
            .values()
            .chain(&self.aws_auth)
            .chain(of_upgrade)
            .flatten()
            .chain(&self.broken_corefile)
    }

    /// Whether anything must be put right.
    pub fn fails(&self) -> bool {
        self.violations() > 0
            || !self.failed_updates.is_empty()
            || !self.list_failing_addons().is_empty()
    }

    /// The notes that change how this result is to be read.
    pub fn list_relevant_notes(&self) -> impl Iterator<Item = &Note> {
        self.notes.iter().filter(move |note| match note {
            Note::LedgerMayBeYoung => self.findings().any(edits::lacks_value),
            Note::NoLedger => !self.addons.is_empty(),
            Note::InstalledPolicy { .. } => {
                self.hidden > 0
                    || self
                        .findings()
                        .any(|finding| finding.policy_owner().is_some())
            }
            _ => true,
        })
    }

    pub fn violations(&self) -> usize {
        self.findings()
            .filter(|finding| finding.is_violation())
            .count()
    }

    pub fn ignored_drift_in(&self, addon: &str) -> impl Iterator<Item = &Finding> {
        self.ignored_drift
            .iter()
            .filter(move |finding| finding.addon == addon)
    }

    pub fn hides_drift(&self, addon: &str) -> bool {
        self.ignored_drift_in(addon).next().is_some()
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty()
    }
}

fn inspect_with_patch(
    stored: &StoredObject,
    context: Context,
) -> Result<(Inspection, Option<OwnershipPatch>), Unreadable> {
    let inspection = stored.with_object(|object| inspect(&stored.target, object, context))?;
    let is_uncatalogued = |finding: &&Finding| finding.is_of_uncatalogued_addon();
    let drift: Vec<_> = inspection
        .drift
        .iter()
        .filter(is_uncatalogued)
        .cloned()
        .collect();
    let patch = OwnershipPatch::in_object(stored, &drift)?;
    Ok((inspection, patch))
}

fn expired_entries(policy: &Policy, now: Timestamp) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut note_if_expired = |entry, expiry: Option<Expiry>, reason: &Option<String>| {
        if let Some(Expiry(at)) =
            expiry.filter(|expiry| expiry.has_passed(now) && !expiry.is_empty())
        {
            notes.push(Note::Expired {
                entry,
                reason: reason.clone(),
                at,
            });
        }
    };
    for ignore in &policy.ignore {
        note_if_expired(PolicyEntry::Ignore, ignore.expires, &ignore.reason);
    }
    for exemption in &policy.exemptions {
        note_if_expired(PolicyEntry::Exemption, exemption.expires, &exemption.reason);
    }
    notes
}
