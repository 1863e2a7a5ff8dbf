//! Takes the rounds of a loop two at a time, where each is one light pass that combines a few rows picked by their
//! numbers, as in a scan, a sorting network or a Fourier transform. A pair makes one trip to memory.

use rustc_hash::FxHashMap;

use super::chain::work;
use super::compose::{compose, is_plain, rows_read};
use crate::fault::Cause;
use crate::flow::{
    Binary, Block, Each, Effects, Flow, Kind, Location, Loop, Op, Rounds, Statement, Value, Writer, definitions, int,
    remove_dead, rename, silence, substitute,
};

/// The most rows that a row may combine, each of which a pair computes for itself.
const MOST_ROWS_READ: usize = 2;
const MOST_WORK: usize = 80;

/// Statements that do what the loop does, if its rounds can be paired.
pub(super) fn pair_rounds(flow: &mut Flow, repeated: &Loop) -> Option<Vec<Statement>> {
    let (passes, scalars): (Vec<_>, Vec<_>) =
        repeated.body.statements.iter().cloned().partition(Statement::is_parallel);
    let [Statement::Pass(pass)] = &passes[..] else { return None };
    if !suits(pass) || !only_count(flow, &scalars) {
        return None;
    }
    let rounds = Pairing { repeated, scalars, pass };
    let (mut statements, values) = match repeated.rounds {
        Rounds::Counted { from, to, .. } => rounds.counted(flow, from.constant()?, to.constant()?)?,
        Rounds::While { .. } => rounds.tested(flow)?,
    };
    statements.extend(repeated.results.iter().zip(values).map(|(name, value)| Statement::alias(*name, value)));
    Some(statements)
}

fn suits(pass: &Each) -> bool {
    let (rows, known) = (rows_read(pass, pass), definitions(&pass.body));
    let is_other = |row: &Value| *row != pass.row && !matches!(known.get(row), Some(Op::Shift { .. }));
    let mut picking = Block { statements: pass.body.clone(), results: rows.iter().copied().collect() };
    remove_dead(&mut picking);
    let loads = |inner: &Statement| matches!(inner, Statement::Let(_, Op::Load(..)));
    is_plain(pass)
        && pass.folds.is_empty()
        && rows.iter().any(is_other)
        && rows.len() <= MOST_ROWS_READ
        && work(&pass.body) <= MOST_WORK
        && !picking.statements.iter().any(|statement| statement.contains(&loads))
}

/// Whether `scalars` may run ahead of the passes: they write nothing, load nothing, and fault only if the loop is
/// endless.
fn only_count(flow: &Flow, scalars: &[Statement]) -> bool {
    let is_endless = |site: u32| matches!(flow.sites[site as usize - 1].cause, Cause::EndlessLoop);
    let does_more = |inner: &Statement| match inner {
        Statement::Let(..) | Statement::If { .. } => false,
        Statement::Check { site, .. } => !site.constant().is_some_and(is_endless),
        _ => true,
    };
    !scalars.iter().any(|statement| statement.contains(&does_more))
        && Effects::of(flow, scalars).reads.iter().all(|place| matches!(place, Location::Slot(_)))
}

struct Pairing<'a> {
    repeated: &'a Loop,
    scalars: Vec<Statement>,
    pass: &'a Each,
}

/// A copy of one round, whose scalar code has been written.
struct Round {
    pass: Each,
    next: Vec<Value>,
    again: Value,
}

