//! Splitting an argument list into flags, and a YAML text into leaves.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::text::json::Json;

/// Nothing larger is parsed for its parts.
const LARGEST_FIELD: usize = 64 * 1024;

/// How a part and its value are written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Spelling {
    /// `--flag=value`.
    Joined,
    /// `--flag`, and then the value as the next argument.
    Split,
    /// `--flag` alone, which is a switch that is on.
    Bare,
    /// An argument that is no flag, such as a subcommand.
    Word,
    /// A key of a YAML text.
    Leaf,
}

/// One occurrence of a part.
#[derive(Debug)]
pub(super) struct Given {
    pub name: String,
    pub value: String,
    pub spelling: Spelling,
}

/// The parts of one value of a field.
#[derive(Debug, Default)]
pub(super) struct FieldParts {
    pub in_order: Vec<Given>,
    /// Where each name occurs in `in_order`.
    positions: BTreeMap<String, Vec<usize>>,
}

impl FieldParts {
    /// None for a value that is neither a list of texts nor a YAML text.
    pub fn new(field: Json) -> Option<Self> {
        if field.raw().len() > LARGEST_FIELD {
            return None;
        }
        let mut reading = Self::default();
        if field.is_array() {
            let arguments = field.items().map(|item| Some(item.as_str()?.into_owned()));
            reading.add_flags(arguments.collect::<Option<_>>()?);
        } else {
            reading.add_leaves("", &serde_saphyr::from_str(&field.as_str()?).ok()?);
        }
        Some(reading)
    }

    /// Each name once, in the order of their first occurrences.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let is_first = |(position, given): &(usize, &Given)| {
            self.positions[&given.name].first() == Some(position)
        };
        let firsts = self.in_order.iter().enumerate().filter(is_first);
        firsts.map(|(_, given)| given.name.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    pub fn occurrences(&self, name: &str) -> impl Iterator<Item = &Given> {
        let positions = self.positions.get(name).into_iter().flatten();
        positions.map(|position| &self.in_order[*position])
    }

    pub fn values(&self, name: &str) -> Vec<&str> {
        let occurrences = self.occurrences(name);
        occurrences.map(|given| given.value.as_str()).collect()
    }

    fn add(&mut self, name: &str, value: &str, spelling: Spelling) {
        let positions = self.positions.entry(name.to_owned()).or_default();
        positions.push(self.in_order.len());
        self.in_order.push(Given {
            name: name.to_owned(),
            value: value.to_owned(),
            spelling,
        });
    }

    fn add_flags(&mut self, arguments: Vec<String>) {
        let mut arguments = arguments.iter().peekable();
        while let Some(argument) = arguments.next() {
            if !is_flag(argument) {
                self.add(argument, "", Spelling::Word);
            } else if let Some((flag, value)) = argument.split_once('=') {
                self.add(flag, value, Spelling::Joined);
            } else if let Some(value) = arguments.next_if(|next| !is_flag(next)) {
                self.add(argument, value, Spelling::Split);
            } else {
                self.add(argument, "true", Spelling::Bare);
            }
        }
    }

    fn add_leaves(&mut self, dotted_key: &str, value: &Value) {
        let name = dotted_key.trim_start_matches('.');
        match value {
            Value::Object(fields) => {
                for (child, field) in fields {
                    self.add_leaves(&format!("{dotted_key}.{child}"), field);
                }
            }
            Value::String(text) => self.add(name, text, Spelling::Leaf),
            other => self.add(name, &other.to_string(), Spelling::Leaf),
        }
    }
}

fn is_flag(argument: &str) -> bool {
    argument.starts_with('-') && argument.parse::<i64>().is_err()
}
