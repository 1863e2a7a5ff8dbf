//! What statements read and write, which decides what may be moved past what.

use std::collections::BTreeSet;

use super::{ColumnId, Each, FaultRegisterId, Flow, MAIN_FAULT_REGISTER, Op, SlotId, Statement, visit};
use crate::program::TableId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Location {
    Slot(SlotId),
    Column(ColumnId),
    /// Whatever may fault writes its fault register, so that faults keep their order.
    FaultRegister(FaultRegisterId),
}

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub reads: BTreeSet<Location>,
    pub writes: BTreeSet<Location>,
}

impl Effects {
    pub fn of(flow: &Flow, statements: &[Statement]) -> Effects {
        let mut effects = Effects::default();
        visit(statements, &mut |statement| effects.add(flow, statement));
        effects
    }

    pub fn of_each(flow: &Flow, each: &Each) -> Effects {
        let mut effects = Effects::of(flow, &each.body);
        effects.add_outputs(flow, each);
        effects
    }

    /// Whether the two would do something else in the other order.
    pub fn conflict(&self, other: &Effects) -> bool {
        let meet = |few: &BTreeSet<Location>, many: &BTreeSet<Location>| few.iter().any(|place| many.contains(place));
        meet(&other.reads, &self.writes) || meet(&other.writes, &self.writes) || meet(&other.writes, &self.reads)
    }

    pub fn extend(&mut self, other: Effects) {
        self.reads.extend(other.reads);
        self.writes.extend(other.writes);
    }

    pub fn fault_registers(&self) -> impl Iterator<Item = FaultRegisterId> {
        self.writes.iter().filter_map(|place| {
            if let Location::FaultRegister(fault_register) = place { Some(*fault_register) } else { None }
        })
    }

    /// Adds what `statement` does itself, apart from the statements inside it.
    pub(super) fn add(&mut self, flow: &Flow, statement: &Statement) {
        match statement {
            Statement::Let(_, op) => self.reads.extend(op.source()),
            Statement::Check { fault_register, .. } | Statement::Collect { fault_register, .. } => {
                self.add_fault(flow, *fault_register)
            }
            Statement::If { .. } | Statement::Loop(_) | Statement::Fold(_) | Statement::Index(_) => {}
            Statement::Pass(each) => self.add_outputs(flow, each),
            Statement::Chain(passes) => passes.iter().for_each(|each| self.add_outputs(flow, each)),
            Statement::Write { slot, .. } => self.writes.extend([Location::Slot(*slot)]),
            Statement::Store { column, .. } => self.writes.extend([Location::Column(*column)]),
            Statement::Insert { table, .. } => {
                self.add_resizing(flow, *table);
                self.add_fault(flow, MAIN_FAULT_REGISTER);
            }
            Statement::Send(send) => {
                self.writes.extend(send.values.iter().map(|(column, _)| Location::Column(*column)))
            }
            Statement::Scatter(scatter) => {
                self.writes
                    .extend(scatter.totals.iter().flat_map(|total| &total.columns).copied().map(Location::Column));
            }
            Statement::Sort(sort) => {
                self.writes.extend([sort.keys, sort.order, sort.starts].map(Location::Column));
                for [from, to] in sort.carried.into_iter().flatten() {
                    self.reads.insert(Location::Column(from));
                    self.writes.insert(Location::Column(to));
                }
            }
        }
    }

    fn add_fault(&mut self, flow: &Flow, fault_register: FaultRegisterId) {
        self.reads.insert(Location::Slot(flow.steps));
        self.writes.insert(Location::FaultRegister(fault_register));
    }

    fn add_outputs(&mut self, flow: &Flow, each: &Each) {
        self.reads.extend(each.through.map(Location::Column));
        self.writes.extend(each.stores.iter().map(|(column, _)| Location::Column(*column)));
        let updated = each.updates.iter().map(|update| Location::Column(update.column));
        self.reads.extend(updated.clone());
        self.writes.extend(updated);
        if let (Some(table), Some(_)) = (each.table, each.erase) {
            self.add_resizing(flow, table);
            self.writes.extend(flow.tables[table].moved.map(Location::Column));
        }
    }

    fn add_resizing(&mut self, flow: &Flow, table: TableId) {
        let table = &flow.tables[table];
        self.writes.insert(Location::Slot(table.count));
        self.writes.extend(table.columns.iter().copied().map(Location::Column));
    }
}

impl Op {
    /// The state that it reads.
    pub fn source(&self) -> Option<Location> {
        match *self {
            Op::Read(slot) => Some(Location::Slot(slot)),
            Op::Load(column, _) => Some(Location::Column(column)),
            Op::Unary(..)
            | Op::Binary(..)
            | Op::Double { .. }
            | Op::Select(..)
            | Op::Call(..)
            | Op::Shift { .. }
            | Op::Coordinate { .. }
            | Op::Cell { .. }
            | Op::Indexed { .. } => None,
        }
    }
}
