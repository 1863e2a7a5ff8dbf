//! How something that does not name its table finds it from the columns that it uses.
//!
//! Of several tables, a fold takes the one that has no current row around it, so an outer fold must choose before an
//! inner one. But the outer fold learns which columns it uses only by checking its body, the inner fold included:
//!
//! ```text
//! sum(probes.weight * sum(items.x * probes.level))
//! ```
//!
//! 1. The outer sum checks its body with its table [undecided](Current::Undecided), and sees `probes.weight`.
//! 2. The inner sum sees `items` and `probes`, and cannot yet tell which is its own. It guesses, reports nothing, keeps
//!    both uses from the outer sum, and marks the frame *provisional*.
//! 3. The outer sum chooses `probes`, from the one use outside the inner sum. Since the frame is provisional, it throws
//!    away what it has checked and checks its body again, with `probes` current.
//! 4. This time the inner sum takes `items`, the only table without a current row.
//!
//! Only the outermost undecided fold goes back, so folds nested n deep are checked about n times, and not 2ⁿ.

use lusine_syntax::{Diagnostic, Hint, Span};
use rustc_hash::FxHashSet;

use crate::check::code::{BindingKind, Node, Op};
use crate::check::frame::{Current, Role, Use};
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, error};

/// What is choosing a table.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::check) enum Chooser {
    Fold,
    WholeArgument,
    At,
    /// `at` with `row` or `coordinates`.
    AtRow,
    Sample,
    ColumnLocal,
}

/// Checked code, with the table that it ranges over and the whole parameters that join it.
pub(in crate::check) struct Ranged<T> {
    pub inner: T,
    /// The error is for whoever needs there to be a table.
    pub tables: Result<Vec<TableRef>, Diagnostic>,
    /// Every use of a column in the code. They are no longer in the frame.
    pub uses: Vec<Use>,
}

fn distinct<'u>(uses: impl Iterator<Item = &'u Use>) -> Vec<Use> {
    let mut seen = FxHashSet::default();
    uses.copied().filter(|used| seen.insert(used.table)).collect()
}

