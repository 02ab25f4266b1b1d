//! The files of a release, and the GitHub Action that downloads one of them.

use serde_json::{Value, json};

use crate::lab::*;
use crate::story::{play_on, stories};

const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const IMAGE: &str = "registry.example/team/fieldguard";
/// Where GitHub serves the files of that release, below the server's URL.
const RELEASE: &str = concat!(
    "team/fieldguard/releases/download/v",
    env!("CARGO_PKG_VERSION")
);

#[test]
fn a_release_can_be_installed_and_the_action_runs_it() {
    play_on(
        &Lab::start(),
        stories![
            the_released_chart_names_the_released_image,
            the_command_is_never_the_static_binary,
            the_krew_manifest_and_the_action_find_the_command,
            the_action_has_the_status_and_the_markdown_of_check,
            the_action_never_passes_what_it_did_not_check,
            inputs_and_files_stay_text,
        ],
    );
}

fn run_script(lab: &Lab, name: &str, arguments: &str) -> Outcome {
    lab.sh(&format!(
        "'{}/release/{name}' {arguments}",
        repository().display()
    ))
}

fn read(lab: &Lab, name: &str) -> String {
    std::fs::read_to_string(lab.folder().join(name)).unwrap()
}

/// Runs the step of action.yml as a runner does. `values` replace its expressions, and any other is empty.
fn run_action(lab: &Lab, values: &[(&str, &str)]) -> Outcome {
    let action: Value = serde_saphyr::from_str(include_str!("../../action.yml")).unwrap();
    let [step] = &action["runs"]["steps"].as_array().unwrap()[..] else {
        panic!("the action has more steps than this test runs");
    };
    let script = step["run"].as_str().unwrap();
    assert!(!script.contains("${{"), "{script}");
    let mut shell = lab.shell(script);
    for (name, expression) in step["env"].as_object().unwrap() {
        let value = values
            .iter()
            .find(|(key, _)| *expression == format!("${{{{ {key} }}}}"));
        shell.env(name, value.map_or("", |(_, value)| value));
    }
    shell
        .env("GITHUB_ACTION_PATH", repository())
        .env(
            "GITHUB_SERVER_URL",
            format!("file://{}", lab.folder().display()),
        )
        .env("GITHUB_STEP_SUMMARY", lab.file("summary", ""))
        .env("GITHUB_OUTPUT", lab.file("outputs", ""))
        .env("RUNNER_TEMP", lab.folder())
        .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
    run(&mut shell, "")
}

fn check_in_action(lab: &Lab, files: &str, arguments: &str) -> Outcome {
    run_action(
        lab,
        &[
            ("inputs.files", files),
            ("inputs.arguments", arguments),
            ("inputs.command", "fieldguard"),
        ],
    )
}

fn write_manifests(lab: &Lab) {
    let harmless = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "mine", "namespace": "default"}});
    lab.file("my app/harmless.json", &harmless.to_string());
    lab.file(
        "my app/harmful.json",
        &aws_node_with(&[("ENABLE_POD_ENI", "true")]).to_string(),
    );
}

fn the_released_chart_names_the_released_image(lab: &Lab) {
    run_script(lab, "pack-chart", &format!("v9.9.9 {IMAGE} dist"))
        .prints(1, &["not the chart's version"]);
    run_script(lab, "pack-chart", &format!("{TAG} {IMAGE} dist")).succeeded();
    let version = env!("CARGO_PKG_VERSION");
    let chart = format!("dist/fieldguard-{version}.tgz");
    let images = lab.sh(&format!(
        "helm template guard {chart} -n fieldguard | grep -o ' image: .*' | sort -u"
    ));
    assert_eq!(images.body.trim(), format!("image: \"{IMAGE}:{version}\""));
    lab.sh(&format!("helm show readme {chart}"))
        .prints(0, &[IMAGE]);
}

fn the_command_is_never_the_static_binary(lab: &Lab) {
    let arguments = format!(
        "'{}' {TAG} linux-amd64 dist",
        tool("fieldguard-static").display()
    );
    run_script(lab, "pack-command", &arguments).prints(1, &["linked statically"]);
}

