//! Standard output and standard error.

use std::borrow::Cow;
use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::Context;

use crate::render::{Output, style};
use crate::text::printable::printable;

/// Colours reach only a terminal, and not if `NO_COLOR` is set.
pub fn print(output: Output) -> anyhow::Result<()> {
    let outcome = match output {
        Output::Styled(text) => anstream::stdout().write_all(text.as_bytes()),
        Output::Verbatim(text) => std::io::stdout().write_all(text.as_bytes()),
    };
    match outcome {
        // A reader that has gone, as `head` does, is no error.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write the output"),
    }
}

/// A message on standard error.
pub fn tell(message: &str) {
    let lines: Vec<Cow<str>> = message.lines().map(printable).collect();
    // There is nowhere left to report that this failed.
    let _ = writeln!(std::io::stderr(), "fieldguard: {}", lines.join("\n"));
}

/// A message on standard error that must not be missed. Its first line stands out on a terminal.
pub fn alarm(message: &str) {
    let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
    let mut text = format!("fieldguard: {}\n", style::alarming(first));
    text.extend(rest.lines().map(|line| format!("{}\n", printable(line))));
    // There is nowhere left to report that this failed.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Replaces the line that shows how far a command has come. Only a terminal gets it, since a log would
/// keep every one.
pub fn show_progress(message: &str) {
    const ERASE_LINE: &str = "\r\x1b[K";
    let mut stderr = std::io::stderr();
    if stderr.is_terminal() {
        // There is nowhere left to report that this failed.
        let _ = write!(stderr, "{ERASE_LINE}{message}");
    }
}
