//! The reverse of a loop, in a fixed number of registers however long it runs.
//!
//! Where the rounds only add to totals, each has the same adjoints, and they are reversed in their own order. A loop that
//! carries only a few numbers carries their slopes along with them. Any other is reversed last round first, and each is
//! reached again from the nearest of a few checkpoints. These stand at the last multiples of r, r², r³ and r⁴ before it,
//! with r⁵ at least the number of rounds, so that a round is run about 2.5 (r - 1) times more: under 3 for 32 rounds, and
//! under 40 for a million.

use super::{Adjoints, Sweep};
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::fault::MOST_ROUNDS;
use crate::program::{Binary, Type};

const CHECKPOINTS: u32 = 4;

/// The most changing numbers in a loop that carries their slopes, and the most slopes.
const MOST_CARRIED: usize = 4;
const MOST_SLOPES: usize = 64;

impl Sweep<'_, '_> {
    pub(super) fn repeat(&mut self, step: &Step, seeds: &[Option<Value>]) -> Adjoints {
        let (first, mut adjoints) = self
            .in_order(step, seeds)
            .or_else(|| self.with_slopes(step, seeds))
            .unwrap_or_else(|| self.last_first(step, seeds));
        self.give_all(&mut adjoints, &step.operands, &first);
        adjoints
    }

    /// Reverses one round that starts from `state`. Gives the adjoints of that state, those of what is outside the
    /// loop, and the round's results.
    fn round(
        &mut self,
        body: &Block,
        state: &[Value],
        seeds: &[Option<Value>],
    ) -> (Vec<Option<Value>>, Adjoints, Vec<Value>) {
        self.spread(&body.parameters, state);
        let (steps, results) = self.build.replay(body, state);
        let mut adjoints = self.sweep(&steps, &results, seeds);
        (state.iter().map(|value| adjoints.remove(value)).collect(), adjoints, results)
    }

    fn in_order(&mut self, step: &Step, seeds: &[Option<Value>]) -> Option<(Vec<Option<Value>>, Adjoints)> {
        let waiting = self.deferred.as_ref().map_or(0, Vec::len);
        self.build.open(false);
        let state = self.build.parameters_like(&step.operands);
        let (before, adjoints, results) = self.round(&step.blocks[0], &state, seeds);
        if before != seeds {
            self.build.close(&[]);
            self.deferred.iter_mut().for_each(|deferred| deferred.truncate(waiting));
            return None;
        }
        let (next, again) = results.split_at(state.len());
        Some((before, self.build.close_loop(&step.operands, next, again[0], adjoints).1))
    }

    /// The positions of the floats that change among `values`.
    fn changing(&self, values: &[Value]) -> Vec<usize> {
        (0..values.len()).filter(|&at| self.is_active(values[at]) && self.build.is_floating(values[at])).collect()
    }

    /// Runs the loop once, with the slope of each number that it carries by each first value and each outer one.
    fn with_slopes(&mut self, step: &Step, seeds: &[Option<Value>]) -> Option<(Vec<Option<Value>>, Adjoints)> {
        let (body, outer) = (&step.blocks[0], self.build.free_in(&step.blocks));
        let (carried, read) = (self.changing(&body.parameters), self.changing(&outer));
        let inputs: Vec<_> =
            carried.iter().map(|&at| body.parameters[at]).chain(read.iter().map(|&at| outer[at])).collect();
        let is_read = |strand| self.active.strands.contains(&strand);
        let (count, ty) = (carried.len(), self.build.ty(*inputs.first()?));
        if !(1..=MOST_CARRIED).contains(&count)
            || count * inputs.len() > MOST_SLOPES
            || inputs.iter().any(|&input| self.build.ty(input) != ty)
            || step.sends
            || step.contains(&mut |inner| matches!(inner.kind, Kind::Apply(Op::Load(strand)) if is_read(strand)))
        {
            return None;
        }
        let (zero, one, width) = (self.build.zero(ty), self.build.number(1.0, inputs[0]), inputs.len());
        let unit = (0..count * width).map(|at| if at / width == at % width { one } else { zero });
        let first: Vec<_> = step.operands.iter().copied().chain(unit).collect();

        // Here it is the later slope that may be 0 where the earlier one is infinite.
        let weigh = |build: &mut Builder, a, b| build.apply(Op::Weigh { either: true }, &[a, b], ty);
        let deferred = self.deferred.take();
        self.build.open(false);
        let held = self.build.parameters_like(&first);
        let (state, slopes) = held.split_at(seeds.len());
        self.spread(&body.parameters, state);
        let (steps, mut next) = self.build.replay(body, state);
        let again = next.pop().expect("a round says whether to go on");
        for &result in &carried {
            let mut by = self.sweep(&steps, &[next[result]], &[Some(one)]);
            let by_state: Vec<_> = carried.iter().map(|&at| by.remove(&state[at]).unwrap_or(zero)).collect();
            for (column, input) in inputs.iter().enumerate() {
                let through = by_state.iter().zip(slopes[column..].iter().step_by(width));
                let terms: Vec<_> = through.map(|(&now, &before)| weigh(self.build, now, before)).collect();
                next.push(self.build.total(terms.into_iter().chain(by.get(input).copied())));
            }
        }
        let last = self.build.close_loop(&first, &next, again, Adjoints::new()).0;
        self.deferred = deferred;

        let mut adjoints = Adjoints::new();
        for (seed, slopes) in carried.iter().map(|&at| seeds[at]).zip(last[seeds.len()..].chunks(width)) {
            for (&input, &slope) in inputs.iter().zip(slopes) {
                let adjoint = weigh(self.build, seed.unwrap_or(zero), slope);
                self.build.add_to(&mut adjoints, input, adjoint);
            }
        }
        Some((body.parameters.iter().map(|parameter| adjoints.remove(parameter)).collect(), adjoints))
    }

