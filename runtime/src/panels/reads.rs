//! Checks a page's reads against the program, after which they are safe to run on any back end.

use lusine_compiler::program::{Program, TableId, Type};

use super::protocol::{Read, ReadKind};

/// The relations that `web/reduce.wgsl` can follow.
pub(super) const MOST_LINKS: usize = 4;
/// The words of a histogram before its bins.
pub(super) const HISTOGRAM_HEAD: u32 = 5;
const MOST_READS: usize = 4096;
/// Of one read, which keeps its dispatch to one axis, and of a whole frame, which keeps it to one binding.
const MOST_READ_WORDS: u64 = 1 << 23;
const MOST_FRAME_WORDS: u64 = 1 << 25;

/// A read that stays inside its tables.
pub(super) struct Checked {
    pub kind: ReadKind,
    /// The relations that lead to the column, and then the column: each a table and a word of its rows.
    pub path: Vec<(TableId, u32)>,
    /// If the first table is a lattice, its cells along each axis and the rows from one to the next. The axis that a
    /// slice is taken along comes last.
    pub lattice: [u32; 3],
    pub steps: [u32; 3],
    /// The length of the result.
    pub words: u32,
}

pub(super) fn check(program: &Program, reads: &[Read]) -> Result<Vec<Checked>, String> {
    let too_large = || "the frame asked for is too large".to_owned();
    if reads.len() > MOST_READS {
        return Err(too_large());
    }
    let reads: Vec<Checked> = reads.iter().map(|read| check_one(program, read)).collect::<Result<_, _>>()?;
    if total_words(&reads) > MOST_FRAME_WORDS { Err(too_large()) } else { Ok(reads) }
}

pub(super) fn total_words(reads: &[Checked]) -> u64 {
    reads.iter().map(|read| u64::from(read.words)).sum()
}

fn check_one(program: &Program, read: &Read) -> Result<Checked, String> {
    if read.column.through.len() > MOST_LINKS {
        return Err(format!("a widget can follow at most {MOST_LINKS} relations to its column"));
    }
    let path = follow(program, read).ok_or("there is no such column")?;
    let table = &program.tables[path[0].0];
    let axes = table.lattice.as_ref().map_or(&[][..], |lattice| &lattice.axes);
    let sizes: [u32; 3] = std::array::from_fn(|axis| axes.get(axis).map_or(1, |axis| axis.size));
    let order = match read.kind {
        ReadKind::Cells { axis: Some(0), .. } => [1, 2, 0],
        ReadKind::Cells { axis: Some(1), .. } => [0, 2, 1],
        _ => [0, 1, 2],
    };
    let (lattice, steps) = (order.map(|axis| sizes[axis]), order.map(|axis| sizes[..axis].iter().product()));
    let last = |first: u32, stride: u32, count: u32| u64::from(first) + u64::from(stride) * u64::from(count.max(1) - 1);
    let fits = match read.kind {
        ReadKind::Cells { origin, stride, size, .. } => {
            let inside = |axis: usize| size[axis] > 0 && last(origin[axis], stride, size[axis]) < lattice[axis].into();
            !axes.is_empty() && stride > 0 && inside(0) && inside(1) && origin[2] < lattice[2]
        }
        ReadKind::Voxels { stride, low, high, .. } => {
            !axes.is_empty() && stride > 0 && low < high && (high - low).is_finite()
        }
        ReadKind::Rows { first, stride, count } => {
            stride > 0 && last(first, stride, count) + u64::from(stride) <= 1 << 32
        }
        ReadKind::Histogram { low, high, bins, .. } => bins > 0 && low.is_finite() && high.is_finite(),
    };
    if !fits || words(read.kind, lattice) > MOST_READ_WORDS {
        return Err(format!("a read does not fit `{}`", table.name));
    }
    Ok(Checked { kind: read.kind, path, lattice, steps, words: words(read.kind, lattice) as u32 })
}

fn follow(program: &Program, read: &Read) -> Option<Vec<(TableId, u32)>> {
    let mut table = program.tables.handles().nth(read.column.table as usize)?;
    let mut path = Vec::new();
    for &offset in &read.column.through {
        path.push((table, offset));
        let Type::Relation(target) = *program.shown_scalars(table).get(offset as usize)? else { return None };
        table = target;
    }
    program.shown_scalars(table).get(read.column.offset as usize)?;
    path.push((table, read.column.offset));
    Some(path)
}

pub(super) fn row_scalars(program: &Program, table: TableId) -> Vec<Type> {
    program.scalars(Type::Struct(program.tables[table].row))
}

fn words(kind: ReadKind, lattice: [u32; 3]) -> u64 {
    match kind {
        ReadKind::Cells { size, .. } => u64::from(size[0]) * u64::from(size[1]),
        ReadKind::Voxels { stride, .. } => {
            lattice.iter().map(|side| u64::from(side.div_ceil(stride))).product::<u64>().div_ceil(2)
        }
        ReadKind::Rows { count, .. } => count.into(),
        ReadKind::Histogram { bins, .. } => u64::from(HISTOGRAM_HEAD) + u64::from(bins),
    }
}
