//! The API server: clients, lists, the stored ledger, and what the commands read and write there.

pub mod annotate;
pub mod canary;
pub mod client;
pub mod discovery;
pub mod doctor;
mod elsewhere;
pub mod gaps;
pub mod installation;
pub mod inventory;
pub mod namespaces;
pub mod scope;
mod selectors;
pub mod store;
pub mod targets;
pub mod unparsed;
