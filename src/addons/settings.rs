//! The fields of one object that an add-on's configuration values can set.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use serde_json::Value;

use super::chart::{KeyBehaviour, PackedValue};
use super::parts::{Part, PartedField};
use super::value_type::{NamedType, ValueType};
use crate::k8s::fieldpath::{Element, NotationError, Path, Set};
use crate::k8s::object::ObjectRef;
use crate::text::json::{Document, SyntaxError};

/// A place in an add-on's `configurationValues`. It prints with dots, as `env.WARM_IP_TARGET`.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfigurationKey(pub Vec<String>);

impl ConfigurationKey {
    pub(super) fn from_dotted(key: &str) -> Self {
        Self(key.split('.').map(str::to_owned).collect())
    }
}

impl Display for ConfigurationKey {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join("."))
    }
}

/// One field, and the key that sets it.
#[derive(Debug, Clone)]
pub struct Setting {
    pub path: Path,
    pub key: ConfigurationKey,
    pub(super) value_type: ValueType,
    /// The one flag or leaf of the field that the key governs, if it does not govern all.
    pub(super) part: Option<String>,
    /// What the field is when the key is not set, as far as that is known.
    pub(super) defaults: Box<[PackedValue]>,
    /// Shared by all that one line of the catalogue stands for.
    pub(super) treatment: Arc<KeyBehaviour>,
}

impl Setting {
    /// Labels, annotations and lists that only append are open to anything, so setting one manually
    /// is no fault.
    pub fn has_own_key(&self) -> bool {
        !self.is_collection() && !self.value_type.is(NamedType::ComputeType)
    }

    /// Whether the key sets this whole field and nothing else.
    pub fn stands_alone(&self) -> bool {
        use NamedType::{AddedArguments, ArgumentMap};
        let takes_flags = matches!(
            self.value_type,
            ValueType::Named(AddedArguments | ArgumentMap)
        );
        self.has_own_key() && self.part.is_none() && !takes_flags
    }

    /// Whether the key adds keys or items to those that the add-on has.
    pub(super) fn is_collection(&self) -> bool {
        use NamedType::{AddedItems, AddedVariables, EachKey};
        matches!(
            self.value_type,
            ValueType::Named(EachKey | AddedVariables | AddedItems)
        )
    }

    pub(super) fn convert(&self, value: Value) -> Option<Value> {
        self.value_type.convert(value, &self.treatment.bounds)
    }

    pub(super) fn default_values(&self) -> impl Iterator<Item = Value> {
        let packed = self.defaults.iter().chain(&self.treatment.always_has);
        packed.map(PackedValue::unpack)
    }
}

/// The settings of one object.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Where the add-on is unless it was put elsewhere.
    object: ObjectRef,
    /// Sorted by path. Several have one path if each is a part of that field.
    all: Box<[Setting]>,
    /// The parts that the public manifest has in each field.
    parts: BTreeMap<Path, Box<[Part]>>,
    /// The paths of the settings that have a key of their own, as `FieldsV1`.
    fields_with_keys: Arc<Document<'static>>,
    /// The fields and variables that the add-on has whatever its values.
    always_set: BTreeSet<Path>,
}

impl Settings {
    pub(super) fn new(
        object: ObjectRef,
        mut all: Vec<Setting>,
        parts: BTreeMap<Path, Box<[Part]>>,
        always_set: BTreeSet<Path>,
    ) -> Result<Self, SyntaxError> {
        let with_keys = all.iter().filter(|setting| setting.has_own_key());
        let fields_with_keys = Set::write(with_keys.map(|setting| &setting.path));
        all.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(Self {
            object,
            all: all.into(),
            parts,
            always_set,
            fields_with_keys: Arc::new(Document::parse(&fields_with_keys)?.into_owned()),
        })
    }

    pub(super) fn apply_to(&self, target: &ObjectRef) -> bool {
        self.object.kind == target.kind && self.object.name == target.name
    }

