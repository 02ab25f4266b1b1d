//! The two ports: connections, bodies and routes.

pub mod body;
pub mod listen;
pub mod routes;
