//! Folds each group of an index once, where a pass would visit it many times.
//!
//! In `for (…) got += at(sum(share(particles, i, k)) by cell, -i, -k);` nine cells each visit a group, for a sum of
//! their own. An earlier pass over the groups takes all nine sums in one visit, which shares the loads and most of the
//! arithmetic, and the cells load the totals.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::copies::sorts;
use super::group::{GroupBounds, group_bounds};
use crate::deep;
use crate::flow::{
    Block, ColumnId, Each, Flow, Kind, Op, Rebuilder, SpareColumns, Statement, Value, Writer, definitions, free_values,
    int, outermost_folds, replace_fold, substitute,
};
use crate::settings::{Optimisation, Settings};

const FEWEST_ROWS: u32 = 1 << 12;
/// Folds that share a visit must be at least this many to pay for their totals' trip to memory.
const FEWEST_VISITS: u64 = 4;
/// And most groups must not be empty.
const MOST_GROUPS_A_ROW: u32 = 4;
/// The totals that one pass keeps in registers.
const MOST_WORDS: usize = 40;
/// A sum needs a register for each level of its runs. With more totals than this, only groups of two levels are folded
/// ahead, and the pass itself folds any larger one.
const MOST_DEEP_WORDS: usize = 8;
const TWO_LEVELS: u32 = 256;
/// The words of all the totals that one pass loads.
const MOST_STORED: u64 = 1 << 28;

pub(crate) fn fold_groups_once(flow: &mut Flow, settings: &Settings) {
    let sorts = sorts(flow.routines.values()).into_values();
    let mut indexes: BTreeMap<_, _> = sorts.map(|sort| (sort.starts, flow.columns[sort.order].length)).collect();
    indexes.retain(|starts, rows| *rows >= FEWEST_ROWS && flow.columns[*starts].length / MOST_GROUPS_A_ROW <= *rows);
    if !indexes.is_empty() && settings.allows(Optimisation::Fuse) {
        let most_stored = MOST_STORED.min(2 * u64::from(settings.longest_column));
        let mut mover = Mover { indexes: indexes.into_keys().collect(), most_stored, spare: SpareColumns::default() };
        flow.transform(|flow, mut block| {
            mover.rewrite(flow, &mut block.statements);
            block
        });
    }
}

struct Mover {
    /// The `starts` of the indexes that are worth it.
    indexes: BTreeSet<ColumnId>,
    most_stored: u64,
    spare: SpareColumns,
}

/// A fold over the whole of a group or none of it, that takes nothing else from its row.
struct Visit {
    fold: Each,
    group: Value,
}

impl Mover {
    fn rewrite(&mut self, flow: &mut Flow, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match &mut statement {
                Statement::Pass(pass) => {
                    self.spare.release(0);
                    for (starts, visits) in self.visits(pass) {
                        self.move_out(flow, pass, starts, &visits, statements);
                    }
                }
                Statement::If { .. } | Statement::Loop(_) => {
                    statement.children_mut().into_iter().for_each(|inner| deep(|| self.rewrite(flow, inner)));
                }
                _ => {}
            }
            statements.push(statement);
        }
    }

    /// The visits of `pass`, by the `starts` of their index.
    fn visits(&self, pass: &Each) -> BTreeMap<ColumnId, Vec<Visit>> {
        let (folds, mut visits) = (outermost_folds(&pass.body), BTreeMap::<_, Vec<_>>::new());
        if folds.iter().all(|fold| fold.table.is_some()) {
            return visits;
        }
        let known = definitions(&pass.body);
        let uniform: FxHashSet<Value> = free_values(&[Statement::Pass(pass.clone())]).into_iter().collect();
        for fold in folds {
            let start = |op| if let Op::Load(starts, group) = op { Some((starts, group)) } else { None };
            let Some(GroupBounds { starts, number: group, .. }) = group_bounds((fold.from, fold.to), &known, start)
            else {
                continue;
            };
            let inside = Statement::Fold(Each { from: Value::ZERO, to: Value::ZERO, ..fold.clone() });
            // A group that no row asks for has no faults.
            if self.indexes.contains(&starts)
                && !fold.holds(|inner| matches!(inner, Statement::Check { .. }))
                && free_values(&[inside]).iter().all(|value| uniform.contains(value))
            {
                visits.entry(starts).or_default().push(Visit { fold: fold.clone(), group });
            }
        }
        visits
    }

    fn move_out(
        &mut self,
        flow: &mut Flow,
        pass: &mut Each,
        starts: ColumnId,
        visits: &[Visit],
        out: &mut Vec<Statement>,
    ) {
        let groups = flow.columns[starts].length - 1;
        let words: usize = visits.iter().map(|visit| visit.fold.outputs().len()).sum();
        let asked = u64::from(pass.most) * visits.len() as u64;
        // A lattice's groups may include some past its edges.
        if asked + asked / 4 < FEWEST_VISITS * u64::from(groups) || words as u64 * u64::from(groups) > self.most_stored
        {
            return;
        }
        let limit = (words > MOST_DEEP_WORDS).then_some(TWO_LEVELS);
        for batch in visits.chunks(visits.len().div_ceil(words.div_ceil(MOST_WORDS))) {
            let mut ahead = one_visit(flow, batch, starts, limit);
            ahead.origins.clone_from(&pass.origins);
            for visit in batch {
                let results = visit.fold.outputs().into_iter().copied();
                let stores: Vec<_> = results
                    .map(|result| (self.spare.take(flow, "totals of groups", result.kind(), groups, None), result))
                    .collect();
                let mut loading = loading(flow, visit, &stores, limit);
                replace_fold(&mut pass.body, visit.fold.row, &mut loading);
                ahead.stores.extend(stores);
            }
            // This gives the pass names of its own, and shares what the folds have in common.
            let block = Block { statements: vec![Statement::Pass(ahead)], results: vec![] };
            out.extend(Rebuilder::repeat(flow, &block, 1).statements);
        }
    }
}

