//! JSON and text as words.

use std::collections::HashMap;
use std::sync::Arc;

use lusine_compiler::host::{Host, read_value};
use lusine_compiler::nearest::nearest;
use lusine_compiler::program::{Field, Lattice, NONE, Program, StructId, TableId, Type};
use serde_json::{Map, Value};

use super::Simulation;
use crate::Error;
use crate::json::key_field;
use crate::place::no_field;

/// The error is a sentence for the user.
type Encoded<T> = Result<T, String>;

/// Turns what the host wrote into words, adding texts and finding rows in a simulation.
pub(crate) struct Encoder<'s> {
    simulation: &'s mut Simulation,
    program: Arc<Program>,
    /// The position of each key, in the tables asked about so far.
    positions: HashMap<TableId, HashMap<u32, u32>>,
    /// The device's error, if that is why a row was not found.
    failure: Option<Error>,
}

impl<'s> Encoder<'s> {
    pub fn new(simulation: &'s mut Simulation) -> Self {
        Self { program: simulation.program.clone(), simulation, positions: HashMap::new(), failure: None }
    }

    /// The error for a value of `place` that could not be encoded.
    pub fn error(&mut self, place: &str, problem: &str) -> Error {
        self.failure.take().unwrap_or_else(|| Error::usage(format!("`{place}`: {problem}")))
    }

    /// Writes a value at the start of `words`. The fields that an object leaves out are not touched.
    pub fn encode(&mut self, ty: Type, value: &Value, words: &mut [u32]) -> Encoded<()> {
        match (ty, value) {
            (Type::Text, Value::String(text)) => words[0] = self.text(text),
            (Type::Relation(_), Value::Null) => words[0] = NONE,
            (Type::Relation(table), Value::String(name)) => words[0] = self.row(table, name)?,
            (Type::Vector(..) | Type::List(..) | Type::Matrix { .. }, Value::Array(items)) => {
                let (element, length) = self.program.element_of(ty).expect("a list has elements");
                self.encode_list(element, length as usize, items, words)?;
            }
            (Type::Struct(id), Value::Object(entries)) => self.encode_struct(id, entries, words)?,
            (Type::Text, _) => return Err(format!("expected text, found `{value}`")),
            (Type::Struct(_), Value::Null | Value::Bool(_) | Value::Number(_) | Value::Array(_)) => {
                return Err(format!("expected an object, found `{value}`"));
            }
            _ => {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let read = read_value(&self.program.clone(), ty, &text, self)?;
                words[..read.len()].copy_from_slice(&read);
            }
        }
        Ok(())
    }

    /// Writes `count` values, one after another.
    pub fn encode_list(&mut self, ty: Type, count: usize, items: &[Value], words: &mut [u32]) -> Encoded<()> {
        if items.len() != count {
            return Err(format!("expected a list of {count}, found one of {}", items.len()));
        }
        let width = self.program.width(ty) as usize;
        items.iter().enumerate().try_for_each(|(index, item)| {
            self.encode(ty, item, &mut words[index * width..]).map_err(|problem| format!("entry {index}: {problem}"))
        })
    }

    fn encode_struct(&mut self, id: StructId, entries: &Map<String, Value>, words: &mut [u32]) -> Encoded<()> {
        let program = self.program.clone();
        let fields = &program.structs[id].fields;
        entries.iter().try_for_each(|(name, value)| {
            let names = || fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>();
            let field = fields.iter().find(|field| field.name == *name);
            let field = field.ok_or_else(|| format!("the struct {}", no_field(name, &names())))?;
            let encoded = self.encode(field.ty, value, &mut words[field.offset as usize..]);
            encoded.map_err(|problem| format!("`{name}`: {problem}"))
        })
    }

    fn keyed_row(&mut self, table: TableId, key: &Field, name: &str) -> Encoded<u32> {
        if !self.positions.contains_key(&table) {
            let keys = self.simulation.read_column(table, key.offset).map_err(|error| self.fail(error))?;
            self.positions.insert(table, keys.into_iter().zip(0..).collect());
        }
        let mut word = [0];
        self.encode(key.ty, &name.into(), &mut word)?;
        let positions = &self.positions[&table];
        positions.get(&word[0]).copied().ok_or_else(|| {
            let problem = format!("`{}` has no row with the key `{name}`", self.program.tables[table].name);
            let texts = positions.keys().filter(|_| key.ty == Type::Text);
            let near = nearest(name, texts.map(|&key| self.simulation.texts.list()[key as usize].as_str()));
            near.map_or_else(|| problem.clone(), |near| format!("{problem}; did you mean `{near}`?"))
        })
    }

    fn fail(&mut self, error: Error) -> String {
        self.failure.insert(error).to_string()
    }
}

impl Host for Encoder<'_> {
    fn text(&mut self, text: &str) -> u32 {
        self.simulation.texts.word(text)
    }

    fn row(&mut self, table: TableId, name: &str) -> Encoded<u32> {
        let program = self.program.clone();
        let declared = &program.tables[table];
        if let Some(key) = key_field(&program, table) {
            return self.keyed_row(table, key, name);
        }
        if let Some(lattice) = declared.lattice.as_ref().filter(|_| name.contains(',')) {
            let position = cell(lattice, name).and_then(|position| u32::try_from(position).ok());
            return position.ok_or_else(|| format!("`{}` has no cell `{name}`", declared.name));
        }
        let rows = self.simulation.engine.row_count(table).map_err(|error| self.fail(error.into()))?;
        let position = name.parse().ok().filter(|&position| position < rows);
        position.ok_or_else(|| format!("`{}` has no key and {rows} rows, so it has no row `{name}`", declared.name))
    }
}

/// The position of the cell at coordinates such as `3, 4`, which must lie inside the lattice.
pub(super) fn cell(lattice: &Lattice, coordinates: &str) -> Option<u64> {
    let coordinates: Vec<u32> = coordinates.split(',').map(|text| text.trim().parse().ok()).collect::<Option<_>>()?;
    let mut axes = (coordinates.len() == lattice.axes.len()).then(|| lattice.axes.iter().zip(coordinates).rev())?;
    axes.try_fold(0, |position, (axis, coordinate)| {
        (coordinate < axis.size).then(|| position * u64::from(axis.size) + u64::from(coordinate))
    })
}

impl Simulation {
    /// The position of the row that a key, a position or a cell's coordinates name.
    pub(crate) fn find_row(&mut self, table: TableId, name: &str) -> crate::Result<u32> {
        if let Some(row) = self.keyed_row(table, name)? {
            return Ok(row);
        }
        let mut encoder = Encoder::new(self);
        encoder.row(table, name).map_err(|problem| encoder.failure.unwrap_or_else(|| Error::usage(problem)))
    }

    /// The position of the row that a key names, if the table has a key and such a row.
    pub(crate) fn keyed_row(&mut self, table: TableId, name: &str) -> crate::Result<Option<u32>> {
        let (program, mut word) = (self.program.clone(), [0]);
        match key_field(&program, table)
            .filter(|key| Encoder::new(self).encode(key.ty, &name.into(), &mut word).is_ok())
        {
            Some(key) => self.search(table, key.offset, word[0]),
            None => Ok(None),
        }
    }
}
