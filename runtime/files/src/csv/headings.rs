//! The headings that a line, or a list in comments, could give to rows of some width.

use super::lines::Line;
use super::records::{Delimiter, Records, uncomment};
use crate::heading::Heading;
use crate::names::{Names, loosen};

/// Words after which the names start.
const LABELS: [&str; 10] =
    ["columns", "column", "cols", "fields", "variables", "names", "header", "format", "are", "labels"];

/// A line's headings, without their numbers or a label that shares the first one's field.
pub(super) fn as_written(line: &Line, delimiter: Delimiter, names: &Names) -> Vec<String> {
    let mut headings = if delimiter.is_spaced() { join_units(&line.fields) } else { line.fields.clone() };
    let bare = headings.iter().zip(1..).map(|(heading, number)| Some(unnumbered(heading, number)?.to_owned()));
    headings = bare.collect::<Option<_>>().unwrap_or(headings);
    if let [first, _, ..] = &mut headings[..]
        && names.find(first).is_none()
        && let Some((label, name)) = first.rsplit_once([':', '=']).or_else(|| first.rsplit_once(' '))
        && (!label.contains(['(', '[']) && is_label(label) || first.contains(": ") && names.find(name).is_some())
        && !name.trim().is_empty()
    {
        *first = name.trim().trim_matches('"').to_owned();
    }
    headings
}

/// Other ways to read a line whose headings are too many or too few for the rows, as far as its words show them.
pub(super) fn refitted(
    line: &Line,
    headings: &[String],
    rows: &[&Line],
    delimiter: Delimiter,
    names: &Names,
) -> Option<Vec<String>> {
    let width = rows.first()?.fields.len();
    if width == headings.len() + 1 {
        let has_mark_as_heading = delimiter == Delimiter::Byte(b'\t') && line.raw.starts_with("#\t");
        let is_unnamed = has_mark_as_heading || has_row_names(line, rows, delimiter);
        return is_unnamed.then(|| [&[String::new()], headings].concat());
    }
    let split_wide =
        || Records::new("", Delimiter::Spaces(2), line.start).fields_of(uncomment(line.raw).unwrap_or(line.raw));
    let spaced = delimiter.is_spaced().then(|| [join_units(&split_wide()), join_names(headings, names)]);
    let unlabelled = without_label(headings, width, names);
    unlabelled.into_iter().chain(spaced.into_iter().flatten()).find(|headings| headings.len() == width)
}

/// The last `width` headings, if those before them only announce them: `Columns:`, `ITEM: ATOMS`.
fn without_label(headings: &[String], width: usize, names: &Names) -> Option<Vec<String>> {
    let (label, rest) = headings.split_at(headings.len().checked_sub(width)?);
    let is_named = |headings: &[String]| Vec::from_iter(names.resolve(headings).iter().map(Option::is_some));
    let is_announced =
        label.last()?.ends_with([':', '=']) || is_label(label.last()?) || label[0] == "ITEM:" && label.len() == 2;
    let is_plain = || width > 1 && !is_named(rest).contains(&false) && !is_named(label).contains(&true);
    (is_announced || is_plain()).then(|| rest.to_vec())
}

fn is_label(words: &str) -> bool {
    words.split_whitespace().next_back().is_some_and(|last| LABELS.contains(&&*loosen(last)))
}

/// R writes no heading over its quoted row names, and pandas leaves spaces over its index.
fn has_row_names(header: &Line, rows: &[&Line], delimiter: Delimiter) -> bool {
    let index = |row: &Line| row.fields[0].parse::<usize>().ok();
    let is_quoted =
        |row: &Line| row.raw.starts_with('"') && (index(row).is_some() || delimiter != Delimiter::Byte(b','));
    let is_counted = |(number, row): (usize, &&Line)| index(row) == Some(number) && !row.raw.starts_with(' ');
    let is_from_r = header.raw.starts_with('"') && rows.iter().all(|row| is_quoted(row));
    let is_from_pandas =
        delimiter.is_spaced() && header.raw.starts_with(' ') && rows.iter().enumerate().all(is_counted);
    (is_from_r || is_from_pandas) && rows[0].fields.last().is_some_and(|last| !last.is_empty())
}

