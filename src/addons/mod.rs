//! What is known about EKS add-ons: their objects, and the configuration key of each field that
//! has one. `catalogue.yaml` holds the facts.

mod catalogue;
mod file;
mod offers;
mod settings;
#[cfg(test)]
mod tests;
mod values;

pub use self::catalogue::{AWS_AUTH, Catalogue, UNKNOWN};
pub use self::offers::{EditedField, Offers};
pub use self::settings::{ConfigurationKey, Settings};
pub use self::values::{Offer, configuration_values};
