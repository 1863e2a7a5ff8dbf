//! The statements of kernels. `continue`, `break` and `return` set the *pending jump*, which guards what follows.

use std::collections::BTreeSet;

use super::Tracer;
use crate::derive::control::Totals;
use crate::derive::graph::*;
use crate::program::{Access, Binary, ExpressionId, Place, PlaceRoot, Statement, StatementKind, Type, walk};

pub(super) const RUNNING: i32 = 0;
const CONTINUING: i32 = 1;
const BREAKING: i32 = 2;
const RETURNING: i32 = 3;

/// A loop whose rounds are known is written out if that makes at most this many copies of its body. Offsets and
/// indexes that follow its counter are then constants, and its reverse needs no checkpoints.
pub(super) const MOST_COPIES: usize = 128;

const MOST_NESTED_CASES: usize = 8;

#[derive(Clone, Copy)]
struct Loop<'s> {
    condition: ExpressionId,
    body: &'s [Statement],
    next: &'s [Statement],
}

impl Tracer<'_, '_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) {
        let count = self.variables.len();
        for (position, statement) in statements.iter().enumerate() {
            let pending_jump = self.activation().pending_jump;
            if self.build.known(self.variables[pending_jump]) != Some(RUNNING) {
                // A local lasts no longer than its guard.
                if let StatementKind::Declare { .. } = statement.kind {
                    self.if_running(|this| this.statements(&statements[position..]));
                    break;
                }
                self.if_running(|this| this.statements(&statements[position..=position]));
            } else if self.build.error.is_none() {
                crate::deep(|| self.statement(statement));
            }
        }
        self.variables.truncate(count);
    }

    fn pending_jump_is(&mut self, wanted: i32) -> Value {
        let pending_jump = self.activation().pending_jump;
        self.build.binary_with(Binary::Equal, self.variables[pending_jump], wanted.into())
    }

    fn set_pending_jump(&mut self, value: i32) {
        let pending_jump = self.activation().pending_jump;
        self.variables[pending_jump] = self.build.integer(value);
    }

    /// Runs on from here if the pending jump is `reached`.
    fn resume(&mut self, reached: i32) {
        let (pending_jump, arrived) = (self.activation().pending_jump, self.pending_jump_is(reached));
        self.variables[pending_jump] = self.build.only_if(arrived, false, self.variables[pending_jump]);
    }

    fn when(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.choose(condition, |this, taken| {
            taken.then(|| then(this));
            Vec::new()
        });
    }

    fn if_running(&mut self, mut then: impl FnMut(&mut Self)) {
        let running = self.pending_jump_is(RUNNING);
        self.when(running, |this| {
            this.set_pending_jump(RUNNING);
            then(this);
        });
    }

    fn statement(&mut self, statement: &Statement) {
        self.stand_at(statement.span);
        match &statement.kind {
            StatementKind::Declare { local, value } => {
                let values = self.expression(*value);
                self.declare(*local, values);
            }
            StatementKind::Assign { place, operator, value } => self.assign(place, *operator, *value),
            StatementKind::If { branches, otherwise } => {
                let conditions: Vec<_> = branches.iter().map(|branch| branch.0).collect();
                self.first_case(&conditions, 0, &|this, case| {
                    this.statements(branches.get(case).map_or(otherwise, |it| &it.1))
                });
            }
            StatementKind::Loop { condition, body, next } => self.repeat(Loop { condition: *condition, body, next }),
            StatementKind::Break => self.set_pending_jump(BREAKING),
            StatementKind::Continue => self.set_pending_jump(CONTINUING),
            StatementKind::Return(value) => {
                let values = value.map_or(Vec::new(), |value| self.expression(value));
                let result = self.activation().result.clone();
                self.variables[result].copy_from_slice(&values);
                self.set_pending_jump(RETURNING);
            }
            StatementKind::Assert { condition, message } => {
                let holds = self.expression(*condition);
                self.build.push(Kind::Assert(message.clone()), &holds, Vec::new(), &[]);
            }
            StatementKind::Evaluate(value) => _ = self.expression(*value),
            _ => unreachable!("only a procedure has such a statement"),
        }
    }

    /// Runs `body` with the position of the first condition that holds, or else with their number. A long chain is laid
    /// out flat, since the reverse of a branch repeats all that is inside it.
    pub(super) fn first_case(&mut self, conditions: &[ExpressionId], from: usize, body: &dyn Fn(&mut Self, usize)) {
        let Some(&condition) = conditions.get(from) else { return body(self, from) };
        if conditions.len() <= MOST_NESTED_CASES {
            let holds = self.expression(condition)[0];
            self.choose(holds, |this, taken| {
                if taken {
                    body(this, from)
                } else {
                    this.first_case(conditions, from + 1, body)
                }
                Vec::new()
            });
            return;
        }
        let mut open = self.build.boolean(true);
        for (case, &condition) in conditions.iter().enumerate() {
            let no = self.build.boolean(false);
            let holds =
                self.choose(open, |this, is_open| if is_open { this.expression(condition) } else { vec![no] })[0];
            self.when(holds, |this| body(this, case));
            open = self.build.only_if(holds, false, open);
        }
        self.when(open, |this| body(this, conditions.len()));
    }

    fn assign(&mut self, place: &Place, operator: Option<Binary>, value: ExpressionId) {
        let PlaceRoot::Local(local) = place.root else { unreachable!("a kernel assigns only its locals") };
        let variables = self.activation().locals[&local].clone();
        let mut starts = vec![(self.build.boolean(true), 0)];
        for &access in &place.path {
            starts = self.step_into(starts, access);
        }
        let (given, count) = (self.expression(value), self.build.program.leaves(place.ty).len());
        for (chosen, offset) in starts {
            let first = variables.start + self.leaves_before(&self.variables[variables.clone()], offset);
            let held = self.variables[first..first + count].to_vec();
            let ty = self.build.program.expressions[value].ty;
            let new =
                operator.map_or(given.clone(), |operator| self.operate(operator, (&held, place.ty), (&given, ty)));
            for (at, (new, held)) in (first..).zip(new.into_iter().zip(held)) {
                self.variables[at] = self.build.select(chosen, new, held);
            }
        }
    }

    /// The words at which a part may start after one more access, each with whether it does.
    fn step_into(&mut self, starts: Vec<(Value, u32)>, access: Access) -> Vec<(Value, u32)> {
        let (index, count, stride) = match access {
            Access::Member { offset } => return starts.into_iter().map(|start| (start.0, start.1 + offset)).collect(),
            Access::Element { index, count, stride } => (self.expression(index)[0], count, stride),
        };
        let all: Vec<_> = [index].into_iter().chain((0..count).map(|at| self.build.integer(at as i32))).collect();
        let (index, mut further) = (self.build.apply(Op::Pick, &all, Type::Integer), Vec::new());
        for at in 0..count {
            let is_there = self.build.binary_with(Binary::Equal, index, at.into());
            if self.build.known(is_there) != Some(0) {
                further.extend(starts.iter().map(|start| (self.build.and(start.0, is_there), start.1 + at * stride)));
            }
        }
        further
    }

    /// The variables from outside `statements` that they assign.
    fn assigned(&mut self, statements: &[Statement]) -> BTreeSet<usize> {
        let (mut locals, mut declared) = (BTreeSet::new(), BTreeSet::new());
        for statement in walk::statements(statements) {
            match statement.kind {
                StatementKind::Assign { place: Place { root: PlaceRoot::Local(local), .. }, .. } => {
                    locals.insert(local)
                }
                StatementKind::Declare { local, .. } => declared.insert(local),
                _ => false,
            };
        }
        locals.difference(&declared).flat_map(|local| self.activation().locals[local].clone()).collect()
    }

    /// One round, unless the condition ends the loop. Gives whether it goes on.
    fn round(&mut self, Loop { condition, body, next }: Loop) -> Value {
        let holds = self.expression(condition)[0];
        self.when(holds, |this| {
            this.statements(body);
            this.resume(CONTINUING);
            this.statements(next);
        });
        let running = self.pending_jump_is(RUNNING);
        self.build.and(holds, running)
    }

    fn repeat(&mut self, written: Loop) {
        let (in_body, counters) = (self.assigned(written.body), self.assigned(written.next));
        let holds =
            |wanted: fn(&StatementKind) -> bool| walk::statements(written.body).iter().any(|it| wanted(&it.kind));
        let returns = holds(|kind| matches!(kind, StatementKind::Return(_)));
        if let Some(rounds) = self.foresee(written, &in_body, &counters) {
            let copies = self.copies;
            self.copies *= rounds.len().max(1);
            for values in rounds {
                self.if_running(|this| {
                    counters.iter().zip(&values).for_each(|(&at, &value)| this.variables[at] = value);
                    this.round(written);
                });
            }
            self.copies = copies;
        } else {
            let (pending_jump, span) = (self.activation().pending_jump, self.build.span);
            let mut carried = &in_body | &counters;
            if returns {
                carried.extend(pending_jump..self.activation().result.end);
            }
            let first: Vec<_> = carried.iter().map(|&at| self.variables[at]).collect();
            self.build.open(false);
            carried.iter().zip(self.build.parameters_like(&first)).for_each(|(&at, value)| self.variables[at] = value);
            self.set_pending_jump(RUNNING);
            let again = self.round(written);
            let next: Vec<_> = carried.iter().map(|&at| self.variables[at]).collect();
            self.build.span = span;
            let last = self.build.close_loop(&first, &next, again, Totals::<()>::new()).0;
            carried.iter().zip(last).for_each(|(&at, value)| self.variables[at] = value);
        }
        if returns { self.resume(BREAKING) } else { self.set_pending_jump(RUNNING) }
    }

    /// The values of the `counters` in each round, if they are constants that decide the condition, and few.
    fn foresee(
        &mut self,
        written: Loop,
        in_body: &BTreeSet<usize>,
        counters: &BTreeSet<usize>,
    ) -> Option<Vec<Vec<Value>>> {
        let (before, mut rounds) = (self.variables.clone(), Vec::new());
        self.build.open(false);
        in_body.iter().for_each(|&at| self.variables[at] = self.build.parameter(self.build.ty(before[at])));
        let ends = loop {
            let values: Vec<_> = counters.iter().map(|&at| self.variables[at]).collect();
            if values.is_empty() || values.iter().any(|&value| self.build.known(value).is_none()) {
                break false;
            }
            let holds = self.expression(written.condition)[0];
            match self.build.known(holds) {
                Some(0) => break true,
                Some(_) if (rounds.len() + 1) * self.copies <= MOST_COPIES => rounds.push(values),
                _ => break false,
            }
            self.statements(written.next);
        };
        self.build.close(&[]);
        self.variables = before;
        ends.then_some(rounds)
    }
}
