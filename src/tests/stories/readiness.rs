//! What the report makes of a tally: who still stands in the way of enforce, and which cluster of a
//! fleet comes first.

use insta::assert_snapshot;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::product::CATALOGUE;
use crate::commands::coverage::Unselected;
use crate::commands::inventory::{Failure, Inventory, Note};
use crate::commands::report::ClusterReport;
use crate::commands::report::overview::{Overview, RolloutStage};
use crate::k8s::object::{ObjectRef, StoredObject};
use crate::ledger::migration::Migrate;
use crate::ledger::tally::{Tally, start_of_hour, to_hour};
use crate::policy::Policy;
use crate::policy::rule::Rule;
use crate::render::report::{self, ReportFormat};

const NOW: Timestamp = Timestamp::constant(1_900_000_000, 0);
const WEEK: i64 = 168;
const ROLE: &str = "arn:aws:sts::111122223333:assumed-role/ci";

fn app() -> ObjectRef {
    ObjectRef::config_map("platform", "app")
}

/// One blocked write. `more` are further fields of its row.
fn row(user: &str, more: Value) -> Value {
    let mut row = json!({
        "user": user, "object": app(), "rule": "owned-field", "path": ".data.a", "blocks": true,
        "count": 1, "first": NOW, "last": NOW, "what": "", "fix": "",
    });
    json_patch::merge(&mut row, &more);
    row
}

/// The stored tally of a guard that has been in this mode for a week, until `last_hour`.
fn tally_until(last_hour: i64, mode: &str, rows: &[Value]) -> Value {
    let rules = || Rule::webhook_rules().map(Rule::id);
    let quiet: Value = rules()
        .map(|rule| (rule, json!({"blocking": 0, "other": 0})))
        .collect();
    let hours = (last_hour - WEEK..=last_hour).map(|hour| (hour.to_string(), quiet.clone()));
    let mut hours: Value = hours.collect();
    let recent = rows.iter().filter(|row| row["last"] == json!(NOW));
    hours[last_hour.to_string()]["owned-field"]["blocking"] = json!(recent.count());
    let modes: Value = rules().map(|rule| (rule, mode)).collect();
    json!({"rows": rows, "hours": hours, "modes": modes})
}

fn tally(mode: &str, rows: &[Value]) -> Value {
    tally_until(to_hour(NOW), mode, rows)
}

fn under(policy: &str) -> Inventory {
    Inventory {
        policy: Policy::parse(policy.as_bytes(), &CATALOGUE).unwrap(),
        has_policy: true,
        ..Inventory::default()
    }
}

fn report(inventory: &Inventory, tally: &Value) -> ClusterReport {
    // The migration joins the rows of a role's sessions, as the guard does when it counts them.
    let tally = Tally::migrate(serde_json::from_str(&tally.to_string()).unwrap());
    ClusterReport::new(inventory, tally, &Default::default(), WEEK, &CATALOGUE, NOW)
}

fn progress(inventory: &Inventory, rows: &[Value]) -> RolloutStage {
    Overview::new(&report(inventory, &tally("warn", rows))).progress
}

fn sessions(count: usize) -> Vec<Value> {
    let of_run = |run| row(&format!("{ROLE}/run-{run}"), json!({}));
    (0..count).map(of_run).collect()
}

#[test]
fn the_sessions_of_a_role_are_one_caller() {
    let found = report(&under(""), &tally("warn", &sessions(3)));
    assert_eq!(Overview::new(&found).blocked, [format!("{ROLE}/*")]);
    assert_eq!(found.readiness.blocked[0].row.count, 3);

    let exempting =
        |session: &str| under(&format!("exemptions: [{{users: ['{ROLE}/{session}']}}]"));
    assert_eq!(
        progress(&exempting("*"), &sessions(50)),
        RolloutStage::Ready
    );
    assert_eq!(
        progress(&exempting("run-0"), &sessions(1)),
        RolloutStage::Ready
    );
    assert_eq!(
        progress(&exempting("run-0"), &sessions(2)),
        RolloutStage::WouldBlock
    );
}

#[test]
fn an_exemption_of_a_group_clears_its_members() {
    let policy = under("exemptions: [{groups: [sre]}]");
    let member_of = |group| [row("alice", json!({"groups": [group]}))];
    assert_eq!(progress(&policy, &member_of("sre")), RolloutStage::Ready);
    assert_eq!(
        progress(&policy, &member_of("dev")),
        RolloutStage::WouldBlock
    );
}

