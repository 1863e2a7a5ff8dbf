//! The protocol's parameters, its UTF-16 positions and its URIs.

use std::ops::Range as Bytes;
use std::path::PathBuf;

use lsp_types::{Documentation, MarkupContent, MarkupKind, Position, Range, TextDocumentContentChangeEvent};
use lusine_syntax::Lines;
use serde::Deserialize;
use url::Url;

/// The parts of any message's parameters that the server reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    pub text_document: TextDocument,
    pub position: Option<Position>,
    pub range: Option<Range>,
    #[serde(default)]
    pub content_changes: Vec<TextDocumentContentChangeEvent>,
    #[serde(default)]
    pub new_name: String,
    #[serde(default)]
    pub context: Context,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: Url,
    pub version: Option<i32>,
    pub text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Context {
    pub include_declaration: bool,
}

pub fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

pub fn documentation(doc: Option<String>) -> Option<Documentation> {
    doc.map(markdown).map(Documentation::MarkupContent)
}

/// Turns the bytes of one text into positions, and back.
pub struct Positions<'a> {
    text: &'a str,
    lines: Lines<'a>,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, lines: Lines::new(text) }
    }

    /// An editor that sends a byte-order mark counts it as a character of the first line.
    fn line(&self, line: usize) -> Bytes<usize> {
        let range = self.lines.range(line);
        if line == 0 { 0..range.end } else { range }
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.lines.line_of(offset);
        let range = self.line(line);
        let before = &self.text[range.start..self.text.floor_char_boundary(offset.min(range.end))];
        Position::new(line as u32, before.encode_utf16().count() as u32)
    }

    pub fn range(&self, bytes: Bytes<usize>) -> Range {
        Range::new(self.position(bytes.start), self.position(bytes.end))
    }

    /// A position past the end of its line, or of the text, is that end.
    pub fn offset(&self, position: Position) -> usize {
        if position.line as usize >= self.lines.count() {
            return self.text.len();
        }
        let (line, mut units) = (self.line(position.line as usize), 0);
        let found = self.text[line.clone()].char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character as usize
        });
        found.map_or(line.end, |(within, _)| line.start + within)
    }

    pub fn bytes(&self, range: Range) -> Bytes<usize> {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }
}

/// The file that a URI names, if it names one. That of `file://server/share` is `//server/share`.
pub fn path_of(uri: &Url) -> Option<PathBuf> {
    let on_a_server = || {
        let within = Url::parse(&format!("file://{}", uri.path())).ok()?.to_file_path().ok()?;
        Some(format!("//{}{}", uri.host_str()?, within.display()).into())
    };
    (uri.scheme() == "file").then(|| uri.to_file_path().ok().or_else(on_a_server))?
}
