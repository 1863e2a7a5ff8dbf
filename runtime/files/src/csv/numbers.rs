//! Numbers with a decimal comma or with their thousands marked. Where a file leaves a doubt, nothing is guessed.

use std::borrow::Cow;

/// What marks thousands and never decimals.
const GAPS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What the numbers that can be read only one way say of a file.
#[derive(Clone, Copy, Default)]
pub(super) struct Habits {
    decimal_point: bool,
    decimal_comma: bool,
    marks_thousands: bool,
}

/// The digits and marks that a field starts with.
struct Spelling<'a> {
    is_negative: bool,
    digits: &'a str,
    /// An exponent or a unit.
    rest: &'a str,
}

enum Reading {
    /// It has neither a point nor a comma.
    Whole,
    /// With this decimal mark, which need not occur in it.
    Sure { decimal: char, marks_thousands: bool },
    /// Its one mark could be either: `1,234`.
    Either(char),
}

impl Habits {
    pub fn note(&mut self, field: &str) {
        if let Some(Reading::Sure { decimal, marks_thousands }) = Spelling::of(field).reading() {
            self.decimal_point |= decimal == '.';
            self.decimal_comma |= decimal == ',';
            self.marks_thousands |= marks_thousands;
        }
    }

    /// The decimal mark under which to read a number whose one `mark` could be either.
    fn settle(self, mark: char, delimiter: u8, is_integer: bool) -> Option<char> {
        let usual = if delimiter == b';' { ',' } else { '.' };
        let shown = match (self.decimal_point, self.decimal_comma) {
            (true, true) => return None,
            (false, false) => return (mark == usual).then_some(mark),
            (is_point, _) => {
                if is_point {
                    '.'
                } else {
                    ','
                }
            }
        };
        // A comma among commas was quoted by a spreadsheet. Any other stray mark may be a slip of the hand.
        (shown == mark || self.marks_thousands || is_integer || mark == char::from(delimiter)).then_some(shown)
    }
}

/// Whether a field is one of the ways to write that a value is missing.
pub(crate) fn is_gap(field: &str) -> bool {
    const GAPS: [&str; 15] =
        ["NA", "n/a", "#N/A", "<NA>", "n.a.", "null", "none", "missing", "-", "--", "---", "–", "—", "?", "."];
    GAPS.iter().any(|gap| field.eq_ignore_ascii_case(gap))
}

/// Whether a field is one number, however it is spelt, with or without a unit after it.
pub(super) fn is_number(field: &str) -> bool {
    let has_second = |rest: &str| {
        let mut words = rest.split([' ', '\t', ',', ';', '|']).skip(1);
        words.any(|word| {
            word.trim_start_matches(['-', '+', '.']).starts_with(|it: char| it.is_ascii_digit())
                && !word.starts_with("1/")
        })
    };
    field.parse::<f64>().is_ok() || {
        let spelling = Spelling::of(field);
        let has_digit = spelling.digits.contains(|letter: char| letter.is_ascii_digit());
        let is_unit_next =
            !spelling.rest.starts_with(['/', '-', ':', '^']) && !spelling.rest.contains(['\t', ',', ';', '|']);
        has_digit && spelling.reading().is_some() && is_unit_next && !has_second(spelling.rest)
    }
}

/// The value of a field that needs no respelling, as nearly all do.
pub(super) fn plain(field: &str, delimiter: u8, habits: impl FnOnce() -> Habits) -> Option<f64> {
    let number = field.parse().ok().filter(|number: &f64| number.is_finite())?;
    let could_mark_thousands = field.as_bytes().iter().nth_back(3) == Some(&b'.');
    (!could_mark_thousands || habits().settle('.', delimiter, false) == Some('.')).then_some(number)
}

/// A field as lusine writes numbers. One that is no number comes back as it is, for its reader to refuse.
pub(super) fn respell(
    field: &str,
    delimiter: u8,
    is_integer: bool,
    habits: impl FnOnce() -> Habits,
) -> Result<Cow<'_, str>, String> {
    let spelling = Spelling::of(field);
    // Fortran's exponent.
    if spelling.rest.strip_prefix(['D', 'd']).is_some_and(|exponent| exponent.parse::<i16>().is_ok()) {
        return Ok(field.replacen(['D', 'd'], "e", 1).into());
    }
    let decimal = match spelling.reading() {
        None => return Ok(field.into()),
        Some(Reading::Whole) => '.',
        Some(Reading::Sure { decimal, .. }) => decimal,
        Some(Reading::Either(mark)) => habits().settle(mark, delimiter, is_integer).ok_or_else(|| {
            let (whole, fraction) =
                (field.replacen(mark, "", 1), field.replacen(spelling.digits, &format!("{}0", spelling.digits), 1));
            format!(
                "`{field}` is ambiguous, since `{mark}` may mark decimals or thousands; write `{fraction}` or `{whole}`"
            )
        })?,
    };
    if decimal == '.' && field.bytes().all(|byte| byte.is_ascii() && !b",' ".contains(&byte)) {
        return Ok(field.into());
    }
    let kept = spelling.digits.chars().filter(|&letter| letter.is_ascii_digit() || letter == decimal);
    let digits: String = kept.map(|letter| if letter == decimal { '.' } else { letter }).collect();
    Ok(format!("{}{digits}{}", if spelling.is_negative { "-" } else { "" }, spelling.rest.replace('−', "-")).into())
}

impl<'a> Spelling<'a> {
    fn of(field: &'a str) -> Self {
        let unsigned = field.strip_prefix(['-', '−', '+']).unwrap_or(field);
        let is_part = |letter: char| letter.is_ascii_digit() || matches!(letter, '.' | ',') || GAPS.contains(&letter);
        let digits =
            unsigned[..unsigned.find(|letter| !is_part(letter)).unwrap_or(unsigned.len())].trim_end_matches(GAPS);
        Self { is_negative: field.starts_with(['-', '−']), digits, rest: &unsigned[digits.len()..] }
    }

    fn reading(&self) -> Option<Reading> {
        let is_plain = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
        let Some(last) = self.digits.rfind(['.', ',']) else {
            return (is_plain(self.digits) || is_grouped(self.digits, &GAPS)).then_some(Reading::Whole);
        };
        let (whole, fraction) = (&self.digits[..last], &self.digits[last + 1..]);
        let (mark, other) = if self.digits[last..].starts_with('.') { ('.', ',') } else { (',', '.') };
        let sure = |decimal, marks_thousands| Some(Reading::Sure { decimal, marks_thousands });
        if is_plain(whole) && is_plain(fraction) {
            let could_be_whole = is_grouped(self.digits, &[mark]) && !self.rest.starts_with(['e', 'E']);
            if could_be_whole { Some(Reading::Either(mark)) } else { sure(mark, false) }
        } else if is_grouped(self.digits, &[mark]) {
            sure(other, true)
        } else if is_plain(fraction) && (is_grouped(whole, &[other]) || is_grouped(whole, &GAPS)) {
            sure(mark, whole.contains(other))
        } else {
            None
        }
    }
}

/// Whether `marks` cut digits into threes, after a first group that does not start with zero.
fn is_grouped(digits: &str, marks: &[char]) -> bool {
    let fits = |(position, group): (usize, &str)| {
        let length = if position == 0 { 1..=3 } else { 3..=3 };
        length.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    !digits.starts_with('0') && digits.split(marks).enumerate().all(fits)
}
