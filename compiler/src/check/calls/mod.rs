//! Calls: which function is meant, and which argument goes to which parameter.

mod arguments;
mod derivative;
mod fit;
mod functions;
mod geometry;
mod inout;
mod numeric;
mod overloads;
mod precision;
mod solution;
mod solving;
mod table_functions;

use lusine_syntax::tree::{Argument, Call, Expression};
use lusine_syntax::{Diagnostic, Span};

use super::code::NodeId;
use super::names::Space;
use super::rows::FOLDS;
use super::{Checked, Checker, counted, error};

pub(super) use self::numeric::defined_by;

/// The built-in functions that are statements, or part of one.
const STATEMENTS: [&str; 4] = ["assert", "insert", "erase", "rows"];

/// The name of every built-in function.
pub fn built_in_functions() -> impl Iterator<Item = &'static str> {
    let folds = FOLDS.iter().map(|fold| fold.0).filter(|name| !["min", "max"].contains(name));
    let others = signatures().map(|(name, _)| name);
    folds.chain(others).chain(["at", "derivative", "vector"]).chain(STATEMENTS)
}

/// The names of a built-in function's parameters, if it has a fixed list of them.
pub fn built_in_parameters(function: &str) -> Option<&'static [&'static str]> {
    match function {
        "assert" => Some(&["condition", "message"]),
        "insert" => Some(&["t", "row"]),
        "derivative" => Some(&["y", "x"]),
        "erase" => Some(&["row"]),
        "rows" => Some(&["n"]),
        _ => signatures().find_map(|(name, parameters)| (name == function).then_some(parameters)),
    }
}

fn signatures() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    numeric::signatures().chain(geometry::signatures()).chain(table_functions::signatures())
}

/// Where an argument's name stands, or else its value.
fn start(argument: &Argument) -> Span {
    argument.name.as_ref().map_or(argument.value.span, |name| name.span)
}

impl<'a> Checker<'a> {
    /// A call that gives a value.
    pub(super) fn call(&mut self, call: &'a Call, span: Span) -> Checked<NodeId> {
        let functions = self.functions_named(&call.function)?;
        if functions.is_empty() {
            return self.built_in(call, span);
        }
        let (node, signature) = self.call_declared(&functions, call, span)?;
        if signature.result.is_some() {
            return Ok(node);
        }
        let problem = error(span, format!("`{}` is a procedure, so it has no value", call.function));
        self.refuse(
            problem
                .label(signature.written.signature, "declared `void` here")
                .hint("call it as a statement of its own"),
        )
    }

    /// The name of the built-in function that a call would mean, unless the program has its own.
    pub(super) fn built_in_name(&mut self, call: &'a Call) -> Option<&'a str> {
        let name = call.function.single()?;
        let given = self.function_parameter(&call.function).is_some();
        (!given && self.find(Space::Function, "", &name.text).is_empty()).then_some(&name.text)
    }

    fn built_in(&mut self, call: &'a Call, span: Span) -> Checked<NodeId> {
        let name = call.function.single().map_or("", |name| &name.text);
        if !built_in_functions().any(|known| known == name) {
            let unknown = self.unknown(Space::Function, &call.function.names);
            self.check_for_editors(&call.arguments);
            return Err(unknown);
        }
        let pair = matches!(name, "min" | "max") && call.arguments.len() > 1;
        if let Some(&(_, kind)) = FOLDS.iter().find(|fold| fold.0 == name && !pair) {
            return self.fold(kind, call, span);
        }
        self.refuse_clauses(call, span)?;
        match name {
            "at" => self.at(&call.arguments, span),
            "derivative" => self.derivative(call, span),
            "vector" => Ok(self.inferred_list(&call.arguments, false, span)?.0),
            "rows" => self.refuse(
                error(span, "`rows` stands only in a row loop or a fold")
                    .hint("write `for (i in rows(n))` or `sum(i in rows(n): ...)`; a table's rows are `count(t)`"),
            ),
            _ if STATEMENTS.contains(&name) => {
                self.refuse(error(span, format!("`{name}` is a statement, and has no value")))
            }
            _ if numeric::signatures().any(|(known, _)| known == name) => self.numeric_function(name, call, span),
            _ if geometry::signatures().any(|(known, _)| known == name) => self.geometric_function(name, call, span),
            _ => self.table_function(name, call, span),
        }
    }

    /// Learns what editors want to know of the arguments of a call that has already failed.
    fn check_for_editors(&mut self, arguments: &'a [Argument]) {
        if self.facts.is_some() {
            let mark = self.frame.mark();
            let _ = self.each(arguments, |checker, argument| checker.argument_value(&argument.value));
            self.frame.go_back(&mark);
        }
    }

    pub(super) fn refuse_clauses(&mut self, call: &Call, span: Span) -> Checked<()> {
        if call.row.is_none() && call.group.is_none() && call.condition.is_none() {
            return Ok(());
        }
        self.refuse(
            error(
                span,
                format!(
                    "this call of `{}` is not a fold, so it takes no `in`, `by`, `within` or `where`",
                    call.function
                ),
            )
            .hint("a clause goes right after its fold: `sqrt(sum(t.x) where t.ok)`"),
        )
    }

    /// The arguments of a built-in function, in the order of its parameters.
    pub(super) fn built_in_arguments(
        &mut self,
        call: &'a Call,
        parameters: &[&str],
        span: Span,
    ) -> Checked<Vec<&'a Expression>> {
        let usage = || format!("write `{}({})`", call.function, parameters.join(", "));
        let parameters: Vec<_> = parameters.iter().map(|&name| (name, false)).collect();
        match self.arrange(call, &parameters, span) {
            Ok(order) => Ok(order.into_iter().flatten().map(|position| &call.arguments[position].value).collect()),
            Err(problem) => {
                self.check_for_editors(&call.arguments);
                self.refuse(problem.hint(usage()))
            }
        }
    }

    /// For each parameter, given by its name and whether it has a default, the position of its argument.
    fn arrange(&self, call: &Call, parameters: &[(&str, bool)], span: Span) -> Result<Vec<Option<usize>>, Diagnostic> {
        let function = &call.function;
        let (mut order, mut named) = (vec![None; parameters.len()], false);
        for (position, argument) in call.arguments.iter().enumerate() {
            let place = match &argument.name {
                None if named => {
                    return Err(error(start(argument), "an argument without a name cannot follow a named one"));
                }
                None if position < parameters.len() => position,
                None => {
                    let takes = counted(parameters.len(), "argument");
                    return Err(error(
                        start(argument),
                        format!("`{function}` takes {takes}, but is given {}", call.arguments.len()),
                    ));
                }
                Some(name) => parameters.iter().position(|parameter| parameter.0 == name.text).ok_or_else(|| {
                    let unknown = error(name.span, format!("`{function}` has no parameter `{}`", name.text));
                    self.suggest(unknown, &name.text, parameters.iter().map(|parameter| parameter.0))
                })?,
            };
            named |= argument.name.is_some();
            if order[place].replace(position).is_some() {
                return Err(error(start(argument), format!("`{}` is given twice", parameters[place].0)));
            }
        }
        let missing = parameters.iter().zip(&order).filter(|(parameter, given)| !parameter.1 && given.is_none());
        match missing.map(|missing| missing.0.0).collect::<Vec<_>>().as_slice() {
            [] => Ok(order),
            names => Err(error(span, format!("this call of `{function}` lacks `{}`", names.join("` and `")))),
        }
    }
}
