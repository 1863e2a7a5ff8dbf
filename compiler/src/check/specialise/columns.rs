//! Specialising column locals, local lattices and `inout` columns, which all become columns of the program.

use std::hash::Hash;

use lusine_syntax::Span;

use super::Specialiser;
use crate::check::code::{
    Action, ActionKind, Binding, BindingId, BindingKind, ColumnRef, Known, LocalLattice, NodeId, Op,
};
use crate::check::declarations::{bad_spacing, past_cell_limit};
use crate::check::types::TableRef;
use crate::check::{Checked, error};
use crate::deep;
use crate::program::{
    Access, Column, ColumnId, DefaultWord, ExpressionId, ExpressionKind, Lattice, Lifetime, Place, PlaceRoot,
    Precision, Statement, StatementKind, Table, TableId,
};

/// A column, or the part of it that starts at one of its words.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slice {
    pub column: ColumnId,
    pub offset: u32,
}

impl Specialiser<'_, '_> {
    pub(super) fn declare_column(
        &mut self,
        binding: BindingId,
        lattice: Option<&LocalLattice>,
        action: &Action,
    ) -> Checked<ColumnId> {
        let Binding { name, ty, .. } = self.code.bindings[binding];
        let table = self.table_of_column(binding);
        if let (Some(lattice), TableRef::Variable(position)) = (lattice, table) {
            let id = self.local_table(lattice, &name.text, action.span)?;
            // The positions between are those of lattices in branches that this copy leaves out.
            self.instance.tables.resize(self.instance.tables.len().max(position + 1), id);
            self.instance.tables[position] = id;
        }
        let (ty, table) = (self.ty(ty?), self.instance.table(table));
        let outside = match action.kind {
            ActionKind::Column(_, default, Some(_)) if self.code.nodes[default].known != Known::WhenRun => {
                self.known_words(default)?
            }
            _ => self.checker.program.leaves(ty).iter().flat_map(|leaf| self.checker.zero_words(leaf.ty)).collect(),
        };
        let outside = outside.into_iter().map(DefaultWord::Constant).collect();
        let column = Column { name: name.text.clone(), table, ty, outside, lifetime: Lifetime::Scratch };
        let id = self.checker.program.columns.push(column);
        self.columns.insert(binding, id);
        Ok(id)
    }

    fn table_of_column(&self, binding: BindingId) -> TableRef {
        match self.code.bindings[binding].kind {
            BindingKind::Column(table) => table,
            _ => unreachable!("this is a column local"),
        }
    }

    /// The row loop that gives a column local its first values.
    pub(super) fn fill_column(&mut self, binding: BindingId, value: NodeId, span: Span) -> Checked<StatementKind> {
        let column = self.columns[&binding];
        let (root, ty) = (PlaceRoot::Own { column }, self.checker.program.columns[column].ty);
        self.row_loop(self.table_of_column(binding), None, |copy| {
            let (place, value) = (Place { root, path: Vec::new(), ty, span }, copy.expression(value)?);
            Ok(vec![Statement { kind: StatementKind::Assign { place, operator: None, value }, span }])
        })
    }

    fn local_table(&mut self, written: &LocalLattice, name: &str, span: Span) -> Checked<TableId> {
        let lattice = self.lattice(written)?;
        let cells = lattice.capacity().ok_or_else(|| self.checker.report_in_copy(past_cell_limit(span)))?;
        let table = Table {
            name: name.to_owned(),
            row: self.checker.lay_out("", &[]),
            columns: Vec::new(),
            capacity: cells,
            rows: cells,
            written: Vec::new(),
            defaults: Vec::new(),
            key: None,
            drop_when_full: false,
            is_loaded: false,
            lattice: Some(lattice),
            host: false,
            output: false,
            span,
        };
        Ok(self.checker.program.tables.push_local(table))
    }

