//! Marks an index stale after each statement that writes what it depends on.

use std::collections::{BTreeMap, BTreeSet};

use crate::deep;
use crate::flow::{Effects, Flow, Location, SlotId, Statement, Value};

/// What depends on what. An index is known by the slot that says whether it is stale.
pub(super) struct Dependents {
    inputs: BTreeMap<SlotId, BTreeSet<Location>>,
    of: BTreeMap<Location, BTreeSet<SlotId>>,
}

impl Dependents {
    pub fn new(indexes: impl Iterator<Item = (SlotId, BTreeSet<Location>)>) -> Self {
        let mut dependents = Dependents { inputs: indexes.collect(), of: BTreeMap::new() };
        for (index, inputs) in &dependents.inputs {
            inputs.iter().for_each(|input| _ = dependents.of.entry(*input).or_default().insert(*index));
        }
        dependents
    }

    /// Gives the indexes that `statements` may bring up to date.
    pub fn mark_stale(&self, flow: &Flow, statements: &mut Vec<Statement>) -> Vec<SlotId> {
        // For each place that these statements have written, its dependents that may have been refreshed since.
        let (mut unmarked, mut refreshed) = (BTreeMap::<Location, BTreeSet<SlotId>>::new(), Vec::new());
        for mut statement in std::mem::take(statements) {
            let (mut marks, earlier) = (BTreeSet::new(), refreshed.len());
            match statement {
                Statement::If { .. } | Statement::Loop(_) => {
                    for inner in statement.children_mut() {
                        refreshed.extend(deep(|| self.mark_stale(flow, inner)));
                    }
                }
                Statement::Write { slot, .. } if self.inputs.contains_key(&slot) => refreshed.push(slot),
                _ => {
                    for place in Effects::of(flow, std::slice::from_ref(&statement)).writes {
                        let Some(all) = self.of.get(&place) else { continue };
                        marks.extend(unmarked.insert(place, BTreeSet::new()).unwrap_or_else(|| all.clone()));
                    }
                }
            }
            for index in &refreshed[earlier..] {
                for input in &self.inputs[index] {
                    unmarked.entry(*input).and_modify(|indexes| _ = indexes.insert(*index));
                }
            }
            statements.push(statement);
            statements.extend(marks.into_iter().map(|slot| Statement::Write { slot, value: Value::TRUE }));
        }
        refreshed
    }
}
