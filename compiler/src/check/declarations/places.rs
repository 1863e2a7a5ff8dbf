//! The places that widgets follow: globals, their fields, columns, and the results of expressions.

use lusine_syntax::Span;
use lusine_syntax::tree::Expression;

use super::widgets::Written;
use crate::check::code::{Known, Node, NodeId, Op};
use crate::check::types::{PLAIN, Quantity, TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::deep;
use crate::program::{Setting, Shown, ShownRoot, TableId};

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

    /// The unit of an axis that it is drawn along, and the code that gives it.
    pub fn axis(&self) -> (Quantity, Span) {
        (self.ty.quantity().unwrap_or(PLAIN), self.span)
    }
}

pub(super) fn is_plotted(ty: Ty) -> bool {
    ty.is_scalar() || matches!(ty, Ty::Bool | Ty::Enum(_))
}

impl<'a> Checker<'a> {
    /// A widget's field that is one value.
    pub(super) fn single(
        &mut self,
        widget: &Written<'a>,
        name: &str,
        noun: &str,
        fits: fn(Ty) -> bool,
    ) -> Checked<Followed> {
        let place = self.shown_place(widget, name, noun, fits)?;
        if place.table().is_none() {
            return Ok(place);
        }
        let message = format!("`lusine.{}` takes one value, but `{}` is a column", widget.kind, place.shown.name);
        self.refuse(
            error(place.span, message)
                .hint("fold it, as in `max(...)`, or show it with `lusine.rows` or `lusine.histogram`"),
        )
    }

    /// A widget's field that is a column.
    pub(super) fn column(
        &mut self,
        widget: &Written<'a>,
        name: &str,
        noun: &str,
        fits: fn(Ty) -> bool,
    ) -> Checked<Followed> {
        let place = self.shown_place(widget, name, noun, fits)?;
        if place.table().is_some() {
            return Ok(place);
        }
        let message = format!("`lusine.{}` takes a column, but `{}` is one value", widget.kind, place.shown.name);
        self.refuse(error(place.span, message).hint("`lusine.value` and `lusine.series` show one value"))
    }

    /// A widget's field that is one value or a column.
    pub(super) fn shown_place(
        &mut self,
        widget: &Written<'a>,
        name: &str,
        noun: &str,
        fits: fn(Ty) -> bool,
    ) -> Checked<Followed> {
        let node = self.required(widget, name).and_then(|value| self.argument_value(value))?;
        if matches!(self[node].ty, Ty::Vector(..)) {
            self.make_float(node)?;
        }
        let Node { ty, span, .. } = self[node];
        if ty == Ty::None || !fits(ty) {
            let message = format!("`lusine.{}` takes {noun}, but this is `{}`", widget.kind, self.describe(ty));
            return self.refuse(error(span, message));
        }
        if matches!(widget.kind, "slider" | "toggle" | "button" | "key") && self.locate(node).is_none() {
            let message = format!(
                "`lusine.{}` writes a global or a field of one, which `{}` is not",
                widget.kind,
                self.quote(span)
            );
            return self
                .refuse(error(span, message).hint("declare what the reader sets as `host` state, and name that"));
        }
        self.followed(node)
    }

    /// The place that a node reads, or else a new one that holds its value while a page is watching.
    pub(super) fn followed(&mut self, node: NodeId) -> Checked<Followed> {
        let node = self.as_shown(node);
        let Node { ty, span, .. } = self[node];
        let words = Vec::from_iter(self.program.sources.text(span).split_whitespace().map(str::to_owned));
        let (name, lowered, (root, offset)) = match self.locate(node) {
            Some(place) => (words.concat(), self.lower_settled(ty), place),
            None => {
                let named = self.with_named_unit(ty);
                let lowered = self.lower_settled(named);
                (words.join(" "), lowered, self.watch(node, lowered)?)
            }
        };
        Ok(Followed { shown: Shown { name, ty: lowered, root, offset }, ty, span })
    }

    fn as_shown(&mut self, node: NodeId) -> NodeId {
        if self.declared.shows_floats { self.narrow(node) } else { node }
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

    /// A widget's field that is one value, of the same type as the place `beside` it. A constant has all its digits.
    pub(super) fn setting(&mut self, value: &'a Expression, beside: &Followed) -> Checked<Setting> {
        let node = self.value_as(value, beside.ty.of_any_precision(), beside.span)?;
        let node = if self[node].known == Known::Now { self.widen(node, beside.ty.digits()) } else { node };
        self.setting_of(node, &[])
    }

    /// A constant, one value, or a column of one of `tables`.
    pub(super) fn setting_of(&mut self, node: NodeId, tables: &[TableId]) -> Checked<Setting> {
        let node = self.as_shown(node);
        if self[node].known == Known::Now {
            return Ok(Setting::Constant { ty: self.lower_settled(self[node].ty), words: self.evaluate(node)? });
        }
        let place = self.followed(node)?;
        self.require_widget_table(&place, tables)?;
        Ok(Setting::Place(place.shown))
    }

    /// Requires a place, if it is a column, to be of one of `tables`.
    pub(super) fn require_widget_table(&mut self, place: &Followed, tables: &[TableId]) -> Checked<()> {
        let names: Vec<_> = tables.iter().map(|&table| self.program.tables[table].name.as_str()).collect();
        let message = match place.table() {
            Some(_) if tables.is_empty() => "this must be one value, but is a column".to_owned(),
            Some(own) if !tables.contains(&own) => {
                format!("this must be a column of `{}`, like the rest of the widget", names.join("` or `"))
            }
            _ => return Ok(()),
        };
        self.refuse(error(place.span, message))
    }
}
