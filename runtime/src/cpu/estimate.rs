//! Whether a program is so small that the CPU would finish before a GPU had opened.

use lusine_compiler::flow::{Each, Entry, Op, Rounds, Statement, Value};
use lusine_compiler::program::Program;
use lusine_compiler::{Settings, deep};

/// About how long it takes to open a GPU and build a program's shaders.
const OPENING_SECONDS: f64 = 0.5;
/// A step as short as this is no faster on a GPU, which takes as long to run a few dispatches and report back.
const SHORT_STEP_SECONDS: f64 = 100e-6;
/// The time that one core takes for an operation: on a scalar, and on one lane of a block.
const SCALAR_SECONDS: f64 = 3e-9;
const LANE_SECONDS: f64 = 0.1e-9;
/// A guess at the rounds of a loop whose bounds are not constants.
const ROUNDS: f64 = 32.0;
/// The operations in an elementary function.
const CALL: f64 = 40.0;

/// Whether one core would take `steps` steps sooner than a GPU that has yet to be opened.
pub(crate) fn beats_opening_a_gpu(program: &Program, steps: u32) -> bool {
    let Ok(flow) = lusine_compiler::flow(program, &Settings::default()) else { return false };
    let most_rows = flow.tables.values().map(|table| table.capacity).max().unwrap_or(1);
    let guess = Guess { most_rows: f64::from(most_rows).max(ROUNDS) };
    let [start, prepare, step] =
        [Entry::Start, Entry::Prepare, Entry::Step].map(|entry| guess.seconds(&flow.routines[&entry].statements, None));
    let stepping = if step <= SHORT_STEP_SECONDS { 0.0 } else { f64::from(steps) * step };
    start + prepare + stepping < OPENING_SECONDS
}

struct Guess {
    /// Stands for the rows of a loop that has no bound.
    most_rows: f64,
}

impl Guess {
    /// The time that `statements` take, once at the top level or else for so many `rows`.
    fn seconds(&self, statements: &[Statement], rows: Option<f64>) -> f64 {
        deep(|| statements.iter().map(|statement| self.statement(statement, rows)).sum())
    }

    fn statement(&self, statement: &Statement, rows: Option<f64>) -> f64 {
        let operation = rows.map_or(SCALAR_SECONDS, |rows| SCALAR_SECONDS + rows * LANE_SECONDS);
        let inside = || statement.children().into_iter().map(|inner| self.seconds(inner, rows)).sum::<f64>();
        match statement {
            Statement::Let(_, Op::Call(..)) => CALL * operation,
            Statement::Loop(repeated) => match repeated.rounds {
                Rounds::Counted { from: Value::Constant(_, from), to: Value::Constant(_, to), .. } => {
                    (f64::from(to as i32) - f64::from(from as i32)).max(0.0) * inside()
                }
                _ => ROUNDS * inside(),
            },
            Statement::Fold(each) | Statement::Pass(each) => self.each(each, rows),
            Statement::Scatter(scatter) => self.each(&scatter.each, rows),
            Statement::Chain(passes) => passes.iter().map(|each| self.each(each, rows)).sum(),
            Statement::Sort(sort) => self.most_rows.max(f64::from(sort.groups)) * SCALAR_SECONDS,
            _ => operation + inside(),
        }
    }

    fn each(&self, each: &Each, around: Option<f64>) -> f64 {
        let most = if each.most == i32::MAX as u32 { self.most_rows } else { f64::from(each.most) };
        // The groups of a `by` hold each row of its table once between them.
        let rows = around.map_or(most, |around| if each.table.is_some() { around * most } else { around.max(most) });
        self.seconds(&each.body, Some(rows)) + (each.stores.len() + each.folds.len()) as f64 * rows * LANE_SECONDS
    }
}
