//! What is asked of each `derivative(y, x)` in a copy, and the end of them all.

use std::hash::Hash;
use std::ops::Range;

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use crate::adjoint::Adjoint;
use crate::check::code::Rule;
use crate::check::{Checked, Checker, Purpose, error};
use crate::deep;
use crate::derive::{self, Locals};
use crate::program::{
    self, Access, BuiltIn, ColumnId, ExpressionId, ExpressionKind as Kind, Function, FunctionId, GlobalId, Lifetime,
    LocalId, PlaceRoot, Program, Statement, StatementKind, walk,
};

/// Something that holds values.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Local(LocalId),
    Inout(u32),
    Whole(u32),
    Global(GlobalId),
    Column(ColumnId),
}

/// Some words of a holder, and the code that reads them.
struct Read {
    holder: Holder,
    words: Range<u32>,
    span: Span,
}

impl Read {
    fn overlaps(&self, other: &Read) -> bool {
        self.holder == other.holder && self.words.start < other.words.end && other.words.start < self.words.end
    }
}

/// What an expression reads, if it is a place.
fn read_by(program: &Program, id: ExpressionId) -> Option<Read> {
    let program::Expression { kind, ty, span } = &program.expressions[id];
    let holder = match *kind {
        Kind::Part { of, access: Access::Member { offset } } => {
            let whole = deep(|| read_by(program, of))?;
            let is_all = whole.words.len() as u32 == program.width(program.expressions[of].ty);
            let start = whole.words.start + offset;
            let words = if is_all { start..start + program.width(*ty) } else { whole.words };
            return Some(Read { words, span: *span, ..whole });
        }
        Kind::Part { of, .. } => return deep(|| read_by(program, of)),
        Kind::BuiltIn(BuiltIn::ToDouble, ref of) => return deep(|| read_by(program, of[0])),
        Kind::Local(local) => Holder::Local(local),
        Kind::Inout(position) => Holder::Inout(position),
        Kind::Whole { parameter, .. } => Holder::Whole(parameter),
        Kind::Global(global) => Holder::Global(global),
        Kind::Field { column, .. } | Kind::Own { column } => Holder::Column(column),
        _ => return None,
    };
    Some(Read { holder, words: 0..program.width(*ty), span: *span })
}

/// What `root` reads of its own function, and of the state through any kernel.
fn reads(program: &Program, root: ExpressionId) -> Vec<Read> {
    let (own, all) = (walk::subexpressions(program, [root]).len(), walk::reached(program, root));
    let narrowed =
        |&id: &ExpressionId| if let Kind::Part { of, .. } = program.expressions[id].kind { Some(of) } else { None };
    let narrowed: FxHashSet<_> = all.iter().filter_map(narrowed).collect();
    let places = all.iter().enumerate().filter(|(_, id)| !narrowed.contains(id));
    let found = places.filter_map(|(position, &id)| Some((position, read_by(program, id)?)));
    let is_seen = |(position, read): &(usize, Read)| {
        *position < own || matches!(read.holder, Holder::Global(_) | Holder::Column(_))
    };
    found.filter(is_seen).map(|(_, read)| read).collect()
}

impl super::Specialiser<'_, '_> {
    pub(super) fn rule(&mut self, rule: &Rule) -> Checked<program::Rule> {
        let result = rule.result.map(|result| self.declare(result)).transpose()?;
        let mut body = self.block(&rule.actions)?;
        body.splice(..0, std::mem::take(&mut self.preamble));
        Ok(program::Rule { result, body })
    }
}

