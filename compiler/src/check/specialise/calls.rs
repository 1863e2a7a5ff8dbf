//! Specialising calls: which copy of which function each one runs.

use std::hash::Hash;
use std::ops::Range;

use lusine_syntax::Span;

use super::Specialiser;
use crate::check::callee::{Arguments, Callee, FunctionArgument, Target};
use crate::check::code::{ColumnRef, Node, NodeId, Op};
use crate::check::declarations::{self, Passing, Signature};
use crate::check::names::ItemId;
use crate::check::specialise::Instance;
use crate::check::types::{Length, TableRef};
use crate::check::{Checked, error};
use crate::program::{
    Access, Call, ColumnId, ExpressionId, ExpressionKind, GlobalId, LocalId, Place, PlaceRoot, TableId, Type,
    WholeArgument,
};

/// A function that is an argument. What is `None` follows from the tables that it is called with.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct GivenFunction {
    item: ItemId,
    lengths: Vec<Option<u32>>,
    tables: Vec<Option<TableId>>,
    pub bound: Vec<TableId>,
}

/// Some words of a global.
pub(super) type GlobalPart = (GlobalId, Range<u32>);

/// What holds the words of an `inout` argument.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Local(LocalId),
    Global(GlobalId),
    /// A local of some caller, as one of this procedure's own `inout` parameters.
    Inout(u32),
    Column(ColumnId),
}

/// The words that an `inout` argument may name.
struct Extent {
    holder: Holder,
    words: Range<u32>,
    span: Span,
    /// The caller's own `inout` parameter that leads there, if one does.
    through: Option<usize>,
}

