//! Seeded property tests: the fast comparisons equal simple ones.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{Diff, Element, Member, Path, Set};
use crate::text::json::Document;

#[test]
fn the_fast_comparison_equals_the_simple_one() {
    let mut differences = 0;
    for seed in 0..10_000 {
        let mut rng = Rng::with_seed(seed);
        let old = json!({"a": random_value(&mut rng, 3), "b": random_value(&mut rng, 3)});
        let set = random_set(&old, &mut rng);
        let mut new = old.clone();
        mutate(&mut new, &mut rng);
        let expected = simple_changes(&set, &[&old], &[&new], &Path::default());

        // Equal values must count as equal in other bytes too.
        let respelled = if rng.bool() {
            new.to_string()
        } else {
            format!("{new:#}").replace('<', "\\u003c")
        };
        let text = format!("[{set}, {old}, {respelled}]");
        let document = Document::parse(&text).unwrap();
        let [set, old, new] = document.root().items().collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        let set = Set::new(set).unwrap();
        let changes = Diff::between(old, new).changes(set).unwrap();

        let found: BTreeSet<Path> = changes.into_iter().map(|change| change.path).collect();
        assert_eq!(found, expected, "seed {seed}: {text}");
        differences += found.len();
    }
    assert!(differences > 2000, "{differences}");
}

#[test]
fn comparing_sets_equals_subtracting_their_members() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let value = json!({"a": random_value(&mut rng, 3)});
        let here = random_set(&value, &mut rng);
        let there = random_set(&value, &mut rng);
        let members_here = simple_members(&here, &Path::default());
        let members_there = simple_members(&there, &Path::default());

        let text = json!([here, there]).to_string();
        let document = Document::parse(&text).unwrap();
        let mut sets = document.root().items().map(|set| Set::new(set).unwrap());
        let here = sets.next().unwrap();
        let there = sets.next().unwrap();
        let difference = here.compare(there).unwrap();

        let only_here = paths_of(difference.only_here);
        let only_there = paths_of(difference.only_there);
        assert_eq!(only_here, &members_here - &members_there, "seed {seed}");
        assert_eq!(only_there, &members_there - &members_here, "seed {seed}");
    }
}

fn paths_of(members: Vec<Member>) -> BTreeSet<Path> {
    members.into_iter().map(|member| member.path).collect()
}

/// What [`Diff::changes`] must find below `path`: whole trees, and a search for every member.
fn simple_changes(set: &Value, old: &[&Value], new: &[&Value], path: &Path) -> BTreeSet<Path> {
    let mut found = BTreeSet::new();
    for (element, node) in children_of(set) {
        let old = simple_lookup(old, &element);
        let new = simple_lookup(new, &element);
        let path = extended(path, element);

        let is_leaf = children_of(node).next().is_none();
        let is_repeated = new.len() > 1;
        let is_removed_item = path.is_item() && new.is_empty() && node.get(".").is_some();
        if !(is_leaf || is_repeated || is_removed_item) {
            found.extend(simple_changes(node, &old, &new, &path));
        } else if old != new {
            found.insert(path);
        }
    }
    found
}

/// Every value that `element` names in the last of `parents`.
fn simple_lookup<'v>(parents: &[&'v Value], element: &Element) -> Vec<&'v Value> {
    let Some(parent) = parents.last() else {
        return Vec::new();
    };
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let items = parent.as_array().into_iter().flatten();
    let mut found: Vec<&Value> = match element {
        Element::Field(name) => parent.get(name).into_iter().collect(),
        Element::Index(position) => parent.get(position).into_iter().collect(),
        Element::Value(value) => items.filter(|item| **item == parsed(value)).collect(),
        Element::Key(key) => items
            .filter(|item| key.iter().all(|(name, value)| item[name] == parsed(value)))
            .collect(),
    };
    found.retain(|value| !value.is_null());
    found
}

/// The members of a set below `path`.
fn simple_members(set: &Value, path: &Path) -> BTreeSet<Path> {
    let mut found = BTreeSet::new();
    for (element, node) in children_of(set) {
        let path = extended(path, element);
        found.extend(simple_members(node, &path));
        if *node == json!({}) || node.get(".").is_some() {
            found.insert(path);
        }
    }
    found
}

fn children_of(set: &Value) -> impl Iterator<Item = (Element, &Value)> {
    let entries = set.as_object().unwrap().iter();
    entries
        .filter(|(key, _)| *key != ".")
        .map(|(key, node)| (Element::parse(key).unwrap(), node))
}

fn extended(path: &Path, element: Element) -> Path {
    let mut longer = path.clone();
    longer.0.push(element);
    longer
}

/// A value with a small alphabet, so that two of them share much.
fn random_value(rng: &mut Rng, depth: u8) -> Value {
    let choices = if depth == 0 { 2 } else { 6 };
    match rng.u8(..choices) {
        0 => {
            let leaves = [json!(1), json!(true), json!("<é\"\n"), json!({}), json!([])];
            rng.choice(leaves).unwrap()
        }
        1 => json!(rng.choice(["a", "b"])),
        2 => (0..rng.u8(..4)).map(|_| random_item(rng, depth)).collect(),
        3 => (0..rng.u8(..4)).map(|_| random_value(rng, 0)).collect(),
        _ => random_object(rng, depth),
    }
}

/// An item of a list that is keyed by `name`. Names often repeat.
fn random_item(rng: &mut Rng, depth: u8) -> Value {
    json!({"name": rng.choice(["a", "b", "<"]), "a": random_value(rng, depth - 1)})
}

fn random_object(rng: &mut Rng, depth: u8) -> Value {
    // The lowest objects may be wide enough for a lookup to sort their fields.
    let width_limit = if depth == 1 { 40 } else { 4 };
    let mut fields = Map::new();
    for _ in 0..rng.u8(..width_limit) {
        let name = rng.char('a'..='z').to_string();
        fields.insert(name, random_value(rng, depth - 1));
    }
    Value::Object(fields)
}

/// A set that holds about four in five children of each part of `value`.
fn random_set(value: &Value, rng: &mut Rng) -> Value {
    let mut children = keyed_children(value);
    children.retain(|_| rng.u8(..5) > 0);
    let mut set = Map::new();
    if rng.bool() {
        set.insert(".".to_owned(), json!({}));
    }
    for (key, child) in children {
        set.insert(key, random_set(child, rng));
    }
    Value::Object(set)
}

/// The children of `value`, each under a key that a set could have for it.
fn keyed_children(value: &Value) -> Vec<(String, &Value)> {
    let mut children = Vec::new();
    for (name, field) in value.as_object().into_iter().flatten() {
        children.push((format!("f:{name}"), field));
    }
    for (position, item) in value.as_array().into_iter().flatten().enumerate() {
        let key = match item.get("name") {
            Some(name) => format!("k:{}", json!({"name": name})),
            None if position % 2 == 0 => format!("v:{item}"),
            None => format!("i:{position}"),
        };
        children.push((key, item));
    }
    children
}

/// Replaces about one part in twelve, and shuffles some lists.
fn mutate(value: &mut Value, rng: &mut Rng) {
    match value {
        _ if rng.u8(..12) == 0 => *value = random_value(rng, 1),
        Value::Object(fields) => fields.values_mut().for_each(|field| mutate(field, rng)),
        Value::Array(items) if rng.bool() => items.iter_mut().for_each(|item| mutate(item, rng)),
        Value::Array(items) => rng.shuffle(items),
        _ => {}
    }
}
