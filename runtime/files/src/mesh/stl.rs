//! `.stl`, whose triangles each have their own points. Equal points become one.

use std::io::Cursor;

use super::Mesh;
use crate::cell::Converted;

pub(super) fn read(bytes: &[u8]) -> Converted<Mesh> {
    // Some programs start a binary file with the word that marks a text one, so its length decides.
    let count = bytes.get(80..).and_then(<[u8]>::first_chunk).map(|count| u64::from(u32::from_le_bytes(*count)));
    let bytes = match count.is_some_and(|count| 84 + 50 * count == bytes.len() as u64) {
        true => [&[0; 80], &bytes[80..]].concat(),
        // The crate wants a name after that word.
        false if let Some(rest) = bytes.trim_ascii_start().strip_prefix(b"solid") => [b"solid ", rest].concat(),
        false => bytes.to_vec(),
    };
    let read =
        stl_io::read_stl(&mut Cursor::new(bytes)).map_err(|error| format!("it is not a whole STL file ({error})"))?;
    let mut mesh =
        Mesh { points: read.vertices.iter().flat_map(|point| point.0.map(f64::from)).collect(), ..Mesh::default() };
    read.faces.iter().for_each(|face| mesh.add_cell(2, face.vertices.map(|corner| corner as f64)));
    Ok(mesh)
}
