//! Specialising statements.

use lusine_syntax::Span;

use super::{Slice, Specialiser};
use crate::check::code::{Action, ActionKind, BindingId, BindingKind, Known, Node, NodeId, Op};
use crate::check::statements::Change;
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, error};
use crate::deep;
use crate::program::{Access, Place, PlaceRoot, Rows, Statement, StatementKind as Kind, TableId};

impl Specialiser<'_, '_> {
    pub(super) fn block(&mut self, actions: &[Action]) -> Checked<Vec<Statement>> {
        let mut statements = Vec::new();
        for action in actions {
            if let ActionKind::Column(binding, _, lattice) = &action.kind {
                let column = self.declare_column(*binding, lattice.as_deref(), action)?;
                statements.push(Statement { kind: Kind::Column(column), span: action.span });
            }
            let kind = deep(|| self.statement(action))?;
            let ends = matches!(action.kind, ActionKind::If { .. }) && self.in_procedure && returns(&kind);
            statements.push(Statement { kind, span: action.span });
            if ends {
                break;
            }
        }
        Ok(statements)
    }

    /// An `if`, without the branches that this copy's constants rule out, which is how recursion ends.
    fn branch(&mut self, written: &[(NodeId, Vec<Action>)], otherwise: &[Action]) -> Checked<Kind> {
        let mut branches = Vec::new();
        for (condition, body) in written {
            // A condition that faults is left to do so when it is reached.
            let known = self.in_procedure && self.code.nodes[*condition].known == Known::WhenSpecialised;
            let words = if known { self.checker.run(self.code, &self.instance, *condition)?.ok() } else { None };
            match words.as_deref() {
                Some([0]) => {}
                Some(_) => return Ok(Kind::If { branches, otherwise: self.block(body)? }),
                None => branches.push((self.expression(*condition)?, self.block(body)?)),
            }
        }
        Ok(Kind::If { branches, otherwise: self.block(otherwise)? })
    }

    pub(super) fn row_loop(
        &mut self,
        table: TableRef,
        name: Option<BindingId>,
        body: impl FnOnce(&mut Self) -> Checked<Vec<Statement>>,
    ) -> Checked<Kind> {
        let (row, body) = self.with_rows(&[table], name, |copy| {
            copy.own = copy.rows.last().copied();
            body(copy)
        })?;
        Ok(Kind::Rows { over: Rows::Table(self.instance.table(table)), row, body })
    }

    fn statement(&mut self, action: &Action) -> Checked<Kind> {
        Ok(match &action.kind {
            ActionKind::Declare(binding, value) => {
                Kind::Declare { value: self.expression(*value)?, local: self.declare(*binding)? }
            }
            ActionKind::Assign { target, operator, value } => self.assign(*target, *operator, *value)?,
            ActionKind::Column(binding, value, _) => self.fill_column(*binding, *value, action.span)?,
            ActionKind::If { branches, otherwise } => self.branch(branches, otherwise)?,
            ActionKind::Loop { condition, body, next } => {
                Kind::Loop { condition: self.expression(*condition)?, body: self.block(body)?, next: self.block(next)? }
            }
            ActionKind::Rows { table, row, body } => self.row_loop(*table, *row, |copy| copy.block(body))?,
            ActionKind::Range { count, counter, body } => Kind::Rows {
                over: Rows::Range(self.expression(*count)?),
                row: self.declare(*counter)?,
                body: self.block(body)?,
            },
            ActionKind::Break => Kind::Break,
            ActionKind::Continue => Kind::Continue,
            ActionKind::Return(value) => Kind::Return(value.map(|value| self.expression(value)).transpose()?),
            ActionKind::Assert(condition, message) => {
                Kind::Assert { condition: self.expression(*condition)?, message: message.clone() }
            }
            ActionKind::Call(call) => Kind::Call(self.call(*call)?),
            ActionKind::Evaluate(value) => Kind::Evaluate(self.expression(*value)?),
            ActionKind::Step => Kind::Step,
            ActionKind::Insert(table, row) => Kind::Insert { table: *table, row: self.expression(*row)? },
            ActionKind::Erase(relation) => {
                Kind::Erase { table: self.changed(*relation, Change::Rows)?, relation: self.expression(*relation)? }
            }
            ActionKind::EraseOwn => {
                let (table, _) = self.own.expect("a row erases itself only in its loop");
                self.require_changeable(table, Change::Rows, action.span).map(|_| Kind::EraseOwn)?
            }
        })
    }

    /// The table that is changed through a relation, checked now if the function as written left it open.
    fn changed(&mut self, relation: NodeId, change: Change) -> Checked<TableId> {
        let Node { ty: Ty::Relation(table), span, .. } = self.code.nodes[relation] else {
            unreachable!("the checker has seen that this is a relation")
        };
        self.require_changeable(table, change, span)
    }

    fn require_changeable(&mut self, written: TableRef, change: Change, span: Span) -> Checked<TableId> {
        let table = self.instance.table(written);
        if self.checker.program.tables.is_local(table) {
            let message = format!("`{}` is a lattice, whose rows are fixed", self.checker.program.tables[table].name);
            return Err(self.checker.report_at_call(error(span, message)));
        }
        if let TableRef::Variable(_) = written {
            self.checker.require_changeable(table, change, span)?;
        }
        Ok(table)
    }

    pub(super) fn place(&mut self, target: NodeId) -> Checked<Place> {
        let (code, mut root, mut path) = (self.code, target, Vec::new());
        while let Op::Member(_) | Op::Element = code.nodes[root].op {
            let whole = self.stored_type(code.nodes[root].operands[0])?;
            path.push(self.access(root, whole)?);
            root = code.nodes[root].operands[0];
        }
        path.reverse();
        let Node { op, operands, span, .. } = &code.nodes[root];
        let root = match op {
            Op::Binding(binding) => match code.bindings[*binding].kind {
                BindingKind::Inout(position) => PlaceRoot::Inout(position as u32),
                _ => PlaceRoot::Local(self.local(*binding)?),
            },
            Op::Column(name) => {
                let Slice { column, offset } = self.named_column(*name, code.nodes[target].span);
                path.insert(0, Access::Member { offset });
                match self.is_own(operands[0]) {
                    true => PlaceRoot::Own { column },
                    false => PlaceRoot::Field { relation: self.expression(operands[0])?, column },
                }
            }
            Op::Global(global) => PlaceRoot::Global(*global),
            Op::Own(name) => PlaceRoot::Own { column: self.own_field(name, *span)? },
            Op::Field(name) => {
                let table = self.changed(operands[0], Change::Field(name))?;
                PlaceRoot::Field { relation: self.expression(operands[0])?, column: self.field(table, name, *span)? }
            }
            _ => unreachable!("the checker has seen that this can be assigned"),
        };
        Ok(Place { root, path, ty: self.stored_type(target)?, span: code.nodes[target].span })
    }
}

/// Whether a statement is a `return`, or a plain block that holds one.
fn returns(kind: &Kind) -> bool {
    match kind {
        Kind::Return(_) => true,
        Kind::If { branches, otherwise } if branches.is_empty() => otherwise.iter().any(|inner| returns(&inner.kind)),
        _ => false,
    }
}
