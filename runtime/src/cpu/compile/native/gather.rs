//! Loads at a position for each lane.
//!
//! The processor's gather is slow, so positions are surveyed first. A vector's that lie close together are picked out of
//! plain loads. In a loop they are often the same `base` plus a changing offset, and then one survey serves every round.
//! A position outside the column may give anything, so a load that is wholly outside is skipped.

use lusine_compiler::flow::ColumnId;

use super::allocate::Class;
use super::emit::{SPARE_MASK, SPARE_OPERAND, SPARE_RESULT, Value};
use super::encode::General::{Ax, Cx};
use super::encode::vectors::*;
use super::encode::{Address, Condition, Immediate, Integer, Label, Location};
use super::{LANES, MOST_VECTORS, Translator, address, broadcast};
use crate::cpu::code::{Pointer, Register, Scalar};
use crate::cpu::memory::PADDING;

/// The words that one permutation picks from, and that two do.
const WINDOWS: [u32; 2] = [32, 64];
/// Loads may start this far before a column, or end this far after it. `eax` holds a position plus this.
const MARGIN: u32 = (LANES * MOST_VECTORS) as u32;
const _: () = assert!(MARGIN >= WINDOWS[1] && MARGIN as usize <= PADDING);

/// Where a vector's positions lie.
#[derive(Clone, Copy)]
struct Window {
    least: Scalar,
    /// How far past the least each is.
    within: Value,
    /// For each of [`WINDOWS`], a mask of the lanes that it misses.
    missed: [Scalar; 2],
}

/// Where a strip's positions lie.
#[derive(Clone)]
pub(super) struct Survey {
    windows: Vec<Window>,
    /// Whether they are all one, and whether they are consecutive.
    alike: Scalar,
    consecutive: Scalar,
}

type Loads<'a> = &'a [(Register, ColumnId)];

