//! Fields, elements, and rows found with square brackets.

use lusine_syntax::tree::{Expression, ExpressionKind, Name, Suffix};
use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::code::{NodeId, Op};
use crate::check::types::{Length, TableRef, Ty};
use crate::check::{Checked, Checker, Reported, counted, error};

const AXES: [&str; 4] = ["x", "y", "z", "w"];

/// The names of the elements that a vector is sure to have.
pub(in crate::check) fn axis_names(length: Length) -> &'static [&'static str] {
    match length {
        Length::Known(length) => &AXES[..AXES.len().min(length as usize)],
        Length::Variable(_) => &AXES[..1],
    }
}

impl<'a> Checker<'a> {
    pub(super) fn postfix(&mut self, base: &'a Expression, suffixes: &'a [Suffix]) -> Checked<NodeId> {
        let (mut node, rest) = match suffixes {
            [Suffix::Index { indices, span }, rest @ ..] => match self.table_named(base)? {
                Some((table, ty)) if ty == Ty::Relation(table) => {
                    (self.indexed_row(table, indices, base.span.to(*span))?, rest)
                }
                _ => (self.value(base)?, suffixes),
            },
            _ => (self.value(base)?, suffixes),
        };
        for suffix in rest {
            node = match suffix {
                Suffix::Field(name) => self.written_field(node, self[node].span, name)?,
                Suffix::Index { indices, span } => self.element(node, indices, *span)?,
            };
        }
        Ok(node)
    }

    /// The field `name` of `of`, which ends at `before`.
    pub(super) fn written_field(&mut self, of: NodeId, before: Span, name: &'a Name) -> Checked<NodeId> {
        let (ty, span) = (self[of].ty, self[of].span.to(name.span));
        self.note_members(before, ty);
        let node = match (ty, self.fields_of(ty)?) {
            _ if name.text.is_empty() => return Err(Reported),
            (Ty::Relation(table), Some(record))
                if record.field(&name.text).is_none()
                    && let Some(hint) = self.instead_of_field(of, table, name) =>
            {
                return self.refuse(
                    error(name.span, format!("`{}` has no field `{}`", self.table_name(table), name.text)).hint(hint),
                );
            }
            (_, Some(record)) => self.declared_field(&record, name).and_then(|_| self.field(of, &name.text, span))?,
            (Ty::Vector(_, length) | Ty::List(_, _, length), _) if axis_names(length).contains(&name.text.as_str()) => {
                let position = AXES.iter().take_while(|&&axis| axis != name.text).count();
                let index = self.push(Op::Integer(position as f64), Vec::new(), Ty::Integer, name.span);
                self.push(Op::Element, vec![of, index], self.element_of(ty).expect("a vector has elements"), span)
            }
            _ => return self.refuse(self.no_such_field(ty, name)),
        };
        self.note_type(name.span, self[node].ty);
        Ok(node)
    }

    /// The function that gives what other languages offer as a field of a list or a cell.
    fn instead_of_field(&self, of: NodeId, table: TableRef, name: &Name) -> Option<Hint> {
        let (span, name) = (self[of].span.to(name.span), name.text.as_str());
        let (row, written) = (self.quote(self[of].span), self.program.sources.text(self[of].span));
        Some(match (name, self.known_axes(table)) {
            ("count" | "length" | "size", _) => {
                Hint::naming("the number of rows is", span, &format!("count({})", self.table_name(table)))
            }
            ("index", _) | ("position" | "coordinates", Some(_)) => {
                Hint::from(format!("write `{name}({row})`")).fix(span, format!("{name}({written})"))
            }
            ("x" | "y" | "z", Some(_)) => {
                Hint::from(format!("write `coordinates({row}).{name}` or `position({row}).{name}`"))
                    .fix(span, format!("coordinates({written}).{name}"))
                    .fix(span, format!("position({written}).{name}"))
            }
            _ => return None,
        })
    }

    fn no_such_field(&self, ty: Ty, name: &Name) -> Diagnostic {
        let problem = error(name.span, format!("`{}` has no field `{}`", self.describe(ty), name.text));
        match ty {
            Ty::Vector(_, Length::Variable(_)) | Ty::List(_, _, Length::Variable(_)) => {
                problem.hint("a vector of any length is sure only of `.x`: write `[i]`")
            }
            Ty::List(_, element, _) if matches!(self.types.elements[element], Ty::Relation(_)) => {
                problem.hint(format!("take one of its rows first: `[i].{}`", name.text))
            }
            Ty::Vector(_, length) | Ty::List(_, _, length) => {
                self.suggest(problem, &name.text, axis_names(length).iter().copied())
            }
            Ty::Matrix(..) => problem.hint("a matrix has `[row][column]`"),
            Ty::Relation(_) => problem.hint("write `relation<S>`, where the struct `S` has the fields that are read"),
            _ => problem,
        }
    }

