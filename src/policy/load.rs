//! From a file's bytes to a policy, or to an error that names the line.

use serde_saphyr::Error as YamlError;

use super::{Policy, checks};
use crate::model::encoding::decode;
use crate::model::printable::brief;
use crate::model::spelling::nearest;
use crate::model::yaml;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    pub fn parse(bytes: &[u8]) -> Result<Self, PolicyError> {
        let source = decode(bytes).map_err(|error| PolicyError(error.to_string()))?;
        let policy: Option<Policy> =
            serde_saphyr::from_str(&source).map_err(|error| describe(&error, &source))?;
        let policy = policy.unwrap_or_default();
        match checks::first_fault(&policy) {
            None => Ok(policy),
            Some((place, problem)) => {
                let line = yaml::line_of(&source, &place)
                    .map(|line| format!("line {line}: "))
                    .unwrap_or_default();
                Err(PolicyError(brief(
                    &format!("{line}{}: {problem}", place.join(".")),
                    400,
                )))
            }
        }
    }

    pub fn schema() -> serde_json::Value {
        schemars::generate::SchemaSettings::draft07()
            .into_generator()
            .into_root_schema_for::<Policy>()
            .to_value()
    }
}

fn describe(error: &YamlError, source: &str) -> PolicyError {
    let unknown = |what: &str, word: &str, valid: &[&str]| {
        let nearest = nearest(word, valid.iter().copied()).map_or("", |(nearest, _)| nearest);
        format!(
            "unknown {what} `{word}`; did you mean `{nearest}`? Valid here: {}",
            valid.join(", ")
        )
    };
    let error = error.without_snippet();
    let line = error.location().map(|location| location.line() as usize);
    let problem = match error {
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => unknown("key", field, expected),
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => unknown("word", variant, expected),
        other => serde_saphyr::MessageFormatter::format_message(
            &serde_saphyr::UserMessageFormatter,
            other,
        )
        .into_owned(),
    };
    let hint = line
        .and_then(|line| yaml::stray_character(source, line))
        .map(|hint| format!(" ({hint})"))
        .unwrap_or_default();
    let place = line
        .map(|line| format!("line {line}: "))
        .unwrap_or_default();
    PolicyError(brief(&format!("{place}{problem}{hint}"), 600))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::finding::Rule;
    use crate::policy::Mode;

    fn error(source: &str) -> String {
        Policy::parse(source.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn every_way_of_saving_a_policy_reads_the_same() {
        let plain = Policy::parse(b"mode: enforce\nrules:\n  replicas: audit\n").unwrap();
        assert_eq!(plain.mode_for(Rule::Replicas, "coredns"), Mode::Audit);
        for source in [
            "\u{feff}mode: enforce\r\nrules:\r\n  replicas: audit\r\n",
            "{\n\t\"mode\": \"enforce\",\n\t\"rules\": {\"replicas\": \"audit\"}\n}",
            "---\nmode: enforce\nignore:\naddons:\nawsAuth:\nrules: {replicas: audit}\n",
        ] {
            assert_eq!(Policy::parse(source.as_bytes()).unwrap(), plain, "{source}");
        }
        for empty in ["", "# nothing yet\n", "{}"] {
            assert_eq!(Policy::parse(empty.as_bytes()).unwrap(), Policy::default());
        }
    }

    #[test]
    fn a_slip_is_named_with_its_line_and_the_nearest_word() {
        for (source, line, says) in [
            ("mode: warn\nexemptons: []", 2, "did you mean `exemptions`"),
            ("\nmode: enforced", 2, "did you mean `enforce`"),
            (
                "rules:\n  replicas: warn\n  owned-feild: warn",
                3,
                "did you mean `owned-field`",
            ),
            (
                "awsAuth:\n  keys:\n    mapusers: {users: [a]}",
                3,
                "did you mean `mapUsers`",
            ),
            (
                "addons:\n  cordns: {mode: audit}",
                2,
                "did you mean `coredns`",
            ),
            (
                "mode: warn\nignore:\n- {name: a}\n- {reason: b}",
                4,
                "would ignore everything",
            ),
            (
                "ignore:\n- paths:\n  - spec.replicas",
                3,
                "must start with a dot",
            ),
            (
                "exemptions:\n- users: [a]\n  expires: 31/01/2027",
                3,
                "is not a time",
            ),
            ("mode: warn\nmode: enforce", 2, "mode"),
        ] {
            let message = error(source);
            assert!(
                message.starts_with(&format!("line {line}: ")) && message.contains(says),
                "{message}"
            );
        }
    }

    #[test]
    fn disabled_wins_then_the_most_specific_and_the_cap_holds() {
        let source =
            b"mode: audit\nrules: {owned-field: enforce}\naddons: {coredns: {mode: warn}, vpc-cni: {mode: disabled}}";
        let mut policy = Policy::parse(source).unwrap();
        assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Enforce);
        assert_eq!(policy.mode_for(Rule::Replicas, "coredns"), Mode::Warn);
        assert_eq!(policy.mode_for(Rule::Replicas, "kube-proxy"), Mode::Audit);
        assert_eq!(policy.mode_for(Rule::OwnedField, "vpc-cni"), Mode::Disabled);
        policy.max_mode = Some(Mode::Warn);
        assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Warn);
        policy.mode = Mode::Disabled;
        assert_eq!(policy.mode_for(Rule::OwnedField, "coredns"), Mode::Disabled);
    }
}
