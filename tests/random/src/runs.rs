//! Differentiates a trial's whole run, by all its state.
//!
//! The loss is a weighted sum over an array of floats that the steps change. Its derivatives must have the reference's
//! bits on every rival, in the least memory and in plenty. In doubles they must also match central differences along a
//! random direction, where the differences on the two sides show that no kink is near.

use lusine_runtime::internal::{self, Run};
use lusine_runtime::{Compiler, Device, Error, Options, Precision, Program, Scalar, Simulation};

use crate::compare::{LOOP_CAP, broke_down, guarded};
use crate::{Failure, Rival, Trial, Verdict};

/// The share of itself by which each float is moved.
const STEP: f64 = 1e-6;
/// The share of that for the differences on each side. It is no simple fraction, or the stairs of `bits` could seem smooth.
const NEARER: f64 = 0.237_132_7;

struct Problem<'t> {
    trial: &'t Trial,
    program: Program,
    /// Every array of floats.
    places: Vec<String>,
    loss: String,
    weights: Vec<f64>,
}

/// The digest after the run, and each place's derivatives.
type Found = (lusine_runtime::Digest, Vec<Vec<u64>>);

pub(crate) fn judge(trial: &Trial, rivals: &[Rival]) -> Verdict {
    let reference = Rival { device: Device::reference(), without: Vec::new() };
    let posed = guarded(|| {
        let Some(problem) = Problem::new(trial, Precision::Float)? else { return Ok(None) };
        match problem.differentiate(&reference, u64::MAX) {
            Err(error) if error.kind() == lusine_runtime::ErrorKind::Refused => Ok(None),
            expected => Ok(Some((expected?, problem.least_memory(&reference)?, problem))),
        }
    });
    let (expected, least, problem) = match posed {
        Ok(Some(posed)) => posed,
        Ok(None) => return Verdict::Undifferentiable,
        Err(message) => return broke_down(None, message),
    };
    let failure = |rival: Option<&Rival>, kind: &str, detail| {
        Verdict::Failed(Failure { rival: rival.cloned(), kind: kind.to_owned(), detail })
    };
    let memories = [least, u64::MAX, 2 * least].into_iter().cycle();
    for (rival, memory) in [&reference].into_iter().chain(rivals).zip(memories) {
        match guarded(|| problem.differentiate(rival, memory)) {
            Ok(found) if found == expected => {}
            Ok(found) => {
                let place = problem.places.iter().zip(found.1.iter().zip(&expected.1)).find(|(_, (a, b))| a != b);
                let what =
                    place.map_or("the state".to_owned(), |it| format!("`derivative({},{})`", problem.loss, it.0));
                return failure(Some(rival), "another derivative", format!("{what} differs in {memory} bytes"));
            }
            Err(message) if message.contains(LOOP_CAP) => return Verdict::Capped,
            Err(message) => return broke_down(Some(rival), message),
        }
    }
    match guarded(|| Problem::new(trial, Precision::Double)?.map_or(Ok(None), |problem| problem.slopes())) {
        Ok(Some([exact, estimate, error])) if (exact - estimate).abs() <= error => Verdict::Matched,
        Ok(Some([exact, estimate, _])) => {
            failure(None, "a wrong derivative", format!("`{}` has the slope {estimate}, not {exact}", problem.loss))
        }
        Ok(None) => Verdict::Agreed,
        Err(message) => broke_down(None, message),
    }
}

impl<'t> Problem<'t> {
    /// `None` if the program is refused, meets a fault, or changes no float.
    fn new(trial: &'t Trial, precision: Precision) -> Result<Option<Self>, Error> {
        let Ok(program) = Compiler::new().precision(precision).compile_text("program.lus", &trial.source) else {
            return Ok(None);
        };
        let (mut simulation, mut places) = (Simulation::new(&program, &Device::reference())?, Vec::new());
        for root in program.globals().chain(program.tables()) {
            add_arrays(&mut simulation, root.to_owned(), &mut places)?;
        }
        let mut state_after = |steps| {
            simulation.step(steps)?;
            places.iter().map(|place| simulation.read::<f64>(place)).collect::<Result<Vec<_>, _>>()
        };
        let (Ok(first), Ok(last)) = (state_after(0), state_after(trial.steps)) else { return Ok(None) };
        let is_new = |at: &usize| last[*at].iter().any(|value| value.is_normal() && !first[*at].contains(value));
        let mut random = fastrand::Rng::with_seed(0);
        let Some(chosen) = random.choice(Vec::from_iter((0..places.len()).filter(is_new))) else { return Ok(None) };
        let weight = |value: &f64| if value.is_finite() { (0.5 + random.f64()) / value.abs().max(1.0) } else { 0.0 };
        let (loss, weights) = (places[chosen].clone(), last[chosen].iter().map(weight).collect());
        Ok(Some(Self { trial, program, places, loss, weights }))
    }

