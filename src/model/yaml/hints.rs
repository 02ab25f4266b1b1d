//! Hints about stray characters.

/// A parser often notices such a character only on the next line.
pub fn stray_character_near(source: &str, line: usize) -> Option<(usize, &'static str)> {
    [line, line.saturating_sub(1)]
        .into_iter()
        .find_map(|line| Some((line, stray_character(source, line)?)))
}

/// Names a character on this line that looks like a space, or like nothing, and is neither.
pub fn stray_character(source: &str, line: usize) -> Option<&'static str> {
    let text = source.lines().nth(line.checked_sub(1)?)?;
    if line > 1 && text.starts_with('\u{feff}') {
        return Some("starts with a byte-order mark, as joining two files leaves");
    }
    if text.contains(":\u{a0}") {
        return Some("a no-break space follows the colon, as pasting from a web page leaves");
    }
    let indent = text
        .chars()
        .take_while(|it| it.is_whitespace() || *it == '-');
    indent
        .filter(|it| !matches!(it, ' ' | '-'))
        .map(|it| if it == '\t' { TAB } else { ODD_SPACE })
        .next()
}

const TAB: &str = "indented with a tab, where YAML allows only spaces";
const ODD_SPACE: &str = "indented with a no-break space, as pasting from a web page leaves";
