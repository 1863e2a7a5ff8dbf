//! Checks what back ends assume of `Flow`: names are given once and used in scope, kinds agree, and state is written
//! only at the top level.

use rustc_hash::FxHashSet;

use super::{Block, Each, Flow, Kind, Op, Rounds, Statement, Value};
use crate::deep;

/// Says what is wrong with `flow`, if anything.
pub fn validate(flow: &Flow) -> Result<(), String> {
    let functions = flow.functions.iter().map(|function| ("function", &function.body, &function.parameters[..]));
    let routines = flow.routines.iter().map(|(entry, block)| (entry.name(), block, &[][..]));
    for (name, block, parameters) in routines.chain(functions) {
        let mut validator = Validator { flow, visible: FxHashSet::default(), given: FxHashSet::default(), rows: 0 };
        validator
            .scope(parameters, &block.statements, &block.results)
            .map_err(|error| format!("in {name}: {error}"))?;
    }
    Ok(())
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
            Statement::Check { holds, .. } => of_kind(*holds, Kind::Bool),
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
            Statement::Fold(each) | Statement::Pass(each) => self.each(each, None),
            Statement::Chain(passes) => passes.iter().try_for_each(|pass| self.each(pass, None)),
            Statement::Index(index) => self.each(&index.each, Some(index.key)),
            Statement::Scatter(scatter) => self.each(&scatter.each, statement.operands().into_iter().copied()),
            Statement::Write { slot, value } => of_kind(*value, self.flow.slots[*slot].kind),
            Statement::Store { column, value, .. } => of_kind(*value, self.flow.columns[*column].kind),
            Statement::Send(send) => {
                send.values.iter().try_for_each(|(column, value)| of_kind(*value, self.flow.columns[*column].kind))
            }
            Statement::Collect { .. } | Statement::Insert { .. } | Statement::Sort(_) => Ok(()),
        }
    }

    fn op(&self, name: Value, op: &Op) -> Outcome {
        of_kind(name, op.result(self.flow))?;
        match *op {
            Op::Binary(_, a, b) => same_kinds(&[a], &[b]),
            Op::Select(condition, a, b) => of_kind(condition, Kind::Bool).and(same_kinds(&[a], &[b])),
            Op::Load(_, position) => of_kind(position, Kind::Integer),
            _ => Ok(()),
        }
    }

    fn each(&mut self, each: &Each, more: impl IntoIterator<Item = Value>) -> Outcome {
        self.uses([&each.from, &each.to])?;
        each.stores.iter().try_for_each(|(column, value)| of_kind(*value, self.flow.columns[*column].kind))?;
        each.folds.iter().try_for_each(|fold| same_kinds(&fold.values, &fold.results))?;
        let taken: Vec<Value> = each.operands().into_iter().copied().chain(more).collect();
        self.rows += 1;
        self.scope(&[each.row], &each.body, &taken)?;
        self.rows -= 1;
        Ok(())
    }
}
