//! CloudFormation's intrinsic functions. A call that cannot be worked out becomes a marker.

use std::cell::Cell;

use serde_json::Value;

use super::references::References;
use crate::sources::changes::Options;
use crate::text::json::to_text;
use crate::text::unknown;

/// A few nested calls can stand for any amount of text, and conditions may refer to each other in a
/// loop. So one template gets this many bytes of results, in which each call counts as a line.
const BUDGET: usize = 32 << 20;
const COST_OF_CALL: usize = 100;
const DEEPEST_CONDITION: usize = 8;

/// Works out the functions of one template.
pub struct Functions<'t> {
    references: References<'t>,
    budget: Cell<usize>,
}

/// The name and the argument of a call, whether it is written `Fn::Sub` or `!Sub`.
fn call_in(value: &Value) -> Option<(&str, &Value)> {
    let (key, argument) = value
        .as_object()
        .filter(|map| map.len() == 1)?
        .iter()
        .next()?;
    let bare = ["Ref", "Condition"]
        .contains(&key.as_str())
        .then_some(key.as_str());
    let name = key
        .strip_prefix("Fn::")
        .or(key.strip_prefix('!'))
        .or(bare)?;
    Some((name, argument))
}

/// None if it is missing, or has a marker.
fn known_text(value: &Value) -> Option<String> {
    Some(to_text(value)).filter(|text| !value.is_null() && !unknown::is_in(text))
}

/// The markers in its arguments, or else one for the function itself.
fn stand_in_for(function: &str, arguments: &Value) -> Value {
    let mut names = unknown::names_in(&arguments.to_string());
    if names.is_empty() {
        names.push(format!("Fn::{function}"));
    }
    Value::String(unknown::markers(&names))
}

/// `And` or `Or`. One operand with the `settling` value is enough, whatever the others are.
fn settled_by(settling: bool, operands: &Value) -> Option<bool> {
    let operands = operands.as_array()?;
    if operands.contains(&Value::Bool(settling)) {
        return Some(settling);
    }
    operands.iter().all(Value::is_boolean).then_some(!settling)
}

impl<'t> Functions<'t> {
    pub fn new(template: &'t Value, options: &'t Options) -> Self {
        Self {
            references: References { template, options },
            budget: Cell::new(BUDGET),
        }
    }

    pub fn evaluate(&self, value: &Value) -> Value {
        self.evaluate_at(value, 0)
    }

    /// None if it depends on what is not known.
    pub fn condition(&self, name: &str) -> Option<bool> {
        self.condition_at(name, 0)
    }

    /// None, from then on, once the budget is spent.
    fn spend(&self, bytes: usize) -> Option<()> {
        let left = self.budget.get().checked_sub(bytes);
        self.budget.set(left.unwrap_or(0));
        left.map(drop)
    }

    /// `depth` counts the conditions that are being evaluated.
    fn evaluate_at(&self, value: &Value, depth: usize) -> Value {
        match (call_in(value), value) {
            (Some(("If", arguments)), _) => self.choose_branch(arguments, depth),
            (Some((function, arguments)), _) => {
                let arguments = self.evaluate_at(arguments, depth);
                let result = self.call(function, &arguments, depth);
                let paid_for =
                    result.filter(|result| self.spend(result.to_string().len()).is_some());
                paid_for.unwrap_or_else(|| stand_in_for(function, &arguments))
            }
            (None, Value::Array(items)) => {
                let items = items.iter().map(|item| self.evaluate_at(item, depth));
                items.filter(|item| !item.is_null()).collect()
            }
            (None, Value::Object(fields)) => {
                let evaluate = |(name, field): (&String, &Value)| {
                    (name.clone(), self.evaluate_at(field, depth))
                };
                fields.iter().map(evaluate).collect()
            }
            // One that is still to be filled in waits for its `Sub`.
            (None, Value::String(text)) if !text.contains("${") => {
                self.references.without_dynamic_references(text).into()
            }
            (None, other) => other.clone(),
        }
    }

    fn choose_branch(&self, arguments: &Value, depth: usize) -> Value {
        let name = to_text(&arguments[0]);
        let is_either_way = arguments[1] == arguments[2];
        match self
            .condition_at(&name, depth)
            .or(is_either_way.then_some(true))
        {
            Some(true) => self.evaluate_at(&arguments[1], depth),
            Some(false) => self.evaluate_at(&arguments[2], depth),
            None => unknown::marker(&name).into(),
        }
    }

    /// `arguments` are worked out already.
    fn call(&self, function: &str, arguments: &Value, depth: usize) -> Option<Value> {
        self.spend(COST_OF_CALL)?;
        let text = |position: usize| known_text(&arguments[position]);
        let reference = |name: String| Value::from(self.references.look_up(&name));
        Some(match function {
            "Ref" if arguments == "AWS::NoValue" => Value::Null,
            "GetAtt" if arguments.is_array() => reference(format!("{}.{}", text(0)?, text(1)?)),
            "Ref" | "GetAtt" | "ImportValue" => reference(known_text(arguments)?),
            "Join" => self.join(&text(0)?, arguments[1].as_array()?)?.into(),
            "Sub" => self
                .substitute(arguments.as_str().or(arguments[0].as_str())?, &arguments[1])?
                .into(),
            "FindInMap" => {
                let mappings = &self.references.template["Mappings"];
                mappings
                    .get(text(0)?)?
                    .get(text(1)?)?
                    .get(text(2)?)?
                    .clone()
            }
            "Select" => arguments[1].get(text(0)?.parse::<usize>().ok()?)?.clone(),
            "Split" => text(1)?.split(&text(0)?).collect(),
            "ToJsonString" => arguments.to_string().into(),
            "Condition" => self.condition_at(arguments.as_str()?, depth)?.into(),
            "Equals" => (text(0)? == text(1)?).into(),
            "Not" => (!arguments[0].as_bool()?).into(),
            "And" => settled_by(false, arguments)?.into(),
            "Or" => settled_by(true, arguments)?.into(),
            _ => return None,
        })
    }

    fn condition_at(&self, name: &str, depth: usize) -> Option<bool> {
        let References { template, options } = self.references;
        if let Some(given) = options.resolved.get(name) {
            return given.parse().ok();
        }
        let desired = template["Conditions"]
            .get(name)
            .filter(|_| depth < DEEPEST_CONDITION)?;
        self.spend(desired.to_string().len())?;
        self.evaluate_at(desired, depth + 1).as_bool()
    }

    fn join(&self, separator: &str, parts: &[Value]) -> Option<String> {
        self.spend(separator.len().saturating_mul(parts.len()))?;
        Some(
            parts
                .iter()
                .map(to_text)
                .collect::<Vec<_>>()
                .join(separator),
        )
    }

    fn substitute(&self, pattern: &str, variables: &Value) -> Option<String> {
        let mut parts = pattern.split("${");
        let mut text = parts.next()?.to_owned();
        for part in parts {
            let variable = part.split_once('}').filter(|_| !part.starts_with('!'));
            let Some((name, rest)) = variable else {
                text += &format!("${{{}", part.strip_prefix('!').unwrap_or(part));
                continue;
            };
            let given = variables.get(name).map(to_text);
            let value = given.unwrap_or_else(|| self.references.look_up(name.trim()));
            self.spend(value.len())?;
            text += &(value + rest);
        }
        Some(self.references.without_dynamic_references(&text))
    }
}
