//! Reads the rows under a header.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Display;

use csv::StringRecord;
use lusine_compiler::program::Type;
use lusine_compiler::units::read_unit;
use lusine_runtime::internal::refused;
use lusine_runtime::{Error, Result};

use super::dialect::{Dialect, Records};
use super::escape;
use super::numbers::{Habits, plain, respell};
use crate::cell::Cell;
use crate::encoding::decode;
use crate::header::{Heading, Named};
use crate::intake::Intake;
use crate::piece::Piece;

pub(crate) fn read(intake: Intake, bytes: &[u8]) -> Result<Piece> {
    let text = decode(bytes).map_err(|cause| intake.refuse(cause))?;
    // Some programs end a file with Ctrl-Z, and some add a byte-order mark to a file that has one.
    let text = text.trim_end_matches('\u{1a}').trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(intake.refuse("it is empty; a table with no rows still needs its header"));
    }
    let dialect = Dialect::find(text, &intake.names).ok_or_else(|| intake.refuse_headings())?;
    let mut reader = Reader { intake, text, dialect, width: 0, columns: Vec::new(), habits: OnceCell::new() };
    let mut records = reader.read_header()?;
    let (mut rows, mut empty, mut total) = (0, Vec::new(), None);
    while let Some((line, record)) = records.next() {
        reader.read_row(rows, line, record, &mut empty)?;
        total = record.get(0).is_some_and(is_total).then_some(line);
        rows += 1;
        if rows % (1 << 14) == 0 {
            reader.intake.progress(records.bytes_read() as u64, text.len() as u64);
        }
    }
    if let Some(line) = records.unclosed_quote(dialect.delimiter) {
        return Err(reader.refuse_line(line, "a quote is opened here and never closed"));
    }
    reader.warn_of_empty(&empty);
    if let Some(line) = total {
        reader.intake.warn(format_args!("line {line} looks like a row of totals, but is loaded like any other"));
    }
    reader.intake.finish(rows)
}

struct Reader<'a, 's, 't> {
    intake: Intake<'a, 's>,
    text: &'t str,
    dialect: Dialect,
    /// The number of fields in the header.
    width: usize,
    columns: Vec<Taken>,
    /// Found by reading the file a second time, if a number needs it.
    habits: OnceCell<Habits>,
}

/// A column that gives a field.
struct Taken {
    /// In a record.
    position: usize,
    handle: usize,
    heading: String,
    scalar: Type,
}

