//! Adds operations to a list of statements, for passes that write new code where it is to stay.

use super::constants::simplify;
use super::{Binary, Block, ColumnId, Flow, Kind, Op, Statement, Unary, Value, visit_mut};

pub(crate) fn int(number: u32) -> Value {
    Value::Constant(Kind::Integer, number)
}

/// Unlike a [`Builder`](super::Builder), it folds constants and does no more.
pub(crate) struct Writer<'a> {
    pub flow: &'a mut Flow,
    pub statements: &'a mut Vec<Statement>,
}

impl<'a> Writer<'a> {
    pub fn new(flow: &'a mut Flow, statements: &'a mut Vec<Statement>) -> Self {
        Writer { flow, statements }
    }

    pub fn op(&mut self, op: Op) -> Value {
        simplify(op, |_| None).unwrap_or_else(|op| self.flow.compute(op, self.statements))
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Binary(op, a, b))
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Subtract, a, b)
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Multiply, a, b)
    }

    pub fn less(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Less, a, b)
    }

    /// The quotient and the remainder of integers that are not negative.
    pub fn divide(&mut self, a: Value, b: Value) -> (Value, Value) {
        let quotient = match b.constant().filter(|known| known.is_power_of_two()) {
            Some(power) => self.binary(Binary::ShiftRightLogical, a, int(power.ilog2())),
            None => self.binary(Binary::Divide, a, b),
        };
        let taken = self.multiply(quotient, b);
        (quotient, self.subtract(a, taken))
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.op(Op::Unary(Unary::Not, a))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(Op::Select(condition, then, otherwise))
    }

    pub fn load(&mut self, column: ColumnId, position: Value) -> Value {
        self.op(Op::Load(column, position))
    }

    /// What `write` gives if `condition` holds, and else `otherwise`. Code without loops runs either way, with its
    /// checks disarmed, so that its loads need not wait for a branch.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        write: impl FnOnce(&mut Writer) -> Vec<Value>,
    ) -> Vec<Value> {
        let mut then = Block::default();
        then.results = write(&mut Writer::new(self.flow, &mut then.statements));
        let repeats = |inner: &Statement| matches!(inner, Statement::Loop(_) | Statement::Fold(_));
        if condition != Value::TRUE && then.statements.iter().any(|statement| statement.contains(&repeats)) {
            let results: Vec<Value> = otherwise.iter().map(|value| self.flow.name(value.kind())).collect();
            let otherwise = Block { statements: vec![], results: otherwise.to_vec() };
            self.statements.push(Statement::If { condition, then, otherwise, results: results.clone() });
            return results;
        }
        let idle = self.not(condition);
        let mut disarm = |statements: &mut Vec<Statement>| {
            for mut statement in std::mem::take(statements) {
                if let Statement::Check { holds, .. } = &mut statement {
                    *holds = Writer::new(self.flow, statements).binary(Binary::Or, *holds, idle);
                }
                statements.push(statement);
            }
        };
        visit_mut(&mut then.statements, &mut |statement| statement.children_mut().into_iter().for_each(&mut disarm));
        disarm(&mut then.statements);
        self.statements.append(&mut then.statements);
        then.results.iter().zip(otherwise).map(|(given, other)| self.select(condition, *given, *other)).collect()
    }
}
