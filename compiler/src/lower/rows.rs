//! Row loops, and rows that come and go.

use std::collections::BTreeSet;
use std::ops::Range;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::statements::{RUNNING, visit};
use super::{Lowerer, int};
use crate::fault::Cause;
use crate::flow::{Binary, ColumnId, Each, Frame, Kind, Needs, SlotId, Statement, Value};
use crate::program::{
    self, ExpressionId, ExpressionKind, LocalId, Place, PlaceRoot, Rows, StatementKind, TableId, Type, walk,
};

/// A row this narrow is loaded whole, so that its loads come first and overlap. Of a wider one, only the fields that
/// the loop names are, or compiling would cost its fields times its statements.
const MOST_NARROW_WORDS: usize = 64;

/// The variables that hold a row loop's row as its body has left it so far.
pub(super) struct OwnRow {
    columns: FxHashMap<program::ColumnId, Range<usize>>,
    pub erased: usize,
}

impl<'a> Lowerer<'a> {
    /// Lowers `body` for each row of a table, or each integer below `to`. It fills in what the rows give.
    pub(super) fn each(
        &mut self,
        table: Option<TableId>,
        (from, to): (Value, Value),
        most: u32,
        body: impl FnOnce(&mut Self, &mut Each),
    ) -> (Each, Needs) {
        self.build.open(Frame::Rows);
        let row = self.build.binder(Kind::Integer);
        let mut each = Each { table, from, origins: vec![self.origin], ..Each::new(self.build.row(row), to, most) };
        self.build.outline(&each);
        self.scope(|this| {
            let outer = this.spoilt;
            this.spoilt = outer.map(|_| this.variables.push([Value::FALSE]).start);
            body(this, &mut each);
            this.spoilt = outer;
        });
        let (block, needs) = self.build.close(each.operands().into_iter().copied().collect());
        (Each { body: block.statements, ..each }, needs)
    }

    pub(super) fn each_row(&mut self, table: TableId, body: impl FnOnce(&mut Self, &mut Each)) -> (Each, Needs) {
        let count = self.count(table);
        self.each(Some(table), (Value::ZERO, count), self.program.tables[table].capacity, body)
    }

    /// Lowers `body` with its faults naming `row`, unless they name a row already.
    pub(super) fn blaming<T>(&mut self, row: Value, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.build.blamed;
        self.build.blamed = outer.or(Some(row));
        let result = body(self);
        self.build.blamed = outer;
        result
    }

    pub(super) fn row_loop(&mut self, over: Rows, row: LocalId, body: &'a [program::Statement]) {
        let lower = |this: &mut Self, each: &mut Each| this.blaming(each.row, |this| this.own_rows(each, row, body));
        visit(body, &mut |kind| self.unrolling.sends |= kind.sends());
        let (each, needs) = match over {
            Rows::Table(table) => self.each_row(table, lower),
            Rows::Range(count) => {
                let count = self.scalar(count);
                let most = count.constant().map_or(i32::MAX, |word| (word as i32).max(1));
                self.each(None, (Value::ZERO, count), most as u32, lower)
            }
        };
        self.unrolling.sends = false;
        self.pass(each, needs);
    }

    fn own_rows(&mut self, each: &mut Each, row: LocalId, body: &'a [program::Statement]) {
        let (first, mut columns, mut variables) = (self.variables.len(), Vec::new(), FxHashMap::default());
        for column in each.table.map_or(vec![], |table| self.held_columns(table, body)) {
            let start = first + columns.len();
            columns.extend(self.columns_of(column));
            variables.insert(column, start..first + columns.len());
        }
        let before: Vec<Value> = columns.iter().map(|column| self.load(*column, each.row)).collect();
        let fields = self.variables.push(before.clone());
        let erased = self.variables.push([Value::FALSE]).start;
        self.own = Some(OwnRow { columns: variables, erased });
        let current = each.table.map_or(vec![each.row], |table| self.current_row(table, each.row));
        self.with(row, current, |this| this.statements(body));
        self.set_pending_jump(RUNNING);
        self.own = None;
        let changes = columns.into_iter().zip(self.variables.all(fields)).zip(before);
        each.stores = changes.filter(|((_, after), before)| after != before).map(|(store, _)| store).collect();
        each.erase = Some(self.variables.get(erased)).filter(|erased| *erased != Value::FALSE);
    }

    /// The columns that a row loop loads as it begins. Those that it does not need are dropped later.
    fn held_columns(&self, table: TableId, body: &[program::Statement]) -> Vec<program::ColumnId> {
        if self.build.flow.tables[table].columns.len() <= MOST_NARROW_WORDS {
            return self.living_columns(table);
        }
        let statements = walk::statements(body);
        let written = statements.iter().filter_map(|statement| match statement.kind {
            StatementKind::Assign { place: Place { root: PlaceRoot::Own { column }, .. }, .. } => Some(column),
            _ => None,
        });
        let expressions = walk::subexpressions(self.program, statements.iter().copied().flat_map(walk::roots));
        let read = expressions.into_iter().filter_map(|id| match self.program.expressions[id].kind {
            ExpressionKind::Own { column } => Some(column),
            _ => None,
        });
        BTreeSet::from_iter(written.chain(read)).into_iter().collect()
    }

