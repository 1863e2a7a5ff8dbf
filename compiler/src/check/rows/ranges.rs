//! Folds over the integers of `rows(n)`.

use lusine_syntax::Span;
use lusine_syntax::tree::{Call, Expression, ExpressionKind, Group, Name};
use rustc_hash::FxHashSet;

use crate::check::code::{BindingKind, Known, NodeId, Op, RangingKind};
use crate::check::types::Ty;
use crate::check::{Checked, Checker, error};
use crate::program::FoldKind;

impl<'a> Checker<'a> {
    /// The `n` of an expression that is `rows(n)`.
    pub(in crate::check) fn range_count(&mut self, rows: &'a Expression) -> Option<Checked<NodeId>> {
        let ExpressionKind::Call(call) = &rows.kind else { return None };
        (self.built_in_name(call) == Some("rows")).then(|| {
            self.refuse_clauses(call, rows.span)?;
            let count = self.built_in_arguments(call, &["n"], rows.span)?[0];
            self.value_as(count, Ty::Integer, count.span)
        })
    }

    /// `kind(name in rows(count): value) where ...`.
    pub(super) fn range_fold(
        &mut self,
        (kind, call): (FoldKind, &'a Call),
        (name, count): (&'a Name, NodeId),
        value: Option<&'a Expression>,
        span: Span,
    ) -> Checked<NodeId> {
        if let Some(Group::By(key) | Group::Within { points: key, .. }) = &call.group {
            let problem = error(key.span, "`by` and `within` group the rows of a table, and `rows(n)` is none");
            return self.refuse(problem.hint("keep some of its integers with `where`"));
        }
        let (counter, value, condition) = self.scoped(|checker| {
            let counter = checker.bind(name, Ok(Ty::Integer), BindingKind::Counter);
            let value = value.map(|value| checker.value(value).map(|value| checker.as_float_here(value)));
            (counter, value, call.condition.as_ref().map(|condition| checker.condition(condition)))
        });
        let (value, condition) = (value.transpose()?, condition.transpose()?);
        let ty = self.fold_type(kind, call, value, Ty::Integer)?;
        let inside: Vec<_> = value.into_iter().chain(condition).collect();
        let node = self.ranging((RangingKind::Range(kind), Vec::new(), Some(counter)), (&inside, &[count]), ty, span);
        self[node].known = self.known_as_a_whole(node);
        Ok(node)
    }

    /// When a fold over a range is known. Its parts that use its own integer are not constant, but the whole may be.
    fn known_as_a_whole(&self, fold: NodeId) -> Known {
        let (mut known, mut counters, mut waiting) = (Known::Now, Vec::new(), vec![fold]);
        let mut seen = FxHashSet::default();
        while let Some(id) = waiting.pop().filter(|_| known != Known::WhenRun) {
            let node = &self[id];
            match &node.op {
                _ if !seen.insert(id) => continue,
                Op::Binding(binding) if counters.contains(binding) => continue,
                Op::Ranging(ranging) => counters.extend(ranging.name),
                _ => {}
            }
            let settled = if self.is_settled(node.ty) { Known::Now } else { Known::WhenSpecialised };
            if node.known == Known::WhenRun {
                known = known.max(settled).max(self.known(&node.op));
                waiting.extend(&node.operands);
            } else {
                known = known.max(node.known);
            }
        }
        known
    }
}
