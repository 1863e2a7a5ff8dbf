//! The variables that an adjoint program adds: adjoints, and copies of what is overwritten.

use super::effects::writes;
use super::{Reverser, Variable, Variables};
use crate::program::{
    Column, ColumnId, DefaultWord, ExpressionId, ExpressionKind, Field, Global, GlobalId, Lifetime, Local, Number,
    PlaceRoot, Program, Statement, StatementKind, Struct, TableId, Type, Writer,
};

/// Variables, each with its copy. The counts of rows are last.
pub(super) type Copies = Vec<(Variable, Variable)>;

pub(super) fn type_of(out: &Writer, variable: Variable) -> Type {
    match variable {
        Variable::Local(local) => out.locals[local].ty,
        Variable::Global(global) => out.program.globals[global].ty,
        Variable::Column(column) => out.program.columns[column].ty,
        Variable::Rows(_) => Type::Integer,
    }
}

pub(super) fn add_global(out: &mut Writer, name: &str, ty: Type) -> GlobalId {
    let (name, initial, span) = (name.to_owned(), vec![0; out.program.width(ty) as usize], out.span);
    out.program.globals.push(Global { name, ty, initial, host: false, output: false, hidden: true, span })
}

pub(super) fn add_scratch(program: &mut Program, table: TableId, name: &str, ty: Type) -> ColumnId {
    let outside = vec![DefaultWord::Constant(0); program.width(ty) as usize];
    program.columns.push(Column { name: name.to_owned(), table, ty, outside, lifetime: Lifetime::Scratch })
}

/// Adds a field at the end of a table's rows. The table loses its written rows, since the runtime gives it its state.
pub(super) fn add_field(program: &mut Program, id: TableId, name: &str, ty: Type) -> ColumnId {
    let (column, mut row) = (add_scratch(program, id, name, ty), program.structs[program.tables[id].row].clone());
    program.columns[column].lifetime = Lifetime::State { offset: row.width };
    row.fields.push(Field { name: name.to_owned(), ty, offset: row.width });
    row.width += program.width(ty);
    let table = &mut program.tables[id];
    table.defaults.resize(row.width as usize, DefaultWord::Constant(0));
    table.columns.push(column);
    (table.row, table.written) = (program.structs.push(row), Vec::new());
    column
}

/// A type like `ty` with integers for its relations, which no erasure changes.
fn without_relations(program: &mut Program, ty: Type) -> Type {
    match ty {
        _ if !program.scalars(ty).iter().any(|scalar| matches!(scalar, Type::Relation(_))) => ty,
        Type::List(element, length) => match without_relations(program, program.elements[element]) {
            Type::Integer => Type::Vector(Number::Integer, length),
            element => Type::List(program.elements.push(element), length),
        },
        Type::Struct(id) => {
            let mut record: Struct = program.structs[id].clone();
            record.fields.iter_mut().for_each(|field| field.ty = without_relations(program, field.ty));
            Type::Struct(program.structs.push(record))
        }
        _ => Type::Integer,
    }
}

