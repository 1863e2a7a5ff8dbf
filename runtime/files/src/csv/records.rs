//! Cuts a text into records and fields.

use std::borrow::Cow;

use csv_core::ReadRecordResult;

/// The farthest that a bracket's end is looked for, among spaces.
const LONGEST_BRACKET: usize = 80;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Delimiter {
    Byte(u8),
    /// A tab, or a run of at least this many spaces.
    Spaces(usize),
}

impl Delimiter {
    /// In the order that settles a tie. The tab is first because a lone column, which shows none, may hold any other.
    pub const ALL: [Self; 6] =
        [Self::Byte(b'\t'), Self::Byte(b';'), Self::Byte(b','), Self::Byte(b'|'), Self::Spaces(1), Self::Spaces(2)];

    pub fn byte(self) -> u8 {
        if let Self::Byte(byte) = self { byte } else { b' ' }
    }

    pub fn is_spaced(self) -> bool {
        matches!(self, Self::Spaces(_))
    }
}

/// A place in a text.
#[derive(Clone, Copy, PartialEq, Default)]
pub(super) struct Mark {
    pub offset: usize,
    /// The number of line ends before it.
    pub lines: u32,
}

#[derive(Default)]
pub(super) struct Record<'t> {
    /// As the text has it, without its line end.
    pub raw: &'t str,
    pub start: Mark,
    pub follows_blank: bool,
    /// Whether it opens a quote that is never closed.
    pub is_open: bool,
    fields: String,
    ends: Vec<usize>,
}

impl<'t> Record<'t> {
    pub fn line(&self) -> u32 {
        self.start.lines + 1
    }

    pub fn width(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, position: usize) -> Option<&str> {
        Some(
            &self.fields[position.checked_sub(1).map_or(Some(&0), |at| self.ends.get(at)).copied()?
                ..*self.ends.get(position)?],
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).filter_map(|position| self.get(position))
    }

    /// Whether it has delimiters or quotes, and nothing between them.
    pub fn is_empty(&self) -> bool {
        self.fields.trim().is_empty()
    }

    /// Whether a quote that was not meant has joined lines: it is never closed, or closed in the middle of a field.
    pub fn has_stray_quote(&self) -> bool {
        let is_stray =
            |field: &str| field.contains('\n') && !self.raw.contains(&format!("\"{}\"", field.replace('"', "\"\"")));
        self.is_open || (self.fields.contains('\n') && self.iter().any(is_stray))
    }
}

