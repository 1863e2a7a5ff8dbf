//! Column locals and local lattices.

use lusine_syntax::Span;
use lusine_syntax::tree::{self, Expression, Name, TypeKind};

use crate::check::code::{ActionKind, BindingId, BindingKind, LocalLattice, NodeId};
use crate::check::declarations::option;
use crate::check::frame::Role;
use crate::check::names::Space;
use crate::check::precision::Digits;
use crate::check::rows::Chooser;
use crate::check::types::{Length, TableRef, TableSource, TableVariable, Ty};
use crate::check::{Checked, Checker, Reported, error};

/// A column local's table, and its first value.
type Start = (TableRef, NodeId);

impl<'a> Checker<'a> {
    /// Whether a local's type is just the word `column`, with no type of that name.
    pub(super) fn is_word_column(&mut self, written: &tree::Type) -> bool {
        matches!(&written.kind, TypeKind::Named(path) if path.single().is_some_and(|name| name.text == "column"))
            && self.find(Space::Type, "", "column").is_empty()
    }

    pub(super) fn column_local(
        &mut self,
        constant: bool,
        written: Option<&'a tree::Type>,
        name: &'a Name,
        value: Option<&'a Expression>,
        span: Span,
    ) -> Checked<ActionKind> {
        let written = written.filter(|written| written.kind != TypeKind::Auto);
        let start = self.require_procedure("a column local", span).and_then(|()| match value {
            _ if constant => self.refuse(error(span, "a column local cannot be `const`").hint("leave the word out")),
            Some(value) => self.column_value(written, value),
            None => self.refuse(
                error(name.span, "a column local needs a value, which says what table it belongs to")
                    .hint(format!("write `column {} = t.x;`", name.text)),
            ),
        });
        let (binding, (table, value)) = self.bind_column(name, start)?;
        self.note_range(span, table);
        Ok(ActionKind::Column(binding, value, None))
    }

    fn require_procedure(&mut self, what: &str, span: Span) -> Checked<()> {
        let (place, hint) = match (self.frame.role, self.frame.row_loop) {
            (Role::Kernel, _) => ("only in a procedure, and this is a kernel", "`auto` keeps one value"),
            (_, Some(_)) => ("only outside row loops", "declare it before the loop; `auto` keeps one row's value"),
            (_, None) => return Ok(()),
        };
        self.refuse(error(span, format!("{what} stands {place}")).hint(hint))
    }

    fn column_value(&mut self, written: Option<&'a tree::Type>, value: &'a Expression) -> Checked<Start> {
        let ty = written.map(|written| self.written_type(written, "").map(|ty| (ty, written.span))).transpose()?;
        let ranged = self.choosing(Chooser::ColumnLocal, value.span, |checker| match ty {
            Some((ty, origin)) => checker.value_as(value, ty, origin),
            None => checker.inferred_value(value),
        })?;
        let (node, tables) = self.chosen(ranged)?;
        // The column keeps the type that is written, and so the unit that is shown.
        self[node].ty = ty.map_or(self[node].ty, |(ty, _)| ty);
        Ok((tables[0], self.settle(node)?))
    }

    /// Brings the name into scope, even if the declaration has failed.
    fn bind_column(&mut self, name: &'a Name, start: Checked<Start>) -> Checked<(BindingId, Start)> {
        let failed = BindingKind::Local { constant: false, initial: None, in_row_loop: false };
        let kind = start.map_or(failed, |(table, _)| BindingKind::Column(table));
        Ok((self.bind(name, start.map(|(_, value)| self[value].ty), kind), start?))
    }

    pub(super) fn local_lattice(&mut self, written: &'a tree::Global, span: Span) -> Checked<ActionKind> {
        let declared = self.lattice_options(written, span);
        let start = declared.as_ref().map_err(|_| Reported).map(|(lattice, value)| {
            let (name, axes) = (written.name.text.clone(), Some(lattice.axes));
            let tables = &mut self.frame.variables.tables;
            tables.push(TableVariable { name, span: written.ty.span, fields: None, axes, source: TableSource::Local });
            (TableRef::Variable(tables.len() - 1), *value)
        });
        let (binding, (_, value)) = self.bind_column(&written.name, start)?;
        Ok(ActionKind::Column(binding, value, Some(Box::new(declared?.0))))
    }

    /// What a local lattice's declaration says, and the value that its cells start with.
    fn lattice_options(&mut self, written: &'a tree::Global, span: Span) -> Checked<(LocalLattice, NodeId)> {
        let (TypeKind::Lattice { cell, .. }, Some(axes)) = (&written.ty.kind, self.written_axes(&written.ty)?) else {
            let problem = error(written.ty.span, "a table stands only at the top level, or as a parameter");
            return self
                .refuse(problem.hint("`column name = ...;` keeps a value for each row of a table that is there"));
        };
        self.require_procedure("a local lattice", span)?;
        self.require_options(written, "local lattice", &["size", "spacing", "boundary", "like"])?;
        if let Some(value) = &written.value {
            let problem = error(value.span, "a lattice's cells start with their type's default");
            return self.refuse(problem.hint("assign to it in the next statement"));
        }
        let like = option(written, "like").map(|like| self.lattice_like(like, axes)).transpose()?;
        let size = option(written, "size").map(|size| self.local_size(size, axes)).transpose()?;
        if like.is_none() && size.is_none() {
            let problem = error(written.name.span, "a local lattice needs a size");
            return self.refuse(problem.hint("give it `size = ...`, or `like = x` for that of the lattice `x`"));
        }
        let metres = Ty::Float(self.si("m", 1));
        let spacing = option(written, "spacing").map(|spacing| {
            let spacing = self.value_as(spacing, metres, spacing.span)?;
            self.require_known(spacing, KNOWN)
                .map(|spacing| [self.narrow(spacing), self.widen(spacing, Digits::Double)])
        });
        let count = if let Length::Known(count) = axes { count as usize } else { 3 };
        let boundaries =
            (like.is_none() || option(written, "boundary").is_some()).then(|| self.bounded_axes(written, count));
        let (spacing, boundaries) = (spacing.transpose()?, boundaries.transpose()?);
        let value = self.written_type(cell, "").and_then(|ty| self.default_value(ty, written.name.span))?;
        Ok((LocalLattice { axes, like, size, spacing, boundaries }, self.settle(value)?))
    }

    fn lattice_like(&mut self, like: &'a Expression, axes: Length) -> Checked<TableRef> {
        let (table, _) = self.required_table(like, "`like`")?;
        if self.require_lattice(table, like.span, "like")? != axes {
            let message =
                format!("`{}` may have another number of dimensions than this lattice", self.quote(like.span));
            return self.refuse(error(like.span, message));
        }
        Ok(table)
    }

    fn local_size(&mut self, size: &'a Expression, axes: Length) -> Checked<NodeId> {
        let mut node = self.argument_value(size)?;
        if self[node].ty != Ty::Integer {
            node = self.convert(node, Ty::Vector(None, axes), size.span)?;
        }
        self.require_known(node, KNOWN)
    }
}

const KNOWN: &str = "a lattice is laid out when compiling: use constants, `size`, `spacing` and `const` parameters";