    pub fn fields_with_keys(&self) -> Result<Set<'_>, NotationError> {
        Set::new(self.fields_with_keys.root())
    }

    /// The innermost settings at or above `path`.
    pub fn covering(&self, path: &Path) -> &[Setting] {
        match self.innermost(path) {
            [setting] if setting.treatment.only_to_adopt => &[],
            settings => settings,
        }
    }

    /// The setting whose key could have added the label, variable, volume or mount at or above `path`.
    pub fn find_collection(&self, path: &Path) -> Option<&Setting> {
        self.innermost(path)
            .iter()
            .find(|setting| setting.is_collection())
    }

    fn innermost(&self, path: &Path) -> &[Setting] {
        let mut from_the_inside = path.lineage().rev().map(|above| self.at(above));
        match from_the_inside.find(|settings| !settings.is_empty()) {
            Some([setting]) if self.is_beyond_collection(setting, path) => &[],
            innermost => innermost.unwrap_or_default(),
        }
    }

    /// A list that only appends cannot change an item of the add-on's own: there would be two.
    fn is_beyond_collection(&self, setting: &Setting, path: &Path) -> bool {
        let child = child_towards(&setting.path, path).filter(|_| setting.is_collection());
        child.is_some_and(|(step, child)| {
            let is_built_in = |name: String| setting.treatment.built_in.contains(&name);
            name_in(step).is_some_and(is_built_in) || self.for_variable(&child).is_some()
        })
    }

    fn at(&self, path: &[Element]) -> &[Setting] {
        let start = self.all.partition_point(|setting| *setting.path.0 < *path);
        let rest = &self.all[start..];
        &rest[..rest.partition_point(|setting| setting.path.0 == path)]
    }

    pub(super) fn parted_field(&self, path: &Path) -> Option<PartedField<'_>> {
        Some(PartedField {
            parts: self.parts.get(path)?,
            settings: self.at(&path.0),
        })
    }

    pub(super) fn parted_fields(&self) -> impl Iterator<Item = (&Path, PartedField<'_>)> {
        let paths = self.parts.keys();
        paths.filter_map(|path| Some((path, self.parted_field(path)?)))
    }

    /// Whether the add-on always has this field, or this variable.
    pub fn is_always_set(&self, path: &Path) -> bool {
        let is_value_of_such = |variable: Path| self.always_set.contains(&variable);
        self.always_set.contains(path)
            || (path.last_field() == Some("value") && path.parent().is_some_and(is_value_of_such))
    }

    /// The settings for a field that a conflict names, which may be the parent of several.
    pub fn around(&self, path: &Path) -> Vec<&Setting> {
        match self.covering(path) {
            [] => self
                .all()
                .filter(|setting| setting.path.starts_with(path))
                .filter(|setting| !setting.treatment.only_to_adopt)
                .collect(),
            covering => covering.iter().collect(),
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Setting> {
        self.all.iter()
    }

    /// Every key that sets one of the fields, or bears on a part of one.
    pub(super) fn keys(&self) -> impl Iterator<Item = &ConfigurationKey> {
        let of_parts = self.parts.values().flatten().flat_map(|part| &part.related);
        let switches = self.all().flat_map(|setting| &setting.treatment.turns_on);
        self.all()
            .map(|setting| &setting.key)
            .chain(of_parts)
            .chain(switches)
    }

    /// Whether the object has this field, or at least the container that it is in.
    pub fn know(&self, path: &Path) -> bool {
        let container = path
            .lineage()
            .find(|above| matches!(above.last(), Some(Element::Key(_))));
        match container {
            Some(container) => self
                .all()
                .any(|setting| setting.path.0.starts_with(container)),
            None => self.is_always_set(path) || !self.around(path).is_empty(),
        }
    }

    /// The object, where the add-on is unless it was put elsewhere.
    pub fn usual_object(&self) -> ObjectRef {
        self.object.clone()
    }

    pub fn has_own_key_for(&self, path: &Path) -> bool {
        self.covering(path).iter().any(Setting::has_own_key)
    }

    /// The setting whose key sets all of the field at or above `path`.
    pub fn for_whole_field(&self, path: &Path) -> Option<&Setting> {
        self.covering(path)
            .iter()
            .find(|setting| setting.stands_alone())
    }

    /// The place in the values that sets this field and nothing else, which may lie inside a key.
    pub fn key_of_leaf(&self, path: &Path) -> Option<ConfigurationKey> {
        let setting = self.for_whole_field(path)?;
        let mut key = setting.key.clone();
        key.0.extend(names_below(setting, path)?);
        Some(key)
    }

    /// Whether EKS gives the field this value when no key is set. None if no default is known.
    pub fn is_default(&self, path: &Path, value: &Value) -> Option<bool> {
        let setting = self.for_whole_field(path)?;
        let names = names_below(setting, path)?;
        let inside = |default: Value| {
            let found = names.iter().try_fold(&default, |map, name| map.get(name));
            found.cloned()
        };
        let defaults: Vec<_> = setting.default_values().filter_map(inside).collect();
        (!defaults.is_empty()).then(|| defaults.contains(value))
    }

    /// The setting for the `value` of the variable that is at or above `path`.
    pub fn for_variable(&self, path: &Path) -> Option<&Setting> {
        let is_item = |steps: &&[Element]| matches!(steps.last(), Some(Element::Key(_)));
        let mut value = path.lineage().rfind(is_item)?.to_vec();
        value.push(Element::Field("value".to_owned()));
        self.at(&value).first()
    }
}

/// The fields that lead from a setting's field down to `path`. None if a list is on the way.
fn names_below(setting: &Setting, path: &Path) -> Option<Vec<String>> {
    let steps = path.0.get(setting.path.0.len()..)?.iter();
    steps.map(|step| step.field().map(str::to_owned)).collect()
}

/// The step from `parent` towards `descendant`, and the path that it leads to.
pub(super) fn child_towards<'p>(
    parent: &Path,
    descendant: &'p Path,
) -> Option<(&'p Element, Path)> {
    let steps = descendant.0.get(..=parent.0.len())?;
    Some((steps.last()?, Path(steps.to_vec())))
}

/// The key of a map, or the text that identifies an item of a list.
fn name_in(step: &Element) -> Option<String> {
    match step {
        Element::Key(fields) => serde_json::from_str(&fields.first()?.1).ok(),
        _ => step.field().map(str::to_owned),
    }
}
