//! The pieces of code that sends are written from.

use crate::flow::doubles::{HIGH_INFINITY, SIGN};
use crate::flow::{
    Binary, ColumnId, Double, Each, Flow, Fold, FoldKind, IndexPart, Kind, Op, Send, Unary, Value, Writer, int,
};

impl Send {
    /// Its values, with the two words of each double together.
    pub(super) fn numbers(&self) -> impl Iterator<Item = &[(ColumnId, Value)]> {
        let mut rest = &self.values[..];
        std::iter::from_fn(move || {
            let words = if rest.first()?.1.kind() == Kind::Double { 2 } else { 1 };
            rest.split_off(..words)
        })
    }
}

impl Writer<'_> {
    pub(super) fn any(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        conditions.into_iter().fold(Value::FALSE, |any, condition| self.binary(Binary::Or, any, condition))
    }

    /// The words of a sum, from those of two integers, floats or doubles.
    pub(super) fn add_numbers(&mut self, a: &[Value], b: &[Value]) -> Vec<Value> {
        match (a.try_into(), b.try_into()) {
            (Ok(a), Ok(b)) => [0, 1].map(|word| self.op(Op::Double { op: Double::Add, word, a, b })).into(),
            _ => vec![self.add(a[0], b[0])],
        }
    }

    /// Of the words of a float or a double.
    pub(super) fn is_finite(&mut self, number: &[Value]) -> Value {
        let (size, infinity) = if let [_, high] = *number {
            let high = self.op(Op::Unary(Unary::Cast(Kind::Integer), high));
            (self.binary(Binary::And, high, int(!SIGN)), int(HIGH_INFINITY))
        } else {
            (self.op(Op::Unary(Unary::Abs, number[0])), Value::float(f32::INFINITY))
        };
        self.less(size, infinity)
    }

    /// Where the rows of `group` start and end in the order of an index.
    pub(super) fn bounds(&mut self, handle: Value, group: Value) -> [Value; 2] {
        let next = self.binary(Binary::Add, group, int(1));
        [group, next].map(|position| self.op(Op::Indexed { handle, part: IndexPart::Starts, position }))
    }

    /// A fold whose one result is 1 if `condition` holds in any row.
    pub(super) fn any_row(&mut self, condition: Value) -> Fold {
        let values = vec![self.select(condition, int(1), Value::ZERO)];
        Fold { kind: FoldKind::Max, values, results: vec![self.flow.name(Kind::Integer)] }
    }
}

/// A writer of the body of `each`.
pub fn body_of<'a>(flow: &'a mut Flow, each: &'a mut Each) -> Writer<'a> {
    Writer::new(flow, &mut each.body)
}
