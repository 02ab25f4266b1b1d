//! `fieldguard serve --aws` with no cluster, against the stand-in for EKS.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiny_http::Response;

use crate::lab::*;

const FAILURE: &str = "cannot read AWS; using only the policy";

/// An enforcing guard, and the folder of its files.
struct Server {
    guard: Guard,
    _folder: tempfile::TempDir,
}

impl Server {
    /// `variables` go on top of those that keep it on the stand-in. An empty one is unset.
    fn start(eks: &Eks, variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        make_certificates(folder.path(), Signer::SeparateCa);
        let mut command = isolated(binary());
        command
            .envs(eks.environment())
            .envs([("FIELDGUARD_AWS", "true"), ("FIELDGUARD_CLUSTER", CLUSTER)])
            .envs(variables.iter().copied());
        for (name, _) in variables.iter().filter(|(_, value)| value.is_empty()) {
            command.env_remove(name);
        }
        Self {
            guard: Guard::start_as(command, folder.path(), free_port(), &["--mode=enforce"]),
            _folder: folder,
        }
    }

    fn once_it_has_read(eks: &Eks) -> Self {
        let server = Self::start(eks, &[]);
        server.guard.wait_for_metric("aws_stale", 0.0);
        server
    }

    /// The denial of a write that drops the node mapping of `role/work`, if it is denied.
    fn denial_of_dropping_work(&self) -> Option<String> {
        let answer = self.answer_to_dropping_work();
        answer["status"]["message"].as_str().map(str::to_owned)
    }

    fn answer_to_dropping_work(&self) -> Value {
        let mut review = review("alice", "", "");
        let request = &mut review["request"];
        request["name"] = json!("aws-auth");
        request["oldObject"] = map_roles(&[node("nodes"), node("work")]);
        request["object"] = map_roles(&[node("nodes")]);
        self.guard.answer(&review)
    }

    fn says_that_it_lacks_facts(&self) -> bool {
        self.answer_to_dropping_work()
            .to_string()
            .contains("without all the data from AWS")
    }

    fn logged_failure(&self) -> String {
        wait_for("a failure", || !self.guard.log_lines(FAILURE).is_empty());
        let lines: Vec<Value> = self.guard.log_lines(FAILURE);
        assert_eq!(lines.len(), 1);
        lines[0]["error"].as_str().unwrap().to_owned()
    }
}

/// The last of three node groups, and so on the second page, uses `role/work`.
fn eks_with_work_in_use() -> Eks {
    let eks = Eks::start();
    for (name, role) in [
        ("a", "role/nodes"),
        ("b", "role/nodes"),
        ("web", "role/eks/Work"),
    ] {
        eks.state()
            .access
            .node_groups
            .insert(name.to_owned(), arn(role));
    }
    eks
}

fn set_entry(eks: &Eks, resource: &str, entry_type: &str) {
    let entry = Entry::of_type(entry_type);
    eks.state().access.entries.insert(arn(resource), entry);
}

fn calls_of(eks: &Eks, action: &str) -> usize {
    let state = eks.state();
    state.actions.iter().filter(|made| **made == action).count()
}

#[test]
fn a_denial_has_aws_read_again_and_only_its_own_entry_described_again() {
    let eks = eks_with_work_in_use();
    for number in 0..20 {
        set_entry(&eks, &format!("role/person-{number}"), "STANDARD");
    }
    set_entry(&eks, "role/eks/Work", "STANDARD");
    eks.state().throttled_calls = 1;
    let server = Server::once_it_has_read(&eks);
    assert_eq!(calls_of(&eks, "eks:DescribeAccessEntry"), 21);

    set_entry(&eks, "role/eks/Work", "EC2_LINUX");
    let denial = server.denial_of_dropping_work().unwrap();
    for words in [
        "[aws-auth-entry]",
        "role/work",
        "node group web",
        "type STANDARD",
    ] {
        assert!(denial.contains(words), "{denial}");
    }
    wait_within(30.0, "the retry to pass", || {
        server.denial_of_dropping_work().is_none()
    });
    // A retry during the second reading asks for a third.
    assert!(calls_of(&eks, "eks:DescribeAccessEntry") <= 23);
    assert!(server.guard.metric("aws_readings_total") <= 3.0);
}

