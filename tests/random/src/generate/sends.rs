//! Sending to other rows, by a relation or at offsets from one cell.

use super::scope::{Scope, Within};
use super::state::{Field, Table};
use super::types::Type;
use super::{Generator, list};

impl Generator {
    pub(super) fn send(&self, scope: &Scope) -> Option<String> {
        let table = self.some_table(|_| matches!(scope.within, Within::RowLoop(_)))?;
        if self.chance(40) {
            return self.send_around(table, scope);
        }
        self.send_to(table, &self.expression(Type::Relation(table), scope, 2), scope)
    }

    /// A loop that sends to a few cells, or positions, beside one.
    fn send_around(&self, table: usize, scope: &Scope) -> Option<String> {
        let Table { name, axes, capacity, .. } = &self.tables[table];
        let (home, counter, rounds) = (self.name("v"), self.name("i"), self.one_of(&[2, 3, 4, 9]));
        let inside = self.repeated(scope, rounds)?.with_local(&counter, Type::Integer, false);
        let ty = if *axes == 0 { Type::Integer } else { Type::Integers(*axes) };
        let place = match scope.own_row() {
            Some(row) if self.chance(70) => self.scattered(ty, &format!("index({})", row.name)),
            _ => self.expression(ty, scope, 1),
        };
        let place = if self.chance(50) { format!("(mod({place}, {}))", (*capacity).min(4)) } else { place };
        let target = match axes {
            0 => format!("row({name}, ({home} + {counter}))"),
            _ => format!(
                "{name}[({home} + vector({}))]",
                list(*axes, |axis| format!("((({counter} >> {axis}) % 3) - 1)"))
            ),
        };
        let sends = self.send_to(table, &target, &inside)?;
        Some(format!(
            "auto {home} = {place};\nfor (integer {counter} = 0; {counter} < {rounds}; {counter}++) {{\n{sends}}}\n"
        ))
    }

    /// Sends to one or two fields of the row `target`.
    fn send_to(&self, table: usize, target: &str, scope: &Scope) -> Option<String> {
        let (row, mut sends) = (self.name("v"), String::new());
        for _ in 0..self.number(1..=2) {
            let takes = |&field: &usize| self.tables[table].fields[field].ty.adds() && self.is_readable((table, field));
            let field = self.any(self.tables[table].assignable().filter(takes))?;
            self.sent.borrow_mut().push((table, field));
            let Field { name, ty } = &self.tables[table].fields[field];
            let (place, ty) = match *ty {
                Type::Floats(length) if self.chance(15) => {
                    (format!("{row}.{name}[{}]", self.position_below(length, scope)), Type::Float)
                }
                _ if self.chance(30) => self.part(&format!("{row}.{name}"), *ty),
                _ => (format!("{row}.{name}"), *ty),
            };
            let value = self.expression(ty, scope, 2);
            let value = if ty.element() == Type::Float { format!("tame({value})") } else { value };
            sends += &format!("{place} {} {value};\n", self.one_of(&["+=", "+=", "-="]));
        }
        let guarded = if self.dares() { sends } else { format!("if ({row} != none) {{\n{sends}}}\n") };
        Some(format!("auto {row} = {target};\n{guarded}"))
    }
}
