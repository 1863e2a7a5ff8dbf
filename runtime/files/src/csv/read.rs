//! Reads the rows under a header.

use lusine_compiler::program::Type;
use lusine_runtime::Result;

use super::body::Body;
use super::fields::{Fields, Tally};
use super::layout::Layout;
use super::lines::Lines;
use super::numbers::is_number;
use super::records::{Delimiter, Mark, Record, Records, uncomment, unquote};
use super::{grid, stated};
use crate::encoding::decode;
use crate::intake::Intake;
use crate::piece::Piece;

pub(crate) fn read(mut intake: Intake, bytes: &[u8]) -> Result<Piece> {
    let text = decode(&mut intake, bytes)?;
    // Some programs end a file with Ctrl-Z, and some add a byte-order mark to a file that has one.
    let text = text.trim_end_matches('\u{1a}').trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(intake.refuse("it is empty; a table with no rows still needs its header"));
    }
    if let Some(at) = text.find('\0') {
        let line = text[..at].split('\n').count();
        return Err(intake.refuse(format_args!("line {line} holds a zero byte; if this is text, save it as UTF-8")));
    }
    let lines = Lines::new(text);
    match (Layout::find(&lines, &intake.names), grid::find(&lines)) {
        (layout, Some(grid))
            if grid::suits(intake.target)
                && layout.as_ref().is_none_or(|it| it.header.is_comment && it.headings.len() != grid.width) =>
        {
            grid::read(intake, text, grid)
        }
        (Some(layout), _) => read_table(intake, text, &lines, &layout),
        (None, _) => Err(intake.refuse_headings()),
    }
}

fn read_table(mut intake: Intake, text: &str, lines: &Lines, layout: &Layout) -> Result<Piece> {
    if let Some(row) = layout.misfit {
        let (names, line, fields) = (layout.headings.len(), row.start.lines + 1, row.fields.len());
        let counts = format!("the header has {names} names and line {line} has {fields} fields");
        let cause = format_args!("{counts}; give each column one name, in quotes if it has spaces");
        return Err(intake.refuse_line(layout.header.start.lines + 1, cause));
    }
    let body = Body::new(layout, lines, &intake.names);
    let notes = body.notes(text, layout.body);
    let end = notes.map_or(text.len(), |notes| notes.offset);
    let handles = stated::take_columns(&mut intake, text, lines, layout, end)?;
    let taken = |(position, handle): (usize, Option<usize>)| {
        Some(Taken { position, handle: handle?, empty: Tally::default(), gaps: Tally::default() })
    };
    let columns = handles.into_iter().enumerate().filter_map(taken).collect();
    let numbers = layout.numbers(&intake.names).map(|(position, _)| position).collect();
    let fields = Fields::new(&text[layout.body.offset..end], layout.delimiter, numbers);
    let first_row = lines.rows(layout.delimiter, layout.body).first().map(|row| row.fields.clone()).unwrap_or_default();
    let least = first_row.iter().rposition(|field| is_number(field)).map_or(0, |last| last + 1);
    let mut reader = Reader { intake, layout, fields, columns, least_spaced: least, rows: 0 };
    reader.read_rows(text, &body, notes)?;
    reader.warn_of_gaps();
    reader.intake.finish(reader.rows)
}

struct Reader<'a, 't> {
    intake: Intake<'a>,
    layout: &'t Layout<'t, 't>,
    fields: Fields<'t>,
    columns: Vec<Taken>,
    /// Among spaces a field that is left out shifts the rest, so a row may leave off only the words at its end.
    least_spaced: usize,
    rows: usize,
}

/// A column that gives a field.
struct Taken {
    /// In a record.
    position: usize,
    handle: usize,
    empty: Tally,
    gaps: Tally,
}

