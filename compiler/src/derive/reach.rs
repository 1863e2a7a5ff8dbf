//! What an expression reaches, itself or through the kernels that it calls.

use crate::program::{ColumnId, ExpressionId, ExpressionKind, Program, walk};

fn any(program: &Program, root: ExpressionId, test: impl Fn(&ExpressionKind) -> bool) -> bool {
    walk::reached(program, root).into_iter().any(|id| test(&program.expressions[id].kind))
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
