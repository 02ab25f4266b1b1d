//! Text that is kept for long and seldom read.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;

/// A compressed text. Equal texts give equal bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Deflated(Box<[u8]>);

impl Deflated {
    pub fn new(text: &str) -> Self {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        // Writing to memory does not fail.
        let _ = encoder.write_all(text.as_bytes());
        // A copy has the exact size, and leaves no hole in the heap as shrinking does.
        Self(encoder.finish().unwrap_or_default().as_slice().into())
    }

    pub fn count_bytes(&self) -> usize {
        self.0.len()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        // Nor does reading what was written above.
        let _ = DeflateDecoder::new(&*self.0).read_to_string(&mut text);
        text
    }
}
