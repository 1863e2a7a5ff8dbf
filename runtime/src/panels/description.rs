//! What the page is told about a program. `web/types.d.ts` has the same shapes.

use std::collections::BTreeMap;

use lusine_compiler::arena::Handle;
use lusine_compiler::program::{self, GlobalId, GlobalWord, Program, Setting, Shown, ShownRoot, TableId, Type};
use lusine_compiler::units;
use lusine_syntax::FileId;
use serde::Serialize;

use super::layout::{Lamps, Layout, Panel};
use super::pins::pin_of;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Description {
    pub edition: u32,
    pub name: String,
    pub engine: String,
    source: String,
    tables: Vec<Table>,
    checks: Vec<String>,
    #[serde(serialize_with = "as_length")]
    pub recorded: Vec<GlobalWord>,
    /// For each recorded word, the first step of its history.
    pub recorded_from: Vec<u64>,
    pub remembered: u32,
    pub pace: f64,
    vocabulary: Vocabulary,
    /// The `position` of each global pointer.
    pub pointers: Vec<Place>,
    /// The places that the save which began this edition did not keep.
    pub dropped: Vec<String>,
    lamps: Vec<Lamps>,
    panels: Vec<Panel>,
}

#[derive(Serialize)]
struct Table {
    name: String,
    host: bool,
    size: Vec<u32>,
    spacing: f32,
    key: Option<Place>,
    /// Where its pin is among the words of all globals.
    pin: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Vocabulary {
    names: Vec<Unit>,
    words: Vec<Unit>,
    prefixes: Vec<(Option<&'static str>, &'static str, i32)>,
    after_symbols: &'static [&'static str],
}

#[derive(Clone, Serialize)]
pub(super) struct Unit {
    name: String,
    scale: f64,
    offset: f64,
    dimension: BTreeMap<String, f64>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(super) enum Scalar {
    Bool,
    Integer,
    Text,
    Float { unit: Unit },
    Double { unit: Unit },
    Enum { members: Vec<String> },
    Relation { table: TableId },
}

/// A scalar, vector or matrix: among the words of all globals, in a table's rows, or given outright as `words`.
#[derive(Clone, Serialize)]
pub(super) struct Place {
    pub name: String,
    pub scalar: Scalar,
    pub shape: Vec<u32>,
    pub offset: u32,
    pub table: Option<TableId>,
    pub through: Vec<u32>,
    pub words: Option<Vec<u32>>,
}

impl Description {
    pub fn of(program: &Program) -> Self {
        let Layout { panels, lamps, recorded, remembered, pace, .. } = Layout::of(program);
        let file = program.sources.file(own_file(program));
        let stem = std::path::Path::new(&file.name).file_stem().unwrap_or_default();
        Self {
            edition: 0,
            name: stem.to_string_lossy().replace('_', " "),
            engine: String::new(),
            source: file.text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"),
            tables: program.tables.handles().map(|table| Table::of(program, table)).collect(),
            checks: program.checks.iter().map(|check| check.name.clone()).collect(),
            recorded_from: vec![0; recorded.len()],
            recorded,
            remembered,
            pace,
            vocabulary: Vocabulary::of(program),
            pointers: (program.globals.iter())
                .filter(|(_, global)| program.is_pointer(global.ty))
                .map(|(id, _)| Place::of(program, &leaves(program, &whole_global(program, id))[0]))
                .collect(),
            dropped: Vec::new(),
            lamps,
            panels,
        }
    }
}

fn as_length<S: serde::Serializer>(words: &[GlobalWord], serializer: S) -> Result<S::Ok, S::Error> {
    words.len().serialize(serializer)
}

/// The file being run.
pub(super) fn own_file(program: &Program) -> FileId {
    program.main.map_or_else(FileId::default, |main| program.functions[main].span.file)
}

impl Table {
    fn of(program: &Program, id: TableId) -> Self {
        let table = &program.tables[id];
        let key = table.key.map(|key| &program.structs[table.row].fields[key as usize]);
        Self {
            name: table.name.clone(),
            host: table.host,
            size: table.lattice.iter().flat_map(|lattice| &lattice.axes).map(|axis| axis.size).collect(),
            spacing: table.lattice.as_ref().map_or(1.0, |lattice| lattice.spacing),
            key: key.map(|field| Place::of(program, &part(&whole_table(program, id), field))),
            pin: pin_of(program, id).map(|pin| first_word(program, pin)),
        }
    }
}

impl Vocabulary {
    fn of(program: &Program) -> Self {
        let units::Vocabulary { names, words, prefixes, after_symbols } = units::Vocabulary::of(program);
        let [names, words] = [names, words].map(|units| units.iter().map(Unit::from).collect());
        Self { names, words, prefixes, after_symbols }
    }
}

impl From<&program::Unit> for Unit {
    fn from(unit: &program::Unit) -> Self {
        let powers =
            unit.dimension.iter().map(|(base, over, under)| (base.clone(), f64::from(*over) / f64::from(*under)));
        Self { name: unit.name.clone(), scale: unit.scale, offset: unit.offset, dimension: powers.collect() }
    }
}

impl Place {
    /// `shown` is not a struct.
    pub fn of(program: &Program, shown: &Shown) -> Self {
        let place = Self::typed(program, &shown.name, shown.ty);
        match &shown.root {
            ShownRoot::Global(global) => Self { offset: first_word(program, *global) + shown.offset, ..place },
            ShownRoot::Column { table, through } => {
                Self { offset: shown.offset, table: Some(*table), through: through.clone(), ..place }
            }
        }
    }

