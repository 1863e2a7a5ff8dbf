//! Sending: `+=` and `-=` on a row that is not the statement's own.

use lusine_syntax::Hint;
use lusine_syntax::tree::Operator;

use super::assignments::Compound;
use crate::check::code::{Binding, NodeId, Op, RangingKind};
use crate::check::{Checked, Checker, error};
use crate::deep;

impl<'a> Checker<'a> {
    /// Checks that the field at `root`, of a row that a relation names, may be sent to with this operator. A column
    /// that has a local name has no `field`.
    pub(super) fn require_sendable(&mut self, root: NodeId, field: &str, compound: Compound) -> Checked<()> {
        let (span, row) = (self[root].span, self[root].operands[0]);
        if !matches!(compound, Some((Operator::Add | Operator::Subtract, _))) {
            let own = self.frame.row_loop.map(|own| &self.frame.code.bindings[own]);
            let problem = match own.filter(|own| !field.is_empty() && own.ty.is_ok_and(|ty| ty == self[row].ty)) {
                Some(Binding { name, .. }) => {
                    let own = format!("{}.{field}", name.text);
                    // Through a relation, another row is surely meant.
                    let fix = matches!(self[row].op, Op::CurrentRow(_)).then_some((span, own.as_str()));
                    error(span, format!("a row loop assigns only its own row, through the name `{}`", name.text))
                        .hint(Hint::from(format!("write `{own}` for this row")).fix_if(fix))
                }
                None => error(span, "a row writes only itself, not a row that it leads to"),
            };
            return self.refuse(problem.hint(
                "many rows may name one, so only `+=` and `-=` send to it; for anything else, let it gather with a fold `by`",
            ));
        }
        self.require_changeable_row(root, field)
    }

    /// Rewrites a target `at(cells.heat, 1)` as `at(cells, 1).heat`, which is a field of a row like any other.
    pub(super) fn through_at(&mut self, target: NodeId) -> NodeId {
        let is_at = matches!(&self[target].op, Op::Ranging(ranging) if matches!(ranging.kind, RangingKind::At | RangingKind::AtRow));
        let Some(&inner) = self[target].operands.first() else { return target };
        let has_fixed_index = || matches!(self[self[inner].operands[1]].op, Op::Integer(_));
        let moves_out = is_at
            && match self[inner].op {
                Op::Field(_) | Op::Column(_) | Op::Member(_) => true,
                Op::Element => has_fixed_index(),
                _ => false,
            };
        let outer = if moves_out {
            let of = self[inner].operands[0];
            (self[target].operands[0], self[target].ty) = (of, self[of].ty);
            (self[inner].operands[0], self[inner].span) = (target, self[target].span);
            inner
        } else {
            target
        };
        if matches!(self[outer].op, Op::Member(_) | Op::Element) {
            let of = self[outer].operands[0];
            self[outer].operands[0] = deep(|| self.through_at(of));
        }
        outer
    }
}
