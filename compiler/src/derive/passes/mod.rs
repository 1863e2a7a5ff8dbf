//! Makes row loops of the folds that send, so that a row writes only itself wherever that can be arranged.
//!
//! | A send to | Becomes |
//! |---|---|
//! | a row that does not depend on the fold's | a sum, which is sent once |
//! | the row itself | an assignment |
//! | a cell at a constant offset | a [`stencil`] that gathers from the opposite offset |
//! | the row of an inner fold | a [`nested`] fold the other way round, in a row loop over the inner table |
//! | the row of a fold inside that one | the same, once the two have been [`exchange`]d |
//! | any other row | a send |
//!
//! Each pass is written from the steps of the fold, with only some of their sends. Pruning drops what that leaves unused.

mod collect;
mod exchange;
mod nested;
mod stencil;

use std::rc::Rc;

use self::collect::{Destination, Fate};
use self::nested::Outer;
use super::build::Builder;
use super::control::Totals;
use super::graph::*;
use crate::deep;
use crate::program::{Binary, BuiltIn, TableId};

/// A copy of `block` in which only [`Kind::Pass`]es, and steps outside all rows, write columns.
pub(super) fn arrange(build: &mut Builder, block: &Block) -> Block {
    build.copy_block(block, false, &mut Builder::arrange_all)
}

impl Builder<'_> {
    fn arrange_all(&mut self, steps: &[Rc<Step>]) {
        for step in steps {
            deep(|| match step.kind {
                Kind::Fold(folding) if step.sends => self.arrange_fold(folding, step),
                _ if step.sends => self.copy_with(step, &mut Self::arrange_all),
                _ => self.copy(step),
            });
        }
    }

    /// A fold that sends, outside all rows.
    fn arrange_fold(&mut self, folding: Folding, fold: &Step) {
        self.span = fold.span;
        self.sum_and_send_once(fold);
        let (row, table) = (fold.blocks[VALUE].parameters[0], folding.table);
        let fate = |this: &Self, send: &Step| match send.target() {
            _ if this.inner_scopes(send, fold).is_empty() => Fate::Dropped,
            [base, offsets @ ..] if *base == row && table.is_some_and(|it| this.is_stencil(it, offsets)) => {
                Fate::Summed
            }
            _ => Fate::Kept,
        };
        let own = self.open_rows(table);
        let listed = self.lists(folding, fold, own);
        self.open(false);
        self.rename(&[row], &[own]);
        let near = self.collect(&fold.blocks[VALUE].steps, &fate);
        let near = match self.known(listed) {
            Some(_) => self.close_in_line(near),
            None => self.close_when(listed, near),
        };
        let body = self.close(&[]);
        let count = if table.is_none() { self.fetch_all(&fold.operands) } else { Vec::new() };
        self.pass(table, &count, &body, near);
    }

    /// Ends a block by copying it into the one around it.
    fn close_in_line(&mut self, totals: Totals<Destination>) -> Totals<Destination> {
        let block = self.close(&totals.values().copied().collect::<Vec<_>>());
        totals.into_keys().zip(self.replay(&block, &[]).1).collect()
    }

    /// Writes the row loops for `body`, whose totals `near` go to its own row and to those at constant offsets.
    fn pass(&mut self, table: Option<TableId>, count: &[Value], body: &Block, near: Totals<Destination>) {
        let is_sent_to = |to: &Destination| {
            let mut sends = |step: &Step| matches!(step.kind, Kind::Send(strand) if strand.column == to.0.column);
            body.steps.iter().any(|step| step.contains(&mut sends))
        };
        let is_own = near.keys().all(|to| self.is_unmoved(&to.1) && !is_sent_to(to));
        let row = self.open_rows(table);
        self.rename(&body.parameters, &[row]);
        let mut outer = Outer::new(table, body.parameters[0]);
        self.flatten(&body.steps, &mut outer, false);
        let stencil = match is_own {
            true => {
                self.add_to_own_row(row, near.into_iter().map(|((strand, _), total)| (strand, total)).collect());
                None
            }
            false => Some(self.begin_stencil(body, row, near)),
        };
        let block = self.close(&[]);
        self.push(Kind::Pass(table), count, vec![block], &[]);
        stencil.into_iter().for_each(|stencil| self.gather(&stencil));
        self.transpose_all(outer);
    }

    fn add_to_own_row(&mut self, row: Value, totals: Totals<Strand>) {
        for (strand, total) in totals {
            let spot = self.spot(row);
            let held = self.load(strand, &spot, self.ty(total));
            let sum = self.add(held, total);
            self.push(Kind::Store(strand), &[sum], Vec::new(), &[]);
        }
    }

    /// Keeps a value of the pass's row in a new column.
    fn keep(&mut self, name: &str, table: TableId, value: Value) -> Strand {
        let strand = Strand { column: self.column(name, table, self.ty(value)), leaf: 0 };
        self.push(Kind::Store(strand), &[value], Vec::new(), &[]);
        strand
    }

    /// Whether a fold lists `row`.
    fn lists(&mut self, folding: Folding, fold: &Step, row: Value) -> Value {
        let (key, operands) = (self.replay(&fold.blocks[KEY], &[row]).1, self.fetch_all(&fold.operands));
        match folding.among {
            Among::All => self.boolean(true),
            Among::By => {
                let target = self.relation(&operands);
                let (named, inside) = (self.binary(Binary::Equal, key[0], target), self.is_inside(&operands));
                self.and(inside, named)
            }
            Among::Within(axes) => {
                let mut apart = self.difference(&key, &operands[..axes]);
                for (apart, &period) in apart.iter_mut().zip(&operands[axes + 1..]) {
                    *apart = self.call(BuiltIn::NearestImage, &[*apart, period]);
                }
                let (square, reach) = (self.dot(&apart, &apart), self.multiply(operands[axes], operands[axes]));
                self.binary(Binary::Less, square, reach)
            }
        }
    }
}
