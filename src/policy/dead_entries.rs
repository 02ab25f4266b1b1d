//! Entries that load, and can never match. They do no harm but to their author's intent, so the guard
//! runs with them.

use jiff::Timestamp;

use super::patterns::{
    check_access_entry, check_field_names, check_group, check_key, check_kind, check_manager,
    check_name, check_namespace, check_path, check_user,
};
use super::rule::Rule;
use super::{Expiry, Ignore, Policy, empty_values};
use crate::addons::Catalogue;
use crate::k8s::kinds::Kind;
use crate::k8s::resource_name::ResourceName;
use crate::text::glob::glob;

/// The kinds of the core group that `resources` can add. Every other needs its group.
const CORE_RESOURCES: [&str; 8] = [
    "endpoints",
    "limitranges",
    "namespaces",
    "persistentvolumeclaims",
    "persistentvolumes",
    "podtemplates",
    "replicationcontrollers",
    "resourcequotas",
];

/// Why an entry matches nothing.
#[derive(Debug, thiserror::Error)]
pub(super) enum NoMatchReason {
    #[error(
        "the value is empty, so this entry matches nothing; give a value, or leave the key out"
    )]
    Empty,
    #[error("no kind is called `{given}`; did you mean `{meant}`?")]
    MisspeltKind { given: String, meant: String },
    #[error("no field is called `{given}`; did you mean `{meant}`?")]
    MisspeltField { given: String, meant: &'static str },
    #[error("`{0}` is never guarded, so there is nothing to ignore")]
    NeverGuarded(String),
    #[error("`{given}` can match no {noun}; `*` is the only wildcard, and {rule}")]
    NoSuchName {
        given: String,
        noun: &'static str,
        rule: &'static str,
    },
    #[error("a {0} has no namespace, so this entry matches nothing")]
    ClusterScoped(String),
    #[error(
        "`{0}` picks an item by its position, and findings name it by its key, as in \
         [name=\"aws-node\"]"
    )]
    Position(String),
    #[error("`{0}` matches no path as findings print it; copy one from `fieldguard scan`")]
    NoSuchPath(String),
    #[error("`{0}` is a group, and belongs under `groups`")]
    GroupAmongUsers(String),
    #[error(
        "`{0}` is a user, and belongs under `users`; the group is system:serviceaccounts:NAMESPACE"
    )]
    UserAmongGroups(String),
    #[error(
        "`{0}` is not a service account; write system:serviceaccount:NAMESPACE:NAME, with * for \
         any name"
    )]
    HalfAnAccount(String),
    #[error("EKS does not say who updates an add-on, so nobody can be exempt from addon-update")]
    RuleWithoutUser,
    #[error("`{0}` can match no mapping; give the ARN of a role or a user, as aws-auth has it")]
    NotAnArn(String),
    #[error("findings on `{given}` use the add-on's name; did you mean `{meant}`?")]
    ObjectForAddon { given: String, meant: String },
    #[error(
        "the core group has no kind with the plural `{0}`; add its group, as `kubectl api-resources \
         -o name` prints it"
    )]
    NoGroup(String),
    #[error("it expired at {0}, and no longer applies")]
    Expired(Timestamp),
}

/// An entry's place, from the top of the policy, and why it is dead.
pub(super) type DeadEntry = (Vec<String>, NoMatchReason);

/// Gathers them for one policy.
#[derive(Default)]
struct Search(Vec<DeadEntry>);

