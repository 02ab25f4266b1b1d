//! The log lines of one review. One with nothing to tell has none.

use tracing::{error, info, warn};

use crate::engine::judge::Verdict;
use crate::render::answer::{Answer, DecisionMessage};
use crate::render::events::what_was_done;
use crate::render::finding::printed_path;
use crate::sources::review::Review;
use crate::text::printable::brief;

const LONGEST_SENTENCE: usize = 600;

pub fn log(review: &Review, answer: &Answer) {
    let verdict = answer.verdict;
    let is_unjudged = matches!(verdict, Verdict::Unjudged(_));
    if !is_unjudged && !verdict.has_news() && !verdict.lacks_aws_facts() {
        return;
    }
    let write = &review.write;
    let uid = brief(&review.uid, 64);
    let user = brief(&write.user.name, 256);
    let object = brief(&write.target.to_string(), 400);
    let dry_run = write.is_dry_run;

    if let Verdict::Unjudged(reason) = verdict {
        error!(
            uid,
            user,
            object,
            dry_run,
            reason = reason.to_string(),
            "allowed unchecked"
        );
    }
    if verdict.lacks_aws_facts() {
        warn!(
            uid,
            user, object, dry_run, "checked without all the data from AWS"
        );
    }
    for DecisionMessage { decision, message } in &answer.findings {
        let finding = &decision.finding;
        warn!(
            rule = finding.rule.id(),
            severity = finding.severity.name(),
            action = decision.action.name(),
            addon = finding.addon,
            uid,
            user,
            object,
            path = brief(&printed_path(finding), LONGEST_SENTENCE),
            owner = message.owner,
            old = message.values.as_ref().map(|values| &values.old),
            new = message.values.as_ref().map(|values| &values.new),
            what = brief(&message.what, LONGEST_SENTENCE),
            fix = brief(&message.fix, LONGEST_SENTENCE),
            dry_run,
            "finding"
        );
    }
    for notice in verdict.notices() {
        let kind = notice.kind();
        let what = what_was_done(notice);
        info!(
            uid,
            user,
            object,
            dry_run,
            what,
            "{} {}",
            kind.subject(),
            kind.verb()
        );
    }
}
