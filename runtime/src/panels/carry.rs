//! Carries state from one simulation into another, whose program may have been edited.
//!
//! A field is carried if its name, its type and the value that it starts with are as they were. A column also needs
//! its table to have the same name, shape and keys, and a relation needs that of the table that it names.

use lusine_compiler::program::{DefaultWord, GlobalWord, NONE, Program, Shown, Table, TableId, Type};

use super::description::{leaves, whole_global, whole_table};
use super::reads::row_scalars;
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
pub(crate) fn take_over(old: &mut Simulation, new: &mut Simulation, carried: Carried) -> Result<()> {
    if !old.started {
        return carry(old, new, carried);
    }
    carry(old, new, Carried::Settings)?;
    new.submit(0)?;
    if carried == Carried::Everything && old.wait().is_ok() {
        new.wait()?;
        carry(old, new, carried)?;
    }
    Ok(())
}

fn carry(from: &mut Simulation, to: &mut Simulation, carried: Carried) -> Result<()> {
    let (old, new) = (from.program.clone(), to.program.clone());
    let mut carrier = Carrier { old: &old, new: &new, from, to, carried, tables: Vec::new() };
    carrier.tables = new.tables.handles().filter_map(|table| Some((carrier.old_table(table)?, table))).collect();
    carrier.carry_globals()?;
    for (old_table, table) in carrier.tables.clone() {
        carrier.carry_table(old_table, table)?;
    }
    carrier.cut_loose_relations()?;
    if carried == Carried::Everything {
        carrier.carry_progress()?;
    }
    Ok(())
}

struct Carrier<'a> {
    old: &'a Program,
    new: &'a Program,
    from: &'a mut Simulation,
    to: &'a mut Simulation,
    carried: Carried,
    /// Each table that is carried, as the old program and the new one number it.
    tables: Vec<(TableId, TableId)>,
}

/// One word of a field that both programs declare alike.
#[derive(Clone, Copy)]
struct Shared {
    old: u32,
    new: u32,
    scalar: Type,
}

