//! Expressions of any type: names, conditions, relations and rows.

use super::Generator;
use super::scope::{Row, Scope};
use super::state::{KEY_STRIDE, keys};
use super::types::Type;

impl Generator {
    /// An expression of a type, with at most `depth` levels of operations.
    pub(super) fn expression(&self, ty: Type, scope: &Scope, depth: usize) -> String {
        self.spend(scope, 1);
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, scope) };
        let inner = |ty| self.expression(ty, scope, depth);
        // Stencils are tiled only while they reach no further than their neighbours.
        let far = usize::from(self.strays(if scope.rows.is_empty() { 100 } else { 5 }));
        self.attempt(&[
            (3, &|| Some(self.leaf(ty, scope))),
            (12, &|| self.operation(ty, scope, depth)),
            (2, &|| Some(format!("({} ? {} : {})", inner(Type::Bool), inner(ty), inner(ty)))),
            (2, &|| self.assemble(ty, &|part| self.expression(part, scope, depth / 2))),
            (3 * far, &|| self.through_relation(ty, scope, depth)),
            (6 * far, &|| self.fold(ty, scope, depth)),
            (1, &|| self.fold_of_range(ty, scope, depth)),
            (3 * far, &|| self.call(ty, scope, depth)),
            (4, &|| self.neighbour(ty, scope, depth)),
            (far, &|| self.sample(ty, scope, depth)),
            (1, &|| self.element(ty, scope, depth)),
        ])
        .expect("a leaf is always possible")
    }

    fn operation(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        match ty {
            Type::Bool => Some(self.condition(scope, depth)),
            Type::Integer | Type::Integers(_) => self.integer_operation(ty, scope, depth),
            Type::Float | Type::Floats(_) => self.float_operation(ty, scope, depth),
            Type::Matrix(rows, columns) => self.matrix_operation(rows, columns, scope, depth),
            Type::Relation(table) => self.look_up(table, scope, depth),
            Type::Text | Type::Enum | Type::Struct | Type::Points | Type::Relations(_) => None,
        }
    }

    fn leaf(&self, ty: Type, scope: &Scope) -> String {
        let locals = || scope.locals.iter().filter_map(|local| self.viewed_as(&local.name, local.ty, ty));
        let globals = || self.globals.iter().filter_map(|global| self.viewed_as(&global.name, global.ty, ty));
        let some_row = || self.any(&scope.rows);
        let found = self.attempt(&[
            (6, &|| self.any(locals())),
            (3, &|| self.any(globals())),
            (6, &|| self.field_of(scope.rows.last()?, ty, scope)),
            (6, &|| self.field_of(some_row()?, ty, scope)),
            (2, &|| self.fact_of(some_row()?, ty)),
            (1, &|| (ty == Type::Integer).then(|| "lusine.step".to_owned())),
            (3, &|| (!matches!(ty, Type::Bool | Type::Floats(_))).then(|| self.literal(ty))),
            (1, &|| self.assemble(ty, &|part| self.leaf(part, scope))),
        ]);
        found.unwrap_or_else(|| self.condition(scope, 0))
    }

    /// What a row has besides its fields.
    fn fact_of(&self, row: &Row, ty: Type) -> Option<String> {
        let (name, axes) = (&row.name, self.tables[row.table].axes);
        match ty {
            Type::Relation(table) => (table == row.table).then(|| name.clone()),
            Type::Integer if axes == 0 || self.chance(50) => Some(format!("index({name})")),
            _ if axes == 0 => None,
            _ if ty.element() == Type::Integer => {
                self.viewed_as(&format!("coordinates({name})"), Type::Integers(axes), ty)
            }
            _ => self.viewed_as(&format!("(position({name}) / (1 m))"), Type::Floats(axes), ty),
        }
    }

    /// A value that surely uses the innermost row, so that a fold or `at` can tell its table from it.
    pub(super) fn of_innermost_row(&self, ty: Type, scope: &Scope, depth: usize) -> String {
        let row = scope.rows.last().expect("the caller has just bound a row");
        let own = self.drawn_from(row, ty, scope);
        let other = || self.expression(ty, scope, depth.saturating_sub(1));
        match ty {
            _ if depth == 0 || self.chance(30) => own,
            Type::Bool => format!("({own} {} {})", self.one_of(&["&&", "||", "!="]), other()),
            Type::Float | Type::Floats(_) => format!("({own} {} {})", self.one_of(&["+", "-", "*"]), other()),
            _ if ty.adds() => format!("({} + {own})", other()),
            _ => format!("({} ? {own} : {})", self.expression(Type::Bool, scope, depth - 1), other()),
        }
    }

    /// A field of a row; or a value made from its fields, so that it changes as they do; or one made from its position.
    fn drawn_from(&self, row: &Row, ty: Type, scope: &Scope) -> String {
        self.spend(scope, 2);
        let float = || self.field_of(row, Type::Float, scope);
        let made = || match ty {
            _ if self.chance(25) => None,
            Type::Bool => Some(format!("({} > {})", float()?, self.literal(Type::Float))),
            Type::Integer => Some(format!("integer(({} * 3.0))", float()?)),
            Type::Float => Some(format!("float({})", self.field_of(row, Type::Integer, scope)?)),
            _ => self.assemble(ty, &|part| self.drawn_from(row, part, scope)),
        };
        let by_position = || self.scattered(ty, &format!("index({})", row.name));
        self.field_of(row, ty, scope).or_else(made).unwrap_or_else(by_position)
    }

    fn condition(&self, scope: &Scope, depth: usize) -> String {
        let inner = |ty| self.expression(ty, scope, depth);
        let pair = |ty, operators: &[&str]| format!("({} {} {})", inner(ty), self.one_of(operators), inner(ty));
        match self.number(0..=if depth == 0 { 8 } else { 15 }) {
            0..=4 => pair(Type::Float, &["<", "<=", ">", ">="]),
            5..=6 => pair(Type::Integer, &["<", "<=", ">", ">=", "==", "!="]),
            7..=8 => format!("(({} & {}) == 0)", inner(Type::Integer), self.number(1..=3)),
            9..=11 => pair(Type::Bool, &["&&", "||"]),
            12..=13 => pair(self.some_type(self.state_tables()), &["==", "!="]),
            14 => format!("(!{})", inner(Type::Bool)),
            _ => format!("{}({})", self.one_of(&["is_nan", "is_finite"]), inner(Type::Float)),
        }
    }

    /// An element at a position that is computed.
    fn element(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let length = self.number(2..=4);
        let position = || self.position_below(length, scope);
        Some(match ty {
            Type::Float if self.chance(25) => {
                format!("{}[{}][{}]", self.expression(Type::Matrix(length, length), scope, 0), position(), position())
            }
            Type::Float => format!("{}[{}]", self.expression(Type::Floats(length), scope, depth), position()),
            Type::Floats(2) => {
                format!("{}[{}]", self.expression(Type::Points, scope, depth), self.position_below(3, scope))
            }
            Type::Relation(table) => {
                format!("{}[{}]", self.expression(Type::Relations(table), scope, depth), self.position_below(2, scope))
            }
            Type::Integer => format!("{}[{}]", self.expression(Type::Integers(length), scope, depth), position()),
            _ => return None,
        })
    }

    pub(super) fn position_below(&self, length: usize, scope: &Scope) -> String {
        let integer = self.leaf(Type::Integer, scope);
        if self.dares() {
            format!("mod(({integer} + lusine.step), {})", length + 1)
        } else {
            format!("mod({integer}, {length})")
        }
    }

    fn look_up(&self, table: usize, scope: &Scope, depth: usize) -> Option<String> {
        let (name, capacity) = (&self.tables[table].name, self.tables[table].capacity);
        let inner = |ty| self.expression(ty, scope, depth);
        self.attempt(&[
            (3, &|| Some(format!("row({name}, mod({}, {}))", inner(Type::Integer), capacity + 1))),
            (1, &|| Some(format!("row({name}, {})", inner(Type::Integer)))),
            (1, &|| Some(format!("({} ? none : {})", inner(Type::Bool), inner(Type::Relation(table))))),
            (3, &|| Some(format!("{name}[{}]", self.one_of(&keys(self.tables[table].key?))))),
            (3, &|| Some(format!("{name}[{}]", inner(self.tables[table].key?)))),
            (6, &|| {
                let strided = || format!("{name}[(mod({}, {}) * {KEY_STRIDE})]", inner(Type::Integer), capacity + 1);
                (self.tables[table].key? == Type::Integer).then(strided)
            }),
            (6, &|| self.cell(table, &inner)),
        ])
    }

    fn through_relation(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let table = self.some_table(|table| !table.is_parameter)?;
        let row = Row { table, name: self.expression(Type::Relation(table), scope, depth.min(1)) };
        let value = self.attempt(&[(5, &|| self.field_of(&row, ty, scope)), (1, &|| self.fact_of(&row, ty))])?;
        Some(if self.dares() {
            value
        } else {
            format!("(({} != none) ? {value} : {})", row.name, self.leaf(ty, scope))
        })
    }
}
