//! Reading and writing places as flat arrays of numbers.

use lusine_compiler::interpret::float::clean;
use lusine_compiler::program::{Precision, Program, Type, Unit, split_words};
use lusine_compiler::units::read_unit;

use super::Simulation;
use crate::place::Place;
use crate::show::unit_of;
use crate::{Error, Result};

/// What a place holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The kind of each element.
    pub element: Scalar,
    /// The declared unit, which is empty for all but floats that have one.
    pub unit: String,
    /// The sides of the array, the last running fastest: a table's rows or a lattice's `[z,] [y,] x`, then a vector's
    /// length or a matrix's rows and columns. It is empty for one scalar.
    pub shape: Vec<usize>,
    /// The names of a struct's fields, or of an enum's members.
    pub names: Vec<String>,
    /// The bits of the spacing, which keep the struct `Eq`.
    spacing: Option<u32>,
}

impl Description {
    /// The side of a cell in metres, if the place is a lattice or one of its columns.
    pub fn spacing(&self) -> Option<f32> {
        self.spacing.map(f32::from_bits)
    }
}

/// The kind of a place's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// An array of `bool`.
    Bool,
    /// An array of `i32`.
    Integer,
    /// An array of `f32` or `f64`.
    Float,
    /// An array of `f64`, or of `f32`, which rounds.
    Double,
    /// An array of `i32`: each member's position.
    Enum,
    /// An array of `i32`: each row's position, or -1 for `none`.
    Relation,
    /// No array: use [`Simulation::get`].
    Text,
    /// No array: read each field.
    Struct,
}

/// What an array can be made of: `f32`, `f64`, `i32` or `bool`.
///
/// A float that is read as `f64` is written back to the same bits in any unit. A float read as `f32`, and a double read
/// as `f64`, is sure to be only in a coherent SI unit.
pub trait Element: sealed::Element {}

mod sealed {
    use super::Scalar;

    pub trait Element: Copy + 'static {
        const HOLDS: &[Scalar];
        fn from_number(number: f64) -> Self;
        fn number(self) -> f64;
    }
}

macro_rules! elements {
    ($($ty:ty: [$($scalar:ident),*], $from_number:expr;)*) => {$(
        impl Element for $ty {}

        impl sealed::Element for $ty {
            const HOLDS: &[Scalar] = &[$(Scalar::$scalar),*];

            fn from_number(number: f64) -> Self {
                $from_number(number)
            }

            fn number(self) -> f64 {
                self.into()
            }
        }
    )*};
}

elements! {
    f32: [Float, Double], |number| number as f32;
    f64: [Float, Double], |number| number;
    i32: [Integer, Enum, Relation], |number| number as i32;
    bool: [Bool], |number| number != 0.0;
}

/// How the elements of an array stand for words: whole numbers as they are, and others in a unit.
pub(crate) enum Encoding {
    Integer,
    Floating(Precision, Unit),
}

impl Simulation {
    /// What a place holds now.
    pub fn describe(&mut self, place: &str) -> Result<Description> {
        let place = self.place(place)?;
        let mut shape = match place.table().map(|table| &self.program.tables[table].lattice) {
            Some(Some(lattice)) => lattice.axes.iter().rev().map(|axis| axis.size as usize).collect(),
            Some(None) => vec![self.value_count(&place)?],
            None => Vec::new(),
        };
        let mut names = Vec::new();
        let (element, sides) = self.program.shape_of(place.ty);
        shape.extend(sides.into_iter().map(|side| side as usize));
        match element {
            Type::Struct(id) => names.extend(self.program.structs[id].fields.iter().map(|field| field.name.clone())),
            Type::Enum(id) => names.clone_from(&self.program.enums[id].members),
            _ => {}
        }
        let unit = unit_of(&self.program, place.ty).map(|unit| unit.name.clone()).unwrap_or_default();
        let spacing =
            place.table().and_then(|table| Some(self.program.tables[table].lattice.as_ref()?.spacing.to_bits()));
        Ok(Description { element: scalar(&self.program, place.ty), unit, shape, names, spacing })
    }

    /// All the elements of a place, in the order of its [shape](Description::shape). Floats are in the declared unit.
    pub fn read<T: Element>(&mut self, place: &str) -> Result<Vec<T>> {
        self.read_array(place, None)
    }

    /// The same as [`read`](Self::read), in another unit of the same dimension.
    pub fn read_in<T: Element>(&mut self, place: &str, unit: &str) -> Result<Vec<T>> {
        self.read_array(place, Some(unit))
    }

    /// Writes all the elements of a place, as [`read`](Self::read) gives them. If this fails, nothing has changed.
    pub fn write<T: Element>(&mut self, place: &str, elements: &[T]) -> Result<()> {
        self.write_array(place, None, elements)
    }

    /// The same as [`write`](Self::write), in another unit of the same dimension.
    pub fn write_in<T: Element>(&mut self, place: &str, unit: &str, elements: &[T]) -> Result<()> {
        self.write_array(place, Some(unit), elements)
    }

    fn read_array<T: Element>(&mut self, place: &str, unit: Option<&str>) -> Result<Vec<T>> {
        let place = self.place(place)?;
        let encoding = encoding::<T>(&self.program, &place, unit)?;
        Ok(encoding.decode(self.read_words(&place)?))
    }

