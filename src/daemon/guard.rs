//! From a body to an answer: judge, then count, log and record.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::aws::AwsAccess;
use super::metrics::Metrics;
use super::replica::Replica;
use super::reporting::review_log;
use super::tls::certificate::ServingCertificate;
use crate::addons::Catalogue;
use crate::aws_auth::AccessFacts;
use crate::engine::Context;
use crate::engine::judge::{Verdict, judge};
use crate::k8s::object::Unreadable;
use crate::policy::Policy;
use crate::render::answer::Answer;
use crate::sources::review::{NotAReview, Review};
use crate::text::json::Document;

/// What every review, and every probe, has at hand.
pub struct Guard {
    pub(super) policy: Arc<ArcSwap<Policy>>,
    pub(super) catalogue: Arc<Catalogue>,
    pub(super) metrics: Arc<Metrics>,
    /// None with no cluster.
    pub(super) replica: Option<Arc<Replica>>,
    /// None without `--aws`.
    pub(super) aws: Option<Arc<AwsAccess>>,
    pub(super) serving: Arc<ServingCertificate>,
    /// Cancelled once the process has been told to stop.
    pub(super) draining: CancellationToken,
}

impl Guard {
    /// Turns a request's body into the response's. It never waits for the network.
    pub fn answer(&self, body: &[u8], arrived: Instant) -> Result<String, NotAReview> {
        let text = std::str::from_utf8(body).map_err(|_| NotAReview::Encoding)?;
        let document = Document::parse(text)?;
        let mut review = Review::read(document.root())?;
        if let Some(replica) = &self.replica {
            replica.memory.supply_scaled_object(&mut review.write);
        }
        let write = &review.write;

        let policy = self.policy.load();
        let ledger = self
            .replica
            .as_ref()
            .map(|replica| replica.memory.excerpt_for(write));
        let aws = self.aws.as_ref().filter(|_| write.target.is_aws_auth());
        let aws_access = aws.map(|aws| {
            aws.facts()
                .unwrap_or_else(|| AccessFacts::all_unread().into())
        });
        let context = Context {
            policy: &policy,
            catalogue: &self.catalogue,
            ledger: ledger.as_ref(),
            aws_access: aws_access.as_deref(),
            now: Timestamp::now(),
        };
        // A fault in the guard must not become a fault in the cluster.
        let unchecked = Verdict::Unjudged(Unreadable::Internal);
        let verdict = catch_unwind(AssertUnwindSafe(|| judge(write, context)));
        let verdict = verdict.as_ref().unwrap_or(&unchecked);
        let put_into_words = |verdict| {
            let answer = Answer::new(write, verdict, &policy);
            let response = answer.to_review(&review.uid);
            (answer, response)
        };
        let (answer, response) = catch_unwind(AssertUnwindSafe(|| put_into_words(verdict)))
            .unwrap_or_else(|_| put_into_words(&unchecked));

        if !matches!(answer.verdict, Verdict::Canary(_)) {
            self.metrics.count_review(write, answer.verdict, context);
            review_log::log(&review, &answer);
            self.metrics
                .duration
                .observe(arrived.elapsed().as_secs_f64());
        }
        if let Some(replica) = &self.replica {
            replica.record(&review, &answer, context);
        }
        if let Some(aws) = aws {
            aws.reconsider(write, answer.verdict);
        }
        Ok(response)
    }

    pub(super) fn render_metrics(&self) -> String {
        if let Some(aws) = &self.aws {
            aws.publish_health();
        }
        self.metrics.render()
    }

    pub(super) fn why_not_alive(&self) -> Option<&'static str> {
        let has_crashed = self
            .replica
            .as_ref()
            .is_some_and(|replica| replica.has_crashed());
        has_crashed.then_some("the cluster jobs have stopped")
    }

    pub(super) fn why_not_ready(&self) -> Option<&'static str> {
        if self.draining.is_cancelled() {
            Some("shutting down")
        } else if !self.serving.is_set() {
            Some("no certificate yet")
        } else if self
            .replica
            .as_ref()
            .is_some_and(|replica| replica.is_starting())
        {
            Some("loading the ledger")
        } else {
            None
        }
    }
}
