//! Faults in the text of aws-auth.

use super::Message;
use crate::aws_auth::problem::{
    DropCause, EntryPart, LossCause, ManifestError, NameProblem, Winner,
};
use crate::aws_auth::{
    ArnError, Problem, ProblemKind, TEMPLATES, YamlKind, arn_field, entry_fields,
};
use crate::policy::AuthKey;
use crate::render::names;
use crate::text::printable::brief;

const GIVES_NO_ACCESS: &str = "it would give nobody access";

pub fn describe(problem: &Problem) -> Message {
    let mut words = describe_problem(problem);
    let line = problem
        .line()
        .map(|line| format!(" line {line}"))
        .unwrap_or_default();
    words.what = format!("{}{line}: {}", brief(&problem.key, 60), words.what);
    words
}

fn describe_problem(problem: &Problem) -> Message {
    // A misspelt key has no entries, so the default is never shown.
    let key = problem.key.parse().unwrap_or(AuthKey::Roles);
    let arn = problem.arn.as_deref().unwrap_or_default();
    let principal = if key == AuthKey::Accounts {
        names::account(arn)
    } else {
        names::arn(arn)
    };
    let in_entry = |mut words: Message| {
        words.what += &format!(" (entry for {principal})");
        words
    };
    match &problem.kind {
        ProblemKind::MisspeltKey { meant } => Message::from_parts(
            format!("the authenticator reads only `{meant}`, spelled exactly so"),
            "every mapping under this key would be ignored",
            format!("rename the key to `{meant}`"),
        ),
        ProblemKind::InBinaryData => Message::from_parts(
            "this key is under binaryData",
            "the authenticator reads only data",
            "save the file as UTF-8 and put it under data",
        ),
        ProblemKind::KeyLost(cause) => key_lost(key, cause),
        ProblemKind::RestIgnored => Message::from_parts(
            "the list has already ended here, at a `[]`, a `---` or a change of indentation",
            "the authenticator would silently ignore everything from this line on",
            "join the entries into one list, all indented alike",
        ),
        ProblemKind::EntryDropped(cause) => entry_dropped(key, cause),
        ProblemKind::WrongType { part, found } => in_entry(wrong_type(key, *part, *found)),
        ProblemKind::FoldedGroups(group) => in_entry(Message::from_parts(
            format!(
                "a dash indented too far makes one group of {:?}",
                brief(group, 80)
            ),
            "the mapping would get none of those groups",
            "indent every group's dash alike",
        )),
        ProblemKind::UnknownField { name, meant } => in_entry(unknown_field(key, name, *meant)),
        ProblemKind::FieldReplaced {
            field,
            lost,
            by_merge: true,
        } => {
            let lost = lost_value(field, lost.as_deref());
            in_entry(Message::from_parts(
                format!("`<<` comes after {field} and replaces {lost}"),
                format!("{lost} would be silently lost"),
                "move `<<` to the top of the entry",
            ))
        }
        ProblemKind::FieldReplaced {
            field,
            lost,
            by_merge: false,
        } => {
            let lost = lost_value(field, lost.as_deref());
            in_entry(Message::from_parts(
                format!("{field} is given a second time, replacing {lost}"),
                format!("{lost} would be silently lost"),
                "start each mapping with its own `- `",
            ))
        }
        ProblemKind::NeverMatches(kind) => never_matches(&principal, kind),
        ProblemKind::Placeholder {
            text,
            keeps_nodes_out,
        } => Message::from_parts(
            format!(
                "{:?} is a placeholder that was never filled in",
                brief(text, 160)
            ),
            if *keeps_nodes_out {
                "no node mapping would be in effect, so no node could join"
            } else {
                "the authenticator would use it as written, so the mapping would not work"
            },
            "put the real value in its place, or render the template first",
        ),
        ProblemKind::Shadowed {
            key, line, winner, ..
        } => Message::from_parts(
            format!("{principal} is mapped again, differently, at {key} line {line}"),
            impact_of_shadowing(arn, winner),
            "keep one entry for the ARN, with all its groups",
        ),
        ProblemKind::ReservedUsername(username) => Message::from_parts(
            format!(
                "{principal} is mapped to the reserved username {:?}",
                brief(username, 80)
            ),
            "it could look like EKS or a built-in controller, whose writes are never checked",
            "give it a username with a prefix of your own, such as `admin:{{SessionName}}`",
        ),
        ProblemKind::OddName { name, oddity } => odd_name(&principal, name, *oddity),
        ProblemKind::InManifest(kind) => in_manifest(kind),
    }
}

