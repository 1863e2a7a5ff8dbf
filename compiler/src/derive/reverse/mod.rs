//! The reverse sweep: walks steps backward, and passes the adjoint of each result on to what it was made from.
//!
//! Nothing is taped. The inside of a branch, a loop or a fold is worked out again where its adjoints are needed. The
//! adjoint of a read from a column is a [`Kind::Send`], wherever that stands; [`super::passes`] makes row loops of them.

mod activity;
mod decompositions;
mod folds;
mod leaving;
mod loops;
mod slopes;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::decompositions::Later;
use self::folds::Deferred;
use super::build::Builder;
use super::control::Totals;
use super::graph::*;
use crate::deep;
use crate::program::ColumnId;

/// The adjoint of each value so far.
pub(super) type Adjoints = Totals<Value>;

/// What a derivative is taken by.
#[derive(Default)]
pub(super) struct Sources {
    pub values: FxHashSet<Value>,
    pub strands: FxHashSet<Strand>,
    /// The column that takes the adjoints of each of theirs.
    pub columns: FxHashMap<ColumnId, ColumnId>,
}

struct Sweep<'b, 'p> {
    build: &'b mut Builder<'p>,
    /// The sources, and what has been found to change with them.
    active: Sources,
    /// The folds in rows that are to be reversed once, after those rows. `None` if the sweep itself stands in rows.
    deferred: Option<Vec<Deferred>>,
}

/// Adds the reverse of `steps`, which are at hand, for `seeds` on their `results`. Gives the adjoints of the sources.
pub(super) fn reverse(
    build: &mut Builder,
    sources: Sources,
    steps: &[Rc<Step>],
    results: &[Value],
    seeds: &[Option<Value>],
) -> Adjoints {
    let deferred = (!build.in_rows()).then(Vec::new);
    Sweep { build, active: sources, deferred }.sweep(steps, results, seeds)
}

impl Sweep<'_, '_> {
    /// Gives the adjoints of the values from outside `steps`.
    fn sweep(&mut self, steps: &[Rc<Step>], results: &[Value], seeds: &[Option<Value>]) -> Adjoints {
        self.mark(steps);
        let mut adjoints = Adjoints::new();
        self.give_all(&mut adjoints, results, seeds);
        for step in steps {
            if let Kind::Column(column) = step.kind
                && self.active.strands.iter().any(|strand| strand.column == column)
            {
                let like = self.build.program.columns[column].clone();
                let adjoint = self.build.column(&format!("adjoint of {}", like.name), like.table, like.ty);
                self.active.columns.insert(column, adjoint);
            }
        }
        let mut later = Later::new(results, seeds);
        for step in steps.iter().rev() {
            if self.build.error.is_some() {
                break;
            }
            let waiting = self.deferred.as_ref().map_or(0, Vec::len);
            deep(|| self.step(step, &mut adjoints, &mut later));
            if !self.build.in_rows() {
                self.reverse_deferred(waiting, &mut adjoints);
            }
        }
        adjoints
    }

    /// Works a block out again here, and reverses it.
    fn block(&mut self, block: &Block, arguments: &[Value], seeds: &[Option<Value>]) -> Adjoints {
        let (steps, results) = self.build.replay(block, arguments);
        self.sweep(&steps, &results, seeds)
    }

    fn is_active(&self, value: Value) -> bool {
        self.active.values.contains(&value)
    }

    fn give(&mut self, adjoints: &mut Adjoints, value: Value, adjoint: Value) {
        if self.is_active(value) {
            self.build.add_to(adjoints, value, adjoint);
        }
    }

    fn give_all(&mut self, adjoints: &mut Adjoints, values: &[Value], seeds: &[Option<Value>]) {
        for (&value, seed) in values.iter().zip(seeds) {
            seed.iter().for_each(|&seed| self.give(adjoints, value, seed));
        }
    }

    fn adjoint_of(&self, strand: Strand) -> Strand {
        Strand { column: self.active.columns[&strand.column], ..strand }
    }

    fn step(&mut self, step: &Rc<Step>, adjoints: &mut Adjoints, later: &mut Later) {
        // A source keeps its adjoint, even if a step gave it.
        let is_source = matches!(step.kind, Kind::Apply(Op::Alias)) && !self.is_active(step.operands[0]);
        if is_source || (!step.sends && !step.results.iter().any(|result| adjoints.contains_key(result))) {
            return later.steps.push(step.clone());
        }
        self.build.span = step.span;
        if !step.is_decomposition() {
            if self.defer(step, adjoints) {
                return;
            }
            later.steps.push(step.clone());
        }
        let seeds: Vec<_> = step.results.iter().map(|result| adjoints.remove(result)).collect();
        let given = match step.kind {
            Kind::Apply(op) => return self.operation(op, step, seeds[0].expect("it has one result"), adjoints),
            Kind::Send(strand) => {
                if self.is_active(step.operands[0]) {
                    let ty = self.build.ty(step.operands[0]);
                    let adjoint = self.build.load(self.adjoint_of(strand), step.target(), ty);
                    self.give(adjoints, step.operands[0], adjoint);
                }
                return;
            }
            Kind::If => self.branch(step, &seeds),
            Kind::Loop => self.repeat(step, &seeds),
            Kind::Fold(folding) => self.fold(folding, step, &seeds),
            Kind::Declared => self.declared(step, &seeds, later),
            Kind::Ask(_) | Kind::Assert(_) | Kind::Column(_) | Kind::Pass(_) | Kind::Store(_) | Kind::Row => {
                unreachable!("these have no adjoints, or come after all sweeps")
            }
        };
        self.build.add_all(adjoints, given);
    }

    fn branch(&mut self, step: &Step, seeds: &[Option<Value>]) -> Adjoints {
        let arms = [0, 1].map(|arm| {
            self.build.open(false);
            let adjoints = self.block(&step.blocks[arm], &[], seeds);
            (self.build.close(&[]), adjoints)
        });
        self.build.branch_with(step.operands[0], arms).1
    }

    /// A declared derivative is linear in the changes that it names. One sweep finds the weight of each, and a second
    /// takes those weights back through the values whose changes they are.
    fn declared(&mut self, step: &Step, seeds: &[Option<Value>], later: &mut Later) -> Adjoints {
        let held: Vec<_> = step.results.iter().map(|&result| self.build.alias(result)).collect();
        let (steps, results, added) = self.replay_rule(step, &held, seeds, later);
        let (changes, pairs) = results.split_at(held.len());
        let (zeros, changed): (Vec<_>, Vec<_>) = pairs.chunks(2).map(|pair| (pair[0], pair[1])).unzip();
        let sources = Sources { values: zeros.iter().copied().collect(), ..Sources::default() };
        let ones = added.iter().map(|&change| Some(self.build.number(1.0, change)));
        let seeds: Vec<_> = seeds.iter().copied().chain(ones).collect();
        let weights = reverse(self.build, sources, &steps, &[changes, &added].concat(), &seeds);
        let weights: Vec<_> = zeros.iter().map(|zero| weights.get(zero).copied()).collect();
        if step.is_decomposition() {
            later.end_at(&changed, &weights);
        }
        self.sweep(&steps, &changed, &weights)
    }
}
