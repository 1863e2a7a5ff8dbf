//! Locals, assignments, branches, loops and procedures.

use std::ops::RangeInclusive;

use super::Generator;
use super::scope::{Local, Scope, Within};
use super::types::Type;

pub const MOST_NESTING: usize = 3;

impl Generator {
    pub(super) fn declare_procedure(&mut self) -> String {
        self.peak_runs.set(1);
        let name = self.name("act");
        let scope = Scope { nesting: 1, ..Scope::procedure() }.with_local("amount", Type::Float, false);
        let inner = self.call_last_procedure(&scope).unwrap_or_default();
        let source = format!("void {name}(float amount) {{\n{}{inner}}}\n", self.block(&scope, 1..=2));
        self.procedures.push((name, self.peak_runs.get()));
        source
    }

    pub(super) fn block(&self, scope: &Scope, count: RangeInclusive<usize>) -> String {
        self.statements(&mut scope.clone(), count)
    }

    /// So many statements, and declarations between them, whose locals join `scope`.
    pub(super) fn statements(&self, scope: &mut Scope, count: RangeInclusive<usize>) -> String {
        let mut source = String::new();
        for _ in 0..self.number(count) {
            let has_local = scope.locals.iter().any(|local| local.assignable);
            if self.chance(if matches!(scope.within, Within::Kernel(_)) && !has_local { 90 } else { 25 }) {
                source += &self.declare_local(scope);
            }
            source += &self.statement(scope).unwrap_or_default();
        }
        source
    }

    fn declare_local(&self, scope: &mut Scope) -> String {
        let (name, ty) = (self.name("v"), self.one_of(&[Type::Float, self.some_type(self.state_tables())]));
        if !matches!(scope.within, Within::Procedure) && self.chance(15) {
            let value = self.expression(ty, &self.uniform(scope), 2);
            scope.locals.push(Local { name: name.clone(), ty, assignable: false, uniform: true });
            return format!("const {ty} {name} = {value};\n");
        }
        let source = match self.number(0..=9) {
            0 => format!("{ty} {name};\n"),
            1..=3 => format!("auto {name} = {};\n", self.expression(ty, scope, 2)),
            _ => format!("{ty} {name} = {};\n", self.expression(ty, scope, 2)),
        };
        *scope = scope.clone().with_local(&name, ty, true);
        source + &self.perhaps_witness(&name, ty, scope)
    }

    fn statement(&self, scope: &Scope) -> Option<String> {
        let procedure = usize::from(matches!(scope.within, Within::Procedure));
        let opens = usize::from(scope.nesting < MOST_NESTING);
        let any_shape = usize::from(self.strays(20));
        let patterns = if self.folds_long_tables() { 200 } else { 3 * any_shape };
        self.attempt(&[
            (patterns * procedure, &|| self.pattern(scope)),
            (10 * procedure, &|| self.assign_column(scope)),
            (8 * procedure, &|| self.row_loop(scope)),
            (5 * procedure, &|| self.any(&self.globals).map(|global| self.assign(&global.name, global.ty, scope))),
            (procedure * any_shape, &|| self.assign_one_row(scope)),
            (4 * procedure * any_shape, &|| self.change_rows(scope)),
            (5 * procedure, &|| self.call_procedure(self.any(&self.procedures)?, scope)),
            (14, &|| self.assign_own_field(scope)),
            (5, &|| self.change_rows_in_loop(scope)),
            (5 * any_shape, &|| self.send(scope)),
            (4, &|| self.assign_local(scope)),
            (3 * opens * any_shape, &|| Some(self.branch(scope))),
            (3 * opens * any_shape.max(procedure), &|| self.repeat(scope)),
            (2 * any_shape, &|| self.leave(scope)),
            (usize::from(self.risky), &|| Some(self.assertion(scope))),
        ])
    }

