//! JSON as `lusine run --json` prints it: a table is an array of objects, and a column an array of values.

use std::collections::HashMap;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use lusine_runtime::internal::Transfer;
use lusine_runtime::{Error, Result};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::cell::Cell;
use crate::encoding::decode;
use crate::intake::Intake;
use crate::names::Named;
use crate::piece::Piece;
use crate::target::Target;

/// A row a line.
pub(crate) fn write(state: &mut Transfer, target: &Target, out: &mut dyn Write) -> io::Result<()> {
    let mut separator = "\n";
    out.write_all(b"[")?;
    state.each_value(&target.place, &mut |value| {
        out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
        Ok(serde_json::to_writer(&mut *out, &value)?)
    })?;
    out.write_all(b"\n]\n")
}

pub(crate) fn read(mut intake: Intake, bytes: &[u8]) -> Result<Piece> {
    let text = decode(&mut intake, bytes)?;
    let path = intake.target.inside().to_owned();
    let mut reader = Reader { intake, rows: 0, path, columns: HashMap::new(), lengths: HashMap::new(), failure: None };
    let mut json = serde_json::Deserializer::from_str(&text);
    match (&mut reader).deserialize(&mut json).and_then(|()| json.end()) {
        Ok(()) => reader.intake.finish(reader.rows),
        Err(error) => Err(reader.failure.unwrap_or_else(|| reader.intake.refuse(explain(&error, &text)))),
    }
}

/// Python's `json` module writes these words, though JSON has none for them.
fn explain(error: &serde_json::Error, text: &str) -> String {
    let rest = || text.lines().nth(error.line().checked_sub(1)?)?.get(error.column().checked_sub(1)?..);
    let words = [("NaN", "nan"), ("Infinity", "inf")];
    match rest().and_then(|rest| words.into_iter().find(|(word, _)| rest.starts_with(word))) {
        Some((word, text)) => format!("line {}: `{word}` is not JSON; write the text \"{text}\"", error.line()),
        None => error.to_string(),
    }
}

/// Takes the rows one at a time, since a whole file as a [`Value`] would need many times its size.
struct Reader<'a> {
    intake: Intake<'a>,
    rows: usize,
    /// The heading of the value being read: `shape.centre[1]`.
    path: String,
    columns: HashMap<String, Option<usize>>,
    /// The length of each heading's list, if it names one.
    lengths: HashMap<String, Option<usize>>,
    failure: Option<Error>,
}

impl Reader<'_> {
    fn row(&mut self, value: &Value) -> Result<()> {
        self.intake.check_room(self.rows as u64 + 1)?;
        if self.intake.target.is_table() && !value.is_object() {
            return Err(self.refuse(format_args!("expected an object, found `{value}`")));
        }
        if let Some(entries) = value.as_object().filter(|_| self.rows == 0 && self.path.is_empty()) {
            self.intake.foresee(&Vec::from_iter(entries.keys()));
        }
        self.value(value)?;
        self.rows += 1;
        Ok(())
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        let dot = if self.path.is_empty() { "" } else { "." };
        match value {
            Value::Object(entries) => {
                entries.iter().try_for_each(|(key, it)| self.part(format_args!("{dot}{key}"), it))
            }
            Value::Array(items) if self.is_list(items.len())? => {
                items.iter().enumerate().try_for_each(|(index, item)| self.part(format_args!("[{index}]"), item))
            }
            _ => match (self.column()?, cell(value)) {
                (None, _) => Ok(()),
                (Some(column), Some(cell)) => self.intake.put(column, self.rows, cell),
                (Some(column), None) => {
                    Err(self.intake.refuse_cell(column, self.rows, "expected one value, not a list"))
                }
            },
        }
    }

    fn part(&mut self, suffix: fmt::Arguments, value: &Value) -> Result<()> {
        let length = self.path.len();
        let _ = self.path.write_fmt(suffix);
        self.value(value)?;
        self.path.truncate(length);
        Ok(())
    }

    fn is_list(&mut self, found: usize) -> Result<bool> {
        if !self.lengths.contains_key(&self.path) {
            let named = self.intake.names.find(&self.path).map(|found| found.named);
            self.lengths
                .insert(self.path.clone(), if let Some(Named::List(length)) = named { Some(length) } else { None });
        }
        match self.lengths[&self.path] {
            Some(length) if length != found => {
                Err(self
                    .refuse(format_args!("column `{}`: expected a list of {length}, found one of {found}", self.path)))
            }
            length => Ok(length.is_some()),
        }
    }

    fn column(&mut self) -> Result<Option<usize>> {
        if let Some(&column) = self.columns.get(&self.path) {
            return Ok(column);
        }
        let column = self.intake.column(&self.path, None, &[]).map_err(|cause| self.refuse(cause))?;
        self.columns.insert(self.path.clone(), column);
        Ok(column)
    }

    fn refuse(&self, cause: impl fmt::Display) -> Error {
        self.intake.refuse(format_args!("row {}: {cause}", self.rows))
    }
}

/// The cell of a value that is neither an array nor an object.
pub(crate) fn cell(value: &Value) -> Option<Cell<'_>> {
    match value {
        Value::Null => Some(Cell::Null),
        Value::Bool(truth) => Some(Cell::Bool(*truth)),
        Value::Number(number) => number.as_i64().map(Cell::Integer).or(number.as_f64().map(Cell::Float)),
        Value::String(text) => Some(Cell::Text(text)),
        Value::Array(_) | Value::Object(_) => None,
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> std::result::Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an array with an entry a row")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> std::result::Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Value>()? {
            self.row(&row).map_err(|error| de::Error::custom(self.failure.insert(error)))?;
        }
        Ok(())
    }

    /// The object that `--json` prints, from which the entry of this place is taken.
    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> std::result::Result<(), A::Error> {
        let (place, mut is_found) = (&self.intake.target.place.name, false);
        while let Some(key) = entries.next_key::<String>()? {
            if key == *place && !std::mem::replace(&mut is_found, true) {
                entries.next_value_seed(&mut *self)?;
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        let missing =
            || de::Error::custom(format_args!("expected an array of rows, or an object with the key `{place}`"));
        is_found.then_some(()).ok_or_else(missing)
    }
}
