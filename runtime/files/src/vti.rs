//! VTK's XML image data, for ParaView: each field of a lattice as an array of cell data, in its declared unit.

use std::io::{self, Write};

use lusine_compiler::program::Type;
use lusine_runtime::internal::Transfer;

use crate::export::Element;
use crate::target::{Leaf, Target};

/// Texts are left out. Names are identifiers, so none needs escaping.
pub(crate) fn write(state: &mut Transfer, target: &Target, out: &mut dyn Write) -> io::Result<()> {
    let (words, cells) = (state.read(&target.place).map_err(io::Error::other)?, target.declared().capacity as usize);
    let fields = target.leaves.chunk_by(|one, next| one.field == next.field);
    let fields = fields.scan(0, |next, leaves| Some((std::mem::replace(next, *next + leaves.len()), leaves)));
    let fields: Vec<_> = fields.filter(|(_, leaves)| leaves[0].scalar != Type::Text).collect();
    let length = |leaves: &[Leaf]| (cells * leaves.len() * Element::of(&leaves[0]).size()) as u64;

    write_grid(target, out)?;
    let mut offset = 0;
    for (_, leaves) in &fields {
        let ty = match Element::of(&leaves[0]) {
            Element::Byte => "UInt8",
            Element::Int32 => "Int32",
            Element::Float32 => "Float32",
            Element::Float64 => "Float64",
        };
        let array = format!(r#"type="{ty}" Name="{}" NumberOfComponents="{}""#, leaves[0].field, leaves.len());
        writeln!(out, r#"        <DataArray {array} format="appended" offset="{offset}"/>"#)?;
        offset += 8 + length(leaves);
    }
    write!(out, "      </CellData>\n    </Piece>\n  </ImageData>\n  <AppendedData encoding=\"raw\">\n   _")?;
    for &(first, leaves) in &fields {
        out.write_all(&length(leaves).to_le_bytes())?;
        for rows in words.chunks(target.leaves.len() << 14) {
            let field = rows.chunks(target.leaves.len()).flat_map(|row| &row[first..first + leaves.len()]);
            out.write_all(&Element::of(&leaves[0]).bytes(&leaves[0].unit, &field.copied().collect::<Vec<_>>()))?;
        }
    }
    writeln!(out, "\n  </AppendedData>\n</VTKFile>")
}

/// All that comes before the arrays. Lengths are in metres, so that a cell's centre is its `position`.
fn write_grid(target: &Target, out: &mut dyn Write) -> io::Result<()> {
    let (sides, spacing) = (target.sides(), target.declared().lattice.as_ref().map_or(1.0, |lattice| lattice.spacing));
    let extent = [0, 1, 2].map(|axis| format!("0 {}", sides.get(axis).unwrap_or(&0))).join(" ");
    writeln!(
        out,
        r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
  <ImageData WholeExtent="{extent}" Origin="0 0 0" Spacing="{spacing} {spacing} {spacing}">
    <Piece Extent="{extent}">
      <CellData>"#
    )
}
