//! How code wears a halo away.
//!
//! A part computes its halo along with its own cells. A cell that reads `n` planes off is right only if those are, so
//! what a stencil stores is right for `n` planes fewer. The planes that are right are a column's *depth*.

use std::collections::BTreeMap;

use crate::flow::ColumnId;
use crate::program::TableId;

/// What a stretch of code needs of the depths before it, and what it leaves.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// The depth that each source must have, for a part's own cells to come out right.
    pub needs: BTreeMap<Source, u32>,
    pub leaves: BTreeMap<ColumnId, Origin>,
}

/// Something that has a depth before the code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Column(ColumnId),
    /// The coordinates of the cells that a part holds, which are right through the whole halo and no further.
    Cells(TableId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The depth is 0.
    Spent,
    /// The depth is the least of what these had before the code, each less so many planes.
    From(BTreeMap<Source, u32>),
}

impl Origin {
    /// The shallower of the two.
    fn and(self, other: Origin) -> Origin {
        let (Origin::From(mut all), Origin::From(more)) = (self, other) else { return Origin::Spent };
        deepen(&mut all, &more);
        Origin::From(all)
    }
}

fn deepen(all: &mut BTreeMap<Source, u32>, more: &BTreeMap<Source, u32>) {
    for (&source, &planes) in more {
        all.entry(source).and_modify(|most| *most = planes.max(*most)).or_insert(planes);
    }
}

impl Reach {
    /// Adds a pass that reads so many planes off, and that computes the halo of `wide`, if any. It fails if the pass reads the
    /// halo of a column that has none left.
    pub(super) fn pass(
        mut self,
        reads: &BTreeMap<ColumnId, u32>,
        stores: impl IntoIterator<Item = ColumnId>,
        wide: Option<TableId>,
    ) -> Option<Reach> {
        let mut stored = wide.map_or(Origin::Spent, |table| Origin::From([(Source::Cells(table), 0)].into()));
        for (&column, &planes) in reads {
            let mut origin = self.origin(column);
            match &mut origin {
                Origin::Spent if planes > 0 => return None,
                Origin::Spent => {}
                Origin::From(sources) => {
                    sources.values_mut().for_each(|lost| *lost = lost.saturating_add(planes));
                    deepen(&mut self.needs, sources);
                }
            }
            stored = stored.and(origin);
        }
        self.leaves.extend(stores.into_iter().map(|column| (column, stored.clone())));
        Some(self)
    }

    /// What holds if the code was this or `other`.
    pub(super) fn or(mut self, other: &Reach) -> Reach {
        deepen(&mut self.needs, &other.needs);
        let columns: Vec<ColumnId> = self.leaves.keys().chain(other.leaves.keys()).copied().collect();
        for column in columns {
            self.leaves.insert(column, self.origin(column).and(other.origin(column)));
        }
        self
    }

    fn origin(&self, column: ColumnId) -> Origin {
        self.leaves.get(&column).cloned().unwrap_or_else(|| Origin::From([(Source::Column(column), 0)].into()))
    }

    pub(super) fn widest(&self) -> u32 {
        self.needs.values().copied().max().unwrap_or(0)
    }

    /// Whether, with wide enough halos, the code can run several times on one exchange.
    pub fn can_repeat(&self) -> bool {
        !self
            .needs
            .keys()
            .any(|source| matches!(source, Source::Column(column) if self.origin(*column) == Origin::Spent))
    }
}
