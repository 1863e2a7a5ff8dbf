//! Dead-code elimination.

use rustc_hash::FxHashSet;

use super::{Block, Each, Rounds, Statement, Value};
use crate::deep;

/// Removes whatever neither writes state, nor can fault, nor leads to the block's results.
pub fn remove_dead(block: &mut Block) {
    sweep(&mut block.statements, &mut block.results.iter().copied().collect());
}

fn sweep(statements: &mut Vec<Statement>, live: &mut FxHashSet<Value>) {
    let mut kept = Vec::with_capacity(statements.len());
    while let Some(mut statement) = statements.pop() {
        if deep(|| trim(&mut statement, live)) {
            live.extend(statement.operands());
            kept.push(statement);
        }
    }
    kept.reverse();
    *statements = kept;
}

/// Removes the dead parts of `statement`, and says whether anything is left.
fn trim(statement: &mut Statement, live: &mut FxHashSet<Value>) -> bool {
    match statement {
        Statement::Let(name, _) => live.contains(name),
        Statement::If { then, otherwise, results, .. } => {
            for branch in [&mut *then, &mut *otherwise] {
                let mut names = results.iter();
                branch.results.retain(|_| names.next().is_some_and(|name| live.contains(name)));
            }
            results.retain(|name| live.contains(name));
            for branch in [&mut *then, &mut *otherwise] {
                live.extend(&branch.results);
                sweep(&mut branch.statements, live);
            }
            !(results.is_empty() && then.statements.is_empty() && otherwise.statements.is_empty())
        }
        Statement::Loop(repeated) => {
            let acts = |inner: &Statement| inner.contains(&has_effect);
            if !repeated.results.iter().any(|name| live.contains(name)) && !repeated.body.statements.iter().any(acts) {
                return false;
            }
            live.extend(&repeated.body.results);
            if let Rounds::While { again } = repeated.rounds {
                live.insert(again);
            }
            sweep(&mut repeated.body.statements, live);
            true
        }
        Statement::Fold(each) | Statement::Pass(each) => trim_each(each, live),
        Statement::Chain(passes) => passes.iter_mut().fold(false, |any, pass| trim_each(pass, live) | any),
        Statement::Index(index) => {
            let used = [index.handle, index.site].iter().any(|name| live.contains(name));
            if used {
                live.insert(index.key);
                sweep(&mut index.each.body, live);
            }
            used
        }
        Statement::Scatter(scatter) => {
            live.extend(scatter.totals.iter().flat_map(|total| &total.values).chain([&scatter.key]));
            sweep(&mut scatter.each.body, live);
            true
        }
        Statement::Check { .. }
        | Statement::Collect { .. }
        | Statement::Write { .. }
        | Statement::Store { .. }
        | Statement::Insert { .. }
        | Statement::Send(_)
        | Statement::Sort(_) => true,
    }
}

fn trim_each(each: &mut Each, live: &mut FxHashSet<Value>) -> bool {
    each.folds.retain(|fold| fold.results.iter().any(|name| live.contains(name)));
    live.extend(each.operands().into_iter().skip(2));
    sweep(&mut each.body, live);
    !each.body.is_empty() || !each.folds.is_empty() || writes_rows(each)
}

fn writes_rows(each: &Each) -> bool {
    !each.stores.is_empty() || !each.updates.is_empty() || each.erase.is_some()
}

fn has_effect(statement: &Statement) -> bool {
    match statement {
        Statement::Let(..) | Statement::If { .. } | Statement::Loop(_) | Statement::Fold(_) => false,
        Statement::Index(_) => false,
        Statement::Pass(each) => writes_rows(each),
        Statement::Chain(_)
        | Statement::Scatter(_)
        | Statement::Check { .. }
        | Statement::Collect { .. }
        | Statement::Write { .. }
        | Statement::Store { .. }
        | Statement::Insert { .. }
        | Statement::Send(_)
        | Statement::Sort(_) => true,
    }
}
