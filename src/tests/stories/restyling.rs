//! A seeded property: the same mappings in any style are no change, whoever writes them.

use fastrand::Rng;
use serde_json::{Value, json};

use super::scene::Scene;
use super::steps::*;

const SEEDS: u64 = 1500;

/// Some have a problem, which must then be known for the same one in both styles.
fn random_mapping(number: u64, rng: &mut Rng) -> Value {
    let usernames = [
        "system:node:{{EC2PrivateDNSName}}",
        "{{SessionName}}",
        "no",
        "eks:old",
        "ann",
    ];
    let mut groups = vec!["system:nodes", "system:masters", "no", "a b"];
    groups.retain(|_| rng.bool());
    let path = if rng.u8(..6) == 0 { "team/" } else { "" };
    json!({
        "rolearn": arn(&format!("role/{path}r{number}")),
        "username": rng.choice(usernames),
        "groups": groups,
    })
}

/// The mappings as text, shuffled and perhaps with one twice.
fn restyle(mappings: &[Value], rng: &mut Rng) -> String {
    let mut mappings = mappings.to_vec();
    if rng.bool() {
        mappings.extend(rng.choice(mappings.clone()));
    }
    rng.shuffle(&mut mappings);
    match rng.u8(..10) {
        0 => json!(mappings).to_string(),
        1 => format!("{:#}", json!(mappings)).replace("  ", "\t"),
        _ if rng.bool() => as_yaml(&mappings, rng).replace('\n', "\r\n"),
        _ => as_yaml(&mappings, rng),
    }
}

fn as_yaml(mappings: &[Value], rng: &mut Rng) -> String {
    let indent = " ".repeat(rng.usize(..5));
    let mut text = rng
        .choice(["", "---\n", "# note\n", "\u{feff}---\n"])
        .unwrap()
        .to_owned();
    for (position, mapping) in mappings.iter().enumerate() {
        let mut style = Style {
            is_flow: rng.u8(..4) == 0,
            indent: &indent,
            rng,
        };
        let fields = style.fields(mapping);
        if style.is_flow {
            text += &format!("{indent}- <<: &m{position} {{{}}}\n", fields.join(", "));
        } else {
            text += &format!(
                "{indent}- {}\n",
                fields.join(&format!(" # note\n{indent}  "))
            );
        }
    }
    text
}

/// How one entry is written.
struct Style<'s> {
    is_flow: bool,
    indent: &'s str,
    rng: &'s mut Rng,
}

impl Style<'_> {
    fn fields(&mut self, mapping: &Value) -> Vec<String> {
        let mut fields = Vec::new();
        for (name, value) in mapping.as_object().unwrap() {
            let written = match value {
                Value::Array(items) => self.list(items),
                _ if name == "rolearn" && self.rng.u8(..4) == 0 => value.to_string().to_uppercase(),
                _ => self.scalar(value),
            };
            let name = if self.rng.bool() {
                name.to_uppercase()
            } else {
                name.clone()
            };
            fields.push(format!("{name}: {written}"));
        }
        self.rng.shuffle(&mut fields);
        fields
    }

    fn list(&mut self, items: &[Value]) -> String {
        let mut items: Vec<String> = items.iter().map(|item| self.scalar(item)).collect();
        self.rng.shuffle(&mut items);
        if self.is_flow {
            return format!("[{}]", items.join(", "));
        }
        items
            .iter()
            .map(|item| format!("\n{}  - {item}", self.indent))
            .collect()
    }

    fn scalar(&mut self, value: &Value) -> String {
        let text = value.as_str().unwrap();
        let can_be_bare = !self.is_flow && !text.starts_with('{') && text != "no";
        match self.rng.u8(..3) {
            0 => format!("'{text}'"),
            1 if can_be_bare => text.to_owned(),
            _ => value.to_string(),
        }
    }
}

#[test]
fn the_same_mappings_in_any_style_give_no_finding() {
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let mappings: Vec<_> = (0..=seed % 6)
            .map(|number| random_mapping(number, &mut rng))
            .collect();
        let old = roles(json!(restyle(&mappings, &mut rng)));
        let new = roles(json!(restyle(&mappings, &mut rng)));
        let first = if rng.bool() {
            apply("Terraform", &old)
        } else {
            update("vpcLambda", &old)
        };
        let second = if rng.bool() {
            update("eksctl", &new)
        } else {
            apply("other", &new)
        };
        let answer = Scene::without_addons("mode: enforce", &[first]).attempt(&second);
        assert!(
            answer.findings.is_empty(),
            "seed {seed}: {old:#} {new:#}\n{}",
            answer.said
        );
    }
}
