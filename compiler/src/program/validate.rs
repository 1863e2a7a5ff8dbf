//! Checks what the interpreter and lowering assume of a `Program`: locals and scratch columns are used only while they
//! live, rows belong to the right tables, widths agree, calls fit their functions, and only procedures write state.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::walk;
use super::{
    Access, Among, Call, ColumnId, ExpressionId, ExpressionKind, Function, Lifetime, LocalId, Place, PlaceRoot,
    Program, Rows, Statement, StatementKind, TableId, Type,
};
use crate::deep;

/// What a function takes from its caller beside its parameters.
#[derive(Default)]
struct Needs {
    wholes: usize,
    places: usize,
    /// The scratch columns that must be alive.
    columns: BTreeSet<ColumnId>,
}

/// What is wrong, if anything.
type Outcome = Result<(), &'static str>;

fn ensure(holds: bool, otherwise: &'static str) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Program {
    /// Says what is wrong with the program, if anything.
    pub fn validate(&self) -> Result<(), String> {
        let mut needs = Vec::new();
        for function in self.functions.values() {
            let locals = function.locals.handles().take(function.parameters as usize).collect();
            let (columns, taken, span) = (Vec::new(), Needs::default(), function.span);
            let mut validator = Validator {
                program: self,
                function,
                earlier: &needs,
                locals,
                columns,
                rows: None,
                loops: 0,
                taken,
                span,
            };
            let outcome = validator.block(&function.body);
            outcome.map_err(|problem| {
                format!("in `{}`, at {}: {problem}", function.name, self.sources.location(validator.span))
            })?;
            needs.push(validator.taken);
        }
        let entries = self.start.into_iter().chain(self.main).chain(self.tests.iter().map(|test| test.function));
        for entry in entries {
            let (function, Needs { wholes, places, columns }) = (&self.functions[entry], &needs[entry.0 as usize]);
            if function.parameters as usize + wholes + places + columns.len() > 0 {
                return Err(format!("`{}` needs something of a caller, but has none", function.name));
            }
        }
        Ok(())
    }
}

struct Validator<'a> {
    program: &'a Program,
    function: &'a Function,
    /// Those of the functions before this one, which are all that it may call.
    earlier: &'a [Needs],
    /// What is in scope.
    locals: BTreeSet<LocalId>,
    columns: Vec<ColumnId>,
    /// The row loop around here, and how many other loops are inside that.
    rows: Option<Rows>,
    loops: u32,
    taken: Needs,
    /// The statement that is being checked.
    span: Span,
}

