//! The links between the pages of the manual.

use std::collections::BTreeSet;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const OTHER_PAGES: [&str; 6] = [
    "README.md",
    "CHANGELOG.md",
    "CONTRIBUTING.md",
    "SECURITY.md",
    "certs/README.md",
    "charts/fieldguard/README.md",
];

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = WalkDir::new(repository().join(folder)).into_iter();
    let paths = files.map(|file| file.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .collect()
}

fn links_in(text: &str) -> impl Iterator<Item = &str> {
    text.split("](")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(')')?.0))
}

/// As GitHub makes it from a heading.
fn anchor_of(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !"-_ ".contains(letter);
    words.replace(is_dropped, "").replace(' ', "-")
}

fn leads_somewhere(link: &str, from: &Path) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => from.to_owned(),
        _ => from.with_file_name(file),
    };
    if anchor.is_empty() {
        return target.exists();
    }
    let text = read_to_string(target).unwrap_or_default();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| anchor_of(heading) == anchor)
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut pages = pages_in("docs");
    pages.extend(OTHER_PAGES.map(|page| repository().join(page)));
    let mut broken = Vec::new();
    for page in pages {
        let text = read_to_string(&page).unwrap();
        let dead_links = links_in(&text).filter(|link| !leads_somewhere(link, &page));
        broken.extend(dead_links.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let links: Vec<_> = links_in(include_str!("../../../docs/README.md")).collect();
    for page in pages_in("docs") {
        let link = page.strip_prefix(repository().join("docs")).unwrap();
        let link = link.to_str().unwrap();
        assert!(link == "README.md" || links.contains(&link), "{link}");
    }
}

#[test]
fn the_readme_links_to_every_guide_and_to_the_index() {
    let links = links_in(include_str!("../../../README.md"));
    let linked: BTreeSet<_> = links
        .filter(|link| link.starts_with("docs/") && link.contains(".md"))
        .map(|link| repository().join(link))
        .collect();
    let mut expected: BTreeSet<_> = pages_in("docs/guides").into_iter().collect();
    expected.insert(repository().join("docs/README.md"));
    assert_eq!(linked, expected);
}
