//! The secrets that a text shows by their names: `name=value`, `name: value` and their like, in a
//! command line, a connection string or a configuration file of any format.
//!
//! In `host=db password=a b port=5432`, the secret is `a b`. Where the end of a value is in doubt,
//! more is hidden and not less. The text is read once, from its start to its end.

use std::ops::Range;

use super::names::{is_secret_name, is_secret_setting};

const NOT_SECRET: [&str; 6] = ["true", "false", "null", "~", "{}", "[]"];

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq)]
enum Separator {
    /// `a=1`, which another such pair may follow on its line.
    Equals,
    /// `a = 1` or `a: 1`, which takes the rest of its line.
    Spaced,
    /// `--a 1`, or a line of two words.
    Space,
    /// `<a>1`.
    Tag,
}

/// A position in the text.
#[derive(Clone, Copy)]
struct Scanner<'t> {
    text: &'t str,
    position: usize,
    line_start: usize,
}

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    let mut scanner = Scanner {
        text,
        position: 0,
        line_start: 0,
    };
    // Set by `name: DB_PASSWORD`, whose secret follows as `value: ...`.
    let mut is_value_secret = false;
    // The last `value: ...`, since its `name` may come after it.
    let mut unnamed_value: Option<(Scanner, Separator, usize)> = None;
    while let Some(name) = scanner.next_name() {
        let Some(separator) = scanner.separator(name.clone()) else {
            continue;
        };
        let column = name.start - scanner.line_start;
        let (before, name) = (&text[..name.start], &text[name]);
        if name == "name" {
            let named = scanner.rest().trim_start_matches(is_quote);
            is_value_secret = is_secret_name(leading_name(named));
            if let Some((mut earlier, separator, column)) =
                unnamed_value.take().filter(|_| is_value_secret)
            {
                earlier.text = before;
                let value = earlier.value(separator, false, column);
                let is_same_item = !earlier.rest().contains(['{', '-']);
                found.extend(is_same_item.then_some(value));
            }
        } else if is_secret_setting(name) || (is_value_secret && name == "value") {
            is_value_secret = name != "value";
            let is_inner_flag = name.starts_with('-') && column > 0;
            let value = scanner.value(separator, is_inner_flag, column);
            if could_be_secret(&text[value.clone()]) {
                found.push(value);
            }
        } else if name == "value" {
            unnamed_value = Some((scanner, separator, column));
        }
    }
}

/// False for a switch, and for a reference to a variable.
pub(super) fn could_be_secret(value: &str) -> bool {
    let variable = value.strip_prefix("$(").or(value.strip_prefix("${"));
    let is_reference =
        variable.is_some_and(|rest| matches!(&rest[leading_name(rest).len()..], ")" | "}"));
    !is_reference
        && !NOT_SECRET
            .iter()
            .any(|word| word.eq_ignore_ascii_case(value))
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '.')
}

/// Whether this is a quote. A backslash counts, for JSON inside a JSON string.
fn is_quote(letter: char) -> bool {
    matches!(letter, '"' | '\'' | '\\')
}

fn is_blank(letter: char) -> bool {
    matches!(letter, ' ' | '\t')
}

fn is_line_break(letter: char) -> bool {
    matches!(letter, '\r' | '\n')
}

pub(super) fn leading_name(text: &str) -> &str {
    &text[..text
        .find(|letter| !is_in_name(letter))
        .unwrap_or(text.len())]
}

/// Whether `rest` starts what comes after an unquoted `a=1`: another pair, a flag, or the end of a
/// string that holds the pair.
fn starts_next_part(rest: &str) -> bool {
    if let Some(after_quote) = rest.strip_prefix('"') {
        return after_quote
            .chars()
            .next()
            .is_none_or(|next| ",}] \r\n".contains(next));
    }
    let Some(next) = rest.strip_prefix([' ', '&', ';', ',']) else {
        return false;
    };
    let name = leading_name(next);
    // Base64 ends in `=` too.
    let value = next[name.len()..].strip_prefix('=');
    let has_value =
        value.is_some_and(|value| value.starts_with(|first| first != '=' && !is_line_break(first)));
    name.starts_with("--") || (!name.is_empty() && has_value)
}

/// Whether a header's name comes next, as in Fluent Bit's `Header` and nginx's `proxy_set_header`.
fn follows_header_directive(before: &str) -> bool {
    let before = before.trim_end_matches(is_blank);
    before.ends_with("Header") || before.ends_with("_header")
}

/// The item that follows in `["--a", "1"]` or in a YAML list, unless that is a flag itself.
fn next_list_item(rest: &str) -> Option<&str> {
    let item = match rest.strip_prefix(',') {
        Some(rest) => Some(rest.trim_start()).filter(|item| item.starts_with(is_quote))?,
        None => rest
            .strip_prefix(is_line_break)?
            .trim_start()
            .strip_prefix("- ")?,
    };
    (!item.trim_start_matches(is_quote).starts_with('-')).then_some(item)
}

