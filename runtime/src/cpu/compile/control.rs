//! Branches and loops. Where lanes may go different ways all are taken along, and a register says which are active.

use lusine_compiler::flow::{Binary, Block, Effects, Loop, Op, Rounds, Statement, Value};

use super::Builder;
use super::draft::{Draft, Term};
use crate::cpu::code::{Instruction, Operand, Register, When};

/// A branch that costs no more than about this many steps is computed without asking whether any lane needs it.
const CHEAP: usize = 24;

impl Builder<'_> {
    pub(super) fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block) -> Vec<Operand> {
        let condition = self.operand(condition);
        if matches!(condition, Operand::Scalar(_)) && !(self.frame.is_some() && is_plain(then) && is_plain(otherwise)) {
            return self.jump_to_branch(condition, then, otherwise);
        }
        let opposite = self.not(condition);
        let (then, otherwise) = (self.masked(condition, then), self.masked(opposite, otherwise));
        then.into_iter().zip(otherwise).map(|(then, otherwise)| self.select(condition, then, otherwise)).collect()
    }

    fn jump_to_branch(&mut self, condition: Operand, then: &Block, otherwise: &Block) -> Vec<Operand> {
        let results: Vec<Operand> = then.results.iter().map(|_| self.new_variable()).collect();
        let (second, end) = (self.new_label(), self.new_label());
        self.jump(When::None(condition), second);
        let values = self.block(then);
        self.set(&results, &values);
        if !(results.is_empty() && otherwise.statements.is_empty()) {
            self.jump(When::Always, end);
        }
        self.mark(Draft::Label(second));
        let values = self.block(otherwise);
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

    /// Sets `variables` in the lanes that are still going round, and with them whether each lane is.
    fn end_round(&mut self, variables: &[Operand], mut values: Vec<Operand>, going: Operand, again: Operand) {
        if going.register().is_some() {
            values = values.into_iter().zip(variables).map(|(new, old)| self.select(going, new, *old)).collect();
        }
        values.push(self.integers(Binary::And, going, again));
        self.set(&[variables, &[going]].concat(), &values);
    }

    pub(super) fn repeat(&mut self, repeated: &Loop) {
        let initial = self.operands(&repeated.initial);
        let results = match repeated.rounds {
            Rounds::Counted { counter, from, to } => {
                let bounds = (self.operand(from), self.operand(to));
                self.count(bounds, 1, &initial, |this, position, _, held| {
                    this.bind(&[counter], &[position]);
                    this.bind(&repeated.parameters, held);
                    this.block(&repeated.body)
                })
            }
            Rounds::While { again } => self.repeat_while(repeated, again, &initial),
        };
        self.bind(&repeated.results, &results);
    }

    fn repeat_while(&mut self, repeated: &Loop, again: Value, initial: &[Operand]) -> Vec<Operand> {
        let everywhere = self.constant(1);
        let started = self.among_active(everywhere);
        let (held, going) = (self.variables(initial), self.variables(&[started])[0]);
        let (top, end) = (self.new_label(), self.new_label());
        self.mark(Draft::Label(top));
        self.bind(&repeated.parameters, &held);
        let values = self.with_active(going.register(), |this| this.block(&repeated.body));
        let again = self.operand(again);
        self.end_round(&held, values, going, again);
        for ledger in Effects::of(self.flow, &repeated.body.statements).ledgers() {
            self.jump(When::Faulted(ledger), end);
        }
        self.jump(When::Any(going), top);
        self.mark(Draft::Label(end));
        held
    }

    /// Goes from `from` up to `to` in spans of `span`, giving `body` each one's bounds and the values carried so far.
    pub(super) fn count(
        &mut self,
        (from, to): (Operand, Operand),
        span: u32,
        initial: &[Operand],
        body: impl FnOnce(&mut Self, Operand, Operand, &[Operand]) -> Vec<Operand>,
    ) -> Vec<Operand> {
        let held = self.variables(initial);
        let counter = if from.register().is_some() { self.variables(&[from])[0] } else { self.copy(from) };
        let mut going = self.integers(Binary::Less, from, to);
        if going.register().is_some() {
            going = self.among_active(going);
            going = self.variables(&[going])[0];
        }
        let (top, end) = (self.new_label(), self.new_label());
        self.jump(When::None(going), end);
        self.mark(Draft::Label(top));
        let mut length = self.constant(span);
        if span > 1 {
            let left = self.integers(Binary::Subtract, to, counter);
            length = self.integers(Binary::Min, left, length);
        }
        let next = self.integers(Binary::Add, counter, length);
        let values = self.with_active(going.register(), |this| body(this, counter, next, &held));
        if going.register().is_some() {
            let again = self.integers(Binary::Less, next, to);
            self.end_round(&held, values, going, again);
        } else {
            self.set(&held, &values);
            going = self.integers(Binary::Less, next, to);
        }
        self.set(&[counter], &[next]);
        self.jump(When::Any(going), top);
        self.mark(Draft::Label(end));
        held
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
