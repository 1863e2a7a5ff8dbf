//! Functions as arguments: which one a name means, and whether it fits the heading of its parameter.

use std::mem::discriminant;
use std::rc::Rc;

use lusine_syntax::tree::{self, Expression, ExpressionKind};
use lusine_syntax::{Diagnostic, Hint, Span};

use super::arguments::{Form, Given, Offer};
use super::built_in_functions;
use super::solution::{Misfit, Solution, reported};
use crate::check::callee::{Callee, FunctionArgument, Target};
use crate::check::code::{BindingId, BindingKind, Literal};
use crate::check::declarations::{Parameter, Passing, Signature};
use crate::check::names::{ELEMENTARY, Space};
use crate::check::precision::Digits;
use crate::check::types::{Length, TableRef, Ty};
use crate::check::{Checked, Checker, error};

/// Whether a function can stand for a heading, whatever the types.
fn takes_alike(heading: &Signature, function: &Signature) -> bool {
    let manner = |parameter: &Parameter| (discriminant(&parameter.passing), parameter.written.inout.is_some());
    let Some((given, spare)) = function.parameters.split_at_checked(heading.parameters.len()) else { return false };
    heading.result.is_some() == function.result.is_some()
        && given.iter().map(manner).eq(heading.parameters.iter().map(manner))
        && spare.iter().all(|parameter| parameter.written.default.is_some())
}

/// The types of the parameters and the result of a heading, each with that of a function.
fn paired_types(heading: &Signature, function: &Signature) -> impl Iterator<Item = (Ty, Ty)> {
    let parameters = heading.parameters.iter().zip(&function.parameters);
    parameters.map(|(wanted, own)| (wanted.ty, own.ty)).chain(heading.result.zip(function.result))
}

impl<'a> Checker<'a> {
    /// The parameter that a path names, if that is a function, with its position among those.
    pub(super) fn function_parameter(&self, path: &tree::Path) -> Option<(BindingId, usize)> {
        let binding = *self.frame.scope.get(path.single()?.text.as_str())?;
        match self.frame.code.bindings[binding].kind {
            BindingKind::Function(position) => Some((binding, position)),
            _ => None,
        }
    }

