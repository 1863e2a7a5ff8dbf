//! Specialising statements.

use super::Specialiser;
use crate::check::statements::Change;
use crate::check::*;
use crate::program::{Place, PlaceRoot, Rows, Statement, StatementKind as Kind};

impl Specialiser<'_, '_> {
    pub(super) fn block(&mut self, actions: &[Action]) -> Checked<Vec<Statement>> {
        actions
            .iter()
            .map(|action| Ok(Statement { kind: deep(|| self.statement(action))?, span: action.span }))
            .collect()
    }

    fn statement(&mut self, action: &Action) -> Checked<Kind> {
        Ok(match &action.kind {
            ActionKind::Declare(binding, value) => {
                Kind::Declare { value: self.expression(*value)?, local: self.declare(*binding)? }
            }
            ActionKind::Assign { target, operator, value } => {
                Kind::Assign { place: self.place(*target)?, operator: *operator, value: self.expression(*value)? }
            }
            ActionKind::If { branches, otherwise } => {
                let branches =
                    branches.iter().map(|(condition, body)| Ok((self.expression(*condition)?, self.block(body)?)));
                Kind::If { branches: branches.collect::<Checked<_>>()?, otherwise: self.block(otherwise)? }
            }
            ActionKind::Loop { condition, body, next } => {
                Kind::Loop { condition: self.expression(*condition)?, body: self.block(body)?, next: self.block(next)? }
            }
            ActionKind::Rows { table, row, body } => {
                self.own = Some(*table);
                let (row, body) = self.with_rows(&[TableRef::Declared(*table)], *row, |copy| copy.block(body))?;
                Kind::Rows { over: Rows::Table(*table), row, body }
            }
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
            ActionKind::EraseOwn => Kind::EraseOwn,
        })
    }

    /// The table that is changed through a relation, checked now if the function as written left it open.
    fn changed(&mut self, relation: NodeId, change: Change) -> Checked<TableId> {
        let (node, table) = (&self.code.nodes[relation], self.target(relation));
        if let Ty::Relation(TableRef::Variable(_)) = node.ty {
            self.checker.require_changeable(table, change, node.span)?;
        }
        Ok(table)
    }

    fn place(&mut self, target: NodeId) -> Checked<Place> {
        let (code, mut root, mut path) = (self.code, target, Vec::new());
        while let Op::Member(_) | Op::Element = code.nodes[root].op {
            path.push(self.access(root)?);
            root = code.nodes[root].operands[0];
        }
        path.reverse();
        let Node { op, operands, span, .. } = &code.nodes[root];
        let root = match op {
            Op::Binding(binding) => PlaceRoot::Local(self.local(*binding)?),
            Op::Global(global) => PlaceRoot::Global(*global),
            Op::Own(name) => PlaceRoot::Own { column: self.own_field(name, *span)? },
            Op::Field(name) => {
                let table = self.changed(operands[0], Change::Field(name))?;
                PlaceRoot::Field { relation: self.expression(operands[0])?, column: self.field(table, name, *span)? }
            }
            _ => unreachable!("the checker has seen that this can be assigned"),
        };
        Ok(Place { root, path, ty: self.ty(code.nodes[target].ty), span: code.nodes[target].span })
    }
}
