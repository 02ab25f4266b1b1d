//! What is known about EKS add-ons: their objects, and the configuration key of each field that
//! has one. The files in `catalogue/` hold the facts.

mod adoption;
mod catalogue;
mod caveat;
mod chart;
mod entry;
mod file;
mod inferred;
mod installed;
mod offers;
mod parts;
mod related;
mod role_rules;
mod schema;
mod settings;
#[cfg(test)]
mod tests;
mod value_type;
mod values;

pub use self::catalogue::{AWS_AUTH, Addon, Catalogue, UNKNOWN};
pub use self::caveat::Caveat;
pub use self::installed::AddonFacts;
pub use self::offers::{EditedField, Offers};
pub use self::schema::{OfferError, Schema, SchemaError};
pub use self::settings::{ConfigurationKey, Settings};
pub use self::values::{Offer, configuration_values};
