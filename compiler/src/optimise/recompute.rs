//! Computes a light column where `by` folds read it, such as a spring's pull at each of its ends.
//!
//! The pass that stores the column is then needed only for its faults and for the host, so the first and last steps of
//! a run do it and the [lean](Entry::Lean) steps between them do not. They do its arithmetic all the same.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::chain::work;
use super::sharing::{Descriptions, Routine};
use crate::deep;
use crate::flow::{
    Block, ColumnId, Each, Effects, Entry, Flow, Index, IndexPart, Location, Loop, Op, Rebuilder, Rounds, Statement,
    Value, definitions, free_values, remove, remove_dead, visit, visit_mut,
};
use crate::settings::{Optimisation, Settings};

/// A shorter column stays in cache, where loading it is cheaper than computing it.
const FEWEST_ROWS: u32 = 1 << 16;
/// The most [`work`] that all the readers of a row may do for it.
const MOST_WORK: usize = 400;
/// Each pass that is tried costs a walk of the whole step.
const MOST_TRIES: usize = 16;

pub(crate) fn recompute(flow: &mut Flow, settings: &Settings) {
    let needed = [Optimisation::Recompute, Optimisation::Cache, Optimisation::Reorder];
    if !settings.lean_steps || !needed.into_iter().all(|optimisation| settings.allows(optimisation)) {
        return;
    }
    let mut step = flow.take(Entry::Step);
    let mut tried = BTreeSet::new();
    for _ in 0..MOST_TRIES {
        let mut survey = Survey::new(flow, &step);
        let (before, mut found) = (flow.recomputed.len(), false);
        each_sure_list(&mut step.statements, &mut |statements| {
            let untried =
                |statement: &Statement| light_pass(statement).is_some_and(|pass| tried.insert(pass.stores[0].0));
            if let Some(position) = if found { None } else { statements.iter().position(untried) } {
                found = true;
                survey.try_inlining(flow, &mut statements[position..]);
            }
        });
        if !found {
            break;
        }
        if flow.recomputed.len() > before {
            step = Rebuilder::repeat(flow, &step, 1);
        }
    }
    flow.routines.insert(Entry::Step, step);
}

pub(crate) fn make_lean_step(flow: &mut Flow, _: &Settings) {
    if flow.recomputed.is_empty() || flow.macro_step().is_some() {
        return;
    }
    let mut lean = flow.routines[&Entry::Step].clone();
    let is_spare = |pass: &Each| pass.stores.iter().any(|(column, _)| flow.recomputed.contains(column));
    each_sure_list(&mut lean.statements, &mut |statements| {
        statements.retain(|statement| !matches!(statement, Statement::Pass(pass) if is_spare(pass)));
    });
    let lean = Rebuilder::repeat(flow, &lean, 1);
    flow.routines.insert(Entry::Lean, lean);
}

/// Calls `action` on `statements`, and on the body of each loop in them that is sure to run.
fn each_sure_list(statements: &mut Vec<Statement>, action: &mut impl FnMut(&mut Vec<Statement>)) {
    action(statements);
    for statement in statements {
        if let Statement::Loop(repeated @ Loop { rounds: Rounds::Counted { .. }, .. }) = statement
            && repeated.surely_runs()
        {
            deep(|| each_sure_list(&mut repeated.body.statements, action));
        }
    }
}

fn light_pass(statement: &Statement) -> Option<&Each> {
    let Statement::Pass(pass) = statement else { return None };
    let heavy = |inner: &Statement| matches!(inner, Statement::Fold(_) | Statement::Loop(_));
    let only_stores = !pass.stores.is_empty() && pass.folds.is_empty() && !pass.resizes();
    (only_stores && pass.most >= FEWEST_ROWS && !pass.holds(heavy)).then_some(pass)
}

/// Whether so many `readers` would move fewer words by computing the rows of `pass`, and not compute too much.
fn pays(pass: &Each, readers: usize) -> bool {
    let mut inputs = BTreeSet::new();
    visit(&pass.body, &mut |statement| match statement {
        Statement::Let(_, Op::Load(column, row)) if *row == pass.row => _ = inputs.insert(*column),
        _ => {}
    });
    // A reader either finds a row and loads its results, or loads its inputs, of which it knows the relation.
    let (inputs, results) = (inputs.len(), pass.stores.len());
    readers * inputs.saturating_sub(1) < inputs + results + readers * (1 + results)
        && readers * work(&pass.body) <= MOST_WORK
}

/// A `by` index that depends on nothing that the step writes.
#[derive(Clone, Copy)]
struct Fixed {
    groups: u32,
    /// The column that names each row's group, if one does.
    relation: Option<ColumnId>,
}

impl Fixed {
    fn of(index: &Index) -> Fixed {
        let definitions = definitions(&index.each.body);
        let relation = match definitions.get(&index.key) {
            Some(Op::Select(_, named, _)) => definitions.get(named),
            _ => None,
        };
        let relation = relation.and_then(|op| match *op {
            Op::Load(column, row) if row == index.each.row => Some(column),
            _ => None,
        });
        Fixed { groups: index.groups, relation }
    }
}

/// A fold over a group of a fixed index.
struct Reader<'s> {
    body: &'s mut Vec<Statement>,
    /// Where in `body` a row of the group is named.
    position: usize,
    /// A column that holds the same for all those rows, and what it holds.
    known: Option<(ColumnId, Value)>,
}

/// What the whole step does.
struct Survey {
    routine: Routine,
    fixed: FxHashMap<Value, Fixed>,
    /// The rows at which each column is loaded, and how many statements write it.
    loads: FxHashMap<ColumnId, Vec<Value>>,
    writers: FxHashMap<ColumnId, usize>,
}

