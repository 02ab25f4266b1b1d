//! The AWS CLI commands that fetch the audit events which `--audit-log` needs.

use minijinja::context;

use super::{Output, connection_flags, templates};
use crate::commands::audit::query::AuditQuery;
use crate::commands::connection_flags::ConnectionFlags;

/// CloudWatch takes a filter pattern of 1,024 characters, and the rest of it needs some.
const ROOM_FOR_NAMES: usize = 640;

pub fn render(query: &AuditQuery, flags: &ConnectionFlags) -> anyhow::Result<Output> {
    // Kubernetes allows quotes in the name of a role. Those would end a pattern, and no add-on has one.
    let is_plain = |name: &&String| {
        name.chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "-.:_".contains(letter))
    };
    let names: Vec<_> = query.names.iter().filter(is_plain).collect();
    let mut filters = vec![String::new()];
    for name in &names {
        let test = format!(r#"$.objectRef.name="{name}""#);
        match filters.last_mut() {
            Some(filter) if filter.is_empty() => *filter = test,
            Some(filter) if filter.len() + test.len() < ROOM_FOR_NAMES => {
                *filter += &format!("||{test}")
            }
            _ => filters.push(test),
        }
    }
    let alternatives: Vec<_> = names.iter().map(|name| name.replace('.', "[.]")).collect();
    let variables = context! {
        cluster => connection_flags::cluster_word(flags),
        aws => connection_flags::for_aws(flags),
        scan => connection_flags::for_audit(flags),
        since => query.since.as_second(),
        since_date => query.since.strftime("%F").to_string(),
        filters,
        alternatives => alternatives.join("|"),
    };
    Ok(Output::Verbatim(templates::fill(
        include_str!("templates/audit-query.sh.j2"),
        variables,
    )?))
}
