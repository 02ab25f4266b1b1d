//! Tables of stories: given these writes, this one gets exactly these findings.

use std::fmt::Write;
use std::sync::Arc;

use super::scene::Scene;
use super::steps::Step;
use crate::aws_auth::AccessFacts;
use crate::daemon::reporting::gauge_cache::GaugeCache;

/// One row of a table. It is played under enforce unless its policy sets another mode.
pub struct Story {
    name: &'static str,
    policy: String,
    aws_access: Option<Arc<AccessFacts>>,
    given: Vec<Step>,
    when: Option<Step>,
    findings: Vec<String>,
}

pub fn story(name: &'static str) -> Story {
    Story {
        name,
        policy: "mode: enforce".to_owned(),
        aws_access: None,
        given: Vec::new(),
        when: None,
        findings: Vec::new(),
    }
}

/// A violation that is denied.
pub fn refused(rule: &str, path: &str) -> String {
    format!("denied violation {rule} {path}")
}

/// A violation that is let through with a warning.
pub fn tolerated(rule: &str, path: &str) -> String {
    format!("warned violation {rule} {path}")
}

/// A violation that is let through in silence.
pub fn audited(rule: &str, path: &str) -> String {
    format!("audited violation {rule} {path}")
}

pub fn advised(rule: &str, path: &str) -> String {
    format!("warned advice {rule} {path}")
}

impl Story {
    /// More keys of the policy.
    pub fn policy(mut self, keys: &str) -> Self {
        if keys.starts_with("mode:") {
            self.policy.clear();
        }
        self.policy = format!("{}\n{keys}", self.policy);
        self
    }

    /// What AWS says by the time of the last write.
    pub fn aws_says(mut self, facts: AccessFacts) -> Self {
        self.aws_access = Some(Arc::new(facts));
        self
    }

    pub fn given(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.given.extend(steps);
        self
    }

    pub fn when(mut self, step: Step) -> Self {
        self.when = Some(step);
        self
    }

    pub fn finds(mut self, findings: impl IntoIterator<Item = String>) -> Self {
        self.findings.extend(findings);
        self
    }

    /// The near miss: no finding at all.
    pub fn passes(self) -> Self {
        self.finds([])
    }

    /// The findings on the last write, or with none, those of a scan; and all that is said of them.
    fn play(&self) -> (Vec<String>, String) {
        let mut scene = Scene::after(&self.policy, &self.given);
        scene.product.aws_access = self.aws_access.clone();
        let Some(write) = &self.when else {
            let (findings, said) = scene.product.inspect(&scene.objects(), scene.now);
            if let Some(totals) = scene.product.count(&mut GaugeCache::default(), scene.now) {
                let counted = totals.findings();
                assert_eq!(counted, findings.len(), "the gauges, when {}", self.name);
            }
            return (findings, said);
        };
        let answer = scene.attempt(write);
        let mut said = answer.said;
        if answer.is_denied {
            scene.product.cap_at_warn();
            said += "In warn mode:\n";
            said += &scene.attempt(write).said;
        }
        (answer.findings, said)
    }
}

/// Plays every story, so that one failure hides no other. Returns all that was said, for a
/// snapshot.
#[track_caller]
pub fn play(stories: impl IntoIterator<Item = Story>) -> String {
    let mut failures = String::new();
    let mut transcript = String::new();
    for story in stories {
        let (findings, said) = story.play();
        if findings != story.findings {
            let Story {
                name,
                findings: wanted,
                ..
            } = &story;
            writeln!(
                failures,
                "{name}\n  wanted {wanted:?}\n  found  {findings:?}"
            )
            .unwrap();
        }
        if !said.is_empty() {
            writeln!(transcript, "# {}\n{said}", story.name).unwrap();
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
    transcript
}
