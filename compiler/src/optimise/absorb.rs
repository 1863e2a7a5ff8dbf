//! Rewrites the light work between passes over a table as plain passes over it, which fuse and chain with them.
//!
//! | Written | Becomes, in each row |
//! |---|---|
//! | `if (c) t.x = e` | `x = c ? e : x` |
//! | `if (c) s = sum(e)` | a sum of `c ? e : 0`, which is kept only if `c` |
//! | `row(t, k).x += e` | `x = row == k ? x + e : x` |
//! | `p = row(t, k).x` | the greatest of `row == k ? bits(x) : least` |
//!
//! Each is slower by itself, so the result is of use only if it all becomes one pass or chain.

use rustc_hash::FxHashMap;

use crate::deep;
use crate::flow::{
    Binary, Block, ColumnId, Each, Effects, Flow, Fold, FoldKind, Kind, Location, Op, Statement, Unary, Value,
};
use crate::program::TableId;

/// `block`, with what touches the table of its first pass made into passes over that table.
pub(super) fn absorb(flow: &mut Flow, block: &Block) -> Block {
    let first = block.statements.iter().find_map(|statement| match statement {
        Statement::Pass(pass) => Some((pass.table?, pass)),
        _ => None,
    });
    let Some((table, pass)) = first else { return block.clone() };
    let mut absorber = Absorber { flow, table, most: pass.most, lets: FxHashMap::default(), out: vec![] };
    absorber.statements(&block.statements, Value::TRUE);
    Block { statements: absorber.out, results: block.results.clone() }
}

struct Absorber<'a> {
    flow: &'a mut Flow,
    table: TableId,
    most: u32,
    /// The operations at the top level that would still give the same value.
    lets: FxHashMap<Value, Op>,
    out: Vec<Statement>,
}

