//! Finds the field that a column's heading names, however people have spelt it.

use std::collections::HashMap;

use crate::target::Leaf;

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
        Self { name, unit: Some(text[open + 1..close].trim().to_owned()) }
    }
}

/// What a name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Named {
    /// The leaf at this position.
    Leaf(usize),
    /// A vector, a matrix or a matrix's row, with its number of elements or rows.
    List(usize),
    /// Several fields that differ only in case or punctuation.
    Several,
}

pub(crate) struct Names {
    exact: HashMap<String, Named>,
    loose: HashMap<String, Named>,
}

impl Names {
    pub fn new(leaves: &[Leaf]) -> Self {
        let mut exact = HashMap::new();
        for (position, leaf) in leaves.iter().enumerate() {
            let mut indexed = leaf.field.clone();
            for &index in &leaf.indices {
                exact.insert(indexed.clone(), Named::List(index as usize + 1));
                indexed += &format!("[{index}]");
            }
            exact.extend([indexed, leaf.name.clone()].map(|name| (name, Named::Leaf(position))));
        }
        let mut loose = HashMap::new();
        for (name, &named) in &exact {
            loose.entry(loosen(name)).and_modify(|taken| *taken = Named::Several).or_insert(named);
        }
        Self { exact, loose }
    }

    pub fn find(&self, name: &str) -> Option<Named> {
        self.exact.get(name).or_else(|| self.loose.get(&loosen(name))).copied()
    }
}

/// Without case, spaces or punctuation. The closing bracket stays, to keep `v[1]` and `v1` apart.
fn loosen(name: &str) -> String {
    name.chars().filter(|&letter| letter.is_alphanumeric() || letter == ']').flat_map(char::to_lowercase).collect()
}
