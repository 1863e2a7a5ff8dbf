//! Prints places at the end of a run.

use std::collections::HashSet;

use lusine_compiler::program::Precision;
use lusine_runtime::internal::{Contents, Printed};
use lusine_runtime::{Result, Simulation};

use crate::console;
use crate::derivatives::Derivatives;
use crate::failure::{Failure, Outcome, Status};
use crate::options::CodeOptions;

pub struct Printing<'a> {
    pub json: bool,
    pub digest: bool,
    pub code: &'a CodeOptions,
    pub derivatives: &'a Derivatives,
}

impl Printing<'_> {
    pub fn print(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        if self.json { self.print_json(printed, simulation) } else { self.print_text(printed, simulation) }
    }

    fn read(&self, place: &Printed, simulation: &mut Simulation) -> Result<Contents> {
        self.derivatives.get(place.name()).map_or_else(|| place.read(simulation), |found| Ok(found.into()))
    }

    fn print_json(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        if self.digest && printed.iter().any(|place| place.name() == "digest") {
            return Err(Failure::new(Status::Usage, "the place `digest` and `--digest` need the same key in the JSON"));
        }
        let mut names = HashSet::new();
        let distinct = printed.iter().filter(|place| names.insert(place.name()));
        let values: Vec<_> =
            distinct.map(|place| Ok((place.name(), self.read(place, simulation)?))).collect::<Result<_>>()?;
        let digest = self.digest.then(|| simulation.digest()).transpose()?;
        console::print_with(|out| {
            let mut separator = "";
            write!(out, "{{")?;
            for (name, value) in &values {
                write!(out, "{}{}:", std::mem::replace(&mut separator, ","), serde_json::Value::from(*name))?;
                value.write_json(simulation, out)?;
            }
            digest.map_or(Ok(()), |digest| write!(out, "{separator}\"digest\":\"{digest}\""))?;
            writeln!(out, "}}")
        })?;
        self.advise_on_lost_numbers(values.iter().map(|(name, value)| (*name, value)));
        Ok(())
    }

    fn print_text(&self, printed: &[Printed], simulation: &mut Simulation) -> Outcome {
        let values: Vec<_> = printed.iter().map(|place| self.read(place, simulation)).collect::<Result<_>>()?;
        let digest = self.digest.then(|| simulation.digest()).transpose()?;
        let labels = || printed.iter().map(|place| place.label.as_str()).chain(digest.map(|_| "digest"));
        let Some(width) = labels().map(|label| label.chars().count().min(60)).max() else {
            console::note("nothing to print: name a place with `--print`, or mark a global `output`");
            return Ok(());
        };
        console::print_with(|out| {
            for (label, value) in labels().zip(&values) {
                write!(out, "{label:<width$}  ")?;
                value.write_text(simulation, out)?;
                writeln!(out)?;
            }
            digest.map_or(Ok(()), |digest| writeln!(out, "{:<width$}  {digest}", "digest"))
        })?;
        self.advise_on_lost_numbers(printed.iter().map(Printed::name).zip(&values));
        Ok(())
    }

    /// Says what to try if `nan` or an infinity has been printed.
    fn advise_on_lost_numbers<'v>(&self, values: impl Iterator<Item = (&'v str, &'v Contents)>) {
        let lost = values.filter_map(|(name, value)| Some((name, value.not_finite()?)));
        let Some((name, precision)) = lost.min_by_key(|lost| lost.1).filter(|_| !self.code.trap_nan) else {
            return;
        };
        let wider = match precision {
            Precision::Float => "; if a number outgrew a float's 3.4e38 in SI, `--precision double` has room for it",
            Precision::Double => "",
        };
        console::note(format_args!(
            "`{name}` holds nan or an infinity: `--trap-nan` stops where the first is stored{wider}"
        ));
    }
}
