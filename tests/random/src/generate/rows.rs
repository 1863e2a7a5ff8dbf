//! Statements over rows: column assignments, row loops, `insert` and `erase`.

use super::Generator;
use super::scope::{Row, Scope, Within};
use super::state::{Field, Table};
use super::types::Type;

impl Generator {
    fn table_to_write(&self) -> Option<usize> {
        if self.steps_stencils() && self.chance(85) { Some(0) } else { self.some_table(|_| true) }
    }

    /// The scope in which each row of `table` is current.
    pub(super) fn rows_of(&self, table: usize, scope: &Scope) -> Option<Scope> {
        Some(self.bound(self.repeated(scope, self.tables[table].capacity)?, table))
    }

    /// The scope of the body of a row loop whose row is called `name`.
    pub(super) fn row_scope(&self, table: usize, name: &str, scope: &Scope) -> Option<Scope> {
        self.sent.take();
        let within = Within::RowLoop(Some(Row { table, name: name.to_owned() }));
        Some(Scope { within, ..self.sealed(&self.rows_of(table, scope)?) }.with_row(table, name))
    }

    fn assignable_field(&self, table: usize) -> &Field {
        &self.tables[table].fields[self.any(self.tables[table].assignable()).expect("a table has more than its key")]
    }

    pub(super) fn assign_column(&self, scope: &Scope) -> Option<String> {
        let table = self.table_to_write()?;
        let inside = self.rows_of(table, scope)?;
        let Field { name, ty } = self.assignable_field(table);
        Some(self.assign(&format!("t{table}.{name}"), *ty, &inside))
    }

    pub(super) fn assign_one_row(&self, scope: &Scope) -> Option<String> {
        let table = self.some_table(|_| true)?;
        let (row, Field { name, ty }) = (self.name("v"), self.assignable_field(table));
        let found = format!("auto {row} = {};\n", self.expression(Type::Relation(table), scope, 2));
        let assignment = self.assign(&format!("{row}.{name}"), *ty, scope);
        Some(if self.dares() { found + &assignment } else { format!("{found}if ({row} != none) {{\n{assignment}}}\n") })
    }

    pub(super) fn row_loop(&self, scope: &Scope) -> Option<String> {
        let (table, name) = (self.table_to_write()?, self.name("r"));
        let inside = self.row_scope(table, &name, scope)?;
        let body = self.block(&inside, 1..=4);
        self.assigned.take();
        Some(format!("for ({name} in t{table}) {{\n{body}}}\n"))
    }

    /// The scope of a row loop's body, which can neither assign the locals around it nor leave their loops.
    fn sealed(&self, scope: &Scope) -> Scope {
        let mut inside = Scope { nesting: scope.nesting.max(1), in_loop: false, ..scope.clone() };
        inside.locals.iter_mut().for_each(|local| local.assignable = false);
        inside
    }

    pub(super) fn assign_own_field(&self, scope: &Scope) -> Option<String> {
        let Row { table, name: row } = scope.own_row()?;
        let allowed = |&field: &usize| !scope.in_loop || !self.is_readable((*table, field));
        let is_unsent = |&field: &usize| !self.sent.borrow().contains(&(*table, field));
        let field = self.any(self.tables[*table].assignable().filter(allowed).filter(is_unsent))?;
        let Field { name, ty } = &self.tables[*table].fields[field];
        let place = format!("{row}.{name}");
        let mut assignment = self.assign(&place, *ty, scope);
        if !self.steps_stencils() {
            assignment += &self.perhaps_witness(&place, *ty, scope);
        }
        self.assigned.borrow_mut().push((*table, field));
        Some(assignment)
    }

    /// A loop's next round follows its assignments, so one inside a row loop assigns only fields that are marked first.
    pub(super) fn foresee_assignment(&self, scope: &Scope) {
        if let Some(&Row { table, .. }) = scope.own_row().filter(|_| !scope.in_loop && self.chance(70)) {
            self.assigned.borrow_mut().extend(self.any(self.tables[table].assignable()).map(|field| (table, field)));
        }
    }

    /// Inserts or erases from a procedure.
    pub(super) fn change_rows(&self, scope: &Scope) -> Option<String> {
        let table = self.some_table(|table| table.changes)?;
        let Table { name, key, capacity, .. } = &self.tables[table];
        Some(match (self.number(0..=4), *key) {
            (0 | 1, _) => format!("erase({});\n", self.expression(Type::Relation(table), scope, 2)),
            (_, Some(key)) => {
                let key = self.expression(key, scope, 0);
                let insertion = self.insertion(table, &format!("key = {key}, "), scope);
                if self.dares() { insertion } else { format!("if ({name}[{key}] == none) {{\n{insertion}}}\n") }
            }
            (2, None) => self.insertion(table, "", scope),
            _ => {
                let (counter, most) = (self.name("i"), capacity / 4 + 3);
                let computed =
                    || format!("(hash({}, lusine.step) % {most}) - 1", self.expression(Type::Integer, scope, 1));
                let rows = if self.chance(50) { computed() } else { self.number(0..=most).to_string() };
                let inside = Scope { within: Within::RowLoop(None), ..self.sealed(&self.repeated(scope, most)?) };
                let mut inside = inside.with_local(&counter, Type::Integer, false);
                let first = self.statements(&mut inside, 0..=1);
                format!("for ({counter} in rows({rows})) {{\n{first}{}}}\n", self.insertion(table, "", &inside))
            }
        })
    }

    pub(super) fn change_rows_in_loop(&self, scope: &Scope) -> Option<String> {
        let Within::RowLoop(own) = &scope.within else { return None };
        let change = self.attempt(&[
            (1, &|| {
                own.as_ref().filter(|row| self.tables[row.table].changes).map(|row| format!("erase({});\n", row.name))
            }),
            (1, &|| Some(self.insertion(self.some_table(|table| table.changes && table.key.is_none())?, "", scope))),
        ])?;
        let condition = match own {
            Some(row) if self.chance(70) => {
                format!("(hash(index({}), lusine.step) % {}) == 0", row.name, self.number(2..=9))
            }
            _ => self.lively_condition(scope),
        };
        Some(format!("if ({condition}) {{\n{change}}}\n"))
    }

    fn insertion(&self, table: usize, key: &str, scope: &Scope) -> String {
        let table = &self.tables[table];
        let given = table.fields[table.assignable()].iter().filter(|_| self.chance(75));
        let fields: String =
            given.map(|field| format!("{} = {}, ", field.name, self.expression(field.ty, scope, 1))).collect();
        format!("insert({}, {{ {key}{fields}}});\n", table.name)
    }
}
