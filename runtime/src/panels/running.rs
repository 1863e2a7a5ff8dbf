//! One simulation as pages see it: what it last held, its recent history, and the writes that it takes.

use std::collections::{HashMap, VecDeque};

use lusine_compiler::HISTORY;
use lusine_compiler::interpret::float::clean;
use lusine_compiler::program::{GlobalWord, NONE, Precision, TableId, Type};

use super::description::Description;
use super::edit::Edit;
use super::observe::{Look, Observation, Recent};
use super::pins::pin_of;
use super::protocol::{KeyChange, PageId, Word, Write};
use super::reads::{Checked, row_scalars};
use super::results::Results;
use super::staging::Stage;
use super::steering::{Sample, Steering};
use crate::cleaning::Cleaning;
use crate::json::key_field;
use crate::{Error, Result, Simulation};

pub(super) struct Running {
    pub simulation: Simulation,
    pub description: Description,
    /// The last look, without its history and results.
    pub seen: Observation,
    /// The recorded words of the steps that lead up to it.
    history: VecDeque<u32>,
    steering: Steering,
    /// The page that last set each table's pin.
    pinners: HashMap<TableId, PageId>,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Target {
    Global(GlobalWord),
    Cell { table: TableId, row: u32, offset: u32 },
}

impl Running {
    /// `simulation` has started, and records the words that `description` lists.
    pub fn new(mut simulation: Simulation, description: Description) -> Result<Self> {
        let steps = simulation.engine.progress()?.steps;
        let mut seen = Observation::default();
        seen.progress.steps = steps;
        Ok(Self {
            simulation,
            description,
            seen,
            history: VecDeque::new(),
            steering: Steering::default(),
            pinners: HashMap::new(),
            stage: Stage::default(),
        })
    }

    /// Takes over the history of each series that the program had before it was edited.
    pub fn inherit_history(&mut self, old: &mut Self) -> Result<()> {
        let seen = old.look(&[])?.finish(&mut old.simulation)?;
        old.note(seen);
        let edit = Edit { old: &old.simulation.program, new: &self.simulation.program };
        let twins: Vec<_> = old.description.recorded.iter().map(|&word| edit.twin_word(word)).collect();
        let source = |&word: &GlobalWord| twins.iter().position(|&twin| twin == Some(word));
        let sources: Vec<_> = self.description.recorded.iter().map(source).collect();
        let steps = old.history.make_contiguous().chunks(twins.len().max(1));
        self.history = steps.flat_map(|step| sources.iter().map(|source| source.map_or(0, |at| step[at]))).collect();
        let from =
            |source: &Option<usize>| source.map_or(self.seen.progress.steps, |at| old.description.recorded_from[at]);
        self.description.recorded_from = sources.iter().map(from).collect();
        Ok(())
    }

    /// Forgets the history, and has the next look bring it from `step` on.
    pub fn begin_history_at(&mut self, step: u64) {
        self.history.clear();
        (self.seen.progress.steps, self.seen.progress.fault) = (step, None);
    }

    /// The most steps to take before the next look.
    pub fn most_steps(&self) -> u32 {
        match self.steering.is_waiting() {
            true => 1,
            false if self.description.remembered > HISTORY => HISTORY,
            false => u32::MAX,
        }
    }

    pub fn step(&mut self, steps: u32) -> Result<()> {
        self.simulation.submit(steps)?;
        self.steer(Steering::stepped)
    }

    pub fn look(&mut self, reads: &[Checked]) -> Result<Look> {
        let recent = Recent { since: self.seen.progress.steps, most: self.description.remembered };
        Ok(Look::begin(&mut self.simulation, &mut self.stage, recent, reads)?)
    }

    /// Keeps what a look found, and gives back the results of its reads.
    pub fn note(&mut self, mut observation: Observation) -> Results {
        self.history.extend(std::mem::take(&mut observation.history));
        let most = self.description.remembered as usize * self.description.recorded.len();
        self.history.drain(..self.history.len().saturating_sub(most));
        let results = std::mem::take(&mut observation.results);
        self.seen = observation;
        results
    }

    /// The recorded words of the steps from `since` on, as far as they are kept.
    pub fn history_since(&self, since: u64) -> Vec<u32> {
        let steps = self.seen.progress.steps.saturating_sub(since).min(self.description.remembered.into());
        let words = steps as usize * self.description.recorded.len();
        self.history.range(self.history.len().saturating_sub(words)..).copied().collect()
    }

    /// Changes the keys or pointers, and writes them as the next step is to see them.
    pub fn steer(&mut self, change: impl FnOnce(&mut Steering)) -> Result<()> {
        change(&mut self.steering);
        for (offset, words) in self.steering.take_writes() {
            let targets = self.globals(offset, words.len())?;
            targets.into_iter().zip(words).try_for_each(|((target, _), word)| self.store(target, word))?;
        }
        Ok(())
    }

    pub fn key(&mut self, page: PageId, offset: u32, change: KeyChange) -> Result<()> {
        match self.globals(offset, 1)?[0] {
            (_, Type::Bool) => self.steer(|steering| steering.key(page, offset, change)),
            _ => Err(nowhere()),
        }
    }

    pub fn point(&mut self, page: PageId, offset: u32, position: &[Word], buttons: u32) -> Result<()> {
        let is_pointer = self.description.pointers.iter().any(|pointer| pointer.offset == offset);
        // The position is all that comes before the first button.
        let targets = self.globals(offset, position.len() + 1)?;
        if !is_pointer || targets.iter().position(|&(_, ty)| ty == Type::Bool) != Some(position.len()) {
            return Err(nowhere());
        }
        let sample = Sample { position: self.valid_words(&targets, position)?, buttons };
        self.steer(|steering| steering.point(page, offset, sample))
    }

