//! Calls of declared functions: choosing among those of one name, and checking what the chosen one asks of its callers.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::Call;

use super::arguments::{Form, Given};
use super::built_in_functions;
use super::solution::{Misfit, Solution};
use crate::check::callee::{Arguments, Callee, Target};
use crate::check::code::{NodeId, Op};
use crate::check::declarations::{Body, Passing, Signature};
use crate::check::frame::Role;
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, Reported, error};

/// A function that the arguments fit.
struct Fit<'a> {
    solution: Solution<'a>,
    callee: Callee,
    /// For each parameter, the position of its argument.
    order: Vec<Option<usize>>,
}

impl<'a> Fit<'a> {
    /// The argument of the whole parameter that a table variable belongs to.
    fn whole_argument<'g>(&self, table: TableRef, arguments: &'g [Given<'a>]) -> Option<&'g Given<'a>> {
        let TableRef::Variable(variable) = table else { return None };
        let parameters = &self.solution.signature.parameters;
        let position = parameters.iter().position(|parameter| parameter.passing == Passing::Whole(variable))?;
        Some(&arguments[self.order[position]?])
    }
}

/// Keeps the functions that most arguments fitted, since the caller most likely meant one of those.
fn nearest<S>(misfits: Vec<(S, Misfit, usize)>) -> Vec<(S, Misfit)> {
    let most = misfits.iter().map(|misfit| misfit.2).max();
    let kept = misfits.into_iter().filter(|(_, misfit, fitted)| misfit.is_none() || Some(*fitted) == most);
    kept.map(|(signature, misfit, _)| (signature, misfit)).collect()
}

