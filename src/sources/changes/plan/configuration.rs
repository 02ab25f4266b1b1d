//! What only a plan's configuration shows: which attributes it sets, from what, and its provisioners.
//!
//! A plan shows an attribute that the provider will fill in just as it shows one whose expression is
//! not known yet.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::commands::check::Declaration;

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
    expressions: BTreeMap<String, Box<RawValue>>,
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

    /// The types of the resources that an attribute refers to by name, with `data` for a data source.
    /// What a variable or a module passes on cannot be told.
    pub fn list_referenced_types(&self, declaration: &Declaration, attribute: &str) -> Vec<String> {
        const INDIRECT: [&str; 5] = ["count", "each", "local", "module", "var"];
        let resource = self.0.get(&without_keys(
            declaration.address.as_deref().unwrap_or_default(),
        ));
        let text = resource.and_then(|resource| resource.expressions.get(attribute));
        let expression: Value = text
            .and_then(|text| serde_json::from_str(text.get()).ok())
            .unwrap_or_default();
        let references = expression["references"].as_array().into_iter().flatten();
        let starts = references.filter_map(|reference| reference.as_str()?.split('.').next());
        starts
            .filter(|start| !INDIRECT.contains(start))
            .map(str::to_owned)
            .collect()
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
