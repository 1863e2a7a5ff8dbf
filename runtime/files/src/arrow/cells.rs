//! Arrow arrays as cells.

use std::rc::Rc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;

use crate::cell::Cell;

/// Gives the cell in a row.
pub(super) type Cells<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

/// `None` for a type that no field can take, such as a date.
pub(super) fn cells<'a>(array: &'a dyn Array) -> Option<Cells<'a>> {
    macro_rules! numbers {
        ($type:ty, $cell:expr) => {{
            let values = array.as_primitive::<$type>().values();
            Box::new(move |row| $cell(values[row]))
        }};
    }
    let integer = |value: i64| Cell::Integer(value);
    let present: Cells = match array.data_type() {
        DataType::Null => Box::new(|_| Cell::Null),
        DataType::Boolean => Box::new(|row| Cell::Bool(array.as_boolean().value(row))),
        DataType::Int8 => numbers!(Int8Type, |value| integer(i64::from(value))),
        DataType::Int16 => numbers!(Int16Type, |value| integer(i64::from(value))),
        DataType::Int32 => numbers!(Int32Type, |value| integer(i64::from(value))),
        DataType::Int64 => numbers!(Int64Type, integer),
        DataType::UInt8 => numbers!(UInt8Type, |value| integer(i64::from(value))),
        DataType::UInt16 => numbers!(UInt16Type, |value| integer(i64::from(value))),
        DataType::UInt32 => numbers!(UInt32Type, |value| integer(i64::from(value))),
        DataType::UInt64 => {
            numbers!(UInt64Type, |value| i64::try_from(value).map_or(Cell::Float(value as f64), integer))
        }
        DataType::Float16 => numbers!(Float16Type, |value| Cell::Float(f64::from(value))),
        DataType::Float32 => numbers!(Float32Type, |value| Cell::Float(f64::from(value))),
        DataType::Float64 => numbers!(Float64Type, Cell::Float),
        &DataType::Decimal128(_, scale) => {
            numbers!(Decimal128Type, |value| Cell::Float(value as f64 / 10_f64.powi(scale.into())))
        }
        DataType::Utf8 => Box::new(|row| Cell::Text(array.as_string::<i32>().value(row))),
        DataType::LargeUtf8 => Box::new(|row| Cell::Text(array.as_string::<i64>().value(row))),
        DataType::Utf8View => Box::new(|row| Cell::Text(array.as_string_view().value(row))),
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let (keys, values) = (cells(dictionary.keys())?, cells(dictionary.values())?);
            Box::new(move |row| keys(row).number().map_or(Cell::Null, |key| values(key as usize)))
        }
        _ => return None,
    };
    Some(match array.nulls() {
        Some(nulls) => Box::new(move |row| if nulls.is_null(row) { Cell::Null } else { present(row) }),
        None => present,
    })
}

/// Gives where a row's list starts among all the lists' values, and its length.
pub(super) type Extents<'a> = Rc<dyn Fn(usize) -> (usize, usize) + 'a>;

/// The values and the extents of an array of lists.
pub(super) fn lists<'a>(array: &'a dyn Array) -> Option<(&'a ArrayRef, Extents<'a>)> {
    let extent = |start: i64, end: i64| (start as usize, (end - start) as usize);
    match array.data_type() {
        DataType::List(_) => {
            let (lists, ends) = (array.as_list::<i32>(), array.as_list::<i32>().value_offsets());
            Some((lists.values(), Rc::new(move |row: usize| extent(ends[row].into(), ends[row + 1].into()))))
        }
        DataType::LargeList(_) => {
            let (lists, ends) = (array.as_list::<i64>(), array.as_list::<i64>().value_offsets());
            Some((lists.values(), Rc::new(move |row: usize| extent(ends[row], ends[row + 1]))))
        }
        &DataType::FixedSizeList(_, length) => {
            let length = length as usize;
            Some((array.as_fixed_size_list().values(), Rc::new(move |row: usize| (row * length, length))))
        }
        _ => None,
    }
}
