//! Gmsh's `.msh`, versions 2 and 4.1, as text or in binary. A cell's physical group is the array `physical`.
//!
//! The crate `mshio` reads neither version 2 nor the arrays of data.

use std::collections::HashMap;
use std::str::FromStr;

use super::{Array, Mesh};
use crate::cell::Converted;

/// The dimension and the number of points of each type of element, from type 1 on.
const TYPES: [(u8, usize); 31] = [
    (1, 2),
    (2, 3),
    (2, 4),
    (3, 4),
    (3, 8),
    (3, 6),
    (3, 5),
    (1, 3),
    (2, 6),
    (2, 9),
    (3, 10),
    (3, 27),
    (3, 18),
    (3, 14),
    (0, 1),
    (2, 8),
    (3, 20),
    (3, 15),
    (3, 13),
    (2, 9),
    (2, 10),
    (2, 12),
    (2, 15),
    (2, 15),
    (2, 21),
    (1, 4),
    (1, 5),
    (1, 6),
    (3, 20),
    (3, 35),
    (3, 56),
];

pub(super) fn read(bytes: &[u8]) -> Converted<Mesh> {
    let mut reader = Reader { rest: bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes), ..Reader::default() };
    let mut has_format = false;
    while let Some(section) = reader.word::<String>() {
        let name = section.strip_prefix('$').filter(|name| has_format || ["MeshFormat", "Comments"].contains(name));
        let name = name.ok_or("it is not a Gmsh file, whose sections start with `$MeshFormat`")?;
        reader.end_line();
        let read = match (name, reader.is_old) {
            ("MeshFormat", _) => Some(reader.format()?).inspect(|()| has_format = true),
            ("Entities", false) => reader.entities(),
            ("Nodes", true) => reader.old_nodes(),
            ("Nodes", false) => reader.nodes(),
            ("Elements", true) => reader.old_elements(),
            ("Elements", false) => reader.elements(),
            ("NodeData" | "ElementData", _) => reader.data(name == "NodeData"),
            _ => Some(()),
        };
        let damaged = || format!("its section `{section}` is cut short or damaged, or has an unknown kind of element");
        read.and_then(|()| reader.pass(&format!("$End{name}"))).ok_or_else(damaged)?;
    }
    let Reader { mut mesh, physical, .. } = reader;
    if physical.iter().any(|&group| group != 0.0) {
        mesh.cell_data.push(Array { name: "physical".to_owned(), width: 1, values: physical });
    }
    if mesh.points.is_empty() { Err("it has no points".to_owned()) } else { Ok(mesh) }
}

#[derive(Default)]
struct Reader<'b> {
    rest: &'b [u8],
    is_old: bool,
    is_binary: bool,
    mesh: Mesh,
    /// The position of the point, and of the cell, with each tag.
    points: HashMap<u64, usize>,
    cells: HashMap<u64, usize>,
    /// The first physical group of each entity, by its dimension and tag, and of each cell.
    groups: HashMap<(i32, i32), i32>,
    physical: Vec<f64>,
}