impl Absorber<'_> {
    /// Adds `statements`, to take effect only if `reached`.
    fn statements(&mut self, statements: &[Statement], reached: Value) {
        for statement in statements {
            deep(|| self.statement(statement, reached));
            let writes = Effects::of(self.flow, std::slice::from_ref(statement)).writes;
            if writes.iter().any(|place| matches!(place, Location::Column(_))) {
                self.lets.retain(|_, op| op.source().is_none_or(|place| !writes.contains(&place)));
            }
        }
    }

    fn statement(&mut self, statement: &Statement, reached: Value) {
        match *statement {
            Statement::Let(name, op) => {
                self.lets.insert(name, op);
                match op {
                    Op::Load(column, position) if self.is_cell(column) => self.load(name, column, position),
                    _ => self.out.push(statement.clone()),
                }
            }
            Statement::Store { column, position, value } if self.is_cell(column) => {
                self.store(column, position, value, reached);
            }
            Statement::If { condition, ref then, ref otherwise, ref results } if self.touches(statement) => {
                let negated = self.flow.compute(Op::Unary(Unary::Not, condition), &mut self.out);
                for (arm, taken) in [(then, condition), (otherwise, negated)] {
                    let reached = self.flow.compute(Op::Binary(Binary::And, reached, taken), &mut self.out);
                    self.statements(&arm.statements, reached);
                }
                for (result, (a, b)) in results.iter().zip(then.results.iter().zip(&otherwise.results)) {
                    self.out.push(Statement::Let(*result, Op::Select(condition, *a, *b)));
                }
            }
            _ if reached == Value::TRUE => self.out.push(statement.clone()),
            Statement::Pass(ref pass) if !pass.resizes() => self.predicate(pass.clone(), reached),
            _ => self.guard(statement.clone(), reached),
        }
    }

    /// Whether `column` is a field of a lattice's cells. Only a lattice is sure to have every row that may be named.
    fn is_cell(&self, column: ColumnId) -> bool {
        let table = &self.flow.tables[self.table];
        !table.axes.is_empty() && table.columns.contains(&column)
    }

    fn touches(&self, statement: &Statement) -> bool {
        statement.contains(&|inner| match *inner {
            Statement::Let(_, Op::Load(column, _)) | Statement::Store { column, .. } => self.is_cell(column),
            _ => matches!(inner, Statement::Pass(_)),
        })
    }

    /// An empty pass over the lattice, and whether its row is at `position`.
    fn pass_at(&mut self, position: Value) -> (Each, Value) {
        let row = self.flow.name(Kind::Integer);
        let mut pass = Each { table: Some(self.table), ..Each::new(row, Value::integer(self.most as i32), self.most) };
        let here = self.flow.compute(Op::Binary(Binary::Equal, row, position), &mut pass.body);
        (pass, here)
    }

    fn load(&mut self, name: Value, column: ColumnId, position: Value) {
        let ((mut pass, here), found) = (self.pass_at(position), self.flow.name(Kind::Integer));
        let held = self.flow.compute(Op::Load(column, pass.row), &mut pass.body);
        let (to_word, from_word) = match name.kind() {
            Kind::Float => (Op::Unary(Unary::Bits, held), Op::Unary(Unary::FromBits, found)),
            Kind::Double => (Op::Unary(Unary::Cast(Kind::Integer), held), Op::Unary(Unary::Cast(Kind::Double), found)),
            Kind::Integer => (Op::Select(Value::TRUE, held, held), Op::Select(Value::TRUE, found, found)),
            Kind::Bool => {
                (Op::Select(held, Value::integer(1), Value::ZERO), Op::Binary(Binary::Less, Value::ZERO, found))
            }
        };
        let word = self.flow.compute(to_word, &mut pass.body);
        let offered = self.flow.compute(Op::Select(here, word, FoldKind::Max.identity(Kind::Integer)), &mut pass.body);
        pass.folds.push(Fold { kind: FoldKind::Max, values: vec![offered], results: vec![found] });
        self.out.extend([Statement::Pass(pass), Statement::Let(name, from_word)]);
    }

    fn store(&mut self, column: ColumnId, position: Value, value: Value, reached: Value) {
        let target = self.flow.compute(Op::Select(reached, position, Value::NONE), &mut self.out);
        let (mut pass, here) = self.pass_at(target);
        let stored = self.in_row(value, position, &mut pass, &mut FxHashMap::default());
        let held = self.flow.compute(Op::Load(column, pass.row), &mut pass.body);
        let kept = self.flow.compute(Op::Select(here, stored, held), &mut pass.body);
        pass.stores.push((column, kept));
        self.out.push(Statement::Pass(pass));
    }

    /// `value`, computed again in the row at `position` as far as it comes from that row's own fields.
    fn in_row(&mut self, value: Value, position: Value, pass: &mut Each, done: &mut FxHashMap<Value, Value>) -> Value {
        let (Some(original), None) = (self.lets.get(&value).copied(), done.get(&value)) else {
            return done.get(&value).copied().unwrap_or(value);
        };
        let mut op = original;
        match &mut op {
            Op::Load(column, row) if *row == position && self.is_cell(*column) => *row = pass.row,
            Op::Load(..) => {}
            other => {
                for operand in other.operands_mut() {
                    *operand = deep(|| self.in_row(*operand, position, pass, done));
                }
            }
        }
        let again = if op == original { value } else { self.flow.compute(op, &mut pass.body) };
        done.insert(value, again);
        again
    }

    /// Adds `pass`, whose rows stay as they are unless `reached`.
    fn predicate(&mut self, mut pass: Each, reached: Value) {
        let mut then = Block { statements: std::mem::take(&mut pass.body), results: vec![] };
        let (mut otherwise, mut results) = (Block::default(), Vec::new());
        let held = |(column, _): &(ColumnId, Value)| self.flow.compute(Op::Load(*column, pass.row), &mut pass.body);
        otherwise.results = pass.stores.iter().map(held).collect();
        otherwise.results.extend(pass.folds.iter().flat_map(|fold| fold.values.iter().map(|_| fold.identity())));
        let stored = pass.stores.iter_mut().map(|(_, value)| value);
        for given in stored.chain(pass.folds.iter_mut().flat_map(|fold| &mut fold.values)) {
            let result = self.flow.name(given.kind());
            then.results.push(std::mem::replace(given, result));
            results.push(result);
        }
        pass.body.push(Statement::If { condition: reached, then, otherwise, results });
        self.out.push(Statement::Pass(pass));
    }

    /// Adds `statement` in a branch of its own.
    fn guard(&mut self, mut statement: Statement, reached: Value) {
        let (mut then, mut otherwise, mut results) = (Block::default(), Block::default(), Vec::new());
        for output in statement.outputs_mut() {
            let inner = self.flow.name(output.kind());
            results.push(std::mem::replace(output, inner));
            then.results.push(inner);
            otherwise.results.push(Value::Constant(inner.kind(), 0));
        }
        then.statements.push(statement);
        self.out.push(Statement::If { condition: reached, then, otherwise, results });
    }
}
