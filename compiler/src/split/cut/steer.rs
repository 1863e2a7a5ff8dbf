//! Branches and loops with a cut inside, which the host follows by flags that segments leave.

use super::{Cutter, known_rounds};
use crate::flow::{Binary, Effects, Kind, Loop, MAIN_FAULT_REGISTER, Op, Rounds, SlotId, Statement, Value};
use crate::split::{Node, spill};

impl Cutter<'_> {
    pub(super) fn steer(&mut self, statement: Statement) {
        self.trade();
        let outer = self.open_fault_registers.clone();
        let fault_registers = Effects::of(self.flow, std::slice::from_ref(&statement));
        self.open_fault_registers
            .extend(fault_registers.fault_registers().filter(|fault_register| *fault_register != MAIN_FAULT_REGISTER));
        let results: Vec<Value> = statement.outputs().into_iter().copied().collect();
        let spills: Vec<SlotId> = results.iter().map(|result| spill::add_slot(self.flow, result.kind())).collect();
        let node = match statement {
            Statement::If { condition, then, otherwise, .. } => {
                let flag = spill::add_slot(self.flow, Kind::Bool);
                self.write(&[flag], &[condition]);
                self.close();
                let [then, otherwise] =
                    [then, otherwise].map(|arm| self.block(arm.statements, |this| this.write(&spills, &arm.results)));
                Node::If { flag, then, otherwise }
            }
            Statement::Loop(repeated) => self.repetition(repeated, &spills),
            _ => unreachable!("nothing else has a cut inside"),
        };
        self.nodes.push(node);
        self.read(&spills, &results);
        self.open_fault_registers = outer;
    }

    fn repetition(&mut self, repeated: Loop, spills: &[SlotId]) -> Node {
        let (known, Loop { rounds, parameters, initial, body, .. }) = (known_rounds(&repeated), repeated);
        let [flag, count] = [Kind::Bool, Kind::Integer].map(|kind| spill::add_slot(self.flow, kind));
        self.write(spills, &initial);
        match rounds {
            Rounds::Counted { from, to, .. } => self.count(from, to, [flag, count]),
            Rounds::While { .. } => self.write(&[flag], &[Value::TRUE]),
        }
        self.close();
        self.read(spills, &parameters);
        if let Rounds::Counted { counter, .. } = rounds {
            self.read(&[count], &[counter]);
        }
        let body = self.block(body.statements, |this| {
            this.write(spills, &body.results);
            match rounds {
                Rounds::Counted { counter, to, .. } => {
                    let next = this
                        .flow
                        .compute(Op::Binary(Binary::Add, counter, Value::integer(1)), &mut this.open.statements);
                    this.count(next, to, [flag, count]);
                }
                Rounds::While { again } => this.write(&[flag], &[again]),
            }
        });
        let Some(count) = known else { return Node::While { flag, body } };
        if let [Node::Run(only)] = body[..] {
            self.segments[only].repeats = true;
        }
        Node::Repeat { count, body }
    }

    /// Keeps a loop's next counter, and whether it is still below `to`.
    fn count(&mut self, next: Value, to: Value, spills: [SlotId; 2]) {
        let again = self.flow.compute(Op::Binary(Binary::Less, next, to), &mut self.open.statements);
        self.write(&spills, &[again, next]);
    }

    fn write(&mut self, slots: &[SlotId], values: &[Value]) {
        self.open.statements.extend(slots.iter().zip(values).map(|(&slot, &value)| Statement::Write { slot, value }));
    }

    fn read(&mut self, slots: &[SlotId], names: &[Value]) {
        self.open.statements.extend(slots.iter().zip(names).map(|(&slot, &name)| Statement::Let(name, Op::Read(slot))));
    }
}
