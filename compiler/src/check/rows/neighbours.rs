//! `at` and `sample`, which evaluate an expression at other cells.

use lusine_syntax::tree::{self, Expression};
use lusine_syntax::{Hint, Span};

use super::Chooser;
use crate::check::code::{ColumnRef, NodeId, Op, RangingKind};
use crate::check::frame::Use;
use crate::check::types::{Length, TableRef, Ty};
use crate::check::{Checked, Checker, error};

impl<'a> Checker<'a> {
    /// An expression over one lattice's columns, the lattice, and its number of axes.
    fn over_a_lattice(
        &mut self,
        chooser: Chooser,
        value: &'a Expression,
        what: &str,
    ) -> Checked<(NodeId, Vec<TableRef>, Length)> {
        let ranged = self.choosing(chooser, value.span, |checker| checker.value(value))?;
        let (node, tables) = self.chosen(ranged)?;
        let axes = self.require_lattice(tables[0], value.span, what)?;
        Ok((node, tables, axes))
    }

    pub(in crate::check) fn at(&mut self, arguments: &'a [tree::Argument], span: Span) -> Checked<NodeId> {
        let [value, offsets @ ..] = arguments else {
            return self
                .refuse(error(span, "`at` takes a value and its offsets").hint("write `at(cells.height, -1, 0)`"));
        };
        if let (None, [tree::Argument { name: Some(name), value: place }]) = (&value.name, offsets) {
            match name.text.as_str() {
                "row" => return self.at_row(&value.value, place, span),
                "coordinates" => return self.at_coordinates(&value.value, place, span),
                _ => {}
            }
        }
        if let Some(name) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            let problem = error(name.span, "`at` takes its value and its offsets without names");
            return self.refuse(problem.hint("in place of offsets, it takes one of `row = r` and `coordinates = v`"));
        }
        let (node, tables, axes) = self.over_a_lattice(Chooser::At, &value.value, "at")?;
        let from = self.current_rows(&tables, span);
        let offsets: Vec<_> = offsets.iter().map(|offset| &offset.value).collect();
        let offset = self.coordinates(&offsets, axes, "offset", span)?;
        Ok(self.ranging((RangingKind::At, tables, None), (&[node], &[from, offset]), self[node].ty, span))
    }

    fn at_row(&mut self, value: &'a Expression, row: &'a Expression, span: Span) -> Checked<NodeId> {
        let ranged = self.choosing(Chooser::AtRow, value.span, |checker| checker.value(value))?;
        let (node, tables) = self.chosen(ranged)?;
        let row = self.value(row)?;
        let row = self.row_of(row);
        let ty = self[row].ty;
        if !matches!(ty, Ty::Relation(table) if self.require_same_table(tables[0], table, self[row].span)) {
            let (table, found) = (self.table_name(tables[0]), self.describe(self[row].ty));
            let problem = error(self[row].span, format!("expected a row of `{table}`, found `{found}`"));
            let fix = self.wrapped(&format!("row({table}, "), self[row].span, ")");
            return self
                .refuse(problem.hint(Hint::from(format!("the row at a position is `row({table}, i)`")).fix_if(fix)));
        }
        Ok(self.ranging((RangingKind::AtRow, tables, None), (&[node], &[row]), self[node].ty, span))
    }

    fn at_coordinates(&mut self, value: &'a Expression, coordinates: &'a Expression, span: Span) -> Checked<NodeId> {
        let ranged = self.choosing(Chooser::AtRow, value.span, |checker| checker.value(value))?;
        let (node, tables) = self.chosen(ranged)?;
        let axes = self.require_lattice(tables[0], value.span, "at")?;
        let coordinates = self.coordinates(&[coordinates], axes, "coordinate", coordinates.span)?;
        Ok(self.ranging((RangingKind::AtRow, tables, None), (&[node], &[coordinates]), self[node].ty, span))
    }

    /// A whole parameter or a column local, or a row named in one, stands for its row where a row is wanted, unless it
    /// holds a relation.
    pub(in crate::check) fn row_of(&self, node: NodeId) -> NodeId {
        let stands_for_row = match self[node].op {
            _ if matches!(self[node].ty, Ty::Relation(_)) => false,
            Op::Column(ColumnRef::Local(_)) => true,
            Op::Whole(_) | Op::Column(ColumnRef::Inout(_)) => self.whole_struct(self[node].operands[0]).is_none(),
            _ => false,
        };
        if stands_for_row { self[node].operands[0] } else { node }
    }

    /// The current row of a table, used as that of each whole parameter that joins it too.
    pub(in crate::check) fn current_rows(&mut self, tables: &[TableRef], span: Span) -> NodeId {
        let row = self.current_row(tables[0], span);
        self.frame.uses.extend(tables[1..].iter().map(|&table| Use { table, span, decides: false }));
        row
    }

    pub(in crate::check) fn sample(
        &mut self,
        value: &'a Expression,
        point: &'a Expression,
        span: Span,
    ) -> Checked<NodeId> {
        let (node, tables, axes) = self.over_a_lattice(Chooser::Sample, value, "sample")?;
        let ty = self[node].ty;
        if ty.quantity().is_none() || !ty.is_numeric() {
            let problem =
                error(value.span, format!("`sample` interpolates floats, but this is `{}`", self.describe(ty)));
            let hint = Hint::from("convert it with `float(...)`, or read the one cell at a point: `cell(cells, p)`");
            return self.refuse(problem.hint(hint.fix_if(self.wrapped("float(", value.span, ")"))));
        }
        let point = self.point(point, axes)?;
        Ok(self.ranging((RangingKind::Sample, tables, None), (&[node], &[point]), ty, span))
    }

    /// A point in a lattice with so many axes.
    pub(in crate::check) fn point(&mut self, point: &'a Expression, axes: Length) -> Checked<NodeId> {
        let ty = Ty::Vector(Some(self.si("m", 1)), axes);
        self.value_as(point, ty, point.span).map(|point| self.as_float_here(point))
    }
}
