//! Rough costs of pieces: how long a thread runs, and how much memory is moved.

use std::collections::BTreeSet;

use super::divergence::diverges_deeply;
use super::piece::{LANES, Piece, Task};
use super::totals::Totals;
use crate::deep;
use crate::flow::{Binary, Double, Effects, Flow, Location, Op, Rounds, Statement, Unary, Value};

/// What a loop is taken to go round when only the data can tell.
const USUAL_ROUNDS: u64 = 64;
/// A piece is small if one workgroup can do the work of its others in about the time of a dispatch.
const MOST_EXTRA_OPERATIONS: u64 = 500;
const MOST_SMALL_WORKGROUPS: u32 = 16;

/// The work of one thread.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub operations: u64,
    /// The rounds of all its loops together, at worst for a fold.
    pub rounds: u64,
}

impl Cost {
    pub fn plus(self, other: Cost) -> Cost {
        Cost {
            operations: self.operations.saturating_add(other.operations),
            rounds: self.rounds.saturating_add(other.rounds),
        }
    }

    /// The cost of a loop around this.
    pub fn times(self, usual: u64, worst: u64) -> Cost {
        Cost {
            operations: self.operations.saturating_mul(usual),
            rounds: self.rounds.saturating_add(1).saturating_mul(worst),
        }
    }

    pub fn of(statements: &[Statement]) -> Cost {
        statements.iter().fold(Cost::default(), |total, statement| total.plus(deep(|| Cost::of_statement(statement))))
    }

    fn of_statement(statement: &Statement) -> Cost {
        let operations = match statement {
            Statement::Let(_, Op::Call(..)) => 60,
            Statement::Let(_, Op::Binary(Binary::Divide, ..) | Op::Unary(Unary::Sqrt, _)) => 12,
            Statement::Let(_, Op::Double { op: Double::Divide | Double::Sqrt, .. }) => 20,
            Statement::Let(_, Op::Double { .. }) => 3,
            _ => 1,
        };
        let own = Cost { operations, rounds: 0 };
        let inside = statement.children().into_iter().fold(own, |total, block| total.plus(Cost::of(block)));
        let known = |from: Value, to: Value| Some(u64::from(to.constant()?.wrapping_sub(from.constant()?)));
        match statement {
            Statement::Fold(each) => {
                let most = u64::from(each.most);
                inside.times(
                    known(each.from, each.to).unwrap_or(if each.table.is_some() || each.dense {
                        most
                    } else {
                        most.min(16)
                    }),
                    most,
                )
            }
            Statement::Loop(repeated) => match repeated.rounds {
                Rounds::Counted { from, to, .. } => match known(from, to) {
                    Some(rounds) => inside.times(rounds, rounds),
                    None => inside.times(16, 16 * USUAL_ROUNDS),
                },
                Rounds::While { .. } => inside.times(USUAL_ROUNDS, USUAL_ROUNDS * USUAL_ROUNDS),
            },
            _ => inside,
        }
    }
}

impl Totals {
    fn cost(&self) -> Cost {
        let entries = self.levels.iter().map(|level| level.runs().div_ceil(LANES) * (level.width() + 2));
        let entries = u64::from(entries.sum::<u32>()) * self.results().count() as u64;
        Cost { operations: 2 * entries, rounds: entries }
    }
}

/// Whether `statement` is, or holds, a pass that cannot be small.
pub fn is_large(statement: &Statement) -> bool {
    statement.contains(&|inner| match inner {
        Statement::Pass(pass) => {
            let others = pass.most.div_ceil(LANES).saturating_sub(1);
            others >= MOST_SMALL_WORKGROUPS
                || diverges_deeply(pass)
                || Cost::of(&pass.body).operations.saturating_mul(others.into()) > MOST_EXTRA_OPERATIONS
        }
        _ => matches!(inner, Statement::Chain(_)),
    })
}

impl Piece {
    pub fn is_small(&self, flow: &Flow) -> bool {
        let others = u64::from(self.workgroups.saturating_sub(1));
        !matches!(self.task, Task::Chain(_))
            && self.workgroups <= MOST_SMALL_WORKGROUPS
            && !self.task.diverges_deeply()
            && self.cost(flow).operations.saturating_mul(others) <= MOST_EXTRA_OPERATIONS
    }

