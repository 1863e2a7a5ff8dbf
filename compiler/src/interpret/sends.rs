//! Sending to another row, and the order in which what is sent arrives.

use std::collections::BTreeMap;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::fold::RUN;
use super::numbers::Kind;
use super::{Machine, Outcome, walk};
use crate::fault::Cause;
use crate::program::{Binary, ColumnId, ExpressionId, Statement, StatementKind};

/// What a row loop has sent so far.
#[derive(Default)]
pub(super) struct Outbox {
    /// A number for each statement of the loop, by its address, since those of a derivative share their expressions.
    /// They rise in the order of the source, except that a `for`'s last clause follows its body.
    numbers: FxHashMap<usize, u32>,
    /// Where the running row is: its batch, and then the number and the round of each loop that it is in.
    moment: Vec<u32>,
    /// By the moment and the number of the statement, which is the order in which they arrive.
    sent: BTreeMap<Vec<u32>, Sent>,
}

/// What one statement sent in one round.
struct Sent {
    column: ColumnId,
    kind: Kind,
    span: Span,
    /// In the order of the rows that sent them.
    messages: Vec<Message>,
}

struct Message {
    target: u32,
    /// Where its words go among the column's.
    first: usize,
    words: Vec<u32>,
}

impl Outbox {
    /// That of a row loop with this body, unless it never sends.
    pub fn new(body: &[Statement]) -> Option<Self> {
        walk::statements(body).iter().any(|statement| statement.kind.sends()).then(|| {
            let mut outbox = Outbox::default();
            outbox.number(body);
            outbox
        })
    }

    pub fn begin_row(&mut self, batch: u32) {
        self.moment.clear();
        self.moment.push(batch);
    }

    /// Notes that the loop `repeated` begins a round, or ends if there is none. A kernel's loops do not count.
    pub fn turn(&mut self, repeated: &Statement, round: Option<u32>) {
        let Some(&number) = self.numbers.get(&address(repeated)) else { return };
        if self.moment.len() > 1 && self.moment[self.moment.len() - 2] == number {
            self.moment.truncate(self.moment.len() - 2);
        }
        self.moment.extend(round.into_iter().flat_map(|round| [number, round]));
    }

    fn number(&mut self, block: &[Statement]) {
        for statement in block {
            let inner: Vec<&Vec<Statement>> = match &statement.kind {
                StatementKind::Loop { body, next, .. } => vec![body, next],
                StatementKind::If { branches, otherwise } => {
                    branches.iter().map(|branch| &branch.1).chain([otherwise]).collect()
                }
                _ => vec![],
            };
            self.numbers.insert(address(statement), self.numbers.len() as u32);
            inner.into_iter().for_each(|block| crate::deep(|| self.number(block)));
        }
    }
}

impl Machine<'_> {
    /// Sends `value` to the words of `column` from `first` on, in the row `target`.
    pub(super) fn send(
        &mut self,
        (column, target, first): (ColumnId, u32, usize),
        operator: Option<Binary>,
        value: ExpressionId,
        statement: &Statement,
    ) -> Outcome<()> {
        let (start, ty, span) = (self.stack.len(), self.program.expressions[value].ty, statement.span);
        self.push(value)?;
        self.trap_nan(ty, start, span)?;
        let kind = Kind::of(ty);
        if operator == Some(Binary::Subtract) {
            self.change_numbers(kind, start, |number| kind.negate(number));
        }
        let words = self.stack.split_off(start);
        let outbox = self.outbox().expect("only a row loop sends");
        let moment = [&outbox.moment[..], &[outbox.numbers[&address(statement)]]].concat();
        let sent = outbox.sent.entry(moment).or_insert(Sent { column, kind, span, messages: Vec::new() });
        sent.messages.push(Message { target, first, words });
        Ok(())
    }

    /// Adds to each row the sum of what each statement sent it in each round.
    pub(super) fn deliver(&mut self, outbox: Outbox) -> Outcome<()> {
        for Sent { column, kind, span, mut messages } in outbox.sent.into_values() {
            messages.sort_by_key(|message| message.target);
            for group in messages.chunk_by(|a, b| a.target == b.target) {
                let first = group.iter().map(|message| message.first).min().unwrap_or(0);
                let end = group.iter().map(|message| message.first + message.words.len()).max().unwrap_or(0);
                for word in (first..end).step_by(kind.width()) {
                    let total = add_in_runs(group.iter().map(|message| message.term(kind, word)).collect(), kind);
                    let (row, mut words) = (group[0].target as usize, [0; 2]);
                    (0..kind.width()).for_each(|part| words[part] = self.array(column, word + part)[row]);
                    let held = kind.read(&words);
                    kind.write(kind.add(held, total), &mut words);
                    (0..kind.width()).for_each(|part| self.array_mut(column, word + part)[row] = words[part]);
                    if self.options.trap_nan && held.is_finite() && !kind.read(&words).is_finite() {
                        return Err(self.fault(Cause::NotFinite, span));
                    }
                }
            }
        }
        Ok(())
    }
}

impl Message {
    /// What it adds to the number that starts at `word` of the column.
    fn term(&self, kind: Kind, word: usize) -> f64 {
        let at = word.checked_sub(self.first).filter(|&at| at < self.words.len());
        at.map_or(0.0, |at| kind.read(&self.words[at..]))
    }
}

fn address(statement: &Statement) -> usize {
    std::ptr::from_ref(statement).addr()
}

fn add_in_runs(mut terms: Vec<f64>, kind: Kind) -> f64 {
    while terms.len() > 1 {
        terms = terms.chunks(RUN).map(|run| run.iter().fold(0.0, |total, &term| kind.add(total, term))).collect();
    }
    terms[0]
}
