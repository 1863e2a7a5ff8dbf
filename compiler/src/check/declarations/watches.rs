//! The expressions that widgets show. Each becomes a kernel, and a place that holds its result.

use lusine_syntax::Span;

use crate::check::code::{Action, ActionKind, Node, NodeId};
use crate::check::frame::Use;
use crate::check::specialise::Instance;
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{Global, ShownRoot, Type, Watch, WatchTarget};

/// An expression in a list of widgets, whose kernel is made once all state is known.
pub(super) struct Pending {
    node: NodeId,
    ty: Type,
    /// What binds it over a table, if it is a column.
    bound: Option<Use>,
    target: WatchTarget,
}

impl Checker<'_> {
    /// Where the page will find the value of `node`: a root, and the offset of its first word.
    pub(super) fn watch(&mut self, node: NodeId, ty: Type) -> Checked<(ShownRoot, u32)> {
        let span = self[node].span;
        self.require_within_limit(self[node].size, span)?;
        self.frame.roots.push(node);
        let bound = self.bound_over(span)?;
        let (target, place) = match bound.map(|used| used.table) {
            Some(TableRef::Declared(table)) => {
                let row = self.row_type(table, span).map(|row| self.lower_settled(Ty::Struct(row)))?;
                let earlier = self.declared.watched.iter();
                let earlier = earlier.filter(|it| matches!(it.target, WatchTarget::Column(of) if of == table));
                let offset = earlier.map(|it| it.ty).chain([row]).map(|ty| self.program.width(ty)).sum();
                (WatchTarget::Column(table), (ShownRoot::Column { table, through: Vec::new() }, offset))
            }
            _ => {
                let global = self.program.globals.push(Global {
                    name: format!("watched({}: {})", self.declared.watched.len(), self.quote(span)),
                    ty,
                    initial: self.program.missing_value(ty),
                    host: false,
                    output: false,
                    hidden: true,
                    span,
                });
                (WatchTarget::Global(global), (ShownRoot::Global(global), 0))
            }
        };
        self.declared.watched.push(Pending { node, ty, bound, target });
        Ok(place)
    }

    /// A use of the one table whose current row the code at `span` needs, if it needs any.
    fn bound_over(&mut self, span: Span) -> Checked<Option<Use>> {
        let mut uses = self.frame.uses.iter().copied().filter(|used| span.touches(used.span.start));
        let Some(first) = uses.next() else { return Ok(None) };
        let Some(other) = uses.find(|used| used.table != first.table) else { return Ok(Some(first)) };
        let (one, another) = (self.table_name(first.table), self.table_name(other.table));
        self.refuse(
            error(span, format!("this uses the columns of `{one}` and `{another}`, but a widget shows one table"))
                .label(first.span, format!("a column of `{one}`"))
                .label(other.span, format!("a column of `{another}`"))
                .hint("reach the other through a relation, a fold or `sample`"),
        )
    }

    /// Keeps the code of a list of widgets, which has just been checked, if it holds any watches.
    pub(super) fn keep_watches(&mut self, first: usize) -> Checked<()> {
        let watches = first..self.declared.watched.len();
        if !watches.is_empty() {
            let body = self.sum_up(Vec::new(), Vec::new(), Vec::new())?;
            self.declared.watching.push((body, watches));
        }
        Ok(())
    }

    pub(super) fn specialise_watches(&mut self) -> Checked<()> {
        for (mut body, watches) in std::mem::take(&mut self.declared.watching) {
            for index in watches {
                let Pending { node, ty, bound, target } = self.declared.watched[index];
                let Node { ty: result, span, .. } = body.code.nodes[node];
                body.actions = vec![Action { kind: ActionKind::Return(Some(node)), span }];
                body.bound = Vec::from_iter(bound);
                let kernel =
                    self.specialise_body(&body, (self.quote(span), span, Some(result)), &Instance::default())?;
                self.program.watches.push(Watch { kernel, ty, target });
            }
        }
        Ok(())
    }
}
