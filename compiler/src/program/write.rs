//! Adds code to a checked program.

use lusine_syntax::Span;

use super::{
    Access, Binary, ColumnId, Expression, ExpressionId, ExpressionKind, Local, LocalId, Place, PlaceRoot, Program,
    Rows, Statement, StatementKind, TableId, Type,
};
use crate::arena::Arena;

/// Makes expressions and statements for one function.
pub(crate) struct Writer<'p> {
    pub program: &'p mut Program,
    pub locals: &'p mut Arena<LocalId, Local>,
    /// Given to all that is made.
    pub span: Span,
}

impl Writer<'_> {
    pub fn push(&mut self, kind: ExpressionKind, ty: Type) -> ExpressionId {
        self.program.expressions.push(Expression { kind, ty, span: self.span })
    }

    pub fn type_of(&self, value: ExpressionId) -> Type {
        self.program.expressions[value].ty
    }

    pub fn zero(&mut self, ty: Type) -> ExpressionId {
        self.push(ExpressionKind::Constant(vec![0; self.program.width(ty) as usize]), ty)
    }

    pub fn integer(&mut self, value: i32) -> ExpressionId {
        self.push(ExpressionKind::Constant(vec![value as u32]), Type::Integer)
    }

    pub fn local(&mut self, local: LocalId) -> ExpressionId {
        self.push(ExpressionKind::Local(local), self.locals[local].ty)
    }

    /// The result has the type of `left`, unless this is a comparison.
    pub fn binary(&mut self, left: ExpressionId, operator: Binary, right: ExpressionId) -> ExpressionId {
        use Binary::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        let compares = matches!(operator, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual);
        self.push(ExpressionKind::Binary(operator, left, right), if compares { Type::Bool } else { self.type_of(left) })
    }

    /// `local operator constant`, of integers.
    pub fn with_constant(&mut self, local: LocalId, operator: Binary, constant: i32) -> ExpressionId {
        let (left, right) = (self.local(local), self.integer(constant));
        self.binary(left, operator, right)
    }

    pub fn field(&mut self, of: ExpressionId, column: ColumnId) -> ExpressionId {
        self.push(ExpressionKind::Field { of, column }, self.program.columns[column].ty)
    }

    /// The value of type `ty` that starts at word `offset` of another.
    pub fn part(&mut self, of: ExpressionId, offset: u32, ty: Type) -> ExpressionId {
        if self.type_of(of) == ty {
            return of;
        }
        self.push(ExpressionKind::Part { of, access: Access::Member { offset } }, ty)
    }

    /// What a place holds. Its relation and its indexes are evaluated again.
    pub fn read(&mut self, place: &Place, root: Type) -> ExpressionId {
        let mut value = match place.root {
            PlaceRoot::Local(local) => self.push(ExpressionKind::Local(local), root),
            PlaceRoot::Global(global) => self.push(ExpressionKind::Global(global), root),
            PlaceRoot::Inout(position) => self.push(ExpressionKind::Inout(position), root),
            PlaceRoot::Own { column } => self.push(ExpressionKind::Own { column }, root),
            PlaceRoot::Field { relation, column } => self.field(relation, column),
        };
        let mut start = 0;
        for &access in &place.path {
            match access {
                Access::Member { offset } => start += offset,
                // One number may have been given as a vector of one.
                Access::Element { count: 1, .. } => {}
                Access::Element { count, stride, .. } => {
                    let (list, element) = self.list_at(self.type_of(value), start, (count, stride));
                    let of = self.part(value, std::mem::take(&mut start), list);
                    value = self.push(ExpressionKind::Part { of, access }, element);
                }
            }
        }
        self.part(value, start, place.ty)
    }

    /// The list of this length and stride that starts at word `offset` of `ty`, and the type of its elements.
    fn list_at(&self, mut ty: Type, mut offset: u32, shape: (u32, u32)) -> (Type, Type) {
        loop {
            (ty, offset) = match (self.program.element_of(ty), ty) {
                (Some((element, count)), _) if (count, self.program.width(element)) == shape => return (ty, element),
                (Some((element, _)), _) => (element, offset % self.program.width(element)),
                (None, Type::Struct(id)) => {
                    let field = self.program.structs[id].fields.iter().rfind(|field| field.offset <= offset);
                    field.map(|field| (field.ty, offset - field.offset)).expect("a place lies inside its root")
                }
                (None, _) => unreachable!("only a list takes an index"),
            };
        }
    }

    pub fn statement(&self, kind: StatementKind) -> Statement {
        Statement { kind, span: self.span }
    }

    /// A new local that starts as `value`, whose declaration is added to `block`.
    pub fn declare(&mut self, name: &str, value: ExpressionId, block: &mut Vec<Statement>) -> LocalId {
        let local = self.locals.push(Local { name: name.to_owned(), ty: self.type_of(value) });
        block.push(self.statement(StatementKind::Declare { local, value }));
        local
    }

    pub fn counter(&mut self, name: &str, first: i32, block: &mut Vec<Statement>) -> LocalId {
        let value = self.integer(first);
        self.declare(name, value, block)
    }

    /// Assigns the whole of `root`, which is as wide as `value`.
    pub fn assign(&self, root: PlaceRoot, value: ExpressionId) -> Statement {
        let place = Place { root, path: Vec::new(), ty: self.type_of(value), span: self.span };
        self.statement(StatementKind::Assign { place, operator: None, value })
    }

    pub fn set(&mut self, local: LocalId, constant: i32) -> Statement {
        let value = self.integer(constant);
        self.assign(PlaceRoot::Local(local), value)
    }

    pub fn increment(&mut self, local: LocalId, by: i32) -> Statement {
        let place = Place { root: PlaceRoot::Local(local), path: Vec::new(), ty: Type::Integer, span: self.span };
        let value = self.integer(by);
        self.statement(StatementKind::Assign { place, operator: Some(Binary::Add), value })
    }

    pub fn block(&self, otherwise: Vec<Statement>) -> Statement {
        self.statement(StatementKind::If { branches: Vec::new(), otherwise })
    }

    pub fn when(&self, condition: ExpressionId, then: Vec<Statement>) -> Statement {
        self.statement(StatementKind::If { branches: vec![(condition, then)], otherwise: Vec::new() })
    }

    pub fn repeat(&self, condition: ExpressionId, body: Vec<Statement>) -> Statement {
        self.statement(StatementKind::Loop { condition, body, next: Vec::new() })
    }

    /// A new local, for a current row.
    pub fn row_of(&mut self, table: TableId) -> LocalId {
        self.locals.push(Local { name: self.program.tables[table].name.clone(), ty: Type::Row(table) })
    }

    pub fn row_loop(&self, row: LocalId, body: Vec<Statement>) -> Statement {
        let Type::Row(table) = self.locals[row].ty else { unreachable!("a row loop is over the table of its row") };
        self.statement(StatementKind::Rows { over: Rows::Table(table), row, body })
    }

    /// Assigns a column, with a value that is made from the row.
    pub fn fill(&mut self, column: ColumnId, value: impl FnOnce(&mut Self, ExpressionId) -> ExpressionId) -> Statement {
        let row = self.row_of(self.program.columns[column].table);
        let current = self.local(row);
        let value = value(self, current);
        self.row_loop(row, vec![self.assign(PlaceRoot::Own { column }, value)])
    }
}
