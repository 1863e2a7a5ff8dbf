//! Sending to another row. What is sent here is delivered by [`crate::optimise::expand_sends`].

use lusine_syntax::Span;

use super::Lowerer;
use crate::fault::Cause;
use crate::flow::{self, Needs, Op, Send, Unary, Value};
use crate::program::{Binary, ColumnId, ExpressionId, Place, TableId};

impl Lowerer<'_> {
    /// `place += value` or `place -= value` in a row loop, where `place` is in `column` at the row `relation`.
    pub(super) fn send(
        &mut self,
        (relation, column, place): (ExpressionId, ColumnId, &Place),
        operator: Option<Binary>,
        value: ExpressionId,
        span: Span,
    ) {
        let (table, row) = (self.table_of(relation), self.scalar(relation));
        self.check_present(row, Cause::WriteThroughNone, span);
        let (offsets, mut terms) = (self.offsets(vec![(Value::TRUE, 0)], &place.path, span), self.expression(value));
        self.trap(&terms, span);
        if operator == Some(Binary::Subtract) {
            terms = self.each_scalar(Unary::Negate, &terms);
        }
        let (columns, mut values) = (self.columns_of(column), Vec::new());
        for (chosen, offset) in offsets {
            for (column, term) in columns[offset..].iter().zip(&terms) {
                values.push((*column, self.select(chosen, *term, Value::Constant(term.kind(), 0))));
            }
        }
        let known = self.found_at.get(&(table, row)).filter(|all| all.iter().all(|it| self.build.is_visible(*it)));
        let coordinates = known.cloned().unwrap_or_default();
        coordinates.iter().for_each(|coordinate| self.prefer_constant_offset(*coordinate));
        let (base, offset) = coordinates.into_iter().map(|coordinate| self.split(coordinate)).unzip();
        let overflow = self.settings.trap_nan.then(|| self.site(Cause::NotFinite, span));
        self.build.push(flow::Statement::Send(Send { table, row, base, offset, values, overflow }), Needs::default());
    }

    /// A coordinate as a value plus a constant.
    fn split(&self, mut value: Value) -> (Value, i32) {
        use flow::Binary::{Add, Subtract};
        let mut offset = 0_u32;
        loop {
            (value, offset) = match (value, self.build.definition(value)) {
                (Value::Constant(_, word), _) => return (Value::ZERO, offset.wrapping_add(word) as i32),
                (
                    _,
                    Some(
                        Op::Binary(Add, rest, Value::Constant(_, word))
                        | Op::Binary(Add, Value::Constant(_, word), rest),
                    ),
                ) => (rest, offset.wrapping_add(word)),
                (_, Some(Op::Binary(Subtract, rest, Value::Constant(_, word)))) => (rest, offset.wrapping_sub(word)),
                _ => return (value, offset as i32),
            };
        }
    }

    /// Gives `row` as a relation, and notes where it was found, since sends to neighbouring rows can share a sort.
    pub(super) fn note_found(&mut self, table: TableId, row: Value, coordinates: Vec<Value>) -> Vec<Value> {
        if coordinates.len() == self.axes(table).len().max(1) {
            self.found_at.insert((table, row), coordinates);
        }
        vec![row]
    }
}
