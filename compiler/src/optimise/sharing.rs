//! Tells which indexes sort the same rows by the same key, and which values never change within a routine.

use std::collections::BTreeSet;
use std::fmt::Write;

use rustc_hash::FxHashMap;

use crate::deep;
use crate::flow::{Block, Effects, Flow, Index, Location, Op, Statement, Value, definitions, free_values, visit};

/// What is known of the values of one routine.
pub(super) struct Routine {
    pub definitions: FxHashMap<Value, Op>,
    pub written: BTreeSet<Location>,
    /// For each value asked about, a description that holds across routines if it is steady.
    steady: FxHashMap<Value, Option<usize>>,
}

/// Numbers for descriptions, so that equal ones are told quickly.
#[derive(Default)]
pub(super) struct Descriptions(FxHashMap<String, usize>);

impl Descriptions {
    fn number(&mut self, description: String) -> usize {
        let next = self.0.len();
        *self.0.entry(description).or_insert(next)
    }
}

impl Routine {
    pub fn new(flow: &Flow, block: &Block) -> Routine {
        let written = Effects::of(flow, &block.statements).writes;
        Routine { definitions: definitions(&block.statements), written, steady: FxHashMap::default() }
    }

    /// Records that `value` is the handle of an index that the routine never rebuilds.
    pub fn settle(&mut self, value: Value, description: usize) {
        self.steady.insert(value, Some(description));
    }

    /// A description of `value`, if it is computed from nothing but state that the routine does not write.
    pub fn steady(&mut self, value: Value, descriptions: &mut Descriptions) -> Option<usize> {
        if value.constant().is_some() {
            return Some(descriptions.number(format!("{value:?}")));
        }
        if let Some(known) = self.steady.get(&value) {
            return *known;
        }
        let op = self.definitions.get(&value).copied();
        let described =
            op.filter(|op| op.source().is_none_or(|place| !self.written.contains(&place))).and_then(|mut op| {
                for operand in op.operands_mut() {
                    *operand = Value::Name(operand.kind(), deep(|| self.steady(*operand, descriptions))? as u32);
                }
                Some(descriptions.number(format!("{op:?}")))
            });
        self.steady.insert(value, described);
        described
    }

    /// A description that two indexes share only if they may share their columns.
    pub fn describe(&mut self, index: &Index, descriptions: &mut Descriptions) -> usize {
        let whole = [Statement::Index(index.clone())];
        let mut text = format!("{:?} {} {}", index.each.table, index.groups, index.near);
        for free in free_values(&whole).into_iter().filter(|free| *free != index.each.to) {
            _ = write!(text, " {:?}", self.steady(free, descriptions).ok_or(free));
        }
        let mut numbers = FxHashMap::default();
        let mut renumber = |value: &mut Value| {
            if let Value::Name(_, name) = value {
                let next = numbers.len() as u32;
                *name = *numbers.entry(*name).or_insert(next);
            }
        };
        visit(&whole, &mut |statement| {
            let mut values: Vec<Value> = statement.operands().into_iter().chain(statement.outputs()).copied().collect();
            values.extend(statement.binders());
            values.iter_mut().for_each(&mut renumber);
            let sizes: Vec<usize> = statement.children().into_iter().map(Vec::len).collect();
            _ = write!(text, "\n{} {values:?} {sizes:?}", heading(statement));
        });
        descriptions.number(text)
    }
}

/// What a statement is, apart from its values and the statements inside it.
fn heading(statement: &Statement) -> String {
    match statement {
        Statement::Let(_, op) => {
            let mut op = *op;
            op.operands_mut().into_iter().for_each(|operand| *operand = Value::ZERO);
            format!("{op:?}")
        }
        Statement::Fold(each) => {
            format!("{:?} {:?}", each.table, each.folds.iter().map(|fold| fold.kind).collect::<Vec<_>>())
        }
        other => format!("{:?}", std::mem::discriminant(other)),
    }
}