impl Survey {
    fn new(flow: &Flow, step: &Block) -> Survey {
        let (fixed, loads, writers) = Default::default();
        let mut survey = Survey { routine: Routine::new(flow, step), fixed, loads, writers };
        visit(&step.statements, &mut |statement| match statement {
            Statement::Let(_, Op::Load(column, row)) => survey.loads.entry(*column).or_default().push(*row),
            Statement::Store { column, .. } => *survey.writers.entry(*column).or_default() += 1,
            Statement::Pass(pass) => {
                pass.stores.iter().for_each(|(column, _)| *survey.writers.entry(*column).or_default() += 1);
            }
            Statement::Index(index) if !index.near && survey.is_steady(statement) => {
                survey.fixed.insert(index.handle, Fixed::of(index));
            }
            _ => {}
        });
        survey
    }

    /// Whether `statement` uses nothing that the step writes.
    fn is_steady(&mut self, statement: &Statement) -> bool {
        let (written, descriptions) = (&self.routine.written, &mut Descriptions::default());
        let changes = |inner: &Statement| matches!(inner, Statement::Let(_, op) if op.source().is_some_and(|place| written.contains(&place)));
        !statement.contains(&changes)
            && free_values(std::slice::from_ref(statement))
                .into_iter()
                .all(|value| self.routine.steady(value, descriptions).is_some())
    }

    /// Whether leaving `pass` out of a step would show only in its columns, and its own rows' inputs can be copied
    /// into the order of an index.
    fn can_spare(&mut self, pass: &Each) -> bool {
        let changes = |column: &ColumnId| self.routine.written.contains(&Location::Column(*column));
        if pass.stores.iter().any(|(column, _)| self.writers[column] > 1)
            || pass.holds(|inner| matches!(inner, Statement::Let(_, Op::Load(column, row)) if *row == pass.row && changes(column)))
        {
            return false;
        }
        let mut checks =
            Block { statements: vec![Statement::Pass(Each { stores: vec![], ..pass.clone() })], results: vec![] };
        remove_dead(&mut checks);
        checks.statements.push(Statement::Pass(Each { stores: vec![], ..pass.outline() }));
        checks.statements.iter().all(|statement| self.is_steady(statement))
    }

    /// Copies the first of `statements`, a pass, into the folds that read its columns, if nothing else reads them.
    fn try_inlining(&mut self, flow: &mut Flow, statements: &mut [Statement]) {
        let [Statement::Pass(source), later @ ..] = statements else { return };
        let columns = source.stores.iter().map(|(column, _)| *column);
        let rows: BTreeSet<Value> =
            columns.clone().filter_map(|column| self.loads.get(&column)).flatten().copied().collect();
        if rows.is_empty() || !pays(source, rows.len()) || !self.can_spare(source) {
            return;
        }
        let (inputs, mut readers) = (Effects::of(flow, &source.body).reads, Vec::new());
        for statement in later {
            let is_last = !Effects::of(flow, std::slice::from_ref(statement)).writes.is_disjoint(&inputs);
            if let Statement::Pass(pass) = statement {
                let (most, around) = (pass.most, definitions(&pass.body));
                readers.extend(pass.body.iter_mut().filter_map(|inner| self.reader(inner, &rows, most, &around)));
            }
            if is_last {
                break;
            }
        }
        if readers.len() == rows.len() {
            readers.into_iter().for_each(|reader| inline(flow, source, reader));
            flow.recomputed.extend(columns);
        }
    }

    /// `statement`, in a pass of `most` rows that defines `around`, if it is a reader that names one of `rows`.
    fn reader<'s>(
        &self,
        statement: &'s mut Statement,
        rows: &BTreeSet<Value>,
        most: u32,
        around: &FxHashMap<Value, Op>,
    ) -> Option<Reader<'s>> {
        let Statement::Fold(fold) = statement else { return None };
        let (position, fixed) = fold.body.iter().enumerate().find_map(|(position, inner)| match inner {
            Statement::Let(row, Op::Indexed { handle, part: IndexPart::Order, .. }) if rows.contains(row) => {
                self.fixed.get(handle).filter(|fixed| most <= fixed.groups).map(|fixed| (position, fixed))
            }
            _ => None,
        })?;
        let group = match around.get(&fold.from) {
            Some(Op::Indexed { part: IndexPart::Starts, position, .. }) => Some(*position),
            _ => None,
        };
        Some(Reader { body: &mut fold.body, position, known: fixed.relation.zip(group) })
    }
}

/// Has a reader compute `source` in place of loading it. Names repeat until the next rebuilding.
fn inline(flow: &mut Flow, source: &Each, Reader { body, position, known }: Reader) {
    let row = *body[position].outputs()[0];
    let mut copy = [&[Statement::alias(source.row, row)], &source.body[..]].concat();
    visit_mut(&mut copy, &mut |statement| {
        if let (&mut Statement::Let(name, op), Some((relation, group))) = (&mut *statement, known)
            && op == Op::Load(relation, source.row)
        {
            *statement = Statement::alias(name, group);
        }
    });
    remove(&mut copy, &|statement| matches!(statement, Statement::Check { .. }));
    let mut computed = FxHashMap::default();
    for (column, value) in &source.stores {
        let name = flow.name(value.kind());
        copy.push(Statement::alias(name, *value));
        computed.insert(Op::Load(*column, row), name);
    }
    visit_mut(body, &mut |statement| {
        if let Statement::Let(name, op) = statement
            && let Some(value) = computed.get(op)
        {
            *statement = Statement::alias(*name, *value);
        }
    });
    body.splice(position + 1..position + 1, copy);
}
