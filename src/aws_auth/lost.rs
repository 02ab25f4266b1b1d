//! The access that a later version of aws-auth takes away.

use std::collections::HashSet;

use super::checks::could_be_exempt;
use super::difference::{Altered, Difference};
use super::mapping::{MASTERS, Mapping, NODE_PROXIER, NODES, WINDOWS_PROXY};
use super::names::is_garbled;
use super::problem::{Problem, ProblemKind};
use super::reading::Reading;
use super::setup::AccessSetup;
use crate::text::spelling::nearest_within;

/// A group that is all but spelt as one of these is a typo.
const BUILT_IN_GROUPS: [&str; 5] = [
    MASTERS,
    NODES,
    "system:bootstrappers",
    NODE_PROXIER,
    WINDOWS_PROXY,
];

/// A mapping that is dropped or weakened.
#[derive(Debug, Clone)]
pub struct LostMapping {
    /// If it is weakened, this leaves out any value that was misread.
    pub before: Mapping,
    /// None if it is dropped.
    pub after: Option<Mapping>,
}

/// The worst that follows from a lost mapping.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    NodesCutOff,
    /// The mapping still has a node's username, but of another form.
    NodesRenamed,
    /// Windows nodes stay Ready, and lose Services and DNS.
    WindowsNetworking,
    NoSignIn,
    /// The principal can still sign in, and loses only what RBAC binds to the lost names.
    FewerRights,
}

/// Groups that are several run together, each with the id of its mapping.
struct FoldedGroups<'r>(HashSet<(String, &'r str)>);

impl LostMapping {
    /// Dropped ones first. A mapping that an access entry stands in for is no loss.
    pub fn all_between(old: &Reading, new: &Reading, setup: AccessSetup) -> Vec<Self> {
        let difference = Difference::between(&old.access(), &new.access());
        let folded = FoldedGroups::new(old);
        let dropped = difference.lost.into_iter().map(|before| Self {
            before,
            after: None,
        });
        let if_weakened = |Altered { mut before, after }| {
            if mends_username(&before, &after) {
                before.username = after.username.clone();
            }
            Self::if_weakened(without_misread(before, &after, &folded), after)
        };
        let weakened = difference.altered.into_iter().filter_map(if_weakened);
        let all = dropped.chain(weakened);
        all.filter(|lost| !setup.is_migrated(&lost.before))
            .collect()
    }

    /// What someone who signs in through the mapping with this id loses. They may have their rights
    /// through a username that is reserved or does not suit a node, so mending that is a loss too.
    pub fn for_its_user(id: &str, old: &Reading, new: &Reading) -> Option<Self> {
        let before = old.access().remove(id)?.clone();
        let Some(after) = new.access().remove(id).cloned() else {
            return Some(Self {
                before,
                after: None,
            });
        };
        Self::if_weakened(
            without_misread(before, &after, &FoldedGroups::new(old)),
            after,
        )
    }

    pub fn if_weakened(before: Mapping, after: Mapping) -> Option<Self> {
        before.is_weakened_by(&after).then_some(Self {
            before,
            after: Some(after),
        })
    }

    pub fn is_dropped(&self) -> bool {
        self.after.is_none()
    }

    pub fn lost_groups(&self) -> Vec<&String> {
        let is_kept = |group: &String| {
            let after = self.after.as_ref();
            after.is_some_and(|after| after.groups.contains(group))
        };
        let groups = self.before.groups.iter();
        groups.filter(|group| !is_kept(group)).collect()
    }

    pub fn lost_username(&self) -> Option<&str> {
        let username = &self.before.username;
        let after = self.after.as_ref();
        let is_kept = after.is_some_and(|after| after.username == *username);
        (!is_kept && !username.is_empty()).then_some(username)
    }

    pub fn effect(&self) -> Effect {
        let before = &self.before;
        let Some(after) = &self.after else {
            return if before.is_node() {
                Effect::NodesCutOff
            } else {
                Effect::NoSignIn
            };
        };
        let leaves_nodes = before.is_node() && !after.is_node();
        if leaves_nodes || (before.lets_nodes_join() && !after.lets_nodes_join()) {
            Effect::NodesCutOff
        } else if before.lets_nodes_join() && self.lost_username().is_some() {
            Effect::NodesRenamed
        } else if before.is_node()
            && self
                .lost_groups()
                .iter()
                .any(|group| *group == WINDOWS_PROXY)
        {
            Effect::WindowsNetworking
        } else {
            Effect::FewerRights
        }
    }
}

impl<'r> FoldedGroups<'r> {
    fn new(reading: &'r Reading) -> Self {
        let with_id = |problem: &'r Problem| match &problem.kind {
            ProblemKind::FoldedGroups(group) => Some((problem.mapping_id()?, group.as_str())),
            _ => None,
        };
        Self(reading.problems.iter().filter_map(with_id).collect())
    }
}

/// Whether the username had to change, though it worked as one.
fn mends_username(before: &Mapping, after: &Mapping) -> bool {
    let was_no_nodes = before.is_node() && !before.lets_nodes_join();
    (was_no_nodes && after.lets_nodes_join()) || could_be_exempt(&before.username)
}

/// Takes out the values that were faults themselves, since mending one must change it. Every other
/// value of the mapping counts, whatever else the write mends.
fn without_misread(mut before: Mapping, after: &Mapping, folded: &FoldedGroups) -> Mapping {
    let id = before.id();
    let mut newly_built_in = Vec::from(BUILT_IN_GROUPS);
    newly_built_in.retain(|group| after.groups.contains(*group) && !before.groups.contains(*group));
    let is_misread = |group: &str| {
        let is_respelt = nearest_within(2, group, newly_built_in.iter().copied()).is_some();
        is_respelt || is_garbled(group) || folded.0.contains(&(id.clone(), group))
    };
    before.groups.retain(|group| !is_misread(group));
    if is_garbled(&before.username) {
        before.username = after.username.clone();
    }
    before
}
