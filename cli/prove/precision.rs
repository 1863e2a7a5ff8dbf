//! What binary32 costs a program: it runs again with `--precision double`, and the two runs are compared.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use lusine_compiler::interpret::{self, Interpreter, Magnitudes, Operation, OperationKind, State, Stop};
use lusine_compiler::program::{Program, Type};
use lusine_runtime::{Device, internal};
use lusine_syntax::Span;

use super::digits::{self, Surviving};
use crate::options::{CompileOptions, PrecisionChoice, RunOptions};
use crate::trial::{Trial, counted};

/// A product this far above the least float is not on its way to vanishing.
const WELL_IN_RANGE: f64 = 1e-30;

/// What the comparison showed.
pub struct Cost {
    /// When the runs were compared, in words.
    pub moment: String,
    pub places: Vec<Surviving>,
    pub loss: Option<Loss>,
}

/// An operation whose result a float does not hold.
pub struct Loss {
    pub span: Span,
    /// What happens there and when, in words.
    pub what: String,
}

/// A program, and its state before `start`.
type Side = (Arc<Program>, State);

/// Compares `program`, which `options` made of `file`, with the same in doubles.
pub fn measure(
    file: &Path,
    program: &lusine_runtime::Program,
    options: &RunOptions,
    steps: u32,
) -> Result<Cost, String> {
    let side = |program: &lusine_runtime::Program| {
        let mut simulation = Trial::Steps(steps).simulation(program, &Device::reference(), options)?;
        Ok((internal::checked(program).clone(), internal::capture(&mut simulation)?))
    };
    let widened = CompileOptions { precision: PrecisionChoice::Double, ..options.compile.clone() };
    let doubles = options.inputs.compile_quietly(&widened, file, true).and_then(|doubles| side(&doubles));
    let cost = doubles.and_then(|doubles| Ok(compare(side(program)?, doubles, steps)));
    cost.map_err(|error| error.to_string())
}

/// Runs `start` and `steps` steps on both sides, or as many as both can take.
fn compare(floats: Side, doubles: Side, steps: u32) -> Cost {
    let (sides, options) = ([floats, doubles], interpret::Options { survey: true, ..interpret::Options::default() });
    let begin = || sides.clone().map(|(program, state)| Interpreter::new(program, options.clone(), state));
    let surviving = |[floats, doubles]: &[Interpreter; 2]| {
        digits::surviving([(&sides[0].0, floats.state()), (&sides[1].0, doubles.state())])
    };
    let (mut runs, mut loss) = (begin(), None);
    for taken in 0..=steps {
        let when = if taken == 0 { "in `start`".to_owned() } else { format!("in step {}", taken - 1) };
        let stops = advance(&mut runs, taken);
        let magnitudes = runs.each_mut().map(Interpreter::take_magnitudes);
        loss = loss.or_else(|| first_loss(&magnitudes, &when));
        if stops != (None, None) {
            let side = if stops.0.is_some() { "as written" } else { "with doubles" };
            // The fault has left a step half done, so the runs go again as far as the one before.
            runs = begin();
            (0..taken).for_each(|earlier| _ = advance(&mut runs, earlier));
            let places = if taken == 0 { Vec::new() } else { surviving(&runs) };
            return Cost { moment: format!("before the program faults {side}, {when}"), places, loss };
        }
    }
    Cost { moment: format!("after {}", counted(steps as usize, "step")), places: surviving(&runs), loss }
}

/// Runs `start` on both sides if `taken` is 0, and else a step.
fn advance([floats, doubles]: &mut [Interpreter; 2], taken: u32) -> (Option<Stop>, Option<Stop>) {
    let run: fn(&mut Interpreter) -> Result<(), Stop> = if taken == 0 { Interpreter::start } else { Interpreter::step };
    rayon::join(|| run(floats).err(), || run(doubles).err())
}

/// Whether any of a program's state is a float.
pub fn holds_floats(program: &Program) -> bool {
    let rows = program.tables.values().map(|table| Type::Struct(table.row));
    let mut types = program.globals.values().map(|global| global.ty).chain(rows);
    types.any(|ty| program.leaves(ty).iter().any(|leaf| matches!(leaf.ty, Type::Float(_))))
}

/// The first loss of one step. A value that vanishes beside larger ones, as at the front of a wave, counts only if a
/// later product then has zeros where the doubles are well in range.
fn first_loss([floats, doubles]: &[HashMap<Operation, Magnitudes>; 2], when: &str) -> Option<Loss> {
    let paired = |(operation, float)| Some((operation, float, doubles.get(operation)?));
    let mut operations: Vec<(&Operation, &Magnitudes, _)> = floats.iter().filter_map(paired).collect();
    operations.sort_by_key(|(_, float, _)| float.rank);
    let last_missed = operations.iter().rposition(|(operation, float, double)| {
        operation.kind == OperationKind::Product && float.zeros > double.zeros && double.least > WELL_IN_RANGE
    });
    operations.iter().enumerate().find_map(|(position, (operation, float, double))| {
        let (what, is_partial) = loss_between(operation.kind, float, double)?;
        let matters = !is_partial || last_missed > Some(position);
        matters.then(|| Loss { span: operation.span, what: format!("{when}, {what}") })
    })
}

/// What the floats lose, and whether the operation's larger results are unharmed.
fn loss_between(kind: OperationKind, float: &Magnitudes, double: &Magnitudes) -> Option<(String, bool)> {
    let is_partial = float.greatest > 0.0;
    let vanishes = |limit: f64| float.zeros > double.zeros && double.least < limit;
    let least = f64::from(f32::MIN_POSITIVE);
    let (what, is_partial) = match kind {
        OperationKind::Increment if !is_partial && float.is_finite && double.greatest > 0.0 => {
            (format!("it loses what it adds: {:.1e} in SI is too little to change the float", double.greatest), false)
        }
        OperationKind::Increment => return None,
        _ if !float.is_finite && double.is_finite && double.greatest > f32::MAX.into() => {
            (format!("it overflows: {:.1e} in SI is past the greatest float, 3.4e38", double.greatest), false)
        }
        _ if !float.is_finite && double.is_finite => {
            ("it overflows or gives `nan` on the way, and a double does not".to_owned(), false)
        }
        OperationKind::Product | OperationKind::Other if vanishes(least) => {
            (format!("it loses its value: {:.1e} in SI is below the least float, 1.2e-38", double.least), is_partial)
        }
        OperationKind::Length if vanishes(least.sqrt()) || (!is_partial && double.greatest > 1e-6) => {
            ("it loses its value: the squares in it are out of a float's range".to_owned(), is_partial)
        }
        _ => return None,
    };
    Some((what, is_partial))
}
