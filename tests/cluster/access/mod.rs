//! The move to access entries, with the real AWS CLI and the stand-in for EKS.

mod guard;
mod printed;
mod random_changes;
