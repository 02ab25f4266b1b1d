//! Usernames and groups that cannot be what was meant.

use crate::model::printable::is_unprintable;

/// What the authenticator fills in, in a username or a group.
pub const TEMPLATES: [&str; 5] = [
    "{{EC2PrivateDNSName}}",
    "{{AccountID}}",
    "{{SessionName}}",
    "{{SessionNameRaw}}",
    "{{AccessKeyID}}",
];

/// Whether nothing can be bound to this name as it stands.
pub(super) fn is_garbled(name: &str) -> bool {
    has_unknown_template(name) || looks_pasted(name)
}

pub(super) fn has_unknown_template(name: &str) -> bool {
    if !name.contains("{{") {
        return false;
    }
    let mut rest = name.to_owned();
    for template in TEMPLATES {
        rest = rest.replace(template, "");
    }
    rest.contains("{{")
}

pub(super) fn looks_pasted(name: &str) -> bool {
    name.trim() != name || name.contains(is_unprintable) || name.contains(['“', '”', '‘', '’'])
}
