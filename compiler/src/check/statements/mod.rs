//! Statements, and the flow of control through them.

mod assignments;
mod columns;
mod effects;
mod sends;

use lusine_syntax::tree::{self, Expression, Name, Statement, StatementKind, TypeKind};
use lusine_syntax::{Diagnostic, Span};

use super::code::{Action, ActionKind, BindingId, BindingKind, Code, NodeId, Op};
use super::frame::{Current, Role};
use super::types::{TableRef, Ty};
use super::{Checked, Checker, Reported, error};
use crate::deep;

pub(super) use self::assignments::Change;

/// Whether control can reach the end of some statements.
pub(super) fn falls_through(actions: &[Action], code: &Code) -> bool {
    actions.iter().all(|action| match &action.kind {
        ActionKind::Return(_) | ActionKind::Break | ActionKind::Continue => false,
        ActionKind::If { branches, otherwise } => {
            falls_through(otherwise, code) || branches.iter().any(|branch| falls_through(&branch.1, code))
        }
        ActionKind::Loop { condition, body, .. } => {
            !matches!(&code.nodes[*condition].op, Op::Constant(words) if words[0] == 1) || breaks(body)
        }
        _ => true,
    })
}

/// Whether some statements hold a `break` of the loop around them.
fn breaks(actions: &[Action]) -> bool {
    actions.iter().any(|action| match &action.kind {
        ActionKind::Break => true,
        ActionKind::If { branches, otherwise } => breaks(otherwise) || branches.iter().any(|branch| breaks(&branch.1)),
        _ => false,
    })
}

impl<'a> Checker<'a> {
    /// Checks statements in a scope of their own. One that fails is left out, and marks the frame as failed.
    pub(super) fn block(&mut self, statements: impl IntoIterator<Item = &'a Statement>) -> Vec<Action> {
        self.scoped(|checker| statements.into_iter().flat_map(|statement| checker.statement(statement)).collect())
    }

    fn statement(&mut self, statement: &'a Statement) -> Vec<Action> {
        let (span, size) = (statement.span, self.frame.size);
        let kind = match &statement.kind {
            StatementKind::Block(block) => return enclosed(deep(|| self.block(&block.statements)), span),
            StatementKind::For { first, condition, next, body } => {
                return self.scoped(|checker| {
                    let mut actions: Vec<_> = first.iter().flat_map(|first| checker.statement(first)).collect();
                    let kind = deep(|| checker.repeat(condition.as_ref(), body, next.as_deref(), span));
                    actions.extend(checker.end_statement(kind, size, span));
                    enclosed(actions, span)
                });
            }
            _ => deep(|| self.simple_statement(statement)),
        };
        self.end_statement(kind, size, span).into_iter().collect()
    }

    /// `size` is that of the function before the statement.
    fn end_statement(&mut self, kind: Checked<ActionKind>, size: u64, span: Span) -> Option<Action> {
        self.frame.size += 1;
        match kind.and_then(|kind| self.require_within_limit(self.frame.size - size, span).map(|()| kind)) {
            Ok(kind) => Some(Action { kind, span }),
            Err(Reported) => {
                (self.frame.failed, self.frame.size) = (true, size);
                self.frame.uses.clear();
                None
            }
        }
    }

