//! The precision of arguments: which of several functions they fit best, and whether its `float`s become doubles.

use std::rc::Rc;

use lusine_syntax::Span;

use super::arguments::Offer;
use super::solution::{Misfit, Reach, Solution};
use crate::check::declarations::Signature;
use crate::check::precision::Digits;
use crate::check::types::Ty;
use crate::check::{Checked, Checker, error};

impl<'a> Checker<'a> {
    pub(super) fn fit_precision(
        &mut self,
        solution: &mut Solution<'a>,
        wanted: Ty,
        given: Offer,
        origin: Span,
    ) -> Result<(), Misfit> {
        let least = if solution.reach == Reach::Copy { self.frame.float } else { Digits::Float };
        let (own, asked) = (given.ty.digits().max(least), wanted.digits());
        let closeness = &mut solution.closeness;
        closeness.widens |= own.is_double() && !asked.is_double();
        closeness.stand_ins += u32::from(asked == Digits::Widened);
        closeness.inexact += u32::from(own != asked);
        if (solution.reach, own, asked) != (Reach::Inout, Digits::Float, Digits::Double) {
            return Ok(());
        }
        let (expected, found) = (self.describe_among(wanted, &solution.signature.variables), self.describe(given.ty));
        let problem = error(given.span, format!("expected `{expected}`, found `{found}`"));
        Err(Some(problem.label(origin, "asked for here").hint("an `inout` argument is not copied, so it cannot widen")))
    }

    /// Notes the struct that is given for a declared one: that itself, or its widened copy.
    pub(super) fn fit_struct_precision(&self, solution: &mut Solution<'a>, wanted: Ty, given: Ty) {
        let is_widened = given != wanted || (solution.reach == Reach::Copy && self.frame.float.is_double());
        solution.closeness.widens |= is_widened && self.has_floats(wanted);
    }

    /// A function with every `float` a double. One that is a parameter stays as it is.
    pub(in crate::check) fn widened_function(
        &mut self,
        function: &Rc<Signature<'a>>,
        span: Span,
    ) -> Checked<Rc<Signature<'a>>> {
        if function.position.is_some() {
            return Ok(function.clone());
        }
        // Mistakes are reported in the function as it is written.
        if !self.is_being_checked(function.item) {
            self.body(function.item, span)?;
        }
        let widened = self.widened_item(function.item);
        self.signature(widened, span)
    }
}
