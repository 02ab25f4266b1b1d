//! Which attributes a plan's configuration sets.
//!
//! A plan shows an attribute that the provider will fill in just as it shows one whose expression is
//! not known yet.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

/// A plan's `configuration`.
#[derive(Default, Deserialize)]
pub struct Configuration {
    root_module: Module,
}

/// The root module, or one that it calls.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    resources: Vec<ResourceBlock>,
    module_calls: BTreeMap<String, ModuleCall>,
}

/// One `module` block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ModuleCall {
    module: Module,
}

/// One `resource` block.
#[derive(Deserialize)]
struct ResourceBlock {
    /// Within its module, and with no key.
    address: String,
    #[serde(default)]
    expressions: BTreeMap<String, IgnoredAny>,
}

impl Configuration {
    /// An empty one if the text is none.
    pub fn read(text: Option<&RawValue>) -> Self {
        let read = text.and_then(|text| serde_json::from_str(text.get()).ok());
        read.unwrap_or_default()
    }

    /// False too if the resource is not found.
    pub fn leaves_out(&self, address: &str, attribute: &str) -> bool {
        let address = without_keys(address);
        let mut rest = address.as_str();
        let mut module = &self.root_module;
        while let Some((name, inside)) = rest
            .strip_prefix("module.")
            .and_then(|rest| rest.split_once('.'))
        {
            let Some(call) = module.module_calls.get(name) else {
                return false;
            };
            module = &call.module;
            rest = inside;
        }
        let resource = module
            .resources
            .iter()
            .find(|resource| resource.address == rest);
        resource.is_some_and(|resource| !resource.expressions.contains_key(attribute))
    }
}

/// `module.a["x]"].b.c[0]` as `module.a.b.c`.
fn without_keys(address: &str) -> String {
    let unescaped = address.replace(r"\\", "").replace(r#"\""#, "");
    let unquoted: String = unescaped.split('"').step_by(2).collect();
    unquoted.split(['[', ']']).step_by(2).collect()
}
