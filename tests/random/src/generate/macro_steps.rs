//! The spare steps that the optimiser takes several at a time: stencils over one lattice, with folds and scalars
//! around.

use super::Generator;
use super::scope::Scope;
use super::types::Type;

impl Generator {
    pub(super) fn spare_step(&self) -> String {
        let scope = Scope::procedure();
        let around = |most| (0..self.number(0..=most)).filter_map(|_| self.summary(&scope)).collect::<String>();
        let stencils = if self.chance(30) { self.substeps(&scope) } else { self.stencils(&scope) };
        around(self.chance(40).into()) + &stencils + &around(2)
    }

    fn stencils(&self, scope: &Scope) -> String {
        let stencil = |_| if self.chance(65) { self.assign_column(scope) } else { self.row_loop(scope) };
        (0..self.one_of(&[1, 1, 2])).filter_map(stencil).collect()
    }

    fn substeps(&self, scope: &Scope) -> String {
        let (counter, first) = (self.name("i"), self.number(0..=1));
        let end = first + self.one_of(&[2, 2, 3, 4, 5, 9, 11]);
        let inside = Scope { runs: end - first, ..scope.clone() }.with_local(&counter, Type::Integer, false);
        let summary = self.summary(&inside).filter(|_| self.chance(30)).unwrap_or_default();
        format!(
            "for (integer {counter} = {first}; {counter} < {end}; {counter}++) {{\n{}{summary}}}\n",
            self.stencils(&inside)
        )
    }

    /// Sets a global from a fold over the lattice, or from other scalars, or asserts something.
    fn summary(&self, scope: &Scope) -> Option<String> {
        let global = self.any(&self.globals)?;
        let cells = self.bound(scope.clone(), 0);
        let fold = || {
            let function = self.fold_giving(global.ty)?;
            let value = if function == "count" { "t0".to_owned() } else { self.of_innermost_row(global.ty, &cells, 1) };
            let filter = format!(" where {}", self.of_innermost_row(Type::Bool, &cells, 0));
            let fold = format!("({function}({value}){})", if self.chance(25) { &filter } else { "" });
            let fold = if global.ty.element() == Type::Float { format!("tame({fold})") } else { fold };
            Some(format!("{} = {fold};\n{}", global.name, self.perhaps_witness(&global.name, global.ty, scope)))
        };
        self.attempt(&[
            (6, &fold),
            (2, &|| Some(self.assign(&global.name, global.ty, scope))),
            (2 * usize::from(self.risky), &|| Some(self.assertion(scope))),
        ])
    }
}
