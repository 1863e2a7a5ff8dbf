//! Tables and lattices: their rows' type, their keys and the rows they start with.
//!
//! Each of these is worked out apart from the others, so that the rows of two tables can name one another.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::{self, DeclarationKind, Expression, ExpressionKind, TypeKind};
use rustc_hash::FxHashMap;

use super::table_options::option;
use crate::check::code::{NodeId, Op};
use crate::check::frame::Role;
use crate::check::names::{ItemId, Space};
use crate::check::types::{Length, Record, RecordField, RecordId, TableRef, Ty};
use crate::check::{Checked, Checker, error, expressions};
use crate::program::{self, NONE, TableId};

/// The `T` of `table<T>` or `lattice<T, n>`.
pub(super) fn written_row(ty: &tree::Type) -> Option<&tree::Type> {
    match &ty.kind {
        TypeKind::Table(row) | TypeKind::Lattice { cell: row, .. } => Some(row),
        _ => None,
    }
}

/// The name of the struct in a table's declaration.
fn row_struct(table: &tree::Global) -> Option<&str> {
    match &written_row(&table.ty)?.kind {
        TypeKind::Named(path) => Some(&path.last().text),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn row_type(&mut self, table: TableId, asker: Span) -> Checked<RecordId> {
        let global = self.global(self.declared.tables[table]);
        self.axes(TableRef::Declared(table), asker)?;
        self.once(
            |declared| &mut declared.row_types,
            table,
            (&global.name, asker),
            |checker| {
                let row = written_row(&global.ty).unwrap_or(&global.ty);
                let Ty::Struct(record) = checker.written_type(row, "")? else {
                    let hint = format!(
                        "declare `struct item {{ {} value; }};` and make a table of that",
                        checker.quote(row.span)
                    );
                    return checker.refuse(error(row.span, "the rows of a table are structs").hint(hint));
                };
                Ok(record)
            },
        )
    }

    /// The `n` of `lattice<T, n>`.
    pub(in crate::check) fn written_axes(&mut self, ty: &'a tree::Type) -> Checked<Option<Length>> {
        let TypeKind::Lattice { dimensions, .. } = &ty.kind else { return Ok(None) };
        self.written_length(dimensions, 1..=3, "a lattice's number of dimensions").map(Some)
    }

    /// What [`Self::axes`] has already found.
    pub(in crate::check) fn known_axes(&self, table: TableRef) -> Option<Length> {
        match table {
            TableRef::Declared(id) => self.declared.axes.get(&id)?.as_ref()?.ok()?,
            TableRef::Variable(position) => self.frame.variables.tables[position].axes,
        }
    }

    /// The number of axes, if the table is a lattice.
    pub(in crate::check) fn axes(&mut self, table: TableRef, asker: Span) -> Checked<Option<Length>> {
        let TableRef::Declared(id) = table else { return Ok(self.known_axes(table)) };
        let global = self.global(self.declared.tables[id]);
        self.once(|declared| &mut declared.axes, id, (&global.name, asker), |checker| checker.written_axes(&global.ty))
    }

    /// The fields of a struct, or of the row that a relation names.
    pub(in crate::check) fn fields_of(&mut self, ty: Ty) -> Checked<Option<Rc<Record<'a>>>> {
        let record = match ty {
            Ty::Struct(record) => Some(record),
            Ty::Relation(TableRef::Declared(id)) => Some(self.row_type(id, self.program.tables[id].span)?),
            Ty::Relation(TableRef::Variable(position)) => self.frame.variables.tables[position].fields,
            _ => None,
        };
        Ok(record.map(|record| self.record(record)))
    }

    /// The name of a table that seems to be made of the struct `name`, for a hint.
    pub(in crate::check) fn table_of_struct(&self, name: &str) -> Option<&'a str> {
        let made_of = |global: &&tree::Global| row_struct(global) == Some(name);
        self.declared
            .tables
            .values()
            .map(|&item| self.global(item))
            .find(made_of)
            .map(|global| global.name.text.as_str())
    }

    /// Whether the struct that a table's declaration names seems to have a field, for a hint.
    pub(in crate::check) fn has_written_field(&self, table: ItemId, name: &str) -> bool {
        let Some(row) = row_struct(self.global(table)) else { return false };
        self.names.declared(Space::Type, self.names.namespace(table), row).any(|item| {
            let kind = &self.names.items[item].declaration.kind;
            matches!(kind, DeclarationKind::Struct { fields, .. } if fields.iter().any(|field| field.name.text == name))
        })
    }

    /// The position and the field of a table's key.
    pub(in crate::check) fn key(&mut self, table: TableId, asker: Span) -> Checked<Option<(usize, RecordField<'a>)>> {
        let Some(key) = option(self.global(self.declared.tables[table]), "key") else { return Ok(None) };
        let record = self.row_type(table, asker).map(|row| self.record(row))?;
        let name = self.program.sources.text(key.span);
        let Some(&position) = record.positions.get(name) else {
            let unknown =
                error(key.span, format!("the key must be the name of a field, but is `{}`", self.quote(key.span)));
            return self.refuse(self.suggest(unknown, name, record.names()));
        };
        let field = record.fields[position];
        self.note_definition(key.span, field.written.name.span);
        match field.ty {
            Ty::Text | Ty::Integer | Ty::Enum(_) => Ok(Some((position, field))),
            other => {
                let message = format!("a key is a text, an integer or an enum, but this is `{}`", self.describe(other));
                self.refuse(error(key.span, message))
            }
        }
    }

    pub(super) fn written_rows(&mut self, global: &'a tree::Global) -> Checked<&'a [tree::Argument]> {
        match &global.value {
            None => Ok(&[]),
            Some(Expression { kind: ExpressionKind::Braces { ty: None, items }, .. })
                if items.iter().all(|item| item.name.is_none()) =>
            {
                Ok(items)
            }
            Some(other) => self.refuse(
                error(other.span, "expected a list of rows")
                    .hint("give each row braces of its own: `{ { x = 1 }, { x = 2 } }`"),
            ),
        }
    }

    /// The position of each key among the rows that a keyed table starts with.
    fn first_keys(&mut self, table: TableId, asker: Span) -> Checked<Rc<FxHashMap<u32, u32>>> {
        let global = self.global(self.declared.tables[table]);
        self.once(
            |declared| &mut declared.keys,
            table,
            (&global.name, asker),
            |checker| {
                checker.frame.role = Role::Initial;
                let (record, rows) = (checker.row_type(table, asker)?, checker.layout(table, asker)?.rows);
                let Some((position, field)) = checker.key(table, asker)? else { return Ok(Rc::default()) };
                let written = checker.written_rows(global)?;
                if written.is_empty() && rows > 1 {
                    let problem = error(
                        global.name.span,
                        format!("{rows} default rows would all have the same `{}`", field.name()),
                    );
                    return checker.refuse(problem.hint("write the rows out, or give a `capacity` and insert them"));
                }
                let mut keys = FxHashMap::default();
                for row in 0..rows {
                    let value = written.get(row as usize).map(|row| &row.value);
                    let span = value.map_or(global.name.span, |value| value.span);
                    if let Some(first) = keys.insert(checker.key_of(value, record, position, span)?, row) {
                        let problem =
                            error(span, format!("two rows have the same `{}`, which is the table's key", field.name()));
                        return checker.refuse(problem.label(written[first as usize].value.span, "the first of them"));
                    }
                }
                Ok(Rc::new(keys))
            },
        )
    }

    /// The key of a written or default row, found without its other fields where that can be done.
    fn key_of(&mut self, row: Option<&'a Expression>, record: RecordId, position: usize, span: Span) -> Checked<u32> {
        let mark = self.frame.mark();
        let field = self.record(record).fields[position];
        let key = match row.map(|row| (row, expressions::named_items(row))) {
            Some((row, None)) => {
                let whole = self.value_as(row, Ty::Struct(record), span)?;
                self.push(Op::Member(position), vec![whole], field.ty, span)
            }
            given => match given.and_then(|row| row.1?.into_iter().find(|item| item.0.text == field.name())) {
                Some((_, value)) => self.value_as(value, field.ty, field.written.ty.span)?,
                None => self.field_default(record, position, span)?,
            },
        };
        let word = self.evaluate(key)?[0];
        self.frame.discard_code(&mark);
        Ok(word)
    }

    pub(super) fn complete_table(&mut self, table: TableId) -> Checked<()> {
        let global = self.global(self.declared.tables[table]);
        let span = global.name.span;
        self.in_frame(span.file, Role::Initial, |checker| {
            let (record, layout) = (checker.row_type(table, span)?, checker.layout(table, span)?);
            let fields = 0..checker.record(record).fields.len();
            let defaults = checker.each(fields, |checker, field| checker.default_words(record, field, span))?.concat();
            checker.spend_words(defaults.len(), span)?;
            let rows = checker.written_rows(global)?;
            let written = checker.each(rows, |checker, row| {
                checker.initial_words(Some(&row.value), Ty::Struct(record), row.value.span)
            })?;
            checker.first_keys(table, span)?;
            let key = checker.key(table, span)?.map(|key| key.0 as u32);
            let row = checker.record(record).plain.expect("only parameters have shapes");
            let is_loaded = checker.is_loaded(global);
            let stored = &mut checker.program.tables[table];
            stored.is_loaded = is_loaded;
            (stored.row, stored.key, stored.defaults, stored.written) = (row, key, defaults, written.concat());
            (stored.capacity, stored.rows) = (layout.capacity, layout.rows);
            (stored.drop_when_full, stored.lattice) = (layout.drop_when_full, layout.lattice.clone());
            checker.add_columns(table);
            Ok(())
        })
    }

    /// Makes a column of each field of a complete table.
    fn add_columns(&mut self, id: TableId) {
        let program = &self.program;
        let table = &program.tables[id];
        let column = |field: &program::Field| program::Column {
            name: format!("{}.{}", table.name, field.name),
            table: id,
            ty: field.ty,
            outside: table.defaults[field.offset as usize..][..program.width(field.ty) as usize].to_vec(),
            lifetime: program::Lifetime::State { offset: field.offset },
        };
        let columns: Vec<_> = program.structs[table.row].fields.iter().map(column).collect();
        self.program.tables[id].columns = columns.into_iter().map(|column| self.program.columns.push(column)).collect();
    }

    /// A row found by key, position, coordinates or point. Initial state finds it among the table's first rows.
    pub(in crate::check) fn found_row(
        &mut self,
        op: Op<'a>,
        table: TableRef,
        by: NodeId,
        span: Span,
    ) -> Checked<NodeId> {
        let (TableRef::Declared(id), Role::Initial) = (table, self.frame.role) else {
            return Ok(self.push(op, vec![by], Ty::Relation(table), span));
        };
        let (words, layout) = (self.evaluate(by)?, self.layout(id, span)?);
        let row = match (op, &layout.lattice) {
            (Op::Lookup, _) => self.first_keys(id, span)?.get(&words[0]).copied(),
            (Op::Cell, Some(lattice)) => cell_at(lattice, words.iter().map(|&word| word as i32)),
            (Op::CellAt, Some(lattice)) => {
                let precision = self[by].ty.precision();
                let point = words.chunks(precision.width() as usize).map(|words| precision.value(words));
                cell_at(lattice, point.map(|x| precision.cell_of(x, lattice.spacing_at(precision))))
            }
            _ => Some(words[0]).filter(|&position| position < layout.rows),
        };
        Ok(self.constant([row.unwrap_or(NONE)], Ty::Relation(table), span))
    }

    /// Refuses each literal key that can never be found.
    pub(super) fn check_text_keys(&mut self) {
        for (table, text, span) in std::mem::take(&mut self.declared.text_keys) {
            let written = &self.program.tables[table].written;
            if written.is_empty() || self.declared.inserted.contains(&table) {
                continue;
            }
            if let Ok(keys) = self.first_keys(table, span)
                && !keys.contains_key(&text)
            {
                let (name, key) = (&self.program.tables[table].name, &self.program.texts[text as usize]);
                let mut known: Vec<_> =
                    keys.keys().take(1000).map(|&key| self.program.texts[key as usize].as_str()).collect();
                known.sort_unstable();
                self.report(self.suggest(error(span, format!("`{name}` has no row with the key {key:?}")), key, known));
            }
        }
    }
}

/// The position of the cell at some coordinates, once the boundary is applied.
fn cell_at(lattice: &program::Lattice, coordinates: impl Iterator<Item = i32>) -> Option<u32> {
    let (mut position, mut stride) = (0, 1);
    for (axis, coordinate) in lattice.axes.iter().zip(coordinates) {
        position += stride * axis.cell(coordinate)?;
        stride *= axis.size;
    }
    Some(position)
}
