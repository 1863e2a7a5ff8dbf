//! Whether arguments fit a function, and what its variables then stand for. Nothing here changes the caller's code.

use super::arguments::{Form, Given, Offer};
use super::precision::{Closeness, Reach};
use crate::check::declarations::{Parameter, Passing, Signature};
use crate::check::expressions::named_items;
use crate::check::*;
use crate::units::{Dimension, Fraction, past_power_limit};

/// Why a function does not fit. `None` if an error elsewhere makes it impossible to tell.
pub(super) type Misfit = Option<Diagnostic>;

/// The variables of one function, as far as a call's arguments have settled them.
#[derive(Clone)]
pub(super) struct Solution<'a> {
    pub signature: Rc<Signature<'a>>,
    /// Each with the argument that settled it.
    units: FxHashMap<String, (Dimension, Span)>,
    pub lengths: Vec<Option<Length>>,
    pub tables: Vec<Option<TableRef>>,
    /// Units with several variables that literal zeros have left open, each with what it must equal.
    waiting: Vec<(Quantity, Offer, Span)>,
    /// Pairs of the caller's tables that must be one, and those whose fields the callee reads through relations.
    pub same_tables: Vec<(TableRef, TableRef, Span)>,
    pub real_tables: Vec<(TableRef, Span)>,
    /// How many integer literals turn into floats.
    pub turned: u32,
    pub closeness: Closeness,
    /// Of the value that is being fitted.
    pub reach: Reach,
}

pub(super) fn reported<T>(checked: Checked<T>) -> Result<T, Misfit> {
    checked.map_err(|Reported| None)
}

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

    fn fit_field(&mut self, solution: &mut Solution<'a>, field: &RecordField<'a>, offer: Offer) -> Result<(), Misfit> {
        deep(|| self.fit(solution, field.ty, offer, field.written.ty.span)).map_err(|misfit| {
            misfit.map(|problem| {
                let message = match problem.message.strip_prefix("in the field `") {
                    Some(inner) => format!("in the field `{}.{inner}", field.name()),
                    None => format!("in the field `{}`, {}", field.name(), problem.message),
                };
                Diagnostic { message, ..problem }
            })
        })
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

    fn fit_unit(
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
    fn fit_table(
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
    fn substitute(&self, pattern: &Dimension) -> Option<Dimension> {
        pattern.factors().try_fold(Dimension::default(), |product, (name, power): (&str, Fraction)| {
            match self.units.get(name) {
                Some((solved, _)) => product.times(solved, power),
                None if name.starts_with('\'') => Some(product),
                None => product.times(&Dimension::base(name), power),
            }
        })
    }
}
