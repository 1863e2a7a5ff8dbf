//! VTK's XML files, for ParaView: a lattice as image data, and points or cells as an unstructured grid.

mod read;

use std::collections::HashSet;
use std::io::{self, Write};

use lusine_compiler::program::{Type, Unit};
use lusine_runtime::internal::pieces;
pub(crate) use read::read;

use crate::export::Element;
use crate::mesh::saved::{Field, SavedMesh};
use crate::target::Leaf;
use crate::words::Words;

/// Writes all the rows of a field.
type Rows<'a> = &'a mut dyn FnMut(&Field, &mut dyn Write) -> io::Result<()>;

/// Lengths are in metres, so that a cell's centre is its `position`.
pub(crate) fn write_image(mut words: Words, out: &mut dyn Write) -> io::Result<()> {
    let (target, cells, fields) = (words.target, words.rows, Field::all(&words.target.leaves, &[]));
    let rows = &mut |field: &Field, out: &mut dyn Write| {
        let (first, count) = (field.leaves[0].offset, field.width * field.leaves[0].width());
        pieces(cells, count).try_for_each(|rows| {
            let words = words.read(first..first + count as u32, rows)?.into_owned();
            write_rows(&Field { leaves: field.leaves.clone(), width: field.width, words }, out)
        })
    };
    let (sides, spacing) =
        (target.sides(), target.declared().lattice.as_ref().map_or(1.0, |lattice| lattice.double_spacing));
    let extent = [0, 1, 2].map(|axis| format!("0 {}", sides.get(axis).unwrap_or(&0))).join(" ");
    let grid = format!(r#" WholeExtent="{extent}" Origin="0 0 0" Spacing="{spacing} {spacing} {spacing}""#);
    write(
        "ImageData",
        &grid,
        &format!(r#"Extent="{extent}""#),
        &[("CellData", fields.iter().collect())],
        (&|_| cells as usize, rows),
        out,
    )
}

/// Without corners, each point is a cell of its own, since ParaView draws only cells.
pub(crate) fn write_grid(mesh: &SavedMesh, out: &mut dyn Write) -> io::Result<()> {
    let integers = |name: &str, scalar, words: Vec<u32>| {
        let (field, name, unit) = (name.to_owned(), name.to_owned(), Unit::plain());
        Field {
            leaves: vec![Leaf { field, indices: Vec::new(), name, scalar, offset: 0, unit, given: None }],
            width: 1,
            words,
        }
    };
    let points = mesh.points.rows() as u32;
    let (corners, count) =
        mesh.corners.as_ref().map_or(((0..points).collect(), 1), |it| (it.words.clone(), it.width as u32));
    let cells = corners.len() as u32 / count;
    let topology = [
        integers("connectivity", Type::Integer, corners),
        integers("offsets", Type::Integer, (1..=cells).map(|cell| cell * count).collect()),
        integers("types", Type::Bool, vec![cell_type(mesh); cells as usize]),
    ];
    let sections = [
        ("PointData", mesh.point_data.iter().collect()),
        ("CellData", mesh.cell_data.iter().collect()),
        ("Points", vec![&mesh.points]),
        ("Cells", topology.iter().collect()),
    ];
    write(
        "UnstructuredGrid",
        "",
        &format!(r#"NumberOfPoints="{points}" NumberOfCells="{cells}""#),
        &sections,
        (&Field::rows, &mut write_rows),
        out,
    )
}

/// VTK's number for the kind of cell that has so many corners.
fn cell_type(mesh: &SavedMesh) -> u32 {
    let Some(corners) = &mesh.corners else { return 1 };
    match (corners.width, mesh.points.width) {
        (2, _) => 3,
        (3, _) => 5,
        (4, 3) if are_tetrahedra(&corners.words, &mesh.points) => 10,
        (4, _) => 9,
        (5, 3) => 14,
        (6, 3) => 13,
        (8, 3) => 12,
        (10, 3) => 24,
        _ => 7,
    }
}

/// Tetrahedra meet in three corners and quadrilaterals in two. Of cells that do not meet, a quadrilateral is flat.
fn are_tetrahedra(corners: &[u32], points: &Field) -> bool {
    let cells = corners.as_chunks::<4>().0;
    let meet_in = |count: u32| {
        let parts = cells
            .iter()
            .flat_map(|cell| (0..16_u32).filter(|mask| mask.count_ones() == count).map(move |mask| (cell, mask)));
        let mut seen = HashSet::new();
        let distinct = |(cell, _): &(&[u32; 4], u32)| (1..4).all(|at| !cell[..at].contains(&cell[at]));
        parts.filter(distinct).any(|(cell, mask)| {
            let mut part = [0, 1, 2, 3].map(|at| if mask >> at & 1 == 1 { cell[at] } else { u32::MAX });
            part.sort_unstable();
            !seen.insert(part)
        })
    };
    let has_volume = |cell: &[u32; 4]| {
        let at = |corner: usize, axis: usize| points.number(cell[corner] as usize, axis);
        let [a, b, c] = [1, 2, 3].map(|corner| [0, 1, 2].map(|axis| at(corner, axis) - at(0, axis)));
        let volume: f64 =
            (0..3).map(|i| a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3])).sum();
        volume.abs() > 1e-3 * [a, b, c].map(|edge| edge[0].hypot(edge[1]).hypot(edge[2])).iter().product::<f64>()
    };
    meet_in(3) || !meet_in(2) && cells.iter().all(has_volume)
}

/// One piece, with its arrays appended raw. Names are identifiers, so none needs escaping.
fn write(
    kind: &str,
    whole: &str,
    piece: &str,
    sections: &[(&str, Vec<&Field>)],
    (count, rows): (&dyn Fn(&Field) -> usize, Rows),
    out: &mut dyn Write,
) -> io::Result<()> {
    let length = |field: &Field| (count(field) * field.padded_width() * field.element().size()) as u64;
    writeln!(out, r#"<?xml version="1.0"?>"#)?;
    writeln!(out, r#"<VTKFile type="{kind}" version="1.0" byte_order="LittleEndian" header_type="UInt64">"#)?;
    writeln!(out, "  <{kind}{whole}>\n    <Piece {piece}>")?;
    let mut offset = 0;
    for (section, fields) in sections {
        writeln!(out, "      <{section}>")?;
        for field in fields {
            let ty = match field.element() {
                Element::Byte => "UInt8",
                Element::Int32 => "Int32",
                Element::Float32 => "Float32",
                Element::Float64 => "Float64",
            };
            let array = format!(r#"type="{ty}" Name="{}" NumberOfComponents="{}""#, field.name(), field.padded_width());
            writeln!(out, r#"        <DataArray {array} format="appended" offset="{offset}"/>"#)?;
            offset += 8 + length(field);
        }
        writeln!(out, "      </{section}>")?;
    }
    write!(out, "    </Piece>\n  </{kind}>\n  <AppendedData encoding=\"raw\">\n   _")?;
    for field in sections.iter().flat_map(|(_, fields)| fields) {
        out.write_all(&length(field).to_le_bytes())?;
        rows(field, out)?;
    }
    writeln!(out, "\n  </AppendedData>\n</VTKFile>")
}

fn write_rows(field: &Field, out: &mut dyn Write) -> io::Result<()> {
    const ROWS: usize = 1 << 14;
    let bytes = |first| field.bytes(first..field.rows().min(first + ROWS), field.padded_width());
    (0..field.rows()).step_by(ROWS).try_for_each(|first| out.write_all(&bytes(first)))
}
