//! Schedules the branches and loops that hold passes, leaving them as little scalar code of their own as may be.

use super::{Scheduler, Sequence};
use crate::flow::{Binary, Block, Effects, Kind, Loop, Op, Rounds, SlotId, Statement, Unary, Value, free_values};
use crate::gpu::cost::is_large;
use crate::gpu::piece::{Node, Once, Task};
use crate::gpu::static_loops::once_if;

impl Scheduler<'_> {
    /// The scalar code at either end of an arm joins the scalar code outside it, under the arm's condition.
    pub(super) fn branch(&mut self, condition: Value, blocks: [Block; 2], results: &[Value], out: &mut Sequence) {
        if self.static_loops.known.contains(&condition) && blocks.iter().flat_map(|arm| &arm.statements).any(is_large) {
            return self.static_branch(condition, blocks, results, out);
        }
        let negated = self.flow.compute(Op::Unary(Unary::Not, condition), &mut out.scalars);
        let (mut regions, mut after) = (Vec::new(), Vec::new());
        for (block, taken) in blocks.into_iter().zip([condition, negated]) {
            let mut arm = self.sequence(block.statements);
            self.assign(results, &block.results, &mut arm);
            if arm.nodes.is_empty() {
                out.scalars.extend(only_if(taken, arm.scalars));
                continue;
            }
            out.scalars.extend(only_if(taken, take_first_scalars(&mut arm.nodes)));
            if arm.totals.is_empty() {
                after.extend(only_if(taken, std::mem::take(&mut arm.scalars)));
            }
            let flag = self.flow.add_slot("a condition", Kind::Bool, 0);
            out.scalars.push(Statement::Write { slot: flag, value: taken });
            regions.push(Node::When { flag, body: self.finish(arm) });
        }
        regions.into_iter().for_each(|region| self.push(region, out));
        if !after.is_empty() {
            after.extend(results.iter().map(|result| Statement::Let(*result, Op::Read(self.slot(*result)))));
            out.scalars.extend(after);
        }
    }

    fn static_branch(&mut self, condition: Value, blocks: [Block; 2], results: &[Value], out: &mut Sequence) {
        for (block, wanted) in blocks.into_iter().zip([true, false]) {
            let mut arm = self.sequence(block.statements);
            self.assign(results, &block.results, &mut arm);
            let (body, control) = (self.finish(arm), Box::new(once_if(self.flow, condition, wanted)));
            if !body.is_empty() {
                self.push(Node::Static { control, body }, out);
            }
        }
    }

    pub(super) fn repetition(&mut self, repeated: Loop, out: &mut Sequence) {
        let Loop { rounds, mut parameters, mut initial, mut body, results } = repeated;
        for (parameter, result) in parameters.iter().zip(results) {
            let slot = self.slot(*parameter);
            self.slots.insert(result, slot);
        }
        if let Rounds::Counted { counter, from, .. } = rounds
            && (body.results.contains(&counter) || free_values(&body.statements).contains(&counter))
        {
            body.results
                .push(self.flow.compute(Op::Binary(Binary::Add, counter, Value::integer(1)), &mut body.statements));
            parameters.push(counter);
            initial.push(from);
        }
        self.assign(&parameters, &initial, out);
        let fault_registers = Effects::of(self.flow, &body.statements).fault_registers().collect();
        let mut round = self.sequence(body.statements);
        self.assign(&parameters, &body.results, &mut round);
        let region = match rounds {
            Rounds::Counted { counter, .. } if let Some(control) = self.static_loops.controls.get(&counter) => {
                Node::Static { control: Box::new(control.clone()), body: self.finish(round) }
            }
            Rounds::Counted { from, to, .. } => {
                let [from, to] =
                    [from, to].map(|bound| bound.constant().expect("a loop of passes counts between constants"));
                Node::Repeat { count: to.wrapping_sub(from), body: self.finish(round) }
            }
            Rounds::While { again } => {
                let flag = self.flow.add_slot("a loop's condition", Kind::Bool, 0);
                let odd = self.flow.add_slot("whether a loop's rounds are odd", Kind::Bool, 0);
                let tally = self.flow.add_slot("a loop's rounds", Kind::Integer, 0);
                out.scalars.push(Statement::Write { slot: flag, value: Value::TRUE });
                out.scalars.push(Statement::Write { slot: odd, value: Value::FALSE });
                let Sequence { mut nodes, totals, scalars: mut statements } = round;
                statements.push(Statement::Write { slot: flag, value: again });
                self.update(odd, Binary::Xor, Value::TRUE, &mut statements);
                self.update(tally, Binary::Add, Value::integer(1), &mut statements);
                nodes.push(self.piece(Task::Once(Once { totals, statements, stop: Some((flag, fault_registers)) }), 1));
                Node::While { flag, odd, tally, steady: self.steady.contains(&again), body: nodes }
            }
        };
        self.push(region, out);
    }

    fn update(&mut self, slot: SlotId, op: Binary, by: Value, statements: &mut Vec<Statement>) {
        let before = self.flow.compute(Op::Read(slot), statements);
        let value = self.flow.compute(Op::Binary(op, before, by), statements);
        statements.push(Statement::Write { slot, value });
    }

    fn assign(&mut self, names: &[Value], values: &[Value], out: &mut Sequence) {
        for (name, value) in names.iter().zip(values) {
            out.scalars.push(Statement::Write { slot: self.slot(*name), value: *value });
        }
    }
}

fn only_if(condition: Value, statements: Vec<Statement>) -> Option<Statement> {
    (!statements.is_empty()).then(|| Statement::If {
        condition,
        then: Block { statements, results: vec![] },
        otherwise: Block::default(),
        results: vec![],
    })
}

fn take_first_scalars(nodes: &mut Vec<Node>) -> Vec<Statement> {
    let Node::Piece(piece) = &mut nodes[0] else { return vec![] };
    let Task::Once(once) = &mut piece.task else { return vec![] };
    let statements = std::mem::take(&mut once.statements);
    nodes.remove(0);
    statements
}
