//! Colours. They are always written, and the command line removes them where they are not wanted.

use anstyle::{AnsiColor, Style};

use crate::text::printable::printable;

/// Text that is safe to print: any control sequence in it is one of this module's.
pub struct Styled(String);

impl std::fmt::Display for Styled {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

fn styled(style: Style, text: &str) -> Styled {
    Styled(format!("{style}{}{style:#}", printable(text)))
}

pub fn plain(text: &str) -> Styled {
    styled(Style::new(), text)
}

pub fn bold(text: &str) -> Styled {
    styled(Style::new().bold(), text)
}

pub fn red(text: &str) -> Styled {
    styled(AnsiColor::Red.on_default(), text)
}

pub fn alarming(text: &str) -> Styled {
    styled(AnsiColor::Red.on_default().bold(), text)
}

pub fn green(text: &str) -> Styled {
    styled(AnsiColor::Green.on_default(), text)
}

pub fn yellow(text: &str) -> Styled {
    styled(AnsiColor::Yellow.on_default(), text)
}
