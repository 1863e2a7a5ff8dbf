//! Arrow and Parquet. A column is named for its field, and carries its unit as the metadata `unit`.

mod cells;
mod metadata;
mod read;

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, Int32Array, RecordBatch, RecordBatchOptions, StringArray,
};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{Field, Schema};
use lusine_compiler::program::Type;
use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, refused};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
pub(crate) use read::{read_batches, read_ipc, read_parquet};

use crate::cell::Cell;
use crate::export::{Export, Exported};
use crate::target::Target;

const UNIT: &str = "unit";

pub(crate) fn write_parquet(state: &mut Transfer, target: &Target, out: &mut (dyn Write + Send)) -> io::Result<()> {
    let batch = batch(state, target).map_err(io::Error::other)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(out, batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    writer.close()?;
    Ok(())
}

pub(crate) fn write_ipc(state: &mut Transfer, target: &Target, out: &mut dyn Write) -> io::Result<()> {
    let batch = batch(state, target).map_err(io::Error::other)?;
    let mut writer = FileWriter::try_new(out, &batch.schema()).map_err(io::Error::other)?;
    writer.write(&batch).and_then(|()| writer.finish()).map_err(io::Error::other)
}

pub(crate) fn batch(state: &mut Transfer, target: &Target) -> Result<RecordBatch> {
    let export = Export::new(state, target)?;
    let arrays: Vec<_> = (0..export.columns.len()).map(|column| array(&export, column)).collect();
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
