//! `--record`: a row of CSV for each step.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use lusine_compiler::program::{Program as Checked, Type};
use lusine_runtime::internal::{
    Located, Replacement, Transfer, cannot_write, checked, is_stream, key_field, refused, usage,
};
use lusine_runtime::{ErrorKind, Options, Program, Result, Simulation, Value};

use crate::cell::Cell;
use crate::format::Format;
use crate::target::{Leaf, leaves};
use crate::{csv, json};

/// The most columns that a spreadsheet opens.
const MOST_COLUMNS: usize = 16_384;

/// One file of recorded places. It takes its name when it is [finished](Self::finish).
pub struct Recording {
    path: PathBuf,
    writer: csv::Writer<Replacement>,
    delimiter: u8,
    places: Vec<Recorded>,
    has_new_rows: bool,
    is_kept_by_device: bool,
}

struct Recorded {
    place: Located,
    /// For a table or a column, those of every row that it could have.
    leaves: Vec<Leaf>,
    /// Why it had no value, as long as it never has had one.
    never_found: Option<String>,
    is_found: bool,
}

impl Recording {
    pub fn new(program: &Program, places: &[&str], path: &Path) -> Result<Self> {
        let delimiter = match Format::of(path) {
            Some(Format::Delimited(delimiter)) => delimiter,
            Some(_) => return Err(usage(format!("cannot record to {}: a record is CSV or TSV", path.display()))),
            None => b',',
        };
        let program = checked(program);
        let located: Vec<_> = places.iter().map(|name| Located::new(program, name)).collect::<Result<_>>()?;
        let places: Vec<_> = located.iter().map(|place| Recorded::new(program, place)).collect::<Result<_>>()?;
        let step = leaves(program, "step", Type::Integer);
        let columns: Vec<_> = step.iter().chain(places.iter().flat_map(|place| &place.leaves)).collect();
        let writer = Replacement::create(path).and_then(|out| csv::Writer::new(out, delimiter, &columns));
        Ok(Self {
            writer: writer.map_err(|error| cannot_write(path, error))?,
            path: path.to_owned(),
            delimiter,
            places,
            has_new_rows: false,
            is_kept_by_device: located.iter().all(|place| is_kept_by_device(program, place)),
        })
    }

    /// Whether [`take`](Self::take) can reach back more than one step, given [`options`](Self::options).
    pub fn is_kept_by_device(&self) -> bool {
        self.is_kept_by_device
    }

    /// Has the device keep these places from step to step, if it can.
    pub fn options(&self, options: Options) -> Options {
        let kept = self.places.iter().filter(|_| self.is_kept_by_device);
        kept.fold(options, |options, place| options.record(&place.place.name))
    }

    /// Starts with the old file's rows up to `step`, for a run that goes on from there. Gives a warning if they end
    /// sooner or later than that.
    pub fn keep_until(&mut self, step: u64) -> Result<Option<String>> {
        if is_stream(&self.path) || !self.path.metadata().is_ok_and(|old| old.len() > 0) {
            return Ok(None);
        }
        let file = self.path.display();
        let refuse = |why: &dyn std::fmt::Display| {
            refused(format!("cannot go on with the record {file}: {why}; record to another file"))
        };
        let mut old = ::csv::ReaderBuilder::new()
            .delimiter(self.delimiter)
            .from_path(&self.path)
            .map_err(|error| refuse(&error))?;
        let headings = self.places.iter().flat_map(|place| &place.leaves).map(Leaf::heading);
        if *old.headers().map_err(|error| refuse(&error))?
            != Vec::from_iter(["step".to_owned()].into_iter().chain(headings))
        {
            return Err(refuse(&"its columns are not those that are being recorded"));
        }
        let (mut row, mut last) = (::csv::ByteRecord::new(), 0);
        while old.read_byte_record(&mut row).map_err(|error| refuse(&error))? {
            let number = str::from_utf8(&row[0]).ok().and_then(|number| number.parse().ok());
            last = number.ok_or_else(|| refuse(&format_args!("the row after step {last} has no step")))?;
            if last <= step {
                self.writer.copy(&row).map_err(|error| cannot_write(&self.path, error))?;
            }
        }
        Ok(match last.cmp(&step) {
            Ordering::Less => {
                Some(format!("{file} ends at step {last}, so it will lack the steps from there to {step}"))
            }
            Ordering::Equal => None,
            Ordering::Greater => {
                Some(format!("{file} goes on to step {last}; its rows after step {step} will be replaced"))
            }
        })
    }