impl Reader<'_, '_> {
    fn read_rows(&mut self, text: &str, body: &Body, notes: Option<Mark>) -> Result<()> {
        let layout = self.layout;
        let mut records = Records::new(text, layout.delimiter, layout.body);
        let (mut waiting, mut blank, mut marked, mut total) = (Vec::new(), Tally::default(), Tally::default(), None);
        let has_numbers = layout.numbers(&self.intake.names).next().is_some();
        while records.advance() {
            let line = records.record.line();
            if notes == Some(records.record.start) {
                self.intake.note(format_args!("the table ends above line {line}, and the rest is taken for notes"));
                break;
            }
            if body.is_comment(&records.record) || has_numbers && records.record.raw == layout.header.raw {
                continue;
            }
            records.extend();
            let record = &records.record;
            // In a lone column, an empty field is a blank line.
            waiting.extend((record.follows_blank && layout.headings.len() == 1).then(|| line - 1));
            if record.is_empty() && !record.is_open {
                waiting.push(line);
                continue;
            }
            waiting.drain(..).filter(|_| self.rows > 0).for_each(|line| blank.add(line));
            if uncomment(record.raw).is_some() && record.raw.starts_with("# ") {
                marked.add(line);
            }
            self.read_row(record)?;
            total = record.get(0).is_some_and(is_total).then_some(line);
            if self.rows.is_multiple_of(1 << 14) {
                self.intake.progress(records.next.offset as u64, text.len() as u64);
            }
        }
        let warnings = [
            blank.lines().map(|lines| format!("a row of only gaps is passed over in {lines}, so later rows move up")),
            marked.lines().map(|lines| format!("a row starts with `#` in {lines}, but is loaded like any other")),
            total.map(|line| format!("line {line} looks like a row of totals, but is loaded like any other")),
        ];
        warnings.into_iter().flatten().for_each(|warning| self.intake.warn(warning));
        Ok(())
    }

    fn read_row(&mut self, record: &Record) -> Result<()> {
        if record.has_stray_quote() {
            return Err(self
                .intake
                .refuse_line(record.line(), "a quote is opened here and never closed at a field's end"));
        }
        self.intake.origin.reach(self.rows + 1, record.line());
        self.intake.check_room(self.rows as u64 + 1)?;
        self.check_width(record)?;
        for taken in &mut self.columns {
            let raw = record.get(taken.position).unwrap_or_default();
            if self.fields.put(&mut self.intake, taken.handle, self.rows, raw)? {
                if unquote(raw).is_empty() { &mut taken.empty } else { &mut taken.gaps }.add(record.line());
            }
        }
        self.rows += 1;
        Ok(())
    }

    /// Empty fields may be added at the end of a line, and those of ignored columns left off.
    fn check_width(&self, record: &Record) -> Result<()> {
        let (found, width, delimiter) = (record.width(), self.layout.headings.len(), self.layout.delimiter);
        let counts = || format!("this line has {found} fields and the header has {width}");
        let refuse =
            |field: usize, cause| Err(self.intake.refuse_line(format_args!("{}:{}", record.line(), field + 1), cause));
        if found > width && record.iter().skip(width).any(|field| !field.trim().is_empty()) {
            return refuse(
                width,
                format!("{}; put a field that holds {:?} in quotes", counts(), char::from(delimiter.byte())),
            );
        }
        if let Some(missing) = self.columns.iter().find(|taken| taken.position >= found) {
            let heading = &self.layout.headings[missing.position];
            return refuse(missing.position, format!("column `{heading}` is missing: {}", counts()));
        }
        match delimiter {
            Delimiter::Spaces(_) if found < self.least_spaced => {
                refuse(found, format!("{}; write `NaN` for a gap", counts()))
            }
            _ => Ok(()),
        }
    }

    fn warn_of_gaps(&mut self) {
        for Taken { position, handle, empty, gaps } in &self.columns {
            let heading = &self.layout.headings[*position];
            if let Some(lines) = empty.lines() {
                self.intake.warn(format_args!("the column `{heading}` is empty in {lines}, so it takes its default"));
            }
            if let Some(lines) = gaps.lines() {
                let value = if matches!(self.intake.scalar(*handle), Type::Float(_) | Type::Double(_)) {
                    "is `nan`"
                } else {
                    "takes its default"
                };
                self.intake.warn(format_args!("the column `{heading}` has a gap in {lines}, so it {value} there"));
            }
        }
    }
}

fn is_total(field: &str) -> bool {
    let word = field.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|total| word.eq_ignore_ascii_case(total))
}
