//! The two ports: connections, bodies and routes.

pub mod bind;
pub mod body;
pub mod listen;
pub mod routes;
