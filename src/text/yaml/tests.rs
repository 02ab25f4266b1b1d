//! The reader's positions, limits and corrections. `aws_auth` tests what Go makes of the tree.

use std::rc::Rc;

use super::reader::MAX_DEPTH;
use super::{Error, Node, Position, Reader, Size, find_line};

const ROOMY: Size = Size {
    nodes: 100_000,
    bytes: 1 << 20,
};

fn read_within(source: &str, limit: Size) -> Result<Rc<Node>, Error> {
    let root = Reader::new(source, limit).next_document()?;
    Ok(root.expect("the text has a document"))
}

fn read(source: &str) -> Result<Rc<Node>, Error> {
    read_within(source, ROOMY)
}

fn at(line: usize, column: usize) -> Position {
    Position { line, column }
}

fn texts_of(list: &Node) -> Vec<&str> {
    list.items().iter().filter_map(|item| item.text()).collect()
}

#[test]
fn positions_count_from_one_and_an_alias_has_its_anchors() {
    let root = read("\u{feff}a: &x one\nb:\n  - two\n  - *x\n").unwrap();
    let items = root.get("b").unwrap().items();
    assert_eq!(root.at, at(1, 1));
    assert_eq!(items[0].at, at(3, 5));
    assert_eq!(items[1].at, at(1, 4));
}

#[test]
fn a_repeated_key_is_kept_and_the_last_wins() {
    let root = read("a: 1\na: 2\n").unwrap();
    assert_eq!(root.entries().len(), 2);
    assert_eq!(root.get("a").unwrap().text(), Some("2"));
}

#[test]
fn scalars_show_no_trace_of_the_corrections() {
    let list = read("[system:, a\u{feff}b]").unwrap();
    assert_eq!(texts_of(&list), ["system:", "a\u{feff}b"]);
    assert_eq!(read("|\n  end").unwrap().text(), Some("end"));
    assert_eq!(read("|\n  end\n").unwrap().text(), Some("end\n"));
}

#[test]
fn keep_is_handed_only_the_items_of_the_outermost_list() {
    let mut lines = Vec::new();
    let mut note_and_drop = |item: Rc<Node>| {
        lines.push(item.at.line);
        Ok(None)
    };
    let mut reader = Reader::new("- [a, b]\n- c\n", ROOMY);
    let root = reader.next_document_with(&mut note_and_drop).unwrap();
    assert!(root.unwrap().items().is_empty());
    assert_eq!(lines, [1, 2]);
}

#[test]
fn depth_is_limited_through_aliases_too() {
    let nested = |depth: usize| "[".repeat(depth) + "a" + &"]".repeat(depth);
    let too_deep = "nested deeper than the limit of 127 levels";
    assert!(read(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(read(&nested(MAX_DEPTH + 1)).unwrap_err().problem, too_deep);

    let anchor = format!("- &x {}\n", nested(MAX_DEPTH - 1));
    assert!(read(&format!("{anchor}- *x")).is_ok());
    let error = read(&format!("{anchor}- [*x]")).unwrap_err();
    assert_eq!(error, Error::new(at(2, 4), too_deep));
}

#[test]
fn an_alias_counts_as_all_the_nodes_that_it_stands_for() {
    let seven_nodes = "- &x [a, b]\n- *x\n";
    assert!(read_within(seven_nodes, Size { nodes: 7, ..ROOMY }).is_ok());
    let error = read_within(seven_nodes, Size { nodes: 6, ..ROOMY }).unwrap_err();
    let problem = "more than the limit of 6 values once aliases are expanded";
    assert_eq!(error, Error::new(at(2, 3), problem));
}

#[test]
fn an_alias_counts_as_all_the_text_that_it_stands_for() {
    let quarter = "a".repeat(ROOMY.bytes / 4);
    let full = format!("- &x {quarter}\n- *x\n- *x\n- *x\n");
    assert!(read(&full).is_ok());
    let error = read(&format!("{full}- a\n")).unwrap_err();
    let problem = "more than the limit of 1 MiB once aliases are expanded";
    assert_eq!(error, Error::new(at(5, 3), problem));
}

#[test]
fn a_document_is_mostly_aliases_past_99_percent() {
    let is_mostly_aliases = |aliases: usize| {
        let source = format!("- &x [a, b, c, d, e]\n{}", "- *x\n".repeat(aliases));
        let mut reader = Reader::new(&source, ROOMY);
        reader.next_document().unwrap();
        reader.is_mostly_aliases()
    };
    assert!(!is_mostly_aliases(100));
    assert!(is_mostly_aliases(200));
}

#[test]
fn an_alias_needs_a_complete_anchor_in_its_own_document() {
    let unknown = "alias *x has no anchor before it";
    assert_eq!(read("&x [*x]").unwrap_err(), Error::new(at(1, 5), unknown));

    let mut reader = Reader::new("&x a\n---\n*x\n", ROOMY);
    reader.next_document().unwrap();
    let error = reader.next_document().unwrap_err();
    assert_eq!(error, Error::new(at(3, 1), unknown));
}

#[test]
fn an_error_points_at_the_character_that_caused_it() {
    let tab = "indented with a tab, where YAML allows only spaces";
    assert_eq!(read("a:\n\tb: 1\n").unwrap_err(), Error::new(at(2, 1), tab));
    assert_eq!(read("a: 1\nb: \u{1}\n").unwrap_err().at, at(2, 4));
    let error = read("- [!a, b]").unwrap_err();
    assert_eq!(error, Error::new(at(1, 4), "malformed tag"));
}

#[test]
fn a_place_has_the_line_of_its_deepest_part_that_exists() {
    let line = |place: &[&str]| {
        let place: Vec<String> = place.iter().map(|step| step.to_string()).collect();
        find_line("mode: warn\nrules:\n  - a: 1\n  - b: 2\n    c: 3\n", &place)
    };
    assert_eq!(line(&["rules"]), Some(2));
    assert_eq!(line(&["rules", "1", "c"]), Some(5));
    assert_eq!(line(&["rules", "1", "missing"]), Some(4));
    assert_eq!(line(&["missing"]), None);
}