impl<'t> Reader<'_, '_, 't> {
    /// Takes on the columns, and gives the records that follow.
    fn read_header(&mut self) -> Result<Records<'t>> {
        let mut records = Records::new(self.text, self.dialect);
        let (line, header) = records.next().map(|(line, header)| (line, header.clone())).unwrap_or_default();
        let units = records.next().map(|(_, record)| record.clone()).filter(|record| self.holds_units(&header, record));
        if units.is_none() {
            records = Records::new(self.text, self.dialect);
            records.next();
        }
        self.width = header.len();
        for (position, heading) in header.iter().map(unquote).enumerate() {
            let unit = units.as_ref().and_then(|units| unit_in(units.get(position)?));
            let taken = self.intake.column(&heading, Some(position + 1), unit.as_deref());
            let taken = taken.map_err(|cause| self.refuse_line(format_args!("{line}:{}", position + 1), cause))?;
            if let Some(handle) = taken {
                self.columns.push(Taken {
                    position,
                    handle,
                    heading: heading.into(),
                    scalar: self.intake.scalar(handle),
                });
            }
        }
        Ok(records)
    }

    /// Whether a record is a row of units: it has a unit under some float, and no number under any.
    fn holds_units(&self, header: &StringRecord, record: &StringRecord) -> bool {
        let target = self.intake.target;
        let is_float = |heading: &str| match self.intake.names.find(&Heading::parse(heading).name) {
            Some(Named::Leaf(leaf)) => matches!(target.leaves[leaf].scalar, Type::Float(_)),
            _ => false,
        };
        let under_floats = header.iter().zip(record).filter(|(heading, _)| is_float(heading));
        let units = under_floats.filter_map(|(_, field)| unit_in(field)).map(|unit| read_unit(&target.program, &unit));
        let units: std::result::Result<Vec<_>, _> = units.collect();
        units.is_ok_and(|units| units.iter().any(|unit| !unit.dimension.is_empty() || unit.scale != 1.0))
    }

    /// Adds to `empty` the column and the line of each empty field that takes a default.
    fn read_row(&mut self, row: usize, line: u32, record: &StringRecord, empty: &mut Vec<(usize, u32)>) -> Result<()> {
        self.intake.origin.lines.push(line);
        self.intake.check_room(row as u64 + 1)?;
        self.check_width(line, record)?;
        for (index, taken) in self.columns.iter().enumerate() {
            let raw = &record[taken.position];
            let habits = || *self.habits.get_or_init(|| self.find_habits());
            if matches!(taken.scalar, Type::Float(_) | Type::Integer)
                && let Some(number) = plain(raw, self.dialect.delimiter, habits)
            {
                self.intake.put(taken.handle, row, Cell::Float(number))?;
                continue;
            }
            let field = unquote(raw);
            let respelt;
            let cell = match (taken.scalar, &*field) {
                (Type::Text | Type::Relation(_), _) if let Some(text) = escape::remove(raw) => Cell::Text(text),
                (Type::Relation(_), "" | "null") => Cell::Null,
                (Type::Text, text) => Cell::Text(text),
                (_, "") => {
                    empty.push((index, line));
                    Cell::Missing
                }
                (Type::Float(_) | Type::Integer, number) => {
                    let number = respell(number, self.dialect.delimiter, taken.scalar == Type::Integer, habits);
                    respelt = number.map_err(|cause| self.intake.refuse_cell(taken.handle, row, cause))?;
                    Cell::Text(&respelt)
                }
                (_, text) => Cell::Text(text),
            };
            self.intake.put(taken.handle, row, cell)?;
        }
        Ok(())
    }

    /// Empty fields may be added at the end of a line, and those of ignored columns left off.
    fn check_width(&self, line: u32, record: &StringRecord) -> Result<()> {
        let (found, width) = (record.len(), self.width);
        let counts = || format!("this line has {found} fields and the header has {width}");
        if found > width && record.iter().skip(width).any(|field| !field.trim().is_empty()) {
            let advice = format!("put a field that holds {:?} in quotes", char::from(self.dialect.delimiter));
            return Err(self.refuse_line(format_args!("{line}:{}", width + 1), format_args!("{}; {advice}", counts())));
        }
        self.columns.iter().find(|taken| taken.position >= found).map_or(Ok(()), |missing| {
            let cause = format!("column `{}` is missing: {}", missing.heading, counts());
            Err(self.refuse_line(format_args!("{line}:{}", missing.position + 1), cause))
        })
    }

    fn find_habits(&self) -> Habits {
        let (mut habits, delimiter) = (Habits::default(), self.dialect.delimiter);
        let could_hold_commas = self.text.contains(if delimiter == b',' { '"' } else { ',' });
        let mut records = Records::new(self.text, self.dialect);
        let numbers = self.columns.iter().filter(|taken| matches!(taken.scalar, Type::Float(_) | Type::Integer));
        while let Some((_, record)) = records.next().filter(|_| could_hold_commas || delimiter == b';') {
            numbers.clone().filter_map(|taken| record.get(taken.position)).for_each(|it| habits.note(&unquote(it)));
        }
        habits
    }

    fn warn_of_empty(&mut self, empty: &[(usize, u32)]) {
        for (index, Taken { heading, .. }) in self.columns.iter().enumerate() {
            let mut lines = empty.iter().filter(|(column, _)| *column == index).map(|(_, line)| line);
            let Some(first) = lines.next() else { continue };
            let more = Some(lines.count()).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            let more = more.unwrap_or_default();
            self.intake
                .warn(format_args!("the column `{heading}` is empty in line {first}{more}, so it takes its default"));
        }
    }

    fn refuse_line(&self, location: impl Display, cause: impl Display) -> Error {
        refused(format!("{}:{location}: {cause}", self.intake.origin.source))
    }
}

fn is_total(field: &str) -> bool {
    let word = field.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"].iter().any(|total| word.eq_ignore_ascii_case(total))
}

/// A field without the spaces around it, or the quotes that a space before them hid from the parser.
fn unquote(field: &str) -> Cow<'_, str> {
    let trimmed = field.trim();
    match trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inside) if !field.starts_with('"') => inside.replace("\"\"", "\"").into(),
        _ => trimmed.into(),
    }
}

/// A field of a row of units, without any brackets around it.
fn unit_in(field: &str) -> Option<String> {
    let Heading { name, unit } = Heading::parse(field);
    if name.is_empty() { unit } else { Some(field.trim().to_owned()) }
}
