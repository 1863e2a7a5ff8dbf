//! Keeps barriers away from code whose lanes part ways too often to meet again.
//!
//! An NVIDIA warp has 12 registers for rejoining its lanes, and needs one for each branch that they are inside. Its
//! compiler (driver 580) spills any more wrongly: lanes are left behind, and a barrier then opens without them. They do
//! end their work before the dispatch ends, so a deep pass is right if its shader has no barrier.

use super::schedule::{Scheduler, Sequence};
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
            _ => 2,
        },
        Statement::Fold(each) if each.table.is_some() || each.from.constant().and(each.to.constant()).is_some() => 0,
        Statement::Fold(each) if each.most > RUN && each.folds.iter().any(Fold::is_ordered) => 4,
        Statement::Fold(_) => 2,
        Statement::Let(_, Op::Call(..) | Op::Double { .. }) => 2,
        Statement::Let(_, Op::Binary(Binary::Divide, ..) | Op::Unary(Unary::Sqrt, _)) => 2,
        _ => 0,
    };
    let inside = |statement: &Statement| statement.children().into_iter().map(|inner| deep(|| registers(inner))).max();
    statements.iter().map(|statement| own(statement) + inside(statement).unwrap_or(0)).max().unwrap_or(0)
}

impl Scheduler<'_> {
    /// Runs all of `each` but its folds, and gives a pass that folds the values which that one stored.
    pub fn leave_folds_for_later(&mut self, mut each: Each, out: &mut Sequence) -> Each {
        let row = self.flow.name(each.row.kind());
        let mut later = Each { table: each.table, origins: each.origins.clone(), ..Each::new(row, each.to, each.most) };
        later.folds = std::mem::take(&mut each.folds);
        for value in later.folds.iter_mut().flat_map(|fold| &mut fold.values) {
            let column = self.flow.add_column("values to fold".into(), value.kind(), each.most, None);
            each.stores.push((column, *value));
            *value = self.flow.compute(Op::Load(column, row), &mut later.body);
        }
        self.rows(each, None, out);
        later
    }
}
