//! Variables, and the branches and loops through which their values pass.

use std::collections::BTreeMap;
use std::ops::Range;

use super::Lowerer;
use crate::deep;
use crate::flow::{Binary, Block, Frame, Kind, Loop, Rounds, Statement, Value};
use crate::program::TableId;

/// A chain of more cases than this is laid out flat, so that its depth stays small.
const MOST_NESTED_CASES: usize = 8;

/// A stack of scalar variables, which remembers what was assigned so that a branch can be undone.
#[derive(Default)]
pub(super) struct Variables {
    values: Vec<Value>,
    /// The variables that hold a relation while rows may be erased, in order.
    pub relations: Vec<(usize, TableId)>,
    /// Each assignment, with the value that it replaced.
    journal: Vec<(usize, Value)>,
}

impl Variables {
    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn push(&mut self, values: impl IntoIterator<Item = Value>) -> Range<usize> {
        let first = self.len();
        self.values.extend(values);
        first..self.len()
    }

    pub fn truncate(&mut self, len: usize) {
        self.values.truncate(len);
        self.relations.truncate(self.relations.partition_point(|(variable, _)| *variable < len));
    }

    pub fn get(&self, variable: usize) -> Value {
        self.values[variable]
    }

    pub fn all(&self, variables: Range<usize>) -> Vec<Value> {
        self.values[variables].to_vec()
    }

    pub fn set(&mut self, variable: usize, value: Value) {
        self.journal.push((variable, std::mem::replace(&mut self.values[variable], value)));
    }

    pub fn set_all(&mut self, variables: impl IntoIterator<Item = usize>, values: impl IntoIterator<Item = Value>) {
        variables.into_iter().zip(values).for_each(|(variable, value)| self.set(variable, value));
    }

    /// Undoes the assignments since the journal was `mark` long, and gives the values that they had left.
    fn undo(&mut self, mark: usize) -> BTreeMap<usize, Value> {
        let mut assigned = BTreeMap::new();
        for (variable, before) in self.journal.drain(mark..).rev() {
            if let Some(value) = self.values.get_mut(variable) {
                assigned.entry(variable).or_insert(std::mem::replace(value, before));
            }
        }
        assigned
    }
}

