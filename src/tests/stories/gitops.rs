//! Owners that sync from a source of their own, as Argo CD and Flux do.

use insta::assert_snapshot;
use serde_json::{Value, json};

use super::scene::Scene;
use super::steps::*;
use super::story::*;
use crate::k8s::object::LAST_APPLIED;
use crate::render::scan::ScanFormat;

const POLICY: &str = "owners: [{preset: argocd}]";
const MANAGER: &str = "argocd-controller";
const KEDA: &str = "system:serviceaccount:keda:keda-operator";
const REPLICAS: &str = ".spec.replicas";

fn shop(image: &str) -> Value {
    let container = json!({"name": "shop", "image": image});
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "shop", "namespace": "platform"},
        "spec": {"replicas": 2, "template": {"spec": {"containers": [container]}}},
    })
}

fn edit_spec(spec: Value) -> Step {
    patch(&shop(""), json!({"spec": spec}))
}

fn scale_shop(replicas: i64) -> Step {
    Step {
        object: shop(""),
        ..scale(replicas)
    }
}

fn applied(name: &'static str) -> Story {
    let given = [guard_starts(), apply(MANAGER, &shop("shop:1"))];
    story(name).policy(POLICY).given(given)
}

#[test]
fn an_autoscaler_may_scale_an_application_to_zero() {
    let idled = || scale_shop(0).by("keda").user(KEDA);
    let said = play([
        applied("through /scale").when(idled()).passes(),
        applied("by a patch")
            .when(edit_spec(json!({"replicas": 0})).user(KEDA))
            .passes(),
        applied("a person may not")
            .when(scale_shop(0))
            .finds([refused("replicas", REPLICAS)]),
        applied("nor is an add-on ever idle")
            .when(scale(0).user(KEDA))
            .finds([refused("replicas", REPLICAS)]),
        applied("a scan only advises")
            .given([idled()])
            .finds([format!("advice replicas conflict certain {REPLICAS}")]),
        applied("unless a person did it")
            .given([scale_shop(0)])
            .finds([format!("violation replicas conflict certain {REPLICAS}")]),
    ]);
    assert_snapshot!(said);
}

#[test]
fn nothing_that_is_said_of_their_objects_is_about_add_ons() {
    let writes = [
        patch(&shop(""), shop("shop:2")),
        edit_spec(json!({"replicas": null})),
        edit_spec(json!({"paused": true})),
        scale_shop(0),
        scale_shop(5),
        scale_shop(5).by("autoscaler"),
        apply("other", &shop("shop:1")),
        apply(MANAGER, &shop("shop:2")),
        strip(&shop("")),
        delete(&shop("")),
    ];
    let synced = apply(MANAGER, &shop("shop:1"));
    let mut said = String::new();
    for given in [vec![synced.clone()], vec![guard_starts(), synced]] {
        for write in &writes {
            let mut scene = Scene::without_addons(&format!("mode: enforce\n{POLICY}"), &given);
            said += &scene.attempt(write).said;
            scene.write(write);
            for format in [ScanFormat::Text, ScanFormat::Markdown, ScanFormat::Sarif] {
                said += &scene.product.scan(&scene.objects(), format, scene.now);
            }
        }
    }
    assert!(said.contains("[ownership-tamper] violation, stripped"));
    for word in [
        "add-on",
        "resolveConflicts",
        "PRESERVE",
        "OVERWRITE",
        "fieldguard fix",
    ] {
        let line = said.lines().find(|line| line.contains(word));
        assert_eq!(line, None);
    }
}

const IMAGE: &str = r#".spec.template.spec.containers[name="shop"].image"#;
const HISTORY_LIMIT: &str = ".spec.revisionHistoryLimit";

/// As a client-side apply stores it: with its annotation, and with a default.
fn applied_client_side(manifest: &Value) -> Step {
    let mut stored = manifest.clone();
    stored["metadata"]["annotations"] = json!({LAST_APPLIED: manifest.to_string()});
    if stored["spec"]["revisionHistoryLimit"].is_null() {
        stored["spec"]["revisionHistoryLimit"] = json!(10);
    }
    update(MANAGER, &stored)
}

