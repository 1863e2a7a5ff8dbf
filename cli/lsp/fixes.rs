//! Quick fixes: the repairs that diagnostics' hints name.

use std::ops::Range;

use lsp_types::{CodeAction, CodeActionKind, TextEdit, WorkspaceEdit};
use lusine_syntax::{Diagnostic, Fix};

use super::diagnostics::convert;
use super::protocol::Params;
use super::view::{ROOT, View};
use super::workspace::Workspace;

/// Each costs an analysis.
const MOST_TRIED: usize = 8;

pub fn quick_fixes(workspace: &Workspace, view: &View, params: &Params) -> Option<Vec<CodeAction>> {
    let (positions, uri) = (view.positions(), &params.text_document.uri);
    let wanted = positions.bytes(params.range?);
    let is_here = |diagnostic: &&Diagnostic| {
        let bytes = diagnostic.span.range();
        diagnostic.span.file == ROOT && bytes.start <= wanted.end && wanted.start <= bytes.end
    };
    let edits = view.diagnostics.iter().filter(is_here).flat_map(|diagnostic| {
        let fixes = diagnostic.hints.iter().flat_map(|hint| &hint.fixes);
        fixes.filter_map(move |fix| Some((diagnostic, Edit::of(view.text(), fix)?)))
    });
    let action = |(diagnostic, edit): (&Diagnostic, Edit)| {
        let change = TextEdit::new(positions.range(edit.bytes), edit.text);
        CodeAction {
            title: edit.title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert(view, &positions, diagnostic)]),
            edit: Some(WorkspaceEdit::new([(uri.clone(), vec![change])].into())),
            ..CodeAction::default()
        }
    };
    let mending = edits.take(MOST_TRIED).filter(|(diagnostic, edit)| mends(workspace, view, params, diagnostic, edit));
    Some(mending.map(action).collect())
}

/// Puts `text` in the place of `bytes`.
struct Edit {
    title: String,
    bytes: Range<usize>,
    text: String,
}

impl Edit {
    /// Gives `None` for a fix in another file.
    fn of(source: &str, Fix { span, text }: &Fix) -> Option<Self> {
        let Some(span) = span else {
            let line_end = if source.contains("\r\n") { "\r\n" } else { "\n" };
            let gap = if source.ends_with('\n') { "" } else { line_end };
            let (title, text) = (format!("Add `{text}`"), format!("{gap}{text}{line_end}"));
            return Some(Self { title, bytes: source.len()..source.len(), text });
        };
        let mut bytes = (span.file == ROOT).then(|| span.range())?;
        let title = match text.as_str() {
            "" => format!("Remove `{}`", &source[bytes.clone()]),
            _ => format!("Write `{text}`"),
        };
        // What is removed from between two spaces takes one with it.
        let follows_gap = bytes.start == 0 || source[..bytes.start].ends_with([' ', '\n', '(']);
        bytes.end += usize::from(text.is_empty() && follows_gap && source[bytes.end..].starts_with(' '));
        Some(Self { title, bytes, text: text.clone() })
    }

    /// Where some bytes of the old text lie in the new. Those that the edit overlaps take in all that it writes.
    fn moved(&self, bytes: Range<usize>) -> Range<usize> {
        let (Range { start, end }, written) = (self.bytes.clone(), self.text.len());
        let after = |offset: usize| offset.max(end) - end + start + written;
        let first = if bytes.start >= end && bytes.start > start { after(bytes.start) } else { bytes.start.min(start) };
        first..if bytes.end <= start { bytes.end } else { after(bytes.end) }
    }
}

/// Whether no error is left at the edit or the diagnostic, or brought into a sound file. A hint's words may be right where
/// pasting them in is not.
fn mends(workspace: &Workspace, view: &View, params: &Params, diagnostic: &Diagnostic, edit: &Edit) -> bool {
    let (mut text, uri) = (view.text().to_owned(), &params.text_document.uri);
    text.replace_range(edit.bytes.clone(), &edit.text);
    let places = [edit.bytes.start..edit.bytes.start + edit.text.len(), edit.moved(diagnostic.span.range())];
    let is_at_place = |left: &Diagnostic| {
        let bytes = left.span.range();
        left.span.file == ROOT && places.iter().any(|place| bytes.start < place.end && place.start < bytes.end)
    };
    let was_sound = view.first_error().is_none();
    let remains = |left: &Diagnostic| left.is_error() && (was_sound || is_at_place(left));
    workspace.with_texts([(uri.clone(), text)]).analyse(uri).is_some_and(|after| !after.diagnostics.iter().any(remains))
}
