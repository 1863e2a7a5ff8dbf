//! Words as JSON, in declared units.

use std::collections::BTreeMap;

use lusine_compiler::program::{Field, NONE, Program, TableId, Type, Unit};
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
            Type::Float(unit) => float(&self.program.units[unit], words[0]),
            Type::Double(_) => unreachable!("the checker makes no doubles"),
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

fn float(unit: &Unit, word: u32) -> Value {
    match shortest(unit, word) {
        number if number.is_finite() => number.into(),
        number if number.is_nan() => "nan".into(),
        number => if number > 0.0 { "inf" } else { "-inf" }.into(),
    }
}

/// A stored float in `unit`, as exactly as binary64 holds it.
pub(crate) fn in_unit(unit: &Unit, word: u32) -> f64 {
    (f64::from(f32::from_bits(word)) - unit.offset) / unit.scale
}

/// The number in `unit` with the fewest digits that reads back to `word`.
pub(crate) fn shortest(unit: &Unit, word: u32) -> f64 {
    let exact = in_unit(unit, word);
    if !exact.is_finite() {
        return exact;
    }
    let is_si = unit.scale == 1.0 && unit.offset == 0.0;
    let likely = if is_si { format!("{:e}", f32::from_bits(word)).parse().ok() } else { Some(0.0) };
    let rounded = (0..17).filter_map(|decimals| format!("{exact:.decimals$e}").parse().ok());
    likely.into_iter().chain(rounded).find(|&number| unit.word(number) == Some(word)).unwrap_or(exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_has_the_fewest_digits_that_read_back() {
        let celsius = Unit { offset: 273.15, ..Unit::plain() };
        let kilometres_an_hour = Unit { scale: 1.0 / 3.6, ..Unit::plain() };
        for (unit, number) in [(&celsius, 0.0), (&celsius, -1.0), (&celsius, 36.6), (&kilometres_an_hour, 12.0)] {
            assert_eq!(shortest(unit, unit.word(number).unwrap()), number);
        }
        for word in (0x0080_0000..0x7f80_0000).step_by(999_983) {
            for unit in [&Unit::plain(), &kilometres_an_hour] {
                assert_eq!(unit.word(shortest(unit, word)), Some(word));
            }
        }
    }
}
