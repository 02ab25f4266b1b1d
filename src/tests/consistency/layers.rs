//! The folders of `src` against the order that docs/internals/architecture.md gives them.

use std::path::{Path, PathBuf};

/// What `commands` and all below it must do without.
const INPUT_AND_OUTPUT: [&str; 11] = [
    "std::fs",
    "std::net",
    "std::process",
    "println!",
    "Instant::now",
    "SystemTime",
    "std::env",
    "tokio::",
    "kube::",
    "tracing::",
    "Timestamp::now",
];

/// The first column of the table of folders, from the top down.
fn documented_layers() -> Vec<&'static str> {
    let lines = include_str!("../../../docs/internals/architecture.md").lines();
    lines
        .skip_while(|line| !line.starts_with("| folder in `src`"))
        .take_while(|line| line.starts_with('|'))
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect()
}

fn list_entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

pub(super) fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The Rust files under `folder` that have this text.
pub(super) fn files_with(text: &str, folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in list_entries(folder) {
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        if path.is_dir() {
            found.extend(files_with(text, &path));
        } else if is_rust && std::fs::read_to_string(&path).unwrap().contains(text) {
            found.push(path);
        }
    }
    found
}

#[track_caller]
pub(super) fn assert_never_in(layer: &str, text: &str) {
    let files = files_with(text, &source_folder().join(layer));
    assert!(files.is_empty(), "{layer} may not use {text}: {files:?}");
}

#[test]
fn every_folder_of_the_product_is_documented() {
    let mut folders: Vec<String> = list_entries(&source_folder())
        .filter(|path| path.is_dir())
        .map(|path| path.file_name().unwrap().display().to_string())
        .collect();
    folders.sort();
    let mut expected = documented_layers();
    expected.push("tests");
    expected.sort();
    assert_eq!(folders, expected);
}

#[test]
fn imports_point_downward_only() {
    let layers = documented_layers();
    for (position, layer) in layers.iter().enumerate() {
        for higher in &layers[..position] {
            assert_never_in(layer, &format!("crate::{higher}"));
        }
        // That would hide a folder's name from this search.
        assert_never_in(layer, "crate::{");
    }
}

#[test]
fn the_commands_logic_and_all_below_it_are_pure() {
    let layers = documented_layers();
    let commands = layers
        .iter()
        .position(|layer| *layer == "commands")
        .unwrap();
    for layer in &layers[commands..] {
        for text in INPUT_AND_OUTPUT {
            assert_never_in(layer, text);
        }
    }
}

#[test]
fn the_engine_names_no_command() {
    for layer in ["engine", "eks"] {
        for command in ["scan", "check", "report", "doctor", "aws-auth lint"] {
            assert_never_in(layer, &format!("`{command}`"));
            assert_never_in(layer, &format!("fieldguard {command}"));
        }
        assert_never_in(layer, "fieldguard fix");
    }
}