    fn write_array<T: Element>(&mut self, name: &str, unit: Option<&str>, elements: &[T]) -> Result<()> {
        let place = self.place(name)?;
        let encoding = encoding::<T>(&self.program, &place, unit)?;
        let count = self.value_count(&place)? * self.program.leaves(place.ty).len();
        if elements.len() != count {
            return Err(Error::usage(format!("`{name}` has {count} elements, but {} were given", elements.len())));
        }
        let words = encoding.encode(elements).map_err(|problem| Error::usage(format!("`{name}`: {problem}")))?;
        self.write_words(&place, &words)
    }
}

impl Encoding {
    pub fn decode<T: Element>(&self, words: Vec<u32>) -> Vec<T> {
        let element = |si, precision, unit: &Unit| T::from_number(unit.in_unit(si, precision));
        match self {
            Self::Integer => words.into_iter().map(|word| T::from_number((word as i32).into())).collect(),
            Self::Floating(float @ Precision::Float, unit) => {
                words.into_iter().map(|word| element(f32::from_bits(word).into(), *float, unit)).collect()
            }
            Self::Floating(double @ Precision::Double, unit) => {
                words.chunks(2).map(|words| element(double.value(words), *double, unit)).collect()
            }
        }
    }

    fn encode<T: Element>(&self, elements: &[T]) -> std::result::Result<Vec<u32>, String> {
        let &Self::Floating(precision, ref unit) = self else {
            return Ok(elements.iter().map(|element| element.number() as i32 as u32).collect());
        };
        if precision == Precision::Float
            && let Some(words) = finite_floats(elements, unit)
        {
            return Ok(words);
        }
        let width = precision.width() as usize;
        let mut words = Vec::with_capacity(elements.len() * width);
        for (index, element) in elements.iter().enumerate() {
            let too_large = || format!("element {index} is too large for a {}", precision.name());
            let bits = unit.bits(element.number(), precision).ok_or_else(too_large)?;
            words.extend(split_words(bits).into_iter().take(width));
        }
        Ok(words)
    }
}

/// That of an array of `T` that is to hold a place, in the unit asked for or else the declared one.
pub(crate) fn encoding<T: Element>(program: &Program, place: &Place, asked: Option<&str>) -> Result<Encoding> {
    let (name, scalar) = (&place.name, scalar(program, place.ty));
    if !T::HOLDS.contains(&scalar) {
        let advice = match scalar {
            Scalar::Bool => "holds bools: use `bool`",
            Scalar::Integer | Scalar::Enum | Scalar::Relation => "holds whole numbers: use `i32`",
            Scalar::Float => "holds floats: use `f32` or `f64`",
            Scalar::Double => "holds doubles: use `f64`",
            Scalar::Text => "holds text: use `get` or `set`",
            Scalar::Struct => "holds structs: name one of its fields",
        };
        return Err(Error::usage(format!("`{name}` is no array of `{}`; it {advice}", std::any::type_name::<T>())));
    }
    let declared = program.shape_of(place.ty).0.floating().map(|(precision, unit)| (precision, &program.units[unit]));
    match (asked, declared) {
        (None, None) => Ok(Encoding::Integer),
        (None, Some((precision, declared))) => Ok(Encoding::Floating(precision, declared.clone())),
        (Some(_), None) => Err(Error::usage(format!("`{name}` holds no floats, so it takes no unit"))),
        (Some(asked), Some((precision, declared))) => match read_unit(program, asked).map_err(Error::usage)? {
            unit if unit.dimension == declared.dimension => Ok(Encoding::Floating(precision, unit)),
            _ if declared.name.is_empty() => {
                Err(Error::usage(format!("`{name}` has no unit, so it cannot be in `{asked}`")))
            }
            _ => Err(Error::usage(format!("`{name}` is in `{}`, which `{asked}` cannot measure", declared.name))),
        },
    }
}

/// The words of floats, unless one is infinite. The loops have no early exit, so that they run at the speed of memory.
fn finite_floats<T: Element>(elements: &[T], unit: &Unit) -> Option<Vec<u32>> {
    let (numbers, scale, offset) = (elements.iter().map(|element| element.number()), unit.scale, unit.offset);
    let mut has_infinity = false;
    let word = |si: f64| {
        has_infinity |= (si as f32).is_infinite();
        clean(si as f32)
    };
    let words = match (scale, offset) {
        (1.0, 0.0) => numbers.map(word).collect(),
        _ => numbers.map(|number| number * scale + offset).map(word).collect(),
    };
    (!has_infinity).then_some(words)
}

fn scalar(program: &Program, ty: Type) -> Scalar {
    match program.shape_of(ty).0 {
        Type::Vector(..) | Type::List(..) | Type::Matrix { .. } => unreachable!("the shape has taken every index"),
        Type::Bool => Scalar::Bool,
        Type::Integer | Type::Row(_) => Scalar::Integer,
        Type::Float(_) => Scalar::Float,
        Type::Double(_) => Scalar::Double,
        Type::Enum(_) => Scalar::Enum,
        Type::Relation(_) => Scalar::Relation,
        Type::Text => Scalar::Text,
        Type::Struct(_) => Scalar::Struct,
    }
}
