//! The way out of a failed `helm upgrade`.

use super::lines::Lines;
use super::style::{bold, plain, red};
use super::values::summarize;
use super::{Output, connection_flags, names};
use crate::commands::connection_flags::ConnectionFlags;
use crate::commands::scan::helm::ExplainedHelmConflict;

pub fn render(explained: &[ExplainedHelmConflict], flags: &ConnectionFlags) -> Output {
    let mut lines = Lines::default();
    lines.add("Helm failed, because someone else has changed these fields:");
    let by_object =
        || explained.chunk_by(|left, right| left.conflict.object == right.conflict.object);
    for of_object in by_object() {
        let first = &of_object[0];
        let release = first
            .release
            .as_ref()
            .map(|release| format!(" (Helm release {})", release.name));
        lines.add_styled([
            plain("  "),
            bold(&first.conflict.object.to_string()),
            plain(&release.unwrap_or_default()),
        ]);
        for ExplainedHelmConflict {
            conflict, value, ..
        } in of_object
        {
            lines.add_styled([plain("    "), red(&conflict.path.to_string())]);
            let lost = value.as_ref().map_or("that edit".to_owned(), |value| {
                summarize(&conflict.path, value)
            });
            lines.add(format!(
                "      Changed by {}. --force-conflicts would lose {lost}.",
                names::manager(&conflict.manager)
            ));
        }
    }
    lines.add_blank();
    lines.add(
        "To keep an edit, put the same value into the chart or its values, and upgrade again.",
    );
    lines.add(
        "The edit's field manager then shares the field with Helm. So the chart's next \
        change to that field needs one forced upgrade.",
    );
    lines.add(
        "To discard all the edits, upgrade once with --force-conflicts. Each field then \
        gets the chart's value.",
    );
    lines.add("Leave that flag out of your pipeline, or it will silently undo later edits.");
    lines.add("Save the objects first:");
    for of_object in by_object() {
        let object = &of_object[0].conflict.object;
        lines.add(format!(
            "  kubectl get {}{} -o yaml",
            names::as_arguments(object),
            connection_flags::for_kubectl(flags)
        ));
    }
    if explained.iter().all(|explained| explained.value.is_none()) {
        lines.add(
            "To see the values too, pass the --context or the dump (-f) that has these objects.",
        );
    }
    Output::Styled(lines.into_text())
}
