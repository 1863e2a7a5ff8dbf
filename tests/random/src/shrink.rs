//! Cuts a failing program down while it keeps failing.
//!
//! The edits know only lines, brackets and numbers. Most that would not make sense are refused by the compiler, which
//! costs little beside a run.

use std::ops::Range;
use std::time::Instant;

use crate::Trial;
use crate::generate::indent;

/// A part of the text, and what may stand there instead.
type Edit = (Range<usize>, String);

/// The smallest program found by `deadline` that `fails` holds for.
pub fn shrink(mut trial: Trial, deadline: Instant, fails: impl Fn(&Trial) -> bool) -> Trial {
    let fails = |trial: &Trial| Instant::now() < deadline && fails(trial);
    trial.host_writes &= !fails(&Trial { host_writes: false, ..trial.clone() });
    trial.resumes &= !fails(&Trial { resumes: false, ..trial.clone() });
    loop {
        let before = (trial.source.clone(), trial.steps);
        let mut shorter = [1, 2, 3, 5, 9].into_iter().filter(|&steps| steps < trial.steps);
        trial.steps = shorter.find(|&steps| fails(&Trial { steps, ..trial.clone() })).unwrap_or(trial.steps);
        for edits in [fewer_lines, smaller_operands, fewer_lines, smaller_numbers] {
            apply(&mut trial, edits, &fails);
        }
        if (&trial.source, trial.steps) == (&before.0, before.1) {
            return Trial { source: indent(&trial.source), ..trial };
        }
    }
}

/// Goes through the lines from the last, since uses follow declarations, and keeps each edit that still fails.
fn apply(trial: &mut Trial, edits: fn(&str, Range<usize>) -> Vec<Edit>, fails: &impl Fn(&Trial) -> bool) {
    let mut end = trial.source.len();
    while end > 0 {
        let start = trial.source[..end - 1].rfind('\n').map_or(0, |position| position + 1);
        // Edits before the last that was kept have been tried.
        let mut from = start;
        while start < trial.source.len() {
            let line = start..trial.source[start..].find('\n').map_or(trial.source.len(), |length| start + length + 1);
            let mut untried = edits(&trial.source, line).into_iter().filter(|edit| edit.0.start >= from);
            let Some((position, smaller)) = untried.find_map(|(range, text)| {
                let mut smaller = trial.clone();
                smaller.source.replace_range(range.clone(), &text);
                fails(&smaller).then_some((range.start, smaller))
            }) else {
                break;
            };
            (from, *trial) = (position, smaller);
        }
        end = start;
    }
}

/// Removes a line or the block that it opens, or leaves only that block's body.
fn fewer_lines(source: &str, line: Range<usize>) -> Vec<Edit> {
    let text = source[line.clone()].trim_end();
    if !text.ends_with('{') {
        return vec![(line, String::new())];
    }
    let close = closing(source, line.start + text.len() - 1);
    let end = source[close..].find('\n').map_or(source.len(), |length| close + length + 1);
    let body = format!("{}\n", source[line.end.min(close)..close].trim_end());
    vec![(line.start..end, String::new()), (line.start..end, body)]
}

/// Replaces an operand by a constant or by an operand inside it, and drops `where` clauses.
fn smaller_operands(source: &str, line: Range<usize>) -> Vec<Edit> {
    let mut edits = Vec::new();
    let mut waiting = operands(source, line);
    while let Some(operand) = waiting.pop() {
        let inner = operands_inside(source, operand.clone());
        if &source[operand.clone()] == "where" {
            let condition = operands(source, operand.end..source.len()).into_iter().next();
            edits.extend(condition.map(|condition| (operand.start - 1..condition.end, String::new())));
        }
        let deeper = inner.iter().flat_map(|range| operands_inside(source, range.clone()));
        let parts = inner.iter().cloned().chain(deeper).map(|range| &source[range]);
        let is_value = |text: &&str| text.ends_with(|last: char| last.is_alphanumeric() || ")]".contains(last));
        if !inner.is_empty() {
            let shorter =
                ["1", "true"].into_iter().chain(parts).filter(is_value).filter(|text| text.len() < operand.len());
            edits.extend(shorter.map(|text| (operand.clone(), text.to_owned())));
        }
        waiting.extend(inner);
    }
    edits.sort_by_key(|(range, _)| range.start);
    edits
}

/// Lowers the sizes of tables and lattices.
fn smaller_numbers(source: &str, line: Range<usize>) -> Vec<Edit> {
    let text = &source[line.clone()];
    if !text.starts_with("table<") && !text.starts_with("lattice<") {
        return Vec::new();
    }
    let mut edits = Vec::new();
    for (space, _) in text.match_indices(' ') {
        let digits = text[space + 1..].split(|letter: char| !letter.is_ascii_digit()).next().unwrap_or_default();
        let (start, number) = (line.start + space + 1, digits.parse().unwrap_or(0u32));
        let lower = [1, 3, number / 2, number - number / 8].into_iter().filter(|&lower| 0 < lower && lower < number);
        edits.extend(lower.map(|lower| (start..start + digits.len(), lower.to_string())));
    }
    edits
}

/// The pieces of a range that spaces, commas and semicolons part outside brackets, up to a bracket that it did not open.
fn operands(source: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut start, mut position) = (Vec::new(), range.start, range.start);
    while position < range.end {
        match source.as_bytes()[position] {
            b'(' | b'[' | b'{' => position = closing(source, position),
            b')' | b']' | b'}' => break,
            b' ' | b',' | b';' | b'\n' => found.push(std::mem::replace(&mut start, position + 1)..position),
            _ => {}
        }
        position += 1;
    }
    found.push(start..position);
    found.retain(|piece| !piece.is_empty() && piece.end <= range.end);
    found
}

fn operands_inside(source: &str, operand: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut position) = (Vec::new(), operand.start);
    while let Some(offset) = source.get(position..operand.end).and_then(|rest| rest.find(['(', '[', '{'])) {
        let close = closing(source, position + offset);
        found.extend(operands(source, position + offset + 1..close));
        position = close + 1;
    }
    found
}

/// The position of the bracket that closes the one at `open`, or else the end.
fn closing(source: &str, open: usize) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        depth == 0
    };
    source[open..].bytes().position(closes).map_or(source.len(), |length| open + length)
}
