//! Arrow and Parquet. A column is named for its field, and carries its unit as the metadata `unit`.

mod cells;
mod metadata;
mod read;

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int32Array, RecordBatch, RecordBatchOptions, StringArray,
};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{Field, Schema, SchemaRef};
use lusine_compiler::program::Type;
use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, refused};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{DEFAULT_MAX_ROW_GROUP_ROW_COUNT, WriterProperties};
pub(crate) use read::{read_batches, read_ipc, read_parquet};

use crate::cell::Cell;
use crate::export::{Export, Exported};
use crate::target::Target;

const UNIT: &str = "unit";

/// A batch is a row group, so that cutting the rows into batches changes no byte.
const BATCH_ROWS: u64 = DEFAULT_MAX_ROW_GROUP_ROW_COUNT as u64;

pub(crate) fn write_parquet(state: &mut Transfer, target: &Target, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let (schema, mut batches) = batches(state, target, BATCH_ROWS).map_err(io::Error::other)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(out, schema, Some(properties))?;
    batches.try_for_each(|batch| io::Result::Ok(writer.write(&batch?)?))?;
    writer.close()?;
    Ok(())
}

/// The file has one batch, which readers can map as it is, unless the rows are in parts.
pub(crate) fn write_ipc(state: &mut Transfer, target: &Target, out: &mut dyn Write) -> io::Result<()> {
    let rows = if state.is_in_parts(&target.place) { BATCH_ROWS } else { u64::MAX };
    let (schema, mut batches) = batches(state, target, rows).map_err(io::Error::other)?;
    let mut writer = FileWriter::try_new(out, &schema).map_err(io::Error::other)?;
    batches.try_for_each(|batch| writer.write(&batch?).map_err(io::Error::other))?;
    writer.finish().map_err(io::Error::other)
}

/// At least one batch, each of so many `rows` but for the last.
fn batches<'a>(
    state: &'a mut Transfer,
    target: &'a Target,
    rows: u64,
) -> Result<(SchemaRef, impl Iterator<Item = io::Result<RecordBatch>>)> {
    let mut export = Export::new(state, target)?;
    let (schema, count) = (batch_of(&mut export, 0..0)?.schema(), export.count);
    let piece = move |number: u64| number * rows..count.min((number + 1) * rows);
    let batch = move |number| batch_of(&mut export, piece(number)).map_err(io::Error::other);
    Ok((schema, (0..count.div_ceil(rows).max(1)).map(batch)))
}

pub(crate) fn batch(state: &mut Transfer, target: &Target) -> Result<RecordBatch> {
    let rows = 0..state.count(&target.place)?;
    batch_of(&mut Export::new(state, target)?, rows)
}

fn batch_of(export: &mut Export, rows: Range<u64>) -> Result<RecordBatch> {
    export.fetch(rows)?;
    let arrays: Vec<_> = (0..export.columns.len()).map(|column| array(export, column)).collect();
    let schema = Schema::new(export.columns.iter().zip(&arrays).map(field).collect::<Vec<_>>());
    let options = RecordBatchOptions::new().with_row_count(Some(export.rows));
    RecordBatch::try_new_with_options(Arc::new(schema), arrays, &options).map_err(|error| refused(error.to_string()))
}

/// pandas drops metadata, so any other unit than the declared one goes in the name.
fn field((column, array): (&Exported, &ArrayRef)) -> Field {
    let leaf = &column.leaf;
    let name = if column.has_declared_unit { leaf.name.clone() } else { leaf.heading() };
    let unit = (!leaf.unit.name.is_empty()).then(|| (UNIT.to_owned(), leaf.unit.name.clone()));
    let field = Field::new(name, array.data_type().clone(), matches!(leaf.scalar, Type::Relation(_)));
    field.with_metadata(unit.into_iter().collect::<HashMap<_, _>>())
}

fn array(export: &Export, column: usize) -> ArrayRef {
    let words = (0..export.rows).map(|row| export.words(row, column)[0]);
    let cells = (0..export.rows).map(|row| export.cell(row, column));
    let Exported { shown, leaf, .. } = &export.columns[column];
    match shown {
        Type::Bool => Arc::new(BooleanArray::from(words.map(|word| word != 0).collect::<Vec<_>>())),
        Type::Float(_) if leaf.is_si() => Arc::new(Float32Array::from_iter_values(words.map(f32::from_bits))),
        Type::Float(_) | Type::Double(_) => Arc::new(Float64Array::from_iter(cells.map(Cell::number))),
        Type::Text | Type::Enum(_) => Arc::new(StringArray::from_iter(cells.map(Cell::text))),
        _ => Arc::new(Int32Array::from_iter(cells.map(|cell| cell.number().map(|number| number as i32)))),
    }
}
