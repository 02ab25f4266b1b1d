//! Text that a template engine, or a person, was meant to replace.

use super::names::TEMPLATES;

/// How shells, Terraform, Helm, CloudFormation and AWS's own guides mark such a place.
const MARKS: [(&str, &str); 5] = [
    ("${", "}"),
    ("$(", ")"),
    ("{{", "}}"),
    ("<", ">"),
    ("%{", "}"),
];
/// Words that mark a placeholder. They are looked for only in an ARN that could never match, since a
/// real name may have them too.
const WORDS: [&str; 7] = [
    "$",
    "%s",
    "xxxx",
    "replace",
    "changeme",
    "placeholder",
    "your",
];

/// Whether an invalid ARN or account number has a placeholder in it.
pub(super) fn is_in_arn(text: &str) -> bool {
    let is_variables_name = text.chars().any(|letter| letter.is_ascii_uppercase())
        && text
            .chars()
            .all(|letter| letter.is_ascii_uppercase() || "_-".contains(letter));
    let account = text.split(':').nth(4).unwrap_or_default();
    let has_word_for_account = account.chars().any(char::is_alphabetic)
        && account
            .chars()
            .all(|letter| letter.is_ascii_uppercase() || "_-".contains(letter));
    let lower_case = text.to_lowercase();
    has_mark(text)
        || is_variables_name
        || has_word_for_account
        || WORDS.iter().any(|word| lower_case.contains(word))
}

/// Whether a username or a group has a placeholder in it. `{{...}}` there, or `${SessionName}`, is a
/// slip in one of the authenticator's own templates.
pub(super) fn is_in_name(name: &str) -> bool {
    let is_meant = |template: &&str| name.contains(template.trim_matches(['{', '}']));
    let is_markup = name.contains("</");
    has_mark(name) && !is_markup && !name.contains("{{") && !TEMPLATES.iter().any(is_meant)
}

fn has_mark(text: &str) -> bool {
    MARKS.iter().any(|(opening, closing)| {
        let rest = text.split_once(opening);
        rest.is_some_and(|(_, rest)| rest.contains(closing))
    })
}
