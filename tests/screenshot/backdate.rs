//! Moving a stored tally back in time. docs/internals/ledger-format.md describes the document.

use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use crate::lab::*;

const TALLY: &str = "/api/v1/namespaces/fieldguard/configmaps/fieldguard-ledger-tally";
/// A guard stores its findings each second.
const TIME_TO_STORE: Duration = Duration::from_millis(1500);

/// Leaves the tally as if the guard had since been reached for this long, and had found nothing.
pub fn let_hours_pass(lab: &Lab, hours: i64) {
    std::thread::sleep(TIME_TO_STORE);
    wait_for("the tally to be rewritten", || {
        let stored = lab.get(TALLY);
        if !stored.ok {
            return false;
        }
        let mut config_map = stored.json();
        let mut tally = unpack(&config_map);
        let rules = tally["modes"].as_object().unwrap().keys();
        let quiet_hour: Value = rules.map(|rule| (rule.clone(), no_findings())).collect();
        move_back(&mut tally, hours, &quiet_hour);
        pack(&tally, &mut config_map);
        lab.call("PUT", TALLY, ADMIN, &[], &config_map).ok
    });
}

fn no_findings() -> Value {
    json!({"blocking": 0, "other": 0})
}

fn move_back(part: &mut Value, hours: i64, quiet_hour: &Value) {
    for row in part["rows"].as_array_mut().unwrap() {
        for field in ["first", "last"] {
            let time: Timestamp = row[field].as_str().unwrap().parse().unwrap();
            row[field] = json!(time - SignedDuration::from_hours(hours));
        }
    }
    let this_hour = Timestamp::now().as_second() / 3600;
    let mut moved = Map::new();
    for hour in this_hour - hours..=this_hour {
        moved.insert(hour.to_string(), quiet_hour.clone());
    }
    for (hour, counts) in part["hours"].as_object().unwrap() {
        let earlier = hour.parse::<i64>().unwrap() - hours;
        moved.insert(earlier.to_string(), counts.clone());
    }
    part["hours"] = moved.into();
}

fn unpack(config_map: &Value) -> Value {
    let encoded = config_map["binaryData"]["json.gz"].as_str().unwrap();
    let compressed = BASE64_STANDARD.decode(encoded).unwrap();
    serde_json::from_reader(GzDecoder::new(&compressed[..])).unwrap()
}

fn pack(document: &Value, config_map: &mut Value) {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    serde_json::to_writer(&mut encoder, document).unwrap();
    let compressed = encoder.finish().unwrap();
    let checksum = digest(&SHA256, &compressed);
    let digits = checksum.as_ref().iter().map(|byte| format!("{byte:02x}"));
    config_map["data"]["sha256"] = json!(digits.collect::<String>());
    config_map["binaryData"]["json.gz"] = json!(BASE64_STANDARD.encode(compressed));
}
