//! Diagnostics as the protocol has them.

use lusine_syntax::{Diagnostic, Label};
use serde_json::{Value, json};

use super::protocol::Positions;
use super::view::{ROOT, View};

const MOST_PUBLISHED: usize = 200;

/// The document's own diagnostics, and the errors in what it imports. Errors come first.
pub fn published(view: &View) -> Vec<Value> {
    if view.is_library_copy() {
        return Vec::new();
    }
    let positions = view.positions();
    let errors = view.diagnostics.iter().filter(|each| each.is_error());
    let warnings = view.diagnostics.iter().filter(|each| !each.is_error() && each.span.file == ROOT);
    errors.chain(warnings).take(MOST_PUBLISHED).map(|each| convert(view, &positions, each)).collect()
}

fn convert(view: &View, positions: &Positions, diagnostic: &Diagnostic) -> Value {
    let mut labels = diagnostic.labels.clone();
    let mut lines = vec![diagnostic.message.clone()];
    let mut place = diagnostic.span.range();
    if diagnostic.span.file == ROOT {
        lines.extend(labels.extract_if(.., |label| label.span == diagnostic.span).map(|label| label.message));
    } else {
        // An error in another file is shown on the import that names that file, or else on the first.
        let name = &view.sources.file(diagnostic.span.file).name;
        let import = view.imports().find(|path| name.ends_with(&path.value)).or(view.imports().next());
        place = import.map_or(0..0, |path| path.span.range());
        lines[0] = format!("{}: {}", view.sources.location(diagnostic.span), diagnostic.message);
        labels.insert(0, Label { span: diagnostic.span, message: diagnostic.message.clone() });
    }
    lines.extend(diagnostic.hints.iter().map(|hint| format!("hint: {hint}")));
    let related = |label: &Label| Some(json!({ "location": view.location(label.span)?, "message": label.message }));
    json!({
        "range": positions.range(place),
        "severity": if diagnostic.is_error() { 1 } else { 2 },
        "source": "lusine",
        "message": lines.join("\n"),
        "relatedInformation": labels.iter().filter_map(related).collect::<Vec<_>>(),
    })
}
