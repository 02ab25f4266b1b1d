//! How the result of some offered values may differ from the edit.

use crate::addons::Caveat;

/// Describes a caveat, with no full stop.
pub fn describe(caveat: &Caveat) -> String {
    match caveat {
        Caveat::Inferred(key) => format!(
            "the key `{key}` is inferred from the add-on's schema by its name, so check the result"
        ),
        Caveat::AlsoReaches(others) => {
            format!("the same key can also change {}", others.join(", "))
        }
        Caveat::Adds(content) => format!("EKS adds {content} to this field"),
        Caveat::OverridesInItems(content) => {
            format!("EKS sets {content} in each item of this list")
        }
        Caveat::SelectorInConstraints | Caveat::SelectorInTerms => {
            "EKS gives each item with no labelSelector one that matches the add-on's pods"
                .to_owned()
        }
        Caveat::Rewritten => "EKS writes the same settings in an order or spelling of its own, so \
            the field will not match the edit exactly"
            .to_owned(),
        Caveat::MayRepeatOwnFlags(key) => format!(
            "what EKS had set here is not known, so leave out of `{key}` any flag that the add-on \
             came with"
        ),
    }
}
