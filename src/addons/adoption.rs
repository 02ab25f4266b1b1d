//! The values that keep a self-managed object's settings once EKS manages it.

use serde_json::Value;

use super::offers::{EditedField, Offers, offer_whole, to_value};
use super::parts::ComparedValue;
use super::settings::{Setting, Settings};
use super::value_type::NamedType;
use crate::k8s::defaults::is_default;
use crate::k8s::fieldpath::{Cursor, Element, Path};
use crate::text::glob::glob;
use crate::text::json::Json;

/// The labels and annotations that charts and tools write for themselves.
const BOOKKEEPING: [&str; 17] = [
    "app",
    "app.kubernetes.io/*",
    "argocd.argoproj.io/*",
    "checksum/*",
    "control-plane",
    "deployment.kubernetes.io/*",
    "deprecated.daemonset.template.generation",
    "eks.amazonaws.com/component",
    "fieldguard.dev/*",
    "helm.sh/*",
    "k8s-app",
    "kubectl.kubernetes.io/*",
    "kubernetes.io/change-cause",
    "kubernetes.io/cluster-service",
    "meta.helm.sh/*",
    "*.toolkit.fluxcd.io/*",
    "version",
];

impl Settings {
    /// Returns the offers that keep the value of each field that has a key. What the public manifest
    /// has too is left out, so that the add-on's defaults go on following its version.
    pub fn adopt(&self, object: Json) -> Vec<(Path, Offers)> {
        let mut values = Cursor::new(object);
        let mut kept = Vec::new();
        for setting in self.all() {
            if self.parted_field(&setting.path).is_some() {
                continue;
            }
            for path in self.chosen_fields(setting, &mut values) {
                let field = EditedField {
                    path: &path,
                    before: None,
                    after: values.at(&path).value(),
                };
                let offers = offer_whole(setting, field, &mut values);
                kept.push((path, offers.unwrap_or_default()));
            }
        }
        for (path, parted) in self.parted_fields() {
            if let Some(value) = values.at(path).value() {
                let offers = parted.offers_for(ComparedValue::PublicManifest, Some(value));
                let has_changed = !offers.offers.is_empty() || !offers.keep_whole_edit;
                kept.extend(has_changed.then(|| (path.clone(), offers)));
            }
        }
        kept.sort_by(|(left, _), (right, _)| left.cmp(right));
        kept
    }

    /// The fields under one setting whose values someone must have chosen.
    fn chosen_fields(&self, setting: &Setting, values: &mut Cursor) -> Vec<Path> {
        let Some(field) = values.at(&setting.path).value() else {
            return variable_by_reference(&setting.path, values)
                .into_iter()
                .collect::<Vec<_>>();
        };
        if !setting.is_collection() {
            let mut defaults = setting.default_values();
            let is_default = defaults.any(|default| is_stored_as(&default, &setting.path, values));
            let is_unset = matches!(field.raw(), "{}" | "[]" | "null");
            return (!is_default && !is_unset)
                .then(|| setting.path.clone())
                .into_iter()
                .collect::<Vec<_>>();
        }
        let children = if setting.value_type.is(NamedType::EachKey) {
            chosen_keys(setting, field)
        } else {
            field.items().filter_map(item_element).collect()
        };
        let paths = children.into_iter().map(|child| setting.path.below(child));
        // The rest are built in, or have keys of their own.
        paths
            .filter(|path| self.find_collection(path).is_some())
            .collect()
    }
}

/// Whether the field is as expected, with no more than what the API server fills in.
fn is_stored_as(expected: &Value, path: &Path, values: &mut Cursor) -> bool {
    let stored = values.at(path).value().and_then(to_value);
    let (Value::Object(expected), Some(Value::Object(stored))) = (expected, &stored) else {
        return stored.as_ref() == Some(expected);
    };
    expected.keys().chain(stored.keys()).all(|name| {
        let path = path.field(name);
        match expected.get(name) {
            Some(field) => is_stored_as(field, &path, values),
            None => is_default(&path, &values.at(&path)),
        }
    })
}

/// The variable whose `value` is at `path`, if it has a `valueFrom` instead. No key takes that.
fn variable_by_reference(path: &Path, values: &mut Cursor) -> Option<Path> {
    let variable = path.parent().filter(Path::is_item)?;
    let has_reference = values.at(&variable).value()?.get("valueFrom").is_some();
    has_reference.then_some(variable)
}

fn chosen_keys(setting: &Setting, map: Json) -> Vec<Element> {
    let defaults = setting.default_values().next().unwrap_or_default();
    let chosen = map.entries().filter_map(|(key, value)| {
        let key = key.as_str()?;
        let is_bookkeeping = BOOKKEEPING.iter().any(|pattern| glob(pattern, &key));
        let is_default = to_value(value).as_ref() == defaults.get(&*key);
        (!is_bookkeeping && !is_default).then(|| Element::Field(key.into_owned()))
    });
    chosen.collect()
}

/// The step to a mount, which is known by its path, or to a variable or a volume.
fn item_element(item: Json) -> Option<Element> {
    let key_field = |name: &str| Some((name.to_owned(), item.get(name)?.canonical()));
    let key = key_field("mountPath").or_else(|| key_field("name"))?;
    Some(Element::Key(vec![key]))
}
