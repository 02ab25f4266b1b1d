//! The tests that need the crate's private items.

#[cfg(test)]
mod consistency;
pub mod fuzzing;
#[cfg(test)]
mod stories;
