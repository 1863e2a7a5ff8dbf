//! The scalars that a value is made of. [`Program::visit_leaves`] is the one place that takes a type apart.

use super::{Program, Type};

/// One scalar in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub ty: Type,
    /// Where it starts among the value's words.
    pub offset: u32,
    /// How many words it takes.
    pub width: u32,
}

impl Leaf {
    /// Its words, among those of the whole value.
    pub fn of<T>(self, words: &[T]) -> &[T] {
        &words[self.offset as usize..][..self.width as usize]
    }
}

/// A step from a value toward one of its leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branch<'p> {
    Field(&'p str),
    /// Of a vector, with its length.
    Element {
        index: u32,
        length: u32,
    },
    /// A row of a matrix, or an element of one of those.
    Index(u32),
}

impl Program {
    /// Calls `visit` on each leaf of `ty` in the order of its words, with the way to it.
    pub fn visit_leaves<'p>(&'p self, ty: Type, visit: &mut impl FnMut(Leaf, &[Branch<'p>])) {
        self.descend(ty, 0, &mut Vec::new(), visit);
    }

    fn descend<'p>(
        &'p self,
        ty: Type,
        offset: u32,
        path: &mut Vec<Branch<'p>>,
        visit: &mut impl FnMut(Leaf, &[Branch<'p>]),
    ) {
        let mut part = |branches: &[Branch<'p>], ty: Type, start: u32| {
            path.extend(branches);
            self.descend(ty, offset + start, path, visit);
            path.truncate(path.len() - branches.len());
        };
        let mut elements = |element: Type, length: u32| {
            (0..length)
                .for_each(|index| part(&[Branch::Element { index, length }], element, index * self.width(element)));
        };
        match ty {
            Type::Bool
            | Type::Integer
            | Type::Float(_)
            | Type::Double(_)
            | Type::Text
            | Type::Enum(_)
            | Type::Relation(_) => {
                visit(Leaf { ty, offset, width: self.width(ty) }, path);
            }
            Type::Vector(number, length) => elements(number.into(), length),
            Type::List(element, length) => elements(self.elements[element], length),
            Type::Row(_) => elements(Type::Integer, self.width(ty)),
            Type::Matrix { precision, unit, rows, columns } => {
                let element = precision.scalar(unit);
                for at in 0..rows * columns {
                    part(&[at / columns, at % columns].map(Branch::Index), element, at * self.width(element));
                }
            }
            Type::Struct(id) => {
                for field in &self.structs[id].fields {
                    part(&[Branch::Field(&field.name)], field.ty, field.offset);
                }
            }
        }
    }

    /// Each leaf of a value called `name`, with its place as the host writes it: `name.velocity.x`.
    pub fn named_leaves(&self, name: &str, ty: Type) -> Vec<(String, Leaf)> {
        let mut leaves = Vec::new();
        self.visit_leaves(ty, &mut |leaf, path| {
            leaves.push((path.iter().fold(name.to_owned(), |name, branch| format!("{name}{branch}")), leaf));
        });
        leaves
    }

    /// The leaves of `ty`, in the order of their words.
    pub fn leaves(&self, ty: Type) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.visit_leaves(ty, &mut |leaf, _| leaves.push(leaf));
        leaves
    }

    /// The type of the leaf that each word of `ty` belongs to, so that a double is listed twice.
    pub fn scalars(&self, ty: Type) -> Vec<Type> {
        let mut scalars = Vec::with_capacity(self.width(ty) as usize);
        self.visit_leaves(ty, &mut |leaf, _| scalars.extend((0..leaf.width).map(|_| leaf.ty)));
        scalars
    }
}

impl std::fmt::Display for Branch<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Branch::Field(name) => write!(out, ".{name}"),
            Branch::Element { index, length: ..=4 } => write!(out, ".{}", ["x", "y", "z", "w"][index as usize]),
            Branch::Element { index, .. } | Branch::Index(index) => write!(out, "[{index}]"),
        }
    }
}
