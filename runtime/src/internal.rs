//! What the `lusine` command needs beyond the public API. None of it is promised; it changes from release to release.

use std::sync::Arc;

use lusine_compiler::interpret::State;
use lusine_compiler::program::{self, Type};

pub use crate::batches::Batches;
pub use crate::brake::Brake;
pub use crate::cache_folder::cache_folder;
pub use crate::derivatives::{Run, Shown, adjoint, loss_and_place, split as split_derivative};
pub use crate::error::fault_diagnostic;
pub use crate::gpu::{Adapter, adapters};
use crate::json::Decoder;
pub use crate::panels::{Answer, Conversation, Embedded, Event, Live, Remote, build, live_page};
pub use crate::parts::{MOST_PARTS, World, cpu_in_parts, cpu_with_vast_from, follow, gpus_in_parts};
use crate::place::Place;
pub use crate::printed::{Contents, Printed};
pub use crate::profile::Part;
pub use crate::program::{read_source, tidy};
pub use crate::replacement::{Replacement, cannot_write, is_stream};
use crate::show::{show, unit_of};
pub use crate::snapshot::capacity_in;
pub use crate::transfer::{Located, Transfer, key_field, pieces, refused, rereadable, shortest, usage};
use crate::{Derivative, Device, Error, Options, Program, Reading, Result, Simulation};

/// The checked program.
pub fn checked(program: &Program) -> &Arc<program::Program> {
    &program.checked
}

/// A program like `program`, with other code.
pub fn with_code(program: &Program, checked: program::Program) -> Program {
    Program { checked: checked.into(), ..program.clone() }
}

/// A program like `program`, whose initial state is what one of its simulations holds now.
pub fn starting_from(program: &Program, simulation: &mut Simulation) -> Result<Program> {
    let (mut checked, state) = (program::Program::clone(&program.checked), simulation.capture()?);
    for (global, words) in state.globals.iter() {
        checked.globals[global].initial.clone_from(words);
    }
    for (id, declared) in program.checked.tables.iter() {
        let (columns, rows) = (0..declared.defaults.len() as u32, state.row_count(id));
        let is_filled = |offset: u32| match checked.initial(declared, offset as usize) {
            program::Initial::Fill { word, .. } => state.column(id, offset).iter().all(|found| *found == word),
            program::Initial::Rows(_) => false,
        };
        if !columns.clone().all(is_filled) {
            let row = |row| columns.clone().map(move |offset| (offset, row));
            checked.tables[id].written =
                (0..rows as usize).flat_map(row).map(|(offset, row)| state.column(id, offset)[row]).collect();
        }
        checked.tables[id].rows = rows;
    }
    checked.texts = simulation.texts.list().to_vec();
    Ok(with_code(program, checked))
}

/// Whether the CPU would take so many steps before a GPU had opened.
pub fn beats_opening_a_gpu(program: &Program, steps: u32) -> bool {
    crate::cpu::beats_opening_a_gpu(&program.checked, steps)
}

/// The GPU that [`Device::auto`] would take, or why there is none.
pub fn exact_hardware() -> Result<Device> {
    Device::exact_hardware()
}

/// Refuses a library.
pub fn require_main(program: &Program) -> Result<()> {
    program.require_main()
}

/// A program's warnings as a terminal shows them.
pub fn render_warnings(program: &Program, colour: bool) -> String {
    lusine_syntax::render(&program.warnings, &program.checked.sources, colour)
}

/// An error's diagnostics as a terminal shows them, unless it is only a sentence.
pub fn render_error(error: &Error, colour: bool) -> Option<String> {
    error.render(colour)
}

/// Switches optimisations off, by name.
pub fn without(mut options: Options, names: &[String]) -> Options {
    options.engine.disabled.extend_from_slice(names);
    options
}

/// Has the compiler check its own work after each pass, as it always does in a debug build.
pub fn validated(mut options: Options) -> Options {
    options.engine.validate = true;
    options
}

/// Makes a simulation ready for [`run_test`], with the test at this position.
pub fn for_test(mut options: Options, test: usize) -> Options {
    options.engine.test = Some(test);
    options
}

