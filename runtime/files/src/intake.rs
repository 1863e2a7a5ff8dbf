//! Gathers the cells of one source as words, column by column. It changes no state.

use std::collections::HashMap;
use std::fmt::Display;

use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{DefaultWord, Precision, TableId, Type, Unit, split_words};
use lusine_compiler::units::Case;
use lusine_runtime::internal::{key_field, refused, usage};
use lusine_runtime::{Error, Result};

use crate::cell::{Cell, Converted, TextWord};
use crate::heading::Heading;
use crate::names::{Likeness, Match, Named, Names};
use crate::piece::{Column, Link, Origin, Piece, Values, clip};
use crate::target::{Leaf, Target};
use crate::{Observer, unit};

pub(crate) struct Intake<'a> {
    text_word: TextWord<'a>,
    observer: &'a mut dyn Observer,
    pub target: &'a Target,
    pub names: Names<'a>,
    pub origin: Origin,
    columns: Vec<Column>,
    /// What each heading names, among the others of its header.
    foreseen: HashMap<String, Option<Match>>,
    /// The headings that name no field, and those that name one only by custom.
    ignored: Vec<String>,
    customary: Vec<String>,
    /// Where the target starts among the words of a row.
    offset: u32,
    /// Where values go if they are not to be kept.
    pub drain: Option<Drain<'a>>,
}

/// Takes the values that a column has gathered since it was last drained.
pub(crate) type Drain<'a> = &'a mut dyn FnMut(&Origin, &Column) -> Result<()>;

/// The most rows of a column that are kept back from a drain.
const UNDRAINED_ROWS: usize = 1 << 18;

impl<'a> Intake<'a> {
    pub fn new(
        text_word: TextWord<'a>,
        target: &'a Target,
        source: &str,
        observer: &'a mut dyn Observer,
    ) -> Result<Self> {
        let through = || usage(format!("`{}` cannot be loaded: it is reached through a relation", target.place.name));
        let offset = target.place.offset.ok_or_else(through)?;
        let (names, origin) = (Names::new(target), Origin::new(source));
        let (columns, foreseen, ignored, customary) = Default::default();
        Ok(Self {
            text_word,
            observer,
            target,
            names,
            origin,
            columns,
            foreseen,
            ignored,
            customary,
            offset,
            drain: None,
        })
    }

    /// Sets a header's headings against each other, before their columns are taken on.
    pub fn foresee(&mut self, headings: &[impl AsRef<str>]) {
        for (heading, found) in headings.iter().zip(self.names.resolve(headings)) {
            self.foreseen.entry(heading.as_ref().trim().to_owned()).or_insert(found);
        }
    }

    /// Takes on the column with this heading, and gives its handle, or `None` if it names no field. `stated` has the
    /// units that the file gives it elsewhere.
    pub fn column(&mut self, heading: &str, number: Option<usize>, stated: &[&str]) -> Converted<Option<usize>> {
        let (heading, target) = (heading.trim(), self.target);
        let refuse = |cause: String| format!("column `{heading}`: {cause}");
        let Some(found) = self.foreseen.get(heading).cloned().unwrap_or_else(|| self.names.find(heading)) else {
            self.ignored.push(heading.to_owned());
            return Ok(None);
        };
        let leaf = match found.named {
            Named::Leaf(leaf) => leaf,
            Named::Several => return Err(refuse("it could be several fields; spell it as declared".to_owned())),
            Named::List(length) => {
                let first = format!("{}{}", Heading::parse(heading).name, if length <= 4 { ".x" } else { "[0]" });
                return Err(refuse(format!("this field has {length} parts, each a column of its own, as `{first}`")));
            }
        };
        let name = &target.leaves[leaf].name;
        if let Some(earlier) = self.columns.iter().find(|column| column.leaf == leaf) {
            return Err(refuse(format!("the column `{}` gives `{name}` already", earlier.heading)));
        }
        let written: Vec<_> = found.unit.as_deref().into_iter().chain(stated.iter().copied()).collect();
        let unit = self.unit(&target.leaves[leaf], &written).map_err(refuse)?;
        if found.likeness == Likeness::Customary {
            let unit = found.unit.map(|_| format!(" in `{}`", unit.name)).unwrap_or_default();
            self.customary.push(format!("`{heading}` as `{name}`{unit}"));
        }
        Ok(Some(self.add(leaf, heading, number, unit)))
    }

