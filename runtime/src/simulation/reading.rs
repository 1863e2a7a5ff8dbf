//! Reading without waiting for the device.

use std::ops::Range;

use lusine_compiler::gpu::Array;
use lusine_compiler::program::{TableId, Type};

use super::arrays::encoding;
use super::encode::Encoder;
use super::words::interleave;
use super::{Check, Element, Simulation};
use crate::cleaning::{Cleaning, cleaned};
use crate::engine::Progress;
use crate::gpu::{Arrived, Readback};
use crate::json::key_field;
use crate::place::{Place, Root};
use crate::{Error, Result};

/// Some of a simulation's state as it was when it was asked for, on its way from the device.
#[must_use]
pub struct Reading<T> {
    step: u64,
    source: Source<T>,
}

enum Source<T> {
    Here(Vec<T>),
    Coming(Box<Readback>, Box<dyn FnOnce(Arrived) -> Result<Vec<T>> + Send + Sync>),
}

/// Which rows of a table a reading gives.
enum Wanted {
    All,
    Position(u32),
    /// The offset of the key, and its word.
    Key(u32, u32),
}

impl<T> Reading<T> {
    /// The number of steps that the simulation has completed in the state that is read.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        match &self.source {
            Source::Here(_) => true,
            Source::Coming(readback, _) => readback.is_ready(),
        }
    }

    /// What was read, or the fault that the steps before the reading met.
    pub fn wait(self) -> Result<Vec<T>> {
        match self.source {
            Source::Here(found) => Ok(found),
            Source::Coming(readback, decode) => decode(readback.finish()?),
        }
    }
}

impl Simulation {
    /// Starts what [`read`](Self::read) does, to be finished while more steps run.
    ///
    /// On a GPU this does not wait for a global, a column, or a field of a row or a cell. A place that is reached
    /// through a relation, and any place on another back end, is read at once.
    pub fn read_later<T: Element>(&mut self, place: &str) -> Result<Reading<T>> {
        let place = self.place(place)?;
        let encoding = encoding::<T>(&self.program, &place, None)?;
        let (program, is_direct) = (self.program.clone(), place.through.is_empty());
        let (ty, width) = (place.ty, program.width(place.ty) as usize);
        let decode = move |words| encoding.decode(words);
        match (self.engine.as_gpu().filter(|_| is_direct), &place.root) {
            (Some(engine), Root::Global(global)) => {
                let first = (engine.plan().layout.globals[global.0 as usize] + place.offset) as usize;
                self.start_reading(&[], move |arrived| {
                    Ok(decode(cleaned(&program, ty, &arrived.state[first..][..width])))
                })
            }
            (Some(_), Root::Table(table)) => self.read_rows_later(&place, *table, Wanted::All, decode),
            (Some(_), Root::Row(table, name)) => {
                let wanted = self.wanted_row(*table, name)?;
                self.read_rows_later(&place, *table, wanted, decode)
            }
            _ => self.read_words(&place).and_then(|words| self.read_now(decode(words))),
        }
    }

    /// Starts what [`checks`](Self::checks) does. On a GPU this does not wait.
    pub fn checks_later(&mut self) -> Result<Reading<Check>> {
        if self.engine.as_gpu().is_none() {
            return self.checks().and_then(|checks| self.read_now(checks));
        }
        let program = self.program.clone();
        self.start_reading(&[], move |arrived| Ok(Check::all(&program, &arrived.progress)))
    }

    /// A reading of what is already at hand.
    pub(super) fn read_now<T>(&mut self, found: Vec<T>) -> Result<Reading<T>> {
        self.wait()?;
        Ok(Reading { step: self.steps_u64()?, source: Source::Here(found) })
    }