impl Translator<'_> {
    /// Surveys a register that has just been given its value, if it is a base.
    pub(super) fn note_written(&mut self, register: Register) {
        if !self.region.bases.contains(&register) {
            return;
        }
        let windows: Vec<Window> = (0..self.vectors).map(|vector| self.window(register, vector)).collect();
        let first = broadcast(windows[0].least);
        let [alike, consecutive] = [false, true].map(|rising| {
            self.test_any(|this, vector| {
                let (positions, numbers) = (this.value(register, vector), this.lane_numbers(vector));
                let firsts = if rising { this.out.binary(VPSUBD, positions, numbers) } else { positions };
                this.out.compare(VPCMPNEQD, firsts, first)
            });
            let holds = self.temporary();
            self.out.code.truth(Condition::Equal);
            self.out.code.integer(Integer::Store, Ax, address(holds));
            holds
        });
        self.surveys.insert(register, Survey { windows, alike, consecutive });
    }

    fn window(&mut self, positions: Register, vector: usize) -> Window {
        let positions = self.value(positions, vector);
        let (lowest, least) = (self.across(VPMINUD, positions), self.temporary());
        self.out.store_first_lane(address(least), lowest);
        let within = self.out.binary(VPSUBD, positions, lowest);
        let missed = WINDOWS.map(|words| {
            let (missed, beyond) = (self.temporary(), self.constant(!(words - 1)));
            self.out.compare_into(Value::Fixed(address(missed).into()), VPTESTMD, within, beyond);
            missed
        });
        Window { least, within, missed }
    }

    pub(super) fn gather(&mut self, positions: Register, offset: Option<Scalar>, loads: Loads) {
        if offset.is_some() {
            return self.gather_surveyed(&self.surveys[&positions].clone(), offset, loads);
        }
        let (length, taken) = (self.length(loads), self.temporaries);
        for vector in 0..self.vectors {
            if length <= WINDOWS[1] {
                let positions = self.value(positions, vector);
                self.out.code.constant(u64::from(MARGIN));
                self.pick(positions, length > WINDOWS[0], loads, vector);
            } else {
                let window = self.window(positions, vector);
                self.gather_vector(window, None, loads, vector);
            }
        }
        self.temporaries = taken;
    }

    fn length(&self, loads: Loads) -> u32 {
        self.flow.columns[loads[0].1].length
    }

    fn gather_surveyed(&mut self, survey: &Survey, offset: Option<Scalar>, loads: Loads) {
        let done = self.out.code.label();
        for (holds, rising) in [(survey.consecutive, true), (survey.alike, false)] {
            let otherwise = self.out.code.label();
            self.jump_on(holds, Condition::Equal, otherwise);
            self.start(survey.windows[0], offset, loads, done);
            for &(to, column) in loads {
                self.load_pointer(Pointer::Column(column));
                for vector in 0..self.vectors {
                    let to = self.value(to, vector);
                    let from = if rising { words(vector).into() } else { Location::Broadcast(words(0)) };
                    self.out.copy(to, Value::Fixed(from));
                }
            }
            self.out.code.jump(done);
            self.out.code.place(otherwise);
        }
        for (vector, window) in survey.windows.iter().enumerate() {
            self.gather_vector(*window, offset, loads, vector);
        }
        self.out.code.place(done);
    }

    /// Gives `eax` the window's least position plus the margin, and jumps if nothing near there is in the columns.
    fn start(&mut self, window: Window, offset: Option<Scalar>, loads: Loads, outside: Label) {
        self.out.code.integer(Integer::Load, Ax, address(window.least));
        if let Some(offset) = offset {
            self.out.code.integer(Integer::Add, Ax, address(offset));
        }
        self.out.code.immediate(Immediate::Add, Ax, MARGIN);
        self.skip_past(self.length(loads) + MARGIN, outside);
    }

    /// Jumps unless `eax` is below `end`.
    pub(super) fn skip_past(&mut self, end: u32, to: Label) {
        self.out.code.immediate(Immediate::Compare, Ax, end);
        self.out.code.jump_if(Condition::NotBelow, to);
    }

    fn gather_vector(&mut self, window: Window, offset: Option<Scalar>, loads: Loads, vector: usize) {
        let [wider, scattered, done] = [(); 3].map(|()| self.out.code.label());
        let try_window = |this: &mut Self, wide: bool, otherwise: Label| {
            this.out.code.test_stored_mask(address(window.missed[usize::from(wide)]));
            this.out.code.jump_if(Condition::NotEqual, otherwise);
            this.start(window, offset, loads, done);
            this.pick(window.within, wide, loads, vector);
        };
        try_window(self, false, wider);
        self.out.code.place(done);
        self.out.code.cold = true;
        self.out.code.place(wider);
        try_window(self, true, scattered);
        self.out.code.jump(done);
        self.out.code.place(scattered);
        let add = |positions, more| self.out.binary(VPADDD, positions, broadcast(more));
        let positions = offset.into_iter().chain([window.least]).fold(window.within, add);
        self.gather_scattered(positions, loads, vector);
        self.out.code.jump(done);
        self.out.code.cold = false;
    }

    /// Picks words out of the window that starts where `eax` says.
    fn pick(&mut self, within: Value, wide: bool, loads: Loads, vector: usize) {
        let bit = self.constant(WINDOWS[0]);
        let upper = wide.then(|| self.out.compare(VPTESTMD, within, bit));
        for &(to, column) in loads {
            let to = self.value(to, vector);
            self.load_pointer(Pointer::Column(column));
            let Some(upper) = upper else {
                self.permute(to, within, 0);
                continue;
            };
            let [low, high] = [0, 2].map(|first| {
                let half = self.out.fresh(Class::Vector);
                self.permute(half, within, first);
                half
            });
            self.blend(to, upper, high, low);
        }
    }

    /// Picks from two of a window's vectors.
    fn permute(&mut self, to: Value, within: Value, first: usize) {
        let picked = Value::Fixed(Location::Register(SPARE_RESULT));
        self.out.copy(picked, Value::Fixed(words(first).into()));
        self.out.binary_into(picked, VPERMT2D, within, Value::Fixed(words(first + 1).into()));
        self.out.copy(to, picked);
    }

    fn gather_scattered(&mut self, positions: Value, loads: Loads, vector: usize) {
        let [inside, found] = [SPARE_MASK, SPARE_RESULT].map(|spare| Value::Fixed(Location::Register(spare)));
        let length = self.constant(self.length(loads));
        for &(to, column) in loads {
            self.load_pointer(Pointer::Column(column));
            self.out.compare_into(inside, VPCMPLTUD, positions, length);
            self.out.binary_into(found, VPXORD, found, found);
            let index = Some(self.out.vector_register(positions, SPARE_OPERAND));
            let from = Address { base: Cx, index, offset: 0 };
            self.out.code.vector(VPGATHERDD.under(SPARE_MASK), SPARE_RESULT, 0, from.into());
            let to = self.value(to, vector);
            self.out.copy(to, found);
        }
    }
}

/// A vector of the column that `rcx` points at, counting from where `eax` says.
fn words(vector: usize) -> Address {
    Address { base: Cx, index: Some(Ax as u8), offset: 4 * ((LANES * vector) as i32 - MARGIN as i32) }
}
