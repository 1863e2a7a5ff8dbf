//! Words as JSON, in declared units.

use std::collections::BTreeMap;

use lusine_compiler::program::{Field, NONE, Precision, Program, TableId, Type, Unit};
use serde_json::Value;

/// The keys of the rows that some values' relations name: runs of a key column, by their table and first row.
pub(crate) type Keys = BTreeMap<(u32, u32), Vec<u32>>;

/// All that is needed to show a value.
pub(crate) struct Decoder<'a> {
    pub program: &'a Program,
    pub texts: &'a [String],
    /// A relation into a table that is not here is shown as its position.
    pub keys: Keys,
}

impl<'a> Decoder<'a> {
    /// A decoder that shows every relation as a position.
    pub fn without_keys(program: &'a Program, texts: &'a [String]) -> Self {
        Self { program, texts, keys: Keys::new() }
    }

    /// One value of type `ty`.
    pub fn value(&self, ty: Type, words: &[u32]) -> Value {
        match ty {
            Type::Bool => (words[0] != 0).into(),
            Type::Integer | Type::Row(_) => (words[0] as i32).into(),
            Type::Float(unit) => float(&self.program.units[unit], Precision::Float, words),
            Type::Double(unit) => float(&self.program.units[unit], Precision::Double, words),
            Type::Text => self.texts[words[0] as usize].as_str().into(),
            Type::Enum(id) => self.program.enums[id].members[words[0] as usize].as_str().into(),
            Type::Relation(_) if words[0] == NONE => Value::Null,
            Type::Relation(table) => match self.keys.range((table.0, 0)..=(table.0, words[0])).next_back() {
                Some((&(_, first), keys)) if let Some(field) = key_field(self.program, table) => {
                    self.value(field.ty, &keys[(words[0] - first) as usize..])
                }
                _ => words[0].into(),
            },
            Type::Vector(..) | Type::List(..) | Type::Matrix { .. } => {
                let (element, length) = self.program.element_of(ty).expect("a list has elements");
                self.values(element, length as usize, words).into()
            }
            Type::Struct(id) => {
                let entry = |field: &Field| (field.name.clone(), self.value(field.ty, &words[field.offset as usize..]));
                Value::Object(self.program.structs[id].fields.iter().map(entry).collect())
            }
        }
    }

    /// `count` values of type `ty` that lie one after another.
    pub fn values(&self, ty: Type, count: usize, words: &[u32]) -> Vec<Value> {
        let width = self.program.width(ty) as usize;
        (0..count).map(|index| self.value(ty, &words[index * width..])).collect()
    }
}

pub(crate) fn key_field(program: &Program, table: TableId) -> Option<&Field> {
    let table = &program.tables[table];
    table.key.map(|field| &program.structs[table.row].fields[field as usize])
}

fn float(unit: &Unit, precision: Precision, words: &[u32]) -> Value {
    match shortest(unit, precision, precision.value(words)) {
        number if number.is_finite() => number.into(),
        number if number.is_nan() => "nan".into(),
        number => if number > 0.0 { "inf" } else { "-inf" }.into(),
    }
}

/// The number in `unit` with the fewest digits that reads back to the stored `si`. In a unit that is not SI, some doubles
/// have none, and get the nearest.
pub(crate) fn shortest(unit: &Unit, precision: Precision, si: f64) -> f64 {
    let (exact, is_si) = (unit.in_unit(si, precision), unit.scale == 1.0 && unit.offset == 0.0);
    let (likely, fewest) = match precision {
        _ if !exact.is_finite() => return exact,
        Precision::Double if is_si => return si,
        Precision::Float if is_si => (format!("{:e}", si as f32).parse().ok(), 0),
        // A number of up to 15 digits is found by rounding to that many.
        Precision::Double if unit.offset == 0.0 => (None, 14),
        Precision::Float | Precision::Double => (Some(0.0), 0),
    };
    let rounded = (fewest..17).filter_map(|decimals| format!("{exact:.decimals$e}").parse().ok());
    let mut numbers = likely.into_iter().chain(rounded).chain([exact.next_up(), exact.next_down()]);
    numbers.find(|&number| unit.bits(number, precision) == Some(precision.bits(si))).unwrap_or(exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_has_the_fewest_digits_that_read_back() {
        let celsius = Unit { offset: 273.15, ..Unit::plain() };
        let kilometres_an_hour = Unit { scale: 1.0 / 3.6, ..Unit::plain() };
        for (unit, number) in [(&celsius, 0.0), (&celsius, -1.0), (&celsius, 36.6), (&kilometres_an_hour, 12.0)] {
            for precision in [Precision::Float, Precision::Double] {
                assert_eq!(shortest(unit, precision, precision.of_bits(unit.bits(number, precision).unwrap())), number);
            }
        }
        for bits in (0x0080_0000..0x7f80_0000).step_by(999_983) {
            for unit in [&Unit::plain(), &kilometres_an_hour] {
                let shown = shortest(unit, Precision::Float, Precision::Float.of_bits(bits));
                assert_eq!(unit.bits(shown, Precision::Float), Some(bits));
            }
        }
    }
}
