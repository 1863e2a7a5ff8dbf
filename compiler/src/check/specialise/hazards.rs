//! The rule that a row loop reads no column by another route where its body may already have assigned it.
//!
//! It is checked on specialised code, where every name for one column is the same [`ColumnId`]. Only a whole argument
//! is still unknown there, so a loop that evaluates one leaves an [`Exposure`] for each call to check:
//!
//! ```text
//! void f(inout table<float> x, table<float> y) { for (r in x) { x = 1; x += y; } }  // `y` must not read `x`
//! f(t.a, 2 * t.a);                                                                  // but does
//! ```

use std::collections::BTreeMap;

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::reads::{Exposure, Read};
use crate::check::code::ColumnRef;
use crate::check::{Checker, error};
use crate::deep;
use crate::program::{Call, ColumnId, ExpressionId, PlaceRoot, Statement, StatementKind, walk};

/// The columns that may have been assigned on the way to a point, and where. `None` if there is no way there.
type Assigned = Option<BTreeMap<ColumnId, Span>>;

fn join(into: &mut Assigned, other: Assigned) {
    match (into.as_mut(), other) {
        (Some(columns), Some(more)) => columns.extend(more),
        (None, other) => *into = other,
        (Some(_), None) => {}
    }
}

/// A walk through one procedure.
struct Walk<'c, 'a> {
    checker: &'c Checker<'a>,
    /// What reaches the `break`s and the `continue`s of the innermost loop.
    broken: Assigned,
    continued: Assigned,
    /// Whether reads are looked at. They are not while the walk only learns what a round of a loop assigns.
    reading: bool,
    exposures: Vec<Exposure>,
    problems: Vec<Hazard>,
}

/// A read of a column that may have been assigned.
struct Hazard {
    column: ColumnId,
    read: Span,
    write: Span,
}

impl Checker<'_> {
    /// Reports the hazards of a procedure, and gives what its callers must check. `routes` has the name by which
    /// each read and write reached its column: where two names turn out to be one column, the call is at fault.
    pub(super) fn check_hazards(&mut self, body: &[Statement], routes: &FxHashMap<Span, ColumnRef>) -> Vec<Exposure> {
        let (exposures, problems) = (Vec::new(), Vec::new());
        let mut walk = Walk { checker: self, broken: None, continued: None, reading: true, exposures, problems };
        let (mut in_arguments, mut sent) = (Vec::new(), Vec::new());
        for statement in walk::statements(body) {
            if let StatementKind::Rows { body, .. } = &statement.kind {
                walk.block(body, &mut Some(BTreeMap::new()));
                sent.extend(self.assigned_and_sent(body));
            } else if let StatementKind::Call(call) = &statement.kind {
                let before = walk.problems.len();
                walk.call(call);
                in_arguments.extend(walk.problems.drain(before..));
            }
        }
        let Walk { exposures, problems, .. } = walk;
        sent.into_iter().for_each(|problem| _ = self.report_in_copy(problem));
        for hazard in problems {
            let problem =
                self.stale_read(&hazard).hint(format!("`{}` is this row's new value", self.quote(hazard.write)));
            match routes.get(&hazard.read) == routes.get(&hazard.write) {
                true => self.report_in_copy(problem),
                false => self.report_at_call(problem),
            };
        }
        for hazard in in_arguments {
            let hint =
                "an argument is evaluated where it is used: to give the old values, keep them in a `column` local";
            self.report_in_copy(Diagnostic { hints: vec![hint.into()], ..self.stale_read(&hazard) });
        }
        exposures
    }
}

impl Walk<'_, '_> {
    fn call(&mut self, call: &Call) {
        for exposure in &self.checker.specialised.summaries[&call.function].exposures {
            let assigned = Some(BTreeMap::from([(exposure.column, exposure.write)]));
            self.read(call.wholes[exposure.whole as usize].value, &assigned);
        }
    }

    fn block(&mut self, statements: &[Statement], assigned: &mut Assigned) {
        for statement in statements {
            deep(|| self.statement(statement, assigned));
        }
    }

