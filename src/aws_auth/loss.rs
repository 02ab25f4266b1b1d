//! What a principal loses when one way to sign in takes the place of another.

use super::access_entry::Grants;
use super::entry_type::EntryType;
use super::facts::RoleUser;
use super::sign_in::SignIn;

/// Access that a principal had, and no longer has.
#[derive(Debug, Clone)]
pub struct AccessLoss {
    pub before: SignIn,
    /// None if it can no longer sign in.
    pub after: Option<SignIn>,
    pub lost: Lost,
}

/// The part of its access that a principal loses. Its variants' names are in the fingerprints that users
/// keep.
#[derive(Debug, Clone, PartialEq, strum::IntoStaticStr)]
pub enum Lost {
    Everything,
    /// It signs in as another kind of user. An entry of one of these types would be right.
    Type(Vec<EntryType>),
    Grants(Grants),
}

impl AccessLoss {
    /// None if nothing is lost. `users` are the node groups and Fargate profiles that use the role.
    pub fn between(before: SignIn, after: Option<SignIn>, users: &[RoleUser]) -> Option<Self> {
        let lost = match &after {
            None => Lost::Everything,
            Some(after) => match find_lost_type(&before, after, users) {
                Some(wanted) => Lost::Type(wanted),
                None => Lost::Grants(find_lost_grants(&before, after)?),
            },
        };
        Some(Self {
            before,
            after,
            lost,
        })
    }

    /// Whether nodes that signed in as the principal no longer can.
    pub fn cuts_off_nodes(&self) -> bool {
        self.before.is_for_nodes() && !matches!(self.lost, Lost::Grants(_))
    }

    /// Whether only the username changes, for a principal that has rights besides. AWS advises letting
    /// EKS pick the username, and few bindings name one.
    pub fn is_only_of_username(&self) -> bool {
        let is_bare = |grants: &Grants| grants.groups.is_empty() && grants.policies.is_empty();
        matches!(&self.lost, Lost::Grants(lost) if is_bare(lost))
            && self
                .after
                .as_ref()
                .and_then(SignIn::grants)
                .is_some_and(|kept| !is_bare(&kept))
    }
}

/// The types that would be right, if `after` is not one of them or a mapping to match.
fn find_lost_type(before: &SignIn, after: &SignIn, users: &[RoleUser]) -> Option<Vec<EntryType>> {
    let is_kept = match (before, after) {
        (SignIn::Mapping(mapping), SignIn::Entry(entry)) => {
            let fits = mapping.is_for_account() || entry.entry_type.fits(mapping, users);
            return (!fits).then(|| EntryType::candidates_for(mapping, users));
        }
        (SignIn::Entry(old), SignIn::Entry(new)) => {
            let is_repair = !old.entry_type.serves(users) && new.entry_type.serves(users);
            !old.is_for_nodes() || is_repair || new.entry_type.covers(&old.entry_type)
        }
        (SignIn::Entry(entry), SignIn::Mapping(mapping)) => {
            !entry.is_for_nodes() || entry.entry_type.is_given_by(mapping)
        }
        (SignIn::Mapping(_), SignIn::Mapping(_)) => true,
    };
    match before {
        SignIn::Entry(entry) if !is_kept => Some(vec![entry.entry_type.clone()]),
        SignIn::Entry(_) | SignIn::Mapping(_) => None,
    }
}

fn find_lost_grants(before: &SignIn, after: &SignIn) -> Option<Grants> {
    // EKS sets all that an entry for nodes gives.
    if matches!(before, SignIn::Entry(entry) if entry.is_for_nodes()) || after.is_administrator() {
        return None;
    }
    let (mut lost, kept) = (before.grants()?, after.grants()?);
    lost.groups.retain(|group| match after {
        SignIn::Entry(entry) if entry.is_for_nodes() => !entry.entry_type.gives_group(group),
        SignIn::Entry(_) | SignIn::Mapping(_) => !kept.groups.contains(group),
    });
    lost.policies
        .retain(|policy, scope| !kept.allows(policy, scope));
    lost.username.take_if(|name| {
        after.is_for_nodes() || kept.username.as_ref().is_none_or(|kept| kept == name)
    });
    (lost != Grants::default()).then_some(lost)
}
