//! Brings statements that could be joined next to one another, by moving what lies between them before or after.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use crate::deep;
use crate::flow::{Effects, Flow, Statement, Value, free_values};

/// What may be joined, and how.
pub(super) trait Joiner {
    fn wants(&self, statement: &Statement) -> bool;

    /// Makes `first` do the work of `second` as well, or else says why not. `second` uses none of `first`'s results.
    fn join(&self, flow: &Flow, first: &mut Statement, second: &mut Statement) -> Result<(), String>;

    /// How many of the wanted statements before it a statement may try to join, the nearest first.
    fn reach(&self) -> usize {
        1
    }

    /// Hears why `second` stays by itself.
    fn refuse(&self, _second: &mut Statement, _reason: String) {}
}

/// What a run of statements does and names.
#[derive(Default)]
struct Footprint {
    effects: Effects,
    names: FxHashSet<Value>,
}

impl Footprint {
    fn add(&mut self, statement: &Statement, effects: Effects) {
        self.effects.extend(effects);
        self.names.extend(statement.outputs());
    }

    fn gives(&self, uses: &[Value]) -> bool {
        uses.iter().any(|value| self.names.contains(value))
    }

    fn holds_back(&self, effects: &Effects, uses: &[Value]) -> bool {
        self.effects.conflict(effects) || self.gives(uses)
    }
}

/// A statement that later ones may join, and those that had to stay after it.
struct Gathering {
    first: Statement,
    joined: Footprint,
    after: Vec<Statement>,
    waiting: Footprint,
}

impl Gathering {
    fn holds_back(&self, effects: &Effects, uses: &[Value]) -> bool {
        self.waiting.holds_back(effects, uses) || self.joined.holds_back(effects, uses)
    }

    fn finish(self, done: &mut Vec<Statement>) {
        done.push(self.first);
        done.extend(self.after);
    }
}

/// What a statement or a block does, and the values that it takes from outside.
#[derive(Default)]
struct Summary {
    effects: Effects,
    uses: Vec<Value>,
}

/// Joins what it can in `statements`, and in every block inside them.
pub(super) fn gather(flow: &Flow, joiner: &impl Joiner, statements: &mut Vec<Statement>) {
    if statements.iter().any(|statement| statement.contains(&|inner| joiner.wants(inner))) {
        gather_block(flow, joiner, statements);
    }
}

fn gather_block(flow: &Flow, joiner: &impl Joiner, statements: &mut Vec<Statement>) -> Summary {
    let (mut open, mut whole, mut seen) = (VecDeque::new(), Summary::default(), FxHashSet::default());
    for mut statement in std::mem::take(statements) {
        let summary = summarise(flow, joiner, &mut statement);
        whole.effects.extend(summary.effects.clone());
        whole.uses.extend(summary.uses.iter().filter(|value| seen.insert(**value)));
        seen.extend(statement.outputs());
        if joiner.wants(&statement) {
            join(flow, joiner, statement, summary, &mut open, statements);
        } else {
            move_aside(statement, summary, &mut open, statements);
        }
    }
    open.into_iter().for_each(|gathering| gathering.finish(statements));
    for inner in statements.iter_mut().filter(|statement| !is_control(statement)).flat_map(Statement::children_mut) {
        deep(|| gather(flow, joiner, inner));
    }
    whole
}

/// These are never joined, so what they hold is gathered first and summed up once, however deeply they nest.
fn is_control(statement: &Statement) -> bool {
    matches!(statement, Statement::If { .. } | Statement::Loop(_))
}

fn summarise(flow: &Flow, joiner: &impl Joiner, statement: &mut Statement) -> Summary {
    if !is_control(statement) {
        let alone = std::slice::from_ref(&*statement);
        return Summary { effects: Effects::of(flow, alone), uses: free_values(alone) };
    }
    let (mut whole, mut own) = (Summary::default(), FxHashSet::from_iter(statement.binders()));
    for inner in statement.children_mut() {
        let Summary { effects, uses } = deep(|| gather_block(flow, joiner, inner));
        whole.effects.extend(effects);
        whole.uses.extend(uses);
        own.extend(inner.iter().flat_map(Statement::outputs));
    }
    whole.uses.extend(statement.operands());
    whole.uses.retain(|value| value.constant().is_none() && own.insert(*value));
    whole
}

/// Puts a statement that is not wanted before the last gathering, if it can go there. An operation goes further, since a
/// wanted statement that uses it can go no further than it has.
fn move_aside(
    next: Statement,
    Summary { effects, uses }: Summary,
    open: &mut VecDeque<Gathering>,
    done: &mut Vec<Statement>,
) {
    let reach = if matches!(next, Statement::Let(..)) { open.len() } else { 1 };
    let passed = open.iter().rev().take(reach).take_while(|gathering| !gathering.holds_back(&effects, &uses)).count();
    match open.iter_mut().nth_back(passed) {
        Some(gathering) => {
            gathering.waiting.add(&next, effects);
            gathering.after.push(next);
        }
        None => done.push(next),
    }
}

/// Joins a statement to the nearest gathering that it can reach and that takes it, or else begins another.
fn join(
    flow: &Flow,
    joiner: &impl Joiner,
    mut next: Statement,
    Summary { effects, uses }: Summary,
    open: &mut VecDeque<Gathering>,
    done: &mut Vec<Statement>,
) {
    let (outputs, mut reason) = (Vec::from_iter(next.outputs().into_iter().copied()), None);
    for gathering in open.iter_mut().rev() {
        let outcome = match gathering.waiting.holds_back(&effects, &uses) || gathering.joined.gives(&uses) {
            true => Err("it needs what the pass before it leads to".to_owned()),
            false => joiner.join(flow, &mut gathering.first, &mut next),
        };
        let Err(refusal) = outcome else {
            gathering.joined.names.extend(outputs);
            return gathering.joined.effects.extend(effects);
        };
        reason.get_or_insert(refusal);
        if gathering.holds_back(&effects, &uses) {
            break;
        }
    }
    reason.into_iter().for_each(|reason| joiner.refuse(&mut next, reason));
    if open.len() == joiner.reach() {
        open.pop_front().into_iter().for_each(|farthest| farthest.finish(done));
    }
    let mut joined = Footprint::default();
    joined.add(&next, effects);
    open.push_back(Gathering { first: next, joined, after: vec![], waiting: Footprint::default() });
}
