//! An add-on as EKS has it and as it is to be, and what EKS's update does.

pub mod conflicts;
pub mod corefile;
pub mod desired;
pub mod edit;
pub mod failed_apply;
pub mod installed;
pub mod role;
pub mod self_managed;
pub mod update;
pub mod values_effect;
pub mod versions;
