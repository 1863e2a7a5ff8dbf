//! Recognises the bounds of one group of an index: from `starts[n]` up to `starts[n + 1]`.

use rustc_hash::FxHashMap;

use crate::flow::{Binary, Op, Value, int};

/// The positions of a group, or none unless all the `conditions` hold.
pub(super) struct GroupBounds<Starts> {
    pub starts: Starts,
    pub number: Value,
    pub conditions: Vec<Value>,
}

/// The group that `from` and `to` bound, if they do. `start` says which array of starts an operation reads, and where.
pub(super) fn group_bounds<Starts: PartialEq>(
    (from, mut to): (Value, Value),
    definitions: &FxHashMap<Value, Op>,
    start: impl Fn(Op) -> Option<(Starts, Value)>,
) -> Option<GroupBounds<Starts>> {
    let (starts, number) = start(*definitions.get(&from)?)?;
    let mut conditions = Vec::new();
    while let Some(&Op::Select(condition, then, otherwise)) = definitions.get(&to)
        && otherwise == from
    {
        conditions.push(condition);
        to = then;
    }
    let (ends, next) = start(*definitions.get(&to)?)?;
    let follows = definitions.get(&next) == Some(&Op::Binary(Binary::Add, number, int(1)));
    (ends == starts && follows).then_some(GroupBounds { starts, number, conditions })
}
