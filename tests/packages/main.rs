//! Each way of installing from source gives a binary that serves with no file of the checkout.
//!
//! These builds reuse the dependencies in the target folder, and overwrite the binary there. So they
//! are a program of their own, which `make test` runs last.

#[path = "../lab/mod.rs"]
mod lab;

use std::path::Path;
use std::process::Command;

use lab::*;

fn target_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(repository())
        .args([subcommand, "--locked", "--target-dir"])
        .arg(target_folder());
    command
}

/// Installs into `root/bin`, from the source that the flag and its value name.
fn install(root: &Path, flag: &str, source: &str) {
    let mut command = cargo("install");
    command.args(["--debug", flag, source, "--root"]).arg(root);
    run(&mut command, "").succeeded();
}

/// The refusal needs the catalogue, and the policy one of the chart's presets. Both are built in.
fn assert_serves(root: &Path) {
    make_certificates(root, Signer::SeparateCa);
    let policy = "{mode: enforce, owners: [{preset: argocd}]}";
    std::fs::write(root.join("policy.yaml"), policy).unwrap();
    let mut command = isolated(root.join("bin/fieldguard"));
    command.current_dir(root);
    let guard = Guard::start_as(command, root, free_port(), &["--policy", "policy.yaml"]);

    let answer = guard.answer(&review("alice", "old", "new"));
    assert_eq!(answer["allowed"], false);
    let message = answer["status"]["message"].as_str().unwrap();
    for part in ["[owned-field] .data.Corefile", r#"{"corefile":"new"}"#] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn the_packaged_crate_gives_a_binary_that_serves() {
    run(cargo("package").args(["--no-verify", "--allow-dirty"]), "").succeeded();
    let name = concat!("fieldguard-", env!("CARGO_PKG_VERSION"));
    let archive = target_folder().join(format!("package/{name}.crate"));
    let root = tempfile::tempdir().unwrap();
    let mut tar = Command::new("tar");
    run(tar.current_dir(&root).arg("-xzf").arg(archive), "").succeeded();

    let source = root.path().join(name);
    install(root.path(), "--path", source.to_str().unwrap());
    std::fs::remove_dir_all(source).unwrap();
    assert_serves(root.path());
}

/// This takes the last commit, and not the files as they are now.
#[test]
fn an_install_from_git_gives_a_binary_that_serves() {
    let root = tempfile::tempdir().unwrap();
    let url = format!("file://{}", repository().display());
    install(root.path(), "--git", &url);
    assert_serves(root.path());
}