    /// Assigns a place or a part of it. Most values build on the old one, so that no mistake is overwritten unseen.
    pub(super) fn assign(&self, place: &str, ty: Type, scope: &Scope) -> String {
        let (place, ty) = match ty {
            Type::Floats(length) | Type::Integers(length) if self.chance(15) => {
                (format!("{place}[{}]", self.position_below(length, scope)), ty.element())
            }
            _ if self.chance(30) => self.part(place, ty),
            _ => (place.to_owned(), ty),
        };
        let stencil = self.chance(if self.steps_stencils() { 85 } else { 10 }).then(|| self.stencil(ty, scope));
        let value = stencil.flatten().unwrap_or_else(|| {
            let value = self.expression(ty, scope, self.one_of(&[1, 2, 2, 3]));
            if ty.element() == Type::Float && self.chance(80) { format!("tame({value})") } else { value }
        });
        match self.number(0..=19) {
            0 if ty == Type::Integer => format!("{place}{};\n", self.one_of(&["++", "--"])),
            1 if ty.element() == Type::Integer => format!("{place} {} 7;\n", self.one_of(&["/=", "%=", "*="])),
            1 if ty.element() == Type::Float => format!("{place} {} {value};\n", self.one_of(&["*=", "/="])),
            2..=12 if ty.adds() => format!("{place} {} {value};\n", self.one_of(&["+=", "+=", "-="])),
            _ => format!("{place} = {value};\n"),
        }
    }

    fn assign_local(&self, scope: &Scope) -> Option<String> {
        let local = self.any(scope.locals.iter().filter(|local| local.assignable))?;
        Some(self.assign(&local.name, local.ty, scope) + &self.perhaps_witness(&local.name, local.ty, scope))
    }

    /// Each procedure calls the one before it, and `main` the last, some of them under a condition.
    pub(super) fn call_last_procedure(&self, scope: &Scope) -> Option<String> {
        let call = self.call_procedure(self.procedures.last()?, scope)?;
        Some(if self.chance(40) { format!("if ({}) {{\n{call}}}\n", self.lively_condition(scope)) } else { call })
    }

    fn call_procedure(&self, (name, runs): &(String, usize), scope: &Scope) -> Option<String> {
        self.spend(&self.repeated(scope, *runs)?, 10);
        let amount = self.expression(Type::Float, scope, 1);
        Some(format!("{name}({});\n", if self.widens(50) { self.widened(amount, Type::Float) } else { amount }))
    }

    /// A condition that changes from row to row or from step to step, if it can.
    pub(super) fn lively_condition(&self, scope: &Scope) -> String {
        match self.number(0..=3) {
            0 => format!("((lusine.step % {}) != {})", self.number(2..=4), self.number(0..=1)),
            1 if !scope.rows.is_empty() => self.of_innermost_row(Type::Bool, scope, 1),
            _ => self.expression(Type::Bool, scope, 2),
        }
    }

    fn branch(&self, scope: &Scope) -> String {
        let inside = Scope { nesting: scope.nesting + 1, ..scope.clone() };
        let arm = || format!("if ({}) {{\n{}}}\n", self.lively_condition(scope), self.block(&inside, 1..=2));
        match self.number(0..=5) {
            0..=2 => arm(),
            3 => format!("{}else {}", arm(), arm()),
            _ => format!("{}else {{\n{}}}\n", arm(), self.block(&inside, 1..=2)),
        }
    }

    fn repeat(&self, scope: &Scope) -> Option<String> {
        let rounds = self.one_of(&[2, 2, 3, 3, 4, 5, 9]);
        let counter = self.name("i");
        let inside = self.repeated(scope, rounds)?;
        let inside =
            Scope { nesting: scope.nesting + 1, in_loop: true, ..inside }.with_local(&counter, Type::Integer, false);
        self.foresee_assignment(scope);
        let opening = match self.number(0..=5) {
            0 => format!(
                "integer {counter} = 0;\nwhile (({counter} < {rounds}) && {}) {{\n{counter}++;\n",
                self.lively_condition(&inside)
            ),
            1 => format!(
                "for (integer {counter} = mod({}, {rounds}); {counter} > 0; {counter}--) {{\n",
                self.expression(Type::Integer, scope, 1)
            ),
            _ => format!("for (integer {counter} = 0; {counter} < {rounds}; {counter}++) {{\n"),
        };
        Some(format!("{opening}{}}}\n", self.block(&inside, 1..=3)))
    }

    fn leave(&self, scope: &Scope) -> Option<String> {
        let jump = match scope.within {
            _ if scope.in_loop && self.chance(70) => self.one_of(&["break", "continue"]).to_owned(),
            Within::RowLoop(_) => "continue".to_owned(),
            Within::Kernel(result) => format!("return {}", self.expression(result, scope, 1)),
            Within::Procedure if scope.nesting > 0 || self.chance(20) => "return".to_owned(),
            Within::Procedure => return None,
        };
        Some(format!("if ({}) {{\n{jump};\n}}\n", self.lively_condition(scope)))
    }

    pub(super) fn assertion(&self, scope: &Scope) -> String {
        format!("assert(((lusine.step < {}) || {}));\n", self.number(0..=12), self.expression(Type::Bool, scope, 2))
    }
}
