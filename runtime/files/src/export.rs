//! A table or a column on its way out, as cells.

use std::ops::Range;

use lusine_compiler::program::{NONE, Type, Unit, bits_of};
use lusine_runtime::Result;
use lusine_runtime::internal::{Transfer, key_field, pieces, shortest};

use crate::cell::{Cell, cell_of};
use crate::digits::Long;
use crate::target::{Leaf, Target};

pub(crate) struct Export<'a, 's> {
    target: &'a Target,
    state: &'a mut Transfer<'s>,
    /// The number of all the rows.
    pub count: u64,
    /// The number of rows that are at hand, which are counted from 0, and their words, row after row.
    pub rows: usize,
    words: Vec<u32>,
    width: usize,
    pub columns: Vec<Exported>,
}

pub(crate) struct Exported {
    /// Its unit is the declared one, unless that would lose bits.
    pub leaf: Leaf,
    /// The type of its cells: for a relation, that of its table's key, or an integer.
    pub shown: Type,
    pub has_declared_unit: bool,
    keys: Option<Vec<u32>>,
}

impl<'a, 's> Export<'a, 's> {
    pub fn new(state: &'a mut Transfer<'s>, target: &'a Target) -> Result<Self> {
        let (program, count, width) = (&*target.program, state.count(&target.place)?, target.width());
        let mut columns = Vec::new();
        for leaf in &target.leaves {
            let mut column = Exported { leaf: leaf.clone(), shown: leaf.scalar, has_declared_unit: true, keys: None };
            if let Type::Relation(table) = leaf.scalar {
                let key = key_field(program, table);
                column.shown = key.map_or(Type::Integer, |key| key.ty);
                column.keys = key.map(|key| state.read_column(table, key.offset)).transpose()?;
            }
            // Within a millionth of a kelvin of absolute zero, binary64 cannot tell temperatures apart in Celsius.
            let precision = leaf.scalar.precision().unwrap_or_default();
            let is_lost = |words: &[u32]| leaf.unit.bits(leaf.number(words), precision) != Some(bits_of(words));
            let mut has_lost = false;
            for rows in pieces(if leaf.unit.offset == 0.0 { 0 } else { count }, leaf.width()) {
                let words = state.read_piece(&target.place, leaf.offset..leaf.offset + leaf.width() as u32, rows)?;
                has_lost |= words.chunks(leaf.width()).any(is_lost);
            }
            if has_lost {
                column.leaf.unit = Unit { name: "K".to_owned(), scale: 1.0, offset: 0.0, ..leaf.unit.clone() };
                column.has_declared_unit = false;
            }
            columns.push(column);
        }
        Ok(Self { target, state, count, rows: 0, words: Vec::new(), width, columns })
    }

    /// Puts some rows at hand, in the place of those that were.
    pub fn fetch(&mut self, rows: Range<u64>) -> Result<()> {
        self.rows = (rows.end - rows.start) as usize;
        self.words = self.state.read_piece(&self.target.place, 0..self.width as u32, rows)?;
        Ok(())
    }

    /// The words of a row, from those of one of its columns on.
    pub fn words(&self, row: usize, column: usize) -> &[u32] {
        &self.words[row * self.width + self.columns[column].leaf.offset as usize..]
    }

    pub fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (words, column) = (self.words(row, column), &self.columns[column]);
        let word = words[0];
        match (column.leaf.scalar, &column.keys) {
            (scalar, _) if let Some(precision) = scalar.precision() => {
                let (unit, si) = (&column.leaf.unit, precision.value(words));
                match shortest(unit, precision, si) {
                    number if number.is_normal() && unit.bits(number, precision) != Some(precision.bits(si)) => {
                        Cell::Long(Long::new(si, unit))
                    }
                    number => Cell::Float(number),
                }
            }
            (Type::Relation(_), _) if word == NONE => Cell::Null,
            (_, Some(keys)) => cell_of(keys[word as usize], column.shown, &self.target.program, self.state),
            (_, None) => cell_of(word, column.shown, &self.target.program, self.state),
        }
    }
}

/// How a binary array holds a leaf, in its declared unit. Only a double in a unit that is not SI may lose a bit.
#[derive(Clone, Copy)]
pub(crate) enum Element {
    Byte,
    Int32,
    Float32,
    Float64,
}

impl Element {
    pub fn of(leaf: &Leaf) -> Self {
        match leaf.scalar {
            Type::Bool => Self::Byte,
            Type::Float(_) if leaf.is_si() => Self::Float32,
            Type::Float(_) | Type::Double(_) => Self::Float64,
            _ => Self::Int32,
        }
    }

    pub fn size(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Int32 | Self::Float32 => 4,
            Self::Float64 => 8,
        }
    }

    /// Little-endian.
    pub fn bytes(self, leaf: &Leaf, words: &[u32]) -> Vec<u8> {
        match self {
            Self::Byte => words.iter().map(|&word| word as u8).collect(),
            Self::Int32 | Self::Float32 => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            Self::Float64 => words.chunks(leaf.width()).flat_map(|words| leaf.number(words).to_le_bytes()).collect(),
        }
    }
}
