//! What a fit changes.

use std::ops::Range;
use std::str::FromStr;

use lusine_compiler::host::read_float;
use lusine_compiler::program::{self, Precision, Type, UnitId};
use lusine_runtime::internal::{self, Located, Shown, usage};
use lusine_runtime::{Program, Result, Simulation};

/// `PLACE`, or `PLACE in LOW..HIGH`, where either bound may be left out.
#[derive(Clone)]
pub struct Varied {
    pub place: String,
    bounds: [String; 2],
}

impl FromStr for Varied {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        // A key may hold any text, but a bound holds no bracket.
        let (place, range) = text.rsplit_once(" in ").filter(|(_, range)| !range.contains(']')).unwrap_or((text, ".."));
        let (low, high) = range.split_once("..").ok_or("expected bounds such as `in 0..2 m`, `in 1..` or `in ..0`")?;
        Ok(Self { place: place.trim().to_owned(), bounds: [low, high].map(|bound| bound.trim().to_owned()) })
    }
}

/// An array of floats in one unit, which is that of its numbers here.
pub struct Unknown {
    pub place: String,
    pub precision: Precision,
    pub bounds: [f64; 2],
    /// Where its elements are among those of all the unknowns.
    pub elements: Range<usize>,
}

impl Unknown {
    /// A struct gives each of its fields that holds floats.
    pub fn all(program: &Program, loss: &str, varied: &[Varied]) -> Result<Vec<Self>> {
        let (checked, mut unknowns) = (internal::checked(program), Vec::new());
        for Varied { place, bounds } in varied {
            Shown::named(program, loss, place)?;
            internal::require_host(program, place)?;
            let mut arrays = Vec::new();
            add_arrays(checked, place.clone(), Located::new(checked, place)?.ty, &mut arrays);
            for (place, precision, unit) in arrays {
                let bounds = read_bounds(checked, bounds, unit)
                    .map_err(|why| usage(format!("the bounds of `{place}`: {why}")))?;
                unknowns.push(Self { place, precision, bounds, elements: 0..0 });
            }
        }
        Ok(unknowns)
    }

    /// Finds how many elements each has, and gives them all, each moved within its bounds.
    pub fn measure(unknowns: &mut [Self], simulation: &mut Simulation) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for unknown in &mut *unknowns {
            let (own, [low, high]) = (simulation.read::<f64>(&unknown.place)?, unknown.bounds);
            unknown.elements = values.len()..values.len() + own.len();
            values.extend(own.into_iter().map(|value| value.clamp(low, high)));
        }
        require_apart(unknowns, simulation).map(|()| values)
    }
}

/// Finds overlaps by writing each unknown's own number all over it, which leaves their values to be written again.
fn require_apart(unknowns: &[Unknown], simulation: &mut Simulation) -> Result<()> {
    for (unknown, number) in unknowns.iter().zip(1..) {
        simulation.write(&unknown.place, &vec![f64::from(number); unknown.elements.len()])?;
    }
    for (unknown, number) in unknowns.iter().zip(1..) {
        let mut numbers = simulation.read::<f64>(&unknown.place)?.into_iter().map(|found| found.round() as usize);
        if let Some(other) = numbers.find(|found| *found != number).and_then(|found| unknowns.get(found - 1)) {
            return Err(usage(format!("`{}` and `{}` overlap; vary each number once", unknown.place, other.place)));
        }
    }
    Ok(())
}

fn add_arrays(program: &program::Program, place: String, ty: Type, arrays: &mut Vec<(String, Precision, UnitId)>) {
    match (program.shape_of(ty).0.floating(), ty, program.element_of(ty)) {
        (Some((precision, unit)), ..) => arrays.push((place, precision, unit)),
        (None, Type::Struct(id), _) => {
            for field in &program.structs[id].fields {
                add_arrays(program, format!("{place}.{}", field.name), field.ty, arrays);
            }
        }
        (None, _, Some((element, length))) => {
            (0..length).for_each(|index| add_arrays(program, format!("{place}[{index}]"), element, arrays));
        }
        (None, _, None) => {}
    }
}

fn read_bounds(
    program: &program::Program,
    [low, high]: &[String; 2],
    unit: UnitId,
) -> std::result::Result<[f64; 2], String> {
    let unit = &program.units[unit];
    let read = |text: &str, otherwise: f64| match text {
        "" => Ok(otherwise),
        _ => read_float(program, unit, Precision::Double, text)
            .map(|bits| (f64::from_bits(bits) - unit.offset) / unit.scale),
    };
    match [read(low, f64::NEG_INFINITY)?, read(high, f64::INFINITY)?] {
        [least, most] if least <= most && least < f64::INFINITY && most > f64::NEG_INFINITY => Ok([least, most]),
        _ => Err(format!("no number is from `{low}` up to `{high}`")),
    }
}
