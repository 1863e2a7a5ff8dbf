//! `Program` as text, for people and for snapshots. The library's elementary functions are left out.
//!
//! A local or a scratch column is written with its number, `x%3` or `kept#7`, since copies share their names.

use std::fmt::{Display, Formatter, Result};

use super::walk;
use super::{
    Access, Among, Binary, Call, ColumnId, ExpressionId, ExpressionKind, Fold, Function, FunctionId, Lifetime, LocalId,
    Place, PlaceRoot, Precision, Program, Rows, Statement, StatementKind, Type,
};
use crate::deep;

impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> Result {
        for global in self.globals.values() {
            writeln!(out, "global {}: {}", global.name, self.type_name(global.ty))?;
        }
        for (id, table) in self.tables.all().iter() {
            let local = if self.tables.is_local(id) { "local " } else { "" };
            match &table.lattice {
                Some(lattice) => {
                    let axes = list(&lattice.axes, |axis| format!("{} {:?}", axis.size, axis.sides).to_lowercase());
                    writeln!(out, "{local}lattice {}: {axes}", table.name)?;
                }
                None => writeln!(out, "table {}: {} of {} rows", table.name, table.rows, table.capacity)?,
            }
            for (column, declared) in self.columns.iter().filter(|(_, column)| column.table == id) {
                writeln!(out, "  column {}: {}", self.column_name(column), self.type_name(declared.ty))?;
            }
        }
        let entries = self.start.into_iter().chain(self.main).chain(self.tests.iter().map(|test| test.function));
        for id in walk::reached_functions(self, entries) {
            Printer { program: self, function: &self.functions[id], out }.function(id)?;
        }
        Ok(())
    }
}

fn list<T>(items: impl IntoIterator<Item = T>, show: impl FnMut(T) -> String) -> String {
    items.into_iter().map(show).collect::<Vec<_>>().join(", ")
}

impl Program {
    fn type_name(&self, ty: Type) -> String {
        match ty {
            Type::Bool => "bool".to_owned(),
            Type::Integer => "integer".to_owned(),
            Type::Float(_) => "float".to_owned(),
            Type::Double(_) => "double".to_owned(),
            Type::Text => "text".to_owned(),
            Type::Enum(id) => self.enums[id].name.clone(),
            Type::Relation(table) => format!("relation<{}>", self.tables[table].name),
            Type::Row(table) => format!("row<{}>", self.tables[table].name),
            Type::Vector(number, length) => format!("vector<{}, {length}>", self.type_name(number.into())),
            Type::List(element, length) => format!("vector<{}, {length}>", self.type_name(self.elements[element])),
            Type::Matrix { precision, rows, columns, .. } => format!("matrix<{}, {rows}, {columns}>", precision.name()),
            Type::Struct(id) => format!("struct {}", self.structs[id].name).trim_end().to_owned(),
        }
    }

    fn column_name(&self, id: ColumnId) -> String {
        let column = &self.columns[id];
        match column.lifetime {
            Lifetime::State { .. } => column.name.clone(),
            Lifetime::Scratch => format!("{}#{}", column.name, id.0),
        }
    }

    fn function_name(&self, id: FunctionId) -> String {
        format!("{}@{}", self.functions[id].name, id.0)
    }
}

struct Printer<'a, 'f> {
    program: &'a Program,
    function: &'a Function,
    out: &'a mut Formatter<'f>,
}

impl Printer<'_, '_> {
    fn function(&mut self, id: FunctionId) -> Result {
        let Self { program, function, .. } = *self;
        let parameters = list(function.locals.handles().take(function.parameters as usize), |local| self.typed(local));
        let result = function.result.map_or("void".to_owned(), |ty| program.type_name(ty));
        writeln!(self.out, "\n{result} {}({parameters}):", program.function_name(id))?;
        self.block(&function.body, 1)
    }

    fn block(&mut self, statements: &[Statement], depth: usize) -> Result {
        for statement in statements {
            for (line, inside) in self.statement(&statement.kind) {
                writeln!(self.out, "{:1$}{line}", "", 2 * depth.min(40))?;
                deep(|| self.block(inside, depth + 1))?;
            }
        }
        Ok(())
    }