/// A text's records, without its blank lines.
pub(super) struct Records<'t> {
    text: &'t str,
    delimiter: Delimiter,
    parser: csv_core::Reader,
    buffer: Vec<u8>,
    line_end: u8,
    pub next: Mark,
    pub record: Record<'t>,
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, delimiter: Delimiter, next: Mark) -> Self {
        let parser = csv_core::ReaderBuilder::new().delimiter(delimiter.byte()).build();
        Self {
            text,
            delimiter,
            parser,
            buffer: vec![0; 256],
            line_end: line_end(text),
            next,
            record: Record::default(),
        }
    }

    /// Reads the next record, if there is one. A quote in a comment does not reach past its line.
    pub fn advance(&mut self) -> bool {
        let before = self.next;
        loop {
            let rest = &self.text[self.next.offset..];
            let blank = rest
                .bytes()
                .take_while(|&byte| matches!(byte, b' ' | b'\t') && Delimiter::Byte(byte) != self.delimiter)
                .count();
            match rest.as_bytes().get(blank) {
                None => return false,
                Some(b'\r' | b'\n') => self.pass(blank + 1),
                Some(_) => break,
            }
        }
        (self.record.start, self.record.follows_blank) = (self.next, self.next.lines > before.lines + 1);
        let rest = &self.text[self.next.offset..];
        let is_one_line = self.delimiter.is_spaced() || uncomment(rest).is_some();
        self.read(if is_one_line { &rest[..rest.find(['\r', '\n']).unwrap_or(rest.len())] } else { rest });
        true
    }

    /// Reads the last record again, now that it is known to be no comment.
    pub fn extend(&mut self) {
        if self.record.is_open && !self.delimiter.is_spaced() {
            self.next = self.record.start;
            self.read(&self.text[self.next.offset..]);
        }
    }

    /// The [unquoted](unquote) fields of any line.
    pub fn fields_of(&mut self, line: &'t str) -> Vec<String> {
        self.split(line);
        self.record.raw = line;
        self.record.iter().map(|field| unquote(field).into_owned()).collect()
    }

    fn read(&mut self, rest: &'t str) {
        let length = self.split(rest);
        self.record.raw = rest[..length].trim_end_matches(['\r', '\n']);
        self.pass(self.record.raw.len());
    }

    fn pass(&mut self, length: usize) {
        let passed = &self.text.as_bytes()[self.next.offset..][..length];
        if passed.contains(&self.line_end) {
            self.next.lines += passed.iter().filter(|byte| **byte == self.line_end).count() as u32;
        }
        self.next.offset += length;
    }

    /// Fills the record from the start of `text`, and gives the length that it took.
    fn split(&mut self, text: &str) -> usize {
        self.record.fields.clear();
        self.record.is_open = false;
        if let Delimiter::Spaces(least) = self.delimiter {
            self.split_at_spaces(text, least);
            return text.len();
        }
        let (ends, mut input) = (&mut self.record.ends, text.as_bytes());
        let (mut taken, mut written, mut count, mut endings) = (0, 0, 0, 0);
        ends.resize(ends.capacity().max(16), 0);
        loop {
            // A line end is added, and if that does not end the record, it is inside quotes.
            if input.is_empty() {
                (input, endings) = (if endings == 0 { b"\n".as_slice() } else { &[] }, endings + 1);
            }
            let (result, read, wrote, ended) =
                self.parser.read_record(input, &mut self.buffer[written..], &mut ends[count..]);
            (input, taken, written, count) = (&input[read..], taken + read, written + wrote, count + ended);
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.buffer.resize(self.buffer.len() * 2, 0),
                ReadRecordResult::OutputEndsFull => ends.resize(ends.len() * 2, 0),
                ReadRecordResult::Record | ReadRecordResult::End => break,
            }
        }
        self.parser.reset();
        ends.truncate(count);
        self.record.is_open = endings > 1 && count > 0;
        self.record.fields.push_str(&String::from_utf8_lossy(&self.buffer[..written]));
        taken.min(text.len())
    }

    /// Spaces in quotes or brackets do not count.
    fn split_at_spaces(&mut self, line: &str, least: usize) {
        let (record, mut rest) = (&mut self.record, line.trim_matches([' ', '\t']));
        record.ends.clear();
        while !rest.is_empty() {
            let mut inside = rest.strip_prefix('"');
            while let Some(quoted) = inside {
                let (text, after) = quoted.split_once('"').unwrap_or((quoted, ""));
                record.is_open = text.len() == quoted.len();
                (rest, inside) = (after, after.strip_prefix('"'));
                record.fields.extend([text, inside.map_or("", |_| "\"")]);
            }
            let end = word_end(rest.as_bytes(), least);
            record.fields.push_str(&rest[..end]);
            record.ends.push(record.fields.len());
            rest = rest[end..].trim_start_matches([' ', '\t']);
        }
    }
}

fn word_end(bytes: &[u8], least: usize) -> usize {
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\t' => break,
            b' ' if least == 1 || matches!(bytes.get(at + 1), Some(b' ' | b'\t')) => break,
            b'(' | b'[' => at += bracket_length(&bytes[at..]).unwrap_or(1),
            _ => at += 1,
        }
    }
    at
}

/// The length of the bracket that `bytes` start with, if it is soon closed.
pub(super) fn bracket_length(bytes: &[u8]) -> Option<usize> {
    let mut depth = 0;
    let closes = |byte: &u8| {
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        depth == 0
    };
    bytes.iter().take(LONGEST_BRACKET).position(closes).map(|last| last + 1)
}

pub(super) fn line_end(text: &str) -> u8 {
    if text.contains('\n') { b'\n' } else { b'\r' }
}

/// What follows the mark, in a line that starts as a comment does.
pub(super) fn uncomment(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(' ');
    let is_marked = matches!(line.as_bytes(), [b'#' | b'%' | b'!' | b'@' | b'&', ..] | [b'/', b'/', ..]);
    // A spreadsheet's failed cell is a value.
    let is_failed =
        || ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"].iter().any(|it| line.starts_with(it));
    (is_marked && !is_failed())
        .then(|| line.trim_start_matches(['#', '%', '!', '@', '&', '/']).trim_start_matches([' ', '\t']))
}

/// A field without the spaces around it, or the quotes that a space before them hid from the parser.
pub(super) fn unquote(field: &str) -> Cow<'_, str> {
    let trimmed = field.trim();
    match trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if !field.starts_with('"') => inside.replace("\"\"", "\"").into(),
        _ => trimmed.into(),
    }
}