    pub(super) fn own_row(&self) -> &OwnRow {
        self.own.as_ref().expect("a row loop encloses whatever names its row")
    }

    pub(super) fn own_column(&self, column: program::ColumnId) -> Range<usize> {
        self.own_row().columns[&column].clone()
    }

    /// Adds a pass, and if it erases, makes every relation follow its row.
    fn pass(&mut self, each: Each, needs: Needs) {
        let Some(table) = each.table.filter(|_| each.erase.is_some()) else {
            return self.build.push(Statement::Pass(each), needs);
        };
        let (slots, columns) = self.relations_to(table);
        let variables = self.variables.relations.iter().filter(|(_, target)| *target == table);
        let variables: Vec<usize> = variables.map(|(variable, _)| *variable).collect();
        if slots.is_empty() && columns.is_empty() && variables.is_empty() {
            return self.build.push(Statement::Pass(each), needs);
        }
        let moved = self.moved(table);
        self.build.push(Statement::Pass(each), needs);
        for slot in slots {
            let relation = self.read(slot);
            let followed = self.follow(moved, relation);
            self.write(slot, followed);
        }
        for variable in variables {
            let followed = self.follow(moved, self.variables.get(variable));
            self.variables.set(variable, followed);
        }
        for (holder, columns) in columns {
            let (each, needs) = self.each_row(holder, |this, each| {
                for column in columns {
                    let relation = this.load(column, each.row);
                    each.stores.push((column, this.follow(moved, relation)));
                }
            });
            self.build.push(Statement::Pass(each), needs);
        }
    }

    /// The slots, and the columns of each table, that hold relations to `target`.
    fn relations_to(&self, target: TableId) -> (Vec<SlotId>, Vec<(TableId, Vec<ColumnId>)>) {
        let (program, flow) = (self.program, &self.build.flow);
        let words =
            |ty| (0..).zip(program.scalars(ty)).filter(|(_, ty)| *ty == Type::Relation(target)).map(|(at, _)| at);
        let slots = program
            .globals
            .iter()
            .flat_map(|(id, global)| words(global.ty).map(move |word: u32| SlotId(flow.globals[id].0 + word)));
        let relations = |id: program::ColumnId| {
            let columns = self.columns_of(id);
            words(program.columns[id].ty).map(move |word| columns[word as usize])
        };
        let holder = |id| (id, self.living_columns(id).into_iter().flat_map(relations).collect::<Vec<_>>());
        let columns = program.tables.all().handles().map(holder);
        (slots.collect(), columns.filter(|(_, columns)| !columns.is_empty()).collect())
    }

    fn moved(&mut self, id: TableId) -> ColumnId {
        let (flow, table) = (&mut self.build.flow, &self.program.tables[id]);
        let label = format!("new positions of {}", table.name);
        let moved =
            flow.tables[id].moved.unwrap_or_else(|| flow.add_column(label, Kind::Integer, table.capacity, Some(id)));
        *flow.tables[id].moved.insert(moved)
    }

    fn follow(&mut self, moved: ColumnId, relation: Value) -> Value {
        let (missing, position) = (self.is_none(relation), self.load(moved, relation));
        self.select(missing, Value::NONE, position)
    }

    pub(super) fn erase(&mut self, table: TableId, relation: ExpressionId) {
        let row = self.scalar(relation);
        let present = self.is_present(row);
        self.when(present, |this| {
            let (each, needs) = this.each_row(table, |this, each| each.erase = Some(this.equal(each.row, row)));
            this.pass(each, needs);
        });
    }

    pub(super) fn insert(&mut self, id: TableId, row: ExpressionId, span: Span) {
        let (table, values) = (&self.program.tables[id], self.expression(row));
        self.trap(&values, span);
        if self.build.in_rows() {
            let site = self.site(Cause::FullTable(id), span);
            return self.build.push(Statement::Insert { table: id, values, site }, Needs::default());
        }
        if let Some(key) = table.key {
            let existing = self.lookup(id, values[self.words_of(id, key).start]);
            let new = self.is_none(existing);
            self.check(new, Cause::RepeatedKey(id), span);
        }
        let count = self.count(id);
        let fits = self.binary(Binary::Less, count, int(table.capacity));
        if !table.drop_when_full {
            self.check(fits, Cause::FullTable(id), span);
        }
        // A store past the end does nothing.
        for (column, value) in self.build.flow.tables[id].columns.clone().into_iter().zip(values) {
            self.store(column, count, value);
        }
        let added = self.select(fits, int(1), Value::ZERO);
        let count = self.binary(Binary::Add, count, added);
        self.write(self.build.flow.tables[id].count, count);
    }
}