fn the_krew_manifest_and_the_action_find_the_command(lab: &Lab) {
    write_manifests(lab);
    lab.sh(&format!(
        "mkdir -p built && strip -o built/fieldguard '{}'",
        binary().display()
    ))
    .succeeded();
    run_script(
        lab,
        "pack-command",
        &format!("built/fieldguard {TAG} linux-amd64 {RELEASE}"),
    )
    .succeeded();
    for platform in ["linux-arm64", "macos-amd64", "macos-arm64"] {
        lab.file(
            &format!("{RELEASE}/fieldguard-{TAG}-{platform}.tar.gz"),
            platform,
        );
    }
    let url = format!("file://{}/team/fieldguard", lab.folder().display());
    run_script(lab, "write-index", &format!("{TAG} {url} {RELEASE}")).succeeded();

    let manifest: Value =
        serde_saphyr::from_str(&read(lab, &format!("{RELEASE}/fieldguard.yaml"))).unwrap();
    let mut selectors = Vec::new();
    for platform in manifest["spec"]["platforms"].as_array().unwrap() {
        let [uri, checksum] = ["uri", "sha256"].map(|key| platform[key].as_str().unwrap());
        lab.sh(&format!("curl -fsS {uri} | sha256sum"))
            .prints(0, &[checksum]);
        selectors.push(platform["selector"]["matchLabels"].clone());
    }
    let expected = [
        ("linux", "amd64"),
        ("linux", "arm64"),
        ("darwin", "amd64"),
        ("darwin", "arm64"),
    ];
    assert_eq!(
        selectors,
        expected.map(|(os, arch)| json!({"os": os, "arch": arch}))
    );

    let download_from = |name| {
        run_action(
            lab,
            &[
                ("inputs.files", "my app/harmless.json"),
                ("github.action_repository", name),
            ],
        )
    };
    download_from("team/fieldguard").succeeded();
    download_from("team/other").prints(2, &["cannot download SHA256SUMS"]);
    download_from("").prints(2, &["has no release"]);
    lab.file(
        &format!("{RELEASE}/fieldguard-{TAG}-linux-amd64.tar.gz"),
        "another",
    );
    download_from("team/fieldguard").prints(2, &["checksum"]);
}

fn the_action_has_the_status_and_the_markdown_of_check(lab: &Lab) {
    write_manifests(lab);
    for (files, arguments, in_shell, status) in [
        ("my app/harmless.json", "", "'my app/harmless.json'", 0),
        (
            "  my app/harmless.json \r\n\r\nmy app/harmful.json\n",
            "",
            "'my app/harmless.json' 'my app/harmful.json'",
            1,
        ),
        (
            "my app/*.json",
            "--server-side\n--field-manager 'my tool'",
            "'my app'/*.json --server-side --field-manager 'my tool'",
            1,
        ),
        ("my app/**/*.json", "", "'my app'/*.json", 1),
        ("nothing/*.json", "", "nothing/*.json", 2),
    ] {
        check_in_action(lab, files, arguments).prints(status, &[]);
        let direct = lab
            .sh(&format!("fieldguard check -o markdown {in_shell}"))
            .prints(status, &[]);
        assert_eq!(read(lab, "summary"), direct.body);
        let outputs = read(lab, "outputs");
        let markdown = outputs
            .strip_prefix(&format!("status={status}\nmarkdown-file="))
            .unwrap();
        assert_eq!(read(lab, markdown.trim_end()), direct.body);
    }
}

fn the_action_never_passes_what_it_did_not_check(lab: &Lab) {
    write_manifests(lab);
    for (files, arguments, cause) in [
        ("\n", "", "'files' is empty"),
        (
            "my app/harmless.json",
            "--as 'bob",
            "quote that is not closed",
        ),
        ("my app/harmless.json", "--no-such-flag", "--no-such-flag"),
    ] {
        check_in_action(lab, files, arguments).prints(2, &[cause]);
        assert!(read(lab, "summary").contains("did not check anything"));
    }
    for command in ["true", "false"] {
        run_action(
            lab,
            &[
                ("inputs.files", "my app/harmless.json"),
                ("inputs.command", command),
            ],
        )
        .prints(2, &["did not check anything"]);
    }
}

fn inputs_and_files_stay_text(lab: &Lab) {
    let name = "$(touch ran) `touch ran`; [a].json";
    let value = "one\n::error::two\n</details><b>three</b>";
    lab.file(
        name,
        &aws_node_with(&[("ENABLE_POD_ENI", value)]).to_string(),
    );
    let log = check_in_action(lab, name, "--field-manager '$(touch ran)'")
        .prints(1, &["three"])
        .body;
    check_in_action(lab, "$(touch ran)", "").prints(2, &[]);
    assert!(!lab.folder().join("ran").exists());

    // The runner obeys nothing between these two lines.
    let token = log
        .lines()
        .next()
        .unwrap()
        .strip_prefix("::stop-commands::")
        .unwrap();
    assert_eq!(log.lines().last().unwrap(), format!("::{token}::"));
    assert_eq!(log.matches(token).count(), 2);
}
