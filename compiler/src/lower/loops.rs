//! `while` and `for`. One that plainly counts between constants needs no condition and cannot fault.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::statements::{BREAKING, CONTINUING, RUNNING, visit};
use super::{Lowerer, whole};
use crate::fault::{Cause, MOST_ROUNDS};
use crate::flow::{Binary, Frame, Kind, Value};
use crate::pipeline::Optimisation;
use crate::program::{self, ExpressionId, ExpressionKind, LocalId, Place, PlaceRoot, Statement, StatementKind};

/// A loop of up to this many rounds is written out, so that its offsets and indexes become constants.
const MOST_UNROLLED_ROUNDS: u32 = 9;
/// The same, for the rounds of nested loops multiplied.
const MOST_COPIES: u32 = 32;
/// No loop is written out in a routine that has taken this much work already.
const MOST_WORK_TO_UNROLL: u32 = 50_000;

/// What the statements of a loop do to the variables around it.
#[derive(Default)]
struct Survey {
    assigned: BTreeSet<LocalId>,
    declared: BTreeSet<LocalId>,
    own_columns: BTreeSet<program::ColumnId>,
    erases: bool,
    breaks: bool,
    returns: bool,
}

impl Survey {
    fn add(&mut self, statements: &[Statement]) {
        visit(statements, &mut |kind| match kind {
            StatementKind::Assign { place, .. } => match place.root {
                PlaceRoot::Local(local) => _ = self.assigned.insert(local),
                PlaceRoot::Own { column } => _ = self.own_columns.insert(column),
                PlaceRoot::Global(_) | PlaceRoot::Field { .. } => {}
            },
            StatementKind::Declare { local, .. } | StatementKind::Rows { row: local, .. } => {
                self.declared.insert(*local);
            }
            StatementKind::EraseOwn => self.erases = true,
            StatementKind::Break => self.breaks = true,
            StatementKind::Return(_) => self.returns = true,
            _ => {}
        });
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn while_loop(
        &mut self,
        condition: ExpressionId,
        body: &'a [Statement],
        next: &'a [Statement],
        span: Span,
    ) {
        let mut survey = Survey::default();
        survey.add(body);
        if let Some((counter, from, to)) = self.counting(condition, next, &survey) {
            return self.counted_loop(counter, from, to, body, &survey);
        }
        survey.add(next);
        let course = self.activation().course;
        self.scope(|this| {
            let rounds = this.variables.push([Value::ZERO]).start;
            let mut carried = this.carried(&survey);
            carried.push(rounds);
            if survey.returns {
                carried.extend(this.activation().result.clone().chain([course]));
            }
            this.repeat(this.loop_frame(), None, &carried, |this, _| {
                this.set_course(RUNNING);
                let holds = this.scalar(condition);
                this.when(holds, |this| this.round(rounds, body, next, span));
                let running = this.equal(this.variables.get(course), RUNNING);
                this.binary(Binary::And, holds, running)
            });
        });
        if survey.returns { self.resume(BREAKING) } else { self.set_course(RUNNING) }
    }

    fn round(&mut self, rounds: usize, body: &'a [Statement], next: &'a [Statement], span: Span) {
        let done = self.variables.get(rounds);
        let allowed = self.binary(Binary::Less, done, whole(MOST_ROUNDS));
        self.check(allowed, Cause::EndlessLoop, span);
        let counted = self.binary(Binary::Add, done, whole(1));
        self.variables.set(rounds, counted);
        self.scope(|this| this.statements(body));
        self.resume(CONTINUING);
        self.statements(next);
    }

    fn counted_loop(&mut self, counter: LocalId, from: i32, to: i32, body: &'a [Statement], survey: &Survey) {
        let variable = self.variables_of(counter).start;
        let round = |this: &mut Self, count: Value| {
            this.variables.set(variable, count);
            this.scope(|this| this.statements(body));
            this.set_course(RUNNING);
            Value::TRUE
        };
        let (rounds, copies) = (to.abs_diff(from), self.copies);
        let short = rounds <= MOST_UNROLLED_ROUNDS && rounds * copies <= MOST_COPIES && self.work < MOST_WORK_TO_UNROLL;
        if rounds <= 1 || (short && !self.may_write_state() && self.settings.allows(Optimisation::Unroll)) {
            self.copies *= rounds.max(1);
            (from..to).for_each(|count| _ = round(self, Value::integer(count)));
            self.copies = copies;
        } else {
            let bounds = (Value::integer(from), Value::integer(to));
            self.repeat(self.loop_frame(), Some(bounds), &self.carried(survey), round);
        }
        self.variables.set(variable, Value::integer(to));
    }

    /// The counter and its first and last values, if the loop is `i < n; i++` between constants and never leaves early.
    fn counting(&self, condition: ExpressionId, next: &[Statement], body: &Survey) -> Option<(LocalId, i32, i32)> {
        use program::Binary::{Add, Less, LessEqual};
        let kind = |expression: ExpressionId| &self.program.expressions[expression].kind;
        let known = |expression: ExpressionId| match kind(expression) {
            ExpressionKind::Constant(words) => words.first().map(|word| *word as i32),
            ExpressionKind::Local(local) if !body.assigned.contains(local) => match self.local(*local)[..] {
                [Value::Constant(Kind::Integer, word)] => Some(word as i32),
                _ => None,
            },
            _ => None,
        };
        let [Statement { kind: StatementKind::Assign { place, operator: Some(Add), value }, .. }] = next else {
            return None;
        };
        let &Place { root: PlaceRoot::Local(counter), .. } = place else { return None };
        let &ExpressionKind::Binary(order @ (Less | LessEqual), left, bound) = kind(condition) else { return None };
        let is_counter = |expression| matches!(kind(expression), ExpressionKind::Local(local) if *local == counter);
        if body.breaks || body.returns || !is_counter(left) || is_counter(bound) || is_counter(*value) {
            return None;
        }
        let from = known(left)?;
        let to = known(bound)?.checked_add(i32::from(order == LessEqual))?.max(from);
        (known(*value)? == 1 && to.abs_diff(from) <= MOST_ROUNDS).then_some((counter, from, to))
    }

    fn carried(&self, survey: &Survey) -> Vec<usize> {
        let locals = survey.assigned.difference(&survey.declared);
        let mut carried: BTreeSet<usize> = locals.flat_map(|local| self.variables_of(*local)).collect();
        if let Some(own) = &self.own {
            carried.extend(survey.own_columns.iter().flat_map(|column| self.own_column(*column)));
            carried.extend(survey.erases.then_some(own.erased));
        }
        if self.may_write_state() {
            carried.extend(self.variables.relations.iter().map(|(variable, _)| *variable));
        }
        carried.into_iter().collect()
    }

    pub(super) fn may_write_state(&self) -> bool {
        self.activation().function.result.is_none() && !self.build.in_rows()
    }

    fn loop_frame(&self) -> Frame {
        Frame::Loop { writes: (!self.may_write_state()).then(BTreeSet::new) }
    }
}
