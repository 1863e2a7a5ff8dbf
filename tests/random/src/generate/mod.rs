//! Writes a random well-typed program from a seed.
//!
//! The text suits the shrinker: a line holds one statement or field, and every operation has its brackets.

mod arithmetic;
mod derivatives;
mod expressions;
mod folds;
mod kernels;
mod lattices;
mod macro_steps;
mod patterns;
mod precision;
mod procedures;
mod rounds;
mod rows;
mod scope;
mod sends;
mod state;
mod statements;
mod types;
mod witness;

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

pub use derivatives::{DIFFERENCES, generate_derivatives};
use kernels::Kernel;
use precision::Numbers;
use scope::{Column, Scope};
use state::{Field, Table};

use crate::Trial;

/// The program of a seed.
pub fn generate(seed: u64) -> Trial {
    let mut random = fastrand::Rng::with_seed(seed);
    let style = match random.usize(..100) {
        0..20 => Style::Tiny,
        20..38 => Style::Large,
        38..56 => Style::Stencils,
        56..72 => Style::MacroSteps,
        72..89 => Style::Folds,
        89..97 => Style::Rounds,
        _ => Style::Huge,
    };
    let numbers = Numbers::of(seed);
    loop {
        let mut generator = Generator::new(random.fork(), style, numbers);
        let source = indent(&numbers.suit(generator.program()));
        let steps = generator.number(style.steps());
        if generator.work.get() * steps <= style.most_work() {
            let trap_nan = generator.risky && generator.chance(25);
            // The host writes through JSON, which takes seconds for a huge table.
            let host_writes = style != Style::Huge && generator.chance(25);
            let (name, resumes) = (format!("seed-{seed}"), generator.chance(20));
            let doubles = numbers == Numbers::Doubles;
            return Trial { trap_nan, doubles, host_writes, resumes, ..Trial::new(name, source, steps as u32) };
        }
    }
}

/// Each optimisation needs programs of a certain shape, which an even mixture of the language would seldom give.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Tables of a few rows.
    Tiny,
    /// Some tables of thousands of rows.
    Large,
    /// One lattice, stepped many times by stencils, with little else between them.
    Stencils,
    /// Just a stencil or two and some folds, so that several steps or substeps fit in one pass.
    MacroSteps,
    /// A long table, a short one and a lattice, and mostly the [`patterns`] that folds are optimised for.
    Folds,
    /// The same, with 65,536 rows or more.
    Huge,
    /// Loops of passes over one middling table.
    Rounds,
}

impl Style {
    fn steps(self) -> RangeInclusive<usize> {
        match self {
            Style::Tiny | Style::Large => 2..=7,
            Style::Stencils | Style::MacroSteps => 10..=21,
            Style::Folds => 2..=5,
            // Five steps are the fewest whose longest batch has a lean step in it.
            Style::Huge => 2..=6,
            Style::Rounds => 2..=19,
        }
    }

    /// The most evaluations of expressions in a run, which keeps the interpreter to a fraction of a second, or for a
    /// huge program to a few.
    fn most_work(self) -> usize {
        match self {
            Style::Tiny | Style::Large | Style::Stencils | Style::MacroSteps => 1_500_000,
            Style::Folds | Style::Rounds => 2_000_000,
            Style::Huge => 12_000_000,
        }
    }

    /// The most times that a step may evaluate one expression.
    fn most_runs(self) -> usize {
        match self {
            Style::Tiny | Style::Large | Style::Stencils | Style::MacroSteps => 40_000,
            Style::Folds | Style::Rounds => 200_000,
            Style::Huge => 1_200_000,
        }
    }
}

/// A weight, and a way to write something that gives up if the scope does not allow it.
type Way<'w, T> = (usize, &'w dyn Fn() -> Option<T>);

/// What changes while an expression is written sits in cells, so that alternatives can be closures over `&self`.
struct Generator {
    random: RefCell<fastrand::Rng>,
    names: Cell<usize>,
    style: Style,
    numbers: Numbers,
    /// Whether some guards are left out, so that the program may fault.
    risky: bool,
    /// Whether floats stay finite, and are not made from bits, so that they have derivatives.
    smooth: bool,
    tables: Vec<Table>,
    globals: Vec<Field>,
    kernels: Vec<Kernel>,
    /// Each procedure's name, and the most times that it evaluates anything.
    procedures: Vec<(String, usize)>,
    /// The columns that the function being written reads.
    read: RefCell<Vec<Column>>,
    /// The columns that the row loop being written may have assigned so far.
    assigned: RefCell<Vec<Column>>,
    /// The columns that it sends to, and so must not assign.
    sent: RefCell<Vec<Column>>,
    /// The most times that the function being written evaluates anything.
    peak_runs: Cell<usize>,
    /// Whether the function being written may rely on a whole argument being the same for all the rows that call it.
    needs_uniform: Cell<bool>,
    /// About how many expressions a step evaluates.
    work: Cell<usize>,
}

