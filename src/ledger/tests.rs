//! What released versions stored still opens, whole, and what the history holds besides data.

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::migration::Migrate;
use super::tally::Tally;
use super::{AuthLedger, FieldHistory, Records, Writer};
use crate::aws_auth::AccessSetup;
use crate::k8s::fieldpath::Path;
use crate::k8s::object::Object;
use crate::k8s::write::User;
use crate::policy::{AuthKey, AwsAuthPolicy};
use crate::text::json::Document;

const FIRST_FORMAT: &str = include_str!("../../tests/fixtures/ledger-v1.json");
const SECOND_FORMAT: &str = include_str!("../../tests/fixtures/ledger-v2.json");
const WITH_SECRETS: &str = include_str!("../../tests/fixtures/ledger-v2-secrets.json");

/// Each document of a fixture whose name passes the test, migrated, and as it was stored.
fn open_with_stored<T: Migrate>(fixture: &str, is_wanted: fn(&str) -> bool) -> Vec<(T, Value)> {
    let fixture: Value = serde_json::from_str(fixture).unwrap();
    let mut documents = Vec::new();
    for config_map in fixture["items"].as_array().unwrap() {
        if !is_wanted(config_map["metadata"]["name"].as_str().unwrap()) {
            continue;
        }
        let encoded = config_map["binaryData"]["json.gz"].as_str().unwrap();
        let compressed = BASE64_STANDARD.decode(encoded).unwrap();
        let stored: Value = serde_json::from_reader(GzDecoder::new(&compressed[..])).unwrap();
        let document = T::migrate(serde_json::from_str(&stored.to_string()).unwrap());
        documents.push((document, stored));
    }
    documents
}

/// The same, checked to lose nothing. These fixtures hold no secret.
fn open<T: Migrate + Serialize>(fixture: &str, is_wanted: fn(&str) -> bool) -> Vec<T> {
    let mut documents = Vec::new();
    for (document, mut stored) in open_with_stored::<T>(fixture, is_wanted) {
        let kept_apart = stored.as_object_mut().unwrap().remove("laterRules");
        for (rule, part) in kept_apart
            .iter()
            .flat_map(|parts| parts.as_object().unwrap())
        {
            assert_eq!(part["rows"], json!([]));
            stored["modes"][rule] = part["mode"].clone();
            for (hour, counts) in part["hours"].as_object().unwrap() {
                stored["hours"][hour][rule] = counts.clone();
            }
        }
        assert_eq!(json!(document), stored, "nothing is lost in the migration");
        documents.push(document);
    }
    documents
}

