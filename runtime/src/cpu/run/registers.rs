//! A machine's registers, and the moving of words between them and columns.
//!
//! Each register has a home in the machine's own memory. A view or an opened register may point into a column instead.

use lusine_compiler::flow::ColumnId;

use super::machine::{Machine, World};
use crate::cpu::code::{Layout, Operand, Register, Source};
use crate::cpu::grid::{Cells, Grid, Window};
use crate::cpu::memory::{PADDING, Scratch, Words};
use crate::cpu::vector::{CHUNK, Place, RUN, count_from, with_vectors};

#[derive(Default)]
pub(super) struct Registers {
    layout: Layout,
    scratch: Scratch,
    homes: Vec<Words>,
    places: Vec<Place>,
}

// SAFETY: the places point into the scratch, which moves with them, or into columns, and then they are set before use.
unsafe impl Send for Registers {}
// SAFETY: nothing is written through a shared reference.
unsafe impl Sync for Registers {}

impl Registers {
    pub fn lay_out(&mut self, layout: Layout) {
        let Layout { registers, passing, lanes } = layout;
        self.layout = layout;
        let stride = lanes + PADDING;
        let all = self.scratch.words(passing * CHUNK + (registers - passing) * stride);
        self.homes.clear();
        self.places.clear();
        for register in 0..registers {
            let (start, length, advance) = match register.checked_sub(passing) {
                None => (register * CHUNK, CHUNK, 0),
                Some(lasting) => (passing * CHUNK + lasting * stride, lanes, usize::MAX),
            };
            let start = all.at(&(start..start + length));
            self.homes.push(Words { start, length });
            self.places.push(Place { start, advance });
        }
    }

    /// Takes the layout of `other`, and its very words for the `shared` registers.
    pub fn borrow(&mut self, other: &Registers, shared: impl IntoIterator<Item = Register>) {
        self.lay_out(other.layout);
        for register in shared.into_iter().map(|register| register.0 as usize) {
            (self.homes[register], self.places[register]) = (other.homes[register], other.places[register]);
        }
    }

    pub fn places(&self) -> &[Place] {
        &self.places
    }

    pub fn home(&self, register: Register) -> Words {
        self.homes[register.0 as usize]
    }

    pub fn start(&self, register: Register) -> *mut u32 {
        self.places[register.0 as usize].start
    }

    fn point(&mut self, register: Register, start: *mut u32) {
        self.places[register.0 as usize].start = start;
    }
}

/// The rows that the lanes stand for.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    pub count: usize,
    /// The first row, if they are consecutive.
    pub first: u32,
    /// Otherwise, their list.
    pub listed: Option<Words>,
    /// If they are cells, their lattice and the first's coordinates.
    pub cells: Option<(Grid, [i64; 3])>,
}

impl Frame {
    pub fn consecutive(first: u32, count: usize, grid: Option<&Grid>) -> Frame {
        Frame { count, first, listed: None, cells: grid.map(|grid| (*grid, grid.cell_at(first as usize))) }
    }

    fn cells(&self) -> (&Grid, Cells) {
        let (grid, origin) = self.cells.as_ref().expect("only a lattice's cells have neighbours");
        (grid, Cells { origin: *origin, count: self.count })
    }
}

/// The latest slabs of a column, in a tile.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    pub words: Words,
    pub window: Window,
}

impl Machine {
    pub fn lanes(&self, register: Register) -> &[u32] {
        // SAFETY: a register that outlives its formula points at a word for each lane, which only this machine writes.
        unsafe { std::slice::from_raw_parts(self.registers.start(register), self.frame.count) }
    }

    /// The lanes, and a [`RUN`] of words that mean nothing.
    pub fn padded_lanes(&self, register: Register) -> &[u32] {
        let start =
            if self.frame.count == 0 { self.registers.home(register).start } else { self.registers.start(register) };
        // SAFETY: as for `lanes`. Homes and columns are padded, and a view points somewhere once its body has run.
        unsafe { std::slice::from_raw_parts(start, self.frame.count + RUN) }
    }

    pub fn divide(&mut self, to: Register, dividend: Register, divisor: Operand) {
        // SAFETY: an instruction's result never shares a register with its operands.
        let out = unsafe { self.registers.home(to).write(0..self.frame.count) };
        let dividends = self.lanes(dividend);
        match divisor {
            Operand::Register(divisors) => self.vectors.divide(dividends, self.lanes(divisors).iter().copied(), out),
            Operand::Scalar(divisor) => {
                let divisor = self.get(divisor);
                self.vectors.divide(dividends, dividends.iter().map(|_| divisor), out);
            }
        }
    }

    pub fn gather(&mut self, positions: Register, loads: &[(Register, ColumnId)], world: World) {
        let (positions, lanes) = (self.registers.start(positions), self.frame.count);
        let length = world.memory.column(loads[0].1).length.max(1) as u32;
        let transfer = |(to, column)| (world.memory.column(column).start.cast_const(), self.registers.start(to));
        for loads in loads.chunks(3) {
            // SAFETY: the columns have one length, they and the registers are padded, and each result has its own.
            unsafe {
                match *loads {
                    [a, b, c] => self.vectors.gather(positions, lanes, length, [transfer(a), transfer(b), transfer(c)]),
                    [a, b] => self.vectors.gather(positions, lanes, length, [transfer(a), transfer(b)]),
                    _ => self.vectors.gather(positions, lanes, length, [transfer(loads[0])]),
                }
            }
        }
    }

