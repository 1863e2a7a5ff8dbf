//! What a call's arguments have settled of one function's variables, and how well they fit it.

use std::rc::Rc;

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::arguments::Offer;
use crate::check::declarations::Signature;
use crate::check::types::{Length, Quantity, TableRef};
use crate::check::{Checked, Reported, error};
use crate::units::{Dimension, Fraction};

/// Why a function does not fit. `None` if an error elsewhere makes it impossible to tell.
pub(super) type Misfit = Option<Diagnostic>;

/// The variables of one function, as far as a call's arguments have settled them.
#[derive(Clone)]
pub(super) struct Solution<'a> {
    pub signature: Rc<Signature<'a>>,
    /// Each with the argument that settled it.
    pub units: FxHashMap<String, (Dimension, Span)>,
    pub lengths: Vec<Option<Length>>,
    pub tables: Vec<Option<TableRef>>,
    /// Units with several variables that literal zeros have left open, each with what it must equal.
    pub waiting: Vec<(Quantity, Offer, Span)>,
    /// Pairs of the caller's tables that must be one, and those whose fields the callee reads through relations.
    pub same_tables: Vec<(TableRef, TableRef, Span)>,
    pub real_tables: Vec<(TableRef, Span)>,
    /// How many integer literals turn into floats.
    pub turned: u32,
    pub closeness: Closeness,
    /// Of the value that is being fitted.
    pub reach: Reach,
    /// The fields that lead from the argument to that value, or to the one that did not fit.
    pub fields: Vec<&'a str>,
}

pub(super) fn reported<T>(checked: Checked<T>) -> Result<T, Misfit> {
    checked.map_err(|Reported| None)
}

/// How well the precisions of some arguments fit a function. The least is the best.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Closeness {
    /// Whether a double is given for a `float`, so that the function must be widened.
    pub widens: bool,
    /// How many doubles go to a `float` that is one already, and how many values go to a type written otherwise.
    pub stand_ins: u32,
    pub inexact: u32,
}

/// How a function gets at the value that is being fitted. A float that is not copied stays one, and is widened as it is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Copy,
    Relation,
    Inout,
}

impl<'a> Solution<'a> {
    /// The units and lengths in the heading of a parameter are the caller's own, so no argument settles them.
    pub fn new(signature: &Rc<Signature<'a>>) -> Self {
        let (variables, own) = (&signature.variables, signature.position.is_some());
        let units = variables.units.iter().filter(|_| own);
        Self {
            signature: signature.clone(),
            units: units.map(|name| (name.text.clone(), (Dimension::base(&name.text), name.span))).collect(),
            lengths: (0..variables.lengths.len()).map(|position| own.then_some(Length::Variable(position))).collect(),
            tables: vec![None; variables.tables.len()],
            waiting: Vec::new(),
            same_tables: Vec::new(),
            real_tables: Vec::new(),
            turned: 0,
            closeness: Closeness::default(),
            reach: Reach::Copy,
            fields: Vec::new(),
        }
    }

    pub fn settled_lengths(&self, span: Span) -> Result<Vec<Length>, Diagnostic> {
        let lengths = self.lengths.iter().zip(&self.signature.variables.lengths).map(|(length, name)| {
            length.ok_or_else(|| error(span, format!("no argument of this call says what `{}` is", name.text)))
        });
        lengths.collect()
    }

    /// Settles the variables of `pattern` that are still open as plain numbers.
    pub fn close_units(&mut self, pattern: &Dimension, span: Span) {
        for (name, _) in pattern.variables() {
            self.units.entry(name.to_owned()).or_insert((Dimension::default(), span));
        }
    }

    pub fn fit_length(&mut self, wanted: Length, given: Length) -> bool {
        match wanted {
            Length::Known(_) => wanted == given,
            Length::Variable(position) => *self.lengths[position].get_or_insert(given) == given,
        }
    }

    /// One of the callee's dimensions in the caller's terms, where a variable that is still open has no unit.
    pub fn substitute(&self, pattern: &Dimension) -> Option<Dimension> {
        pattern.factors().try_fold(Dimension::default(), |product, (name, power): (&str, Fraction)| {
            match self.units.get(name) {
                Some((solved, _)) => product.times(solved, power),
                None if name.starts_with('\'') => Some(product),
                None => product.times(&Dimension::base(name), power),
            }
        })
    }
}
