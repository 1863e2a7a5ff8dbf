//! Runs a back end beside the reference, comparing all state after every step.

use lusine_compiler::interpret::State;
use lusine_runtime::{Device, Fault, Program, Result, Simulation, internal};
use lusine_syntax::Span;

use super::differ::{self, Sample};
use crate::options::RunOptions;
use crate::trial::Trial;

pub struct Side {
    pub program: Program,
    pub device: Device,
}

pub struct Pair<'a> {
    pub reference: Side,
    pub other: Side,
    pub options: &'a RunOptions,
}

pub struct Comparison {
    device: Device,
    /// The number of words that were the same.
    pub words: usize,
    pub difference: Option<Difference>,
    /// When both sides met a fault, after which nothing can be compared.
    pub shared_fault: Option<String>,
    /// Some of the state after the last step compared.
    pub samples: Vec<Sample>,
}

pub struct Difference {
    /// Such as "in step 3".
    pub moment: String,
    /// The first statement after which the sides differ, unless the difference goes when the rest is cut off.
    pub statement: Option<Span>,
    pub what: String,
}

/// A piece of code after which state is compared.
#[derive(Clone, Copy)]
pub enum Piece<'a> {
    /// The `start` of a trial.
    Start(Trial),
    /// One step from this state.
    Step(&'a State),
    /// A test, with the `start` before it.
    Test(usize),
}

/// What a piece of code left.
pub type Left = std::result::Result<State, Fault>;

impl Comparison {
    pub fn name(&self) -> String {
        format!("{} ({})", self.device.backend(), self.device.name())
    }
}

impl Pair<'_> {
    /// Compares trials until one differs.
    pub fn compare(&self, trials: &[Trial]) -> Result<Comparison> {
        let device = self.other.device.clone();
        let mut comparison = Comparison { device, words: 0, difference: None, shared_fault: None, samples: Vec::new() };
        for &trial in trials {
            if comparison.difference.is_none() {
                self.compare_trial(trial, &mut comparison)?;
            }
        }
        Ok(comparison)
    }

    fn compare_trial(&self, trial: Trial, comparison: &mut Comparison) -> Result<()> {
        let open = |side: &Side| trial.simulation(&side.program, &side.device, self.options);
        let mut simulations = [open(&self.reference)?, open(&self.other)?];
        let mut last = self.compare_piece(Piece::Start(trial), &mut simulations, comparison)?;
        while let Some(before) = last.take() {
            match trial {
                Trial::Test(test) => drop(self.compare_piece(Piece::Test(test), &mut simulations, comparison)?),
                Trial::Steps(steps) if before.steps < steps.into() => {
                    last = self.compare_piece(Piece::Step(&before), &mut simulations, comparison)?;
                }
                Trial::Steps(_) => {}
            }
        }
        if let (Trial::Steps(_), [reference, other]) = (trial, &mut simulations)
            && let (Ok(expected), Ok(found)) = (internal::capture(reference), internal::capture(other))
        {
            comparison.samples = differ::samples(&self.reference.program, reference, &expected, &found);
        }
        Ok(())
    }

    /// Runs a piece on both sides, and gives the state that it left if that is the same on both.
    fn compare_piece(
        &self,
        piece: Piece,
        [reference, other]: &mut [Simulation; 2],
        comparison: &mut Comparison,
    ) -> Result<Option<State>> {
        let (expected, found) = (piece.run(reference)?, piece.run(other)?);
        let moment = || piece.moment(&self.reference.program);
        if let Some(what) = differ::first_difference(&self.reference.program, reference, &expected, &found) {
            let (statement, what) = self.locate(piece)?.map_or((None, what), |(span, what)| (Some(span), what));
            comparison.difference = Some(Difference { moment: moment(), statement, what });
            return Ok(None);
        }
        match &expected {
            Ok(state) => comparison.words += differ::word_count(&self.reference.program, state),
            Err(_) => drop(comparison.shared_fault.get_or_insert_with(moment)),
        }
        Ok(expected.ok())
    }
}

impl Piece<'_> {
    pub fn run(self, simulation: &mut Simulation) -> Result<Left> {
        let ran = match self {
            Self::Start(_) => simulation.start(),
            Self::Step(_) => simulation.step(1),
            Self::Test(_) => internal::run_test(simulation),
        };
        match ran {
            Ok(()) => internal::capture(simulation).map(Ok),
            Err(error) => error.fault().cloned().map(Err).ok_or(error),
        }
    }

    fn moment(self, program: &Program) -> String {
        match self {
            Self::Start(_) => "in `start`".to_owned(),
            Self::Step(before) => format!("in step {}", before.steps),
            Self::Test(test) => format!("in the test \"{}\"", internal::checked(program).tests[test].name),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    const SOURCE: &str = "struct bead { vector<float<cm>, 2> place; integer age; };
        table<bead> beads(rows = 5);
        void drift()
        {
          for (integer round = 0; round < 2; round++) {
            beads.age++;
            beads.place.y += lusine.step == 2 && index(beads) >= 3 ? STRIDE : 0;
            beads.place.x = beads.place.y;
          }
        }
        void main()
        {
          beads.age *= 2;
          if (lusine.step < 0) beads.age = 0; else drift();
          beads.place *= 2;
        }";

    /// A second program stands in for a back end that is wrong.
    fn compare_with(stride: &str) -> Comparison {
        let side = |stride| Side {
            program: Program::from_text(&SOURCE.replace("STRIDE", stride)).unwrap(),
            device: Device::reference(),
        };
        let arguments = RunOptions::augment_args(clap::Command::new("prove")).get_matches_from(["prove"]);
        let options = &RunOptions::from_arg_matches(&arguments).unwrap();
        Pair { reference: side("1 m"), other: side(stride), options }.compare(&[Trial::Steps(4)]).unwrap()
    }

    #[test]
    fn a_difference_names_its_first_step_statement_and_row() {
        assert!(compare_with("1 m").difference.is_none());
        let difference = compare_with("2 m").difference.unwrap();
        assert_eq!(difference.moment, "in step 2");
        assert_eq!(difference.statement.unwrap().start as usize, SOURCE.find("beads.place.y +=").unwrap());
        assert_eq!(difference.what, "row 3 of `beads.place.y` is 200 cm (40000000), not 100 cm (3f800000)");
    }

    #[test]
    fn a_fault_on_one_side_is_a_difference() {
        let difference = compare_with("float(1 / (beads.age - beads.age)) * 1 m").difference.unwrap();
        assert!(difference.what.starts_with("it meets a fault that the reference does not"), "{}", difference.what);
    }
}
