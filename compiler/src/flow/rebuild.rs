//! Copies statements through a [`Builder`], which gives them new names and simplifies them afresh.

use rustc_hash::FxHashMap;

use super::build::Needs;
use super::{
    Binary, Block, Builder, Each, Effects, Flow, Frame, Index, Kind, Loop, Op, Rounds, Scatter, Statement, Total,
    Unary, Value,
};
use crate::deep;

/// A branch whose arms take no more instructions than this becomes selections.
const MOST_SPECULATED: usize = 4;

pub(crate) struct Rebuilder<'a> {
    pub builder: Builder<'a>,
    renamed: FxHashMap<Value, Value>,
}

impl<'a> Rebuilder<'a> {
    pub fn new(flow: &'a mut Flow) -> Self {
        Rebuilder { builder: Builder::new(flow), renamed: FxHashMap::default() }
    }

    /// `block`, `times` times over, simplified.
    pub fn repeat(flow: &mut Flow, block: &Block, times: u32) -> Block {
        let mut rebuilder = Rebuilder::new(flow);
        let mut results = Vec::new();
        for _ in 0..times {
            results = rebuilder.block(block);
        }
        rebuilder.builder.finish(results)
    }

    pub fn value(&self, old: Value) -> Value {
        self.renamed.get(&old).copied().unwrap_or(old)
    }

    pub fn rename(&mut self, old: &[Value], new: &[Value]) {
        self.renamed.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// Copies the block's statements where the builder stands, and gives its results.
    pub fn block(&mut self, block: &Block) -> Vec<Value> {
        self.statements(&block.statements);
        self.values(&block.results)
    }

    pub fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            deep(|| self.statement(statement));
        }
    }

    fn values(&self, old: &[Value]) -> Vec<Value> {
        old.iter().map(|value| self.value(*value)).collect()
    }

    fn fresh(&mut self, old: &[Value]) -> Vec<Value> {
        let new: Vec<Value> = old.iter().map(|value| self.builder.flow.name(value.kind())).collect();
        self.rename(old, &new);
        new
    }

    fn binder(&mut self, old: Value) -> Value {
        let new = self.builder.binder(old.kind());
        self.renamed.insert(old, new);
        new
    }

    fn statement(&mut self, statement: &Statement) {
        let copy = match statement {
            Statement::Let(name, op) => return self.compute(*name, *op),
            Statement::Check { holds, site, row, fault_register } => {
                return self.builder.check_in(*fault_register, self.value(*holds), self.value(*site), self.value(*row));
            }
            Statement::If { condition, then, otherwise, results } => {
                return self.branch(self.value(*condition), then, otherwise, results);
            }
            Statement::Loop(repeated) => Statement::Loop(self.repetition(repeated)),
            Statement::Fold(each) => Statement::Fold(self.each(each)),
            Statement::Pass(each) => Statement::Pass(self.each(each)),
            Statement::Chain(_) => unreachable!("chains are made last"),
            Statement::Index(index) => {
                let each = self.each(&index.each);
                let [handle, site, row] = self.fresh(&[index.handle, index.site, index.row])[..] else { return };
                let key = self.value(index.key);
                Statement::Index(Index { each, key, groups: index.groups, near: index.near, handle, site, row })
            }
            Statement::Scatter(scatter) => {
                let each = self.each(&scatter.each);
                let total = |total: &Total| Total { values: self.values(&total.values), ..total.clone() };
                let totals = scatter.totals.iter().map(total).collect();
                Statement::Scatter(Scatter { each, key: self.value(scatter.key), groups: scatter.groups, totals })
            }
            Statement::Collect { .. }
            | Statement::Write { .. }
            | Statement::Store { .. }
            | Statement::Insert { .. }
            | Statement::Send(_)
            | Statement::Sort(_) => {
                let mut copy = statement.clone();
                copy.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
                copy.outputs_mut().into_iter().for_each(|output| *output = self.fresh(&[*output])[0]);
                copy
            }
        };
        self.builder.push(copy, Needs::default());
    }

    fn compute(&mut self, name: Value, mut op: Op) {
        op.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        let new = self.builder.op(op);
        self.renamed.insert(name, new);
    }

    fn branch(&mut self, condition: Value, then: &Block, otherwise: &Block, results: &[Value]) {
        if let Some(word) = condition.constant() {
            let values = self.block(if word != 0 { then } else { otherwise });
            return self.rename(results, &values);
        }
        // As selections, small branches can be shared like any other operation, as `if (alive) found++` often is.
        let arms = then.statements.iter().chain(&otherwise.statements);
        if arms.map(speculation_cost).sum::<usize>() <= MOST_SPECULATED {
            let [then, otherwise] = [then, otherwise].map(|block| self.block(block));
            let chosen = then.into_iter().zip(otherwise).map(|(a, b)| self.builder.select(condition, a, b));
            let chosen: Vec<Value> = chosen.collect();
            return self.rename(results, &chosen);
        }
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(block, taken)| {
            self.builder.open(Frame::Branch { condition, taken });
            let values = self.block(block);
            self.builder.close(values).0
        });
        let results = self.fresh(results);
        self.builder.push(Statement::If { condition, then, otherwise, results }, Needs::default());
    }

    fn repetition(&mut self, repeated: &Loop) -> Loop {
        let initial = self.values(&repeated.initial);
        let writes = match self.builder.in_rows() {
            true => Default::default(),
            false => Effects::of(self.builder.flow, &repeated.body.statements).writes,
        };
        self.builder.open(Frame::Loop { writes: Some(writes) });
        let parameters = repeated.parameters.iter().map(|parameter| self.binder(*parameter)).collect();
        if let Rounds::Counted { counter, from, to } = repeated.rounds {
            let (counter, from, to) = (self.binder(counter), self.value(from), self.value(to));
            self.builder.ranges.count(counter, from, to);
        }
        let values = self.block(&repeated.body);
        let rounds = match repeated.rounds {
            Rounds::Counted { counter, from, to } => {
                Rounds::Counted { counter: self.value(counter), from: self.value(from), to: self.value(to) }
            }
            Rounds::While { again } => Rounds::While { again: self.value(again) },
        };
        let body = self.builder.close(values).0;
        Loop { rounds, parameters, initial, body, results: self.fresh(&repeated.results) }
    }

    fn each(&mut self, each: &Each) -> Each {
        self.builder.open(Frame::Rows);
        let row = self.binder(each.row);
        if let Some(table) = each.table {
            let capacity = Value::integer(self.builder.flow.tables[table].capacity as i32);
            self.builder.ranges.count(row, Value::ZERO, capacity);
        }
        self.statements(&each.body);
        let mut copy = Each { row, body: self.builder.close(vec![]).0.statements, ..each.outline() };
        copy.operands_mut().into_iter().for_each(|operand| *operand = self.value(*operand));
        copy.outputs_mut().into_iter().for_each(|output| *output = self.fresh(&[*output])[0]);
        copy
    }
}

