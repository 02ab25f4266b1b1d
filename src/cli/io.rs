//! Files in, text out.

use std::io::{ErrorKind, IsTerminal, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::Context;

use crate::model::encoding::decode;
use crate::model::printable::printable;
use crate::render::Paint;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

pub fn name_of(file: &Path) -> String {
    if file == Path::new("-") {
        "<stdin>".to_owned()
    } else {
        file.display().to_string()
    }
}

/// `-` is standard input.
pub fn read(file: &Path) -> anyhow::Result<String> {
    let bytes = match file == Path::new("-") {
        true => {
            let mut bytes = Vec::new();
            std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
        }
        false => std::fs::read(file),
    };
    let decoded = bytes
        .map_err(anyhow::Error::new)
        .and_then(|bytes| Ok(decode(&bytes)?));
    decoded.with_context(|| format!("cannot read {}", name_of(file)))
}

/// Whether standard input is a pipe or a file, not a terminal or /dev/null.
pub fn is_piped() -> bool {
    std::fs::metadata("/dev/stdin").is_ok_and(|input| !input.file_type().is_char_device())
}

/// A reader that has gone, as `head` does, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write the output")
        }
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(&format!("{}\n", serde_json::to_string_pretty(value)?))
}

/// A message on standard error.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "fieldguard: {}", lines.join("\n"));
}

pub fn paint() -> Paint {
    Paint(
        std::io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
    )
}

pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}
