//! Rows that come and go.
//!
//! A table that gains or loses rows has a *twin*, with as many rows as it could hold. Its adjoints and its saved copies
//! are kept there, by position. Its own rows get a field, their *origin*. To go back through a statement that changes the
//! rows, each is marked with its position, counted from the least integer, and the statement is run again. A row that it
//! inserts has for origin the row that made it. So the origins then rise, and a search finds where any row went.

use std::collections::BTreeMap;
use std::slice::from_ref;

use super::effects::resized;
use super::storage::{Copies, add_field, add_scratch, type_of};
use super::tree::{Node, forward};
use super::{Reverser, Variable, Variables};
use crate::deep;
use crate::program::{
    Among, Binary, BuiltIn, ColumnId, ExpressionId, ExpressionKind, Fold, FoldKind, Local, LocalId, NONE, PlaceRoot,
    Rows, Statement, StatementKind, Struct, Table, TableId, Type, Writer, change_statements,
};

#[derive(Clone, Copy)]
pub(super) struct Twin {
    pub table: TableId,
    origin: ColumnId,
}

/// The rows of a table after a statement, as scratch columns of its twin.
pub(super) struct Arrivals {
    /// Past the last row, the greatest integer.
    origins: ColumnId,
    /// The adjoint of each useful field.
    seeds: BTreeMap<ColumnId, ColumnId>,
}

/// Gives a twin and origins to each table that the procedures resize.
pub(super) fn add_twins(out: &mut Writer, procedures: [&mut Vec<Node>; 2]) -> BTreeMap<TableId, Twin> {
    let tables = Vec::from_iter(procedures.iter().flat_map(|nodes| resized(&forward(out, nodes))).flatten());
    let mut twins = BTreeMap::new();
    for id in tables {
        twins.entry(id).or_insert_with(|| {
            let row = out.program.structs.push(Struct { name: String::new(), fields: Vec::new(), width: 0 });
            let (own, (columns, written, defaults)) = (&out.program.tables[id], Default::default());
            let (name, rows) = (format!("twin of {}", own.name), own.capacity);
            let twin = Table { name, row, columns, rows, written, defaults, key: None, ..own.clone() };
            let table = out.program.tables.push_after_locals(twin);
            Twin { table, origin: add_field(out.program, id, "origin", Type::Integer) }
        });
    }
    procedures.into_iter().for_each(|nodes| give_origins(out, nodes));
    twins
}

fn give_origins(out: &mut Writer, nodes: &mut [Node]) {
    for node in nodes {
        node.blocks_mut().into_iter().for_each(|block| deep(|| give_origins(out, block)));
        let Node::Plain(statement) = node else { continue };
        let maker = if let StatementKind::Rows { row, .. } = statement.kind { Some(row) } else { None };
        change_statements(std::slice::from_mut(statement), &mut |statement| {
            if let StatementKind::Insert { table, row } = &mut statement.kind {
                let origin = match maker {
                    Some(maker) => position_of(out, maker),
                    None => out.integer(0),
                };
                *row =
                    out.push(ExpressionKind::Compose(vec![*row, origin]), Type::Struct(out.program.tables[*table].row));
            }
        });
    }
}

fn position_of(out: &mut Writer, row: LocalId) -> ExpressionId {
    let row = out.local(row);
    position(out, row)
}

/// Of a current row or a relation. An integer is its own.
fn position(out: &mut Writer, row: ExpressionId) -> ExpressionId {
    let relation = match out.type_of(row) {
        Type::Integer => return row,
        Type::Row(table) => out.push(ExpressionKind::Relation(row), Type::Relation(table)),
        _ => row,
    };
    out.push(ExpressionKind::BuiltIn(BuiltIn::ToInteger, vec![relation]), Type::Integer)
}

/// What marks a row that was there before a statement.
fn mark(out: &mut Writer, row: ExpressionId) -> ExpressionId {
    let (position, least) = (position(out, row), out.integer(i32::MIN));
    out.binary(position, Binary::Add, least)
}