    pub fn view(&mut self, to: Register, source: Source, world: World) {
        // SAFETY: a view's home is its own, and no instruction but this writes it.
        let home = unsafe { self.registers.home(to).write(0..self.frame.count) };
        let frame = &self.frame;
        let found = match source {
            Source::Rows if frame.listed.is_some() => frame.listed.map(|list| list.start),
            Source::Rows => {
                with_vectors!(self.vectors, count_from(frame.first, home));
                None
            }
            Source::Column(column, by) => self.find_rows(world.memory.column(column), by, home),
            Source::Coordinate(axis) => {
                let (grid, cells) = frame.cells();
                with_vectors!(self.vectors, grid.coordinates(cells, axis, home));
                None
            }
            Source::Neighbours(offset) => {
                self.number_neighbours(offset, home);
                None
            }
            Source::Shifted(column, offset, outside) => {
                let whole = || Ring { words: world.memory.column(column), window: frame.cells().0.whole() };
                self.find_neighbours(self.sources[column].unwrap_or_else(whole), offset, outside, home)
            }
        };
        self.registers.point(to, found.unwrap_or(self.registers.home(to).start));
    }

    /// Gives the address of `column` at the rows plus `by` if they lie together, and otherwise copies them to `home`.
    fn find_rows(&self, column: Words, by: i32, home: &mut [u32]) -> Option<*mut u32> {
        let Frame { count, first, listed, .. } = self.frame;
        let start = first.wrapping_add_signed(by) as usize;
        match listed {
            None if start + count <= column.length => return Some(column.at(&(start..start + count))),
            Some(list) if by == 0 => {
                let transfer = (column.start.cast_const(), home.as_mut_ptr());
                // SAFETY: all three arrays are padded, and the home overlaps nothing.
                unsafe { self.vectors.gather(list.start, count, column.length.max(1) as u32, [transfer]) };
                return None;
            }
            // SAFETY: no pass stores its own list of rows.
            Some(list) => home.copy_from_slice(unsafe { list.read(0..count) }),
            None => count_from(first, home),
        }
        for lane in home {
            let position = lane.wrapping_add_signed(by) as usize;
            // SAFETY: a column that is loaded at other rows is not stored in place.
            *lane = if position < column.length { unsafe { column.read(position..position + 1)[0] } } else { 0 };
        }
        None
    }

    fn number_neighbours(&self, offset: [i32; 3], home: &mut [u32]) {
        let (grid, cells) = self.frame.cells();
        with_vectors!(self.vectors, {
            let together = grid.neighbours(
                grid.whole(),
                cells,
                offset,
                #[inline(always)]
                |lane, row, count| match row {
                    Some(row) => count_from(row as u32, &mut home[lane..lane + count]),
                    None => home[lane..lane + count].fill(u32::MAX),
                },
            );
            if let Some(first) = together {
                count_from(first as u32, home);
            }
        })
    }

    /// As [`Self::find_rows`], at the cells' neighbours.
    fn find_neighbours(&self, from: Ring, offset: [i32; 3], outside: u32, home: &mut [u32]) -> Option<*mut u32> {
        let (grid, cells) = self.frame.cells();
        let together = grid.neighbours(
            from.window,
            cells,
            offset,
            #[inline(always)]
            |lane, position, count| match position {
                // SAFETY: a column that is loaded at other rows is not stored in place, and a ring is this thread's.
                Some(at) => home[lane..lane + count].copy_from_slice(unsafe { from.words.read(at..at + count) }),
                None => home[lane..lane + count].fill(outside),
            },
        );
        together.map(|first| from.words.at(&(first..first + cells.count)))
    }

    /// The array in which the rows' new words belong, and the position of the first row.
    fn target(&self, column: ColumnId, in_place: bool, world: World) -> (Words, usize) {
        match self.targets[column] {
            Some(Ring { words, window }) => {
                let (grid, cells) = self.frame.cells();
                (words, grid.position(window, cells.origin))
            }
            None if in_place => (world.memory.column(column), self.frame.first as usize),
            None => (world.memory.spare(column), self.frame.first as usize),
        }
    }

    pub fn open(&mut self, register: Register, column: ColumnId, in_place: bool, loaded: bool, world: World) {
        let ((words, first), count) = (self.target(column, in_place, world), self.frame.count);
        // A formula writes whole chunks, and the rows after the last may be another thread's.
        if self.frame.listed.is_none() && count.is_multiple_of(CHUNK) {
            return self.registers.point(register, words.at(&(first..first + count)));
        }
        let home = self.registers.home(register);
        self.registers.point(register, home.start);
        // SAFETY: the home is this register's alone, and these rows are this thread's.
        unsafe {
            if loaded && self.find_rows(words, 0, home.write(0..count)).is_some() {
                home.write(0..count).copy_from_slice(words.read(first..first + count));
            }
        }
    }

    pub fn close(&mut self, register: Register, column: ColumnId, in_place: bool, world: World) {
        if self.registers.start(register) != self.registers.home(register).start {
            return;
        }
        let ((words, first), values) = (self.target(column, in_place, world), self.lanes(register));
        // SAFETY: these rows are this thread's, as a list names each row once.
        unsafe {
            let Some(list) = self.frame.listed else {
                return words.write(first..first + values.len()).copy_from_slice(values);
            };
            for (&row, &value) in list.read(0..values.len()).iter().zip(values) {
                words.write(row as usize..row as usize + 1)[0] = value;
            }
        }
    }
}
