//! Scalars of any kind as `f64`, which holds every integer, float and double exactly, and how they lie in words.

use super::Machine;
use crate::program::{Precision, Type};

/// What a scalar is: a float or a double, or else one word that counts as an integer.
#[derive(Clone, Copy)]
pub(super) struct Kind(pub Option<Precision>);

impl Kind {
    pub const INTEGER: Self = Self(None);

    /// That of a scalar, or of the elements of a vector or a matrix.
    #[inline]
    pub fn of(ty: Type) -> Self {
        Self(ty.precision())
    }

    #[inline]
    pub fn width(self) -> usize {
        if let Some(Precision::Double) = self.0 { 2 } else { 1 }
    }

    /// The number that starts `words`.
    #[inline]
    pub fn read(self, words: &[u32]) -> f64 {
        match self.0 {
            Some(precision) => precision.value(words),
            None => words[0] as i32 as f64,
        }
    }

    /// Writes a number at the start of `words`.
    #[inline]
    pub fn write(self, number: f64, words: &mut [u32]) {
        match self.0 {
            Some(precision) => precision.write(number, words),
            None => words[0] = number as i32 as u32,
        }
    }

    /// The word of a number that takes only one.
    #[inline]
    pub fn word(self, number: f64) -> u32 {
        let mut words = [0];
        self.write(number, &mut words);
        words[0]
    }

    #[inline]
    pub fn add(self, a: f64, b: f64) -> f64 {
        match self.0 {
            Some(precision) => precision.add(a, b),
            None => (a as i32).wrapping_add(b as i32) as f64,
        }
    }

    pub fn negate(self, a: f64) -> f64 {
        if self.0.is_some() { -a } else { (a as i32).wrapping_neg().into() }
    }
}

/// The elements of a vector or a matrix, or one scalar.
#[derive(Clone, Copy)]
pub(super) struct Numbers<'w> {
    pub kind: Kind,
    pub words: &'w [u32],
}

impl Numbers<'_> {
    #[inline]
    pub fn count(self) -> usize {
        self.words.len() / self.kind.width()
    }

    /// A scalar stands for every element.
    #[inline]
    pub fn get(self, element: usize) -> f64 {
        let width = self.kind.width();
        self.kind.read(if self.words.len() == width { self.words } else { &self.words[element * width..] })
    }

    pub fn iter(self) -> impl Iterator<Item = f64> {
        (0..self.count()).map(move |element| self.get(element))
    }
}

impl Machine<'_> {
    #[inline]
    pub(super) fn push_number(&mut self, kind: Kind, number: f64) {
        let start = self.stack.len();
        self.stack.push(0);
        if kind.width() == 2 {
            self.stack.push(0);
        }
        kind.write(number, &mut self.stack[start..]);
    }

    #[inline]
    pub(super) fn pop_number(&mut self, kind: Kind) -> f64 {
        let start = self.stack.len() - kind.width();
        let number = kind.read(&self.stack[start..]);
        self.stack.truncate(start);
        number
    }

    /// Replaces each number that lies on the stack from `start` up.
    pub(super) fn change_numbers(&mut self, kind: Kind, start: usize, change: impl Fn(f64) -> f64) {
        for words in self.stack[start..].chunks_mut(kind.width()) {
            kind.write(change(kind.read(words)), words);
        }
    }

    /// Replaces the two values of `width` words on top of the stack with their combination, by element.
    #[inline]
    pub(super) fn merge(&mut self, kind: Kind, width: usize, combine: impl Fn(f64, f64) -> f64) {
        let second = self.stack.len() - width;
        for word in (second..second + width).step_by(kind.width()) {
            let combined = combine(kind.read(&self.stack[word - width..]), kind.read(&self.stack[word..]));
            kind.write(combined, &mut self.stack[word - width..]);
        }
        self.stack.truncate(second);
    }

    /// Whether any float or double in a value of `ty` is `such`.
    pub(super) fn has_float(&self, ty: Type, words: &[u32], such: impl Fn(f64) -> bool) -> bool {
        let mut found = false;
        self.program.visit_leaves(ty, &mut |leaf, _| {
            found |= leaf.ty.precision().is_some_and(|precision| such(precision.value(leaf.of(words))));
        });
        found
    }
}
