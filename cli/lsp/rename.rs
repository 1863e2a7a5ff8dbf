//! Renames a symbol in every file of the workspace, unless that would change what any program means.
//!
//! Names meet in ways that no list of uses shows: one hides another, and a field fits a kernel's shape by its name. So
//! each program is analysed again with the new name, and must have no error and the same declaration for every name.

use std::collections::{BTreeMap, BTreeSet};

use lsp_types::{Range, TextEdit, WorkspaceEdit};
use lusine_syntax::Span;
use lusine_syntax::lexer::{Kind, tokens};
use url::Url;

use super::protocol::{Params, Positions};
use super::references::{Mentions, Symbol};
use super::view::{ROOT, View};
use super::workspace::Workspace;

/// The language finds these by their names.
const SPECIAL: [&str; 3] = ["main", "start", "checks"];

/// The name at the cursor, if it can be renamed.
pub fn prepare(view: &View, params: &Params) -> Result<Range, String> {
    let declared = view.declaration_at(params).ok_or("this is no name that the program declares")?;
    let name = view.sources.text(declared);
    if view.sources.file(declared.file).library || view.is_library_copy() {
        return Err(format!("`{name}` belongs to the library"));
    }
    if is_special(view, declared, name) {
        return Err(format!("the language knows `{name}` by its name"));
    }
    let token = view.cursor(params).and_then(|cursor| view.token_at(cursor)).map_or(declared, |token| token.span);
    Ok(view.positions().range(token.start as usize..token.start as usize + name.len()))
}

pub fn rename(workspace: &Workspace, view: &View, params: &Params) -> Result<WorkspaceEdit, String> {
    prepare(view, params)?;
    let (symbol, new) = (Symbol::at_cursor(view, params).ok_or("its file cannot be edited")?, &params.new_name);
    let is_name =
        Vec::from_iter(tokens(ROOT, new).map(|token| (token.kind, token.span.range()))) == [(Kind::Name, 0..new.len())];
    if !is_name || symbol.within(view).is_some_and(|declared| is_special(view, declared, new)) {
        return Err(format!("`{new}` cannot be its name"));
    }
    let mut views = workspace.views_holding(&symbol.name, view);
    views.retain(|view| symbol.within(view).is_some());
    if let Some(error) = views.iter().find_map(View::first_error) {
        return Err(format!("an error hides some of its uses, so mend that first: {error}"));
    }
    let renaming = Renaming { mentions: symbol.mentions(&views), old: &symbol.name, new };
    let edited = workspace.with_texts(renaming.texts());
    views.iter().try_for_each(|before| renaming.verify(before, &edited))?;
    Ok(renaming.edit())
}

fn is_special(view: &View, declared: Span, name: &str) -> bool {
    let items = &view.outlines[declared.file.0 as usize].items;
    SPECIAL.contains(&name) && items.iter().any(|item| item.name.span == declared)
}

struct Renaming<'a> {
    mentions: BTreeMap<Url, Mentions>,
    old: &'a str,
    new: &'a str,
}

impl Renaming<'_> {
    fn texts(&self) -> impl Iterator<Item = (Url, String)> {
        self.mentions.iter().map(|(uri, Mentions { text, starts })| {
            let (starts_of_pieces, ends) = (starts.iter().map(|start| start + self.old.len()), starts.iter().copied());
            let pieces = [0].into_iter().chain(starts_of_pieces).zip(ends.chain([text.len()]));
            (uri.clone(), Vec::from_iter(pieces.map(|(start, end)| &text[start..end])).join(self.new))
        })
    }

    fn verify(&self, before: &View, edited: &Workspace) -> Result<(), String> {
        let after = before.uri(ROOT).and_then(|uri| edited.analyse(&uri)).ok_or("a file can no longer be read")?;
        if let Some(error) = after.first_error() {
            return Err(format!("as `{}` it would cause an error: {error}", self.new));
        }
        let moved = |uri: &Url, start: usize| {
            let earlier = self.mentions.get(uri).map_or(0, |file| file.starts.partition_point(|&at| at < start));
            start + earlier * self.new.len() - earlier * self.old.len()
        };
        match meanings(before, moved) == meanings(&after, |_, start| start) {
            true => Ok(()),
            false => Err(format!("`{}` already means something else where it would stand", self.new)),
        }
    }

    fn edit(&self) -> WorkspaceEdit {
        let edits = |(uri, Mentions { text, starts }): (&Url, &Mentions)| {
            let positions = Positions::new(text);
            let edit =
                |&start: &usize| TextEdit::new(positions.range(start..start + self.old.len()), self.new.to_owned());
            (uri.clone(), starts.iter().map(edit).collect())
        };
        WorkspaceEdit::new(self.mentions.iter().map(edits).collect())
    }
}

/// Each use of a name that the program's own files declare, with that declaration.
fn meanings(view: &View, moved: impl Fn(&Url, usize) -> usize) -> BTreeSet<[(Url, usize); 2]> {
    let place = |span: Span| {
        let uri = (!view.sources.file(span.file).library).then(|| view.uri(span.file))??;
        let start = moved(&uri, span.start as usize);
        Some((uri, start))
    };
    view.facts.definitions.iter().filter_map(|&(used, declared)| Some([place(used)?, place(declared)?])).collect()
}
