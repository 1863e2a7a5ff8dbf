//! The slots and columns of a program's state, and what happens to them when a step ends.

use super::{Lowerer, int};
use crate::HISTORY;
use crate::arena::Arena;
use crate::flow::{Binary, Block, ColumnId, Entry, Flow, Kind, Needs, Op, SlotId, Statement, Table, Value};
use crate::program::{Leaf, NONE, Program, TableId, Type};
use crate::settings::Settings;

pub(super) fn declare(program: &Program, settings: &Settings) -> Flow {
    let mut flow = Flow {
        slots: Arena::default(),
        columns: Arena::default(),
        tables: Arena::default(),
        globals: Arena::default(),
        steps: SlotId(0),
        failed_checks: vec![],
        history: vec![],
        sites: vec![],
        fault_registers: 1,
        functions: vec![],
        routines: [(Entry::Prepare, Block::default())].into(),
        prepared_from: vec![],
        atomic: Default::default(),
        recomputed: vec![],
        schedule: None,
        part: Default::default(),
        names: 0,
    };
    flow.steps = flow.add_slot("lusine.step", Kind::Integer, 0);
    for check in &program.checks {
        let slot = flow.add_slot(format!("failure of {}", check.name), Kind::Integer, NONE);
        flow.failed_checks.push(slot);
    }
    for global in program.globals.values() {
        flow.globals.push(SlotId(flow.slots.len() as u32));
        for ((label, kind), initial) in named_words(program, &global.name, global.ty).into_iter().zip(&global.initial) {
            flow.add_slot(label, kind, *initial);
        }
    }
    for table in program.tables.all().handles() {
        let declared = declare_table(program, &mut flow, table);
        flow.tables.push(declared);
    }
    for word in &settings.recorded {
        let slot = &flow.slots[flow.slot_of(*word)];
        let column = flow.add_column(format!("history of {}", slot.label), slot.kind, HISTORY, None);
        flow.history.push(column);
    }
    flow
}

fn declare_table(program: &Program, flow: &mut Flow, id: TableId) -> Table {
    let table = &program.tables[id];
    let column = |(label, kind)| flow.add_column(label, kind, table.capacity, Some(id));
    Table {
        name: table.name.clone(),
        capacity: table.capacity,
        columns: named_words(program, &table.name, Type::Struct(table.row)).into_iter().map(column).collect(),
        count: flow.add_slot(format!("count({})", table.name), Kind::Integer, table.rows),
        axes: table.lattice.as_ref().map_or(vec![], |lattice| lattice.axes.clone()),
        drop_when_full: table.drop_when_full,
        moved: None,
        watched: vec![],
    }
}

/// The label and the kind of each word of a value called `name`.
pub(super) fn named_words(program: &Program, name: &str, ty: Type) -> Vec<(String, Kind)> {
    let words = |(label, leaf): (String, Leaf)| match kind_of(leaf.ty) {
        Kind::Double => ["low", "high"].map(|word| (format!("{label} ({word})"), Kind::Double)).into(),
        kind => vec![(label, kind)],
    };
    program.named_leaves(name, ty).into_iter().flat_map(words).collect()
}

pub(super) fn kind_of(scalar: Type) -> Kind {
    match scalar {
        Type::Bool => Kind::Bool,
        Type::Float(_) => Kind::Float,
        Type::Double(_) => Kind::Double,
        Type::Integer | Type::Text | Type::Enum(_) | Type::Relation(_) => Kind::Integer,
        Type::Vector(..) | Type::List(..) | Type::Matrix { .. } | Type::Struct(_) | Type::Row(_) => {
            unreachable!("{scalar:?} is no scalar")
        }
    }
}

impl Lowerer<'_> {
    /// Runs `main`, latches the checks, keeps the recorded words, and counts the step.
    pub(super) fn step(&mut self) {
        self.procedure(self.program.main);
        self.recorded_watches();
        let step = self.read(self.build.flow.steps);
        for (check, slot) in self.program.checks.iter().zip(self.build.flow.failed_checks.clone()) {
            let (holds, failed) = (self.read(self.build.flow.slot_of(check.word)), self.read(slot));
            let failure = self.select(holds, Value::NONE, step);
            let never = self.equal(failed, Value::NONE);
            let first = self.select(never, failure, failed);
            self.write(slot, first);
        }
        for (word, column) in self.settings.recorded.iter().zip(self.build.flow.history.clone()) {
            let position = self.binary(Binary::And, step, int(HISTORY - 1));
            let value = self.read(self.build.flow.slot_of(*word));
            self.store(column, position, value);
        }
        let next = self.binary(Binary::Add, step, int(1));
        self.write(self.build.flow.steps, next);
    }

    pub(super) fn read(&mut self, slot: SlotId) -> Value {
        self.build.op(Op::Read(slot))
    }

    pub(super) fn write(&mut self, slot: SlotId, value: Value) {
        self.build.push(Statement::Write { slot, value }, Needs::default());
    }

    pub(super) fn load(&mut self, column: ColumnId, position: Value) -> Value {
        self.build.op(Op::Load(column, position))
    }

    pub(super) fn store(&mut self, column: ColumnId, position: Value, value: Value) {
        self.build.push(Statement::Store { column, position, value }, Needs::default());
    }

    /// The value of `ty` whose words are `words`.
    pub(super) fn constant(&self, ty: Type, words: impl IntoIterator<Item = u32>) -> Vec<Value> {
        self.program.scalars(ty).into_iter().zip(words).map(|(ty, word)| Value::Constant(kind_of(ty), word)).collect()
    }
}
