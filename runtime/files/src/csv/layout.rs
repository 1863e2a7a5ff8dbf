//! Finds a file's header, its delimiter and its first row together.
//!
//! Every line near the start is tried as the header, under every delimiter. The best [`Score`] wins. A header must line
//! up with its rows; where one does not and its words do not show why, it is refused and never shifted.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use lusine_compiler::program::Type;

use super::headings::{as_written, listed, refitted};
use super::lines::{Line, Lines};
use super::numbers::{is_gap, is_number};
use super::records::{Delimiter, Mark};
use super::unit_rows::{UnitRows, is_kinds};
use crate::names::{Likeness, Match, Names};
use crate::target::Leaf;

/// Words that show a line of spaces to be a sentence.
const PROSE: [&str; 9] = ["of", "the", "and", "vs", "vs.", "versus", "with", "for", "in"];

pub(super) struct Layout<'l, 't> {
    pub header: &'l Line<'t>,
    pub header_delimiter: Delimiter,
    pub headings: Vec<String>,
    pub matches: Vec<Option<Match>>,
    /// That of the rows.
    pub delimiter: Delimiter,
    /// Where the rows start.
    pub body: Mark,
    /// The first of them, if it does not line up with the header.
    pub misfit: Option<&'l Line<'t>>,
    pub score: Score,
}

/// What speaks for a header, the weightiest first.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) struct Score {
    /// It lines up with rows that have numbers where its fields need them.
    pub is_proven: bool,
    is_possible: bool,
    named: usize,
    is_wide: bool,
    is_delimited: bool,
    exactly_named: usize,
    is_all_named: bool,
}

impl<'l, 't> Layout<'l, 't> {
    pub fn find(lines: &'l Lines<'t>, names: &Names) -> Option<Self> {
        let mut candidates = Vec::new();
        for delimiter in Delimiter::ALL.into_iter().filter(|delimiter| *delimiter != Delimiter::Spaces(2)) {
            let could_name =
                |line: &&Line| line.fields.iter().filter(|field| is_number(field)).count() < line.fields.len();
            let mut rows_seen = 0;
            for line in lines.under(delimiter).iter().filter(could_name) {
                let layout = Self::under_line(lines, names, line, delimiter);
                // A row of a table that has proved itself is no header.
                rows_seen += usize::from(
                    rows_seen > 0 && line.has_number() || layout.as_ref().is_some_and(|it| it.score.is_proven),
                );
                candidates.extend(layout);
                if rows_seen > 50 {
                    break;
                }
            }
        }
        if let Some((headings, last)) = listed(lines.under(Delimiter::Spaces(1)), names) {
            candidates.extend(Self::over_any_rows(lines, names, last, Delimiter::Spaces(1), &headings));
        }
        candidates.into_iter().reduce(|best, next| if next.beats(&best, lines) { next } else { best })
    }

    /// Of two that are as good, the later is the header if the other is a comment or a title just above it.
    fn beats(&self, best: &Self, lines: &Lines) -> bool {
        let first_row = || lines.after(best.header_delimiter, best.body).iter().find(|line| !line.is_comment);
        let is_next = || first_row().is_none_or(|row| self.header.start.offset <= row.start.offset);
        let is_later =
            self.header.start.offset > best.header.start.offset && self.header_delimiter == best.header_delimiter;
        let is_clause = |heading: &String| heading.starts_with(char::is_lowercase) && heading.contains(' ');
        let is_title = best.score.exactly_named < best.score.named || best.headings.iter().any(is_clause);
        let leaves = |layout: &Self| BTreeSet::from_iter(layout.matches.iter().flatten().map(Match::leaf));
        let is_restated =
            || is_title && !best.score.is_all_named && leaves(self) == leaves(best) && !self.header.has_number();
        self.score > best.score
            || self.score == best.score && is_later && (best.header.is_comment || is_restated()) && is_next()
    }