#[test]
fn with_many_entries_only_those_of_mapped_principals_are_described() {
    let eks = eks_with_work_in_use();
    for number in 0..200 {
        set_entry(&eks, &format!("role/person-{number}"), "STANDARD");
    }
    set_entry(&eks, "role/eks/Work", "EC2_LINUX");
    let server = Server::once_it_has_read(&eks);
    assert_eq!(calls_of(&eks, "eks:DescribeAccessEntry"), 0);
    assert!(server.says_that_it_lacks_facts());
    wait_for("the entry's type", || !server.says_that_it_lacks_facts());
    assert_eq!(server.denial_of_dropping_work(), None);
    assert_eq!(calls_of(&eks, "eks:DescribeAccessEntry"), 1);
}

#[test]
fn one_refused_call_leaves_the_other_facts_in_use_and_the_verdict_says_so() {
    for action in [
        "eks:DescribeCluster",
        "eks:ListAccessEntries",
        "eks:ListFargateProfiles",
    ] {
        let eks = eks_with_work_in_use();
        eks.state().denied.insert(action);
        let server = Server::start(&eks, &[]);
        wait_for("the node groups", || {
            server.denial_of_dropping_work().is_some()
        });
        assert!(server.says_that_it_lacks_facts());
        assert_eq!(server.guard.metric("aws_stale"), 1.0);
        wait_for(action, || server.guard.process.log().contains(action));
    }
}

#[test]
fn an_unrelated_entry_that_is_refused_and_a_region_with_no_fargate_change_no_verdict() {
    let eks = eks_with_work_in_use();
    set_entry(&eks, "role/private", "STANDARD");
    eks.state().denied_names.push("role/private");
    eks.state().region_lacks_fargate = true;
    let server = Server::once_it_has_read(&eks);
    assert!(server.denial_of_dropping_work().is_some());
    assert!(!server.says_that_it_lacks_facts());
}

#[test]
fn a_command_outlasts_a_limit_of_five_calls_a_second() {
    let eks = eks_with_work_in_use();
    let names: Vec<String> = (0..30).map(|number| format!("person-{number}")).collect();
    for name in &names {
        set_entry(&eks, &format!("role/{name}"), "STANDARD");
    }
    eks.state().calls_per_second = Some(5);
    let roles: Vec<Value> = names.iter().map(|name| role(name, "viewers")).collect();
    let mut show = isolated(binary());
    show.envs(eks.environment())
        .args(["aws-auth", "show", "-f=-", "--aws", "--cluster", CLUSTER]);
    run(&mut show, &map_roles(&roles).to_string()).prints(0, &["person-29"]);
    let needed = calls_of(&eks, "eks:DescribeAccessEntry");
    assert!(needed > names.len(), "no call was throttled");
}

#[test]
fn with_every_call_refused_the_facts_are_withdrawn_and_that_is_logged_once() {
    let eks = eks_with_work_in_use();
    let server = Server::once_it_has_read(&eks);
    eks.state().denied_names.push("");
    assert!(server.denial_of_dropping_work().is_some());
    server.guard.wait_for_metric("aws_stale", 1.0);
    assert_eq!(server.denial_of_dropping_work(), None);
    assert!(server.says_that_it_lacks_facts());
    assert!(server.guard.get("/readyz").ok);
    server
        .guard
        .wait_for_metric("aws_readings_total failure", 2.0);
    assert!(server.logged_failure().contains("eks:DescribeCluster"));

    eks.state().denied_names.clear();
    wait_for("the facts to return", || {
        server.denial_of_dropping_work().is_some()
    });
    assert_eq!(server.guard.metric("aws_stale"), 0.0);
    assert!(!server.guard.process.log().contains("dummy"));
}

#[test]
fn a_cluster_without_access_entries_is_no_failure() {
    let eks = eks_with_work_in_use();
    eks.state().access.mode = "CONFIG_MAP".to_owned();
    let server = Server::once_it_has_read(&eks);
    assert!(server.denial_of_dropping_work().is_some());
    assert_eq!(calls_of(&eks, "eks:ListAccessEntries"), 0);
}

