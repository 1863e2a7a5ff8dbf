//! Finds the loops of a step that go round as often every time, until the host writes something.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::static_loops::known_names;
use crate::deep;
use crate::flow::{Effects, Entry, Flow, Location, Loop, MAIN_FAULT_REGISTER, Op, Rounds, Statement, Value};

/// The names that say whether those loops go round again.
pub fn steady_loops(flow: &Flow) -> FxHashSet<Value> {
    let in_steps = |entry: &Entry| !matches!(entry, Entry::Start | Entry::Prepare | Entry::Test);
    let steps = || flow.routines.iter().filter(|(entry, _)| in_steps(entry)).map(|(_, block)| &block.statements);
    let written = steps().flat_map(|statements| Effects::of(flow, statements).writes).collect();
    let mut survey = Survey { flow, written, steady: FxHashSet::default(), loops: FxHashSet::default() };
    steps().for_each(|statements| survey.walk(statements));
    survey.loops
}

struct Survey<'a> {
    flow: &'a Flow,
    written: BTreeSet<Location>,
    /// The names that have the same value every time.
    steady: FxHashSet<Value>,
    loops: FxHashSet<Value>,
}

impl Survey<'_> {
    fn is_steady(&self, value: &Value) -> bool {
        value.constant().is_some() || self.steady.contains(value)
    }

    /// Looks through `statements`, which run every time or never.
    fn walk(&mut self, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Let(name, op) => {
                    let reads_steady = match op {
                        Op::Read(slot) => !self.written.contains(&Location::Slot(*slot)),
                        _ => op.source().is_none(),
                    };
                    if reads_steady && op.operands().into_iter().all(|operand| self.is_steady(operand)) {
                        self.steady.insert(*name);
                    }
                }
                Statement::If { condition, then, otherwise, results } if self.is_steady(condition) => {
                    [then, otherwise].iter().for_each(|arm| deep(|| self.walk(&arm.statements)));
                    for (result, (a, b)) in results.iter().zip(then.results.iter().zip(&otherwise.results)) {
                        self.steady.extend((self.is_steady(a) && self.is_steady(b)).then_some(*result));
                    }
                }
                Statement::Loop(Loop { rounds: Rounds::Counted { .. }, body, .. }) if statement.is_parallel() => {
                    deep(|| self.walk(&body.statements));
                }
                Statement::Loop(Loop { rounds: Rounds::While { again }, body, .. }) if statement.is_parallel() => {
                    // A fault that is kept for later ends the loop early, and may never be raised.
                    let may_end_early = Effects::of(self.flow, &body.statements)
                        .fault_registers()
                        .any(|fault_register| fault_register != MAIN_FAULT_REGISTER);
                    if !may_end_early
                        && known_names(std::slice::from_ref(statement), self.steady.clone()).contains(again)
                    {
                        self.loops.insert(*again);
                    }
                }
                _ => {}
            }
        }
    }
}
