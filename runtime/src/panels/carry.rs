//! Carries state from one simulation into another, whose program may have been edited.
//!
//! A field is carried if its name, its type and the value that it starts with are as they were. A column also needs
//! its table to have the same name, shape and keys. A relation into a table that starts afresh finds its row by key;
//! if one cannot, its field is not carried, and nor is a table whose rows would then be left naming nothing.

use std::collections::HashMap;

use lusine_compiler::program::{DefaultWord, GlobalId, GlobalWord, NONE, Program, Shown, TableId, Type};

use super::description::{leaves, whole_global, whole_table};
use super::edit::{Edit, Twin, Word};
use super::reads::row_scalars;
use crate::json::key_field;
use crate::{Result, Simulation};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carried {
    /// `host` state alone, less its relations, whose rows may not be there before `start`.
    Settings,
    /// All state, the step count and the failed checks.
    Everything,
}

/// Starts `new` with the settings of `old`, and then carries the rest, unless `old` has met a fault. A simulation that
/// has not started passes on what the host has written, and `new` does not start either.
///
/// Gives the places that were dropped, or `None` if `new` starts afresh.
pub(crate) fn take_over(old: &mut Simulation, new: &mut Simulation, carried: Carried) -> Result<Option<Vec<String>>> {
    if old.started {
        carry(old, new, Carried::Settings)?;
        new.submit(0)?;
        if carried == Carried::Settings || old.wait().is_err() {
            return Ok(None);
        }
        new.wait()?;
    }
    carry(old, new, carried).map(Some)
}

fn carry(from: &mut Simulation, to: &mut Simulation, carried: Carried) -> Result<Vec<String>> {
    let (old, new) = (from.program.clone(), to.program.clone());
    let edit = Edit { old: &old, new: &new };
    let mut carrier = Carrier { edit, from, to, carried, tables: Vec::new(), by_key: HashMap::new() };
    carrier.choose_tables()?;
    let mut dropped = Vec::new();
    for (id, _) in old.globals.iter() {
        dropped.extend(carrier.carry_global(id)?);
    }
    for id in old.tables.handles() {
        dropped.extend(carrier.carry_table(id)?);
    }
    carrier.cut_loose_relations()?;
    if carried == Carried::Everything {
        carrier.carry_progress()?;
    }
    Ok(dropped)
}

struct Carrier<'a> {
    edit: Edit<'a>,
    from: &'a mut Simulation,
    to: &'a mut Simulation,
    carried: Carried,
    /// Each table that is carried, as the old program and the new one number it.
    tables: Vec<(TableId, TableId)>,
    /// For each other old table that has a key, the new position of each row that is still there.
    by_key: HashMap<TableId, Vec<Option<u32>>>,
}

