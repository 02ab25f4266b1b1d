//! One owner's stake in one object, and how findings speak of that owner.

use std::cell::OnceCell;

use super::unlock::Releases;
use crate::addons::{self, Offers, Settings};
use crate::engine::finding::Finding;
use crate::ledger::{Record, Taken};
use crate::model::fieldpath::{Change, Cursor, Path, Slot};
use crate::model::json::Json;
use crate::model::object::{Claim, Holders, Object, ObjectRef, Unreadable};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::Owner;
use crate::render::values;

pub struct Stake<'s> {
    pub owner: &'s Owner,
    pub target: &'s ObjectRef,
    object: &'s Object<'s>,
    addon: OnceCell<String>,
    /// What it holds now, and what the ledger says was taken from it. Released claims are left out.
    pub claims: Vec<&'s Claim<'s>>,
    pub taken: Vec<&'s Taken>,
}

pub const REPLICAS: [&str; 2] = ["spec", "replicas"];
const COMPUTE_TYPE: [&str; 5] = [
    "spec",
    "template",
    "metadata",
    "annotations",
    "eks.amazonaws.com/compute-type",
];

const NO_KEY_CHOICES: &str = "add the path to `ignore` in fieldguard's policy and update the add-on with \
    resolveConflicts PRESERVE, or self-manage it (aws eks delete-addon --preserve)";

impl<'s> Stake<'s> {
    pub fn new(owner: &'s Owner, target: &'s ObjectRef, object: &'s Object<'s>) -> Self {
        Self {
            owner,
            target,
            object,
            addon: OnceCell::new(),
            claims: Vec::new(),
            taken: Vec::new(),
        }
    }

    pub fn gather(
        &mut self,
        object: &'s Object<'s>,
        record: Option<&'s Record>,
        releases: &Releases,
    ) -> Result<(), Unreadable> {
        let owner = self.owner;
        self.claims.extend(
            object.claims.iter().filter(|it| {
                owner.has_manager(&it.manager) && !releases.void(&it.manager, it.time)
            }),
        );
        let baselines = record
            .into_iter()
            .flat_map(|record| record.baselines_of(owner));
        self.taken.extend(
            baselines
                .filter(|it| !releases.void(&it.manager, it.time))
                .flat_map(|baseline| &baseline.taken),
        );
        Ok(self
            .claims
            .iter()
            .try_for_each(|claim| claim.fields.check(2))?)
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.taken.is_empty()
    }

    pub fn holders(&self) -> Holders<'s> {
        Holders::new(self.claims.iter().copied())
    }

    pub fn addon(&self) -> &str {
        self.addon.get_or_init(|| match self.owner.is_eks() {
            _ if self.target.is_aws_auth() => addons::AWS_AUTH.to_owned(),
            true => addons::catalogue().addon_name_of(self.target, self.object),
            false => self.owner.name.clone(),
        })
    }

    pub fn settings(&self) -> Option<&'static Settings> {
        addons::catalogue()
            .settings_of(self.target)
            .filter(|_| self.owner.is_eks())
    }

    pub fn title(&self) -> String {
        match self.addon() {
            _ if !self.owner.is_eks() => brief(&self.owner.name, 64),
            addons::AWS_AUTH => "EKS".to_owned(),
            addons::UNKNOWN => "an EKS add-on".to_owned(),
            addon => format!("EKS add-on {addon}"),
        }
    }

    pub fn finding(&self, rule: Rule, severity: Severity, what: String) -> Finding {
        Finding::new(rule, severity, self.addon(), what).owned_by(self.title())
    }

    /// Picks the words for EKS or for another owner.
    pub fn say(&self, eks: &'static str, other: &'static str) -> &'static str {
        if self.owner.is_eks() { eks } else { other }
    }

    /// A finding on a field whose value went from `old` to `new`, with the supported way to get that value.
    pub fn field_finding(
        &self,
        rule: Rule,
        severity: Severity,
        edit: Edit,
        object: &mut Cursor,
    ) -> Finding {
        let Edit {
            path,
            old,
            before,
            new,
        } = edit;
        let (old, spelled) = values::contrast(old, &values::spell(path, new));
        let what = match new {
            Slot::Absent if path.is_item() => format!("{path} is removed"),
            Slot::Repeated(items) => format!("{path} is listed {} times", items.len()),
            _ => format!("{path}: {old} -> {spelled}"),
        };
        let effect = match new {
            Slot::Absent => self.say(
                "the next add-on update silently puts it back",
                "its next sync puts it back",
            ),
            _ => self.say(
                "the next add-on update fails with ConfigurationConflict, or overwrites this edit",
                "its next sync conflicts with this edit, or overwrites it",
            ),
        };
        let offers = self
            .settings()
            .map(|settings| {
                settings.offers_for(
                    addons::EditedField {
                        path,
                        before,
                        after: new.value(),
                    },
                    object,
                )
            })
            .unwrap_or_default();
        let fix = self.way_to_set(path, new, &offers);
        let finding = self
            .finding(rule, severity, what)
            .at(path.clone())
            .explained(effect, fix);
        let finding = Finding {
            values: Some((old, spelled)),
            is_kept_by_offers: offers.keep_whole_edit,
            offers: offers.offers,
            ..finding
        };
        // Fargate clusters have no DNS without this edit.
        if path.is(&COMPUTE_TYPE) {
            Finding {
                severity: Severity::Advice,
                ..finding
            }
        } else {
            finding
        }
    }

    pub fn change_finding(
        &self,
        rule: Rule,
        severity: Severity,
        change: &Change,
        object: &mut Cursor,
    ) -> Finding {
        let old = if change.path.is_item() && !change.old.is_repeated() {
            "(one item)".to_owned()
        } else {
            values::spell(&change.path, &change.old)
        };
        let edit = Edit {
            path: &change.path,
            old: &old,
            before: change.old.value(),
            new: &change.new,
        };
        self.field_finding(rule, severity, edit, object)
    }

    fn way_to_set(&self, path: &Path, new: &Slot, offers: &Offers) -> String {
        let addon = self.addon();
        if !self.owner.is_eks() {
            return format!(
                "make the change in the source that {} applies, or add the path to `ignore` in fieldguard's policy",
                self.title()
            );
        }
        let merge = format!(
            "merge these values into {addon}'s current configuration values and update the add-on; EKS replaces them whole"
        );
        if !offers.offers.is_empty() {
            return if offers.keep_whole_edit {
                merge
            } else {
                format!("{merge}. Any other change inside this field has no key: {NO_KEY_CHOICES}")
            };
        }
        let setting = self.settings().and_then(|settings| {
            settings
                .for_whole_field(path)
                .or_else(|| settings.for_variable(path))
        });
        match setting {
            Some(setting) if new.is_absent() || path.is_item() => {
                format!(
                    "EKS sets this field; change its value with the key `{}` in {addon}'s configuration values",
                    setting.key.to_string()
                )
            }
            Some(setting) => {
                format!(
                    "{addon}'s key `{}` does not take this value; pick one that it does",
                    setting.key.to_string()
                )
            }
            None if addons::catalogue()
                .addons
                .iter()
                .any(|known| known.name == addon) =>
            {
                format!("{addon} has no configuration key for this; {NO_KEY_CHOICES}")
            }
            None => {
                format!(
                    "look for a key with `aws eks describe-addon-configuration`; failing that, {NO_KEY_CHOICES}"
                )
            }
        }
    }
}

pub struct Edit<'e> {
    pub path: &'e Path,
    /// Spelled for a message.
    pub old: &'e str,
    pub before: Option<Json<'e>>,
    pub new: &'e Slot<'e>,
}
