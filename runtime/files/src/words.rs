//! The words of a table or a column on their way out, a run of rows at a time.

use std::borrow::Cow;
use std::io;
use std::ops::Range;

use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, pieces};

use crate::target::Target;

pub(crate) struct Words<'a, 's> {
    pub target: &'a Target,
    pub rows: u64,
    holder: Holder<'a, 's>,
}

enum Holder<'a, 's> {
    /// All rows, one after another.
    Copy(&'a [u32]),
    Simulation(&'a mut Transfer<'s>),
}

impl<'a, 's> Words<'a, 's> {
    pub fn of_copy(target: &'a Target, words: &'a [u32], rows: u64) -> Self {
        Self { target, rows, holder: Holder::Copy(words) }
    }

    pub fn of_simulation(target: &'a Target, state: &'a mut Transfer<'s>) -> Result<Self> {
        Ok(Self { target, rows: state.count(&target.place)?, holder: Holder::Simulation(state) })
    }

    /// Whether no more than a piece is at hand at once.
    pub fn is_in_pieces(&self) -> bool {
        matches!(self.holder, Holder::Simulation(_))
    }

    /// Some `words` of the value in each of some rows.
    pub fn read(&mut self, words: Range<u32>, rows: Range<u64>) -> io::Result<Cow<'a, [u32]>> {
        let width = self.target.width();
        Ok(match self.holder {
            Holder::Simulation(ref mut state) => {
                state.read_piece(&self.target.place, words, rows).map_err(io::Error::other)?.into()
            }
            Holder::Copy(all) => match &all[rows.start as usize * width..rows.end as usize * width] {
                rows if words.len() == width => rows.into(),
                rows => {
                    rows.chunks(width).flat_map(|row| &row[words.start as usize..words.end as usize]).copied().collect()
                }
            },
        })
    }

    /// Hands over the whole values of all rows, in order.
    pub fn each_piece(&mut self, mut take: impl FnMut(&[u32]) -> io::Result<()>) -> io::Result<()> {
        let width = self.target.width();
        pieces(self.rows, width).try_for_each(|rows| take(&self.read(0..width as u32, rows)?))
    }
}
