//! The start of a file, cut up under every delimiter, for finding its header.

use super::numbers::is_number;
use super::records::{Delimiter, Mark, Records, uncomment};

/// How many records, and how many bytes, are looked at.
const MOST_RECORDS: usize = 1000;
const MOST_BYTES: usize = 1 << 20;
/// How many rows a header is tried against.
const SAMPLE: usize = 5;

#[derive(Clone)]
pub(super) struct Line<'t> {
    pub raw: &'t str,
    pub start: Mark,
    pub end: Mark,
    pub is_comment: bool,
    /// Without a comment's mark.
    pub fields: Vec<String>,
}

impl Line<'_> {
    pub fn has_number(&self) -> bool {
        // `1` is also a unit.
        self.fields.iter().any(|field| is_number(field) && (field != "1" || self.fields.iter().all(|it| is_number(it))))
    }

    /// Whether it only draws a line, or opens one of Tecplot's zones.
    pub fn is_rule(&self) -> bool {
        is_drawn(self.raw) || self.raw.trim_start().starts_with("ZONE ")
    }
}

pub(super) fn is_drawn(line: &str) -> bool {
    line.chars().all(|letter| "-=_~*`+|:,; \t".contains(letter))
        && ["---", "===", "___", "***", "```"].iter().any(|run| line.contains(run))
}

pub(super) struct Lines<'t>([Vec<Line<'t>>; Delimiter::ALL.len()]);

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        Self(Delimiter::ALL.map(|delimiter| {
            let (mut records, mut lines) = (Records::new(text, delimiter, Mark::default()), Vec::<Line>::new());
            let is_enough =
                |lines: &[Line]| lines.len() > SAMPLE && lines[lines.len() - SAMPLE].end.offset > MOST_BYTES;
            while lines.len() < MOST_RECORDS && !is_enough(&lines) && records.advance() {
                let (raw, start) = (records.record.raw, records.record.start);
                let fields = records.fields_of(uncomment(raw).unwrap_or(raw));
                if fields.iter().any(|field| !field.is_empty()) {
                    lines.push(Line { raw, start, end: records.next, is_comment: uncomment(raw).is_some(), fields });
                }
            }
            lines
        }))
    }

    pub fn under(&self, delimiter: Delimiter) -> &[Line<'t>] {
        &self.0[Delimiter::ALL.iter().position(|known| *known == delimiter).unwrap_or(0)]
    }

    pub fn after(&self, delimiter: Delimiter, mark: Mark) -> &[Line<'t>] {
        let lines = self.under(delimiter);
        &lines[lines.partition_point(|line| line.start.offset < mark.offset)..]
    }

    /// The first few lines after `mark` that are surely rows: those with numbers, unless none has any.
    pub fn rows(&self, delimiter: Delimiter, mark: Mark) -> Vec<&Line<'t>> {
        let lines = self.after(delimiter, mark).iter().filter(|line| !line.is_comment && !line.is_rule());
        let lines: Vec<_> = lines.take(2 * SAMPLE).collect();
        let first = lines.iter().take(SAMPLE).position(|line| line.has_number()).unwrap_or(0);
        lines.into_iter().skip(first).take(SAMPLE).collect()
    }
}