    /// The lines of a statement, each with the block that follows it.
    fn statement<'s>(&self, kind: &'s StatementKind) -> Vec<(String, &'s [Statement])> {
        let program = self.program;
        let line = match kind {
            StatementKind::If { branches, otherwise } => {
                let words = std::iter::once("if").chain(std::iter::repeat("else if"));
                let arm = |((condition, body), word): (&'s (_, Vec<_>), _)| {
                    (format!("{word} {}:", self.value(*condition)), &body[..])
                };
                let last = (if branches.is_empty() { "block:" } else { "else:" }.to_owned(), &otherwise[..]);
                return branches
                    .iter()
                    .zip(words)
                    .map(arm)
                    .chain(Some(last).filter(|_| !otherwise.is_empty()))
                    .collect();
            }
            StatementKind::Loop { condition, body, next } => {
                let next = Some(("then:".to_owned(), &next[..])).filter(|_| !next.is_empty());
                return [(format!("while {}:", self.value(*condition)), &body[..])].into_iter().chain(next).collect();
            }
            StatementKind::Rows { over, row, body } => return vec![(format!("for {}:", self.rows(*row, *over)), body)],
            StatementKind::Declare { local, value } => format!("{} = {}", self.typed(*local), self.value(*value)),
            StatementKind::Column(column) => format!("column {}", program.column_name(*column)),
            StatementKind::Assign { place, operator, value } => {
                format!("{} {}= {}", self.place(place), operator.map_or("", Binary::symbol), self.value(*value))
            }
            StatementKind::Break => "break".to_owned(),
            StatementKind::Continue => "continue".to_owned(),
            StatementKind::Return(None) => "return".to_owned(),
            StatementKind::Return(Some(value)) => format!("return {}", self.value(*value)),
            StatementKind::Assert { condition, .. } => format!("assert {}", self.value(*condition)),
            StatementKind::Call(call) => self.call(call),
            StatementKind::Evaluate(value) => self.value(*value),
            StatementKind::Step => "step".to_owned(),
            StatementKind::Insert { table, row } => {
                format!("insert {} {}", program.tables[*table].name, self.value(*row))
            }
            StatementKind::Erase { relation, .. } => format!("erase {}", self.value(*relation)),
            StatementKind::EraseOwn => "erase own".to_owned(),
        };
        vec![(line, &[])]
    }

    fn local(&self, local: LocalId) -> String {
        format!("{}%{}", self.function.locals[local].name, local.0)
    }

    fn typed(&self, local: LocalId) -> String {
        format!("{} {}", self.program.type_name(self.function.locals[local].ty), self.local(local))
    }

    fn rows(&self, row: LocalId, over: Rows) -> String {
        match over {
            Rows::Table(table) => format!("{} in {}", self.local(row), self.program.tables[table].name),
            Rows::Range(count) => format!("{} in rows({})", self.local(row), self.value(count)),
        }
    }

    fn place(&self, place: &Place) -> String {
        let program = self.program;
        let root = match place.root {
            PlaceRoot::Local(local) => self.local(local),
            PlaceRoot::Global(global) => program.globals[global].name.clone(),
            PlaceRoot::Inout(position) => format!("inout {position}"),
            PlaceRoot::Own { column } => format!("{}[own]", program.column_name(column)),
            PlaceRoot::Field { relation, column } => {
                format!("{}[{}]", program.column_name(column), self.value(relation))
            }
        };
        place.path.iter().fold(root, |text, access| text + &self.access(*access))
    }

    fn access(&self, access: Access) -> String {
        match access {
            Access::Member { offset } => format!(".{offset}"),
            Access::Element { index, .. } => format!("[{}]", self.value(index)),
        }
    }

    fn call(&self, call: &Call) -> String {
        let values = call.arguments.iter().map(|argument| self.value(*argument));
        let wholes =
            call.wholes.iter().map(|whole| format!("{} => {}", self.local(whole.row), self.value(whole.value)));
        let places = call.places.iter().map(|place| format!("&{}", self.place(place)));
        format!(
            "{}({})",
            self.program.function_name(call.function),
            list(values.chain(wholes).chain(places), |text| text)
        )
    }

    fn value(&self, id: ExpressionId) -> String {
        use ExpressionKind as Kind;
        let (program, expression) = (self.program, &self.program.expressions[id]);
        let value = |id: &ExpressionId| deep(|| self.value(*id));
        let table = |table: &super::TableId| &program.tables[*table].name;
        match &expression.kind {
            Kind::Constant(words) => self.constant(words, expression.ty),
            Kind::Local(local) => self.local(*local),
            Kind::Global(global) => program.globals[*global].name.clone(),
            Kind::Inout(position) => format!("inout {position}"),
            Kind::Step => "lusine.step".to_owned(),
            Kind::Compose(parts) => format!("{{ {} }}", list(parts, value)),
            Kind::Part { of, access } => value(of) + &self.access(*access),
            Kind::Field { of, column } => format!("{}[{}]", program.column_name(*column), value(of)),
            Kind::Own { column } => format!("{}[own]", program.column_name(*column)),
            Kind::Relation(row) => format!("relation({})", value(row)),
            Kind::RowAt { table: of, position } => format!("row({}, {})", table(of), value(position)),
            Kind::Lookup { table: of, key: by } | Kind::Cell { table: of, coordinates: by } => {
                format!("{}[{}]", table(of), value(by))
            }
            Kind::CellAt { table: of, point } => format!("cell({}, {})", table(of), value(point)),
            Kind::Coordinates(row) => format!("coordinates({})", value(row)),
            Kind::Position(row) => format!("position({})", value(row)),
            Kind::At { from, offset, row, value: inside } => {
                format!("at({} = {} + {}: {})", self.local(*row), self.local(*from), value(offset), value(inside))
            }
            Kind::AtRow { place, row, value: inside } => {
                format!("at({} = {}: {})", self.local(*row), value(place), value(inside))
            }
            Kind::Sample { point, row, value: inside } => {
                format!("sample({} around {}: {})", self.local(*row), value(point), value(inside))
            }
            Kind::Derivative { of, by } => format!("derivative({}, {})", value(of), value(by)),
            Kind::Compared { found, .. } => value(found),
            Kind::Change(of) => format!("derivative({})", value(of)),
            Kind::Fold(fold) => deep(|| self.fold(fold)),
            Kind::Call(call) => deep(|| self.call(call)),
            Kind::Whole { parameter, row } => format!("whole {parameter}[{}]", self.local(*row)),
            Kind::Unary(operator, operand) => format!("{}({})", word(operator), value(operand)),
            Kind::Binary(operator, left, right) => format!("({} {} {})", value(left), operator.symbol(), value(right)),
            Kind::And(left, right) => format!("({} && {})", value(left), value(right)),
            Kind::Or(left, right) => format!("({} || {})", value(left), value(right)),
            Kind::Choose { condition, then, otherwise } => {
                format!("({} ? {} : {})", value(condition), value(then), value(otherwise))
            }
            Kind::BuiltIn(super::BuiltIn::Elementary(function), arguments) => {
                format!("{}({})", word(function), list(arguments, value))
            }
            Kind::BuiltIn(function, arguments) => format!("{}({})", word(function), list(arguments, value)),
        }
    }

    fn constant(&self, words: &[u32], ty: Type) -> String {
        let leaves = self.program.leaves(ty);
        let text = list(&leaves, |leaf| match (leaf.ty, leaf.of(words)) {
            (Type::Float(_), words) => format!("{:?}", f32::from_bits(words[0])),
            (Type::Double(_), words) => format!("{:?}d", Precision::Double.value(words)),
            (Type::Bool, words) => (words[0] != 0).to_string(),
            (_, words) => (words[0] as i32).to_string(),
        });
        if leaves.len() == 1 { text } else { format!("{{ {text} }}") }
    }

    fn fold(&self, fold: &Fold) -> String {
        let value = fold.value.map_or(String::new(), |value| format!(": {}", self.value(value)));
        let among = match fold.among {
            Among::All => String::new(),
            Among::By { relation, target } => format!(" by {} == {}", self.value(relation), self.local(target)),
            Among::Within { points, centre, radius, period } => {
                format!(
                    " within({})",
                    list([points, centre, radius].into_iter().chain(period), |part| self.value(part))
                )
            }
        };
        let condition = fold.condition.map_or(String::new(), |condition| format!(" where {}", self.value(condition)));
        format!("{}({}{value}{among}{condition})", word(fold.kind), self.rows(fold.row, fold.over))
    }
}

/// The name of a variant, in lower case.
fn word(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