/// Runs `start` and then the test that the simulation was made for.
pub fn run_test(simulation: &mut Simulation) -> Result<()> {
    simulation.run_test()
}

/// [`Simulation::differentiate`], with weights and progress.
pub fn differentiate(simulation: &mut Simulation, run: Run) -> Result<Vec<Derivative>> {
    simulation.differentiate_run(run)
}

/// A program like `program`, in doubles and for the interpreter alone, which holds its derivatives to finite differences.
/// `None` if it takes none, or cannot be in doubles.
pub fn comparing_derivatives(program: &Program) -> Option<Program> {
    program.source.comparing_derivatives().map(|checked| with_code(program, checked))
}

/// Refuses a place that is to be set before each of many runs, unless it is `host` state.
pub fn require_host(program: &Program, place: &str) -> Result<()> {
    let refusal = || usage(format!("`{place}` cannot be varied, since the program may write it; declare it `host`"));
    Place::parse(&program.checked, place)?.is_host(&program.checked).then_some(()).ok_or_else(refusal)
}

/// A simulation that holds a derivative as its only state, and the place at which it does.
pub fn as_state(derivative: &Derivative) -> Result<(Simulation, String)> {
    derivative.as_state()
}

/// What lets another thread break off a step that does not end.
pub fn brake(simulation: &Simulation) -> Brake {
    simulation.brake.clone()
}

/// Writes a place from text, as `--set` does.
pub fn set_written(simulation: &mut Simulation, place: &str, text: &str) -> Result<()> {
    simulation.set_written(&simulation.place(place)?, text)
}

/// [`Simulation::sample_later`] of a column of lengths, in metres.
pub fn sample_metres(simulation: &mut Simulation, column: &str, points: &[[f32; 2]]) -> Result<Reading<f32>> {
    simulation.sample_in(column, Some("m"), points)
}

/// The key of each row of a table, if it is an integer named `key`. This waits only if steps may change the rows.
pub fn integer_keys(simulation: &mut Simulation, table: &str, key: &str) -> Result<Vec<u32>> {
    let id = simulation.table(table)?;
    let field = key_field(&simulation.program, id).filter(|field| field.name == key && field.ty == Type::Integer);
    let missing = || usage(format!("`{table}` needs the field `integer {key}`, and `key = {key}`"));
    let offset = field.ok_or_else(missing)?.offset;
    simulation.await_rows(id)?;
    simulation.read_column(id, offset)
}

/// The place and the unit of each scalar of a place, unless that is a table or a column.
pub fn leaves(program: &Program, place: &str) -> Result<Option<Vec<(String, String)>>> {
    let (program, place) = (&program.checked, Located::new(&program.checked, place)?);
    let unit = |ty| unit_of(program, ty).map(|unit| unit.name.clone()).unwrap_or_default();
    let leaves = program.named_leaves(&place.name, place.ty).into_iter().map(|(name, leaf)| (name, unit(leaf.ty)));
    Ok(place.table.is_none().then(|| leaves.collect()))
}

/// Runs at most `steps` more steps, timing their parts.
pub fn profile(simulation: &mut Simulation, steps: u32) -> Result<Vec<Part>> {
    simulation.start()?;
    simulation.progress = None;
    let parts = simulation.engine.profile(steps)?;
    simulation.wait().map(|()| parts)
}

/// The bytes that a plain copy on a device reads and writes in a second.
pub fn copy_rate(device: &Device) -> Result<f64> {
    Ok(device.copy_rate()?)
}

/// A copy of all of a simulation's state.
pub fn capture(simulation: &mut Simulation) -> Result<State> {
    simulation.capture()
}

/// Replaces all of a simulation's state, instead of running `start`. The state's texts must be the simulation's.
pub fn restore(simulation: &mut Simulation, state: &State) -> Result<()> {
    simulation.restore(state)
}

/// A value with its units, whose texts are the simulation's. A relation is shown as a position.
pub fn show_words(simulation: &Simulation, ty: Type, words: &[u32]) -> String {
    show(&simulation.program, ty, &Decoder::without_keys(&simulation.program, simulation.texts.list()).value(ty, words))
}