impl Carrier<'_> {
    fn old_table(&self, id: TableId) -> Option<TableId> {
        let table = &self.new.tables[id];
        let (old_id, old) = self.old.tables.iter().find(|(_, old)| old.name == table.name)?;
        let shape = |table: &Table| {
            let axes = table.lattice.iter().flat_map(|lattice| &lattice.axes);
            (table.capacity, table.rows, table.key.is_some(), axes.map(|axis| axis.size).collect::<Vec<_>>())
        };
        let same_keys = || match (key_offset(self.old, old), key_offset(self.new, table)) {
            (Some(old), Some(new)) => self.columns(old_id, id).iter().any(|word| (word.old, word.new) == (old, new)),
            _ => true,
        };
        let wanted = table.host || self.carried == Carried::Everything;
        (wanted && shape(old) == shape(table) && same_keys()).then_some(old_id)
    }

    fn columns(&self, old: TableId, new: TableId) -> Vec<Shared> {
        let starts = |table: &Table, offset: u32| -> Vec<u32> {
            let default = match table.defaults[offset as usize] {
                DefaultWord::Constant(word) => word,
                DefaultWord::Row(_) => NONE,
            };
            table.written.iter().skip(offset as usize).step_by(table.defaults.len()).copied().chain([default]).collect()
        };
        self.shared(&whole_table(self.old, old), &whole_table(self.new, new), |word| {
            (starts(&self.old.tables[old], word.old), starts(&self.new.tables[new], word.new))
        })
    }

    /// `starts` gives the words with which a word of state starts in the old program and in the new.
    fn shared(&self, old: &Shown, new: &Shown, starts: impl Fn(Shared) -> (Vec<u32>, Vec<u32>)) -> Vec<Shared> {
        let old_fields = leaves(self.old, old);
        let starts_alike = |&word: &Shared| match starts(word) {
            (old, new) if word.scalar == Type::Text => old
                .iter()
                .map(|&text| &self.old.texts[text as usize])
                .eq(new.iter().map(|&text| &self.new.texts[text as usize])),
            (old, new) => old == new,
        };
        let words_of = |field: Shown| {
            let old = old_fields.iter().find(|old| old.name == field.name && self.same_type(old.ty, field.ty))?;
            let scalars = self.new.scalars(field.ty).into_iter().zip(0..);
            let words =
                scalars.map(|(scalar, word)| Shared { old: old.offset + word, new: field.offset + word, scalar });
            Some(words.collect::<Vec<_>>()).filter(|words| words.iter().all(starts_alike))
        };
        leaves(self.new, new).into_iter().filter_map(words_of).flatten().collect()
    }

    fn same_type(&self, old: Type, new: Type) -> bool {
        let (old, new) = (self.old.scalars(old), self.new.scalars(new));
        old.len() == new.len()
            && old.into_iter().zip(new).all(|pair| match pair {
                (Type::Float(old), Type::Float(new)) => self.old.units[old].dimension == self.new.units[new].dimension,
                (Type::Enum(old), Type::Enum(new)) => self.old.enums[old].members == self.new.enums[new].members,
                (Type::Relation(old), Type::Relation(new)) => {
                    self.carried == Carried::Everything && self.tables.contains(&(old, new))
                }
                (old, new) => old == new,
            })
    }

    /// The new simulation's word for one of the old's.
    fn translate(&mut self, scalar: Type, word: u32) -> u32 {
        if scalar == Type::Text { self.to.texts.word(&self.from.texts.list()[word as usize]) } else { word }
    }

    fn carry_globals(&mut self) -> Result<()> {
        for (id, global) in self.new.globals.iter() {
            let old = self.old.globals.iter().find(|(_, old)| old.name == global.name);
            let Some((old_id, old)) = old.filter(|_| global.host || self.carried == Carried::Everything) else {
                continue;
            };
            let starts = |word: Shared| (vec![old.initial[word.old as usize]], vec![global.initial[word.new as usize]]);
            let shared = self.shared(&whole_global(self.old, old_id), &whole_global(self.new, id), starts);
            let (old_words, mut words) = (self.from.engine.read_global(old_id)?, self.to.engine.read_global(id)?);
            for word in shared {
                words[word.new as usize] = self.translate(word.scalar, old_words[word.old as usize]);
            }
            self.to.engine.write_global(GlobalWord { global: id, offset: 0 }, &words)?;
        }
        Ok(())
    }

    /// A column that is not carried stays as `start` left it, with defaults for any further rows.
    fn carry_table(&mut self, old: TableId, new: TableId) -> Result<()> {
        let (rows, started) = (self.from.engine.row_count(old)?, self.to.engine.row_count(new)?);
        self.to.engine.set_row_count(new, rows)?;
        let shared = self.columns(old, new);
        for (default, offset) in self.new.tables[new].defaults.iter().zip(0..) {
            let (first, words) = match (shared.iter().find(|word| word.new == offset), default) {
                (Some(word), _) => {
                    let words = self.from.engine.read_column(old, word.old, 0..rows)?;
                    (0, words.into_iter().map(|old| self.translate(word.scalar, old)).collect())
                }
                (None, _) if rows <= started => continue,
                (None, DefaultWord::Constant(word)) => (started, vec![*word; (rows - started) as usize]),
                (None, DefaultWord::Row(_)) => (started, vec![NONE; (rows - started) as usize]),
            };
            self.to.engine.write_column(new, offset, first, &words)?;
        }
        Ok(())
    }

    /// A relation that `start` set may name a row that the carried table lacks.
    fn cut_loose_relations(&mut self) -> Result<()> {
        let engine = &mut self.to.engine;
        for (global, declared) in self.new.globals.iter() {
            for (scalar, offset) in self.new.scalars(declared.ty).into_iter().zip(0..) {
                let Type::Relation(target) = scalar else { continue };
                if engine.read_global(global)?[offset as usize] >= engine.row_count(target)? {
                    engine.write_global(GlobalWord { global, offset }, &[NONE])?;
                }
            }
        }
        for table in self.new.tables.handles() {
            for (scalar, offset) in row_scalars(self.new, table).into_iter().zip(0..) {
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
        let progress = self.from.engine.progress()?;
        let failed_at = |name: &str| progress.failed_checks[self.old.checks.iter().position(|old| old.name == name)?];
        let failed: Vec<_> = self.new.checks.iter().map(|check| failed_at(&check.name)).collect();
        self.to.progress = None;
        Ok(self.to.engine.resume(progress.steps, &failed)?)
    }
}

fn key_offset(program: &Program, table: &Table) -> Option<u32> {
    table.key.map(|key| program.structs[table.row].fields[key as usize].offset)
}
