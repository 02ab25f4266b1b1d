//! The serving certificate, and the built-in CA that signs it.

pub mod authority;
pub mod certificate;
