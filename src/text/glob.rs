//! Patterns whose only wildcard is `*`.

/// Whether the pattern matches all of the text.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between_ends = text
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_suffix(suffix));
    let Some(mut unmatched) = between_ends else {
        return false;
    };
    // Taking each part at its first place leaves the most room for those after it.
    for part in middle.split('*') {
        match unmatched.split_once(part) {
            Some((_, after)) => unmatched = after,
            None => return false,
        }
    }
    true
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
