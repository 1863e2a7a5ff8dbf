//! Parameters, and the ways in which they take their arguments.

use std::rc::Rc;

use lusine_syntax::Hint;
use lusine_syntax::tree::{self, TypeKind};

use super::tables::written_row;
use crate::check::declarations::Signature;
use crate::check::names::ItemId;
use crate::check::types::{TableSource, TableVariable, Ty};
use crate::check::{Checked, Checker, error};

#[derive(Clone, Copy)]
pub(in crate::check) struct Parameter<'a> {
    pub written: &'a tree::Parameter,
    /// For a whole parameter, the type of one row. For a function it means nothing.
    pub ty: Ty,
    pub passing: Passing,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::check) enum Passing {
    Value,
    /// A value that is known when compiling.
    Constant,
    /// A local or a global, with its position among those.
    Inout(usize),
    /// With the position of its table among the function's variables. It may be `inout` too.
    Whole(usize),
    /// With its position among the parameters that are functions.
    Function(usize),
}

/// How many arguments of each kind the parameters so far take.
#[derive(Default)]
pub(super) struct Counts {
    pub wholes: usize,
    columns: usize,
    places: usize,
}

impl Parameter<'_> {
    pub fn is_whole(&self) -> bool {
        matches!(self.passing, Passing::Whole(_))
    }

    pub fn is_by_value(&self) -> bool {
        matches!(self.passing, Passing::Value | Passing::Constant)
    }
}

/// Gives the next `count` positions in a list that is `length` long.
fn claim(length: &mut usize, count: usize) -> usize {
    std::mem::replace(length, *length + count)
}

impl<'a> Checker<'a> {
    /// The parameters of `item`, or of a heading among them.
    pub(super) fn parameters(
        &mut self,
        item: ItemId,
        function: &'a tree::Function,
    ) -> Checked<(Vec<Parameter<'a>>, Counts)> {
        self.require_distinct(function.parameters.iter().map(|parameter| &parameter.name), "declared")?;
        let mut counts = Counts::default();
        let parameters = self.each(&function.parameters, |checker, written| {
            checker.frame.shapes_read = 0;
            checker.require_sound_qualifiers(written, function)?;
            let (ty, passing) = match (&written.ty.kind, written_row(&written.ty)) {
                (TypeKind::Function(heading), _) => (Ty::Bool, Passing::Function(checker.heading(item, heading)?)),
                (_, Some(row)) => checker.whole_parameter(written, row, &mut counts)?,
                (_, None) => {
                    let passing = match (written.constant, written.inout) {
                        (Some(_), _) => Passing::Constant,
                        (_, Some(_)) => Passing::Inout(claim(&mut counts.places, 1)),
                        (None, None) => Passing::Value,
                    };
                    (checker.written_type(&written.ty, &written.name.text)?, passing)
                }
            };
            Ok(Parameter { written, ty, passing })
        })?;
        Ok((parameters, counts))
    }

    fn require_sound_qualifiers(&mut self, written: &tree::Parameter, function: &tree::Function) -> Checked<()> {
        let is_function = matches!(written.ty.kind, TypeKind::Function(_));
        let kind = match () {
            () if is_function => "a parameter that is a function",
            () if written_row(&written.ty).is_some() => "a whole parameter",
            () if written.inout.is_some() => "an `inout` parameter",
            () => return Ok(()),
        };
        self.refuse(match (written.constant, written.inout, &written.default) {
            (Some(word), ..) => {
                error(word, format!("{kind} cannot be `const`")).hint(Hint::from("leave the word out").fix(word, ""))
            }
            (_, Some(word), _) if is_function => error(word, format!("{kind} cannot be `inout`")),
            (_, Some(word), _) if function.result.is_some() => {
                error(word, "only a procedure has `inout` parameters, and this is a kernel")
                    .hint("declare the function `void`, or return the new value")
            }
            (.., Some(default)) => error(default.span, format!("{kind} cannot have a default")),
            _ => return Ok(()),
        })
    }

    fn whole_parameter(
        &mut self,
        written: &'a tree::Parameter,
        row: &'a tree::Type,
        counts: &mut Counts,
    ) -> Checked<(Ty, Passing)> {
        let (name, span) = (written.name.text.clone(), written.ty.span);
        let axes = self.written_axes(&written.ty)?;
        let ty = self.written_type(row, &name)?;
        let fields = if let Ty::Struct(record) = ty { Some(record) } else { None };
        let count = fields.map_or(1, |record| self.record(record).fields.len());
        let source = match written.inout {
            Some(_) => TableSource::Inout(claim(&mut counts.columns, count)),
            None => TableSource::Whole(claim(&mut counts.wholes, count)),
        };
        self.frame.variables.tables.push(TableVariable { name, span, fields, axes, source });
        Ok((ty, Passing::Whole(self.frame.variables.tables.len() - 1)))
    }

    /// Adds the heading of a parameter that is a function to the frame's, and gives its position.
    fn heading(&mut self, item: ItemId, written: &'a tree::Function) -> Checked<usize> {
        for inner in &written.parameters {
            if let TypeKind::Function(_) = inner.ty.kind {
                self.written_type(&inner.ty, "")?;
            }
            if let Some(default) = &inner.default {
                return self.refuse(error(default.span, "the heading of a parameter has no defaults"));
            }
            if written.result.is_some() && written_row(&inner.ty).is_some() {
                let problem = error(inner.span, "a kernel that is a parameter takes only single values");
                return self
                    .refuse(problem.hint("take its result as a whole parameter, which is evaluated at each use"));
            }
        }
        let outer = std::mem::take(&mut self.frame.variables.tables);
        let parameters = self.parameters(item, written);
        let result = written.result.as_ref().map(|result| self.written_type(result, "")).transpose();
        let variables = self.frame.variables.clone();
        self.frame.variables.tables = outer;
        let ((parameters, Counts { wholes, .. }), result) = (parameters?, result?);
        if let Some(open) = variables.tables.iter().find(|table| table.source == TableSource::Relation) {
            return self.refuse(error(open.span, "in the heading of a parameter, a relation must name its table"));
        }
        let (position, functions, lengths) = (Some(self.frame.functions.len()), Vec::new(), Vec::new());
        let heading = Signature { item, position, functions, written, parameters, result, variables, wholes, lengths };
        self.frame.functions.push(Rc::new(heading));
        Ok(self.frame.functions.len() - 1)
    }
}
