//! Lines and columns of a text, whether its lines end in LF, CRLF or CR.

use std::ops::Range;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// Where each line of a text starts. A byte-order mark belongs to no line.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<u32>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let first = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len_utf8() } else { 0 };
        let ends_line = |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
        let later = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        Self { text, starts: std::iter::once(first).chain(later).map(|start| start as u32).collect() }
    }

    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The line that holds a byte, counted from 0.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= offset).saturating_sub(1)
    }

    /// The bytes of a line, without its line end.
    pub fn range(&self, line: usize) -> Range<usize> {
        let start = self.starts[line] as usize;
        let next = self.starts.get(line + 1).map_or(self.text.len(), |&next| next as usize);
        start..start + self.text[start..next].trim_end_matches(['\r', '\n']).len()
    }

    /// The line that holds a byte, and the part of that line before it.
    pub fn locate(&self, offset: usize) -> (usize, &'a str) {
        let line = self.line_of(offset);
        let range = self.range(line);
        (line, &self.text[range.start..self.text.floor_char_boundary(offset.clamp(range.start, range.end))])
    }
}
