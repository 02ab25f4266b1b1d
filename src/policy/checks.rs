//! Entries that parse but cannot be what their author meant.

use super::Policy;
use crate::addons::Catalogue;
use crate::k8s::kinds::Kind;
use crate::text::spelling::nearest_within;

/// What is wrong with one entry of the policy.
#[derive(Debug, thiserror::Error)]
pub(super) enum EntryError {
    #[error("this entry would ignore everything; give a kind, name, paths or keys")]
    IgnoresEverything,
    #[error("this exemption names nobody; give users or groups")]
    ExemptsNobody,
    #[error("an owner needs a preset, or a name of its own; eks is built in")]
    UnnamedOwner,
    #[error("two owners have this name")]
    RepeatedOwner,
    #[error("an owner needs a preset, or managers and the users who may write for it")]
    IncompleteOwner,
    #[error("{0} are never guarded, since the cluster cannot run without writing them")]
    NeverGuarded(String),
    #[error("an entry of awsAuth.keys needs managers, users or both")]
    EmptyPin,
    #[error(
        "`{0}` can match no mapping; give an ARN that names the role or user, such as \
         arn:aws:iam::*:role/admin, or an account's number"
    )]
    NotAnArn(String),
    #[error("unknown add-on `{given}`; did you mean `{meant}`?")]
    MisspeltAddon { given: String, meant: String },
    #[error("in a values file, this key belongs under `policy`")]
    OutsidePolicy,
    #[error("unknown key; did you mean `policy`?")]
    MisspeltPolicy,
}

/// A mistake, and where it is.
pub(super) struct PlacedError {
    /// Keys and list positions, from the top of the file.
    pub place: Vec<String>,
    pub error: EntryError,
}

impl EntryError {
    pub fn at(self, place: &[&str]) -> PlacedError {
        PlacedError {
            place: place.iter().map(|step| (*step).to_owned()).collect(),
            error: self,
        }
    }
}

pub(super) fn find_errors(policy: &Policy, catalogue: &Catalogue) -> Vec<PlacedError> {
    let mut errors = Vec::new();
    check_exceptions(policy, &mut errors);
    check_owners(policy, &mut errors);
    check_resources(policy, &mut errors);
    check_pins(policy, &mut errors);
    check_protected(policy, &mut errors);
    check_addon_names(policy, catalogue, &mut errors);
    errors
}

fn check_exceptions(policy: &Policy, errors: &mut Vec<PlacedError>) {
    for (position, ignore) in policy.ignore.iter().enumerate() {
        if !ignore.names_objects() && !ignore.names_fields() {
            errors.push(EntryError::IgnoresEverything.at(&["ignore", &position.to_string()]));
        }
    }
    for (position, exemption) in policy.exemptions.iter().enumerate() {
        if exemption.users.is_empty() && exemption.groups.is_empty() {
            errors.push(EntryError::ExemptsNobody.at(&["exemptions", &position.to_string()]));
        }
    }
}

fn check_owners(policy: &Policy, errors: &mut Vec<PlacedError>) {
    for (position, owner) in policy.owners.iter().enumerate() {
        let earlier_owners = &policy.owners[..position];
        let error = if owner.name.is_empty() || owner.is_eks() {
            EntryError::UnnamedOwner
        } else if earlier_owners
            .iter()
            .any(|earlier| earlier.name == owner.name)
        {
            EntryError::RepeatedOwner
        } else if owner.managers.is_empty()
            || (owner.users.is_empty() && !owner.is_known_by_manager)
        {
            EntryError::IncompleteOwner
        } else {
            continue;
        };
        errors.push(error.at(&["owners", &position.to_string()]));
    }
}

fn check_resources(policy: &Policy, errors: &mut Vec<PlacedError>) {
    for (position, resource) in policy.resources.iter().enumerate() {
        let mut never_guarded = Kind::never_guarded().iter();
        if let Some(kind) = never_guarded.find(|kind| resource.stands_for(kind)) {
            let place = ["resources", &position.to_string()];
            errors.push(EntryError::NeverGuarded(kind.plural.clone()).at(&place));
        }
    }
}

fn check_pins(policy: &Policy, errors: &mut Vec<PlacedError>) {
    for (key, pin) in &policy.aws_auth.keys {
        if pin.managers.is_none() && pin.users.is_none() {
            errors.push(EntryError::EmptyPin.at(&["awsAuth", "keys", key.name()]));
        }
    }
}

/// A pattern that protects nothing would be found out only in the outage.
fn check_protected(policy: &Policy, errors: &mut Vec<PlacedError>) {
    for (position, pattern) in policy.aws_auth.protect.iter().enumerate() {
        if !could_match_a_mapping(&pattern.to_lowercase()) {
            let place = ["awsAuth", "protect", &position.to_string()];
            errors.push(EntryError::NotAnArn(pattern.clone()).at(&place));
        }
    }
}

pub(super) fn could_match_a_mapping(pattern: &str) -> bool {
    let start = pattern.split('*').next().unwrap_or_default();
    let is_arn = start.starts_with("arn:") || "arn:".starts_with(start);
    let is_account = start.bytes().all(|byte| byte.is_ascii_digit());
    // Callers are matched by their role's name, never by its path, a session or an instance profile.
    let is_of_session = pattern.contains(":sts::") && pattern.contains("role/");
    let role = pattern.split_once(":role/").map(|(_, role)| role);
    let picks_by_path = role.is_some_and(|role| role.ends_with("/*"));
    let is_never_matched = is_of_session
        || picks_by_path
        || pattern.contains(":assumed-role/")
        || pattern.contains(":instance-profile/");
    let is_plain = pattern.bytes().all(|byte| byte.is_ascii_graphic());
    !pattern.is_empty() && is_plain && (is_arn || is_account) && !is_never_matched
}

/// Any add-on may be named, so only a near miss of a known one is a mistake.
fn check_addon_names(policy: &Policy, catalogue: &Catalogue, errors: &mut Vec<PlacedError>) {
    for name in policy.addons.keys() {
        let is_owner = policy.owners.iter().any(|owner| owner.name == *name);
        if let Some(meant) = nearest_within(1, name, catalogue.group_names())
            && meant != name
            && !is_owner
        {
            let error = EntryError::MisspeltAddon {
                given: name.clone(),
                meant: meant.to_owned(),
            };
            errors.push(error.at(&["addons", name]));
        }
    }
}
