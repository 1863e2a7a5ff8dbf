//! Whether arguments fit a function, and what its variables then stand for. Nothing here changes the caller's code.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::Name;

use super::arguments::{Form, Given};
use super::solution::{Misfit, Reach, Solution, reported};
use crate::check::callee::{Callee, Target};
use crate::check::code::NodeId;
use crate::check::declarations::{Parameter, Passing, Signature};
use crate::check::expressions::named_items;
use crate::check::types::{Length, RecordField, RecordId, TableRef, Ty};
use crate::check::{Checked, Checker, counted, error};
use crate::units::{Dimension, past_power_limit};

impl<'a> Checker<'a> {
    /// `order` has the position of each parameter's argument. `fitted` counts the arguments before the first misfit.
    pub(super) fn solve(
        &mut self,
        signature: &Rc<Signature<'a>>,
        order: &[Option<usize>],
        arguments: &[Given<'a>],
        span: Span,
        fitted: &mut usize,
    ) -> Result<(Solution<'a>, Callee), Misfit> {
        let variables = &signature.variables;
        let mut solution = Solution::new(signature);
        let given = signature.parameters.iter().zip(order);
        let given: Vec<_> =
            given.filter_map(|(parameter, position)| Some((parameter, &arguments[(*position)?]))).collect();
        for (parameter, argument) in &given {
            solution.reach = if parameter.written.inout.is_some() { Reach::Inout } else { Reach::Copy };
            self.fit_argument(&mut solution, parameter, argument)?;
            *fitted += 1;
        }
        solution.reach = Reach::Copy;
        self.fit_uniform_arguments(&mut solution, &given)?;
        // Functions come last, since the other arguments may have to say what a generic one is called with.
        let mut functions = Vec::new();
        for (parameter, argument) in &given {
            if let Passing::Function(position) = parameter.passing {
                functions.push(self.fit_function(&mut solution, &signature.functions[position], argument)?);
            }
        }
        for (wanted, given, origin) in std::mem::take(&mut solution.waiting) {
            let open = self.dimension(wanted).variables().filter(|variable| !solution.units.contains_key(variable.0));
            let spare: Vec<_> = open.skip(1).map(|variable| variable.0.to_owned()).collect();
            solution.units.extend(spare.into_iter().map(|name| (name, (Dimension::default(), span))));
            self.fit_unit(&mut solution, wanted, given, origin)?;
        }
        let tables = (0..variables.tables.len())
            .map(|table| self.settled_table(&mut solution, table, span))
            .collect::<Result<_, _>>()?;
        let target = signature.position.map_or(Target::Checked(signature.item), Target::Parameter);
        let callee = Callee { functions, ..Callee::new(target, solution.settled_lengths(span)?, tables) };
        Ok((solution, callee))
    }

    /// Gives each whole argument of a procedure that uses no column the table of the nearest one before it, or after.
    fn fit_uniform_arguments(
        &mut self,
        solution: &mut Solution<'a>,
        given: &[(&Parameter<'a>, &Given<'a>)],
    ) -> Result<(), Misfit> {
        let wholes = given.iter().filter_map(|(parameter, argument)| match parameter.passing {
            Passing::Whole(variable) => Some((variable, argument.tables.as_ref()?, argument.span)),
            _ => None,
        });
        let mut nearest = wholes.clone().find_map(|(variable, ..)| solution.tables[variable]);
        for (variable, tables, span) in wholes {
            match (tables, nearest) {
                (Ok(tables), _) => nearest = Some(tables[0]),
                (Err(_), Some(table)) => self.fit_whole_table(solution, variable, table, span)?,
                (Err(problem), None) => return Err(Some(problem.clone())),
            }
        }
        Ok(())
    }

    /// What a table variable stands for. If only `none` was given for it, any table that fits will do.
    fn settled_table(&mut self, solution: &mut Solution<'a>, position: usize, span: Span) -> Result<TableRef, Misfit> {
        let declared = self.declared.tables.handles().map(TableRef::Declared);
        let mut candidates = (0..self.frame.variables.tables.len()).map(TableRef::Variable).chain(declared);
        loop {
            if let Some(table) = solution.tables[position] {
                return Ok(table);
            }
            let name = &solution.signature.variables.tables[position].name;
            let table = candidates
                .next()
                .ok_or_else(|| error(span, format!("no argument of this call says which table `{name}` names")))?;
            let before = (solution.tables.clone(), solution.lengths.clone(), solution.units.clone());
            let closeness = solution.closeness;
            if !self.is_whole(table)
                && !self.is_local_lattice(table)
                && self.fit_table(solution, position, table, span).is_err()
            {
                (solution.tables, solution.lengths, solution.units) = before;
                (solution.closeness, solution.reach) = (closeness, Reach::Copy);
            }
        }
    }

    fn fit_argument(
        &mut self,
        solution: &mut Solution<'a>,
        parameter: &Parameter<'a>,
        given: &Given<'a>,
    ) -> Result<(), Misfit> {
        let (origin, whole) = (parameter.written.ty.span, parameter.is_whole());
        match (parameter.passing, &given.tables) {
            (Passing::Function(_), _) => return Ok(()),
            (Passing::Whole(_), Some(Err(_))) if given.uses.is_empty() && parameter.written.inout.is_some() => {
                return Err(Some(self.not_a_column(parameter, given.span)));
            }
            (Passing::Whole(_), Some(Err(_))) if given.uses.is_empty() && solution.signature.result.is_none() => {}
            (Passing::Whole(variable), Some(tables)) => {
                self.fit_whole_table(solution, variable, tables.clone()?[0], given.span)?;
            }
            _ => {}
        }
        let found = match (&given.form, parameter.ty) {
            (Form::Function(_), _) => "a function",
            (Form::Value(node), wanted) if matches!(parameter.passing, Passing::Inout(_)) => {
                return self.fit(solution, wanted, self.offered(*node), origin);
            }
            (Form::Waiting(value), Ty::Struct(record)) if !whole && self.is_settled(parameter.ty) => {
                self.fit_struct_precision(solution, parameter.ty, parameter.ty);
                return self.require_fields(record, named_items(value).into_iter().flatten().map(|item| item.0));
            }
            (Form::Fields(fields), Ty::Struct(record)) => {
                self.require_fields(record, fields.iter().map(|field| field.0))?;
                return self.fit_shape(solution, record, given, whole);
            }
            (Form::Value(node), Ty::Struct(record)) if self.takes_by_field(*node, record, whole) => {
                return self.fit_shape(solution, record, given, true);
            }
            (Form::Value(node), wanted) => return self.fit(solution, wanted, self.offered(*node), origin),
            (Form::Waiting(_), Ty::Struct(_)) => "a choice among braces",
            (Form::Waiting(_) | Form::Fields(_), _) => "a struct's braces",
        };
        let expected = self.describe_among(parameter.ty, &solution.signature.variables);
        Err(Some(error(given.span, format!("expected `{expected}`, found {found}"))))
    }

    /// Whether `node` is taken apart to make the struct that a parameter wants.
    fn takes_by_field(&self, node: NodeId, record: RecordId, whole: bool) -> bool {
        let shape = self.types.records[record].plain.is_none();
        match self[node].ty {
            Ty::Struct(_) => whole || shape,
            Ty::Relation(_) => {
                whole || self.whole_struct(node).is_some_and(|own| shape || self.is_same_struct(own, record))
            }
            _ => false,
        }
    }

    fn require_fields<'n>(&self, record: RecordId, mut names: impl Iterator<Item = &'n Name>) -> Result<(), Misfit> {
        let record = self.record(record);
        match names.find(|name| record.field(&name.text).is_none()) {
            Some(name) => Err(Some(self.suggest(
                error(name.span, format!("`{}` has no field `{}`", record.name, name.text)),
                &name.text,
                record.names(),
            ))),
            None => Ok(()),
        }
    }

