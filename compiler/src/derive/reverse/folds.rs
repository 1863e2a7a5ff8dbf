//! The reverse of a fold. One that many rows share is reversed once, for the sum of their adjoints.

use std::rc::Rc;

use super::{Adjoints, Sweep};
use crate::derive::graph::*;
use crate::program::{ColumnId, FoldKind, Type, UnitId};

/// Counts the rows that reach a fold, since an adjoint of 0 may still have a derivative of its own.
const TALLY: Type = Type::Float(UnitId(0));

/// A step that stood in rows, and is reversed after them.
pub(super) enum Deferred {
    /// It is the same for every row. The adjoints of its results leave the rows as those of any outer value do, and
    /// so does the tally, under this key.
    Uniform(Rc<Step>, Value),
    /// A `by` fold that depends on its target alone. The rows have sent each target the tally and the adjoints.
    Grouped(Rc<Step>, ColumnId, Vec<Option<ColumnId>>),
}

fn only(column: ColumnId) -> Strand {
    Strand { column, leaf: 0 }
}

impl Sweep<'_, '_> {
    /// Puts a step off if other rows may share it, and says whether it did.
    pub(super) fn defer(&mut self, step: &Rc<Step>, adjoints: &mut Adjoints) -> bool {
        let build = &mut *self.build;
        let Some(deferred) = self.deferred.as_mut().filter(|_| build.in_rows() && !step.sends) else { return false };
        let is_long = |step: &Step| matches!(step.kind, Kind::Fold(_) | Kind::Loop | Kind::Declared);
        if is_long(step) && build.is_uniform(&step.scopes) {
            let tally = build.stray(TALLY);
            adjoints.insert(tally, build.number(1.0, tally));
            deferred.push(Deferred::Uniform(step.clone(), tally));
            return true;
        }
        let is_shared = matches!(step.kind, Kind::Fold(Folding { among: Among::By, .. }))
            && build.is_unmoved(&step.operands)
            && build.outermost_row() != Some(step.operands[0])
            && build.is_uniform(&build.scopes(&build.free_in(&step.blocks)));
        if is_shared {
            let (table, one) = (build.table_of(step.operands[0]), build.constant(TALLY, &[1_f32.to_bits()]));
            let mut sent = |value: Value| {
                let column = build.column("adjoint of a group", table, build.ty(value));
                build.send(only(column), value, &step.operands);
                column
            };
            let seeds = step.results.iter().map(|result| adjoints.remove(result).map(&mut sent)).collect();
            deferred.push(Deferred::Grouped(step.clone(), sent(one), seeds));
        }
        is_shared
    }

    /// Reverses the steps that have been put off since there were `waiting`.
    pub(super) fn reverse_deferred(&mut self, waiting: usize, adjoints: &mut Adjoints) {
        for deferred in self.deferred.as_mut().map_or(Vec::new(), |deferred| deferred.split_off(waiting)) {
            let given = match deferred {
                Deferred::Uniform(step, tally) => {
                    let seeds: Vec<_> = step.results.iter().map(|result| adjoints.remove(result)).collect();
                    let reached = self.build.any_nonzero(adjoints.remove(&tally));
                    self.build.open(false);
                    let given = self.again(&step, &seeds);
                    self.build.close_when(reached, given)
                }
                Deferred::Grouped(step, tally, seeds) => self.groups(&step, tally, &seeds),
            };
            self.build.add_all(adjoints, given);
        }
    }

    /// Works out here a step whose block has closed, with what it needs from there, and reverses all that.
    fn again(&mut self, step: &Step, seeds: &[Option<Value>]) -> Adjoints {
        let stretch = self.build.begin();
        let results = self.build.fetch_all(&step.results);
        let steps = self.build.end(stretch);
        self.sweep(&steps, &results, seeds)
    }

    fn groups(&mut self, step: &Step, tally: ColumnId, seeds: &[Option<ColumnId>]) -> Adjoints {
        let Kind::Fold(folding) = step.kind else { unreachable!("only a fold has groups") };
        let table = self.build.table_of(step.operands[0]);
        let target = self.build.open_rows(Some(table));
        let spot = self.build.spot(target);
        let mut load = |column| self.build.load(only(column), &spot, self.build.program.columns[column].ty);
        let (tally, seeds): (_, Vec<_>) = (load(tally), seeds.iter().map(|seed| seed.map(&mut load)).collect());
        let reached = self.build.any_nonzero([tally]);
        self.build.open(false);
        let stretch = self.build.begin();
        self.build.fetch_all(&self.build.free_in(&step.blocks));
        let blocks = [KEY, CONDITION, VALUE].map(|block| self.build.copy_of(step, block));
        let results = self.build.fold(folding, &spot, blocks);
        let steps = self.build.end(stretch);
        // What it needs from the rows that it stood in may hold further folds that all rows share.
        let waiting = self.deferred.as_ref().map_or(0, Vec::len);
        let given = self.sweep(&steps, &results, &seeds);
        let given = self.build.close_when(reached, given);
        let value = self.build.close(&given.values().copied().collect::<Vec<_>>());
        let sums = self.build.fold(Folding::sum(Some(table)), &[], [Block::ABSENT, Block::ABSENT, value]);
        let mut given = given.into_keys().zip(sums).collect();
        self.reverse_deferred(waiting, &mut given);
        given
    }

    pub(super) fn fold(&mut self, folding: Folding, step: &Step, seeds: &[Option<Value>]) -> Adjoints {
        let mut adjoints = Adjoints::new();
        let differ = !self.build.is_uniform(&self.build.scopes(&seeds.iter().flatten().copied().collect::<Vec<_>>()));
        if folding.kind == FoldKind::Sum && !(differ && self.deferred.is_none() && self.build.is_uniform(&step.scopes))
        {
            // Its reverse meets the same faults.
            step.checks.set(false);
            let row = self.build.open_rows(folding.table);
            let given = self.block(&step.blocks[VALUE], &[row], seeds);
            return self.build.close_sum(step, &[], given).1;
        }
        for (position, seed) in seeds.iter().enumerate() {
            let Some(seed) = *seed else { continue };
            let alone = |seed| (0..seeds.len()).map(|other| (other == position).then_some(seed)).collect::<Vec<_>>();
            let given = match folding.kind {
                FoldKind::Sum => {
                    // With a seed of 1 the reverse is uniform too, and so runs once.
                    let one = self.build.number(1.0, seed);
                    let slopes = self.fold(folding, step, &alone(one));
                    let scaled = |(key, slope)| {
                        let seed = self.build.convert(seed, self.build.ty(slope));
                        (key, self.build.weigh(seed, slope))
                    };
                    slopes.into_iter().map(scaled).collect()
                }
                _ => self.extreme(folding, step, position, &alone(seed)),
            };
            self.build.add_all(&mut adjoints, given);
        }
        adjoints
    }

    /// One element of a `min` or a `max` changes as it does in the first row that has it.
    fn extreme(&mut self, folding: Folding, step: &Step, position: usize, seeds: &[Option<Value>]) -> Adjoints {
        let kind = if folding.kind == FoldKind::Min { FoldKind::ArgMin } else { FoldKind::ArgMax };
        let mut blocks = [KEY, CONDITION, VALUE].map(|block| self.build.copy_of(step, block));
        blocks[VALUE].results = vec![blocks[VALUE].results[position]];
        let row = self.build.fold(Folding { kind, ..folding }, &step.operands, blocks)[0];
        let found = self.build.is_present(row);
        self.build.open(false);
        let given = self.block(&step.blocks[VALUE], &[row], seeds);
        self.build.close_when(found, given)
    }
}
