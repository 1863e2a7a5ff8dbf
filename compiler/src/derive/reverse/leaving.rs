//! Whether parts of a decomposition leave the block of its call before they have been multiplied together.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::deep;
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::program::{Binary, BuiltIn};

/// A value's mark has a bit for each element of `sigma` that it depends on, and this one if it may change its sign with
/// that of `u` and `v`.
const ODD: u8 = 1 << 7;

pub(super) struct Leaving {
    /// Whether an element of `u` or `v` does, in a product with no other.
    pub vectors: bool,
    /// Whether the elements of `sigma` seem to leave one by one, and not in a symmetric function of them all.
    pub single_values: bool,
}

impl Leaving {
    /// `later` holds the steps after the call, last first. What they send leaves too.
    pub fn find(build: &Builder, parts: &[Value], sigma: Range<usize>, later: &[Rc<Step>], results: &[Value]) -> Self {
        let mark = |at: usize| if sigma.contains(&at) { 1 << (at - sigma.start) } else { ODD };
        let marks = parts.iter().enumerate().map(|(at, &part)| (part, mark(at))).collect();
        let mut marker = Marker { build, marks, sent: Vec::new() };
        later.iter().rev().for_each(|step| marker.step(step));
        let marks: Vec<_> = results.iter().chain(&marker.sent).map(|&value| marker.mark(value)).collect();
        let of_sigma: Vec<_> =
            marks.iter().map(|mark| (mark & !ODD).count_ones() as usize).filter(|&n| n > 0).collect();
        Self {
            vectors: marks.iter().any(|mark| mark & ODD != 0),
            single_values: of_sigma.len() >= sigma.len() || of_sigma.iter().any(|&count| count < sigma.len()),
        }
    }
}

struct Marker<'b, 'p> {
    build: &'b Builder<'p>,
    marks: FxHashMap<Value, u8>,
    sent: Vec<Value>,
}

impl Marker<'_, '_> {
    fn mark(&self, value: Value) -> u8 {
        self.marks.get(&value).copied().unwrap_or(0)
    }

    /// Gives each of `to` the mark of its partner in `from` as well, and says whether that is news.
    fn spread(&mut self, from: &[Value], to: &[Value]) -> bool {
        let mut is_news = false;
        for (&from, &to) in from.iter().zip(to) {
            let both = self.mark(from) | self.mark(to);
            is_news |= self.marks.insert(to, both).unwrap_or(0) != both;
        }
        is_news
    }

    fn block(&mut self, block: &Block, results: &[Value]) -> bool {
        block.steps.iter().for_each(|step| deep(|| self.step(step)));
        self.spread(&block.results, results)
    }

    fn step(&mut self, step: &Step) {
        match step.kind {
            Kind::Apply(op) if self.build.is_floating(step.results[0]) => {
                let odd = step.operands.iter().filter(|&&operand| self.mark(operand) & ODD != 0).count();
                let is_odd = match op {
                    Op::Binary(Binary::Multiply | Binary::Divide) | Op::Weigh { .. } | Op::Share => odd == 1,
                    Op::BuiltIn(BuiltIn::Power(exponent)) => odd == 1 && exponent % 2 != 0,
                    Op::BuiltIn(BuiltIn::Abs | BuiltIn::Length) => false,
                    _ => odd > 0,
                };
                let sigma = step.operands.iter().fold(0, |bits, &operand| bits | self.mark(operand)) & !ODD;
                self.marks.insert(step.results[0], if is_odd { sigma | ODD } else { sigma });
            }
            Kind::Send(_) => self.sent.push(step.operands[0]),
            Kind::If => step.blocks.iter().for_each(|arm| _ = self.block(arm, &step.results)),
            Kind::Declared => _ = self.block(&step.blocks[0], &step.results),
            Kind::Fold(_) => _ = self.block(&step.blocks[VALUE], &step.results),
            Kind::Loop => {
                let body = &step.blocks[0];
                self.spread(&step.operands, &body.parameters);
                while self.block(body, &body.parameters) {}
                self.spread(&body.parameters, &step.results);
            }
            Kind::Apply(_) | Kind::Ask(_) | Kind::Assert(_) | Kind::Column(_) => {}
            Kind::Pass(_) | Kind::Store(_) | Kind::Row => unreachable!("these come after all sweeps"),
        }
    }
}
