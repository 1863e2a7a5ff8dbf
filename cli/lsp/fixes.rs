//! Quick fixes: the repairs that diagnostics' hints name.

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
    let fixes =
        view.diagnostics.iter().filter(is_here).flat_map(|diagnostic| {
            diagnostic.hints.iter().flat_map(|hint| &hint.fixes).map(move |fix| (diagnostic, fix))
        });
    let action = |(diagnostic, fix): (&Diagnostic, &Fix)| {
        let edit = TextEdit::new(positions.range(fix.span.range()), fix.text.clone());
        CodeAction {
            title: format!("Write `{}`", fix.text),
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(vec![convert(view, &positions, diagnostic)]),
            edit: Some(WorkspaceEdit::new([(uri.clone(), vec![edit])].into())),
            ..CodeAction::default()
        }
    };
    let tried = fixes.filter(|(_, fix)| fix.span.file == ROOT).take(MOST_TRIED);
    Some(tried.filter(|(_, fix)| mends(workspace, view, params, fix)).map(action).collect())
}

/// Whether no error is left at the place, or brought into a sound file. A hint's words may be right where pasting them in is not.
fn mends(workspace: &Workspace, view: &View, params: &Params, fix: &Fix) -> bool {
    let (mut text, uri) = (view.text().to_owned(), &params.text_document.uri);
    text.replace_range(fix.span.range(), &fix.text);
    let (start, end) = (fix.span.start, fix.span.start + fix.text.len() as u32);
    let is_at_place = |left: &Diagnostic| left.span.file == ROOT && left.span.start < end && start < left.span.end;
    let was_sound = view.first_error().is_none();
    let remains = |left: &Diagnostic| left.is_error() && (was_sound || is_at_place(left));
    workspace.with_texts([(uri.clone(), text)]).analyse(uri).is_some_and(|after| !after.diagnostics.iter().any(remains))
}
