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
    /// The line of each row, if the source has lines.
    pub lines: Vec<u32>,
}

pub(crate) struct Column {
    /// Among the words of a row.
    pub offset: u32,
    /// As the source has it.
    pub heading: String,
    /// Its place in a line, counted from 1.
    pub number: Option<usize>,
    pub values: Values,
    /// Its position among the target's leaves.
    pub leaf: usize,
    /// The unit of its bare numbers.
    pub unit: Unit,
    /// The first row whose number is too small to store, and how many are.
    pub vanished: Option<(usize, usize)>,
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

impl Origin {
    pub fn row(&self, row: usize) -> String {
        self.lines.get(row).map_or_else(|| format!("row {row}"), |line| format!("line {line}"))
    }

    /// The error for one cell.
    pub fn refuse(&self, row: usize, column: &Column, cause: impl Display) -> Error {
        let (source, heading, cause) = (&self.source, &column.heading, clip(&cause.to_string()));
        refused(match (self.lines.get(row), column.number) {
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
