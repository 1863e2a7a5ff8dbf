//! Numbers with no header, as an array: a line for each line of a lattice's cells, or for each row's value.

use lusine_runtime::Result;

use super::fields::Fields;
use super::lines::{Line, Lines, is_drawn};
use super::numbers::{is_gap, is_number};
use super::records::{Delimiter, Mark, Records, uncomment};
use super::stated;
use crate::intake::Intake;
use crate::piece::Piece;
use crate::target::Target;

#[derive(Clone, Copy)]
pub(super) struct Grid {
    delimiter: Delimiter,
    pub width: usize,
    start: Mark,
}

/// The grid that a file starts as. Titles may stand above a wide one, but nothing that could be a header or a value.
pub(super) fn find(lines: &Lines) -> Option<Grid> {
    let filled = |line: &Line| line.fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
    let under = |delimiter| {
        let rows = || lines.under(delimiter).iter().filter(|line| !line.is_comment);
        let first = rows().find(|line| line.fields.iter().any(|field| is_number(field) || is_gap(field)))?;
        let width =
            rows().skip_while(|line| line.start != first.start).take(5).map(filled).max()?.min(first.fields.len());
        let mut titles = rows().take_while(|line| line.start != first.start);
        let is_numbers = first.fields.iter().all(|field| field.is_empty() || is_number(field) || is_gap(field));
        (is_numbers && titles.all(|title| width > 1 && filled(title) != width)).then_some(Grid {
            delimiter,
            width,
            start: first.start,
        })
    };
    let mut ways = Delimiter::ALL.into_iter().filter_map(under);
    ways.clone().find(|grid| grid.width > 1).or_else(|| ways.next())
}

/// Whether a place is one array of values, whose order needs no header.
pub(super) fn suits(target: &Target) -> bool {
    target.leaves.first().zip(target.leaves.last()).is_some_and(|(first, last)| first.field == last.field)
}

pub(super) fn read(mut intake: Intake, text: &str, Grid { delimiter, width, start }: Grid) -> Result<Piece> {
    let (target, leaves) = (intake.target, intake.target.leaves.len());
    let (sides, place) = (target.sides(), &target.place.name);
    let along = sides.first().map(|&side| side as usize * leaves);
    if width != leaves && Some(width) != along {
        let wanted = along.map_or(leaves.to_string(), |along| format!("{along}, a line of cells along x, or {leaves}"));
        return Err(
            intake.refuse(format_args!("it has no header and {width} numbers a line, but `{place}` needs {wanted}"))
        );
    }
    stated::take_grid_columns(&mut intake, text, start)?;
    let fields = Fields::new(&text[start.offset..], delimiter, (0..width).collect());
    let (mut records, mut count) = (Records::new(text, delimiter, start), 0);
    while records.advance() {
        let record = &records.record;
        if record.is_empty() || uncomment(record.raw).is_some() || is_drawn(record.raw) {
            continue;
        }
        if record.width() < width || record.iter().skip(width).any(|field| !field.trim().is_empty()) {
            let cause = format_args!("this line has {} fields and the first has {width}", record.width());
            return Err(intake.refuse_line(record.line(), cause));
        }
        intake.origin.reach((count + width) / leaves, record.line());
        intake.check_room(((count + width) / leaves) as u64)?;
        for field in record.iter().take(width) {
            // A gap in a grid is `nan`, as NumPy reads it.
            fields.put(
                &mut intake,
                count % leaves,
                count / leaves,
                if field.trim().is_empty() { "NA" } else { field },
            )?;
            count += 1;
        }
    }
    intake.finish(count / leaves)
}