impl Carrier<'_> {
    /// Dropping a table can lose the rows that another's relations name, so this goes on until no more are dropped.
    fn choose_tables(&mut self) -> Result<()> {
        let (edit, is_all) = (self.edit, self.carried == Carried::Everything);
        let twins: Vec<_> = edit.old.tables.handles().filter_map(|old| Some((old, edit.twin_table(old)?))).collect();
        let is_kept = |&(old, new): &(_, _)| (is_all || edit.new.tables[new].host) && edit.same_rows(old, new);
        self.tables = twins.iter().copied().filter(is_kept).collect();
        if !is_all {
            return Ok(());
        }
        'choosing: loop {
            for &(old, new) in &twins {
                if !self.tables.contains(&(old, new)) && !self.by_key.contains_key(&old) {
                    self.match_keys(old, new)?;
                }
            }
            for (old, new) in self.tables.clone() {
                if self.loses_relations(old, new)? {
                    self.tables.retain(|&(other, _)| other != old);
                    continue 'choosing;
                }
            }
            return Ok(());
        }
    }

    fn match_keys(&mut self, old: TableId, new: TableId) -> Result<()> {
        let edit = self.edit;
        let (Some(was), Some(is)) = (key_field(edit.old, old), key_field(edit.new, new)) else { return Ok(()) };
        if edit.same_type(was.ty, is.ty) {
            let positions: HashMap<u32, u32> = self.to.read_column(new, is.offset)?.into_iter().zip(0..).collect();
            let keys = self.from.read_column(old, was.offset)?.into_iter();
            let rows = keys.map(|key| positions.get(&self.translate(was.ty, is.ty, key)?).copied()).collect();
            self.by_key.insert(old, rows);
        }
        Ok(())
    }

    /// Whether rows that `start` did not make would get `none` for a relation that they had.
    fn loses_relations(&mut self, old: TableId, new: TableId) -> Result<bool> {
        let edit = self.edit;
        if self.from.engine.row_count(old)? <= self.to.engine.row_count(new)? {
            return Ok(false);
        }
        for twin in edit.twins(&whole_table(edit.old, old), &whole_table(edit.new, new)) {
            let has_no_default = |word: &Word| {
                let default = edit.new.tables[new].defaults[word.new as usize];
                matches!((word.is, default), (Type::Relation(_), DefaultWord::Constant(NONE)))
            };
            if twin.words.iter().any(has_no_default) && self.columns(old, new, &twin)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The new simulation's word for one of the old's, if it has one.
    fn translate(&mut self, was: Type, is: Type, word: u32) -> Option<u32> {
        match (was, is) {
            (Type::Text, _) => Some(self.to.texts.word(&self.from.texts.list()[word as usize])),
            (Type::Enum(old), Type::Enum(new)) => {
                let name = &self.edit.old.enums[old].members[word as usize];
                self.edit.new.enums[new].members.iter().position(|member| member == name).map(|at| at as u32)
            }
            (Type::Relation(_), _) if self.carried == Carried::Settings => None,
            (Type::Relation(old), Type::Relation(new)) if word != NONE && !self.tables.contains(&(old, new)) => {
                self.by_key.get(&old)?[word as usize]
            }
            _ => Some(word),
        }
    }

    /// Gives the fields that were dropped.
    fn carry_global(&mut self, old: GlobalId) -> Result<Vec<String>> {
        let edit = self.edit;
        let (declared, whole) = (&edit.old.globals[old], whole_global(edit.old, old));
        let mut dropped = names(edit.old, &whole);
        let is_wanted = |&new: &GlobalId| edit.new.globals[new].host || self.carried == Carried::Everything;
        if let Some(new) = edit.twin_global(old).filter(is_wanted) {
            let (had, mut words) = (self.from.engine.read_global(old)?, self.to.engine.read_global(new)?);
            for twin in edit.twins(&whole, &whole_global(edit.new, new)) {
                let word = |word: &Word| {
                    let starts =
                        [declared.initial[word.old as usize], edit.new.globals[new].initial[word.new as usize]];
                    let translated = self.translate(word.was, word.is, had[word.old as usize]);
                    translated.filter(|_| edit.start_alike(word, &starts[..1], &starts[1..]))
                };
                let Some(field) = twin.words.iter().map(word).collect::<Option<Vec<_>>>() else { continue };
                twin.words.iter().zip(field).for_each(|(word, value)| words[word.new as usize] = value);
                dropped.retain(|name| *name != twin.name);
            }
            self.to.engine.write_global(GlobalWord { global: new, offset: 0 }, &words)?;
        }
        Ok(if declared.hidden { Vec::new() } else { dropped })
    }

    /// Gives the table or the columns that were dropped. Such a column stays as `start` left it, with defaults for any
    /// further rows.
    fn carry_table(&mut self, old: TableId) -> Result<Vec<String>> {
        let edit = self.edit;
        let (name, whole) = (&edit.old.tables[old].name, whole_table(edit.old, old));
        let Some(&(_, new)) = self.tables.iter().find(|pair| pair.0 == old) else { return Ok(vec![name.clone()]) };
        let (rows, started) = (self.from.engine.row_count(old)?, self.to.engine.row_count(new)?);
        self.to.engine.set_row_count(new, rows)?;
        let mut dropped = names(edit.old, &whole);
        let mut unwritten: Vec<_> = edit.new.tables[new].defaults.iter().zip(0..).collect();
        for twin in edit.twins(&whole, &whole_table(edit.new, new)) {
            let Some(columns) = self.columns(old, new, &twin)? else { continue };
            for (word, column) in twin.words.iter().zip(columns) {
                self.to.engine.write_column(new, word.new, 0, &column)?;
                unwritten.retain(|&(_, offset)| offset != word.new);
            }
            dropped.retain(|name| *name != twin.name);
        }
        for (default, offset) in unwritten.into_iter().filter(|_| rows > started) {
            let word = match *default {
                DefaultWord::Constant(word) => word,
                DefaultWord::Row(follower) => self.to.engine.read_global(follower)?[0],
            };
            self.to.engine.write_column(new, offset, started, &vec![word; (rows - started) as usize])?;
        }
        Ok(dropped.into_iter().map(|field| format!("{name}.{field}")).collect())
    }

    /// A field's columns in the new simulation's words, if it can be carried.
    fn columns(&mut self, old: TableId, new: TableId, twin: &Twin) -> Result<Option<Vec<Vec<u32>>>> {
        if !self.edit.columns_start_alike(old, new, twin) {
            return Ok(None);
        }
        let mut columns = Vec::new();
        for word in &twin.words {
            let had = self.from.read_column(old, word.old)?.into_iter();
            columns.push(had.map(|old| self.translate(word.was, word.is, old)).collect::<Option<Vec<_>>>());
        }
        Ok(columns.into_iter().collect())
    }

    /// A relation that `start` set may name a row that the carried table lacks.
    fn cut_loose_relations(&mut self) -> Result<()> {
        let (engine, new) = (&mut self.to.engine, self.edit.new);
        for (global, declared) in new.globals.iter() {
            for (scalar, offset) in new.scalars(declared.ty).into_iter().zip(0..) {
                let Type::Relation(target) = scalar else { continue };
                if engine.read_global(global)?[offset as usize] >= engine.row_count(target)? {
                    engine.write_global(GlobalWord { global, offset }, &[NONE])?;
                }
            }
        }
        for table in new.tables.handles() {
            for (scalar, offset) in row_scalars(new, table).into_iter().zip(0..) {
                let Type::Relation(target) = scalar else { continue };
                let (rows, targets) = (engine.row_count(table)?, engine.row_count(target)?);
                let named = engine.read_column(table, offset, 0..rows)?;
                let kept: Vec<_> = named.iter().map(|&row| if row < targets { row } else { NONE }).collect();
                if kept != named {
                    engine.write_column(table, offset, 0, &kept)?;
                }
            }
        }
        Ok(())
    }

    fn carry_progress(&mut self) -> Result<()> {
        let (progress, Edit { old, new }) = (self.from.engine.progress()?, self.edit);
        let failed_at = |name: &str| progress.failed_checks[old.checks.iter().position(|old| old.name == name)?];
        let failed: Vec<_> = new.checks.iter().map(|check| failed_at(&check.name)).collect();
        self.to.progress = None;
        Ok(self.to.engine.resume(progress.steps, &failed)?)
    }
}

fn names(program: &Program, whole: &Shown) -> Vec<String> {
    leaves(program, whole).into_iter().map(|leaf| leaf.name).collect()
}
