//! Unlocks, releases and `unlock-invalid`.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

const UNTIL: &str = ".metadata.annotations.fieldguard.dev/unlock-until";
const RELEASE: &str = ".metadata.annotations.fieldguard.dev/release";
const COREFILE: &str = ".data.Corefile";

pub fn unlock(object: &Value, until: &str, reason: &str) -> Step {
    let annotations = json!({
        "fieldguard.dev/unlock-until": until,
        "fieldguard.dev/unlock-reason": reason,
    });
    annotate(object, annotations)
}

pub fn release(object: &Value, releases: &str) -> Step {
    annotate(object, json!({"fieldguard.dev/release": releases}))
}

fn edit() -> Step {
    set_data(&corefile(), json!({"Corefile": "x"}))
}

#[test]
fn unlocks() {
    let under = |name, until, reason| {
        story(name)
            .given([unlock(&corefile(), until, reason)])
            .when(edit())
    };
    let let_through = || [tolerated("owned-field", COREFILE)];
    let locked = || [refused("owned-field", COREFILE)];
    let said = play([
        story("an unlock is set")
            .when(unlock(&corefile(), "2030-01-01T01:00:00Z", "why"))
            .passes(),
        under("it is in force", "2030-01-01T01:00:00Z", "why").finds(let_through()),
        under(
            "it is in another time zone",
            "2030-01-01T03:00:00+02:00",
            "why",
        )
        .finds(let_through()),
        under("it has no reason", "2030-01-01T01:00:00Z", " ").finds(locked()),
        under("it has just ended", "2030-01-01T00:02:00Z", "why").finds(locked()),
        under("it ends too far ahead", "2030-01-03T00:00:00Z", "why").finds(locked()),
        under("its end is no time", "tomorrow", "why").finds(locked()),
        story("the longest unlock is under an hour")
            .policy("unlock: {maxDuration: 20m}")
            .when(edit())
            .finds(locked()),
    ]);
    assert_snapshot!(said);
}

#[test]
fn releases() {
    let released = || release(&corefile(), "eks@2030-01-01T00:01:00Z");
    let mut upgraded = corefile();
    upgraded["data"]["Corefile"] = json!("new");
    let said = play([
        story("a release is set").when(released()).passes(),
        story("a released field is changed")
            .given([released()])
            .when(edit())
            .passes(),
        story("a released object is deleted")
            .given([released()])
            .when(delete(&corefile()))
            .passes(),
        story("what the ledger remembers is released too")
            .given([guard_starts(), edit(), released()])
            .when(set_data(&corefile(), json!({"Corefile": "y"})))
            .passes(),
        story("the owner has written since")
            .given([released(), eks_applies(&upgraded)])
            .when(edit())
            .finds([refused("owned-field", COREFILE)]),
        story("another manager is released")
            .given([release(&corefile(), "helm@2030-01-01T00:01:00Z")])
            .when(edit())
            .finds([refused("owned-field", COREFILE)]),
        story("the release is dated in the future")
            .given([release(&corefile(), "eks@2031-01-01T00:00:00Z")])
            .when(edit())
            .finds([refused("owned-field", COREFILE)]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn unlock_invalid() {
    let unguarded = config_map("default", "mine", json!({"a": "1"}));
    let mut born_unlocked = roles(json!([node("nodes")]));
    born_unlocked["metadata"]["annotations"] = json!({"fieldguard.dev/unlock-until": "never"});
    let said = play([
        story("the end is no time")
            .when(unlock(&corefile(), "tomorrow", "why"))
            .finds([refused("unlock-invalid", UNTIL)]),
        story("the end is too far ahead")
            .when(unlock(&corefile(), "2030-01-02T00:01:06Z", "why"))
            .finds([refused("unlock-invalid", UNTIL)]),
        story("the end is as far ahead as clocks may differ")
            .when(unlock(&corefile(), "2030-01-02T00:01:05Z", "why"))
            .passes(),
        story("there is no reason")
            .when(unlock(&corefile(), "2030-01-01T01:00:00Z", ""))
            .finds([advised("unlock-invalid", UNTIL)]),
        story("a release has no time")
            .when(release(&corefile(), "eks"))
            .finds([refused("unlock-invalid", RELEASE)]),
        story("a release is dated in the future, under an unlock")
            .given([unlock(&corefile(), "2030-01-01T01:00:00Z", "why")])
            .when(release(&corefile(), "eks@2031-01-01T00:00:00Z"))
            .finds([refused("unlock-invalid", RELEASE)]),
        story("aws-auth is created with a bad unlock")
            .when(apply("Terraform", &born_unlocked))
            .finds([refused("unlock-invalid", UNTIL)]),
        story("a bad unlock was there already")
            .given([unlock(&corefile(), "tomorrow", "why")])
            .when(annotate(&corefile(), json!({"team": "net"})))
            .passes(),
        story("the object is not guarded")
            .given([update("k9s", &unguarded)])
            .when(unlock(&unguarded, "tomorrow", "why"))
            .passes(),
    ]);
    assert_snapshot!(said);
}