    fn under_line(lines: &'l Lines<'t>, names: &Names, line: &'l Line<'t>, delimiter: Delimiter) -> Option<Self> {
        let headings = as_written(line, delimiter, names);
        if delimiter.is_spaced() && (headings.len() < 2 || is_delimited(lines, line)) {
            return None;
        }
        let as_it_is = Self::new(lines, names, line, delimiter, headings.clone(), delimiter);
        let rows = lines.rows(delimiter, line.end);
        let is_lined_up = rows.first().is_none_or(|row| lines_up(&headings, row, delimiter));
        if as_it_is.as_ref().map_or(is_lined_up, |layout| layout.score.is_proven) {
            return as_it_is;
        }
        let is_loose = delimiter.is_spaced() || headings != line.fields || delimiter == Delimiter::Byte(b'|');
        let refitted =
            || Self::new(lines, names, line, delimiter, refitted(line, &headings, &rows, delimiter, names)?, delimiter);
        let other = (is_loose && as_it_is.is_some() || line.is_comment)
            .then(|| Self::over_any_rows(lines, names, line, delimiter, &headings));
        other.flatten().or_else(|| refitted().filter(|it| !is_lined_up && it.misfit.is_none())).or(as_it_is)
    }

    /// A header in a comment, or one of spaces or bars, need not have the delimiter of its rows.
    fn over_any_rows(
        lines: &'l Lines<'t>,
        names: &Names,
        line: &'l Line<'t>,
        own: Delimiter,
        headings: &[String],
    ) -> Option<Self> {
        let headings: Vec<_> = headings.iter().filter(|heading| !heading.is_empty()).cloned().collect();
        let over = |delimiter| {
            let rows = lines.rows(delimiter, line.end);
            let width = rows.first().map(|row| row.fields.len()).filter(|width| *width > 1)?;
            let headings = match width.cmp(&headings.len()) {
                Ordering::Equal => headings.clone(),
                Ordering::Less => refitted(line, &headings, &rows, own, names)?,
                Ordering::Greater => return None,
            };
            Self::new(lines, names, line, own, headings, delimiter).filter(|layout| layout.score.is_proven)
        };
        Delimiter::ALL.into_iter().find_map(over)
    }

    fn new(
        lines: &'l Lines<'t>,
        names: &Names,
        header: &'l Line<'t>,
        header_delimiter: Delimiter,
        headings: Vec<String>,
        delimiter: Delimiter,
    ) -> Option<Self> {
        let matches = Some(names.resolve(&headings)).filter(|matches| matches.iter().any(Option::is_some))?;
        let (body, misfit, score) = (header.end, None, Score::default());
        let mut layout = Self { header, header_delimiter, headings, matches, delimiter, body, misfit, score };
        layout.pass_subheadings(lines, names);
        let rows: Vec<_> = lines.after(delimiter, layout.body).iter().filter(|line| !line.is_comment).take(5).collect();
        if !rows.iter().any(|row| lines_up(&layout.headings, row, delimiter)) && layout.could_be_shifted(&rows) {
            layout.misfit = rows.first().copied();
        }
        layout.score = layout.score(&rows, names);
        layout.is_plausible(&rows).then_some(layout)
    }

    /// Moves the start of the rows past rules, units and types.
    fn pass_subheadings(&mut self, lines: &Lines, names: &Names) {
        let mut has_units = false;
        for line in lines.after(self.header_delimiter, self.body).iter().filter(|line| !line.is_comment) {
            let is_units = !has_units && UnitRows { layout: self, names }.is_below(line);
            let has_numbers = self.numbers(names).next().is_some();
            if !(is_units || line.is_rule() && (has_numbers || line.fields.len() > 2) || has_numbers && is_kinds(line))
            {
                break;
            }
            (has_units, self.body) = (has_units || is_units, line.end);
        }
    }

