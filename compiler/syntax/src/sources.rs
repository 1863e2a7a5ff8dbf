//! The text of every file in a compilation.

use crate::{FileId, Span};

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

impl Sources {
    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.files[id.0 as usize]
    }

    pub fn is_library(&self, span: Span) -> bool {
        self.file(span.file).library
    }
}
