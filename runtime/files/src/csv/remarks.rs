//! The units that the lines above and below a table state in words: `depth: km`, `x and y in mm`, `Length unit: ft`.
//!
//! A unit that is tied to a column's name, or said to be that of all values of its kind, is used. Any other that would
//! change a column is a doubt, and the file is refused.

use std::collections::HashMap;

use lusine_compiler::program::Program;
use lusine_compiler::units::{Case, plain_unit};

use super::records::{bracket_length, uncomment};
use crate::cell::Converted;
use crate::heading::{Heading, unlabel};
use crate::names::loosen;
use crate::target::Leaf;
use crate::unit;

const LONGEST_LINE: usize = 1000;
/// Words that may stand between a name and its unit.
const FILLERS: [&str; 13] =
    ["is", "are", "and", "both", "given", "measured", "expressed", "values", "has", "have", "column", "columns", ","];
/// Units that are far more often a word or the name of a value.
const LETTERS: [&str; 5] = ["a", "d", "t", "u", "y"];
/// Units that are not built in, and so must not be taken for mere words.
const FOREIGN: [&str; 24] = [
    "hp",
    "horsepower",
    "btu",
    "therm",
    "gal",
    "gallon",
    "gpm",
    "cfs",
    "cfm",
    "bbl",
    "acre",
    "ton",
    "kip",
    "ksi",
    "fathom",
    "furlong",
    "solmass",
    "msun",
    "hartree",
    "bohr",
    "rydberg",
    "mah",
    "kva",
    "rankine",
];

pub(super) struct Remarks<'p> {
    program: &'p Program,
    /// The position of each column, by its heading's name: as it is, and loosened.
    columns: HashMap<String, usize>,
    mentions: Vec<Mention>,
}

/// Words that could be a unit.
struct Mention {
    line: u32,
    text: String,
    /// The columns that it is tied to.
    columns: Vec<usize>,
    /// Whether the line says that these are the units of everything.
    is_general: bool,
    /// Whether it stands where only a unit would.
    is_announced: bool,
}

impl<'p> Remarks<'p> {
    pub fn new(program: &'p Program, headings: &[String]) -> Self {
        let mut columns = HashMap::new();
        for (position, heading) in headings.iter().enumerate().rev() {
            let name = Heading::parse(heading).name;
            // Case tells `T` from `t`.
            let loose = Some(loosen(&name)).filter(|loose| loose.len() > 2);
            columns.extend(
                [heading.clone(), name].into_iter().chain(loose).filter(|it| !it.is_empty()).map(|it| (it, position)),
            );
        }
        Self { program, columns, mentions: Vec::new() }
    }

    /// The unit that the remarks give a column of floats, and its line.
    pub fn unit_of(&self, column: usize, leaf: &Leaf) -> Converted<Option<(u32, &str)>> {
        let read = |mention: &Mention, case| unit::read(self.program, leaf, &mention.text, case).ok();
        let tied = || self.mentions.iter().filter(|mention| mention.columns.contains(&column));
        let mut found: Vec<_> =
            tied().filter_map(|it| Some((it, read(it, Case::Any).filter(unit::is_measure)?))).collect();
        if found.is_empty() && !leaf.unit.name.is_empty() {
            if let Some(unread) = tied().find(|mention| self.is_surely_unit(mention, leaf)) {
                return Ok(Some((unread.line, &unread.text)));
            }
            let is_alike =
                |it: &&Mention| !leaf.unit.dimension.is_empty() || is_angle(&it.text) && is_angle(&leaf.unit.name);
            let loose = self.mentions.iter().filter(|mention| mention.columns.is_empty()).filter(is_alike);
            found.extend(loose.filter_map(|it| Some((it, read(it, Case::Kept)?))));
            if found.iter().any(|(mention, _)| mention.is_general) {
                found.retain(|(mention, _)| mention.is_general);
            } else if let Some((Mention { line, text, .. }, _)) =
                found.iter().find(|(_, it)| !unit::is_same(it, &leaf.unit))
            {
                return Err(format!("line {line} speaks of `{text}`, which may be this column's unit"));
            }
        }
        let Some((first, unit)) = found.first() else { return Ok(None) };
        match found.iter().find(|(_, other)| !unit::is_same(unit, other)) {
            Some((other, _)) => Err(format!(
                "its unit may be `{}` (line {}) or `{}` (line {})",
                first.text, first.line, other.text, other.line
            )),
            None => Ok(Some((first.line, &first.text))),
        }
    }