    /// Takes on a column for each leaf, whose position is its handle, as an array without names needs.
    pub fn all_columns(&mut self, stated: Option<&str>) -> Converted<()> {
        for (position, leaf) in self.target.leaves.iter().enumerate() {
            let unit = self.unit(leaf, stated.as_slice())?;
            self.add(position, &leaf.name, None, unit);
        }
        Ok(())
    }

    /// The unit of a leaf's bare numbers. A file that states it several times must not contradict itself.
    pub fn unit(&self, leaf: &Leaf, written: &[&str]) -> Converted<Unit> {
        let read = |written| unit::read(&self.target.program, leaf, written, Case::Any);
        let (None, [first, others @ ..]) = (&leaf.given, written) else {
            return Ok(leaf.given.clone().unwrap_or_else(|| leaf.unit.clone()));
        };
        let unit = read(first).map_err(|cause| self.advise_unit(leaf, cause))?;
        match others
            .iter()
            .find(|other| read(other).is_ok_and(|other| unit::is_measure(&other) && !unit::is_same(&unit, &other)))
        {
            Some(other) => Err(self.advise_unit(leaf, format!("the file gives it both in `{first}` and in `{other}`"))),
            None => Ok(unit),
        }
    }

    /// Why a unit is refused, and how to overrule it.
    pub fn advise_unit(&self, leaf: &Leaf, cause: String) -> String {
        let unit = if leaf.unit.name.is_empty() { "1" } else { "UNIT" };
        format!("{cause}; `--unit {}.{}={unit}` overrules the file", self.target.declared().name, leaf.field)
    }

    pub fn scalar(&self, column: usize) -> Type {
        self.target.leaves[self.columns[column].leaf].scalar
    }

    /// Sets a column's next cell, which is in `row`. Rows that were passed over take the default.
    pub fn put(&mut self, column: usize, row: usize, cell: Cell) -> Result<()> {
        let precision = self.scalar(column).precision();
        let bits = match (self.scalar(column), cell) {
            (Type::Relation(table), _) => {
                let link = self.link(table, cell).map_err(|cause| self.refuse_cell(column, row, cause))?;
                return self.put_link(column, row, link);
            }
            (_, Cell::Null) if let Some(precision) = precision => Ok(precision.bits(f64::NAN)),
            (_, Cell::Missing | Cell::Null) => {
                let Column { first, values, .. } = &self.columns[column];
                return if first + values.rows() < row { self.fill(column, row) } else { Ok(()) };
            }
            (scalar, _) => cell.bits(scalar, &self.columns[column].unit, &self.target.program, self.text_word),
        };
        let bits = bits.map_err(|cause| self.refuse_cell(column, row, cause))?;
        if bits == 0 && self.columns[column].unit.offset == 0.0 && precision.is_some() {
            self.note_if_vanished(column, row, cell);
        }
        self.put_bits(column, row, bits)
    }

    /// The same as [`put`](Self::put) for an array, in which a relation is a position even if its table has a key.
    pub fn put_element(&mut self, column: usize, row: usize, cell: Cell) -> Result<()> {
        let Type::Relation(_) = self.scalar(column) else { return self.put(column, row, cell) };
        let position = cell.integer().map_err(|cause| self.refuse_cell(column, row, cause))?;
        self.put_link(column, row, Link::Position(position))
    }

    pub fn put_bits(&mut self, column: usize, row: usize, bits: u64) -> Result<()> {
        self.fill(column, row)?;
        if let Values::Words(parts) = &mut self.columns[column].values {
            parts.iter_mut().zip(split_words(bits)).for_each(|(words, word)| words.push(word));
        }
        Ok(())
    }

