//! Finds statements such as `cells[x, y].heat += gain`, which change one cell by what only that cell holds.
//!
//! Read plainly, that is a load, for which every part would wait. As an *update*, each part that has a copy of the cell
//! changes its own, and steps go on sharing their exchanges. An update is written as a branch on `true`.

use rustc_hash::FxHashMap;

use super::Lattices;
use super::positions::Code;
use crate::deep;
use crate::flow::{Block, Flow, Op, Statement, Value, rename, visit};

/// How many statements after a load its store is looked for.
const FURTHEST_STORE: usize = 256;

pub(super) fn mark(lattices: &Lattices, routine: &mut Vec<Statement>) {
    let mut uses = FxHashMap::<Value, usize>::default();
    visit(routine, &mut |statement| {
        statement.operands().into_iter().for_each(|name| *uses.entry(*name).or_default() += 1)
    });
    mark_within(lattices, &uses, routine);
}

fn mark_within(lattices: &Lattices, uses: &FxHashMap<Value, usize>, statements: &mut Vec<Statement>) {
    let mut at = 0;
    while at < statements.len() {
        if let Some(members) = members(lattices, uses, &statements[at..]) {
            let mut then = Block::default();
            then.statements
                .extend(members.iter().enumerate().map(|(gone, member)| statements.remove(at + member - gone)));
            statements.insert(
                at + members[members.len() - 1] + 1 - members.len(),
                Statement::one_arm(Value::TRUE, true, then, vec![]),
            );
            continue;
        }
        if matches!(statements[at], Statement::If { .. } | Statement::Loop(_)) && !is_update(&statements[at]) {
            statements[at].children_mut().into_iter().for_each(|inner| deep(|| mark_within(lattices, uses, inner)));
        }
        at += 1;
    }
}

/// The positions of the first statement, of all that follows from it, and of the store that this ends in.
fn members(lattices: &Lattices, uses: &FxHashMap<Value, usize>, statements: &[Statement]) -> Option<Vec<usize>> {
    let Statement::Let(loaded, Op::Load(column, row)) = statements[0] else { return None };
    lattices.columns.get(&column)?;
    let (mut members, mut names, mut seen) = (vec![0], vec![loaded], 0);
    for (position, statement) in statements.iter().enumerate().take(FURTHEST_STORE).skip(1) {
        let used = statement.operands().into_iter().filter(|operand| names.contains(operand)).count();
        seen += used;
        match *statement {
            Statement::Let(name, op) if used > 0 && op.source().is_none() => {
                members.push(position);
                names.push(name);
            }
            Statement::Store { column: stored, position: target, .. } if stored == column => {
                let all: usize = names.iter().filter_map(|name| uses.get(name)).sum();
                return (target == row && seen == all).then(|| [members, vec![position]].concat());
            }
            Statement::Let(..) | Statement::Store { .. } if used == 0 => {}
            Statement::If { ref then, .. } if is_update(statement) => {
                let is_apart = matches!(then.statements[0], Statement::Let(_, Op::Load(other, _)) if other != column);
                is_apart.then_some(())?
            }
            _ => return None,
        }
    }
    None
}

pub(super) fn is_update(statement: &Statement) -> bool {
    matches!(statement, Statement::If { condition: Value::TRUE, then, .. }
        if matches!(then.statements[..], [Statement::Let(_, Op::Load(..)), .., Statement::Store { .. }]))
}

/// Writes an update, or a lone store, for each copy that a part has of its cell.
pub(super) fn localise(flow: &mut Flow, lattices: &Lattices, update: &[Statement], out: &mut Vec<Statement>) {
    let Some(&Statement::Store { column, position: row, .. }) = update.last() else {
        unreachable!("it ends in a store")
    };
    for copy in (Code { flow, out }).copies(lattices, column, row) {
        let mut again = update.to_vec();
        rename(flow, &mut again);
        for statement in &mut again {
            if let Statement::Let(_, Op::Load(_, position)) | Statement::Store { position, .. } = statement {
                *position = copy;
            }
        }
        out.append(&mut again);
    }
}