    fn statement(&mut self, statement: &Statement, assigned: &mut Assigned) {
        match &statement.kind {
            StatementKind::If { branches, otherwise } => {
                let mut after = None;
                for (condition, body) in branches {
                    self.read(*condition, assigned);
                    let mut inside = assigned.clone();
                    self.block(body, &mut inside);
                    join(&mut after, inside);
                }
                self.block(otherwise, assigned);
                join(assigned, after);
            }
            StatementKind::Loop { condition, body, next } => self.repeat(*condition, body, next, assigned),
            StatementKind::Break => join(&mut self.broken, assigned.take()),
            StatementKind::Continue => join(&mut self.continued, assigned.take()),
            // No other statement that can stand in a row loop holds a block, or changes where control goes.
            kind => {
                walk::roots(statement).into_iter().for_each(|root| self.read(root, assigned));
                if let (StatementKind::Assign { place, .. }, Some(columns)) = (kind, assigned)
                    && let PlaceRoot::Own { column } = place.root
                {
                    columns.entry(column).or_insert(place.span);
                }
            }
        }
    }

    /// A first round learns what reaches the next, and a second looks at the reads.
    fn repeat(&mut self, condition: ExpressionId, body: &[Statement], next: &[Statement], assigned: &mut Assigned) {
        let (outer, reading) = ((self.broken.take(), self.continued.take()), self.reading);
        for second in [false, true].into_iter().filter(|&second| reading || !second) {
            self.reading = second;
            self.read(condition, assigned);
            let mut round = assigned.clone();
            self.block(body, &mut round);
            join(&mut round, self.continued.take());
            self.block(next, &mut round);
            join(assigned, round);
        }
        join(assigned, self.broken.take());
        ((self.broken, self.continued), self.reading) = (outer, reading);
    }

    fn read(&mut self, value: ExpressionId, assigned: &Assigned) {
        let Some(columns) = assigned.as_ref().filter(|columns| self.reading && !columns.is_empty()) else { return };
        let mut found = None;
        self.checker.visit_reads(value, |read, span| match read {
            Read::Column(column) => found = found.or(columns.get(&column).map(|&write| (column, span, write))),
            Read::Whole(whole) => {
                for (&column, &write) in columns {
                    if !self.exposures.iter().any(|known| (known.whole, known.column) == (whole, column)) {
                        self.exposures.push(Exposure { whole, column, write });
                    }
                }
            }
        });
        self.problems.extend(found.map(|(column, read, write)| Hazard { column, read, write }));
    }
}

impl Checker<'_> {
    /// The error of a row loop that both assigns a column and sends to it.
    fn assigned_and_sent(&self, body: &[Statement]) -> Option<Diagnostic> {
        let (mut assigned, mut sent) = (BTreeMap::new(), Vec::new());
        for statement in walk::statements(body) {
            let StatementKind::Assign { place, .. } = &statement.kind else { continue };
            match place.root {
                PlaceRoot::Own { column } => _ = assigned.insert(column, place.span),
                PlaceRoot::Field { column, .. } => sent.push((column, place.span)),
                PlaceRoot::Local(_) | PlaceRoot::Global(_) | PlaceRoot::Inout(_) => {}
            }
        }
        let (column, send) = sent.into_iter().find(|(column, _)| assigned.contains_key(column))?;
        let name = &self.program.columns[column].name;
        let problem = error(send, format!("a row loop cannot both assign `{name}` and send to it"));
        Some(
            problem
                .label(assigned[&column], "assigned here")
                .hint("assign it in a statement of its own, before the loop"),
        )
    }

    fn stale_read(&self, &Hazard { column, read, write }: &Hazard) -> Diagnostic {
        let name = &self.program.columns[column].name;
        error(read, format!("this reads `{name}` as it was before the loop, but the loop may already have assigned it"))
            .label(read, "this sees the old values")
            .label(write, "assigned here")
            .hint("read it into a local before the assignment, or split the loop in two to see the new values")
    }
}
