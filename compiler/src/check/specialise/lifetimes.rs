//! The rule that a table gains and loses no rows while a column local lives on it.

use lusine_syntax::Span;
use rustc_hash::FxHashSet;

use crate::check::{Checker, error};
use crate::deep;
use crate::program::{ColumnId, FunctionId, Rows, Statement, StatementKind, TableId};

/// A walk through one procedure.
#[derive(Default)]
struct Walk {
    /// The column locals that are alive, each with its declaration.
    living: Vec<(ColumnId, Span)>,
    /// The table of the latest row loop.
    looped: Option<TableId>,
    resized: FxHashSet<TableId>,
}

impl Checker<'_> {
    /// Reports where a procedure breaks the rule, and gives the tables whose rows it changes.
    pub(super) fn check_lifetimes(&mut self, body: &[Statement]) -> FxHashSet<TableId> {
        let mut walk = Walk::default();
        self.follow_lifetimes(body, &mut walk);
        walk.resized
    }

    fn follow_lifetimes(&mut self, block: &[Statement], walk: &mut Walk) {
        let outer = walk.living.len();
        for Statement { kind, span } in block {
            let resized_by =
                |function: FunctionId| self.specialised.summaries[&function].resized.iter().copied().collect();
            let (tables, blocks): (Vec<TableId>, Vec<&Vec<Statement>>) = match kind {
                StatementKind::Column(column) => {
                    walk.living.push((*column, *span));
                    continue;
                }
                StatementKind::Insert { table, .. } | StatementKind::Erase { table, .. } => (vec![*table], vec![]),
                StatementKind::EraseOwn => (walk.looped.into_iter().collect(), vec![]),
                StatementKind::Call(call) => (resized_by(call.function), vec![]),
                StatementKind::Step => (self.program.main.map_or(vec![], resized_by), vec![]),
                StatementKind::If { branches, otherwise } => {
                    (vec![], branches.iter().map(|branch| &branch.1).chain([otherwise]).collect())
                }
                StatementKind::Loop { body, next, .. } => (vec![], vec![body, next]),
                StatementKind::Rows { over, body, .. } => {
                    walk.looped = if let Rows::Table(table) = over { Some(*table) } else { None };
                    (vec![], vec![body])
                }
                _ => continue,
            };
            if let Some(&living) =
                walk.living.iter().find(|living| tables.contains(&self.program.columns[living.0].table))
            {
                self.refuse_resizing(living, *span);
            }
            walk.resized.extend(tables);
            blocks.into_iter().for_each(|block| deep(|| self.follow_lifetimes(block, walk)));
        }
        walk.living.truncate(outer);
    }

    fn refuse_resizing(&mut self, (column, declared): (ColumnId, Span), span: Span) {
        let column = &self.program.columns[column];
        let (name, table) = (&column.name, &self.program.tables[column.table].name);
        let problem = error(
            span,
            format!("this inserts or erases rows of `{table}` while the column local `{name}` lives on it"),
        )
        .label(declared, "it lives from here to the end of its block")
        .hint("end that block first, with braces of its own, or make the column a field of the table");
        self.report_in_copy(problem);
    }
}
