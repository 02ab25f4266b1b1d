//! A review can be ahead of the watch. The ledger then misses some history, and still refuses no
//! fair write.

use serde_json::{Value, json};

use super::steps::*;
use super::story::*;

fn object(data: Value) -> Value {
    config_map("kube-system", "a", data)
}

fn set_x(value: &str) -> Step {
    set_data(&object(json!({})), json!({"x": value}))
}

fn applied() -> Step {
    eks_applies(&object(json!({"x": "eks", "y": "1"})))
}

#[test]
fn a_lagging_watch_gives_no_wrong_answer() {
    let behind = |name| story(name).given([guard_starts(), applied(), set_x("1").unseen()]);
    let gives_x_up = || eks_applies(&object(json!({"y": "2"}))).unseen();
    play([
        behind("an edit that it missed is followed by another")
            .when(set_x("2"))
            .finds([refused("owned-field", ".data.x")]),
        behind("that edit is undone").when(set_x("eks")).passes(),
        behind("EKS has since applied without the field")
            .given([gives_x_up()])
            .when(set_x("2"))
            .passes(),
        behind("it did so within the second of its last apply")
            .given([gives_x_up(), with_times_of_the_first_apply().unseen()])
            .when(set_x("2"))
            .passes(),
        story("EKS gave up a shared field, which moves no time")
            .given([
                guard_starts(),
                applied(),
                apply("me", &object(json!({"x": "eks"}))),
                eks_applies(&object(json!({"y": "1"}))),
            ])
            .when(set_x("1"))
            .passes(),
    ]);
}

fn with_times_of_the_first_apply() -> Step {
    edit_entries(&object(json!({})), |entries| {
        for entry in entries {
            entry["time"] = json!("2030-01-01T00:02:00Z");
        }
    })
}

#[test]
fn putting_a_stripped_entry_back_is_a_repair_if_the_ledger_remembers_it() {
    let put_back = || {
        edit_entries(&object(json!({})), |entries| {
            entries.push(json!({
                "manager": "eks",
                "operation": "Apply",
                "time": "2030-01-01T00:01:00Z",
                "fieldsV1": {"f:data": {"f:x": {}, "f:y": {}}},
            }));
        })
    };
    let stripped = || strip(&object(json!({})));
    play([
        story("with a ledger")
            .given([applied(), guard_starts(), stripped()])
            .when(put_back())
            .passes(),
        story("with none")
            .given([applied(), stripped()])
            .when(put_back())
            .finds([refused("ownership-tamper", ".metadata.managedFields")]),
    ]);
}
