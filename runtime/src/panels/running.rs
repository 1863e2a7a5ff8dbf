//! One simulation as pages see it: what it last held, its recent history, and the writes that it takes.

use std::collections::VecDeque;

use lusine_compiler::HISTORY;
use lusine_compiler::interpret::float::clean;
use lusine_compiler::program::{GlobalWord, NONE, TableId, Type};

use super::description::Description;
use super::observe::{Look, Observation, Recent};
use super::protocol::{Word, Write};
use super::reads::{Checked, row_scalars};
use super::staging::Stage;
use crate::{Error, Result, Simulation};

pub(super) struct Running {
    pub simulation: Simulation,
    pub description: Description,
    /// The last look, without its history and results.
    pub seen: Observation,
    /// The recorded words of the steps that lead up to it.
    history: VecDeque<u32>,
    /// Words to set back to zero after the next step.
    pulses: Vec<Target>,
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
            pulses: Vec::new(),
            stage: Stage::default(),
        })
    }

    /// The most steps to take before the next look.
    pub fn most_steps(&self) -> u32 {
        match self.pulses.is_empty() {
            false => 1,
            true if self.description.remembered > HISTORY => HISTORY,
            true => u32::MAX,
        }
    }

    pub fn step(&mut self, steps: u32) -> Result<()> {
        self.simulation.submit(steps)?;
        self.end_pulses()
    }

    pub fn end_pulses(&mut self) -> Result<()> {
        std::mem::take(&mut self.pulses).into_iter().try_for_each(|target| self.store(target, 0))
    }

    pub fn look(&mut self, reads: &[Checked]) -> Result<Look> {
        let recent = Recent { since: self.seen.progress.steps, most: self.description.remembered };
        Ok(Look::begin(&mut self.simulation, &mut self.stage, recent, reads)?)
    }

    /// Keeps what a look found, and gives back the results of its reads.
    pub fn note(&mut self, mut observation: Observation) -> Vec<Vec<u32>> {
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

    /// Writes all the words, or if one is not valid where it would go, none.
    pub fn write(&mut self, write: &Write) -> Result<()> {
        let targets = self.targets(write)?;
        let words = targets.iter().zip(&write.words).map(|(&(_, ty), word)| self.valid(ty, word));
        let words: Vec<u32> = words.collect::<Result<_>>()?;
        for ((target, ty), word) in targets.into_iter().zip(words) {
            self.store(target, word)?;
            if write.pulse && ty == Type::Bool && write.table.is_none() {
                self.pulses.push(target);
            }
        }
        Ok(())
    }

    fn targets(&mut self, write: &Write) -> Result<Vec<(Target, Type)>> {
        let program = self.simulation.program.clone();
        let nowhere = || Error::usage("there is no such place");
        let all: Vec<(Target, Type)> = match write.table {
            None => (program.globals.iter())
                .flat_map(|(global, declared)| {
                    (0..)
                        .map(move |offset| Target::Global(GlobalWord { global, offset }))
                        .zip(program.scalars(declared.ty))
                })
                .collect(),
            Some(table) => {
                let table = program.tables.handles().nth(table as usize).ok_or_else(nowhere)?;
                let (declared, row) = (&program.tables[table], write.row);
                if row >= self.simulation.engine.row_count(table)? {
                    return Err(Error::usage(format!("`{}` has no row {row}", declared.name)));
                }
                let key = declared.key.map(|key| program.structs[declared.row].fields[key as usize].offset);
                if key.and_then(|key| key.checked_sub(write.offset)).is_some_and(|at| (at as usize) < write.words.len())
                {
                    return Err(Error::usage("a key cannot be changed"));
                }
                (0..).map(|offset| Target::Cell { table, row, offset }).zip(row_scalars(&program, table)).collect()
            }
        };
        let wanted = all.get(write.offset as usize..).and_then(|rest| rest.get(..write.words.len()));
        wanted.map(<[_]>::to_vec).ok_or_else(nowhere)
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