    /// Whether this run has added a row.
    pub fn has_new_rows(&self) -> bool {
        self.has_new_rows
    }

    /// Adds a row for each of the last `steps` steps.
    pub fn take(&mut self, simulation: &mut Simulation, steps: u32) -> Result<()> {
        let values: Vec<_> =
            self.places.iter_mut().map(|place| place.values(simulation, steps)).collect::<Result<_>>()?;
        let first = simulation.steps_u64()? as i64 - i64::from(steps) + 1;
        for (index, step) in (0..steps as usize).zip(first..) {
            let mut cells = vec![Cell::Integer(step)];
            for (place, values) in self.places.iter().zip(&values) {
                place.add_cells(values.get(index), &mut cells);
            }
            self.has_new_rows = true;
            self.writer.row(cells.into_iter()).map_err(|error| cannot_write(&self.path, error))?;
        }
        Ok(())
    }

    /// Puts the file in its place, and gives a warning for each place that never had a value.
    pub fn finish(self) -> Result<Vec<String>> {
        self.writer.finish().and_then(Replacement::commit).map_err(|error| cannot_write(&self.path, error))?;
        let warning =
            |place: Recorded| Some(format!("`{}` had no value at any step: {}", place.place.name, place.never_found?));
        Ok(self.places.into_iter().filter(|place| !place.is_found).filter_map(warning).collect())
    }
}

impl Recorded {
    fn new(program: &Checked, place: &Located) -> Result<Self> {
        let name = &place.name;
        let leaves = match place.table.map(|table| &program.tables[table]) {
            None => leaves(program, name, place.ty),
            Some(table) if table.capacity as usize * program.leaves(place.ty).len() >= MOST_COLUMNS => {
                let advice = "record one of its rows, or a global that sums it up";
                return Err(usage(format!("`{name}` needs more than {MOST_COLUMNS} columns to record; {advice}")));
            }
            Some(table) => {
                let in_row = |row| format!("{}[{row}]{}", table.name, &name[table.name.len()..]);
                (0..table.capacity).flat_map(|row| leaves(program, &in_row(row), place.ty)).collect()
            }
        };
        Ok(Self { place: place.clone(), leaves, never_found: None, is_found: false })
    }

    /// There is none while a row that the place names is missing.
    fn values(&mut self, simulation: &mut Simulation, steps: u32) -> Result<Vec<Value>> {
        if self.never_found.is_some() && Transfer::new(simulation)?.lacks_key(&self.place)? {
            return Ok(Vec::new());
        }
        let values = if steps == 1 {
            simulation.get(&self.place.name).map(|it| vec![it])
        } else {
            simulation.history(&self.place.name, steps)
        };
        self.is_found |= values.is_ok();
        values.or_else(|error| {
            self.never_found = Some(error.to_string());
            if error.kind() == ErrorKind::Usage { Ok(Vec::new()) } else { Err(error) }
        })
    }

    fn add_cells<'v>(&self, value: Option<&'v Value>, cells: &mut Vec<Cell<'v>>) {
        let first = cells.len();
        value.inspect(|value| flatten(value, cells));
        cells.resize(first + self.leaves.len(), Cell::Missing);
        for (cell, leaf) in cells[first..].iter_mut().zip(&self.leaves) {
            if let (Cell::Text(not_finite), Type::Float(_) | Type::Double(_)) = (*cell, leaf.scalar) {
                *cell = Cell::Float(not_finite.parse().unwrap_or(f64::NAN));
            }
        }
    }
}

fn flatten<'v>(value: &'v Value, cells: &mut Vec<Cell<'v>>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| flatten(item, cells)),
        Value::Object(entries) => entries.values().for_each(|item| flatten(item, cells)),
        _ => cells.extend(json::cell(value)),
    }
}

/// A device keeps only globals, and a relation only as a position, whose key it may not have later.
fn is_kept_by_device(program: &Checked, place: &Located) -> bool {
    let needs_key = |scalar| matches!(scalar, Type::Relation(table) if key_field(program, table).is_some());
    place.table.is_none() && place.offset.is_some() && !program.scalars(place.ty).into_iter().any(needs_key)
}
