//! Which values change with the sources. An integer counts if it is made from the bits of one that does, so that a float
//! made from it in turn is never taken for a constant.

use std::rc::Rc;

use super::Sweep;
use crate::deep;
use crate::derive::graph::*;
use crate::program::{BuiltIn, Elementary, FoldKind, Type};

/// Whether an operation may have an infinite slope where its operands and its result are finite.
fn is_steep(op: Op) -> bool {
    use Elementary::{Acos, Acosh, Asin, Cbrt, Pow};
    matches!(op, Op::Weigh { .. } | Op::Share)
        || matches!(op, Op::BuiltIn(BuiltIn::Sqrt | BuiltIn::Elementary(Acos | Acosh | Asin | Cbrt | Pow)))
}

impl Sweep<'_, '_> {
    pub(super) fn mark(&mut self, steps: &[Rc<Step>]) {
        steps.iter().for_each(|step| deep(|| self.mark_step(step)));
    }

    /// Lets each of `to` change if its partner in `from` does, and says whether that is news.
    pub(super) fn spread(&mut self, from: &[Value], to: &[Value]) -> bool {
        let pairs = from.iter().zip(to).filter(|(from, _)| self.is_active(**from));
        let (found, before): (Vec<_>, _) = (pairs.map(|(_, to)| *to).collect(), self.active.values.len());
        self.active.values.extend(found);
        self.active.values.len() > before
    }

    fn mark_step(&mut self, step: &Step) {
        match step.kind {
            Kind::Apply(op) if self.changes(op, &step.operands, step.results[0]) => {
                self.active.values.insert(step.results[0]);
                self.build.steep |= is_steep(op);
            }
            Kind::Send(strand) if self.is_active(step.operands[0]) => _ = self.active.strands.insert(strand),
            Kind::If => {
                for arm in &step.blocks {
                    self.mark(&arm.steps);
                    self.spread(&arm.results, &step.results);
                }
            }
            Kind::Loop => {
                let body = &step.blocks[0];
                self.spread(&step.operands, &body.parameters);
                self.mark(&body.steps);
                while self.spread(&body.results, &body.parameters) {
                    self.mark(&body.steps);
                }
                self.spread(&body.parameters, &step.results);
            }
            Kind::Fold(Folding { kind: FoldKind::Sum | FoldKind::Min | FoldKind::Max, .. }) => {
                self.mark(&step.blocks[VALUE].steps);
                self.spread(&step.blocks[VALUE].results, &step.results);
            }
            Kind::Declared => {
                let rule = &step.blocks[1];
                self.mark(&rule.steps);
                if rule.results[step.results.len()..].iter().any(|&value| self.is_active(value)) {
                    self.active.values.extend(step.results.iter().filter(|&&result| self.build.is_floating(result)));
                }
            }
            _ => {}
        }
    }

    fn changes(&self, op: Op, operands: &[Value], result: Value) -> bool {
        use BuiltIn::{Bits, Ceil, Floor, FromBits, FromDoubleBits, Round, Sign, Trunc};
        let any = |test: &dyn Fn(Value) -> bool| operands.iter().any(|&it| self.is_active(it) && test(it));
        match (op, self.build.ty(result)) {
            (Op::Load(strand), _) => self.active.strands.contains(&strand),
            (Op::BuiltIn(Floor | Ceil | Round | Trunc | Sign), _) => false,
            (Op::BuiltIn(Bits | FromBits | FromDoubleBits) | Op::Word(_), _) => any(&|_| true),
            (_, Type::Float(_) | Type::Double(_)) => any(&|operand| self.build.is_floating(operand)),
            (_, Type::Integer) => any(&|operand| self.build.ty(operand) == Type::Integer),
            _ => false,
        }
    }
}
