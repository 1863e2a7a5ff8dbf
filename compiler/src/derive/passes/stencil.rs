//! Sends to cells at constant offsets, as a pass in which each cell gathers from those that would send to it.

use std::collections::BTreeMap;

use super::collect::Destination;
use crate::derive::build::Builder;
use crate::derive::control::Totals;
use crate::derive::graph::*;
use crate::program::{Axis, Binary, Boundary, TableId};

/// Each cell this near a wall gathers from a mirror image of its own, so a longer offset stays a send.
const FARTHEST_MIRRORED: u32 = 4;

/// A cell works out again what each sender would send, if that takes at most this many steps in all.
const MOST_REPEATED: usize = 4000;

pub(super) struct Stencil {
    /// The row of the steps that give the terms.
    row: Value,
    /// What is sent, by offset.
    terms: BTreeMap<Vec<i32>, Vec<Term>>,
}

struct Term {
    to: Strand,
    value: Value,
    /// Where the senders have left it, unless it is to be worked out again.
    kept: Option<Strand>,
}

/// The offsets along one axis from a cell to those that reach it by moving `by`. One that is reached through a wall
/// comes with the only coordinate for which it holds.
fn senders(axis: Axis, by: i32) -> Vec<(i32, Option<i32>)> {
    let (size, mut found) = (axis.size as i32, vec![(-by, None)]);
    if axis.sides[usize::from(by > 0)] == Boundary::Wall {
        found.extend((0..by.abs()).map(|depth| match by > 0 {
            true => (1 + 2 * depth - by, Some(size - 1 - depth)),
            false => (-1 - 2 * depth - by, Some(depth)),
        }));
    }
    found
}

impl Builder<'_> {
    /// Whether a send to these offsets from a row of `table` can be gathered.
    pub(super) fn is_stencil(&self, table: TableId, offsets: &[Value]) -> bool {
        self.axes(table).iter().zip(offsets).all(|(axis, &offset)| {
            let farthest = if axis.has(Boundary::Wall) { axis.size.min(FARTHEST_MIRRORED) } else { axis.size };
            self.known(offset).is_some_and(|by| by.unsigned_abs() <= farthest)
        })
    }

    /// Whether a spot lies inside on each axis that does not wrap.
    pub(super) fn is_inside(&mut self, spot: &[Value]) -> Value {
        let mut inside = self.boolean(true);
        for (along, axis) in (0..).zip(self.axes(self.table_of(spot[0])).to_vec()) {
            let by = self.known(spot[1 + along as usize]);
            let (from_below, from_above) = (by.is_none_or(|by| by < 0), by.is_none_or(|by| by > 0));
            for (may_leave, order, edge) in
                [(from_below, Binary::GreaterEqual, 0), (from_above, Binary::Less, axis.size)]
            {
                if may_leave && !axis.wraps() {
                    let coordinate = self.coordinate(spot, along);
                    let holds = self.binary_with(order, coordinate, edge.into());
                    inside = self.and(inside, holds);
                }
            }
        }
        inside
    }

    /// Ends the senders' pass, whose row is `row`, by keeping what is too much work for each receiver to repeat.
    pub(super) fn begin_stencil(&mut self, body: &Block, row: Value, near: Totals<Destination>) -> Stencil {
        let (table, mut terms) = (self.table_of(row), BTreeMap::<Vec<_>, Vec<_>>::new());
        for ((to, spot), value) in near {
            let offsets = spot[1..].iter().filter_map(|&offset| self.known(offset)).collect();
            terms.entry(offsets).or_default().push(Term { to, value, kept: None });
        }
        let ways = |offsets: &Vec<i32>| -> usize {
            self.axes(table).iter().zip(offsets).map(|(&axis, &by)| senders(axis, by).len()).product()
        };
        let (ways, mut steps) = (terms.keys().map(ways).sum::<usize>(), 0);
        let mut is_long = |step: &Step| {
            steps += ways;
            steps > MOST_REPEATED || matches!(step.kind, Kind::Fold(_) | Kind::Loop | Kind::Send(_))
        };
        if body.steps.iter().any(|step| step.contains(&mut is_long)) {
            terms.values_mut().flatten().for_each(|term| term.kept = Some(self.keep("sent", table, term.value)));
        }
        Stencil { row: body.parameters[0], terms }
    }

    pub(super) fn gather(&mut self, stencil: &Stencil) {
        let table = self.table_of(stencil.row);
        let (row, mut totals) = (self.open_rows(Some(table)), Totals::new());
        for (offsets, terms) in &stencil.terms {
            for (spot, sends) in self.all_senders(row, offsets) {
                let zeros = terms.iter().map(|term| self.zero(self.ty(term.value))).collect();
                let received = self.when(sends, zeros, |this| {
                    let stretch = this.begin();
                    let sender = this.apply(Op::Relation { inside: true }, &spot, this.ty(row));
                    this.rename(&[stencil.row], &[sender]);
                    let value = |term: &Term| match term.kept {
                        Some(strand) => this.load(strand, &spot, this.ty(term.value)),
                        None => this.fetch(term.value),
                    };
                    let values = terms.iter().map(value).collect();
                    this.end(stretch);
                    values
                });
                terms.iter().zip(received).for_each(|(term, value)| self.add_to(&mut totals, term.to, value));
            }
        }
        self.add_to_own_row(row, totals);
        let block = self.close(&[]);
        self.push(Kind::Pass(Some(table)), &[], vec![block], &[]);
    }

    /// Each spot from which these offsets may lead to `row`, with whether they do.
    fn all_senders(&mut self, row: Value, offsets: &[i32]) -> Vec<(Vec<Value>, Value)> {
        let own = self.spot(row);
        let mut found = vec![(own.clone(), self.boolean(true))];
        for ((along, axis), &by) in (0..).zip(self.axes(self.table_of(row)).to_vec()).zip(offsets) {
            for (earlier, holds) in std::mem::take(&mut found) {
                for (offset, only) in senders(axis, by) {
                    let (mut spot, mut holds) = (earlier.clone(), holds);
                    spot[1 + along as usize] = self.integer(offset);
                    if let Some(only) = only {
                        let coordinate = self.coordinate(&own, along);
                        let is_there = self.binary_with(Binary::Equal, coordinate, only.into());
                        holds = self.and(holds, is_there);
                    }
                    found.push((spot, holds));
                }
            }
        }
        for (spot, holds) in &mut found {
            let inside = self.is_inside(spot);
            *holds = self.and(*holds, inside);
        }
        found
    }
}
