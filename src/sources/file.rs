//! A file that a user names, or standard input.

use std::fs::File;
use std::io::Read;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::Context;

use crate::text::encoding::decode;

/// The path that means standard input.
pub const STANDARD_INPUT: &str = "-";

/// The text of a file, and what messages call it.
pub struct TextFile {
    pub name: String,
    pub text: String,
}

pub fn name_for(path: &Path) -> String {
    if path == Path::new(STANDARD_INPUT) {
        "<stdin>".to_owned()
    } else {
        path.display().to_string()
    }
}

impl TextFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let name = name_for(path);
        let text = read_text(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, text })
    }
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(decode(&read_bytes(path)?)?)
}

pub(super) fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path == Path::new(STANDARD_INPUT) {
        std::io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = std::fs::read(path)?;
    }
    Ok(bytes)
}

/// Whether standard input is a pipe or a file, not a terminal or /dev/null.
pub fn is_input_piped() -> bool {
    let descriptor = std::io::stdin().as_fd().try_clone_to_owned();
    let input = descriptor.and_then(|descriptor| File::from(descriptor).metadata());
    input.is_ok_and(|input| !input.file_type().is_char_device())
}
