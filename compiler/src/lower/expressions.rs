//! Expressions, each of which becomes a list of scalars.

use super::Lowerer;
use super::scalars::{Scalar, scalars};
use crate::deep;
use crate::fault::Cause;
use crate::flow::{Binary, SlotId, Unary, Value};
use crate::program::{self, Expression, ExpressionId, ExpressionKind, Type};

impl<'a> Lowerer<'a> {
    pub(super) fn scalar(&mut self, expression: ExpressionId) -> Value {
        self.expression(expression)[0]
    }

    pub(super) fn scalars(&mut self, expression: ExpressionId) -> Vec<Scalar> {
        scalars(&self.expression(expression))
    }

    pub(super) fn expression(&mut self, id: ExpressionId) -> Vec<Value> {
        self.work += 1;
        deep(|| self.evaluate(id))
    }

    fn evaluate(&mut self, id: ExpressionId) -> Vec<Value> {
        let Expression { kind, ty, span } = &self.program.expressions[id];
        let (ty, span) = (*ty, *span);
        match *kind {
            ExpressionKind::Constant(ref words) => self.constant(ty, words.iter().copied()),
            ExpressionKind::Local(local) => self.local(local),
            ExpressionKind::Global(global) => {
                let first = self.build.flow.globals[global].0;
                (first..first + self.program.width(ty)).map(|slot| self.read(SlotId(slot))).collect()
            }
            ExpressionKind::Inout(position) => self.inout(position),
            ExpressionKind::Step => {
                if self.settings.step_overflows {
                    self.check(Value::FALSE, Cause::StepOverflow, span);
                }
                vec![self.read(self.build.flow.steps)]
            }
            ExpressionKind::Compose(ref parts) => parts.iter().flat_map(|part| self.expression(*part)).collect(),
            ExpressionKind::Part { .. } | ExpressionKind::Field { .. } | ExpressionKind::Whole { .. } => {
                self.reach(id, &mut None)
            }
            ExpressionKind::Own { column } => self.variables.all(self.own_column(column)),
            ExpressionKind::Relation(current) => {
                let values = self.expression(current);
                vec![self.relation(self.table_of(current), &values)]
            }
            ExpressionKind::RowAt { table, position } => {
                let position = self.scalar(position);
                let row = self.row_at(table, position);
                self.note_found(table, row, vec![position])
            }
            ExpressionKind::Lookup { table, key } => {
                let key = self.scalar(key);
                vec![self.lookup(table, key)]
            }
            ExpressionKind::Cell { table, coordinates } => {
                let coordinates = self.expression(coordinates);
                let cell = self.cell(table, &coordinates);
                self.note_found(table, cell, coordinates)
            }
            ExpressionKind::CellAt { table, point } => vec![self.cell_at(table, point)],
            ExpressionKind::Coordinates(cell) => self.coordinates_of(cell, span),
            ExpressionKind::Position(cell) => self.position_of(cell, ty, span),
            ExpressionKind::At { from, offset, row, value } => self.at(from, offset, row, value),
            ExpressionKind::AtRow { place, row, value } => self.at_place(place, row, value, span),
            ExpressionKind::Sample { point, row, value } => self.sample(point, row, value),
            ExpressionKind::Compared { found, .. } => self.expression(found),
            ExpressionKind::Derivative { .. } | ExpressionKind::Change(_) => unreachable!("the checker expands these"),
            ExpressionKind::Fold(ref fold) => self.fold(fold, span),
            ExpressionKind::Call(ref call) => self.call(call, span),
            ExpressionKind::Unary(operator, operand) => {
                let op = if operator == program::Unary::Negate { Unary::Negate } else { Unary::Not };
                let value = self.expression(operand);
                self.each_scalar(op, &value)
            }
            ExpressionKind::Binary(operator, left, right) => {
                let (a, b, expressions) = (self.expression(left), self.expression(right), &self.program.expressions);
                self.operate(operator, (&a, expressions[left].ty), (&b, expressions[right].ty), span)
            }
            ExpressionKind::And(left, right) => {
                let open = self.scalar(left);
                self.values_if(open, vec![Value::FALSE], |this| this.expression(right))
            }
            ExpressionKind::Or(left, right) => {
                let settled = self.scalar(left);
                let open = self.not(settled);
                self.values_if(open, vec![Value::TRUE], |this| this.expression(right))
            }
            ExpressionKind::Choose { .. } => self.choose(id),
            ExpressionKind::BuiltIn(function, ref arguments) => self.built_in(function, arguments, ty, span),
        }
    }

    /// Follows parts, fields and whole arguments. A read through `none` on the way sets `missed` if there is one, and
    /// is otherwise a fault.
    pub(super) fn reach(&mut self, id: ExpressionId, missed: &mut Option<Value>) -> Vec<Value> {
        let Expression { kind, ty, span } = &self.program.expressions[id];
        match *kind {
            ExpressionKind::Part { of, access } => {
                let value = deep(|| self.reach(of, missed));
                self.part(&value, access, self.program.width(*ty), *span)
            }
            ExpressionKind::Field { of, column } => {
                let row = deep(|| self.reach(of, missed));
                if let Type::Row(_) = self.program.expressions[of].ty {
                    return self.current_field(&row, column);
                }
                match missed {
                    Some(missed) => {
                        let none = self.is_none(row[0]);
                        *missed = self.binary(Binary::Or, *missed, none);
                    }
                    None => self.check_present(row[0], Cause::ReadThroughNone, *span),
                }
                self.columns_of(column).into_iter().map(|column| self.load(column, row[0])).collect()
            }
            ExpressionKind::Whole { parameter, row } => {
                self.whole(parameter, row, |this, value| this.reach(value, missed))
            }
            _ => self.expression(id),
        }
    }

    /// A `?:`, with those that continue it.
    fn choose(&mut self, first: ExpressionId) -> Vec<Value> {
        let (mut cases, mut last) = (Vec::new(), first);
        while let ExpressionKind::Choose { condition, then, otherwise } = self.program.expressions[last].kind {
            cases.push((condition, then));
            last = otherwise;
        }
        self.scope(|this| {
            let unset = this.constant(this.program.expressions[first].ty, std::iter::repeat(0));
            let results = this.variables.push(unset);
            this.first_case(0..cases.len(), &|this, case| this.scalar(cases[case].0), &|this, case| {
                let values = this.expression(cases.get(case).map_or(last, |(_, value)| *value));
                this.variables.set_all(results.clone(), values);
            });
            this.variables.all(results)
        })
    }
}
