//! Meshes. A table with `corners` takes a mesh's cells, and any other its points. Named arrays fill the other fields.

pub(crate) mod binary;
mod gmsh;
mod obj;
pub(crate) mod ply;
pub(crate) mod saved;
mod stl;

use lusine_compiler::program::Type;
use lusine_runtime::Result;

use crate::cell::{Cell, Converted};
use crate::heading::Heading;
use crate::intake::Intake;
use crate::names::loosen;
use crate::piece::Piece;
use crate::target::leaves;

const POSITION: &str = "position";
const CORNERS: &str = "corners";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MeshFormat {
    Obj,
    Ply,
    Stl,
    Gmsh,
    Vtu,
}

#[derive(Default)]
pub(crate) struct Mesh {
    /// Three coordinates each.
    pub points: Vec<f64>,
    /// The positions of every cell's points, cell after cell.
    corners: Vec<f64>,
    /// Where each cell's corners start, how many they are, and its dimension.
    cells: Vec<(usize, usize, u8)>,
    pub point_data: Vec<Array>,
    pub cell_data: Vec<Array>,
}

pub(crate) struct Array {
    pub name: String,
    pub width: usize,
    pub values: Vec<f64>,
}

impl Mesh {
    pub fn add_cell(&mut self, dimension: u8, corners: impl IntoIterator<Item = f64>) {
        let start = self.corners.len();
        self.corners.extend(corners);
        self.cells.push((start, self.corners.len() - start, dimension));
    }

    /// The cells that have `count` corners. Of tetrahedra and the quadrilaterals on their surface, the former.
    fn cells_with(&self, count: usize, intake: &mut Intake) -> Converted<Vec<usize>> {
        let fitting = self.cells.iter().filter(|cell| cell.1 == count).map(|cell| cell.2).max();
        let others = |dimension| {
            let counts = self.cells.iter().filter(|cell| cell.1 != count && cell.2 >= dimension).map(|cell| cell.1);
            let distinct = std::collections::BTreeSet::from_iter(counts.clone());
            (counts.count(), Vec::from_iter(distinct.iter().take(8).map(usize::to_string)).join(" or "))
        };
        let Some(dimension) = fitting else {
            let found =
                Some(others(0)).filter(|others| others.0 > 0).map(|(_, counts)| format!("; its cells have {counts}"));
            return Err(format!("it has no cell with {count} corners{}", found.unwrap_or_default()));
        };
        if let (left_out @ 1.., counts) = others(dimension) {
            intake.warn(format_args!(
                "{left_out} of its cells are left out, since they have {counts} corners and not {count}"
            ));
        }
        Ok((0..self.cells.len()).filter(|&at| (self.cells[at].1, self.cells[at].2) == (count, dimension)).collect())
    }
}

pub(crate) fn read(mut intake: Intake, format: MeshFormat, bytes: &[u8]) -> Result<Piece> {
    let mesh = match format {
        MeshFormat::Obj => obj::read(bytes),
        MeshFormat::Ply => ply::read(bytes),
        MeshFormat::Stl => stl::read(bytes),
        MeshFormat::Gmsh => gmsh::read(bytes),
        MeshFormat::Vtu => crate::vtk::read(bytes),
    };
    let (mesh, target) = (mesh.map_err(|cause| intake.refuse(cause))?, intake.target);
    let row = leaves(&target.program, "", Type::Struct(target.declared().row));
    let (shape, rows, data, length) = match row.iter().filter(|leaf| leaf.field == CORNERS).count() {
        0 => {
            let count = mesh.points.len() / 3;
            (
                Array { name: POSITION.to_owned(), width: 3, values: mesh.points },
                Vec::from_iter(0..count),
                mesh.point_data,
                count,
            )
        }
        width => {
            let rows = mesh.cells_with(width, &mut intake).map_err(|cause| intake.refuse(cause))?;
            let values = rows.iter().flat_map(|&cell| &mesh.corners[mesh.cells[cell].0..][..width]).copied().collect();
            (Array { name: CORNERS.to_owned(), width, values }, rows, mesh.cell_data, mesh.cells.len())
        }
    };
    intake.check_room(rows.len() as u64)?;
    if target.is_table() && row.iter().all(|leaf| leaf.field != shape.name) {
        let table = &target.place.name;
        return Err(intake.refuse(format_args!(
            "`{table}` needs a vector `{POSITION}` for its points, or `{CORNERS}` for its cells"
        )));
    }
    let data: Vec<_> = data.iter().filter(|array| loosen(&array.name) != shape.name).collect();
    intake.foresee(&Vec::from_iter(data.iter().map(|array| &array.name)));
    put(&mut intake, &shape, &Vec::from_iter(0..rows.len()))?;
    for array in data {
        if Some(array.values.len()) != array.width.checked_mul(length) {
            return Err(intake.refuse(format_args!("the array `{}` is not as long as the mesh", array.name)));
        }
        put(&mut intake, array, &rows)?;
    }
    intake.finish(rows.len())
}

/// Hands over some rows of an array, if a field has its name. A 2-vector takes an array of three whose last are 0.
fn put(intake: &mut Intake, Array { name, width, values }: &Array, rows: &[usize]) -> Result<()> {
    let (heading, target) = (Heading::parse(name), intake.target);
    let parts = target.leaves.iter().filter(|leaf| loosen(&leaf.field) == loosen(&heading.name));
    let (headings, unit) = match Vec::from_iter(parts.map(|leaf| leaf.name.as_str())) {
        parts if parts.is_empty() || *width == 1 => (vec![name.as_str()], None),
        parts => (parts, heading.unit.as_deref()),
    };
    let is_padded = (headings.len(), *width) == (2, 3) && rows.iter().all(|row| values[3 * row + 2] == 0.0);
    for (part, heading) in headings.iter().enumerate() {
        let Some(column) = intake.column(heading, None, unit.as_slice()).map_err(|cause| intake.refuse(cause))? else {
            continue;
        };
        if headings.len() != *width && !is_padded {
            let flat = if headings.len() == 2 && *width == 3 { ", and its z is not 0 everywhere" } else { "" };
            return Err(
                intake.refuse(format_args!("`{name}` has {width} parts{flat}, but the field has {}", headings.len()))
            );
        }
        let mut cells = rows.iter().map(|row| Cell::Float(values[row * width + part])).enumerate();
        cells.try_for_each(|(row, cell)| intake.put_element(column, row, cell))?;
    }
    Ok(())
}
