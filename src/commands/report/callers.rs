//! Telling a program from a person, by the caller's name alone.

const SERVICE_ACCOUNT: &str = "system:serviceaccount:";
/// The start of the name of each role with which people sign in through IAM Identity Center.
const SINGLE_SIGN_ON: &str = "AWSReservedSSO_";
const WORDS_OF_AUTOMATION: [&str; 24] = [
    "argo",
    "argocd",
    "atlantis",
    "automation",
    "bot",
    "cd",
    "cdk",
    "ci",
    "cicd",
    "cloudformation",
    "codebuild",
    "codepipeline",
    "deploy",
    "deployer",
    "flux",
    "github",
    "gitlab",
    "jenkins",
    "pipeline",
    "pulumi",
    "runner",
    "spacelift",
    "terraform",
    "tofu",
];

/// Whether the caller's name is a program's. An exemption for a role that people share would let all of them past
/// the rule, so a name that says nothing counts as a person's.
pub fn is_automation(caller: &str, sessions: &[String]) -> bool {
    let is_of_people = caller.contains(SINGLE_SIGN_ON)
        || caller.contains('@')
        || sessions.iter().any(|session| session.contains('@'));
    // What comes before a colon is an ARN's start, or the prefix of an identity provider.
    let username = caller.rsplit(':').next().unwrap_or(caller);
    // A capital starts a word in `eksDeployRole`, but not inside `GitHub` or `CodeBuild`.
    let in_words = heck::ToSnakeCase::to_snake_case(
        username
            .replace("GitHub", "Github")
            .replace("GitLab", "Gitlab")
            .as_str(),
    );
    let whole_parts = username.split(|letter: char| !letter.is_alphanumeric());
    let mut words = in_words.split('_').chain(whole_parts);
    let has_such_word = words.any(|word| {
        WORDS_OF_AUTOMATION
            .iter()
            .any(|known| known.eq_ignore_ascii_case(word))
    });
    caller.starts_with(SERVICE_ACCOUNT) || (has_such_word && !is_of_people)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_says_so_is_a_programs() {
        let role = |name| format!("arn:aws:sts::111122223333:assumed-role/{name}/*");
        for name in [
            "ci",
            "prod-terraform",
            "GitHubActionsRole",
            "CodeBuild-eks",
            "eksDeployRole",
        ] {
            assert!(is_automation(&role(name), &[]), "{name}");
        }
        for name in [
            "admin",
            "OrganizationAccountAccessRole",
            "AWSReservedSSO_Deploy_0123",
            "lucia",
            "abbot",
        ] {
            assert!(!is_automation(&role(name), &[]), "{name}");
        }
        assert!(is_automation("system:serviceaccount:shop:scaler", &[]));
        assert!(!is_automation("ci.wang@example.com", &[]));
        assert!(!is_automation("github:alice", &[]));
        assert!(!is_automation(
            &role("TerraformAdmin"),
            &["alice@example.com".to_owned()]
        ));
    }
}
