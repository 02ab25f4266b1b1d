//! Seeded random edits of an add-on. `scan`, `check` and `fix` each say which of them an update
//! keeps, and the stand-in for EKS then makes that update.

use fastrand::Rng;
use serde_json::json;

use super::*;
use crate::differential::seed;
use crate::story::stories;

const ROUNDS: usize = 6;
const POD: &str = ".spec.template.spec";

#[test]
fn scan_check_and_fix_foretell_which_edits_survive() {
    play_all(stories![
        with_nothing_installed,
        with_a_ledger,
        two_edits_of_one_field_of_which_one_has_no_key,
    ]);
}

/// One manual edit of one field.
#[derive(Clone, Debug)]
pub struct Edit {
    /// kubectl's arguments.
    command: String,
    /// The object and the JSON path at which the edit shows.
    object: &'static str,
    json_path: String,
    /// A part of the field's path, as findings print it.
    in_path: &'static str,
}

/// An add-on and some edits of it.
#[derive(Debug)]
pub struct Scene {
    pub name: &'static str,
    pub addon: fn() -> ManagedAddon,
    pub edits: Vec<Edit>,
    pub has_ledger: bool,
}

fn set_variable(name: &'static str, value: &str) -> Edit {
    Edit {
        command: format!("set env ds/aws-node -c aws-node {name}={value}"),
        object: "ds/aws-node",
        json_path: format!(r#"{POD}.containers[0].env[?(@.name=="{name}")].value"#),
        in_path: name,
    }
}

fn edit_workload(object: &'static str, container: &str) -> [Edit; 3] {
    let tolerations = json!({"spec": {"template": {"spec": {"tolerations": [{"key": "mine"}]}}}});
    let edit = |command, in_pod: &str, in_path| Edit {
        command,
        object,
        json_path: format!("{POD}{in_pod}"),
        in_path,
    };
    [
        edit(
            format!("patch {object} -p '{tolerations}'"),
            ".tolerations",
            ".tolerations",
        ),
        edit(
            format!("set resources {object} -c {container} --requests cpu=77m"),
            ".containers[0].resources.requests.cpu",
            ".cpu",
        ),
        edit(
            format!("set image {object} {container}=mine:1"),
            ".containers[0].image",
            ".image",
        ),
    ]
}

fn set_text(object: &'static str, key: &str, in_path: &'static str, text: &str) -> Edit {
    Edit {
        command: format!("patch {object} -p '{}'", json!({"data": {key: text}})),
        object,
        json_path: format!(".data.{key}"),
        in_path,
    }
}

/// Only the mode has a configuration key.
fn edit_proxy(mode: &str, oom_score: i32) -> Edit {
    let text = format!("mode: {mode}\nipvs:\n  scheduler: \"\"\noomScoreAdj: {oom_score}\n");
    set_text("cm/kube-proxy-config", "config", ".data.config", &text)
}

impl Scene {
    pub fn random(round: usize, has_ledger: bool, rng: &mut Rng) -> Self {
        let (name, addon, mut edits): (_, fn() -> ManagedAddon, _) = match round % 3 {
            0 => {
                let mut edits = edit_workload("ds/aws-node", "aws-node").to_vec();
                edits.extend([
                    set_variable("ENABLE_POD_ENI", "true"),
                    set_variable("AWS_VPC_ENI_MTU", &rng.u32(1300..1500).to_string()),
                    set_variable("ENABLE_IPv4", "false"),
                    set_variable("MINIMUM_IP_TARGET", "3"),
                    set_variable("WARM_IP_TARGET", "9"),
                ]);
                ("vpc-cni", cni_with_a_role, edits)
            }
            1 => {
                let corefile = format!(
                    ".:53 {{\n    ready\n    health\n    cache {}\n}}\n",
                    rng.u8(..)
                );
                let mut edits = edit_workload("deploy/coredns", "coredns").to_vec();
                edits.push(set_text(
                    "cm/coredns",
                    "Corefile",
                    ".data.Corefile",
                    &corefile,
                ));
                ("coredns", dns_addon, edits)
            }
            _ => {
                let (mode, score) = rng
                    .choice([("ipvs", -998), ("ipvs", -500), ("iptables", -500)])
                    .unwrap();
                ("kube-proxy", proxy_addon, vec![edit_proxy(mode, score)])
            }
        };
        rng.shuffle(&mut edits);
        edits.truncate(rng.usize(1..=3));
        Self {
            name,
            addon,
            edits,
            has_ledger,
        }
    }

    /// Installs the add-on afresh, and edits it. Returns the edited values.
    fn set(&self, stage: &Stage) -> Vec<String> {
        self.set_with(stage, (self.addon)())
    }

    pub fn set_with(&self, stage: &Stage, addon: ManagedAddon) -> Vec<String> {
        for object in (addon.chart)(&json!({})) {
            stage.lab.remove(&url_of(&object));
        }
        stage.install(self.name, addon);
        for edit in &self.edits {
            stage.kubectl(&edit.command);
        }
        if self.has_ledger {
            stage.lab.wait_for_guards();
        }
        self.read_values(stage)
    }

    fn read_values(&self, stage: &Stage) -> Vec<String> {
        let edits = self.edits.iter();
        edits
            .map(|edit| stage.live(edit.object, &edit.json_path))
            .collect()
    }

    /// Each edit, and whether its field still has the value from `edited`.
    fn list_survivors(&self, stage: &Stage, edited: &[String]) -> Vec<(&Edit, bool)> {
        let values = self.read_values(stage);
        let is_same = values.iter().zip(edited).map(|(now, before)| now == before);
        self.edits.iter().zip(is_same).collect()
    }

    fn update(&self, stage: &Stage, values: &Value, mode: &str) -> Option<String> {
        stage.update(
            self.name,
            &format!("--configuration-values '{values}' --resolve-conflicts {mode}"),
        )
    }

    fn check(&self, stage: &Stage, values: &Value, mode: &str) -> Outcome {
        let addon = stage.addon(self.name);
        let attributes = |values: &Value| {
            json!({
                "configuration_values": values.to_string(),
                "service_account_role_arn": addon.role,
                "resolve_conflicts_on_update": mode,
            })
        };
        let upgrade = addon_upgrade(
            self.name,
            attributes(&addon.parsed_values()),
            attributes(values),
        );
        stage.lab.file("plan.json", &plan_of(&[upgrade]));
        stage.sh("fieldguard check plan.json -o json")
    }

    /// What `scan` says of an update with the same values must come true. It may hedge with "if".
    fn try_scan(&self, stage: &Stage) {
        let edited = self.set(stage);
        let scan = stage.sh("fieldguard scan -o json").json();
        let findings = scan["clusters"][0]["findings"].as_array().unwrap();
        let foretold = |edit: &Edit, mode: &str| {
            let is_on_edit =
                |finding: &&Value| finding["path"].as_str().unwrap().contains(edit.in_path);
            let finding = findings.iter().find(is_on_edit);
            finding.map_or("", |finding| finding["onUpdate"][mode].as_str().unwrap())
        };
        let values = stage.addon(self.name).parsed_values();
        let failure = self.update(stage, &values, "NONE").unwrap_or_default();
        self.update(stage, &values, "OVERWRITE");
        for (edit, survived) in self.list_survivors(stage, &edited) {
            for (mode, harm, has_happened) in [
                (
                    "NONE",
                    "fails with ConfigurationConflict",
                    failure.contains(edit.in_path),
                ),
                ("OVERWRITE", "loses the edit", !survived),
            ] {
                let said = foretold(edit, mode);
                let is_right = if has_happened {
                    said.starts_with(harm)
                } else {
                    said != harm
                };
                assert!(
                    is_right,
                    "scan said {mode} {said:?} of {edit:?} in {self:#?}"
                );
            }
        }
    }

    /// Does as `check` advises until it passes: first its values, and then PRESERVE. The update must
    /// go through, and lose no edit of which the last check did not speak.
    fn try_check(&self, stage: &Stage, mut mode: &str) {
        let edited = self.set(stage);
        let mut values = stage.addon(self.name).parsed_values();
        let mut checked = self.check(stage, &values, mode);
        let advised = checked.json()["changes"][0]["configurationValues"].take();
        if checked.code == 1 && advised.is_object() {
            values = advised;
            checked = self.check(stage, &values, mode);
        }
        if checked.code == 1 {
            // A refusal must be of something that would really happen. But with no ledger, nothing
            // shows whether the other parts of kube-proxy's configuration were edited too.
            let cannot_know = self.name == "kube-proxy" && !self.has_ledger;
            let has_failed = self.update(stage, &values, mode).is_some();
            let has_lost = self.read_values(stage) != edited;
            assert!(
                has_failed || has_lost || cannot_know,
                "{checked:?} in {self:#?}"
            );
            self.set(stage);
            mode = "PRESERVE";
            checked = self.check(stage, &values, mode);
        }
        let said = checked.succeeded().body;
        let failure = self.update(stage, &values, mode).unwrap_or_default();
        for (edit, survived) in self.list_survivors(stage, &edited) {
            let was_harmed = !survived || failure.contains(edit.in_path);
            assert!(
                !was_harmed || said.contains(edit.in_path),
                "{edit:?} after {said} in {self:#?}"
            );
        }
    }

    /// What `fix` prints must go through, and lose exactly the edits that it says will be lost.
    fn try_fix(&self, stage: &Stage) {
        let edited = self.set(stage);
        let Outcome {
            body,
            message: remarks,
            ..
        } = stage.run_fix(self.name, WITH_AWS);
        for (edit, survived) in self.list_survivors(stage, &edited) {
            let says = |start: &str| {
                remarks
                    .lines()
                    .any(|line| line.contains(start) && line.contains(edit.in_path))
            };
            // The stand-in's PRESERVE leaves an object with any conflict alone as a whole.
            let is_right = if survived {
                !says("WILL BE LOST") || body.contains("PRESERVE")
            } else {
                says("WILL BE LOST") || says("MAY BE LOST")
            };
            assert!(is_right, "{edit:?} after {remarks} in {self:#?}");
        }
    }
}

fn play_rounds(stage: &Stage, has_ledger: bool) {
    let mut rng = Rng::with_seed(seed() * 2 + u64::from(has_ledger));
    let _guard = has_ledger.then(|| stage.lab.connected_guard("mode: audit"));
    for round in 0..ROUNDS {
        let scene = Scene::random(round, has_ledger, &mut rng);
        scene.try_scan(stage);
        scene.try_check(stage, rng.choice(["NONE", "OVERWRITE"]).unwrap());
        scene.try_fix(stage);
        // The next add-on is met with no drift beside it.
        Scene {
            edits: Vec::new(),
            ..scene
        }
        .set(stage);
    }
}

fn with_nothing_installed(stage: &Stage) {
    play_rounds(stage, false);
}

fn with_a_ledger(stage: &Stage) {
    play_rounds(stage, true);
}

fn two_edits_of_one_field_of_which_one_has_no_key(stage: &Stage) {
    let scene = Scene {
        name: "kube-proxy",
        addon: proxy_addon,
        edits: vec![edit_proxy("ipvs", -500)],
        has_ledger: false,
    };
    scene.set(stage);
    scene
        .check(stage, &json!({"mode": "ipvs"}), "OVERWRITE")
        .prints(1, &["PRESERVE"]);
    scene.try_check(stage, "OVERWRITE");
    scene.try_fix(stage);
}
