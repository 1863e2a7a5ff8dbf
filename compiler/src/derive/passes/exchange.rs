//! Sends to the row of a fold inside another, such as the third atom of an angle.
//!
//! If the inner fold lists the same rows whatever the outer one's row is, the two change places. What was sent from two
//! folds deep is then sent to the row of the outer one, which [`nested`](super::nested) knows how to gather.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::collect::Fate;
use crate::derive::build::Builder;
use crate::derive::control::Totals;
use crate::derive::graph::*;

impl Builder<'_> {
    /// The `by` or `within` fold inside `outer` on whose row alone the target of a send depends.
    pub(super) fn inner_fold(&self, send: &Step, outer: &Step) -> Option<Rc<Step>> {
        let [scope] = self.inner_scopes(send, outer)[..] else { return None };
        let mut waiting = outer.blocks[VALUE].steps.clone();
        while let Some(step) = waiting.pop() {
            match step.kind {
                Kind::Fold(folding) if step.blocks[VALUE].scope == scope => {
                    return (folding.among != Among::All).then_some(step);
                }
                _ if step.sends => waiting.extend(step.blocks.iter().flat_map(|block| &block.steps).cloned()),
                _ => {}
            }
        }
        None
    }

    /// What decides the rows that a fold lists.
    pub(super) fn listing(&self, fold: &Step) -> Vec<Value> {
        [&fold.operands[..], &self.free_in(&fold.blocks[..=KEY])].concat()
    }

    /// The fold with which `outer` must change places for a send, if it can.
    pub(super) fn exchangeable(&self, send: &Step, outer: &Step) -> Option<Rc<Step>> {
        let inner = self.inner_fold(send, outer)?;
        let (mut waiting, mut seen) = (self.listing(&inner), FxHashSet::from_iter(outer.free.iter().copied()));
        while let Some(value) = waiting.pop() {
            if self.words(value).is_none() && seen.insert(value) {
                let step = self.step_of(value)?;
                let is_safe = matches!(step.kind, Kind::Apply(op) if !self.may_fault(op, &step.operands));
                waiting.extend(is_safe.then_some(&step.operands)?);
            }
        }
        Some(inner)
    }

    /// Steps that make those sends of `outer` for which it changes places with `inner`. They stand in no block.
    pub(super) fn exchanged(
        &mut self,
        outer: &Rc<Step>,
        inner: &Step,
        is_left: &dyn Fn(&Self, &Step) -> bool,
    ) -> Block {
        let (Kind::Fold(folding), scope) = (&inner.kind, inner.blocks[VALUE].scope) else {
            unreachable!("it is a fold")
        };
        let fate =
            |this: &Self, send: &Step| Fate::kept_if(this.inner_scopes(send, outer) == [scope] && is_left(this, send));
        self.open(false);
        self.fetch_all(&self.listing(inner));
        let row = self.open_rows(folding.table);
        self.collect_at(std::slice::from_ref(outer), &fate, Some((scope, row)));
        self.close_sum(inner, &[], Totals::<()>::new());
        self.close(&[])
    }
}
