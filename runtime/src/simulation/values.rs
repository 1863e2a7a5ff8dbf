//! Reading and writing places as JSON.

use std::collections::btree_map::Entry;

use lusine_compiler::host::read_value;
use lusine_compiler::program::{Branch, NONE, Type};
use serde_json::Value;

use super::Simulation;
use super::encode::Encoder;
use crate::Result;
use crate::json::{Decoder, Keys, key_field};
use crate::place::{Place, Root};

impl Simulation {
    /// The value of a place, as `lusine run --json` prints it.
    ///
    /// A float is in its declared unit, or `"nan"`, `"inf"` or `"-inf"`. A vector is an array, a matrix an array of
    /// rows, a struct an object and an enum its name. A relation is its row's key, or its position if the table has no
    /// key, or `null`. A column or a table is an array with an entry a row.
    pub fn get(&mut self, place: &str) -> Result<Value> {
        self.get_place(&self.place(place)?)
    }

    /// Writes a place, given what [`get`](Self::get) would give for it. If this fails, nothing has changed.
    ///
    /// A string may stand for any value, written as for `--set`: `"12 km/h"`. An object may leave fields out, which
    /// keep their values. A column takes an array with an entry a row, or any other value for all its rows.
    pub fn set(&mut self, place: &str, value: impl Into<Value>) -> Result<()> {
        self.set_place(&self.place(place)?, &value.into())
    }

    pub(crate) fn get_place(&mut self, place: &Place) -> Result<Value> {
        if let Root::Step = place.root {
            return self.wait().and_then(|()| self.steps_u64()).map(Value::from);
        }
        let (words, count) = (self.read_words(place)?, self.value_count(place)?);
        let decoder = self.decoder(place.ty, &words)?;
        Ok(match place.table() {
            Some(_) => decoder.values(place.ty, count, &words).into(),
            None => decoder.value(place.ty, &words),
        })
    }

    pub(crate) fn set_place(&mut self, place: &Place, value: &Value) -> Result<()> {
        let (given, width) = (self.given_words(place, value), self.program.width(place.ty) as usize);
        if let (Some(table), Some(given)) = (place.table(), &given)
            && !value.is_array()
            && self.can_fill(place, table, given)
        {
            let (mut encoder, mut words) = (Encoder::new(self), vec![0; width]);
            encoder.encode(place.ty, value, &mut words).map_err(|problem| encoder.error(&place.name, &problem))?;
            return self.fill(place, table, &words, given);
        }
        let count = self.value_count(place)?;
        let mut words = if given.is_some() { vec![0; count * width] } else { self.read_words(place)? };
        let mut encoder = Encoder::new(self);
        let encoded = match (place.table(), value) {
            (Some(_), Value::Array(rows)) => encoder.encode_list(place.ty, count, rows, &mut words),
            _ => (0..count).try_for_each(|row| encoder.encode(place.ty, value, &mut words[row * width..])),
        };
        encoded.map_err(|problem| encoder.error(&place.name, &problem))?;
        self.write_given(place, &words, &given.unwrap_or_else(|| vec![true; width]))
    }

    /// Which words of a struct `value` does not leave out, if those are the same in every row. The others then need
    /// not be read.
    fn given_words(&self, place: &Place, value: &Value) -> Option<Vec<bool>> {
        let mut given = vec![true; self.program.width(place.ty) as usize];
        let rows = match (place.ty, value) {
            (Type::Struct(_), Value::Array(rows)) => rows,
            (Type::Struct(_), _) => std::slice::from_ref(value),
            _ => return Some(given),
        };
        let mut are_alike = true;
        self.program.visit_leaves(place.ty, &mut |leaf, path| {
            let givers = rows.iter().filter(|row| reaches(row, path)).count();
            are_alike &= givers == 0 || givers == rows.len();
            given[leaf.offset as usize..][..leaf.width as usize].fill(givers > 0);
        });
        are_alike.then_some(given)
    }

    /// Writes a place from text, as `--set` does: one value, for every row of a column, or else JSON.
    pub(crate) fn set_written(&mut self, place: &Place, text: &str) -> Result<()> {
        let (program, count) = (self.program.clone(), self.value_count(place)?);
        let json = serde_json::from_str(text).ok().filter(|json: &Value| json.is_array() || json.is_object());
        let mut encoder = Encoder::new(self);
        match (read_value(&program, place.ty, text, &mut encoder), json) {
            (Ok(_), Some(json)) if place.ty == Type::Text && place.table().is_some() => self.set_place(place, &json),
            (Ok(words), _) => self.write_words(place, &words.repeat(count)),
            (Err(_), Some(json)) => self.set_place(place, &json),
            (Err(problem), None) => Err(encoder.error(&place.name, &problem)),
        }
    }

    /// A decoder for some values of `ty`.
    pub(crate) fn decoder(&mut self, ty: Type, words: &[u32]) -> Result<Decoder<'_>> {
        let keys = self.keys(ty, words)?;
        Ok(Decoder { program: &self.program, texts: self.texts.list(), keys })
    }

    /// The keys of the rows that some values of `ty` name. For a few values, only those keys are read.
    pub(crate) fn keys(&mut self, ty: Type, words: &[u32]) -> Result<Keys> {
        const FEW: usize = 8;
        let (mut keys, scalars) = (Keys::new(), self.program.scalars(ty));
        for (position, &scalar) in scalars.iter().enumerate() {
            let Type::Relation(table) = scalar else { continue };
            let Some(offset) = key_field(&self.program, table).map(|field| field.offset) else { continue };
            let named = words.iter().skip(position).step_by(scalars.len());
            let runs = match named.len() {
                ..=FEW => named.filter(|&&row| row != NONE).map(|&row| row..row + 1).collect(),
                _ => Vec::from_iter(Some(0..self.engine.row_count(table)?)),
            };
            for rows in runs {
                if let Entry::Vacant(run) = keys.entry((table.0, rows.start)) {
                    run.insert(self.engine.read_column(table, offset, rows)?);
                }
            }
        }
        Ok(keys)
    }
}

/// Whether a value gives the leaf at the end of `path`.
fn reaches(value: &Value, path: &[Branch]) -> bool {
    match (value, path) {
        (Value::Object(fields), [Branch::Field(name), rest @ ..]) => {
            fields.get(*name).is_some_and(|it| reaches(it, rest))
        }
        (Value::Array(items), [Branch::Element { index, .. }, rest @ ..]) => {
            items.get(*index as usize).is_some_and(|it| reaches(it, rest))
        }
        _ => true,
    }
}
