//! Rows of units, above a header or below it.

use lusine_compiler::program::Type;
use lusine_compiler::units::{Case, plain_unit};

use super::layout::Layout;
use super::lines::{Line, Lines};
use super::numbers::{is_gap, is_number};
use super::records::Delimiter;
use crate::heading::Heading;
use crate::names::{Names, loosen};
use crate::target::Leaf;
use crate::unit;

/// What loggers and catalogues write under a header besides units: how a value was taken, or its type.
const KINDS: [&str; 19] = [
    "avg", "smp", "min", "max", "tot", "std", "wvc", "tmx", "tmn", "double", "float", "real", "int", "integer", "long",
    "char", "string", "date", "null",
];

pub(super) fn is_kinds(line: &Line) -> bool {
    let is_kind = |field: &String| field.is_empty() || KINDS.contains(&&*field.to_lowercase());
    // A row of nulls is a row, unless it stands between bars.
    line.fields.iter().all(is_kind) && (line.raw.starts_with('|') || !line.fields.iter().any(|field| is_gap(field)))
}

pub(super) struct UnitRows<'a> {
    pub layout: &'a Layout<'a, 'a>,
    pub names: &'a Names<'a>,
}

impl UnitRows<'_> {
    /// Each row of units near the header, with where it starts and a unit or nothing for every column.
    pub fn find<'l, 't>(&self, lines: &'l Lines<'t>) -> Vec<(&'l Line<'t>, Vec<String>)> {
        let Layout { header, header_delimiter, body, .. } = *self.layout;
        let first_row = lines.after(header_delimiter, body).iter().find(|line| !line.is_comment);
        let end = first_row.map_or(usize::MAX, |row| row.start.offset);
        let near = lines.under(header_delimiter).iter().take_while(|line| line.start.offset < end);
        let units = |line: &'l Line<'t>| {
            if !line.is_comment && line.start.offset > header.start.offset {
                return self
                    .lined_up(line)
                    .filter(|_| self.is_below(line) && !is_kinds(line))
                    .map(|units| (line, units));
            }
            let others = Delimiter::ALL.into_iter().filter(|_| line.is_comment || is_labelled(line));
            let mut ways =
                [line].into_iter().chain(others.filter_map(|delimiter| lines.after(delimiter, line.start).first()));
            ways.find_map(|way| self.lined_up(way).filter(|units| self.is_convincing(way, units)))
                .map(|units| (line, units))
        };
        near.filter(|line| line.start != header.start && !line.has_number()).filter_map(units).collect()
    }

    /// Whether a line where a row could stand holds units instead.
    pub fn is_below(&self, line: &Line) -> bool {
        if line.raw.contains('\n') {
            return false;
        }
        let Some(units) = self.lined_up(line) else {
            return self.layout.header_delimiter.is_spaced()
                && !line.has_number()
                && self.layout.numbers(self.names).next().is_some()
                && self.is_mostly_units(&line.fields, line.fields.len() / 2 + 1);
        };
        let under: Vec<_> = self.layout.numbers(self.names).map(|(at, _)| &units[at]).collect();
        let is_bracketed = line.fields.iter().all(|field| field.is_empty() || field.starts_with(['[', '(']));
        let has_word = under.iter().any(|unit| !unit.is_empty() && !is_gap(unit) && *unit != "1");
        let is_shown = match has_word {
            true => self.fitting(&units) > 0 || is_bracketed || self.is_mostly_units(&units, 1),
            false => !under.is_empty() && !line.has_number() && (is_bracketed || self.is_mostly_units(&units, 2)),
        };
        // `1` is a unit only under a plain number, and beside a unit that is none.
        let is_value = |(at, leaf): (usize, &Leaf)| {
            is_number(&units[at]) && !(units[at] == "1" && leaf.unit.dimension.is_empty() && self.fitting(&units) > 0)
        };
        is_shown && !self.layout.numbers(self.names).any(is_value)
    }

    /// Whether a line that could be any title or comment holds units.
    fn is_convincing(&self, line: &Line, units: &[String]) -> bool {
        let least = if self.fitting(units) > 0 && !is_kinds(line) { 1 } else { 2 };
        // `x in km` is a sentence, though `in` is a unit.
        let is_name = |word: &String| {
            self.layout.headings.contains(&Heading::parse(word).name)
                && plain_unit(&self.names.target.program, word).is_none()
        };
        if units.iter().any(|word| word == "and" || !word.is_empty() && is_name(word))
            || units.iter().any(|word| word == "in")
                && !self.is_mostly_units(units, units.iter().filter(|it| !it.is_empty() && !is_gap(it)).count())
        {
            return false;
        }
        let is_full = line.fields.len() >= self.layout.headings.len();
        is_full
            && (self.is_mostly_units(units, least)
                || is_labelled(line) && units.iter().filter(|it| !it.is_empty()).count() > 1 && self.fitting(units) > 0)
    }

    /// A line's fields as units, one for each column, if they can be matched with the columns.
    fn lined_up(&self, line: &Line) -> Option<Vec<String>> {
        let Layout { headings, header_delimiter, delimiter, .. } = self.layout;
        let mut fields = &line.fields[..];
        if header_delimiter != delimiter
            && let [first, inner @ .., last] = fields
            && first.is_empty()
            && last.is_empty()
        {
            fields = inner;
        }
        let mut units: Vec<_> = fields.iter().map(|field| unit_in(field)).collect();
        if is_labelled(line) {
            units[0] = fields[0].split_once([':', '=']).map_or(String::new(), |(_, unit)| unit_in(unit));
            if units[0].is_empty()
                && units.len() > headings.len()
                && units[headings.len()..].iter().any(|it| !it.is_empty())
            {
                units.remove(0);
            }
        }
        let is_ragged = !header_delimiter.is_spaced() && units.iter().skip(headings.len()).all(String::is_empty);
        (is_ragged || units.len() == headings.len()).then(|| {
            units.resize(headings.len(), String::new());
            units
        })
    }

    /// How many of the units suit the floats that they stand over.
    fn fitting(&self, units: &[String]) -> usize {
        let floats =
            self.layout.numbers(self.names).filter(|(_, leaf)| matches!(leaf.scalar, Type::Float(_) | Type::Double(_)));
        let read = floats.filter(|(at, _)| !is_gap(&units[*at]));
        let read = read.flat_map(|(at, leaf)| unit::read(&self.names.target.program, leaf, &units[at], Case::Any));
        read.filter(unit::is_measure).count()
    }

    fn is_mostly_units(&self, fields: &[String], least: usize) -> bool {
        let words: Vec<_> =
            fields.iter().map(|field| unit_in(field)).filter(|it| !it.is_empty() && !is_gap(it)).collect();
        let is_unit =
            |word: &&String| plain_unit(&self.names.target.program, word).is_some_and(|it| unit::is_measure(&it));
        let fitting = if fields.len() == self.layout.headings.len() { self.fitting(fields) } else { 0 };
        let known = words.iter().filter(is_unit).count().max(fitting);
        known >= least && known * 2 >= words.len()
    }
}

fn is_labelled(line: &Line) -> bool {
    line.fields[0].split([':', '=']).next().is_some_and(|label| ["unit", "units"].contains(&&*loosen(label)))
}

/// A field of a row of units: the unit alone, in brackets, or in brackets after a longer name.
fn unit_in(field: &str) -> String {
    let Heading { name, unit } = Heading::parse(field);
    let is_after_name =
        field.ends_with([')', ']']) && !name.ends_with(['/', '*', '^', '·']) && name.chars().count() > 3;
    unit.filter(|_| name.is_empty() || is_after_name)
        .unwrap_or_else(|| field.trim().trim_end_matches([',', ';']).to_owned())
}
