//! Gathers the cells of one source as words, column by column. It changes no state.

use std::fmt::Display;

use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{DefaultWord, NAN, TableId, Type, Unit};
use lusine_compiler::units::read_unit;
use lusine_runtime::internal::{Transfer, key_field, refused, usage};
use lusine_runtime::{Error, Result};

use crate::Observer;
use crate::cell::{Cell, Converted};
use crate::header::{Heading, Named, Names};
use crate::piece::{Column, Link, Origin, Piece, Values};
use crate::target::Target;

pub(crate) struct Intake<'a, 's> {
    state: &'a mut Transfer<'s>,
    observer: &'a mut dyn Observer,
    pub target: &'a Target,
    pub names: Names,
    pub origin: Origin,
    columns: Vec<Column>,
    /// Where the target starts among the words of a row.
    offset: u32,
}

impl<'a, 's> Intake<'a, 's> {
    pub fn new(
        state: &'a mut Transfer<'s>,
        target: &'a Target,
        source: &str,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let through = || usage(format!("`{}` cannot be loaded: it is reached through a relation", target.place.name));
        let offset = target.place.offset.ok_or_else(through)?;
        let (names, origin) = (Names::new(&target.leaves), Origin { source: source.to_owned(), lines: Vec::new() });
        Ok(Self { state, observer, target, names, origin, columns: Vec::new(), offset })
    }

    /// Takes on the column with this heading, and gives its handle, or warns and gives `None` if no field has its name.
    /// `unit` counts if the heading has none.
    pub fn column(&mut self, heading: &str, number: Option<usize>, unit: Option<&str>) -> Converted<Option<usize>> {
        let (heading, parsed) = (heading.trim(), Heading::parse(heading));
        let refuse = |cause: String| format!("column `{heading}`: {cause}");
        let leaf = match self.names.find(&parsed.name) {
            Some(Named::Leaf(leaf)) => leaf,
            Some(Named::Several) => return Err(refuse("it could be several fields; spell it as declared".to_owned())),
            Some(Named::List(length)) => {
                let first = format!("{}{}", parsed.name, if length <= 4 { ".x" } else { "[0]" });
                return Err(refuse(format!("this field has {length} parts, each a column of its own, as `{first}`")));
            }
            None => {
                self.warn_of_unknown(heading, &parsed.name);
                return Ok(None);
            }
        };
        if let Some(earlier) = self.columns.iter().find(|column| column.leaf == leaf) {
            let name = &self.target.leaves[leaf].name;
            return Err(refuse(format!("the column `{}` gives `{name}` already", earlier.heading)));
        }
        let unit = self.unit(leaf, parsed.unit.as_deref().or(unit)).map_err(refuse)?;
        Ok(Some(self.add(leaf, heading, number, unit)))
    }

    /// Takes on a column for each leaf, whose position is its handle, as an array without names needs.
    pub fn all_columns(&mut self) {
        for (position, leaf) in self.target.leaves.iter().enumerate() {
            self.add(position, &leaf.name, None, leaf.unit.clone());
        }
    }

    pub fn scalar(&self, column: usize) -> Type {
        self.target.leaves[self.columns[column].leaf].scalar
    }

    /// Sets a column's next cell, which is in `row`. Rows that were passed over take the default.
    pub fn put(&mut self, column: usize, row: usize, cell: Cell) -> Result<()> {
        let word = match (self.scalar(column), cell) {
            (Type::Relation(table), _) => {
                let link = self.link(table, cell).map_err(|cause| self.refuse_cell(column, row, cause))?;
                self.put_link(column, row, link);
                return Ok(());
            }
            (Type::Float(_), Cell::Null) => Ok(NAN),
            (_, Cell::Missing | Cell::Null) => Ok(self.default(column)),
            (scalar, _) => cell.word(scalar, &self.columns[column].unit, &self.target.program, self.state),
        };
        let word = word.map_err(|cause| self.refuse_cell(column, row, cause))?;
        self.put_word(column, row, word);
        Ok(())
    }

    /// The same as [`put`](Self::put) for an array, in which a relation is a position even if its table has a key.
    pub fn put_element(&mut self, column: usize, row: usize, cell: Cell) -> Result<()> {
        let Type::Relation(_) = self.scalar(column) else { return self.put(column, row, cell) };
        let position = cell.integer().map_err(|cause| self.refuse_cell(column, row, cause))?;
        self.put_link(column, row, Link::Position(position));
        Ok(())
    }

    pub fn put_word(&mut self, column: usize, row: usize, word: u32) {
        let default = self.default(column);
        if let Values::Words(words) = &mut self.columns[column].values {
            words.resize(row, default);
            words.push(word);
        }
    }

    /// Fails if the table cannot hold this many rows.
    pub fn check_room(&self, rows: u64) -> Result<()> {
        let (table, origin) = (self.target.declared(), &self.origin);
        if rows <= table.capacity.into() {
            return Ok(());
        }
        let line = origin.lines.get(table.capacity as usize).map(|line| format!(":{line}")).unwrap_or_default();
        let limit = if table.lattice.is_some() { "cells" } else { "rows (its `capacity`)" };
        let (source, name, capacity) = (&origin.source, &table.name, table.capacity);
        Err(refused(format!("{source}{line}: too many rows: `{name}` holds at most {capacity} {limit}")))
    }

