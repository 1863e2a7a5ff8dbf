//! Reading and writing places as flat arrays of numbers.

use lusine_compiler::interpret::float::clean;
use lusine_compiler::program::{Precision, Program, Type, Unit, split_words};
use lusine_compiler::units::read_unit;

use super::Simulation;
use crate::place::Place;
use crate::show::unit_of;
use crate::{Backend, Error, Result};

/// The CPU is given a column this many rows at a time, so that their words are still in the cache when it copies them.
const ROWS_AT_ONCE: usize = 2048;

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
        const LARGEST: f64;
        fn from_number(number: f64) -> Self;
        fn number(self) -> f64;
    }
}

macro_rules! elements {
    ($($ty:ty: [$($scalar:ident),*], $largest:expr, $from_number:expr;)*) => {$(
        impl Element for $ty {}

        impl sealed::Element for $ty {
            const HOLDS: &[Scalar] = &[$(Scalar::$scalar),*];
            const LARGEST: f64 = $largest as f64;

            #[inline]
            fn from_number(number: f64) -> Self {
                $from_number(number)
            }

            #[inline]
            fn number(self) -> f64 {
                self.into()
            }
        }
    )*};
}

elements! {
    f32: [Float, Double], f32::MAX, |number| number as f32;
    f64: [Float, Double], f64::MAX, |number| number;
    i32: [Integer, Enum, Relation], i32::MAX, |number| number as i32;
    bool: [Bool], 1, |number| number != 0.0;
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
        let elements_a_value = self.program.leaves(place.ty).len();
        let count = self.value_count(&place)? * elements_a_value;
        if elements.len() != count {
            return Err(Error::usage(format!("`{name}` has {count} elements, but {} were given", elements.len())));
        }
        encoding.check(elements).map_err(|problem| Error::usage(format!("`{name}`: {problem}")))?;
        let is_in_memory = self.device.backend() == Backend::Cpu && !self.is_split();
        match (place.table(), &encoding) {
            // Floats are neither keys nor relations, so nothing is left that could refuse a later piece.
            (Some(table), Encoding::Floating(..)) if is_in_memory && place.through.is_empty() => {
                let offsets = place.offset..place.offset + self.program.width(place.ty);
                let mut pieces = elements.chunks(ROWS_AT_ONCE * elements_a_value).zip((0..).step_by(ROWS_AT_ONCE));
                pieces.try_for_each(|(piece, first)| {
                    self.write_rows(table, first, offsets.clone(), &encoding.encode(piece))
                })
            }
            _ => self.write_words(&place, &encoding.encode(elements)),
        }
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

    /// Refuses a finite element that would be stored as an infinity.
    fn check<T: Element>(&self, elements: &[T]) -> std::result::Result<(), String> {
        let &Self::Floating(precision, ref unit) = self else { return Ok(()) };
        let (numbers, fits) = (elements.iter().map(|it| it.number()), |number| unit.bits(number, precision).is_some());
        let safe = f64::from(f32::MAX) / 2.0 / unit.scale;
        // The fold has no early exit, so that it runs at the speed of memory.
        if fits(T::LARGEST) || numbers.clone().fold(true, |so_far, number| so_far & (number.abs() < safe)) {
            return Ok(());
        }
        let too_large = |index| format!("element {index} is too large for a {}", precision.name());
        numbers.map(fits).position(|fits| !fits).map(too_large).map_or(Ok(()), Err)
    }

    /// The words that [`Unit::bits`] gives, in loops that can be vectorised.
    fn encode<T: Element>(&self, elements: &[T]) -> Vec<u32> {
        let numbers = elements.iter().map(|element| element.number());
        match *self {
            Self::Integer => numbers.map(|number| number as i32 as u32).collect(),
            Self::Floating(Precision::Float, Unit { scale: 1.0, offset: 0.0, .. }) => {
                numbers.map(|number| clean(number as f32)).collect()
            }
            Self::Floating(Precision::Float, Unit { scale, offset, .. }) => {
                numbers.map(|number| clean((number * scale + offset) as f32)).collect()
            }
            Self::Floating(double @ Precision::Double, ref unit) => {
                let (times, over) = unit.ratio(double);
                let words = |number: f64| split_words(double.bits(number * times / over + unit.offset));
                numbers.map(words).collect::<Vec<_>>().into_flattened()
            }
        }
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
