//! Stanford's `.ply`: points, and the faces or edges between them.
//!
//! The crates `ply-rs-bw` and `serde-ply` refuse the `int64` that meshio writes for NumPy's usual integers.

use std::io::{self, Write};

use super::saved::{Field, SavedMesh};
use super::{Array, Mesh, binary};
use crate::cell::Converted;
use crate::export::Element;

const AXES: [&str; 3] = ["x", "y", "z"];
const ENDS: [&str; 2] = ["vertex1", "vertex2"];

/// What a header declares of one kind of element, and then all its values.
#[derive(Default)]
struct Elements<'b> {
    name: &'b str,
    count: usize,
    /// Each property's name, the type of its length if it is a list, and its own type.
    properties: Vec<(&'b str, Option<&'b str>, &'b str)>,
    scalars: Vec<Array>,
}

pub(super) fn read(bytes: &[u8]) -> Converted<Mesh> {
    let (mut body, declared) = read_header(bytes).ok_or("it is not a PLY file, or its header is damaged")?;
    let (mut mesh, mut edges) = (Mesh::default(), None);
    for mut elements in declared {
        let cut = || format!("its elements `{}` are cut short or damaged", elements.name);
        elements.scalars = body.read(&elements, &mut mesh).ok_or_else(cut)?;
        match elements.name {
            "vertex" => mesh.point_data = elements.scalars,
            "face" => mesh.cell_data = elements.scalars,
            "edge" => edges = Some(elements),
            _ => {}
        }
    }
    let axes = AXES.map(|axis| mesh.point_data.extract_if(.., |array| array.name == axis).last());
    let (x, _) = axes[0].as_ref().zip(axes[1].as_ref()).ok_or("it has no points with an `x` and a `y`")?;
    let point = |point: usize| axes.iter().map(move |axis| axis.as_ref().map_or(0.0, |axis| axis.values[point]));
    mesh.points = (0..x.values.len()).flat_map(point).collect();
    if let Some(edges) = edges.filter(|_| mesh.cells.is_empty()) {
        let ends: Vec<_>;
        (ends, mesh.cell_data) = edges.scalars.into_iter().partition(|array| ENDS.contains(&&*array.name));
        (0..ends.first().map_or(0, |_| edges.count))
            .for_each(|edge| mesh.add_cell(1, ends.iter().map(|end| end.values[edge])));
    }
    Ok(mesh)
}

fn read_header(bytes: &[u8]) -> Option<(Body<'_>, Vec<Elements<'_>>)> {
    let (mut body, mut declared) = (Body { rest: bytes, is_big: None }, Vec::<Elements>::new());
    bytes.starts_with(b"ply").then_some(())?;
    loop {
        let line;
        (line, body.rest) = body.rest.split_at(body.rest.iter().position(|byte| *byte == b'\n')? + 1);
        match Vec::from_iter(str::from_utf8(line).unwrap_or_default().split_whitespace())[..] {
            ["format", format, ..] => body.is_big = (format != "ascii").then_some(format == "binary_big_endian"),
            ["element", name, count] => {
                declared.push(Elements { name, count: count.parse().ok()?, ..Elements::default() })
            }
            ["property", "list", length, ty, name] => declared.last_mut()?.properties.push((name, Some(length), ty)),
            ["property", ty, name] => declared.last_mut()?.properties.push((name, None, ty)),
            ["element" | "property", ..] => return None,
            ["end_header"] => return Some((body, declared)),
            _ => {}
        }
    }
}

struct Body<'b> {
    rest: &'b [u8],
    /// Whether it is big-endian, or `None` if it is text.
    is_big: Option<bool>,
}

impl Body<'_> {
    /// Gives the elements' scalars, and adds faces to the mesh.
    fn read(&mut self, elements: &Elements, mesh: &mut Mesh) -> Option<Vec<Array>> {
        let mut columns = vec![Vec::new(); elements.properties.len()];
        for _ in 0..columns.first().map_or(0, |_| elements.count) {
            for (&(name, length, ty), column) in elements.properties.iter().zip(&mut columns) {
                let Some(length) = length else {
                    column.push(self.number(ty)?);
                    continue;
                };
                let items: Vec<_> =
                    (0..self.number(length)? as usize).map(|_| self.number(ty)).collect::<Option<_>>()?;
                if elements.name == "face" && name.starts_with("vertex_ind") {
                    mesh.add_cell(2, items);
                }
            }
        }
        let scalars = elements.properties.iter().zip(columns).filter(|((_, length, _), _)| length.is_none());
        Some(scalars.map(|(&(name, ..), values)| Array { name: name.to_owned(), width: 1, values }).collect())
    }

    fn number(&mut self, ty: &str) -> Option<f64> {
        let Some(is_big) = self.is_big else {
            let (rest, word) =
                (self.rest.trim_ascii_start(), |rest: &[u8]| rest.iter().position(u8::is_ascii_whitespace));
            let number;
            (number, self.rest) = rest.split_at(word(rest).unwrap_or(rest.len()));
            return str::from_utf8(number).ok()?.parse().ok();
        };
        binary::reader(ty, is_big)?(&mut self.rest)
    }
}

/// In binary, with a property for each scalar: `velocity_x`.
pub(crate) fn write(mesh: &SavedMesh, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "ply\nformat binary_little_endian 1.0\nelement vertex {}", mesh.points.rows())?;
    AXES.iter().try_for_each(|axis| writeln!(out, "property {} {axis}", type_name(&mesh.points)))?;
    declare(&mesh.point_data, out)?;
    match &mesh.corners {
        Some(ends) if ends.width == 2 => {
            writeln!(out, "element edge {}\nproperty int vertex1\nproperty int vertex2", ends.rows())?
        }
        Some(corners) => writeln!(out, "element face {}\nproperty list uchar int vertex_indices", corners.rows())?,
        None => {}
    }
    declare(&mesh.cell_data, out)?;
    writeln!(out, "end_header")?;
    let mut row = |row: usize, count: Option<u8>, first: &Field, rest: &[Field]| {
        out.write_all(count.as_slice())?;
        out.write_all(&first.bytes(row..row + 1, first.padded_width()))?;
        rest.iter().try_for_each(|field| out.write_all(&field.bytes(row..row + 1, field.width)))
    };
    (0..mesh.points.rows()).try_for_each(|at| row(at, None, &mesh.points, &mesh.point_data))?;
    let Some(corners) = &mesh.corners else { return Ok(()) };
    let count = Some(corners.width as u8).filter(|count| *count != 2);
    (0..corners.rows()).try_for_each(|at| row(at, count, corners, &mesh.cell_data))
}

fn declare(fields: &[Field], out: &mut dyn Write) -> io::Result<()> {
    let plain = |name: &str| name.replace(['.', '['], "_").replace(']', "");
    let mut properties =
        fields.iter().flat_map(|field| field.leaves.iter().map(|leaf| (type_name(field), plain(&leaf.name))));
    properties.try_for_each(|(ty, name)| writeln!(out, "property {ty} {name}"))
}

fn type_name(field: &Field) -> &'static str {
    match field.element() {
        Element::Byte => "uchar",
        Element::Int32 => "int",
        Element::Float32 => "float",
        Element::Float64 => "double",
    }
}
