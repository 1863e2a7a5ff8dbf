//! Unifies the type of one value with the type that a parameter asks for: its shape, its unit and its table.

use lusine_syntax::{Diagnostic, Span};

use super::arguments::Offer;
use super::solution::{Misfit, Reach, Solution, reported};
use crate::check::code::Literal;
use crate::check::types::{PLAIN, Quantity, RecordField, TableRef, Ty};
use crate::check::{Checker, error};
use crate::deep;
use crate::units::past_power_limit;

impl<'a> Checker<'a> {
    pub(super) fn fit_field(
        &mut self,
        solution: &mut Solution<'a>,
        field: &RecordField<'a>,
        offer: Offer,
    ) -> Result<(), Misfit> {
        let is_outermost = solution.fields.is_empty();
        solution.fields.push(field.name());
        match deep(|| self.fit(solution, field.ty, offer, field.written.ty.span)) {
            Ok(()) => {
                solution.fields.pop();
                Ok(())
            }
            Err(Some(problem)) if is_outermost => {
                let path = std::mem::take(&mut solution.fields).join(".");
                Err(Some(Diagnostic { message: format!("in the field `{path}`, {}", problem.message), ..problem }))
            }
            misfit => misfit,
        }
    }

    /// Fits a value to the type that `origin` asks for.
    pub(super) fn fit(
        &mut self,
        solution: &mut Solution<'a>,
        wanted: Ty,
        mut given: Offer,
        origin: Span,
    ) -> Result<(), Misfit> {
        let written = given.ty;
        if wanted.quantity().is_some() && given.literal.integers > 0 {
            given.ty = given.ty.with(PLAIN);
            solution.turned += given.literal.integers;
        }
        let laid_out_alike = match (wanted, given.ty) {
            (Ty::Relation(TableRef::Variable(variable)), Ty::Relation(table)) => {
                return self.fit_table(solution, variable, table, given.span);
            }
            (Ty::Relation(_), Ty::None) | (Ty::Float(_), Ty::Float(_)) => true,
            (Ty::Vector(floats, length), Ty::Vector(own, count)) => {
                floats.is_some() == own.is_some() && solution.fit_length(length, count)
            }
            (Ty::List(quantity, element, length), Ty::List(own, held, count))
                if !self.is_settled(self.types.elements[element]) && solution.fit_length(length, count) =>
            {
                let offer = Offer { ty: self.list_element(own, held), ..given };
                return self.fit(solution, self.list_element(quantity, element), offer, origin);
            }
            (Ty::List(_, element, length), Ty::List(_, held, count)) => {
                element == held && solution.fit_length(length, count)
            }
            (Ty::Matrix(_, rows, columns), Ty::Matrix(_, high, wide)) => {
                solution.fit_length(rows, high) && solution.fit_length(columns, wide)
            }
            (Ty::Struct(shape), Ty::Struct(own))
                if !self.is_settled(wanted) && self.record(shape).names().eq(self.record(own).names()) =>
            {
                let (shape, own) = (self.record(shape), self.record(own));
                let mut fields = shape.fields.iter().zip(&own.fields);
                return fields
                    .try_for_each(|(field, own)| self.fit_field(solution, field, Offer { ty: own.ty, ..given }));
            }
            (Ty::Struct(record), Ty::Struct(own)) if self.is_settled(wanted) && self.is_same_struct(record, own) => {
                self.fit_struct_precision(solution, wanted, given.ty);
                true
            }
            (wanted, given) => self.is_settled(wanted) && wanted == given,
        };
        if !laid_out_alike {
            let (expected, found) =
                (self.describe_among(wanted, &solution.signature.variables), self.describe(written));
            let problem = error(given.span, format!("expected `{expected}`, found `{found}`"))
                .label(given.span, format!("this is `{found}`"))
                .label(origin, "asked for here");
            let hint =
                self.is_settled(wanted).then(|| self.repair(written, given.span, wanted.with_plain_unit())).flatten();
            return Err(Some(hint.into_iter().fold(problem, Diagnostic::hint)));
        }
        let Some(quantity) = wanted.quantity() else { return Ok(()) };
        self.fit_precision(solution, wanted, given, origin)?;
        if given.literal.any_unit { Ok(()) } else { self.fit_unit(solution, quantity, given, origin) }
    }

    pub(super) fn fit_unit(
        &mut self,
        solution: &mut Solution<'a>,
        wanted: Quantity,
        given: Offer,
        origin: Span,
    ) -> Result<(), Misfit> {
        let (own, pattern) = (given.ty.quantity().unwrap_or(PLAIN), self.dimension(wanted));
        let too_large = || past_power_limit(given.span);
        let open: Vec<_> = pattern.variables().filter(|variable| !solution.units.contains_key(variable.0)).collect();
        let known = solution.substitute(pattern).ok_or_else(too_large)?;
        match open[..] {
            [] if known == *self.dimension(own) => {}
            [] => {
                let settler = pattern.variables().next().map(|variable| solution.units[variable.0].1);
                let expected = if settler.is_some() { self.coherent(known) } else { wanted };
                return Err(Some(self.unit_mismatch((own, given.span), (expected, origin))).map(
                    |problem| match settler {
                        Some(settler) => problem.label(settler, "this settled the unit variable"),
                        None => problem,
                    },
                ));
            }
            [(name, power)] => {
                let solved = self.dimension(own).over(&known).and_then(|rest| rest.power(power.inverse()));
                solution.units.insert(name.to_owned(), (solved.ok_or_else(too_large)?, given.span));
            }
            _ => solution.waiting.push((wanted, given, origin)),
        }
        Ok(())
    }

    /// Lets a relation's table variable stand for one of the caller's tables.
    pub(super) fn fit_table(
        &mut self,
        solution: &mut Solution<'a>,
        variable: usize,
        table: TableRef,
        span: Span,
    ) -> Result<(), Misfit> {
        let wanted = solution.signature.variables.tables[variable].clone();
        match solution.tables[variable].replace(table) {
            None => {}
            Some(TableRef::Declared(earlier)) if matches!(table, TableRef::Declared(later) if later != earlier) => {
                let (earlier, later) = (&self.program.tables[earlier].name, self.table_name(table));
                return Err(Some(error(
                    span,
                    format!("expected a relation to `{earlier}` again, found one to `{later}`"),
                )));
            }
            Some(earlier) => {
                solution.tables[variable] = Some(earlier);
                solution.same_tables.push((earlier, table, span));
                return Ok(());
            }
        }
        let Some(shape) = wanted.fields.map(|shape| self.record(shape)) else { return Ok(()) };
        let own = reported(self.fields_of(Ty::Relation(table)))?;
        let outside = std::mem::replace(&mut solution.reach, Reach::Relation);
        for field in &shape.fields {
            let Some(own) = own.as_ref().and_then(|own| own.field(field.name())) else {
                let message = format!(
                    "`{}` has no field `{}`, which `{}` asks for",
                    self.table_name(table),
                    field.name(),
                    shape.name
                );
                return Err(Some(error(span, message).label(field.written.span, "asked for here")));
            };
            self.fit_field(solution, field, Offer { ty: own.ty, literal: Literal::default(), span })?;
        }
        solution.reach = outside;
        solution.real_tables.push((table, span));
        Ok(())
    }
}
