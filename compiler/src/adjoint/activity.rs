//! Which variables need an adjoint: those that are *varied*, as they depend on the places, and *useful*, as the loss
//! depends on them.

use std::slice::from_ref;

use rustc_hash::FxHashMap;

use super::effects::{assigned, declared_by, writes};
use super::storage::type_of;
use super::tree::{Node, forward, visit};
use super::{Reverser, Variable, Variables};
use crate::deep;
use crate::program::{Statement, walk};

/// For each variable, those that are worked out from it.
type Dependents = FxHashMap<Variable, Vec<Variable>>;

/// Some variables, and all that depends on them.
pub(super) fn closure(mut variables: Variables, mut dependents: Dependents) -> Variables {
    let mut waiting = Vec::from_iter(variables.iter().copied());
    while let Some(variable) = waiting.pop() {
        waiting.extend(dependents.remove(&variable).into_iter().flatten().filter(|it| variables.insert(*it)));
    }
    variables
}

impl Reverser<'_> {
    /// `varied`, and all that some code may work out from that, however often it runs.
    pub(super) fn varied_by(&mut self, nodes: &[Node], varied: Variables) -> Variables {
        let mut dependents = FxHashMap::default();
        self.find_dependents(nodes, &mut dependents);
        closure(varied, dependents)
    }

    fn find_dependents(&mut self, nodes: &[Node], dependents: &mut Dependents) {
        visit(nodes, &mut |node| {
            let (code, declared) = match node {
                Node::Declared { body, rule } => {
                    deep(|| self.find_in_rule(rule, dependents));
                    (forward(&self.out, body), self.touched_by(rule))
                }
                _ => (forward(&self.out, from_ref(node)), Variables::new()),
            };
            let inner = walk::statements(&code).into_iter().filter_map(declared_by);
            let inner: Variables = inner.filter(|variable| node.declares() != Some(*variable)).collect();
            for output in &assigned(self.out.program, &code) - &inner {
                if self.holds_floats(output) {
                    let mut inputs = Variables::from([output]);
                    self.effects.prune(&mut self.out, &code, &mut inputs);
                    inputs.union(&declared).for_each(|input| dependents.entry(*input).or_default().push(output));
                }
            }
        });
    }

    /// Of a rule, only what it unwinds is differentiated.
    pub(super) fn find_in_rule(&mut self, rule: &[Node], dependents: &mut Dependents) {
        visit(rule, &mut |node| {
            if let Node::Unwind(stage) = node {
                self.find_dependents(stage, dependents);
            }
        });
    }

    fn holds_floats(&self, variable: Variable) -> bool {
        self.out.program.leaves(type_of(&self.out, variable)).iter().any(|leaf| leaf.ty.precision().is_some())
    }

    pub(super) fn useful_before(&mut self, nodes: &[Node], mut useful: Variables) -> Variables {
        for node in nodes.iter().rev() {
            useful = deep(|| match node {
                Node::Plain(statement) => self.slice(statement, &useful).1,
                _ if !self.is_active(node, &useful) => useful,
                Node::If { branches, otherwise } => {
                    let blocks = branches.iter().map(|branch| &branch.1).chain([otherwise]);
                    blocks.flat_map(|block| self.useful_before(block, useful.clone())).collect()
                }
                Node::Loop { round, .. } => self.useful_between_rounds(round, useful),
                Node::Declared { rule, .. } => &useful | &(&self.touched_by(rule) & &self.varied),
                Node::Take(_) | Node::Add(_) | Node::Unwind(_) | Node::Apart(_) => useful,
            });
        }
        useful
    }

    /// What is useful before any number of rounds, if `useful` is after the last.
    pub(super) fn useful_between_rounds(&mut self, round: &[Node], mut useful: Variables) -> Variables {
        loop {
            let before = self.useful_before(round, useful.clone());
            if before.is_subset(&useful) {
                return useful;
            }
            useful.extend(before);
        }
    }

    pub(super) fn is_active(&self, node: &Node, useful: &Variables) -> bool {
        !writes(&self.out, &forward(&self.out, from_ref(node))).is_disjoint(useful)
    }

    /// The part of a statement that makes anything useful, and what is useful before it.
    pub(super) fn slice(&mut self, statement: &Statement, useful: &Variables) -> (Option<Statement>, Variables) {
        let mut live = useful.clone();
        let kept = self.effects.prune(&mut self.out, from_ref(statement), &mut live).pop();
        (kept, &live & &self.varied)
    }
}
