//! What code reads and writes.

use std::collections::BTreeSet;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::{Variable, Variables};
use crate::deep;
use crate::program::{
    ColumnId, DefaultWord, ExpressionId, ExpressionKind, FunctionId, Place, PlaceRoot, Program, Rows, Statement,
    StatementKind, TableId, Type, Writer, walk,
};

#[derive(Default)]
pub(super) struct Effects {
    /// The state that each kernel reads.
    kernels: FxHashMap<FunctionId, Variables>,
    /// The `assert`s of declared derivatives. Any other has passed in the forward run.
    pub demands: BTreeSet<Span>,
}

impl Effects {
    pub fn reads(&mut self, program: &Program, roots: impl IntoIterator<Item = ExpressionId>) -> Variables {
        let (own, others) = self.reads_by_route(program, roots);
        &own | &others
    }

    /// All that any statement of a block reads.
    pub fn block_reads(&mut self, program: &Program, block: &[Statement]) -> Variables {
        self.reads(program, walk::statements(block).into_iter().flat_map(walk::roots))
    }

    /// The locals and the fields of a row loop's own row, which see its writes so far, and then the rest.
    pub fn reads_by_route(
        &mut self,
        program: &Program,
        roots: impl IntoIterator<Item = ExpressionId>,
    ) -> (Variables, Variables) {
        let (mut own, mut others) = (Variables::new(), Variables::new());
        for id in walk::subexpressions(program, roots) {
            match program.expressions[id].kind {
                ExpressionKind::Local(local) => _ = own.insert(Variable::Local(local)),
                ExpressionKind::Own { column } => _ = own.insert(Variable::Column(column)),
                ExpressionKind::Global(global) => _ = others.insert(Variable::Global(global)),
                ExpressionKind::Field { column, .. } => add_column(program, column, &mut others),
                ExpressionKind::RowAt { table, .. } => _ = others.insert(Variable::Rows(table)),
                ExpressionKind::Lookup { table, .. } => others.extend(rows_and_key(program, table)),
                ExpressionKind::Fold(ref fold) => {
                    if let Rows::Table(table) = fold.over {
                        others.insert(Variable::Rows(table));
                    }
                }
                ExpressionKind::Call(ref call) => others.extend(self.kernel_reads(program, call.function)),
                _ => {}
            }
        }
        (own, others)
    }

    fn kernel_reads(&mut self, program: &Program, kernel: FunctionId) -> &Variables {
        if !self.kernels.contains_key(&kernel) {
            let function = &program.functions[kernel];
            let blocks = function.derivative.iter().map(|rule| &rule.body).chain([&function.body]);
            let mut reads: Variables = blocks.flat_map(|block| deep(|| self.block_reads(program, block))).collect();
            reads.retain(|variable| !matches!(variable, Variable::Local(_)));
            self.kernels.insert(kernel, reads);
        }
        &self.kernels[&kernel]
    }
}

fn add_column(program: &Program, id: ColumnId, reads: &mut Variables) {
    let column = &program.columns[id];
    reads.extend([Variable::Column(id), Variable::Rows(column.table)]);
    reads.extend(column.outside.iter().filter_map(|word| match *word {
        DefaultWord::Row(global) => Some(Variable::Global(global)),
        DefaultWord::Constant(_) => None,
    }));
}

/// What a key is looked up in.
pub(super) fn rows_and_key(program: &Program, id: TableId) -> impl Iterator<Item = Variable> {
    let table = &program.tables[id];
    table.key.map(|key| Variable::Column(table.columns[key as usize])).into_iter().chain([Variable::Rows(id)])
}

pub(super) fn root_of(place: &Place) -> Variable {
    match place.root {
        PlaceRoot::Local(local) => Variable::Local(local),
        PlaceRoot::Global(global) => Variable::Global(global),
        PlaceRoot::Own { column } | PlaceRoot::Field { column, .. } => Variable::Column(column),
        PlaceRoot::Inout(_) => unreachable!("every call has been written out"),
    }
}

/// The local or the scratch column that a statement brings to life.
pub(super) fn declared_by(statement: &Statement) -> Option<Variable> {
    match statement.kind {
        StatementKind::Declare { local, .. } => Some(Variable::Local(local)),
        StatementKind::Column(column) => Some(Variable::Column(column)),
        _ => None,
    }
}

/// What a block gives values to.
pub(super) fn assigned(program: &Program, block: &[Statement]) -> Variables {
    let mut found = Variables::new();
    for statement in walk::statements(block) {
        match statement.kind {
            StatementKind::Declare { local, .. } => _ = found.insert(Variable::Local(local)),
            StatementKind::Assign { ref place, .. } => _ = found.insert(root_of(place)),
            StatementKind::Insert { table, .. } => {
                found.extend(program.tables[table].columns.iter().copied().map(Variable::Column));
            }
            _ => {}
        }
    }
    found
}

/// The tables that a block inserts into, and those that it erases from.
pub(super) fn resized(block: &[Statement]) -> [BTreeSet<TableId>; 2] {
    let [mut grown, mut shrunk] = [BTreeSet::new(), BTreeSet::new()];
    for statement in walk::statements(block) {
        match statement.kind {
            StatementKind::Insert { table, .. } => _ = grown.insert(table),
            StatementKind::Erase { table, .. } => _ = shrunk.insert(table),
            StatementKind::Rows { over: Rows::Table(table), ref body, .. }
                if walk::statements(body).iter().any(|inner| matches!(inner.kind, StatementKind::EraseOwn)) =>
            {
                shrunk.insert(table);
            }
            _ => {}
        }
    }
    [grown, shrunk]
}

/// All that a block may change.
pub(super) fn writes(out: &Writer, block: &[Statement]) -> Variables {
    let (mut found, [grown, shrunk]) = (assigned(out.program, block), resized(block));
    for table in &grown | &shrunk {
        // A table with a key is put back as it was by emptying it first.
        found.extend(resizing(out, table, shrunk.contains(&table) || out.program.tables[table].key.is_some()));
    }
    found
}

/// What changes when a table gains rows, or loses some.
pub(super) fn resizing(out: &Writer, table: TableId, loses: bool) -> Variables {
    let program = &out.program;
    let mut found: Variables = program.tables[table].columns.iter().copied().map(Variable::Column).collect();
    found.insert(Variable::Rows(table));
    if loses {
        let locals = out.locals.iter().map(|(id, local)| (Variable::Local(id), local.ty));
        let globals = program.globals.iter().map(|(id, global)| (Variable::Global(id), global.ty));
        let columns = program.columns.iter().map(|(id, column)| (Variable::Column(id), column.ty));
        let follows = |(_, ty): &(Variable, Type)| program.scalars(*ty).contains(&Type::Relation(table));
        found.extend(locals.chain(globals).chain(columns).filter(follows).map(|(variable, _)| variable));
    }
    found
}
