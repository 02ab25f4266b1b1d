#![allow(dead_code, unused_imports)]
mod addons;
mod aws_auth;
mod decision;
mod fieldpath;
mod finding;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod json;
mod ledger;
mod object;
mod policy;
mod review;
mod rules;
mod text;
mod values;
mod yaml;
