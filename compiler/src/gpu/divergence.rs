//! Keeps barriers away from code whose lanes part ways too often to meet again.
//!
//! An NVIDIA warp has 12 registers for rejoining its lanes, and needs one for each branch that they are inside. Its
//! compiler (driver 580) spills any more wrongly: lanes are left behind, and a barrier then opens without them. They do
//! end their work before the dispatch ends, so a deep pass is right if its shader has no barrier.
//!
//! The scheduler therefore gives such a pass a shader to itself. Its folds, and the scan that places the rows which it
//! inserts or keeps, get dispatches of their own, and it is not run tile by tile.

use crate::deep;
use crate::flow::{Binary, Each, Fold, Op, RUN, Rounds, Statement, Unary};

/// Of the 12, one goes to the test for rows past the end, and one is kept in hand.
const MOST_REGISTERS: u32 = 10;

pub fn diverges_deeply(pass: &Each) -> bool {
    registers(&pass.body) > MOST_REGISTERS
}

/// A loop takes two, for entering it and for leaving it, unless every lane goes round equally often.
fn registers(statements: &[Statement]) -> u32 {
    let own = |statement: &Statement| match statement {
        Statement::If { .. } => 1,
        Statement::Loop(repeated) => match repeated.rounds {
            Rounds::Counted { from, to, .. } if from.constant().and(to.constant()).is_some() => 0,
            Rounds::Counted { .. } | Rounds::While { .. } => 2,
        },
        Statement::Fold(each) if each.table.is_some() || each.from.constant().and(each.to.constant()).is_some() => 0,
        Statement::Fold(each) if each.most > RUN && each.folds.iter().any(Fold::is_ordered) => 4,
        Statement::Fold(_) => 2,
        Statement::Let(_, Op::Call(..) | Op::Double { .. }) => 2,
        Statement::Let(_, Op::Binary(Binary::Divide, ..) | Op::Unary(Unary::Sqrt, _)) => 2,
        Statement::Let(..)
        | Statement::Check { .. }
        | Statement::Collect { .. }
        | Statement::Write { .. }
        | Statement::Store { .. }
        | Statement::Insert { .. } => 0,
        Statement::Pass(_)
        | Statement::Chain(_)
        | Statement::Send(_)
        | Statement::Sort(_)
        | Statement::Scatter(_)
        | Statement::Index(_) => unreachable!("no pass holds one by now"),
    };
    let inside = |statement: &Statement| statement.children().into_iter().map(|inner| deep(|| registers(inner))).max();
    statements.iter().map(|statement| own(statement) + inside(statement).unwrap_or(0)).max().unwrap_or(0)
}
