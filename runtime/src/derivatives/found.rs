//! Derivatives as the host gets them: in the loss's unit over the place's.

use std::sync::Arc;

use lusine_compiler::program::{
    Column, DefaultWord, Field, Function, Global, Lifetime, Program, Struct, Table, Type, Unit,
};

use super::{loss_place, state_place};
use crate::place::Place;
use crate::show::unit_of;
use crate::{Device, Result, Simulation};

/// How a loss changes with one place.
#[derive(Clone)]
pub struct Derivative {
    pub(crate) shown: Shown,
    pub(crate) rows: u32,
    pub(crate) words: Vec<u32>,
}

/// The type of a derivative, which is that of its place with other units and nothing but floats.
#[derive(Clone)]
pub struct Shown {
    pub(crate) place: Place,
    /// Holds the units and structs that `ty` names.
    pub(crate) types: Arc<Program>,
    pub(crate) ty: Type,
    table: Option<Table>,
}

impl Derivative {
    /// An element for each of the place's, as [`Simulation::read`] orders them. A struct gives those of each of its fields
    /// that holds floats.
    pub fn values(&self) -> Vec<f64> {
        let Shown { types, ty, .. } = &self.shown;
        let floats: Vec<_> =
            types.leaves(*ty).into_iter().filter_map(|leaf| Some((leaf, leaf.ty.floating()?))).collect();
        let values = self.words.chunks(types.width(*ty) as usize).flat_map(|words| {
            floats.iter().map(|&(leaf, (precision, unit))| precision.value(leaf.of(words)) / types.units[unit].scale)
        });
        values.collect()
    }

    /// The place's [shape](crate::Description::shape), at the time that it is taken.
    pub fn shape(&self) -> Vec<usize> {
        let rows = self.shown.table.iter().flat_map(|table| match &table.lattice {
            Some(lattice) => lattice.axes.iter().rev().map(|axis| axis.size).collect(),
            None => vec![self.rows],
        });
        rows.chain(self.shown.types.shape_of(self.shown.ty).1).map(|side| side as usize).collect()
    }

    /// The loss's declared unit over the place's. It is empty for a struct, and if neither has one.
    pub fn unit(&self) -> &str {
        unit_of(&self.shown.types, self.shown.ty).map_or("", |unit| &unit.name)
    }

    /// A simulation that holds this as its only state, and the place at which it does.
    pub(crate) fn as_state(&self) -> Result<(Simulation, String)> {
        let (program, name) = self.shown.program(self.rows);
        let mut simulation = Simulation::new(&program, &Device::reference())?;
        simulation.write_words(&simulation.place(&name)?, &self.words)?;
        Ok((simulation, name))
    }
}

impl std::fmt::Debug for Derivative {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_struct("Derivative").field("by", &self.shown.place.name).finish_non_exhaustive()
    }
}

impl Shown {
    /// That of the derivative of one place by another, both as typed.
    pub fn named(program: &crate::Program, loss: &str, place: &str) -> Result<Self> {
        Self::new(&program.checked, &loss_place(&program.checked, loss, false)?, place)
    }

    pub(super) fn new(program: &Program, loss: &Place, name: &str) -> Result<Self> {
        let (place, mut types) = (state_place(program, name)?, Program::default());
        let above = unit_of(program, loss.ty).expect("a loss holds floats");
        let ty = divided(program, above, place.ty, &mut types).expect("the place holds floats");
        let (columns, written) = Default::default();
        let table = place.table().map(|id| Table { columns, written, key: None, ..program.tables[id].clone() });
        Ok(Self { place, types: types.into(), ty, table })
    }

    /// A program whose only state is a derivative like this, with so many rows if it is a column, and its place there.
    pub fn program(&self, rows: u32) -> (crate::Program, String) {
        let (mut program, span) = (Program::clone(&self.types), Default::default());
        let place = match self.table.clone() {
            Some(table) => self.add_table(Table { rows, ..table }, &mut program),
            None => {
                let (name, initial) = (self.place.name.trim().to_owned(), vec![0; program.width(self.ty) as usize]);
                let (host, output, hidden) = Default::default();
                program.globals.push(Global { name: name.clone(), ty: self.ty, initial, host, output, hidden, span });
                name
            }
        };
        let (name, parameters, locals, result, body, derivative) = Default::default();
        program.main =
            Some(program.functions.push(Function { name, parameters, locals, result, body, derivative, span }));
        let (warnings, source) = Default::default();
        (crate::Program { checked: Arc::new(program), warnings, name: place.as_str().into(), source }, place)
    }

    /// A struct is the table's row, and any other value its one field, which is named as the place ends.
    fn add_table(&self, table: Table, program: &mut Program) -> String {
        let width = program.width(self.ty);
        let (row, place) = match self.ty {
            Type::Struct(row) => (row, table.name.clone()),
            ty => {
                let ending = self.place.name.trim().strip_prefix(&table.name).unwrap_or_default();
                let words = ending.split(['.', '[', ']', ' ']).filter(|word| !word.is_empty());
                let name = Vec::from_iter(words).join("_");
                let place = format!("{}.{name}", table.name);
                (
                    program.structs.push(Struct {
                        name: String::new(),
                        fields: vec![Field { name, ty, offset: 0 }],
                        width,
                    }),
                    place,
                )
            }
        };
        let zeros = |width: u32| vec![DefaultWord::Constant(0); width as usize];
        let id = program.tables.push(Table { row, defaults: zeros(width), ..table });
        for Field { name, ty, offset } in program.structs[row].fields.clone() {
            let (outside, lifetime) = (zeros(program.width(ty)), Lifetime::State { offset });
            let column = program.columns.push(Column { name, table: id, ty, outside, lifetime });
            program.tables[id].columns.push(column);
        }
        place
    }
}

/// The floats of `ty`, in `above` over their units, as a type of `types`.
fn divided(program: &Program, above: &Unit, ty: Type, types: &mut Program) -> Option<Type> {
    if let Some((precision, below)) = ty.floating() {
        let unit = types.units.push(above.per(&program.units[below]));
        return Some(match ty {
            Type::Vector(_, length) => Type::Vector(precision.number(unit), length),
            Type::Matrix { rows, columns, .. } => Type::Matrix { precision, unit, rows, columns },
            _ => precision.scalar(unit),
        });
    }
    match ty {
        Type::List(element, length) => {
            let element = divided(program, above, program.elements[element], types)?;
            Some(Type::List(types.elements.push(element), length))
        }
        Type::Struct(id) => {
            let mut record = Struct { name: String::new(), fields: Vec::new(), width: 0 };
            for field in &program.structs[id].fields {
                let Some(ty) = divided(program, above, field.ty, types) else { continue };
                record.fields.push(Field { name: field.name.clone(), ty, offset: record.width });
                record.width += types.width(ty);
            }
            (record.width > 0).then(|| Type::Struct(types.structs.push(record)))
        }
        _ => None,
    }
}
