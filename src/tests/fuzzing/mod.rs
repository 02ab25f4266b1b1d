//! Every reader of outside input, with the properties that must hold for any bytes. The fuzzer in
//! `tests/fuzz` and the seeded tests drive the same functions.

mod changes;
mod logs;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde_json::Value;
use strum::VariantNames;

pub use self::changes::changes;
pub use self::logs::{audit_log, conflict_message};
use crate::addons::Catalogue;
use crate::aws_auth::Reading;
use crate::aws_auth::access_entries::Plan;
use crate::commands::aws_auth::lint::{Lint, ManifestInFile};
use crate::engine::Context;
use crate::engine::judge::judge;
use crate::k8s::fieldpath::{Cursor, Diff, Path, Set, SetCursor};
use crate::k8s::object::Object;
use crate::k8s::write::{Operation, Write};
use crate::ledger::{Ledger, Record};
use crate::policy::{AuthKey, Mode, Policy};
use crate::render::answer::Answer;
use crate::render::finding::Message;
use crate::sources::file::TextFile;
use crate::sources::manifests;
use crate::sources::review::Review;
use crate::text::glob::glob;
use crate::text::json::Document;

// Made once, since the fuzzer runs millions of inputs.
static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);
static ENFORCE: LazyLock<Policy> = LazyLock::new(|| Policy {
    mode: Mode::Enforce,
    ..Policy::default()
});

fn context(ledger: Option<&Ledger>) -> Context<'_> {
    Context {
        policy: &ENFORCE,
        catalogue: &CATALOGUE,
        ledger,
        aws_access: None,
        now: Timestamp::UNIX_EPOCH,
    }
}

/// The JSON reader agrees with serde_json, and any review gets an answer that the API server takes.
pub fn review(bytes: &[u8]) {
    let Ok(text) = std::str::from_utf8(bytes) else {
        return;
    };
    let parsed = Document::parse(text);
    if let Ok(reference) = serde_json::from_str::<Value>(text) {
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
        serde_json::from_str::<IgnoredAny>(text).is_ok(),
        "invalid JSON was accepted"
    );

    let Ok(review) = Review::read(document.root()) else {
        return;
    };
    for ledger in [None, ledger_that_saw_the_result(&review.write).as_ref()] {
        let verdict = judge(&review.write, context(ledger));
        let answer = Answer::new(&review.write, &verdict, &ENFORCE).to_review(&review.uid);
        check_answer(&answer, &review.uid);
    }
}

/// A ledger that saw the new object first makes the old one look like drift.
fn ledger_that_saw_the_result(write: &Write) -> Option<Ledger> {
    let Operation::Update { new, .. } = write.operation else {
        return None;
    };
    let record = Record::after(None, &write.target, &Object::read(new).ok()?, &ENFORCE).ok()??;
    let mut ledger = Ledger::default();
    ledger.records.insert(
        write.object_uid().unwrap_or_default().into_owned(),
        record.into(),
    );
    Some(ledger)
}

fn check_answer(answer: &str, uid: &str) {
    let answer: Value = serde_json::from_str(answer).expect("the answer is JSON");
    let response = &answer["response"];
    assert_eq!(response["uid"], uid);
    for warning in response["warnings"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        assert!(warning.starts_with("fieldguard:"));
        assert!(warning.len() <= 256);
        assert!(!warning.contains(char::is_control));
    }
    let denial = response["status"]["message"].as_str().unwrap_or_default();
    assert!(!denial.contains(|character: char| character.is_control() && character != '\n'));
}

/// Takes `[SET, OLD, NEW]`. Only what differs is a change.
pub fn fields(bytes: &[u8]) {
    let Ok(text) = std::str::from_utf8(bytes) else {
        return;
    };
    let Ok(document) = Document::parse(text) else {
        return;
    };
    let [set, old, new] = document.root().items().collect::<Vec<_>>()[..] else {
        return;
    };
    let Ok(set) = Set::new(set) else { return };
    // These may fail, and must not panic.
    let _ = set.check(2);
    let Ok(members) = set.members() else { return };
    let mut values = Cursor::new(old);
    let mut nodes = SetCursor::new(set);
    for member in &members {
        let _ = member.path.to_string();
        values.at(&member.path);
        nodes.at(&member.path.0);
    }
    assert!(
        Diff::between(old, old)
            .changes(set)
            .expect("the set was read")
            .is_empty()
    );
    for change in Diff::between(old, new)
        .changes(set)
        .expect("the set was read")
    {
        assert!(!change.old.equals(&change.new));
    }
}

/// Takes the text of a key, and also that of a file of manifests.
pub fn aws_auth(bytes: &[u8]) {
    let Ok(text) = std::str::from_utf8(bytes) else {
        return;
    };
    let reading = Reading::from_data(AuthKey::VARIANTS.iter().map(|key| (key, text)));
    assert!(reading.problems_not_in(&reading).is_empty());
    assert!(
        reading
            .unreadable_keys
            .iter()
            .all(|key| reading.access_in(*key).is_empty())
    );
    Plan::new(&reading, None);

    let file = TextFile {
        name: String::new(),
        text: text.to_owned(),
    };
    let manifests = manifests::find(&file).unwrap_or_default().into_iter();
    let manifests: Vec<_> = manifests
        .map(|manifest| ManifestInFile {
            file: String::new(),
            manifest,
        })
        .collect();
    for located in Lint::new(&manifests, None, context(None))
        .expect("a manifest is readable")
        .findings
    {
        assert!(located.at.line > 0);
        assert!(!Message::new(&located.finding).fix.is_empty());
    }
}

/// Takes a pattern and a path, on two lines.
pub fn patterns(bytes: &[u8]) {
    let Ok(text) = std::str::from_utf8(bytes) else {
        return;
    };
    let Some((pattern, printed)) = text.split_once('\n') else {
        return;
    };
    assert_eq!(
        glob(pattern, printed),
        slow_glob(pattern.as_bytes(), printed.as_bytes())
    );
    if let Some(path) = Path::parse(printed) {
        path.is_covered_by(pattern);
        assert!(path.is_covered_by(&path.to_string()));
    }
}

/// For each byte of the pattern in turn, works out which starts of the text match so far.
fn slow_glob(pattern: &[u8], text: &[u8]) -> bool {
    let mut matches_start: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for &wanted in pattern {
        let goes_on = |length: usize| match wanted {
            b'*' => matches_start[..=length].contains(&true),
            _ => length > 0 && matches_start[length - 1] && text[length - 1] == wanted,
        };
        matches_start = (0..=text.len()).map(goes_on).collect();
    }
    matches_start[text.len()]
}

/// An error stays on one printable line.
pub fn policy(bytes: &[u8]) {
    if let Err(error) = Policy::parse(bytes, &CATALOGUE) {
        assert!(!error.to_string().contains(char::is_control));
    }
    for flaw in Policy::lint(
        &String::from_utf8_lossy(bytes),
        &CATALOGUE,
        Timestamp::UNIX_EPOCH,
    ) {
        assert!(!flaw.message.contains(char::is_control));
    }
}
