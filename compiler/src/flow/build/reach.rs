//! Finds out whether any row reaches a statement, so that one that is moved out of its pass is run only if so.
//!
//! In `for (p in parts) if (p.mass > 0) p.n = slow(total);` the loop in `slow` depends on no row and runs once, before
//! the pass. Before it comes a fold, `any(parts.mass > 0)`, made from a copy of the pass as far as it is built.

use super::hoist::share_among_threads;
use super::{Builder, Frame};
use crate::flow::{
    Binary, Block, Each, Effects, Fold, FoldKind, Kind, Op, Rounds, Statement, Value, remove_dead, rename, silence,
};

/// A counted loop of up to this many rounds costs less than finding out whether it is needed.
const MOST_CHEAP_ROUNDS: u64 = 256;

impl Builder<'_> {
    /// The condition under which `statement` is to run at `depth`, or nothing if it must stay where the builder stands.
    pub(super) fn reached(&mut self, statement: &Statement, depth: usize) -> Option<Value> {
        if is_cheap(statement) {
            return Some(Value::TRUE);
        }
        let (left, first_loop) = (depth + 1..self.open.len(), self.first_loop(depth));
        let deciding = left.filter_map(|at| self.condition_at(at)).map(|(condition, _)| self.depth_of(condition));
        let deepest = deciding.max().unwrap_or(0);
        if deepest >= first_loop || (deepest > depth && depth > self.top()) {
            // A fold over a table is still better run once than once for each row.
            let folds = statement.contains(&|inner| matches!(inner, Statement::Fold(each) if each.table.is_some()));
            return (folds && !statement.contains(&Statement::is_while)).then_some(Value::TRUE);
        }
        if deepest > depth {
            return Some(self.any_reaches(depth, first_loop));
        }
        Some(match &self.open[depth + 1].outline {
            Some(rows) => self.binary(Binary::Less, rows.from, rows.to),
            None => Value::TRUE,
        })
    }

    /// A condition of the top level that holds if any row comes to where the builder stands, and perhaps if none does.
    pub(super) fn may_be_reached(&mut self) -> Value {
        self.any_reaches(self.top(), self.first_loop(self.top()))
    }

    /// The depth of the first open loop past `depth`, whose body cannot be copied before it is whole.
    fn first_loop(&self, depth: usize) -> usize {
        let is_loop = |at: &usize| self.open[*at].outline.is_none() && self.condition_at(*at).is_none();
        (depth + 1..self.open.len()).find(is_loop).unwrap_or(self.open.len())
    }

    fn condition_at(&self, depth: usize) -> Option<(Value, bool)> {
        match self.open[depth].frame {
            Frame::Branch { condition, taken } => Some((condition, taken)),
            Frame::Routine | Frame::Loop { .. } | Frame::Rows => None,
        }
    }

    /// Adds at `top` a fold that says whether any row meets all the open conditions that are named outside
    /// `first_loop`.
    fn any_reaches(&mut self, top: usize, first_loop: usize) -> Value {
        let mut inner = Block { statements: vec![], results: vec![Value::integer(1)] };
        for at in (top + 1..self.open.len()).rev() {
            if at < first_loop {
                inner.statements.splice(0..0, self.open[at].statements.iter().cloned());
            }
            let results = vec![self.flow.name(Kind::Integer)];
            let known = self.condition_at(at).filter(|(condition, _)| self.depth_of(*condition) < first_loop);
            let around = match (known, &self.open[at].outline) {
                (Some((condition, taken)), _) => Statement::one_arm(condition, taken, inner, results.clone()),
                (None, Some(rows)) if at < first_loop => {
                    let folds = vec![Fold { kind: FoldKind::Max, values: inner.results, results: results.clone() }];
                    Statement::Fold(Each { body: inner.statements, folds, ..rows.outline() })
                }
                (None, _) => continue,
            };
            inner = Block { statements: vec![around], results };
        }
        silence(&mut inner.statements);
        remove_dead(&mut inner);
        let most = rename(self.flow, &mut inner.statements)[&inner.results[0]];
        for statement in inner.statements {
            self.append_copy(top, share_among_threads(statement));
        }
        self.op(Op::Binary(Binary::Less, Value::ZERO, most))
    }

    /// Adds at `top` a copy of code from the open pass, and drops its faults, which the pass itself will meet again.
    pub(super) fn append_copy(&mut self, top: usize, mut statement: Statement) {
        let faults = Effects::of(self.flow, std::slice::from_ref(&statement)).fault_registers().next().is_some();
        let fault_register = faults.then(|| self.defer(&mut statement, true));
        self.note_uses(top, &crate::flow::free_values(std::slice::from_ref(&statement)));
        self.append(top, statement);
        if let Some(fault_register) = fault_register {
            let [site, row] = [(); 2].map(|()| self.flow.name(Kind::Integer));
            self.append(top, Statement::Collect { fault_register, site, row });
        }
    }
}

/// Whether `statement` costs no more than a short loop, or than one visit to each row of a table.
fn is_cheap(statement: &Statement) -> bool {
    rounds(statement, false) <= MOST_CHEAP_ROUNDS
}

/// The most rounds of the loops and folds of `statement`, one inside another. The outermost fold counts as one.
fn rounds(statement: &Statement, repeated: bool) -> u64 {
    let (own, repeats) = match statement {
        Statement::Loop(each) => match each.rounds {
            Rounds::Counted { from: Value::Constant(_, from), to: Value::Constant(_, to), .. } => {
                (to.wrapping_sub(from).into(), true)
            }
            Rounds::Counted { .. } | Rounds::While { .. } => (u64::MAX, true),
        },
        Statement::Fold(each) => (if repeated { each.most.into() } else { 1 }, true),
        _ => (1, repeated),
    };
    let inside = statement.children().into_iter().flatten().map(|inner| crate::deep(|| rounds(inner, repeats)));
    inside.max().unwrap_or(1).saturating_mul(own)
}