/// About how many instructions it takes to run `statement` where it is not needed, or too many if it must not be.
fn speculation_cost(statement: &Statement) -> usize {
    let Statement::Let(_, op) = statement else { return MOST_SPECULATED + 1 };
    match *op {
        Op::Binary(Binary::Divide | Binary::Remainder, ..) | Op::Unary(Unary::Sqrt | Unary::ToInteger, _) => {
            MOST_SPECULATED + 1
        }
        Op::Binary(Binary::Add | Binary::Subtract | Binary::Multiply, ..) => 1,
        Op::Binary(_, a, _) if a.kind() == Kind::Float => 3,
        Op::Binary(..) | Op::Unary(..) | Op::Select(..) => 1,
        _ => MOST_SPECULATED + 1,
    }
}

impl Each {
    /// One with no work, over the rows from 0 up to `to`.
    pub(crate) fn new(row: Value, to: Value, most: u32) -> Each {
        Each {
            table: None,
            from: Value::ZERO,
            to,
            most,
            dense: false,
            row,
            body: vec![],
            stores: vec![],
            updates: vec![],
            folds: vec![],
            erase: None,
            through: None,
            origins: vec![],
            apart: None,
        }
    }

    /// A copy without the body.
    pub(crate) fn outline(&self) -> Each {
        Each {
            body: vec![],
            stores: self.stores.clone(),
            updates: self.updates.clone(),
            folds: self.folds.clone(),
            origins: self.origins.clone(),
            apart: self.apart.clone(),
            ..*self
        }
    }
}

impl Statement {
    /// Gives `name` to a value that exists already, until the next rebuilding.
    pub(crate) fn alias(name: Value, value: Value) -> Statement {
        Statement::Let(name, Op::Select(Value::TRUE, value, value))
    }

    /// A branch that runs `work` if the condition is as `taken` says, and else gives zeros.
    pub(crate) fn one_arm(condition: Value, taken: bool, work: Block, results: Vec<Value>) -> Statement {
        let zeros = results.iter().map(|result| Value::Constant(result.kind(), 0)).collect();
        let idle = Block { statements: vec![], results: zeros };
        let (then, otherwise) = if taken { (work, idle) } else { (idle, work) };
        Statement::If { condition, then, otherwise, results }
    }
}
