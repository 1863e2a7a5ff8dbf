//! What a run prints after its last step.

use std::io::{self, Write};
use std::sync::Arc;

use lusine_compiler::program::{self, Leaf, Precision, Type, WidgetKind};

use crate::derivatives::{Shown, split};
use crate::json::{Decoder, Keys};
use crate::place::{Place, Root};
use crate::show::{TakeRow, show, write_rows};
use crate::transfer::pieces;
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
            None => Place::parse_vast_too(&program.checked, name)?,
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
        let (ty, program) = (self.place.ty, simulation.program.clone());
        simulation.wait()?;
        let rows = self.place.table().map(|_| simulation.value_count(&self.place)).transpose()?;
        if !simulation.is_in_parts(&self.place) {
            let words = simulation.read_words(&self.place)?;
            return Ok(Contents::held(program, (ty, rows), simulation.keys(ty, &words)?, words));
        }
        let (width, mut lost) = (program.width(ty), Vec::new());
        for piece in pieces(rows.unwrap_or(0) as u64, width as usize) {
            lost.extend(not_finite(&program, ty, &simulation.read_piece(&self.place, 0..width, piece)?));
        }
        Ok(Contents {
            program,
            ty,
            rows,
            not_finite: lost.into_iter().min(),
            words: Words::InParts(self.place.clone()),
        })
    }
}

/// What a place held. It stays as words, which take a small part of the room of its text, and is shown row by row.
pub struct Contents {
    /// Holds the type.
    program: Arc<program::Program>,
    ty: Type,
    /// `None` for a single value.
    rows: Option<usize>,
    not_finite: Option<Precision>,
    words: Words,
}

enum Words {
    Held(Vec<u32>, Keys),
    /// They are read again as they are shown.
    InParts(Place),
}

impl From<&Derivative> for Contents {
    fn from(Derivative { shown, rows, words }: &Derivative) -> Self {
        let rows = shown.place.table().map(|_| *rows as usize);
        Self::held(shown.types.clone(), (shown.ty, rows), Keys::new(), words.clone())
    }
}

impl Contents {
    fn held(program: Arc<program::Program>, (ty, rows): (Type, Option<usize>), keys: Keys, words: Vec<u32>) -> Self {
        Self { not_finite: not_finite(&program, ty, &words), program, ty, rows, words: Words::Held(words, keys) }
    }

    /// The lesser precision of its numbers that are `nan` or infinite, if any is.
    pub fn not_finite(&self) -> Option<Precision> {
        self.not_finite
    }

    /// Writes it as JSON.
    pub fn write_json(&self, simulation: &mut Simulation, out: &mut dyn Write) -> io::Result<()> {
        let ((open, close), mut separator) = (if self.rows.is_some() { ("[", "]") } else { ("", "") }, "");
        out.write_all(open.as_bytes())?;
        self.each_value(simulation, &mut |value| {
            out.write_all(std::mem::replace(&mut separator, ",").as_bytes())?;
            Ok(serde_json::to_writer(&mut *out, &value)?)
        })?;
        out.write_all(close.as_bytes())
    }

    /// Writes it with its units.
    pub fn write_text(&self, simulation: &mut Simulation, out: &mut dyn Write) -> io::Result<()> {
        let (program, ty) = (&self.program, self.ty);
        match self.rows {
            Some(rows) => write_rows(program, (ty, rows), |take| self.each_value(simulation, take), out),
            None => self.each_value(simulation, &mut |value| out.write_all(show(program, ty, &value).as_bytes())),
        }
    }

    fn each_value(&self, simulation: &mut Simulation, take: TakeRow) -> io::Result<()> {
        match &self.words {
            Words::InParts(place) => simulation.each_value(place, take),
            Words::Held(words, keys) => {
                let decoder = Decoder { program: &self.program, texts: simulation.texts.list(), keys: keys.clone() };
                let width = self.program.width(self.ty) as usize;
                (0..self.rows.unwrap_or(1)).try_for_each(|row| take(decoder.value(self.ty, &words[row * width..])))
            }
        }
    }
}

fn not_finite(program: &program::Program, ty: Type, words: &[u32]) -> Option<Precision> {
    let width = program.width(ty) as usize;
    let is_lost =
        |leaf: Leaf, precision: Precision| words.chunks(width).any(|row| !precision.value(leaf.of(row)).is_finite());
    let leaves = program.leaves(ty).into_iter();
    leaves.filter_map(|leaf| leaf.ty.precision().filter(|&precision| is_lost(leaf, precision))).min()
}
