//! Delays the last pass of each round of a loop to the start of the next, where it joins the first.
//!
//! The values that it takes are carried round, with a flag that says whether there is a pass to do. The last round's
//! pass is done after the loop.

use rustc_hash::{FxHashMap, FxHashSet};

use super::chain::work;
use super::compose::{compose, is_plain, rows_read};
use crate::flow::{
    Block, Each, Effects, Flow, Loop, Op, Rebuilder, Rounds, Statement, Unary, Value, Writer, definitions, free_values,
    rename, substitute, visit,
};

/// The most work that a row may do again for the neighbours that it reads.
const MOST_REPEATED_WORK: usize = 100;

/// Gives what must follow the loop, if it could change it.
pub(super) fn delay_last_pass(flow: &mut Flow, original: &mut Loop) -> Option<Statement> {
    let mut repeated = original.clone();
    let statements = &repeated.body.statements;
    let (first, last) =
        (statements.iter().position(Statement::is_parallel)?, statements.iter().rposition(Statement::is_parallel)?);
    let conditional = matches!(statements[last], Statement::If { .. });
    if first == last || (conditional && !guards_the_rest(flow, &repeated, &statements[last])) {
        return None;
    }
    let mut inside: FxHashSet<Value> =
        Statement::Loop(Loop { body: Block::default(), ..repeated.clone() }).binders().into_iter().collect();
    visit(statements, &mut |statement| inside.extend(statement.outputs()));
    let Taken { pass, inputs, values } = take_pass(flow, &mut repeated.body.statements, &inside)?;
    let (earlier, [Statement::Pass(next), ..]) = repeated.body.statements.split_at(first) else { return None };
    if inputs.contains(&pass.to) || Effects::of(flow, earlier).conflict(&Effects::of_each(flow, &pass)) {
        return None;
    }
    let [parameters, results] = [(); 2].map(|()| Vec::from_iter(values.iter().map(|value| flow.name(value.kind()))));
    let mut delayed = taking(flow, &pass, &inputs, &parameters[1..]);
    predicate(flow, &mut delayed, parameters[0]);
    let joined = is_worth_joining(&delayed, next).then(|| compose(flow, &delayed, next)).flatten();
    match joined {
        Some(joined) => repeated.body.statements[first] = Statement::Pass(joined),
        None if conditional => repeated.body.statements.insert(first, Statement::Pass(delayed)),
        None => return None,
    }
    let final_pass = Statement::Pass(taking(flow, &pass, &inputs, &results[1..]));
    let then = Block { statements: vec![final_pass], results: vec![] };
    let after = Statement::one_arm(if conditional { results[0] } else { Value::TRUE }, true, then, vec![]);
    repeated.initial.extend(values.iter().map(|value| Value::Constant(value.kind(), 0)));
    repeated.parameters.extend(parameters);
    repeated.body.results.extend(values);
    repeated.results.extend(results);
    *original = repeated;
    Some(after)
}

/// Whether `branch` is passed over only on the way out of the loop, as after `if (…) break;`.
fn guards_the_rest(flow: &mut Flow, repeated: &Loop, branch: &Statement) -> bool {
    let (Statement::If { condition, .. }, Rounds::While { again }) = (branch, repeated.rounds) else { return false };
    let supposed = match definitions(&repeated.body.statements).get(condition) {
        Some(Op::Unary(Unary::Not, leaves)) => (*leaves, Value::TRUE),
        _ => (*condition, Value::FALSE),
    };
    let mut round = Block { statements: repeated.body.statements.clone(), results: vec![again] };
    substitute(&mut round.statements, &FxHashMap::from_iter([supposed]));
    again == *condition || Rebuilder::repeat(flow, &round, 1).results == [Value::FALSE]
}

struct Taken {
    pass: Each,
    /// The names from inside the loop that it uses.
    inputs: Vec<Value>,
    /// Whether it was reached, and then its inputs, as they are named at the end of the statements.
    values: Vec<Value>,
}

/// Takes out the last pass, if it only stores and nothing after it minds. In a branch, it must be the only one.
fn take_pass(flow: &mut Flow, statements: &mut Vec<Statement>, inside: &FxHashSet<Value>) -> Option<Taken> {
    let last = statements.iter().rposition(Statement::is_parallel)?;
    let later = Effects::of(flow, &statements[last + 1..]);
    let taken = match &mut statements[last] {
        Statement::If { then, otherwise, results, .. } => {
            let mut taken = crate::deep(|| take_pass(flow, &mut then.statements, inside))?;
            if then.statements.iter().chain(&otherwise.statements).any(Statement::is_parallel) {
                return None;
            }
            for value in &mut taken.values {
                otherwise.results.push(Value::Constant(value.kind(), 0));
                then.results.push(std::mem::replace(value, flow.name(value.kind())));
                results.push(*value);
            }
            taken
        }
        _ => {
            let whole = statements.remove(last);
            let mut inputs = free_values(std::slice::from_ref(&whole));
            inputs.retain(|value| inside.contains(value));
            let Statement::Pass(pass) = whole else { return None };
            Taken { pass, values: [&[Value::TRUE], &inputs[..]].concat(), inputs }
        }
    };
    let effects = Effects::of_each(flow, &taken.pass);
    let only_stores =
        is_plain(&taken.pass) && taken.pass.folds.is_empty() && effects.fault_registers().next().is_none();
    (only_stores && !later.conflict(&effects)).then_some(taken)
}

/// A copy of `pass` that takes `values` in place of `inputs`.
fn taking(flow: &mut Flow, pass: &Each, inputs: &[Value], values: &[Value]) -> Each {
    let mut copy = [Statement::Pass(pass.clone())];
    rename(flow, &mut copy);
    substitute(&mut copy, &inputs.iter().copied().zip(values.iter().copied()).collect());
    let [Statement::Pass(copy)] = copy else { unreachable!("it is the same statement") };
    copy
}

/// Has `pass` leave its rows as they are unless `wanted`.
fn predicate(flow: &mut Flow, pass: &mut Each, wanted: Value) {
    let mut writer = Writer::new(flow, &mut pass.body);
    for (column, value) in &mut pass.stores {
        let held = writer.load(*column, pass.row);
        *value = writer.select(wanted, *value, held);
    }
}

/// Whether `second` reads only its own row of what `first` stores, or a few neighbours that are cheap to compute.
fn is_worth_joining(first: &Each, second: &Each) -> bool {
    let (mut rows, known) = (rows_read(first, second), definitions(&second.body));
    rows.remove(&second.row);
    let gathers = |inner: &Statement| matches!(inner, Statement::Let(_, Op::Load(_, row)) if *row != first.row);
    let is_neighbour = |row: &Value| matches!(known.get(row), Some(Op::Shift { .. }));
    is_plain(second)
        && (rows.is_empty()
            || (rows.iter().all(is_neighbour)
                && !first.holds(gathers)
                && rows.len() * work(&first.body) <= MOST_REPEATED_WORK))
}
