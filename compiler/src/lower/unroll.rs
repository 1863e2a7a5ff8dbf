//! Which counted loops are written out.
//!
//! A short loop always is. So is one that an index or an offset depends on: in
//! `for (integer q = 0; q < 19; q++) f[q] = at(cells.f[q], -cx[q], -cy[q])`, a counter that stayed a variable would
//! choose each element through 19 selects, and hide that the loop is a stencil. That shows only once the loop has been
//! lowered, so it is noted then, and the routine is lowered again.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::Lowerer;
use crate::flow::{Binary, Op, Value};
use crate::program::ExpressionId;
use crate::settings::Optimisation;

/// A loop of up to this many rounds is short.
const MOST_SHORT_ROUNDS: u32 = 9;
/// The same, for the rounds of nested short loops multiplied.
const MOST_SHORT_COPIES: u32 = 32;
/// The most copies that are made for the sake of constants: of code in rows, and of passes.
const MOST_COPIES: u32 = 1024;
const MOST_COPIES_OF_PASSES: u32 = 32;
/// And so that sends can share a sort: each is then a fold of its own.
const MOST_SENDING_COPIES: u32 = 216;
/// No more rounds are written out in a routine that has taken this much work already.
const MOST_WORK: u32 = 50_000;
/// But a statement that has taken less may go on with those that indexes depend on, until the routine has taken this.
const MOST_WORK_FOR_INDEXES: u32 = 20 * MOST_WORK;
/// A loop round a send costs a sort for each round that stays in it.
const MOST_WORK_IF_SENDING: u32 = 8 * MOST_WORK;

/// A loop is known by its condition.
pub(super) type Loops = BTreeSet<ExpressionId>;

#[derive(Default)]
pub(super) struct Unrolling {
    /// The loops that indexes or offsets depend on.
    pub wanted: Loops,
    /// The counted loops around the code that is being lowered.
    open: Vec<Open>,
    /// Whether that is in a row loop that sends.
    pub sends: bool,
    /// The work that had been taken when the present statement of a procedure began.
    pub work_before: u32,
}

enum Open {
    Short {
        rounds: u32,
    },
    Wanted {
        rounds: u32,
    },
    /// Stays a loop, and gives the names from `first_name` on.
    Rolled {
        condition: ExpressionId,
        rounds: u32,
        first_name: u32,
        of_passes: bool,
    },
}

impl Unrolling {
    pub fn new(wanted: Loops) -> Self {
        Unrolling { wanted, open: vec![], sends: false, work_before: 0 }
    }

    /// How many times over the code here is written out: by short loops, and in all.
    fn copies(&self) -> (u32, u32) {
        self.open.iter().fold((1, 1), |(short, all), open| match open {
            Open::Short { rounds } => (short * rounds, all * rounds),
            Open::Wanted { rounds } => (short, all * rounds),
            Open::Rolled { .. } => (short, all),
        })
    }
}

impl Lowerer<'_> {
    /// Begins a counted loop, and says whether to write it out. One that `leaves` early is never taken as short.
    pub(super) fn open_counted(&mut self, condition: ExpressionId, rounds: u32, leaves: bool) -> bool {
        let ((short, all), of_passes) = (self.unrolling.copies(), self.may_write_state());
        let fits = |most| self.may_unroll() && rounds * all <= most;
        let has_work_left = self.work < MOST_WORK || self.unrolling.sends;
        let is_short = rounds <= MOST_SHORT_ROUNDS && rounds * short <= MOST_SHORT_COPIES && !leaves && !of_passes;
        let most = if of_passes { MOST_COPIES_OF_PASSES } else { MOST_COPIES };
        let open = if rounds <= 1 || (is_short && has_work_left && fits(MOST_COPIES)) {
            Open::Short { rounds: rounds.max(1) }
        } else if self.unrolling.wanted.contains(&condition) && fits(most) {
            Open::Wanted { rounds }
        } else {
            Open::Rolled { condition, rounds, first_name: self.build.flow.names, of_passes }
        };
        let written_out = !matches!(open, Open::Rolled { .. });
        self.unrolling.open.push(open);
        written_out
    }

    pub(super) fn close_counted(&mut self) {
        self.unrolling.open.pop();
    }

    pub(super) fn may_unroll(&self) -> bool {
        let own = self.work - self.unrolling.work_before;
        (self.work < if self.unrolling.sends { MOST_WORK_IF_SENDING } else { MOST_WORK }
            || (self.build.in_rows() && own < MOST_WORK && self.work < MOST_WORK_FOR_INDEXES))
            && self.settings.allows(Optimisation::Unroll)
    }

    /// Notes the loops that keep `index`, or an offset, from being a constant, if nothing else does.
    pub(super) fn prefer_constant(&mut self, index: Value) {
        let (mut pending, mut seen, mut loops) = (vec![index], FxHashSet::default(), Loops::new());
        while let Some(value) = pending.pop() {
            match self.build.definition(value) {
                _ if value.constant().is_some() => {}
                Some(op @ (Op::Unary(..) | Op::Binary(..) | Op::Select(..))) => {
                    pending.extend(op.operands().into_iter().filter(|operand| seen.insert(**operand)));
                }
                Some(_) => return,
                None => match self.loop_that_gives(value) {
                    Some(condition) => _ = loops.insert(condition),
                    None => return,
                },
            }
        }
        self.unrolling.wanted.append(&mut loops);
    }

    /// Notes the loops that keep a send's `coordinate` from being one value plus a constant.
    pub(super) fn prefer_constant_offset(&mut self, coordinate: Value) {
        let rolled = self.unrolling.open.iter().map(|open| match open {
            Open::Rolled { rounds, of_passes: false, .. } => *rounds,
            Open::Rolled { .. } | Open::Short { .. } | Open::Wanted { .. } => 1,
        });
        if rolled.fold(self.unrolling.copies().1, u32::saturating_mul) > MOST_SENDING_COPIES {
            return;
        }
        let (mut terms, mut seen) = (vec![coordinate], FxHashSet::default());
        while let Some(term) = terms.pop() {
            if let Some(Op::Binary(Binary::Add | Binary::Subtract, a, b)) = self.build.definition(term) {
                terms.extend([a, b].into_iter().filter(|part| seen.insert(*part)));
            } else {
                self.prefer_constant(term);
            }
        }
    }

    /// The innermost loop that gives `value`. A loop of passes is not worth writing out for its scalar code.
    fn loop_that_gives(&self, value: Value) -> Option<ExpressionId> {
        let Value::Name(_, name) = value else { return None };
        let (condition, of_passes) = self.unrolling.open.iter().rev().find_map(|open| match *open {
            Open::Rolled { condition, first_name, of_passes, .. } => {
                (first_name <= name).then_some((condition, of_passes))
            }
            Open::Short { .. } | Open::Wanted { .. } => None,
        })?;
        (!of_passes || (self.build.is_uniform(value) && self.build.in_rows())).then_some(condition)
    }
}
