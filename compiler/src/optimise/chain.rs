//! Chains stencil passes that cannot be fused, so that a back end can run them all on one tile before the next.

use super::gather::{Joiner, gather};
use super::stencil::Stencil;
use crate::flow::{Each, Flow, Op, Statement, visit};
use crate::settings::Tiles;

/// A lattice with no more cells than this gains nothing from tiles.
const MOST_UNTILED_CELLS: u32 = 1024;
/// Cells at the edges of tiles are computed more than once, which costs more than it saves past this much work.
pub(super) const MOST_WORK: usize = 700;
/// The most columns as stages leave them, each of which takes registers.
const MOST_VERSIONS: usize = 30;

pub(super) fn chain(flow: &Flow, tiles: &Tiles, statements: &mut Vec<Statement>) {
    gather(flow, tiles, statements);
}

impl Joiner for Tiles {
    fn wants(&self, statement: &Statement) -> bool {
        matches!(statement, Statement::Pass(_))
    }

    fn join(&self, flow: &Flow, first: &mut Statement, second: &mut Statement) -> Result<(), String> {
        let (earlier, Statement::Pass(next)) = (passes(first), second) else { unreachable!("only passes are wanted") };
        if !self.fit(flow, &earlier.iter().chain([&*next]).collect::<Vec<_>>()) {
            return Err(String::new());
        }
        *first = Statement::Chain(earlier.iter().chain([&*next]).cloned().collect());
        Ok(())
    }
}

fn passes(statement: &Statement) -> &[Each] {
    match statement {
        Statement::Chain(passes) => passes,
        Statement::Pass(pass) => std::slice::from_ref(pass),
        _ => &[],
    }
}

impl Tiles {
    pub(super) fn is_slow(&self, pass: &Each) -> bool {
        self.slow_doubles && pass.computes_doubles()
    }

    fn fit(&self, flow: &Flow, passes: &[&Each]) -> bool {
        let Some(table) = passes[0].table.map(|table| &flow.tables[table]) else { return false };
        let plain = |statement: &Statement| matches!(statement, Statement::Let(..) | Statement::If { .. });
        let suits = |pass: &&Each| {
            pass.table == passes[0].table && !pass.holds(|statement| !plain(statement)) && !self.is_slow(pass)
        };
        if table.axes.is_empty() || table.capacity <= MOST_UNTILED_CELLS || !passes.iter().all(suits) {
            return false;
        }
        let Some(stencil) = Stencil::of(passes.iter().copied(), &table.axes) else { return false };
        let sums = passes.iter().flat_map(|pass| &pass.folds).map(|fold| fold.ordered_words() as usize).sum::<usize>();
        let dimension = table.axes.len() - 1;
        self.halo[dimension] > 0
            && stencil.halo.iter().all(|halo| halo.width() <= 2 * self.halo[dimension])
            && stencil.shared().len() + sums <= self.exchanges[dimension] as usize
            && stencil.versions.len() <= MOST_VERSIONS
            && passes.iter().map(|pass| work(&pass.body)).sum::<usize>() <= MOST_WORK
    }
}

/// A rough count of the instructions in `statements`, with loops counted once.
pub(super) fn work(statements: &[Statement]) -> usize {
    let mut total = 0;
    visit(statements, &mut |statement| total += if let Statement::Let(_, Op::Call(..)) = statement { 40 } else { 1 });
    total
}
