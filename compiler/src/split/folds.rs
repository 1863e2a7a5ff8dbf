//! Folds over a split lattice. Each part folds its own cells, the parts trade totals, and each folds those.
//!
//! A float sum goes along x, then y, then z, so a part gives the total of each of its planes and keeps the order. Every
//! other fold is free of order, and a part gives one total.

use lusine_syntax::Span;

use super::cells::Local;
use super::positions::Code;
use super::{Lattices, Parcel, Slabs};
use crate::flow::{Binary, ColumnId, Each, Flow, Fold, FoldKind, Kind, Op, Statement, Value, int};

/// A fold over no more totals than this is left to one thread.
const MOST_SERIAL_TOTALS: u32 = 32;

/// Code on both sides of a trade.
pub(super) struct Trade<'a> {
    pub flow: &'a mut Flow,
    pub lattices: &'a Lattices,
    pub before: &'a mut Vec<Statement>,
    pub parcels: &'a mut Vec<Parcel>,
    pub after: Vec<Statement>,
}

impl Trade<'_> {
    /// Adds a pass, whose folds' results are named after the trade.
    pub fn pass(&mut self, mut local: Local) {
        let table = local.pass.table.expect("the pass is over a lattice");
        let (slabs, origins) = (&self.lattices.slabs[&table], local.pass.origins.clone());
        let (mut free, mut sums) = (Vec::new(), Vec::new());
        for mut fold in std::mem::take(&mut local.pass.folds) {
            if fold.is_ordered() {
                let terms = self.keep(&fold.values, &mut local.pass);
                terms.iter().for_each(|column| self.flow.columns[*column].local = true);
                sums.push((terms, fold.results));
                continue;
            }
            let (identity, mut code) = (fold.identity(), Code { flow: self.flow, out: &mut local.pass.body });
            fold.values.iter_mut().for_each(|value| *value = code.select(local.owned, *value, identity));
            let own: Vec<Value> = fold.results.iter().map(|result| self.flow.name(result.kind())).collect();
            free.push(Fold { values: own.clone(), ..fold.clone() });
            local.pass.folds.push(Fold { results: own, ..fold });
        }
        self.before.push(Statement::Pass(local.pass));
        free.into_iter().for_each(|fold| self.fold(fold));
        sums.into_iter().for_each(|(terms, results)| self.sum(terms, results, slabs, &origins));
    }

    /// Folds values of which each part has one.
    fn fold(&mut self, fold: Fold) {
        let all: Vec<ColumnId> = fold.values.iter().map(|value| self.offer(*value)).collect();
        self.conclude(fold.kind, &all, fold.results);
    }

    /// Names the word of a cell, which its owner gives.
    pub fn load(&mut self, name: Value, column: ColumnId, row: Value) {
        let (part, mut code) = (self.lattices.part, Code { flow: self.flow, out: self.before });
        let (position, owned) = code.own_position(self.lattices, column, row);
        let (held, owner) = (code.op(Op::Load(column, position)), code.flow.name(Kind::Integer));
        let values = vec![code.select(owned, int(part), Value::ZERO)];
        self.fold(Fold { kind: FoldKind::Max, values, results: vec![owner] });
        let all = self.offer(held);
        self.after.push(Statement::Let(name, Op::Load(all, owner)));
    }

    /// Names the fault that some part has in a fault register, given each part's `own` site and row.
    pub fn fault(&mut self, own: [Value; 2], [site, row]: [Value; 2]) {
        let (none, least) = (Value::integer(i32::MAX), self.flow.name(Kind::Integer));
        let mut code = Code { flow: self.flow, out: self.before };
        let is_clear = code.binary(Binary::Equal, own[0], Value::ZERO);
        let values = vec![code.select(is_clear, none, own[0]), own[1]];
        self.fold(Fold { kind: FoldKind::First, values, results: vec![least, row] });
        let all_clear = self.flow.compute(Op::Binary(Binary::Equal, least, none), &mut self.after);
        self.after.push(Statement::Let(site, Op::Select(all_clear, Value::ZERO, least)));
    }

    fn sum(&mut self, mut terms: Vec<ColumnId>, results: Vec<Value>, slabs: &Slabs, origins: &[Span]) {
        let part = self.lattices.part;
        let (mut first, mut count) = (slabs.own_positions(part).start, slabs.own_positions(part).len() as u32);
        for run in slabs.across.iter().map(|axis| axis.size).chain(slabs.across.is_empty().then_some(slabs.grain)) {
            let [mut totals, mut along] = [count.div_ceil(run), run].map(|rows| self.each(rows, origins));
            let mut code = Code { flow: self.flow, out: &mut totals.body };
            let before = code.binary(Binary::Multiply, totals.row, int(run));
            let start = code.binary(Binary::Add, before, int(first));
            let mut code = Code { flow: self.flow, out: &mut along.body };
            let position = code.binary(Binary::Add, start, along.row);
            let mut values: Vec<Value> = terms.iter().map(|column| code.op(Op::Load(*column, position))).collect();
            if count % run != 0 {
                let inside = code.binary(Binary::Less, position, int(first + count));
                values
                    .iter_mut()
                    .for_each(|value| *value = code.select(inside, *value, Value::Constant(value.kind(), 0)));
            }
            let total: Vec<Value> = values.iter().map(|value| self.flow.name(value.kind())).collect();
            along.folds.push(Fold { kind: FoldKind::Sum, values, results: total.clone() });
            totals.body.push(Statement::Fold(along));
            (terms, first, count) = (self.keep(&total, &mut totals), 0, totals.most);
            self.before.push(Statement::Pass(totals));
        }
        let counts: Vec<u32> = (0..slabs.parts).map(|part| slabs.blocks(part).len() as u32).collect();
        let all: Vec<ColumnId> = terms.into_iter().map(|own| self.parcel(own, counts.clone())).collect();
        self.conclude(FoldKind::Sum, &all, results);
    }

    /// The column that gets every part's `value`.
    fn offer(&mut self, value: Value) -> ColumnId {
        let parts = self.lattices.slabs.values().next().expect("some lattice is split").parts;
        let column = self.flow.add_column("a part's total".into(), value.kind(), 1, None);
        self.before.push(Statement::Store { column, position: Value::ZERO, value });
        self.parcel(column, vec![1; parts as usize])
    }

    fn parcel(&mut self, from: ColumnId, counts: Vec<u32>) -> ColumnId {
        let to =
            self.flow.add_column("all parts' totals".into(), self.flow.columns[from].kind, counts.iter().sum(), None);
        self.parcels.push(Parcel { from, to, counts });
        to
    }

    /// Folds what has been traded.
    fn conclude(&mut self, kind: FoldKind, all: &[ColumnId], results: Vec<Value>) {
        let mut each = self.each(self.flow.columns[all[0]].length, &[]);
        let values = all.iter().map(|column| self.flow.compute(Op::Load(*column, each.row), &mut each.body)).collect();
        each.folds.push(Fold { kind, values, results });
        self.after.push(if each.most > MOST_SERIAL_TOTALS { Statement::Pass(each) } else { Statement::Fold(each) });
    }

    fn each(&mut self, rows: u32, origins: &[Span]) -> Each {
        Each { origins: origins.to_vec(), ..Each::new(self.flow.name(Kind::Integer), int(rows), rows) }
    }

    /// Has a pass store values of its rows.
    fn keep(&mut self, values: &[Value], pass: &mut Each) -> Vec<ColumnId> {
        let column = |value: &Value| self.flow.add_column("a sum's terms".into(), value.kind(), pass.most, pass.table);
        let columns: Vec<ColumnId> = values.iter().map(column).collect();
        pass.stores.extend(columns.iter().copied().zip(values.iter().copied()));
        columns
    }
}