    /// Whether words that cannot be read as a column's unit were meant as it all the same.
    fn is_surely_unit(&self, Mention { text, is_announced, columns, .. }: &Mention, leaf: &Leaf) -> bool {
        let lower = text.to_lowercase();
        let is_foreign =
            |word: &str| FOREIGN.contains(&word.strip_suffix('s').unwrap_or(word)) || FOREIGN.contains(&word);
        let is_miscased = plain_unit(self.program, &lower)
            .is_some_and(|it| it.dimension == leaf.unit.dimension && unit::is_measure(&it));
        let is_quotient =
            text.contains('/') && text.split('/').any(|part| self.is_unit(part) && part.len() > 1 || part == "s");
        let is_other =
            *is_announced && columns.len() == 1 && !text.contains(' ') && lower.contains(char::is_alphabetic);
        lower.split(['/', ' ', '*']).any(is_foreign) || is_miscased || is_quotient || is_other
    }

    fn is_unit(&self, text: &str) -> bool {
        plain_unit(self.program, text).is_some_and(|unit| unit::is_measure(&unit))
    }

    pub fn add(&mut self, line: u32, text: &str) {
        let text = uncomment(text).unwrap_or(text).trim_matches([' ', '\t', ',', ';', '"']);
        if text.len() > LONGEST_LINE {
            return;
        }
        // Quotes and braces do not matter, and `x_unit` is two words.
        let text = text.replace(['"', '\'', '{', '}'], "").replace("_unit", " unit").replace(".unit", " unit");
        let name_and_unit =
            |word| str::split_once(word, '/').filter(|(name, _)| self.column(name).is_some() && !self.is_unit(word));
        let apart = |word| name_and_unit(word).map_or(vec![word], |(name, unit)| vec![name, unit]);
        let mut words: Vec<_> = words(&text).into_iter().flat_map(apart).collect();
        if let [_, mark @ ("," | ";"), _] = &mut words[..] {
            *mark = if self.is_unit(text.split([',', ';']).next().unwrap_or_default()) { "," } else { ":" };
        }
        let is_general = words.iter().any(|word| is_units(word) || word.eq_ignore_ascii_case("all"));
        // A line of little but units, which did not line up with the columns.
        let is_list =
            words.iter().filter(|word| self.is_unit(word.trim_matches(['(', ')', '[', ']']))).count() * 2 > words.len();
        let mut clause = Clause { key: None, names: Vec::new(), lists_units: is_list };
        let mut at = 0;
        while at < words.len() {
            let Some((text, length, is_announced)) = self.unit_at(&words, at, &clause) else {
                at += self.pass_word(&words, at, &mut clause);
                continue;
            };
            at += length;
            // `Elevation (m): 250` gives one value, and says nothing of the table.
            let is_value = gives_value(&words[at..]) && !is_list;
            let (columns, is_unit) =
                (clause.key.map_or_else(|| clause.names.clone(), |key| vec![key]), self.is_unit(&text));
            // Words side by side may be one unit or several.
            let apart =
                text.split(' ').filter(|word| clause.lists_units && columns.is_empty() && !is_value && *word != text);
            self.mentions.extend(apart.map(|word| Mention {
                line,
                text: word.to_owned(),
                columns: Vec::new(),
                is_general: false,
                is_announced,
            }));
            let is_letter = LETTERS.contains(&&*text);
            if !is_value && (is_unit && !is_letter || !columns.is_empty()) {
                self.mentions.push(Mention { line, text, columns, is_general, is_announced });
            }
            if is_unit {
                (clause.key, clause.names) = (None, Vec::new());
            }
        }
    }

