//! Branches and loops. Where lanes may go different ways all are taken along, and a register says which are active.

use lusine_compiler::flow::{Binary, Block, Double, Effects, Kind, Loop, Op, Rounds, Statement, Unary, Value};

use super::Builder;
use super::draft::{Draft, Term};
use super::offsets::LoopStart;
use crate::cpu::code::{Instruction, Operand, Register, Scalar, When};

/// A branch that costs no more than about this many steps is computed without asking whether any lane needs it.
const CHEAP: usize = 24;

impl Builder<'_> {
    pub(super) fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block) -> Vec<Operand> {
        let condition = self.operand(condition);
        if matches!(condition, Operand::Scalar(_)) && !(self.frame.is_some() && is_plain(then) && is_plain(otherwise)) {
            let arm = |this: &mut Self, taken| this.block(if taken { then } else { otherwise });
            return self.either(condition, then.results.len(), arm);
        }
        let opposite = self.not(condition);
        let (then, otherwise) = (self.masked(condition, then), self.masked(opposite, otherwise));
        then.into_iter().zip(otherwise).map(|(then, otherwise)| self.select(condition, then, otherwise)).collect()
    }

    /// Jumps by a scalar to one of two arms, each of which gives so many `results`.
    pub(super) fn either(
        &mut self,
        condition: Operand,
        results: usize,
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let results: Vec<Operand> = (0..results).map(|_| self.new_variable()).collect();
        let (second, end) = (self.new_label(), self.new_label());
        self.jump(When::None(condition), second);
        let values = arm(self, true);
        self.set(&results, &values);
        self.jump(When::Always, end);
        self.mark(Draft::Label(second));
        let values = arm(self, false);
        self.set(&results, &values);
        self.mark(Draft::Label(end));
        results
    }

    /// The results of `block` in the lanes where `condition` holds, and anything in the others.
    fn masked(&mut self, condition: Operand, block: &Block) -> Vec<Operand> {
        let active = self.among_active(condition);
        let active = self.in_register(active);
        if is_cheap(block) {
            return self.with_active(Some(active), |this| this.block(block));
        }
        let end = self.new_label();
        self.jump(When::None(Operand::Register(active)), end);
        let results = self.with_active(Some(active), |this| this.block(block));
        // A view that is skipped would point nowhere in particular.
        let results = results.into_iter().map(|result| self.copy(result)).collect();
        self.mark(Draft::Label(end));
        results
    }

    pub(super) fn among_active(&mut self, truth: Operand) -> Operand {
        self.active().map_or(truth, |active| self.integers(Binary::And, truth, Operand::Register(active)))
    }

    /// Drafts `work` for the `active` lanes, or else for those that are active already.
    fn with_active<T>(&mut self, active: Option<Register>, work: impl FnOnce(&mut Self) -> T) -> T {
        let Some(active) = active else { return work(self) };
        let outer = self.frame().active.replace(active);
        let result = work(self);
        self.frame().active = outer;
        result
    }

    /// Something that can be set again and again: a scalar at the top level, and otherwise a register.
    fn new_variable(&mut self) -> Operand {
        if self.frame.is_none() {
            return Operand::Scalar(self.new_scalar());
        }
        let register = self.new_register();
        self.sheet.variables.insert(register);
        Operand::Register(register)
    }

    fn variables(&mut self, initial: &[Operand]) -> Vec<Operand> {
        let variables: Vec<Operand> = initial.iter().map(|_| self.new_variable()).collect();
        self.set(&variables, initial);
        variables
    }

    /// Sets all the `variables` as if at once.
    pub(super) fn set(&mut self, variables: &[Operand], values: &[Operand]) {
        self.sheet.doubles.forget();
        let (several, top) = (variables.len() > 1, self.frame.is_none());
        let mut saved = |value: &Operand| match value {
            Operand::Register(_) if several => self.copy(*value),
            Operand::Scalar(_) if several && top => self.copy(*value),
            _ => *value,
        };
        let values: Vec<Operand> = values.iter().map(&mut saved).collect();
        for (variable, value) in variables.iter().zip(values) {
            match (*variable, value) {
                (Operand::Register(to), _) => self.assign(to, Term::Copy(value)),
                (Operand::Scalar(to), Operand::Scalar(from)) => self.emit(Instruction::Copy { to, from }),
                (Operand::Scalar(_), Operand::Register(_)) => unreachable!("a scalar is set only from scalars"),
            }
        }
    }

    pub(super) fn repeat(&mut self, repeated: &Loop) {
        let initial = self.operands(&repeated.initial);
        let results = match repeated.rounds {
            Rounds::Counted { counter, from, to } => {
                let body = |this: &mut Self, position, held: &[Operand]| {
                    this.bind(&[counter], &[position]);
                    this.bind(&repeated.parameters, held);
                    this.block(&repeated.body)
                };
                match (self.operand(from), self.operand(to)) {
                    (Operand::Scalar(from), Operand::Scalar(to)) => self.count(from, to, &initial, body),
                    (from, to) => self.count_apart(from, to, &initial, body),
                }
            }
            Rounds::While { again } => self.repeat_while(repeated, again, &initial),
        };
        self.bind(&repeated.results, &results);
    }

    fn begin_loop(&mut self, top: u32) {
        self.mark(Draft::Label(top));
        self.sheet.loops.push(LoopStart { draft: self.sheet.drafts.len() - 1, register: self.sheet.registers });
    }

    fn repeat_while(&mut self, repeated: &Loop, again: Value, initial: &[Operand]) -> Vec<Operand> {
        let everywhere = self.constant(1);
        let started = self.among_active(everywhere);
        let (held, going) = (self.variables(initial), self.variables(&[started])[0]);
        let (top, end) = (self.new_label(), self.new_label());
        self.begin_loop(top);
        self.bind(&repeated.parameters, &held);
        let mut values = self.with_active(going.register(), |this| this.block(&repeated.body));
        if going.register().is_some() {
            values = values.into_iter().zip(&held).map(|(new, old)| self.select(going, new, *old)).collect();
        }
        let again = self.operand(again);
        values.push(self.integers(Binary::And, going, again));
        self.set(&[&held[..], &[going]].concat(), &values);
        for fault_register in Effects::of(self.flow, &repeated.body.statements).fault_registers() {
            self.jump(When::Faulted(fault_register), end);
        }
        self.jump(When::Any(going), top);
        self.sheet.loops.pop();
        self.mark(Draft::Label(end));
        held
    }

    /// A loop from `from` up to `end`, whose `body` is given the counter and the values carried so far.
    pub(super) fn count(
        &mut self,
        from: Scalar,
        end: Scalar,
        initial: &[Operand],
        body: impl FnOnce(&mut Self, Operand, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let (held, counter) = (self.variables(initial), self.new_scalar());
        self.emit(Instruction::Copy { to: counter, from });
        let (top, past) = (self.new_label(), self.new_label());
        let any = self.integers(Binary::Less, Operand::Scalar(from), Operand::Scalar(end));
        self.jump(When::None(any), past);
        self.begin_loop(top);
        let values = body(self, Operand::Scalar(counter), &held);
        self.set(&held, &values);
        self.emit(Instruction::Next { counter, end, to: top });
        self.sheet.loops.pop();
        self.mark(Draft::Label(past));
        held
    }

    /// As [`Self::count`], where each lane has bounds of its own. All go round as often as the longest needs.
    fn count_apart(
        &mut self,
        from: Operand,
        to: Operand,
        initial: &[Operand],
        body: impl FnOnce(&mut Self, Operand, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let (rounds, most, zero) =
            (self.counts(from, to, i32::MAX as u32), self.new_scalar(), self.scalar(Value::ZERO));
        self.emit(Instruction::Greatest { to: most, of: rounds });
        self.count(zero, most, initial, |this, round, held| {
            // A comparison with a single use costs nothing, so each use has its own.
            let going = |this: &mut Self| this.integers(Binary::Less, round, Operand::Register(rounds));
            let (active, position) = (going(this).register(), this.integers(Binary::Add, from, round));
            let values = this.with_active(active, |this| body(this, position, held));
            let keep = |(new, old): (Operand, &Operand)| {
                let going = going(this);
                this.select(going, new, *old)
            };
            values.into_iter().zip(held).map(keep).collect()
        })
    }

    /// The number of integers between each lane's bounds: none where the lane is idle, and in range even after a fault.
    pub(super) fn counts(&mut self, from: Operand, to: Operand, most: u32) -> Register {
        let end = self.integers(Binary::Max, to, from);
        let count = self.integers(Binary::Subtract, end, from);
        let possible = self.with_constant(Binary::Below, count, most + 1);
        let (wanted, zero) = (self.among_active(possible), self.constant(0));
        let counts = self.select(wanted, count, zero);
        self.in_register(counts)
    }
}

/// Whether it is a few operations and nothing else.
fn is_plain(block: &Block) -> bool {
    is_cheap(block) && block.statements.iter().all(|statement| matches!(statement, Statement::Let(..)))
}

fn is_cheap(block: &Block) -> bool {
    let (mut cost, mut lists) = (0, vec![&block.statements]);
    while let Some(statements) = lists.pop() {
        for statement in statements {
            cost += match statement {
                Statement::Let(_, Op::Call(..)) => CHEAP,
                Statement::Let(_, Op::Load(..) | Op::Binary(Binary::Divide | Binary::Remainder, ..)) => 3,
                Statement::Let(_, Op::Double { op: Double::Divide | Double::Sqrt, .. }) => 6,
                Statement::Let(_, Op::Unary(Unary::ToInteger, _)) => 3,
                Statement::Let(Value::Name(Kind::Float, _), Op::Binary(Binary::Min | Binary::Max, ..)) => 3,
                Statement::Let(..) | Statement::Check { .. } | Statement::If { .. } => 1,
                _ => CHEAP,
            };
            if cost >= CHEAP {
                return false;
            }
            lists.extend(statement.children());
        }
    }
    true
}