/// A pass over the groups that names the results of `visits`, for a group of up to `limit` rows.
fn one_visit(flow: &mut Flow, visits: &[Visit], starts: ColumnId, limit: Option<u32>) -> Each {
    let groups = flow.columns[starts].length - 1;
    let mut pass = Each::new(flow.name(Kind::Integer), int(groups), groups);
    let mut writer = Writer::new(flow, &mut pass.body);
    let next = writer.add(pass.row, int(1));
    let (from, to) = (writer.load(starts, pass.row), writer.load(starts, next));
    let is_large = exceeds(&mut writer, from, to, limit);
    let (to, most) = (writer.select(is_large, from, to), limit.unwrap_or(visits[0].fold.most));
    let mut all = Each { from, ..Each::new(flow.name(Kind::Integer), to, most) };
    for Visit { fold, .. } in visits {
        let mut copy = [Statement::Fold(fold.clone())];
        substitute(&mut copy, &FxHashMap::from_iter([(fold.row, all.row)]));
        let [Statement::Fold(copy)] = copy else { unreachable!("it is the same statement") };
        all.body.extend(copy.body);
        all.folds.extend(copy.folds);
    }
    pass.body.push(Statement::Fold(all));
    pass
}

fn exceeds(writer: &mut Writer, from: Value, to: Value, limit: Option<u32>) -> Value {
    limit.map_or(Value::FALSE, |limit| {
        let length = writer.subtract(to, from);
        writer.less(int(limit), length)
    })
}

/// What stands for a visit whose results are in `stores`.
fn loading(
    flow: &mut Flow,
    Visit { fold, group }: &Visit,
    stores: &[(ColumnId, Value)],
    limit: Option<u32>,
) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut writer = Writer::new(flow, &mut statements);
    // The totals of an empty group are not fetched, since whole regions of a lattice often have none.
    let any = writer.less(fold.from, fold.to);
    let position = writer.select(any, *group, Value::ZERO);
    let loaded = writer.when(any, &fold.identities(), |writer| {
        stores.iter().map(|(column, _)| writer.load(*column, position)).collect()
    });
    let (condition, results) =
        (exceeds(&mut writer, fold.from, fold.to, limit), stores.iter().map(|(_, result)| *result));
    if condition == Value::FALSE {
        statements.extend(results.zip(loaded).map(|(name, total)| Statement::alias(name, total)));
        return statements;
    }
    let mut alone = fold.clone();
    alone.outputs_mut().into_iter().for_each(|result| *result = flow.name(result.kind()));
    let then =
        Block { results: alone.outputs().into_iter().copied().collect(), statements: vec![Statement::Fold(alone)] };
    let otherwise = Block { statements: vec![], results: loaded };
    statements.push(Statement::If { condition, then, otherwise, results: results.collect() });
    statements
}
