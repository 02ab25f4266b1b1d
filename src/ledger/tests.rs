//! What released versions stored still opens.

use serde_json::{Value, json};

#[test]
fn records_of_the_first_format_read_whole() {
    let stored: Value =
        serde_json::from_str(include_str!("../../tests/fixtures/ledger-v1.json")).unwrap();
    let mut taken = Vec::new();
    for item in stored["items"].as_array().unwrap().iter().filter(|it| {
        it["metadata"]["name"]
            .as_str()
            .unwrap()
            .ends_with(char::is_numeric)
    }) {
        let bytes = base64::Engine::decode(
            &base64::prelude::BASE64_STANDARD,
            item["binaryData"]["json.gz"].as_str().unwrap(),
        )
        .unwrap();
        let written: Value =
            serde_json::from_reader(flate2::read::GzDecoder::new(bytes.as_slice())).unwrap();
        let records: crate::ledger::Records = serde_json::from_value(written.clone()).unwrap();
        assert_eq!(json!(records), written, "nothing is lost in reading");
        let fields = records
            .values()
            .flat_map(|record| &record.baselines)
            .flat_map(|baseline| &baseline.taken);
        taken.extend(fields.map(|field| format!("{} {}", field.path, field.value.spell())));
    }
    assert_eq!(
        taken,
        [
            r#".spec.template.spec.containers[name="aws-node"].env[name="ENABLE_POD_ENI"].value "false""#
        ]
    );
}