/// Words that complete "this is ...".
fn name_for(kind: YamlKind) -> &'static str {
    match kind {
        YamlKind::Null => "nothing",
        YamlKind::Boolean => "a boolean",
        YamlKind::Number | YamlKind::NotFinite => "a number",
        YamlKind::Text => "text",
        YamlKind::List => "a list",
        YamlKind::Map => "a map",
    }
}

fn key_lost(key: AuthKey, cause: &LossCause) -> Message {
    let what = match cause {
        LossCause::Syntax(message) => message.clone(),
        LossCause::TooLong { limit_bytes } => {
            format!("longer than the limit of {} MiB", limit_bytes >> 20)
        }
        LossCause::MostlyAliases => {
            "nearly all of it comes from aliases, which the authenticator refuses".to_owned()
        }
        LossCause::NotAList { found, hint } => {
            let hint = hint.unwrap_or("each entry starts with `- `");
            format!("this is {} where a list belongs ({hint})", name_for(*found))
        }
    };
    Message::from_parts(
        what,
        format!("the authenticator would lose every mapping in {key}"),
        "fix that line, and check the file with `fieldguard aws-auth lint -f FILE`",
    )
}

fn entry_dropped(key: AuthKey, cause: &DropCause) -> Message {
    const DROPPED: &str = "the authenticator would drop the entry";
    const MAP_SSO_ROLE: &str =
        "map the permission set's role by its ARN, without the path: role/AWSReservedSSO_NAME_ID";
    let field = arn_field(key);
    let the_entry = |mentioned: &Option<String>| match mentioned {
        Some(arn) => format!("the entry for {}", names::arn(arn)),
        None => "the entry".to_owned(),
    };
    match cause {
        DropCause::NoArn { mentioned } => Message::from_parts(
            format!("{} has no {field}", the_entry(mentioned)),
            DROPPED,
            "give it one: mapRoles takes `rolearn`, and mapUsers takes `userarn`",
        ),
        DropCause::ArnAndSso { mentioned } => Message::from_parts(
            format!("{} has both rolearn and sso", the_entry(mentioned)),
            DROPPED,
            "remove `sso`",
        ),
        DropCause::NotAMap {
            found: YamlKind::List,
            mentioned,
        } => Message::from_parts(
            format!("{} is a list inside the list", the_entry(mentioned)),
            DROPPED,
            "remove the extra dash; in Terraform, join the lists with concat() or flatten()",
        ),
        DropCause::NotAMap { found, mentioned } => Message::from_parts(
            format!(
                "{} is {}, not a map",
                the_entry(mentioned),
                name_for(*found)
            ),
            DROPPED,
            format!("write it as `- {field}: ARN`, with username and groups below"),
        ),
        DropCause::IncompleteSso => Message::from_parts(
            "`sso` needs a permissionSetName and a quoted 12-digit accountID",
            DROPPED,
            MAP_SSO_ROLE,
        ),
        DropCause::Sso => Message::from_parts(
            "an `sso` entry matches only behind an alpha feature gate",
            GIVES_NO_ACCESS,
            MAP_SSO_ROLE,
        ),
        DropCause::NotAnAccount { found } => Message::from_parts(
            format!("this entry is {}, not an account number", name_for(*found)),
            "the authenticator would drop it",
            "list bare account numbers, such as `- \"111122223333\"`",
        ),
    }
}

