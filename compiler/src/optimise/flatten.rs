//! Lays deeply nested branches side by side, as procedures that call one another under `if` give them.
//!
//! Much of what follows costs a statement its depth: on a GPU, a dispatch reads the flag of every branch around it.

use rustc_hash::FxHashMap;

use crate::deep;
use crate::flow::{Binary, Block, Flow, Op, Statement, Unary, Value, remove_dead, substitute};
use crate::settings::Settings;

/// Branches outside passes nest no more deeply than this, and one more.
const MOST_DEPTH: u32 = 16;

pub(crate) fn flatten_branches(flow: &mut Flow, _: &Settings) {
    flow.transform(|flow, mut block| {
        if flatten_below(flow, &mut block.statements, MOST_DEPTH) {
            remove_dead(&mut block);
        }
        block
    });
}

/// Says whether there was any branch below the first `levels`.
fn flatten_below(flow: &mut Flow, statements: &mut Vec<Statement>, levels: u32) -> bool {
    let mut found = false;
    if levels == 0 && statements.iter().any(|statement| matches!(statement, Statement::If { .. })) {
        let nested = std::mem::take(statements);
        lay_out(flow, nested, Value::TRUE, statements);
        return true;
    }
    for statement in statements {
        let levels = match statement {
            Statement::If { .. } => levels - 1,
            Statement::Loop(_) => levels,
            _ => continue,
        };
        for inner in statement.children_mut() {
            found |= deep(|| flatten_below(flow, inner, levels));
        }
    }
    found
}

/// Adds to `flat` what does `statements` if `reached`, with every name that they give.
fn lay_out(flow: &mut Flow, statements: Vec<Statement>, reached: Value, flat: &mut Vec<Statement>) {
    let mut run = Vec::new();
    for statement in statements {
        let Statement::If { condition, then, otherwise, results } = statement else {
            run.push(statement);
            continue;
        };
        guard(flow, std::mem::take(&mut run), reached, flat);
        let negated = flow.compute(Op::Unary(Unary::Not, condition), flat);
        for (arm, taken) in [(then.statements, condition), (otherwise.statements, negated)] {
            let reached = flow.compute(Op::Binary(Binary::And, reached, taken), flat);
            deep(|| lay_out(flow, arm, reached, flat));
        }
        let chosen = results.into_iter().zip(then.results.into_iter().zip(otherwise.results));
        flat.extend(chosen.map(|(name, (a, b))| Statement::Let(name, Op::Select(condition, a, b))));
    }
    guard(flow, run, reached, flat);
}

fn guard(flow: &mut Flow, mut run: Vec<Statement>, condition: Value, flat: &mut Vec<Statement>) {
    if run.is_empty() || condition == Value::TRUE {
        return flat.append(&mut run);
    }
    let (mut results, mut inner) = (Vec::new(), Vec::new());
    for output in run.iter_mut().flat_map(Statement::outputs_mut) {
        results.push(std::mem::replace(output, flow.name(output.kind())));
        inner.push(*output);
    }
    substitute(&mut run, &FxHashMap::from_iter(results.iter().copied().zip(inner.iter().copied())));
    let unused = results.iter().map(|result| Value::Constant(result.kind(), 0)).collect();
    let (then, otherwise) = (Block { statements: run, results: inner }, Block { statements: vec![], results: unused });
    flat.push(Statement::If { condition, then, otherwise, results });
}
