//! Calls that stand as statements: procedures, `assert`, `insert` and `erase`.

use lusine_syntax::tree::{Call, Expression, ExpressionKind};
use lusine_syntax::{Diagnostic, Hint, Span};

use super::Change;
use crate::check::code::{ActionKind, NodeId, Op};
use crate::check::frame::Role;
use crate::check::names::is_entry;
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program;

impl<'a> Checker<'a> {
    pub(super) fn effect(&mut self, expression: &'a Expression) -> Checked<ActionKind> {
        let span = expression.span;
        let ExpressionKind::Call(call) = &expression.kind else {
            return self.value(expression).and_then(|node| self.idle(node));
        };
        let name = self.built_in_name(call).filter(|name| matches!(*name, "assert" | "insert" | "erase"));
        if name.is_some() {
            self.refuse_clauses(call, span)?;
        }
        match name {
            Some("assert") => self.assertion(call, span),
            Some(name) if self.frame.role == Role::Kernel => self.refuse(
                error(span, format!("a kernel writes only its own locals, so it cannot `{name}`"))
                    .hint("do this in a `void` function"),
            ),
            Some("insert") => self.insertion(call, span),
            Some(_) => self.erasure(call, span),
            None => self.call_statement(call, span),
        }
    }

    /// An expression whose value is dropped, which is evaluated for its faults.
    fn idle(&mut self, node: NodeId) -> Checked<ActionKind> {
        let node = self.settle(node)?;
        let hint = match self[node].op {
            Op::Binary(program::Binary::Equal, sign) => Hint::from("`=` assigns; `==` only compares").fix(sign, "="),
            Op::Call(_) => "a kernel changes nothing: assign its result".into(),
            _ => "assign it to something".into(),
        };
        self.frame.diagnostics.push(Diagnostic::warning(self[node].span, "this value is never used").hint(hint));
        Ok(ActionKind::Evaluate(node))
    }

    fn call_statement(&mut self, call: &'a Call, span: Span) -> Checked<ActionKind> {
        let functions = self.functions_named(&call.function)?;
        if functions.is_empty() {
            return self.call(call, span).and_then(|node| self.idle(node));
        }
        let (node, signature) = self.call_declared(&functions, call, span)?;
        let name = &call.function;
        match self.frame.role {
            _ if signature.result.is_some() => self.idle(node),
            Role::Kernel => self.refuse(
                error(span, format!("a kernel cannot call the procedure `{name}`"))
                    .hint("a kernel only returns a value; make this function `void`, or the other a kernel"),
            ),
            _ if self.frame.row_loop.is_some() => self.refuse(
                error(span, format!("the procedure `{name}` runs once, so a row loop cannot call it"))
                    .hint("call it outside the loop, or make it a kernel and assign its result to the row"),
            ),
            Role::Test if is_entry(signature.written) && signature.written.name.text == "main" => Ok(ActionKind::Step),
            _ => Ok(ActionKind::Call(self.settle(node)?)),
        }
    }

    fn assertion(&mut self, call: &'a Call, span: Span) -> Checked<ActionKind> {
        let parameters = &["condition", "message"][..call.arguments.len().clamp(1, 2)];
        let arguments = self.built_in_arguments(call, parameters, span)?;
        let first = self.frame.code.nodes.len();
        let condition = self.settled_condition(arguments[0])?;
        // A failed test shows the values in its condition, with their units.
        for node in (first..self.frame.code.nodes.len()).map(|node| NodeId(node as u32)) {
            if !self.has_variables(self[node].ty) {
                self[node].ty = self.with_named_unit(self[node].ty);
            }
        }
        let message = arguments.get(1).map(|message| self.evaluate_as(message, Ty::Text, message.span)).transpose()?;
        Ok(ActionKind::Assert(condition, message.map(|words| self.program.texts[words[0] as usize].clone())))
    }

    fn insertion(&mut self, call: &'a Call, span: Span) -> Checked<ActionKind> {
        let arguments = self.built_in_arguments(call, &["t", "row"], span)?;
        let (table, origin) = (self.declared_table(arguments[0], "`insert`")?, arguments[0].span);
        self.declared.inserted.insert(table);
        self.require_changeable(table, Change::Rows, origin)?;
        if self.frame.row_loop.is_some() && self.key(table, span)?.is_some() {
            return self.refuse(
                error(span, format!("a row loop cannot insert into `{}`, which has a key", self.quote(origin)))
                    .hint("insert one row at a time, in `for (integer i = 0; ...)`"),
            );
        }
        let ty = Ty::Struct(self.row_type(table, span)?);
        let row = self.value_as(arguments[1], ty, origin)?;
        Ok(ActionKind::Insert(table, self.settle(row)?))
    }

    fn erasure(&mut self, call: &'a Call, span: Span) -> Checked<ActionKind> {
        let argument = self.built_in_arguments(call, &["row"], span)?[0];
        let row = self.value(argument)?;
        let table = match self[row].ty {
            Ty::Relation(table) => table,
            Ty::None => return Ok(ActionKind::Evaluate(self.settle(row)?)),
            other => {
                return self.refuse(error(
                    argument.span,
                    format!("`erase` takes a row, but this is `{}`", self.describe(other)),
                ));
            }
        };
        if let TableRef::Declared(table) = table {
            self.require_changeable(table, Change::Rows, argument.span)?;
        }
        match self.frame.row_loop {
            None => Ok(ActionKind::Erase(self.settle(row)?)),
            Some(own) if matches!(self[row].op, Op::NamedRow(named) if named == own) => Ok(ActionKind::EraseOwn),
            Some(own) => {
                let (name, table) = (&self.frame.code.bindings[own].name.text, self.table_name(table));
                let message = format!("a row loop erases only its own row, and this is not `{name}` itself");
                let hint = format!("loop over `{table}` and let each row decide for itself");
                self.refuse(error(argument.span, message).hint(hint))
            }
        }
    }
}
