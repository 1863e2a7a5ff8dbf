//! Register allocation by linear scan. A value has one home for its whole life: a register, or else a spill slot.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// An access in a loop counts as so many outside it.
const ROUNDS: f64 = 8.0;

/// A register file.
#[derive(Clone, Copy)]
pub(super) enum File {
    Vectors,
    Masks,
}

#[derive(Clone, Copy)]
pub(super) enum Home {
    Register(u8),
    Slot(u32),
}

pub(super) struct Allocation {
    pub homes: Vec<Home>,
    pub slots: u32,
    /// The share of all accesses that go to slots.
    pub spilled: f64,
}

struct Life {
    file: File,
    /// From its first access to its last.
    span: Option<(usize, usize)>,
    /// A loop that it must last through, having been given before it.
    through: Option<usize>,
    accesses: f64,
}

/// When each value is accessed, in the order of the code.
#[derive(Default)]
pub(super) struct Liveness {
    lives: Vec<Life>,
    now: usize,
    loops: Vec<Range<usize>>,
    open: Vec<usize>,
}

impl Liveness {
    pub fn add(&mut self, file: File) -> u32 {
        self.lives.push(Life { file, span: None, through: None, accesses: 0.0 });
        self.lives.len() as u32 - 1
    }

    pub fn access(&mut self, value: u32, often: bool) {
        self.now += 1;
        let life = &mut self.lives[value as usize];
        let first = life.span.map_or(self.now, |(first, _)| first);
        life.span = Some((first, self.now));
        life.through = self.open.iter().copied().find(|&open| self.loops[open].start >= first).or(life.through);
        life.accesses += if often { ROUNDS.powi(self.open.len().min(8) as i32) } else { 0.0 };
    }

    pub fn begin_loop(&mut self) {
        self.open.push(self.loops.len());
        self.loops.push(self.now..self.now);
    }

    pub fn end_loop(&mut self) {
        self.loops[self.open.pop().expect("a loop ends after it begins")].end = self.now;
    }

    /// `free` lists the registers of each file.
    pub fn allocate(&self, free: &[Vec<u8>; 2]) -> Allocation {
        let span = |life: &Life| {
            let (first, last) = life.span.unwrap_or_default();
            first..last.max(life.through.map_or(0, |through| self.loops[through].end)) + 1
        };
        let spans: Vec<_> = self.lives.iter().map(span).collect();
        let mut order: Vec<usize> = (0..spans.len()).collect();
        order.sort_by_key(|&value| spans[value].start);
        let registers = self.scan(&order, &spans, free);
        let mut homes: Vec<Home> = registers.iter().map(|register| Home::Register(register.unwrap_or(0))).collect();
        let (mut busy, mut slots, mut spilled) = (BinaryHeap::new(), 0, 0.0);
        for value in order.into_iter().filter(|&value| registers[value].is_none()) {
            let free = busy.peek().is_some_and(|&Reverse((end, _))| end <= spans[value].start);
            let slot = free.then(|| busy.pop()).flatten().map_or(slots, |Reverse((_, slot))| slot);
            busy.push(Reverse((spans[value].end, slot)));
            (homes[value], slots) = (Home::Slot(slot), slots.max(slot + 1));
            spilled += self.lives[value].accesses;
        }
        Allocation {
            homes,
            slots,
            spilled: spilled / self.lives.iter().map(|life| life.accesses).sum::<f64>().max(1.0),
        }
    }

    /// Where no register is free, the value with the fewest accesses for the length of its life goes without.
    fn scan(&self, order: &[usize], spans: &[Range<usize>], free: &[Vec<u8>; 2]) -> Vec<Option<u8>> {
        let worth = |value: usize| self.lives[value].accesses / spans[value].len() as f64;
        let mut registers = vec![None; spans.len()];
        let mut holders = [[None::<usize>; 32]; 2];
        for &value in order {
            let file = self.lives[value].file as usize;
            let holders = &mut holders[file];
            let living = |register: u8| holders[register as usize].filter(|&held| spans[held].end > spans[value].start);
            let cost = |register: u8| living(register).map_or(-1.0, worth);
            let cheapest = free[file].iter().copied().min_by(|a, b| cost(*a).total_cmp(&cost(*b)));
            if let Some(register) = cheapest.filter(|register| cost(*register) < worth(value)) {
                if let Some(evicted) = living(register) {
                    registers[evicted] = None;
                }
                (registers[value], holders[register as usize]) = (Some(register), Some(value));
            }
        }
        registers
    }
}