    /// A field that a struct, or the row that a relation names, is known to have.
    pub(in crate::check) fn field(&mut self, of: NodeId, name: &'a str, span: Span) -> Checked<NodeId> {
        let record = self.fields_of(self[of].ty)?.expect("the caller has found the field");
        let position = record.positions[name];
        let ty = record.fields[position].ty;
        let Ty::Relation(table) = self[of].ty else { return Ok(self.push(Op::Member(position), vec![of], ty, span)) };
        if let TableRef::Variable(variable) = table
            && let Some(reader) = self.frame.variables.tables[variable].reader(position)
            && (self.whole_struct(of).is_some() || matches!(reader, Op::Column(_)))
        {
            return Ok(self.push(reader, vec![of], ty, span));
        }
        if matches!(self[of].op, Op::NamedRow(row) if self.frame.row_loop == Some(row)) {
            return Ok(self.push(Op::Own(name), Vec::new(), ty, span));
        }
        self.require_real_table(table, span);
        Ok(self.push(Op::Field(name), vec![of], ty, span))
    }

    fn element(&mut self, of: NodeId, indices: &'a [Expression], brackets: Span) -> Checked<NodeId> {
        let Some(ty) = self.element_of(self[of].ty) else {
            let problem = error(brackets, format!("`{}` takes no index", self.describe(self[of].ty)));
            return self.refuse(match self[of].op {
                Op::Field(_) => problem.hint(
                    "find the row first, as in `row(t, i).field` or `cells[x, y].field`; a neighbour is `at(...)`",
                ),
                Op::Whole(_) | Op::Column(_) => problem.hint(
                    "one row's value is `at(x, row = r)` or `at(x, coordinates = v)`; a neighbour's is `at(x, 1, 0)`",
                ),
                _ => problem,
            });
        };
        let [index] = indices else {
            return self.refuse(error(brackets, "expected one index").hint("a matrix has `[row][column]`"));
        };
        let index = self.value_as(index, Ty::Integer, index.span)?;
        Ok(self.push(Op::Element, vec![of, index], ty, self[of].span.to(brackets)))
    }

    /// `cells[x, y]` or `t[key]`.
    fn indexed_row(&mut self, table: TableRef, indices: &'a [Expression], span: Span) -> Checked<NodeId> {
        if let Some(axes) = self.axes(table, span)? {
            let coordinates = self.coordinates(&indices.iter().collect::<Vec<_>>(), axes, "coordinate", span)?;
            return self.found_row(Op::Cell, table, coordinates, span);
        }
        let keyed = match table {
            TableRef::Declared(id) => self.key(id, span)?.map(|key| (id, key.1)),
            TableRef::Variable(_) => None,
        };
        let name = self.table_name(table);
        match (keyed, indices) {
            (Some((id, field)), [index]) => {
                let key = self.value_as(index, field.ty, field.written.ty.span)?;
                if let ExpressionKind::Text(text) = &index.kind {
                    let word = self.text(text);
                    self.declared.text_keys.push((id, word, index.span));
                }
                self.found_row(Op::Lookup, table, key, span)
            }
            (Some(_), _) => self.refuse(error(span, format!("a row of `{name}` is found by one key"))),
            (None, _) => {
                let hint = format!(
                    "the row at a position is `row({name}, i)`; `key = field` among its options gives it a key"
                );
                let fix = match indices {
                    [index] => Some((span, format!("row({name}, {})", self.program.sources.text(index.span)))),
                    _ => None,
                };
                self.refuse(
                    error(span, format!("`{name}` has no key to find a row by")).hint(Hint::from(hint).fix_if(fix)),
                )
            }
        }
    }

    /// An integer vector from an integer for each axis, or from one such vector.
    pub(in crate::check) fn coordinates(
        &mut self,
        given: &[&'a Expression],
        axes: Length,
        noun: &str,
        span: Span,
    ) -> Checked<NodeId> {
        let ty = Ty::Vector(None, axes);
        let nodes = self.each(given, |checker, value| checker.argument_value(value))?;
        match nodes[..] {
            [only] if matches!(self[only].ty, Ty::Vector(..)) => self.convert(only, ty, self[only].span),
            _ if axes == Length::Known(nodes.len() as u32) => {
                let parts = self.each(nodes, |checker, node| checker.convert(node, Ty::Integer, checker[node].span))?;
                Ok(self.push(Op::Compose, parts, ty, span))
            }
            _ => {
                let message = format!("expected one {noun} for each axis of the lattice, found {}", nodes.len());
                let each = if let Length::Known(axes) = axes {
                    format!("{}, or ", counted(axes as usize, "integer"))
                } else {
                    String::new()
                };
                self.refuse(error(span, message).hint(format!("give {each}one `{}`", self.describe(ty))))
            }
        }
    }
}
