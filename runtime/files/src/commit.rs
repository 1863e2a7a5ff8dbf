//! Puts pieces into a simulation. Every key and relation is checked before the first word is written.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{DefaultWord, GlobalId, NONE, Program, Table, TableId, Type};
use lusine_runtime::internal::{Transfer, key_field, pieces, refused, usage};
use lusine_runtime::{Error, Result};

use crate::Observer;
use crate::cell::cell_of;
use crate::piece::{Column, Link, Origin, Piece, Values};
use crate::stream::Streamed;
use crate::target::leaves;

pub(crate) fn commit(
    state: &mut Transfer,
    mut pieces: Vec<Piece>,
    streamed: &[Streamed],
    observer: &mut dyn Observer,
) -> Result<()> {
    let program = state.program();
    pieces.sort_by_key(|piece| !piece.replaces);
    let mut plan =
        Plan { state, program: &program, changes: HashMap::new(), rows: HashMap::new(), globals: HashMap::new() };
    pieces.iter().try_for_each(|piece| plan.add(piece))?;
    for table in program.tables.handles() {
        let rows = plan.rows_after(table)?;
        plan.rows.insert(table, rows);
    }
    plan.follow_globals()?;
    let (mut relations, mut followed, given) = (Vec::new(), Vec::new(), plan.check_streamed(streamed, observer)?);
    for (table, declared) in program.tables.iter() {
        for (scalar, offset) in program.scalars(Type::Struct(declared.row)).into_iter().zip(0..) {
            let Type::Relation(target) = scalar else { continue };
            match plan.relations(table, offset, target)? {
                Some(words) => relations.push((table, offset, words)),
                None if given.contains(&(table, offset)) || plan.replacer(target).is_none() => {}
                None => followed.push((table, offset, target)),
            }
        }
    }
    followed.iter().try_for_each(|column| plan.follow_column(*column, Pass::Check))?;
    plan.write(&relations)?;
    followed.iter().try_for_each(|column| plan.follow_column(*column, Pass::Write))?;
    streamed.iter().try_for_each(|source| plan.stream(source, &mut Vec::new(), Pass::Write).map(drop))
}

/// What is too long to keep is worked out twice.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Check,
    Write,
}

struct Plan<'a, 's> {
    state: &'a mut Transfer<'s>,
    program: &'a Program,
    changes: HashMap<TableId, Change<'a>>,
    rows: HashMap<TableId, Rows>,
    /// The globals whose relations have moved.
    globals: HashMap<GlobalId, Vec<u32>>,
}

/// What the pieces do to one table.
struct Change<'a> {
    rows: usize,
    /// The source of its new rows, if they are replaced.
    replaced_by: Option<&'a Origin>,
    columns: HashMap<u32, (&'a Origin, &'a Column)>,
}

/// A table's rows once the load is done.
struct Rows {
    count: u32,
    /// The position of each key.
    keys: HashMap<u32, u32>,
    /// The keys that it had, if its rows are replaced.
    old_keys: Option<Vec<u32>>,
}

