//! The places that widgets follow: globals, their fields, and columns.

use super::widgets::Written;
use crate::check::*;
use crate::program::{Setting, Shown, ShownRoot};

/// A place, with what the checker knows of it.
pub(super) struct Followed {
    pub shown: Shown,
    pub ty: Ty,
    pub span: Span,
}

impl Followed {
    pub fn table(&self) -> Option<TableId> {
        match self.shown.root {
            ShownRoot::Global(_) => None,
            ShownRoot::Column { table, .. } => Some(table),
        }
    }

    /// The type of a number in its unit.
    pub fn number(&self) -> Ty {
        Ty::number(self.ty.quantity())
    }
}

impl<'a> Checker<'a> {
    /// A widget's field that names a global or a part of one.
    pub(super) fn single(
        &mut self,
        widget: &Written<'a>,
        name: &str,
        noun: &str,
        fits: fn(Ty) -> bool,
    ) -> Checked<Followed> {
        let place = self.place(widget, name, noun, fits)?;
        if place.table().is_none() {
            return Ok(place);
        }
        let message = format!("`lusine.{}` takes one value, but `{}` is a column", widget.kind, place.shown.name);
        self.refuse(
            error(place.span, message)
                .hint("keep a fold of it in a global, or show it with `lusine.rows` or `lusine.histogram`"),
        )
    }

    /// A widget's field that names a column.
    pub(super) fn column(
        &mut self,
        widget: &Written<'a>,
        name: &str,
        noun: &str,
        fits: fn(Ty) -> bool,
    ) -> Checked<Followed> {
        let place = self.place(widget, name, noun, fits)?;
        if place.table().is_some() {
            return Ok(place);
        }
        let message = format!("`lusine.{}` takes a column, but `{}` is one value", widget.kind, place.shown.name);
        self.refuse(error(place.span, message).hint("`lusine.value` and `lusine.series` show one value"))
    }

    fn place(&mut self, widget: &Written<'a>, name: &str, noun: &str, fits: fn(Ty) -> bool) -> Checked<Followed> {
        let node = self.required(widget, name).and_then(|value| self.value(value))?;
        let place = self.require_place(node)?;
        if fits(place.ty) {
            return Ok(place);
        }
        let message = format!("`lusine.{}` takes {noun}, but this is `{}`", widget.kind, self.describe(place.ty));
        self.refuse(error(place.span, message))
    }

    fn require_place(&mut self, node: NodeId) -> Checked<Followed> {
        let span = self[node].span;
        self.followed(node).ok_or_else(|| {
            self.report(
                error(
                    span,
                    format!(
                        "a widget follows a global, a field of one or a column, which `{}` is not",
                        self.quote(span)
                    ),
                )
                .hint("assign it to a global or a column in `main`, and name that"),
            )
        })
    }

    /// The place that a node reads, if it is one.
    pub(super) fn followed(&mut self, node: NodeId) -> Option<Followed> {
        let (root, offset) = self.locate(node)?;
        let (ty, span) = (self[node].ty, self[node].span);
        let name = self.program.sources.text(span).split_whitespace().collect();
        Some(Followed { shown: Shown { name, ty: self.lower_settled(ty), root, offset }, ty, span })
    }

    fn locate(&mut self, node: NodeId) -> Option<(ShownRoot, u32)> {
        if let Op::Global(global) = self[node].op {
            return Some((ShownRoot::Global(global), 0));
        }
        let of = *self[node].operands.first()?;
        let record = self.fields_of(self[of].ty).ok()?;
        let offset_of = |checker: &Self, position: usize| {
            Some(checker.program.structs[record.as_ref()?.plain?].fields[position].offset)
        };
        let (root, offset) = match self[of].op {
            Op::CurrentRow(TableRef::Declared(table)) => (ShownRoot::Column { table, through: Vec::new() }, None),
            _ => deep(|| self.locate(of)).map(|(root, offset)| (root, Some(offset)))?,
        };
        match (&self[node].op, root) {
            (Op::Member(position), root) => Some((root, offset? + offset_of(self, *position)?)),
            (Op::Field(name), ShownRoot::Column { table, mut through }) => {
                through.extend(offset);
                Some((ShownRoot::Column { table, through }, offset_of(self, record.as_ref()?.positions[name])?))
            }
            (Op::Element, root) => {
                let index = Some(self[node].operands[1]).filter(|&index| self[index].known == Known::Now)?;
                let (index, whole, part) =
                    (self.evaluate(index).ok()?[0], self.lower_settled(self[of].ty), self.lower_settled(self[node].ty));
                let start =
                    index.checked_mul(self.program.width(part)).filter(|&start| start < self.program.width(whole))?;
                Some((root, offset? + start))
            }
            _ => None,
        }
    }

    /// A widget's field that is a constant or a place of type `ty`. It may be a column only of `table`.
    pub(super) fn setting(
        &mut self,
        value: &'a Expression,
        ty: Ty,
        beside: &Followed,
        table: Option<TableId>,
    ) -> Checked<Setting> {
        let node = self.value_as(value, ty.of_any_precision(), beside.span)?;
        self.setting_like(node, ty, table)
    }

    /// A setting that, if it is a constant, has all the digits of a `ty`.
    pub(super) fn setting_like(&mut self, node: NodeId, ty: Ty, table: Option<TableId>) -> Checked<Setting> {
        let node = if self[node].known == Known::Now { self.widen(node, ty.digits()) } else { node };
        self.setting_of(node, table)
    }

    pub(super) fn setting_of(&mut self, node: NodeId, table: Option<TableId>) -> Checked<Setting> {
        if self[node].known == Known::Now {
            return Ok(Setting::Constant { ty: self.lower_settled(self[node].ty), words: self.evaluate(node)? });
        }
        let place = self.require_place(node)?;
        self.require_widget_table(&place, table)?;
        Ok(Setting::Place(place.shown))
    }

    /// Requires a place, if it is a column, to be one of `table`.
    pub(super) fn require_widget_table(&mut self, place: &Followed, table: Option<TableId>) -> Checked<()> {
        let message = match (place.table(), table) {
            (Some(_), None) => "this must be one value, but is a column".to_owned(),
            (Some(own), Some(table)) if own != table => {
                format!("this must be a column of `{}`, like the rest of the widget", self.program.tables[table].name)
            }
            _ => return Ok(()),
        };
        self.refuse(error(place.span, message))
    }
}
