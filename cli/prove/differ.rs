//! Where two states differ, in words.

use lusine_compiler::interpret::State;
use lusine_compiler::program::{self, Leaf, Type, bits_of};
use lusine_runtime::{Fault, Program, Simulation, internal};

use super::compare::Left;

/// The most rows of a column that the proof page shows.
pub const SAMPLED_ROWS: usize = 16;

/// One scalar of a global, or of a table in every row.
struct Strand<'a> {
    name: String,
    scalar: Type,
    is_column: bool,
    /// Each of the scalar's words, in every row.
    words: Vec<&'a [u32]>,
}

impl Strand<'_> {
    fn rows(&self) -> usize {
        self.words[0].len()
    }

    fn row(&self, row: usize) -> Vec<u32> {
        self.words.iter().map(|words| words[row]).collect()
    }

    fn hexadecimal(&self, row: usize) -> String {
        format!("{:01$x}", bits_of(&self.row(row)), 8 * self.words.len())
    }
}

/// The first rows of one strand, on both sides.
pub struct Sample {
    pub name: String,
    pub is_column: bool,
    pub rows: usize,
    /// The reference's value with its unit, and each side's bits in hexadecimal.
    pub values: Vec<(String, String, Option<String>)>,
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
            let first_unlike = |(a, b): (&&[u32], &&[u32])| a.iter().zip(*b).position(|(a, b)| a != b);
            let row = expected.words.iter().zip(&found.words).filter_map(first_unlike).min()?;
            let place =
                if found.is_column { format!("row {row} of `{}`", found.name) } else { format!("`{}`", found.name) };
            // A wrong word may be no text or member at all.
            let scalar = if let Type::Text | Type::Enum(_) = found.scalar { Type::Integer } else { found.scalar };
            let show = |side: &Strand| {
                format!("{} ({})", internal::show_words(reference, scalar, &side.row(row)), side.hexadecimal(row))
            };
            Some(format!("{place} is {}, not {}", show(&found), show(&expected)))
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
    strands(internal::checked(program), state).iter().map(|strand| strand.words.len() * strand.rows()).sum()
}

pub fn samples(program: &Program, reference: &Simulation, expected: &State, found: &State) -> Vec<Sample> {
    let sample = |(expected, found): (Strand, Strand)| {
        let value = |row| {
            let shown = internal::show_words(reference, expected.scalar, &expected.row(row));
            (shown, expected.hexadecimal(row), (row < found.rows()).then(|| found.hexadecimal(row)))
        };
        let rows = expected.rows();
        let values = (0..rows.min(SAMPLED_ROWS)).map(value).collect();
        Sample { name: expected.name, is_column: expected.is_column, rows, values }
    };
    let program = internal::checked(program);
    strands(program, expected).into_iter().zip(strands(program, found)).map(sample).collect()
}

fn strands<'a>(program: &program::Program, state: &'a State) -> Vec<Strand<'a>> {
    let mut strands = Vec::new();
    for (id, global) in program.globals.iter() {
        for (name, leaf) in program.named_leaves(&global.name, global.ty) {
            let words = leaf.of(&state.globals[id]).chunks(1).collect();
            strands.push(Strand { name, scalar: leaf.ty, is_column: false, words });
        }
    }
    for (id, table) in program.tables.iter() {
        for (name, Leaf { ty: scalar, offset, width }) in program.named_leaves(&table.name, Type::Struct(table.row)) {
            let words = (offset..offset + width).map(|word| state.column(id, word)).collect();
            strands.push(Strand { name, scalar, is_column: true, words });
        }
    }
    strands
}
