//! Current rows: which table a fold, a whole argument, `at` or `sample` ranges over, and the rules that follow.
//!
//! Reading a column leaves a [`Use`] in the frame. Whatever gives that table a current row takes the use away. One that
//! is left at the end of a statement binds a kernel over its table, and is an error in a procedure.

mod choice;
mod folds;
mod neighbours;
mod ranges;
mod uniformity;

pub(super) use self::choice::{Chooser, Ranged};
pub(super) use self::folds::FOLDS;
pub(super) use self::uniformity::Demands;
use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use super::code::{BindingId, NodeId, Op, Ranging, RangingKind};
use super::frame::{Current, Role, Use};
use super::types::{Length, TableRef, TableSource, Ty};
use super::{Checked, Checker, error};

impl<'a> Checker<'a> {
    pub(super) fn current_row(&mut self, table: TableRef, span: Span) -> NodeId {
        self.frame.uses.push(Use { table, span, decides: false });
        self.push(Op::CurrentRow(table), Vec::new(), Ty::Relation(table), span)
    }

    pub(super) fn is_whole(&self, table: TableRef) -> bool {
        matches!(self.table_source(table), Some(TableSource::Whole(_) | TableSource::Inout(_)))
    }

    pub(super) fn is_local_lattice(&self, table: TableRef) -> bool {
        self.table_source(table) == Some(TableSource::Local)
    }

    fn table_source(&self, table: TableRef) -> Option<TableSource> {
        match table {
            TableRef::Declared(_) => None,
            TableRef::Variable(position) => Some(self.frame.variables.tables[position].source),
        }
    }

    /// Which of the things around here, counted from the outside, gives a table its current row.
    fn giver(&self, table: TableRef) -> Option<usize> {
        self.frame
            .current
            .iter()
            .rposition(|around| matches!(around, Current::Tables(tables) if tables.contains(&table)))
    }

    pub(super) fn with_current<T>(&mut self, current: Current, work: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.current.push(current);
        let result = work(self);
        self.frame.current.pop();
        result
    }

    /// The number of axes of a table that `what` needs to be a lattice.
    pub(super) fn require_lattice(&mut self, table: TableRef, span: Span, what: &str) -> Checked<Length> {
        self.axes(table, span)?.ok_or_else(|| {
            let problem = error(span, format!("`{what}` takes a lattice, which `{}` is not", self.table_name(table)));
            let hint = match what {
                _ if self.is_whole(table) => "declare the parameter as `lattice<T, n>`",
                "size" => "a table has `count(t)` rows, and room for `capacity(t)`",
                _ if what.starts_with("lusine.") => "`lusine.points` and `lusine.mesh` draw the rows of a table",
                _ => "a table's rows have only an `index`; `row(t, index(t) + 1)` is the next",
            };
            self.report(problem.hint(hint))
        })
    }

    /// Ends an expression that a statement holds.
    pub(super) fn settle(&mut self, node: NodeId) -> Checked<NodeId> {
        self.require_within_limit(self[node].size, self[node].span)?;
        self.require_literals_in_range(node)?;
        self.frame.roots.push(node);
        self.frame.size += self[node].size;
        let mut seen = FxHashSet::default();
        self.frame.uses.retain(|used| seen.insert(used.table));
        if self.frame.role == Role::Kernel {
            return Ok(node);
        }
        // A parameter that has no current row joins the row loop's table, as it would a fold's.
        let looped = match self.frame.current.first() {
            Some(Current::Tables(tables)) => tables.first().copied(),
            Some(Current::Undecided) | None => None,
        };
        for used in std::mem::take(&mut self.frame.uses) {
            if !looped.is_some_and(|looped| self.require_same_table(looped, used.table, used.span)) {
                return self.refuse(self.no_current_row(used));
            }
        }
        Ok(node)
    }

    fn no_current_row(&self, used: Use) -> Diagnostic {
        let name = self.table_name(used.table);
        let problem = error(used.span, format!("`{name}` has no current row here"))
            .label(used.span, format!("this has a value for each row of `{name}`"));
        let one_row = match self.known_axes(used.table) {
            Some(_) if matches!(used.table, TableRef::Variable(_)) => format!("at({name}, coordinates = v)"),
            None if self.is_whole(used.table) => format!("at({name}, row = r)"),
            Some(_) => format!("{name}[...]"),
            None => format!("row({name}, i)"),
        };
        match self.frame.current.first() {
            Some(Current::Tables(around)) if !around.is_empty() => problem.hint(format!(
                "this runs once a row of `{}`: reach `{name}` through a relation, a fold, or `{one_row}`",
                self.table_name(around[0])
            )),
            _ => problem.hint(format!(
                "fold it, as in `sum(...)`; name one row, as in `{one_row}`; or write `for (r in {name})`"
            )),
        }
    }

    /// An operation that gives `tables` a current row in its `inside` operands.
    pub(super) fn ranging(
        &mut self,
        (kind, tables, name): (RangingKind, Vec<TableRef>, Option<BindingId>),
        (inside, outside): (&[NodeId], &[NodeId]),
        ty: Ty,
        span: Span,
    ) -> NodeId {
        let ranging = Ranging { kind, tables, name, inside: inside.len() };
        self.push(Op::Ranging(Box::new(ranging)), [inside, outside].concat(), ty, span)
    }
}