#[test]
fn an_entry_that_is_deleted_during_a_reading_is_no_failure() {
    let eks = eks_with_work_in_use();
    eks.state().access.vanishing.push(arn("role/eks/Work"));
    let server = Server::once_it_has_read(&eks);
    assert!(server.denial_of_dropping_work().is_some());
}

#[test]
fn nothing_waits_for_an_aws_that_never_answers() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let mut server = Server::start(&Eks::start(), &[("AWS_ENDPOINT_URL", &endpoint)]);
    let _unanswered = silent.accept().unwrap();
    let started = Instant::now();
    assert_eq!(server.denial_of_dropping_work(), None);
    assert_eq!(server.guard.metric("aws_stale"), 1.0);
    assert!(server.guard.process.terminate().success());
    // The SDK waits twice as long for one attempt.
    assert!(started.elapsed() < Duration::from_secs(5));
}

#[test]
fn bad_settings_of_aws_leave_the_guard_ready() {
    let eks = Eks::start();
    for (variable, value, complaint) in [
        ("SSL_CERT_FILE", "/dev/null", "no CA certificates"),
        ("FIELDGUARD_CLUSTER", "other", "eks:DescribeCluster"),
    ] {
        let server = Server::start(&eks, &[(variable, value)]);
        assert!(server.logged_failure().contains(complaint));
        assert_eq!(server.guard.metric("aws_stale"), 1.0);
        assert!(server.guard.log_lines("internal error").is_empty());
    }
}

/// The URL of a server on loopback that gives every request the same answer.
fn always_answering(status: u16, body: String) -> String {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let _ = request.respond(Response::from_string(&body).with_status_code(status));
        }
    });
    url
}

#[test]
fn credentials_come_by_the_variables_of_pod_identity_and_of_irsa() {
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "dummy").unwrap();
    let token = token.path().to_str().unwrap();
    let credentials = json!({
        "AccessKeyId": "dummy",
        "SecretAccessKey": "dummy",
        "Token": "dummy",
        "Expiration": "2999-01-01T00:00:00Z",
    });
    let agent = always_answering(200, credentials.to_string());
    let assumed = "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult>\
        <Credentials><AccessKeyId>dummy</AccessKeyId><SecretAccessKey>dummy</SecretAccessKey>\
        <SessionToken>dummy</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>\
        </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>";
    let sts = always_answering(200, assumed.to_owned());
    let role = arn("role/fieldguard");

    let pod_identity = vec![
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.as_str()),
        ("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token),
    ];
    let irsa = vec![
        ("AWS_ENDPOINT_URL_STS", sts.as_str()),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", token),
        ("AWS_ROLE_ARN", &role),
    ];
    let eks = Eks::start();
    for mut variables in [pod_identity, irsa] {
        variables.extend([("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")]);
        let server = Server::start(&eks, &variables);
        server.guard.wait_for_metric("aws_stale", 0.0);
        assert!(!server.guard.process.log().contains("dummy"));
    }
}

#[test]
fn a_token_that_aws_quotes_back_is_not_logged() {
    let message = "The signature does not match.\n\nx-amz-security-token:dummy";
    let endpoint = always_answering(
        403,
        json!({"__type": "InvalidSignatureException", "message": message}).to_string(),
    );
    let server = Server::start(&Eks::start(), &[("AWS_ENDPOINT_URL", &endpoint)]);
    let logged = server.logged_failure();
    assert!(
        logged.ends_with("The signature does not match."),
        "{logged}"
    );
}

#[test]
fn aws_is_left_alone_without_the_flag() {
    let eks = eks_with_work_in_use();
    let server = Server::start(&eks, &[("FIELDGUARD_AWS", "false")]);
    assert_eq!(server.denial_of_dropping_work(), None);
    assert!(!server.guard.get("/metrics").body.contains("aws_stale"));
    assert!(eks.state().actions.is_empty());
}

#[test]
fn the_flag_needs_the_clusters_name() {
    let eks = Eks::start();
    let mut serve = isolated(binary());
    serve.envs(eks.environment()).args(["serve", "--aws"]);
    run(&mut serve, "").prints(2, &["--cluster"]);
}
