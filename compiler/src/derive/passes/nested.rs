//! Folds that send, inside a pass.
//!
//! Where the fold over `b` stands in a pass over `a`, the pass keeps in columns what the fold needs of each `a`. A later
//! pass over `b` then visits the same pairs: `within` is symmetric, and `by` names the one `a` of each `b`. Sends that
//! this does not reach, such as those to a row that `a` and `b` choose together, are made in a loop over the fold's rows.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::collect::{Fate, Sorting};
use crate::deep;
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::program::{Binary, FoldKind, TableId, Type};

/// The pass that is being written.
pub(super) struct Outer {
    /// `None` over a range, or inside a loop, where a column cannot keep what a fold needs.
    table: Option<TableId>,
    /// Its row, as the steps that are copied into it name it.
    row: Value,
    waiting: Vec<Transposed>,
}

/// A fold that is to be run the other way round.
struct Transposed {
    fold: Rc<Step>,
    row: Value,
    /// The values that it needs of that outer row, and where each is kept.
    context: Vec<(Value, Strand)>,
    /// Says which outer rows reach it, unless all do.
    reached: Option<Strand>,
}

impl Outer {
    pub fn new(table: Option<TableId>, row: Value) -> Self {
        Self { table, row, waiting: Vec::new() }
    }
}

fn folding(fold: &Step) -> Folding {
    if let Kind::Fold(folding) = fold.kind { folding } else { unreachable!("this is a fold") }
}

impl<'p> Builder<'p> {
    /// Copies steps into a pass, so that no fold there sends. `guarded` says whether some rows may not reach them.
    pub(super) fn flatten(&mut self, steps: &[Rc<Step>], outer: &mut Outer, guarded: bool) {
        for step in steps {
            deep(|| match step.kind {
                _ if !step.sends => self.copy(step),
                Kind::Fold(_) => self.flatten_fold(step, outer, guarded),
                Kind::Loop => {
                    let inside = &mut Outer::new(None, outer.row);
                    self.copy_with(step, &mut |this, steps| this.flatten(steps, inside, true));
                }
                _ => self.copy_with(step, &mut |this, steps| this.flatten(steps, outer, true)),
            });
        }
    }

    /// Whether a send in `fold` is made when the fold is run the other way round.
    fn is_transposed(&self, send: &Step, fold: &Step, outer: (Option<TableId>, Value)) -> bool {
        let (inner, Folding { table, among, .. }) = (self.inner_scopes(send, fold), folding(fold));
        match among {
            _ if outer.0.and(table).is_none() || inner.is_empty() => false,
            Among::By => fold.operands[0] == outer.1 && self.is_unmoved(&fold.operands),
            _ if self.scopes(send.target()).contains(&self.values[outer.1].scope) => false,
            _ if inner == [fold.blocks[VALUE].scope] => true,
            // A neighbour's own neighbours are found from it alone, in the pass over the neighbours.
            _ => self.inner_fold(send, fold).is_some_and(|inner| {
                let scopes = self.scopes(&self.listing(&inner)).into_iter();
                scopes.filter(|&scope| !self.is_uniform(&[scope])).eq([fold.blocks[VALUE].scope])
            }),
        }
    }

    fn flatten_fold(&mut self, fold: &Rc<Step>, outer: &mut Outer, guarded: bool) {
        self.sum_and_send_once(fold);
        let around = (outer.table, outer.row);
        if let Some(table) = outer.table
            && self.has_sends(fold, &|this, send| Fate::kept_if(this.is_transposed(send, fold, around)))
        {
            let needed = fold.free.iter().copied().filter(|&value| !self.is_near(value, outer.row));
            let context =
                needed.collect::<Vec<_>>().into_iter().map(|it| (it, self.keep("context", table, it))).collect();
            let yes = self.boolean(true);
            let reached = guarded.then(|| self.keep("reached", table, yes));
            outer.waiting.push(Transposed { fold: fold.clone(), row: outer.row, context, reached });
        }
        let is_left = |this: &Self, send: &Step| {
            !this.inner_scopes(send, fold).is_empty() && !this.is_transposed(send, fold, around)
        };
        let exchangeable = |this: &Self, send: &Step| this.exchangeable(send, fold).filter(|_| around.0.is_some());
        let mut inner_folds = BTreeMap::new();
        fold.contains(&mut |send| {
            if matches!(send.kind, Kind::Send(_)) && is_left(self, send) {
                inner_folds.extend(exchangeable(self, send).map(|inner| (inner.blocks[VALUE].scope, inner)));
            }
            false
        });
        for inner in inner_folds.into_values() {
            let exchanged = self.exchanged(fold, &inner, &is_left);
            outer.row = self.fetch(around.1);
            self.flatten(&exchanged.steps, outer, guarded);
            outer.row = around.1;
        }
        let rest = |this: &Self, send: &Step| Fate::kept_if(is_left(this, send) && exchangeable(this, send).is_none());
        if self.has_sends(fold, &rest) {
            self.loop_over(fold, outer.row, &rest);
        }
    }

