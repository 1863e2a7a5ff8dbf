//! What a program declares alike before and after an edit.

use lusine_compiler::program::{DefaultWord, GlobalId, GlobalWord, NONE, Program, Shown, Table, TableId, Type};

use super::description::{leaves, whole_global, whole_table};
use crate::json::key_field;

#[derive(Clone, Copy)]
pub(super) struct Edit<'a> {
    pub old: &'a Program,
    pub new: &'a Program,
}

/// A field that has the same name and type in both programs.
pub(super) struct Twin {
    pub name: String,
    pub words: Vec<Word>,
}

/// One word of a twin: its offset and its scalar type in the old program, and in the new.
pub(super) struct Word {
    pub old: u32,
    pub was: Type,
    pub new: u32,
    pub is: Type,
}

impl Edit<'_> {
    pub fn twin_global(self, old: GlobalId) -> Option<GlobalId> {
        self.new.globals.iter().find_map(|(id, global)| (global.name == self.old.globals[old].name).then_some(id))
    }

    pub fn twin_table(self, old: TableId) -> Option<TableId> {
        self.new.tables.iter().find_map(|(id, table)| (table.name == self.old.tables[old].name).then_some(id))
    }

    /// Where a word of the old program's globals is in the new.
    pub fn twin_word(self, old: GlobalWord) -> Option<GlobalWord> {
        let global = self.twin_global(old.global)?;
        let twins = self.twins(&whole_global(self.old, old.global), &whole_global(self.new, global));
        let word = twins.into_iter().flat_map(|twin| twin.words).find(|word| word.old == old.offset)?;
        Some(GlobalWord { global, offset: word.new })
    }

    pub fn twins(self, old: &Shown, new: &Shown) -> Vec<Twin> {
        let old_fields = leaves(self.old, old);
        let twin = |new: Shown| {
            let old = old_fields.iter().find(|old| old.name == new.name && self.same_type(old.ty, new.ty))?;
            let scalars = self.old.scalars(old.ty).into_iter().zip(self.new.scalars(new.ty)).zip(0..);
            let words = scalars.map(|((was, is), at)| Word { old: old.offset + at, was, new: new.offset + at, is });
            Some(Twin { words: words.collect(), name: new.name })
        };
        leaves(self.new, new).into_iter().filter_map(twin).collect()
    }

    /// Enums may differ in their members, and relations in their tables' rows, which are matched one by one.
    pub fn same_type(self, old: Type, new: Type) -> bool {
        let (old, new) = (self.old.scalars(old), self.new.scalars(new));
        old.len() == new.len()
            && old.into_iter().zip(new).all(|pair| match pair {
                (Type::Float(old), Type::Float(new)) | (Type::Double(old), Type::Double(new)) => {
                    self.old.units[old].dimension == self.new.units[new].dimension
                }
                (Type::Enum(_), Type::Enum(_)) => true,
                (Type::Relation(old), Type::Relation(new)) => self.twin_table(old) == Some(new),
                (old, new) => old == new,
            })
    }

    /// Whether two tables have the same shape, and start with the same keys.
    pub fn same_rows(self, old: TableId, new: TableId) -> bool {
        let shape = |table: &Table| {
            let axes = table.lattice.iter().flat_map(|lattice| &lattice.axes);
            (table.capacity, table.rows, table.key.is_some(), axes.map(|axis| axis.size).collect::<Vec<_>>())
        };
        let same_keys = || match (key_field(self.old, old), key_field(self.new, new)) {
            (Some(was), Some(is)) => (self.twins(&whole_table(self.old, old), &whole_table(self.new, new)).iter())
                .any(|twin| was.name == is.name && twin.name == is.name && self.columns_start_alike(old, new, twin)),
            _ => true,
        };
        shape(&self.old.tables[old]) == shape(&self.new.tables[new]) && same_keys()
    }

    pub fn columns_start_alike(self, old: TableId, new: TableId, twin: &Twin) -> bool {
        let starts = |table: &Table, offset: u32| -> Vec<u32> {
            let default = match table.defaults[offset as usize] {
                DefaultWord::Constant(word) => word,
                DefaultWord::Row(_) => NONE,
            };
            written(table, offset).chain([default]).collect()
        };
        let (old, new) = (&self.old.tables[old], &self.new.tables[new]);
        twin.words.iter().all(|word| self.start_alike(word, &starts(old, word.old), &starts(new, word.new)))
    }

    /// Whether the words that are written in the two programs mean the same.
    pub fn start_alike(self, word: &Word, old: &[u32], new: &[u32]) -> bool {
        let old = old.iter().map(|&value| meaning(self.old, word.was, value));
        old.eq(new.iter().map(|&value| meaning(self.new, word.is, value)))
    }
}

#[derive(PartialEq)]
enum Meaning<'a> {
    Name(&'a str),
    Bits(u32),
}

/// A word of a program's initial state, in terms that do not depend on the order of its texts, members or rows.
fn meaning(program: &Program, scalar: Type, word: u32) -> Meaning<'_> {
    match scalar {
        Type::Text => Meaning::Name(&program.texts[word as usize]),
        Type::Enum(id) => Meaning::Name(&program.enums[id].members[word as usize]),
        Type::Relation(table)
            if let Some(key) = key_field(program, table)
                && let Some(named) = written(&program.tables[table], key.offset).nth(word as usize) =>
        {
            meaning(program, key.ty, named)
        }
        _ => Meaning::Bits(word),
    }
}

/// One word of each row that is written in a table's declaration.
fn written(table: &Table, offset: u32) -> impl Iterator<Item = u32> {
    table.written.iter().skip(offset as usize).step_by(table.defaults.len()).copied()
}