/// Among spaces, a unit in brackets belongs to the name before it.
pub(super) fn join_units(words: &[String]) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for word in words {
        match fields.last_mut() {
            Some(last) if word.starts_with(['[', '(']) && !last.starts_with(['[', '(']) => {
                *last = format!("{last} {word}")
            }
            _ => fields.push(word.clone()),
        }
    }
    fields
}

/// Joins the words that name a field only together, or that are a name and its unit: `Wind Speed`, `t / s`.
fn join_names(mut words: &[String], names: &Names) -> Vec<String> {
    let mut headings = Vec::new();
    while !words.is_empty() {
        let is_name =
            |&count: &usize| !loosen(&words[count - 1]).is_empty() && names.find(&words[..count].join(" ")).is_some();
        let count = (2..=words.len().min(4)).rev().find(is_name).unwrap_or(1);
        headings.push(words[..count].join(" "));
        words = &words[count..];
    }
    headings
}

/// What follows a column's number: `3:depth`, `(3) depth`, `Column 3: depth`.
fn unnumbered(text: &str, number: usize) -> Option<&str> {
    let (word, rest) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
    let rest = rest.strip_prefix(&number.to_string()).filter(|_| ["", "col", "column"].contains(&&*loosen(word)))?;
    let name = rest.trim_start_matches([' ', '\t', ':', '.', ')', ']', '=', '-']);
    (name.len() < rest.len() && name.starts_with(char::is_alphabetic)).then_some(name)
}

/// The headings that comments list one to a line, and the last of those lines: numbered, or as Grace's legends.
pub(super) fn listed<'l, 't>(lines: &'l [Line<'t>], names: &Names) -> Option<(Vec<String>, &'l Line<'t>)> {
    let (mut numbered, mut legends, mut axes, mut last) = (Vec::new(), Vec::new(), ["", ""], None);
    for line in lines.iter().take_while(|line| line.is_comment) {
        let text = uncomment(line.raw)?;
        let quoted = text.split_once('"').filter(|_| line.raw.starts_with('@'));
        match quoted.map(|(key, rest)| (loosen(key), rest.trim_end().trim_end_matches('"'))) {
            Some((key, label)) if key == "xaxislabel" => axes[0] = label,
            Some((key, label)) if key == "yaxislabel" => axes[1] = label,
            Some((key, legend)) if key == format!("s{}legend", legends.len()) => legends.push(legend),
            _ if let Some(entry) = unnumbered(text, numbered.len() + 1) => numbered.push(described(entry, names)),
            _ => continue,
        }
        last = Some(line);
    }
    if axes[0].is_empty() {
        return (numbered.len() > 1).then_some(numbered).zip(last);
    }
    // The y axis lists each distinct unit once, in the order of the legends.
    let units: Vec<_> = axes[1].split(", ").filter_map(|label| Heading::parse(label).unit).collect();
    let heading = |(position, legend): (usize, &&str)| match (&units[..], Heading::parse(legend).unit) {
        ([], _) | (_, Some(_)) => legend.to_string(),
        ([unit], _) => format!("{legend} ({unit})"),
        _ if units.len() == legends.len() => format!("{legend} ({})", units[position]),
        _ => format!("{legend} ({})", units.iter().find(|unit| names.fits(legend, unit)).unwrap_or(&units[0])),
    };
    let series =
        if legends.is_empty() { vec![axes[1].to_owned()] } else { legends.iter().enumerate().map(heading).collect() };
    let plain = |heading: String| heading.replace("\\S", "^").replace("\\N", "");
    Some([axes[0].to_owned()].into_iter().chain(series).map(plain).collect()).zip(last)
}

/// An entry of a list without the words that describe it: `X_IMAGE   Position along x   [mm]`.
fn described(entry: &str, names: &Names) -> String {
    let name = entry.split_once("  ").or_else(|| entry.split_once(": ")).map(|(name, _)| name);
    match (name.filter(|_| names.find(entry).is_none()), Heading::parse(entry).unit) {
        (Some(name), Some(unit)) if Heading::parse(name).unit.is_none() => format!("{name} [{unit}]"),
        (name, _) => name.unwrap_or(entry).trim().to_owned(),
    }
}
