//! Copies steps with some of their sends turned into totals, and others left out.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::deep;
use crate::derive::build::Builder;
use crate::derive::control::Totals;
use crate::derive::graph::*;

/// A strand, and a spot in it.
pub(super) type Destination = (Strand, Vec<Value>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Kept,
    Summed,
    Dropped,
}

impl Fate {
    pub fn kept_if(kept: bool) -> Self {
        if kept { Self::Kept } else { Self::Dropped }
    }
}

/// The block of a fold that is to send for only one of its rows, and that row.
type OneRow = Option<(Scope, Value)>;

/// Says what becomes of each send.
pub(super) type Sorting<'f, 'p> = &'f dyn Fn(&Builder<'p>, &Step) -> Fate;

impl<'p> Builder<'p> {
    /// The blocks of `step` on whose parameters the target of a send in it depends.
    pub(super) fn inner_scopes(&self, send: &Step, step: &Step) -> Vec<Scope> {
        self.scopes(send.target()).into_iter().filter(|scope| !step.scopes.contains(scope)).collect()
    }

    /// Whether `step` is or holds a send that is not dropped.
    pub(super) fn has_sends(&self, step: &Step, fate: Sorting<'_, 'p>) -> bool {
        step.contains(&mut |inner| matches!(inner.kind, Kind::Send(_)) && fate(self, inner) != Fate::Dropped)
    }

    /// Copies `steps`, and gives what their summed sends add up to, by the destinations as they are written there.
    pub(super) fn collect(&mut self, steps: &[Rc<Step>], fate: Sorting<'_, 'p>) -> Totals<Destination> {
        self.collect_at(steps, fate, None)
    }

    pub(super) fn collect_at(&mut self, steps: &[Rc<Step>], fate: Sorting<'_, 'p>, one: OneRow) -> Totals<Destination> {
        let mut totals = Totals::new();
        for step in steps {
            if step.sends {
                let more = deep(|| self.collect_from(step, fate, one));
                self.add_all(&mut totals, more);
            } else {
                self.copy(step);
            }
        }
        totals
    }

    fn collect_from(&mut self, step: &Step, fate: Sorting<'_, 'p>, one: OneRow) -> Totals<Destination> {
        self.span = step.span;
        self.fetch_all(&step.free);
        let (results, totals) = match step.kind {
            Kind::Send(strand) => match fate(self, step) {
                Fate::Kept => (self.push(step.kind.clone(), &step.operands, Vec::new(), &[]), Totals::new()),
                Fate::Summed => (Vec::new(), [((strand, step.target().to_vec()), self.fetch(step.operands[0]))].into()),
                Fate::Dropped => Default::default(),
            },
            Kind::If => {
                let arms = [&step.blocks[0], &step.blocks[1]].map(|arm| {
                    self.open(false);
                    let totals = self.collect_at(&arm.steps, fate, one);
                    (self.close(&arm.results), totals)
                });
                self.branch_with(step.operands[0], arms)
            }
            Kind::Loop => {
                let (results, totals) = self.collect_in(&step.blocks[0], false, fate, one);
                self.close_loop(&step.operands, &results[..step.operands.len()], results[step.operands.len()], totals)
            }
            _ if let Some((_, row)) = one.filter(|one| one.0 == step.blocks[VALUE].scope) => {
                self.collect_from(step, &|_, _| Fate::Dropped, None);
                let stretch = self.begin();
                self.rename(&step.blocks[VALUE].parameters, &[row]);
                let totals = self.collect(&step.blocks[VALUE].steps, fate);
                self.end(stretch);
                return totals;
            }
            _ => {
                let (results, totals) = self.collect_in(&step.blocks[VALUE], true, fate, one);
                self.close_sum(step, &results, totals)
            }
        };
        self.rename(&step.results, &results);
        totals
    }

    /// Opens a copy of a block, and gives its results and its totals.
    fn collect_in(
        &mut self,
        block: &Block,
        rows: bool,
        fate: Sorting<'_, 'p>,
        one: OneRow,
    ) -> (Vec<Value>, Totals<Destination>) {
        self.open(rows);
        let parameters = self.parameters_like(&block.parameters);
        self.rename(&block.parameters, &parameters);
        let totals = self.collect_at(&block.steps, fate, one);
        (self.fetch_all(&block.results), totals)
    }

    /// Gives a fold that sends its results, and makes one send of all those whose target does not depend on its rows.
    pub(super) fn sum_and_send_once(&mut self, fold: &Step) {
        let fate = |this: &Self, send: &Step| match this.inner_scopes(send, fold).is_empty() {
            true => Fate::Summed,
            false => Fate::Dropped,
        };
        let quiet = std::mem::replace(&mut self.quiet, true);
        let mut by_spot: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for ((strand, spot), total) in self.collect_from(fold, &fate, None) {
            by_spot.entry(spot).or_default().push((strand, total));
        }
        self.quiet = quiet;
        for (spot, totals) in by_spot {
            // If no row sent anything, the way to the target may be through `none`.
            let reached = self.any_nonzero(totals.iter().map(|total| total.1));
            self.when(reached, Vec::new(), |this| {
                totals.into_iter().for_each(|(strand, total)| this.send(strand, total, &spot));
                Vec::new()
            });
        }
    }
}
