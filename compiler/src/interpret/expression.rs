//! Expressions.

use lusine_syntax::Span;

use super::numbers;
use super::operator::{self, is_one_word};
use super::{Machine, Outcome};
use crate::fault::Cause;
use crate::program::{Access, Binary, ColumnId, Expression, ExpressionId, ExpressionKind, NONE, TableId, Type, Unary};

impl<'p> Machine<'p> {
    /// Evaluates an expression whose value is one word. The commonest ones never touch the stack.
    pub(super) fn word(&mut self, id: ExpressionId) -> Outcome<u32> {
        let expressions = &self.program.expressions;
        let expression = &expressions[id];
        self.memory.work += 1;
        match expression.kind {
            ExpressionKind::Constant(ref words) => Ok(words[0]),
            ExpressionKind::Local(local) => Ok(self.stack[self.slot(local)]),
            ExpressionKind::Binary(operator, left, right)
                if is_one_word(expressions[left].ty) && !self.options.survey =>
            {
                let (a, b) = crate::deep(|| Outcome::Ok((self.word(left)?, self.word(right)?)))?;
                let kind = numbers::Kind::of(expressions[left].ty);
                match operator::binary(operator, kind, kind.read(&[a]), kind.read(&[b])) {
                    Some(number) => Ok(numbers::Kind::of(expression.ty).word(number)),
                    None => Err(self.fault(Cause::DivisionByZero, expression.span)),
                }
            }
            _ => {
                crate::deep(|| self.evaluate(id))?;
                Ok(self.pop())
            }
        }
    }

    #[inline]
    pub(super) fn holds(&mut self, condition: ExpressionId) -> Outcome<bool> {
        Ok(self.word(condition)? != 0)
    }

    /// Evaluates an expression onto the stack.
    pub(super) fn push(&mut self, id: ExpressionId) -> Outcome<()> {
        if is_one_word(self.program.expressions[id].ty) {
            let word = self.word(id)?;
            self.stack.push(word);
            return Ok(());
        }
        self.memory.work += 1;
        crate::deep(|| self.evaluate(id))
    }

    fn evaluate(&mut self, id: ExpressionId) -> Outcome<()> {
        use ExpressionKind as Kind;
        let expression = &self.program.expressions[id];
        match expression.kind {
            Kind::Constant(ref words) => self.stack.extend_from_slice(words),
            Kind::Local(local) => self.span_of(self.frame, local).for_each(|at| self.stack.push(self.stack[at])),
            Kind::Global(global) => self.stack.extend_from_slice(&self.state.globals[global]),
            Kind::Inout(position) => self.push_inout(self.frame, position),
            Kind::Step if self.state.steps >= crate::fault::STEP_OVERFLOW => {
                return Err(self.fault(Cause::StepOverflow, expression.span));
            }
            Kind::Step => self.stack.push(self.state.steps as u32),
            Kind::Compose(ref parts) => parts.iter().try_for_each(|&part| self.push(part))?,
            Kind::Part { of, access } => {
                let start = self.stack.len();
                self.push(of)?;
                self.take_part(start, access, expression)?;
            }
            Kind::Field { of, column } => self.field(of, column, expression.span)?,
            Kind::Own { column } => self.own_column(column),
            Kind::Relation(row) => self.cell(self.table_of(row), row)?,
            Kind::RowAt { table, position } => {
                let position = self.word(position)?;
                self.stack.push(if position < self.row_count(table) { position } else { NONE });
            }
            Kind::Lookup { table, key } => {
                let key = self.word(key)?;
                self.stack.push(self.state.find(self.program, table, key).unwrap_or(NONE));
            }
            Kind::Cell { table, coordinates } => self.cell(table, coordinates)?,
            Kind::CellAt { table, point } => self.cell_at(table, point)?,
            Kind::Coordinates(of) => self.coordinates(of, expression.span)?,
            Kind::Position(of) => self.position(of, expression)?,
            Kind::At { from, offset, row, value } => self.at(from, offset, row, value)?,
            Kind::AtRow { place, row, value } => self.at_row(place, row, value, expression.span)?,
            Kind::Sample { point, row, value } => self.sample(point, row, value)?,
            Kind::Compared { found, written } => self.compare(found, written)?,
            Kind::Derivative { of, by } => self.difference(of, by)?,
            Kind::Change(_) => unreachable!("the checker expands derivatives"),
            Kind::Fold(ref fold) => self.fold(fold, id)?,
            Kind::Call(ref call) => self.call(call, expression.span)?,
            Kind::Whole { parameter, row } => self.in_caller(parameter, row, |this, whole| this.push(whole.value))?,
            Kind::Unary(operator, operand) => self.unary(operator, operand)?,
            Kind::Binary(operator, left, right) => self.binary(operator, left, right, expression.span)?,
            Kind::And(left, right) => self.unless_decided(left, false, right)?,
            Kind::Or(left, right) => self.unless_decided(left, true, right)?,
            Kind::Choose { condition, then, otherwise } => {
                let chosen = if self.holds(condition)? { then } else { otherwise };
                self.push(chosen)?;
            }
            Kind::BuiltIn(function, ref arguments) => self.built_in(function, arguments, expression)?,
        }
        if self.options.survey {
            self.survey_result(expression);
        }
        Ok(())
    }

