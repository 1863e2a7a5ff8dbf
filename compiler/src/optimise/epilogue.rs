//! Moves a measurement that is switched on and off from outside, such as `if (measure) total = sum(cells.mass)`, from
//! the step to the [epilogue](Entry::Epilogue).
//!
//! No step changes its condition or reads what it writes, and it overwrites all of that each time. So of a run of
//! steps only the last one's shows, and the others are free to share passes.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::flow::{Block, Effects, Entry, Flow, Location, Op, Rebuilder, Statement, Value, free_values};
use crate::settings::{Optimisation, Settings};

/// A pass over no more rows than this shares a dispatch with the work around it.
const MOST_SMALL_ROWS: u32 = 1024;
/// Each branch that is tried costs a walk of the whole step.
const MOST_TRIES: usize = 16;

pub(crate) fn split_epilogue(flow: &mut Flow, settings: &Settings) {
    if !settings.lean_steps || !settings.allows(Optimisation::MergeSteps) {
        return;
    }
    let (mut step, mut epilogue) = (flow.take(Entry::Step), Vec::new());
    // From the last to the first, so that a measurement may use an earlier one's results.
    for position in switched_passes(flow, &step.statements).into_iter().rev().take(MOST_TRIES) {
        if can_wait(flow, &step.statements, position) {
            let branch = step.statements.remove(position);
            let (mut saves, mut moved) = (Vec::new(), Vec::new());
            for value in free_values(std::slice::from_ref(&branch)) {
                let slot = flow.add_slot("a value for the epilogue", value.kind(), 0);
                saves.push(Statement::Write { slot, value });
                moved.push(Statement::Let(value, Op::Read(slot)));
            }
            step.statements.splice(position..position, saves);
            moved.push(branch);
            let moved = Rebuilder::repeat(flow, &Block { statements: moved, results: vec![] }, 1);
            epilogue.splice(..0, moved.statements);
        }
    }
    flow.routines.insert(Entry::Step, step);
    if !epilogue.is_empty() {
        flow.routines.insert(Entry::Epilogue, Block { statements: epilogue, results: vec![] });
    }
}

/// The positions of the branches that hold large passes, and go the same way in every step of a run.
fn switched_passes(flow: &Flow, step: &[Statement]) -> Vec<usize> {
    let (written, mut positions) = (Effects::of(flow, step).writes, Vec::new());
    let mut invariant: FxHashSet<Value> = FxHashSet::default();
    let is_large = |statement: &Statement| matches!(statement, Statement::Pass(pass) if pass.most > MOST_SMALL_ROWS);
    for (position, statement) in step.iter().enumerate() {
        let alone = std::slice::from_ref(statement);
        let effects = Effects::of(flow, alone);
        if effects.writes.is_empty()
            && effects.reads.is_disjoint(&written)
            && free_values(alone).iter().all(|value| invariant.contains(value))
        {
            invariant.extend(statement.outputs().into_iter().copied());
        } else if let Statement::If { condition, results, .. } = statement
            && results.is_empty()
            && invariant.contains(condition)
            && statement.contains(&is_large)
        {
            positions.push(position);
        }
    }
    positions
}

/// Whether the branch at `position` would do the same after the step, and nothing else in the step can tell.
fn can_wait(flow: &Flow, step: &[Statement], position: usize) -> bool {
    let own = Effects::of(flow, &step[position..=position]);
    let (before, after) = (Effects::of(flow, &step[..position]), Effects::of(flow, &step[position + 1..]));
    let is_indexed = |place: &Location| flow.prepared_from.contains(place);
    own.writes.is_disjoint(&before.reads)
        && own.writes.is_disjoint(&before.writes)
        && !own.conflict(&after)
        && !own.writes.iter().any(is_indexed)
        && step[position].children().into_iter().all(|arm| overwrites(flow, arm, &own.writes))
}

/// Whether `arm` is sure to write the whole of each place that it writes, and reads none of `outputs` before that.
fn overwrites(flow: &Flow, arm: &[Statement], outputs: &BTreeSet<Location>) -> bool {
    let mut fresh = BTreeSet::new();
    arm.iter().all(|statement| {
        let effects = Effects::of(flow, std::slice::from_ref(statement));
        let whole = match statement {
            Statement::Write { .. } => true,
            Statement::Pass(pass) => {
                pass.table.is_some() && !pass.resizes() && effects.fault_registers().next().is_none()
            }
            _ => false,
        };
        let reads_afresh = effects.reads.intersection(outputs).all(|place| fresh.contains(place));
        let is_sure = whole || effects.writes.is_empty();
        fresh.extend(effects.writes);
        reads_afresh && is_sure
    })
}
