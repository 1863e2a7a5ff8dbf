//! How values flow from cell to cell through a chain of passes.

use crate::flow::{ColumnId, Each, Op, Statement, Value, definitions, visit};

/// The furthest that one stage may read along an axis.
const MOST_REACH: i32 = 2;

#[derive(Clone, Debug)]
pub struct Stencil {
    /// The stored columns as they were before the chain, and then as each stage leaves them.
    pub versions: Vec<Version>,
    pub stages: Vec<Stage>,
    /// How far along each axis a cell's results depend on cells before the chain.
    pub halo: [u32; 3],
}

#[derive(Clone, Copy, Debug)]
pub struct Version {
    pub column: ColumnId,
    /// The stage that stores it, with the value stored, unless it is what the column held before.
    pub source: Option<(usize, Value)>,
    halo: [u32; 3],
}

#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub readings: Vec<Reading>,
}

/// A load of a column that some stage stores.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub name: Value,
    /// A position in [`Stencil::versions`].
    pub version: usize,
    pub offset: [i32; 3],
}

impl Stencil {
    /// `None` if a pass loads a column that any of them stores anywhere but at or near its own row.
    pub fn of<'a>(passes: impl IntoIterator<Item = &'a Each> + Clone) -> Option<Stencil> {
        let mut stencil = Stencil { versions: vec![], stages: vec![], halo: [0; 3] };
        for (column, _) in passes.clone().into_iter().flat_map(|pass| &pass.stores) {
            if stencil.latest(*column).is_none() {
                stencil.versions.push(Version { column: *column, source: None, halo: [0; 3] });
            }
        }
        for pass in passes {
            stencil.add(pass)?;
        }
        Some(stencil)
    }

    /// The position of the last version of `column`.
    pub fn latest(&self, column: ColumnId) -> Option<usize> {
        self.versions.iter().rposition(|version| version.column == column)
    }

    fn add(&mut self, pass: &Each) -> Option<()> {
        let (mut loads, definitions) = (Vec::new(), definitions(&pass.body));
        visit(&pass.body, &mut |statement| {
            if let Statement::Let(name, Op::Load(column, position)) = statement {
                loads.extend(self.latest(*column).map(|version| (*name, version, *position)));
            }
        });
        let (mut stage, mut halo) = (Stage::default(), [0; 3]);
        for (name, version, position) in loads {
            let offset = match definitions.get(&position) {
                _ if position == pass.row => [0; 3],
                Some(&Op::Shift { table, row, offset }) if row == pass.row && Some(table) == pass.table => offset,
                _ => return None,
            };
            if offset.iter().any(|along| along.abs() > MOST_REACH) {
                return None;
            }
            halo = std::array::from_fn(|axis| {
                halo[axis].max(self.versions[version].halo[axis] + offset[axis].unsigned_abs())
            });
            stage.readings.push(Reading { name, version, offset });
        }
        let position = self.stages.len();
        let stored = pass.stores.iter().map(|(column, value)| Version {
            column: *column,
            source: Some((position, *value)),
            halo,
        });
        self.versions.extend(stored);
        self.halo = std::array::from_fn(|axis| self.halo[axis].max(halo[axis]));
        self.stages.push(stage);
        Some(())
    }
}
