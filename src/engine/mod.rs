//! Judges writes and inspects objects. There is no I/O here.

pub mod decision;
pub mod doctor;
pub mod finding;
pub mod rules;
pub mod scan;
