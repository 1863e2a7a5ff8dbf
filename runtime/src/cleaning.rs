//! Back ends may leave -0 or any `nan` in state. The host sees one zero and one `nan`.

use lusine_compiler::flow::doubles::clean_high;
use lusine_compiler::interpret::float::clean;
use lusine_compiler::program::{GlobalWord, Program, TableId, Type};

/// What one word of state needs.
#[derive(Clone, Copy)]
pub(crate) enum Cleaning {
    None,
    Float,
    HighWord,
}

impl Cleaning {
    /// For each word of a value.
    pub fn of(program: &Program, ty: Type) -> Vec<Cleaning> {
        let words = |ty| match ty {
            Type::Float(_) => &[Cleaning::Float][..],
            Type::Double(_) => &[Cleaning::None, Cleaning::HighWord],
            _ => &[Cleaning::None],
        };
        program.leaves(ty).into_iter().flat_map(|leaf| words(leaf.ty)).copied().collect()
    }

    pub fn of_global(program: &Program, word: GlobalWord) -> Cleaning {
        Cleaning::of(program, program.globals[word.global].ty)[word.offset as usize]
    }

    /// What follows a row's own words is a watch, which only a page reads.
    pub fn of_column(program: &Program, table: TableId, offset: u32) -> Cleaning {
        Cleaning::of(program, Type::Struct(program.tables[table].row))
            .get(offset as usize)
            .copied()
            .unwrap_or(Cleaning::None)
    }

    #[inline]
    pub fn apply(self, word: u32) -> u32 {
        match self {
            Cleaning::None => word,
            Cleaning::Float => clean(f32::from_bits(word)),
            Cleaning::HighWord => clean_high(word),
        }
    }
}

/// The `words` of values of `ty`, one after another.
pub(crate) fn cleaned(program: &Program, ty: Type, words: &[u32]) -> Vec<u32> {
    Cleaning::of(program, ty).iter().cycle().zip(words).map(|(cleaning, word)| cleaning.apply(*word)).collect()
}
