//! Spreads a fold whose length is known: over a table, a line of a lattice, or the totals of another's blocks.

use super::{
    LOAD_WEIGHT, MOST_TOTALS, Spreader, Stage, conclude, fold_entries, serving, weight, with_new_results, write_fold,
};
use crate::flow::{Binary, ColumnId, Each, Flow, Op, RUN, Slice, Statement, Value, Writer, int, reads_along_rows};

/// With this many outer rows, a thread for each keeps a device busy enough.
const FEWEST_BUSY_ROWS: u32 = 1 << 15;
/// A pass whose table could be that long, but may not be, is spread while it has no more rows than this.
const MOST_FEW_ROWS: u32 = 2048;
/// The rows to expect of a table that starts empty.
const USUAL_FEW_ROWS: u32 = 32;
/// A fold of less weight is done in about the time of a dispatch.
const LEAST_WEIGHT: u64 = 8000;
const WANTED_THREADS: u64 = 1 << 18;
const MOST_THREADS: u64 = 1 << 23;
/// What a block must weigh to be worth its thread's start and its total's trip to memory.
const LEAST_BLOCK_WEIGHT: u64 = 250;
/// And a single row, which leaves as many totals as there were rows. It is more than any row of totals weighs.
const LEAST_ROW_WEIGHT: u64 = 1000;

/// Where the totals of the blocks are: block `b` of outer row `r` is at `r * strides[0] + b * strides[1]`.
struct Blocks {
    size: u32,
    columns: Vec<ColumnId>,
    strides: [Value; 2],
}

impl Spreader {
    /// The statements that stand for `fold` once its stages have run, or none if it is best left alone.
    pub(super) fn spread_range(&mut self, flow: &mut Flow, pass: &Each, fold: &Each) -> Vec<Statement> {
        let (each, length) = (weight(&fold.body).max(1), u64::from(fold.most));
        let of_totals = fold.dense && fold.most > MOST_TOTALS && self.holds_totals(fold);
        let is_known = fold.table.is_some() || fold.dense || fold.from.constant().and(fold.to.constant()).is_some();
        let is_long = of_totals || each.saturating_mul(length) >= LEAST_WEIGHT;
        let is_busy = pass.most >= FEWEST_BUSY_ROWS;
        if !is_known || length < 2 || pass.most == 0 || !(is_long || (is_busy && fold.most >= 4 * RUN)) {
            return vec![];
        }
        let mut slice = Slice::of(flow, pass, fold.row);
        let mut few = Value::TRUE;
        let blocks = if let Some(size) =
            block_of_threads(pass, fold).filter(|_| reads_along_rows(flow, slice.row, &slice.prelude, &slice.fold))
        {
            self.lighten(flow, pass, &mut slice, 40);
            self.thread_for_each_row(flow, pass, &slice, size)
        } else {
            let usual = usual_rows(flow, pass);
            let may_be_few = pass.table.is_some() && usual <= MOST_FEW_ROWS;
            let is_very_long = of_totals || each.saturating_mul(length) >= 16 * LEAST_WEIGHT;
            if !is_long || (is_busy && !(may_be_few && is_very_long)) {
                return vec![];
            }
            let mut rows = pass.outline();
            if is_busy {
                let mut scalars = Vec::new();
                let mut writer = Writer::new(flow, &mut scalars);
                few = writer.binary(Binary::LessEqual, pass.to, int(MOST_FEW_ROWS));
                (rows.to, rows.most) = (writer.select(few, pass.to, Value::ZERO), MOST_FEW_ROWS);
                (rows.table, rows.through) = (None, None);
                self.stages.extend(scalars.into_iter().map(Stage::Plain));
            }
            let Some(size) = block_of_a_thread(&rows, usual, fold, each) else { return vec![] };
            self.lighten(flow, &rows, &mut slice, each.saturating_mul(size.into()) / 4);
            // A count that is seldom less than its bound is not worth the scalar code that would fit the threads to it.
            let width = if usual >= rows.most / 2 && !is_busy { int(rows.most) } else { rows.to };
            self.thread_for_each_block(flow, &rows, width, &slice, size)
        };
        fold_blocks(flow, pass.row, fold, &blocks, few)
    }

    fn holds_totals(&self, fold: &Each) -> bool {
        fold.holds(|inner| matches!(inner, Statement::Let(_, Op::Load(column, _)) if self.spare.contains(*column)))
    }

    /// Neighbouring threads take neighbouring outer rows, and so read the same words of the fold's table.
    fn thread_for_each_block(
        &mut self,
        flow: &mut Flow,
        pass: &Each,
        width: Value,
        slice: &Slice,
        size: u32,
    ) -> Blocks {
        let (count, mut scalars) = (slice.fold.most.div_ceil(size), Vec::new());
        let threads = Writer::new(flow, &mut scalars).multiply(width, int(count));
        self.stages.extend(scalars.into_iter().map(Stage::Plain));
        let mut blocks = serving(flow, pass, threads, pass.most * count);
        let mut writer = Writer::new(flow, &mut blocks.body);
        let (block, row) = writer.divide(blocks.row, width);
        let exists = if width == pass.to { Value::TRUE } else { writer.less(row, pass.to) };
        let totals = writer.when(exists, &slice.fold.identities(), |writer| {
            let fold = slice.write(writer, row);
            fold_block(writer, fold, block, size)
        });
        let columns = self.totals(flow, &slice.fold, blocks.most);
        blocks.stores = columns.iter().copied().zip(totals).collect();
        self.add(flow, blocks, None);
        Blocks { size, columns, strides: [int(1), width] }
    }