    /// The work of one thread in one of its workgroups.
    pub fn cost(&self, flow: &Flow) -> Cost {
        let fixed = |operations, rounds| Cost { operations, rounds };
        let stores: u64 = self.task.passes().iter().map(|pass| pass.stores.len() as u64).sum();
        let row = self.task.passes().iter().fold(fixed(stores + 2, 0), |total, pass| total.plus(Cost::of(&pass.body)));
        let tiles = |rows: u32| u64::from(rows.div_ceil(self.workgroups).div_ceil(LANES)).min(4096);
        let (each, times) = match &self.task {
            Task::Once(once) => {
                return once.totals.iter().map(Totals::cost).fold(Cost::of(&once.statements), Cost::plus);
            }
            Task::Rows(rows) => (row.plus(fixed(40, 0).times(rows.each.folds.len() as u64, 0)), rows.depth.into()),
            Task::Tally(resize) | Task::Resize(resize) => (row.plus(fixed(100, 100)), tiles(resize.each.most)),
            Task::Scan(scan) => (fixed(8 * (1 + scan.targets.len() as u64), 1), (scan.workgroups + 50).into()),
            Task::Chain(chain) => (row, chain.tiling.length.into()),
            Task::Copy { .. } => (fixed(2, 0), 4),
            Task::Rank { .. } => (fixed(3, 0), LANES.into()),
            Task::Histogram(digit) | Task::Scatter(digit) => {
                (fixed(80, 100), tiles(flow.columns[digit.keys[0]].length))
            }
            Task::Offsets(_) => (fixed(200, 32), 1),
            Task::Starts { keys, .. } => (fixed(6, 0), u64::from(flow.columns[*keys].length.ilog2()) + 1),
        };
        each.times(times, times)
    }

    /// The bytes that it must read and write when its tables are full.
    pub fn bytes(&self, flow: &Flow) -> u64 {
        let (mut reads, mut writes) = (BTreeSet::new(), BTreeSet::new());
        for pass in self.task.passes() {
            let effects = Effects::of_each(flow, pass);
            reads.extend(effects.reads);
            writes.extend(effects.writes);
        }
        let column = |place: &Location| if let Location::Column(column) = place { Some(*column) } else { None };
        let length = |column| u64::from(flow.columns[column].length);
        let words = |places: &BTreeSet<Location>| places.iter().filter_map(column).map(length).sum::<u64>();
        4 * match &self.task {
            Task::Once(_) | Task::Offsets(_) => 0,
            Task::Scan(scan) => 2 * length(scan.tallies),
            Task::Rows(_) | Task::Chain(_) => words(&reads) + words(&writes),
            Task::Tally(resize) => resize.each.table.map_or(0, |_| resize.each.most.into()),
            Task::Resize(resize) if resize.each.erase.is_some() => words(&(&reads | &writes)) + words(&writes),
            Task::Resize(resize) => {
                words(&reads) + words(&writes).min(writes.len() as u64 * u64::from(resize.each.most))
            }
            Task::Copy { to, .. } => 2 * length(*to),
            Task::Rank { keys, .. } => 3 * length(*keys),
            Task::Histogram(digit) => length(digit.keys[0]),
            Task::Scatter(digit) => {
                2 * length(digit.keys[0]) * (1 + digit.carried.iter().chain([&digit.rows]).flatten().count() as u64)
            }
            Task::Starts { keys, starts, .. } => length(*keys) + length(*starts),
        }
    }

    pub fn description(&self, flow: &Flow) -> String {
        let over = self.task.passes().first().and_then(|pass| pass.table).map(|table| &flow.tables[table].name);
        let rows = over.map_or("a range".to_owned(), |name| format!("`{name}`"));
        let own = match &self.task {
            Task::Once(once) if once.is_serial() => "scalars".into(),
            Task::Once(_) => "the rest of a fold, and scalars".into(),
            Task::Rows(pass) if over.is_none() && pass.each.to.constant().is_some() => "part of a fold".into(),
            Task::Rows(_) => format!("a pass over {rows}"),
            Task::Tally(_) => format!("counting what comes and goes in a pass over {rows}"),
            Task::Scan(_) => "finding where rows go".into(),
            Task::Resize(_) => format!("a pass over {rows} that inserts or erases"),
            Task::Chain(chain) => format!("{} passes over {rows}, tile by tile", chain.passes.len()),
            Task::Copy { to, .. } => format!("copying `{}`", flow.columns[*to].label),
            Task::Rank { .. } | Task::Histogram(_) | Task::Offsets(_) | Task::Scatter(_) => "sorting an index".into(),
            Task::Starts { .. } => "finding the groups of an index".into(),
        };
        if self.tail.is_empty() { own } else { format!("{own}, and the scalars after it") }
    }
}
