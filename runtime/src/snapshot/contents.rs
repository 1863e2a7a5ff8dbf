//! A snapshot's table of contents, which says what each of its words is. These types are the stored format.

use std::collections::BTreeMap;
use std::fmt;

use lusine_compiler::program::{Program, Table, Type};
use serde::{Deserialize, Serialize};

use crate::json::key_field;
use crate::{Result, Simulation};

/// More than a run could take in a century, and far from overflowing.
const MOST_STEPS: u64 = 1 << 62;

#[derive(Serialize, Deserialize)]
pub(super) struct Contents {
    pub steps: u64,
    /// Whether `start` has run.
    pub started: bool,
    /// The step at which each failed check first failed.
    pub failed_checks: BTreeMap<String, u64>,
    pub texts: Vec<String>,
    pub globals: Vec<Stored>,
    pub tables: Vec<StoredTable>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredTable {
    pub name: String,
    pub rows: u64,
    /// That of a table with `capacity = loaded`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u32>,
    /// A lattice's sides, x first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub size: Vec<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    pub fields: Vec<Stored>,
}

/// A scalar, a vector or a matrix.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    /// In full: `bodies.shape.radius`.
    pub place: String,
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shape: Vec<u32>,
}

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Kind {
    Bool,
    Integer,
    Float {
        dimension: Vec<(String, i32, i32)>,
    },
    /// Two words, low then high.
    Double {
        dimension: Vec<(String, i32, i32)>,
    },
    Text,
    Enum {
        members: Vec<String>,
    },
    Relation {
        table: String,
    },
}

impl Contents {
    pub fn of(simulation: &mut Simulation) -> Result<Self> {
        let (program, progress) = (simulation.program.clone(), simulation.settle()?.clone());
        let failed = program.checks.iter().zip(progress.failed_checks);
        let tables = program.tables.iter().map(|(id, table)| {
            Ok(StoredTable {
                name: table.name.clone(),
                rows: table.cells_or(simulation.engine.row_count(id)?),
                capacity: table.is_loaded.then_some(table.capacity),
                size: sides(table),
                key: key_field(&program, id).map(|key| key.name.clone()),
                fields: fields(&program, &table.name, Type::Struct(table.row)),
            })
        });
        Ok(Self {
            tables: tables.collect::<Result<_>>()?,
            steps: progress.steps,
            started: simulation.started,
            failed_checks: failed.filter_map(|(check, step)| Some((check.name.clone(), step?))).collect(),
            texts: simulation.texts.list().to_vec(),
            globals: program.globals.values().flat_map(|global| fields(&program, &global.name, global.ty)).collect(),
        })
    }

    /// Reads contents, which must describe exactly `words` words.
    pub fn parse(json: &[u8], words: u64) -> std::result::Result<Self, String> {
        let contents: Self = serde_json::from_slice(json).map_err(|error| format!("it is damaged: {error}"))?;
        if contents.steps > MOST_STEPS {
            return Err(format!("it is damaged: no run takes {} steps", contents.steps));
        }
        let mismatch = || "it is damaged: it does not hold the words that it lists".to_owned();
        if contents.words() == Some(words) { Ok(contents) } else { Err(mismatch()) }
    }

    /// Every field with its number of rows, in the order of their words.
    pub fn fields(&self) -> impl Iterator<Item = (&Stored, u64)> {
        let columns = self.tables.iter().flat_map(|table| table.fields.iter().map(|field| (field, table.rows)));
        self.globals.iter().map(|field| (field, 1)).chain(columns)
    }

    /// Every field of a lattice with its table, and the position of its first word.
    pub fn cells(&self) -> impl Iterator<Item = (&StoredTable, &Stored, u64)> {
        let mut next: u64 = self.globals.iter().filter_map(|field| field.words(1)).sum();
        let fields = self.tables.iter().flat_map(|table| table.fields.iter().map(move |field| (table, field)));
        let placed = fields.map(move |(table, field)| {
            let end = next + field.words(table.rows).unwrap_or_default();
            (table, field, std::mem::replace(&mut next, end))
        });
        placed.filter(|(table, ..)| !table.size.is_empty())
    }

    /// The oldest format that can hold this, so that older releases read whatever they can.
    pub fn format(&self) -> u32 {
        if self.fields().any(|(field, _)| matches!(field.kind, Kind::Double { .. })) { 2 } else { 1 }
    }

    pub fn words(&self) -> Option<u64> {
        self.fields().try_fold(0_u64, |total, (field, rows)| total.checked_add(field.words(rows)?))
    }
}

impl Stored {
    pub fn words(&self, rows: u64) -> Option<u64> {
        let width = if let Kind::Double { .. } = self.kind { 2 } else { 1 };
        self.shape.iter().try_fold(rows.checked_mul(width)?, |words, &side| words.checked_mul(side.into()))
    }
}

pub(super) fn sides(table: &Table) -> Vec<u32> {
    table.lattice.iter().flat_map(|lattice| &lattice.axes).map(|axis| axis.size).collect()
}

/// The parts of a value, in the order of its words.
pub(super) fn fields(program: &Program, place: &str, ty: Type) -> Vec<Stored> {
    let (scalar, shape) = program.shape_of(ty);
    let kind = match scalar {
        Type::Struct(id) => {
            let inner = program.structs[id].fields.iter();
            return inner.flat_map(|field| fields(program, &format!("{place}.{}", field.name), field.ty)).collect();
        }
        Type::Bool => Kind::Bool,
        Type::Integer | Type::Row(_) => Kind::Integer,
        Type::Float(unit) => Kind::Float { dimension: program.units[unit].dimension.clone() },
        Type::Double(unit) => Kind::Double { dimension: program.units[unit].dimension.clone() },
        Type::Text => Kind::Text,
        Type::Enum(id) => Kind::Enum { members: program.enums[id].members.clone() },
        Type::Relation(table) => Kind::Relation { table: program.tables[table].name.clone() },
        Type::Vector(..) | Type::List(..) | Type::Matrix { .. } => unreachable!("the shape has taken every index"),
    };
    vec![Stored { place: place.to_owned(), kind, shape }]
}

/// The type, much as lusine source would write it in SI.
impl fmt::Display for Stored {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let power = |(base, above, below): &(String, i32, i32)| match (above, below) {
            (1, 1) => base.clone(),
            (_, 1) => format!("{base}^{above}"),
            _ => format!("{base}^({above}/{below})"),
        };
        let with_unit = |name: &str, dimension: &[_]| match dimension {
            [] => name.to_owned(),
            _ => format!("{name}<{}>", Vec::from_iter(dimension.iter().map(power)).join("*")),
        };
        let scalar = match &self.kind {
            Kind::Bool => "bool".to_owned(),
            Kind::Integer => "integer".to_owned(),
            Kind::Float { dimension } => with_unit("float", dimension),
            Kind::Double { dimension } => with_unit("double", dimension),
            Kind::Text => "text".to_owned(),
            Kind::Enum { .. } => "enum".to_owned(),
            Kind::Relation { table } => format!("relation<{table}>"),
        };
        match (&self.kind, &self.shape[..]) {
            (Kind::Float { .. } | Kind::Double { .. }, [rows @ 2..=4, columns @ 2..=4]) => {
                write!(out, "matrix<{scalar}, {rows}, {columns}>")
            }
            (_, shape) => out.write_str(&shape.iter().rfold(scalar, |inner, side| format!("vector<{inner}, {side}>"))),
        }
    }
}
