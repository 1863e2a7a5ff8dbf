//! Diagnostics as the protocol has them.

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity};
use lusine_syntax::{Diagnostic, Label};

use super::protocol::Positions;
use super::view::{ROOT, View};

const MOST_PUBLISHED: usize = 200;

/// The document's own diagnostics, and the errors in what it imports. Errors come first.
pub fn published(view: &View) -> Vec<lsp_types::Diagnostic> {
    if view.is_library_copy() {
        return Vec::new();
    }
    let positions = view.positions();
    let errors = view.diagnostics.iter().filter(|each| each.is_error());
    let warnings = view.diagnostics.iter().filter(|each| !each.is_error() && each.span.file == ROOT);
    errors.chain(warnings).take(MOST_PUBLISHED).map(|each| convert(view, &positions, each)).collect()
}

pub fn convert(view: &View, positions: &Positions, diagnostic: &Diagnostic) -> lsp_types::Diagnostic {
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
    lines.extend(diagnostic.hints.iter().map(|hint| format!("hint: {}", hint.text)));
    let related =
        |Label { span, message }| Some(DiagnosticRelatedInformation { location: view.location(span)?, message });
    lsp_types::Diagnostic {
        range: positions.range(place),
        severity: Some(if diagnostic.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING }),
        source: Some("lusine".to_owned()),
        message: lines.join("\n"),
        related_information: Some(labels.into_iter().filter_map(related).collect()),
        ..Default::default()
    }
}
