//! Which values must never be shown or stored.

pub fn looks_secret(name: &str) -> bool {
    let name: String = name
        .chars()
        .filter(|it| !matches!(it, '_' | '-'))
        .map(|it| it.to_ascii_lowercase())
        .collect();
    [
        "token",
        "password",
        "passwd",
        "secret",
        "credential",
        "apikey",
        "accesskey",
        "privatekey",
    ]
    .iter()
    .any(|word| name.contains(word))
}
