//! The unit in a heading. A header may have been put all in one case, and its units with it.

use lusine_compiler::program::{Program, Unit};
use lusine_compiler::units::read_unit;

use crate::cell::Converted;
use crate::target::Leaf;

/// The most letters whose cases are tried, since each doubles the work.
const MOST_LETTERS: usize = 10;

/// The unit of a column of floats. Case is mended only where the unit as written cannot be meant.
pub(crate) fn read(program: &Program, leaf: &Leaf, written: &str) -> Converted<Unit> {
    let (name, declared) = (&leaf.name, &leaf.unit);
    let problem = match read_unit(program, written) {
        Ok(unit) if unit.dimension == declared.dimension => return Ok(unit),
        Ok(_) if declared.name.is_empty() => format!("`{name}` has no unit, so it cannot be in `{written}`"),
        Ok(_) => format!("`{name}` is in `{}`, and the unit `{written}` has another dimension", declared.name),
        Err(problem) => problem,
    };
    if written.to_lowercase() == declared.name.to_lowercase() {
        return Ok(declared.clone());
    }
    let mut fitting: Vec<_> = cases(written).flat_map(|text| read_unit(program, &text)).collect();
    fitting.retain(|unit| unit.dimension == declared.dimension);
    match fitting.iter().find(|unit| unit.scale != fitting[0].scale) {
        Some(other) => Err(format!("`{written}` is ambiguous: write `{}` or `{}`", fitting[0].name, other.name)),
        None => fitting.pop().ok_or(problem),
    }
}

/// A text with its letters in every mixture of cases, or if there are too many, in lower case.
fn cases(text: &str) -> impl Iterator<Item = String> {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    (0..if letters <= MOST_LETTERS { 1_u32 << letters } else { 1 }).map(move |mut uppers| {
        let next = |letter: char| {
            let is_upper = uppers & 1 == 1;
            uppers >>= u32::from(letter.is_ascii_alphabetic());
            if is_upper { letter.to_ascii_uppercase() } else { letter.to_ascii_lowercase() }
        };
        text.chars().map(next).collect()
    })
}