impl<'a> Checker<'a> {
    /// Checks code that ranges over the table whose columns it uses.
    pub(in crate::check) fn choosing<T>(
        &mut self,
        chooser: Chooser,
        span: Span,
        mut check: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<Ranged<T>> {
        let (mark, first_use) = (self.frame.mark(), self.frame.uses.len());
        // If something around has yet to choose, it will check this again should that be needed.
        let waits = self.frame.current.iter().any(|around| matches!(around, Current::Undecided));
        let earlier = std::mem::take(&mut self.frame.provisional);
        let mut inner = self.with_current(Current::Undecided, &mut check);
        let mut first_choice = None;
        if self.frame.provisional && !waits {
            let uses = self.frame.uses.split_off(first_use);
            first_choice =
                self.choose(chooser, &uses, span).ok().map(|tables| self.with_joiners(chooser, tables, &uses));
            self.frame.go_back(&mark);
            self.frame.provisional = false;
            inner = self.with_current(Current::Tables(first_choice.clone().unwrap_or_default()), &mut check);
        }
        self.frame.provisional |= earlier;
        let mut uses = self.frame.uses.split_off(first_use);
        let inner = inner?;
        let chosen = first_choice.map_or_else(|| self.choose(chooser, &uses, span), Ok);
        let mut tables = chosen.map(|tables| self.with_joiners(chooser, tables, &uses));
        if waits && self.depends_on_surroundings(&uses) {
            self.frame.provisional = true;
            let guess = tables.unwrap_or_else(|_| vec![uses[0].table]);
            uses.retain(|used| guess.contains(&used.table));
            tables = Ok(guess);
        }
        Ok(Ranged { inner, tables, uses })
    }

    /// Takes the uses of the chosen tables, and leaves the others to whatever stands around.
    pub(in crate::check) fn take_uses(&mut self, tables: &[TableRef], uses: &[Use]) {
        for &used in uses {
            if tables.contains(&used.table) {
                if !self.require_same_table(tables[0], used.table, used.span) {
                    let (name, table) = (self.table_name(used.table), self.table_name(tables[0]));
                    let problem =
                        error(used.span, format!("`{name}` has no current row here, among those of `{table}`"));
                    self.report(
                        problem.hint("reach one lattice from another with `at(x, coordinates = v)` or `sample`"),
                    );
                }
            } else {
                self.frame.uses.push(Use { decides: false, ..used });
            }
        }
    }

    /// Ends [`Self::choosing`] for something that must have a table.
    pub(in crate::check) fn chosen<T>(&mut self, ranged: Ranged<T>) -> Checked<(T, Vec<TableRef>)> {
        let tables = ranged.tables.map_err(|problem| self.report(problem))?;
        self.take_uses(&tables, &ranged.uses);
        Ok((ranged.inner, tables))
    }

    /// Lets the uses from `first` on decide the table, unless earlier ones since `start` already do.
    pub(super) fn let_decide(&mut self, start: usize, first: usize) {
        if !self.frame.uses[start..first].iter().any(|used| used.decides) {
            self.frame.uses[first..].iter_mut().for_each(|used| used.decides = true);
        }
    }

    fn depends_on_surroundings(&self, uses: &[Use]) -> bool {
        let (all, deciding) = (distinct(uses.iter()), distinct(uses.iter().filter(|used| used.decides)));
        let other_whole = |main: TableRef| all.iter().any(|used| used.table != main && self.is_whole(used.table));
        match deciding[..] {
            [main] => other_whole(main.table),
            _ => all.len() > 1,
        }
    }

    /// Adds the whole parameters that join the chosen table.
    fn with_joiners(&self, chooser: Chooser, mut tables: Vec<TableRef>, uses: &[Use]) -> Vec<TableRef> {
        for used in uses {
            if !tables.contains(&used.table) && self.joins(chooser, used.table) {
                tables.push(used.table);
            }
        }
        tables
    }

    fn joins(&self, chooser: Chooser, table: TableRef) -> bool {
        self.is_whole(table)
            && (self.giver(table).is_none() || (chooser == Chooser::At && self.known_axes(table).is_some()))
    }

    /// The table itself, with any whole parameters that are already one table with it.
    fn choose(&mut self, chooser: Chooser, uses: &[Use], span: Span) -> Result<Vec<TableRef>, Diagnostic> {
        let decided = uses.iter().any(|used| used.decides);
        let mut used = distinct(uses.iter().filter(|used| used.decides == decided));
        let lattices_only = matches!(chooser, Chooser::At | Chooser::Sample);
        for each in &used {
            // An error in the table's declaration is reported there.
            let _ = self.axes(each.table, each.span);
        }
        if lattices_only && used.iter().any(|used| self.known_axes(used.table).is_some()) {
            used.retain(|used| self.known_axes(used.table).is_some());
        }
        // Whole parameters come last, since they join the others, and lattices first among them.
        used.sort_by_key(|used| (self.is_whole(used.table), self.known_axes(used.table).is_none()));
        let Some(first) = used.first() else { return Err(self.no_columns(chooser, span)) };
        let free: Vec<_> =
            used.iter().filter(|used| chooser == Chooser::At || self.giver(used.table).is_none()).collect();
        match free[..] {
            _ if used.len() == 1 => Ok(vec![first.table]),
            [] if used.iter().all(|used| self.giver(used.table) == self.giver(first.table)) => {
                Ok(used.iter().map(|used| used.table).collect())
            }
            [] => Err(self.several(chooser, &used, "which all have a current row here", span)),
            [main] => Ok(vec![main.table]),
            [main, next, ..] if self.is_whole(next.table) => Ok(vec![main.table]),
            _ => Err(self.several(
                chooser,
                &free.into_iter().copied().collect::<Vec<_>>(),
                "but ranges over one table",
                span,
            )),
        }
    }

    fn no_columns(&self, chooser: Chooser, span: Span) -> Diagnostic {
        let mut inside = self.frame.code.nodes.values().rev().take_while(|node| span.touches(node.span.start));
        let mistaken = inside.find_map(|node| self.column_meant(chooser, node));
        let usual = match chooser {
            Chooser::Fold => {
                "write a column, as in `sum(bodies.mass)`; `min` and `max` of two values take both: `max(a, b)`"
            }
            Chooser::ColumnLocal => "to start every row of `t` at one value, write it as `value + 0 * t.x`",
            _ => "write a column with its table's name, as in `cells.height`",
        };
        error(span, format!("{} uses no column, so it has no table to range over", chooser.subject()))
            .hint(mistaken.unwrap_or_else(|| usual.into()))
    }

    /// What to write in place of one value that seems to be meant as a column.
    fn column_meant(&self, chooser: Chooser, node: &Node) -> Option<Hint> {
        let (bindings, text) = (&self.frame.code.bindings, self.quote(node.span));
        let (row, field) = match (&node.op, node.operands.first().map(|&of| self[of].ty)) {
            (Op::Own(field), _) => (bindings[self.frame.row_loop?].ty.ok()?, field),
            (Op::Field(field), Some(row)) => (row, field),
            (Op::Binding(binding), _)
                if matches!(bindings[*binding].kind, BindingKind::Parameter(_)) && self.frame.role == Role::Kernel =>
            {
                let (kind, axes) =
                    if matches!(chooser, Chooser::At | Chooser::Sample) { ("lattice", ", 2") } else { ("table", "") };
                return Some(
                    format!(
                        "`{text}` is one value; to take a column whole, declare it as `{kind}<{}{axes}>`",
                        self.describe(node.ty)
                    )
                    .into(),
                );
            }
            _ => return None,
        };
        let Ty::Relation(table) = row else { return None };
        let column = format!("{}.{field}", self.table_name(table));
        Some(Hint::naming(&format!("`{text}` is one row's value; the column is"), node.span, &column))
    }

    fn several(&self, chooser: Chooser, used: &[Use], reason: &str, span: Span) -> Diagnostic {
        let names: Vec<_> = used.iter().take(4).map(|used| self.table_name(used.table)).collect();
        let message = format!("{} uses the columns of `{}`, {reason}", chooser.subject(), names.join("` and `"));
        let labelled = used.iter().zip(&names).fold(error(span, message), |problem, (used, name)| {
            problem.label(used.span, format!("a column of `{name}`"))
        });
        labelled.hint(match chooser {
            Chooser::Fold => format!(
                "name the table, as in `sum(a in {}: ...)`, and reach the other through a relation or an inner fold",
                names[0]
            ),
            _ => "put what belongs to the other table in a local first, or reach it through a relation".to_owned(),
        })
    }
}

impl Chooser {
    fn subject(self) -> &'static str {
        match self {
            Self::Fold => "this fold",
            Self::WholeArgument => "this whole argument",
            Self::At | Self::AtRow => "`at`",
            Self::ColumnLocal => "this value",
            Self::Sample => "`sample`",
        }
    }
}
