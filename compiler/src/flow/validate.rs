//! Checks what back ends assume of `Flow`: names are given once and used in scope, kinds agree, state is written only
//! at the top level, every column that is used has memory, and passes, folds and chains keep their promises.

use rustc_hash::FxHashSet;

use super::{Block, Each, Effects, Flow, Kind, Location, Op, Rounds, Statement, Value};
use crate::deep;

/// Says what is wrong with `flow`, if anything.
pub fn validate(flow: &Flow) -> Result<(), String> {
    let functions = flow.functions.iter().map(|function| ("function", &function.body, &function.parameters[..]));
    let routines = flow.routines.iter().map(|(entry, block)| (entry.name(), block, &[][..]));
    for (name, block, parameters) in routines.chain(functions) {
        let mut validator = Validator { flow, visible: FxHashSet::default(), given: FxHashSet::default(), rows: 0 };
        validator
            .scope(parameters, &block.statements, &block.results)
            .and_then(|()| has_memory(flow, block))
            .map_err(|error| format!("in {name}: {error}"))?;
    }
    Ok(())
}

fn has_memory(flow: &Flow, block: &Block) -> Outcome {
    let Effects { reads, writes } = Effects::of(flow, &block.statements);
    reads.union(&writes).try_for_each(|location| match *location {
        Location::Column(column) => {
            ensure(flow.columns[column].length > 0, || format!("{} is empty", flow.columns[column].label))
        }
        Location::Slot(slot) => ensure((slot.0 as usize) < flow.slots.len(), || format!("there is no slot {}", slot.0)),
        Location::FaultRegister(fault_register) => ensure(fault_register.0 < flow.fault_registers, || {
            format!("there is no fault register {}", fault_register.0)
        }),
    })
}

struct Validator<'a> {
    flow: &'a Flow,
    visible: FxHashSet<Value>,
    given: FxHashSet<Value>,
    /// How many passes and folds enclose the statement.
    rows: u32,
}

type Outcome = Result<(), String>;

fn ensure(holds: bool, message: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(message()) }
}

fn same_kinds(a: &[Value], b: &[Value]) -> Outcome {
    ensure(a.iter().map(|a| a.kind()).eq(b.iter().map(|b| b.kind())), || format!("{a:?} and {b:?} differ in kind"))
}

fn of_kind(value: Value, kind: Kind) -> Outcome {
    ensure(value.kind() == kind, || format!("{value} is not of kind {kind:?}"))
}

