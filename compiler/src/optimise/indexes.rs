//! Turns each `Index` into a pass that computes keys and a sort, run only when they could give something new.
//!
//! An index that no step can change is built in `prepare`, with copies, in its order, of the columns that are read
//! through it and that no step changes either. Any other has a slot that says whether it is stale.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::carry;
use super::interleave::interleave;
use super::sharing::{Descriptions, Routine};
use super::staleness::Dependents;
use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, Effects, Entry, Flow, Index, IndexPart, Kind, Location, Op, SlotId, Sort, Statement,
    Unary, Value, free_values, visit, visit_mut,
};
use crate::settings::{Optimisation, Settings};

/// With fewer rows than this, they are all in cache in any order.
const FEWEST_REORDERED_ROWS: u32 = 4096;

pub(crate) fn expand_indexes(flow: &mut Flow, settings: &Settings) {
    let mut shared = Shared::default();
    let [start, step, test] = [Entry::Start, Entry::Step, Entry::Test].map(|entry| flow.take(entry));
    let mut prepare = Vec::new();
    let step = Expander::new(flow, settings, &mut shared, &step, Some(&mut prepare)).expand(step);
    let start = Expander::new(flow, settings, &mut shared, &start, None).expand(start);
    let test = Expander::new(flow, settings, &mut shared, &test, None).expand(test);
    shared.watched.extend(Effects::of(flow, &prepare).reads);
    flow.prepared_from = shared.watched.into_iter().collect();
    let prepare = Block { statements: prepare, results: vec![] };
    flow.routines.extend([(Entry::Start, start), (Entry::Prepare, prepare), (Entry::Step, step), (Entry::Test, test)]);
}

/// What the routines have in common.
#[derive(Default)]
struct Shared {
    descriptions: Descriptions,
    storage: BTreeMap<usize, Storage>,
    /// What the step's indexes depend on.
    watched: BTreeSet<Location>,
}

/// The state of an index.
struct Storage {
    keys: ColumnId,
    order: ColumnId,
    starts: ColumnId,
    stale: SlotId,
    /// The site and row of the first fault among its keys.
    fault: [SlotId; 2],
    /// The uniform values that it was last built from.
    built_from: Vec<SlotId>,
    copies: BTreeMap<ColumnId, ColumnId>,
}

/// How one routine uses an index.
#[derive(Default)]
struct Usage {
    prepared: bool,
    /// Whether rows of this table find their neighbours through it.
    near: Option<crate::program::TableId>,
    /// The columns that it keeps in step with.
    depends_on: BTreeSet<Location>,
    copied: BTreeSet<ColumnId>,
}

struct Expander<'a> {
    flow: &'a mut Flow,
    settings: &'a Settings,
    shared: &'a mut Shared,
    routine: Routine,
    /// Where to put what is done before the routine instead of in it, if there is such a place.
    prepare: Option<&'a mut Vec<Statement>>,
    /// The values that have been copied there.
    hoisted: FxHashSet<Value>,
    /// The description of the index behind each handle.
    handles: FxHashMap<Value, usize>,
    usages: BTreeMap<usize, Usage>,
    built: BTreeSet<usize>,
}

impl<'a> Expander<'a> {
    fn new(
        flow: &'a mut Flow,
        settings: &'a Settings,
        shared: &'a mut Shared,
        block: &Block,
        prepare: Option<&'a mut Vec<Statement>>,
    ) -> Self {
        let routine = Routine::new(flow, block);
        let (hoisted, handles, usages, built) = Default::default();
        Expander { flow, settings, shared, routine, prepare, hoisted, handles, usages, built }
    }

    fn expand(mut self, mut block: Block) -> Block {
        visit(&block.statements, &mut |statement| {
            if let Statement::Index(index) = statement {
                self.admit(index);
            }
        });
        if self.usages.is_empty() {
            return block;
        }
        visit_mut(&mut block.statements, &mut |statement| self.redirect(statement));
        self.routine.definitions = crate::flow::definitions(&block.statements);
        self.replace(&mut block.statements);
        let stale = |(index, usage): (&usize, &Usage)| (self.shared.storage[index].stale, usage.depends_on.clone());
        Dependents::new(self.usages.iter().map(stale)).mark_stale(self.flow, &mut block.statements);
        let changing: Vec<_> = self.usages.iter().filter(|(_, usage)| !usage.prepared).collect();
        let reset = changing
            .iter()
            .map(|(index, _)| Statement::Write { slot: self.shared.storage[index].stale, value: Value::TRUE });
        match self.prepare {
            Some(prepare) => {
                prepare.extend(reset);
                if self.settings.allows(Optimisation::Reorder) {
                    let groupings = changing.iter().filter(|(_, usage)| usage.near.is_none());
                    let mut orders: BTreeSet<_> =
                        groupings.map(|(index, _)| self.shared.storage[index].order).collect();
                    orders.retain(|order| self.flow.columns[*order].length >= FEWEST_REORDERED_ROWS);
                    if self.settings.sorts_carry {
                        self.shared.watched.extend(carry(self.flow, &mut block, &orders));
                    }
                    prepare.extend(interleave(self.flow, &mut block.statements, &orders, self.settings.longest_column));
                }
                self.shared.watched.extend(changing.iter().flat_map(|(_, usage)| &usage.depends_on));
            }
            None => _ = block.statements.splice(0..0, reset),
        }
        block
    }

