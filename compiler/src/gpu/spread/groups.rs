//! Spreads a fold over the groups of an index, whose sizes only the device knows.
//!
//! Only full blocks are spread. Those of `size` rows in a group that starts at `from` have the places from
//! `from / size` on, so no two groups' places meet, and the block at place `p` holds position `p * size + size - 1`.
//! The outer row is left with fewer than 16 rows, and fewer than 16 totals of each size.

use super::{MOST_TOTALS, Spreader, conclude, fold_entries, serving, with_new_results, write_fold};
use crate::flow::{
    Binary, Block, ColumnId, Each, Flow, Fold, FoldKind, Kind, RUN, Slice, SlotId, Statement, Value, Writer,
    free_values, int, remove_dead, silence,
};

/// One thread is quick enough over a group of this many rows.
const MOST_SERIAL_ROWS: u32 = 512;
/// Spreading all of an index takes about as long as one thread does over this share of its rows.
const SERIAL_SHARE: u32 = 1 << 14;
const FEWEST_ROWS: u32 = 4 * MOST_SERIAL_ROWS;
/// Groups of this many rows on average are always spread.
const LARGE_GROUP: u32 = 64;

/// An index, and the group of each full run of 16 in it.
struct Index {
    starts: ColumnId,
    rows: u32,
    owners: ColumnId,
}

impl Spreader {
    /// The statements that stand for `fold`, which is over `group`, or none if it is best left alone.
    pub(super) fn spread_groups(
        &mut self,
        flow: &mut Flow,
        pass: &Each,
        fold: &Each,
        starts: ColumnId,
        group: Value,
    ) -> Vec<Statement> {
        let (rows, groups) = (self.indexes[&starts], flow.columns[starts].length - 1);
        if fold.most < FEWEST_ROWS || !(group == pass.row || depends_on_no_row(pass, fold)) {
            return vec![];
        }
        if !self.uneven && rows / groups.max(1) < LARGE_GROUP {
            self.passed_over.insert(starts);
            return vec![];
        }
        let (mut slice, count) = match group == pass.row {
            true => (Slice::of(flow, pass, fold.row), pass.to),
            false => (slice_for_any_group(flow, fold, starts), int(groups)),
        };
        if group == pass.row {
            self.lighten(flow, pass, &mut slice, 80);
        }
        let index = Index { starts, rows, owners: self.column(flow, Kind::Integer, rows / RUN) };
        let firsts = self.find_runs(flow, pass, &slice, &index, count);
        silence(&mut slice.prelude);
        let mut levels = vec![self.fold_runs(flow, pass, &slice, &index, firsts)];
        while rows / RUN.pow(levels.len() as u32) >= MOST_TOTALS {
            let next = self.fold_level(flow, pass, fold, &index, &levels);
            levels.push(next);
        }
        fold_what_is_left(flow, fold, &levels, rows)
    }

    /// Fills in the owners, and gives a column of where each run starts, or -1 at a place that no run has.
    fn find_runs(&mut self, flow: &mut Flow, pass: &Each, slice: &Slice, index: &Index, count: Value) -> ColumnId {
        let (places, groups) = (index.rows / RUN, flow.columns[index.starts].length - 1);
        let mut finding = serving(flow, pass, int(places), places);
        let mut writer = Writer::new(flow, &mut finding.body);
        let least = writer.multiply(finding.row, int(RUN));
        let (held, mut owner) = (writer.add(least, int(RUN - 1)), Value::ZERO);
        for bit in (0..=groups.max(1).ilog2()).rev() {
            let further = writer.add(owner, int(1 << bit));
            let further = writer.binary(Binary::Min, further, int(groups));
            let start = writer.load(index.starts, further);
            let is_past = writer.less(held, start);
            owner = writer.select(is_past, owner, further);
        }
        let count = writer.binary(Binary::Min, count, int(groups));
        let exists = writer.less(owner, count);
        let first = writer.when(exists, &[Value::NONE], |writer| {
            let fold = slice.write(writer, owner);
            let offset = writer.binary(Binary::And, fold.from, int(RUN - 1));
            let first = writer.add(least, offset);
            let end = writer.add(first, int(RUN));
            let is_short = writer.less(fold.to, end);
            vec![writer.select(is_short, Value::NONE, first)]
        });
        let firsts = self.column(flow, Kind::Integer, places);
        finding.stores = vec![(index.owners, owner), (firsts, first[0])];
        self.add(flow, finding, None);
        firsts
    }

    /// Gives the columns that hold the total of each run. Each of its rows has a thread.
    fn fold_runs(
        &mut self,
        flow: &mut Flow,
        pass: &Each,
        slice: &Slice,
        index: &Index,
        firsts: ColumnId,
    ) -> Vec<ColumnId> {
        let positions = index.rows / RUN * RUN;
        let mut runs = serving(flow, pass, int(positions), positions);
        let mut writer = Writer::new(flow, &mut runs.body);
        let (place, offset) = writer.divide(runs.row, int(RUN));
        let first = writer.load(firsts, place);
        let exists = writer.less(Value::NONE, first);
        let values = writer.when(exists, &slice.fold.identities(), |writer| {
            let (owner, position) = (writer.load(index.owners, place), writer.add(first, offset));
            slice.write(writer, owner).write_row(writer, position)
        });
        let mut body = Block { statements: runs.body, results: values };
        remove_dead(&mut body);
        self.add_blocks(flow, Each { body: body.statements, ..runs }, &slice.fold, &body.results, RUN)
    }

