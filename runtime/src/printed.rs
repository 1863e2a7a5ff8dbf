//! What a run prints after its last step.

use lusine_compiler::program::{self, WidgetKind};
use serde_json::Value;

use crate::place::Place;
use crate::show::{show, show_rows};
use crate::{Program, Result, Simulation};

/// A place that a run prints.
pub struct Printed {
    /// A widget's label, or else the place's name.
    pub label: String,
    place: Place,
}

impl Printed {
    /// A place as typed.
    pub fn named(program: &Program, name: &str) -> Result<Self> {
        Ok(Self { label: name.to_owned(), place: Place::parse(&program.checked, name)? })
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

    /// The value as JSON.
    pub fn json(&self, simulation: &mut Simulation) -> Result<Value> {
        simulation.get_place(&self.place)
    }

    /// The value with its units.
    pub fn text(&self, simulation: &mut Simulation) -> Result<String> {
        Ok(match (self.json(simulation)?, self.place.table()) {
            (Value::Array(rows), Some(_)) => show_rows(&simulation.program, self.place.ty, &rows),
            (value, _) => show(&simulation.program, self.place.ty, &value),
        })
    }
}
