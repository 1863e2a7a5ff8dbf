//! Wavefront's `.obj`, with the points in the file's order and all their digits.
//!
//! Of the crates, `tobj` renumbers the points and drops those of no face, and `obj` and `obj-rs` round to binary32.

use super::Mesh;
use crate::cell::Converted;

pub(super) fn read(bytes: &[u8]) -> Converted<Mesh> {
    let (text, mut mesh) =
        (String::from_utf8_lossy(bytes).replace("\\\r\n", " ").replace("\\\n", " "), Mesh::default());
    let line_end = if text.contains('\n') { '\n' } else { '\r' };
    for (line, number) in text.trim_start_matches('\u{feff}').split(line_end).zip(1..) {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        let (keyword, count) = (words.next(), mesh.points.len() / 3);
        // A corner is `point/texture/normal`, counted from 1 or back from the last point so far.
        let corner = |word: &str| match word.split('/').next()?.parse::<i32>().ok()? {
            0 => None,
            back @ ..0 => Some(count as f64 + f64::from(back)).filter(|position| *position >= 0.0),
            number => Some(f64::from(number - 1)),
        };
        let read = match keyword {
            Some("v") => {
                let coordinates: Option<Vec<f64>> = words.take(3).map(|word| word.parse().ok()).collect();
                coordinates.filter(|it| it.len() >= 2).map(|it| mesh.points.extend(it.into_iter().chain([0.0]).take(3)))
            }
            Some("f") => words.map(corner).collect::<Option<Vec<_>>>().map(|corners| mesh.add_cell(2, corners)),
            Some("l") => {
                let corners: Option<Vec<_>> = words.map(corner).collect();
                corners.map(|corners| corners.windows(2).for_each(|ends| mesh.add_cell(1, ends.iter().copied())))
            }
            _ => Some(()),
        };
        read.ok_or_else(|| format!("line {number} is no point, face or line: `{}`", line.trim()))?;
    }
    if mesh.points.is_empty() { Err("it has no points".to_owned()) } else { Ok(mesh) }
}
