//! Spreads a long fold inside a pass over many threads.
//!
//! The order of a sum is a tree of runs of 16, so any block of 16ⁿ rows can be folded by itself. An earlier pass folds
//! the blocks for every outer row, and the outer row folds only their totals. That is a fold too, and is spread in turn
//! if it is still long. [`ranges`] does this where the length is known, and [`groups`] for `by`.

mod groups;
mod ranges;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::piece::Partials;
use crate::flow::{
    Block, ColumnId, Each, Flow, Fold, Kind, Op, RUN, Slice, SlotId, SpareColumns, Statement, Value, Writer,
    definitions, outermost_folds, rename, replace_fold, visit, visit_mut,
};

/// A load counts as this many operations, since a thread must wait for it.
const LOAD_WEIGHT: u64 = 16;
/// The outer row folds this many totals itself.
const MOST_TOTALS: u32 = 2 * RUN;
/// Each spread fold costs dispatches, and a walk of its pass.
const MOST_SPREAD_FOLDS: usize = 64;

/// What stands for a pass.
pub enum Stage {
    Plain(Statement),
    /// A pass that leaves its folds over each block of rows, and names no results.
    Blocks(Each, Partials),
}

#[derive(Default)]
pub struct Spreader {
    /// Whether to provide for large groups in indexes whose groups are small on average.
    uneven: bool,
    /// The `starts` of such indexes that were not provided for.
    passed_over: BTreeSet<ColumnId>,
    /// The number of rows in each index, by its `starts`.
    indexes: FxHashMap<ColumnId, u32>,
    spare: SpareColumns,
    stages: Vec<Stage>,
}

impl Spreader {
    pub fn new(flow: &Flow) -> Spreader {
        let mut indexes = FxHashMap::default();
        for block in flow.routines.values() {
            visit(&block.statements, &mut |statement| {
                if let Statement::Sort(sort) = statement {
                    indexes.insert(sort.starts, flow.columns[sort.order].length);
                }
            });
        }
        Spreader { indexes, ..Spreader::default() }
    }

    /// Stages that do what `pass` does.
    pub fn stages(&mut self, flow: &mut Flow, pass: Each) -> Vec<Stage> {
        self.spare.release(0);
        self.add(flow, pass, None);
        std::mem::take(&mut self.stages)
    }

    /// From now on, provides for large groups in every index. If that differs from what was done so far, gives a flag
    /// and a routine that sets it where the difference pays.
    pub fn provide_for_uneven(&mut self, flow: &mut Flow) -> Option<(SlotId, Block)> {
        self.uneven = true;
        let indexes = self.passed_over.iter().map(|starts| (*starts, self.indexes[starts]));
        (!self.passed_over.is_empty()).then(|| groups::survey(flow, indexes))
    }

    fn add(&mut self, flow: &mut Flow, mut pass: Each, partials: Option<Partials>) {
        visit_mut(&mut pass.body, &mut tighten);
        let mut waiting: Vec<Each> = outermost_folds(&pass.body).into_iter().rev().cloned().collect();
        let (known, mut spread) = (if waiting.is_empty() { Default::default() } else { definitions(&pass.body) }, 0);
        while let Some(fold) = waiting.pop().filter(|_| spread < MOST_SPREAD_FOLDS) {
            let mut replacement = match known.get(&fold.from) {
                Some(&Op::Load(starts, group)) if self.indexes.contains_key(&starts) => {
                    self.spread_groups(flow, &pass, &fold, starts, group)
                }
                _ => self.spread_range(flow, &pass, &fold),
            };
            if !replacement.is_empty() {
                waiting.extend(outermost_folds(&replacement).into_iter().filter(|new| new.row != fold.row).cloned());
                replace_fold(&mut pass.body, fold.row, &mut replacement);
                spread += 1;
            }
        }
        self.stages.push(match partials {
            Some(partials) => Stage::Blocks(pass, partials),
            None => Stage::Plain(Statement::Pass(pass)),
        });
    }

    fn column(&mut self, flow: &mut Flow, kind: Kind, length: u32) -> ColumnId {
        self.spare.take(flow, "parts of a fold", kind, length, None)
    }

    /// A column for each of the values that `fold` folds.
    fn totals(&mut self, flow: &mut Flow, fold: &Each, length: u32) -> Vec<ColumnId> {
        fold.identities().into_iter().map(|value| self.column(flow, value.kind(), length)).collect()
    }