    pub fn of_setting(program: &Program, setting: &Setting) -> Self {
        match setting {
            Setting::Constant { ty, words } => Self { words: Some(words.clone()), ..Self::typed(program, "", *ty) },
            Setting::Place(shown) => Self::of(program, shown),
        }
    }

    fn typed(program: &Program, name: &str, ty: Type) -> Self {
        let scalar = match program.scalars(ty).first() {
            Some(Type::Bool) => Scalar::Bool,
            Some(Type::Text) => Scalar::Text,
            Some(&Type::Float(unit)) => Scalar::Float { unit: (&program.units[unit]).into() },
            Some(&Type::Double(unit)) => Scalar::Double { unit: (&program.units[unit]).into() },
            Some(&Type::Enum(id)) => Scalar::Enum { members: program.enums[id].members.clone() },
            Some(&Type::Relation(table)) => Scalar::Relation { table },
            _ => Scalar::Integer,
        };
        let shape = program.shape_of(ty).1;
        Self { name: name.to_owned(), scalar, shape, offset: 0, table: None, through: Vec::new(), words: None }
    }
}

/// Where a global starts among the words of all globals.
pub(super) fn first_word(program: &Program, global: GlobalId) -> u32 {
    program.globals.values().take(global.index()).map(|earlier| earlier.initial.len() as u32).sum()
}

pub(super) fn whole_global(program: &Program, id: GlobalId) -> Shown {
    let global = &program.globals[id];
    Shown { name: global.name.clone(), ty: global.ty, root: ShownRoot::Global(id), offset: 0 }
}

/// A table's row, without a name, so that its fields have only their own.
pub(super) fn whole_table(program: &Program, table: TableId) -> Shown {
    let root = ShownRoot::Column { table, through: Vec::new() };
    Shown { name: String::new(), ty: Type::Struct(program.tables[table].row), root, offset: 0 }
}

/// The parts of a place that are not structs.
pub(super) fn leaves(program: &Program, shown: &Shown) -> Vec<Shown> {
    let Type::Struct(id) = shown.ty else { return vec![shown.clone()] };
    program.structs[id].fields.iter().flat_map(|field| leaves(program, &part(shown, field))).collect()
}

/// The elements of a vector or a list, or the rows of a matrix. A scalar has none.
pub(super) fn elements(program: &Program, shown: &Shown) -> Vec<Shown> {
    let Some((ty, length)) = program.element_of(shown.ty) else { return Vec::new() };
    let element = |index: u32| {
        let name = match shown.ty {
            Type::Vector(_, ..=4) => format!("{}.{}", shown.name, ["x", "y", "z", "w"][index as usize]),
            _ => format!("{}[{index}]", shown.name),
        };
        Shown { name, ty, root: shown.root.clone(), offset: shown.offset + index * program.width(ty) }
    };
    (0..length).map(element).collect()
}

fn part(whole: &Shown, field: &program::Field) -> Shown {
    let name = if whole.name.is_empty() { field.name.clone() } else { format!("{}.{}", whole.name, field.name) };
    Shown { name, ty: field.ty, root: whole.root.clone(), offset: whole.offset + field.offset }
}
