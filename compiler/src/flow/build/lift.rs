//! Copies to the top level the uniform values that an index needs, and that were left in the rows around it.
//!
//! In `for (p in parts) for (...) if (k == 3) { const float r = slow(total); p.n = count(parts) within(..., r); }` the
//! loop in `slow` stays where it stands, since [no fold can tell](super::reach) whether a row reaches it. The index of
//! the `within` is made before the pass all the same, and so takes its radius from a copy of that loop.

use rustc_hash::FxHashSet;

use super::Builder;
use super::hoist::share_inner_folds;
use crate::flow::{Block, Statement, Value, free_values, remove_dead, rename, silence, substitute, visit_mut};

impl Builder<'_> {
    /// Makes `statement` use only names of the top level. Says false if it depends on a row around it.
    pub(super) fn lift_operands(&mut self, statement: &mut Statement) -> bool {
        let mut wanted = free_values(&[without_blame(statement)]);
        wanted.retain(|value| !self.is_uniform(*value));
        let Some(statements) = self.leading_to(&wanted) else { return false };
        let results = Vec::from_iter(wanted.iter().map(|value| self.flow.name(value.kind())));
        let (work, reached) = (Block { statements, results: wanted.clone() }, self.may_be_reached());
        let mut copy = [Statement::one_arm(reached, true, work, results.clone())];
        let renamed = rename(self.flow, &mut copy);
        let [mut copy] = copy;
        share_inner_folds(&mut copy);
        self.append_copy(self.top(), copy);
        let lifted = wanted.into_iter().zip(results.iter().map(|result| renamed[result])).collect();
        substitute(std::slice::from_mut(statement), &lifted);
        true
    }

    /// The statements of the open rows that give `wanted`, unless they use a row, a counter or a loop's variable.
    fn leading_to(&self, wanted: &[Value]) -> Option<Vec<Statement>> {
        let (mut missing, mut found) = (FxHashSet::from_iter(wanted.iter().copied()), Vec::new());
        for statement in self.open[self.top() + 1..].iter().flat_map(|open| &open.statements).rev() {
            let results = Vec::from_iter(statement.outputs().into_iter().copied().filter(|name| missing.remove(name)));
            if results.is_empty() {
                continue;
            }
            let mut needed = Block { statements: vec![without_blame(statement)], results };
            silence(&mut needed.statements);
            remove_dead(&mut needed);
            missing.extend(free_values(&needed.statements).into_iter().filter(|value| !self.is_uniform(*value)));
            found.append(&mut needed.statements);
        }
        found.reverse();
        missing.is_empty().then_some(found)
    }
}

/// A copy whose checks name no row.
fn without_blame(statement: &Statement) -> Statement {
    let mut copy = statement.clone();
    visit_mut(std::slice::from_mut(&mut copy), &mut |inner| {
        if let Statement::Check { row, .. } = inner {
            *row = Value::NONE;
        }
    });
    copy
}
