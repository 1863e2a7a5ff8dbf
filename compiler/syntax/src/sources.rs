//! The text of every file in a compilation.

use std::fmt;

use crate::{FileId, Lines, Span};

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub files: Vec<SourceFile>,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path as messages show it.
    pub name: String,
    pub text: String,
    /// Whether the file belongs to the standard library.
    pub library: bool,
}

/// A place as people name it. It prints as `FILE:LINE:COLUMN`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Sources {
    pub fn add(&mut self, file: SourceFile) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn is_library(&self, span: Span) -> bool {
        self.file(span.file).library
    }

    pub fn text(&self, span: Span) -> &str {
        self.file(span.file).text.get(span.range()).unwrap_or_default()
    }

    /// Where a span starts. This reads the whole file; for many spans, keep a [`Lines`].
    pub fn location(&self, span: Span) -> Location<'_> {
        let file = self.file(span.file);
        let (line, before) = Lines::new(&file.text).locate(span.start as usize);
        Location { file: &file.name, line: line + 1, column: before.chars().count() + 1 }
    }
}
