//! Numbers with no header, as an array: a line for each line of a lattice's cells, or for each row's value.

use lusine_runtime::Result;

use super::fields::Fields;
use super::lines::{Line, Lines};
use super::numbers::{is_gap, is_number};
use super::records::{Delimiter, Mark, Records, uncomment};
use super::stated;
use crate::intake::Intake;
use crate::piece::Piece;
use crate::target::Target;

/// The delimiter and the width of a file that starts as a grid does.
pub(super) fn find(lines: &Lines) -> Option<(Delimiter, usize)> {
    let width_under = |delimiter| {
        let first = lines.under(delimiter).iter().find(|line: &&Line| !line.is_comment)?;
        let fields = &first.fields[..=first.fields.iter().rposition(|field| !field.is_empty())?];
        fields.iter().all(|field| is_number(field) || is_gap(field)).then_some((delimiter, fields.len()))
    };
    let mut ways = Delimiter::ALL.into_iter().filter_map(width_under);
    ways.clone().find(|(_, width)| *width > 1).or_else(|| ways.next())
}

/// Whether a place is one array of values, whose order needs no header.
pub(super) fn suits(target: &Target) -> bool {
    target.leaves.first().zip(target.leaves.last()).is_some_and(|(first, last)| first.field == last.field)
}

pub(super) fn read(mut intake: Intake, text: &str, (delimiter, width): (Delimiter, usize)) -> Result<Piece> {
    let (target, leaves) = (intake.target, intake.target.leaves.len());
    let (sides, place) = (target.sides(), &target.place.name);
    let along = sides.first().map(|&side| side as usize * leaves);
    if width != leaves && Some(width) != along {
        let wanted = along.map_or(leaves.to_string(), |along| format!("{along}, a line of cells along x, or {leaves}"));
        return Err(
            intake.refuse(format_args!("it has no header and {width} numbers a line, but `{place}` needs {wanted}"))
        );
    }
    stated::take_grid_columns(&mut intake, text)?;
    let fields = Fields::new(text, delimiter, (0..width).collect());
    let (mut records, mut count) = (Records::new(text, delimiter, Mark::default()), 0);
    while records.advance() {
        let record = &records.record;
        if record.is_empty() || uncomment(record.raw).is_some() && !record.get(0).is_some_and(is_gap) {
            continue;
        }
        if record.width() < width || record.iter().skip(width).any(|field| !field.trim().is_empty()) {
            let cause = format_args!("this line has {} fields and the first has {width}", record.width());
            return Err(intake.refuse_line(record.line(), cause));
        }
        intake.origin.lines.resize((count + width) / leaves, record.line());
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