    fn lattice(&mut self, written: &LocalLattice) -> Checked<Lattice> {
        let like = written.like.and_then(|like| self.checker.program.tables[self.instance.table(like)].lattice.clone());
        let mut lattice = like.unwrap_or(Lattice { axes: Vec::new(), spacing: 1.0, double_spacing: 1.0, sized: true });
        let mut sizes: Vec<_> = lattice.axes.iter().map(|axis| axis.size).collect();
        if let Some(boundaries) = &written.boundaries {
            lattice.axes = boundaries[..self.instance.length(written.axes) as usize].to_vec();
        }
        if let Some(size) = written.size {
            sizes = self.known_words(size)?;
            if let Some(side) = sizes.iter().map(|&word| word as i32).find(|&side| side < 1) {
                let message = format!("each side of a lattice must be at least 1, but one is {side}");
                return Err(self.checker.report_in_copy(error(self.code.nodes[size].span, message)));
            }
        }
        lattice.axes.iter_mut().zip(sizes.into_iter().cycle()).for_each(|(axis, size)| axis.size = size);
        if let Some([float, double]) = written.spacing {
            lattice.spacing = f32::from_bits(self.known_words(float)?[0]);
            lattice.double_spacing = Precision::Double.value(&self.known_words(double)?);
            if let Some(problem) = bad_spacing(&lattice, self.checker.options.precision, self.code.nodes[float].span) {
                return Err(self.checker.report_in_copy(problem));
            }
        }
        Ok(lattice)
    }

    /// What a name stands for in this copy. `span` is the code that uses it.
    pub(super) fn named_column(&mut self, name: ColumnRef, span: Span) -> Slice {
        self.routes.insert(span, name);
        match name {
            ColumnRef::Local(binding) => Slice { column: self.columns[&binding], offset: 0 },
            ColumnRef::Inout(position) => self.instance.columns[position],
        }
    }

    /// Whether a node is the row of the enclosing row loop.
    pub(super) fn is_own(&self, row: NodeId) -> bool {
        matches!(self.code.nodes[row].op, Op::CurrentRow(_) | Op::NamedRow(_))
            && self.own.is_some_and(|own| own.1 == self.row(row))
    }

    pub(super) fn read_column(&mut self, name: ColumnRef, id: NodeId) -> Checked<ExpressionId> {
        let node = &self.code.nodes[id];
        let (Slice { column, offset }, row) = (self.named_column(name, node.span), node.operands[0]);
        let kind = match self.is_own(row) {
            true => ExpressionKind::Own { column },
            false => ExpressionKind::Field { of: self.row_or_relation(row)?, column },
        };
        let (whole, part) = (self.checker.program.columns[column].ty, self.stored_type(id)?);
        let of = self.push(kind, whole, node.span)?;
        if whole == part && offset == 0 {
            return Ok(of);
        }
        self.push(ExpressionKind::Part { of, access: Access::Member { offset } }, part, node.span)
    }

    /// The words that the argument of an `inout` whole parameter names.
    pub(super) fn slice(&mut self, id: NodeId) -> Checked<Slice> {
        let node = &self.code.nodes[id];
        let of = node.operands[0];
        let further = match node.op {
            Op::Column(name) => return Ok(self.named_column(name, node.span)),
            Op::Field(name) => return Ok(Slice { column: self.field(self.target(of), name, node.span)?, offset: 0 }),
            Op::Member(_) | Op::Element => match self.stored_type(of).and_then(|whole| self.access(id, whole))? {
                Access::Member { offset } => offset,
                Access::Element { count, stride, .. } => match self.known_words(node.operands[1])?[0] {
                    index if index < count => index * stride,
                    index => {
                        let message = format!("this index is {}, but must be from 0 to {}", index as i32, count - 1);
                        return Err(self.checker.report_in_copy(error(node.span, message)));
                    }
                },
            },
            _ => 0,
        };
        let slice = deep(|| self.slice(of))?;
        Ok(Slice { offset: slice.offset + further, ..slice })
    }
}