    /// The columns that give numbers.
    pub fn numbers<'n>(&self, names: &Names<'n>) -> impl Iterator<Item = (usize, &'n Leaf)> {
        let leaves =
            self.matches.iter().enumerate().filter_map(|(position, found)| Some((position, names.leaf(found)?)));
        leaves.filter(|(_, leaf)| matches!(leaf.scalar, Type::Float(_) | Type::Double(_) | Type::Integer))
    }

    /// Between delimiters, rows may leave off their last fields, unless the header seems to have too many at its start.
    fn could_be_shifted(&self, rows: &[&Line]) -> bool {
        let before_last = self.matches.iter().rposition(Option::is_some).unwrap_or(0);
        let starts_with_words = self.matches[0].is_none() && self.headings[0].contains([' ', ':']);
        let is_doubtful = starts_with_words || self.headings[..before_last].iter().skip(1).any(String::is_empty);
        self.delimiter.is_spaced() || is_doubtful && rows.iter().all(|row| row.fields.len() < self.headings.len())
    }

    fn score(&self, rows: &[&Line], names: &Names) -> Score {
        let is_wrong = |field: &String| !is_number(field) && !is_gap(field) && !field.is_empty();
        let is_contradicted =
            rows.first().is_some_and(|row| self.numbers(names).any(|(at, _)| row.fields.get(at).is_some_and(is_wrong)));
        let has_number =
            |row: &&Line| self.numbers(names).any(|(at, _)| row.fields.get(at).is_some_and(|it| is_number(it)));
        let is_lined_up = rows.first().is_some_and(|row| lines_up(&self.headings, row, self.delimiter));
        let matches = || self.matches.iter().flatten();
        Score {
            is_proven: is_lined_up && !is_contradicted && rows.iter().any(has_number),
            is_possible: self.misfit.is_none()
                && !(self.header.is_comment && (is_contradicted || !is_lined_up && !rows.is_empty())),
            named: matches().count(),
            is_wide: self.headings.len() > 1,
            is_delimited: !self.header_delimiter.is_spaced(),
            exactly_named: matches().filter(|found| found.likeness == Likeness::Exact).count(),
            is_all_named: matches().count() == self.headings.len(),
        }
    }

    /// Spaces would find a header in any title that mentions a field.
    fn is_plausible(&self, rows: &[&Line]) -> bool {
        let is_prose = |(heading, found): (&String, &Option<Match>)| found.is_none() && PROSE.contains(&&**heading);
        let prose = self.headings.iter().zip(&self.matches).filter(|&pair| is_prose(pair)).count();
        let is_mostly_named = self.score.named >= 2 && self.score.named * 2 > self.headings.len();
        let is_table = self.headings.len() > 2
            && rows.iter().all(|row| row.fields.len() == self.headings.len() && row.has_number());
        let is_borne_out = self.score.is_proven || self.misfit.is_some() || is_table;
        !self.header_delimiter.is_spaced() || prose == 0 && (is_mostly_named || is_borne_out)
    }
}

/// Between delimiters, empty fields at the end of a line do not count.
fn lines_up(headings: &[String], row: &Line, delimiter: Delimiter) -> bool {
    let filled = |fields: &[String]| fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
    match delimiter {
        Delimiter::Spaces(_) => row.fields.len() == headings.len(),
        Delimiter::Byte(_) => filled(&row.fields) <= headings.len() && filled(headings) <= row.fields.len(),
    }
}

/// Whether some delimiter cuts a line and the rows below it alike, so that its spaces are only spaces.
fn is_delimited(lines: &Lines, line: &Line) -> bool {
    Delimiter::ALL.into_iter().filter(|delimiter| !delimiter.is_spaced()).any(|delimiter| {
        let fields = lines.after(delimiter, line.start).first().map_or(0, |line| line.fields.len());
        fields > 1 && lines.rows(delimiter, line.end).first().is_none_or(|row| row.fields.len() == fields)
    })
}