impl Pairing<'_> {
    /// Writes the scalar code of a round that begins with `values`, and is number `count` if the loop counts.
    fn round(&self, writer: &mut Writer, values: &[Value], count: Value) -> Round {
        let mut copy = [&self.scalars[..], &[Statement::Pass(self.pass.clone())]].concat();
        let mut names = rename(writer.flow, &mut copy);
        let mut given: FxHashMap<_, _> = self.repeated.parameters.iter().copied().zip(values.iter().copied()).collect();
        let again = match self.repeated.rounds {
            Rounds::Counted { counter, .. } => {
                given.insert(counter, count);
                Value::TRUE
            }
            Rounds::While { again } => again,
        };
        substitute(&mut copy, &given);
        names.extend(given);
        let Some(Statement::Pass(pass)) = copy.pop() else { unreachable!("it was put last") };
        writer.statements.append(&mut copy);
        let named = |value: &Value| *names.get(value).unwrap_or(value);
        Round { pass, next: self.repeated.body.results.iter().map(named).collect(), again: named(&again) }
    }

    /// Writes a whole round, and gives the values after it.
    fn single(&self, writer: &mut Writer, values: &[Value], count: Value) -> Vec<Value> {
        let Round { pass, next, .. } = self.round(writer, values, count);
        writer.statements.push(Statement::Pass(pass));
        next
    }

    /// Writes two whole rounds, and gives the second.
    fn double(&self, writer: &mut Writer, values: &[Value], count: Value) -> Option<Round> {
        let (first, following) = (self.round(writer, values, count), writer.add(count, int(1)));
        let second = self.round(writer, &first.next, following);
        writer.statements.push(Statement::Pass(compose(writer.flow, &first.pass, &second.pass)?));
        Some(second)
    }

    /// Whether a round that began with `values` would be followed by another.
    fn look_ahead(&self, writer: &mut Writer, values: &[Value]) -> Value {
        let mut scalars = Vec::new();
        let again = self.round(&mut Writer::new(writer.flow, &mut scalars), values, Value::ZERO).again;
        silence(&mut scalars);
        writer.statements.append(&mut scalars);
        again
    }

    fn counted(&self, flow: &mut Flow, from: u32, to: u32) -> Option<(Vec<Statement>, Vec<Value>)> {
        let (count, initial) = (to.wrapping_sub(from), self.repeated.initial.clone());
        let (counter, parameters, mut results) = (flow.name(Kind::Integer), like(flow, &initial), like(flow, &initial));
        let mut body = Block::default();
        let mut writer = Writer::new(flow, &mut body.statements);
        let done = writer.add(counter, counter);
        let first = writer.add(int(from), done);
        body.results = self.double(&mut writer, &parameters, first)?.next;
        let rounds = Rounds::Counted { counter, from: Value::ZERO, to: int(count / 2) };
        let mut statements =
            vec![Statement::Loop(Loop { rounds, parameters, initial, body, results: results.clone() })];
        if count % 2 == 1 {
            results = self.single(&mut Writer::new(flow, &mut statements), &results, int(to.wrapping_sub(1)));
        }
        Some((statements, results))
    }

    /// Pairs for as long as two rounds are to come, and then the one that may be left.
    fn tested(&self, flow: &mut Flow) -> Option<(Vec<Statement>, Vec<Value>)> {
        // The last of these says whether a round is to come.
        let initial = [&self.repeated.initial[..], &[Value::TRUE]].concat();
        let [parameters, looped, paired, results] = [(); 4].map(|()| like(flow, &initial));
        let (mut statements, mut body, mut last) = (Vec::new(), Block::default(), Block::default());
        let mut writer = Writer::new(flow, &mut body.statements);
        let Round { next, again: one_more, .. } = self.double(&mut writer, &parameters, Value::ZERO)?;
        let two_more = self.look_ahead(&mut writer, &next);
        let rounds = Rounds::While { again: writer.binary(Binary::And, one_more, two_more) };
        body.results = [next, vec![one_more]].concat();
        let pairs =
            Statement::Loop(Loop { rounds, parameters, initial: initial.clone(), body, results: looped.clone() });
        let condition = self.look_ahead(&mut Writer::new(flow, &mut statements), &initial);
        let unchanged = |results: &[Value]| Block { statements: vec![], results: results.to_vec() };
        let then = Block { statements: vec![pairs], results: looped };
        statements.push(Statement::If { condition, then, otherwise: unchanged(&initial), results: paired.clone() });
        last.results = self.single(&mut Writer::new(flow, &mut last.statements), &paired, Value::ZERO);
        last.results.push(Value::FALSE);
        let condition = paired[paired.len() - 1];
        statements.push(Statement::If {
            condition,
            then: last,
            otherwise: unchanged(&paired),
            results: results.clone(),
        });
        Some((statements, results))
    }
}

/// New names, of the kinds of `values`.
fn like(flow: &mut Flow, values: &[Value]) -> Vec<Value> {
    values.iter().map(|value| flow.name(value.kind())).collect()
}