impl Validator<'_> {
    fn scope(&mut self, binders: &[Value], statements: &[Statement], results: &[Value]) -> Outcome {
        self.give(binders)?;
        for statement in statements {
            deep(|| self.statement(statement))?;
            self.give(statement.outputs())?;
        }
        self.uses(results)?;
        for name in statements.iter().flat_map(Statement::outputs).chain(binders) {
            self.visible.remove(name);
        }
        Ok(())
    }

    fn give<'v>(&mut self, names: impl IntoIterator<Item = &'v Value>) -> Outcome {
        names.into_iter().try_for_each(|name| {
            ensure(self.given.insert(*name) && self.visible.insert(*name), || format!("{name} is given twice"))
        })
    }

    fn uses<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Outcome {
        values.into_iter().try_for_each(|value| {
            ensure(value.constant().is_some() || self.visible.contains(value), || format!("{value} is out of scope"))
        })
    }

    fn statement(&mut self, statement: &Statement) -> Outcome {
        if statement.children().is_empty() {
            self.uses(statement.operands())?;
        }
        let anywhere = matches!(
            statement,
            Statement::Let(..)
                | Statement::Check { .. }
                | Statement::If { .. }
                | Statement::Loop(_)
                | Statement::Fold(_)
        );
        let wants_rows = matches!(statement, Statement::Insert { .. } | Statement::Send(_));
        ensure(anywhere || wants_rows == (self.rows > 0), || "a statement stands at the wrong level".into())?;
        match statement {
            Statement::Let(name, op) => self.op(*name, op),
            Statement::Check { holds, site, row, .. } => {
                of_kind(*holds, Kind::Bool).and(of_kind(*site, Kind::Integer)).and(of_kind(*row, Kind::Integer))
            }
            Statement::If { condition, then, otherwise, results } => {
                self.uses([condition]).and(of_kind(*condition, Kind::Bool))?;
                [then, otherwise].into_iter().try_for_each(|branch: &Block| {
                    same_kinds(&branch.results, results).and(self.scope(&[], &branch.statements, &branch.results))
                })
            }
            Statement::Loop(repeated) => {
                let mut taken = repeated.body.results.clone();
                match &repeated.rounds {
                    Rounds::Counted { from, to, .. } => self.uses([from, to])?,
                    Rounds::While { again } => taken.push(*again),
                }
                for values in [&repeated.initial, &repeated.body.results, &repeated.results] {
                    same_kinds(values, &repeated.parameters)?;
                }
                self.uses(&repeated.initial)?;
                self.scope(&statement.binders(), &repeated.body.statements, &taken)
            }
            Statement::Fold(each) => {
                let writes = !each.stores.is_empty() || !each.updates.is_empty() || each.resizes();
                ensure(!writes, || "a fold writes state".into()).and_then(|()| self.each(each, None))
            }
            Statement::Pass(pass) => self.pass(pass),
            Statement::Chain(passes) => passes.iter().try_for_each(|pass| {
                let on_lattice = pass.table.is_some_and(|table| !self.flow.tables[table].axes.is_empty());
                ensure(on_lattice && pass.table == passes[0].table, || "a chain is not over one lattice".into())?;
                let stops = pass.resizes() || pass.holds(|inner| matches!(inner, Statement::Check { .. }));
                ensure(!stops, || "a chain faults or inserts".into()).and_then(|()| self.pass(pass))
            }),
            Statement::Index(index) => self.each(&index.each, Some(index.key)),
            Statement::Scatter(scatter) => self.each(&scatter.each, statement.operands().into_iter().copied()),
            Statement::Write { slot, value } => of_kind(*value, self.flow.slots[*slot].kind),
            Statement::Store { column, value, .. } => of_kind(*value, self.flow.columns[*column].kind),
            Statement::Send(send) => {
                send.values.iter().try_for_each(|(column, value)| of_kind(*value, self.flow.columns[*column].kind))
            }
            Statement::Insert { table, values, .. } => {
                let kinds = self.flow.tables[*table].columns.iter().map(|column| self.flow.columns[*column].kind);
                ensure(kinds.eq(values.iter().map(|value| value.kind())), || "an inserted row has other words".into())
            }
            Statement::Sort(sort) => of_kind(sort.count, Kind::Integer),
            Statement::Collect { site, row, .. } => of_kind(*site, Kind::Integer).and(of_kind(*row, Kind::Integer)),
        }
    }

    fn op(&self, name: Value, op: &Op) -> Outcome {
        of_kind(name, op.result(self.flow))?;
        match *op {
            Op::Binary(_, a, b) => same_kinds(&[a], &[b]),
            Op::Select(condition, a, b) => of_kind(condition, Kind::Bool).and(same_kinds(&[a], &[b])),
            Op::Load(_, position) | Op::Indexed { position, .. } => of_kind(position, Kind::Integer),
            Op::Double { a, b, .. } => a.into_iter().chain(b).try_for_each(|word| of_kind(word, Kind::Double)),
            Op::Cell { place, plane, .. } => of_kind(place, Kind::Integer).and(of_kind(plane, Kind::Integer)),
            Op::Call(_, a, _) => of_kind(a, Kind::Float),
            Op::Shift { table, row, .. } | Op::Coordinate { table, row, .. } => {
                ensure(!self.flow.tables[table].axes.is_empty(), || format!("{name} is a cell of no lattice"))?;
                of_kind(row, Kind::Integer)
            }
            Op::Read(_) | Op::Unary(..) => Ok(()),
        }
    }

    fn pass(&mut self, pass: &Each) -> Outcome {
        ensure(pass.from == Value::ZERO, || "a pass does not start at row 0".into())?;
        ensure(pass.folds.is_empty() || !pass.resizes(), || "a pass both folds and inserts or erases".into())?;
        let mut stored = FxHashSet::default();
        ensure(pass.stores.iter().all(|store| stored.insert(store.0)), || "a pass stores a column twice".into())?;
        self.each(pass, None)
    }

    fn each(&mut self, each: &Each, more: impl IntoIterator<Item = Value>) -> Outcome {
        self.uses([&each.from, &each.to])?;
        ensure(each.erase.is_none() || each.stores_only_state(self.flow), || {
            "a pass that erases stores scratch".into()
        })?;
        each.stores.iter().try_for_each(|(column, value)| of_kind(*value, self.flow.columns[*column].kind))?;
        each.folds.iter().try_for_each(|fold| same_kinds(&fold.values, &fold.results))?;
        let taken: Vec<Value> = each.operands().into_iter().copied().chain(more).collect();
        self.rows += 1;
        self.scope(&[each.row], &each.body, &taken)?;
        self.rows -= 1;
        Ok(())
    }
}
