//! Which ARNs a caller's canonical ARN can ever equal.

use super::mapping::Mapping;
use crate::policy::AuthKey;

pub(super) const PARTITIONS: [&str; 8] = [
    "aws",
    "aws-cn",
    "aws-us-gov",
    "aws-iso",
    "aws-iso-b",
    "aws-iso-e",
    "aws-iso-f",
    "aws-eusc",
];

/// Why a mapping matches no caller.
#[derive(Debug, Clone, PartialEq)]
pub enum ArnError {
    /// The canonical ARN of a role has no path.
    RoleWithPath {
        without_path: String,
    },
    /// The ARN names one session of this role.
    Session {
        role: String,
    },
    InstanceProfile,
    Group,
    Wildcard,
    Malformed,
    /// An entry of `mapAccounts` that is not 12 digits.
    NotAnAccount,
}

/// The parts of `arn:PARTITION:SERVICE::ACCOUNT:RESOURCE`. IAM and STS have no region.
pub(super) struct Arn<'a> {
    pub partition: &'a str,
    service: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let parts: Vec<&str> = text.splitn(6, ':').collect();
        let &[prefix, partition, service, "", account, resource] = parts.as_slice() else {
            return None;
        };
        let is_known_partition = PARTITIONS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(partition));
        let is_valid =
            prefix.eq_ignore_ascii_case("arn") && is_known_partition && is_account(account);
        is_valid.then_some(Self {
            partition,
            service,
            account,
            resource,
        })
    }

    /// None unless it is a role's.
    pub fn role_name(&self) -> Option<&'a str> {
        let (resource_type, path_and_name) = self.resource.split_once('/')?;
        let name = path_and_name.rsplit('/').next()?;
        resource_type.eq_ignore_ascii_case("role").then_some(name)
    }

    /// aws-auth takes any case. IAM wants lower case in all but the path and the name.
    pub fn as_iam_spells_it(&self) -> String {
        let type_end = self.resource.find('/').unwrap_or(self.resource.len());
        let (resource_type, path_and_name) = self.resource.split_at(type_end);
        let start = format!(
            "arn:{}:iam::{}:{resource_type}",
            self.partition, self.account
        );
        start.to_lowercase() + path_and_name
    }

    /// The ARN of the role with this name in the same account.
    fn role(&self, name: &str) -> String {
        format!("arn:{}:iam::{}:role/{name}", self.partition, self.account)
    }

    fn error(&self) -> Option<ArnError> {
        let service = self.service.to_ascii_lowercase();
        let mut steps = self.resource.split('/');
        let resource_type = steps.next().unwrap_or_default().to_ascii_lowercase();
        let path_and_name: Vec<&str> = steps.collect();
        match (
            service.as_str(),
            resource_type.as_str(),
            path_and_name.as_slice(),
        ) {
            ("iam", "root", []) => None,
            ("iam", "role", [name]) if is_name(name) => None,
            ("iam", "user", [.., name]) if is_name(name) => None,
            ("sts", "federated-user", [name]) if is_name(name) => None,
            ("iam", "role", [.., name]) if is_name(name) => Some(ArnError::RoleWithPath {
                without_path: self.role(name),
            }),
            ("sts", "assumed-role" | "role", [name, ..]) => Some(ArnError::Session {
                role: self.role(name),
            }),
            ("iam", "instance-profile", _) => Some(ArnError::InstanceProfile),
            ("iam", "group", _) => Some(ArnError::Group),
            _ => Some(ArnError::Malformed),
        }
    }
}

/// An id that is equal for every spelling of a role's or a user's ARN: in any case, and with or
/// without its path. IAM keeps names unique in an account whatever their paths.
pub fn principal_id(arn: &str) -> String {
    let arn = arn.to_lowercase();
    let Some((start, path_and_name)) = arn.split_once('/') else {
        return arn;
    };
    let name = path_and_name.rsplit('/').next().unwrap_or(path_and_name);
    format!("{start}/{name}")
}

/// The role or the user behind a username that is an ARN, as EKS gives one by default.
pub fn find_role_or_user(username: &str) -> Option<String> {
    match Arn::parse(username)?.error() {
        Some(ArnError::Session { role }) => Some(role),
        None | Some(ArnError::RoleWithPath { .. }) => Some(principal_id(username)),
        Some(_) => None,
    }
}

pub(super) fn is_account(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether IAM takes this as the name of a role or a user.
pub(super) fn is_name(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_+=,.@-".contains(&byte);
    !text.is_empty() && text.bytes().all(is_allowed)
}

/// Why this mapping can never match, if so.
pub(super) fn find_error(mapping: &Mapping) -> Option<ArnError> {
    if mapping.key == AuthKey::Accounts {
        return (!is_account(&mapping.arn)).then_some(ArnError::NotAnAccount);
    }
    if mapping.arn.contains('*') {
        return Some(ArnError::Wildcard);
    }
    match Arn::parse(&mapping.arn) {
        Some(arn) => arn.error(),
        None => Some(ArnError::Malformed),
    }
}