impl Reverser<'_> {
    /// The adjoint of state is state, and any other lives as long as its variable.
    pub(super) fn adjoint(&mut self, variable: Variable) -> Variable {
        if let Some(&adjoint) = self.adjoints.get(&variable) {
            return adjoint;
        }
        let (name, ty) = self.companion("adjoint", variable);
        let adjoint = match variable {
            Variable::Global(_) => Variable::Global(add_global(&mut self.out, &name, ty)),
            Variable::Column(column) if self.is_state(variable) => {
                let table = self.home(column);
                Variable::Column(add_field(self.out.program, table, &name, ty))
            }
            _ => self.temporary("adjoint", variable),
        };
        self.adjoints.insert(variable, adjoint);
        adjoint
    }

    pub(super) fn adjoints_of(&mut self, variables: &Variables) -> Variables {
        variables.iter().map(|variable| self.adjoint(*variable)).collect()
    }

    fn companion(&mut self, role: &str, variable: Variable) -> (String, Type) {
        let (ty, program) = (type_of(&self.out, variable), &mut *self.out.program);
        let name = match variable {
            Variable::Local(local) => &self.out.locals[local].name,
            Variable::Global(global) => &program.globals[global].name,
            Variable::Column(column) => &program.columns[column].name,
            Variable::Rows(table) => &program.tables[table].name,
        };
        (format!("{role} of {name}"), without_relations(program, ty))
    }

    /// A local, or a scratch column on the same table, that can hold a variable. It is yet to be declared.
    pub(super) fn temporary(&mut self, role: &str, variable: Variable) -> Variable {
        let (name, ty) = self.companion(role, variable);
        match variable {
            Variable::Column(column) => {
                let table = self.out.program.columns[column].table;
                Variable::Column(add_scratch(self.out.program, table, &name, ty))
            }
            _ => Variable::Local(self.out.locals.push(Local { name, ty })),
        }
    }

    pub(super) fn declaration(&mut self, variable: Variable) -> Statement {
        let kind = match variable {
            Variable::Local(local) => StatementKind::Declare { local, value: self.out.zero(self.out.locals[local].ty) },
            Variable::Column(column) => StatementKind::Column(column),
            Variable::Global(_) | Variable::Rows(_) => unreachable!("state is not declared in code"),
        };
        self.out.statement(kind)
    }

    fn is_state(&self, variable: Variable) -> bool {
        match variable {
            Variable::Local(_) => false,
            Variable::Column(column) => self.out.program.columns[column].lifetime != Lifetime::Scratch,
            Variable::Global(_) | Variable::Rows(_) => true,
        }
    }

    pub(super) fn is_visible(&self, variable: Variable) -> bool {
        self.is_state(variable) || self.scope.contains(&variable)
    }

    /// What some code may change outside itself.
    pub(super) fn visible_writes(&self, code: &[Statement]) -> Variables {
        writes(&self.out, code).into_iter().filter(|variable| self.is_visible(*variable)).collect()
    }

    /// The table that holds what must outlast a change to the rows of a column's own.
    fn home(&self, column: ColumnId) -> TableId {
        let table = self.out.program.columns[column].table;
        self.twins.get(&table).filter(|_| self.is_state(Variable::Column(column))).map_or(table, |twin| twin.table)
    }

    /// Room for a copy of each variable, whose declarations are added to `code`.
    pub(super) fn reserve(&mut self, variables: &Variables, code: &mut Vec<Statement>) -> Copies {
        let reserve = |&variable: &Variable| {
            let copy = self.temporary("copy", variable);
            if let (Variable::Column(column), Variable::Column(copy)) = (variable, copy) {
                self.out.program.columns[copy].table = self.home(column);
            }
            code.push(self.declaration(copy));
            (variable, copy)
        };
        variables.iter().map(reserve).collect()
    }

    pub(super) fn save(&mut self, copies: &Copies) -> Vec<Statement> {
        copies.iter().map(|&(variable, copy)| self.transfer(variable, copy)).collect()
    }

    pub(super) fn restore(&mut self, copies: &Copies) -> Vec<Statement> {
        let mut code = Vec::new();
        for &(variable, copy) in copies.iter().rev() {
            match variable {
                Variable::Rows(table) => code.extend(self.restore_rows(table, copy, copies)),
                Variable::Column(column) if self.is_key(column) => {}
                _ => code.push(self.transfer(copy, variable)),
            }
        }
        code
    }

    fn is_key(&self, column: ColumnId) -> bool {
        let table = &self.out.program.tables[self.out.program.columns[column].table];
        table.key.is_some_and(|key| table.columns[key as usize] == column)
    }

    /// `to = from`. Two columns are of one table, or of a table and its twin.
    pub(super) fn transfer(&mut self, from: Variable, to: Variable) -> Statement {
        self.set(to, |this, row| this.value(from, row))
    }

    pub(super) fn clear(&mut self, variable: Variable) -> Statement {
        self.set(variable, |this, _| this.out.zero(type_of(&this.out, variable)))
    }

    /// Assigns all of a variable. The value of a column is given its row.
    pub(super) fn set(
        &mut self,
        variable: Variable,
        value: impl FnOnce(&mut Self, Option<ExpressionId>) -> ExpressionId,
    ) -> Statement {
        let (root, rows) = match variable {
            Variable::Local(local) => (PlaceRoot::Local(local), None),
            Variable::Global(global) => (PlaceRoot::Global(global), None),
            Variable::Column(column) => {
                (PlaceRoot::Own { column }, Some(self.out.row_of(self.out.program.columns[column].table)))
            }
            Variable::Rows(_) => unreachable!("rows are inserted and erased"),
        };
        let row = rows.map(|row| self.out.local(row));
        let value = value(self, row);
        let assignment = self.out.assign(root, value);
        match rows {
            Some(row) => self.out.row_loop(row, vec![assignment]),
            None => assignment,
        }
    }

    /// What a variable holds, in `row` if it is a column.
    pub(super) fn value(&mut self, variable: Variable, row: Option<ExpressionId>) -> ExpressionId {
        match variable {
            Variable::Local(local) => self.out.local(local),
            Variable::Global(global) => self.out.push(ExpressionKind::Global(global), type_of(&self.out, variable)),
            Variable::Column(column) => self.field_beside(row.expect("a column is read in a row"), column, 0),
            Variable::Rows(table) => self.count(table),
        }
    }
}
