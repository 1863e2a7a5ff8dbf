//! Folds, with `by`, `within` and `where`.

use super::Generator;
use super::scope::{Local, Row, Scope};
use super::types::Type;

/// The rows that a fold ranges over.
pub struct Range {
    /// `by ...`, `within(...)` or nothing.
    pub clause: String,
    /// The scope of the fold's value, as yet without its row.
    pub scope: Scope,
}

/// A fold's function, the type that it folds, and its table.
#[derive(Clone, Copy)]
pub struct Folding {
    pub function: &'static str,
    pub folded: Type,
    pub table: usize,
}

impl Generator {
    pub(super) fn fold(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let table = if let Type::Relation(table) = ty { table } else { self.some_table(|_| true)? };
        let folding = self.folding(ty, table)?;
        let range = self.attempt(&[
            (2, &|| self.every_row(table, scope)),
            (2, &|| self.every_row(table, &Scope { runs: scope.runs.min(8), ..self.uniform(scope) })),
            (6, &|| self.group(table, scope)),
            (if scope.rows.is_empty() { 1 } else { 3 }, &|| self.vicinity(table, scope)),
        ])?;
        Some(self.fold_over(folding, range, depth, &|_| None))
    }

    pub(super) fn fold_of_range(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let (function, counter, most) =
            (self.fold_giving(ty)?, self.name("i"), self.one_of(&[1, 3, 4, 16, 17, 40, 300]));
        let computed = || format!("(mod({}, {most}) - 1)", self.expression(Type::Integer, scope, 1));
        let count = if self.chance(40) { computed() } else { most.to_string() };
        let mut inside = self.repeated(scope, most)?;
        inside.locals.push(Local { name: counter.clone(), ty: Type::Integer, assignable: false, uniform: false });
        let value = match function {
            "count" => String::new(),
            _ if ty.adds() => format!(": ({} + {})", self.expression(ty, &inside, depth), self.scattered(ty, &counter)),
            _ => format!(": {}", self.expression(ty, &inside, depth)),
        };
        let filter = self.chance(30).then(|| format!(" where {}", self.expression(Type::Bool, &inside, 1)));
        Some(format!("({function}({counter} in rows({count}){value}){})", filter.unwrap_or_default()))
    }

    /// A way to fold `table` into a value of type `ty`.
    pub(super) fn folding(&self, ty: Type, table: usize) -> Option<Folding> {
        let (function, folded) = match ty {
            Type::Relation(_) => {
                (self.one_of(&["argmin", "argmax"]), self.one_of(&[Type::Float, Type::Float, Type::Integer]))
            }
            _ => (self.fold_giving(ty)?, ty),
        };
        Some(Folding { function, folded, table })
    }

    /// `weight` may give an integer, from the scope of the fold's value, on which the result must then depend.
    pub(super) fn fold_over(
        &self,
        Folding { function, folded, table }: Folding,
        Range { clause, mut scope }: Range,
        depth: usize,
        weight: &dyn Fn(&Scope) -> Option<String>,
    ) -> String {
        let name = &self.tables[table].name;
        let must_name = scope.current.contains(&table);
        scope = self.bound(scope, table);
        let mut binding = String::new();
        if must_name || self.chance(30) {
            let row = self.name("r");
            binding = format!("{row} in {name}");
            scope = scope.with_row(table, &row);
        }
        let mut weight = weight(&scope);
        let in_struct = function == "sum" && folded == Type::Float && self.chance(15);
        let widens = !in_struct && !function.starts_with("arg") && self.widens(35);
        let value = match function {
            "count" if binding.is_empty() => name.clone(),
            "count" => binding,
            _ => {
                let value = self.of_innermost_row(folded, &scope, depth + 1);
                let value = match weight.take_if(|_| folded.adds() && self.chance(70)) {
                    Some(weight) if folded.element() == Type::Integer => format!("({value} * {weight})"),
                    Some(weight) => format!("({value} * (float(({weight} % 9)) + 0.3))"),
                    None => value,
                };
                let value = if widens { self.widened(value, folded) } else { value };
                let value = if in_struct { format!("(tally {{ total = {value} }})") } else { value };
                if binding.is_empty() { value } else { format!("{binding}: {value}") }
            }
        };
        let filter = match weight {
            Some(weight) => format!(" where (({weight} % 3) != 0)"),
            None if self.chance(35) => format!(" where {}", self.expression(Type::Bool, &scope, depth.max(1))),
            None => String::new(),
        };
        let fold = format!("({function}({value}){clause}{filter}){}", if in_struct { ".total" } else { "" });
        if widens { self.narrowed(fold, folded) } else { fold }
    }

