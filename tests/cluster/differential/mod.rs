//! `owned-field` and `scan` against the API server's own answer, on random edits.

mod judged;
mod leaves;
pub mod random_edit;
mod scan;
mod sequences;
mod single;
mod writes;

const POLICY: &str = "
mode: enforce
rules: {shared-field: disabled, unmanaged-setting: disabled}
";

pub fn seed() -> u64 {
    std::env::var("FIELDGUARD_SEED").map_or(1, |seed| seed.parse().unwrap())
}
