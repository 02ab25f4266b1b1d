//! Digests, as the ledger stores them.

use aws_lc_rs::digest::{SHA256, digest};

/// In lower-case hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    let hash = digest(&SHA256, bytes);
    hash.as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