pub(super) fn find(policy: &Policy, catalogue: &Catalogue, now: Timestamp) -> Vec<DeadEntry> {
    let mut search = Search::default();
    for place in empty_values::find(policy) {
        search.one(&place, Some(NoMatchReason::Empty));
    }
    search.each("namespaces", &policy.namespaces, check_namespace);
    for (position, resource) in policy.resources.iter().enumerate() {
        search.one(&format!("resources/{position}"), check_resource(resource));
    }
    for (position, ignore) in policy.ignore.iter().enumerate() {
        search.ignore(&format!("ignore/{position}"), ignore, now);
    }
    for (position, exemption) in policy.exemptions.iter().enumerate() {
        let at = format!("exemptions/{position}");
        search.each(&format!("{at}/users"), &exemption.users, check_user);
        search.each(&format!("{at}/groups"), &exemption.groups, check_group);
        let is_of_addons = exemption
            .rules
            .iter()
            .flatten()
            .any(|rule| *rule == Rule::AddonUpdate);
        search.one(
            &format!("{at}/rules"),
            is_of_addons.then_some(NoMatchReason::RuleWithoutUser),
        );
        search.one(
            &format!("{at}/expires"),
            check_expiry(exemption.expires, now),
        );
    }
    for (position, owner) in policy.owners.iter().enumerate() {
        search.each(
            &format!("owners/{position}/managers"),
            &owner.managers,
            check_manager,
        );
        search.each(
            &format!("owners/{position}/users"),
            &owner.users,
            check_user,
        );
        search.each(
            &format!("owners/{position}/namespaces"),
            owner.namespaces.as_deref().unwrap_or_default(),
            check_namespace,
        );
    }
    let aws_auth = &policy.aws_auth;
    search.each(
        "awsAuth/accessEntries",
        &aws_auth.access_entries,
        check_access_entry,
    );
    search.each("awsAuth/editors", &aws_auth.editors, check_manager);
    for (key, pin) in &aws_auth.keys {
        search.each(
            &format!("awsAuth/keys/{key}/managers"),
            pin.managers(),
            check_manager,
        );
        search.each(
            &format!("awsAuth/keys/{key}/users"),
            pin.users(),
            check_user,
        );
    }
    for name in policy.addons.keys() {
        let is_owner = policy.owners.iter().any(|owner| owner.name == *name);
        if let Some(addon) = catalogue.addon_that_goes_by(name).filter(|_| !is_owner) {
            let reason = NoMatchReason::ObjectForAddon {
                given: name.clone(),
                meant: addon.name.clone(),
            };
            search
                .0
                .push((vec!["addons".to_owned(), name.clone()], reason));
        }
    }
    search.0
}

impl Search {
    /// `place` has a slash between its steps.
    fn one(&mut self, place: &str, reason: Option<NoMatchReason>) {
        let place = place.split('/').map(str::to_owned).collect();
        self.0.extend(reason.map(|reason| (place, reason)));
    }

    fn each(&mut self, list: &str, texts: &[String], judge: fn(&str) -> Option<NoMatchReason>) {
        for (position, text) in texts.iter().enumerate() {
            self.one(&format!("{list}/{position}"), judge(text));
        }
    }

    fn ignore(&mut self, at: &str, ignore: &Ignore, now: Timestamp) {
        self.one(
            &format!("{at}/kind"),
            ignore
                .kind
                .as_deref()
                .filter(|kind| !kind.is_empty())
                .and_then(check_kind),
        );
        self.one(
            &format!("{at}/name"),
            ignore
                .name
                .as_deref()
                .filter(|name| !name.is_empty())
                .and_then(check_name),
        );
        // `*` also matches the objects that have none, and an empty value is reported as such.
        if let Some(namespace) = ignore
            .namespace
            .as_deref()
            .filter(|pattern| !glob(pattern, ""))
        {
            let is_its_kind = |kind: &Kind| {
                ignore
                    .kind
                    .as_ref()
                    .is_some_and(|name| name.eq_ignore_ascii_case(&kind.name))
            };
            let without_namespace = Kind::built_in()
                .into_iter()
                .find(|kind| is_its_kind(kind) && !kind.is_namespaced);
            let reason = without_namespace.map(|kind| NoMatchReason::ClusterScoped(kind.name));
            self.one(
                &format!("{at}/namespace"),
                reason.or(check_namespace(namespace)),
            );
        }
        let paths: Vec<_> = ignore
            .paths
            .iter()
            .flatten()
            .map(|pattern| pattern.0.clone())
            .collect();
        self.each(&format!("{at}/paths"), &paths, check_path);
        // A custom resource may have any field.
        let is_built_in = |name: &String| {
            Kind::built_in()
                .iter()
                .any(|kind| kind.name.eq_ignore_ascii_case(name))
        };
        if ignore.kind.as_ref().is_none_or(is_built_in) {
            self.each(&format!("{at}/paths"), &paths, check_field_names);
        }
        for (name, keys) in [
            ("keys", &ignore.keys),
            ("keyPrefixes", &ignore.key_prefixes),
        ] {
            self.each(
                &format!("{at}/{name}"),
                keys.as_deref().unwrap_or_default(),
                check_key,
            );
        }
        self.one(&format!("{at}/expires"), check_expiry(ignore.expires, now));
    }
}

fn check_resource(resource: &ResourceName) -> Option<NoMatchReason> {
    let is_it = |kind: &Kind| resource.stands_for(kind);
    let is_known = !resource.group.is_empty()
        || CORE_RESOURCES.contains(&resource.name.as_str())
        || Kind::built_in()
            .iter()
            .chain(Kind::never_guarded())
            .any(is_it);
    (!is_known).then(|| NoMatchReason::NoGroup(resource.name.clone()))
}

fn check_expiry(expiry: Option<Expiry>, now: Timestamp) -> Option<NoMatchReason> {
    expiry
        .filter(|expiry| expiry.has_passed(now) && !expiry.is_empty())
        .map(|expiry| NoMatchReason::Expired(expiry.0))
}