impl<'a> Specialiser<'_, 'a> {
    pub(super) fn call(&mut self, id: NodeId) -> Checked<Call> {
        let Node { op: Op::Call(callee), operands, span, .. } = &self.code.nodes[id] else {
            unreachable!("the checker has seen that this is a call")
        };
        let (operands, span) = (callee.split(operands), *span);
        let (item, mut instance) = self.callee(callee, span)?;
        let signature = self.checker.signature(item, span)?;
        if !matches!(callee.target, Target::Checked(_)) {
            self.meet_needs(&signature, &instance, span)?;
        }
        let mut arguments = self.values(&signature, operands.values, &mut instance, span)?;
        for &row in operands.bound {
            arguments.push(self.row_or_relation(row)?);
        }
        if let Target::Parameter(position) = callee.target {
            arguments.extend(self.rows_of_given(position, span)?);
        }
        let mut rows = operands.rows.iter();
        for argument in &callee.functions {
            let function = self.given_function(argument);
            match argument {
                _ if signature.result.is_none() => {}
                FunctionArgument::Parameter(position) => arguments.extend(self.rows_of_given(*position, span)?),
                FunctionArgument::Declared { .. } => {
                    for &row in rows.by_ref().take(function.bound.len()) {
                        arguments.push(self.row_or_relation(row)?);
                    }
                }
            }
            instance.functions.push(function);
        }
        let wholes = operands.wholes.iter().map(|&whole| self.whole_argument(whole)).collect::<Checked<_>>()?;
        let places = self.inout_arguments(&operands, &mut instance)?;
        instance.stored = self.stored_arguments(item, &operands)?;
        self.checker.specialised.calls.push(span);
        let function = self.checker.specialise(item, instance);
        self.checker.specialised.calls.pop();
        Ok(Call { function: function?, arguments, wholes, places })
    }

    /// The function that is called, with its lengths and tables.
    fn callee(&mut self, callee: &Callee, span: Span) -> Checked<(ItemId, Instance)> {
        let lengths = callee.lengths.iter().map(|&length| self.instance.length(length)).collect();
        let tables = callee.tables.iter().map(|&table| self.instance.table(table)).collect();
        match callee.target {
            Target::Checked(item) | Target::Recursive(item) => {
                Ok((item, Instance { lengths, tables, ..Instance::default() }))
            }
            Target::Parameter(position) => self.settle_given(self.instance.functions[position].clone(), tables, span),
        }
    }

    /// Settles what is still open in a function that was given, from the tables of its `wholes`.
    fn settle_given(
        &mut self,
        mut given: GivenFunction,
        wholes: Vec<TableId>,
        span: Span,
    ) -> Checked<(ItemId, Instance)> {
        let signature = self.checker.signature(given.item, span)?;
        let name = &signature.written.name.text;
        let parameters = signature.parameters.iter().filter_map(|parameter| match parameter.passing {
            Passing::Whole(variable) => Some(variable),
            _ => None,
        });
        for (variable, id) in parameters.zip(wholes) {
            given.tables[variable] = Some(id);
            let (wanted, table) = (&signature.variables.tables[variable], &self.checker.program.tables[id]);
            let fits = match (wanted.axes, table.lattice.as_ref().map(|lattice| lattice.axes.len() as u32)) {
                (None, _) => true,
                (Some(Length::Known(wanted)), axes) => axes == Some(wanted),
                (Some(Length::Variable(at)), axes) => {
                    axes.is_some_and(|axes| *given.lengths[at].get_or_insert(axes) == axes)
                }
            };
            if !fits {
                let message = format!(
                    "`{name}` takes `{}`, but would be given a column of `{}`",
                    self.checker.quote(wanted.span),
                    table.name
                );
                return Err(self.checker.report_at_call(error(span, message)));
            }
        }
        match (given.lengths.into_iter().collect(), given.tables.into_iter().collect()) {
            (Some(lengths), Some(tables)) => Ok((given.item, Instance { lengths, tables, ..Instance::default() })),
            _ => Err(self
                .checker
                .report_at_call(error(span, format!("no argument says what lengths and tables `{name}` has")))),
        }
    }

    /// Checks what a function asks of its variables, for a call that could not know.
    fn meet_needs(&mut self, signature: &Signature<'a>, instance: &Instance, span: Span) -> Checked<()> {
        let (body, name) = (self.checker.body(signature.item, span)?, &signature.written.name.text);
        let table = |table| &self.checker.program.tables[instance.table(table)].name;
        let apart = body.needs.same_tables.iter().filter(|need| instance.table(need.0) != instance.table(need.1));
        let apart = apart.map(|&(first, second, asker)| {
            (
                format!(
                    "uses the columns of `{}` and `{}` together, as if they were one table",
                    table(first),
                    table(second)
                ),
                asker,
            )
        });
        let outside = body.needs.lengths.iter().filter(|need| !need.1.contains(&instance.lengths[need.0]));
        let outside = outside.map(|(position, range, asker)| {
            let length = &signature.variables.lengths[*position].text;
            (format!("needs `{length}` to be from {} to {}", range.start(), range.end()), *asker)
        });
        let real = body.needs.real_tables.iter().map(|&(_, asker)| {
            (
                "reads a whole parameter's rows through a relation, so it cannot be an argument or call itself"
                    .to_owned(),
                asker,
            )
        });
        let Some((message, asker)) = apart.chain(outside).chain(real).next() else { return Ok(()) };
        Err(self.checker.report_in_copy(error(span, format!("`{name}` {message}")).label(asker, "here")))
    }

    /// The arguments passed by value. A function that was given may have more parameters, which take their defaults.
    fn values(
        &mut self,
        signature: &Signature<'a>,
        values: &[NodeId],
        instance: &mut Instance,
        span: Span,
    ) -> Checked<Vec<ExpressionId>> {
        let by_value = signature.parameters.iter().enumerate().filter(|(_, parameter)| parameter.is_by_value());
        let argument = |(position, (number, parameter)): (usize, (usize, &declarations::Parameter))| {
            let words = match values.get(position) {
                Some(&value) if parameter.passing == Passing::Value => return self.expression(value),
                Some(&value) => self.known_words(value)?,
                None => self.checker.declared.defaults[&signature.item][number].as_deref().unwrap_or_default().to_vec(),
            };
            if parameter.passing == Passing::Constant {
                instance.constants.push((position, words.clone()));
            }
            let ty = self.checker.lower(parameter.ty, instance);
            self.constant(words, ty, span)
        };
        by_value.enumerate().map(argument).collect()
    }

    fn given_function(&self, argument: &FunctionArgument) -> GivenFunction {
        let (item, lengths, tables) = match argument {
            FunctionArgument::Declared { item, lengths, tables } => (*item, lengths, tables),
            FunctionArgument::Parameter(position) => return self.instance.functions[*position].clone(),
        };
        let lengths = lengths.iter().map(|length| length.map(|length| self.instance.length(length))).collect();
        let tables: Vec<_> = tables.iter().map(|table| table.map(|table| self.instance.table(table))).collect();
        let bound = self.checker.checked_body(item).bound.iter().filter_map(|used| match used.table {
            TableRef::Declared(table) => Some(table),
            TableRef::Variable(position) => tables[position],
        });
        GivenFunction { item, lengths, bound: bound.collect(), tables }
    }

    /// The rows for a kernel that this function was given: a kernel has them from its caller, and a procedure's are
    /// those that are current here.
    fn rows_of_given(&mut self, position: usize, span: Span) -> Checked<Vec<ExpressionId>> {
        let GivenFunction { item, bound, .. } = self.instance.functions[position].clone();
        let argument = |(number, table): (usize, TableId)| {
            let row = if self.in_procedure { self.row_in(table) } else { Some(self.given_rows[position][number]) };
            let Some(row) = row else {
                let (name, table) =
                    (&self.checker.names.items[item].name.text, &self.checker.program.tables[table].name);
                let message = format!("`{name}` is bound over `{table}`, which has no current row where it is called");
                return Err(self.checker.report_at_call(error(span, message)));
            };
            self.push(ExpressionKind::Local(row), Type::Row(table), span)
        };
        bound.into_iter().enumerate().map(argument).collect()
    }

    fn whole_argument(&mut self, whole: NodeId) -> Checked<WholeArgument> {
        let Node { op: Op::Ranging(ranging), operands, .. } = &self.code.nodes[whole] else {
            unreachable!("these range")
        };
        let (row, value) = self.with_rows(&ranging.tables, None, |copy| copy.expression(operands[0]))?;
        Ok(WholeArgument { row, value })
    }

    /// Gives the callee's copy its `inout` columns, and gives the places that are passed as the program runs.
    fn inout_arguments(&mut self, operands: &Arguments<&[NodeId]>, instance: &mut Instance) -> Checked<Vec<Place>> {
        let mut extents = Vec::new();
        for &whole in operands.columns {
            let column = self.code.nodes[whole].operands[0];
            let (slice, ty) = (self.slice(column)?, self.stored_type(column)?);
            let words = slice.offset..slice.offset + self.checker.program.width(ty);
            let mut inwards =
                std::iter::successors(Some(column), |&node| self.code.nodes[node].operands.first().copied());
            let through = inwards.find_map(|node| match self.code.nodes[node].op {
                Op::Column(ColumnRef::Inout(position)) => Some(position),
                _ => None,
            });
            extents.push(Extent {
                holder: Holder::Column(slice.column),
                words,
                span: self.code.nodes[column].span,
                through,
            });
            instance.columns.push(slice);
        }
        let places: Vec<_> = operands.places.iter().map(|&place| self.place(place)).collect::<Checked<_>>()?;
        for place in &places {
            let extent = self.extent(place);
            instance.globals.push(if let Holder::Global(global) = extent.holder {
                Some((global, extent.words.clone()))
            } else {
                None
            });
            extents.push(extent);
        }
        self.require_apart(&extents).map(|()| places)
    }

    fn extent(&self, place: &Place) -> Extent {
        let (holder, mut first) = match place.root {
            PlaceRoot::Local(local) => (Holder::Local(local), 0),
            PlaceRoot::Global(global) => (Holder::Global(global), 0),
            PlaceRoot::Inout(position) => match self.instance.globals.get(position as usize) {
                Some(Some((global, words))) => (Holder::Global(*global), words.start),
                Some(None) | None => (Holder::Inout(position), 0),
            },
            _ => unreachable!("the checker gives only locals and globals"),
        };
        let mut last = first;
        for access in &place.path {
            match *access {
                Access::Member { offset } => (first, last) = (first + offset, last + offset),
                Access::Element { index, count, stride } => match &self.checker.program.expressions[index].kind {
                    ExpressionKind::Constant(words) if words[0] < count => {
                        (first, last) = (first + words[0] * stride, last + words[0] * stride);
                    }
                    _ => last += (count - 1) * stride,
                },
            }
        }
        let through = if let PlaceRoot::Inout(position) = place.root { Some(position as usize) } else { None };
        Extent { holder, words: first..last + self.checker.program.width(place.ty), span: place.span, through }
    }

    fn require_apart(&mut self, extents: &[Extent]) -> Checked<()> {
        for (position, Extent { holder, words, span, through }) in extents.iter().enumerate() {
            let overlaps = |other: &&Extent| {
                other.holder == *holder && other.words.start < words.end && words.start < other.words.end
            };
            let Some(&Extent { span: earlier, through: other, .. }) = extents[..position].iter().find(overlaps) else {
                continue;
            };
            let (first, second) = (self.checker.quote(earlier), self.checker.quote(*span));
            let problem = error(*span, format!("`{first}` and `{second}` may overlap, so they cannot both be `inout`"))
                .label(earlier, "the procedure writes this")
                .label(*span, "and this")
                .hint("copy one of them to a local, and give that");
            // Two names for one place are the doing of whoever called this procedure.
            let aliased = other != *through;
            return Err(if aliased {
                self.checker.report_at_call(problem)
            } else {
                self.checker.report_in_copy(problem)
            });
        }
        Ok(())
    }
}
