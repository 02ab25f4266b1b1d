//! One key's text, from bytes to a list of entries.

use std::rc::Rc;

use super::entry;
use super::mapping::Mapping;
use super::problem::{DropCause, LossCause, Problem, ProblemKind};
use crate::policy::AuthKey;
use crate::text::yaml::go::{self, GoType};
use crate::text::yaml::{self, Node, Position, Size};

/// Twice what a ConfigMap can hold.
const MAX_BYTES: usize = 2 << 20;
/// A full ConfigMap of mappings has about 100,000 values.
const MAX_EXPANDED: Size = Size {
    nodes: 250_000,
    bytes: 4 << 20,
};
/// The limit on one key's problems. Each takes a few hundred bytes, and two bytes of text can make
/// one.
const MAX_PROBLEMS: usize = 10_000;
const MAX_IGNORED_ENTRIES: usize = 100;

/// What the authenticator gets out of a key that it can read.
#[derive(Default)]
pub(super) struct Decoded {
    pub entries: Vec<Mapping>,
    pub problems: Vec<Problem>,
}

/// Where and why it gives up on a key.
pub(super) struct KeyError {
    pub at: Position,
    pub cause: LossCause,
}

impl From<yaml::Error> for KeyError {
    fn from(error: yaml::Error) -> Self {
        Self {
            at: error.at,
            cause: LossCause::Syntax(error.problem),
        }
    }
}

/// The authenticator's own list of what means "no entries".
pub(super) fn is_blank(text: &str) -> bool {
    matches!(text.trim(), "" | "``" | "\"\"" | "''")
}

pub(super) fn read(key: AuthKey, text: &str) -> Result<Decoded, KeyError> {
    if is_blank(text) {
        return Ok(Decoded::default());
    }
    if text.len() > MAX_BYTES {
        return Err(KeyError {
            at: Position { line: 1, column: 1 },
            cause: LossCause::TooLong {
                limit_bytes: MAX_BYTES,
            },
        });
    }
    let mut reader = yaml::Reader::new(text, MAX_EXPANDED);
    let mut decoded = read_first_document(key, text, &mut reader)?;
    if let Some(at) = start_of_ignored_rest(&mut reader) {
        // One problem for each entry there, so that adding another is a new problem.
        let ignored_lines = text.lines().skip(at.line - 1);
        let entries = ignored_lines.filter(|line| line.to_ascii_lowercase().contains("arn:"));
        let copies = entries.count().clamp(1, MAX_IGNORED_ENTRIES);
        let problem = Problem::new(key.name(), ProblemKind::RestIgnored).at(at);
        decoded
            .problems
            .extend(std::iter::repeat_n(problem, copies));
    }
    Ok(decoded)
}

/// Reads the first document, which must be a list or empty. Go reads no further.
fn read_first_document(
    key: AuthKey,
    text: &str,
    reader: &mut yaml::Reader,
) -> Result<Decoded, KeyError> {
    let mut decoded = Decoded::default();
    // Each item is decoded and dropped as it is read, so that a long list is never held whole.
    let mut decode_and_drop = |item: Rc<Node>| decoded.add_item(key, &item).map(|()| None);
    let Some(root) = reader.next_document_with(&mut decode_and_drop)? else {
        return Ok(Decoded::default());
    };
    let lost = |cause: LossCause| Err(KeyError { at: root.at, cause });
    if reader.is_mostly_aliases() {
        return lost(LossCause::MostlyAliases);
    }
    if key != AuthKey::Accounts {
        go::check(&root)?;
    }
    match go::resolve_type(&root) {
        GoType::List | GoType::Null => Ok(decoded),
        found => {
            let hint = yaml::stray_character(text, root.at.line);
            lost(LossCause::NotAList { found, hint })
        }
    }
}

fn start_of_ignored_rest(reader: &mut yaml::Reader) -> Option<Position> {
    loop {
        match reader.next_document() {
            Ok(None) => return None,
            Ok(Some(document)) if go::resolve_type(&document) == GoType::Null => {}
            Ok(Some(document)) => return Some(document.at),
            Err(error) => return Some(error.at),
        }
    }
}

impl Decoded {
    fn add_item(&mut self, key: AuthKey, item: &Node) -> Result<(), yaml::Error> {
        let outcome = if key == AuthKey::Accounts {
            read_account(item).map(|mapping| self.entries.push(mapping))
        } else {
            go::check(item)?;
            entry::read(key, item).map(|entry| {
                self.entries.push(entry.mapping);
                self.problems.extend(entry.problems);
            })
        };
        if let Err(cause) = outcome {
            let problem = Problem::new(key.name(), ProblemKind::EntryDropped(cause)).at(item.at);
            self.problems
                .push(problem.with_content(go::fingerprint(item)));
        }
        self.problems.truncate(MAX_PROBLEMS);
        Ok(())
    }
}

/// Accounts are decoded straight into strings, so an unquoted number keeps its digits.
fn read_account(item: &Node) -> Result<Mapping, DropCause> {
    let found = go::resolve_type(item);
    match go::to_text(item) {
        Some(account) if found != GoType::Null => Ok(Mapping::new(
            AuthKey::Accounts,
            account.into_owned(),
            item.at,
        )),
        _ => Err(DropCause::NotAnAccount { found }),
    }
}
