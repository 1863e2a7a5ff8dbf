//! CSV and TSV: written one way, and read as spreadsheets and people save them.

mod body;
mod escape;
mod fields;
mod grid;
mod headings;
mod layout;
mod lines;
mod numbers;
mod read;
mod records;
mod remarks;
mod stated;
mod unit_rows;

use std::fmt::Write as _;
use std::io::{self, Write};

use lusine_compiler::program::Type;
use lusine_runtime::internal::{Transfer, pieces};
pub(crate) use numbers::is_gap;
pub(crate) use read::read;

use crate::cell::Cell;
use crate::export::Export;
use crate::target::{Leaf, Target};

pub(crate) fn write(state: &mut Transfer, target: &Target, delimiter: u8, out: &mut dyn Write) -> io::Result<()> {
    let mut export = Export::new(state, target).map_err(io::Error::other)?;
    let mut writer = Writer::new(out, delimiter, &Vec::from_iter(export.columns.iter().map(|column| &column.leaf)))?;
    for rows in pieces(export.count, target.width()) {
        export.fetch(rows).map_err(io::Error::other)?;
        (0..export.rows)
            .try_for_each(|row| writer.row((0..export.columns.len()).map(|column| export.cell(row, column))))?;
    }
    writer.finish().map(drop)
}

pub(crate) struct Writer<W: Write> {
    csv: csv::Writer<W>,
    /// For each column, whether it holds relations, in which an empty field means `none`.
    relations: Vec<bool>,
    text: String,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, delimiter: u8, leaves: &[&Leaf]) -> io::Result<Self> {
        // A lone column shows no delimiter, so its text is quoted against any that a reader might assume.
        let quoting = if leaves.len() == 1 { csv::QuoteStyle::NonNumeric } else { csv::QuoteStyle::Necessary };
        let mut csv = csv::WriterBuilder::new().delimiter(delimiter).quote_style(quoting).from_writer(out);
        csv.write_record(leaves.iter().map(|leaf| leaf.heading()))?;
        let relations = leaves.iter().map(|leaf| matches!(leaf.scalar, Type::Relation(_))).collect();
        Ok(Self { csv, relations, text: String::new() })
    }

    /// Writes a row. Its last cell is marked if all are empty texts, since a blank row would be passed over.
    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let mut empty = 0;
        for (cell, &is_relation) in cells.zip(&self.relations) {
            self.text.clear();
            if let Cell::Text(text) = cell {
                empty += usize::from(text.is_empty());
                let would_vanish = text.is_empty() && (is_relation || empty == self.relations.len());
                self.text.extend((escape::is_needed(text) || would_vanish).then_some('\''));
            }
            match cell {
                // polars reads only this spelling.
                Cell::Float(number) if number.is_nan() => self.text.push_str("NaN"),
                _ => write!(self.text, "{cell}").map_err(io::Error::other)?,
            }
            self.csv.write_field(&self.text)?;
        }
        Ok(self.csv.write_record(None::<&[u8]>)?)
    }

    /// Writes a row as an earlier file had it.
    pub fn copy(&mut self, record: &csv::ByteRecord) -> io::Result<()> {
        Ok(self.csv.write_byte_record(record)?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.csv.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}