impl<'t> Scanner<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.position..]
    }

    /// Moves on to the first character at which `is_end` holds for the rest, and returns what it passed.
    fn take_until(&mut self, is_end: impl Fn(&str) -> bool) -> Range<usize> {
        let start = self.position;
        while let Some(letter) = self.rest().chars().next().filter(|_| !is_end(self.rest())) {
            self.position += letter.len_utf8();
            if is_line_break(letter) {
                self.line_start = self.position;
            }
        }
        start..self.position
    }

    fn next_name(&mut self) -> Option<Range<usize>> {
        self.take_until(|rest| rest.starts_with(is_in_name));
        let start = self.position;
        self.position += leading_name(self.rest()).len();
        (self.position > start).then_some(start..self.position)
    }

    /// Moves on to the value, if the name has one.
    fn separator(&mut self, name: Range<usize>) -> Option<Separator> {
        let rest = self.rest();
        let before = &self.text[self.line_start..name.start];
        let unquoted = rest.trim_start_matches(|letter| is_quote(letter) || letter == ']');
        let next = unquoted.trim_start_matches(is_blank);
        let is_quoted = unquoted.len() < rest.len();
        let is_spaced = next.len() < unquoted.len();
        let starts_line = || before.trim_end_matches(is_blank).is_empty();
        let name = &self.text[name];
        let is_flag = name.starts_with('-') && name.len() > 2;
        let (separator, value) = if let Some(value) = next.strip_prefix('=') {
            let separator = if is_spaced {
                Separator::Spaced
            } else {
                Separator::Equals
            };
            (separator, value.strip_prefix("> ").unwrap_or(value))
        } else if let Some(value) = next.strip_prefix(':') {
            // ARNs, images and addresses have colons too, with nothing around them.
            let is_apart = is_quoted
                || value.starts_with(|first: char| first.is_whitespace() || is_quote(first));
            let is_property = starts_line() && name.to_ascii_lowercase().ends_with("password");
            (is_apart || is_property).then_some((Separator::Spaced, value))?
        } else if let Some(value) = rest.strip_prefix('>').filter(|_| before.ends_with('<')) {
            (Separator::Tag, value)
        } else if let Some(item) = next_list_item(next).filter(|_| is_flag) {
            (Separator::Space, item)
        } else if is_spaced && !is_quoted && follows_header_directive(before) {
            (Separator::Spaced, next)
        } else {
            let has_value = is_spaced
                && !is_quoted
                && ((is_flag && !next.starts_with('-'))
                    || next.starts_with('\'')
                    || (starts_line() && self.ends_line_of_a_file(next)));
            has_value.then_some((Separator::Space, next))?
        };
        self.position = self.text.len() - value.trim_start_matches(is_blank).len();
        Some(separator)
    }

    /// Whether `rest` has one more word on its line, as in Fluent Bit's `HTTP_Passwd x`. In nginx, a
    /// line that ends in `;` has `proxy_pass`.
    fn ends_line_of_a_file(&self, rest: &str) -> bool {
        let word = rest.split(char::is_whitespace).next().unwrap_or_default();
        let after = rest[word.len()..].trim_start_matches(is_blank);
        let ends_line =
            after.starts_with(is_line_break) || (after.is_empty() && self.line_start > 0);
        ends_line && !word.ends_with([';', '{'])
    }

    /// Moves past the value. `column` is that of its name.
    fn value(&mut self, separator: Separator, is_inner_flag: bool, column: usize) -> Range<usize> {
        let rest = self.rest();
        let mut quotes = ["\"\"\"", "\"", "'", "\\\""].into_iter();
        if let Some(quote) = quotes.find(|quote| rest.starts_with(quote)) {
            return self.quoted_value(quote);
        }
        // The names inside a map speak for themselves.
        let map = rest.strip_prefix('{');
        if map.is_some_and(|map| {
            map.starts_with(|first: char| first.is_whitespace() || is_quote(first))
        }) {
            return self.position..self.position;
        }
        let start = self.position;
        if rest.starts_with('[') {
            self.take_until(|rest| rest.starts_with(']'));
        }
        let value = start
            ..self
                .take_until(|rest| {
                    rest.starts_with(is_line_break)
                        || match separator {
                            Separator::Equals => {
                                starts_next_part(rest)
                                    || (is_inner_flag && rest.starts_with(is_blank))
                            }
                            Separator::Spaced => {
                                rest.starts_with(",\"") || rest.starts_with(", \"")
                            }
                            Separator::Space => rest.starts_with(is_blank),
                            Separator::Tag => rest.starts_with("</"),
                        }
                })
                .end;
        let is_block = self.text[value.clone()].starts_with(['|', '>']);
        if separator == Separator::Spaced && self.rest().starts_with(is_line_break) {
            return value.start..self.indented_lines(column, is_block);
        }
        value
    }

    fn quoted_value(&mut self, quote: &str) -> Range<usize> {
        self.position += quote.len();
        let start = self.position;
        loop {
            let end = self
                .take_until(|rest| rest.starts_with(quote) || rest.starts_with('\\'))
                .end;
            let rest = self.rest();
            // YAML writes a quote inside quotes twice.
            let is_escape = !rest.starts_with(quote) || (quote == "'" && rest.starts_with("''"));
            if rest.is_empty() || !is_escape {
                return start..end;
            }
            self.position += rest.chars().take(2).map(char::len_utf8).sum::<usize>();
        }
    }

    /// Moves past the following lines that belong to a YAML value, and returns their end. Outside a
    /// block, the first line with a name of its own ends the value.
    fn indented_lines(&mut self, column: usize, is_block: bool) -> usize {
        loop {
            let next = self.rest().trim_start();
            let gap = &self.rest()[..self.rest().len() - next.len()];
            let indentation = gap.rsplit(is_line_break).next().unwrap_or_default().len();
            let line = next.split(is_line_break).next().unwrap_or_default();
            let is_inside =
                indentation > column || (indentation == column && line.starts_with("- "));
            let has_name = line.contains(": ") || line.ends_with(':') || line.contains(" = ");
            if line.is_empty() || !is_inside || (has_name && !is_block) {
                return self.position;
            }
            self.position += gap.len() + line.len();
        }
    }
}