    pub(super) fn fold_giving(&self, ty: Type) -> Option<&'static str> {
        Some(match ty {
            Type::Bool => self.one_of(&["any", "all"]),
            Type::Integer => self.one_of(&["sum", "sum", "count", "count", "min", "max"]),
            Type::Integers(_) => self.one_of(&["sum", "min", "max"]),
            Type::Float | Type::Floats(_) => self.one_of(&["sum", "sum", "sum", "sum", "mean", "min", "max"]),
            Type::Matrix(..) => "sum",
            _ => return None,
        })
    }

    pub(super) fn every_row(&self, table: usize, scope: &Scope) -> Option<Range> {
        Some(Range { clause: String::new(), scope: self.repeated(scope, self.tables[table].capacity)? })
    }

    fn group(&self, table: usize, scope: &Scope) -> Option<Range> {
        let target = self.group_target(scope)?;
        let inside = self.repeated(scope, self.tables[table].capacity.div_ceil(self.tables[target].capacity))?;
        Some(Range { clause: format!(" by {}", self.grouping(table, target, scope)), scope: inside })
    }

    fn group_target(&self, scope: &Scope) -> Option<usize> {
        self.any(self.bare_tables(scope).into_iter().filter(|&target| !self.tables[target].is_parameter))
    }

    /// A relation from the rows of `table` to those of `target`, over its columns and uniform values.
    fn grouping(&self, table: usize, target: usize, scope: &Scope) -> String {
        let scope = self.bound(self.uniform(scope), table);
        let row = &scope.rows[0];
        let own = |ty| self.of_innermost_row(ty, &scope, 1);
        let through = || {
            let middle = self.some_table(|table| !table.is_parameter)?;
            let middle = Row { table: middle, name: self.field_of(row, Type::Relation(middle), &scope)? };
            self.field_of(&middle, Type::Relation(target), &scope)
        };
        let by_position =
            || format!("row(t{target}, mod({}, {}))", own(Type::Integer), self.tables[target].capacity + 1);
        self.attempt(&[
            (12, &|| self.field_of(row, Type::Relation(target), &scope)),
            (3, &through),
            (2, &|| Some(self.scattered(Type::Relation(target), &format!("index({})", row.name)))),
            (1, &|| Some(by_position())),
            (3, &|| self.cell(target, &own)),
        ])
        .expect("a row can always be found by position")
    }

    fn vicinity(&self, table: usize, scope: &Scope) -> Option<Range> {
        let inside = self.repeated(scope, self.tables[table].capacity.div_ceil(12))?;
        let axes = self.one_of(&[1, 2, 2, 3, 3]);
        let point = Type::Floats(axes);
        let points = self.of_innermost_row(point, &self.bound(self.uniform(scope), table), self.number(0..=1));
        let float = || self.expression(Type::Float, &self.uniform(scope), 0);
        let radius = match self.number(0..=3) {
            _ if self.dares() => float(),
            0 => format!("(0.3 + (abs(tame({})) * 0.01))", float()),
            _ if self.tables[table].capacity > 100 => self.one_of(&["0.25", "0.3", "0.5"]).to_owned(),
            _ => self.one_of(&["0.7", "1.0", "2.0", "3.3", "50.0"]).to_owned(),
        };
        let centre = if scope.rows.is_empty() {
            self.expression(point, scope, 1)
        } else {
            self.of_innermost_row(point, scope, 1)
        };
        let centre = if self.widens(30) { self.widened(centre, point) } else { centre };
        let side = |_| format!("({radius} * {})", self.one_of(&["0.0", "2.0", "2.9", "3.0", "4.5", "7.0", "3000.0"]));
        let period = self.chance(35).then(|| format!(", period = vector({})", super::list(axes, side)));
        Some(Range {
            clause: format!(" within({points}, {centre}, {radius}{})", period.unwrap_or_default()),
            scope: inside,
        })
    }

    /// A call of the prelude's kernel that groups by a shape's relation.
    pub(super) fn average(&self, scope: &Scope) -> Option<String> {
        let (table, target) = (self.some_table(|table| !table.is_parameter)?, self.group_target(scope)?);
        let inside = self.repeated(scope, self.tables[table].capacity.div_ceil(self.tables[target].capacity))?;
        let amount = self.of_innermost_row(Type::Float, &self.bound_alone(&inside, table), 1);
        Some(format!("average({{ group = {}, amount = {amount} }})", self.grouping(table, target, scope)))
    }
}
