//! Cells, neighbours, samples and stencils.

use super::scope::Scope;
use super::types::Type;
use super::{Generator, list};

impl Generator {
    /// A cell of a table, if that is a lattice, found from operands that `operand` writes.
    pub(super) fn cell(&self, table: usize, operand: &dyn Fn(Type) -> String) -> Option<String> {
        let (name, axes) = (&self.tables[table].name, self.tables[table].axes);
        Some(match self.number(0..=2) {
            _ if axes == 0 => return None,
            0 => format!("{name}[{}]", list(axes, |_| operand(Type::Integer))),
            1 => format!("{name}[{}]", operand(Type::Integers(axes))),
            _ => format!("cell({name}, ({} * (1 m)))", operand(Type::Floats(axes))),
        })
    }

    fn current_lattice(&self, scope: &Scope) -> Option<usize> {
        self.any(self.bare_tables(scope).into_iter().filter(|&table| self.tables[table].axes > 0))
    }

    pub(super) fn neighbour(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let lattice = self.current_lattice(scope)?;
        let axes = self.tables[lattice].axes;
        let near = |_| {
            let is_long = self.chance(3) || (self.chance(15) && self.strays(50));
            self.one_of(if is_long { &["2", "-2"] } else { &["-1", "0", "1"][..] }).to_owned()
        };
        let offsets = match if self.strays(12) { self.number(0..=9) } else { 9 } {
            0 => self.expression(Type::Integers(axes), scope, 1),
            1 => list(axes, |_| format!("({} % 3)", self.expression(Type::Integer, scope, 0))),
            2 => list(axes, |_| self.one_of(&["-3", "0", "5", "-70", "1000"]).to_owned()),
            _ => list(axes, near),
        };
        Some(format!("at({}, {offsets})", self.of_innermost_row(ty, &self.bound_alone(scope, lattice), depth)))
    }

    pub(super) fn sample(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let lattice = self.some_table(|table| table.axes > 0).filter(|_| ty.element() == Type::Float)?;
        let axes = self.tables[lattice].axes;
        let inside = self.bound_alone(&self.repeated(scope, 1 << axes)?, lattice);
        let point = self.expression(Type::Floats(axes), scope, depth.min(1));
        let value = self.of_innermost_row(ty, &inside, depth.min(1));
        Some(match self.widens(30) {
            true => format!("float(sample({value}, (double({point}) * (1 m))))"),
            false => format!("sample({value}, ({point} * (1 m)))"),
        })
    }

    /// A sum over neighbours with small weights, which stays finite over many steps.
    pub(super) fn stencil(&self, ty: Type, scope: &Scope) -> Option<String> {
        let lattice = self.current_lattice(scope).filter(|_| ty.element() == Type::Float)?;
        let column = || {
            let around = Scope { runs: scope.runs * (1 + 2 * self.tables[lattice].axes), ..scope.clone() };
            self.of_innermost_row(ty, &self.bound_alone(&around, lattice), self.chance(20).into())
        };
        let term = || {
            self.attempt(&[
                (8, &|| self.neighbour(ty, scope, self.one_of(&[0, 0, 0, 1, 2]))),
                (2, &|| (ty == Type::Float).then(|| format!("(lusine.lattices.laplacian({}) * (0.02 m2))", column()))),
                (2, &|| Some(self.expression(ty, scope, 1))),
            ])
        };
        let mut total = term()?;
        for _ in 0..self.number(0..=3) {
            total = format!("({total} {} {})", self.one_of(&["+", "-"]), term()?);
        }
        Some(format!("({total} * {})", self.one_of(&["0.1", "0.125", "0.23", "(-0.07)"])))
    }
}