    /// Neighbouring threads take neighbouring rows of the fold, and a workgroup folds each block.
    fn thread_for_each_row(&mut self, flow: &mut Flow, pass: &Each, slice: &Slice, size: u32) -> Blocks {
        let padded = slice.fold.most.next_multiple_of(size);
        let mut blocks = serving(flow, pass, int(pass.most * padded), pass.most * padded);
        let mut writer = Writer::new(flow, &mut blocks.body);
        let (row, position) = writer.divide(blocks.row, int(padded));
        let exists = if pass.to == int(pass.most) { Value::TRUE } else { writer.less(row, pass.to) };
        let identities = slice.fold.identities();
        let values = writer.when(exists, &identities, |writer| {
            let fold = slice.write(writer, row);
            let (inner, length) = (writer.add(fold.from, position), writer.subtract(fold.to, fold.from));
            let inside = if length == int(padded) { Value::TRUE } else { writer.less(position, length) };
            writer.when(inside, &identities, |writer| fold.write_row(writer, inner))
        });
        let columns = self.add_blocks(flow, blocks, &slice.fold, &values, size);
        Blocks { size, columns, strides: [int(padded / size), int(1)] }
    }
}

/// Writes the folds of block number `block` of `fold`, and gives their results.
fn fold_block(writer: &mut Writer, fold: Each, block: Value, size: u32) -> Vec<Value> {
    let (skipped, length) = (writer.multiply(block, int(size)), writer.subtract(fold.to, fold.from));
    let (from, left) = (writer.add(fold.from, skipped), writer.subtract(length, skipped));
    let is_full = length == int(fold.most) && fold.most.is_multiple_of(size);
    let taken = if is_full { int(size) } else { writer.binary(Binary::Min, left, int(size)) };
    if size == 1 {
        let inside = writer.less(Value::ZERO, taken);
        return writer.when(inside, &fold.identities(), |writer| fold.write_row(writer, from));
    }
    fold_entries(writer, &fold.outline(), (taken, size), |writer, position| {
        let row = writer.add(from, position);
        fold.write_row(writer, row)
    })
}

/// The rows to expect of `pass`: as many as its table starts with, unless that is none.
fn usual_rows(flow: &Flow, pass: &Each) -> u32 {
    let initial = pass.table.map(|table| flow.slots[flow.tables[table].count].initial).filter(|rows| *rows > 0);
    pass.to.constant().or(initial).unwrap_or(USUAL_FEW_ROWS).min(pass.most)
}

/// The size of a block if each of its rows has a thread, unless that is too many threads or mostly padding.
fn block_of_threads(pass: &Each, fold: &Each) -> Option<u32> {
    let fits = |size: &u32| {
        let padded = u64::from(fold.most).next_multiple_of((*size).into());
        padded - u64::from(fold.most) <= u64::from(fold.most) / 4 && padded * u64::from(pass.most) < 1 << 31
    };
    [RUN * RUN, RUN].into_iter().find(fits).filter(|_| fold.most > MOST_TOTALS)
}

/// The size of a block that one thread folds, when each of its rows weighs `each`.
fn block_of_a_thread(pass: &Each, usual: u32, fold: &Each, each: u64) -> Option<u32> {
    let threads = |rows: u32, size: u32| u64::from(rows) * u64::from(fold.most.div_ceil(size));
    let words = fold.identities().len() as u64;
    let sizes = (0..8).map(|level| RUN.pow(level)).take_while(|size| *size < fold.most);
    let mut sizes = sizes.filter(|size| {
        let least = if *size == 1 { LEAST_ROW_WEIGHT + 2 * LOAD_WEIGHT * words } else { LEAST_BLOCK_WEIGHT };
        each.saturating_mul((*size).into()) >= least && threads(pass.most, *size) <= MOST_THREADS
    });
    // With very few outer rows a warp reads several blocks at once, and short ones share lines of the cache.
    let is_narrow = u64::from(usual) * words <= RUN.into();
    let least = sizes.next()?;
    let larger = sizes.take_while(|size| !is_narrow && threads(usual, *size) >= WANTED_THREADS);
    Some(larger.last().unwrap_or(least))
}

/// What `row` does in place of `fold`: it folds the blocks' totals if there are `few` rows, and else does as before.
fn fold_blocks(flow: &mut Flow, row: Value, fold: &Each, blocks: &Blocks, few: Value) -> Vec<Statement> {
    let mut statements = Vec::new();
    let mut writer = Writer::new(flow, &mut statements);
    let length = writer.subtract(fold.to, fold.from);
    let length = writer.binary(Binary::Max, length, Value::ZERO);
    let (full, rest) = writer.divide(length, int(blocks.size));
    let partial = writer.binary(Binary::Min, rest, int(1));
    let count = writer.add(full, partial);
    let (count, first) = (writer.select(few, count, Value::ZERO), writer.multiply(row, blocks.strides[0]));
    let mut results = fold_entries(&mut writer, fold, (count, fold.most.div_ceil(blocks.size)), |writer, block| {
        let skipped = writer.multiply(block, blocks.strides[1]);
        let position = writer.add(first, skipped);
        blocks.columns.iter().map(|column| writer.load(*column, position)).collect()
    });
    if few != Value::TRUE {
        let alone = Each { to: writer.select(few, fold.from, fold.to), ..with_new_results(writer.flow, fold) };
        let alone = write_fold(&mut writer, alone);
        results = results.into_iter().zip(alone).map(|(spread, alone)| writer.select(few, spread, alone)).collect();
    }
    conclude(&mut statements, fold, results);
    statements
}
