//! `while` and `for`. One that plainly counts between constants needs no condition and cannot fault.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::statements::{BREAKING, CONTINUING, RUNNING, visit};
use super::{Lowerer, int};
use crate::fault::{Cause, MOST_ROUNDS};
use crate::flow::{Binary, Frame, Kind, Value, evaluate_binary};
use crate::program::{self, ExpressionId, ExpressionKind, LocalId, Place, PlaceRoot, Statement, StatementKind};

/// The values of an integer that goes from `first` by a constant step, for as long as a loop's condition holds.
struct Progression {
    counter: LocalId,
    first: i32,
    rounds: u32,
    step: (Binary, i32),
}

impl Progression {
    /// What a round adds, if it adds.
    fn difference(&self) -> Option<i64> {
        match self.step {
            (Binary::Add, step) => Some(step.into()),
            (Binary::Subtract, step) => Some(-i64::from(step)),
            _ => None,
        }
    }

    /// The counter after so many `rounds`.
    fn after(&self, rounds: u32) -> i32 {
        let (op, step) = self.step;
        match self.difference() {
            Some(difference) => (i64::from(self.first) + i64::from(rounds) * difference) as i32,
            None => (0..rounds).fold(self.first, |value, _| evaluate(op, value, step)),
        }
    }

    /// The first round whose counter fails `holds`, which compares it with `bound`, if that is easy to tell.
    fn end(&self, bound: i32, holds: impl Fn(i32) -> bool) -> Option<u32> {
        let Some(difference) = self.difference() else { return (0..=i32::BITS).find(|n| !holds(self.after(*n))) };
        // Until it wraps, a comparison can change only where the counter reaches the bound, or in the round after.
        let reaching = (i64::from(bound) - i64::from(self.first)).checked_div(difference)?;
        let is_end = |n: &i64| {
            (0..=i64::from(MOST_ROUNDS)).contains(n)
                && i32::try_from(i64::from(self.first) + n * difference).is_ok_and(|value| !holds(value))
        };
        [0, reaching, reaching + 1].into_iter().find(is_end).map(|n| n as u32)
    }
}

fn evaluate(op: Binary, a: i32, b: i32) -> i32 {
    evaluate_binary(op, Kind::Integer, a as u32, b as u32) as i32
}

/// The operation that `operator` is on integers, if it cannot fault with this second operand.
fn total_operation(operator: program::Binary, second: i32) -> Option<Binary> {
    match operator {
        program::Binary::Add => Some(Binary::Add),
        program::Binary::Subtract => Some(Binary::Subtract),
        program::Binary::Multiply => Some(Binary::Multiply),
        program::Binary::Divide if second > 0 => Some(Binary::Divide),
        program::Binary::ShiftLeft => Some(Binary::ShiftLeft),
        program::Binary::ShiftRight => Some(Binary::ShiftRight),
        _ => None,
    }
}

/// What the statements of a loop do to the variables around it.
#[derive(Default)]
struct Survey {
    assigned: BTreeSet<LocalId>,
    declared: BTreeSet<LocalId>,
    own_columns: BTreeSet<program::ColumnId>,
    inouts: BTreeSet<u32>,
    erases: bool,
    breaks: bool,
    returns: bool,
}

impl Survey {
    fn assign(&mut self, place: &Place) {
        match place.root {
            PlaceRoot::Local(local) => _ = self.assigned.insert(local),
            PlaceRoot::Inout(position) => _ = self.inouts.insert(position),
            PlaceRoot::Own { column } => _ = self.own_columns.insert(column),
            PlaceRoot::Global(_) | PlaceRoot::Field { .. } => {}
        }
    }

