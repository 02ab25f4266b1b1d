//! The drift that is already in one object.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::addons;
use crate::engine::decision::Scales;
use crate::engine::finding::Finding;
use crate::engine::rules::stake::{Edit, REPLICAS, Stake};
use crate::engine::rules::unlock::Releases;
use crate::engine::rules::{can_conflict, is_server_kept};
use crate::ledger::{Record, Remembered};
use crate::model::fieldpath::{Cursor, Element, Member, Path, Set, SetCursor, Slot};
use crate::model::json::Json;
use crate::model::object::{Claim, Holders, Object, ObjectRef, Unreadable};
use crate::model::printable::brief;
use crate::model::rule::Rule;
use crate::model::rule::Severity;
use crate::policy::Policy;
use crate::render::values;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Another manager holds the owner's field, with another value.
    Conflict,
    /// The record of ownership was wiped.
    Stripped,
    Removed,
    /// Another manager holds the owner's field, with the same value.
    Shared,
    /// Set by hand, though the add-on has a key for it.
    Unmanaged,
}

impl Kind {
    /// What an add-on update does with `resolveConflicts` NONE, OVERWRITE and PRESERVE.
    pub fn outcomes(self) -> [&'static str; 3] {
        match self {
            Self::Conflict => [
                "fails with ConfigurationConflict",
                "loses the edit",
                "keeps the edit",
            ],
            Self::Stripped => [
                "fails on every field that it changes",
                "restores ownership, and loses any edits",
                "keeps the old values",
            ],
            Self::Removed => ["puts the field back"; 3],
            Self::Shared => [
                "fails once EKS changes the value",
                "succeeds",
                "keeps the old value once EKS changes it",
            ],
            Self::Unmanaged => [
                "fails if EKS starts to set it",
                "loses the edit if EKS starts to set it",
                "keeps the edit",
            ],
        }
    }
}

#[derive(Debug, Clone)]
pub struct Drift {
    pub object: ObjectRef,
    pub finding: Finding,
    pub kind: Kind,
    pub is_certain: bool,
    pub is_eks: bool,
    /// Who holds the field now, and when that manager last wrote.
    pub manager: Option<String>,
    pub time: Option<Timestamp>,
    /// Whole values, less anything secret. The owner's is known only with the ledger.
    pub before: Option<String>,
    pub after: String,
}

impl Drift {
    /// The line that EKS prints for a conflict.
    pub fn line(&self) -> String {
        format!(
            "{} - {}",
            crate::render::names::as_eks_prints(&self.object),
            self.finding.printed_path()
        )
    }

    pub fn certainty(&self) -> &'static str {
        if self.is_certain { "certain" } else { "likely" }
    }

    pub fn history(&self) -> String {
        let verb = match self.kind {
            Kind::Conflict => "taken",
            Kind::Stripped => "stripped",
            Kind::Removed => "removed",
            Kind::Shared => "also held",
            Kind::Unmanaged => "set",
        };
        let by = self
            .manager
            .as_ref()
            .map(|manager| format!(" by {manager}"));
        format!(
            "{verb}{}{}",
            by.unwrap_or_default(),
            self.time
                .map(|time| format!(" at {time}"))
                .unwrap_or_default()
        )
    }
}

const UNKNOWN: &str = "(unknown)";

pub fn find(
    target: &ObjectRef,
    object: &Object,
    record: Option<&Record>,
    policy: &Policy,
    now: Timestamp,
) -> Result<Vec<Drift>, Unreadable> {
    let record = record
        .map(|record| record.caught_up(object, policy))
        .transpose()?
        .flatten();
    let releases = Releases::in_force([object], now);
    let mut all = Vec::new();
    for owner in policy.owners_of(target) {
        let mut stake = Stake::new(owner, target, object);
        stake.gather(object, record.as_deref(), &releases)?;
        let others: Vec<&Claim> = object
            .claims
            .iter()
            .filter(|claim| !owner.has_manager(&claim.manager))
            .collect();
        let mut search = Search {
            stake: &stake,
            values: Cursor::new(object.json),
            found: Vec::new(),
        };
        let is_known = owner.is_eks()
            && addons::catalogue().addon_with(target).is_some()
            && !releases.void("eks", None);
        if object.was_stripped() && stake.claims.is_empty() && (is_known || !stake.taken.is_empty())
        {
            search.stripped();
        } else if !stake.is_empty() {
            let saw_everything = record.as_deref().is_some_and(|it| {
                it.baselines_of(owner)
                    .next()
                    .is_some_and(|it| it.is_complete)
            });
            search.held_by_others(&others, saw_everything)?;
        }
        search.remembered(&others, object.was_stripped());
        all.append(&mut search.found);
    }
    let scales = Scales::new(policy, target, None, false, now);
    let mut all: Vec<Drift> = all
        .into_iter()
        .filter_map(|it| {
            Some(Drift {
                finding: scales.weigh(it.finding)?.finding,
                ..it
            })
        })
        .collect();
    all.sort_by(|a, b| (a.kind, &a.finding.path).cmp(&(b.kind, &b.finding.path)));
    Ok(all)
}

