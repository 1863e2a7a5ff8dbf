//! A column's heading, as a name and a unit.

/// A heading taken apart: `Position X (km)` is `Position X` and `km`.
pub(crate) struct Heading {
    pub name: String,
    pub unit: Option<String>,
}

impl Heading {
    /// The last bracket is the unit, unless it is an index: digits in square brackets, with no space before them.
    pub fn parse(text: &str) -> Self {
        let text = &text.trim().replace('（', "(").replace('）', ")").replace('［', "[").replace('］', "]");
        let (mut depth, mut opened, mut bracket) = (0_u32, 0, None);
        for (at, letter) in text.char_indices() {
            match letter {
                '(' | '[' => (opened, depth) = (if depth == 0 { at } else { opened }, depth + 1),
                ')' | ']' if depth > 0 => {
                    depth -= 1;
                    let is_attached = letter == ']' && !text[..opened].ends_with(char::is_whitespace);
                    if depth == 0 && !(is_attached && text[opened + 1..at].parse::<u32>().is_ok()) {
                        bracket = Some((opened, at));
                    }
                }
                _ => {}
            }
        }
        let Some((open, close)) = bracket else { return Self { name: text.to_owned(), unit: None } };
        let name = format!("{}{}", text[..open].trim_end(), &text[close + 1..]);
        Self { name, unit: Some(unlabel(&text[open + 1..close]).to_owned()) }
    }
}

/// What a bracket holds, without the words that announce a unit: `unit="Pa"`, `in km`.
pub(crate) fn unlabel(inside: &str) -> &str {
    let is_label = |word: &str| ["unit", "units"].contains(&&*word.trim().to_lowercase());
    let inside = inside.trim();
    let after_label = inside.split_once(['=', ':']).filter(|(label, _)| is_label(label)).map(|(_, unit)| unit);
    // `in s-1` is inches a second.
    let after_in = || inside.strip_prefix("in ").filter(|rest| !rest.contains('-') && !rest.starts_with('/'));
    after_label.or_else(after_in).unwrap_or(inside).trim().trim_matches(['"', '\''])
}