    /// The words at `at` that could be a unit, how many they are, and whether they are announced as one.
    fn unit_at(&self, words: &[&str], at: usize, clause: &Clause) -> Option<(String, usize, bool)> {
        let (word, before) = (words[at], at.checked_sub(1).map_or("", |at| words[at]));
        if let Some(inside) = word.strip_prefix(['(', '[']).and_then(|rest| rest.strip_suffix([')', ']'])) {
            return Some((unlabel(inside).to_owned(), 1, word.starts_with('[') && !clause.names.is_empty()));
        }
        let label = words[..at].iter().rev().find(|word| !is_separator(word) && !["of", "are", "is"].contains(word));
        let is_announced = label.is_some_and(|label| is_units(label));
        let is_defined =
            is_separator(before) && clause.key.is_some() && label.is_some_and(|it| self.column(it) == clause.key);
        let follows_in = before.eq_ignore_ascii_case("in") && word != "a";
        let is_name =
            self.column(word).is_some() && clause.lists_units && clause.names.is_empty() && clause.key.is_none();
        if let Some(unit) = self.bare_unit(words, at, clause).filter(|_| !is_announced && !is_name) {
            return Some((unit.to_owned(), 1, false));
        }
        if !(is_announced || is_defined || follows_in || clause.lists_units)
            || is_name
            || is_separator(word)
            || ["in", "of", ",", ";"].contains(&word)
        {
            return None;
        }
        let phrase: Vec<_> = words[at..]
            .iter()
            .copied()
            .take_while(|word| !is_separator(word) && ![",", ";", "and"].contains(word))
            .collect();
        let text = |length: usize| phrase[..length].join(" ").trim_end_matches('.').to_owned();
        // After a colon, words that only start with a unit are a description: `d: day of the year`.
        let lengths = (1..=phrase.len().min(5))
            .rev()
            .filter(|&length| !is_defined || clause.lists_units || length == phrase.len());
        let is_product = |length: usize| {
            !phrase[1..length].iter().any(|word| ["in", "a"].contains(word) || self.column(word).is_some())
        };
        match lengths.filter(|&length| is_product(length)).find(|&length| self.is_unit(&text(length))) {
            Some(length) => Some((text(length), length, is_announced)),
            None => (phrase.len() == 1 && self.column(word).is_none()).then(|| (text(1), 1, is_announced)),
        }
    }

