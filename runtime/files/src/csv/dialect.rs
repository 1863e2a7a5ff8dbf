//! Finds a file's header and delimiter together: the pair under which a line names the most fields.

use csv::StringRecord;

use crate::header::{Heading, Names};

/// In the order that settles a tie. The tab is first because a lone column, which shows none, may hold any other.
const DELIMITERS: [u8; 5] = [b'\t', b';', b',', b'|', b' '];
/// How many records of title and notes may stand above the header.
const MOST_ABOVE: usize = 200;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// The number of records above the header.
    above: usize,
}

impl Dialect {
    pub fn find(text: &str, names: &Names) -> Option<Self> {
        let start = &text[..text.floor_char_boundary(1 << 20)];
        let mut best = None;
        for delimiter in DELIMITERS {
            let mut records = Records::new(start, Self { delimiter, above: 0 });
            for above in 0..MOST_ABOVE {
                let Some((_, record)) = records.next() else { break };
                let is_named = |field: &&str| names.find(&Heading::parse(field).name).is_some();
                let (named, width) = (record.iter().filter(is_named).count(), record.len());
                // Spaces would find a header in any title that mentions a field.
                let is_plausible = if delimiter == b' ' { named >= 2 && named * 2 > width } else { named >= 1 };
                let score = (named, delimiter != b' ', width.min(2));
                if is_plausible && best.is_none_or(|(most, _)| score > most) {
                    best = Some((score, Self { delimiter, above }));
                }
            }
        }
        best.map(|(_, dialect)| dialect)
    }
}

/// A file's records from the header on, without the blank ones.
pub(super) struct Records<'t> {
    text: &'t str,
    reader: csv::Reader<&'t [u8]>,
    record: StringRecord,
    is_spaced: bool,
    line_end: u8,
    /// The line that the byte at `start` is in, and where the last record started.
    line: u32,
    start: usize,
}

impl<'t> Records<'t> {
    pub fn new(text: &'t str, Dialect { delimiter, above }: Dialect) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
        let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
        let mut records = Self {
            text,
            reader,
            record: StringRecord::new(),
            is_spaced: delimiter == b' ',
            line_end,
            line: 1,
            start: 0,
        };
        for _ in 0..above {
            records.next();
        }
        records
    }

    /// The next record, and the line that it starts in.
    pub fn next(&mut self) -> Option<(u32, &StringRecord)> {
        let bytes = self.text.as_bytes();
        loop {
            let after_last = self.bytes_read();
            // Reading cannot fail: the text is in memory, is UTF-8, and may be ragged.
            self.reader.read_record(&mut self.record).ok().filter(|found| *found)?;
            let start = after_last + bytes[after_last..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
            self.line += bytes[self.start..start].iter().filter(|byte| **byte == self.line_end).count() as u32;
            self.start = start;
            if self.record.iter().any(|field| !field.trim().is_empty()) {
                break;
            }
        }
        if self.is_spaced {
            self.record = join_spaced(&self.record);
        }
        Some((self.line, &self.record))
    }

    pub fn bytes_read(&self) -> usize {
        self.reader.position().byte() as usize
    }

    /// The line of the last record read, if it opens a quote that is never closed and so swallows the rest of the file.
    pub fn unclosed_quote(&self, delimiter: u8) -> Option<u32> {
        let probe = format!("{}\nprobe", &self.text[self.start..]);
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(probe.as_bytes());
        (reader.into_byte_records().count() == 1).then_some(self.line)
    }
}

/// Where spaces delimit, a run of them counts once, and a unit in brackets belongs to the name before it.
fn join_spaced(record: &StringRecord) -> StringRecord {
    let mut fields: Vec<String> = Vec::new();
    for field in record.iter().filter(|field| !field.is_empty()) {
        match fields.last_mut() {
            Some(last) if field.starts_with(['[', '(']) => *last = format!("{last} {field}"),
            _ => fields.push(field.to_owned()),
        }
    }
    fields.into()
}
