//! Sending to another row. What is sent here is delivered by [`crate::optimise::expand_sends`].

use lusine_syntax::Span;

use super::Lowerer;
use crate::fault::Cause;
use crate::flow::{self, Needs, Send, Unary, Value};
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
            terms = terms.into_iter().map(|term| self.unary(Unary::Negate, term)).collect();
        }
        let (columns, mut values) = (self.columns_of(column), Vec::new());
        for (chosen, offset) in offsets {
            for (column, term) in columns[offset..].iter().zip(&terms) {
                values.push((*column, self.select(chosen, *term, Value::Constant(term.kind(), 0))));
            }
        }
        let known = self.found_at.get(&(table, row)).filter(|all| all.iter().all(|it| self.build.is_visible(*it)));
        let coordinates = known.cloned().unwrap_or_default();
        let overflow = self.settings.trap_nan.then(|| self.site(Cause::NotFinite, span));
        self.build.push(flow::Statement::Send(Send { table, row, coordinates, values, overflow }), Needs::default());
    }

    /// Gives `row` as a relation, and notes where it was found, since sends to neighbouring rows can share a sort.
    pub(super) fn note_found(&mut self, table: TableId, row: Value, coordinates: Vec<Value>) -> Vec<Value> {
        if coordinates.len() == self.axes(table).len().max(1) {
            self.found_at.insert((table, row), coordinates);
        }
        vec![row]
    }
}
