//! Usernames and groups that cannot be what was meant.

use crate::text::printable::is_unprintable;

/// What the authenticator fills in, in a username or a group.
pub const TEMPLATES: [&str; 5] = [
    "{{EC2PrivateDNSName}}",
    "{{AccountID}}",
    "{{SessionName}}",
    "{{SessionNameRaw}}",
    "{{AccessKeyID}}",
];

const CURLY_QUOTES: [char; 4] = ['“', '”', '‘', '’'];
pub(super) const NODE_PREFIX: &str = "system:node:";

/// Whether this name is surely a slip, so that nobody has bound anything to it. An apostrophe inside
/// a name may be meant.
pub(super) fn is_garbled(name: &str) -> bool {
    has_unknown_template(name) || has_stray_space(name) || name.trim_matches(CURLY_QUOTES) != name
}

/// Whether this username can come out as a node's, whose name is a host's.
pub(super) fn could_name_a_node(username: &str) -> bool {
    let Some(host) = username.strip_prefix(NODE_PREFIX) else {
        return false;
    };
    let is_allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte);
    !host.is_empty() && without_templates(host).bytes().all(is_allowed)
}

pub(super) fn has_unknown_template(name: &str) -> bool {
    name.contains("{{") && without_templates(name).contains("{{")
}

fn without_templates(name: &str) -> String {
    let mut rest = name.to_owned();
    for template in TEMPLATES {
        rest = rest.replace(template, "");
    }
    rest
}

pub(super) fn looks_pasted(name: &str) -> bool {
    has_stray_space(name) || name.contains(CURLY_QUOTES)
}

fn has_stray_space(name: &str) -> bool {
    name.trim() != name || name.contains(is_unprintable)
}