    /// Finds the storage of `index`, and whether it can be built ahead.
    fn admit(&mut self, index: &Index) {
        let description = self.routine.describe(index, &mut self.shared.descriptions);
        let depends_on = Effects::of(self.flow, &index.each.body).reads;
        let depends_on: BTreeSet<_> =
            depends_on.into_iter().filter(|place| matches!(place, Location::Column(_))).collect();
        let mut uniform = free_values(&[Statement::Index(index.clone())]).into_iter();
        let prepared = self.prepare.is_some()
            && self.settings.allows(Optimisation::Cache)
            && depends_on.is_disjoint(&self.routine.written)
            && uniform.all(|value| self.routine.steady(value, &mut self.shared.descriptions).is_some());
        if prepared {
            self.routine.settle(index.handle, description);
        }
        self.handles.insert(index.handle, description);
        let near = index.each.table.filter(|_| index.near);
        self.usages.entry(description).or_insert(Usage { prepared, near, depends_on, ..Usage::default() });
        self.shared.storage.entry(description).or_insert_with(|| allocate(self.flow, index));
    }

    /// Makes a statement read the columns of an index, or their copies.
    fn redirect(&mut self, statement: &mut Statement) {
        let reorders = self.settings.allows(Optimisation::Reorder);
        match statement {
            Statement::Let(_, op) => match *op {
                Op::Indexed { handle, part, position } => {
                    let storage = &self.shared.storage[&self.handles[&handle]];
                    *op = Op::Load(if part == IndexPart::Order { storage.order } else { storage.starts }, position);
                }
                Op::Load(column, row) if reorders => *op = self.load_from_copy(column, row).unwrap_or(*op),
                _ => {}
            },
            Statement::Pass(pass) if reorders && pass.most >= FEWEST_REORDERED_ROWS => {
                pass.through = self.order_for(pass).filter(|_| pass.folds.is_empty() && !pass.resizes());
            }
            _ => {}
        }
    }

    fn load_from_copy(&mut self, column: ColumnId, row: Value) -> Option<Op> {
        let &Op::Indexed { handle, part: IndexPart::Order, position } = self.routine.definitions.get(&row)? else {
            return None;
        };
        let (index, place) = (self.handles[&handle], Location::Column(column));
        let (usage, storage) = (self.usages.get_mut(&index)?, self.shared.storage.get_mut(&index)?);
        let of_rows =
            self.flow.columns[column].table.is_some_and(|table| self.flow.tables[table].columns.contains(&column));
        let lasts = match usage.prepared {
            true => !self.routine.written.contains(&place),
            false => usage.near.is_some() && usage.depends_on.contains(&place),
        };
        if !(of_rows && lasts) || self.flow.columns[column].table != self.flow.columns[storage.order].table {
            return None;
        }
        usage.copied.insert(column);
        let copy = storage.copies.entry(column).or_insert_with(|| {
            let original = self.flow.columns[column].clone();
            self.flow.add_column(
                format!("{} in group order", original.label),
                original.kind,
                original.length,
                original.table,
            )
        });
        Some(Op::Load(*copy, position))
    }

    /// The order of an index through which the rows of `pass` find one another.
    fn order_for(&self, pass: &Each) -> Option<ColumnId> {
        let mut order = None;
        visit(&pass.body, &mut |statement| {
            if let Statement::Let(_, Op::Indexed { handle, .. }) = statement {
                let index = self.handles[handle];
                if pass.table.is_some() && self.usages[&index].near == pass.table {
                    order = Some(self.shared.storage[&index].order);
                }
            }
        });
        order
    }