    pub fn finish(mut self, rows: usize) -> Result<Piece> {
        self.check_room(rows as u64)?;
        if self.columns.is_empty() && rows > 0 && !self.target.leaves.is_empty() {
            return Err(self.refuse_headings());
        }
        let given = self.columns.len();
        for (position, leaf) in self.target.leaves.iter().enumerate().filter(|_| !self.target.is_table()) {
            if self.columns[..given].iter().all(|column| column.leaf != position) {
                self.add(position, &leaf.name, None, Unit::plain());
            }
        }
        for column in 0..self.columns.len() {
            let default = self.default(column);
            match &mut self.columns[column].values {
                Values::Words(words) => words.resize(rows, default),
                Values::Links(links) => links.resize(rows, Link::Default),
            }
        }
        let (table, replaces) = (self.target.table, self.target.is_table());
        Ok(Piece { origin: self.origin, table, replaces, rows, columns: self.columns })
    }

    /// The error for the source as a whole.
    pub fn refuse(&self, cause: impl Display) -> Error {
        refused(format!("{}: {cause}", self.origin.source))
    }

    pub fn refuse_cell(&self, column: usize, row: usize, cause: impl Display) -> Error {
        self.origin.refuse(row, &self.columns[column], cause)
    }

    pub fn refuse_headings(&self) -> Error {
        let names: Vec<_> = self.target.leaves.iter().take(12).map(|leaf| leaf.name.as_str()).collect();
        let place = &self.target.place.name;
        self.refuse(format_args!("no column has the header of a field of `{place}`, such as `{}`", names.join("`, `")))
    }

    pub fn warn(&mut self, sentence: impl Display) {
        self.observer.warn(format!("{}: {sentence}", self.origin.source));
    }

    pub fn progress(&mut self, done: u64, whole: u64) {
        self.observer.progress(&self.origin.source, done as f64 / whole.max(1) as f64);
    }

    fn add(&mut self, leaf: usize, heading: &str, number: Option<usize>, unit: Unit) -> usize {
        let is_relation = matches!(self.target.leaves[leaf].scalar, Type::Relation(_));
        let values = if is_relation { Values::Links(Vec::new()) } else { Values::Words(Vec::new()) };
        let offset = self.offset + leaf as u32;
        self.columns.push(Column { offset, heading: heading.to_owned(), number, values, leaf, unit });
        self.columns.len() - 1
    }

    /// The default of a column that holds no relations.
    fn default(&self, column: usize) -> u32 {
        match self.target.declared().defaults[self.columns[column].offset as usize] {
            DefaultWord::Constant(word) => word,
            DefaultWord::Row(_) => 0,
        }
    }

    /// A bracket after any other field than a number is taken for a remark.
    fn unit(&self, leaf: usize, written: Option<&str>) -> Converted<Unit> {
        let (leaf, program) = (&self.target.leaves[leaf], &self.target.program);
        let is_measure = |text| read_unit(program, text).is_ok_and(|it| !it.dimension.is_empty() || it.scale != 1.0);
        match (leaf.scalar, written) {
            (Type::Float(_), Some(written)) => crate::unit::read(program, leaf, written),
            (Type::Integer, Some(written)) if is_measure(written) => {
                Err(format!("`{}` is an integer, so it cannot be in `{written}`", leaf.name))
            }
            _ => Ok(leaf.unit.clone()),
        }
    }

    /// Says nothing of the index that pandas saves, or of the rest of a file from which one column is taken.
    fn warn_of_unknown(&mut self, heading: &str, name: &str) {
        if self.target.is_table() && !heading.is_empty() && !heading.starts_with("__index_level_") {
            let near = nearest(name, self.target.leaves.iter().map(|leaf| leaf.name.as_str()));
            let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
            let table = &self.target.place.name;
            self.warn(format_args!("the column `{heading}` is ignored, since `{table}` has no such field{hint}"));
        }
    }

    fn link(&mut self, table: TableId, cell: Cell) -> Converted<Link> {
        let program = &self.target.program;
        let key = key_field(program, table).map(|key| key.ty);
        match (cell, key) {
            (Cell::Missing, _) => Ok(Link::Default),
            (Cell::Null, _) | (Cell::Text("none"), None | Some(Type::Integer)) => Ok(Link::None),
            (Cell::Float(number), _) if number.is_nan() => Ok(Link::None),
            (_, Some(key)) => cell.word(key, &Unit::plain(), program, self.state).map(Link::Key),
            (_, None) => cell.integer().map(Link::Position).map_err(|_| {
                format!("`{}` has no key, so a row is named by its position, not `{cell}`", program.tables[table].name)
            }),
        }
    }

    fn put_link(&mut self, column: usize, row: usize, link: Link) {
        if let Values::Links(links) = &mut self.columns[column].values {
            links.resize(row, Link::Default);
            links.push(link);
        }
    }
}
