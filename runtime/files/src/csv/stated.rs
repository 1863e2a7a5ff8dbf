//! Takes on a file's columns, each in the unit that the file states for it, wherever it does.

use std::collections::HashMap;

use lusine_compiler::program::Type;
use lusine_runtime::Result;

use super::layout::Layout;
use super::lines::{Line, Lines};
use super::numbers::is_gap;
use super::records::{Mark, line_end, uncomment};
use super::remarks::Remarks;
use super::unit_rows::UnitRows;
use crate::cell::Converted;
use crate::ecsv;
use crate::intake::Intake;
use crate::target::Leaf;

/// The most lines at either end of a file that are searched for units.
const MOST_REMARKS: usize = 2000;

/// Gives the handle of each column that gives a field. The table's rows end at `end`.
pub(super) fn take_columns(
    intake: &mut Intake,
    text: &str,
    lines: &Lines,
    layout: &Layout,
    end: usize,
) -> Result<Vec<Option<usize>>> {
    let (target, header) = (intake.target, layout.header);
    let described = description(text).map_err(|cause| intake.refuse(cause))?;
    let rows = UnitRows { layout, names: &intake.names }.find(lines);
    let mut remarks = Remarks::new(&target.program, &layout.headings);
    if described.is_none() {
        let first_row = lines.after(layout.delimiter, layout.body).iter().find(|line| !line.is_comment);
        let is_taken = |number: u32| {
            rows.iter()
                .map(|(line, _)| *line)
                .chain([header])
                .any(|line| (line.start.lines..=line.end.lines).contains(&(number - 1)))
        };
        let around = around(text, first_row.map_or(end, |row| row.start.offset.min(end)), end);
        around
            .into_iter()
            .filter(|(number, _)| !is_taken(*number))
            .for_each(|(number, line)| remarks.add(number, line));
        add_paired(&mut remarks, lines.under(layout.header_delimiter), header.start);
    }
    intake.foresee(&layout.headings);
    let take = |(position, heading): (usize, &String)| {
        let found = &layout.matches[position];
        let location = format!("{}:{}", header.start.lines + 1, position + 1);
        let in_rows = rows
            .iter()
            .map(|(_, units)| &*units[position])
            .filter(|unit| !unit.is_empty() && (*unit == "-" || !is_gap(unit)));
        let mut stated: Vec<_> =
            described.iter().filter_map(|units| units.get(heading)).map(|unit| &**unit).chain(in_rows).collect();
        if let Some(leaf) =
            intake.names.leaf(found).filter(|_| stated.is_empty() && found.iter().all(|it| it.unit.is_none()))
        {
            let remarked = remarked(intake, &remarks, position, leaf);
            stated.extend(
                remarked.map_err(|cause| intake.refuse_line(&location, format_args!("column `{heading}`: {cause}")))?,
            );
        }
        intake.column(heading, Some(position + 1), &stated).map_err(|cause| intake.refuse_line(location, cause))
    };
    layout.headings.iter().enumerate().map(take).collect()
}

/// Takes on every leaf, for a file of bare numbers that start at `start`.
pub(super) fn take_grid_columns(intake: &mut Intake, text: &str, start: Mark) -> Result<()> {
    let (target, leaf) = (intake.target, &intake.target.leaves[0]);
    let mut remarks = Remarks::new(&target.program, std::slice::from_ref(&leaf.field));
    around(text, start.offset, text.len()).into_iter().for_each(|(number, line)| remarks.add(number, line));
    let unit = remarked(intake, &remarks, 0, leaf).map_err(|cause| intake.refuse(cause))?;
    intake.all_columns(unit).map_err(|cause| intake.refuse(cause))
}

/// The unit that remarks give a leaf, of which the user is told if it is not the declared one.
fn remarked<'r>(intake: &mut Intake, remarks: &'r Remarks, column: usize, leaf: &Leaf) -> Converted<Option<&'r str>> {
    if !matches!(leaf.scalar, Type::Float(_) | Type::Double(_)) || leaf.given.is_some() {
        return Ok(None);
    }
    let Some((line, written)) = remarks.unit_of(column, leaf).map_err(|cause| intake.advise_unit(leaf, cause))? else {
        return Ok(None);
    };
    let unit =
        intake.unit(leaf, &[written]).map_err(|cause| format!("line {line} gives it in `{written}`: {cause}"))?;
    if !crate::unit::is_same(&unit, &leaf.unit) {
        intake.note(format_args!("`{}` is read in `{written}`, as line {line} says", leaf.name));
    }
    Ok(Some(written))
}

/// The numbered lines before `start`, the comments that the rows end with, and the lines from `end` on.
fn around(text: &str, start: usize, end: usize) -> Vec<(u32, &str)> {
    let line_end = char::from(line_end(text));
    let is_remark = |line: &&str| uncomment(line).is_some() || line.trim().is_empty();
    let trailing: usize = text[start..end].split_inclusive(line_end).rev().take_while(is_remark).map(str::len).sum();
    let below = &text[end - trailing..];
    let first_below =
        if below.trim().is_empty() { 1 } else { text[..end - trailing].matches(line_end).count() as u32 + 1 };
    let parts = [(1, &text[..start]), (first_below, below)];
    let lines = parts
        .into_iter()
        .flat_map(|(first, part)| (first..).zip(part.split(line_end).map(str::trim_end)).take(MOST_REMARKS));
    lines.collect()
}

/// A line of names such as `Pressure Units`, with their values in the next.
fn add_paired(remarks: &mut Remarks, lines: &[Line], header: Mark) {
    for pair in lines.windows(2).take_while(|pair| pair[1].start.offset < header.offset) {
        let entries = pair[0].fields.iter().zip(&pair[1].fields).filter(|_| pair[0].fields.len() > 2);
        for (name, value) in entries.filter(|(name, _)| name.to_lowercase().ends_with(" units")) {
            remarks.add(pair[1].start.lines + 1, &format!("{name}: {value}"));
        }
    }
}

/// The units of an ECSV file, if this is one.
fn description(text: &str) -> Converted<Option<HashMap<String, String>>> {
    let Some(rest) = text.strip_prefix("# %ECSV") else { return Ok(None) };
    let lines = rest.split(char::from(line_end(text))).skip(1).map(str::trim_end).filter(|line| !line.is_empty());
    let yaml = lines.map_while(|line| line.strip_prefix('#')).filter(|line| !line.starts_with('#'));
    ecsv::units(&Vec::from_iter(yaml.map(|line| line.strip_prefix(' ').unwrap_or(line))).join("\n")).map(Some)
}