    /// Adds `blocks`, whose rows give `values` to the folds of `fold`, with a thread for each row. Gives the columns
    /// that hold the totals of each `block` of them.
    fn add_blocks(
        &mut self,
        flow: &mut Flow,
        mut blocks: Each,
        fold: &Each,
        values: &[Value],
        block: u32,
    ) -> Vec<ColumnId> {
        let totals = self.totals(flow, fold, blocks.most / block);
        blocks.folds = folds_like(flow, fold, values);
        let mut rest = totals.iter().copied();
        let columns = fold.folds.iter().map(|fold| rest.by_ref().take(fold.values.len()).collect()).collect();
        let partials = Partials { columns, block, line: None, blocks: blocks.most / block, layout: None };
        self.add(flow, blocks, Some(partials));
        totals
    }

    /// Has a pass of its own run the prelude of `slice`, once for each row, if it weighs more than `most`.
    fn lighten(&mut self, flow: &mut Flow, pass: &Each, slice: &mut Slice, most: u64) {
        let inputs = slice.inputs();
        if weight(&slice.prelude) <= most + LOAD_WEIGHT * inputs.len() as u64 {
            return;
        }
        let columns: Vec<_> = inputs.iter().map(|input| self.column(flow, input.kind(), pass.most)).collect();
        let loads =
            inputs.iter().zip(&columns).map(|(name, column)| Statement::Let(*name, Op::Load(*column, pass.row)));
        let body = std::mem::replace(&mut slice.prelude, loads.collect());
        let stores = columns.into_iter().zip(inputs).collect();
        let mut keeping =
            [Statement::Pass(Each { body, stores, updates: vec![], folds: vec![], erase: None, ..pass.outline() })];
        rename(flow, &mut keeping);
        self.stages.extend(keeping.map(Stage::Plain));
    }
}

/// Makes the bound on a fold's rows exact, if its ends have turned out to be constants.
fn tighten(statement: &mut Statement) {
    if let Statement::Fold(each) = statement
        && let (Some(from), Some(to)) = (each.from.constant(), each.to.constant())
    {
        each.most = (i64::from(to as i32) - i64::from(from as i32)).clamp(1, each.most.max(1).into()) as u32;
    }
}

/// Roughly how long one thread takes over `statements`, in operations.
fn weight(statements: &[Statement]) -> u64 {
    let mut loads = 0;
    visit(statements, &mut |statement| loads += u64::from(matches!(statement, Statement::Let(_, Op::Load(..)))));
    Cost::of(statements).operations.saturating_add(LOAD_WEIGHT * loads)
}

/// A pass with no work yet, that serves `pass`.
fn serving(flow: &mut Flow, pass: &Each, to: Value, most: u32) -> Each {
    Each { origins: pass.origins.clone(), ..Each::new(flow.name(Kind::Integer), to, most) }
}

/// Folds of the same kinds as those of `model`, of `values`, with new names for their results.
fn folds_like(flow: &mut Flow, model: &Each, values: &[Value]) -> Vec<Fold> {
    let mut rest = values.iter().copied();
    let like = |fold: &Fold| {
        let values: Vec<Value> = rest.by_ref().take(fold.values.len()).collect();
        Fold { kind: fold.kind, results: values.iter().map(|value| flow.name(value.kind())).collect(), values }
    };
    model.folds.iter().map(like).collect()
}

/// Writes folds like those of `model` over `count` entries, of at most `most`, and gives their results.
fn fold_entries(
    writer: &mut Writer,
    model: &Each,
    (count, most): (Value, u32),
    entry: impl FnOnce(&mut Writer, Value) -> Vec<Value>,
) -> Vec<Value> {
    let mut each = Each { dense: true, ..serving(writer.flow, model, count, most) };
    let values = entry(&mut Writer::new(writer.flow, &mut each.body), each.row);
    each.folds = folds_like(writer.flow, model, &values);
    write_fold(writer, each)
}

fn write_fold(writer: &mut Writer, each: Each) -> Vec<Value> {
    let results = each.outputs().into_iter().copied().collect();
    writer.statements.push(Statement::Fold(each));
    results
}

/// Gives the results of `fold` their `values`.
fn conclude(statements: &mut Vec<Statement>, fold: &Each, values: Vec<Value>) {
    statements.extend(fold.outputs().into_iter().zip(values).map(|(name, value)| Statement::alias(*name, value)));
}

/// `fold` with new names for its results.
fn with_new_results(flow: &mut Flow, fold: &Each) -> Each {
    let mut copy = fold.clone();
    copy.outputs_mut().into_iter().for_each(|result| *result = flow.name(result.kind()));
    copy
}
