//! `derivative(y, x)`: the steps of `y`, then their reverse.

use std::ops::Range;
use std::rc::Rc;

use lusine_syntax::Diagnostic;

use super::Tracer;
use crate::derive::graph::*;
use crate::derive::reverse::{Adjoints, Sources, reverse};
use crate::derive::{Root, reach};
use crate::program::{Access, ColumnId, ExpressionId, ExpressionKind, TableId, Type, walk};

/// The steps of `y`, and its value.
pub(in crate::derive) type Forward = (Vec<Rc<Step>>, Value);

impl Tracer<'_, '_> {
    pub(super) fn derivative(&mut self, of: ExpressionId, by: ExpressionId, ty: Type) -> Vec<Value> {
        let leaves = self.build.program.leaves(ty);
        let slopes = self.by_part(of, by, 0..leaves.len());
        slopes.into_iter().zip(leaves).map(|(slope, leaf)| self.build.convert(slope, leaf.ty)).collect()
    }

    /// The derivative by each leaf of `by`. Those that are not `wanted` may be left 0.
    fn by_part(&mut self, of: ExpressionId, by: ExpressionId, wanted: Range<usize>) -> Vec<Value> {
        let (kind, ty) = (self.build.program.expressions[by].kind.clone(), self.type_of(by));
        match kind {
            ExpressionKind::Part { of: whole, access } => {
                let leaves = self.build.program.leaves(self.type_of(whole));
                let wanted = match access {
                    Access::Member { offset } => {
                        let first = leaves.partition_point(|leaf| leaf.offset < offset);
                        first + wanted.start..first + wanted.end
                    }
                    Access::Element { .. } => 0..leaves.len(),
                };
                let slopes = crate::deep(|| self.by_part(of, whole, wanted));
                return self.part(&slopes, access, ty);
            }
            // A float that a function of doubles reads.
            ExpressionKind::BuiltIn(_, stored) => {
                let slopes = self.by_part(of, stored[0], wanted).into_iter();
                return slopes.map(|slope| self.build.convert(slope, self.build.program.shape_of(ty).0)).collect();
            }
            _ => {}
        }
        let leaves = self.build.program.leaves(ty);
        let wanted: Vec<_> = wanted.filter(|&leaf| leaves[leaf].ty.precision().is_some()).collect();
        let program = &*self.build.program;
        let (spot, column) = match kind {
            ExpressionKind::Field { of: row, column } => (self.spot(row), column),
            ExpressionKind::Own { column } if !walk::reads_own(program, of, column) => {
                (self.local(self.row_loop.expect("only a row loop has a row of its own").0.row), column)
            }
            ExpressionKind::Whole { parameter, row } => {
                let spot = self.local(row);
                let column = self.build.column("nudge", self.build.table_of(spot[0]), ty);
                self.activation().nudged.push((parameter, column));
                let slopes = self.by_column(of, column, &wanted, &spot);
                self.activation().nudged.pop();
                return slopes;
            }
            _ => return self.by_value(of, by, &wanted),
        };
        self.by_column(of, column, &wanted, &spot)
    }

    pub(in crate::derive) fn forward(&mut self, of: ExpressionId) -> Forward {
        let stretch = self.build.begin();
        let value = self.expression(of)[0];
        let value = self.build.fetch(value);
        (self.build.end(stretch), value)
    }

    pub(in crate::derive) fn backward(&mut self, (steps, value): &Forward, sources: Sources) -> Adjoints {
        let (span, one) = (self.build.span, self.build.number(1.0, *value));
        let adjoints = reverse(self.build, sources, steps, &[*value], &[Some(one)]);
        self.build.span = span;
        adjoints
    }

