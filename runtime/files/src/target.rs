//! The table or column that a file holds, as a flat list of scalar columns.

use std::sync::Arc;

use lusine_compiler::program::{Branch, Program, Table, TableId, Type, Unit};
use lusine_runtime::Result;
use lusine_runtime::internal::{Located, usage};

pub(crate) struct Target {
    pub program: Arc<Program>,
    pub place: Located,
    pub table: TableId,
    /// The most rows that a file may give.
    pub room: u64,
    /// One for each scalar of a value.
    pub leaves: Vec<Leaf>,
}

/// One scalar of a value.
#[derive(Clone)]
pub(crate) struct Leaf {
    /// The scalar, vector or matrix that it is a part of: `shape.centre`.
    pub field: String,
    /// Its place in that vector or matrix.
    pub indices: Vec<u32>,
    /// As a header spells it: `shape.centre.x`, or `weights[5]` in a vector of more than four.
    pub name: String,
    pub scalar: Type,
    /// Where it starts among the words of the value.
    pub offset: u32,
    /// Plain for all but floats.
    pub unit: Unit,
    /// The unit that the user says a file's numbers are in, whatever the file says.
    pub given: Option<Unit>,
}

impl Target {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Self> {
        let place = Located::new(program, name)?;
        let neither = || usage(format!("`{name}` is not a table or a column, which are what files hold"));
        let table = place.table.ok_or_else(neither)?;
        let room = program.tables[table].cells_or(program.tables[table].capacity);
        let mut target = Self { program: program.clone(), place, table, room, leaves: Vec::new() };
        target.leaves = leaves(program, target.inside(), target.place.ty);
        Ok(target)
    }

    /// The place's name after its table's.
    pub fn inside(&self) -> &str {
        self.place.name[self.declared().name.len()..].trim_start_matches('.')
    }

    pub fn declared(&self) -> &Table {
        &self.program.tables[self.table]
    }

    /// The number of words in a value.
    pub fn width(&self) -> usize {
        self.program.width(self.place.ty) as usize
    }

    /// Whether this is a whole table, and not a column.
    pub fn is_table(&self) -> bool {
        self.inside().is_empty()
    }

    /// A lattice's sides, x first, and nothing for a table.
    pub fn sides(&self) -> Vec<u32> {
        self.declared().lattice.iter().flat_map(|lattice| &lattice.axes).map(|axis| axis.size).collect()
    }
}

impl Leaf {
    /// The name with its unit: `density [kg/m3]`.
    pub fn heading(&self) -> String {
        if self.unit.name.is_empty() { self.name.clone() } else { format!("{} [{}]", self.name, self.unit.name) }
    }

    /// The number of its words.
    pub fn width(&self) -> usize {
        self.scalar.precision().map_or(1, |precision| precision.width() as usize)
    }

    /// What its words say, in its unit.
    pub fn number(&self, words: &[u32]) -> f64 {
        match self.scalar.precision() {
            Some(precision) => self.unit.in_unit(precision.value(words), precision),
            None => (words[0] as i32).into(),
        }
    }

    /// Whether its values are the same numbers in its unit as they are stored.
    pub fn is_si(&self) -> bool {
        self.unit.scale == 1.0 && self.unit.offset == 0.0
    }
}

/// The scalars of a value of type `ty` that is called `field`.
pub(crate) fn leaves(program: &Program, field: &str, ty: Type) -> Vec<Leaf> {
    let mut leaves = Vec::new();
    program.visit_leaves(ty, &mut |leaf, path| {
        let index = |branch: &Branch| match *branch {
            Branch::Field(_) => None,
            Branch::Element { index, .. } | Branch::Index(index) => Some(index),
        };
        let named = |path: &[Branch]| {
            let name = path.iter().fold(field.to_owned(), |name, branch| format!("{name}{branch}"));
            name.trim_start_matches('.').to_owned()
        };
        let indices: Vec<u32> = path.iter().filter_map(index).collect();
        let (field, name) = (named(&path[..path.len() - indices.len()]), named(path));
        let unit = leaf.ty.floating().map_or_else(Unit::plain, |(_, unit)| program.units[unit].clone());
        leaves.push(Leaf { field, indices, name, scalar: leaf.ty, offset: leaf.offset, unit, given: None });
    });
    leaves
}