    /// Fails if the table cannot hold this many rows.
    pub fn check_room(&self, rows: u64) -> Result<()> {
        let (table, origin, room) = (self.target.declared(), &self.origin, self.target.room);
        if rows <= room {
            return Ok(());
        }
        let line = origin.line(room as usize).map(|line| format!(":{line}")).unwrap_or_default();
        let limit = if table.lattice.is_some() { "cells" } else { "rows (its `capacity`)" };
        let (source, name) = (&origin.source, &table.name);
        Err(refused(format!("{source}{line}: too many rows: `{name}` holds at most {room} {limit}")))
    }

    pub fn finish(mut self, rows: usize) -> Result<Piece> {
        self.check_room(rows as u64)?;
        if self.columns.is_empty() && rows > 0 && !self.target.leaves.is_empty() {
            return Err(self.refuse_headings());
        }
        self.report();
        // A table that is kept gets its defaults when it is written.
        let (given, is_filled) = (self.columns.len(), !self.target.is_table() || self.drain.is_some());
        for (position, leaf) in self.target.leaves.iter().enumerate().filter(|_| is_filled) {
            if self.columns[..given].iter().all(|column| column.leaf != position) {
                self.add(position, &leaf.name, None, Unit::plain());
            }
        }
        (0..self.columns.len()).try_for_each(|column| self.fill(column, rows).and_then(|()| self.empty(column)))?;
        let (table, replaces) = (self.target.table, self.target.is_table());
        Ok(Piece { origin: self.origin, table, replaces, rows, columns: self.columns })
    }

    /// The error for the source as a whole.
    pub fn refuse(&self, cause: impl Display) -> Error {
        refused(format!("{}: {}", self.origin.source, clip(&cause.to_string())))
    }

