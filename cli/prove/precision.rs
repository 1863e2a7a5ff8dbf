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

/// A value that vanishes in only some rows or rounds is named if a result keeps fewer digits than this.
const FEW_DIGITS: u32 = 4;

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
    /// Whether it leaves the larger results of its operation as they are, as at the front of a wave that dies away.
    is_partial: bool,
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
    let programs = [floats.0.clone(), doubles.0.clone()];
    let options = interpret::Options { survey: true, ..interpret::Options::default() };
    let mut runs = [floats, doubles].map(|(program, state)| Interpreter::new(program, options.clone(), state));
    let (mut places, mut losses, mut moment) = (Vec::new(), Vec::<Loss>::new(), String::new());
    for taken in 0..=steps {
        let advance: fn(&mut Interpreter) -> Result<(), Stop> =
            if taken == 0 { Interpreter::start } else { Interpreter::step };
        let when = if taken == 0 { "in `start`".to_owned() } else { format!("in step {}", taken - 1) };
        let [floats, doubles] = &mut runs;
        let stops = rayon::join(|| advance(floats).err(), || advance(doubles).err());
        for loss in losses_of(&floats.take_magnitudes(), &doubles.take_magnitudes(), &when) {
            if !losses.iter().any(|known| known.is_partial == loss.is_partial) {
                losses.push(loss);
            }
        }
        if stops != (None, None) {
            let side = if stops.0.is_some() { "as written" } else { "with doubles" };
            moment = format!("before the program faults {side}, {when}");
            break;
        }
        places = digits::surviving([(&programs[0], floats.state()), (&programs[1], doubles.state())]);
        moment = format!("after {}", counted(taken as usize, "step"));
    }
    let suffers = places.iter().any(|place| place.digits.is_some_and(|digits| digits < FEW_DIGITS));
    let (partial, whole): (Vec<_>, Vec<_>) = losses.into_iter().partition(|loss| loss.is_partial);
    let loss = whole.into_iter().chain(partial.into_iter().filter(|_| suffers)).next();
    Cost { moment, places, loss }
}

/// Whether any of a program's state is a float.
pub fn holds_floats(program: &Program) -> bool {
    let rows = program.tables.values().map(|table| Type::Struct(table.row));
    let mut types = program.globals.values().map(|global| global.ty).chain(rows);
    types.any(|ty| program.leaves(ty).iter().any(|leaf| matches!(leaf.ty, Type::Float(_))))
}

/// The losses of one step, in the order in which their operations first ran.
fn losses_of(
    floats: &HashMap<Operation, Magnitudes>,
    doubles: &HashMap<Operation, Magnitudes>,
    when: &str,
) -> Vec<Loss> {
    let mut operations: Vec<_> = floats.iter().collect();
    operations.sort_by_key(|(_, sizes)| sizes.rank);
    let loss = |(operation, float): (&Operation, &Magnitudes)| {
        let (what, is_partial) = loss_between(operation.kind, float, doubles.get(operation)?)?;
        Some(Loss { span: operation.span, what: format!("{when}, {what}"), is_partial })
    };
    operations.into_iter().filter_map(loss).collect()
}

fn loss_between(kind: OperationKind, float: &Magnitudes, double: &Magnitudes) -> Option<(String, bool)> {
    let is_partial = float.greatest > 0.0;
    let vanishes = |limit: f64| float.has_zero && double.least < limit;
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
        OperationKind::Other if vanishes(least) => {
            (format!("it loses its value: {:.1e} in SI is below the least float, 1.2e-38", double.least), is_partial)
        }
        OperationKind::Length if vanishes(least.sqrt()) || (!is_partial && double.greatest > 1e-6) => {
            ("it loses its value: the squares in it are out of a float's range".to_owned(), is_partial)
        }
        OperationKind::Other | OperationKind::Length => return None,
    };
    Some((what, is_partial))
}
