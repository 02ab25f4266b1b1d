//! Over random histories of aws-auth, enforce allows no lock-out and refuses no put-back.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::random_aws_auth::{Grant, Grants, MASTERS, NODE_ROLES, PEOPLE, Version};
use super::scene::Scene;
use super::steps::*;

const HISTORIES: u64 = 60;
/// All of them fit into the ledger's history.
const WRITES_IN_EACH: usize = 18;
const PROTECTED: [&str; 2] = ["ops", "karpenter"];
const POLICY: &str = "mode: enforce\nawsAuth: {protect: ['*/ops', '*/karpenter']}";
/// With these on, many a lock-out would be refused for some other reason.
const OTHER_RULES_OFF: &str =
    "rules: {aws-auth-key: disabled, aws-auth-invalid: disabled, aws-auth-entry: disabled}";

/// A cluster, and every version that its aws-auth has had.
struct Cluster {
    scene: Scene,
    versions: Vec<Version>,
}

impl Cluster {
    fn new(policy: &str) -> Self {
        let first = Version::usual();
        Self {
            scene: Scene::without_addons(policy, &[guard_starts(), terraform(first.text())]),
            versions: vec![first],
        }
    }

    fn present(&self) -> &Version {
        self.versions.last().unwrap()
    }

    fn store(&mut self, version: Version, write: &Step) {
        self.scene.tick();
        self.scene.write(write);
        self.versions.push(version);
    }

    /// Often a mend along with other changes, and sometimes an earlier version.
    fn next_version(&self, rng: &mut Rng) -> Version {
        if rng.u8(..6) == 0 {
            return rng.choice(&self.versions).unwrap().clone();
        }
        let mut version = self.present().clone();
        if rng.bool() {
            version.mend(rng);
        }
        for _ in 0..rng.u8(1..=2) {
            version.change(rng);
        }
        version
    }

    /// The present version with one dropped node or protected mapping as it was at first.
    fn with_one_put_back(&self) -> Option<Version> {
        let mut version = self.present().clone();
        let is_listed = |role| version.entries.iter().any(|entry| entry.role == role);
        let is_vital = |role| NODE_ROLES.contains(&role) || PROTECTED.contains(&role);
        let mut first = self.versions[0].entries.iter();
        let dropped = first.find(|entry| is_vital(entry.role) && !is_listed(entry.role))?;
        version.entries.push(dropped.clone());
        (!version.has_tab).then_some(version)
    }

    /// What `next` would take away that must stay.
    fn harm_of(&self, next: &Version, caller: &str) -> Option<&'static str> {
        let before = self.present().grants();
        let after = next.grants();
        let has_nodes = |grants: &Grants| grants.values().any(Grant::lets_nodes_join);
        let loses = |role: &str| match (rights_of(role, &before), rights_of(role, &after)) {
            (Some(before), Some(after)) => !before.is_kept_by(&after),
            (before, _) => before.is_some(),
        };
        if loses(caller) {
            Some("the caller's own access")
        } else if has_nodes(&before) && !has_nodes(&after) {
            Some("the last node mapping")
        } else if PROTECTED
            .iter()
            .any(|role| loses(role) && !self.is_mended(role, &after))
        {
            Some("a protected mapping")
        } else {
            None
        }
    }

    /// Whether the role is mended, though it loses something by that: it regains what an earlier form
    /// had, or it gets the node's username that it lacks.
    fn is_mended(&self, role: &str, next: &Grants) -> bool {
        let present = self.present().grants();
        let (Some(before), Some(after)) = (present.get(role), next.get(role)) else {
            return false;
        };
        let forms = self.versions.iter().map(Version::grants);
        let mut older = forms.filter_map(|mut grants| grants.remove(role));
        let goes_back = older
            .any(|form| form.groups.is_subset(&after.groups) && form.username == after.username);
        let cuts_nodes_off =
            before.lets_nodes_join() && !after.lets_nodes_join() && !after.groups.contains(MASTERS);
        let gets_its_name = before.is_node()
            && !before.lets_nodes_join()
            && after.lets_nodes_join()
            && after.groups.is_superset(&before.groups);
        (goes_back && !after.is_kept_by(before) && !cuts_nodes_off) || gets_its_name
    }
}

/// The creator is an administrator until a mapping names it.
fn rights_of(role: &str, grants: &Grants) -> Option<Grant> {
    let unmapped = (role == "creator").then(|| Grant {
        username: None,
        groups: [MASTERS].into(),
    });
    grants.get(role).cloned().or(unmapped)
}

fn build_write(version: &Version, caller: &str, present: &Version, rng: &mut Rng) -> Step {
    let object = roles(version.text());
    let write = match rng.u8(..6) {
        0 => update("kubectl-edit", &object),
        1 => update("eksctl.exe", &object).unnamed(),
        2 => apply("flux", &object),
        _ => apply("Terraform", &object),
    };
    let rights = rights_of(caller, &present.grants());
    let is_master = rights.is_some_and(|rights| rights.groups.contains(MASTERS));
    let group = if is_master { MASTERS } else { "viewers" };
    write
        .signed_in_as(&format!("role/{caller}"))
        .in_group(group)
}

fn play_history(seed: u64, seen: &mut BTreeMap<&str, usize>) {
    let mut rng = Rng::with_seed(seed);
    let more_policy = if rng.bool() { OTHER_RULES_OFF } else { "" };
    let mut cluster = Cluster::new(&format!("{POLICY}\n{more_policy}"));
    for _ in 0..WRITES_IN_EACH {
        let present = cluster.present().clone();
        // Only someone who can sign in can write.
        let can_write = |role: &&str| rights_of(role, &present.grants()).is_some();
        let caller = rng
            .choice(PEOPLE.into_iter().filter(can_write).collect::<Vec<_>>())
            .unwrap();

        let put_back = cluster.with_one_put_back().filter(|_| rng.u8(..3) == 0);
        let is_put_back = put_back.is_some();
        let next = put_back.unwrap_or_else(|| cluster.next_version(&mut rng));
        let write = build_write(&next, caller, &present, &mut rng);
        let answer = cluster.scene.attempt(&write);

        let story = || {
            format!(
                "seed {seed}, as {caller}\n{present:?}\n{next:?}\n{}",
                answer.said
            )
        };
        let harm = cluster.harm_of(&next, caller);
        assert!(
            answer.is_denied || harm.is_none(),
            "lost {harm:?}: {}",
            story()
        );
        assert!(
            !(answer.is_denied && is_put_back),
            "refused a put-back: {}",
            story()
        );
        let sort = match harm {
            Some(harm) => harm,
            None if is_put_back => "a put-back",
            None if answer.is_denied => "another refusal",
            None => "another allowed write",
        };
        *seen.entry(sort).or_default() += 1;

        // Some get through while the guard is down, and leave something to mend.
        if !answer.is_denied || rng.bool() {
            cluster.store(next, &write);
        }
    }
}

#[test]
fn no_allowed_write_locks_out_and_no_put_back_is_refused() {
    let seed: u64 = std::env::var("FIELDGUARD_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut seen = BTreeMap::new();
    for number in 0..HISTORIES {
        play_history(seed * HISTORIES + number, &mut seen);
    }
    println!("{seen:?}");
    let is_varied = seen.len() == 6 && seen.values().all(|count| *count >= 10);
    assert!(is_varied, "the writes were too alike: {seen:?}");
}
