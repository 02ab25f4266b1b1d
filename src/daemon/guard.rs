//! From a body to an answer: decide, then count, log and record.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;
use tracing::{error, info, warn};

use crate::daemon::metrics::{Fault, Metrics, addon_label};
use crate::daemon::replica::Replica;
use crate::daemon::tls::certificate::ServingCertificate;
use crate::daemon::writers;
use crate::engine::decision::{Action, Verdict, decide, respond};
use crate::model::json::Document;
use crate::model::printable::brief;
use crate::policy::Policy;
use crate::sources::review::{NotAReview, Request};

pub struct Guard {
    pub policy: Arc<ArcSwap<Policy>>,
    pub metrics: Arc<Metrics>,
    pub replica: Option<Arc<Replica>>,
    pub serving: Arc<ServingCertificate>,
    pub draining: CancellationToken,
}

impl Guard {
    pub fn why_not_ready(&self) -> Option<&'static str> {
        let reasons = [
            (self.draining.is_cancelled(), "shutting down\n"),
            (!self.serving.is_set(), "no certificate yet\n"),
            (
                self.replica
                    .as_ref()
                    .is_some_and(|replica| replica.is_starting()),
                "loading the ledger\n",
            ),
        ];
        reasons
            .into_iter()
            .find_map(|(holds, reason)| holds.then_some(reason))
    }

    pub fn answer(&self, body: &[u8], arrived: Instant) -> Result<String, NotAReview> {
        let document =
            Document::parse(std::str::from_utf8(body).map_err(|_| NotAReview::Encoding)?)?;
        let request = Request::read(document.root())?;
        let (policy, now) = (self.policy.load(), Timestamp::now());
        let known = self
            .replica
            .as_ref()
            .map(|replica| replica.known(&request))
            .unwrap_or_default();
        // A fault in the guard must not become a fault in the cluster.
        let verdict = catch_unwind(AssertUnwindSafe(|| decide(&request, &policy, &known, now)));
        let verdict = verdict.unwrap_or_else(|_| Verdict::unjudged("internal error".to_owned()));
        let answer = respond(&request, &verdict, &policy);
        if verdict.canary.is_none() {
            self.count(&request, &verdict, &policy);
            log(&request, &verdict);
            self.metrics
                .duration
                .observe(arrived.elapsed().as_secs_f64());
        }
        if let Some(replica) = &self.replica {
            replica.record(&request, &verdict, now);
        }
        Ok(answer)
    }

    fn count(&self, request: &Request, verdict: &Verdict, policy: &Policy) {
        let dry_run = if request.dry_run { "true" } else { "false" };
        let result = match verdict.findings.first().map(|judged| judged.action) {
            _ if verdict.error.is_some() => "error",
            Some(Action::Denied) => "denied",
            Some(Action::Warned) => "warned",
            _ => "allowed",
        };
        self.metrics
            .reviews
            .with_label_values(&[result, dry_run])
            .inc();
        if verdict.error.is_some() {
            self.metrics.fault(Fault::Unjudged);
        }
        for judged in &verdict.findings {
            let labels = [
                judged.finding.rule.id(),
                judged.action.name(),
                addon_label(policy, &judged.finding.addon),
                dry_run,
            ];
            self.metrics
                .findings
                .with_label_values(&labels)
                .inc_by(judged.count as u64);
        }
        let mut writer = None;
        for judged in verdict
            .findings
            .iter()
            .filter(|judged| judged.blocks() && !request.dry_run)
        {
            let labels = [
                judged.finding.rule.id(),
                writer.get_or_insert_with(|| writers::label(request)),
            ];
            self.metrics
                .violations
                .with_label_values(&labels)
                .inc_by(judged.count as u64);
        }
        for notice in verdict.notices.iter().filter(|_| !request.dry_run) {
            self.metrics
                .overrides
                .with_label_values(&notice.kind.names()[..2])
                .inc();
        }
    }
}

fn log(request: &Request, verdict: &Verdict) {
    if verdict.findings.is_empty() && verdict.notices.is_empty() && verdict.error.is_none() {
        return;
    }
    let (uid, user, object) = (
        brief(&request.uid, 64),
        brief(&request.user.name, 256),
        brief(&request.target.to_string(), 400),
    );
    let dry_run = request.dry_run;
    if let Some(reason) = &verdict.error {
        error!(uid, user, object, dry_run, reason, "allowed unchecked");
    }
    for judged in &verdict.findings {
        let finding = &judged.finding;
        warn!(
            rule = finding.rule.id(),
            severity = finding.severity.name(),
            action = judged.action.name(),
            addon = finding.addon,
            uid,
            user,
            object,
            path = brief(&finding.printed_path(), 600),
            owner = finding.owner,
            old = finding.values.as_ref().map(|(old, _)| old),
            new = finding.values.as_ref().map(|(_, new)| new),
            what = brief(&finding.what, 600),
            fix = brief(&finding.fix, 600),
            dry_run,
            "finding"
        );
    }
    for notice in &verdict.notices {
        let [kind, action, _] = notice.kind.names();
        info!(
            uid,
            user,
            object,
            dry_run,
            what = notice.text,
            "{kind} {action}"
        );
    }
}
