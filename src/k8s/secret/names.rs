//! The names of fields, variables and flags whose values are secret.

use heck::ToSnakeCase;

/// A name is secret if it holds one of these anywhere, whatever its case and separators.
const SECRET_PARTS: [&str; 14] = [
    "token",
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "credential",
    "authorization",
    "apikey",
    "accesskey",
    "privatekey",
    "masterkey",
    "licensekey",
    "encryptionkey",
];
/// A name is secret if it ends in one of these words.
const SECRET_LAST_WORDS: [&str; 8] = ["auth", "cookie", "creds", "pat", "psk", "pw", "salt", "sig"];
/// `X_KEY` is secret unless X is one of these, which make it the key of a map or a public one.
const PLAIN_KEYS: [&str; 15] = [
    "annotation",
    "cache",
    "date",
    "label",
    "log",
    "map",
    "message",
    "partition",
    "public",
    "selector",
    "sort",
    "tag",
    "taint",
    "time",
    "topology",
];
/// The last words of a name that only say how the value is written or which one it is, as in
/// `client-key-data` and `DB_PASS_PROD`. Digits are left out, so `v` stands for `v2`.
const QUALIFIERS: [&str; 20] = [
    "b",
    "base",
    "current",
    "data",
    "dev",
    "hex",
    "json",
    "new",
    "next",
    "old",
    "pem",
    "previous",
    "primary",
    "prod",
    "production",
    "secondary",
    "staging",
    "txt",
    "v",
    "value",
];
/// The last words of a name that make it a setting about a secret, as in `--token-file`.
const SETTINGS: [&str; 10] = [
    "dir", "enabled", "endpoint", "file", "mode", "name", "path", "ref", "ttl", "type",
];

pub fn is_secret_name(name: &str) -> bool {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    let letters: String = letters.map(|letter| letter.to_ascii_lowercase()).collect();
    if SECRET_PARTS.iter().any(|part| letters.contains(part)) {
        // An API group, as in a label's key.
        return !name.contains("authorization.k8s.io");
    }
    // Splitting into words is slow, and most names have none of these.
    let mut telling = SECRET_LAST_WORDS.iter().chain(&["key", "pass"]);
    if !telling.any(|word| letters.contains(word)) {
        return false;
    }
    let snake_case = name.to_snake_case();
    let mut words = snake_case
        .rsplit('_')
        .map(|word| word.trim_end_matches(|letter: char| letter.is_ascii_digit()))
        .filter(|word| !word.is_empty())
        .skip_while(|word| QUALIFIERS.contains(word));
    match words.next().unwrap_or_default() {
        // Alone, it is the key of a toleration or a selector, unless it is a variable.
        "key" => words
            .next()
            .map_or(name == "KEY", |before| !PLAIN_KEYS.contains(&before)),
        "bypass" | "compass" => false,
        last => last.ends_with("pass") || SECRET_LAST_WORDS.contains(&last),
    }
}

/// Whether a name inside a text is that of a secret. A ConfigMap's key `credentials.file` holds the
/// file itself, but the flag `--credentials-file` only says where it is.
pub fn is_secret_setting(name: &str) -> bool {
    let is_about_a_secret = || {
        let snake_case = name.to_snake_case();
        snake_case
            .rsplit('_')
            .next()
            .is_some_and(|last| SETTINGS.contains(&last))
    };
    is_secret_name(name) && !is_about_a_secret()
}