impl Reader<'_> {
    fn format(&mut self) -> Converted<()> {
        let (version, kind, size) = (self.word::<f64>().unwrap_or(0.0), self.word::<u8>(), self.word::<u8>());
        (self.is_old, self.is_binary) = (version.trunc() == 2.0, kind == Some(1));
        self.end_line();
        match (self.is_old || version == 4.1, !self.is_binary || size == Some(8) && self.integer() == Some(1)) {
            (true, true) => Ok(()),
            (true, false) => Err("it was written on a big-endian or 32-bit machine; save it as text".to_owned()),
            (false, _) => Err(format!("it is of version {version}; save it as 2.2 or 4.1")),
        }
    }

    fn entities(&mut self) -> Option<()> {
        for (count, dimension) in self.several(4, Self::size)?.into_iter().zip(0..) {
            for _ in 0..count {
                let tag = self.integer()?;
                self.several(if dimension == 0 { 3 } else { 6 }, Self::float)?;
                let groups = self.size().and_then(|count| self.several(count, Self::integer))?;
                self.groups.extend(groups.first().map(|&group| ((dimension, tag), group)));
                if dimension > 0 {
                    self.size().and_then(|count| self.several(count, Self::integer))?;
                }
            }
        }
        Some(())
    }

    fn old_nodes(&mut self) -> Option<()> {
        (0..self.counted()?).try_for_each(|_| self.tag().and_then(|tag| self.point(tag, 0)))
    }

    fn nodes(&mut self) -> Option<()> {
        for _ in 0..self.several(4, Self::size)?[0] {
            let (head, count) = (self.several(3, Self::integer)?, self.size()?);
            let parameters = if head[2] == 0 { 0 } else { u8::try_from(head[0]).ok()? };
            self.several(count, Self::size)?.into_iter().try_for_each(|tag| self.point(tag, parameters.into()))?;
        }
        Some(())
    }

    fn point(&mut self, tag: u64, parameters: u64) -> Option<()> {
        let coordinates = self.several(3 + parameters, Self::float)?;
        self.points.insert(tag, self.mesh.points.len() / 3);
        self.mesh.points.extend(&coordinates[..3]);
        Some(())
    }

    fn old_elements(&mut self) -> Option<()> {
        let (count, mut block) = (self.counted()?, vec![0; 3]);
        for _ in 0..count {
            // In binary, one head gives the type and the number of tags of a block of elements.
            if self.is_binary && block[1] == 0 {
                block = self.several(3, Self::tag)?;
            }
            let tag = self.tag()?;
            let (ty, tags) = if self.is_binary { (block[0], block[2]) } else { (self.tag()?, self.tag()?) };
            block[1] = block[1].saturating_sub(1);
            let group = self.several(tags, Self::integer)?.first().copied();
            self.cell(tag, ty, group, Self::tag)?;
        }
        Some(())
    }

    fn elements(&mut self) -> Option<()> {
        for _ in 0..self.several(4, Self::size)?[0] {
            let (head, count) = (self.several(3, Self::integer)?, self.size()?);
            let (group, ty) = (self.groups.get(&(head[0], head[1])).copied(), head[2].try_into().ok()?);
            (0..count).try_for_each(|_| self.size().and_then(|tag| self.cell(tag, ty, group, Self::size)))?;
        }
        Some(())
    }

    fn cell(&mut self, tag: u64, ty: u64, group: Option<i32>, point: fn(&mut Self) -> Option<u64>) -> Option<()> {
        let &(dimension, count) = TYPES.get((ty as usize).checked_sub(1)?)?;
        let tags = self.several(count as u64, point)?;
        let corners: Option<Vec<_>> = tags.iter().map(|tag| Some(*self.points.get(tag)? as f64)).collect();
        self.cells.insert(tag, self.physical.len());
        self.mesh.add_cell(dimension, corners?);
        self.physical.push(group.unwrap_or(0).into());
        Some(())
    }

    /// A named array, which is `nan` where it gives no value. A later one of its name replaces it.
    fn data(&mut self, is_of_points: bool) -> Option<()> {
        let texts: Vec<_> = (0..self.counted()?).map(|_| self.line()).collect::<Option<_>>()?;
        self.counted().and_then(|count| self.several(count, Self::word::<f64>))?;
        let sizes = self.counted().and_then(|count| self.several(count, Self::counted))?;
        let (width, count) = (*sizes.get(1).filter(|width| (1..=81).contains(*width))?, *sizes.get(2)?);
        let length = if is_of_points { self.mesh.points.len() / 3 } else { self.physical.len() };
        let (name, mut values) =
            (texts.first()?.trim().trim_matches('"').to_owned(), vec![f64::NAN; length * width as usize]);
        for _ in 0..count {
            let (tag, row) = (self.tag()?, self.several(width, Self::float)?);
            let position = *if is_of_points { &self.points } else { &self.cells }.get(&tag)?;
            values[position * row.len()..][..row.len()].copy_from_slice(&row);
        }
        let arrays = if is_of_points { &mut self.mesh.point_data } else { &mut self.mesh.cell_data };
        arrays.retain(|array| array.name != name);
        arrays.push(Array { name, width: width as usize, values });
        Some(())
    }

    fn several<T>(&mut self, count: u64, read: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..count).map(|_| read(self)).collect()
    }

    /// A count that is a line of text even in a binary file.
    fn counted(&mut self) -> Option<u64> {
        self.word().inspect(|_| self.end_line())
    }

    fn tag(&mut self) -> Option<u64> {
        self.integer()?.try_into().ok()
    }

    fn integer(&mut self) -> Option<i32> {
        self.number(i32::from_le_bytes)
    }

    fn size(&mut self) -> Option<u64> {
        self.number(u64::from_le_bytes)
    }

    fn float(&mut self) -> Option<f64> {
        self.number(f64::from_le_bytes)
    }

    fn number<T: FromStr, const N: usize>(&mut self, from_bytes: fn([u8; N]) -> T) -> Option<T> {
        if !self.is_binary {
            return self.word();
        }
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(from_bytes(*bytes))
    }

    fn word<T: FromStr>(&mut self) -> Option<T> {
        let rest = Some(self.rest.trim_ascii_start()).filter(|rest| !rest.is_empty())?;
        let word;
        (word, self.rest) = rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        String::from_utf8_lossy(word).parse().ok()
    }

    fn line(&mut self) -> Option<String> {
        let line;
        (line, self.rest) = self.rest.split_at(self.rest.iter().position(|byte| *byte == b'\n')? + 1);
        Some(String::from_utf8_lossy(line).into_owned())
    }

    /// Passes the end of a line, if nothing else is left of it.
    fn end_line(&mut self) {
        let blank = self.rest.iter().take_while(|byte| b" \t\r".contains(byte)).count();
        self.rest = self.rest[blank..].strip_prefix(b"\n").unwrap_or(self.rest);
    }

    fn pass(&mut self, mark: &str) -> Option<()> {
        self.rest = &self.rest[self.rest.windows(mark.len()).position(|it| it == mark.as_bytes())? + mark.len()..];
        Some(())
    }
}