    fn replace(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            if let Statement::Index(index) = statement {
                self.refresh(index, statements);
                continue;
            }
            if matches!(statement, Statement::If { .. } | Statement::Loop(_)) {
                statement.children_mut().into_iter().for_each(|inner| deep(|| self.replace(inner)));
            }
            statements.push(statement);
        }
    }

    /// Adds to `statements` whatever brings `index` up to date there.
    fn refresh(&mut self, index: Index, statements: &mut Vec<Statement>) {
        let (description, names) = (self.handles[&index.handle], [index.site, index.row]);
        let reads = Effects::of(self.flow, &index.each.body).reads;
        let build = self.build(index, description);
        let usage = self.usages.get_mut(&description).expect("every index was admitted");
        usage.depends_on.extend(reads.into_iter().filter(|place| matches!(place, Location::Column(_))));
        if !usage.prepared {
            let condition = self.staleness(description, &free_values(&build), statements);
            let then = Block { statements: build, results: vec![] };
            statements.push(Statement::If { condition, then, otherwise: Block::default(), results: vec![] });
            statements.push(Statement::Write { slot: self.shared.storage[&description].stale, value: Value::FALSE });
        } else if self.built.insert(description) {
            free_values(&build).into_iter().for_each(|value| self.hoist(value));
            self.prepare.iter_mut().for_each(|prepare| prepare.extend(build.iter().cloned()));
        }
        let fault = names.into_iter().zip(self.shared.storage[&description].fault);
        statements.extend(fault.map(|(name, slot)| Statement::Let(name, Op::Read(slot))));
    }

    /// Computes a steady value in `prepare` too.
    fn hoist(&mut self, value: Value) {
        if let Some(op) = self.routine.definitions.get(&value).copied().filter(|_| self.hoisted.insert(value)) {
            op.operands().into_iter().for_each(|operand| deep(|| self.hoist(*operand)));
            self.prepare.iter_mut().for_each(|prepare| prepare.push(Statement::Let(value, op)));
        }
    }

    fn build(&mut self, index: Index, description: usize) -> Vec<Statement> {
        let Storage { keys, order, starts, fault, ref copies, .. } = self.shared.storage[&description];
        let (outline, fault_register) =
            (index.each.outline(), Effects::of(self.flow, &index.each.body).fault_registers().next());
        let mut statements = vec![Statement::Pass(Each { stores: vec![(keys, index.key)], ..index.each })];
        if let Some(fault_register) = fault_register {
            let [site, row] = [(); 2].map(|()| self.flow.name(Kind::Integer));
            statements.push(Statement::Collect { fault_register, site, row });
            statements.extend(fault.into_iter().zip([site, row]).map(|(slot, value)| Statement::Write { slot, value }));
        }
        let (count, groups, carried) = (outline.to, index.groups, Default::default());
        statements.push(Statement::Sort(Sort { count, groups, keys, order, starts, carried, lists: true }));
        let [position, row] = [(); 2].map(|()| self.flow.name(Kind::Integer));
        let mut copying = Each { row: position, body: vec![Statement::Let(row, Op::Load(order, position))], ..outline };
        for column in &self.usages[&description].copied {
            let value = self.flow.name(self.flow.columns[*column].kind);
            copying.body.push(Statement::Let(value, Op::Load(*column, row)));
            copying.stores.push((copies[column], value));
        }
        statements.push(Statement::Pass(copying));
        statements
    }

    /// Whether the index is marked stale, or was built from other values than `uniform`, which it is about to be.
    fn staleness(&mut self, description: usize, uniform: &[Value], statements: &mut Vec<Statement>) -> Value {
        let (flow, storage) = (&mut *self.flow, self.shared.storage.get_mut(&description).expect("it was admitted"));
        let mut writes = Vec::new();
        let mut compute = |flow: &mut Flow, op: Op| flow.compute(op, statements);
        let mut stale = compute(flow, Op::Read(storage.stale));
        for (position, value) in uniform.iter().enumerate() {
            let now = match value.kind() {
                Kind::Float => compute(flow, Op::Unary(Unary::Bits, *value)),
                Kind::Bool => compute(flow, Op::Select(*value, Value::integer(1), Value::ZERO)),
                Kind::Double => compute(flow, Op::Unary(Unary::Cast(Kind::Integer), *value)),
                Kind::Integer => *value,
            };
            if position == storage.built_from.len() {
                storage.built_from.push(flow.add_slot("what an index was built from", Kind::Integer, 0));
            }
            let before = compute(flow, Op::Read(storage.built_from[position]));
            let same = compute(flow, Op::Binary(Binary::Equal, now, before));
            stale = compute(flow, Op::Select(same, stale, Value::TRUE));
            writes.push(Statement::Write { slot: storage.built_from[position], value: now });
        }
        statements.extend(writes);
        if self.settings.allows(Optimisation::Cache) { stale } else { Value::TRUE }
    }
}

fn allocate(flow: &mut Flow, index: &Index) -> Storage {
    let table = index.each.table;
    let name = table.map_or(String::new(), |table| flow.tables[table].name.clone());
    let mut column = |what: &str, length| flow.add_column(format!("{what} of {name}"), Kind::Integer, length, table);
    Storage {
        keys: column("keys", index.each.most),
        order: column("order", index.each.most),
        starts: column("groups", index.groups + 1),
        stale: flow.add_slot(format!("stale index of {name}"), Kind::Bool, 1),
        fault: ["site", "row"]
            .map(|part| flow.add_slot(format!("fault {part} in an index of {name}"), Kind::Integer, 0)),
        built_from: vec![],
        copies: BTreeMap::new(),
    }
}
