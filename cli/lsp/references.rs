//! Where a name is used, in every file of the workspace.

use std::collections::BTreeMap;
use std::ops::Range;

use lsp_types::Location;
use lusine_syntax::Span;
use url::Url;

use super::protocol::{Params, Positions};
use super::view::{ROOT, View};
use super::workspace::Workspace;

/// A declared name, as the view of any file knows it.
pub struct Symbol {
    pub name: String,
    uri: Url,
    bytes: Range<usize>,
}

/// The places in one file that spell a symbol, in order, and the file's text.
pub struct Mentions {
    pub text: String,
    pub starts: Vec<usize>,
}

impl Symbol {
    pub fn at_cursor(view: &View, params: &Params) -> Option<Self> {
        let declared = view.declaration_at(params)?;
        Some(Self {
            name: view.sources.text(declared).to_owned(),
            uri: view.uri(declared.file)?,
            bytes: declared.range(),
        })
    }

    /// Its declaration among a view's sources, if that view reaches its file.
    pub fn within(&self, view: &View) -> Option<Span> {
        let file = view.files().find(|&file| view.uri(file).as_ref() == Some(&self.uri))?;
        Some(Span::new(file, self.bytes.clone()))
    }

    /// Its uses in some views and their imports, with its declaration.
    pub fn mentions(&self, views: &[View]) -> BTreeMap<Url, Mentions> {
        let mut found = BTreeMap::new();
        for view in views {
            let Some(declared) = self.within(view) else { continue };
            let uses = view.facts.definitions.iter().filter(|(_, of)| *of == declared).map(|(used, _)| *used);
            // A unit's name may have its power after it.
            let spells = |span: &Span| {
                let rest = view.sources.text(*span).strip_prefix(&self.name);
                rest.is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_digit()))
            };
            let is_own = |span: &Span| span.file == ROOT || !view.sources.file(span.file).library;
            for span in uses.filter(is_own).chain([declared]).filter(spells) {
                let Some(uri) = view.uri(span.file) else { continue };
                let fresh = || Mentions { text: view.sources.file(span.file).text.clone(), starts: Vec::new() };
                found.entry(uri).or_insert_with(fresh).starts.push(span.start as usize);
            }
        }
        for Mentions { starts, .. } in found.values_mut() {
            starts.sort_unstable();
            starts.dedup();
        }
        found
    }
}

pub fn references(workspace: &Workspace, view: &View, params: &Params) -> Option<Vec<Location>> {
    let symbol = Symbol::at_cursor(view, params)?;
    let mut locations = Vec::new();
    for (uri, Mentions { text, starts }) in symbol.mentions(&workspace.views_holding(&symbol.name, view)) {
        let positions = Positions::new(&text);
        let is_wanted =
            |start: &usize| params.context.include_declaration || (&uri, *start) != (&symbol.uri, symbol.bytes.start);
        let location = |start| Location::new(uri.clone(), positions.range(start..start + symbol.name.len()));
        locations.extend(starts.into_iter().filter(is_wanted).map(location));
    }
    Some(locations)
}
