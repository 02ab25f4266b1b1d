//! One key's text, from bytes to a list of entries.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::go_yaml::{self, Kind};
use super::{AuthKey, Mapping, Problem, Reading, entry};
use crate::model::rule::Rule;
use crate::model::yaml::{self, Node, Position, Size};

/// Twice what a ConfigMap can hold.
const MAX_BYTES: usize = 2 << 20;
/// A full ConfigMap of mappings has about 100,000 values.
const MAX_EXPANDED: Size = Size {
    nodes: 250_000,
    bytes: 4 << 20,
};

const MAX_PROBLEMS: usize = 10_000;

pub(super) fn is_blank(source: &str) -> bool {
    matches!(source.trim(), "" | "``" | "\"\"" | "''")
}

pub(super) fn read_key(key: AuthKey, source: &str, reading: &mut Reading) {
    reading.keys.insert(key);
    if is_blank(source) {
        return;
    }
    let mut reader = yaml::Reader::new(source, MAX_EXPANDED);
    match first_list(key, source, &mut reader) {
        Ok((entries, problems)) => {
            reading.entries.extend(entries);
            reading.problems.extend(problems);
        }
        Err(error) => {
            let effect = format!(
                "the authenticator would lose every mapping in {}",
                key.name()
            );
            let fix = "mend that line, and check the file with `fieldguard aws-auth lint -f FILE`";
            let words = [&*error.problem, &effect, fix];
            reading.unreadable.insert(key);
            reading.problems.push(
                Problem::new(Rule::AwsAuthInvalid, key.name(), "unreadable".into(), words)
                    .at(error.at),
            );
            return;
        }
    }
    if let Some(at) = ignored_rest(&mut reader) {
        let words = [
            "the list has already ended here, at a `[]`, a `---` or a change of indentation",
            "the authenticator would silently ignore everything from this line on",
            "join the entries into one list, all indented alike",
        ];
        let ignored = source
            .lines()
            .skip(at.line - 1)
            .filter(|line| line.to_ascii_lowercase().contains("arn:"))
            .count();
        for _ in 0..ignored.clamp(1, 100) {
            reading.problems.push(
                Problem::new(
                    Rule::AwsAuthInvalid,
                    key.name(),
                    "ignored rest".into(),
                    words,
                )
                .at(at),
            );
        }
    }
}

type Decoded = (Vec<Mapping>, Vec<Problem>);

/// The first document, which must be a list or empty. Go reads no further.
fn first_list(
    key: AuthKey,
    source: &str,
    reader: &mut yaml::Reader,
) -> Result<Decoded, yaml::Error> {
    let fail = |at: Position, problem: String| Err(yaml::Error { at, problem });
    if source.len() > MAX_BYTES {
        return fail(
            Position { line: 1, column: 1 },
            format!("longer than the limit of {} MiB", MAX_BYTES >> 20),
        );
    }
    let (mut entries, mut problems) = (Vec::new(), Vec::new());
    let mut decode = |item: Rc<Node>| {
        entries.extend(match key {
            AuthKey::Accounts => account(&item, &mut problems),
            _ => go_yaml::check(&item).map(|()| entry::read(key, &item, &mut problems))?,
        });
        // Each problem is a few hundred bytes, and two bytes of text can make one.
        problems.truncate(MAX_PROBLEMS);
        Ok(None)
    };
    let Some(root) = reader.next_document_with(&mut decode)? else {
        return Ok(Decoded::default());
    };
    if reader.is_mostly_aliases() {
        return fail(
            root.at,
            "nearly all of it comes from aliases, which Go refuses".to_owned(),
        );
    }
    if key != AuthKey::Accounts {
        go_yaml::check(&root)?;
    }
    match go_yaml::kind_of(&root) {
        Kind::List | Kind::Null => Ok((entries, problems)),
        other => {
            let hint = yaml::stray_character(source, root.at.line)
                .unwrap_or("each entry starts with `- `");
            fail(
                root.at,
                format!("this is {} where a list belongs ({hint})", other.name()),
            )
        }
    }
}

fn ignored_rest(reader: &mut yaml::Reader) -> Option<Position> {
    loop {
        match reader.next_document() {
            Ok(None) => return None,
            Ok(Some(node)) if go_yaml::kind_of(&node) == Kind::Null => {}
            Ok(Some(node)) => return Some(node.at),
            Err(error) => return Some(error.at),
        }
    }
}

/// Accounts are decoded straight into strings, so an unquoted number keeps its digits.
fn account(item: &Node, problems: &mut Vec<Problem>) -> Option<Mapping> {
    let key = AuthKey::Accounts;
    let kind = go_yaml::kind_of(item);
    if let Some(account) = go_yaml::text_of(item).filter(|_| kind != Kind::Null) {
        return Some(Mapping {
            key,
            arn: account.into(),
            username: String::new(),
            groups: BTreeSet::new(),
            at: item.at,
        });
    }
    let what = format!("this entry is {}, not an account number", kind.name());
    let words = [
        &*what,
        "the authenticator would drop it",
        "list bare account numbers, such as `- \"111122223333\"`",
    ];
    problems.push(
        Problem::new(
            Rule::AwsAuthInvalid,
            key.name(),
            go_yaml::fingerprint(item),
            words,
        )
        .at(item.at),
    );
    None
}