struct Search<'s> {
    stake: &'s Stake<'s>,
    values: Cursor<'s>,
    found: Vec<Drift>,
}

impl Search<'_> {
    fn add(
        &mut self,
        kind: Kind,
        is_certain: bool,
        path: &Path,
        holder: Option<&Claim>,
        before: Option<&Remembered>,
    ) {
        let now = self.values.at(path);
        let (rule, severity) = match kind {
            Kind::Shared => (Rule::SharedField, Severity::Advice),
            Kind::Unmanaged => (Rule::UnmanagedSetting, Severity::Advice),
            _ if path.is(&REPLICAS) => (
                Rule::Replicas,
                Severity::violation_if(now.value().and_then(Json::as_i64) == Some(0)),
            ),
            _ => (Rule::OwnedField, Severity::Violation),
        };
        let document = before.and_then(Remembered::document);
        let old = before.map_or(
            if kind == Kind::Unmanaged {
                values::UNSET
            } else {
                UNKNOWN
            },
            Remembered::spell,
        );
        let edit = Edit {
            path,
            old,
            before: document.as_ref().map(|it| it.root()),
            new: &now,
        };
        let mut finding = self
            .stake
            .field_finding(rule, severity, edit, &mut self.values);
        let manager = holder.map(|claim| brief(&claim.manager, 128));
        match kind {
            Kind::Shared => {
                finding.what = format!(
                    "{path} is also held by \"{}\"",
                    manager.as_deref().unwrap_or_default()
                );
                finding.fix = match self.stake.owner.is_eks() {
                    true => {
                        format!(
                            "drop the stale claim with the patch that `fieldguard fix {}` prints",
                            finding.addon
                        )
                    }
                    false => "leave the field out of that manager's next apply".to_owned(),
                };
                finding.withdraw_offers();
                finding.values = None;
            }
            Kind::Unmanaged if finding.offers.is_empty() => return,
            // Writing an autoscaler's present count into the configuration would pin it.
            _ if rule == Rule::Replicas
                && (finding.is_violation()
                    || !manager.as_ref().is_some_and(|it| it.starts_with("kubectl"))) =>
            {
                finding.withdraw_offers();
                finding.fix = "if an autoscaler sets this, update with resolveConflicts PRESERVE, or use the add-on's own scaling keys".to_owned();
            }
            _ => {}
        }
        self.found.push(Drift {
            manager,
            time: holder.and_then(|claim| claim.time),
            before: before.map(|it| it.spell().to_owned()),
            after: values::spell(path, &now),
            ..self.drift(finding, kind, is_certain)
        });
    }

    fn drift(&self, finding: Finding, kind: Kind, is_certain: bool) -> Drift {
        let (object, is_eks) = (self.stake.target.clone(), self.stake.owner.is_eks());
        Drift {
            object,
            finding,
            kind,
            is_certain,
            is_eks,
            manager: None,
            time: None,
            before: None,
            after: String::new(),
        }
    }

    fn stripped(&mut self) {
        let finding = self.stake.finding(
            Rule::OwnershipTamper,
            Severity::Violation,
            "managedFields were stripped".to_owned(),
        );
        let fix = "save any hand edits in the add-on's configuration values, then update it once with resolveConflicts OVERWRITE";
        let finding = finding
            .at(Path::of_fields(&["metadata", "managedFields"]))
            .explained("the owner's next apply conflicts", fix);
        self.found
            .push(self.drift(finding, Kind::Stripped, !self.stake.taken.is_empty()));
    }

    /// What the ledger says was taken.
    fn remembered(&mut self, others: &[&Claim], was_stripped: bool) {
        let mut holders = Holders::new(others.iter().copied());
        let mut whole_items: HashSet<&[Element]> = HashSet::new();
        for field in &self.stake.taken {
            let (path, now) = (&field.path, self.values.at(&field.path));
            if is_server_kept(path) || path.lineage().any(|above| whole_items.contains(above)) {
                continue;
            }
            let holder = holders.holder_of(path);
            let is_leaf = field.value != Remembered::Parent;
            let kind = match now {
                _ if field.value.matches(&now) => {
                    let member = Member {
                        path: path.clone(),
                        is_leaf,
                    };
                    Some(Kind::Shared).filter(|_| {
                        holder.is_some() && !was_stripped && can_conflict(&member, &now)
                    })
                }
                _ if !is_leaf => path
                    .is_item()
                    .then(|| whole_items.insert(&path.0))
                    .map(|_| {
                        if now.is_absent() {
                            Kind::Removed
                        } else {
                            Kind::Conflict
                        }
                    }),
                Slot::Absent => Some(Kind::Removed),
                _ => Some(Kind::Conflict).filter(|_| !holders.hold_inside(path)),
            };
            if let Some(kind) = kind {
                self.add(kind, true, path, holder, Some(&field.value));
            }
        }
    }

    /// What `managedFields` alone show, which is all there is for edits older than the ledger.
    fn held_by_others(
        &mut self,
        others: &[&Claim],
        saw_everything: bool,
    ) -> Result<(), Unreadable> {
        let remembered: HashSet<&Path> = self.stake.taken.iter().map(|field| &field.path).collect();
        let mut owner = self.stake.holders();
        let mut owner_sets: Vec<SetCursor> = self
            .stake
            .claims
            .iter()
            .map(|claim| SetCursor::new(claim.fields))
            .collect();
        let mut seen = HashSet::new();
        for claim in others {
            let members = claim.fields.members()?;
            let own_items: HashSet<&[Element]> = members
                .iter()
                .filter(|it| it.path.is_item())
                .map(|it| it.path.0.as_slice())
                .collect();
            for member in members.iter().filter(|it| {
                it.is_leaf && !remembered.contains(&it.path) && !is_server_kept(&it.path)
            }) {
                let (path, value) = (&member.path, self.values.at(&member.path));
                let item = path.lineage().rfind(|above| {
                    above.len() < path.0.len() && matches!(above.last(), Some(Element::Key(_)))
                });
                let owners_part = item.and_then(|item| {
                    owner_sets
                        .iter_mut()
                        .find_map(|set| set.at(item))
                        .filter(|set| set.is_member())
                });
                let has_key = self.stake.settings().is_some_and(|settings| {
                    settings.covering(path).iter().any(|it| it.has_own_key())
                });
                let verdict = match item.zip(owners_part) {
                    _ if value.is_repeated() && !saw_everything => Some((Kind::Conflict, false)),
                    _ if !can_conflict(member, &value) => None,
                    _ if owner.holder_of(path).is_some() => Some((Kind::Shared, true)),
                    Some((item, part))
                        if is_hollow(item, part)?
                            || path.0[item.len()..] == [Element::Field("image".into())] =>
                    {
                        Some((Kind::Conflict, true))
                    }
                    _ if saw_everything => {
                        (has_key && !path.is(&REPLICAS)).then_some((Kind::Unmanaged, true))
                    }
                    Some(_) => Some((Kind::Conflict, false)),
                    // Taking a variable's value leaves its name with the owner, so a whole one was added.
                    None if has_key && item.is_some_and(|item| own_items.contains(item)) => {
                        Some((Kind::Unmanaged, false))
                    }
                    None => has_key.then_some((Kind::Conflict, false)),
                };
                if let Some((kind, is_certain)) =
                    verdict.filter(|(kind, _)| *kind == Kind::Shared || seen.insert(path.clone()))
                {
                    self.add(kind, is_certain, path, Some(claim), None);
                }
            }
        }
        Ok(())
    }
}

/// Whether the owner holds nothing of an item but its name. No owner applies that, so the rest was taken.
fn is_hollow(item: &[Element], part: Set) -> Result<bool, Unreadable> {
    Ok(part
        .members()?
        .iter()
        .all(|member| Path([item, &member.path.0].concat()).is_key_field()))
}
