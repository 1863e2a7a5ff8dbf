//! The pieces of code that sends are written from.

use crate::flow::{Binary, Each, Flow, Fold, FoldKind, IndexPart, Kind, Op, Value, Writer, whole};

impl Writer<'_> {
    pub(super) fn any(&mut self, conditions: impl IntoIterator<Item = Value>) -> Value {
        conditions.into_iter().fold(Value::FALSE, |any, condition| self.binary(Binary::Or, any, condition))
    }

    /// Where the rows of `group` start and end in the order of an index.
    pub(super) fn bounds(&mut self, handle: Value, group: Value) -> [Value; 2] {
        let next = self.binary(Binary::Add, group, whole(1));
        [group, next].map(|position| self.op(Op::Indexed { handle, part: IndexPart::Starts, position }))
    }

    /// A fold whose one result is 1 if `condition` holds in any row.
    pub(super) fn any_row(&mut self, condition: Value) -> Fold {
        let values = vec![self.select(condition, whole(1), Value::ZERO)];
        Fold { kind: FoldKind::Max, values, results: vec![self.flow.name(Kind::Integer)] }
    }
}

/// A writer of the body of `each`.
pub fn body_of<'a>(flow: &'a mut Flow, each: &'a mut Each) -> Writer<'a> {
    Writer::new(flow, &mut each.body)
}
