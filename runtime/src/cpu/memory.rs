//! The words of every column, in one allocation.

use std::ops::Range;

use lusine_compiler::arena::Arena;
use lusine_compiler::flow::{ColumnId, Flow};
use memmap2::MmapMut;

use super::vector::CHUNK;
use crate::engine::{DeviceError, DeviceResult};

/// What follows every array: room to read a chunk past its end, and an odd number of cache lines in all, so that arrays
/// of one length do not crowd into the same cache sets.
pub(super) const PADDING: usize = CHUNK + 16;

/// An array of words that threads share, each writing its own part. [`PADDING`] more may be read after it.
#[derive(Clone, Copy)]
pub(super) struct Words {
    pub start: *mut u32,
    pub length: usize,
}

// SAFETY: it is only an address, and whoever reads or writes through it answers for races.
unsafe impl Send for Words {}
// SAFETY: as for `Send`.
unsafe impl Sync for Words {}

impl Words {
    /// # Safety
    /// The array must outlive the result, and nothing may write the range meanwhile.
    pub unsafe fn read<'a>(self, range: Range<usize>) -> &'a [u32] {
        // SAFETY: `write` asks for no more than the caller gives, as its result is only read.
        unsafe { std::slice::from_raw_parts(self.at(&range), range.len()) }
    }

    /// # Safety
    /// The array must outlive the result, and nothing else may touch the range meanwhile.
    pub unsafe fn write<'a>(self, range: Range<usize>) -> &'a mut [u32] {
        // SAFETY: `at` checks the range, and the caller promises the rest.
        unsafe { std::slice::from_raw_parts_mut(self.at(&range), range.len()) }
    }

    /// The address of a range, which must lie in the array.
    pub fn at(self, range: &Range<usize>) -> *mut u32 {
        assert!(range.start <= range.end && range.end <= self.length, "a range lies outside its array");
        self.start.wrapping_add(range.start)
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct CacheLine(#[expect(dead_code, reason = "reached through `Words`")] [u32; 16]);

/// Working memory that starts on a cache line.
#[derive(Default)]
pub(super) struct Scratch(Vec<CacheLine>);

impl Scratch {
    /// At least `length` words, holding anything. Those that it gave before are then gone.
    pub fn words(&mut self, length: usize) -> Words {
        let lines = (length + PADDING).div_ceil(16);
        if self.0.len() < lines {
            self.0.resize(lines, CacheLine([0; 16]));
        }
        Words { start: self.0.as_mut_ptr().cast(), length }
    }
}

pub(super) struct Memory {
    columns: Arena<ColumnId, Words>,
    /// The second buffers. A column that needs none has an empty one.
    spares: Arena<ColumnId, Words>,
    _map: MmapMut,
}

impl Memory {
    /// Zeros for every column, with padding before each as well as after. The system is asked for all at once, so that it refuses what it could not give later.
    pub fn new(flow: &Flow, doubled: &[ColumnId]) -> DeviceResult<Memory> {
        let room = |column: ColumnId| u64::from(flow.columns[column].length).next_multiple_of(32) + PADDING as u64;
        let all = || flow.columns.handles().chain(doubled.iter().copied());
        let bytes = 4 * (all().map(room).sum::<u64>() + PADDING as u64);
        let Some(mut map) = usize::try_from(bytes).ok().and_then(|bytes| MmapMut::map_anon(bytes).ok()) else {
            let share =
                |table| 4 * all().filter(|&column| flow.columns[column].table == Some(table)).map(room).sum::<u64>();
            let largest = flow.tables.iter().map(|(id, table)| (share(id), &table.name)).max();
            let blame = largest.map(|(share, name)| format!(", {share} of them for `{name}`")).unwrap_or_default();
            return Err(DeviceError(format!("not enough memory: the program needs {bytes} bytes{blame}")));
        };
        #[cfg(target_os = "linux")]
        if bytes >= 4 << 20 {
            // Only a hint: small pages are merely slower.
            map.advise(memmap2::Advice::HugePage).ok();
        }
        let mut next = map.as_mut_ptr().cast::<u32>().wrapping_add(PADDING);
        let mut take = |column: ColumnId| {
            let words = Words { start: next, length: flow.columns[column].length as usize };
            next = next.wrapping_add(room(column) as usize);
            words
        };
        let columns: Arena<_, _> = flow.columns.handles().map(&mut take).collect();
        let mut spares: Arena<_, _> = columns.values().map(|words| Words { length: 0, ..*words }).collect();
        for &column in doubled {
            spares[column] = take(column);
        }
        Ok(Memory { columns, spares, _map: map })
    }

    pub fn column(&self, column: ColumnId) -> Words {
        self.columns[column]
    }

    pub fn spare(&self, column: ColumnId) -> Words {
        self.spares[column]
    }

    /// Makes a column's second buffer its first.
    pub fn swap(&mut self, column: ColumnId) {
        std::mem::swap(&mut self.columns[column], &mut self.spares[column]);
    }

    pub fn words(&mut self, column: ColumnId) -> &mut [u32] {
        let words = self.columns[column];
        // SAFETY: code reaches columns only while it borrows the memory, which this borrows alone.
        unsafe { words.write(0..words.length) }
    }
}
