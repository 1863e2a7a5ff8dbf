//! Writes out several substeps, or several steps, where they then fuse or chain into a single pass over memory.

use super::absorb::absorb;
use super::chain::{MOST_WORK, work};
use super::combined;
use crate::deep;
use crate::flow::{Binary, Block, Entry, Flow, Frame, Kind, Loop, Needs, Rebuilder, Rounds, Statement, Value};
use crate::settings::{Optimisation, Settings};

const MOST_COPIES: u32 = 8;
/// Work on no more rows than this is bound by its latency, which writing it out does not shorten.
const MOST_SMALL_ROWS: u32 = 1024;

pub(crate) fn make_macro_steps(flow: &mut Flow, settings: &Settings) {
    let step = flow.take(Entry::Step);
    let plain = plain_passes(flow, settings, &step);
    let macro_step = (2..=MOST_COPIES).rev().find_map(|steps| {
        let written_out = Rebuilder::repeat(flow, plain.as_ref()?, steps);
        collapses(flow, settings, written_out.clone()).then_some((Entry::MacroStep(steps), written_out))
    });
    flow.routines.extend(macro_step);
    flow.routines.insert(Entry::Step, step);
}

pub(crate) fn write_out_substeps(flow: &mut Flow, settings: &Settings) {
    flow.transform(|flow, mut block| match write_out_loops(flow, settings, &mut block.statements) {
        true => Rebuilder::repeat(flow, &block, 1),
        false => block,
    });
}

/// Says whether it found any loop to write out.
fn write_out_loops(flow: &mut Flow, settings: &Settings, statements: &mut Vec<Statement>) -> bool {
    let mut found = false;
    for mut statement in std::mem::take(statements) {
        if matches!(statement, Statement::If { .. } | Statement::Loop(_)) {
            for inner in statement.children_mut() {
                found |= deep(|| write_out_loops(flow, settings, inner));
            }
        }
        match Substeps::of(&statement).and_then(|substeps| substeps.written_out(flow, settings)) {
            Some(block) => {
                statements.extend(block);
                found = true;
            }
            None => statements.push(statement),
        }
    }
    found
}

/// `block` with all that touches its table in passes, if copies of it may then collapse.
fn plain_passes(flow: &mut Flow, settings: &Settings, block: &Block) -> Option<Block> {
    let absorbed = (work(&block.statements) <= MOST_WORK).then(|| absorb(flow, block))?;
    may_collapse(settings, &absorbed).then_some(absorbed)
}

/// Whether the only parallel work in `block` is a little, in plain passes over one large table.
fn may_collapse(settings: &Settings, block: &Block) -> bool {
    let tables: Vec<_> = block
        .statements
        .iter()
        .filter(|statement| statement.is_parallel())
        .map(|statement| match statement {
            Statement::Pass(pass) if settings.tiles.is_some_and(|tiles| tiles.is_slow(pass)) => None,
            Statement::Pass(pass) if pass.most > MOST_SMALL_ROWS && !pass.resizes() => pass.table,
            _ => None,
        })
        .collect();
    settings.allows(Optimisation::MergeSteps)
        && tables.first().is_some_and(|first| first.is_some() && tables.iter().all(|table| table == first))
        && work(&block.statements) <= MOST_WORK
}

/// Whether combining `block` leaves one pass or chain of modest size.
fn collapses(flow: &mut Flow, settings: &Settings, block: Block) -> bool {
    let block = combined(flow, settings, block);
    let parallel: Vec<&Statement> = block.statements.iter().filter(|statement| statement.is_parallel()).collect();
    matches!(parallel[..], [only] if work(std::slice::from_ref(only)) <= MOST_WORK)
}

/// A loop that counts between constants.
struct Substeps<'a> {
    repeated: &'a Loop,
    counter: Value,
    from: u32,
    count: u32,
}

impl<'a> Substeps<'a> {
    fn of(statement: &'a Statement) -> Option<Self> {
        let Statement::Loop(repeated @ Loop { rounds: Rounds::Counted { counter, from, to }, .. }) = statement else {
            return None;
        };
        let from = from.constant()?;
        Some(Substeps { repeated, counter: *counter, from, count: to.constant()?.wrapping_sub(from) })
    }

    fn written_out(&self, flow: &mut Flow, settings: &Settings) -> Option<Vec<Statement>> {
        let repeated = &Loop { body: plain_passes(flow, settings, &self.repeated.body)?, ..self.repeated.clone() };
        Substeps { repeated, ..*self }.collapsed(flow, settings)
    }

    fn collapsed(&self, flow: &mut Flow, settings: &Settings) -> Option<Vec<Statement>> {
        let most = (2..=MOST_COPIES.min(self.count)).rev().find(|copies| {
            let mut rebuilder = Rebuilder::new(flow);
            let results = self.copy(&mut rebuilder, self.counter, *copies, self.repeated.parameters.clone());
            let block = rebuilder.builder.finish(results);
            collapses(flow, settings, block)
        })?;
        // As few rounds as the most copies allow, and then as evenly filled as may be.
        let copies = self.count.div_ceil(self.count.div_ceil(most));
        let (rounds, mut rebuilder) = (self.count / copies, Rebuilder::new(flow));
        let mut values = self.repeated.initial.clone();
        let looped = if rounds > 1 { rounds * copies } else { 0 };
        if looped > 0 {
            values = self.outer_loop(&mut rebuilder, rounds, copies);
        }
        let first = Value::Constant(Kind::Integer, self.from.wrapping_add(looped));
        let values = self.copy(&mut rebuilder, first, self.count - looped, values);
        let Block { mut statements, results } = rebuilder.builder.finish(values);
        let renames = self.repeated.results.iter().zip(results);
        statements.extend(renames.map(|(name, value)| Statement::alias(*name, value)));
        Some(statements)
    }

    fn outer_loop(&self, rebuilder: &mut Rebuilder, rounds: u32, copies: u32) -> Vec<Value> {
        let (integer, initial) = (|word| Value::Constant(Kind::Integer, word), self.repeated.initial.clone());
        rebuilder.builder.open(Frame::Loop { writes: None });
        let counter = rebuilder.builder.binder(Kind::Integer);
        let parameters: Vec<Value> = initial.iter().map(|value| rebuilder.builder.binder(value.kind())).collect();
        let done = rebuilder.builder.binary(Binary::Multiply, counter, integer(copies));
        let first = rebuilder.builder.binary(Binary::Add, done, integer(self.from));
        let values = self.copy(rebuilder, first, copies, parameters.clone());
        let body = rebuilder.builder.close(values).0;
        let results: Vec<Value> = initial.iter().map(|value| rebuilder.builder.flow.name(value.kind())).collect();
        let rounds = Rounds::Counted { counter, from: Value::ZERO, to: integer(rounds) };
        let repeated = Loop { rounds, parameters, initial, body, results: results.clone() };
        rebuilder.builder.push(Statement::Loop(repeated), Needs::default());
        results
    }

    /// Writes out `copies` rounds, counting from `first`.
    fn copy(&self, rebuilder: &mut Rebuilder, first: Value, copies: u32, initial: Vec<Value>) -> Vec<Value> {
        (0..copies).fold(initial, |values, copy| {
            let counter = rebuilder.builder.binary(Binary::Add, first, Value::Constant(Kind::Integer, copy));
            rebuilder.rename(&[self.counter], &[counter]);
            rebuilder.rename(&self.repeated.parameters, &values);
            rebuilder.block(&self.repeated.body)
        })
    }
}
