//! Drops the steps, results and columns that nothing needs.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::build::Builder;
use super::graph::*;
use crate::deep;
use crate::program::FoldKind;

struct Pruner<'b, 'p> {
    build: &'b mut Builder<'p>,
    values: FxHashSet<Value>,
    /// Those that are read later, by a step or by the program.
    strands: FxHashSet<Strand>,
}

/// `block` without what neither its results nor the `kept` strands need. No derivative can be taken of what is left.
pub(super) fn prune(build: &mut Builder, block: &Block, kept: &FxHashSet<Strand>) -> Block {
    Pruner { build, values: FxHashSet::default(), strands: kept.clone() }.block(block, &vec![true; block.results.len()])
}

fn those(values: &[Value], kept: &[bool]) -> Vec<Value> {
    values.iter().zip(kept).filter(|(_, kept)| **kept).map(|(value, _)| *value).collect()
}

impl Pruner<'_, '_> {
    fn block(&mut self, block: &Block, used: &[bool]) -> Block {
        let results = those(&block.results, used);
        self.values.extend(&results);
        let mut steps: Vec<_> = block.steps.iter().rev().filter_map(|step| deep(|| self.step(step))).collect();
        steps.reverse();
        Block { scope: block.scope, parameters: block.parameters.clone(), steps, results }
    }

    fn whole(&mut self, block: &Block) -> Block {
        self.block(block, &vec![true; block.results.len()])
    }

    /// Whether a step must run even if its results are not used.
    fn matters(&self, step: &Step, checks: bool) -> bool {
        let checks = checks && step.checks.get();
        let blocks = if matches!(step.kind, Kind::Declared) { &step.blocks[..1] } else { &step.blocks };
        match step.kind {
            Kind::Apply(op) => checks && self.build.may_fault(op, &step.operands),
            Kind::Assert(_) => checks,
            Kind::Send(strand) | Kind::Store(strand) => self.strands.contains(&strand),
            Kind::Row => true,
            _ => blocks.iter().flat_map(|block| &block.steps).any(|inner| deep(|| self.matters(inner, checks))),
        }
    }

    fn step(&mut self, step: &Rc<Step>) -> Option<Rc<Step>> {
        if let Kind::Column(column) = step.kind {
            let count = self.strands.len();
            self.strands.retain(|strand| strand.column != column);
            return (self.strands.len() < count).then(|| step.clone());
        }
        let mut used: Vec<_> = step.results.iter().map(|result| self.values.contains(result)).collect();
        if !used.contains(&true) && !self.matters(step, true) {
            return None;
        }
        let mut operands = step.operands.clone();
        let blocks = match step.kind {
            Kind::If | Kind::Pass(_) | Kind::Row => step.blocks.iter().map(|block| self.block(block, &used)).collect(),
            Kind::Declared => vec![self.block(&step.blocks[0], &used)],
            Kind::Loop => {
                let body = self.round(&step.blocks[0], &mut used);
                operands = those(&operands, &used);
                vec![body]
            }
            Kind::Fold(folding) => {
                let value = match folding.kind {
                    FoldKind::Sum => self.block(&step.blocks[VALUE], &used),
                    _ => {
                        used.fill(true);
                        self.whole(&step.blocks[VALUE])
                    }
                };
                vec![self.whole(&step.blocks[KEY]), self.whole(&step.blocks[CONDITION]), value]
            }
            _ => {
                if let Kind::Apply(Op::Load(strand)) = step.kind {
                    self.strands.insert(strand);
                }
                self.values.extend(&operands);
                return Some(step.clone());
            }
        };
        self.values.extend(&operands);
        self.build.span = step.span;
        let pruned = self.build.step(step.kind.clone(), operands, blocks, those(&step.results, &used));
        pruned.checks.set(step.checks.get());
        Some(pruned)
    }

    /// The body of a loop. `used` grows by the values that later rounds need.
    fn round(&mut self, body: &Block, used: &mut [bool]) -> Block {
        loop {
            let pruned = self.block(body, &[used, &[true][..]].concat());
            let mut grew = false;
            for (used, parameter) in used.iter_mut().zip(&body.parameters) {
                grew |= self.values.contains(parameter) && !std::mem::replace(used, true);
            }
            if !grew {
                return Block { parameters: those(&body.parameters, used), ..pruned };
            }
        }
    }
}
