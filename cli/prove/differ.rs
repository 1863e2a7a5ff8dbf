//! Where two states differ, in words.

use lusine_compiler::interpret::State;
use lusine_compiler::program::{self, Leaf, Type};
use lusine_runtime::{Fault, Program, Simulation, internal};

use super::compare::Left;

/// The most rows of a column that the proof page shows.
pub const SAMPLED_ROWS: usize = 16;

/// One word of a global, or of a table in every row.
struct Strand<'a> {
    name: String,
    scalar: Type,
    is_column: bool,
    words: &'a [u32],
}

/// The first rows of one strand, on both sides.
pub struct Sample {
    pub name: String,
    pub is_column: bool,
    pub rows: usize,
    /// The reference's value with its unit, and each side's word.
    pub values: Vec<(String, u32, Option<u32>)>,
}

/// The first way in which what a back end `found` is not what the reference `expected`.
pub fn first_difference(program: &Program, reference: &Simulation, expected: &Left, found: &Left) -> Option<String> {
    let described = |fault: &Fault| format!("{} (line {}, step {})", fault.message, fault.line, fault.step_u64);
    match (expected, found) {
        (Ok(expected), Ok(found)) => state_difference(internal::checked(program), reference, expected, found),
        // Which of a step's faults is named is left open.
        (Err(expected), Err(found)) if expected.step == found.step => None,
        (Err(expected), _) => Some(format!("it misses the reference's fault: {}", described(expected))),
        (Ok(_), Err(found)) => Some(format!("it meets a fault that the reference does not: {}", described(found))),
    }
}

fn state_difference(
    program: &program::Program,
    reference: &Simulation,
    expected: &State,
    found: &State,
) -> Option<String> {
    let rows = program.tables.iter().find_map(|(id, table)| {
        let (expected, found) = (expected.row_count(id), found.row_count(id));
        (expected != found).then(|| format!("`{}` has {found} rows, not {expected}", table.name))
    });
    let words = || {
        strands(program, expected).into_iter().zip(strands(program, found)).find_map(|(expected, found)| {
            let row = expected.words.iter().zip(found.words).position(|(expected, found)| expected != found)?;
            let place =
                if found.is_column { format!("row {row} of `{}`", found.name) } else { format!("`{}`", found.name) };
            // A wrong word may be no text or member at all.
            let scalar = if let Type::Text | Type::Enum(_) = found.scalar { Type::Integer } else { found.scalar };
            let show = |word: u32| format!("{} ({word:08x})", internal::show_words(reference, scalar, &[word]));
            Some(format!("{place} is {}, not {}", show(found.words[row]), show(expected.words[row])))
        })
    };
    let checks = || {
        let mut checks = program.checks.iter().zip(expected.failed_checks.iter().zip(&found.failed_checks));
        let (check, _) = checks.find(|(_, (expected, found))| expected != found)?;
        Some(format!("the check `{}` does not first fail at the reference's step", check.name))
    };
    let steps =
        || (expected.steps != found.steps).then(|| format!("it counts {} steps, not {}", found.steps, expected.steps));
    rows.or_else(words).or_else(checks).or_else(steps)
}

pub fn word_count(program: &Program, state: &State) -> usize {
    strands(internal::checked(program), state).iter().map(|strand| strand.words.len()).sum()
}

pub fn samples(program: &Program, reference: &Simulation, expected: &State, found: &State) -> Vec<Sample> {
    let sample = |(expected, found): (Strand, Strand)| {
        let value = |(row, &word)| {
            (internal::show_words(reference, expected.scalar, &[word]), word, found.words.get::<usize>(row).copied())
        };
        let values = expected.words.iter().take(SAMPLED_ROWS).enumerate().map(value).collect();
        Sample { name: expected.name, is_column: expected.is_column, rows: expected.words.len(), values }
    };
    let program = internal::checked(program);
    strands(program, expected).into_iter().zip(strands(program, found)).map(sample).collect()
}

fn strands<'a>(program: &program::Program, state: &'a State) -> Vec<Strand<'a>> {
    let mut strands = Vec::new();
    for (id, global) in program.globals.iter() {
        let words = program.named_leaves(&global.name, global.ty).into_iter().zip(state.globals[id].chunks(1));
        strands.extend(words.map(|((name, leaf), words)| Strand { name, scalar: leaf.ty, is_column: false, words }));
    }
    for (id, table) in program.tables.iter() {
        for (name, Leaf { ty: scalar, offset, .. }) in program.named_leaves(&table.name, Type::Struct(table.row)) {
            strands.push(Strand { name, scalar, is_column: true, words: state.column(id, offset) });
        }
    }
    strands
}
