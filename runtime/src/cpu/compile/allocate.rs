//! Lets values whose lives do not overlap share a register.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::draft::{Access, Draft};
use crate::cpu::code::{Instruction, Layout, Register};
use crate::cpu::vector::CHUNK;

/// The words that a block's registers should fit in: about the smallest first-level cache.
const CACHED_WORDS: usize = 8 << 10;
const MOST_LANES: usize = 2048;

/// A draft's position, and a position within it.
type Moment = (usize, usize);

/// Registers are shared only within one of these.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Passing,
    Lasting,
    View,
}

#[derive(Clone, Copy)]
struct Life {
    first: Moment,
    last: Moment,
    class: Class,
}

/// Renumbers the registers of scheduled `drafts`, and those `kept` past their end.
pub(super) fn allocate(drafts: &mut [Draft], registers: u32, kept: &mut [&mut Register]) -> Layout {
    let mut lives = lives(drafts, registers);
    for register in kept.iter() {
        let life = lives[register.0 as usize].as_mut().expect("a register is written before it is kept");
        life.last = (drafts.len(), 0);
        life.class = if life.class == Class::View { Class::View } else { Class::Lasting };
    }
    let mut numbers = vec![0; lives.len()];
    let passing = share(&lives, Class::Passing, 0, &mut numbers);
    let lasting = share(&lives, Class::Lasting, passing, &mut numbers);
    let views = share(&lives, Class::View, passing + lasting, &mut numbers);
    let renumber = |register: &mut Register| register.0 = numbers[register.0 as usize] as u32;
    drafts.iter_mut().for_each(|draft| draft.registers(&mut |register, _| renumber(register)));
    kept.iter_mut().for_each(|register| renumber(register));
    // Most views point into columns, which only stream through the cache.
    // Native code touches each register once, so it loses less to the cache than to the cost of starting a block.
    let words = if drafts.iter().any(|draft| matches!(draft, Draft::Ready(Instruction::Native(_)))) { 2 } else { 1 };
    let fitting = words * CACHED_WORDS / (lasting + views.div_ceil(2)).max(1);
    let lanes = (1 << fitting.max(1).ilog2()).clamp(2 * CHUNK, MOST_LANES);
    Layout { registers: passing + lasting + views, passing, lanes }
}

fn lives(drafts: &mut [Draft], registers: u32) -> Vec<Option<Life>> {
    // The last jump to each label, which ends a loop if it comes after the label.
    let mut jumps = HashMap::new();
    for (position, draft) in drafts.iter().enumerate() {
        if let Draft::Ready(Instruction::Jump { to, .. } | Instruction::Next { to, .. }) = draft {
            jumps.insert(*to, position);
        }
    }
    let mut lives: Vec<Option<Life>> = vec![None; registers as usize];
    let (mut loops, mut spreads) = (Vec::<(usize, usize)>::new(), Vec::new());
    for (position, draft) in drafts.iter_mut().enumerate() {
        loops.retain(|(_, end)| *end >= position);
        let mut since = None;
        match draft {
            Draft::Label(label) => loops.extend(jumps.get(label).map(|end| (position, *end))),
            Draft::BeginSpread => spreads.push(position),
            Draft::EndSpread(_) => since = spreads.pop(),
            Draft::Ready(_) | Draft::Assignments(_) => {}
        }
        let (formula, mut within) = (matches!(draft, Draft::Ready(Instruction::Formula(_))), 0);
        draft.registers(&mut |register, access| {
            within += usize::from(formula);
            let now = (position, within);
            let class = if formula { Class::Passing } else { Class::Lasting };
            let life = lives[register.0 as usize].get_or_insert(Life { first: now, last: now, class });
            life.first = life.first.min(since.map_or(now, |begin| (begin, 0)));
            let around = loops.iter().find(|(start, _)| *start > life.first.0);
            life.last = life.last.max(around.map_or(now, |(_, end)| (*end, 0)));
            if access == Access::View {
                life.class = Class::View;
            } else if life.class == Class::Passing && life.first.0 != life.last.0 {
                life.class = Class::Lasting;
            }
        });
    }
    lives
}

/// Numbers the registers of one class from `first`, and says how many it took.
fn share(lives: &[Option<Life>], class: Class, first: usize, numbers: &mut [usize]) -> usize {
    let members = lives.iter().enumerate().filter_map(|(register, life)| Some((register, (*life)?)));
    let mut members: Vec<_> = members.filter(|(_, life)| life.class == class).collect();
    members.sort_by_key(|(_, life)| life.first);
    let (mut busy, mut free, mut count) = (BinaryHeap::new(), Vec::new(), 0);
    for (register, life) in members {
        while let Some(&Reverse((last, number))) = busy.peek()
            && last < life.first
        {
            busy.pop();
            free.push(number);
        }
        numbers[register] = free.pop().unwrap_or_else(|| {
            count += 1;
            first + count - 1
        });
        busy.push(Reverse((life.last, numbers[register])));
    }
    count
}
