//! What a copy of some statements needs before it can stand beside the original.

use rustc_hash::FxHashMap;

use super::{Flow, Loop, Rounds, Statement, Value, substitute, visit_mut};
use crate::deep;

/// Gives new names to all that `statements` name, and says what became of each old one.
pub(crate) fn rename(flow: &mut Flow, statements: &mut [Statement]) -> FxHashMap<Value, Value> {
    let mut renamed = FxHashMap::default();
    let mut renew = |name: &mut Value| {
        let new = flow.name(name.kind());
        renamed.insert(std::mem::replace(name, new), new);
    };
    visit_mut(statements, &mut |statement| {
        statement.outputs_mut().into_iter().for_each(&mut renew);
        statement.binders_mut().into_iter().for_each(&mut renew);
    });
    substitute(statements, &renamed);
    renamed
}

/// Removes the checks, inserts and sends of `statements`, but not the checks in a `while`, which might not end without.
pub(crate) fn silence(statements: &mut Vec<Statement>) {
    remove_effects(statements, false);
}

fn remove_effects(statements: &mut Vec<Statement>, in_while: bool) {
    let writes = |statement: &Statement| matches!(statement, Statement::Insert { .. } | Statement::Send(_));
    statements.retain(|statement| !writes(statement) && (in_while || !matches!(statement, Statement::Check { .. })));
    for statement in statements {
        let in_while = in_while || statement.is_while();
        statement.children_mut().into_iter().for_each(|inner| deep(|| remove_effects(inner, in_while)));
    }
}

impl Loop {
    /// Whether it is known to go round at least once.
    pub(crate) fn surely_runs(&self) -> bool {
        match self.rounds {
            Rounds::Counted { from, to, .. } => {
                from.constant().zip(to.constant()).is_some_and(|(a, b)| (a as i32) < b as i32)
            }
            Rounds::While { .. } => true,
        }
    }
}

impl Statement {
    /// Whether it is a loop whose rounds are not counted beforehand.
    pub fn is_while(&self) -> bool {
        matches!(self, Statement::Loop(Loop { rounds: Rounds::While { .. }, .. }))
    }
}
