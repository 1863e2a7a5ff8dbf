//! Tells a table's rows from the comments among them and the notes under them.

use super::layout::Layout;
use super::lines::{Lines, is_drawn};
use super::numbers::{is_gap, is_number};
use super::records::{Delimiter, Mark, Record, Records, line_end, uncomment, unquote};
use crate::names::{Names, loosen};

/// The most lines of notes under a table.
const MOST_NOTES: usize = 1000;

/// What the rows of one table are like.
pub(super) struct Body {
    delimiter: Delimiter,
    width: usize,
    /// The number of fields that reach the last column in use.
    needed: usize,
    /// The columns that give numbers.
    numbers: Vec<usize>,
    /// Whether a row starts with a number or a date.
    leads_with_digit: bool,
}

impl Body {
    pub fn new(layout: &Layout, lines: &Lines, names: &Names) -> Self {
        let numbers: Vec<_> = layout.numbers(names).map(|(position, _)| position).collect();
        let first = lines.after(layout.delimiter, layout.body).iter().find(|line| !line.is_comment);
        let leads_with_text = names.leaf(&layout.matches[0]).is_some() && !numbers.contains(&0);
        Self {
            delimiter: layout.delimiter,
            width: layout.headings.len(),
            needed: layout.matches.iter().rposition(Option::is_some).map_or(0, |last| last + 1),
            leads_with_digit: numbers.contains(&0)
                || !leads_with_text && first.is_some_and(|row| has_digit_first(&row.fields[0])),
            numbers,
        }
    }

    /// A line that starts with a comment's mark is a row if it has a row's shape: `#1,2.5`.
    pub fn is_comment(&self, record: &Record) -> bool {
        let Some(text) = uncomment(record.raw) else { return false };
        let is_name = !record.raw.starts_with('#') || text.starts_with(|letter: char| letter.is_ascii_digit());
        let is_set_off = record.raw.trim_start()[..record.raw.trim_start().len() - text.len()].ends_with([' ', '\t']);
        let is_text = !self.leads_with_digit && !(is_set_off && (self.width == 1 || self.delimiter.is_spaced()));
        !(is_text && (self.has_shape(record) || !is_set_off && (record.is_open || is_name && self.has_width(record))))
    }

    /// Whether a record has the header's width, and numbers or gaps where they belong.
    fn has_shape(&self, record: &Record) -> bool {
        let is_value = |field: &str| is_number(field) || is_gap(field) || field.is_empty();
        self.has_width(record) && self.under_numbers(record).all(|field| is_value(&field))
    }

    fn has_width(&self, record: &Record) -> bool {
        let least = if self.delimiter.is_spaced() { self.width } else { self.needed };
        record.width() >= least && record.iter().skip(self.width).all(|field| field.trim().is_empty())
    }

    fn under_numbers<'r>(&self, record: &'r Record) -> impl Iterator<Item = std::borrow::Cow<'r, str>> {
        self.numbers.iter().filter_map(|&position| record.get(position)).map(unquote)
    }

    /// Where the notes under the table start, if there are any: after the last sure row, at a line that can be none.
    pub fn notes(&self, text: &str, body: Mark) -> Option<Mark> {
        let end = char::from(line_end(text));
        let mut records = Records::new(text, self.delimiter, body);
        let (mut offset, mut after_blank, mut found) = (text.len(), Vec::new(), None);
        for line in text[body.offset..].rsplit(end).take(MOST_NOTES) {
            offset -= line.len();
            records.fields_of(line.trim_end_matches('\r'));
            let record = &records.record;
            if record.is_empty() {
                found = after_blank.pop().or(found);
            } else if !self.is_comment(record) {
                if self.is_sure_row(record) {
                    let lines = |offset: usize| text[..offset].matches(end).count() as u32;
                    return found.map(|offset| Mark { offset, lines: lines(offset) });
                }
                found = self.is_note(record, false).then_some(offset).or(found);
                after_blank = Vec::from_iter(self.is_note(record, true).then_some(offset));
            }
            offset = offset.saturating_sub(1);
        }
        None
    }

    fn is_sure_row(&self, record: &Record) -> bool {
        let first = unquote(record.get(0).unwrap_or_default());
        let has_number = self.under_numbers(record).any(|field| is_number(&field));
        let is_filled = || {
            record.width() >= self.width
                && (self.width == 1 || record.iter().skip(1).any(|field| !field.trim().is_empty()))
        };
        self.has_shape(record)
            && (has_number || self.numbers.is_empty() && is_filled())
            && (!self.leads_with_digit
                || has_digit_first(&first)
                || is_gap(&first)
                || first.is_empty()
                || !self.delimiter.is_spaced())
    }

    fn is_note(&self, record: &Record, follows_blank: bool) -> bool {
        let first = unquote(record.get(0).unwrap_or_default());
        let filled = record.iter().filter(|field| !field.trim().is_empty()).count();
        let numbers = record.iter().filter(|field| is_number(field.trim())).count();
        let words = record.iter().flat_map(str::split_whitespace).count();
        let label = first.split_once(':').map(|(label, _)| loosen(label));
        let is_labelled = label.is_some_and(|label| ["note", "notes", "source", "sources"].contains(&&*label));
        let is_prose =
            words > filled + 1 || first.contains(':') || self.delimiter.is_spaced() && words > self.width + 1;
        if is_drawn(record.raw) {
            return !self.has_shape(record);
        }
        if self.leads_with_digit {
            // A note may be numbered: `1) Measured at noon`.
            let is_word = |word: &str| word.len() > 3 && word.chars().all(char::is_alphabetic);
            let is_numbered = follows_blank && !self.has_width(record) && record.raw.split_whitespace().any(is_word);
            let is_unlike = is_numbered || !has_digit_first(&first) && !is_gap(&first) && !first.is_empty();
            let is_apart = follows_blank || is_prose || !self.has_width(record) || filled == 1 && self.width > 1;
            return is_unlike && is_apart && (numbers * 2 < filled || follows_blank && !self.has_width(record));
        }
        let is_bare = filled == 1 && self.width > 1;
        match self.has_shape(record) {
            true => is_bare && (is_labelled || follows_blank && is_prose && !self.numbers.is_empty()),
            false => {
                is_labelled
                    || follows_blank && (!self.has_width(record) || is_prose && numbers == 0)
                    || is_prose && numbers == 0 && record.width() < self.needed
            }
        }
    }
}

fn has_digit_first(field: &str) -> bool {
    is_number(field) || field.starts_with(|letter: char| letter.is_ascii_digit())
}
