//! What the ledger remembers of aws-auth: who owns each key, who added each mapping, and its
//! history.

use serde_json::json;

use super::scene::Scene;
use super::steps::*;
use crate::ledger::{AuthLedger, History};

fn ledger_after(steps: &[Step]) -> AuthLedger {
    Scene::after("", steps).product.ledger().unwrap().aws_auth
}

fn short(arn: &str) -> &str {
    arn.rsplit('/').next().unwrap()
}

/// `owner; mapping=author ...; dropped ...`, with `~` in place of `=` for a guess.
fn memory_after(steps: &[Step]) -> String {
    let memory = ledger_after(steps).memory.unwrap();
    let owners = memory
        .key_owners
        .values()
        .map(|owner| owner.manager.clone());
    let authors = memory.added_by.iter().map(|(id, author)| {
        let manager = author.as_ref().map_or("?", |author| &author.manager);
        let is_guess = author.as_ref().is_some_and(|author| author.is_guess);
        format!("{}{}{manager}", short(id), if is_guess { '~' } else { '=' })
    });
    let dropped = memory.dropped.keys().map(|id| short(id).to_owned());
    let parts: [Vec<String>; 3] = [owners.collect(), authors.collect(), dropped.collect()];
    parts.map(|part| part.join(" ")).join("; ")
}

#[test]
fn at_first_sight_only_what_managed_fields_prove_is_known() {
    let list = || json!([node("n"), dev()]);
    let found = [
        memory_after(&[terraform(list()), guard_starts()]),
        memory_after(&[eks_maps(list()), guard_starts()]),
        memory_after(&[editor(list()), guard_starts()]),
        memory_after(&[eks_maps(json!([node("n")])), editor(list()), guard_starts()]),
        memory_after(&[
            terraform(list()),
            apply("copy", &roles(list())),
            guard_starts(),
        ]),
        memory_after(&[
            editor(json!([node("m")])),
            eks_maps(json!([node("m"), node("n")])),
            guard_starts(),
        ]),
    ];
    let wanted = [
        "Terraform; dev=Terraform n=Terraform; ",
        "; dev=? n=vpcLambda; ",
        "; dev=k9s n=k9s; ",
        "; dev=? n=?; ",
        "Terraform; dev~Terraform n~Terraform; ",
        "; m~vpcLambda n~vpcLambda; ",
    ];
    assert_eq!(found, wanted);
}

#[test]
fn each_mapping_keeps_the_author_who_added_it() {
    let then = |later: &[Step]| {
        let grown = [
            guard_starts(),
            terraform(json!([dev()])),
            eks_maps(json!([dev(), node("n")])),
        ];
        memory_after(&[&grown, later].concat())
    };
    let drop_node = || terraform(json!([dev()]));
    let both = || json!([dev(), node("n")]);
    let found = [
        then(&[]),
        then(&[editor(json!([dev(), node("n"), admin()]))]),
        then(&[eks_maps(json!([dev()]))]),
        then(&[drop_node()]),
        then(&[drop_node(), editor(both())]),
        then(&[drop_node(), terraform(both())]),
        then(&[editor(json!("- a\n\tb")), editor(both())]),
        then(&[delete(&roles(both())), editor(both())]),
    ];
    let wanted = [
        "Terraform; dev=Terraform n=vpcLambda; ",
        "Terraform; admin=k9s dev=Terraform n=vpcLambda; ",
        "Terraform; dev=Terraform; ",
        "Terraform; dev=Terraform; n",
        "Terraform; dev=Terraform n=vpcLambda; ",
        "Terraform; dev=Terraform n=Terraform; ",
        "Terraform; dev=Terraform n=vpcLambda; ",
        "; dev=k9s n=k9s; ",
    ];
    assert_eq!(found, wanted);
}

#[test]
fn a_replica_learns_unknown_authors_from_another() {
    let steps = [
        terraform(json!([dev()])),
        eks_maps(json!([dev(), node("n")])),
    ];
    let early = ledger_after(&[&steps[..1], &[guard_starts()], &steps[1..]].concat());
    let late = ledger_after(&[&steps[..], &[guard_starts()]].concat());
    assert_eq!(
        late.memory.as_ref().unwrap().added_by[&arn("role/dev")],
        None
    );
    let merged = late.joined_with(&early).memory.unwrap();
    assert_eq!(
        merged.added_by[&arn("role/dev")].as_ref().unwrap().manager,
        "Terraform"
    );
}

#[test]
fn an_author_that_one_replica_saw_replaces_the_guess_of_another() {
    let steps = [
        editor(json!([node("m")])),
        eks_maps(json!([node("m"), node("n")])),
    ];
    let early = ledger_after(&[&[guard_starts()], &steps[..]].concat())
        .memory
        .unwrap();
    let late = ledger_after(&[&steps[..], &[guard_starts()]].concat())
        .memory
        .unwrap();
    let seen = &early.added_by;
    assert_eq!(seen[&arn("role/m")].as_ref().unwrap().manager, "k9s");
    for merged in [late.joined_with(&early), early.joined_with(&late)] {
        assert_eq!(merged.added_by, *seen);
    }
}

fn outline(history: &History) -> Vec<String> {
    let names = |arns: &[String]| {
        arns.iter()
            .map(|arn| short(arn))
            .collect::<Vec<_>>()
            .join(",")
    };
    let revisions = history.0.iter().map(|revision| {
        format!(
            "{} {} +{} -{} ~{}",
            revision.revision,
            revision.manager.as_deref().unwrap_or("?"),
            names(&revision.gained),
            names(&revision.lost),
            names(&revision.changed),
        )
    });
    revisions.collect()
}

#[test]
fn history_notes_each_change_of_the_data_and_outlives_a_delete() {
    let object = roles(json!([]));
    let ledger = ledger_after(&[
        guard_starts(),
        terraform(json!([dev()])),
        annotate(&object, json!({"team": "a"})),
        eks_maps(json!([dev(), node("n")])),
        editor(json!([node("n"), role("dev", "ops")])),
        editor(json!([role("dev", "ops"), node("n")])),
        delete(&object),
    ]);
    let wanted = [
        "1 Terraform +dev - ~",
        "2 vpcLambda +n - ~",
        "3 k9s + - ~dev",
        "4 k9s + - ~",
        "5 ? + -dev,n ~",
    ];
    assert_eq!(outline(&ledger.history), wanted);
    assert_eq!(ledger.history.0[4].data, None);
    assert_eq!(ledger.memory, None);
}

fn writes(count: usize) -> Vec<Step> {
    let write = |number| terraform(json!([role(&format!("r{number}"), "a")]));
    (1..=count).map(write).collect()
}

#[test]
fn history_keeps_the_last_twenty() {
    let history = ledger_after(&[vec![guard_starts()], writes(25)].concat()).history;
    let numbers: Vec<u64> = history.0.iter().map(|revision| revision.revision).collect();
    assert_eq!(numbers, (6..=25).collect::<Vec<_>>());
}

#[test]
fn a_new_leader_goes_on_from_the_stored_numbers() {
    let steps = writes(4);
    let stored = ledger_after(&[&[guard_starts()], &steps[..3]].concat()).history;
    let mut own = ledger_after(&[&steps[..3], &[guard_starts()], &steps[3..]].concat()).history;
    assert_eq!(own.0.len(), 2);
    own.continue_from(&stored);
    let wanted = [
        "1 Terraform +r1 - ~",
        "2 Terraform +r2 -r1 ~",
        "3 Terraform +r3 -r2 ~",
        "4 Terraform +r4 -r3 ~",
    ];
    assert_eq!(outline(&own), wanted);
}
