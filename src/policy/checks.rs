//! Entries that parse but cannot be what their author meant.

use super::{EKS, Policy};
use crate::addons;
use crate::model::spelling::nearest;

/// Where a fault is, as keys and positions from the top of the file, and what it is.
pub(super) type Fault = (Vec<String>, String);

pub(super) fn first_fault(policy: &Policy) -> Option<Fault> {
    let fault = |place: &[&dyn ToString], problem: &str| {
        Some((
            place.iter().map(|step| step.to_string()).collect(),
            problem.to_owned(),
        ))
    };
    for (position, ignore) in policy.ignore.iter().enumerate() {
        if ignore.kind.is_none()
            && ignore.namespace.is_none()
            && ignore.name.is_none()
            && !ignore.names_fields()
        {
            return fault(
                &[&"ignore", &position],
                "this entry would ignore everything; give a kind, name, paths or keys",
            );
        }
    }
    if let Some(position) = policy
        .exemptions
        .iter()
        .position(|it| it.users.is_empty() && it.groups.is_empty())
    {
        return fault(
            &[&"exemptions", &position],
            "this exemption names nobody; give users or groups",
        );
    }
    for (position, owner) in policy.owners.iter().enumerate() {
        let problem = if owner.name.is_empty() || owner.name == EKS.name {
            "an owner needs a name of its own; eks is built in"
        } else if policy.owners[..position]
            .iter()
            .any(|earlier| earlier.name == owner.name)
        {
            "two owners have this name"
        } else if owner.managers.is_empty() || owner.users.is_empty() {
            "an owner needs managers, and the users who may write for it"
        } else {
            continue;
        };
        return fault(&[&"owners", &position], problem);
    }
    if let Some((key, _)) = policy
        .aws_auth
        .keys
        .iter()
        .find(|(_, pin)| pin.managers.is_empty() && pin.users.is_empty())
    {
        return fault(
            &[&"awsAuth", &"keys", &key.name()],
            "a pin needs managers, users or both",
        );
    }
    // Any add-on may be named, so only a near miss of a known one is an error.
    policy
        .addons
        .keys()
        .filter(|name| !policy.owners.iter().any(|owner| owner.name == **name))
        .find_map(|name| {
            let (known, _) = nearest(name, addons::names())
                .filter(|(known, distance)| *distance <= 1 && known != name)?;
            fault(
                &[&"addons", name],
                &format!("unknown add-on `{name}`; did you mean `{known}`?"),
            )
        })
}
