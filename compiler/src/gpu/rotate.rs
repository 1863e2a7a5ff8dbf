//! Moves the scalar code that begins each round of a loop of passes to the end of the round before, where it shares a
//! dispatch with the scalar code that is there, or with the last pass.

use rustc_hash::FxHashSet;

use super::cost::is_large;
use crate::deep;
use crate::flow::{Binary, Block, Flow, Loop, Op, Rebuilder, Rounds, Statement, Value, free_values, remove_dead};

pub fn rotate_loops(flow: &mut Flow) {
    flow.transform(|flow, mut block| {
        rotate_within(flow, &mut block.statements);
        remove_dead(&mut block);
        block
    });
}

fn rotate_within(flow: &mut Flow, statements: &mut Vec<Statement>) {
    for mut statement in std::mem::take(statements) {
        if matches!(statement, Statement::If { .. } | Statement::Loop(_)) && is_large(&statement) {
            statement.children_mut().into_iter().for_each(|inner| deep(|| rotate_within(flow, inner)));
            if let Statement::Loop(repeated) = &mut statement {
                statements.extend(rotate(flow, repeated));
            }
        }
        statements.push(statement);
    }
}

/// Gives the first round's scalar code, which must go before the loop. What it names is carried from round to round.
fn rotate(flow: &mut Flow, repeated: &mut Loop) -> Vec<Statement> {
    let surely_runs = repeated.surely_runs();
    let Loop { rounds, parameters, initial, body, results } = repeated;
    let length = body.statements.iter().take_while(|statement| !statement.is_parallel()).count();
    if length == 0 || !surely_runs {
        return vec![];
    }
    let statements: Vec<Statement> = body.statements.drain(..length).collect();
    let mut used: FxHashSet<Value> = free_values(&body.statements).into_iter().chain(body.results.clone()).collect();
    let (mut names, mut first, mut next) = (parameters.clone(), initial.clone(), body.results.clone());
    let again = match *rounds {
        Rounds::Counted { counter, from, to } => {
            let following = flow.compute(Op::Binary(Binary::Add, counter, Value::integer(1)), &mut body.statements);
            names.push(counter);
            first.push(from);
            next.push(following);
            flow.compute(Op::Binary(Binary::Less, following, to), &mut body.statements)
        }
        Rounds::While { again } => {
            used.insert(again);
            again
        }
    };
    let carried = statements.iter().flat_map(Statement::outputs).filter(|name| used.contains(name)).copied().collect();
    let head = Block { statements, results: carried };
    let [before, after] = [first, next].map(|values| {
        let mut rebuilder = Rebuilder::new(flow);
        rebuilder.rename(&names, &values);
        let results = rebuilder.block(&head);
        rebuilder.builder.finish(results)
    });
    let is_brief = |statement: &Statement| matches!(statement, Statement::Let(..));
    if after.statements.iter().all(is_brief) {
        body.statements.extend(after.statements);
        body.results.extend(after.results);
    } else {
        let chosen: Vec<Value> = head.results.iter().map(|name| flow.name(name.kind())).collect();
        let unused = head.results.iter().map(|name| Value::Constant(name.kind(), 0)).collect();
        body.results.extend(&chosen);
        let otherwise = Block { statements: vec![], results: unused };
        body.statements.push(Statement::If { condition: again, then: after, otherwise, results: chosen });
    }
    results.extend(head.results.iter().map(|name| flow.name(name.kind())));
    parameters.extend(head.results);
    initial.extend(before.results);
    before.statements
}
