//! Seeded property tests: the fast comparisons equal simple ones.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Diff, Element, Path, Set};
use crate::model::json::Document;

/// The simple comparison that the fast one must equal: whole trees, and a search for every member.
fn reference(set: &Value, old: &[&Value], new: &[&Value], path: &Path, found: &mut BTreeSet<Path>) {
    fn child<'v>(parent: &[&'v Value], element: &Element) -> Vec<&'v Value> {
        let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap();
        let Some(parent) = parent.last() else {
            return Vec::new();
        };
        let items = parent.as_array().into_iter().flatten();
        let all: Vec<&Value> = match element {
            Element::Field(name) => parent.get(name).into_iter().collect(),
            Element::Index(position) => parent.get(position).into_iter().collect(),
            Element::Value(value) => items.filter(|item| **item == parsed(value)).collect(),
            Element::Key(keys) => items
                .filter(|item| keys.iter().all(|(name, value)| item[name] == parsed(value)))
                .collect(),
        };
        all.into_iter().filter(|value| !value.is_null()).collect()
    }
    for (key, below) in set
        .as_object()
        .unwrap()
        .iter()
        .filter(|(key, _)| *key != ".")
    {
        let element = Element::parse(key).unwrap();
        let (old, new, path) = (
            child(old, &element),
            child(new, &element),
            Path([&path.0[..], &[element]].concat()),
        );
        let is_leaf = below.as_object().unwrap().keys().all(|key| key == ".");
        if !(is_leaf
            || new.len() > 1
            || (path.is_item() && new.is_empty() && below.get(".").is_some()))
        {
            reference(below, &old, &new, &path, found);
        } else if old != new {
            found.insert(path);
        }
    }
}

/// An object, with a small alphabet so that two of them share much.
fn random_value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 2 } else { 6 }) {
        0 => rng
            .choice([json!(1), json!(true), json!("<é\"\n"), json!({}), json!([])])
            .unwrap(),
        1 => json!(rng.choice(["a", "b"])),
        2 => (0..rng.u8(..4))
            .map(
                |_| json!({"name": rng.choice(["a", "b", "<"]), "a": random_value(rng, depth - 1)}),
            )
            .collect(),
        3 => (0..rng.u8(..4)).map(|_| random_value(rng, 0)).collect(),
        _ => (0..rng.u8(..if depth == 1 { 40 } else { 4 }))
            .map(|_| {
                (
                    rng.char('a'..='z').to_string(),
                    random_value(rng, depth - 1),
                )
            })
            .collect(),
    }
}

fn random_set(value: &Value, rng: &mut Rng) -> Value {
    let mut children: Vec<(String, &Value)> = value
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, it)| (format!("f:{key}"), it))
        .collect();
    children.extend(
        value
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(position, item)| match item.get("name") {
                Some(name) => (format!("k:{}", json!({"name": name})), item),
                None => (
                    if position % 2 == 0 {
                        format!("v:{item}")
                    } else {
                        format!("i:{position}")
                    },
                    item,
                ),
            }),
    );
    children.retain(|_| rng.u8(..5) > 0);
    let dot = rng.bool().then(|| (".".to_owned(), json!({})));
    children
        .into_iter()
        .map(|(key, child)| (key, random_set(child, rng)))
        .chain(dot)
        .collect()
}

fn mutate(value: &mut Value, rng: &mut Rng) {
    match value {
        _ if rng.u8(..12) == 0 => *value = random_value(rng, 1),
        Value::Object(fields) => fields.values_mut().for_each(|field| mutate(field, rng)),
        Value::Array(items) if rng.bool() => items.iter_mut().for_each(|item| mutate(item, rng)),
        Value::Array(items) => rng.shuffle(items),
        _ => {}
    }
}

#[test]
fn the_fast_comparison_equals_the_simple_one() {
    let mut differences = 0;
    for seed in 0..10_000 {
        let mut rng = Rng::with_seed(seed);
        let old = json!({"a": random_value(&mut rng, 3), "b": random_value(&mut rng, 3)});
        let (set, mut new) = (random_set(&old, &mut rng), old.clone());
        mutate(&mut new, &mut rng);
        let mut expected = BTreeSet::new();
        reference(&set, &[&old], &[&new], &Path::default(), &mut expected);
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
        let found: BTreeSet<Path> = Diff::between(old, new)
            .changes(Set::new(set).unwrap())
            .unwrap()
            .into_iter()
            .map(|change| change.path)
            .collect();
        assert_eq!(found, expected, "seed {seed}: {text}");
        differences += found.len();
    }
    assert!(differences > 2000, "{differences}");
}

#[test]
fn comparing_sets_equals_subtracting_their_members() {
    fn members(set: &Value, path: &Path, found: &mut BTreeSet<Path>) {
        for (key, below) in set
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != ".")
        {
            let path = Path([&path.0[..], &[Element::parse(key).unwrap()]].concat());
            found.extend((*below == json!({}) || below.get(".").is_some()).then(|| path.clone()));
            members(below, &path, found);
        }
    }
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let value = json!({"a": random_value(&mut rng, 3)});
        let sets = [(); 2].map(|()| random_set(&value, &mut rng));
        let [a, b] = sets.each_ref().map(|set| {
            let mut found = BTreeSet::new();
            members(set, &Path::default(), &mut found);
            found
        });
        let text = json!(sets).to_string();
        let document = Document::parse(&text).unwrap();
        let [first, second] = document
            .root()
            .items()
            .map(|set| Set::new(set).unwrap())
            .collect::<Vec<_>>()[..]
        else {
            unreachable!()
        };
        let found = first.compare(second).unwrap().map(|only| {
            only.into_iter()
                .map(|member| member.path)
                .collect::<BTreeSet<_>>()
        });
        assert_eq!(found, [&a - &b, &b - &a], "seed {seed}");
    }
}
