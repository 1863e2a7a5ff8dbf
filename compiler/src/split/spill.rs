//! Keeps values in slots while the host is between segments.

use rustc_hash::FxHashMap;

use crate::flow::{Flow, Kind, Op, SlotId, Statement, Value, free_values};

pub(super) fn add_slot(flow: &mut Flow, kind: Kind) -> SlotId {
    flow.add_slot("a value between segments", kind, 0)
}

/// Has each segment read the names that it takes from an earlier one, and that one write them.
pub(super) fn connect(flow: &mut Flow, segments: &mut [Vec<Statement>]) {
    let (mut givers, mut slots) = (FxHashMap::<Value, usize>::default(), FxHashMap::default());
    for number in 0..segments.len() {
        let mut reads = Vec::new();
        for value in free_values(&segments[number]) {
            let slot = *slots.entry(value).or_insert_with(|| {
                let slot = add_slot(flow, value.kind());
                segments[givers[&value]].push(Statement::Write { slot, value });
                slot
            });
            reads.push(Statement::Let(value, Op::Read(slot)));
        }
        givers.extend(segments[number].iter().flat_map(Statement::outputs).map(|name| (*name, number)));
        segments[number].splice(..0, reads);
    }
}