    /// A unit that ends a clause right after a name, or a description after a comma: `x km`, `x: distance, km`.
    fn bare_unit<'w>(&self, words: &[&'w str], at: usize, clause: &Clause) -> Option<&'w str> {
        let (word, before) = (words[at].trim_end_matches('.'), words[at.checked_sub(1)?]);
        let follows =
            !clause.names.is_empty() && self.column(before).is_some() || clause.key.is_some() && before == ",";
        let ends = words.get(at + 1).is_none_or(|next| [",", ";"].contains(next) || self.column(next).is_some());
        let is_other = LETTERS.contains(&word) || ["in", "min"].contains(&word) || self.column(word).is_some();
        (follows && ends && !is_other && self.is_unit(word)).then_some(word)
    }

    /// Takes note of a name, which may be several words, and gives the number of words passed.
    fn pass_word(&self, words: &[&str], at: usize, clause: &mut Clause) -> usize {
        let is_plain =
            |length: &usize| words[at..at + length].iter().all(|word| word.starts_with(char::is_alphanumeric));
        let lengths = (1..=(words.len() - at).min(3)).rev().filter(is_plain);
        let found = lengths.filter_map(|length| Some((length, self.column(&words[at..at + length].join(" "))?))).next();
        let Some((length, column)) = found else {
            let word = words[at];
            clause.lists_units |=
                is_units(word) && words[..at].iter().all(|word| !word.starts_with(char::is_alphabetic));
            if !(is_units(word)
                || is_separator(word)
                || word == "in"
                || word == "of" && at > 0 && is_units(words[at - 1])
                || FILLERS.contains(&word))
            {
                clause.names.clear();
            }
            return 1;
        };
        let next = words.get(at + length).copied().unwrap_or_default();
        let starts_clause = at == 0 || !words[at - 1].starts_with(char::is_alphabetic);
        if is_separator(next)
            && starts_clause
            && clause.names.is_empty()
            && (clause.key.is_none() || !is_separator(words[at - 1]))
        {
            clause.key = Some(column);
        }
        clause.names.push(column);
        length
    }

    fn column(&self, name: &str) -> Option<usize> {
        let loose = loosen(name);
        let singular = || self.columns.get(loose.strip_suffix('s').filter(|stem| stem.len() > 2)?);
        self.columns
            .get(name)
            .or_else(|| self.columns.get(&loose).filter(|_| loose.len() > 2))
            .or_else(singular)
            .copied()
    }
}

/// What the words so far in a line speak of.
struct Clause {
    /// The column that the line describes: `T2m: 2-m air temperature (degC)`.
    key: Option<usize>,
    /// The columns that were named just now.
    names: Vec<usize>,
    /// Whether any word may be a unit: `Units: s, km`.
    lists_units: bool,
}

/// Whether the words after a unit are a value in it. After a comma, they may be the next clause.
fn gives_value(words: &[&str]) -> bool {
    let marks = words.iter().take_while(|word| is_separator(word) || [",", ";"].contains(word)).count();
    let is_number = |word: &&str| word.trim_start_matches('-').starts_with(|letter: char| letter.is_ascii_digit());
    let is_clause = marks > 0
        && !is_separator(words[0])
        && words.get(marks + 1).is_some_and(|next| next.starts_with(char::is_alphabetic));
    words.get(marks).is_some_and(is_number) && !is_clause
}

fn is_units(word: &str) -> bool {
    word.eq_ignore_ascii_case("unit") || word.eq_ignore_ascii_case("units")
}

fn is_separator(word: &str) -> bool {
    [":", "=", "-", "\t"].contains(&word)
}

fn is_angle(unit: &str) -> bool {
    ["deg", "rad", "°"].iter().any(|start| unit.to_lowercase().starts_with(start))
}

/// A line's words, brackets and marks. A wide space is a tab, and a bracket before a colon stays with its word.
fn words(line: &str) -> Vec<&str> {
    let (bytes, mut words, mut start, mut at) = (line.as_bytes(), Vec::new(), 0, 0);
    while at < bytes.len() {
        let bracket = matches!(bytes[at], b'(' | b'[').then(|| bracket_length(&bytes[at..])).flatten();
        let (length, word) = match (bytes[at], bracket) {
            (_, Some(length))
                if at > start && (b"/*^".contains(&bytes[at - 1]) || bytes.get(at + length) == Some(&b':')) =>
            {
                at += length;
                continue;
            }
            (_, Some(length)) => (length, &line[at..at + length]),
            (b':' | b'=' | b',' | b';', _) => (1, &line[at..=at]),
            (b' ' | b'\t', _) => {
                let length = bytes[at..].iter().take_while(|byte| b" \t".contains(byte)).count();
                (length, if &line[at..at + length] == " " { "" } else { "\t" })
            }
            _ => {
                at += 1;
                continue;
            }
        };
        words.extend([&line[start..at], word].into_iter().filter(|word| !word.is_empty()));
        at += length;
        start = at;
    }
    words.extend(Some(&line[start..]).filter(|word| !word.is_empty()));
    words
}
