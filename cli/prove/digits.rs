//! How many digits of each result of a run in floats agree with a run in doubles.

use lusine_compiler::interpret::State;
use lusine_compiler::program::{Program, Type};

use crate::trial::counted;

/// The decimal digits that a float holds.
const FLOAT_DIGITS: usize = 7;

/// One global or column.
pub struct Surviving {
    pub name: String,
    pub finding: String,
}

/// A global or a column that is no struct: for each of its numbers, in every row, the words that it has.
struct Place<'a> {
    name: String,
    numbers: Vec<(Type, Vec<&'a [u32]>)>,
}

/// Compares all that a program computes: its floats, and whatever else of it differs.
pub fn surviving([floats, doubles]: [(&Program, &State); 2]) -> Vec<Surviving> {
    let compare = |(float, double): (Place, Place)| {
        let rows = |place: &Place| place.numbers.first().map_or(0, |(_, words)| words[0].len());
        let finding = if rows(&float) != rows(&double) {
            format!("{} rows, and {} with doubles", rows(&float), rows(&double))
        } else if float.numbers.iter().any(|(ty, _)| ty.precision().is_some()) {
            let is_float = float.numbers.iter().any(|(ty, _)| matches!(ty, Type::Float(_)));
            agreement(values(&float).zip(values(&double)), is_float)?
        } else if float.numbers.iter().zip(&double.numbers).any(|(float, double)| float.1 != double.1) {
            "differs with doubles".to_owned()
        } else {
            return None;
        };
        Some(Surviving { name: float.name, finding })
    };
    places(floats).into_iter().zip(places(doubles)).filter_map(compare).collect()
}

/// The digits of the largest value that the largest difference leaves alone. None for doubles that are the same.
fn agreement(pairs: impl Iterator<Item = (f64, f64)>, is_float: bool) -> Option<String> {
    let (mut error, mut size) = (0f64, 0f64);
    for (float, double) in pairs.filter(|(float, double)| float.is_finite() || float.to_bits() != double.to_bits()) {
        if !(float.is_finite() && double.is_finite()) {
            return Some(format!("0 digits: {float:.1e} in SI, and {double:.1e} with doubles").replace("NaN", "nan"));
        }
        (error, size) = (error.max((float - double).abs()), size.max(double.abs()));
    }
    if error == 0.0 {
        return is_float.then(|| "every digit".to_owned());
    }
    let digits = ((size / error).log10() as usize).min(FLOAT_DIGITS);
    Some(format!("{}: off by {error:.1e} of {size:.1e} in SI", counted(digits, "digit")))
}

fn values<'a>(place: &'a Place) -> impl Iterator<Item = f64> + 'a {
    place.numbers.iter().flat_map(|(ty, words)| {
        let value = move |row: usize| Some(ty.precision()?.value(&[words[0][row], words[words.len() - 1][row]]));
        (0..words[0].len()).filter_map(value)
    })
}

fn places<'a>((program, state): (&Program, &'a State)) -> Vec<Place<'a>> {
    let mut places = Vec::new();
    for (id, global) in program.globals.iter().filter(|(_, global)| !global.host && !global.hidden) {
        let word = |offset: u32| std::slice::from_ref(&state.globals[id][offset as usize]);
        add_places(program, (global.name.clone(), global.ty, 0), &word, &mut places);
    }
    for (id, table) in program.tables.iter().filter(|(_, table)| !table.host) {
        let word = |offset| state.column(id, offset);
        add_places(program, (table.name.clone(), Type::Struct(table.row), 0), &word, &mut places);
    }
    places
}

fn add_places<'a>(
    program: &Program,
    (name, ty, first): (String, Type, u32),
    word: &dyn Fn(u32) -> &'a [u32],
    places: &mut Vec<Place<'a>>,
) {
    if let Type::Struct(id) = ty {
        for field in &program.structs[id].fields {
            add_places(program, (format!("{name}.{}", field.name), field.ty, first + field.offset), word, places);
        }
    } else {
        let words = |offset, width| (first + offset..first + offset + width).map(word).collect();
        let numbers = program.leaves(ty).iter().map(|leaf| (leaf.ty, words(leaf.offset, leaf.width))).collect();
        places.push(Place { name, numbers });
    }
}
