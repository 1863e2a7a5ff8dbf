//! The digest: a hash of all state that is the same on every back end and in every release.
//!
//! It tells states apart; it is no defence against someone who wants two to collide. It takes these words in turn:
//!
//! 1. the number of steps completed: its low word, and its high word unless that is 0;
//! 2. the words of each global that the program declares, the globals sorted by the UTF-8 bytes of their names;
//! 3. for each table, sorted likewise, its number of rows in that way, and then for each word of a row that word in
//!    every row.
//!
//! Of a `lusine.pointer`, only `position`, `down` and `pressed` count. A text counts as the first lane of the finished hash of its UTF-8 bytes, each byte taken as a word.

use std::fmt;

use lusine_compiler::program::{Global, GlobalId, Program, Table, TableId, Type};

use crate::engine::{DeviceResult, Engine};
use crate::transfer::pieces;

/// A hash of all of a simulation's state. It prints as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u32; 4]);

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|lane| write!(out, "{lane:08x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

pub(crate) fn digest(program: &Program, texts: &[String], steps: u64, engine: &mut dyn Engine) -> DeviceResult<Digest> {
    let texts: Vec<u32> = texts.iter().map(|text| text_word(text)).collect();
    let mut hasher = Hasher::new();
    let mut add = |scalar: Type, words: &[u32]| match scalar {
        Type::Text => words.iter().for_each(|&word| hasher.add(texts[word as usize])),
        _ => hasher.add_all(words),
    };
    add(Type::Integer, &count_words(steps));
    for (id, global) in ordered_globals(program) {
        let words = engine.read_global(id)?;
        digested(program, global.ty).into_iter().for_each(|(scalar, offset)| add(scalar, &[words[offset as usize]]));
    }
    for (id, table) in ordered_tables(program) {
        let rows = table.cells_or(engine.row_count(id)?);
        add(Type::Integer, &count_words(rows));
        for (scalar, offset) in digested(program, Type::Struct(table.row)) {
            for piece in pieces(rows, 1) {
                add(scalar, &engine.read_cells(id, offset, piece)?);
            }
        }
    }
    Ok(hasher.finish())
}

/// The words of a value that the digest takes, each as its scalar type and its offset.
pub(crate) fn digested(program: &Program, ty: Type) -> Vec<(Type, u32)> {
    let Type::Struct(id) = ty else { return program.scalars(ty).into_iter().zip(0..).collect() };
    let fields = program.structs[id].fields.iter().enumerate().filter(|&(at, _)| !program.is_added_field(ty, at));
    let words = fields.flat_map(|(_, field)| {
        digested(program, field.ty).into_iter().map(move |(scalar, offset)| (scalar, field.offset + offset))
    });
    words.collect()
}

fn count_words(count: u64) -> Vec<u32> {
    [count as u32].into_iter().chain(Some((count >> 32) as u32).filter(|high| *high != 0)).collect()
}

/// The globals that the digest takes, in its order.
pub(crate) fn ordered_globals(program: &Program) -> Vec<(GlobalId, &Global)> {
    let mut globals: Vec<_> = program.globals.iter().filter(|(_, global)| !global.hidden).collect();
    globals.sort_by_key(|(_, global)| &global.name);
    globals
}

/// The tables, in the digest's order.
pub(crate) fn ordered_tables(program: &Program) -> Vec<(TableId, &Table)> {
    let mut tables: Vec<_> = program.tables.iter().collect();
    tables.sort_by_key(|(_, table)| &table.name);
    tables
}

/// The word that stands for a text.
pub(crate) fn text_word(text: &str) -> u32 {
    let mut hasher = Hasher::new();
    text.bytes().for_each(|byte| hasher.add(byte.into()));
    hasher.finish().0[0]
}

/// Four lanes, which take the words in turn.
struct Hasher {
    lanes: [u32; 4],
    count: u32,
}

impl Hasher {
    fn new() -> Self {
        Self { lanes: [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], count: 0 }
    }

    fn add(&mut self, word: u32) {
        let lane = &mut self.lanes[self.count as usize % 4];
        *lane = mix(*lane, word);
        self.count = self.count.wrapping_add(1);
    }

    /// The same as adding each word, but with the four lanes at work together.
    fn add_all(&mut self, words: &[u32]) {
        let (head, rest) = words.split_at(words.len().min(self.count.wrapping_neg() as usize % 4));
        let (rounds, tail) = rest.as_chunks();
        head.iter().for_each(|&word| self.add(word));
        let round = |[a, b, c, d]: [u32; 4], &[w, x, y, z]: &[u32; 4]| [mix(a, w), mix(b, x), mix(c, y), mix(d, z)];
        self.lanes = rounds.iter().fold(self.lanes, round);
        self.count = self.count.wrapping_add((rest.len() - tail.len()) as u32);
        tail.iter().for_each(|&word| self.add(word));
    }

    /// Adds the count, and then eight times the lane that changed last, so that every lane depends on every word.
    fn finish(mut self) -> Digest {
        self.add(self.count);
        for _ in 0..8 {
            self.add(self.lanes[self.count.wrapping_sub(1) as usize % 4]);
        }
        Digest(self.lanes)
    }
}

/// One-to-one in each argument, so that changing a single word always changes the lane.
#[inline]
fn mix(lane: u32, word: u32) -> u32 {
    let spread = (lane ^ word).wrapping_mul(0x9e37_79b1);
    (spread ^ (spread >> 15)).wrapping_mul(0x85eb_ca77)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_never_changes_however_the_words_are_cut() {
        let words: Vec<u32> = (0..23).collect();
        for cut in 0..words.len() {
            let mut hasher = Hasher::new();
            hasher.add_all(&words[..cut]);
            hasher.add_all(&words[cut..]);
            assert_eq!(hasher.finish().to_string(), "c3683d32d2791b9a15720bbbaa056ec8");
        }
    }
}
