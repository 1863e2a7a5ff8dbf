//! Loads at a position for each lane.
//!
//! The processor's gather is slow, so positions are surveyed first. A vector's that lie close together are picked out of
//! plain loads. In a loop they are often the same `base` plus a changing offset, and then one survey serves every round.
//! A position outside the column may give anything, so a load that is wholly outside is skipped.

use lusine_compiler::flow::ColumnId;

use super::emit::Value;
use super::encode::General::{Ax, Cx};
use super::encode::vectors::{VPADDD, VPMINUD, VPSUBD};
use super::encode::{Address, Condition, Immediate, Integer, Label, Location};
use super::extensions::Comparison;
use super::{Translator, address, broadcast};
use crate::cpu::code::{Pointer, Register, Scalar};
use crate::cpu::vector::CHUNK;

/// The vectors in a narrow window and in a wide one.
const WINDOWS: [u32; 2] = [2, 4];
/// Loads may start this far before a column, or end this far after it, in its padding. `eax` holds a position plus this.
const MARGIN: u32 = CHUNK as u32;

/// Where a vector's positions lie.
#[derive(Clone, Copy)]
struct Window {
    least: Scalar,
    /// How far past the least each is.
    within: Value,
    /// For each of [`WINDOWS`], a bit for each lane that it misses.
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
                this.out.compare(Comparison::NotEqual, firsts, first)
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
        let (lowest, least) = (self.out.across(VPMINUD, positions), self.temporary());
        self.out.store_first_lane(address(least), lowest);
        let within = self.out.binary(VPSUBD, positions, lowest);
        let missed = self.windows().map(|words| {
            let (missed, beyond) = (self.temporary(), self.constant(!(words - 1)));
            let lanes = self.out.compare(Comparison::Overlap, within, beyond);
            self.out.mask_bits(lanes);
            self.out.code.integer(Integer::Store, Ax, address(missed));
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
            if let Some(words) = self.windows().into_iter().find(|words| length <= *words) {
                let positions = self.value(positions, vector);
                self.out.code.integer(Integer::Load, Ax, address(self.pool.constant(MARGIN)));
                self.pick(positions, words, loads, vector);
            } else {
                self.gather_once(positions, loads, vector);
            }
        }
        self.temporaries = taken;
    }

    /// The words in each of [`WINDOWS`].
    fn windows(&self) -> [u32; 2] {
        WINDOWS.map(|vectors| vectors * self.lanes as u32)
    }

    fn length(&self, loads: Loads) -> u32 {
        self.flow.columns[loads[0].1].length
    }

    /// Rising positions are the usual close ones, and need no survey: a window starts at the first.
    fn gather_once(&mut self, register: Register, loads: Loads, vector: usize) {
        let ([elsewhere, done], [words, _]) = ([(); 2].map(|()| self.out.code.label()), self.windows());
        let (positions, first, beyond) = (self.value(register, vector), self.temporary(), self.constant(!(words - 1)));
        self.out.store_first_lane(address(first), positions);
        let within = self.out.binary(VPSUBD, positions, broadcast(first));
        let missed = self.out.compare(Comparison::Overlap, within, beyond);
        self.out.test(missed, missed);
        self.out.code.jump_if(Condition::NotEqual, elsewhere);
        self.start(first, None, loads, done);
        self.pick(within, words, loads, vector);
        self.out.code.place(done);
        self.seldom(elsewhere, done, |this| {
            let window = this.window(register, vector);
            this.gather_widely(window, None, loads, vector, done);
        });
    }

    fn gather_surveyed(&mut self, survey: &Survey, offset: Option<Scalar>, loads: Loads) {
        let done = self.out.code.label();
        for (holds, rising) in [(survey.consecutive, true), (survey.alike, false)] {
            let otherwise = self.out.code.label();
            self.jump_on(holds, Condition::Equal, otherwise);
            self.start(survey.windows[0].least, offset, loads, done);
            for &(to, column) in loads {
                self.load_pointer(Pointer::Column(column));
                for vector in 0..self.vectors {
                    let from = match (rising, vector) {
                        (true, _) => Value::Fixed(word((self.lanes * vector) as u32).into()),
                        (false, 0) => Value::Fixed(Location::Broadcast(word(0))),
                        (false, _) => self.value(to, 0),
                    };
                    let to = self.value(to, vector);
                    self.out.copy(to, from);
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

    /// Gives `eax` the `least` position plus the margin, and jumps if nothing near there is in the columns.
    fn start(&mut self, least: Scalar, offset: Option<Scalar>, loads: Loads, outside: Label) {
        self.out.code.integer(Integer::Load, Ax, address(least));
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
        let [wider, done] = [(); 2].map(|()| self.out.code.label());
        self.jump_on(window.missed[0], Condition::NotEqual, wider);
        self.start(window.least, offset, loads, done);
        self.pick(window.within, self.windows()[0], loads, vector);
        self.out.code.place(done);
        self.seldom(wider, done, |this| this.gather_widely(window, offset, loads, vector, done));
    }

    /// Tries a wide window, and else the processor's gather.
    fn gather_widely(&mut self, window: Window, offset: Option<Scalar>, loads: Loads, vector: usize, done: Label) {
        let scattered = self.out.code.label();
        self.jump_on(window.missed[1], Condition::NotEqual, scattered);
        self.start(window.least, offset, loads, done);
        self.pick(window.within, self.windows()[1], loads, vector);
        self.out.code.jump(done);
        self.out.code.place(scattered);
        let add = |positions, more| self.out.binary(VPADDD, positions, broadcast(more));
        let positions = offset.into_iter().chain([window.least]).fold(window.within, add);
        self.gather_scattered(positions, loads, vector);
    }

    /// Picks words out of a window of so many, which starts where `eax` says.
    fn pick(&mut self, within: Value, words: u32, loads: Loads, vector: usize) {
        let bits = self.out.permuted_words().ilog2()..words.ilog2();
        let upper = |bit: u32| {
            let half = self.constant(1 << bit);
            (1 << bit, self.out.compare(Comparison::Overlap, within, half))
        };
        let halves: Vec<(u32, Value)> = bits.map(upper).collect();
        for &(to, column) in loads {
            let to = self.value(to, vector);
            self.load_pointer(Pointer::Column(column));
            self.pick_from(to, within, 0, &halves);
        }
    }

    /// Picks from the words at `first`. Each of `halves` doubles their number, and says which lanes want the later ones.
    fn pick_from(&mut self, to: Value, within: Value, first: u32, halves: &[(u32, Value)]) {
        let Some((&(half, upper), smaller)) = halves.split_last() else {
            return self.out.permute(to, within, word(first));
        };
        let [low, high] = [first, first + half].map(|first| {
            let picked = self.out.new_vector();
            self.pick_from(picked, within, first, smaller);
            picked
        });
        self.out.blend(to, upper, high, low);
    }

    fn gather_scattered(&mut self, positions: Value, loads: Loads, vector: usize) {
        let length = self.constant(self.length(loads));
        let inside = self.out.compare(Comparison::Below, positions, length);
        for &(to, column) in loads {
            let to = self.value(to, vector);
            self.load_pointer(Pointer::Column(column));
            self.out.gather(to, Cx, positions, inside);
        }
    }
}

/// A word of the column that `rcx` points at, counting from where `eax` says.
fn word(position: u32) -> Address {
    Address { base: Cx, index: Some(Ax as u8), offset: 4 * (position as i32 - MARGIN as i32) }
}
