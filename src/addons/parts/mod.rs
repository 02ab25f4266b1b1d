//! Fields whose parts have keys of their own: the flags of an argument list, and the leaves of a
//! YAML text. To the API server such a field is one value, so even its order and spelling count.

mod layout;
mod offers;
mod reading;

pub(super) use self::offers::ComparedValue;
use super::settings::{ConfigurationKey, Setting};

/// The entry in a list of parts that marks where the chart puts the flags of the catch-all key.
/// Otherwise they are last.
const PLACE_OF_OTHERS: &str = "*";

/// A flag or a leaf that the add-on's public manifest has, or can have.
#[derive(Debug, Clone, Default)]
pub(super) struct Part {
    /// Such as `--v`, or `ipvs.scheduler`.
    pub name: String,
    /// The part's value in the public manifest.
    pub default: Option<String>,
    /// What the chart writes before the key's value.
    pub prefix: String,
    /// The chart drops all flags of this group once the catch-all key has any of them.
    pub gives_way: Option<String>,
    /// Whether it is the default content of the catch-all key.
    pub is_preset: bool,
    /// The keys that bear on it, though no value of theirs can be derived.
    pub related: Vec<ConfigurationKey>,
}

/// One such field, as the catalogue has it.
#[derive(Clone, Copy)]
pub(super) struct PartedField<'s> {
    /// The parts, in the order that the chart writes them.
    pub parts: &'s [Part],
    pub settings: &'s [Setting],
}

impl<'s> PartedField<'s> {
    fn part(self, name: &str) -> Option<&'s Part> {
        self.parts.iter().find(|part| part.name == name)
    }

    fn find_setting(self, name: &str) -> Option<&'s Setting> {
        let is_of_part = |setting: &&Setting| setting.part.as_deref() == Some(name);
        self.settings.iter().find(is_of_part)
    }

    /// The key that takes any further flag, such as `additionalArgs`.
    fn catch_all(self) -> Option<&'s Setting> {
        self.settings.iter().find(|setting| setting.part.is_none())
    }
}
