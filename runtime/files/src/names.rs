//! Finds the field that a column's heading names, however people have spelt it.

use std::collections::HashMap;
use std::ops::Range;

use lusine_compiler::program::Type;
use lusine_compiler::units::{Case, read_typed_unit};

use crate::heading::Heading;
use crate::target::{Leaf, Target};

const AXES: [&str; 3] = ["x", "y", "z"];
/// How the names of vectors that hold a place start.
const PLACES: [&str; 5] = ["pos", "point", "coord", "loc", "cent"];
/// The letters that stand for vectors in `vx`, `fy` and `az`, with how those vectors' names start.
const SYMBOLS: [(&str, &str); 3] = [("v", "vel"), ("f", "force"), ("a", "acc")];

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

/// How closely a heading names its field. Of several that name one field, only the closest count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Exact,
    /// But for case and punctuation.
    Loose,
    /// By a custom, which the user is told of: `U:0`, `vx`, `mass_kg`.
    Customary,
}

#[derive(Clone)]
pub(crate) struct Match {
    pub named: Named,
    pub likeness: Likeness,
    /// The unit in the heading.
    pub unit: Option<String>,
}

impl Match {
    pub fn leaf(&self) -> Option<usize> {
        if let Named::Leaf(leaf) = self.named { Some(leaf) } else { None }
    }
}

pub(crate) struct Names<'a> {
    pub target: &'a Target,
    exact: HashMap<String, Named>,
    loose: HashMap<String, Named>,
    /// The leaves of each vector, and its loosened name.
    vectors: Vec<(Range<usize>, String)>,
}

impl<'a> Names<'a> {
    pub fn new(target: &'a Target) -> Self {
        let (mut exact, mut vectors) = (HashMap::new(), Vec::<(Range<usize>, _)>::new());
        for (position, leaf) in target.leaves.iter().enumerate() {
            let mut indexed = leaf.field.clone();
            for &index in &leaf.indices {
                exact.insert(indexed.clone(), Named::List(index as usize + 1));
                indexed += &format!("[{index}]");
            }
            exact.extend([indexed, leaf.name.clone()].map(|name| (name, Named::Leaf(position))));
            match (&leaf.indices[..], vectors.last_mut()) {
                ([0], _) => vectors.push((position..position + 1, loosen(&leaf.field))),
                ([_], Some((leaves, _))) => leaves.end += 1,
                _ => {}
            }
        }
        let mut loose = HashMap::new();
        for (name, &named) in &exact {
            loose.entry(loosen(name)).and_modify(|taken| *taken = Named::Several).or_insert(named);
        }
        Self { target, exact, loose, vectors }
    }

    /// What each heading of a header names.
    pub fn resolve(&self, headings: &[impl AsRef<str>]) -> Vec<Option<Match>> {
        let mut matches: Vec<_> = headings.iter().map(|heading| self.find(heading.as_ref())).collect();
        let mut closest = HashMap::new();
        for (position, found) in matches.iter().enumerate() {
            let Some((leaf, likeness)) = found.as_ref().and_then(|it| Some((it.leaf()?, it.likeness))) else {
                continue;
            };
            let best = closest.entry(leaf).or_insert((likeness, position));
            *best = (*best).min((likeness, position));
        }
        for (position, found) in matches.iter_mut().enumerate() {
            found.take_if(|it| {
                let best = it.leaf().map(|leaf| closest[&leaf]);
                best.is_some_and(|best| {
                    best.0 < it.likeness || it.likeness == Likeness::Customary && best.1 != position
                })
            });
        }
        let missing = self.vectors.iter().filter(|(leaves, _)| leaves.clone().all(|leaf| !closest.contains_key(&leaf)));
        self.gather_vectors(missing.collect(), headings, &mut matches);
        matches
    }

    /// What a heading names, whatever stands beside it.
    pub fn find(&self, heading: &str) -> Option<Match> {
        let Heading { name, unit } = Heading::parse(heading);
        if let Some((named, likeness)) = self.look_up(&name) {
            let sign = name.strip_suffix(['%', '°']).map(|rest| name[rest.len()..].to_owned());
            return Some(Match { named, likeness, unit: unit.or(sign.filter(|_| self.float(named).is_some())) });
        }
        let (named, unit) = match unit {
            // The bracket is a part of the name: `G(h)`.
            Some(_) => (self.look_up(heading)?.0, None),
            None => self.split_unit(&name).map(|(named, unit)| (named, Some(unit.to_owned())))?,
        };
        Some(Match { named, likeness: Likeness::Customary, unit })
    }

