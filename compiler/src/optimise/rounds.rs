//! Joins the passes of neighbouring rounds of a loop, or of neighbouring steps, for a device that pays for each.

use super::delay::delay_last_pass;
use super::pair::pair_rounds;
use crate::deep;
use crate::flow::{Block, Entry, Flow, Kind, Loop, Rebuilder, Rounds, Statement, Value, int};
use crate::settings::{Optimisation, Settings};

/// Passes over no more rows than this share a dispatch as they are.
const MOST_SMALL_ROWS: u32 = 4096;
/// The steps in a macro step that is a loop.
const LOOPED_STEPS: u32 = 16;

pub(super) fn join_rounds(flow: &mut Flow, settings: &Settings) {
    if !(settings.lean_steps && settings.allows(Optimisation::Fuse) && settings.allows(Optimisation::MergeSteps)) {
        return;
    }
    flow.transform(|flow, mut block| match join_within(flow, &mut block.statements) {
        true => Rebuilder::repeat(flow, &block, 1),
        false => block,
    });
    if flow.macro_step().is_none() && !flow.routines.contains_key(&Entry::Lean) {
        let macro_step = looped_steps(flow);
        flow.routines.extend(macro_step.map(|macro_step| (Entry::MacroStep(LOOPED_STEPS), macro_step)));
    }
}

/// Several steps as a loop, if its rounds can be joined.
fn looped_steps(flow: &mut Flow) -> Option<Block> {
    let rounds = Rounds::Counted { counter: flow.name(Kind::Integer), from: Value::ZERO, to: int(LOOPED_STEPS) };
    let body = Some(&flow.routines[&Entry::Step]).filter(|step| is_innermost(step) && has_many_rows(step))?.clone();
    let steps = Statement::Loop(Loop { rounds, parameters: vec![], initial: vec![], body, results: vec![] });
    let mut macro_step = Rebuilder::repeat(flow, &Block { statements: vec![steps], results: vec![] }, 1);
    join_within(flow, &mut macro_step.statements).then(|| Rebuilder::repeat(flow, &macro_step, 1))
}

/// Says whether it changed any loop.
fn join_within(flow: &mut Flow, statements: &mut Vec<Statement>) -> bool {
    let mut changed = false;
    for mut statement in std::mem::take(statements) {
        let mut after = None;
        match &mut statement {
            Statement::Loop(repeated) if is_innermost(&repeated.body) => {
                let suits = has_many_rows(&repeated.body) && repeated.surely_runs();
                if let Some(pairs) = suits.then(|| pair_rounds(flow, repeated)).flatten() {
                    statements.extend(pairs);
                    changed = true;
                    continue;
                }
                after = suits.then(|| delay_last_pass(flow, repeated)).flatten();
            }
            Statement::Loop(_) | Statement::If { .. } => {
                statement.children_mut().into_iter().for_each(|inner| changed |= deep(|| join_within(flow, inner)));
            }
            _ => {}
        }
        changed |= after.is_some();
        statements.push(statement);
        statements.extend(after);
    }
    changed
}

fn is_innermost(body: &Block) -> bool {
    let repeats_passes = |inner: &Statement| matches!(inner, Statement::Loop(_)) && inner.is_parallel();
    !body.statements.iter().any(|statement| statement.contains(&repeats_passes))
}

fn has_many_rows(body: &Block) -> bool {
    let first = body.statements.iter().find(|statement| statement.is_parallel());
    matches!(first, Some(Statement::Pass(pass)) if pass.most > MOST_SMALL_ROWS)
}