    /// Gives the columns that hold the totals of blocks 16 times as large as the last of `levels`. A place that no
    /// block has gets nonsense, which nothing reads.
    fn fold_level(
        &mut self,
        flow: &mut Flow,
        pass: &Each,
        fold: &Each,
        index: &Index,
        levels: &[Vec<ColumnId>],
    ) -> Vec<ColumnId> {
        let lower = RUN.pow(levels.len() as u32);
        let places = index.rows / lower / RUN;
        let mut level = serving(flow, pass, int(places), places);
        let mut writer = Writer::new(flow, &mut level.body);
        let runs_before = writer.multiply(level.row, int(lower));
        let last_run = writer.add(runs_before, int(lower - 1));
        let owner = writer.load(index.owners, last_run);
        let from = writer.load(index.starts, owner);
        let (from, least) = (writer.divide(from, int(lower)).0, writer.multiply(level.row, int(RUN)));
        let offset = writer.binary(Binary::And, from, int(RUN - 1));
        let first = writer.add(least, offset);
        let totals = fold_entries(&mut writer, fold, (int(RUN), RUN), |writer, entry| {
            let place = writer.add(first, entry);
            levels[levels.len() - 1].iter().map(|column| writer.load(*column, place)).collect()
        });
        let columns = self.totals(flow, fold, places);
        level.stores = columns.iter().copied().zip(totals).collect();
        self.add(flow, level, None);
        columns
    }
}

/// Whether `fold` gives the same for a group whichever row of `pass` asks, and cannot fault for one that none asks for.
fn depends_on_no_row(pass: &Each, fold: &Each) -> bool {
    let uniform = free_values(&[Statement::Pass(pass.clone())]);
    let inside = Each { from: Value::ZERO, to: Value::ZERO, ..fold.clone() };
    !fold.holds(|inner| matches!(inner, Statement::Check { .. }))
        && free_values(&[Statement::Fold(inside)]).iter().all(|value| uniform.contains(value))
}

fn slice_for_any_group(flow: &mut Flow, fold: &Each, starts: ColumnId) -> Slice {
    let (row, mut prelude) = (flow.name(Kind::Integer), Vec::new());
    let (from, to) = bounds(&mut Writer::new(flow, &mut prelude), starts, row);
    Slice { row, prelude, fold: Each { from, to, ..fold.clone() } }
}

fn bounds(writer: &mut Writer, starts: ColumnId, group: Value) -> (Value, Value) {
    let next = writer.add(group, int(1));
    (writer.load(starts, group), writer.load(starts, next))
}

/// What the outer row does in place of `fold`. At each level the last run is the full blocks that are left over,
/// followed by the total of the level below.
fn fold_what_is_left(flow: &mut Flow, fold: &Each, levels: &[Vec<ColumnId>], rows: u32) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut writer = Writer::new(flow, &mut statements);
    let length = writer.subtract(fold.to, fold.from);
    let left = writer.binary(Binary::And, length, int(RUN - 1));
    let last = Each { from: writer.subtract(fold.to, left), most: RUN, ..with_new_results(writer.flow, fold) };
    let mut totals = write_fold(&mut writer, last);
    for (columns, level) in levels.iter().zip(1..) {
        let [first, blocks] = [fold.from, length].map(|words| writer.divide(words, int(RUN.pow(level))).0);
        let (left, most) = match level as usize == levels.len() {
            true => (blocks, rows / RUN.pow(level)),
            false => (writer.binary(Binary::And, blocks, int(RUN - 1)), RUN - 1),
        };
        let (end, below) = (writer.add(first, blocks), totals);
        let (first, any) = (writer.subtract(end, left), writer.less(Value::ZERO, left));
        totals = writer.when(any, &below, |writer| {
            let count = writer.add(left, int(1));
            fold_entries(writer, fold, (count, most + 1), |writer, entry| {
                let (place, is_block) = (writer.add(first, entry), writer.less(entry, left));
                let either = |(column, below): (&ColumnId, &Value)| {
                    let total = writer.load(*column, place);
                    writer.select(is_block, total, *below)
                };
                columns.iter().zip(&below).map(either).collect()
            })
        });
    }
    conclude(&mut statements, fold, totals);
    statements
}

/// A flag, and a routine that sets it if any of `indexes`, each with its number of rows, has a group too large for one
/// thread.
pub(super) fn survey(flow: &mut Flow, indexes: impl Iterator<Item = (ColumnId, u32)>) -> (SlotId, Block) {
    let flag = flow.add_slot("uneven groups", Kind::Bool, 0);
    let (mut statements, mut uneven) = (Vec::new(), Value::FALSE);
    for (starts, rows) in indexes {
        let groups = flow.columns[starts].length - 1;
        let mut pass = Each::new(flow.name(Kind::Integer), int(groups), groups);
        let mut writer = Writer::new(flow, &mut pass.body);
        let (from, to) = bounds(&mut writer, starts, pass.row);
        let (length, largest) = (writer.subtract(to, from), flow.name(Kind::Integer));
        pass.folds.push(Fold { kind: FoldKind::Max, values: vec![length], results: vec![largest] });
        statements.push(Statement::Pass(pass));
        let mut writer = Writer::new(flow, &mut statements);
        let is_large = writer.less(int(MOST_SERIAL_ROWS + rows / SERIAL_SHARE), largest);
        uneven = writer.binary(Binary::Or, uneven, is_large);
    }
    statements.push(Statement::Write { slot: flag, value: uneven });
    (flag, Block { statements, results: vec![] })
}
