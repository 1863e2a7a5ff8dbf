//! Makes straight code of the branches round sends. Operations are total, so those in a branch simply run; everything
//! else in it, and each send, takes the branch's condition with it.

use rustc_hash::FxHashMap;

use super::{Expander, sends};
use crate::deep;
use crate::flow::{Binary, Block, Each, Flow, Op, Send, Statement, Unary, Value, substitute};

/// Code that one pass runs for each sender, and the sends that follow from it.
#[derive(Clone)]
pub struct Stage {
    /// The rows, with no work.
    pub senders: Each,
    pub code: Vec<Statement>,
    /// Each with the condition on which a row makes it.
    pub sends: Vec<(Value, Send)>,
    /// The operations of `code`, outside its blocks.
    pub definitions: FxHashMap<Value, Op>,
    /// The same the other way round. What two branches both computed is one value here, so their sends can share a sort.
    computed: FxHashMap<Op, Value>,
    replaced: FxHashMap<Value, Value>,
}

impl Stage {
    pub fn new(senders: Each) -> Stage {
        let (code, sends, definitions, computed, replaced) = Default::default();
        Stage { senders, code, sends, definitions, computed, replaced }
    }

    /// The name under which `value` is in this stage's code.
    pub fn value(&self, value: Value) -> Value {
        self.replaced.get(&value).copied().unwrap_or(value)
    }

    pub fn add(&mut self, name: Value, mut op: Op) {
        op.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        if let Some(known) = self.computed.get(&op) {
            self.replaced.insert(name, *known);
            return;
        }
        self.computed.insert(op, name);
        self.definitions.insert(name, op);
        self.code.push(Statement::Let(name, op));
    }

    pub fn compute(&mut self, flow: &mut Flow, op: Op) -> Value {
        let name = flow.name(op.result(flow));
        self.add(name, op);
        self.value(name)
    }

    /// Both conditions.
    pub fn both(&mut self, flow: &mut Flow, first: Value, second: Value) -> Value {
        if first == Value::TRUE {
            self.value(second)
        } else {
            self.compute(flow, Op::Binary(Binary::And, first, second))
        }
    }
}

impl Expander<'_> {
    /// Adds to `stage` statements that a row runs if `reached`. A loop round a send ends stages, which go to `out`.
    pub(super) fn flatten(
        &mut self,
        statements: Vec<Statement>,
        reached: Value,
        stage: &mut Stage,
        out: &mut Vec<Statement>,
    ) {
        for mut statement in statements {
            substitute(std::slice::from_mut(&mut statement), &stage.replaced);
            let holds_sends = sends(&statement);
            match statement {
                Statement::Let(name, op) => stage.add(name, op),
                Statement::Send(send) => stage.sends.push((reached, send)),
                Statement::Loop(repeated) if holds_sends => deep(|| self.lockstep(repeated, reached, stage, out)),
                Statement::If { condition, then, otherwise, results } if holds_sends => {
                    let negated = stage.compute(self.flow, Op::Unary(Unary::Not, condition));
                    for (arm, taken) in [(then.statements, condition), (otherwise.statements, negated)] {
                        let reached = stage.both(self.flow, reached, taken);
                        deep(|| self.flatten(arm, reached, stage, out));
                    }
                    for (result, (a, b)) in results.into_iter().zip(then.results.into_iter().zip(otherwise.results)) {
                        stage.add(result, Op::Select(condition, a, b));
                    }
                }
                _ if reached == Value::TRUE => stage.code.push(statement),
                _ => {
                    let results: Vec<Value> = statement.outputs().into_iter().copied().collect();
                    let work = Block { statements: vec![statement], results: results.clone() };
                    stage.code.push(Statement::one_arm(reached, true, work, results));
                }
            }
        }
    }
}