impl<'a> Plan<'a, '_> {
    /// Whole tables come first. An empty table takes its rows from its first column.
    fn add(&mut self, piece: &'a Piece) -> Result<()> {
        let (table, origin) = (&self.program.tables[piece.table], &piece.origin);
        let now = self.state.row_count(piece.table)? as usize;
        if piece.replaces && self.changes.contains_key(&piece.table) {
            return Err(loaded_twice(table));
        }
        let replaces = piece.replaces || now == 0;
        let rows = if replaces && table.lattice.is_none() { piece.rows } else { now };
        let fresh = Change { rows, replaced_by: replaces.then_some(origin), columns: HashMap::new() };
        let change = self.changes.entry(piece.table).or_insert(fresh);
        check_rows(piece, table, change.rows as u64)?;
        change.columns.extend(piece.columns.iter().map(|column| (column.offset, (origin, column))));
        Ok(())
    }

    /// Gives the columns that these sources will replace.
    fn check_streamed(&mut self, all: &[Streamed], observer: &mut dyn Observer) -> Result<HashSet<(TableId, u32)>> {
        let mut given = HashSet::new();
        for source in all {
            let (piece, table) = (self.stream(source, observer, Pass::Check)?, source.target.declared());
            if piece.replaces && given.contains(&(piece.table, 0)) {
                return Err(loaded_twice(table));
            }
            check_rows(&piece, table, source.target.room)?;
            given.extend(piece.columns.iter().map(|column| (piece.table, column.offset)));
        }
        Ok(given)
    }

    fn stream(&mut self, source: &Streamed, observer: &mut dyn Observer, pass: Pass) -> Result<Piece> {
        let (plan, table) = (RefCell::new(self), source.target.table);
        source.read(&mut |text| plan.borrow_mut().state.text_word(text), observer, &mut |origin, column| {
            let mut plan = plan.borrow_mut();
            let found;
            let parts = match (&column.values, source.target.leaves[column.leaf].scalar) {
                (Values::Words(parts), _) => &parts[..],
                (Values::Links(_), Type::Relation(target)) => {
                    found = [plan.find_all(table, target, origin, column)?];
                    &found
                }
                (Values::Links(_), _) => unreachable!("only a relation is read as a link"),
            };
            let mut written =
                parts.iter().zip(column.offset..).filter(|(words, _)| pass == Pass::Write && !words.is_empty());
            written.try_for_each(|(words, offset)| plan.state.write_cells(table, offset, column.first as u64, words))
        })
    }

    fn rows_after(&mut self, table: TableId) -> Result<Rows> {
        let (change, declared) = (self.changes.get(&table), &self.program.tables[table]);
        let count = change.map_or_else(|| self.state.row_count(table), |change| Ok(change.rows as u32))?;
        let Some(key) = key_field(self.program, table) else {
            return Ok(Rows { count, keys: HashMap::new(), old_keys: None });
        };
        let (old, replaced_by) = (self.state.read_column(table, key.offset)?, change.and_then(|it| it.replaced_by));
        let keys = match (change.and_then(|change| change.columns.get(&key.offset)), replaced_by) {
            (Some((origin, column)), _) => self.unique_keys(origin, column, key.ty)?,
            (None, Some(origin)) if count > 0 => {
                let (source, key, name) = (&origin.source, &key.name, &declared.name);
                return Err(refused(format!("{source}: there is no column `{key}`, which is the key of `{name}`")));
            }
            (None, _) => old.iter().copied().zip(0..count).collect(),
        };
        Ok(Rows { count, keys, old_keys: replaced_by.map(|_| old) })
    }

    fn unique_keys(&self, origin: &Origin, column: &Column, ty: Type) -> Result<HashMap<u32, u32>> {
        let Values::Words(words) = &column.values else { unreachable!("a key is no relation") };
        let mut keys = HashMap::with_capacity(words[0].len());
        for (row, &word) in words[0].iter().enumerate() {
            if let Some(first) = keys.insert(word, row as u32) {
                let (key, first) = (cell_of(word, ty, self.program, self.state), origin.row(first as usize));
                return Err(origin.refuse(
                    row,
                    column,
                    format_args!("the key `{key}` is repeated: {first} has it too"),
                ));
            }
        }
        Ok(keys)
    }

    /// A default's row that is gone is `none`, as if it had been erased.
    fn follow_globals(&mut self) -> Result<()> {
        for (id, global) in self.program.globals.iter() {
            for leaf in leaves(self.program, &global.name, global.ty) {
                let (Type::Relation(target), offset) = (leaf.scalar, leaf.offset as usize) else { continue };
                let mut words = self.globals.remove(&id).map_or_else(|| self.state.read_global(id), Ok)?;
                let followed = self.follow(target, words[offset]).or(global.hidden.then_some(NONE));
                words[offset] = followed.ok_or_else(|| self.left_behind(&leaf.name, target, words[offset]))?;
                self.globals.insert(id, words);
            }
        }
        Ok(())
    }

    /// The new words of a column of relations, if a piece gives them or replaces its rows.
    fn relations(&self, table: TableId, offset: u32, target: TableId) -> Result<Option<Vec<u32>>> {
        let Some(change) = self.changes.get(&table) else { return Ok(None) };
        match change.columns.get(&offset) {
            Some((origin, column)) => self.find_all(table, target, origin, column).map(Some),
            None => Ok(change.replaced_by.map(|_| vec![self.default(table, offset, target); change.rows])),
        }
    }

    fn default(&self, table: TableId, offset: u32, target: TableId) -> u32 {
        match self.program.tables[table].defaults[offset as usize] {
            DefaultWord::Constant(word) => self.follow(target, word).unwrap_or(NONE),
            DefaultWord::Row(global) => self.globals[&global][0],
        }
    }

    fn find_all(&self, table: TableId, target: TableId, origin: &Origin, column: &Column) -> Result<Vec<u32>> {
        let Values::Links(links) = &column.values else { unreachable!("a relation is read as a link") };
        let default = self.default(table, column.offset, target);
        let find = |(&link, row)| self.find(target, link, default).map_err(|why| origin.refuse(row, column, why));
        links.iter().zip(column.first..).map(find).collect()
    }

    /// Has a column of relations that is not loaded follow the rows of its `target`, which are.
    fn follow_column(&mut self, (table, offset, target): (TableId, u32, TableId), pass: Pass) -> Result<()> {
        let declared = &self.program.tables[table];
        let leaf = leaves(self.program, "", Type::Struct(declared.row)).into_iter().find(|leaf| leaf.offset == offset);
        let field = leaf.expect("a relation is a leaf").name;
        for rows in pieces(declared.cells_or(self.rows[&table].count), 1) {
            let old = self.state.read_cells(table, offset, rows.clone())?;
            let lost = |row, word| self.left_behind(&format!("row({}, {row}).{field}", declared.name), target, word);
            let follow = |(&word, row)| self.follow(target, word).ok_or_else(|| lost(row, word));
            let new: Vec<u32> = old.iter().zip(rows.clone()).map(follow).collect::<Result<_>>()?;
            if pass == Pass::Write {
                self.state.write_cells(table, offset, rows.start, &new)?;
            }
        }
        Ok(())
    }

    fn find(&self, target: TableId, link: Link, default: u32) -> std::result::Result<u32, String> {
        let (Rows { count, keys, .. }, name) = (&self.rows[&target], &self.program.tables[target].name);
        match link {
            Link::Default => Ok(default),
            Link::None | Link::Position(-1) => Ok(NONE),
            Link::Position(position) if (position as u32) < *count => Ok(position as u32),
            Link::Position(position) => Err(format!("`{name}` has {count} rows, so it has no row {position}")),
            Link::Key(key) => keys.get(&key).map_or_else(|| self.unknown_key(target, key), |&position| Ok(position)),
        }
    }

    /// A word such as `none` or `NA` names no row, unless a row has it as its key.
    fn unknown_key(&self, target: TableId, key: u32) -> std::result::Result<u32, String> {
        let key = self.show_key(target, key);
        if crate::csv::is_gap(&key) {
            return Ok(NONE);
        }
        let problem = format!("`{}` has no row with the key `{key}`", self.program.tables[target].name);
        let known: Vec<_> = self.rows[&target].keys.keys().map(|&known| self.show_key(target, known)).collect();
        let is_text = key_field(self.program, target).is_some_and(|field| field.ty == Type::Text);
        let near = nearest(&key, known.iter().filter(|_| is_text).map(String::as_str));
        Err(near.map_or_else(|| problem.clone(), |near| format!("{problem}; did you mean `{near}`?")))
    }

    fn show_key(&self, table: TableId, key: u32) -> String {
        let ty = key_field(self.program, table).map_or(Type::Integer, |field| field.ty);
        cell_of(key, ty, self.program, self.state).to_string()
    }

    /// Where the row that a relation named will be, or `None` if it will be gone.
    fn follow(&self, target: TableId, word: u32) -> Option<u32> {
        let rows = &self.rows[&target];
        match &rows.old_keys {
            _ if word == NONE => Some(NONE),
            Some(old) => rows.keys.get(old.get(word as usize)?).copied(),
            None => (word < rows.count).then_some(word),
        }
    }

    fn replacer(&self, table: TableId) -> Option<&'a Origin> {
        self.changes.get(&table)?.replaced_by
    }

    fn left_behind(&self, relation: &str, target: TableId, word: u32) -> Error {
        let row = match &self.rows[&target].old_keys {
            Some(old) => format!("the row `{}`", self.show_key(target, old[word as usize])),
            None => format!("row {word}"),
        };
        let (source, name) = (self.replacer(target).map_or("", |it| &it.source), &self.program.tables[target].name);
        refused(format!("{source}: `{relation}` names {row} of `{name}`, which the new rows lack"))
    }

    fn write(&mut self, relations: &[(TableId, u32, Vec<u32>)]) -> Result<()> {
        for (&table, change) in &self.changes {
            let declared = &self.program.tables[table];
            self.state.set_row_count(table, change.rows as u32)?;
            for leaf in self.program.leaves(Type::Struct(declared.row)) {
                let given = change.columns.get(&leaf.offset).map(|(_, column)| &column.values);
                for (part, (default, offset)) in leaf.of(&declared.defaults).iter().zip(leaf.offset..).enumerate() {
                    match (given, *default) {
                        (Some(Values::Words(words)), _) => self.state.write_column(table, offset, &words[part])?,
                        (None, DefaultWord::Constant(word)) if change.replaced_by.is_some() => {
                            self.state.write_column(table, offset, &vec![word; change.rows])?;
                        }
                        _ => {}
                    }
                }
            }
        }
        relations.iter().try_for_each(|(table, offset, words)| self.state.write_column(*table, *offset, words))?;
        self.globals.iter().try_for_each(|(&global, words)| self.state.write_global(global, words))
    }
}

fn loaded_twice(table: &Table) -> Error {
    usage(format!("`{}` is loaded twice; give all its rows in one file", table.name))
}

fn check_rows(piece: &Piece, table: &Table, rows: u64) -> Result<()> {
    let (source, name, kind) =
        (&piece.origin.source, &table.name, if table.lattice.is_some() { "cells" } else { "rows" });
    let refusal = || refused(format!("{source}: it has {} rows, but `{name}` has {rows} {kind}", piece.rows));
    (piece.rows as u64 == rows).then_some(()).ok_or_else(refusal)
}
