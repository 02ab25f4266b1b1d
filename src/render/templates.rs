//! Filling in the templates of generated code, which are in `templates/`.
//!
//! Whatever a template prints is made printable, so that it stays on its line. The template still
//! has to quote it for its language, with the filter `shell`, `hcl` or `json`. Only text that is
//! printable line by line may be marked `safe`.

use minijinja::{Environment, Error, UndefinedBehavior, Value};

use super::quote::{hcl_string, shell_word};
use crate::text::json::quote;
use crate::text::printable::printable;

/// A template environment in which a line that holds only a tag leaves nothing behind.
pub fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment
}

pub fn fill(template: &str, variables: Value) -> Result<String, Error> {
    let mut environment = environment();
    environment.set_keep_trailing_newline(true);
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("shell", |text: &str| shell_word(text).into_owned());
    environment.add_filter("hcl", hcl_string);
    environment.add_filter("json", quote);
    environment.set_formatter(|out, _, value| {
        let text = value.to_string();
        let text = if value.is_safe() {
            text.as_str().into()
        } else {
            printable(&text)
        };
        Ok(out.write_str(&text)?)
    });
    environment.render_str(template, variables)
}
