//! What has been read from a source, and is not yet in the simulation.

use std::fmt::Display;

use lusine_compiler::program::{TableId, Unit};
use lusine_runtime::Error;
use lusine_runtime::internal::refused;

/// All that one source gave.
pub(crate) struct Piece {
    pub origin: Origin,
    pub table: TableId,
    /// Whether it replaces the table's rows, and not only some of their fields.
    pub replaces: bool,
    pub rows: usize,
    pub columns: Vec<Column>,
}

/// Where a piece's rows came from.
pub(crate) struct Origin {
    pub source: String,
    /// The line of each row, if the source has lines, after so many rows that have been `drained`.
    lines: Vec<u32>,
    drained: usize,
}

pub(crate) struct Column {
    /// Among the words of a row.
    pub offset: u32,
    /// As the source has it.
    pub heading: String,
    /// Its place in a line, counted from 1.
    pub number: Option<usize>,
    /// Those of the rows from `first` on. Any before it have been drained.
    pub values: Values,
    pub first: usize,
    /// Its position among the target's leaves.
    pub leaf: usize,
    /// The unit of its bare numbers.
    pub unit: Unit,
    /// Where the first number that is too small to store stands, and how many are.
    pub vanished: Option<(String, usize)>,
}

pub(crate) enum Values {
    /// The column of each word of a scalar.
    Words(Vec<Vec<u32>>),
    Links(Vec<Link>),
}

/// A relation that is looked up once every source has been read.
#[derive(Clone, Copy)]
pub(crate) enum Link {
    Default,
    None,
    Key(u32),
    Position(i32),
}

impl Values {
    pub fn rows(&self) -> usize {
        match self {
            Self::Words(parts) => parts[0].len(),
            Self::Links(links) => links.len(),
        }
    }
}

impl Origin {
    pub fn new(source: &str) -> Self {
        Self { source: source.to_owned(), lines: Vec::new(), drained: 0 }
    }

    /// Hears that the source has so many `rows` by the end of a line.
    pub fn reach(&mut self, rows: usize, line: u32) {
        self.lines.resize(rows - self.drained, line);
    }

    /// Forgets the lines of the rows before this one.
    pub fn drain_until(&mut self, row: usize) {
        let rows = row.saturating_sub(self.drained);
        self.lines.drain(..self.lines.len().min(rows));
        self.drained += rows;
    }

    pub fn line(&self, row: usize) -> Option<u32> {
        self.lines.get(row.checked_sub(self.drained)?).copied()
    }

    pub fn row(&self, row: usize) -> String {
        self.line(row).map_or_else(|| format!("row {row}"), |line| format!("line {line}"))
    }

    /// The error for one cell.
    pub fn refuse(&self, row: usize, column: &Column, cause: impl Display) -> Error {
        let (source, heading, cause) = (&self.source, &column.heading, clip(&cause.to_string()));
        refused(match (self.line(row), column.number) {
            (Some(line), Some(number)) => format!("{source}:{line}:{number}: column `{heading}`: {cause}"),
            (Some(line), None) => format!("{source}:{line}: {cause}"),
            _ => format!("{source}, row {row}, column `{heading}`: {cause}"),
        })
    }
}

/// A message without the middle of any very long value that it quotes.
pub(crate) fn clip(message: &str) -> String {
    const END: usize = 60;
    let clip_part = |part: &str| match part.len() > 4 * END {
        true => format!(
            "{}...{}",
            &part[..part.floor_char_boundary(END)],
            &part[part.floor_char_boundary(part.len() - END)..]
        ),
        false => part.to_owned(),
    };
    Vec::from_iter(message.split('`').take(200).map(clip_part)).join("`")
}