    fn derivatives(&self, simulation: &mut Simulation) -> Result<Vec<Vec<f64>>, Error> {
        let (steps, places) = (self.trial.steps, Vec::from_iter(self.places.iter().map(String::as_str)));
        let run = Run {
            steps,
            loss: &self.loss,
            places: &places,
            weights: Some(&self.weights),
            progress: &mut |_, _| Ok(()),
        };
        Ok(internal::differentiate(simulation, run)?.iter().map(|derivative| derivative.values()).collect())
    }

    fn differentiate(&self, rival: &Rival, memory: u64) -> Result<Found, Error> {
        let options = internal::validated(internal::without(Options::new().checkpoint_memory(memory), &rival.without));
        let mut simulation = Simulation::with_options(&self.program, &rival.device, &options)?;
        let bits = |values: Vec<f64>| values.into_iter().map(f64::to_bits).collect();
        let found = self.derivatives(&mut simulation)?.into_iter().map(bits).collect();
        Ok((simulation.digest()?, found))
    }

    /// What the refusal of no memory at all asks for.
    fn least_memory(&self, rival: &Rival) -> Result<u64, Error> {
        let Err(refusal) = self.differentiate(rival, 0) else { return Ok(0) };
        refusal.to_string().split(' ').find_map(|word| word.parse().ok()).ok_or(refusal)
    }

    /// The derivative along a direction, its estimate and the error of that, unless there is a kink or a flat.
    fn slopes(&self) -> Result<Option<[f64; 3]>, Error> {
        let Ok((_, direction)) = self.moved(0.0) else { return Ok(None) };
        let losses: Result<Vec<_>, _> =
            [-1.0, -NEARER, 0.0, NEARER, 1.0].map(|by| Ok::<_, Error>(self.moved(by * STEP)?.0)).into_iter().collect();
        let Ok(&[lowest, low, middle, high, highest]) = losses.as_deref() else { return Ok(None) };
        let estimate = (highest - lowest) / (2.0 * STEP);
        let sides = [middle - low, high - middle].map(|rise| rise / (NEARER * STEP));
        if !(estimate.abs() > 1e-3 && sides.iter().all(|side| (side / estimate - 1.0).abs() < 1e-4)) {
            return Ok(None);
        }
        let derivatives = match self.derivatives(&mut Simulation::new(&self.program, &Device::reference())?) {
            Err(error) if error.kind() == lusine_runtime::ErrorKind::Refused => return Ok(None),
            derivatives => derivatives?,
        };
        let terms = derivatives.iter().flatten().zip(direction.iter().flatten()).filter(|(_, along)| **along != 0.0);
        let exact: f64 = terms.map(|(slope, along)| slope * along).sum();
        // An infinite value on the way may leave a finite loss, but no finite derivative.
        Ok(exact.is_finite().then_some([exact, estimate, 1e-3 * estimate.abs()]))
    }

    /// The loss once every float has been moved, as a derivative takes it: `host` state before `start`, and the rest after.
    /// Also gives the direction.
    fn moved(&self, by: f64) -> Result<(f64, Vec<Vec<f64>>), Error> {
        let mut simulation = Simulation::new(&self.program, &Device::reference())?;
        let (mut random, mut direction) = (fastrand::Rng::with_seed(1), vec![Vec::new(); self.places.len()]);
        for is_host in [true, false] {
            for (place, along) in self.places.iter().zip(&mut direction) {
                if internal::require_host(&self.program, place).is_ok() == is_host {
                    let values = simulation.read::<f64>(place)?;
                    let share = |value: &f64| if value.is_finite() { value * (2.0 * random.f64() - 1.0) } else { 0.0 };
                    *along = values.iter().map(share).collect();
                    let moved = values.iter().zip(&*along).map(|(value, along)| value + by * along);
                    simulation.write(place, &Vec::from_iter(moved))?;
                }
            }
            simulation.start()?;
        }
        simulation.step(self.trial.steps)?;
        let values = simulation.read::<f64>(&self.loss)?;
        let terms = values.iter().zip(&self.weights).filter(|(_, weight)| **weight != 0.0);
        let loss = terms.map(|(value, weight)| value * weight).sum();
        Ok((if values.len() == self.weights.len() { loss } else { f64::NAN }, direction))
    }
}

fn add_arrays(simulation: &mut Simulation, place: String, arrays: &mut Vec<String>) -> Result<(), Error> {
    let description = simulation.describe(&place)?;
    match description.element {
        Scalar::Struct => {
            description
                .names
                .iter()
                .try_for_each(|field| add_arrays(simulation, format!("{place}.{field}"), arrays))?;
        }
        Scalar::Float | Scalar::Double => arrays.push(place),
        _ => {}
    }
    Ok(())
}
