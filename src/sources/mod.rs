//! Where writes, objects and facts come from. Nothing here judges them.

pub mod cluster;
pub mod dump;
pub mod review;
pub mod tls;
