//! Branches, loops and folds, and totals that are carried out of them.

use std::collections::{BTreeMap, BTreeSet};

use super::build::Builder;
use super::graph::*;
use crate::program::{Binary, FoldKind, Type};

/// Sums that are under way, each under its key. One that is absent is 0.
pub(super) type Totals<K> = BTreeMap<K, Value>;

impl Builder<'_> {
    pub fn add_to<K: Ord>(&mut self, totals: &mut Totals<K>, key: K, value: Value) {
        if !self.is_zero(value) {
            let total = totals.get(&key).map_or(value, |&held| self.add(held, value));
            totals.insert(key, total);
        }
    }

    pub fn add_all<K: Ord>(&mut self, totals: &mut Totals<K>, more: Totals<K>) {
        more.into_iter().for_each(|(key, value)| self.add_to(totals, key, value));
    }

    /// The results of whichever arm the condition chooses.
    pub fn branch(&mut self, condition: Value, mut arms: [Block; 2]) -> Vec<Value> {
        let pairs: Vec<_> = arms[0].results.iter().copied().zip(arms[1].results.iter().copied()).collect();
        if arms.iter().all(|arm| arm.steps.is_empty()) {
            return pairs.into_iter().map(|(then, otherwise)| self.select(condition, then, otherwise)).collect();
        }
        (arms[0].results, arms[1].results) = pairs.iter().filter(|pair| pair.0 != pair.1).copied().unzip();
        let types = self.types(&arms[0].results);
        let mut chosen = self.push(Kind::If, &[condition], arms.into(), &types).into_iter();
        pairs.into_iter().filter_map(|pair| if pair.0 == pair.1 { Some(pair.0) } else { chosen.next() }).collect()
    }

    /// The same, with each arm's totals.
    pub fn branch_with<K: Ord + Clone>(
        &mut self,
        condition: Value,
        mut arms: [(Block, Totals<K>); 2],
    ) -> (Vec<Value>, Totals<K>) {
        let keys: BTreeMap<K, Value> = arms.iter().flat_map(|arm| arm.1.clone()).collect();
        let count = arms[0].0.results.len();
        for (block, totals) in &mut arms {
            for (key, &like) in &keys {
                block.results.push(totals.get(key).copied().unwrap_or_else(|| self.zero(self.ty(like))));
            }
        }
        let mut results = self.branch(condition, arms.map(|arm| arm.0));
        let totals = keys.into_keys().zip(results.split_off(count)).collect();
        (results, totals)
    }

    /// Ends a block that runs only if the condition holds, and gives its totals.
    pub fn close_when<K: Ord + Clone>(&mut self, condition: Value, totals: Totals<K>) -> Totals<K> {
        let then = self.close(&[]);
        self.branch_with(condition, [(then, totals), (Block::ABSENT, Totals::new())]).1
    }

    /// What `then` gives if the condition holds, and else `otherwise`.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: Vec<Value>,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        match self.known(condition) {
            Some(0) => otherwise,
            Some(_) => then(self),
            None => {
                let otherwise = self.fetch_all(&otherwise);
                self.open(false);
                let results = then(self);
                let then = self.close(&results);
                self.branch(condition, [then, Block { results: otherwise, ..Block::ABSENT }])
            }
        }
    }

    /// Ends the block of a loop, whose parameters start as `first` and become `next`. Gives what they end as, and the
    /// totals of all the rounds.
    pub fn close_loop<K: Ord>(
        &mut self,
        first: &[Value],
        next: &[Value],
        again: Value,
        totals: Totals<K>,
    ) -> (Vec<Value>, Totals<K>) {
        let (count, mut first, mut next) = (first.len(), first.to_vec(), next.to_vec());
        for &term in totals.values() {
            let held = self.parameter(self.ty(term));
            first.push(self.zero(self.ty(term)));
            next.push(self.add(held, term));
        }
        next.push(again);
        let (body, types) = (self.close(&next), self.types(&first));
        let mut last = self.push(Kind::Loop, &first, vec![body], &types);
        let totals = totals.into_keys().zip(last.split_off(count)).collect();
        (last, totals)
    }

    /// A loop whose `round` gives the next values, and whether to go on.
    pub fn repeat(
        &mut self,
        first: &[Value],
        round: impl FnOnce(&mut Self, Vec<Value>) -> (Vec<Value>, Value),
    ) -> Vec<Value> {
        self.open(false);
        let held = self.parameters_like(first);
        let (next, again) = round(self, held);
        self.close_loop(first, &next, again, Totals::<()>::new()).0
    }

    /// A fold with these blocks.
    pub fn fold(&mut self, folding: Folding, operands: &[Value], blocks: [Block; 3]) -> Vec<Value> {
        let types = match folding.kind {
            FoldKind::Sum | FoldKind::Mean | FoldKind::Min | FoldKind::Max => self.types(&blocks[VALUE].results),
            FoldKind::ArgMin | FoldKind::ArgMax => vec![folding.table.map_or(Type::Integer, Type::Relation)],
            FoldKind::Count => vec![Type::Integer],
            FoldKind::Any | FoldKind::All => vec![Type::Bool],
        };
        self.push(Kind::Fold(folding), operands, blocks.into(), &types)
    }

    /// One of the blocks of a fold, for another fold to have.
    pub fn copy_of(&mut self, fold: &Step, block: usize) -> Block {
        self.copy_block(&fold.blocks[block], true, &mut Self::copy_all)
    }

    /// Ends the block of a sum over the rows of the fold `like`. Gives the sums of `values`, and those of `totals`.
    pub fn close_sum<K: Ord>(&mut self, like: &Step, values: &[Value], totals: Totals<K>) -> (Vec<Value>, Totals<K>) {
        let Kind::Fold(folding) = like.kind else { unreachable!("only a fold has rows") };
        let value = self.close(&[values, &totals.values().copied().collect::<Vec<_>>()].concat());
        let blocks = [self.copy_of(like, KEY), Block::ABSENT, value];
        let mut sums = self.fold(Folding { kind: FoldKind::Sum, ..folding }, &like.operands, blocks);
        let totals = totals.into_keys().zip(sums.split_off(values.len())).collect();
        (sums, totals)
    }

    /// Whether any of `values` is other than 0.
    pub fn any_nonzero(&mut self, values: impl IntoIterator<Item = Value>) -> Value {
        let no = self.boolean(false);
        BTreeSet::from_iter(values).into_iter().fold(no, |any, value| {
            let nonzero = self.binary_with(Binary::NotEqual, value, 0.0);
            self.or(any, nonzero)
        })
    }
}