impl Checker<'_> {
    /// Requires each `y` in `body` to use its `x`, and warns where it names a local that was worked out from that.
    pub(super) fn check_derivatives(&mut self, body: &[Statement], locals: &Locals) -> Checked<()> {
        let mut statements = walk::statements(body);
        statements.sort_by_key(|statement| statement.span.start);
        for id in walk::subexpressions(&self.program, statements.iter().copied().flat_map(walk::roots)) {
            let program::Expression { kind: Kind::Derivative { of, by }, span, .. } = self.program.expressions[id]
            else {
                continue;
            };
            let (x, used) =
                (read_by(&self.program, by).expect("the checker has seen a place"), reads(&self.program, of));
            let derived =
                self.derived_from(&x, statements.iter().copied().filter(|it| it.span.end <= span.start), locals);
            let held = used.iter().find(|read| read.holder != x.holder && derived.contains(&read.holder));
            // A whole argument may read any state, and an `inout` place may be a global.
            let may_use = |read: &Read| match (x.holder, read.holder) {
                (Holder::Global(_) | Holder::Column(_) | Holder::Inout(_), Holder::Whole(_)) => true,
                (Holder::Global(_), Holder::Inout(_)) | (Holder::Inout(_), Holder::Global(_)) => true,
                _ => read.overlaps(&x),
            };
            let [y_text, x_text] = [of, by].map(|id| self.quote(walk::extent(&self.program, id)));
            let hint = "a local is held fixed: write what it is worked out from in `y`, or put that in a kernel";
            if !used.iter().any(may_use) {
                let problem = error(span, format!("`{y_text}` does not use `{x_text}`, so its derivative is always 0"));
                let problem = held
                    .into_iter()
                    .fold(problem, |problem, held| problem.label(held.span, "this is held fixed").hint(hint));
                return Err(self.report_in_copy(problem));
            }
            if let Some(held) = held.filter(|held| !self.program.sources.is_library(held.span)) {
                let message =
                    format!("`{}` was worked out from `{x_text}`, but is held fixed here", self.quote(held.span));
                let meant = "if that is meant, start the local's name with `_`";
                self.diagnostics.push(Diagnostic::warning(held.span, message).hint(hint).hint(meant));
            }
        }
        Ok(())
    }

    /// The locals of floats, and the column locals, that `statements` work out from `x`. Their names do not start with `_`.
    fn derived_from<'s>(
        &self,
        x: &Read,
        statements: impl Iterator<Item = &'s Statement>,
        locals: &Locals,
    ) -> FxHashSet<Holder> {
        let (program, mut derived) = (&self.program, FxHashSet::default());
        for statement in statements {
            let (root, value) = match statement.kind {
                StatementKind::Declare { local, value } => (PlaceRoot::Local(local), value),
                StatementKind::Assign { ref place, value, .. } => (place.root, value),
                _ => continue,
            };
            let (holder, name) = match root {
                PlaceRoot::Local(local) => (Holder::Local(local), &locals[local].name),
                PlaceRoot::Own { column } | PlaceRoot::Field { column, .. }
                    if program.columns[column].lifetime == Lifetime::Scratch =>
                {
                    (Holder::Column(column), &program.columns[column].name)
                }
                _ => continue,
            };
            if !name.starts_with('_')
                && program.leaves(program.expressions[value].ty).iter().any(|leaf| leaf.ty.precision().is_some())
                && reads(program, value).iter().any(|read| read.overlaps(x) || derived.contains(&read.holder))
            {
                derived.insert(holder);
            }
        }
        derived
    }

    /// `body` with ordinary code in place of its derivatives, or nothing if it reaches none.
    pub(super) fn without_derivatives(
        &mut self,
        locals: &mut Locals,
        body: &[Statement],
    ) -> Checked<Option<Vec<Statement>>> {
        let first = self.program.expressions.len();
        let compares = matches!(self.purpose, Purpose::Comparing);
        let expanded =
            derive::expand(&mut self.program, locals, body, compares).map_err(|problem| self.report(problem))?;
        self.define_elementary_from(first).map(|()| expanded)
    }

    /// Defines the elementary functions of the expressions from number `first` on, which no source may have named.
    pub(in crate::check) fn define_elementary_from(&mut self, first: usize) -> Checked<()> {
        let needed = self.program.expressions.values().skip(first).filter_map(|expression| match expression.kind {
            Kind::BuiltIn(BuiltIn::Elementary(function), _) => {
                Some((function, expression.ty.precision()?, expression.span))
            }
            _ => None,
        });
        needed
            .collect::<Vec<_>>()
            .into_iter()
            .try_for_each(|(function, precision, span)| self.define(function, precision, span))
    }

    /// A function that does what `entry` does, and reaches no derivative.
    pub(in crate::check) fn expanded_entry(&mut self, entry: FunctionId) -> Checked<FunctionId> {
        let mut copy = self.program.functions[entry].clone();
        let Some(body) = self.without_derivatives(&mut copy.locals, &copy.body)? else { return Ok(entry) };
        self.program.functions[entry].body.clear();
        Ok(self.program.functions.push(Function { body, ..copy }))
    }

    /// Turns the program into its adjoint if that is what it is checked for, and then leaves only ordinary code.
    pub(in crate::check) fn differentiate(&mut self) -> Checked<Option<Adjoint>> {
        let mut found = None;
        if let Purpose::Adjoint(request) = self.purpose {
            self.program.watches.clear();
            let first = self.program.expressions.len();
            found = Some(crate::adjoint::reverse(&mut self.program, request).map_err(|problem| self.report(problem))?);
            self.define_elementary_from(first)?;
        }
        self.expand_derivatives().map(|()| found)
    }

    /// Rids `start`, `main`, the tests and the watches of their derivatives.
    fn expand_derivatives(&mut self) -> Checked<()> {
        self.program.start = self.program.start.map(|start| self.expanded_entry(start)).transpose()?;
        self.program.main = self.program.main.map(|main| self.expanded_entry(main)).transpose()?;
        for test in 0..self.program.tests.len() {
            self.program.tests[test].function = self.expanded_entry(self.program.tests[test].function)?;
        }
        for watch in 0..self.program.watches.len() {
            self.program.watches[watch].kernel = self.expanded_entry(self.program.watches[watch].kernel)?;
        }
        Ok(())
    }

    /// Drops the functions from number `first` on.
    pub(in crate::check) fn forget_copies(&mut self, first: usize) {
        self.program.functions.truncate(first);
        self.specialised.functions.retain(|_, copy| copy.is_err() || copy.is_ok_and(|copy| (copy.0 as usize) < first));
    }
}
