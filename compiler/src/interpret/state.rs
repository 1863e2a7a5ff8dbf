//! A program's state, as words.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::arena::Arena;
use crate::program::{DefaultWord, GlobalId, GlobalWord, NONE, Program, Table, TableId, Type};

#[derive(Clone, Debug, Default)]
pub struct State {
    pub globals: Arena<GlobalId, Vec<u32>>,
    pub tables: Arena<TableId, Columns>,
    /// The number of steps completed.
    pub steps: u64,
    /// For each check, the step at which it first failed.
    pub failed_checks: Vec<Option<u64>>,
    /// The recorded words of the latest steps, the last step last.
    pub history: VecDeque<Vec<u32>>,
}

/// The rows of one table.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub(super) rows: u32,
    /// One for each word of a row, holding the live rows only.
    pub(super) columns: Vec<Vec<u32>>,
    /// The position of each key, once a row has been looked up.
    keys: Option<FxHashMap<u32, u32>>,
}

impl Columns {
    pub fn new(rows: u32, columns: Vec<Vec<u32>>) -> Self {
        Self { rows, columns, keys: None }
    }
}

/// Where a field lies among the words of a row.
#[inline]
pub(super) fn field_words(program: &Program, table: TableId, field: u32) -> Range<usize> {
    let field = &program.structs[program.tables[table].row].fields[field as usize];
    field.offset as usize..(field.offset + program.width(field.ty)) as usize
}

impl State {
    pub fn initial(program: &Program) -> Self {
        let globals = program.globals.values().map(|global| global.initial.clone()).collect();
        let mut state = Self { globals, failed_checks: vec![None; program.checks.len()], ..Self::default() };
        state.tables = program.tables.values().map(|table| state.initial_rows(table)).collect();
        state
    }

    fn initial_rows(&self, table: &Table) -> Columns {
        let column = |(offset, &default)| {
            if table.written.is_empty() {
                vec![self.default_word(default); table.rows as usize]
            } else {
                table.written.iter().skip(offset).step_by(table.defaults.len()).copied().collect()
            }
        };
        Columns::new(table.rows, table.defaults.iter().enumerate().map(column).collect())
    }

    pub(super) fn default_word(&self, default: DefaultWord) -> u32 {
        match default {
            DefaultWord::Constant(word) => word,
            DefaultWord::Row(global) => self.globals[global][0],
        }
    }

    /// Whether two states of one program have the same globals and rows.
    pub fn holds_the_same(&self, other: &Self) -> bool {
        let mut tables = self.tables.values().zip(other.tables.values());
        self.globals == other.globals && tables.all(|(a, b)| a.rows == b.rows && a.columns == b.columns)
    }

    pub fn row_count(&self, table: TableId) -> u32 {
        self.tables[table].rows
    }

    /// Rows that this adds hold zeros.
    pub fn set_row_count(&mut self, table: TableId, rows: u32) {
        let table = &mut self.tables[table];
        table.columns.iter_mut().for_each(|column| column.resize(rows as usize, 0));
        (table.rows, table.keys) = (rows, None);
    }

    /// The word at `offset` in each row.
    pub fn column(&self, table: TableId, offset: u32) -> &[u32] {
        &self.tables[table].columns[offset as usize]
    }

    pub fn column_mut(&mut self, table: TableId, offset: u32) -> &mut [u32] {
        self.tables[table].keys = None;
        &mut self.tables[table].columns[offset as usize]
    }

    /// The position of the row that has `key`.
    pub(super) fn find(&mut self, program: &Program, table: TableId, key: u32) -> Option<u32> {
        let Columns { columns, keys, .. } = &mut self.tables[table];
        let keys = keys.get_or_insert_with(|| {
            let field = program.tables[table].key.expect("the checker looks rows up only by a key");
            columns[field_words(program, table, field).start].iter().copied().zip(0..).collect()
        });
        keys.get(&key).copied()
    }

    pub(super) fn append(&mut self, table: TableId, words: &[u32], key: Option<u32>) {
        let table = &mut self.tables[table];
        table.columns.iter_mut().zip(words).for_each(|(column, &word)| column.push(word));
        if let (Some(keys), Some(key)) = (&mut table.keys, key) {
            keys.insert(key, table.rows);
        }
        table.rows += 1;
    }

    pub(super) fn erase(&mut self, erasure: &Erasure) {
        let erased = &mut self.tables[erasure.table];
        erased.columns.iter_mut().for_each(|column| erasure.close_ranks(column));
        (erased.rows, erased.keys) = (erased.rows - erasure.rows.len() as u32, None);
        for (id, global) in erasure.program.globals.iter() {
            erasure.follow_values(global.ty, &mut self.globals[id]);
        }
        for (id, table) in erasure.program.tables.iter() {
            for (scalar, column) in erasure.program.scalars(Type::Struct(table.row)).into_iter().zip(0..) {
                erasure.follow_values(scalar, &mut self.tables[id].columns[column]);
            }
        }
    }

    pub(super) fn end_step(&mut self, program: &Program, recorded: &[GlobalWord]) {
        let read = |word: &GlobalWord| self.globals[word.global][word.offset as usize];
        for (check, failed) in program.checks.iter().zip(&mut self.failed_checks) {
            if read(&check.word) == 0 {
                failed.get_or_insert(self.steps);
            }
        }
        if self.history.len() == crate::HISTORY as usize {
            self.history.pop_front();
        }
        self.history.push_back(recorded.iter().map(read).collect());
        self.steps = self.steps.saturating_add(1);
    }
}

/// Some rows leaving a table, and what that does to columns and relations.
pub struct Erasure<'a> {
    program: &'a Program,
    table: TableId,
    rows: &'a [u32],
}

impl<'a> Erasure<'a> {
    /// `rows` are in ascending order, without repeats.
    pub fn new(program: &'a Program, table: TableId, rows: &'a [u32]) -> Self {
        Self { program, table, rows }
    }

    /// Takes the erased rows out of one of the table's columns.
    pub fn close_ranks(&self, column: &mut Vec<u32>) {
        let (mut erased, mut positions) = (self.rows.iter().copied().peekable(), 0..);
        column.retain(|_| positions.next().is_some_and(|position| erased.next_if_eq(&position).is_none()));
    }

    /// Makes the relations in values of `ty`, which lie one after another, name the same rows as before, or `none`.
    pub fn follow_values(&self, ty: Type, words: &mut [u32]) {
        let scalars = self.program.scalars(ty);
        for offset in (0..scalars.len()).filter(|&offset| scalars[offset] == Type::Relation(self.table)) {
            for word in words.iter_mut().skip(offset).step_by(scalars.len()).filter(|word| **word != NONE) {
                *word = self.rows.binary_search(word).map_or_else(|earlier| *word - earlier as u32, |_| NONE);
            }
        }
    }
}