impl Reverser<'_> {
    pub(super) fn is_in_twin(&self, variable: Variable) -> bool {
        let Variable::Column(column) = variable else { return false };
        self.twins.values().any(|twin| twin.table == self.out.program.columns[column].table)
    }

    /// The row of `table` at the same position as `row`, which may be that position.
    pub(super) fn row_beside(&mut self, row: ExpressionId, table: TableId) -> ExpressionId {
        if [Type::Row(table), Type::Relation(table)].contains(&self.out.type_of(row)) {
            return row;
        }
        let position = position(&mut self.out, row);
        self.out.push(ExpressionKind::RowAt { table, position }, Type::Relation(table))
    }

    /// A column at the same position as `row`, or `missing` in every word if it has no such row.
    pub(super) fn field_beside(&mut self, row: ExpressionId, column: ColumnId, missing: u32) -> ExpressionId {
        let (table, ty) = (self.out.program.columns[column].table, self.out.program.columns[column].ty);
        let beside = self.row_beside(row, table);
        let then = self.out.field(beside, column);
        if beside == row {
            return then;
        }
        let none = self.out.push(ExpressionKind::Constant(vec![NONE]), Type::Relation(table));
        let condition = self.out.binary(beside, Binary::NotEqual, none);
        let otherwise = self.out.push(ExpressionKind::Constant(vec![missing; self.out.program.width(ty) as usize]), ty);
        self.out.push(ExpressionKind::Choose { condition, then, otherwise }, ty)
    }

    pub(super) fn count(&mut self, table: TableId) -> ExpressionId {
        let (over, row) = (Rows::Table(table), self.out.row_of(table));
        let fold = Fold { kind: FoldKind::Count, over, row, value: None, among: Among::All, condition: None };
        self.out.push(ExpressionKind::Fold(fold.into()), Type::Integer)
    }

    /// Gives a table as many rows as `count` holds, with their keys. Their other fields are yet to be restored.
    pub(super) fn restore_rows(&mut self, table: TableId, count: Variable, copies: &Copies) -> Vec<Statement> {
        let (row, erase) = (self.out.row_of(table), vec![self.out.statement(StatementKind::EraseOwn)]);
        let (count, ty) = (self.value(count, None), Type::Struct(self.out.program.tables[table].row));
        if self.out.program.tables[table].key.is_none() {
            let (position, now) = (position_of(&mut self.out, row), self.count(table));
            let is_extra = self.out.binary(position, Binary::GreaterEqual, count);
            let over = Rows::Range(self.out.binary(count, Binary::Subtract, now));
            let (erase, blank) = (self.out.when(is_extra, erase), self.out.zero(ty));
            let body = vec![self.out.statement(StatementKind::Insert { table, row: blank })];
            let each = self.out.locals.push(Local { name: "missing".to_owned(), ty: Type::Integer });
            return vec![
                self.out.row_loop(row, vec![erase]),
                self.out.statement(StatementKind::Rows { over, row: each, body }),
            ];
        }
        // A key cannot be assigned, nor inserted by a row loop.
        let mut code = vec![self.out.row_loop(row, erase)];
        let next = self.out.counter("next", 0, &mut code);
        let position = self.out.local(next);
        let columns = self.out.program.tables[table].columns.clone().into_iter().map(Variable::Column);
        let saved = columns.flat_map(|column| copies.iter().find(|pair| pair.0 == column));
        let fields = saved.map(|pair| self.value(pair.1, Some(position))).collect();
        let insert = StatementKind::Insert { table, row: self.out.push(ExpressionKind::Compose(fields), ty) };
        let body = vec![self.out.statement(insert), self.out.increment(next, 1)];
        let is_short = self.out.binary(position, Binary::Less, count);
        code.push(self.out.repeat(is_short, body));
        code
    }

    /// Adds code that moves adjoints to where their rows were before a statement. Gives what it finds of the tables that
    /// the statement inserts into.
    pub(super) fn unshuffle(
        &mut self,
        statement: &Statement,
        useful: &Variables,
        code: &mut Vec<Statement>,
    ) -> BTreeMap<TableId, Arrivals> {
        let [grown, shrunk] = resized(from_ref(statement));
        let (mut arrivals, mut marks, mut notes) = (BTreeMap::new(), Vec::new(), Vec::new());
        for table in &grown | &shrunk {
            let (twin, fields) = (self.twins[&table], self.out.program.tables[table].columns.clone());
            let fields: Vec<_> = fields.into_iter().filter(|it| useful.contains(&Variable::Column(*it))).collect();
            if fields.is_empty() {
                continue;
            }
            let origins = add_scratch(self.out.program, twin.table, "origins", Type::Integer);
            code.push(self.declaration(Variable::Column(origins)));
            marks.push(self.out.fill(twin.origin, mark));
            let note = |this: &mut Self, row: Option<_>| {
                this.field_beside(row.expect("a column"), twin.origin, i32::MAX as u32)
            };
            notes.push(self.set(Variable::Column(origins), note));
            let seeds = fields.into_iter().map(|field| (field, self.copy_adjoint(field, twin, code))).collect();
            arrivals.insert(table, Arrivals { origins, seeds });
        }
        if !arrivals.is_empty() {
            let (again, restore) = self.undoable(vec![statement.clone()]);
            code.push(self.out.block([marks, again, notes, restore].concat()));
        }
        for (table, found) in arrivals.iter().filter(|(table, _)| shrunk.contains(table)) {
            code.push(self.move_back(self.twins[table], found));
        }
        arrivals.retain(|table, _| grown.contains(table));
        arrivals
    }

    fn copy_adjoint(&mut self, field: ColumnId, twin: Twin, code: &mut Vec<Statement>) -> ColumnId {
        let adjoint = self.adjoint(Variable::Column(field));
        let ty = type_of(&self.out, adjoint);
        let seed = add_scratch(self.out.program, twin.table, "seed", ty);
        code.extend([self.declaration(Variable::Column(seed)), self.transfer(adjoint, Variable::Column(seed))]);
        seed
    }

    /// Gives each row the adjoints of where it went, or 0 if it was erased.
    fn move_back(&mut self, twin: Twin, arrivals: &Arrivals) -> Statement {
        let (row, mut body) = (self.out.row_of(twin.table), Vec::new());
        let current = self.out.local(row);
        let origin = mark(&mut self.out, current);
        let place = self.search(arrivals, origin, &mut body);
        let condition = self.has_origin(arrivals, place, origin);
        for (&field, &seed) in &arrivals.seeds {
            let Variable::Column(column) = self.adjoint(Variable::Column(field)) else { continue };
            let (place, ty) = (self.out.local(place), self.out.program.columns[seed].ty);
            let (then, otherwise) = (self.field_beside(place, seed, 0), self.out.zero(ty));
            let value = self.out.push(ExpressionKind::Choose { condition, then, otherwise }, ty);
            body.push(self.out.assign(PlaceRoot::Own { column }, value));
        }
        self.out.row_loop(row, body)
    }

    /// A local that holds the position of the first row that `maker` inserted.
    pub(super) fn first_inserted(&mut self, arrivals: &Arrivals, maker: LocalId, code: &mut Vec<Statement>) -> LocalId {
        let origin = position_of(&mut self.out, maker);
        self.search(arrivals, origin, code)
    }

    /// Whether the row that `maker` inserts next found room, and its adjoint.
    pub(super) fn inserted_seed(
        &mut self,
        table: TableId,
        arrivals: &Arrivals,
        maker: LocalId,
        next: LocalId,
    ) -> (ExpressionId, ExpressionId) {
        let (origin, place) = (position_of(&mut self.out, maker), self.out.local(next));
        let Table { columns, row, .. } = self.out.program.tables[table].clone();
        let fields = columns.into_iter().map(|field| match arrivals.seeds.get(&field) {
            Some(&seed) => self.field_beside(place, seed, 0),
            None => self.out.zero(self.out.program.columns[field].ty),
        });
        let seed = ExpressionKind::Compose(fields.collect());
        (self.has_origin(arrivals, next, origin), self.out.push(seed, Type::Struct(row)))
    }

    /// A local that holds the number of rows whose origin is below this one, found a bit at a time.
    fn search(&mut self, arrivals: &Arrivals, origin: ExpressionId, code: &mut Vec<Statement>) -> LocalId {
        let below = self.out.counter("below", 0, code);
        let capacity = self.out.program.tables[self.out.program.columns[arrivals.origins].table].capacity;
        for bit in (0..=capacity.ilog2()).rev() {
            let last = self.out.with_constant(below, Binary::Add, (1 << bit) - 1);
            let found = self.field_beside(last, arrivals.origins, i32::MAX as u32);
            let (is_below, skip) = (self.out.binary(found, Binary::Less, origin), self.out.increment(below, 1 << bit));
            code.push(self.out.when(is_below, vec![skip]));
        }
        below
    }

    fn has_origin(&mut self, arrivals: &Arrivals, place: LocalId, origin: ExpressionId) -> ExpressionId {
        let place = self.out.local(place);
        let found = self.field_beside(place, arrivals.origins, i32::MAX as u32);
        self.out.binary(found, Binary::Equal, origin)
    }
}
