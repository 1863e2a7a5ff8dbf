//! Hands the fields of rows to an intake, as cells.

use std::cell::OnceCell;

use lusine_compiler::program::Type;
use lusine_runtime::Result;

use super::escape;
use super::numbers::{Habits, is_gap, plain, respell};
use super::records::{Delimiter, Mark, Records, uncomment, unquote};
use crate::cell::Cell;
use crate::digits::Long;
use crate::intake::Intake;

pub(super) struct Fields<'t> {
    /// From the first row to the last.
    rows: &'t str,
    delimiter: Delimiter,
    /// The positions in a record that hold numbers.
    numbers: Vec<usize>,
    /// Found by reading the rows a second time, if a number needs it.
    habits: OnceCell<Habits>,
}

impl<'t> Fields<'t> {
    pub fn new(rows: &'t str, delimiter: Delimiter, numbers: Vec<usize>) -> Self {
        Self { rows, delimiter, numbers, habits: OnceCell::new() }
    }

    /// Sets a column's cell in a row, and gives whether the field was empty or a gap.
    pub fn put(&self, intake: &mut Intake, column: usize, row: usize, raw: &str) -> Result<bool> {
        let (scalar, delimiter) = (intake.scalar(column), self.delimiter.byte());
        let habits = || *self.habits.get_or_init(|| self.find_habits());
        if matches!(scalar, Type::Float(_) | Type::Double(_) | Type::Integer)
            && let Some(number) = plain(raw, delimiter, habits)
        {
            let long = if let Type::Double(_) = scalar { Long::read(raw, number) } else { None };
            return intake.put(column, row, long.map_or(Cell::Float(number), Cell::Long)).map(|()| false);
        }
        let (field, respelt);
        field = unquote(raw);
        let cell = match (scalar, &*field) {
            (Type::Text | Type::Relation(_), _) if let Some(text) = escape::remove(raw) => Cell::Text(text),
            (Type::Relation(_), "" | "null") => Cell::Null,
            (Type::Text | Type::Relation(_), text) => Cell::Text(text),
            (_, "") => Cell::Missing,
            (Type::Enum(id), text) if Cell::Text(text).member(&intake.target.program.enums[id]).is_ok() => {
                Cell::Text(text)
            }
            (_, text)
                if is_gap(text)
                    || !matches!(scalar, Type::Float(_) | Type::Double(_)) && text.eq_ignore_ascii_case("nan") =>
            {
                Cell::Null
            }
            (Type::Float(_) | Type::Double(_) | Type::Integer, number) => {
                let number = respell(number, delimiter, scalar == Type::Integer, habits);
                respelt = number.map_err(|cause| intake.refuse_cell(column, row, cause))?;
                Cell::Text(&respelt)
            }
            (_, text) => Cell::Text(text),
        };
        intake.put(column, row, cell)?;
        Ok(matches!(cell, Cell::Missing | Cell::Null) && !matches!(scalar, Type::Relation(_)))
    }

    fn find_habits(&self) -> Habits {
        let (mut habits, delimiter) = (Habits::default(), self.delimiter.byte());
        let could_hold_commas = self.rows.contains(if delimiter == b',' { '"' } else { ',' });
        let mut records = Records::new(self.rows, self.delimiter, Mark::default());
        while (could_hold_commas || delimiter == b';') && records.advance() {
            let numbers = self.numbers.iter().filter(|_| uncomment(records.record.raw).is_none());
            numbers.filter_map(|&position| records.record.get(position)).for_each(|it| habits.note(&unquote(it)));
        }
        habits
    }
}

/// Lines of some kind, for one warning about them all.
#[derive(Clone, Default)]
pub(super) struct Tally {
    first: u32,
    count: usize,
}

impl Tally {
    pub fn add(&mut self, line: u32) {
        self.first = if self.count == 0 { line } else { self.first };
        self.count += 1;
    }

    /// `line 5 and 2 more`, unless there is none.
    pub fn lines(&self) -> Option<String> {
        match self.count {
            0 => None,
            1 => Some(format!("line {}", self.first)),
            count => Some(format!("line {} and {} more", self.first, count - 1)),
        }
    }
}
