//! Reads an unstructured grid, whose arrays may be text, base64 or appended, and compressed with zlib.
//!
//! The crate `vtkio` refuses raw appended data, which lusine itself writes.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::{Document, Node};

use crate::cell::Converted;
use crate::mesh::{Array, Mesh, binary};

pub(crate) fn read(bytes: &[u8]) -> Converted<Mesh> {
    let find = |bytes: &[u8], mark: &[u8]| bytes.windows(mark.len()).position(|window| window == mark);
    // Raw bytes are not XML.
    let start = find(bytes, b"<AppendedData").and_then(|tag| Some(tag + find(&bytes[tag..], b"_")?));
    let xml = String::from_utf8_lossy(&bytes[..start.unwrap_or(bytes.len())])
        + start.map_or("", |_| "</AppendedData></VTKFile>");
    let document = Document::parse(&xml).map_err(|error| format!("it is not a whole VTK file ({error})"))?;
    let root = document.root_element();
    let grid = children(root, "UnstructuredGrid").next().ok_or("it holds no unstructured grid")?;
    let [piece] = Vec::from_iter(children(grid, "Piece"))[..] else {
        return Err("it does not have exactly one piece; merge them".to_owned());
    };
    if let Some(other) = root.attribute("compressor").filter(|name| !["", "vtkZLibDataCompressor"].contains(name)) {
        return Err(format!("it is compressed by {other}; save it with zlib or without compression"));
    }
    let file = File { root, appended: &bytes[start.map_or(bytes.len(), |start| start + 1)..] };
    let arrays = |section| {
        let arrays = children(piece, section).flat_map(|section| children(section, "DataArray"));
        arrays
            .filter(|array| array.attribute("type") != Some("String"))
            .map(|array| file.array(array))
            .collect::<Converted<Vec<_>>>()
    };
    let points = arrays("Points")?.pop().filter(|points| points.width == 3).ok_or("it has no points")?;
    let mut mesh = Mesh::default();
    (mesh.points, mesh.point_data, mesh.cell_data) = (points.values, arrays("PointData")?, arrays("CellData")?);
    let topology = arrays("Cells")?;
    let named = |name| topology.iter().find(|array| array.name == name).map_or(&[][..], |array| &array.values);
    let (corners, mut first) = (named("connectivity"), 0);
    for (&end, &ty) in named("offsets").iter().zip(named("types")) {
        let corners =
            corners.get(std::mem::replace(&mut first, end as usize)..end as usize).ok_or("its cells are damaged")?;
        // Pixels and voxels list their corners row by row, and not round their faces.
        let turned =
            |at: usize| if matches!(ty as u8, 8 | 11) && corners.len() % 4 == 0 { at ^ (at >> 1 & 1) } else { at };
        mesh.add_cell(dimension(ty as u8), (0..corners.len()).map(|at| corners[turned(at)]));
    }
    Ok(mesh)
}

fn children<'a, 'x>(node: Node<'a, 'x>, name: &'static str) -> impl Iterator<Item = Node<'a, 'x>> {
    node.children().filter(move |child| child.has_tag_name(name))
}

/// The dimension of each of VTK's kinds of cell.
fn dimension(ty: u8) -> u8 {
    match ty {
        0..=2 => 0,
        3 | 4 | 21 | 35 | 68 => 1,
        5..=9 | 22 | 23 | 28 | 30 | 34 | 36 | 69 | 70 => 2,
        _ => 3,
    }
}

struct File<'a> {
    root: Node<'a, 'a>,
    appended: &'a [u8],
}

impl File<'_> {
    fn array(&self, node: Node) -> Converted<Array> {
        let name = node.attribute("Name").unwrap_or_default();
        let width = node.attribute("NumberOfComponents").and_then(|width| width.parse().ok()).unwrap_or(1).max(1);
        let values = self.values(node).filter(|values| values.len() % width == 0);
        Ok(Array {
            name: name.to_owned(),
            width,
            values: values.ok_or_else(|| format!("its array `{name}` is cut short or damaged"))?,
        })
    }

    fn values(&self, node: Node) -> Option<Vec<f64>> {
        let text = || node.children().filter(Node::is_text).filter_map(|child| child.text()).collect::<String>();
        let bytes = match node.attribute("format")? {
            "ascii" => return text().split_whitespace().map(|word| word.parse().ok()).collect(),
            "binary" => self.unpack(&from_base64(text().as_bytes())?)?,
            _ => {
                let offset = |node: Node| node.attribute("offset")?.trim().parse::<usize>().ok();
                let (start, is_raw) =
                    (offset(node)?, children(self.root, "AppendedData").next()?.attribute("encoding") == Some("raw"));
                let next = self.root.descendants().filter_map(offset).filter(|next| *next > start).min();
                let stored = self.appended.get(start..next.unwrap_or(self.appended.len()))?;
                if is_raw {
                    self.unpack(stored)?
                } else {
                    self.unpack(&from_base64(stored.split(|byte| *byte == b'<').next()?)?)?
                }
            }
        };
        self.numbers(node.attribute("type")?, &bytes)
    }

    /// The bytes after a header that gives their length, or the number and the lengths of their compressed blocks.
    fn unpack(&self, stored: &[u8]) -> Option<Vec<u8>> {
        let (ty, size) =
            if self.root.attribute("header_type") == Some("UInt64") { ("UInt64", 8) } else { ("UInt32", 4) };
        let header = |count: usize| {
            let (header, rest) = stored.split_at_checked(count.checked_mul(size)?)?;
            Some((Vec::from_iter(self.numbers(ty, header)?.into_iter().map(|number| number as usize)), rest))
        };
        let (first, rest) = header(1)?;
        if self.root.attribute("compressor").is_none_or(str::is_empty) {
            return rest.get(..first[0]).map(<[u8]>::to_vec);
        }
        let ((lengths, mut rest), mut bytes) = (header(first[0].checked_add(3)?)?, Vec::new());
        for &length in &lengths[3..] {
            let block;
            (block, rest) = rest.split_at_checked(length)?;
            flate2::read::ZlibDecoder::new(block).take(lengths[1] as u64).read_to_end(&mut bytes).ok()?;
        }
        Some(bytes)
    }

    fn numbers(&self, ty: &str, mut bytes: &[u8]) -> Option<Vec<f64>> {
        let read = binary::reader(ty, self.root.attribute("byte_order") == Some("BigEndian"))?;
        Some(std::iter::from_fn(|| read(&mut bytes)).collect())
    }
}

/// A header may be encoded apart from its data, with padding between them.
fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    let (letters, mut bytes) =
        (Vec::from_iter(text.iter().copied().filter(|byte| !byte.is_ascii_whitespace())), Vec::new());
    let mut parts = letters.chunk_by(|last, next| *last != b'=' || *next == b'=');
    parts.try_for_each(|part| STANDARD.decode_vec(part, &mut bytes)).ok().map(|()| bytes)
}
