//! Which way round a fold inside a pass loads memory better: with the pass's rows in the lanes, or with its own.
//!
//! A matrix times a vector loads `a[j + n * i]`. From one outer row `i` to the next that moves by `n`, and from one inner
//! row `j` to the next by 1, so the inner rows belong in the lanes.

use std::collections::HashMap;

use lusine_compiler::deep;
use lusine_compiler::flow::{Binary, Each, Op, Statement, Value, visit};

/// How far a value moves from one row to the next, where that is always the same. One that is absent does not move.
pub(super) type Strides = HashMap<Value, Option<i32>>;

/// The strides of what `each` names, by its own row.
pub(super) fn strides(each: &Each) -> Strides {
    let mut strides = Strides::from([(each.row, Some(1))]);
    follow(&each.body, &mut strides);
    strides
}

fn of(strides: &Strides, value: Value) -> Option<i32> {
    strides.get(&value).copied().unwrap_or(Some(0))
}

fn follow(statements: &[Statement], strides: &mut Strides) {
    for statement in statements {
        statement.children().into_iter().for_each(|inner| deep(|| follow(inner, strides)));
        let still = statement.operands().into_iter().all(|operand| of(strides, *operand) == Some(0));
        let stride = match *statement {
            _ if still => continue,
            Statement::Let(_, op) => stride(op, strides),
            _ => None,
        };
        strides.extend(statement.outputs().into_iter().map(|name| (*name, stride)));
    }
}

fn stride(op: Op, strides: &Strides) -> Option<i32> {
    let of = |value| of(strides, value);
    match op {
        Op::Binary(Binary::Add, a, b) => of(a)?.checked_add(of(b)?),
        Op::Binary(Binary::Subtract, a, b) => of(a)?.checked_sub(of(b)?),
        Op::Binary(Binary::Multiply, a, Value::Constant(_, factor))
        | Op::Binary(Binary::Multiply, Value::Constant(_, factor), a) => of(a)?.checked_mul(factor as i32),
        // These are right but for the ends of lines.
        Op::Binary(Binary::Remainder | Binary::And, a, Value::Constant(..)) => of(a),
        Op::Binary(Binary::Divide | Binary::ShiftRight, a, Value::Constant(..)) if of(a) == Some(1) => Some(0),
        Op::Coordinate { row, axis, .. } if of(row) == Some(1) => Some(i32::from(axis == 0)),
        Op::Shift { row, .. } => of(row),
        _ => None,
    }
}

/// Whether fewer of a fold's loads are scattered across its own rows than across those with the `outer` strides.
pub(super) fn loads_better_along(fold: &Each, outer: &Strides) -> bool {
    let inner = strides(fold);
    let scattered = |strides: &Strides| {
        let mut count = 0;
        visit(&fold.body, &mut |statement| {
            if let Statement::Let(_, Op::Load(_, position)) = statement {
                count += usize::from(of(strides, *position).is_none_or(|stride| stride.unsigned_abs() > 4));
            }
        });
        count
    };
    scattered(&inner) < scattered(outer)
}
