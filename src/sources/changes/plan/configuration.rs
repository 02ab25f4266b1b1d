//! What only a plan's configuration shows: which attributes it sets, and its provisioners.
//!
//! A plan shows an attribute that the provider will fill in just as it shows one whose expression is
//! not known yet.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

/// A plan's `resource` blocks, by their addresses with no keys.
#[derive(Default)]
pub struct Configuration(HashMap<String, ResourceBlock>);

/// A plan's `configuration`.
#[derive(Deserialize)]
struct Root {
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
    #[serde(default)]
    provisioners: Vec<Value>,
}

impl Configuration {
    /// Returns an empty configuration if the text is none.
    pub fn read(text: Option<&RawValue>) -> Self {
        let root = text.and_then(|text| serde_json::from_str::<Root>(text.get()).ok());
        let mut configuration = Self::default();
        configuration.add("", root.map(|root| root.root_module).unwrap_or_default());
        configuration
    }

    fn add(&mut self, prefix: &str, module: Module) {
        for resource in module.resources {
            self.0
                .insert(format!("{prefix}{}", resource.address), resource);
        }
        for (name, call) in module.module_calls {
            self.add(&format!("{prefix}module.{name}."), call.module);
        }
    }

    /// False too if the resource is not found.
    pub fn leaves_out(&self, address: &str, attribute: &str) -> bool {
        let resource = self.0.get(&without_keys(address));
        resource.is_some_and(|resource| !resource.expressions.contains_key(attribute))
    }

    pub fn provisioners(&self, address: &str) -> &[Value] {
        self.0
            .get(&without_keys(address))
            .map_or(&[], |resource| &resource.provisioners)
    }
}

/// `module.a["x]"].b.c[0]` as `module.a.b.c`.
fn without_keys(address: &str) -> String {
    let unescaped = address.replace(r"\\", "").replace(r#"\""#, "");
    let unquoted: String = unescaped.split('"').step_by(2).collect();
    unquoted.split(['[', ']']).step_by(2).collect()
}
