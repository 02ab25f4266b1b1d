//! Patterns whose only wildcard is `*`.

/// Matches a pattern whose only wildcard is `*`.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = text
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(last))
    else {
        return false;
    };
    middle
        .split('*')
        .try_fold(between, |rest, part| Some(rest.split_once(part)?.1))
        .is_some()
}

pub fn any_glob(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| glob(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn star_is_the_only_wildcard() {
        for (pattern, text, matches) in [
            ("a*", "a", true),
            ("*", "", true),
            ("a*b*c", "a-b-b-c", true),
            ("a*a", "a", false),
            ("a?", "ab", false),
            ("[a]", "a", false),
            ("*b*b*", "ab", false),
        ] {
            assert_eq!(glob(pattern, text), matches, "{pattern} on {text}");
        }
    }
}
