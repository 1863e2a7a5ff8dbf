//! What an expression reaches, itself or through the kernels that it calls.

use std::collections::BTreeSet;

use crate::interpret::walk;
use crate::program::{ColumnId, ExpressionId, ExpressionKind, Program};

/// Every expression of `root`, and of the kernels that it reaches with their declared derivatives.
pub(crate) fn reached(program: &Program, root: ExpressionId) -> Vec<ExpressionId> {
    let (mut found, mut seen, mut next) = (walk::subexpressions(program, [root]), BTreeSet::new(), 0);
    while let Some(&id) = found.get(next) {
        if let Some(kernel) = walk::callee(program, id).filter(|&kernel| seen.insert(kernel)) {
            let rule = program.functions[kernel].derivative.iter().flat_map(|rule| walk::statements(&rule.body));
            found.extend(walk::expressions(program, kernel));
            found.extend(walk::subexpressions(program, rule.flat_map(walk::roots)));
        }
        next += 1;
    }
    found
}

fn any(program: &Program, root: ExpressionId, test: impl Fn(&ExpressionKind) -> bool) -> bool {
    reached(program, root).into_iter().any(|id| test(&program.expressions[id].kind))
}

/// What a place is a part of.
fn root_of(program: &Program, mut place: ExpressionId) -> &ExpressionKind {
    loop {
        place = match &program.expressions[place].kind {
            ExpressionKind::Part { of, .. } => *of,
            ExpressionKind::BuiltIn(_, stored) => stored[0],
            root => return root,
        };
    }
}

pub(crate) fn reads_own(program: &Program, root: ExpressionId, wanted: ColumnId) -> bool {
    any(program, root, |kind| matches!(*kind, ExpressionKind::Own { column } if column == wanted))
}

pub(super) fn reads_field(program: &Program, root: ExpressionId, wanted: ColumnId) -> bool {
    any(program, root, |kind| matches!(*kind, ExpressionKind::Field { column, .. } if column == wanted))
}

pub(super) fn has_derivative_by_column(program: &Program, root: ExpressionId) -> bool {
    use ExpressionKind::{Derivative, Field, Own, Whole};
    any(
        program,
        root,
        |kind| matches!(*kind, Derivative { by, .. } if matches!(root_of(program, by), Field { .. } | Own { .. } | Whole { .. })),
    )
}
