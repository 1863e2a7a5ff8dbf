//! `at` and `sample`, which evaluate an expression at other cells.

use super::Chooser;
use crate::check::*;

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
        if let Some(name) = arguments.iter().find_map(|argument| argument.name.as_ref()) {
            return self.refuse(error(name.span, "`at` takes its arguments without names"));
        }
        let (node, tables, axes) = self.over_a_lattice(Chooser::At, &value.value, "at")?;
        let from = self.current_rows(&tables, span);
        let offsets: Vec<_> = offsets.iter().map(|offset| &offset.value).collect();
        let offset = self.coordinates(&offsets, axes, "offset", span)?;
        Ok(self.ranging((RangingKind::At, tables, None), (&[node], &[from, offset]), self[node].ty, span))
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
            return self.refuse(
                problem.hint("convert it with `float(...)`, or read the one cell at a point: `cell(cells, p)`"),
            );
        }
        let point = self.point(point, axes)?;
        Ok(self.ranging((RangingKind::Sample, tables, None), (&[node], &[point]), ty, span))
    }

    /// A point in a lattice with so many axes.
    pub(in crate::check) fn point(&mut self, point: &'a Expression, axes: Length) -> Checked<NodeId> {
        let ty = Ty::Vector(Some(self.si("m", 1)), axes);
        self.value_as(point, ty, point.span)
    }
}
