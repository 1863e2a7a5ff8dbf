//! Statements. `continue`, `break` and `return` set a variable, the *pending jump*, which guards whatever follows them.

use super::Lowerer;
use crate::fault::Cause;
use crate::flow::Value;
use crate::program::{ExpressionId, Statement, StatementKind};

pub(super) const RUNNING: Value = Value::integer(0);
pub(super) const CONTINUING: Value = Value::integer(1);
pub(super) const BREAKING: Value = Value::integer(2);
pub(super) const RETURNING: Value = Value::integer(3);

impl<'a> Lowerer<'a> {
    pub(super) fn statements(&mut self, mut rest: &'a [Statement]) {
        let pending_jump = self.activation().pending_jump;
        while !rest.is_empty() && self.spend() {
            let running = self.equal(self.variables.get(pending_jump), RUNNING);
            let (now, later) = rest.split_at(if running == Value::TRUE { 1 } else { guarded_together(rest) });
            rest = later;
            match running {
                Value::TRUE => self.statement(&now[0]),
                _ => self.when(running, |this| {
                    this.variables.set(pending_jump, RUNNING);
                    this.statements(now);
                }),
            }
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        let span = statement.span;
        if self.may_write_state() {
            self.origin = self.in_program(span);
            self.unrolling.work_before = self.work;
        }
        match &statement.kind {
            StatementKind::Declare { local, value } => {
                let values = self.expression(*value);
                self.declare(*local, values);
            }
            StatementKind::Column(column) => self.begin_column(*column),
            StatementKind::Assign { place, operator, value } => self.assign(place, *operator, *value, span),
            StatementKind::If { branches, otherwise } => self.scope(|this| {
                this.first_case(0..branches.len(), &|this, case| this.scalar(branches[case].0), &|this, case| {
                    this.statements(branches.get(case).map_or(otherwise, |(_, body)| body));
                });
            }),
            StatementKind::Loop { condition, body, next } => self.while_loop(*condition, body, next, span),
            StatementKind::Rows { over, row, body } => self.row_loop(*over, *row, body),
            StatementKind::Break => self.set_pending_jump(BREAKING),
            StatementKind::Continue => self.set_pending_jump(CONTINUING),
            StatementKind::Return(value) => self.leave(*value),
            StatementKind::Assert { condition, message } => {
                let holds = self.scalar(*condition);
                self.check(holds, Cause::Assert(message.clone()), span);
            }
            StatementKind::Call(call) => _ = self.call(call, span),
            StatementKind::Evaluate(value) => _ = self.expression(*value),
            StatementKind::Step => self.step(),
            StatementKind::Insert { table, row } => self.insert(*table, *row, span),
            StatementKind::Erase { table, relation } => self.erase(*table, *relation),
            StatementKind::EraseOwn => self.variables.set(self.own_row().erased, Value::TRUE),
        }
    }

    fn leave(&mut self, value: Option<ExpressionId>) {
        let values = value.map_or(vec![], |value| self.expression(value));
        self.variables.set_all(self.activation().result.clone(), values);
        self.set_pending_jump(RETURNING);
    }

    pub(super) fn set_pending_jump(&mut self, pending_jump: Value) {
        self.variables.set(self.activation().pending_jump, pending_jump);
    }

    /// Runs on from here if the pending jump is `reached`.
    pub(super) fn resume(&mut self, reached: Value) {
        let pending_jump = self.variables.get(self.activation().pending_jump);
        let arrived = self.equal(pending_jump, reached);
        let resumed = self.select(arrived, RUNNING, pending_jump);
        self.set_pending_jump(resumed);
    }
}

/// How many statements to put under one guard: up to the next that may leave, or all if a local would end with it.
fn guarded_together(statements: &[Statement]) -> usize {
    for (position, statement) in statements.iter().enumerate() {
        if matches!(statement.kind, StatementKind::Declare { .. } | StatementKind::Column(_)) {
            break;
        }
        let mut leaves = false;
        visit(std::slice::from_ref(statement), &mut |kind| {
            leaves |= matches!(kind, StatementKind::Break | StatementKind::Continue | StatementKind::Return(_));
        });
        if leaves {
            return position + 1;
        }
    }
    statements.len()
}

/// Calls `action` on every statement, at any depth.
pub(super) fn visit(statements: &[Statement], action: &mut impl FnMut(&StatementKind)) {
    for statement in statements {
        action(&statement.kind);
        let inner: Vec<&Vec<Statement>> = match &statement.kind {
            StatementKind::If { branches, otherwise } => {
                branches.iter().map(|(_, body)| body).chain([otherwise]).collect()
            }
            StatementKind::Loop { body, next, .. } => vec![body, next],
            StatementKind::Rows { body, .. } => vec![body],
            _ => vec![],
        };
        inner.into_iter().for_each(|body| crate::deep(|| visit(body, action)));
    }
}