    fn unary(&mut self, operator: Unary, operand: ExpressionId) -> Outcome<()> {
        let start = self.stack.len();
        self.push(operand)?;
        let kind = numbers::Kind::of(self.program.expressions[operand].ty);
        self.change_numbers(kind, start, |number| operator::unary(operator, kind, number));
        Ok(())
    }

    fn binary(&mut self, operator: Binary, left: ExpressionId, right: ExpressionId, span: Span) -> Outcome<()> {
        self.push(left)?;
        self.push(right)?;
        self.operate(operator, self.program.expressions[left].ty, self.program.expressions[right].ty, span)
    }

    /// Evaluates `right` only if `left` is not `deciding`.
    fn unless_decided(&mut self, left: ExpressionId, deciding: bool, right: ExpressionId) -> Outcome<()> {
        let result = if self.holds(left)? == deciding { deciding } else { self.holds(right)? };
        self.stack.push(result.into());
        Ok(())
    }

    /// Replaces the value that lies from `start` up with `part` of it.
    pub(super) fn take_part(&mut self, start: usize, access: Access, part: &Expression) -> Outcome<()> {
        let offset = self.offset(access, part.span)?;
        self.keep(start, start + offset, self.width(part.ty));
        Ok(())
    }

    /// How many words `access` moves on by.
    pub(super) fn offset(&mut self, access: Access, span: Span) -> Outcome<usize> {
        match access {
            Access::Member { offset } => Ok(offset as usize),
            Access::Element { index, count, stride } => match self.word(index)? {
                index if index < count => Ok((index * stride) as usize),
                _ => Err(self.fault(Cause::IndexOutOfRange, span)),
            },
        }
    }

    fn field(&mut self, of: ExpressionId, column: ColumnId, span: Span) -> Outcome<()> {
        let table = self.table_of(of);
        self.push(of)?;
        let is_relation = matches!(self.program.expressions[of].ty, Type::Relation(_));
        let row = if is_relation { self.pop() } else { self.pop_row(table) };
        if row == NONE && is_relation {
            return Err(self.fault(Cause::ReadThroughNone, span));
        }
        self.push_column(column, row);
        Ok(())
    }

    /// The table of a relation or a current row.
    #[inline]
    pub(super) fn table_of(&self, row: ExpressionId) -> TableId {
        match self.program.expressions[row].ty {
            Type::Relation(table) | Type::Row(table) => table,
            other => unreachable!("the checker gives a row, not {other:?}"),
        }
    }
}