impl Generator {
    fn new(mut random: fastrand::Rng, style: Style, numbers: Numbers) -> Self {
        Self {
            style,
            numbers,
            risky: random.usize(..5) == 0,
            smooth: false,
            random: RefCell::new(random),
            names: Cell::new(0),
            tables: Vec::new(),
            globals: Vec::new(),
            kernels: Vec::new(),
            procedures: Vec::new(),
            read: RefCell::default(),
            assigned: RefCell::default(),
            sent: RefCell::default(),
            peak_runs: Cell::new(1),
            needs_uniform: Cell::new(false),
            work: Cell::new(0),
        }
    }

    fn program(&mut self) -> String {
        // The shrinker removes a function whole only if its first line opens its block.
        let mut source = include_str!("prelude.lus").replace("\n{\n", " {\n");
        if self.style == Style::Rounds {
            return source + &self.looping_program();
        }
        source += &self.declare_state();
        source += &format!("void start() {{\n{}}}\n", self.fill_tables());
        let (declarations, solve) = self.chance(25).then(|| self.column_procedure()).flatten().unwrap_or_default();
        source += &declarations;
        if self.style == Style::MacroSteps {
            return source + &format!("void main() {{\n{solve}{}}}\n", self.spare_step());
        }
        let is_mixed = matches!(self.style, Style::Tiny | Style::Large);
        for _ in 0..self.number(0..=if is_mixed { 2 } else { self.chance(20).into() }) {
            source += &self.declare_kernel();
        }
        for _ in 0..if self.chance(if is_mixed { 35 } else { 15 }) { self.one_of(&[1, 1, 2, 3]) } else { 0 } {
            source += &self.declare_procedure();
        }
        let calls: String = self.kernels.iter().filter_map(|kernel| self.witnessed_call(kernel)).collect();
        let calls = calls + &self.look_up_every_key() + &solve + &self.stir_wide();
        let (scope, statements) = (Scope::procedure(), if self.folds_long_tables() { 1..=3 } else { 2..=5 });
        let acts = self.call_last_procedure(&scope).unwrap_or_default();
        source + &format!("void main() {{\n{calls}{acts}{}}}\n", self.block(&scope, statements))
    }

    fn folds_long_tables(&self) -> bool {
        matches!(self.style, Style::Folds | Style::Huge)
    }

    fn steps_stencils(&self) -> bool {
        matches!(self.style, Style::Stencils | Style::MacroSteps)
    }

    /// Whether to write, among stencils, something that may keep them from being tiled.
    fn strays(&self, percent: usize) -> bool {
        match self.style {
            Style::Tiny | Style::Large | Style::Folds | Style::Huge | Style::Rounds => true,
            Style::Stencils => self.chance(percent),
            Style::MacroSteps => false,
        }
    }

    fn name(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.replace(self.names.get() + 1))
    }

    fn number(&self, range: RangeInclusive<usize>) -> usize {
        self.random.borrow_mut().usize(range)
    }

    fn chance(&self, percent: usize) -> bool {
        self.number(0..=99) < percent
    }

    /// Whether to leave out a guard.
    fn dares(&self) -> bool {
        self.risky && self.chance(20)
    }

    fn one_of<T: Copy>(&self, items: &[T]) -> T {
        items[self.number(0..=items.len() - 1)]
    }

    fn any<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        self.random.borrow_mut().choice(items)
    }

    /// Tries ways, drawn by weight, until one works.
    fn attempt<T>(&self, ways: &[Way<T>]) -> Option<T> {
        let mut ways = ways.to_vec();
        loop {
            let mut mark = self.number(0..=ways.iter().map(|way| way.0).sum::<usize>().checked_sub(1)?);
            let drawn = ways.iter().position(|way| mark.checked_sub(way.0).map(|left| mark = left).is_none())?;
            if let Some(written) = ways.remove(drawn).1() {
                return Some(written);
            }
        }
    }
}

/// So many items with commas between.
fn list(count: usize, item: impl FnMut(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// Indents each line by the blocks that are open around it.
pub(crate) fn indent(source: &str) -> String {
    let (mut indented, mut depth) = (String::new(), 0usize);
    for line in source.lines().map(str::trim) {
        depth = depth.saturating_sub(line.starts_with('}').into());
        indented += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