    fn simple_statement(&mut self, statement: &'a Statement) -> Checked<ActionKind> {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Local { constant, ty, name, value } if self.is_word_column(ty) => {
                self.column_local(*constant, None, name, value.as_ref(), span)
            }
            StatementKind::Column { ty, name, value } => self.column_local(false, Some(ty), name, value.as_ref(), span),
            StatementKind::Lattice(lattice) => self.local_lattice(lattice, span),
            StatementKind::Local { constant, ty, name, value } => self.local(*constant, ty, name, value.as_ref()),
            StatementKind::Assign { target, operator, sign, value } => {
                self.assignment(target, operator.map(|operator| (operator, *sign)), Some(value), span)
            }
            StatementKind::Increment { target, operator, sign } => {
                self.assignment(target, Some((*operator, *sign)), None, span)
            }
            StatementKind::Expression(expression) => self.effect(expression),
            StatementKind::If { branches, otherwise } => {
                let branches = self.each(branches, |checker, branch| {
                    let condition = checker.settled_condition(&branch.condition);
                    let body = checker.block([&branch.body]);
                    Ok((condition?, body))
                });
                let otherwise = self.block(otherwise.as_deref());
                Ok(ActionKind::If { branches: branches?, otherwise })
            }
            StatementKind::While { condition, body } => self.repeat(Some(condition), body, None, span),
            StatementKind::RowLoop { row, rows, body } => self.row_loop(row, rows, body, span),
            StatementKind::Break if self.frame.loops == 0 && self.frame.row_loop.is_some() => {
                self.refuse(leaves_row_loop("break", span))
            }
            StatementKind::Break | StatementKind::Continue
                if self.frame.loops == 0 && self.frame.row_loop.is_none() =>
            {
                self.refuse(error(
                    span,
                    format!("`{}` stands outside any loop", self.quote(span).trim_end_matches(';')),
                ))
            }
            StatementKind::Break => Ok(ActionKind::Break),
            StatementKind::Continue => Ok(ActionKind::Continue),
            StatementKind::Return(value) => self.leave(value.as_ref(), span),
            StatementKind::Error => Err(Reported),
            StatementKind::Block(_) | StatementKind::For { .. } => unreachable!("these may be several statements"),
        }
    }

    /// Ends an expression that other statements follow, even if it has failed.
    fn settled(&mut self, node: Checked<NodeId>) -> Checked<NodeId> {
        node.and_then(|node| self.settle(node)).inspect_err(|_| self.frame.uses.clear())
    }

    fn settled_condition(&mut self, condition: &'a Expression) -> Checked<NodeId> {
        let node = self.condition(condition);
        self.settled(node)
    }

    fn local(
        &mut self,
        constant: bool,
        written: &'a tree::Type,
        name: &'a Name,
        value: Option<&'a Expression>,
    ) -> Checked<ActionKind> {
        let (ty, initial) = match (value, &written.kind) {
            (Some(value), TypeKind::Auto) => {
                let initial = self.inferred_value(value);
                (initial.map(|node| self[node].ty), initial)
            }
            _ => {
                let ty = self.written_type(written, "");
                let initial = ty.and_then(|ty| match value {
                    Some(value) => self.value_as(value, ty, written.span),
                    None if constant => self.refuse(error(name.span, "a constant needs a value")),
                    None => self.default_value(ty, name.span),
                });
                (ty, initial)
            }
        };
        let initial = self.settled(initial);
        // Whatever needs the value of a constant that has failed must fail with it.
        let ty = if constant { initial.and(ty) } else { ty };
        let in_row_loop = self.frame.row_loop.is_some();
        let binding = self.bind(name, ty, BindingKind::Local { constant, initial: initial.ok(), in_row_loop });
        Ok(ActionKind::Declare(binding, initial?))
    }

    fn repeat(
        &mut self,
        condition: Option<&'a Expression>,
        body: &'a Statement,
        next: Option<&'a Statement>,
        span: Span,
    ) -> Checked<ActionKind> {
        let condition = match condition {
            Some(condition) => self.settled_condition(condition),
            None => Ok(self.constant([1], Ty::Bool, span)),
        };
        let next = self.block(next);
        self.frame.loops += 1;
        let body = self.block([body]);
        self.frame.loops -= 1;
        Ok(ActionKind::Loop { condition: condition?, body, next })
    }

    fn leave(&mut self, value: Option<&'a Expression>, span: Span) -> Checked<ActionKind> {
        match (value, self.frame.result) {
            _ if self.frame.row_loop.is_some() => self.refuse(leaves_row_loop("return", span)),
            (None, None) => Ok(ActionKind::Return(None)),
            (Some(value), Some((ty, origin))) => {
                let node = self.value_as(value, ty, origin)?;
                Ok(ActionKind::Return(Some(self.settle(node)?)))
            }
            (None, Some((ty, _))) => {
                self.refuse(error(span, format!("this kernel must return a `{}`", self.describe(ty))))
            }
            (Some(value), None) => self.refuse(
                error(value.span, "a procedure returns no value")
                    .hint("write the value's type in place of `void`, or store it in a global"),
            ),
        }
    }

    fn row_loop(
        &mut self,
        row: &'a Name,
        rows: &'a Expression,
        body: &'a Statement,
        span: Span,
    ) -> Checked<ActionKind> {
        let heading = Span { end: rows.span.end, ..span };
        let instead = format!(
            "combine the rows with a fold, such as `sum({} in {}: ...)`, or count with `for (integer i = 0; ...)`",
            row.text,
            self.quote(rows.span)
        );
        if self.frame.role == Role::Kernel {
            return self
                .refuse(error(heading, "a row loop stands only in a procedure, and this is a kernel").hint(instead));
        }
        if self.frame.row_loop.is_some() {
            return self.refuse(error(heading, "row loops do not nest").hint(instead));
        }
        if let Some(count) = self.range_count(rows) {
            let count = self.settled(count);
            let (counter, body) = self.row_body(row, Ty::Integer, (BindingKind::Counter, None), Vec::new(), body);
            return Ok(ActionKind::Range { count: count?, counter, body });
        }
        let (table, ty) = self.required_table(rows, "a row loop")?;
        self.note_range(span, table);
        let (name, body) =
            self.row_body(row, ty, (BindingKind::LoopRow(table), self.column_named(rows)), vec![table], body);
        Ok(ActionKind::Rows { table, row: Some(name), body })
    }

    fn row_body(
        &mut self,
        row: &'a Name,
        ty: Ty,
        (kind, column): (BindingKind, Option<BindingId>),
        tables: Vec<TableRef>,
        body: &'a Statement,
    ) -> (BindingId, Vec<Action>) {
        self.scoped(|checker| {
            let name = checker.bind(row, Ok(ty), kind);
            checker.frame.code.bindings[name].column = column;
            let loops = std::mem::take(&mut checker.frame.loops);
            checker.frame.row_loop = Some(name);
            let body = checker.with_current(Current::Tables(tables), |checker| checker.block([body]));
            (checker.frame.row_loop, checker.frame.loops) = (None, loops);
            (name, body)
        })
    }
}

/// The statements of an inner block. It stays a block of its own only if a column local ends with it.
fn enclosed(actions: Vec<Action>, span: Span) -> Vec<Action> {
    if actions.iter().any(|action| matches!(action.kind, ActionKind::Column(..))) {
        return vec![Action { kind: ActionKind::If { branches: Vec::new(), otherwise: actions }, span }];
    }
    actions
}

fn leaves_row_loop(word: &str, span: Span) -> Diagnostic {
    error(span, format!("`{word}` cannot leave a row loop, whose rows all run at once"))
        .hint("`continue` ends one row; `any(...)` or `argmin(...)` finds a row without a loop")
}
