//! A table on its way out as a mesh: its rows as points, or as cells over the points that their `corners` name.

use std::ops::Range;

use lusine_compiler::program::{NONE, Program, TableId, Type};
use lusine_runtime::Result;
use lusine_runtime::internal::Transfer;

use super::{CORNERS, POSITION};
use crate::export::Element;
use crate::target::{Leaf, Target, leaves};

pub(crate) struct SavedMesh {
    pub points: Field,
    pub point_data: Vec<Field>,
    /// Without the cells of which a corner is `none`.
    pub corners: Option<Field>,
    pub cell_data: Vec<Field>,
}

/// A scalar, a vector or a matrix of every row.
pub(crate) struct Field {
    pub leaves: Vec<Leaf>,
    /// The number of scalars in a row.
    pub width: usize,
    /// Row after row.
    pub words: Vec<u32>,
}

impl Field {
    /// The fields of some rows, but for texts.
    pub fn all(leaves: &[Leaf], words: &[u32]) -> Vec<Self> {
        let fields = leaves.chunk_by(|one, next| one.field == next.field);
        let row_width = leaves.iter().map(Leaf::width).sum();
        let field = |own: &[Leaf]| {
            let (first, count) = (own[0].offset as usize, own.len() * own[0].width());
            let mut taken = Vec::with_capacity(words.len() / row_width * count);
            words.chunks(row_width).for_each(|row| taken.extend_from_slice(&row[first..first + count]));
            Self { leaves: own.to_vec(), width: own.len(), words: taken }
        };
        fields.filter(|own| own[0].scalar != Type::Text).map(field).collect()
    }

    /// The words of some rows.
    fn words_of(&self, rows: Range<usize>) -> &[u32] {
        let stride = self.width * self.leaves[0].width();
        &self.words[rows.start * stride..rows.end * stride]
    }

    /// One element of a row, in the declared unit.
    pub fn number(&self, row: usize, element: usize) -> f64 {
        self.leaves[0].number(&self.words_of(row..row + 1)[element * self.leaves[0].width()..])
    }

    pub fn name(&self) -> &str {
        self.leaves[0].field.as_str()
    }

    pub fn rows(&self) -> usize {
        self.words.len() / self.width / self.leaves[0].width()
    }

    pub fn element(&self) -> Element {
        Element::of(&self.leaves[0])
    }

    /// Viewers take only three numbers for a point or an arrow.
    pub fn padded_width(&self) -> usize {
        if self.width == 2 && matches!(self.leaves[0].scalar, Type::Float(_) | Type::Double(_)) {
            3
        } else {
            self.width
        }
    }

    /// Some rows in the declared unit, each filled up to `width` with zeros.
    pub fn bytes(&self, rows: Range<usize>, width: usize) -> Vec<u8> {
        let element = self.element();
        let bytes = element.bytes(&self.leaves[0], self.words_of(rows));
        let padding = vec![0; (width - self.width) * element.size()];
        if padding.is_empty() {
            bytes
        } else {
            bytes.chunks(self.width * element.size()).flat_map(|row| [row, &padding]).flatten().copied().collect()
        }
    }
}

fn row_leaves(program: &Program, table: TableId) -> Vec<Leaf> {
    leaves(program, "", Type::Struct(program.tables[table].row))
}

/// The table that holds a target's points, if the target can be saved as a mesh.
pub(crate) fn table_of_points(target: &Target) -> Option<TableId> {
    let corners: Vec<_> = target.leaves.iter().filter(|leaf| leaf.field == CORNERS).collect();
    let table = match corners[..] {
        [Leaf { scalar: Type::Relation(table), .. }, _, ..] => *table,
        _ => target.table,
    };
    let is_coordinate =
        |leaf: &&Leaf| leaf.field == POSITION && matches!(leaf.scalar, Type::Float(_) | Type::Double(_));
    let dimensions = row_leaves(&target.program, table).iter().filter(is_coordinate).count();
    (target.is_table() && (2..=3).contains(&dimensions) && corners.len() <= usize::from(u8::MAX)).then_some(table)
}

impl SavedMesh {
    pub fn read(state: &mut Transfer, target: &Target) -> Result<Self> {
        let table = table_of_points(target).expect("the format was checked against the target");
        let take =
            |fields: &mut Vec<Field>, name| fields.iter().position(|it| it.name() == name).map(|at| fields.remove(at));
        let (mut corners, mut cell_data) = (None, Vec::new());
        let is_corner = |leaf: &Leaf| leaf.field == CORNERS && matches!(leaf.scalar, Type::Relation(_));
        if target.leaves.iter().filter(|leaf| is_corner(leaf)).count() > 1 {
            let is_whole =
                |row: &&[u32]| target.leaves.iter().all(|leaf| row[leaf.offset as usize] != NONE || !is_corner(leaf));
            let words: Vec<_> =
                state.read(&target.place)?.chunks(target.width()).filter(is_whole).flatten().copied().collect();
            cell_data = Field::all(&target.leaves, &words);
            corners = take(&mut cell_data, CORNERS);
        }
        let whole = Target::new(&target.program, &target.program.tables[table].name)?;
        let mut point_data = Field::all(&whole.leaves, &state.read(&whole.place)?);
        let points = take(&mut point_data, POSITION).expect("the format was checked against the target");
        Ok(Self { points, point_data, corners, cell_data })
    }
}
