//! The transcripts of the README and the guides, run command by command.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the lines after it are all that
//! it prints. There `...` stands for any text.

use serde_json::json;

use crate::kubelet::{self, Pods};
use crate::lab::*;

const ELISION: &str = "...";

/// A command of a page, and the output that the page shows.
struct Step {
    command: String,
    shown: String,
}

fn steps_in(page: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for from_block in page.split("```console\n").skip(1) {
        let (block, _) = from_block.split_once("```").unwrap();
        for line in block.lines() {
            match line.strip_prefix("$ ") {
                Some(command) => steps.push(Step {
                    command: command.to_owned(),
                    shown: String::new(),
                }),
                None => steps.last_mut().unwrap().go_on_with(line),
            }
        }
    }
    assert!(!steps.is_empty(), "the page has no transcript");
    steps
}

/// Drops the digits of each line that has a date or a duration, since those differ from run to run.
fn timeless(text: &str) -> String {
    let is_date = |word: &str| {
        word.get(..10)
            .is_some_and(|start| start.parse::<jiff::civil::Date>().is_ok())
    };
    let is_timed = |line: &str| line.ends_with(" ms") || line.split([' ', '"']).any(is_date);
    let lines = text
        .lines()
        .map(str::trim_end)
        .map(|line| match is_timed(line) {
            true => line
                .replace(|letter: char| letter.is_ascii_digit(), "")
                .replace("hours", "hour"),
            false => line.to_owned(),
        });
    lines.collect::<Vec<_>>().join("\n")
}

fn fits(shown: &str, printed: &str) -> bool {
    let Some((start, more)) = shown.split_once(ELISION) else {
        return shown == printed;
    };
    let Some(rest) = printed.strip_prefix(start) else {
        return false;
    };
    (0..=rest.len()).any(|skipped| rest.get(skipped..).is_some_and(|rest| fits(more, rest)))
}

impl Step {
    fn go_on_with(&mut self, line: &str) {
        if self.command.ends_with('\\') {
            self.command += &format!("\n{line}");
        } else {
            self.shown += &format!("{line}\n");
        }
    }

    #[track_caller]
    fn check(&self, lab: &Lab, eks: &Eks) {
        let printed = eks.sh(lab, &format!("exec 2>&1\n{}", self.command)).body;
        assert!(
            fits(&timeless(&self.shown), &timeless(&printed)),
            "`{}` printed\n{printed}\nand the page shows\n{}",
            self.command,
            self.shown
        );
    }
}

#[test]
fn an_elision_stands_for_any_text_and_all_else_must_match() {
    assert!(fits("a\n...\nd ... f", "a\nb\nc\nd e f"));
    assert!(!fits("a\n...\nd", "a\nb\nd e"));
    assert!(!fits("a", "a\nb"));
}

#[test]
fn the_readme_shows_a_real_refusal() {
    let lab = Lab::start();
    let _guard = lab.connected_guard("mode: enforce");
    for step in steps_in(include_str!("../../README.md")) {
        step.check(&lab, &Eks::start());
    }
}

#[test]
fn the_first_run_only_reads() {
    let lab = Lab::start();
    let eks = Eks::start_on(&lab);
    eks.state().addons.install("vpc-cni", cni_with_a_role());
    crate::edits::eks_writes_roles(&lab, &[node("nodes")]).succeeded();
    let list_versions = || {
        let columns = "-o custom-columns=:metadata.name,:metadata.resourceVersion";
        let listed = lab.sh(&format!(
            "kubectl -n kube-system get ds,deploy,cm,sa {columns}"
        ));
        listed.succeeded().body
    };
    let before = list_versions();
    for step in steps_in(include_str!("../../docs/guides/first-run.md")) {
        step.check(&lab, &eks);
    }
    assert_eq!(list_versions(), before);
}

#[test]
fn the_walkthrough_shows_what_its_commands_print() {
    let lab = Lab::start();
    let eks = Eks::start_on(&lab);
    eks.state().addons.install("vpc-cni", cni_with_a_role());
    std::os::unix::fs::symlink(repository().join("charts"), lab.folder().join("charts")).unwrap();

    let mut running: Option<Pods> = None;
    for step in steps_in(include_str!("../../docs/guides/walkthrough.md")) {
        if step.command.starts_with("fieldguard report") {
            crate::edits::wait_until_printed(&lab, "fieldguard report", "1 time");
        }
        step.check(&lab, &eks);
        // What the kubelet would do.
        if step.command.starts_with("helm install") {
            let pods = running.insert(Pods::start(&lab));
            wait_for("the ledger", || pods.metric("ledger_stale") == 0.0);
        } else if step.command.starts_with("helm upgrade") {
            kubelet::sync_volumes(&lab, &kubelet::pod_template(&lab)["spec"]);
            let pods = running.as_ref().unwrap();
            wait_for("the new policy", || pods.metric("mode enforce") == 2.0);
        }
    }
    assert_eq!(
        eks.state().addons.by_name["vpc-cni"].role.as_deref(),
        Some(CNI_ROLE)
    );
}

#[test]
fn the_page_on_access_entries_takes_a_cluster_the_whole_way() {
    let lab = Lab::start();
    let eks = Eks::start();
    eks.state().access = Access {
        mode: "CONFIG_MAP".to_owned(),
        node_groups: [("main".to_owned(), arn("role/nodes"))].into(),
        ..Access::default()
    };
    let data = json!({"mapRoles": [node("nodes"), admin_role(), dev_role()], "mapAccounts": ["444455556666"]});
    std::fs::write(
        lab.folder().join("aws-auth.json"),
        aws_auth(data).to_string(),
    )
    .unwrap();
    eks.sh(&lab, "kubectl create -f aws-auth.json").succeeded();

    let mut guard = None;
    for step in steps_in(include_str!("../../docs/guides/access-entries.md")) {
        if step.command.starts_with("kubectl delete") {
            guard = Some(lab.guard_reading(&eks, "mode: enforce"));
        }
        step.check(&lab, &eks);
    }
    assert!(guard.is_some());
    let access = &eks.state().access;
    assert_eq!((access.mode.as_str(), access.entries.len()), ("API", 3));
}
