//! docs/reference/flags.md, which is the `--help` of every command.

use crate::lab::{fieldguard, repository};

const OPENING: &str = "\
# Command reference

<!-- `make docs` makes this page from the command's own definitions. -->

This is what `--help` prints for each command. [Commands](commands.md) says what they all share.
";

fn subcommands_in(help: &str) -> Vec<&str> {
    let lines = help.lines().skip_while(|line| *line != "Commands:");
    let listed = lines.skip(1).take_while(|line| !line.is_empty());
    // A line that is indented further goes on with a description.
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name)).collect()
}

/// The section of a command, and those of all below it.
fn sections_of(command: &[&str]) -> String {
    let help = fieldguard(&[command, &["--help"]].concat(), "");
    let help = help.succeeded().body;
    let title = [&["fieldguard"], command].concat().join(" ");
    let mut sections = format!("\n## {title}\n\n```text\n{help}```\n");
    for name in subcommands_in(&help) {
        sections += &sections_of(&[command, &[name]].concat());
    }
    sections
}

#[test]
fn the_command_reference_is_current() {
    let page = OPENING.to_owned() + &sections_of(&[]);
    assert!(page.contains("## fieldguard aws-auth restore\n"), "{page}");
    let path = repository().join("docs/reference/flags.md");
    // The same switch as for the snapshots.
    if std::env::var("INSTA_UPDATE").is_ok_and(|setting| setting == "always") {
        std::fs::write(&path, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == page;
    assert!(is_current, "{path:?} is out of date; run `make docs`");
}
