//! The upper levels of a pass's folds, which one workgroup finishes just before it runs the scalar code after them.

use lusine_syntax::Span;

use super::Limits;
use crate::flow::{ColumnId, Fold, RUN, Value};

/// Past this many words of partial results, another pass is quicker than one workgroup.
const MOST_WORDS: u64 = 32_768;
/// The same, if neighbouring threads would not read neighbouring words.
const MOST_UNTRANSPOSED_WORDS: u64 = 8192;
/// With more workgroup memory than this, fewer workgroups of a pass would run at once.
const MOST_POOLED_WORDS: u32 = 4608;

#[derive(Clone, Debug)]
pub struct Totals {
    pub folds: Vec<Fold>,
    /// For each fold, a column for each of its values, which holds the first level.
    pub columns: Vec<Vec<ColumnId>>,
    /// Each has an entry for every run of the one before. The last is a single run.
    pub levels: Vec<Level>,
    /// The source statements behind the pass that began them.
    pub origins: Vec<Span>,
}

/// So many lists of partial results, each of which is folded in runs of 16.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub length: u32,
    pub lists: u32,
    /// Whether the first entries of all the runs lie together, then the second ones, and so on.
    pub transposed: bool,
}

impl Level {
    pub fn runs_in_list(self) -> u32 {
        self.length.div_ceil(RUN)
    }

    pub fn runs(self) -> u32 {
        self.runs_in_list() * self.lists
    }

    /// The entries in the longest run.
    pub fn width(self) -> u32 {
        self.length.min(RUN)
    }

    /// How far apart the entries of a transposed run are: an odd number, which keeps them in different banks.
    pub fn stride(self) -> u32 {
        self.runs() | 1
    }

    /// The words that one value of a fold takes.
    pub fn words(self) -> u32 {
        if self.transposed { self.width() * self.stride() } else { self.length * self.lists }
    }
}

/// The levels by which one workgroup can finish `folds`, if it can. Their partial results are in lists of `lengths[0]`,
/// which are in lists of `lengths[1]`, and so on.
pub fn levels(folds: &[Fold], lengths: &[u32], transposed: bool, limits: &Limits) -> Option<Vec<Level>> {
    let mut levels = Vec::new();
    for (axis, mut length) in lengths.iter().copied().enumerate() {
        while length > 1 {
            let lists = lengths[axis + 1..].iter().product();
            levels.push(Level { length, lists, transposed: transposed || !levels.is_empty() });
            length = length.div_ceil(RUN);
        }
    }
    let Some((first, pooled)) = levels.split_first().filter(|(_, pooled)| !pooled.is_empty()) else {
        return Some(vec![Level { length: lengths.iter().product(), lists: 1, transposed: false }]);
    };
    let values: u64 = folds.iter().map(|fold| fold.values.len() as u64).sum();
    let entries = u64::from(first.length) * u64::from(first.lists);
    let room = MOST_POOLED_WORDS.min(limits.workgroup_bytes / 8);
    let fits = values * entries <= if transposed { MOST_WORDS } else { MOST_UNTRANSPOSED_WORDS }
        && values * pooled.iter().map(|level| u64::from(level.words())).sum::<u64>() <= room.into();
    fits.then_some(levels)
}

impl Totals {
    pub fn results(&self) -> impl Iterator<Item = Value> {
        self.folds.iter().flat_map(|fold| fold.results.iter().copied())
    }

    /// Whether one thread does it all.
    pub fn is_serial(&self) -> bool {
        self.levels.len() == 1
    }
}