    fn fit_whole_table(
        &mut self,
        solution: &mut Solution<'a>,
        variable: usize,
        table: TableRef,
        span: Span,
    ) -> Result<(), Misfit> {
        solution.tables[variable] = Some(table);
        let wanted = solution.signature.variables.tables[variable].clone();
        let Some(axes) = wanted.axes else { return Ok(()) };
        let given = reported(self.axes(table, span))?;
        if given.is_some_and(|given| solution.fit_length(axes, given)) {
            return Ok(());
        }
        let found = match given {
            Some(Length::Known(axes)) => format!("has {}", counted(axes as usize, "dimension")),
            Some(Length::Variable(_)) => "may have any number of dimensions".to_owned(),
            None => "is not a lattice".to_owned(),
        };
        let message = format!("expected `{}`, but `{}` {found}", self.quote(wanted.span), self.table_name(table));
        Err(Some(error(span, message)))
    }

    /// Fits each field of a shape. Braces may omit one that has a written default, or any unless they are `required`.
    fn fit_shape(
        &mut self,
        solution: &mut Solution<'a>,
        record: RecordId,
        given: &Given<'a>,
        required: bool,
    ) -> Result<(), Misfit> {
        let shape = self.record(record);
        for field in &shape.fields {
            let optional = matches!(given.form, Form::Fields(_)) && (!required || field.written.default.is_some());
            match reported(self.offer(given, field.name()))? {
                Some(offer) => self.fit_field(solution, field, offer)?,
                None if optional => {}
                None => {
                    let (source, name) = (self.quote(given.span), field.name());
                    let renamed = shape.names().map(|name| format!("{name} = ...")).collect::<Vec<_>>().join(", ");
                    let problem =
                        error(given.span, format!("`{source}` has no field `{name}`, which `{}` asks for", shape.name));
                    let problem = problem.label(field.written.span, "asked for here");
                    return Err(Some(
                        problem.hint(format!("add the field, or say which column is which: `{{ {renamed} }}`")),
                    ));
                }
            }
        }
        Ok(())
    }

    /// One of the callee's types in the caller's terms.
    pub(super) fn substitute(&mut self, solution: &Solution<'a>, callee: &Callee, ty: Ty, span: Span) -> Checked<Ty> {
        if !self.has_variables(ty) {
            return Ok(ty);
        }
        let ty = match ty {
            Ty::Relation(table) => Ty::Relation(callee.table(table)),
            Ty::Vector(element, length) => Ty::Vector(element, callee.length(length)),
            Ty::Matrix(quantity, rows, columns) => Ty::Matrix(quantity, callee.length(rows), callee.length(columns)),
            Ty::List(quantity, element, length) => {
                let element = self.substitute(solution, callee, self.list_element(quantity, element), span)?;
                return self.vector_of(element, callee.length(length), span);
            }
            Ty::Struct(shape) => {
                let shape = self.record(shape);
                let fields = self.each(&shape.fields, |checker, field| {
                    Ok(RecordField { ty: checker.substitute(solution, callee, field.ty, span)?, ..*field })
                })?;
                Ty::Struct(self.new_record(shape.name, fields, span)?)
            }
            other => other,
        };
        match ty.quantity().map(|quantity| solution.substitute(self.dimension(quantity))) {
            Some(Some(dimension)) => Ok(ty.with(self.coherent(dimension))),
            Some(None) => self.refuse(past_power_limit(span)),
            None => Ok(ty),
        }
    }
}