fn limit_history(revisions: i64) -> Step {
    edit_spec(json!({"revisionHistoryLimit": revisions}))
}

fn set_image(image: &str) -> Step {
    edit_spec(json!({"template": shop(image)["spec"]["template"]}))
}

fn synced(name: &'static str) -> Story {
    let given = [guard_starts(), applied_client_side(&shop("shop:1"))];
    story(name).policy(POLICY).given(given)
}

#[test]
fn a_default_that_the_source_never_set_is_anyones() {
    let mut with_limit = shop("shop:1");
    with_limit["spec"]["revisionHistoryLimit"] = json!(10);
    let replace_annotation = || annotate(&shop(""), json!({LAST_APPLIED: "{}"}));
    let annotation = format!(".metadata.annotations.{LAST_APPLIED}");
    play([
        synced("it is changed").when(limit_history(3)).passes(),
        synced("and changed again")
            .given([limit_history(3)])
            .when(limit_history(4))
            .passes(),
        synced("a scan finds nothing in that")
            .given([limit_history(3)])
            .passes(),
        story("nor does one with no ledger")
            .policy(POLICY)
            .given([applied_client_side(&shop("shop:1")), limit_history(3)])
            .passes(),
        synced("what the source sets is guarded")
            .when(set_image("shop:2"))
            .finds([refused("owned-field", IMAGE)]),
        synced("even if it sets the default")
            .given([applied_client_side(&with_limit)])
            .when(limit_history(3))
            .finds([refused("owned-field", HISTORY_LIMIT)]),
        synced("so is the annotation")
            .when(replace_annotation())
            .finds([refused("owned-field", &annotation)]),
        synced("someone else's annotation frees nothing")
            .given([replace_annotation()])
            .when(set_image("shop:2"))
            .finds([refused("owned-field", IMAGE)]),
        synced("but a usual default stays free")
            .given([replace_annotation()])
            .when(limit_history(3))
            .passes(),
        synced("sharing a field does such an owner no harm")
            .when(apply("other", &shop("shop:1")))
            .passes(),
    ]);
}

#[test]
fn the_owners_value_is_that_of_its_latest_manifest() {
    let adopted =
        |name| synced(name).given([set_image("shop:2"), applied_client_side(&shop("shop:2"))]);
    let missed = |name| {
        let update = applied_client_side(&shop("shop:2"));
        synced(name).given([update.unseen(), set_image("shop:3")])
    };
    play([
        adopted("an edit that the source has adopted is no drift").passes(),
        adopted("and the field is still guarded")
            .when(set_image("shop:1"))
            .finds([refused("owned-field", IMAGE)]),
        missed("a sync and an edit were seen as one")
            .when(set_image("shop:1"))
            .finds([refused("owned-field", IMAGE)]),
        missed("the repair is known all the same")
            .when(set_image("shop:2"))
            .passes(),
    ]);
}

#[test]
fn with_no_ledger_the_manifest_tells_the_owners_values() {
    let edited = |name| {
        let given = [applied_client_side(&shop("shop:1")), set_image("shop:2")];
        story(name).policy(POLICY).given(given)
    };
    play([
        edited("a scan is certain")
            .finds([format!("violation owned-field conflict certain {IMAGE}")]),
        edited("and knows an edit that was adopted")
            .given([applied_client_side(&shop("shop:2"))])
            .passes(),
        edited("a second edit")
            .when(set_image("shop:3"))
            .finds([refused("owned-field", IMAGE)]),
        edited("a repair").when(set_image("shop:1")).passes(),
        edited("a controller that keeps up a field of its own")
            .when(set_image("shop:3").user("system:serviceaccount:a:updater"))
            .passes(),
    ]);
}

#[test]
fn an_apply_by_hand_is_judged_by_its_fields_and_not_by_its_annotation() {
    let by_hand = || applied_client_side(&shop("shop:2")).by("kubectl-client-side-apply");
    let ignoring = || synced("the field is ignored").policy("ignore: [{paths: ['*.image']}]");
    play([
        synced("one finding")
            .when(by_hand())
            .finds([refused("owned-field", IMAGE)]),
        ignoring().when(by_hand()).passes(),
        ignoring().given([by_hand()]).passes(),
    ]);
}
