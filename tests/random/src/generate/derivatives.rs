//! Programs that take the derivatives of a random energy, and compare them with central differences.

use super::precision::Numbers;
use super::scope::Scope;
use super::state::Table;
use super::types::Type;
use super::{Generator, Style, indent};
use crate::Trial;

/// The globals that count the differences which were smooth enough to compare, and those of them that disagreed. The
/// counts mean something only in double precision.
pub const DIFFERENCES: [&str; 2] = ["compared", "disagreed"];

/// A slope is compared where the differences on its two sides agree, which they do not across a kink or a jump.
const COMPARISON: &str = "integer compared;
integer disagreed;
const float nudge = 1e-7;
void compare(float slope, float below, float middle, float above) {
auto slack = 1e-4 * abs(above - below) + 1e-11 + 1e-13 * abs(middle);
if (abs((above - middle) - (middle - below)) < slack) {
compared++;
if (!(abs(2 * nudge * slope - (above - below)) < 10 * slack)) {
disagreed++;
}
}
}
";

/// The program of a seed, for floats or for `doubles`.
pub fn generate_derivatives(seed: u64, doubles: bool) -> Trial {
    let (mut random, numbers) =
        (fastrand::Rng::with_seed(seed), if doubles { Numbers::Doubles } else { Numbers::Floats });
    loop {
        let mut generator =
            Generator { risky: false, smooth: true, ..Generator::new(random.fork(), Style::Tiny, numbers) };
        if let Some(source) = generator.differentiating_program().filter(|_| generator.work.get() < 20_000) {
            return Trial { doubles, ..Trial::new(format!("derivatives-{seed}"), indent(&numbers.suit(source)), 1) };
        }
    }
}

impl Generator {
    fn differentiating_program(&mut self) -> Option<String> {
        let mut source = include_str!("prelude.lus").replace("\n{\n", " {\n") + COMPARISON + &self.declare_state();
        source += &format!("void start() {{\n{}}}\n", self.fill_tables());
        for _ in 0..self.number(0..=3) {
            source += &self.declare_kernel();
        }
        let table = self.some_table(|table| table.rows > 0 || table.axes > 0)?;
        let Table { name, fields, .. } = self.tables[table].clone();
        let column = self
            .any(fields.iter().filter_map(|it| self.viewed_as(&format!("{name}.{}", it.name), it.ty, Type::Float)))?;
        let scope = Scope::procedure();
        let inside = self.bound(self.repeated(&scope, self.tables[table].capacity)?, table);
        let term = || self.expression(Type::Float, &inside, self.number(2..=4));
        let (first, second, rest) = (term(), term(), self.expression(Type::Float, &scope, 3));
        source +=
            &format!("float energy() {{\nreturn (sum(r in {name}: (({column} + {first}) * {second})) + {rest});\n}}\n");
        let along = |stream: usize| format!("noise(index({name}), {stream})");
        source += &format!("float slope() {{\nreturn sum(derivative(energy(), {column}) * {});\n}}\n", along(1));
        let mut main = format!("{column} += 0.01 * {};\n", along(0));
        main += &probe("energy()", &column, "slope()", &along(1));
        if self.chance(40) {
            main +=
                &probe("slope()", &column, &format!("sum(derivative(slope(), {column}) * {})", along(2)), &along(2));
        }
        if let Some(global) =
            self.any(self.globals.iter().filter_map(|it| self.viewed_as(&it.name, it.ty, Type::Float)))
        {
            let y = format!("(energy() * {global})");
            main += &format!("{global} += 0.0123;\n{}", probe(&y, &global, &format!("derivative({y}, {global})"), "1"));
        }
        Some(source + &format!("vector<float, 3> slopes;\nvoid main() {{\n{main}}}\n"))
    }
}

/// Compares `slope` with how `y` changes as the place `x` moves in a `direction`, and keeps the slope in the state.
fn probe(y: &str, x: &str, slope: &str, direction: &str) -> String {
    format!(
        "{{\nslopes = {{ {slope}, slopes.x, slopes.y }};\nvector<float, 3> values;\n{x} -= 2 * nudge * {direction};\n\
         for (integer side = 0; side < 3; side++) {{\n{x} += nudge * {direction};\nvalues[side] = {y};\n}}\n\
         compare(slopes.x, values.x, values.y, values.z);\n}}\n"
    )
}
