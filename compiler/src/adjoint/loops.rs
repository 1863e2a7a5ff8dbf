//! Goes back through a procedure's loop, of any length, in a fixed amount of memory.
//!
//! The loop is run once to count its rounds. Then each round, from the last, is reached from the nearest of [`SLOTS`]
//! checkpoints, which are placed on the way by the binomial rule that the runtime uses for steps. A thousand rounds are
//! each run about four times more.

use super::storage::Copies;
use super::tree::{Node, forward};
use super::{Code, Reverser, Variable, Variables};
use crate::deep;
use crate::program::{
    Access, Binary, BuiltIn, ExpressionId, ExpressionKind, LocalId, Number, Place, PlaceRoot, Statement, StatementKind,
    Type, Writer, walk,
};

/// How many checkpoints a loop has.
const SLOTS: u32 = 8;

/// The most statements that a loop may come to when it is written out.
const MOST_WRITTEN_OUT: usize = 256;

/// Whether a loop is better written out, which takes no more checkpoints and needs no steering.
pub(super) fn is_short(out: &Writer, round: &[Node], rounds: usize) -> bool {
    let statements = walk::statements(&forward(out, round)).len();
    rounds <= SLOTS as usize && rounds * statements <= MOST_WRITTEN_OUT && is_plain(round)
}

/// Whether some code holds nothing that grows when it is reversed.
fn is_plain(nodes: &[Node]) -> bool {
    nodes.iter().all(|node| match node {
        Node::If { branches, otherwise } => {
            branches.iter().map(|branch| &branch.1).chain([otherwise]).all(|block| deep(|| is_plain(block)))
        }
        _ => matches!(node, Node::Plain(_)),
    })
}

/// The locals that steer the way back.
#[derive(Clone, Copy)]
struct Schedule {
    /// The rounds that are still to be reversed.
    left: LocalId,
    /// The latest slot that is in use.
    top: LocalId,
    /// The round before which each slot was saved.
    rounds: LocalId,
}

