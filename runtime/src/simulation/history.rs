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
}

impl Recorded {
    /// Adds the words of `places` to those that the engine is to record.
    pub(super) fn new(program: &Program, places: &[String], words: &mut Vec<GlobalWord>) -> Result<Self> {
        for place in places {
            words.extend(global_words(program, &Place::parse(program, place)?)?);
        }
        Ok(Self { words: words.clone(), since: 0 })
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
        let position = |word: &GlobalWord| self.recorded.words.iter().position(|recorded| recorded == word);
        let positions: Option<Vec<_>> = global_words(&self.program, &place)?.iter().map(position).collect();
        let positions = positions.ok_or_else(|| Error::usage(format!("`{}` is not recorded", place.name)))?;
        self.wait()?;
        let end = self.steps_u64()?;
        let count = u64::from(steps.min(HISTORY)).min(end.saturating_sub(self.recorded.since));
        let kept = if count == 0 { Vec::new() } else { self.engine.history(end - count..end)? };
        let each_step = kept.chunks(self.recorded.words.len().max(1));
        let words: Vec<u32> = each_step.flat_map(|step| positions.iter().map(|&position| step[position])).collect();
        let decoder = Decoder::without_keys(&self.program, self.texts.list());
        Ok(decoder.values(place.ty, count as usize, &words))
    }
}