    /// Runs `work` before the rows that are open, with the uniform variables of those rows at hand.
    fn before_rows<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let is_uniform = |&value: &Value| self.build.is_uniform(&self.build.scopes(&[value]));
        let uniform: Vec<_> = self.variables.iter().copied().filter(is_uniform).collect();
        let suspended = self.build.suspend();
        self.build.fetch_all(&uniform);
        let result = work(self);
        self.build.resume(suspended);
        result
    }

    fn is_uniform(&self, (steps, value): &Forward) -> bool {
        steps.iter().all(|step| self.build.is_uniform(&step.scopes))
            && self.build.is_uniform(&self.build.scopes(&[*value]))
    }

    fn by_column(&mut self, of: ExpressionId, column: ColumnId, wanted: &[usize], spot: &[Value]) -> Vec<Value> {
        let like = self.build.program.columns[column].clone();
        let slopes = self.before_rows(|this| {
            let forward = this.forward(of);
            if !this.is_uniform(&forward) {
                this.refuse_rows(of, like.table);
            }
            let slopes = this.build.column(&format!("derivative by {}", like.name), like.table, like.ty);
            let strands = wanted.iter().map(|&leaf| Strand { column, leaf }).collect();
            let columns = [(column, slopes)].into_iter().collect();
            this.backward(&forward, Sources { strands, columns, ..Sources::default() });
            slopes
        });
        self.load(slopes, spot)
    }

    fn refuse_rows(&mut self, of: ExpressionId, table: TableId) {
        let (program, here) = (&*self.build.program, self.build.span);
        let span = Some(walk::extent(program, of)).filter(|&span| !program.sources.is_library(span)).unwrap_or(here);
        let table = &program.tables[table].name;
        let problem =
            Diagnostic::error(span, "a derivative by a column is of one value for all rows, which this is not")
                .label(span, "this can differ from row to row")
                .hint(format!(
                    "add it up over `{table}` with `sum`, or take the derivative by a parameter inside a kernel"
                ));
        self.build.fail(problem);
    }

    /// The derivative by a local, a global, or a field of the row loop's own row.
    fn by_value(&mut self, of: ExpressionId, by: ExpressionId, wanted: &[usize]) -> Vec<Value> {
        let held = self.expression(by);
        if let ExpressionKind::Own { column } = self.build.program.expressions[by].kind
            && reach::reads_field(self.build.program, of, column)
        {
            self.refuse_rows(of, self.build.program.columns[column].table);
        }
        // A derivative by a column inside this one stands before the rows, so this one must too, if it can.
        if self.build.in_rows() && reach::has_derivative_by_column(self.build.program, of) {
            let hoisted = self.before_rows(|this| this.vary(of, by, &held, wanted, true));
            if let Some(slopes) = hoisted {
                return slopes;
            }
        }
        self.vary(of, by, &held, wanted, false).expect("only what is hoisted must be uniform")
    }

    fn vary(
        &mut self,
        of: ExpressionId,
        by: ExpressionId,
        held: &[Value],
        wanted: &[usize],
        hoisted: bool,
    ) -> Option<Vec<Value>> {
        let mut varied = held.to_vec();
        let stretch = self.build.begin();
        wanted.iter().for_each(|&leaf| varied[leaf] = self.build.alias(held[leaf]));
        let sources: Vec<_> = wanted.iter().map(|&leaf| varied[leaf]).collect();
        self.build.pinned.extend(&sources);
        self.put(by, &varied);
        let error = self.build.error.clone();
        let forward = self.forward(of);
        self.put(by, held);
        sources.iter().for_each(|source| _ = self.build.pinned.remove(source));
        let steps = self.build.end(stretch);
        if hoisted && !self.is_uniform(&(steps.clone(), forward.1)) {
            self.build.retract(steps.len());
            self.build.error = error;
            return None;
        }
        let adjoints = self.backward(&forward, Sources { values: sources.into_iter().collect(), ..Sources::default() });
        let slope =
            |value: &Value| adjoints.get(value).copied().unwrap_or_else(|| self.build.zero(self.build.ty(*value)));
        Some(varied.iter().map(slope).collect())
    }

    /// Lets a local, a global or a field of the row have these values.
    fn put(&mut self, place: ExpressionId, values: &[Value]) {
        let root = match self.build.program.expressions[place].kind {
            ExpressionKind::Local(local) => match self.activation().locals.get(&local).cloned() {
                Some(variables) => return self.variables[variables].copy_from_slice(values),
                None => Root::Local(local),
            },
            ExpressionKind::Global(global) => Root::Global(global),
            ExpressionKind::Own { column } => Root::Own(column),
            _ => unreachable!("the checker has seen that this is a place"),
        };
        self.roots.insert(root, values.to_vec());
    }

    /// `derivative(e)` in a declared derivative.
    pub(super) fn change(&mut self, of: ExpressionId) -> Vec<Value> {
        let (values, scope) = (self.expression(of), self.build.scope());
        let mut change = |value: Value| {
            let zero = self.build.zero(self.build.ty(value));
            let zero = self.build.alias(zero);
            match &mut self.activation().changes {
                Some((rule, named)) if *rule == scope => named.extend([zero, value]),
                _ => self.build.fail(
                    Diagnostic::error(self.build.span, "a change cannot be taken in a branch, a loop or a fold")
                        .hint("keep it in a local at the start: `auto dx = derivative(x);`"),
                ),
            }
            zero
        };
        values.into_iter().map(&mut change).collect()
    }
}
