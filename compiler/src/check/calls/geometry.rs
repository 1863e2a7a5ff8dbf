//! The built-in functions of whole vectors and matrices.

use lusine_syntax::Span;
use lusine_syntax::tree::Call;

use crate::check::code::{NodeId, Op};
use crate::check::types::{Length, PLAIN, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::BuiltIn;
use crate::units::Fraction;

const FUNCTIONS: &[(&str, &[&str], BuiltIn, &str)] = &[
    ("dot", &["a", "b"], BuiltIn::Dot, "two vectors of floats of one length"),
    ("cross", &["a", "b"], BuiltIn::Cross, "two vectors of 3 floats"),
    ("length", &["v"], BuiltIn::Length, "a vector of floats"),
    ("distance", &["a", "b"], BuiltIn::Distance, "two vectors of floats of one length"),
    ("normalize", &["v"], BuiltIn::Normalize, "a vector of floats"),
    ("outer", &["a", "b"], BuiltIn::Outer, "two vectors of floats"),
    ("transpose", &["m"], BuiltIn::Transpose, "a matrix"),
    ("trace", &["m"], BuiltIn::Trace, "a square matrix"),
    ("determinant", &["m"], BuiltIn::Determinant, "a square matrix"),
    ("inverse", &["m"], BuiltIn::Inverse, "a square matrix"),
];

/// Each function's name, and those of its parameters.
pub(super) fn signatures() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    FUNCTIONS.iter().map(|function| (function.0, function.1))
}

/// Whether a function takes `ty` as an argument, where its first argument is `first`.
fn takes(function: BuiltIn, ty: Ty, first: Ty) -> bool {
    match (function, ty) {
        (BuiltIn::Transpose, Ty::Matrix(..)) => true,
        (BuiltIn::Trace | BuiltIn::Determinant | BuiltIn::Inverse, Ty::Matrix(_, rows, columns)) => rows == columns,
        (BuiltIn::Cross, Ty::Vector(Some(_), length)) => length == Length::Known(3),
        (BuiltIn::Outer | BuiltIn::Length | BuiltIn::Normalize, Ty::Vector(Some(_), _)) => true,
        (BuiltIn::Dot | BuiltIn::Distance, Ty::Vector(Some(_), _)) => ty.differs_at_most_in_unit(first),
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn geometric_function(&mut self, name: &str, call: &'a Call, span: Span) -> Checked<NodeId> {
        let &(_, parameters, function, noun) =
            FUNCTIONS.iter().find(|known| known.0 == name).expect("the name was listed");
        let arguments = self.built_in_arguments(call, parameters, span)?;
        let nodes = self.each(arguments, Self::argument_value)?;
        for &node in &nodes {
            self.make_float(node)?;
            let ty = self[node].ty;
            if !takes(function, ty, self[nodes[0]].ty) {
                let hint = match ty {
                    Ty::Integer | Ty::Float(_) if function == BuiltIn::Length => {
                        Some("the size of a number is `abs(x)`".into())
                    }
                    Ty::Vector(None, _) => self.repair(ty, self[node].span, ty.with(PLAIN)),
                    Ty::Relation(_) if function == BuiltIn::Length => {
                        Some("a table's number of rows is `count(t)`".into())
                    }
                    _ => None,
                };
                return self.refuse(self.wrong_argument(name, noun, node, hint));
            }
        }
        let ty = self.geometric_type(function, &nodes, span)?;
        Ok(self.push(Op::BuiltIn(function), nodes, ty, span))
    }

    fn geometric_type(&mut self, function: BuiltIn, nodes: &[NodeId], span: Span) -> Checked<Ty> {
        let (first, last) = (self[nodes[0]].ty, self[nodes[nodes.len() - 1]].ty);
        let (unit, other) = (self.unit_of(nodes[0]), last.quantity().unwrap_or(PLAIN));
        Ok(match (function, first, last) {
            (BuiltIn::Dot, ..) => Ty::Float(self.combine(unit, other, Fraction::ONE, span)?),
            (BuiltIn::Cross, ..) => first.with(self.combine(unit, other, Fraction::ONE, span)?),
            (BuiltIn::Distance, ..) => Ty::Float(self.common_unit(nodes)?),
            (BuiltIn::Normalize, ..) => first.with(PLAIN),
            (BuiltIn::Outer, Ty::Vector(_, rows), Ty::Vector(_, columns)) => {
                self.require_length(rows, 2..=4, self[nodes[0]].span, "a matrix's side")?;
                self.require_length(columns, 2..=4, self[nodes[1]].span, "a matrix's side")?;
                Ty::Matrix(self.combine(unit, other, Fraction::ONE, span)?, rows, columns)
            }
            (BuiltIn::Transpose, Ty::Matrix(_, rows, columns), _) => Ty::Matrix(unit, columns, rows),
            (BuiltIn::Inverse, ..) => first.with(self.combine(PLAIN, unit, Fraction::integer(-1), span)?),
            (BuiltIn::Determinant, Ty::Matrix(_, Length::Known(side), _), _) => {
                Ty::Float(self.combine(PLAIN, unit, Fraction::integer(side.into()), span)?)
            }
            (BuiltIn::Determinant, ..) if unit != PLAIN => {
                let problem = error(span, "the unit of this determinant would depend on the matrix's size");
                return self.refuse(problem.hint("write a function for each size, or take a matrix without a unit"));
            }
            _ => Ty::Float(unit),
        })
    }
}
