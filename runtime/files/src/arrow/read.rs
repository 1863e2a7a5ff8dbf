//! Reads record batches, from a file or from another program's memory.

use std::cell::Cell as Flag;
use std::collections::HashMap;
use std::fs::File;
use std::io::Cursor;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::Schema;
use lusine_runtime::Result;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::cells::{cells, lists};
use super::metadata;
use crate::cell::Cell;
use crate::intake::Intake;
use crate::names::Named;
use crate::piece::Piece;

const BATCH_ROWS: usize = 1 << 16;

pub(crate) fn read_parquet(intake: Intake, file: File) -> Result<Piece> {
    let opened = guarded(|| {
        let builder = ParquetRecordBatchReaderBuilder::try_new(file)?;
        let rows = builder.metadata().file_metadata().num_rows() as u64;
        let schema = builder.schema().clone();
        builder.with_batch_size(BATCH_ROWS).build().map(|batches| (batches, schema, rows))
    });
    let (mut batches, schema, rows) =
        opened.map_err(|cause| intake.refuse(format_args!("it is not a whole Parquet file ({cause})")))?;
    intake.check_room(rows)?;
    read(intake, &mut batches, &schema, Some(rows))
}

/// Takes the file format and the stream format.
pub(crate) fn read_ipc(intake: Intake, bytes: &[u8]) -> Result<Piece> {
    if bytes.starts_with(b"ARROW1") && is_within_file(bytes) != Some(true) {
        return Err(intake.refuse("it is not a whole Arrow file (its footer is missing or damaged)"));
    }
    let opened = guarded(|| match bytes.starts_with(b"ARROW1") {
        true => FileReader::try_new(Cursor::new(bytes), None).map(|it| Box::new(it) as Box<dyn RecordBatchReader>),
        false => StreamReader::try_new(bytes, None).map(|it| Box::new(it) as Box<dyn RecordBatchReader>),
    });
    let mut batches = opened.map_err(|cause| intake.refuse(format_args!("it is not a whole Arrow file ({cause})")))?;
    read_batches(intake, &mut *batches)
}

/// Whether a file's footer and its blocks lie inside it. The decoder would allocate whatever length they claim.
fn is_within_file(bytes: &[u8]) -> Option<bool> {
    let (rest, tail) = bytes.split_last_chunk()?;
    let footer = &rest[rest.len().checked_sub(arrow_ipc::reader::read_footer_length(*tail).ok()?)?..];
    let footer = arrow_ipc::root_as_footer(footer).ok()?;
    let mut blocks = [footer.dictionaries(), footer.recordBatches()].into_iter().flatten().flatten();
    let fits = |length: i64| (0..=bytes.len() as i64).contains(&length);
    Some(blocks.all(|block| fits(block.bodyLength()) && fits(block.metaDataLength().into())))
}

pub(crate) fn read_batches(intake: Intake, batches: &mut dyn RecordBatchReader) -> Result<Piece> {
    let schema = batches.schema();
    read(intake, batches, &schema, None)
}

fn read(mut intake: Intake, batches: &mut dyn RecordBatchReader, schema: &Schema, total: Option<u64>) -> Result<Piece> {
    let (units, index) =
        (metadata::units(schema).map_err(|cause| intake.refuse(cause))?, metadata::range_index(schema));
    let names = schema.fields().iter().map(|field| field.name());
    intake.foresee(&Vec::from_iter(names.chain(index.iter().map(|index| &index.name))));
    let mut reader = Reader { intake, first: 0, units: &units, columns: HashMap::new() };
    reader.batch(&RecordBatch::new_empty(batches.schema()))?;
    while let Some(batch) = guarded(|| batches.next().transpose()).map_err(|cause| reader.intake.refuse(cause))? {
        let mut starts = (0..batch.num_rows()).step_by(BATCH_ROWS);
        starts.try_for_each(|start| reader.batch(&batch.slice(start, BATCH_ROWS.min(batch.num_rows() - start))))?;
        total.inspect(|&total| reader.intake.progress(reader.first as u64, total));
    }
    // The metadata outlives a filter or a slice of the table, and is then of other rows.
    if let Some(index) = index.filter(|index| index.length == reader.first as i64) {
        reader.index(&index)?;
    }
    reader.intake.finish(reader.first)
}