fn wrong_type(key: AuthKey, part: EntryPart, found: YamlKind) -> Message {
    let name = match part {
        EntryPart::Arn => arn_field(key),
        EntryPart::Username => "username",
        EntryPart::Groups => "groups",
        EntryPart::OneGroup => "a group",
    };
    let fix = match (part, found) {
        (EntryPart::Groups, _) => "write groups as a list, each on a line that starts with `- `",
        (_, YamlKind::Map) => "remove the space after the colon, or put the value in quotes",
        (_, YamlKind::List) => "give one value, not a list",
        _ => "put the value in quotes",
    };
    Message::from_parts(
        format!("{name} reads as {}", name_for(found)),
        format!("the authenticator would keep the mapping with {name} empty"),
        fix,
    )
}

fn unknown_field(key: AuthKey, name: &str, meant: Option<&str>) -> Message {
    let fix = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("remove it; an entry has {}", entry_fields(key).join(", ")),
    };
    Message::from_parts(
        format!("unknown field {:?}", brief(name, 40)),
        "the authenticator ignores it",
        fix,
    )
}

fn lost_value(field: &str, text: Option<&str>) -> String {
    text.map_or_else(|| format!("the first {field}"), |text| brief(text, 160))
}

fn never_matches(principal: &str, kind: &ArnError) -> Message {
    let because = |cause: &str, fix: &str| {
        Message::from_parts(
            format!("{principal} {cause}, so it never matches"),
            GIVES_NO_ACCESS,
            fix,
        )
    };
    match kind {
        ArnError::RoleWithPath { without_path } => because(
            "has a path",
            &format!("write it without the path: {}", names::arn(without_path)),
        ),
        ArnError::Session { role } => because(
            "is a session, not a role",
            &format!("map the role: {}", names::arn(role)),
        ),
        ArnError::InstanceProfile => {
            because("is an instance profile", "map the role inside the profile")
        }
        ArnError::Group => because(
            "is an IAM group",
            "map each user, or a role that the group may assume",
        ),
        ArnError::Wildcard => because("has a wildcard", "list each ARN in full"),
        ArnError::Malformed => because(
            "is not an IAM ARN",
            "write it as arn:PARTITION:iam::ACCOUNT:role/NAME",
        ),
        ArnError::NotAnAccount => because(
            "is not 12 digits",
            "give one 12-digit account number on each line",
        ),
    }
}

fn impact_of_shadowing(arn: &str, winner: &Winner) -> String {
    match winner {
        Winner::Random => {
            "the two differ only in case, so either may win at each sign-in".to_owned()
        }
        Winner::Other { groups } => format!(
            "only that entry counts, so {} would get groups [{}]",
            names::resource(arn),
            brief(&groups.join(","), 80)
        ),
    }
}

fn odd_name(principal: &str, name: &str, oddity: NameProblem) -> Message {
    let has = |oddity: &str| format!("{principal} has {oddity}: \"{}\"", brief(name, 80));
    match oddity {
        NameProblem::UnknownTemplate => Message::from_parts(
            has("an unknown template"),
            "it would be used as written",
            format!("use one of {}", TEMPLATES.join(", ")),
        ),
        NameProblem::Pasted => Message::from_parts(
            has("a stray space or curly quote"),
            "no binding would match it",
            "type the name again",
        ),
        NameProblem::NotANode => Message::from_parts(
            has("a username that a node cannot have"),
            "its nodes could not join",
            "use `system:node:{{EC2PrivateDNSName}}`, or `system:node:{{SessionName}}` for Fargate \
             and hybrid nodes",
        ),
    }
}

fn in_manifest(kind: &ManifestError) -> Message {
    match kind {
        ManifestError::NotText(found) => Message::from_parts(
            format!(
                "the value is {}, but a ConfigMap holds only text",
                name_for(*found)
            ),
            "the API server would refuse the manifest",
            "put `|` after the key's colon",
        ),
        ManifestError::Repeated { first_line } => Message::from_parts(
            format!("the key was already given at line {first_line}"),
            "only the last one would count",
            "join the two lists",
        ),
        ManifestError::OutsideData => Message::from_parts(
            "the key is not under `data`",
            "its mappings would never reach the cluster",
            "indent it under `data:`",
        ),
    }
}
