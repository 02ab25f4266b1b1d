//! The ways in which the result of some offered values may differ from the edit.

use serde_json::Value;

use super::settings::ConfigurationKey;

/// A way in which the result of the offers may differ from the edit.
#[derive(Debug, Clone, PartialEq)]
pub enum Caveat {
    /// Only its name in the schema says that this key sets the field.
    Inferred(ConfigurationKey),
    /// The key also governs these containers, objects or fields.
    AlsoReaches(Vec<String>),
    /// EKS puts these items or keys into the field, though the edit lacks them.
    Adds(Value),
    /// EKS sets this in each item of the list, over what the edit has there.
    OverridesInItems(Value),
    /// EKS gives a selector to each spread constraint that has none.
    SelectorInConstraints,
    /// A selector inside the terms of pod affinity, whose list is one value to the API server.
    SelectorInTerms,
    /// EKS writes the same settings, but in an order or a spelling of its own.
    Rewritten,
    /// What EKS had set is not known, so some of the flags under this key may be its own.
    MayRepeatOwnFlags(ConfigurationKey),
}

impl Caveat {
    /// Whether EKS will give the edited field another value, and so still conflict with its editor.
    pub fn conflicts_with_edit(&self) -> bool {
        match self {
            Self::Adds(_) | Self::OverridesInItems(_) | Self::SelectorInTerms | Self::Rewritten => {
                true
            }
            Self::Inferred(_)
            | Self::AlsoReaches(_)
            | Self::SelectorInConstraints
            | Self::MayRepeatOwnFlags(_) => false,
        }
    }
}