impl Lowerer<'_> {
    /// Lowers `body`, and then forgets the variables and the scratch columns that it made.
    pub(super) fn scope<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (len, living) = (self.variables.len(), self.scratch.len());
        let result = deep(|| body(self));
        self.variables.truncate(len);
        self.scratch.truncate(living);
        result
    }

    pub(super) fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        self.branch(condition, then, |_| ());
    }

    pub(super) fn branch(&mut self, condition: Value, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match condition.constant() {
            Some(0) => return self.scope(otherwise),
            Some(_) => return self.scope(then),
            None => {}
        }
        let (mut then, then_needs, then_assigned) = self.arm(condition, true, then);
        let (mut otherwise, otherwise_needs, otherwise_assigned) = self.arm(condition, false, otherwise);
        let mut merged = then_assigned.clone();
        merged.extend(&otherwise_assigned);
        let mut needs = then_needs.and(otherwise_needs);
        let (mut variables, mut results) = (Vec::new(), Vec::new());
        let mut chosen = Vec::new();
        for variable in merged.into_keys() {
            let before = self.variables.get(variable);
            let [a, b] = [&then_assigned, &otherwise_assigned].map(|arm| *arm.get(&variable).unwrap_or(&before));
            if self.build.is_visible(a) && self.build.is_visible(b) {
                chosen.push((variable, a, b));
                continue;
            }
            needs = self.build.needing(needs, &[a, b]);
            then.results.push(a);
            otherwise.results.push(b);
            variables.push(variable);
            results.push(self.build.flow.name(a.kind()));
        }
        if !(then.statements.is_empty() && otherwise.statements.is_empty()) {
            self.build.place(Statement::If { condition, then, otherwise, results: results.clone() }, needs);
        }
        self.variables.set_all(variables, results);
        for (variable, a, b) in chosen {
            let value = self.select(condition, a, b);
            self.variables.set(variable, value);
        }
    }

    fn arm(
        &mut self,
        condition: Value,
        taken: bool,
        body: impl FnOnce(&mut Self),
    ) -> (Block, crate::flow::Needs, BTreeMap<usize, Value>) {
        let mark = self.variables.journal.len();
        self.build.open(Frame::Branch { condition, taken });
        self.scope(body);
        let (block, needs) = self.build.close(vec![]);
        (block, needs, self.variables.undo(mark))
    }

    /// The values of `then` if the condition holds, and else `otherwise`.
    pub(super) fn values_if(
        &mut self,
        condition: Value,
        otherwise: Vec<Value>,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.scope(|this| {
            let results = this.variables.push(otherwise);
            this.when(condition, |this| {
                let values = then(this);
                this.variables.set_all(results.clone(), values);
            });
            this.variables.all(results)
        })
    }

    /// Lowers the body of the first of `cases` whose condition holds, or else body number `cases.end`.
    pub(super) fn first_case(
        &mut self,
        cases: Range<usize>,
        condition: &impl Fn(&mut Self, usize) -> Value,
        body: &impl Fn(&mut Self, usize),
    ) {
        let Range { start, end } = cases;
        if start == end {
            return body(self, end);
        }
        if end - start <= MOST_NESTED_CASES {
            let holds = condition(self, start);
            return self.branch(
                holds,
                |this| body(this, start),
                |this| this.first_case(start + 1..end, condition, body),
            );
        }
        let open = self.variables.push([Value::TRUE]).start;
        for case in cases {
            self.when(self.variables.get(open), |this| {
                let holds = condition(this, case);
                this.when(holds, |this| body(this, case));
                let still_open = this.not(holds);
                this.variables.set(open, still_open);
            });
        }
        self.when(self.variables.get(open), |this| body(this, end));
    }

    /// Lowers a loop that assigns no older variables than `carried`. With `bounds` it counts, and `body` is given the
    /// counter; without, `body` says whether to go round again.
    pub(super) fn repeat(
        &mut self,
        frame: Frame,
        bounds: Option<(Value, Value)>,
        carried: &[usize],
        body: impl FnOnce(&mut Self, Value) -> Value,
    ) {
        // A watch's loop starts unspoilt, so that a row's earlier faults do not keep it from being hoisted.
        let was_spoilt = self.spoilt.map(|spoilt| (spoilt, self.variables.get(spoilt)));
        self.variables.set_all(self.spoilt, [Value::FALSE]);
        let carried = Vec::from_iter(carried.iter().copied().chain(self.spoilt));
        let current = |this: &Self| carried.iter().map(|variable| this.variables.get(*variable)).collect::<Vec<_>>();
        let initial = current(self);
        self.build.open(frame);
        let parameters: Vec<Value> = initial.iter().map(|value| self.build.binder(value.kind())).collect();
        self.variables.set_all(carried.iter().copied(), parameters.clone());
        let counter = self.build.binder(Kind::Integer);
        let again = self.scope(|this| body(this, counter));
        let (body, needs) = self.build.close(current(self));
        let needs = self.build.needing(needs, &[again]);
        let rounds = bounds.map_or(Rounds::While { again }, |(from, to)| Rounds::Counted { counter, from, to });
        let results: Vec<Value> = initial.iter().map(|value| self.build.flow.name(value.kind())).collect();
        self.variables.set_all(carried.iter().copied(), results.clone());
        self.build.place(Statement::Loop(Loop { rounds, parameters, initial, body, results }), needs);
        if let Some((spoilt, before)) = was_spoilt {
            let either = self.binary(Binary::Or, before, self.variables.get(spoilt));
            self.variables.set(spoilt, either);
        }
    }
}
