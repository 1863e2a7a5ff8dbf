//! The values that recorded places had at the end of each step.

use lusine_compiler::HISTORY;
use lusine_compiler::program::{GlobalWord, Program};
use serde_json::Value;

use super::Simulation;
use crate::json::Decoder;
use crate::place::{Place, Root};
use crate::{Error, Result};

/// What the engine records.
pub(crate) struct Recorded {
    words: Vec<GlobalWord>,
    /// The first step that this simulation ran itself, which is later than 0 after resuming.
    pub since: u64,
    /// Some words' values at the steps just before that, if it has taken the place of another simulation.
    earlier: Vec<(GlobalWord, Vec<u32>)>,
}

impl Recorded {
    /// Adds the words of `places` to those that the engine is to record.
    pub(super) fn new(program: &Program, places: &[String], words: &mut Vec<GlobalWord>) -> Result<Self> {
        for place in places {
            words.extend(global_words(program, &Place::parse(program, place)?)?);
        }
        Ok(Self { words: words.clone(), since: 0, earlier: Vec::new() })
    }

    /// Forgets the steps before `step`.
    pub fn begin_at(&mut self, step: u64) {
        (self.since, self.earlier) = (step, Vec::new());
    }
}

pub(crate) fn global_words(program: &Program, place: &Place) -> Result<Vec<GlobalWord>> {
    match place.root {
        Root::Global(global) if place.through.is_empty() => Ok((place.offset..)
            .take(program.width(place.ty) as usize)
            .map(|offset| GlobalWord { global, offset })
            .collect()),
        _ => Err(Error::usage(format!("`{}` has no history: only a global or a part of one is recorded", place.name))),
    }
}

impl Simulation {
    /// The most steps that [`history`](Self::history) reaches back.
    pub const HISTORY: u32 = HISTORY;

    /// The values of a place given to [`Options::record`](crate::Options::record), or of a part of one, at the end of
    /// each of the last `steps` steps, the oldest first. There are fewer if fewer steps have run or are kept.
    ///
    /// They are as [`get`](Self::get) gives them, but a relation is the position that its row had then.
    pub fn history(&mut self, place: &str, steps: u32) -> Result<Vec<Value>> {
        let place = self.place(place)?;
        let columns = global_words(&self.program, &place)?;
        if !columns.iter().all(|word| self.recorded.words.contains(word)) {
            return Err(Error::usage(format!("`{}` is not recorded", place.name)));
        }
        let columns = self.word_histories(&columns, steps)?;
        let count = columns.iter().map(Vec::len).min().unwrap_or(0);
        let last = |column: &Vec<u32>, step| column[column.len() - count + step];
        let words = Vec::from_iter((0..count).flat_map(|step| columns.iter().map(move |column| last(column, step))));
        Ok(Decoder::without_keys(&self.program, self.texts.list()).values(place.ty, count, &words))
    }

    /// Takes over the history of a simulation of the same program, from whose state this one has begun.
    pub(crate) fn inherit_history(&mut self, old: &mut Self) -> Result<()> {
        let words = old.recorded.words.clone();
        let histories = old.word_histories(&words, HISTORY)?;
        self.recorded.earlier = words.into_iter().zip(histories).collect();
        Ok(())
    }

    /// For each of some recorded words, its values at the end of as many of the last `steps` steps as are kept.
    fn word_histories(&mut self, words: &[GlobalWord], steps: u32) -> Result<Vec<Vec<u32>>> {
        self.wait()?;
        let (end, steps) = (self.steps_u64()?, steps.min(HISTORY) as usize);
        let own = (steps as u64).min(end.saturating_sub(self.recorded.since));
        let kept = if own == 0 || words.is_empty() { Vec::new() } else { self.engine.history(end - own..end)? };
        let Recorded { words: recorded, earlier, .. } = &self.recorded;
        let history = |word: &GlobalWord| {
            let earlier = earlier.iter().find(|(other, _)| other == word).map_or(&[][..], |(_, values)| values);
            let earlier = &earlier[earlier.len().saturating_sub(steps - own as usize)..];
            let position = recorded.iter().position(|other| other == word).expect("the word is recorded");
            earlier.iter().chain(kept.iter().skip(position).step_by(recorded.len())).copied().collect()
        };
        Ok(words.iter().map(history).collect())
    }
}
