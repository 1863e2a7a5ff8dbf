//! Finds the sends that can share a fold, having one target, and those that can share a sort, having targets at constant
//! offsets from one cell. No send passes another to the same column, since floats add in order.

use super::footprint::Footprint;
use super::stage::Stage;
use crate::flow::{ColumnId, Flow, Send, Value};
use crate::program::TableId;

/// How far back a send looks for others to share with.
const MOST_PASSED: usize = 256;

/// What a row sends to one target on one condition.
pub struct Parcel {
    pub when: Value,
    pub target: Value,
    /// From the base of its delivery.
    pub offset: Vec<i32>,
    pub sends: Vec<Send>,
}

/// The parcels that one sort serves, in the order in which they arrive.
pub struct Delivery {
    pub table: TableId,
    /// The coordinates that the offsets start from. Empty if there are none, and then there is one parcel.
    pub base: Vec<Value>,
    pub parcels: Vec<Parcel>,
}

impl Parcel {
    pub fn values(&self) -> impl Iterator<Item = (ColumnId, Value)> {
        self.sends.iter().flat_map(|send| send.values.iter().copied())
    }

    fn shares_a_column(&self, other: &Parcel) -> bool {
        self.values().any(|(column, _)| other.values().any(|(its, _)| its == column))
    }
}

impl Delivery {
    pub fn columns(&self) -> impl Iterator<Item = ColumnId> {
        self.parcels.iter().flat_map(Parcel::values).map(|(column, _)| column)
    }

    /// That of its parcels, if there are several.
    pub fn footprint(&self, flow: &Flow) -> Option<Footprint> {
        let offsets = self.parcels.iter().map(|parcel| &parcel.offset[..]);
        Footprint::new(&flow.tables[self.table], offsets).filter(|_| self.parcels.len() > 1)
    }

    /// The condition of every parcel, if they have one.
    pub fn one_condition(&self) -> Option<Value> {
        Some(self.parcels[0].when).filter(|first| self.parcels.iter().all(|parcel| parcel.when == *first))
    }
}

/// Takes the sends of `stage`.
pub fn deliveries(flow: &Flow, stage: &mut Stage) -> Vec<Delivery> {
    let singles = std::mem::take(&mut stage.sends).into_iter().map(|(when, send)| {
        let (base, offset) = (send.base.clone(), send.offset.clone());
        Delivery {
            table: send.table,
            base,
            parcels: vec![Parcel { when, target: send.row, offset, sends: vec![send] }],
        }
    });
    let same_target = |a: &Delivery, b: &Delivery| {
        (a.table, a.parcels[0].target, a.parcels[0].when) == (b.table, b.parcels[0].target, b.parcels[0].when)
    };
    let parcels = merged(singles, same_target, |into, from| {
        into.parcels[0].sends.extend(from.parcels.into_iter().flat_map(|parcel| parcel.sends));
    });
    let same_base = |a: &Delivery, b: &Delivery| {
        let offsets = a.parcels.iter().chain(&b.parcels).map(|parcel| &parcel.offset[..]);
        (a.table, &a.base) == (b.table, &b.base) && Footprint::new(&flow.tables[a.table], offsets).is_some()
    };
    merged(parcels.into_iter(), same_base, |into, from| into.parcels.extend(from.parcels))
}

/// Joins each of `singles` to the latest earlier one that it `fits`, unless one in between sends to its columns.
fn merged(
    singles: impl Iterator<Item = Delivery>,
    fits: impl Fn(&Delivery, &Delivery) -> bool,
    join: impl Fn(&mut Delivery, Delivery),
) -> Vec<Delivery> {
    let mut all: Vec<Delivery> = Vec::new();
    for single in singles {
        let blocks = |earlier: &Delivery| earlier.parcels.iter().any(|its| its.shares_a_column(&single.parcels[0]));
        let mut earlier = all.iter_mut().rev().take(MOST_PASSED);
        match earlier.find(|earlier| fits(earlier, &single) || blocks(earlier)).filter(|found| fits(found, &single)) {
            Some(found) => join(found, single),
            None => all.push(single),
        }
    }
    all
}
