//! The aws-auth ConfigMap as aws-iam-authenticator reads it, and every way in which that is not
//! what was meant.
//!
//! The authority is `pkg/mapper/configmap` in
//! <https://github.com/kubernetes-sigs/aws-iam-authenticator>.

pub mod access_entries;
mod access_entry;
mod arn;
mod author;
mod checks;
mod difference;
mod entry;
mod entry_type;
mod facts;
mod key;
mod loss;
mod lost;
pub mod manifest;
mod mapping;
mod names;
mod placeholder;
pub mod problem;
mod reading;
mod setup;
mod sign_in;
#[cfg(test)]
mod tests;

pub use self::access_entry::{
    ADMIN_POLICY, AccessEntry, Grants, Policies, PolicyScope, StackResource, is_reserved_name,
    policy_name,
};
pub use self::arn::{ArnError, find_role_or_user, principal_id};
pub use self::author::{Author, CLIENT_SIDE_APPLY, ManagerKind};
pub use self::difference::{Altered, Difference};
pub use self::entry::{arn_field, entry_fields};
pub use self::entry_type::EntryType;
pub use self::facts::{AccessFacts, AccessPart, EntryStatus, RoleUser, RoleUserKind};
pub use self::loss::{AccessLoss, Lost};
pub use self::lost::{Effect, LostMapping};
pub use self::mapping::{MASTERS, Mapping, NodeNaming};
pub use self::names::TEMPLATES;
pub use self::problem::{Problem, ProblemKind};
pub use self::reading::{Access, Reading};
pub use self::setup::AccessSetup;
pub use self::sign_in::{ClusterAccess, SignIn};
use crate::k8s::object::ObjectRef;
use crate::text::spelling::nearest_within;
pub use crate::text::yaml::go::GoType as YamlKind;

/// Whether someone may have meant this other ConfigMap to be aws-auth.
pub fn is_look_alike(target: &ObjectRef) -> bool {
    if !target.is_config_map() || target.is_aws_auth() {
        return false;
    }
    let letters = target.name.replace(['-', '.', '_'], "");
    letters.contains("awsauth") || nearest_within(2, &target.name, ["aws-auth"]).is_some()
}