impl Validator<'_> {
    fn block(&mut self, statements: &[Statement]) -> Outcome {
        let columns = self.columns.len();
        for statement in statements {
            self.span = statement.span;
            deep(|| self.statement(&statement.kind))?;
        }
        for statement in statements {
            if let StatementKind::Declare { local, .. } = statement.kind {
                self.locals.remove(&local);
            }
        }
        self.columns.truncate(columns);
        Ok(())
    }

    fn statement(&mut self, kind: &StatementKind) -> Outcome {
        let (program, in_procedure) = (self.program, self.function.result.is_none());
        let runs_once = ensure(in_procedure && self.rows.is_none(), "this stands in a kernel or a row loop");
        match kind {
            StatementKind::Declare { local, value } => {
                self.value_of(*value, self.function.locals[*local].ty)?;
                ensure(self.locals.insert(*local), "a local is declared twice")
            }
            StatementKind::Column(column) => {
                self.columns.push(*column);
                runs_once.and(ensure(program.columns[*column].lifetime == Lifetime::Scratch, "this column is state"))
            }
            StatementKind::Assign { place, operator, value } => {
                self.place(place)?;
                if operator.is_some() { self.value(*value) } else { self.value_of(*value, place.ty) }
            }
            StatementKind::If { branches, otherwise } => {
                branches
                    .iter()
                    .try_for_each(|(condition, body)| self.value_of(*condition, Type::Bool).and(self.block(body)))?;
                self.block(otherwise)
            }
            StatementKind::Loop { condition, body, next } => {
                self.value_of(*condition, Type::Bool)?;
                self.loops += 1;
                self.block(body)?;
                self.loops -= 1;
                self.block(next)
            }
            StatementKind::Rows { over, row, body } => {
                runs_once.and(self.range(*over, *row))?;
                let loops = std::mem::take(&mut self.loops);
                self.rows = Some(*over);
                self.with(*row, |this| this.block(body))?;
                (self.rows, self.loops) = (None, loops);
                Ok(())
            }
            StatementKind::Break => ensure(self.loops > 0, "`break` leaves no loop"),
            StatementKind::Continue => ensure(self.loops > 0 || self.rows.is_some(), "`continue` stands in no loop"),
            StatementKind::Return(value) => match (value, self.function.result) {
                (Some(value), Some(ty)) => self.value_of(*value, ty),
                (None, None) => runs_once,
                _ => Err("`return` does not fit the function's result"),
            },
            StatementKind::Assert { condition, .. } => self.value_of(*condition, Type::Bool),
            StatementKind::Call(call) => runs_once.and(self.call(call, None)),
            StatementKind::Evaluate(value) => self.value(*value),
            StatementKind::Step => runs_once,
            StatementKind::Insert { table, row } => {
                ensure(in_procedure, "a kernel inserts").and(self.resizes(*table))?;
                self.value_of(*row, Type::Struct(program.tables[*table].row))
            }
            StatementKind::Erase { table, relation } => {
                runs_once.and(self.resizes(*table)).and(self.row_of(*relation, *table))
            }
            StatementKind::EraseOwn => self.resizes(self.own_table().ok_or("this has no row of its own")?),
        }
    }

    fn own_table(&self) -> Option<TableId> {
        if let Some(Rows::Table(table)) = self.rows { Some(table) } else { None }
    }

    fn resizes(&self, table: TableId) -> Outcome {
        ensure(self.program.tables[table].lattice.is_none(), "a lattice gains or loses rows")?;
        let is_free = self.columns.iter().all(|column| self.program.columns[*column].table != table);
        ensure(is_free, "a table gains or loses rows under a scratch column")
    }

    fn place(&mut self, place: &Place) -> Outcome {
        let (program, runs_once) = (self.program, self.function.result.is_none() && self.rows.is_none());
        let root = match place.root {
            PlaceRoot::Local(local) => self.local(local).map(|()| Some(self.function.locals[local].ty))?,
            PlaceRoot::Global(global) => {
                ensure(runs_once, "a global is assigned by rows").map(|()| Some(program.globals[global].ty))?
            }
            PlaceRoot::Inout(position) => {
                self.taken.places = self.taken.places.max(position as usize + 1);
                ensure(runs_once, "an `inout` place is assigned by rows").map(|()| None)?
            }
            PlaceRoot::Own { column } => self.own(column).map(|()| Some(program.columns[column].ty))?,
            PlaceRoot::Field { relation, column } => {
                ensure(self.function.result.is_none(), "a kernel writes state")?;
                self.field(relation, column).map(|()| Some(program.columns[column].ty))?
            }
        };
        let mut end = program.width(place.ty);
        for &access in &place.path {
            end += self.access(access)?;
        }
        ensure(root.is_none_or(|root| end <= program.width(root)), "a place lies outside its root")
    }

    /// The most words that a step moves on by.
    fn access(&mut self, access: Access) -> Result<u32, &'static str> {
        match access {
            Access::Member { offset } => Ok(offset),
            Access::Element { index, count, stride } => {
                self.value_of(index, Type::Integer).map(|()| (count - 1) * stride)
            }
        }
    }

    fn local(&self, local: LocalId) -> Outcome {
        ensure(self.locals.contains(&local), "a local is out of scope")
    }

    fn with(&mut self, local: LocalId, inside: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        ensure(self.locals.insert(local), "a row is given twice").and_then(|()| inside(self))?;
        self.locals.remove(&local);
        Ok(())
    }

    fn column(&mut self, column: ColumnId) {
        if self.program.columns[column].lifetime == Lifetime::Scratch && !self.columns.contains(&column) {
            self.taken.columns.insert(column);
        }
    }

    fn own(&mut self, column: ColumnId) -> Outcome {
        self.column(column);
        ensure(self.own_table() == Some(self.program.columns[column].table), "a column is not of the row loop's table")
    }

    fn field(&mut self, row: ExpressionId, column: ColumnId) -> Outcome {
        self.column(column);
        self.row_of(row, self.program.columns[column].table)
    }

    fn row_of(&mut self, row: ExpressionId, table: TableId) -> Outcome {
        let ty = self.program.expressions[row].ty;
        ensure(ty == Type::Relation(table) || ty == Type::Row(table), "a row is of another table").and(self.value(row))
    }

    fn range(&mut self, over: Rows, row: LocalId) -> Outcome {
        let ty = match over {
            Rows::Table(table) => Type::Row(table),
            Rows::Range(count) => self.value_of(count, Type::Integer).map(|()| Type::Integer)?,
        };
        ensure(self.function.locals[row].ty == ty, "a row is not of what it ranges over")
    }

    fn call(&mut self, call: &Call, result: Option<Type>) -> Outcome {
        let needs = self.earlier.get(call.function.0 as usize).ok_or("a call may be recursive")?;
        let (program, function) = (self.program, &self.program.functions[call.function]);
        let width = |ty: Option<Type>| ty.map(|ty| program.width(ty));
        ensure(width(function.result) == width(result), "a call does not fit its function's result")?;
        let enough = call.wholes.len() >= needs.wholes && call.places.len() >= needs.places;
        ensure(
            enough && call.arguments.len() == function.parameters as usize,
            "a call has the wrong number of arguments",
        )?;
        for (argument, parameter) in call.arguments.iter().zip(function.locals.values()) {
            self.value_of(*argument, parameter.ty)?;
        }
        needs.columns.iter().for_each(|&column| self.column(column));
        call.wholes.iter().try_for_each(|whole| self.with(whole.row, |this| this.value(whole.value)))?;
        call.places.iter().try_for_each(|place| self.place(place))
    }

    fn value_of(&mut self, id: ExpressionId, ty: Type) -> Outcome {
        let program = self.program;
        ensure(program.width(program.expressions[id].ty) == program.width(ty), "a value has the wrong width")?;
        self.value(id)
    }

    fn value(&mut self, id: ExpressionId) -> Outcome {
        deep(|| self.operation(id))
    }

    fn operation(&mut self, id: ExpressionId) -> Outcome {
        use ExpressionKind as Kind;
        let (program, expression) = (self.program, &self.program.expressions[id]);
        let width = |id: &ExpressionId| program.width(program.expressions[*id].ty);
        let is_wide = |words: u32| ensure(words == width(&id), "an expression has the wrong width");
        match expression.kind {
            Kind::Constant(ref words) => is_wide(words.len() as u32)?,
            Kind::Compose(ref parts) => is_wide(parts.iter().map(width).sum())?,
            Kind::Local(local) => self.local(local).and(is_wide(program.width(self.function.locals[local].ty)))?,
            Kind::Global(global) => is_wide(program.width(program.globals[global].ty))?,
            Kind::Inout(position) => self.taken.places = self.taken.places.max(position as usize + 1),
            Kind::Own { column } => self.own(column).and(is_wide(program.width(program.columns[column].ty)))?,
            Kind::Whole { parameter, row } => {
                self.taken.wholes = self.taken.wholes.max(parameter as usize + 1);
                self.local(row)?;
            }
            Kind::Field { of, column } => {
                return self.field(of, column).and(is_wide(program.width(program.columns[column].ty)));
            }
            Kind::Part { of, access } => {
                ensure(self.access(access)? + width(&id) <= width(&of), "a part lies outside its value")?;
                return self.value(of);
            }
            Kind::At { from, offset, row, value } => {
                self.local(from).and(self.value_of(offset, self.function.locals[row].ty))?;
                return self.with(row, |this| this.value_of(value, expression.ty));
            }
            Kind::AtRow { place: outside, row, value } | Kind::Sample { point: outside, row, value } => {
                return self.value(outside).and(self.with(row, |this| this.value_of(value, expression.ty)));
            }
            Kind::Call(ref call) => return self.call(call, Some(expression.ty)),
            Kind::Fold(ref fold) => {
                self.range(fold.over, fold.row)?;
                let key = match fold.among {
                    Among::All => None,
                    Among::By { relation, target } => self.local(target).map(|()| Some(relation))?,
                    Among::Within { points, centre, radius, period } => {
                        [centre, radius].into_iter().chain(period).try_for_each(|outside| self.value(outside))?;
                        Some(points)
                    }
                };
                let mut inside = [key, fold.value, fold.condition].into_iter().flatten();
                return self.with(fold.row, |this| inside.try_for_each(|part| this.value(part)));
            }
            // The rest give no row and name nothing, so only their operands matter.
            _ => {}
        }
        let mut operands = Vec::new();
        walk::add_operands(&expression.kind, &mut operands);
        operands.into_iter().try_for_each(|operand| self.value(operand))
    }
}
