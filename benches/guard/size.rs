//! The size of the static binary, which is all that the image holds.

use crate::lab::binary;
use crate::targets;

const MOST_MEGABYTES: f64 = 30.0;

pub fn run() {
    let bytes = std::fs::metadata(binary()).unwrap().len();
    targets::at_most(
        "the static binary",
        bytes as f64 / 1e6,
        MOST_MEGABYTES,
        "MB",
    );
}
