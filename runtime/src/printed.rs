//! What a run prints after its last step.

use std::io::{self, Write};
use std::sync::Arc;

use lusine_compiler::program::{self, Leaf, Precision, Type, WidgetKind};
use serde_json::Value;

use crate::derivatives::{Shown, split};
use crate::json::{Decoder, Keys};
use crate::place::{Place, Root};
use crate::show::{show, write_rows};
use crate::{Derivative, Program, Result, Simulation};

/// A place that a run prints.
pub struct Printed {
    /// A widget's label, or else the place's name.
    pub label: String,
    place: Place,
}

impl Printed {
    /// A place as typed. A derivative is not [read](Self::read), but found with the run.
    pub fn named(program: &Program, name: &str) -> Result<Self> {
        let place = match split(name) {
            Some((loss, place)) => Place { name: name.to_owned(), ..Shown::named(program, loss, place)?.place },
            None => Place::parse(&program.checked, name)?,
        };
        Ok(Self { label: name.to_owned(), place })
    }

    /// The `output` state that no `lusine.value` widget shows, and then every such widget.
    pub fn defaults(program: &Program) -> Result<Vec<Self>> {
        let checked = &program.checked;
        let shown = |widget: &program::Widget| match &widget.kind {
            WidgetKind::Value { quantity } => {
                Some(Self { label: widget.label.clone(), place: Place::shown(checked, quantity) })
            }
            _ => None,
        };
        let widgets: Vec<Self> = checked.widgets.iter().filter_map(shown).collect();
        let globals = checked.globals.values().filter(|global| global.output).map(|global| &global.name);
        let tables = checked.tables.values().filter(|table| table.output).map(|table| &table.name);
        let outputs = globals.chain(tables).filter(|name| widgets.iter().all(|widget| widget.name() != *name));
        let outputs: Vec<Self> = outputs.map(|name| Self::named(program, name)).collect::<Result<_>>()?;
        Ok(outputs.into_iter().chain(widgets).collect())
    }

    /// The place as it was typed or written.
    pub fn name(&self) -> &str {
        &self.place.name
    }

    /// Reads the place, so that all that can fail has done so before anything is printed.
    pub fn read(&self, simulation: &mut Simulation) -> Result<Contents> {
        if matches!(self.place.root, Root::Global(global) if simulation.program.globals[global].hidden) {
            simulation.start()?;
            simulation.engine.watch()?;
        }
        let (ty, words) = (self.place.ty, simulation.read_words(&self.place)?);
        let rows = self.place.table().map(|_| simulation.value_count(&self.place)).transpose()?;
        Ok(Contents { keys: simulation.keys(ty, &words)?, program: simulation.program.clone(), ty, words, rows })
    }
}

/// What a place held. It stays as words, which take a small part of the room of its text, and is shown row by row.
pub struct Contents {
    /// Holds the type.
    program: Arc<program::Program>,
    ty: Type,
    words: Vec<u32>,
    /// `None` for a single value.
    rows: Option<usize>,
    keys: Keys,
}

impl From<&Derivative> for Contents {
    fn from(Derivative { shown, rows, words }: &Derivative) -> Self {
        let rows = shown.place.table().map(|_| *rows as usize);
        Self { program: shown.types.clone(), ty: shown.ty, words: words.clone(), rows, keys: Keys::new() }
    }
}

impl Contents {
    /// The lesser precision of its numbers that are `nan` or infinite, if any is.
    pub fn not_finite(&self) -> Option<Precision> {
        let width = self.program.width(self.ty) as usize;
        let is_lost = |leaf: Leaf, precision: Precision| {
            self.words.chunks(width).any(|row| !precision.value(leaf.of(row)).is_finite())
        };
        let leaves = self.program.leaves(self.ty).into_iter();
        leaves.filter_map(|leaf| leaf.ty.precision().filter(|&precision| is_lost(leaf, precision))).min()
    }

    /// Writes it as JSON.
    pub fn write_json(&self, simulation: &Simulation, out: &mut dyn Write) -> io::Result<()> {
        let (open, close) = if self.rows.is_some() { ("[", "]") } else { ("", "") };
        out.write_all(open.as_bytes())?;
        for (position, value) in self.values(simulation).enumerate() {
            out.write_all(if position == 0 { b"" } else { b"," })?;
            serde_json::to_writer(&mut *out, &value)?;
        }
        out.write_all(close.as_bytes())
    }

    /// Writes it with its units.
    pub fn write_text(&self, simulation: &Simulation, out: &mut dyn Write) -> io::Result<()> {
        let (program, mut values) = (&self.program, self.values(simulation));
        match self.rows {
            Some(_) => write_rows(program, self.ty, values, out),
            None => values.try_for_each(|value| out.write_all(show(program, self.ty, &value).as_bytes())),
        }
    }

    fn values<'a>(&'a self, simulation: &'a Simulation) -> impl ExactSizeIterator<Item = Value> {
        let decoder = Decoder { program: &self.program, texts: simulation.texts.list(), keys: self.keys.clone() };
        let width = self.program.width(self.ty) as usize;
        (0..self.rows.unwrap_or(1)).map(move |row| decoder.value(self.ty, &self.words[row * width..]))
    }
}