impl Reverser<'_> {
    pub(super) fn repeat(
        &mut self,
        condition: ExpressionId,
        round: &[Node],
        next: usize,
        useful: &mut Variables,
    ) -> Code {
        let (between, span) = (self.useful_between_rounds(round, useful.clone()), self.out.span);
        let mut code = self.widen(useful, &between);
        let mut back = self.block(round, useful)?;
        back.extend(self.widen(useful, &between));
        self.out.span = span;
        let (mut needed, back) = (self.read_by(&back, useful), self.out.block(back));

        let left = self.out.counter("rounds", 0, &mut code);
        let [mut body, next] = [&round[..next], &round[next..]].map(|nodes| forward(&self.out, nodes));
        let counting = |this: &mut Self, body: &[Statement], live: &mut Variables| {
            let kind = StatementKind::Loop { condition, body: body.to_vec(), next: next.clone() };
            let whole = [this.out.statement(kind)];
            this.effects.prune(&mut this.out, &whole, live)
        };
        let again = counting(self, &body, &mut needed);
        body.push(self.out.increment(left, 1));
        let count = counting(self, &body, &mut Variables::from([Variable::Local(left)]));
        let (count, restore) = self.undoable(count);
        code.push(self.out.block([count, restore].concat()));

        let is_left = self.out.with_constant(left, Binary::Greater, 0);
        let done = self.out.increment(left, -1);
        match again.into_iter().next() {
            Some(mut again) => {
                let round = again.kind.blocks_mut().into_iter().flat_map(std::mem::take).collect();
                code.extend(self.replay_rounds(round, [back, done], is_left, left));
            }
            None => code.push(self.out.repeat(is_left, vec![back, done])),
        }
        Ok(code)
    }

    /// Runs `back` on the state before each round.
    fn replay_rounds(
        &mut self,
        round: Vec<Statement>,
        back: [Statement; 2],
        is_left: ExpressionId,
        left: LocalId,
    ) -> Vec<Statement> {
        let (written, mut code) = (self.visible_writes(&round), Vec::new());
        let slots: Vec<Copies> = (0..SLOTS).map(|_| self.reserve(&written, &mut code)).collect();
        let (top, rounds) =
            (self.out.counter("top", 0, &mut code), self.out.zero(Type::Vector(Number::Integer, SLOTS)));
        let schedule = Schedule { left, top, rounds: self.out.declare("saved", rounds, &mut code) };
        code.extend(self.save(&slots[0]));

        let mut turn = vec![self.in_top_slot(top, &slots, Self::restore)];
        turn.extend(self.reach_last_round(schedule, round, &slots));
        turn.extend(back);
        let (saved, left) = (self.top_round(schedule), self.out.local(left));
        let saved = self.out.read(&saved, self.out.locals[schedule.rounds].ty);
        let (is_spent, pop) = (self.out.binary(saved, Binary::Equal, left), self.out.increment(top, -1));
        turn.push(self.out.when(is_spent, vec![pop]));
        code.push(self.out.repeat(is_left, turn));
        code
    }

    /// Goes from the top slot to the start of the last round that is left, filling slots on the way.
    fn reach_last_round(&mut self, schedule: Schedule, round: Vec<Statement>, slots: &[Copies]) -> Vec<Statement> {
        let (saved, mut code) = (self.top_round(schedule), Vec::new());
        let first = self.out.read(&saved, self.out.locals[schedule.rounds].ty);
        let [now, stop] = ["now", "stop"].map(|name| self.out.declare(name, first, &mut code));
        let [now_value, stop_value] = [now, stop].map(|local| self.out.local(local));

        let note = self.out.statement(StatementKind::Assign { place: saved, operator: None, value: now_value });
        let push = vec![self.out.increment(schedule.top, 1), note, self.in_top_slot(schedule.top, slots, Self::save)];
        let has_moved = self.out.binary(now_value, Binary::Greater, first);
        let mut at_stop = vec![self.out.when(has_moved, push)];
        let stride = self.stride(schedule, now, &mut at_stop);
        let next_stop = self.out.binary(now_value, Binary::Add, stride);
        at_stop.push(self.out.assign(PlaceRoot::Local(stop), next_stop));

        let is_stop = self.out.binary(now_value, Binary::Equal, stop_value);
        let body = vec![self.out.when(is_stop, at_stop), self.out.block(round), self.out.increment(now, 1)];
        let last = self.out.with_constant(schedule.left, Binary::Subtract, 1);
        let is_short = self.out.binary(now_value, Binary::Less, last);
        code.push(self.out.repeat(is_short, body));
        code
    }

    /// How far to go from a checkpoint before the next. With `c` slots, this one included, and no round run more than `t`
    /// times, `reach(c, t) = (c + t)! / (c! t!)` rounds can be reversed. For the least `t` that suffices, the stride is
    /// `min(reach(c, t - 1), length - reach(c - 1, t - 1))`.
    fn stride(
        &mut self,
        Schedule { left, top, .. }: Schedule,
        now: LocalId,
        code: &mut Vec<Statement>,
    ) -> ExpressionId {
        use Binary::{Add, Divide, Greater, Less, Multiply, Subtract};
        let out = &mut self.out;
        let [reach, times] = [("reach", 1), ("times", 0)].map(|(name, first)| out.counter(name, first, code));
        let [left, top, now, reached, timed] = [left, top, now, reach, times].map(|local| out.local(local));
        let (all, one) = (out.integer(SLOTS as i32), out.integer(1));
        let (length, slots) = (out.binary(left, Subtract, now), out.binary(all, Subtract, top));
        let (more, sum) = (out.binary(timed, Add, one), out.binary(slots, Add, timed));
        let above = out.binary(sum, Add, one);
        let [further, with_fewer] = [(above, more), (slots, sum)].map(|(above, below)| {
            let product = out.binary(reached, Multiply, above);
            out.binary(product, Divide, below)
        });
        let (has_choice, falls_short) = (out.binary(slots, Greater, one), out.binary(further, Less, length));
        let goes_on = out.push(ExpressionKind::And(has_choice, falls_short), Type::Bool);
        let body = vec![out.assign(PlaceRoot::Local(reach), further), out.increment(times, 1)];
        code.push(out.repeat(goes_on, body));
        let [rest, all_but_one] = [with_fewer, one].map(|kept| out.binary(length, Subtract, kept));
        let then = out.push(ExpressionKind::BuiltIn(BuiltIn::Min, vec![reached, rest]), Type::Integer);
        out.push(ExpressionKind::Choose { condition: has_choice, then, otherwise: all_but_one }, Type::Integer)
    }

    fn top_round(&mut self, Schedule { top, rounds, .. }: Schedule) -> Place {
        let path = vec![Access::Element { index: self.out.local(top), count: SLOTS, stride: 1 }];
        Place { root: PlaceRoot::Local(rounds), path, ty: Type::Integer, span: self.out.span }
    }

    fn in_top_slot(
        &mut self,
        top: LocalId,
        slots: &[Copies],
        act: fn(&mut Self, &Copies) -> Vec<Statement>,
    ) -> Statement {
        let branch = |(slot, copies)| (self.out.with_constant(top, Binary::Equal, slot), act(self, copies));
        let mut branches: Vec<_> = (0..).zip(slots).map(branch).collect();
        let otherwise = branches.pop().map(|last| last.1).unwrap_or_default();
        self.out.statement(StatementKind::If { branches, otherwise })
    }
}
