//! What a configuration key takes, and a field's value in that form. docs/internals/catalogue-format.md lists the types.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

/// The suffixes of a quantity, with what each multiplies by.
const CPU_UNITS: [(&str, i64); 2] = [("m", 1), ("", 1000)];
const MEMORY_UNITS: [(&str, i64); 2] = [("Mi", 1), ("Gi", 1024)];

/// What a key takes.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum ValueType {
    Named(NamedType),
    OneOf(Vec<String>),
}

/// The types that the catalogue gives by name.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum NamedType {
    String,
    /// The text `true` or `false`.
    BooleanString,
    /// A whole number as text.
    IntegerString,
    Boolean,
    Integer,
    IntegerOrPercent,
    /// A quantity of CPU that must end in `m`.
    Millicores,
    /// A quantity of memory that must end in `Mi`.
    Mebibytes,
    List,
    Map,
    /// A map that Helm merges into the chart's default.
    MergedMap,
    /// Short for the requests and limits of CPU and memory, each a string.
    Resources,
    /// The same, and those of ephemeral storage.
    OpenResources,
    /// All of a container's CPU and memory at once, since setting any drops those that it inherits.
    WholeResources,
    /// A map that is set one label or annotation at a time.
    EachKey,
    /// A list of variables that is appended to the add-on's own.
    AddedVariables,
    /// Volumes or mounts that are added to the chart's own.
    AddedItems,
    /// CoreDNS's switch between EC2 and Fargate.
    ComputeType,
    /// A list of the flags that have no key of their own, appended to the add-on's.
    AddedArguments,
    /// Added arguments as a map, from which the chart writes each flag and then its value.
    ArgumentMap,
    /// A flag that is written as `--flag=true`, and left out when it is off.
    Switch,
    /// A flag that is written as `--flag`, and left out when it is off.
    BareSwitch,
    /// A flag whose value is a map, as `a=1,b=2`.
    Pairs,
    /// A flag that is given once for each item of a list.
    Repeated,
}

impl ValueType {
    pub fn is(&self, named: NamedType) -> bool {
        *self == Self::Named(named)
    }

    /// The value in the key's own type. None if EKS would refuse it. Only numbers have `bounds`.
    pub fn convert(&self, value: Value, bounds: &RangeInclusive<i64>) -> Option<Value> {
        use NamedType::*;
        let text = value.as_str();
        let named = match self {
            Self::Named(named) => named,
            Self::OneOf(words) => {
                let is_listed = words.iter().any(|word| Some(word.as_str()) == text);
                return is_listed.then_some(value);
            }
        };
        let fits = match named {
            Integer => {
                let number = value.as_i64().or_else(|| text?.parse().ok())?;
                return bounds.contains(&number).then(|| number.into());
            }
            Boolean | Switch | BareSwitch => {
                let switch = value.as_bool().or_else(|| text?.parse().ok());
                return switch.map(Value::from);
            }
            Millicores => return in_first_unit(text?, CPU_UNITS, bounds),
            Mebibytes => return in_first_unit(text?, MEMORY_UNITS, bounds),
            BooleanString => matches!(text, Some("true" | "false")),
            IntegerString => text.is_some_and(|text| text.parse::<i64>().is_ok()),
            IntegerOrPercent => {
                let is_count = value.as_i64().is_some_and(|count| bounds.contains(&count));
                is_count || text.is_some_and(|text| text.ends_with('%'))
            }
            List => value.is_array(),
            // To a chart an empty map is none, and its default applies.
            Map | MergedMap => value.as_object().is_some_and(|map| !map.is_empty()),
            WholeResources => is_only_cpu_and_memory(&value),
            _ => value.is_string(),
        };
        fits.then_some(value)
    }
}

fn in_first_unit(
    quantity: &str,
    units: [(&str, i64); 2],
    bounds: &RangeInclusive<i64>,
) -> Option<Value> {
    let amount_in = |(suffix, factor): &(&str, i64)| {
        let count: i64 = quantity.strip_suffix(suffix)?.parse().ok()?;
        count.checked_mul(*factor)
    };
    let amount = units.iter().find_map(amount_in)?;
    let (suffix, _) = units[0];
    bounds
        .contains(&amount)
        .then(|| format!("{amount}{suffix}").into())
}

fn is_only_cpu_and_memory(resources: &Value) -> bool {
    let is_taken = |name: &String| name == "cpu" || name == "memory";
    let has_no_other = |amounts: &Value| {
        amounts
            .as_object()
            .is_some_and(|amounts| amounts.keys().all(is_taken))
    };
    resources
        .as_object()
        .is_some_and(|sides| !sides.is_empty() && sides.values().all(has_no_other))
}