    pub fn pin(&mut self, page: PageId, table: u32, row: u32) -> Result<()> {
        let table = self.table(table)?;
        let global = pin_of(&self.simulation.program, table).ok_or_else(nowhere)?;
        let row = if row < self.simulation.engine.row_count(table)? { row } else { NONE };
        self.pinners.insert(table, page);
        self.store(Target::Global(GlobalWord { global, offset: 0 }), row)
    }

    /// Writes all the words, or if one is not valid where it would go, none.
    pub fn write(&mut self, page: PageId, write: &Write) -> Result<()> {
        let targets = match write.table {
            None => self.globals(write.offset, write.words.len())?,
            Some(table) => self.cells(page, self.table(table)?, write)?,
        };
        let words = self.valid_words(&targets, &write.words)?;
        targets.into_iter().zip(words).try_for_each(|((target, _), word)| self.store(target, word))
    }

    fn table(&self, index: u32) -> Result<TableId> {
        self.simulation.program.tables.handles().nth(index as usize).ok_or_else(nowhere)
    }

    fn globals(&self, offset: u32, count: usize) -> Result<Vec<(Target, Type)>> {
        let program = &self.simulation.program;
        let all = program.globals.iter().flat_map(|(global, declared)| {
            (0..).map(move |offset| Target::Global(GlobalWord { global, offset })).zip(program.scalars(declared.ty))
        });
        stretch(all, offset, count)
    }

    fn cells(&mut self, page: PageId, table: TableId, write: &Write) -> Result<Vec<(Target, Type)>> {
        let row = write.row.map_or_else(|| self.pinned_row(page, table), Ok)?;
        let Simulation { program, engine, .. } = &mut self.simulation;
        if row >= engine.row_count(table)? {
            return Err(Error::usage(format!("`{}` has no row {row}", program.tables[table].name)));
        }
        let key = key_field(program, table).and_then(|key| key.offset.checked_sub(write.offset));
        if key.is_some_and(|at| (at as usize) < write.words.len()) {
            return Err(Error::usage("a key cannot be changed"));
        }
        let all = (0..).map(|offset| Target::Cell { table, row, offset }).zip(row_scalars(program, table));
        stretch(all, write.offset, write.words.len())
    }

    fn pinned_row(&mut self, page: PageId, table: TableId) -> Result<u32> {
        let pin = pin_of(&self.simulation.program, table).ok_or_else(nowhere)?;
        match (self.simulation.engine.read_global(pin)?[0], self.pinners.get(&table)) {
            (NONE, _) | (_, None) => Err(Error::usage("the row has gone")),
            (row, Some(&pinner)) if pinner == page => Ok(row),
            _ => Err(Error::usage("another page has begun to edit this table")),
        }
    }

    fn valid_words(&mut self, targets: &[(Target, Type)], words: &[Word]) -> Result<Vec<u32>> {
        let mut valid = Vec::with_capacity(words.len());
        while let (Some(&(target, ty)), [word, rest @ ..]) = (targets.get(valid.len()), &words[valid.len()..]) {
            match (ty, word, rest) {
                (Type::Double(_), &Word::Bits(low), &[Word::Bits(high), ..]) if !self.is_high_word(target) => {
                    valid.extend(Precision::Double.words(Precision::Double.value(&[low, high])));
                }
                _ => valid.push(self.valid(ty, word)?),
            }
        }
        Ok(valid)
    }

    fn is_high_word(&self, target: Target) -> bool {
        let cleaning = match target {
            Target::Global(word) => Cleaning::of_global(&self.simulation.program, word),
            Target::Cell { table, offset, .. } => Cleaning::of_column(&self.simulation.program, table, offset),
        };
        matches!(cleaning, Cleaning::HighWord)
    }

    fn valid(&mut self, ty: Type, word: &Word) -> Result<u32> {
        let Simulation { program, engine, texts, .. } = &mut self.simulation;
        match (ty, word) {
            (Type::Text, Word::Text(text)) => Ok(texts.word(text)),
            (Type::Float(_), &Word::Bits(bits)) => Ok(clean(f32::from_bits(bits))),
            (Type::Integer, &Word::Bits(bits)) | (Type::Bool, &Word::Bits(bits @ (0 | 1))) => Ok(bits),
            (Type::Enum(id), &Word::Bits(member)) if (member as usize) < program.enums[id].members.len() => Ok(member),
            (Type::Relation(table), &Word::Bits(row)) if row == NONE || row < engine.row_count(table)? => Ok(row),
            _ => Err(Error::usage("the value does not fit its place")),
        }
    }

    fn store(&mut self, target: Target, word: u32) -> Result<()> {
        let engine = &mut self.simulation.engine;
        match target {
            Target::Global(place) => engine.write_global(place, &[word])?,
            Target::Cell { table, row, offset } => engine.write_column(table, offset, row, &[word])?,
        }
        Ok(())
    }
}

/// `count` of `all`, from `offset` on.
fn stretch<T>(all: impl Iterator<Item = T>, offset: u32, count: usize) -> Result<Vec<T>> {
    let found: Vec<_> = all.skip(offset as usize).take(count).collect();
    if found.len() == count { Ok(found) } else { Err(nowhere()) }
}

fn nowhere() -> Error {
    Error::usage("there is no such place")
}
