//! Why a change of the mode, an access entry or a policy fails, or cannot be judged.

use super::describe::{NAMES_SHOWN, format_address};
use crate::aws_auth::{ADMIN_POLICY, MASTERS};
use crate::commands::check::{
    AccessError, ApplyError, AwsQuestion, CheckedChange, Declaration, DeployTool,
};
use crate::policy::AuthenticationMode;
use crate::render::aws_auth::entry_words::role_users;
use crate::render::prose::list_first;
use crate::render::quote::hcl_string;

pub fn describe_error(error: &AccessError, declaration: &Declaration) -> String {
    match error {
        AccessError::ModeOutOfOrder { from, to } if from > to => {
            format!("The authentication mode is {from}, and EKS never moves it back to {to}. Set it to {from}.")
        }
        AccessError::ModeOutOfOrder { from, to } => format!(
            "The authentication mode is {from}, and EKS moves it one step at a time. Apply {} before {to}.",
            AuthenticationMode::ApiAndConfigMap
        ),
        AccessError::UnknownMode(mode) => format!("{mode} is not an authentication mode. Use CONFIG_MAP, API_AND_CONFIG_MAP or API."),
        AccessError::ModeHasNoEntries => "In authentication mode CONFIG_MAP, EKS refuses access entries and their policies. First \
             change the mode to API_AND_CONFIG_MAP, which cannot be undone."
            .to_owned(),
        AccessError::EntryExists { .. } if declaration.tool == DeployTool::Terraform => format!(
            "The access entry exists already, so the create fails. If another resource manages it, drop this one. Otherwise add the \
             `import` block below to the root module, and give {} all that the entry has now.",
            format_address(declaration)
        ),
        AccessError::EntryExists { .. } => {
            "The access entry exists already, outside this stack, so the create fails. Import it into the stack, or leave it out.".to_owned()
        }
        AccessError::CreatedBeforeDestroyed => "With create_before_destroy, Terraform creates the new entry first, and EKS refuses \
             a second one for the principal. Replace it without that setting."
            .to_owned(),
        AccessError::CreatedTwice => "Another resource creates an entry for the same principal, and EKS takes only one. Merge them.".to_owned(),
        AccessError::WrongArn(Some(arn)) => format!("EKS needs the role's ARN as IAM has it: {arn}"),
        AccessError::WrongArn(None) => "EKS needs the role's ARN with its path, which `aws iam get-role` shows.".to_owned(),
        AccessError::PrincipalRefused => "EKS does not accept a session or a service-linked role \
            as a principal. For nodes it accepts only a role.".to_owned(),
        AccessError::UsernameRefused(name) => format!(
            "EKS refuses the username {name}. It takes only the session's name as a template, and only after a colon."
        ),
        AccessError::OtherType(found) => format!(
            "The access entry exists with type {found}, and a type cannot be changed. Keep that type, or remove the entry in one \
             change and add it again in the next."
        ),
        AccessError::ReservedName(name) if name == MASTERS => {
            format!("EKS refuses the group {MASTERS} in an access entry. Associate {ADMIN_POLICY} \
                on the whole cluster instead.")
        }
        AccessError::ReservedName(name) => format!(
            "EKS refuses the name {name} in an access entry, because of its prefix. For nodes, \
             set the entry's type and no names."
        ),
        AccessError::NodeEntryWithGrants => {
            "An access entry for nodes takes no username, groups or policies, since EKS sets those. Leave them out.".to_owned()
        }
        AccessError::NoEntryForPolicy => "The principal has no access entry, so EKS refuses the policy. Create the entry too.".to_owned(),
    }
}

pub fn describe_question(question: &AwsQuestion) -> String {
    let reason = match question {
        AwsQuestion::Entries(arns) => format!(
            "The result depends on the access entries of {}, which the input does not show",
            list_first(&arns.iter().collect::<Vec<_>>(), NAMES_SHOWN)
        ),
        AwsQuestion::OtherAdministrators => "It takes away the only administrator that the input and aws-auth show".to_owned(),
        AwsQuestion::Mode => "It is safe only if the cluster still reads aws-auth, and the input does not show the mode".to_owned(),
        AwsQuestion::MadeByEks(users) => format!("EKS usually makes the entry for {} itself, and then this create fails", role_users(users)),
        AwsQuestion::PresentEntry => "The input does not show what the entry gives now, and taking that away could lock someone out".to_owned(),
    };
    format!("{reason}. Pass --aws to read that from EKS.")
}

/// Empty unless a plan creates an access entry that exists.
pub fn import_block(outcome: &CheckedChange) -> Vec<String> {
    let declaration = &outcome.declaration;
    let Some(ApplyError::Access(AccessError::EntryExists {
        cluster,
        principal_arn,
    })) = &outcome.failure
    else {
        return Vec::new();
    };
    if declaration.tool != DeployTool::Terraform {
        return Vec::new();
    }
    let cluster = cluster.as_deref().unwrap_or("CLUSTER_NAME");
    let id = if declaration.resource_type.starts_with("awscc_") {
        format!("{principal_arn}|{cluster}")
    } else {
        format!("{cluster}:{principal_arn}")
    };
    vec![
        "import {".to_owned(),
        format!("  to = {}", format_address(declaration)),
        format!("  id = {}", hcl_string(&id)),
        "}".to_owned(),
    ]
}