    fn add(&mut self, statements: &[Statement]) {
        visit(statements, &mut |kind| match kind {
            StatementKind::Assign { place, .. } => self.assign(place),
            StatementKind::Call(call) => call.places.iter().for_each(|place| self.assign(place)),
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
        let progression = self.progression(condition, next, &survey);
        survey.add(next);
        let Some(progression) = progression else { return self.tested_loop(condition, [body, next], &survey, span) };
        let leaves = survey.breaks || survey.returns;
        match (self.open_counted(condition, progression.rounds, leaves), leaves) {
            (true, _) => self.write_out(&progression, [body, next], &survey),
            (false, true) => self.tested_loop(condition, [body, next], &survey, span),
            (false, false) => self.counted_loop(&progression, [body, next], &survey),
        }
        self.close_counted();
    }

    /// A loop that tests its condition before each round.
    fn tested_loop(
        &mut self,
        condition: ExpressionId,
        [body, next]: [&'a [Statement]; 2],
        survey: &Survey,
        span: Span,
    ) {
        let pending_jump = self.activation().pending_jump;
        self.scope(|this| {
            let rounds = this.variables.push([Value::ZERO]).start;
            let mut carried = this.carried(survey);
            carried.push(rounds);
            if survey.returns {
                carried.extend(this.activation().result.clone().chain([pending_jump]));
            }
            if this.may_write_state() {
                return this.rotated_loop(condition, &carried, |this| this.round(rounds, body, next, span));
            }
            this.repeat(this.loop_frame(), None, &carried, |this, _| {
                this.set_pending_jump(RUNNING);
                let holds = this.scalar(condition);
                this.when(holds, |this| this.round(rounds, body, next, span));
                let running = this.equal(this.variables.get(pending_jump), RUNNING);
                this.binary(Binary::And, holds, running)
            });
        });
        if survey.returns { self.resume(BREAKING) } else { self.set_pending_jump(RUNNING) }
    }

    /// Tests `condition` before the loop and at the end of each round, where it can share a pass with the body.
    fn rotated_loop(&mut self, condition: ExpressionId, carried: &[usize], round: impl FnOnce(&mut Self)) {
        let (holds, origin) = (self.scalar(condition), self.origin);
        self.when(holds, |this| {
            this.repeat(this.loop_frame(), None, carried, |this, _| {
                this.set_pending_jump(RUNNING);
                round(this);
                this.origin = origin;
                let running = this.equal(this.variables.get(this.activation().pending_jump), RUNNING);
                this.values_if(running, vec![Value::FALSE], |this| vec![this.scalar(condition)])[0]
            });
        });
    }

    fn round(&mut self, rounds: usize, body: &'a [Statement], next: &'a [Statement], span: Span) {
        let done = self.variables.get(rounds);
        let allowed = self.binary(Binary::Less, done, int(MOST_ROUNDS));
        self.check(allowed, Cause::EndlessLoop, span);
        let counted = self.binary(Binary::Add, done, int(1));
        self.variables.set(rounds, counted);
        self.scope(|this| this.statements(body));
        self.resume(CONTINUING);
        self.statements(next);
    }

    /// Lowers each round by itself. Should that grow too long, the rounds that remain stay a loop.
    fn write_out(&mut self, progression: &Progression, [body, next]: [&'a [Statement]; 2], survey: &Survey) {
        let (variable, pending_jump) = (self.variables_of(progression.counter).start, self.activation().pending_jump);
        for done in 0..progression.rounds {
            let (left, value) = (progression.rounds - done, progression.after(done));
            if left > 1 && !self.may_unroll() && !survey.breaks && !survey.returns {
                return self.counted_loop(
                    &Progression { first: value, rounds: left, ..*progression },
                    [body, next],
                    survey,
                );
            }
            let running = self.equal(self.variables.get(pending_jump), RUNNING);
            self.when(running, |this| {
                this.set_pending_jump(RUNNING);
                this.variables.set(variable, Value::integer(value));
                this.scope(|this| this.statements(body));
                if survey.breaks || survey.returns {
                    this.resume(CONTINUING)
                } else {
                    this.set_pending_jump(RUNNING)
                }
                this.statements(next);
            });
        }
        if survey.returns { self.resume(BREAKING) } else { self.set_pending_jump(RUNNING) }
    }

    /// A loop that never leaves early.
    fn counted_loop(&mut self, progression: &Progression, [body, next]: [&'a [Statement]; 2], survey: &Survey) {
        let &Progression { counter, first, rounds, step } = progression;
        let (variable, mut carried) = (self.variables_of(counter).start, self.carried(survey));
        let last = progression.after(rounds);
        // The loop's own counter goes up by one. Any other is carried from round to round.
        let is_own = step == (Binary::Add, 1) && first < last;
        carried.retain(|other| !is_own || *other != variable);
        let (from, to) = if is_own { (first, last) } else { (0, rounds as i32) };
        self.repeat(self.loop_frame(), Some((Value::integer(from), Value::integer(to))), &carried, |this, count| {
            if is_own {
                this.variables.set(variable, count);
            }
            this.scope(|this| this.statements(body));
            this.set_pending_jump(RUNNING);
            this.statements(next);
            Value::TRUE
        });
        self.variables.set(variable, Value::integer(last));
    }

    /// What the counter goes through, if the loop is like `i < n; i++` or `i > 0; i /= 2`, with constants.
    fn progression(&self, condition: ExpressionId, next: &[Statement], body: &Survey) -> Option<Progression> {
        use program::Binary::{Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let [Statement { kind: StatementKind::Assign { place, operator: Some(operator), value }, .. }] = next else {
            return None;
        };
        let &Place { root: PlaceRoot::Local(counter), .. } = place else { return None };
        let kind = |expression: ExpressionId| &self.program.expressions[expression].kind;
        let &ExpressionKind::Binary(order, left, bound) = kind(condition) else { return None };
        if !matches!(kind(left), ExpressionKind::Local(local) if *local == counter) {
            return None;
        }
        let first = self.known(left, &|local| body.assigned.contains(&local))?;
        let varies = |local| local == counter || body.assigned.contains(&local);
        let (bound, step) = (self.known(bound, &varies)?, self.known(*value, &varies)?);
        let holds: fn(&i32, &i32) -> bool = match order {
            Less => i32::lt,
            LessEqual => i32::le,
            Greater => i32::gt,
            GreaterEqual => i32::ge,
            NotEqual => i32::ne,
            _ => return None,
        };
        let endless = Progression { counter, first, rounds: 0, step: (total_operation(*operator, step)?, step) };
        Some(Progression { rounds: endless.end(bound, |value| holds(&value, &bound))?, ..endless })
    }

    /// The value of an integer expression that is made of constants, and of locals that hold them and do not vary.
    fn known(&self, expression: ExpressionId, varies: &impl Fn(LocalId) -> bool) -> Option<i32> {
        let known = |operand| crate::deep(|| self.known(operand, varies));
        match self.program.expressions[expression].kind {
            ExpressionKind::Constant(ref words) => words.first().map(|word| *word as i32),
            ExpressionKind::Local(local) if !varies(local) => match self.local(local)[..] {
                [Value::Constant(Kind::Integer, word)] => Some(word as i32),
                _ => None,
            },
            ExpressionKind::Unary(program::Unary::Negate, operand) => known(operand).map(i32::wrapping_neg),
            ExpressionKind::Binary(operator, left, right) => {
                let second = known(right)?;
                Some(evaluate(total_operation(operator, second)?, known(left)?, second))
            }
            _ => None,
        }
    }

    fn carried(&self, survey: &Survey) -> Vec<usize> {
        let locals = survey.assigned.difference(&survey.declared);
        let mut carried: BTreeSet<usize> = locals.flat_map(|local| self.variables_of(*local)).collect();
        carried
            .extend(survey.inouts.iter().flat_map(|&position| self.activation().places[position as usize].variables()));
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
