//! Folds and their clauses.

use lusine_syntax::tree::{self, Call, Expression, Group};
use lusine_syntax::{Diagnostic, Hint, Span};

use super::Chooser;
use crate::check::code::{BindingId, BindingKind, Grouping, NodeId, RangingKind};
use crate::check::frame::{Current, Use};
use crate::check::types::{Length, PLAIN, RecordId, TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::FoldKind;

pub(in crate::check) const FOLDS: &[(&str, FoldKind)] = &[
    ("sum", FoldKind::Sum),
    ("mean", FoldKind::Mean),
    ("min", FoldKind::Min),
    ("max", FoldKind::Max),
    ("argmin", FoldKind::ArgMin),
    ("argmax", FoldKind::ArgMax),
    ("count", FoldKind::Count),
    ("any", FoldKind::Any),
    ("all", FoldKind::All),
];

/// The parts of a fold that have its row.
struct Inside {
    /// The relation of `by`, or the points of `within`.
    key: Option<NodeId>,
    value: Option<NodeId>,
    condition: Option<NodeId>,
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn fold(&mut self, kind: FoldKind, call: &'a Call, span: Span) -> Checked<NodeId> {
        let value = self.fold_argument(kind, call, span)?;
        if let Some(row) = &call.row
            && let Some(count) = self.range_count(&row.table)
        {
            return self.range_fold((kind, call), (&row.name, count?), value, span);
        }
        let (mut inside, tables, name) = match &call.row {
            Some(row) => self.named_fold(call, row, value)?,
            None => {
                let ranged =
                    self.choosing(Chooser::Fold, span, |checker| checker.unnamed_fold(kind, call, value, span))?;
                if ranged.uses.is_empty() && call.group.is_none() && call.condition.is_none() {
                    self.refuse_fold_of_vector(kind, call, ranged.inner.value, span)?;
                }
                let (inside, tables) = self.chosen(ranged)?;
                (inside, tables, None)
            }
        };
        if !self.frame.provisional {
            self.note_range(span, tables[0]);
        }
        let ty = self.fold_type(kind, call, inside.value, Ty::Relation(tables[0]))?;
        let (grouping, outside) = match (&call.group, inside.key) {
            (Some(Group::By(_)), Some(relation)) => (Grouping::By, vec![self.group_row(relation, span)?]),
            (Some(Group::Within { centre, radius, period, .. }), Some(points)) => {
                let own = if name.is_some() { &[][..] } else { &tables };
                let mut outside = self.neighbourhood(points, centre, radius, own)?.to_vec();
                if let Some(period) = period {
                    outside.push(self.value_as(period, self[points].ty.of_any_precision(), self[points].span)?);
                }
                let digits = self.widen_alike(&mut outside, self[points].ty.digits().max(self.frame.float));
                inside.key = Some(self.widen(points, digits));
                (Grouping::Within, outside)
            }
            _ => (Grouping::All, Vec::new()),
        };
        let inside: Vec<_> = [inside.key, inside.value, inside.condition].into_iter().flatten().collect();
        Ok(self.ranging((RangingKind::Fold(kind, grouping), tables, name), (&inside, &outside), ty, span))
    }

    /// Explains a fold that seems to be meant to combine the elements of one vector.
    fn refuse_fold_of_vector(&mut self, kind: FoldKind, call: &Call, value: Option<NodeId>, fold: Span) -> Checked<()> {
        let Some((Ty::Vector(_, length), span)) = value.map(|value| (self[value].ty, self[value].span)) else {
            return Ok(());
        };
        let (name, vector) = (&call.function, self.quote(span));
        let code = match (kind, length) {
            (FoldKind::Min | FoldKind::Max, Length::Known(2)) => Some(format!("{name}({vector}.x, {vector}.y)")),
            (FoldKind::Min | FoldKind::Max, Length::Known(3)) => {
                Some(format!("{name}({name}({vector}.x, {vector}.y), {vector}.z)"))
            }
            (FoldKind::Sum, Length::Known(2)) => Some(format!("{vector}.x + {vector}.y")),
            (FoldKind::Sum, Length::Known(3)) => Some(format!("{vector}.x + {vector}.y + {vector}.z")),
            _ => None,
        };
        let hint = code.map_or("go through its elements with `for (integer i = 0; ...)`".into(), |code| {
            let whole = if kind == FoldKind::Sum { format!("({code})") } else { code.clone() };
            Hint::from(format!("write `{code}`")).fix_if(self.simple_text(span).map(|_| (fold, whole)))
        });
        let message = format!("`{name}` of one value combines the rows of a table, not the elements of a vector");
        self.refuse(error(span, message).label(span, "this is one vector, and uses no column").hint(hint))
    }

    /// What stands between a fold's brackets, after any named row.
    fn fold_argument(&mut self, kind: FoldKind, call: &'a Call, span: Span) -> Checked<Option<&'a Expression>> {
        let name = &call.function;
        match (call.arguments.as_slice(), kind, &call.row) {
            ([], FoldKind::Count, Some(_)) => Ok(None),
            ([value], FoldKind::Count, Some(row)) => {
                self.refuse(error(value.value.span, "`count` takes no value").hint(format!(
                    "write `count({} in {}) where ...`",
                    row.name.text,
                    self.quote(row.table.span)
                )))
            }
            ([tree::Argument { name: None, value }], ..) => Ok(Some(value)),
            (_, FoldKind::Count, _) => {
                self.refuse(error(span, "`count` takes one table").hint("write `count(t) where ...`"))
            }
            _ => self.refuse(
                error(span, format!("the fold `{name}` takes one value"))
                    .hint(format!("write `{name}(t.x) where ...`")),
            ),
        }
    }

    fn named_fold(
        &mut self,
        call: &'a Call,
        row: &'a tree::NamedRow,
        value: Option<&'a Expression>,
    ) -> Checked<(Inside, Vec<TableRef>, Option<BindingId>)> {
        let (table, ty) = self.required_table(&row.table, "`in`")?;
        let first_use = self.frame.uses.len();
        let (name, inside) = self.scoped(|checker| {
            let name = checker.bind(&row.name, Ok(ty), BindingKind::FoldRow(table));
            checker.frame.code.bindings[name].column = checker.column_named(&row.table);
            (
                name,
                checker
                    .with_current(Current::Tables(vec![table]), |checker| checker.fold_parts(call, value, first_use)),
            )
        });
        let uses = self.frame.uses.split_off(first_use);
        self.take_uses(&[table], &uses);
        Ok((inside?, vec![table], Some(name)))
    }

    fn unnamed_fold(
        &mut self,
        kind: FoldKind,
        call: &'a Call,
        value: Option<&'a Expression>,
        span: Span,
    ) -> Checked<Inside> {
        let first_use = self.frame.uses.len();
        let (FoldKind::Count, Some(counted)) = (kind, value) else { return self.fold_parts(call, value, first_use) };
        let table = self.counted_table(call, counted, span)?;
        self.frame.uses.push(Use { table, span: counted.span, decides: true });
        self.fold_parts(call, None, first_use)
    }

    fn fold_parts(&mut self, call: &'a Call, value: Option<&'a Expression>, first_use: usize) -> Checked<Inside> {
        let key = call.group.as_ref().map(|(Group::By(key) | Group::Within { points: key, .. })| {
            let first = self.frame.uses.len();
            let node = self.argument_value(key)?;
            self.let_decide(first_use, first);
            if call.row.is_none() && self.frame.uses.len() == first_use && !self.frame.provisional {
                let problem = error(key.span, "this must use a column of the table that the fold ranges over");
                return self.refuse(problem.hint(
                    "write it with the table's name, as in `by parts.mixture` or `within(boids.position, ...)`",
                ));
            }
            Ok(node)
        });
        let value = value.map(|value| self.value(value).map(|value| self.as_float_here(value)));
        let condition = call.condition.as_ref().map(|condition| self.condition(condition));
        Ok(Inside { key: key.transpose()?, value: value.transpose()?, condition: condition.transpose()? })
    }

    /// The type of a fold whose rows are of type `row`.
    pub(super) fn fold_type(&mut self, kind: FoldKind, call: &Call, value: Option<NodeId>, row: Ty) -> Checked<Ty> {
        let Some(value) = value else { return Ok(Ty::Integer) };
        if kind == FoldKind::Mean {
            self.make_float(value)?;
        }
        let (ty, span) = (self[value].ty, self[value].span);
        if let (FoldKind::Sum | FoldKind::Mean, Ty::Struct(record)) = (kind, ty) {
            return self.require_addable(kind, call, record, span).map(|()| ty);
        }
        let (fits, takes, like) = match kind {
            FoldKind::Sum | FoldKind::Count => (ty.is_numeric(), "numbers, vectors or matrices", Ty::Integer),
            FoldKind::Mean => {
                (matches!(ty, Ty::Float(_) | Ty::Vector(Some(_), _)), "floats or their vectors", ty.with(PLAIN))
            }
            FoldKind::Min | FoldKind::Max => {
                (ty.is_scalar() || matches!(ty, Ty::Vector(..)), "numbers or vectors", Ty::Integer)
            }
            FoldKind::ArgMin | FoldKind::ArgMax => (ty.is_scalar(), "numbers", Ty::Float(PLAIN)),
            FoldKind::Any | FoldKind::All => (ty == Ty::Bool, "bools", Ty::Bool),
        };
        if !fits {
            let problem =
                error(span, format!("`{}` takes {takes}, but this is `{}`", call.function, self.describe(ty)));
            return self.refuse(self.repair(ty, span, like).into_iter().fold(problem, Diagnostic::hint));
        }
        Ok(if matches!(kind, FoldKind::ArgMin | FoldKind::ArgMax) { row } else { ty })
    }

    /// Requires `sum` or `mean` to take each field of a struct.
    fn require_addable(&mut self, kind: FoldKind, call: &Call, record: RecordId, span: Span) -> Checked<()> {
        for field in &self.record(record).fields {
            if let Ty::Struct(inner) = field.ty {
                self.require_addable(kind, call, inner, span)?;
            } else if !field.ty.is_numeric() || (kind == FoldKind::Mean && field.ty.quantity().is_none()) {
                let (takes, found) =
                    (if kind == FoldKind::Mean { "floats" } else { "numbers" }, self.describe(field.ty));
                let message = format!(
                    "`{}` takes a struct of {takes}, but its field `{}` is `{found}`",
                    call.function,
                    field.name()
                );
                return self.refuse(error(span, message).label(field.written.span, "declared here"));
            }
        }
        Ok(())
    }

    /// The current row of the table that a `by` relation leads to.
    fn group_row(&mut self, relation: NodeId, fold: Span) -> Checked<NodeId> {
        match self[relation].ty {
            Ty::Relation(target) => Ok(self.current_row(target, fold)),
            other => self.refuse(
                error(self[relation].span, format!("`by` takes a relation, but this is `{}`", self.describe(other)))
                    .hint("make one with `row(t, i)`, `t[key]` or `cell(cells, p)`, or keep rows with `where`"),
            ),
        }
    }

    /// The centre and the radius of `within`. The centre may not use the tables in `own`.
    fn neighbourhood(
        &mut self,
        points: NodeId,
        centre: &'a Expression,
        radius: &'a Expression,
        own: &[TableRef],
    ) -> Checked<[NodeId; 2]> {
        let (ty, span) = (self[points].ty.of_any_precision(), self[points].span);
        let Ty::Vector(Some(quantity), length) = ty else {
            let problem = error(
                span,
                format!("the points of `within` are vectors of floats, but this is `{}`", self.describe(ty)),
            );
            return self
                .refuse(problem.hint(
                    Hint::from("in one dimension, write `vector(x)`").fix_if(self.wrapped("vector(", span, ")")),
                ));
        };
        self.require_length(length, 1..=3, span, "the length of the points of `within`")?;
        let first_use = self.frame.uses.len();
        let centre = self.value_as(centre, ty, span)?;
        if let Some(used) = self.frame.uses[first_use..].iter().find(|used| own.contains(&used.table)) {
            let name = self.table_name(used.table);
            let message = format!("the centre cannot use a column of `{name}`, which the fold itself ranges over");
            return self.refuse(error(used.span, message).hint(format!(
                "name the outer row in a row loop, `for (here in {name})`, and take the centre from `here`"
            )));
        }
        Ok([centre, self.value_as(radius, Ty::Float(quantity), span)?])
    }
}