struct Reader<'a, 'u> {
    intake: Intake<'a>,
    units: &'u HashMap<String, String>,
    /// The row that the batch starts with.
    first: usize,
    /// By a field's position in the schema and the heading of a part of it.
    columns: HashMap<(usize, String), Option<usize>>,
}

/// A column of a batch, or a part of one.
struct Part<'a> {
    field: usize,
    heading: String,
    unit: Option<&'a str>,
    array: &'a dyn Array,
    /// Where each row's value is in `array`, unless a struct or a list around it is null.
    positions: &'a [Option<usize>],
}

impl Reader<'_, '_> {
    fn index(&mut self, index: &metadata::Range) -> Result<()> {
        let unit = self.units.get(&index.name).map(String::as_str);
        let column =
            self.intake.column(&index.name, None, unit.as_slice()).map_err(|cause| self.intake.refuse(cause))?;
        let Some(column) = column else { return Ok(()) };
        (0..self.first)
            .try_for_each(|row| self.intake.put(column, row, Cell::Integer(index.start + row as i64 * index.step)))
    }

    fn batch(&mut self, batch: &RecordBatch) -> Result<()> {
        self.intake.check_room((self.first + batch.num_rows()) as u64)?;
        let positions: &Vec<_> = &(0..batch.num_rows()).map(Some).collect();
        for (field, (declared, array)) in batch.schema_ref().fields().iter().zip(batch.columns()).enumerate() {
            let unit = metadata::unit(declared).or(self.units.get(declared.name()).map(String::as_str));
            self.part(&Part { field, heading: declared.name().clone(), unit, array, positions })?;
        }
        self.first += batch.num_rows();
        Ok(())
    }

    fn part(&mut self, part: &Part) -> Result<()> {
        let present = || part.positions.iter().map(|position| position.filter(|&at| part.array.is_valid(at)));
        if let Some(structs) = part.array.as_struct_opt() {
            let positions = &present().collect::<Vec<_>>();
            return structs.fields().iter().zip(structs.columns()).try_for_each(|(field, array)| {
                let unit = metadata::unit(field).or(part.unit);
                let heading = format!("{}.{}", part.heading, field.name());
                self.part(&Part { field: part.field, heading, unit, array, positions })
            });
        }
        let named = self.intake.names.find(&part.heading).map(|found| found.named);
        let (Some((array, extent)), Some(Named::List(length))) = (lists(part.array), named) else {
            return self.scalars(part);
        };
        let mut lengths =
            present().enumerate().filter_map(|(row, position)| Some((self.first + row, extent(position?).1)));
        if let Some((row, found)) = lengths.find(|(_, found)| *found != length) {
            let cause = format!("expected a list of {length}, found one of {found}");
            return Err(self.intake.refuse(format_args!("row {row}: column `{}`: {cause}", part.heading)));
        }
        (0..length).try_for_each(|index| {
            let positions = &present().map(|position| Some(extent(position?).0 + index)).collect::<Vec<_>>();
            let heading = format!("{}[{index}]", part.heading);
            self.part(&Part { field: part.field, heading, unit: part.unit, array, positions })
        })
    }

    fn scalars(&mut self, part: &Part) -> Result<()> {
        let key = (part.field, part.heading.clone());
        if !self.columns.contains_key(&key) {
            let column = self
                .intake
                .column(&part.heading, None, part.unit.as_slice())
                .map_err(|cause| self.intake.refuse(cause))?;
            self.columns.insert(key.clone(), column);
        }
        let Some(column) = self.columns[&key] else { return Ok(()) };
        let (heading, ty) = (&part.heading, part.array.data_type());
        let unfit = || self.intake.refuse(format_args!("column `{heading}`: this field cannot take the type {ty}"));
        let cells = cells(part.array).ok_or_else(unfit)?;
        let mut rows = part.positions.iter().zip(self.first..);
        rows.try_for_each(|(position, row)| self.intake.put(column, row, position.map_or(Cell::Null, &cells)))
    }
}

/// Runs a decoder that may panic on a damaged file, and gives that as an error without a word on the terminal.
fn guarded<T, E: ToString>(decode: impl FnOnce() -> std::result::Result<T, E>) -> std::result::Result<T, String> {
    thread_local!(static IS_GUARDED: Flag<bool> = const { Flag::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_GUARDED.set(false);
    outcome.map_err(|_| "the data is damaged".to_owned())?.map_err(|error| error.to_string())
}
