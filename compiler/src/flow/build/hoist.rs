//! Hoists a whole fold, branch or loop out of the rows around it, without moving its faults. Take
//!
//! ```text
//! for (p in parts) if (p.free) p.share = p.mass / float(sum(bins.count / bins.size));
//! ```
//!
//! When the sum is finished, the routine (depth 0), the pass (1) and the branch (2) are open. The sum uses no name from
//! the last two, so [`Builder::place`] adds it to the routine, ahead of the pass that is still being built:
//!
//! ```text
//! total = pass over bins { check bins.size != 0, into fault register 1; ... }
//! site  = collect fault register 1
//! pass over parts { if free { check site == 0, into the main fault register; share = mass / float(total) } }
//! ```
//!
//! The sum now runs once, and on many threads. Its division by zero stops the run only if some part is free, as it
//! would have where it stood. Code that may take long is also put under a test that [some row reaches it](super::reach).

use super::{Builder, Frame, Needs, outer_operands};
use crate::deep;
use crate::flow::{
    Binary, Block, FaultRegisterId, Index, Kind, MAIN_FAULT_REGISTER, Rounds, Statement, Value, visit_mut,
};

/// A fold over no more rows than this is not worth many threads.
const MOST_SERIAL_ROWS: u32 = 32;

impl Builder<'_> {
    /// Adds a branch, loop or fold, as far out as it can go. If it is inside rows, it must write no state.
    pub fn place(&mut self, mut statement: Statement, mut needs: Needs) {
        needs.depths.extend(outer_operands(&statement).iter().map(|value| self.depth_of(*value)));
        if !self.in_rows() {
            return self.push(share_among_threads(statement), needs);
        }
        let needed = needs.depths.last().copied().unwrap_or(0);
        let (top, depth) = (self.top(), self.outside_loops(needed.max(self.top()), None));
        // A fault register is collected only at the top level, so code that can fault goes all the way or not at all.
        let stays = depth == self.depth() || needs.inserts || (needs.faults && depth > top);
        let Some(reached) = (!stays).then(|| self.reached(&statement, depth)).flatten() else {
            return self.push(statement, needs);
        };
        if depth == top {
            statement = share_among_threads(statement);
            share_inner_folds(&mut statement);
        }
        self.hoist(statement, needs, depth, reached);
    }

    /// Adds `statement` at `depth`, to run if `reached`, and raises its faults where the builder stands.
    fn hoist(&mut self, mut statement: Statement, mut needs: Needs, depth: usize, reached: Value) {
        let fault_register = std::mem::take(&mut needs.faults).then(|| self.defer(&mut statement, true));
        if reached != Value::TRUE {
            needs.depths.insert(self.depth_of(reached));
            statement = self.only_if(reached, true, statement);
        }
        let statement = self.guard(statement, depth, &mut needs);
        self.adopt(depth, needs);
        self.append(depth, statement);
        if let Some(fault_register) = fault_register {
            let (site, row) = (self.flow.name(Kind::Integer), self.flow.name(Kind::Integer));
            self.append(depth, Statement::Collect { fault_register, site, row });
            self.raise(site, row);
        }
    }

    /// Adds an index at the top level, and raises the faults of its keys here. Says false if it needs a row around it.
    pub fn place_index(&mut self, index: Index, mut needs: Needs) -> bool {
        let top = self.top();
        let (site, row, faults) = (index.site, index.row, needs.faults);
        let mut statement = Statement::Index(index);
        if !needs.depths.split_off(&(top + 1)).is_empty() && !self.lift_operands(&mut statement) {
            return false;
        }
        if faults {
            self.defer(&mut statement, self.blamed.is_some());
        }
        self.adopt(top, Needs { faults: false, ..needs });
        self.append(top, statement);
        if faults {
            self.raise(site, row);
        }
        true
    }

    /// Sends the faults of `statement` to a new fault register.
    pub(super) fn defer(&mut self, statement: &mut Statement, forget_rows: bool) -> FaultRegisterId {
        let deferred = self.flow.add_fault_register();
        visit_mut(std::slice::from_mut(statement), &mut |inner| {
            if let Statement::Check { fault_register, row, .. } = inner {
                *fault_register = deferred;
                *row = if forget_rows { Value::NONE } else { *row };
            }
        });
        deferred
    }

    fn raise(&mut self, site: Value, row: Value) {
        let holds = self.binary(Binary::Equal, site, Value::ZERO);
        self.check_in(MAIN_FAULT_REGISTER, holds, site, self.blamed.unwrap_or(row));
    }

    /// Wraps a statement that moves out to `depth` in those of the conditions it leaves that are known there.
    fn guard(&mut self, mut statement: Statement, depth: usize, needs: &mut Needs) -> Statement {
        for left in (depth + 1..self.open.len()).rev() {
            let Frame::Branch { condition, taken } = self.open[left].frame else { continue };
            if self.depth_of(condition) > depth {
                continue;
            }
            needs.depths.insert(self.depth_of(condition));
            statement = self.only_if(condition, taken, statement);
        }
        statement
    }

    /// A branch that runs `statement` if the condition is as `taken` says, and else gives zeros for its outputs.
    fn only_if(&mut self, condition: Value, taken: bool, mut statement: Statement) -> Statement {
        let (mut results, mut inner) = (Vec::new(), Vec::new());
        for output in statement.outputs_mut() {
            results.push(*output);
            *output = self.flow.name(output.kind());
            inner.push(*output);
        }
        Statement::one_arm(condition, taken, Block { statements: vec![statement], results: inner }, results)
    }
}

/// Makes passes of the folds that have come to the top level, where they have enough work for many threads.
pub(super) fn share_among_threads(statement: Statement) -> Statement {
    let repeats = |inner: &Statement| matches!(inner, Statement::Fold(_) | Statement::Loop(_));
    match statement {
        Statement::Fold(each) if each.can_be_shared() && (each.most > MOST_SERIAL_ROWS || each.holds(repeats)) => {
            Statement::Pass(each)
        }
        other => other,
    }
}

/// The same, for the folds in the branches and loops of a statement that has just left the rows around it.
pub(super) fn share_inner_folds(statement: &mut Statement) {
    let visits_rows = match statement {
        Statement::If { .. } => false,
        Statement::Loop(repeated) => matches!(repeated.rounds, Rounds::Counted { to: Value::Name(..), .. }),
        _ => true,
    };
    for block in statement.children_mut().into_iter().filter(|_| !visits_rows) {
        *block = std::mem::take(block).into_iter().map(share_among_threads).collect();
        block.iter_mut().for_each(|inner| deep(|| share_inner_folds(inner)));
    }
}