    /// Whether a heading names a float that could be in `unit`.
    pub fn fits(&self, heading: &str, unit: &str) -> bool {
        let leaf = self.find(heading).and_then(|found| self.float(found.named));
        leaf.is_some_and(|leaf| crate::unit::read(&self.target.program, leaf, unit, Case::Kept).is_ok())
    }

    /// The leaf that a match is, if it is one.
    pub fn leaf(&self, found: &Option<Match>) -> Option<&'a Leaf> {
        Some(&self.target.leaves[found.as_ref()?.leaf()?])
    }

    fn look_up(&self, name: &str) -> Option<(Named, Likeness)> {
        let exact = self.exact.get(name).map(|&named| (named, Likeness::Exact));
        exact.or_else(|| self.loose.get(&loosen(name)).map(|&named| (named, Likeness::Loose)))
    }

    fn float(&self, named: Named) -> Option<&'a Leaf> {
        let Named::Leaf(leaf) = named else { return None };
        Some(&self.target.leaves[leaf]).filter(|leaf| matches!(leaf.scalar, Type::Float(_) | Type::Double(_)))
    }

    /// A name and then a unit that fits it, with no bracket: `t/s`, `depth in km`, `mass_kg`.
    fn split_unit<'h>(&self, heading: &'h str) -> Option<(Named, &'h str)> {
        heading.match_indices(['/', ',', ' ', '_', '{', '<']).take(8).find_map(|(at, mark)| {
            let (named, _) = self.look_up(&heading[..at])?;
            let declared = &self.float(named).filter(|leaf| !leaf.unit.name.is_empty())?.unit;
            let rest = heading[at + 1..].trim_start_matches([' ', '/']).trim_end_matches(['}', '>']);
            let written = rest.strip_prefix("in ").unwrap_or(rest);
            // `t_min` is a least value, and `t_a` and `t_d` have subscripts.
            let is_word =
                matches!(mark, "_" | " ") && ["", "-", "1", "min", "a", "d", "y", "t", "u", "in"].contains(&rest);
            let unit = read_typed_unit(&self.target.program, written, declared, Case::Kept).ok()?;
            (!is_word && unit.dimension == declared.dimension).then_some((named, written))
        })
    }

    /// Gives each vector that no heading names the columns that are its parts by custom, if all of them are there.
    fn gather_vectors(
        &self,
        mut missing: Vec<&(Range<usize>, String)>,
        headings: &[impl AsRef<str>],
        matches: &mut [Option<Match>],
    ) {
        let spare = (0..headings.len()).rev().filter(|&at| matches[at].is_none() && !missing.is_empty());
        let spare: HashMap<_, _> = spare.map(|at| (loosen(&Heading::parse(headings[at].as_ref()).name), at)).collect();
        let mut take = |leaves: &Range<usize>, name: &dyn Fn(usize) -> String| {
            let positions: Option<Vec<_>> = (0..leaves.len()).map(|part| spare.get(&name(part)).copied()).collect();
            for (&at, leaf) in positions.iter().flatten().zip(leaves.clone()) {
                let unit = Heading::parse(headings[at].as_ref()).unit;
                matches[at] = Some(Match { named: Named::Leaf(leaf), likeness: Likeness::Customary, unit });
            }
            positions.is_some()
        };
        let axis = |part: usize| AXES.get(part).copied().unwrap_or("?");
        missing.retain(|(leaves, name)| {
            let first = usize::from(!spare.contains_key(&format!("{name}0")));
            let symbol = SYMBOLS.iter().find(|(_, start)| name.starts_with(start));
            !take(leaves, &|part| format!("{name}{}", first + part))
                && !symbol.is_some_and(|(symbol, _)| take(leaves, &|part| format!("{symbol}{}", axis(part))))
        });
        missing.retain(|(leaves, _)| {
            leaves.len() == headings.len() || self.could_be_place(&self.target.leaves[leaves.start])
        });
        if missing.len() > 1 {
            missing.retain(|(_, name)| PLACES.iter().any(|start| name.starts_with(start)));
        }
        if let [(leaves, _)] = missing[..] {
            take(leaves, &|part| axis(part).to_owned());
        }
    }

    /// Whether `x` and `y` could be a vector's parts. Beside a lattice's cells, they are its coordinates.
    fn could_be_place(&self, leaf: &Leaf) -> bool {
        let is_length = matches!(&leaf.unit.dimension[..], [(base, 1, 1)] if base == "m");
        self.target.sides().is_empty() && (is_length || leaf.unit.name.is_empty())
    }
}

/// Without case, spaces or punctuation. The closing bracket stays, to keep `v[1]` and `v1` apart.
pub(crate) fn loosen(name: &str) -> String {
    name.chars().filter(|&letter| letter.is_alphanumeric() || letter == ']').flat_map(char::to_lowercase).collect()
}
