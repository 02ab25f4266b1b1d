//! Every reader of outside input, with the properties that must hold for any bytes.
//! The fuzzer in tests/fuzz and the seeded tests drive the same functions.

#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};
use strum::IntoEnumIterator;

use jiff::Timestamp;
use serde_json::Value;

use crate::aws_auth::{AuthKey, Reading, access_entries, manifest};
use crate::engine::decision::{decide, respond};
use crate::ledger::{Known, Record};
use crate::model::fieldpath::{Cursor, Diff, Path, Set, SetCursor};
use crate::model::glob::glob;
use crate::model::json::Document;
use crate::model::object::Object;
use crate::policy::{Mode, Policy};
use crate::sources::review::Request;

static ENFORCE: LazyLock<Policy> = LazyLock::new(|| Policy {
    mode: Mode::Enforce,
    ..Policy::default()
});

pub fn review(bytes: &[u8]) {
    let Ok(source) = std::str::from_utf8(bytes) else {
        return;
    };
    let parsed = Document::parse(source);
    if let Ok(reference) = serde_json::from_str::<Value>(source) {
        let canonical = parsed
            .as_ref()
            .expect("valid JSON was refused")
            .root()
            .canonical();
        assert_eq!(
            serde_json::from_str::<Value>(&canonical).ok(),
            Some(reference)
        );
    }
    let Ok(document) = parsed else { return };
    assert!(
        serde_json::from_str::<serde::de::IgnoredAny>(source).is_ok(),
        "invalid JSON was accepted"
    );
    let Ok(request) = Request::read(document.root()) else {
        return;
    };
    // A ledger that saw the new object first makes the old one look like drift.
    let seen = request.new.and_then(|new| {
        Record::after(None, &request.target, &Object::read(new).ok()?, &ENFORCE).ok()?
    });
    for known in [
        Known::default(),
        Known {
            record: seen.map(Arc::new),
            ..Known::default()
        },
    ] {
        let verdict = decide(&request, &ENFORCE, &known, Timestamp::UNIX_EPOCH);
        let answer: Value = serde_json::from_str(&respond(&request, &verdict, &ENFORCE))
            .expect("the answer is JSON");
        assert_eq!(answer["response"]["uid"], *request.uid);
        for warning in answer["response"]["warnings"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            assert!(
                warning.starts_with("fieldguard:")
                    && warning.len() <= 256
                    && !warning.contains(char::is_control)
            );
        }
        let message = answer["response"]["status"]["message"]
            .as_str()
            .unwrap_or_default();
        assert!(!message.contains(|it: char| it.is_control() && it != '\n'));
    }
}

/// Takes `[SET, OLD, NEW]`.
pub fn fields(bytes: &[u8]) {
    let Some(document) = std::str::from_utf8(bytes)
        .ok()
        .and_then(|source| Document::parse(source).ok())
    else {
        return;
    };
    let [set, old, new] = document.root().items().collect::<Vec<_>>()[..] else {
        return;
    };
    let Ok(set) = Set::new(set) else { return };
    let (_, Ok(members)) = (set.check(2), set.members()) else {
        return;
    };
    let (mut values, mut nodes) = (Cursor::new(old), SetCursor::new(set));
    for member in &members {
        let _ = (
            member.path.to_string(),
            values.at(&member.path),
            nodes.at(&member.path.0),
        );
    }
    assert!(
        Diff::between(old, old)
            .changes(set)
            .is_ok_and(|found| found.is_empty())
    );
    assert!(
        Diff::between(old, new)
            .changes(set)
            .is_ok_and(|found| found.iter().all(|change| !change.old.equals(&change.new)))
    );
}

pub fn aws_auth(bytes: &[u8]) {
    let Ok(source) = std::str::from_utf8(bytes) else {
        return;
    };
    let reading = Reading::of_data(
        AuthKey::iter().map(|key| (Cow::Borrowed(key.name()), Cow::Borrowed(source))),
    );
    assert!(reading.problems_since(&reading).is_empty());
    assert!(
        reading
            .unreadable
            .iter()
            .all(|key| reading.access_in(*key).is_empty())
    );
    access_entries::plan(&reading);
    for found in manifest::find(source).unwrap_or_default() {
        found
            .reading
            .problems
            .iter()
            .for_each(|problem| assert!(found.locate(&problem.key, problem.at).line > 0));
    }
}

/// Takes a pattern and a path, on two lines.
pub fn patterns(bytes: &[u8]) {
    fn reference(pattern: &[u8], text: &[u8]) -> bool {
        let mut reached: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
        for &wanted in pattern {
            let step = |length: usize| match wanted {
                b'*' => reached[..=length].contains(&true),
                _ => length > 0 && reached[length - 1] && text[length - 1] == wanted,
            };
            reached = (0..=text.len()).map(step).collect();
        }
        reached[text.len()]
    }
    let Some((pattern, printed)) = std::str::from_utf8(bytes)
        .ok()
        .and_then(|source| source.split_once('\n'))
    else {
        return;
    };
    assert_eq!(
        glob(pattern, printed),
        reference(pattern.as_bytes(), printed.as_bytes())
    );
    if let Some(path) = Path::parse(printed) {
        path.is_covered_by(pattern);
        assert!(path.is_covered_by(&path.to_string()));
    }
}

pub fn policy(bytes: &[u8]) {
    if let Err(error) = Policy::parse(bytes, crate::addons::catalogue()) {
        assert!(!error.to_string().contains(char::is_control));
    }
}
