//! NumPy's `.npy`: one column, shaped as its table's rows or its lattice's `[z,] [y,] x`, then as its vector or matrix.

use std::io::{self, Read, Seek, Write};

use lusine_runtime::Result;
use npyz::{DType, Deserialize, NpyFile, TypeChar, WriteOptions, WriterBuilder};

use crate::cell::Cell;
use crate::export::Element;
use crate::intake::Intake;
use crate::piece::Piece;
use crate::target::Target;
use crate::words::Words;

pub(crate) fn write(mut words: Words, out: &mut dyn Write) -> io::Result<()> {
    let (leaf, element) = (&words.target.leaves[0], Element::of(&words.target.leaves[0]));
    write_header(words.target, words.rows, out)?;
    words.each_piece(|words| words.chunks(1 << 16).try_for_each(|words| out.write_all(&element.bytes(leaf, words))))
}

fn write_header(target: &Target, rows: u64, out: &mut dyn Write) -> io::Result<()> {
    let code = match Element::of(&target.leaves[0]) {
        Element::Byte => "|b1",
        Element::Int32 => "<i4",
        Element::Float32 => "<f4",
        Element::Float64 => "<f8",
    };
    let dtype = DType::Plain(code.parse().map_err(io::Error::other)?);
    let options = WriteOptions::new_header_only().dtype(dtype).shape(&shape(target, rows));
    options.writer(out).write_header_only().map(drop)
}

/// Whether a file holds an array that can be read row by row.
pub(crate) fn is_in_order(input: impl Read) -> bool {
    NpyFile::new(input).is_ok_and(|file| file.order() == npyz::Order::C)
}

pub(crate) fn read(mut intake: Intake, input: impl Read + Seek) -> Result<Piece> {
    let file = NpyFile::new(input).map_err(|error| intake.refuse(format_args!("it is not a NumPy array ({error})")))?;
    let rows = count_rows(intake.target, file.shape()).map_err(|cause| intake.refuse(cause))?;
    intake.check_room(rows)?;
    intake.all_columns(None).map_err(|cause| intake.refuse(cause))?;
    let dtype = file.dtype();
    let kind = if let DType::Plain(ty) = &dtype { Some((ty.type_char(), ty.size_field())) } else { None };
    let (intake_now, integer) = (&mut intake, |value: i64| Cell::Integer(value));
    match kind {
        Some((TypeChar::Bool, _)) => put(intake_now, file, Cell::Bool),
        Some((TypeChar::Float, 4)) => put(intake_now, file, |value: f32| Cell::Float(value.into())),
        Some((TypeChar::Float, 8)) => put(intake_now, file, Cell::Float),
        Some((TypeChar::Int, 1)) => put(intake_now, file, |value: i8| integer(value.into())),
        Some((TypeChar::Int, 2)) => put(intake_now, file, |value: i16| integer(value.into())),
        Some((TypeChar::Int, 4)) => put(intake_now, file, |value: i32| integer(value.into())),
        Some((TypeChar::Int, 8)) => put(intake_now, file, integer),
        Some((TypeChar::Uint, 1)) => put(intake_now, file, |value: u8| integer(value.into())),
        Some((TypeChar::Uint, 2)) => put(intake_now, file, |value: u16| integer(value.into())),
        Some((TypeChar::Uint, 4)) => put(intake_now, file, |value: u32| integer(value.into())),
        Some((TypeChar::Uint, 8)) => put(intake_now, file, |value: u64| Cell::Float(value as f64)),
        _ => {
            Err(intake.refuse(format_args!("its type is {}; save bools, integers, float32 or float64", dtype.descr())))
        }
    }?;
    intake.finish(rows as usize)
}

/// The sides of the array that holds a column.
fn shape(target: &Target, rows: u64) -> Vec<u64> {
    let sides = target.sides();
    let outer = if sides.is_empty() { vec![rows] } else { sides.into_iter().rev().map(u64::from).collect() };
    outer.into_iter().chain(value_shape(target)).collect()
}

fn value_shape(target: &Target) -> impl Iterator<Item = u64> {
    target.leaves.last().into_iter().flat_map(|leaf| &leaf.indices).map(|&last| u64::from(last) + 1)
}

/// Sides of 1 do not count, and a lattice's cells may come as one flat list.
fn count_rows(target: &Target, found: &[u64]) -> std::result::Result<u64, String> {
    let rows =
        target.declared().lattice.as_ref().map_or(found.first().copied().unwrap_or(1), |lattice| lattice.cells());
    let (wanted, flat) = (shape(target, rows), [rows].into_iter().chain(value_shape(target)).collect::<Vec<_>>());
    let fits = |shape: &[u64]| shape.iter().filter(|side| **side != 1).eq(found.iter().filter(|side| **side != 1));
    if fits(&wanted) || fits(&flat) {
        return Ok(rows);
    }
    let show = |shape: &[u64]| shape.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    let order = if target.sides().len() > 1 { ", with x as the lattice's last side" } else { "" };
    Err(format!("its shape is ({}), but `{}` needs ({}){order}", show(found), target.place.name, show(&wanted)))
}

/// Hands over the elements with the last side running fastest, in whichever order the file has them.
fn put<T: Deserialize + Copy>(
    intake: &mut Intake,
    file: NpyFile<impl Read + Seek>,
    cell: impl Fn(T) -> Cell<'static>,
) -> Result<()> {
    let sides: Vec<_> = file.shape().iter().copied().zip(file.strides().iter().copied()).rev().collect();
    let (is_in_order, width) = (file.order() == npyz::Order::C, intake.target.leaves.len());
    let refuse = |intake: &Intake, error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => intake.refuse("it is truncated: it holds fewer elements than its shape"),
        _ => intake.refuse(error),
    };
    let put = |intake: &mut Intake, index: usize, value| intake.put_element(index % width, index / width, cell(value));
    if is_in_order {
        let values = file.data::<T>().map_err(|error| intake.refuse(error))?;
        return values
            .enumerate()
            .try_for_each(|(index, value)| put(intake, index, value.map_err(|it| refuse(intake, it))?));
    }
    let step = |(rest, at), &(side, stride): &(u64, u64)| (rest / side, at + rest % side * stride);
    let mut places = (0..file.len()).map(|index| sides.iter().fold((index, 0), step).1).enumerate();
    if intake.drain.is_some() {
        let mut values = file.data::<T>().map_err(|error| intake.refuse(error))?;
        return places
            .try_for_each(|(index, at)| put(intake, index, values.read_at(at).map_err(|it| refuse(intake, it))?));
    }
    let values: Vec<T> = file.into_vec().map_err(|error| refuse(intake, error))?;
    places.try_for_each(|(index, at)| put(intake, index, values[at as usize]))
}