    /// Starts to read some runs of rows in the columns at `offsets`, on a GPU. `decode` is given each column's words,
    /// and the table's number of rows.
    pub(super) fn read_columns_later<T>(
        &mut self,
        table: TableId,
        offsets: &[u32],
        rows: &[Range<u32>],
        decode: impl FnOnce(Vec<Vec<u32>>, u32) -> Result<Vec<T>> + Send + Sync + 'static,
    ) -> Result<Reading<T>> {
        let row = Cleaning::of(&self.program, Type::Struct(self.program.tables[table].row));
        let cleanings = Vec::from_iter(offsets.iter().map(|offset| row[*offset as usize]));
        let layout = &self.on_gpu()?.plan().layout.tables[table.0 as usize];
        let runs = |offset: &u32| {
            let array = layout.columns[*offset as usize].array;
            rows.iter().map(|run| (Array { offset: array.offset + run.start, ..array }, run.len() as u32)).collect()
        };
        let (columns, count): (Vec<_>, _) = (offsets.iter().map(runs).collect(), layout.count as usize);
        self.start_reading(&columns, move |Arrived { mut columns, state, .. }| {
            for (column, cleaning) in columns.iter_mut().zip(cleanings) {
                column.iter_mut().for_each(|word| *word = cleaning.apply(*word));
            }
            decode(columns, state[count])
        })
    }

    /// A row that the program may insert or erase is looked for only when the reading has arrived.
    fn wanted_row(&mut self, table: TableId, name: &str) -> Result<Wanted> {
        let (program, mut word) = (self.program.clone(), [0]);
        let unseen = match key_field(&program, table) {
            _ if self.knows_rows(table) => None,
            Some(key) => {
                let encoded = Encoder::new(self).encode(key.ty, &name.into(), &mut word);
                encoded.ok().map(|()| Wanted::Key(key.offset, word[0]))
            }
            None => name.parse().ok().filter(|row| *row < program.tables[table].capacity).map(Wanted::Position),
        };
        unseen
            .map_or_else(|| self.await_rows(table).and_then(|()| self.find_row(table, name)).map(Wanted::Position), Ok)
    }

    fn read_rows_later<T>(
        &mut self,
        place: &Place,
        table: TableId,
        wanted: Wanted,
        decode: impl FnOnce(Vec<u32>) -> Vec<T> + Send + Sync + 'static,
    ) -> Result<Reading<T>> {
        let (width, declared) = (self.program.width(place.ty), &self.program.tables[table]);
        let mut offsets = Vec::from_iter(place.offset..place.offset + width);
        let span = if let Wanted::Position(row) = wanted { row..row + 1 } else { 0..declared.capacity };
        offsets.extend(if let Wanted::Key(offset, _) = wanted { Some(offset) } else { None });
        let missing = format!("`{}` is in no row of `{}`", place.name, declared.name);
        self.read_columns_later(table, &offsets, &[span], move |columns, count| {
            let found = match wanted {
                Wanted::All => Some(0..count as usize),
                Wanted::Position(row) => (row < count).then_some(0..1),
                Wanted::Key(_, key) => {
                    let mut keys = columns[width as usize].iter().take(count as usize);
                    keys.position(|word| *word == key).map(|row| row..row + 1)
                }
            };
            let rows = found.ok_or_else(|| Error::usage(missing))?;
            interleave(0..width, |word| Ok(columns[word as usize][rows.clone()].to_vec())).map(decode)
        })
    }

    fn start_reading<T>(
        &mut self,
        columns: &[Vec<(Array, u32)>],
        decode: impl FnOnce(Arrived) -> Result<Vec<T>> + Send + Sync + 'static,
    ) -> Result<Reading<T>> {
        let (program, era) = (self.program.clone(), self.engine.era());
        let engine = self.on_gpu()?;
        let step = era.in_full(Progress { steps: engine.steps_given, ..Progress::default() }).steps;
        let unless_faulty = move |arrived: Arrived| match era.in_full(arrived.progress) {
            Progress { fault: Some(fault), .. } => Err(Error::from_fault(&fault, &program)),
            progress => decode(Arrived { progress, ..arrived }),
        };
        Ok(Reading { step, source: Source::Coming(Readback::start(engine, columns)?.into(), Box::new(unless_faulty)) })
    }
}