#[test]
fn records_of_the_first_format_read_whole() {
    let pages = open::<Records>(FIRST_FORMAT, |name| name.ends_with(char::is_numeric));
    let records = pages.iter().flat_map(Records::values);
    let baselines = records.flat_map(|record| &record.baselines);
    let taken: Vec<_> = baselines.flat_map(|baseline| &baseline.taken).collect();
    assert_eq!(taken.len(), 1);
    assert_eq!(
        taken[0].path.to_string(),
        r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value"#
    );
    assert_eq!(taken[0].value.json(), Some(r#""false""#));
}

#[test]
fn the_owners_mappings_of_the_first_format_are_still_recognised() {
    let ledger = open::<AuthLedger>(FIRST_FORMAT, |name| name.ends_with("auth")).remove(0);
    let is_owners_version = |revision: usize| {
        let data = ledger.history.0[revision].data.as_ref().unwrap();
        let reading = crate::aws_auth::Reading::from_data(data);
        let memory = ledger.memory.as_ref().unwrap();
        memory.is_owners_version(AuthKey::Roles, &reading.access_in(AuthKey::Roles))
    };
    assert!(is_owners_version(0), "Terraform wrote the first revision");
    assert!(!is_owners_version(1), "EKS wrote the second");
}

#[test]
fn the_tally_of_the_first_format_reads_whole() {
    let tally = open::<Tally>(FIRST_FORMAT, |name| name.ends_with("tally")).remove(0);
    assert_eq!(tally.rows.iter().filter(|row| row.key.blocks).count(), 2);
}

#[test]
fn the_second_format_reads_whole() {
    let pages = open::<Records>(SECOND_FORMAT, |name| name.ends_with(char::is_numeric));
    assert_eq!(
        pages.iter().map(Records::len).collect::<Vec<_>>(),
        [128, 1, 0, 0, 1]
    );
    let level = Path::from_fields(&["data", "level"]);
    let only_baseline = |page: usize| &pages[page].values().next().unwrap().baselines[0];
    assert_eq!(only_baseline(1).taken[0].path, level);
    let last_seen = only_baseline(4).unattributed.last_seen(&level);
    assert_eq!(last_seen.unwrap().json(), Some(r#""1""#));

    let aws_auth = open::<AuthLedger>(SECOND_FORMAT, |name| name.ends_with("auth"));
    assert_eq!(aws_auth[0].history.0.len(), 1);
    let tally = open::<Tally>(SECOND_FORMAT, |name| name.ends_with("tally")).remove(0);
    assert_eq!(tally.rows[0].key.owner.as_deref(), Some("argocd"));
    assert_eq!(tally.rows[0].caller.named_sessions(), ["run-1"]);
}

/// The documents of [`WITH_SECRETS`] with this ending, as one text, after their migration.
fn migrated_text<T: Migrate + Serialize>(is_wanted: fn(&str) -> bool) -> String {
    let (documents, stored): (Vec<T>, Vec<Value>) = open_with_stored(WITH_SECRETS, is_wanted)
        .into_iter()
        .unzip();
    assert!(json!(stored).to_string().contains("S3CRET"));
    let text = json!(documents).to_string();
    assert!(!text.contains("S3CRET"), "{text}");
    text
}

#[test]
fn a_migration_removes_the_secrets_and_keeps_the_rest() {
    let records = migrated_text::<Records>(|name| name.ends_with(char::is_numeric));
    let aws_auth = migrated_text::<AuthLedger>(|name| name.ends_with("auth"));
    let tally = migrated_text::<Tally>(|name| name.ends_with("tally"));
    for (text, kept) in [
        (&records, "postgres://app:(hidden)@db/app"),
        (&records, "pool = 5"),
        (&records, "--port=80"),
        (&aws_auth, "role/nodes"),
        (&aws_auth, r#""team":"a""#),
        (&tally, r#".data.level: \"1\" -> \"2\""#),
        (&tally, ".data.DB_PASS: (hidden)"),
        (&tally, r#""rule":"workload-override""#),
    ] {
        assert!(text.contains(kept), "{kept} is not in {text}");
    }
}

#[test]
fn a_changed_line_of_an_old_row_is_hidden_since_it_lacks_its_context() {
    let row = json!({
        "user": "a", "object": {"group": "", "kind": "ConfigMap", "namespace": "a", "name": "a"},
        "rule": "owned-field", "path": ".data.a", "blocks": true, "count": 1,
        "first": Timestamp::UNIX_EPOCH, "last": Timestamp::UNIX_EPOCH,
        "what": r#".data.a: lines -"S3CRET", +"S3CRET2""#, "fix": "",
    });
    let tally = Tally::migrate(serde_json::from_value(json!({"rows": [row]})).unwrap());
    assert_eq!(tally.rows[0].what, ".data.a: (hidden)");
}

#[test]
fn what_an_old_record_calls_left_out_beside_empty_annotations_is_in_doubt() {
    for (fields, expected) in [
        (
            json!({"f:metadata": {"f:annotations": {}}}),
            FieldHistory::Unseen,
        ),
        (json!({"f:data": {"f:b": {}}}), FieldHistory::LeftOut),
    ] {
        let page = json!({"1": {
            "object": {"group": "", "kind": "ConfigMap", "namespace": "a", "name": "a"},
            "baselines": [{
                "manager": "eks", "isApply": true, "subresource": "", "time": Timestamp::UNIX_EPOCH,
                "fields": fields.to_string(), "values": ["absent"], "taken": [],
                "isComplete": true, "leftOut": [["f:data", "f:a"]],
            }],
        }});
        let records = Records::migrate(serde_json::from_str(&page.to_string()).unwrap());
        let path = Path::from_fields(&["data", "a"]);
        assert_eq!(
            records["1"].baselines[0].unattributed.history(&path),
            expected
        );
    }
}

#[test]
fn a_migrated_secret_is_still_recognised() {
    let pages = open_with_stored::<Records>(WITH_SECRETS, |name| name.ends_with(char::is_numeric));
    let records = pages.iter().flat_map(|(page, _)| page.values());
    let taken: Vec<_> = records
        .flat_map(|record| &record.baselines[0].taken)
        .collect();
    for value in ["postgres://app:S3CRET-url@db/app", "S3CRET-name"] {
        assert!(
            taken
                .iter()
                .any(|field| field.value.equals(&json!(value).to_string())),
            "{value}"
        );
    }
}

/// A ledger that has seen aws-auth with each of these annotations in turn, and the same data.
fn after_annotations(versions: &[Value]) -> AuthLedger {
    let policy = AwsAuthPolicy::default();
    let setup = AccessSetup {
        policy: &policy,
        facts: None,
    };
    let mut ledger = AuthLedger::default();
    for annotations in versions {
        let text =
            json!({"metadata": {"uid": "1", "annotations": annotations}, "data": {}}).to_string();
        let document = Document::parse(&text).unwrap();
        let object = Object::read(document.root()).unwrap();
        ledger.note(Some(&object), None, setup, false, Timestamp::UNIX_EPOCH);
    }
    ledger
}

#[test]
fn a_replica_learns_the_writer_of_a_version_that_another_reviewed() {
    let unnamed = after_annotations(&[json!({})]);
    let mut named = unnamed.clone();
    named.history.0[0].writer = Some(Writer::new(&User::named("carol"), Timestamp::UNIX_EPOCH));
    assert_eq!(unnamed.joined_with(&named), named);
    assert_eq!(named.continued_from(&unnamed, true), named);
}

#[test]
fn a_change_of_annotations_is_no_revision_and_outlasts_a_change_of_leader() {
    let first = json!({"team": "a"});
    let stored = after_annotations(std::slice::from_ref(&first));
    let mut own = after_annotations(&[first, json!({"team": "b", "api-token": "hunter2"})]);
    own.history.continue_from(&stored.history);
    let [revision] = own.history.0.as_slice() else {
        panic!("{:?}", own.history);
    };
    let metadata = json!({"uid": "1", "annotations": {"team": "b"}});
    assert_eq!(json!(revision.metadata), metadata);
}
