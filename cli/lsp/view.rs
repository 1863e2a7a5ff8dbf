//! One document as the compiler sees it, with its imports and the library files that it uses.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use lsp_types::Location;
use lusine_compiler::{Analysis, Facts};
use lusine_runtime::internal::cache_folder;
use lusine_syntax::lexer::{Token, tokens};
use lusine_syntax::tree::{self, DeclarationKind};
use lusine_syntax::{Diagnostic, FileId, SourceFile, Sources, Span};
use url::Url;

use super::protocol::{Params, Positions};
use crate::outline::{Item, Outline};

/// The document itself, among the sources.
pub const ROOT: FileId = FileId(0);

pub struct View {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub facts: Facts,
    pub tree: tree::File,
    /// Comments too.
    pub tokens: Vec<Token>,
    /// One for each source.
    pub outlines: Vec<Outline>,
    /// By the name of each source that is not the library's.
    uris: HashMap<String, Url>,
}

impl View {
    pub fn new(Analysis { sources, diagnostics, facts }: Analysis, uris: HashMap<String, Url>) -> Self {
        let mut trees: Vec<tree::File> =
            sources.files.iter().zip(0..).map(|(file, id)| lusine_syntax::parse(FileId(id), &file.text).0).collect();
        let outlines = trees.iter().zip(&sources.files).map(|(tree, file)| Outline::of(tree, &file.text)).collect();
        let tokens = tokens(ROOT, &sources.file(ROOT).text).collect();
        Self { tree: trees.swap_remove(0), tokens, outlines, sources, diagnostics, facts, uris }
    }

    pub fn text(&self) -> &str {
        &self.sources.file(ROOT).text
    }

    pub fn positions(&self) -> Positions<'_> {
        Positions::new(self.text())
    }

    /// The byte that a request is about.
    pub fn cursor(&self, params: &Params) -> Option<u32> {
        Some(self.positions().offset(params.position?) as u32)
    }

    /// The token under a cursor. Between two that touch, a word wins.
    pub fn token_at(&self, cursor: u32) -> Option<Token> {
        let first = self.tokens.partition_point(|token| token.span.end < cursor);
        let touching = self.tokens[first..].iter().take_while(|token| token.span.touches(cursor));
        touching.max_by_key(|token| token.kind.is_word()).copied()
    }

    /// The quoted path of each import.
    pub fn imports(&self) -> impl Iterator<Item = &tree::Text> {
        self.tree.declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Import(path) => Some(path),
            _ => None,
        })
    }

    /// The name that declares the name at `span`.
    pub fn declaration(&self, span: Span) -> Option<Span> {
        self.facts.definitions.iter().find(|(used, _)| *used == span).map(|(_, declared)| *declared)
    }

    /// The name that declares the name at a request's cursor, which may be that name itself.
    pub fn declaration_at(&self, params: &Params) -> Option<Span> {
        let span = self.token_at(self.cursor(params)?).filter(|token| token.kind.is_word())?.span;
        self.declaration(span).or_else(|| self.item(span).map(|_| span))
    }

    /// The item, field, variant or parameter that the name at `span` declares.
    pub fn item(&self, span: Span) -> Option<&Item> {
        let items = &self.outlines.get(span.file.0 as usize)?.items;
        items.iter().chain(items.iter().flat_map(|item| &item.members)).find(|item| item.name.span == span)
    }

    pub fn type_of(&self, span: Span) -> Option<&str> {
        self.facts.types.iter().find(|(typed, _)| *typed == span).map(|(_, ty)| ty.as_str())
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        (0..self.sources.files.len() as u32).map(FileId)
    }

    /// A file as the protocol names it, if an editor can open it.
    pub fn uri(&self, file: FileId) -> Option<Url> {
        let file = self.sources.file(file);
        if file.library { Url::from_file_path(library_copy(file)?).ok() } else { self.uris.get(&file.name).cloned() }
    }

    pub fn location(&self, span: Span) -> Option<Location> {
        Some(Location::new(
            self.uri(span.file)?,
            Positions::new(&self.sources.file(span.file).text).range(span.range()),
        ))
    }

    /// The first error, with its place.
    pub fn first_error(&self) -> Option<String> {
        let error = self.diagnostics.iter().find(|diagnostic| diagnostic.is_error())?;
        Some(format!("{}: {}", self.sources.location(error.span), error.message))
    }

    /// Whether the document is one of the copies that going to a definition in the library opens.
    pub fn is_library_copy(&self) -> bool {
        library_directory().is_some_and(|directory| Path::new(&self.sources.file(ROOT).name).starts_with(directory))
    }
}

/// The library is inside the command, so an editor is given a copy of a file in the user's cache.
fn library_copy(file: &SourceFile) -> Option<PathBuf> {
    let path = library_directory()?.join(&file.name);
    if fs::read(&path).ok().as_deref() != Some(file.text.as_bytes()) {
        fs::create_dir_all(path.parent()?).and_then(|()| fs::write(&path, &file.text)).ok()?;
    }
    Some(path)
}

fn library_directory() -> Option<PathBuf> {
    Some(cache_folder()?.join(env!("CARGO_PKG_VERSION")))
}
