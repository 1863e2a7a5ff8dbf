//! Constants, globals, tables and lattices.

use lusine_syntax::Span;
use serde::Serialize;

use super::{ColumnId, GlobalId, Precision, Program, StructId, Type};

/// A top-level `const`, kept so that the host can print it. Code holds its words instead.
#[derive(Clone, Debug)]
pub struct Constant {
    pub name: String,
    pub ty: Type,
    pub words: Vec<u32>,
}

#[derive(Clone, Debug)]
pub struct Global {
    /// The name as the file being run reaches it, unique among constants, globals and tables.
    pub name: String,
    pub ty: Type,
    pub initial: Vec<u32>,
    pub host: bool,
    pub output: bool,
    /// Made by the checker, to follow a row that a field's default names or to hold a watch. The host cannot name it.
    pub hidden: bool,
    pub span: Span,
}

/// A table or a lattice. Each word of its rows is stored as one array.
#[derive(Clone, Debug)]
pub struct Table {
    pub name: String,
    pub row: StructId,
    /// One for each field of `row`.
    pub columns: Vec<ColumnId>,
    /// At least 1.
    pub capacity: u32,
    /// The number of rows it starts with.
    pub rows: u32,
    /// Its written rows, one after another. If there are none, it starts with `rows` default rows.
    pub written: Vec<u32>,
    /// Each word of a default row.
    pub defaults: Vec<DefaultWord>,
    /// The position of the key among the row's fields.
    pub key: Option<u32>,
    /// Whether rows that do not fit are left out, instead of being a fault.
    pub drop_when_full: bool,
    /// Whether it has `capacity = loaded`, which [`Options::sizes`](crate::Options::sizes) gives.
    pub is_loaded: bool,
    pub lattice: Option<Lattice>,
    pub host: bool,
    pub output: bool,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DefaultWord {
    Constant(u32),
    /// A relation to a row that the program starts with: whatever this hidden global holds now.
    Row(GlobalId),
}

/// What a column holds before `start`.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Initial {
    Rows(Vec<u32>),
    Fill { word: u32, rows: u32 },
}

impl Program {
    /// How the column at word `offset` of `table`'s rows starts.
    pub fn initial(&self, table: &Table, offset: usize) -> Initial {
        if !table.written.is_empty() {
            return Initial::Rows(table.written.iter().skip(offset).step_by(table.defaults.len()).copied().collect());
        }
        let word = match table.defaults[offset] {
            DefaultWord::Constant(word) => word,
            DefaultWord::Row(global) => self.globals[global].initial[0],
        };
        Initial::Fill { word, rows: table.rows }
    }
}

#[derive(Clone, Debug)]
pub struct Lattice {
    /// One to three, x first.
    pub axes: Vec<Axis>,
    /// In metres.
    pub spacing: f32,
    /// The same, worked out as a double.
    pub double_spacing: f64,
    /// Whether the declaration gave a `size`.
    pub sized: bool,
}

impl Lattice {
    pub fn spacing_at(&self, precision: Precision) -> f64 {
        match precision {
            Precision::Float => self.spacing.into(),
            Precision::Double => self.double_spacing,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Axis {
    pub size: u32,
    /// The low side and the high one. If either wraps, both do.
    pub sides: [Boundary; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Boundary {
    Wall,
    Wrap,
    Fixed,
}