    /// The error for a line, or for a field of one.
    pub fn refuse_line(&self, location: impl Display, cause: impl Display) -> Error {
        refused(format!("{}:{location}: {}", self.origin.source, clip(&cause.to_string())))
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

    pub fn note(&mut self, sentence: impl Display) {
        self.observer.note(format!("{}: {sentence}", self.origin.source));
    }

    pub fn progress(&mut self, done: u64, whole: u64) {
        self.observer.progress(&self.origin.source, done as f64 / whole.max(1) as f64);
    }

    fn add(&mut self, leaf: usize, heading: &str, number: Option<usize>, unit: Unit) -> usize {
        let own = &self.target.leaves[leaf];
        let is_relation = matches!(own.scalar, Type::Relation(_));
        let values = if is_relation { Values::Links(Vec::new()) } else { Values::Words(vec![Vec::new(); own.width()]) };
        let offset = self.offset + own.offset;
        self.columns.push(Column {
            offset,
            heading: heading.to_owned(),
            number,
            values,
            first: 0,
            leaf,
            unit,
            vanished: None,
        });
        self.columns.len() - 1
    }

    /// Makes a column so many rows long, with defaults. Those rows are then settled, and may be drained.
    fn fill(&mut self, column: usize, rows: usize) -> Result<()> {
        while self.drain.is_some() && rows - self.columns[column].first >= UNDRAINED_ROWS {
            self.resize(column, UNDRAINED_ROWS);
            self.empty(column)?;
        }
        self.resize(column, rows - self.columns[column].first);
        Ok(())
    }

    fn resize(&mut self, column: usize, rows: usize) {
        let Column { offset, values, .. } = &mut self.columns[column];
        match values {
            Values::Words(parts) => {
                for (words, default) in parts.iter_mut().zip(&self.target.declared().defaults[*offset as usize..]) {
                    words.resize(rows, if let DefaultWord::Constant(word) = *default { word } else { 0 });
                }
            }
            Values::Links(links) => links.resize(rows, Link::Default),
        }
    }

    /// Hands a column's values to the drain, if there is one.
    fn empty(&mut self, column: usize) -> Result<()> {
        let Some(drain) = &mut self.drain else { return Ok(()) };
        drain(&self.origin, &self.columns[column])?;
        self.columns[column].first += self.columns[column].values.rows();
        self.resize(column, 0);
        self.origin.drain_until(self.columns.iter().map(|column| column.first).min().unwrap_or(0));
        Ok(())
    }

    fn note_if_vanished(&mut self, column: usize, row: usize, cell: Cell) {
        let number =
            cell.number().or_else(|| cell.text()?.split_whitespace().next()?.parse().ok().filter(|it: &f64| *it > 0.0));
        if number.is_some_and(|number| number != 0.0) {
            self.columns[column].vanished.get_or_insert_with(|| (self.origin.row(row), 0)).1 += 1;
        }
    }

    /// Says what became of the headings, and of numbers that a float cannot hold.
    fn report(&mut self) {
        if !self.customary.is_empty() {
            self.note(format_args!("it reads {}", some_of(&self.customary)));
        }
        if let Some(sentence) = self.ignored_columns() {
            self.warn(clip(&sentence));
        }
        for column in 0..self.columns.len() {
            let Column { heading, vanished: Some((row, count)), .. } = &self.columns[column] else { continue };
            let more = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            let precision = self.scalar(column).precision().unwrap_or_default();
            let (name, least) = (precision.name(), if precision == Precision::Float { "1.2e-38" } else { "2.2e-308" });
            let rows = format!("the column `{heading}` is too small for a {name} in {row}{more}");
            self.warn(format_args!("{rows}, and loads as 0; a {name} holds nothing below {least} in SI units"));
        }
    }

    /// Says nothing of the index that pandas saves, or of the rest of a file from which one column is taken.
    fn ignored_columns(&self) -> Option<String> {
        let is_told =
            |heading: &&String| self.target.is_table() && !heading.is_empty() && !heading.starts_with("__index_level_");
        let (ignored, table): (Vec<_>, _) = (self.ignored.iter().filter(is_told).collect(), &self.target.place.name);
        let missing =
            self.target.leaves.iter().enumerate().filter(|(at, _)| self.columns.iter().all(|it| it.leaf != *at));
        let missing: Vec<_> = missing.map(|(_, leaf)| leaf.name.as_str()).collect();
        let near = ignored
            .iter()
            .take(100)
            .find_map(|heading| nearest(&Heading::parse(heading).name, missing.iter().copied()));
        let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
        let listed = some_of(&Vec::from_iter(ignored.iter().map(|heading| format!("`{heading}`"))));
        match ignored.len() {
            0 => None,
            1 => Some(format!("the column {listed} is ignored, since `{table}` has no such field{hint}")),
            _ => Some(format!("the columns {listed} are ignored, since `{table}` has no such fields{hint}")),
        }
    }

    fn link(&mut self, table: TableId, cell: Cell) -> Converted<Link> {
        let program = &self.target.program;
        let key = key_field(program, table).map(|key| key.ty);
        match (cell, key) {
            (Cell::Missing, _) => Ok(Link::Default),
            (Cell::Null, _) => Ok(Link::None),
            (Cell::Text(text), None | Some(Type::Integer)) if crate::csv::is_gap(text) => Ok(Link::None),
            (Cell::Float(number), _) if number.is_nan() => Ok(Link::None),
            (_, Some(key)) => cell.bits(key, &Unit::plain(), program, self.text_word).map(|key| Link::Key(key as u32)),
            (_, None) => cell.integer().map(Link::Position).map_err(|_| {
                format!("`{}` has no key, so a row is named by its position, not `{cell}`", program.tables[table].name)
            }),
        }
    }

    fn put_link(&mut self, column: usize, row: usize, link: Link) -> Result<()> {
        self.fill(column, row)?;
        if let Values::Links(links) = &mut self.columns[column].values {
            links.push(link);
        }
        Ok(())
    }
}

/// The first few of a list, and how many more there are.
fn some_of(items: &[String]) -> String {
    const MOST: usize = 12;
    let more = items.len().checked_sub(MOST).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    items[..items.len().min(MOST)].join(", ") + &more.unwrap_or_default()
}
