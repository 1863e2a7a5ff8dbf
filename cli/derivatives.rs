//! The places `derivative(LOSS,PLACE)` that a run prints or saves.

use lusine_runtime::internal::{self, Run, Shown, split_derivative};
use lusine_runtime::{Derivative, Options, Program, Result, Simulation};

use crate::failure::Outcome;
use crate::files::{Interrupt, progress};

/// About how many plain runs a derivative costs.
pub const RUNS: u64 = 5;

/// The options of a run that is differentiated.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Derivatives")]
pub struct DerivativeOptions {
    /// The most memory for the checkpoints of a derivative: 500MB, 8GiB. This changes no result [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    memory: Option<u64>,
}

impl DerivativeOptions {
    pub fn apply(&self, options: Options) -> Options {
        self.memory.into_iter().fold(options, Options::checkpoint_memory)
    }
}

#[derive(Default)]
pub struct Derivatives {
    pub options: DerivativeOptions,
    /// Each loss, with its places.
    wanted: Vec<(String, Vec<String>)>,
    /// In the same order, once the run has ended.
    found: Vec<Vec<Derivative>>,
}

impl Derivatives {
    /// Those among some places as they were typed.
    pub fn among<'n>(
        names: impl IntoIterator<Item = &'n str>,
        program: &Program,
        options: &DerivativeOptions,
    ) -> Result<Self> {
        let mut wanted = Vec::<(String, Vec<String>)>::new();
        for (loss, place) in names.into_iter().filter_map(split_derivative) {
            Shown::named(program, loss, place)?;
            match wanted.iter_mut().find(|(known, _)| known == loss) {
                Some((_, places)) => places.push(place.to_owned()),
                None => wanted.push((loss.to_owned(), vec![place.to_owned()])),
            }
        }
        Ok(Self { options: options.clone(), wanted, found: Vec::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    /// The derivative that a place names, if it names one.
    pub fn get(&self, name: &str) -> Option<&Derivative> {
        let (loss, place) = split_derivative(name)?;
        let ((_, places), found) = self.wanted.iter().zip(&self.found).find(|((known, _), _)| known == loss)?;
        found.get(places.iter().position(|known| known == place)?)
    }

    /// Takes steps, once for each loss, and gives whether it came to the end without an interrupt.
    pub fn find(&mut self, simulation: &mut Simulation, steps: u64, interrupt: Option<&Interrupt>) -> Outcome<bool> {
        let beginning = (self.wanted.len() > 1).then(|| simulation.checkpoint()).transpose()?;
        let has_come = || interrupt.is_some_and(Interrupt::has_come);
        for (loss, places) in &self.wanted {
            beginning.iter().try_for_each(|beginning| simulation.rewind(beginning))?;
            let (places, mut bar) = (Vec::from_iter(places.iter().map(String::as_str)), None);
            let mut progress = |done, total| {
                let bar = bar.get_or_insert_with(|| progress::Delayed::new(progress::SHARE, total));
                bar.show("forward and back", done);
                if has_come() { Err(internal::usage("interrupted")) } else { Ok(()) }
            };
            let steps = steps.try_into().unwrap_or(u32::MAX);
            match internal::differentiate(
                simulation,
                Run { steps, loss, places: &places, weights: None, progress: &mut progress },
            ) {
                Err(_) if has_come() => return Ok(false),
                found => self.found.push(found?),
            }
        }
        Ok(true)
    }
}
