//! Answers what the declared derivative of `svd` and `eigen` asks: how their parts are used, and what the adjoints would
//! be for other parts.
//!
//! At equal values, the parts have no derivative, though what is made of them may. Take `y = dot(w, u * diagonal(sigma) *
//! transpose(v))` at the identity. The adjoint of `sigma` is the diagonal of `w`, and those of `u` and `v` cancel, so
//! nothing is left of the rest of `w`. But with `u` and `v` turned by 45°, the same steps give `sigma` the adjoint
//! `w[0][1] + w[1][0]` more in one element than in the other.
//!
//! Only the steps in the block of the call are taken again. That is enough if what leaves the block is the same for any
//! choice of the parts. Where [`Leaving`] finds that it may not be, equal values are a fault.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::leaving::Leaving;
use super::{Sources, Sweep};
use crate::deep;
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::program::ColumnId;

/// What a sweep has gone back through in its block, and where that ends.
pub(super) struct Later {
    /// Last first. Decompositions, and steps that are reversed elsewhere, are left out and keep their results.
    pub steps: Vec<Rc<Step>>,
    results: Vec<Value>,
    seeds: Vec<Option<Value>>,
}

impl Later {
    pub fn new(results: &[Value], seeds: &[Option<Value>]) -> Self {
        let mut later = Self { steps: Vec::new(), results: Vec::new(), seeds: Vec::new() };
        later.end_at(results, seeds);
        later
    }

    /// Adds results whose adjoints are known.
    pub fn end_at(&mut self, results: &[Value], seeds: &[Option<Value>]) {
        for (&result, &seed) in results.iter().zip(seeds).filter(|(_, seed)| seed.is_some()) {
            self.results.push(result);
            self.seeds.push(seed);
        }
    }
}

/// One call, while its rule is replayed.
struct Asker<'a> {
    parts: &'a [Value],
    seeds: &'a [Option<Value>],
    later: &'a Later,
    columns: &'a FxHashMap<ColumnId, ColumnId>,
    /// What the rule has added to the change of `y`.
    added: Vec<Value>,
}

impl Sweep<'_, '_> {
    /// Replays the rule of a declared call on `held`. Gives its steps, its results, and the changes that it adds.
    pub(super) fn replay_rule(
        &mut self,
        call: &Step,
        held: &[Value],
        seeds: &[Option<Value>],
        later: &Later,
    ) -> (Vec<Rc<Step>>, Vec<Value>, Vec<Value>) {
        let (rule, stretch) = (&call.blocks[1], self.build.begin());
        let mut asker = Asker { parts: &call.results, seeds, later, columns: &self.active.columns, added: Vec::new() };
        self.build.rename(&rule.parameters, held);
        asker.copy_all(self.build, &rule.steps);
        let results = self.build.fetch_all(&rule.results);
        (self.build.end(stretch), results, asker.added)
    }
}

impl Asker<'_> {
    /// Copies steps with their questions answered, and without the branches that the answers rule out.
    fn copy_all(&mut self, build: &mut Builder, steps: &[Rc<Step>]) {
        for step in steps {
            let operands = build.fetch_all(&step.operands);
            let results = match step.kind {
                Kind::Ask(Question::Uses) => self.uses(build),
                Kind::Ask(Question::AdjointsAt) => self.adjoints_at(build, &operands),
                Kind::Ask(Question::Add) => {
                    self.added.push(operands[0]);
                    vec![build.number(0.0, operands[0])]
                }
                Kind::If if let Some(holds) = build.known(operands[0]) => {
                    let arm = &step.blocks[usize::from(holds == 0)];
                    deep(|| self.copy_all(build, &arm.steps));
                    build.fetch_all(&arm.results)
                }
                _ => {
                    deep(|| build.copy_with(step, &mut |build, inner| self.copy_all(build, inner)));
                    continue;
                }
            };
            build.rename(&step.results, &results);
        }
    }

    /// The side of the matrix. There are `2 n² + n` parts.
    fn side(&self) -> usize {
        (self.parts.len() / 2).isqrt()
    }

    /// Where `sigma` lies among the parts.
    fn sigma(&self) -> std::ops::Range<usize> {
        self.side().pow(2)..self.side().pow(2) + self.side()
    }

    fn uses(&self, build: &mut Builder) -> Vec<Value> {
        let (side, sigma) = (self.side(), self.sigma());
        let vectors = (0..self.parts.len()).filter(|at| !sigma.contains(at));
        let mut columns = vectors.filter(|&at| self.seeds[at].is_some()).fold(0, |bits, at| bits | 1 << (at % side));
        let uses_sigma = self.seeds[sigma.clone()].iter().any(Option::is_some);
        let leaving = Leaving::find(build, self.parts, sigma, &self.later.steps, &self.later.results);
        // Values that leave one call's block may meet the vectors of another call, which has been reversed by now.
        let meets_vectors = columns == 0 && leaving.single_values && build.has_bare_vectors;
        build.has_bare_vectors |= columns != 0 && !uses_sigma;
        if meets_vectors {
            columns = (1 << side) - 1;
        }
        let zero = build.number(0.0, self.parts[0]);
        let facts =
            [build.integer(columns), build.boolean(uses_sigma), build.boolean(leaving.vectors || meets_vectors)];
        self.seeds.iter().map(|seed| seed.unwrap_or(zero)).chain(facts).collect()
    }

    /// Takes the later steps again from `parts`, and reverses them.
    fn adjoints_at(&self, build: &mut Builder, parts: &[Value]) -> Vec<Value> {
        let (span, zero) = (build.span, build.number(0.0, parts[0]));
        build.open(false);
        let parts: Vec<_> = parts.iter().map(|&part| build.alias(part)).collect();
        let (stretch, mut changed) = (build.begin(), FxHashSet::from_iter(self.parts));
        build.rename(self.parts, &parts);
        for step in self.later.steps.iter().rev() {
            if step.free.iter().any(|value| changed.contains(value)) {
                deep(|| build.copy(step));
                changed.extend(&step.results);
            }
        }
        let results = build.fetch_all(&self.later.results);
        let steps = build.end(stretch);
        let active =
            Sources { values: parts.iter().copied().collect(), columns: self.columns.clone(), ..Sources::default() };
        let adjoints = Sweep { build, active, deferred: None }.sweep(&steps, &results, &self.later.seeds);
        // Fetching from the closed block leaves its sends and its faults behind.
        build.close(&[]);
        build.span = span;
        parts.iter().map(|value| adjoints.get(value).map_or(zero, |&adjoint| build.fetch(adjoint))).collect()
    }
}
