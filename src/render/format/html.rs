//! Runs as one page that loads nothing. The template escapes all that it prints.

use minijinja::{Error, Value, context};

use super::text::render_body;
use super::{Run, Section, Table};
use crate::render::prose::WIDTH;
use crate::render::templates;

/// If there are tables, the first has a row for each run, in their order.
pub fn render(
    title: &str,
    tables: &[Table],
    runs: &[Run],
    footer: &[String],
) -> Result<String, Error> {
    let describe_section = |section: &Section| {
        let body = render_body(section, Some(WIDTH)).into_text();
        context! { title => section.title, level => section.level, status => section.status, body => anstream::adapter::strip_str(&body).to_string() }
    };
    let describe_run = |run: &Run| {
        let sections: Value = run.sections.iter().map(describe_section).collect();
        context! { id => run.id, sections, failures => run.failures, notes => run.notes, next_command => run.next_command }
    };
    let variables = context! {
        title,
        tables,
        footer,
        runs => runs.iter().map(describe_run).collect::<Value>(),
        style => Value::from_safe_string(include_str!("../templates/report.css").to_owned()),
    };
    // The name's ending turns escaping on.
    templates::environment().render_named_str(
        "scan.html",
        include_str!("../templates/scan.html"),
        variables,
    )
}