    /// Whether a value is to be had at another row's pass for no more than reading it from a column would cost.
    fn is_near(&self, value: Value, row: Value) -> bool {
        let is_read = |step: Rc<Step>| {
            matches!(step.kind, Kind::Apply(Op::Load(_))) && step.operands[0] == row && self.is_unmoved(&step.operands)
        };
        value == row || self.is_at_top(value) || self.step_of(value).is_some_and(is_read)
    }

    /// Runs the value of a fold for one row, with only some of its sends, and with no fold in it sending.
    fn visit(&mut self, fold: &Step, row: Value, outer: Value, fate: Sorting<'_, 'p>) {
        self.open(false);
        self.rename(&fold.blocks[VALUE].parameters, &[row]);
        self.collect(&fold.blocks[VALUE].steps, fate);
        let sorted = self.close(&[]);
        self.flatten(&sorted.steps, &mut Outer::new(None, outer), true);
    }

    /// A loop over the rows of a fold. Those of a group or a neighbourhood are found in turn, each as the least after
    /// the last.
    fn loop_over(&mut self, fold: &Step, outer: Value, fate: Sorting<'_, 'p>) {
        let folding = folding(fold);
        let count = match (folding.among, folding.table) {
            (Among::All, None) => self.fetch(fold.operands[0]),
            (Among::All, Some(_)) => {
                self.fold(Folding { kind: FoldKind::Count, ..folding }, &[], [Block::ABSENT; 3])[0]
            }
            _ => self.integer(i32::MAX),
        };
        let before = self.integer(-1);
        self.repeat(&[before], |this, last| {
            let position = match folding.among {
                Among::All => this.binary_with(Binary::Add, last[0], 1.0),
                _ => this.next_listed(fold, last[0]),
            };
            let found = this.binary(Binary::Less, position, count);
            this.when(found, Vec::new(), |this| {
                let row = folding.table.map_or(position, |it| this.apply(Op::RowAt, &[position], Type::Relation(it)));
                this.visit(fold, row, outer, fate);
                Vec::new()
            });
            (vec![position], found)
        });
    }

    fn next_listed(&mut self, fold: &Step, last: Value) -> Value {
        let (folding, key) = (Folding { kind: FoldKind::Min, ..folding(fold) }, self.copy_of(fold, KEY));
        let row = self.open_rows(folding.table);
        let (position, none) = (self.convert(row, Type::Integer), self.integer(i32::MAX));
        let later = self.binary(Binary::Greater, position, last);
        let candidate = self.select(later, position, none);
        let value = self.close(&[candidate]);
        self.fold(folding, &fold.operands, [key, Block::ABSENT, value])[0]
    }

    /// Writes the passes that a pass has left waiting.
    pub(super) fn transpose_all(&mut self, outer: Outer) {
        for transposed in &outer.waiting {
            let fold = &*transposed.fold;
            let Folding { table, among, .. } = folding(fold);
            // What the rows are sorted by is uniform, and must be so in the new pass too.
            let shared = if let Among::Within(axes) = among { &fold.operands[axes..] } else { &[] };
            let uniform = [shared, &self.free_in(&fold.blocks[..=KEY])].concat();
            let at_top = self.fetch_all(&uniform);
            let fate =
                |this: &Self, send: &Step| Fate::kept_if(this.is_transposed(send, fold, (outer.table, transposed.row)));
            self.open(false);
            let inner = self.open_rows(table);
            self.rename(&uniform, &at_top);
            let key = self.replay(&fold.blocks[KEY], &[inner]).1;
            let pair = |this: &mut Self, row: Value| {
                let reached = this.restore(transposed, row);
                this.rename(&uniform, &at_top);
                this.when(reached, Vec::new(), |this| {
                    this.rename(&fold.blocks[VALUE].parameters, &[inner]);
                    this.collect(&fold.blocks[VALUE].steps, &fate);
                    Vec::new()
                })
            };
            if among == Among::By {
                let named = self.is_present(key[0]);
                self.when(named, Vec::new(), |this| pair(this, key[0]));
            } else {
                let row = self.open_rows(outer.table);
                self.restore(transposed, row);
                let points = self.close(&fold.operands[..key.len()]);
                let row = self.open_rows(outer.table);
                pair(self, row);
                let value = self.close(&[]);
                let folding = Folding { among, ..Folding::sum(outer.table) };
                self.fold(folding, &[&key[..], shared].concat(), [points, Block::ABSENT, value]);
            }
            let value = self.close(&[]);
            self.push(Kind::Fold(Folding::sum(table)), &[], vec![Block::ABSENT, Block::ABSENT, value], &[]);
            let written = self.close(&[]);
            deep(|| self.arrange_all(&written.steps));
        }
    }

    /// Lets `row` be the outer row, with all that was kept of it, and gives whether it reached the fold.
    fn restore(&mut self, transposed: &Transposed, row: Value) -> Value {
        let spot = self.spot(row);
        self.rename(&[transposed.row], &[row]);
        for &(value, strand) in &transposed.context {
            let kept = self.load(strand, &spot, self.ty(value));
            self.rename(&[value], &[kept]);
        }
        match transposed.reached {
            Some(strand) => self.load(strand, &spot, Type::Bool),
            None => self.boolean(true),
        }
    }
}
