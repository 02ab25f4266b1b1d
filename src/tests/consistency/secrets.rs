//! What keeps a value from getting past the redaction.

use std::time::Instant;

use super::layers::{assert_never_in, files_with, source_folder};
use crate::k8s::secret::redact_text;

/// A finding can then hold a field's value only as a `FieldValue`, which is redacted when it is made.
#[test]
fn no_finding_holds_a_part_of_an_object() {
    for raw in [
        "Json<",
        "Slot<",
        "Object<",
        "StoredObject",
        "serde_json",
        "Remembered,",
        "Remembered>",
    ] {
        assert_never_in("engine/finding", raw);
    }
}

#[test]
fn no_output_reads_a_field_from_an_object_or_the_ledger() {
    for raw in [
        "Json<",
        "Slot",
        "Cursor",
        "with_object",
        "StoredObject",
        "ledger::Remembered",
        ".records",
    ] {
        assert_never_in("render", raw);
    }
}

/// `fix` prints them all, since the update needs them, and `explain` leaves the secret ones out itself.
#[test]
fn other_outputs_get_configuration_values_only_through_public_offers() {
    for file in files_with(".offers", &source_folder().join("render")) {
        let is_fix = file.parent().is_some_and(|folder| folder.ends_with("fix"));
        assert!(is_fix || file.ends_with("explain.rs"), "{file:?}");
    }
}

#[test]
fn the_time_to_redact_grows_linearly_with_the_text() {
    let units = [
        "a",
        "a ",
        " ",
        "a://",
        "://a:@",
        "pass=",
        "pass: ",
        "pass:\n",
        "x pass:\r",
        "name: ",
        "value: name: pass ",
        "pass=[",
        "--a\n",
        "a\"",
        "\n",
        "-----BEGIN ",
    ];
    for unit in units {
        let [short, long] = [20_000, 200_000].map(|times| {
            let text = format!("token={}", unit.repeat(times));
            let started = Instant::now();
            redact_text(&text);
            redact_text(&text["token=".len()..]);
            started.elapsed()
        });
        assert!(long < short * 50, "{unit:?}: {short:?}, then {long:?}");
    }
}
