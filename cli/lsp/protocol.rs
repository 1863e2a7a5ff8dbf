//! The protocol's parameters, its UTF-16 positions and its URIs.

use std::path::{Path, PathBuf};

use lusine_syntax::Lines;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// The parts of any message's parameters that the server reads.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params {
    pub text_document: TextDocument,
    pub position: Option<Position>,
    pub range: Option<Range>,
    #[serde(default)]
    pub content_changes: Vec<Change>,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Change {
    /// `None` for the whole text.
    pub range: Option<Range>,
    pub text: String,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Position {
    line: usize,
    /// In UTF-16 code units.
    character: usize,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Range {
    start: Position,
    end: Position,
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
    fn line(&self, line: usize) -> std::ops::Range<usize> {
        let range = self.lines.range(line);
        if line == 0 { 0..range.end } else { range }
    }

    pub fn position(&self, offset: usize) -> Position {
        let line = self.lines.line_of(offset);
        let range = self.line(line);
        let before = &self.text[range.start..self.text.floor_char_boundary(offset.min(range.end))];
        Position { line, character: before.encode_utf16().count() }
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range { start: self.position(bytes.start), end: self.position(bytes.end) }
    }

    /// A position past the end of its line, or of the text, is that end.
    pub fn offset(&self, position: Position) -> usize {
        if position.line >= self.lines.count() {
            return self.text.len();
        }
        let (line, mut units) = (self.line(position.line), 0);
        let found = self.text[line.clone()].char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > position.character
        });
        found.map_or(line.end, |(within, _)| line.start + within)
    }

    pub fn bytes(&self, range: Range) -> std::ops::Range<usize> {
        let start = self.offset(range.start);
        start..self.offset(range.end).max(start)
    }
}

/// The file that a URI names, if it names one on this machine.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file:")?;
    let path = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let path = percent_decode_str(path).decode_utf8().ok()?;
    let after_root = path.strip_prefix('/')?;
    Some(PathBuf::from(if cfg!(windows) { after_root } else { &path }))
}

pub fn uri_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');
    let path = path.to_string_lossy();
    let path = path.trim_start_matches(r"\\?\").replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}