    /// The functions that a path names: a parameter, or else those that are declared.
    pub(in crate::check) fn functions_named(&mut self, path: &tree::Path) -> Checked<Vec<Rc<Signature<'a>>>> {
        if let Some((binding, position)) = self.function_parameter(path) {
            self.frame.code.bindings[binding].used = true;
            return Ok(vec![self.frame.functions[position].clone()]);
        }
        let items = self.find_path(Space::Function, &path.names);
        self.each(items, |checker, item| checker.signature(item, path.span()))
    }

    pub(super) fn note_function(&mut self, function: &Signature, span: Span) {
        match function.position {
            Some(_) => self.note_definition(span, function.written.name.span),
            None => self.note_use(function.item, span),
        }
    }

    /// The functions that an argument names, if it names any or is `required` to.
    pub(super) fn function_argument(
        &mut self,
        value: &Expression,
        required: bool,
    ) -> Checked<Option<Vec<Rc<Signature<'a>>>>> {
        let ExpressionKind::Path(path) = &value.kind else {
            let name = match &value.kind {
                ExpressionKind::Call(call) => Some((value.span, call.function.to_string())),
                _ => None,
            };
            let hint = Hint::from("write it without brackets or arguments").fix_if(name);
            let problem = error(value.span, "expected the name of a function").hint(hint);
            return if required { self.refuse(problem) } else { Ok(None) };
        };
        let functions = self.functions_named(path)?;
        if !functions.is_empty() || !required {
            return Ok(Some(functions).filter(|functions| !functions.is_empty()));
        }
        let Some(name) = path.single().filter(|name| built_in_functions().any(|known| known == name.text)) else {
            return Err(self.unknown(Space::Function, &path.names));
        };
        self.load(ELEMENTARY);
        let items: Vec<_> = self.names.declared(Space::Function, ELEMENTARY, &name.text).collect();
        if items.is_empty() {
            let problem = error(value.span, format!("the built-in `{path}` cannot be an argument"));
            return self.refuse(problem.hint("declare a kernel that calls it, and give that"));
        }
        self.each(items, |checker, item| checker.signature(item, value.span)).map(Some)
    }

    /// Chooses the one function of the argument's name that fits `heading`.
    pub(super) fn fit_function(
        &mut self,
        solution: &mut Solution<'a>,
        heading: &Signature<'a>,
        given: &Given<'a>,
    ) -> Result<FunctionArgument, Misfit> {
        let Form::Function(candidates) = &given.form else {
            return Err(Some(error(given.span, "expected the name of a function")));
        };
        let (mut fits, mut misfit) = (Vec::new(), None);
        for candidate in candidates {
            let mut trial = solution.clone();
            match self.fit_heading(&mut trial, heading, candidate, given.span) {
                Ok(argument) => fits.push((trial, argument, candidate)),
                Err(problem) => misfit = problem,
            }
        }
        let gaps = fits.iter().map(|fit| self.precision_gap(heading, fit.2)).min();
        fits.retain(|fit| Some(self.precision_gap(heading, fit.2)) == gaps);
        let (name, wanted) = (self.quote(given.span), self.heading_text(heading));
        let message = match (fits.pop(), fits.is_empty()) {
            (Some((mut trial, mut argument, function)), true) => {
                if paired_types(heading, function).any(|(wanted, own)| self.is_narrower(own, wanted)) {
                    let widened = reported(self.widened_function(function, given.span))?;
                    trial = solution.clone();
                    argument = self.fit_heading(&mut trial, heading, &widened, given.span)?;
                    if widened.position.is_some() {
                        let problem = format!("`{name}` takes or gives floats where `{wanted}` has doubles");
                        return Err(Some(error(given.span, problem)));
                    }
                }
                *solution = trial;
                return Ok(argument);
            }
            (None, _) if candidates.len() == 1 => return Err(misfit),
            (None, _) => format!("no function named `{name}` fits `{wanted}`"),
            (Some(_), false) => format!("several functions named `{name}` fit `{wanted}`"),
        };
        Err(Some(error(given.span, message)))
    }

    fn is_narrower(&self, ty: Ty, other: Ty) -> bool {
        self.has_floats(ty) && self.differ_in_precision(ty, other)
    }

    /// How far a function is from a heading in precision, and then how many of its doubles are written `float`.
    fn precision_gap(&self, heading: &Signature, function: &Signature) -> (usize, usize) {
        let types = || paired_types(heading, function);
        (
            types().filter(|&(wanted, own)| self.differ_in_precision(wanted, own)).count(),
            types().filter(|(_, own)| own.digits() == Digits::Widened).count(),
        )
    }

    /// A function's heading on one line.
    pub(super) fn heading_text(&self, function: &Signature) -> String {
        self.program.sources.text(function.written.signature).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// A type that `function` fixes settles the variables of `outer`; one that it leaves open is settled by them.
    fn fit_heading(
        &mut self,
        outer: &mut Solution<'a>,
        heading: &Signature<'a>,
        function: &Rc<Signature<'a>>,
        span: Span,
    ) -> Result<FunctionArgument, Misfit> {
        if !takes_alike(heading, function) {
            let (wanted, found) = (self.heading_text(heading), self.heading_text(function));
            return Err(Some(error(span, format!("expected a function like `{wanted}`, found `{found}`"))));
        }
        let offer = |ty| Offer { ty, literal: Literal::default(), span };
        let within = |part: String| {
            let name = &function.written.name.text;
            move |misfit: Misfit| {
                misfit.map(|problem| Diagnostic {
                    message: format!("in {part} of `{name}`, {}", problem.message),
                    ..problem
                })
            }
        };
        // Only the precisions as they are declared count here.
        let (mut inner, closeness) = (Solution::new(function), outer.closeness);
        for (wanted, own) in heading.parameters.iter().zip(&function.parameters) {
            let fitted = if function.position.is_some() || !self.has_variables(own.ty) {
                self.fit(outer, wanted.ty, offer(own.ty), wanted.written.ty.span)
            } else {
                let ty = self.as_settled(outer, wanted.ty, span)?;
                self.fit(&mut inner, own.ty, offer(ty), own.written.ty.span)
            };
            fitted.map_err(within(format!("the parameter `{}`", own.written.name.text)))?;
            // Any other mismatch of dimensions shows when the function is called with a table.
            if let (Passing::Whole(wanted), Passing::Whole(own)) = (wanted.passing, own.passing)
                && let Some(wanted) = heading.variables.tables[wanted].axes
                && let Some(own @ Length::Known(_)) = function.variables.tables[own].axes
            {
                outer.fit_length(wanted, own);
            }
        }
        if let (Some(wanted), Some(own)) = (heading.result, function.result) {
            let own = self.as_settled(&mut inner, own, span)?;
            self.fit(outer, wanted, offer(own), heading.written.signature).map_err(within("the result".to_owned()))?;
        }
        outer.closeness = closeness;
        outer.closeness.widens |= paired_types(heading, function).any(|(wanted, own)| self.is_narrower(wanted, own));
        Ok(match function.position {
            Some(position) => FunctionArgument::Parameter(position),
            None => FunctionArgument::Declared { item: function.item, lengths: inner.lengths, tables: inner.tables },
        })
    }

    /// One of a function's types in the caller's terms, before all its tables are known.
    fn as_settled(&mut self, solution: &mut Solution<'a>, ty: Ty, span: Span) -> Result<Ty, Misfit> {
        if let Some(quantity) = ty.quantity() {
            solution.close_units(self.dimension(quantity), span);
        }
        let lengths = if self.is_settled(ty) { Vec::new() } else { solution.settled_lengths(span)? };
        let tables = solution.tables.iter().map_while(|table| *table).collect();
        let callee = Callee::new(Target::Checked(solution.signature.item), lengths, tables);
        reported(self.substitute(solution, &callee, ty, span))
    }

    /// Checks the function that an argument names, and gives the tables that it is bound over.
    pub(super) fn pass_function(&mut self, argument: &FunctionArgument, span: Span) -> Checked<Vec<TableRef>> {
        let (item, tables) = match argument {
            FunctionArgument::Declared { item, tables, .. } => (*item, tables),
            FunctionArgument::Parameter(position) => {
                self.note_definition(span, self.frame.functions[*position].written.name.span);
                return Ok(Vec::new());
            }
        };
        self.note_use(item, span);
        let body = self.body(item, span)?;
        if let Some(asker) = body.uniform.first().filter(|_| self.function(item).result.is_some()) {
            let message =
                format!("`{}` needs an argument to be the same for every row, so it cannot be given", self.quote(span));
            return self.refuse(error(span, message).label(asker, "it is needed here"));
        }
        let bound = body.bound.iter().map(|used| match used.table {
            TableRef::Variable(position) => tables[position],
            declared @ TableRef::Declared(_) => Some(declared),
        });
        match bound.collect() {
            Some(bound) => Ok(bound),
            None => self.refuse(error(span, format!("nothing says which table `{}` is bound over", self.quote(span)))),
        }
    }
}
