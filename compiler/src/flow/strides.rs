//! How far apart the loads of neighbouring rows are.

use rustc_hash::FxHashMap;

use super::{Binary, Each, Flow, Op, Statement, Value, visit};
use crate::deep;

/// Words this far apart come from memory in different trips.
const FAR: u64 = 8;
/// A column shorter than this stays in the nearest cache, however it is read.
const FEWEST_WORDS: u32 = 1 << 14;

/// Whether each outer row walks along words of its own, as in a dense matrix times a vector. Threads that took
/// neighbouring outer rows would then read far apart. The `prelude` holds what the fold takes from its outer `row`.
pub fn reads_along_rows(flow: &Flow, row: Value, prelude: &[Statement], fold: &Each) -> bool {
    let statements = [prelude, &fold.body].concat();
    let start = strides(prelude, [(row, 1)]).of(&fold.from);
    let outer = strides(&statements, [(row, 1), (fold.row, start)]);
    let inner = strides(&statements, [(fold.row, 1)]);
    let (mut along, mut across) = (0, 0);
    visit(&fold.body, &mut |statement| {
        if let Statement::Let(_, Op::Load(column, position)) = statement
            && flow.columns[*column].length >= FEWEST_WORDS
        {
            let [outer, inner] = [&outer, &inner].map(|strides| strides.of(position));
            along += usize::from(outer >= FAR && (1..FAR).contains(&inner));
            across += usize::from(inner >= FAR && (1..FAR).contains(&outer));
        }
    });
    along > across
}

/// How much each name usually changes when the rows change by the `given` amounts, up to [`FAR`], which also stands for not known.
fn strides(statements: &[Statement], given: impl IntoIterator<Item = (Value, u64)>) -> Strides {
    let mut strides = Strides(given.into_iter().collect());
    strides.follow(statements);
    strides
}

struct Strides(FxHashMap<Value, u64>);

impl Strides {
    fn of(&self, value: &Value) -> u64 {
        self.0.get(value).copied().unwrap_or(0)
    }

    fn follow(&mut self, statements: &[Statement]) {
        for statement in statements {
            statement.children().into_iter().for_each(|inner| deep(|| self.follow(inner)));
            for (position, name) in statement.outputs().into_iter().enumerate() {
                let stride = match statement {
                    Statement::Let(_, op) => self.of_op(op),
                    Statement::If { then, otherwise, .. } => {
                        self.of(&then.results[position]).max(self.of(&otherwise.results[position]))
                    }
                    _ => FAR,
                };
                self.0.insert(*name, stride.min(FAR));
            }
        }
    }

    fn of_op(&self, op: &Op) -> u64 {
        let size = |constant: &Value| constant.constant().map(|word| u64::from((word as i32).unsigned_abs()));
        match op {
            Op::Binary(Binary::Add | Binary::Subtract, a, b) => self.of(a) + self.of(b),
            Op::Binary(Binary::Multiply, a, b) if let Some(factor) = size(a).or(size(b)) => {
                (self.of(a) + self.of(b)) * factor
            }
            Op::Binary(Binary::Divide | Binary::ShiftRight | Binary::ShiftRightLogical, a, _) if self.of(a) < FAR => 0,
            Op::Binary(Binary::Remainder | Binary::And | Binary::Min | Binary::Max, a, b) | Op::Select(_, a, b) => {
                self.of(a).max(self.of(b))
            }
            Op::Shift { row, .. } | Op::Coordinate { row, axis: 0, .. } => self.of(row),
            Op::Coordinate { row, .. } if self.of(row) < FAR => 0,
            _ => op.operands().into_iter().map(|operand| self.of(operand)).max().unwrap_or(0) * FAR,
        }
    }
}
