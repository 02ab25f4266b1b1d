//! The serving certificate, and the built-in CA that signs it.

mod authority;
pub mod certificate;
pub mod renewal;
