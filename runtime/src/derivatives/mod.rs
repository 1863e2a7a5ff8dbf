//! Derivatives through a run.
//!
//! The compiler makes an adjoint program, which gets an engine of its own beside the simulation's. [`sweep`] takes the
//! simulation forward and that engine back, by a [`schedule`] of checkpoints.

mod found;
mod schedule;
mod sweep;

use std::sync::Arc;

pub use found::{Derivative, Shown};
use lusine_compiler::Parsed;
use lusine_compiler::adjoint::{Request, Variable};
use lusine_compiler::program::{Lifetime, Program, Type};

use self::sweep::Backward;
use crate::engine::EngineOptions;
use crate::place::{Place, Root};
use crate::{Error, Result, Simulation};

/// What a simulation keeps for derivatives.
pub(crate) struct Differentiation {
    /// Held by its checkpoints too.
    pub identity: Arc<()>,
    source: Arc<Parsed>,
    options: EngineOptions,
    memory: Option<u64>,
    /// The latest adjoint, with its checkpoints' memory.
    backward: Option<Backward>,
}

impl Differentiation {
    pub fn new(program: &crate::Program, options: &crate::Options) -> Self {
        let EngineOptions { fast_math, disabled, validate, .. } = options.engine.clone();
        let engine = EngineOptions { fast_math, disabled, validate, ..EngineOptions::default() };
        let (source, memory) = (program.source.clone(), options.memory);
        Self { identity: Arc::default(), source, options: engine, memory, backward: None }
    }
}

/// A run to differentiate.
pub struct Run<'a> {
    /// How many steps it takes.
    pub steps: u32,
    /// The place that is differentiated.
    pub loss: &'a str,
    /// The places that it is differentiated by.
    pub places: &'a [&'a str],
    /// If the loss has several elements, the weight of each in their sum.
    pub weights: Option<&'a [f64]>,
    /// Hears how many steps have been taken, forward or back, and how many will be. An error from it ends the run.
    pub progress: &'a mut dyn FnMut(u64, u64) -> Result<()>,
}

impl Simulation {
    /// Runs steps as [`step`](Self::step) does, and finds how `loss`, one float, then changes with each of `places`.
    ///
    /// These are globals, columns, or parts of them. `host` state is taken as it is now, and other state after `start`,
    /// if that has yet to run. [`history`](Self::history) does not reach back into the run.
    pub fn differentiate(&mut self, steps: u32, loss: &str, places: &[&str]) -> Result<Vec<Derivative>> {
        self.differentiate_run(Run { steps, loss, places, weights: None, progress: &mut |_, _| Ok(()) })
    }

    pub(crate) fn differentiate_run(&mut self, run: Run) -> Result<Vec<Derivative>> {
        self.wait()?;
        if self.device.split_for(&self.program).is_some() {
            return Err(Error::usage("a run in parts cannot be differentiated; it must fit one device's buffers"));
        }
        let loss = loss_place(&self.program, run.loss, run.weights.is_some())?;
        let places =
            run.places.iter().map(|place| Shown::new(&self.program, &loss, place)).collect::<Result<Vec<_>>>()?;
        let request = request(&self.program, &loss, &places);
        let mut backward = match self.differentiation.backward.take().filter(|it| it.request == request) {
            Some(backward) => backward,
            None => self.compile_adjoint(request)?,
        };
        let found = backward.sweep(self, run, &loss, places);
        self.differentiation.backward = Some(backward);
        found
    }

    fn compile_adjoint(&self, request: Request) -> Result<Backward> {
        let Differentiation { source, options, memory, .. } = &self.differentiation;
        let (program, adjoint) = source.adjoint(&request)?;
        let program = Arc::new(program);
        let engine = self.device.engine(program.clone(), options)?;
        Ok(Backward::new(request, adjoint, program, engine, *memory))
    }
}

fn request(program: &Program, loss: &Place, places: &[Shown]) -> Request {
    let variables = |place| float_words(program, place).into_iter().map(|word| word.variable);
    let places = places.iter().flat_map(|shown| variables(&shown.place)).collect();
    Request { loss: variables(loss).next().expect("a loss holds floats"), places }
}

/// The program that goes back through a run of this one.
pub fn adjoint(program: &crate::Program, loss: &str, place: &str) -> Result<crate::Program> {
    let loss = loss_place(&program.checked, loss, false)?;
    let request = request(&program.checked, &loss, &[Shown::new(&program.checked, &loss, place)?]);
    Ok(crate::internal::with_code(program, program.source.adjoint(&request)?.0))
}

/// Splits `derivative(LOSS,PLACE)`.
pub fn split(name: &str) -> Option<(&str, &str)> {
    name.trim().strip_prefix("derivative")?.trim_start().strip_prefix('(')?.strip_suffix(')').map(loss_and_place)
}

/// Splits `LOSS,PLACE`. Without a comma the place is empty.
pub fn loss_and_place(inside: &str) -> (&str, &str) {
    let mut depth = 0;
    let separates = |letter| {
        depth += i32::from(letter == '[') - i32::from(letter == ']');
        letter == ',' && depth == 0
    };
    let (loss, place) = inside.split_once(separates).unwrap_or((inside, ""));
    (loss.trim(), place.trim())
}

pub(crate) fn loss_place(program: &Program, name: &str, is_weighted: bool) -> Result<Place> {
    let place = state_place(program, name)?;
    let is_single = matches!(place.ty, Type::Float(_) | Type::Double(_)) && place.table().is_none();
    match () {
        () if is_single || (is_weighted && program.shape_of(place.ty).0.precision().is_some()) => Ok(place),
        () if is_weighted => Err(Error::usage(format!("`{name}` is no array of floats; name one of its fields"))),
        () => Err(Error::usage(format!(
            "a loss is one float, which `{name}` is not; keep it in a global, as in `loss = sum(...);`"
        ))),
    }
}

/// A place that can have a derivative.
fn state_place(program: &Program, name: &str) -> Result<Place> {
    if name.is_empty() {
        return Err(Error::usage("a derivative needs two places, as in `derivative(loss,diffusivity)`"));
    }
    let place = Place::parse(program, name)?;
    let problem = match place.root {
        Root::Constant(_) => "is a constant; declare it `host` instead of `const`",
        _ if !place.through.is_empty() => "is reached through a relation; name the row or the column that holds it",
        _ if float_words(program, &place).is_empty() => "holds no float",
        _ => return Ok(place),
    };
    Err(Error::usage(format!("`{name}` has no derivative, since it {problem}")))
}

/// One word of a float in a place.
struct Word {
    /// The global or the column that holds it, and where it is among the words of that.
    variable: Variable,
    offset: u32,
}

/// The words of a place's floats, in order.
fn float_words(program: &Program, place: &Place) -> Vec<Word> {
    let floats = program.leaves(place.ty).into_iter().filter(|leaf| leaf.ty.precision().is_some());
    let find = |offset: u32| match place.root {
        Root::Global(global) => Some(Word { variable: Variable::Global(global), offset }),
        Root::Table(table) | Root::Row(table, _) => program.tables[table].columns.iter().rev().find_map(|&column| {
            let Lifetime::State { offset: first } = program.columns[column].lifetime else { return None };
            Some(Word { variable: Variable::Column(column), offset: offset.checked_sub(first)? })
        }),
        Root::Step | Root::Constant(_) => None,
    };
    floats.flat_map(|leaf| leaf.offset..leaf.offset + leaf.width).filter_map(|word| find(place.offset + word)).collect()
}