impl<'a> Checker<'a> {
    /// A call of one of the functions of one name. The node of a procedure's call has no meaningful type.
    pub(in crate::check) fn call_declared(
        &mut self,
        signatures: &[Rc<Signature<'a>>],
        call: &'a Call,
        span: Span,
    ) -> Checked<(NodeId, Rc<Signature<'a>>)> {
        self.refuse_clauses(call, span)?;
        let signatures = signatures.to_vec();
        let orders: Vec<_> = signatures
            .iter()
            .map(|signature| {
                let parameters = signature
                    .parameters
                    .iter()
                    .map(|each| (each.written.name.text.as_str(), each.written.default.is_some()));
                self.arrange(call, &parameters.collect::<Vec<_>>(), span)
            })
            .collect();
        if orders.iter().all(Result::is_err) {
            self.check_for_editors(&call.arguments);
            let misfits =
                signatures.into_iter().zip(orders).map(|(signature, order)| (signature, order.err())).collect();
            return Err(self.none_fits(call, misfits, span));
        }
        let mut takers = vec![Vec::new(); call.arguments.len()];
        for (signature, order) in signatures.iter().zip(&orders) {
            for (parameter, position) in signature.parameters.iter().zip(order.iter().flatten()) {
                position.iter().for_each(|&position| takers[position].push(*parameter));
            }
        }
        let arguments = self.each(call.arguments.iter().zip(&takers), |checker, (argument, takers)| {
            checker.given(&argument.value, takers)
        })?;
        let (mut fits, mut misfits) = (Vec::new(), Vec::new());
        for (signature, order) in
            signatures.into_iter().zip(orders).filter_map(|(signature, order)| Some((signature, order.ok()?)))
        {
            let mut fitted = 0;
            match self.solve(&signature, &order, &arguments, span, &mut fitted) {
                Ok((solution, callee)) => fits.push(Fit { solution, callee, order }),
                Err(misfit) => misfits.push((signature, misfit, fitted)),
            }
        }
        let mut fit = self.best(fits, call, span)?.ok_or_else(|| self.none_fits(call, nearest(misfits), span))?;
        let signature = fit.solution.signature.clone();
        self.note_function(&signature, call.function.last().span);
        for (parameter, position) in signature.parameters.iter().zip(&fit.order) {
            if let Some(name) = position.and_then(|position| call.arguments[position].name.as_ref()) {
                self.note_definition(name.span, parameter.written.name.span);
            }
        }
        if fit.solution.closeness.widens {
            let widened = self.widened_function(&signature, span)?;
            (fit.solution, fit.callee) = self
                .solve(&widened, &fit.order, &arguments, span, &mut 0)
                .map_err(|misfit| self.none_fits(call, vec![(widened, misfit)], span))?;
        }
        Ok((self.make_call(fit, &arguments, span)?, signature))
    }

    /// The fit that turns fewest integer literals into floats, and then the closest in precision. A function of the file's
    /// own namespace wins a tie.
    fn best(&mut self, mut fits: Vec<Fit<'a>>, call: &Call, span: Span) -> Checked<Option<Fit<'a>>> {
        let own = &self.names.file(self.frame.file).namespace;
        let rank = |fit: &Fit| {
            (fit.solution.turned, fit.solution.closeness, self.names.namespace(fit.solution.signature.item) != own)
        };
        fits.sort_by_key(rank);
        if let [first, second, ..] = fits.as_slice()
            && rank(first) == rank(second)
        {
            let tie = error(span, format!("two functions named `{}` fit this call equally well", call.function))
                .label(first.solution.signature.written.signature, "this one fits")
                .label(second.solution.signature.written.signature, "and so does this");
            return self.refuse(tie.hint(
                "write each float with a point, as in `2.0`, name a struct before its braces, or rename one function",
            ));
        }
        Ok(fits.into_iter().next())
    }

    fn none_fits(&mut self, call: &Call, misfits: Vec<(Rc<Signature<'a>>, Misfit)>, span: Span) -> Reported {
        let Some(misfits) =
            misfits.into_iter().map(|(signature, misfit)| Some((signature, misfit?))).collect::<Option<Vec<_>>>()
        else {
            return Reported;
        };
        let heading = |signature: &Signature| self.heading_text(signature);
        let mut problem = match misfits.as_slice() {
            [(_, first), rest @ ..]
                if !rest.is_empty() && rest.iter().all(|other| other.1.message.starts_with(&first.message)) =>
            {
                first.clone()
            }
            [(signature, only)] => only.clone().hint(format!("the function is `{}`", heading(signature))),
            several => several.iter().take(8).fold(
                error(span, format!("no function named `{}` fits this call", call.function)),
                |problem, (signature, misfit)| {
                    problem.hint(format!("for `{}`: {}", heading(signature), misfit.message))
                },
            ),
        };
        if let Some(name) = call.function.single().filter(|name| built_in_functions().any(|known| known == name.text)) {
            problem = problem
                .hint(format!("a declared `{}` hides the built-in one altogether: rename it to use both", name.text));
        }
        self.report(problem)
    }

    fn make_call(&mut self, mut fit: Fit<'a>, arguments: &[Given<'a>], span: Span) -> Checked<NodeId> {
        let signature = fit.solution.signature.clone();
        let may_recur = self.frame.role == Role::Procedure && signature.result.is_none() && signature.is_generic();
        let body = match fit.callee.target {
            Target::Checked(item) if may_recur && self.is_being_checked(item) => {
                fit.callee.target = Target::Recursive(item);
                None
            }
            Target::Checked(item) => Some(self.body(item, span)?),
            Target::Recursive(_) | Target::Parameter(_) => None,
        };
        let mut operands = self.pass_arguments(&fit, arguments, span)?;
        for &(first, second, span) in &fit.solution.same_tables {
            if !self.require_same_table(first, second, span) {
                let (first, second) = (self.table_name(first), self.table_name(second));
                return self
                    .refuse(error(span, format!("expected a relation to `{first}` again, found one to `{second}`")));
            }
        }
        for &(table, span) in &fit.solution.real_tables {
            self.require_real_table(table, span);
        }
        if let Some(body) = body {
            for bound in &body.bound {
                let joined = fit.whole_argument(bound.table, arguments).and_then(|given| given.tables.clone()?.ok());
                let tables = joined.unwrap_or_else(|| vec![fit.callee.table(bound.table)]);
                operands.bound.push(self.current_rows(&tables, span));
            }
            self.meet_needs(&fit, &body, arguments, span)?;
        }
        let result = signature
            .result
            .map_or(Ok(Ty::Bool), |result| self.substitute(&fit.solution, &fit.callee, result, span))?;
        let (operands, counts) = operands.join();
        Ok(self.push(Op::Call(Box::new(Callee { counts, ..fit.callee })), operands, result, span))
    }

    fn pass_arguments(
        &mut self,
        fit: &Fit<'a>,
        arguments: &[Given<'a>],
        span: Span,
    ) -> Checked<Arguments<Vec<NodeId>>> {
        let (signature, mut operands) = (&fit.solution.signature, Arguments::<Vec<_>>::default());
        for (number, (parameter, position)) in signature.parameters.iter().zip(&fit.order).enumerate() {
            let (ty, origin) =
                (self.substitute(&fit.solution, &fit.callee, parameter.ty, span)?, parameter.written.ty.span);
            let Some(given) = position.map(|position| &arguments[position]) else {
                let default = self.declared.defaults.get(&signature.item).ok_or(Reported)?[number].clone();
                operands.values.extend(default.map(|words| self.constant(words, ty, span)));
                continue;
            };
            match parameter.passing {
                Passing::Value => operands.values.push(self.pass_value(given, ty, origin)?),
                Passing::Constant => {
                    let hint = format!(
                        "`{}` is `const`, so its argument is worked out when compiling",
                        parameter.written.name.text
                    );
                    operands
                        .values
                        .push(self.pass_value(given, ty, origin).and_then(|node| self.require_known(node, &hint))?);
                }
                Passing::Inout(_) => operands.places.push(self.pass_place(parameter, given)?),
                Passing::Whole(variable) => {
                    let chosen = given.tables.clone().and_then(Result::ok);
                    let tables = chosen.unwrap_or_else(|| vec![fit.callee.tables[variable]]);
                    let wholes = self.pass_whole(given, &tables, ty, parameter.written)?;
                    if parameter.written.inout.is_none() {
                        operands.wholes.extend(wholes);
                        continue;
                    }
                    wholes.iter().try_for_each(|&whole| self.require_column(parameter, self[whole].operands[0]))?;
                    operands.columns.extend(wholes);
                }
                Passing::Function(position) => {
                    let tables = self.pass_function(&fit.callee.functions[position], given.span)?;
                    // A procedure sees no current row of its caller, so there the kernel takes one of the procedure's.
                    if signature.result.is_some() {
                        operands.rows.extend(tables.into_iter().map(|table| self.current_row(table, given.span)));
                    }
                }
            }
        }
        Ok(operands)
    }

    /// Checks what a function asks of its variables, or asks it of the caller's own.
    fn meet_needs(&mut self, fit: &Fit<'a>, body: &Body<'a>, arguments: &[Given<'a>], span: Span) -> Checked<()> {
        let (signature, callee) = (&fit.solution.signature, &fit.callee);
        let name = &signature.written.name.text;
        for &(first, second, asker) in &body.needs.same_tables {
            if !self.require_same_table(callee.table(first), callee.table(second), asker) {
                let inside = |table| match table {
                    TableRef::Variable(position) => signature.variables.tables[position].name.as_str(),
                    TableRef::Declared(_) => self.table_name(table),
                };
                let given = [first, second].map(|table| self.table_name(callee.table(table)));
                let message = format!(
                    "`{name}` needs `{}` and `{}` to be of one table, but is given `{}` and `{}`",
                    inside(first),
                    inside(second),
                    given[0],
                    given[1]
                );
                return self.refuse(error(span, message).label(asker, "they are used together here"));
            }
        }
        for (position, range, _) in &body.needs.lengths {
            let what = format!("for `{name}`, the length `{}`", signature.variables.lengths[*position].text);
            self.require_length(callee.lengths[*position], range.clone(), span, &what)?;
        }
        for &(position, asker) in &body.needs.real_tables {
            match fit.whole_argument(TableRef::Variable(position), arguments) {
                Some(Given { form: Form::Value(node), .. }) if matches!(self[*node].op, Op::CurrentRow(_)) => {
                    self.require_real_table(callee.tables[position], asker);
                }
                given => {
                    let message =
                        format!("`{name}` reads this argument's rows through a relation, so it must be a table itself");
                    let problem = error(given.map_or(span, |given| given.span), message).label(asker, "read here");
                    return self.refuse(
                        problem.hint("give the table fields of the names that are asked for, and pass its name"),
                    );
                }
            }
        }
        Ok(())
    }
}