    fn last_first(&mut self, step: &Step, seeds: &[Option<Value>]) -> (Vec<Option<Value>>, Adjoints) {
        let body = &step.blocks[0];
        let changing = self.changing(&body.parameters);
        let spread_out = |adjoints: &[Value]| {
            let mut all = vec![None; seeds.len()];
            changing.iter().zip(adjoints).for_each(|(&position, &adjoint)| all[position] = Some(adjoint));
            all
        };
        let gathered = |build: &mut Builder, all: &[Option<Value>]| -> Vec<Value> {
            changing.iter().map(|&at| all[at].unwrap_or_else(|| build.zero(build.ty(body.parameters[at])))).collect()
        };
        let rounds = self.build.count_rounds(step);
        let digit = self.build.bits_in_a_digit(rounds);
        let start = [&[self.build.integer(0)], &step.operands[..]].concat();
        let first = [vec![rounds], gathered(self.build, seeds), start.repeat(CHECKPOINTS as usize)].concat();

        self.build.open(false);
        let held = self.build.parameters_like(&first);
        let (after, checkpoints) = held[1..].split_at(changing.len());
        let target = self.build.binary_with(Binary::Subtract, held[0], 1.0);
        let reached = self.build.reach(body, &start, checkpoints, (target, digit));
        let (state, checkpoints) = reached[1..].split_at(seeds.len());
        let state: Vec<_> = state.iter().map(|&value| self.build.alias(value)).collect();
        let (before, adjoints, _) = self.round(body, &state, &spread_out(after));
        let next = [&[target], &gathered(self.build, &before)[..], checkpoints].concat();
        let again = self.build.binary_with(Binary::Greater, target, 0.0);
        let (last, adjoints) = self.build.close_loop(&first, &next, again, adjoints);
        (spread_out(&last[1..]), adjoints)
    }
}

/// A *mark* is a number of rounds, followed by the loop's values after so many.
impl Builder<'_> {
    /// The mark one round on, and whether the loop goes on from there.
    fn advance(&mut self, body: &Block, mark: &[Value]) -> (Vec<Value>, Value) {
        let mut next = self.replay(body, &mark[1..]).1;
        let again = next.pop().expect("a round says whether to go on");
        next.insert(0, self.binary_with(Binary::Add, mark[0], 1.0));
        (next, again)
    }

    fn count_rounds(&mut self, step: &Step) -> Value {
        let start = [&[self.integer(0)], &step.operands[..]].concat();
        self.repeat(&start, |this, mark| this.advance(&step.blocks[0], &mark))[0]
    }

    /// The logarithm of r.
    fn bits_in_a_digit(&mut self, rounds: Value) -> Value {
        let limits = (1..).map(|bits| 1_u32 << (bits * (CHECKPOINTS + 1))).take_while(|&limit| limit < MOST_ROUNDS);
        limits.fold(self.integer(1), |bits, limit| {
            let longer = self.binary_with(Binary::Greater, rounds, limit.into());
            let more = self.convert(longer, Type::Integer);
            self.add(bits, more)
        })
    }

    fn select_all(&mut self, condition: Value, then: &[Value], otherwise: &[Value]) -> Vec<Value> {
        then.iter().zip(otherwise).map(|(&then, &otherwise)| self.select(condition, then, otherwise)).collect()
    }

    /// The mark after `target` rounds, followed by the checkpoints as they are then.
    fn reach(
        &mut self,
        body: &Block,
        start: &[Value],
        checkpoints: &[Value],
        (target, digit): (Value, Value),
    ) -> Vec<Value> {
        let mut nearest = start.to_vec();
        for checkpoint in checkpoints.chunks(start.len()) {
            let usable = self.binary(Binary::LessEqual, checkpoint[0], target);
            let nearer = self.binary(Binary::Greater, checkpoint[0], nearest[0]);
            let better = self.and(usable, nearer);
            nearest = self.select_all(better, checkpoint, &nearest);
        }
        let stop = |level: u32| {
            let shift = self.binary_with(Binary::Multiply, digit, level.into());
            let high = self.binary(Binary::ShiftRight, target, shift);
            self.binary(Binary::ShiftLeft, high, shift)
        };
        let stops: Vec<_> = (1..=CHECKPOINTS).map(stop).collect();
        let (short, first) = (self.binary(Binary::Less, nearest[0], target), [&nearest, checkpoints].concat());
        self.when(short, first.clone(), |this| {
            this.repeat(&first, |this, held| {
                let (mark, checkpoints) = held.split_at(start.len());
                let mark = this.advance(body, mark).0;
                let mut next = mark.clone();
                for (checkpoint, &stop) in checkpoints.chunks(start.len()).zip(&stops) {
                    let arrived = this.binary(Binary::Equal, mark[0], stop);
                    next.extend(this.select_all(arrived, &mark, checkpoint));
                }
                (next, this.binary(Binary::Less, mark[0], target))
            })
        })
    }
}