#[test]
fn findings_count_only_while_their_owner_is_in_the_policy() {
    let rows = [row("alice", json!({"owner": "argocd"}))];
    for (policy, expected) in [
        ("owners: [{preset: argocd}]", RolloutStage::WouldBlock),
        (
            "{owners: [{preset: argocd}], addons: {argocd: {mode: disabled}}}",
            RolloutStage::Ready,
        ),
        ("owners: [{preset: flux}]", RolloutStage::Ready),
        (
            "owners: [{preset: argocd, namespaces: [shop]}]",
            RolloutStage::Ready,
        ),
        (
            "owners: [{preset: argocd, users: [alice]}]",
            RolloutStage::Ready,
        ),
    ] {
        assert_eq!(progress(&under(policy), &rows), expected, "{policy}");
    }

    let mut renamed = under("owners: [{preset: argocd, name: argo}]");
    let entry = json!({"manager": "argocd-controller", "fieldsV1": {"f:data": {}}});
    renamed.objects.push(StoredObject {
        target: app(),
        json: json!({"metadata": {"managedFields": [entry]}})
            .to_string()
            .into(),
    });
    assert_eq!(progress(&renamed, &rows), RolloutStage::WouldBlock);
}

#[test]
fn findings_that_were_added_up_over_namespaces_still_count() {
    let summary = [row(
        "alice",
        json!({"owner": "argocd", "object": {"namespace": "*"}}),
    )];
    let policy = "owners: [{preset: argocd, namespaces: [team-a, team-b]}]";
    assert_eq!(progress(&under(policy), &summary), RolloutStage::WouldBlock);
    assert_eq!(progress(&under("{}"), &summary), RolloutStage::Ready);
}

#[test]
fn with_no_policy_to_read_the_guard_says_who_the_owners_are() {
    for (owners, expected) in [
        (json!(null), RolloutStage::WouldBlock),
        (json!(["argocd"]), RolloutStage::WouldBlock),
        (json!([]), RolloutStage::Ready),
    ] {
        let mut stored = tally("warn", &[row("alice", json!({"owner": "argocd"}))]);
        stored["owners"] = owners;
        let found = report(&Inventory::default(), &stored);
        assert_eq!(Overview::new(&found).progress, expected);
    }
}

fn fleet() -> Vec<ClusterReport> {
    let alice = [row("alice", json!({}))];
    let long_ago = [row(
        "bob",
        json!({"last": start_of_hour(to_hour(NOW) - 2 * WEEK)}),
    )];
    let mut partly = tally("warn", &alice);
    partly["modes"]["owned-field"] = json!("enforce");
    let tallies = [
        ("enforced", tally("enforce", &[])),
        ("ready", tally("warn", &long_ago)),
        ("disabled", tally("disabled", &[])),
        ("partly", partly),
        ("refusing", tally("enforce", &alice)),
        (
            "blocking",
            tally("audit", &[sessions(2), alice.to_vec()].concat()),
        ),
        ("silent", tally_until(to_hour(NOW) - 5, "enforce", &[])),
        ("bare", json!({})),
    ];
    let named = |(name, tally): (&str, Value)| {
        let source = name.to_owned();
        report(
            &Inventory {
                source,
                ..under("")
            },
            &tally,
        )
    };
    let down = ClusterReport::failed("down".to_owned(), Failure::Source("no answer".to_owned()));
    tallies.into_iter().map(named).chain([down]).collect()
}

#[test]
fn a_fleet_opens_with_the_worst() {
    let render = |format| {
        report::render(fleet(), format, WEEK, NOW)
            .unwrap()
            .into_plain()
    };
    let summary = render(ReportFormat::Summary);
    assert!(render(ReportFormat::Text).starts_with(&summary));
    assert_snapshot!(summary);
}

#[test]
fn the_page_asks_whether_enforce_is_safe_only_where_it_is_not_on() {
    let page_of = |mode| {
        let found = report(&under(""), &tally(mode, &[row("alice", json!({}))]));
        report::render(vec![found], ReportFormat::Html, WEEK, NOW)
            .unwrap()
            .into_plain()
    };
    assert!(page_of("warn").contains("<span>Is enforce safe?</span><b>Not yet</b>"));
    let enforced = page_of("enforce");
    assert!(enforced.contains("<b>Enforce is on</b>") && !enforced.contains("Is enforce safe?"));
}

#[test]
fn a_cluster_whose_selectors_hide_objects_is_not_plainly_reached() {
    let mut inventory = under("");
    inventory.notes.push(Note::Unselected(Unselected {
        by_namespace: vec![app()],
        by_labels: vec![ObjectRef::config_map("platform", "agent")],
        hides_scaling: false,
    }));
    let found = report(&inventory, &tally("warn", &[]));
    let summary = report::render(vec![found], ReportFormat::Summary, WEEK, NOW).unwrap();
    assert!(summary.into_plain().contains("not for 2 objects"));
}
