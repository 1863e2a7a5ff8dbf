//! `lusine prove`: evidence that the back ends agree on a program, and that its checks and tests can fail.

mod compare;
mod derivatives;
mod differ;
mod digits;
mod locate;
mod page;
mod plant;
mod precision;
mod verdict;

use std::path::{Path, PathBuf};

use lusine_runtime::{Device, Program, internal};

use crate::console::{self, BAD, GOOD, STRONG};
use crate::failure::{Failure, Outcome, Status};
use crate::options::{BackendChoice, RunOptions};
use crate::paths;
use crate::trial::{STEPS, Trial, counted, require_fresh_state};
use compare::{Comparison, Pair, Side};
use verdict::{Judged, Verdict};

/// Compares the back ends bit for bit and floats with doubles, plants faults in the kernels, and writes a proof page
#[derive(clap::Args)]
pub struct Prove {
    /// The program, or a library with tests
    file: PathBuf,
    /// The number of steps to compare, and to watch the checks for
    #[arg(long, value_name = "N", default_value_t = STEPS)]
    steps: u32,
    /// The folder that gets `proof.html` [default: build/NAME]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The most faults to plant, spread evenly over those that could be
    #[arg(long, value_name = "N", default_value_t = 300)]
    faults: usize,
    #[command(flatten)]
    options: RunOptions,
}

/// All that was found.
struct Proof<'a> {
    file: &'a Path,
    program: &'a Program,
    options: &'a RunOptions,
    /// What was run, in words.
    extent: String,
    comparisons: Vec<Comparison>,
    /// What its floats cost, or why that is not known. None if it has none, or takes no steps.
    precision: Option<Result<precision::Cost, String>>,
    derivatives: Vec<derivatives::Finding>,
    /// How the program fails as it is written, in which case no fault is planted.
    failure: Option<(Status, String)>,
    planted: Vec<Judged>,
    /// The number of faults that could have been planted.
    possible: usize,
}

impl Prove {
    pub fn run(self) -> Outcome {
        require_fresh_state(&self.options)?;
        let program = self.options.program(&self.file)?;
        let checked = internal::checked(&program);
        if checked.tests.is_empty() {
            internal::require_main(&program)?;
        }
        let steps = checked.main.map(|_| Trial::Steps(self.steps));
        let trials: Vec<_> = steps.into_iter().chain(Trial::tests(checked)).collect();
        let mut proof = Proof::new(&self.file, &program, &self.options, &trials);
        for device in self.devices()? {
            let side = |device| Side { program: program.clone(), device };
            let pair = Pair { reference: side(Device::reference()), other: side(device), options: &self.options };
            let comparison = pair.compare(&trials)?;
            proof.print_comparison(&comparison)?;
            proof.comparisons.push(comparison);
        }
        proof.derivatives = derivatives::compare(&program, &trials, &self.options)?;
        proof.print_derivatives()?;
        if checked.main.is_some() && precision::holds_floats(checked) {
            proof.precision = Some(precision::measure(&self.file, &program, &self.options, self.steps));
            proof.print_precision()?;
        }
        self.plant(&mut proof, &trials)?;
        proof.print_planted()?;
        self.write_page(&proof)?;
        proof.outcome()
    }

    /// The devices to compare with the reference: the one asked for, or else all that are present.
    fn devices(&self) -> Outcome<Vec<Device>> {
        let options = &self.options.device;
        match options.backend {
            BackendChoice::Reference => {
                Err(Failure::new(Status::Usage, "`--backend` names what to compare with the reference"))
            }
            BackendChoice::Cpu | BackendChoice::Gpu => Ok(vec![options.open()?]),
            BackendChoice::Auto => match options.gpu() {
                Ok(gpu) => Ok(vec![options.cpu(), gpu]),
                Err(error) if options.device.is_some() => Err(error.into()),
                Err(error) => {
                    console::note(format_args!("only the CPU is compared: {error}"));
                    Ok(vec![options.cpu()])
                }
            },
        }
    }

    fn plant(&self, proof: &mut Proof, trials: &[Trial]) -> Outcome {
        let checked = internal::checked(proof.program);
        let initial =
            internal::capture(&mut trials[0].simulation(proof.program, &Device::reference(), &self.options)?)?;
        match verdict::MutationTester::new(checked, trials, self.options.code.interpreted(), initial) {
            Ok(tester) => {
                let faults = plant::possible_faults(checked);
                proof.possible = faults.len();
                proof.planted = tester.judge_all(spread(faults, self.faults));
            }
            Err(failure) => proof.failure = Some(failure),
        }
        Ok(())
    }

    fn write_page(&self, proof: &Proof) -> Outcome {
        let default = || Path::new("build").join(self.file.file_stem().unwrap_or_default());
        let folder = self.output.clone().unwrap_or_else(default);
        let path = folder.join("proof.html");
        let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, page::page(proof)));
        written.map_err(|error| paths::cannot("write", &path, error))?;
        console::print(format_args!("\nThe proof page is {}", path.display()))
    }
}

/// At most `most` of `items`, evenly spaced.
fn spread<T>(items: Vec<T>, most: usize) -> Vec<T> {
    let (count, most) = (items.len(), most.min(items.len()));
    items.into_iter().enumerate().filter(|(index, _)| index * most % count < most).map(|(_, item)| item).collect()
}

impl<'a> Proof<'a> {
    fn new(file: &'a Path, program: &'a Program, options: &'a RunOptions, trials: &[Trial]) -> Self {
        let tests = internal::checked(program).tests.len();
        let tests = (tests > 0).then(|| format!("at the end of {}", counted(tests, "test")));
        let steps = match trials[0] {
            Trial::Steps(steps) => Some(format!("at each of {}", counted(steps as usize, "step"))),
            Trial::Test(_) => None,
        };
        let extent = steps.into_iter().chain(tests).collect::<Vec<_>>().join(" and ");
        Self {
            file,
            program,
            options,
            extent,
            comparisons: Vec::new(),
            precision: None,
            derivatives: Vec::new(),
            failure: None,
            planted: Vec::new(),
            possible: 0,
        }
    }

    fn print_comparison(&self, comparison: &Comparison) -> Outcome {
        let (style, verdict) = if comparison.difference.is_none() { (GOOD, "same") } else { (BAD, "DIFFERS") };
        let (name, finding) = (comparison.name(), self.finding(comparison));
        console::print(format_args!("{style}{verdict:<9}{style:#} {name}: {finding}"))
    }

    /// What comparing one back end with the reference showed.
    fn finding(&self, comparison: &Comparison) -> String {
        let Some(difference) = &comparison.difference else {
            return match &comparison.shared_fault {
                Some(moment) => format!("the reference's bits, and like it a fault {moment}"),
                None => {
                    format!("the reference's bits {} ({} compared)", self.extent, counted(comparison.words, "word"))
                }
            };
        };
        let sources = &internal::checked(self.program).sources;
        let statement = difference.statement.map(|span| format!(", first after {}", sources.location(span)));
        format!("{}{}: {}", difference.moment, statement.unwrap_or_default(), difference.what)
    }

    fn print_precision(&self) -> Outcome {
        console::print(format_args!("\n{STRONG}{}{STRONG:#}", self.precision_summary()))?;
        let Some(Ok(cost)) = &self.precision else { return Ok(()) };
        let width = cost.places.iter().map(|place| place.name.chars().count()).max().unwrap_or(0);
        for place in &cost.places {
            console::print(format_args!("{:10}{:width$}  {}", "", place.name, place.finding))?;
        }
        let Some(loss) = &cost.loss else { return Ok(()) };
        let sources = &internal::checked(self.program).sources;
        console::print(format_args!("{BAD}{:<9}{BAD:#} {}: {}", "lost", sources.location(loss.span), loss.what))?;
        console::print(format_args!("{:10}  {}", "", source_line(sources, loss.span).concat().trim()))
    }

    fn precision_summary(&self) -> String {
        match &self.precision {
            Some(Ok(cost)) => format!("What survives in binary32, beside `--precision double`, {}:", cost.moment),
            Some(Err(why)) => format!("It could not be run with `--precision double`: {why}"),
            None => String::new(),
        }
    }

    fn print_derivatives(&self) -> Outcome {
        self.derivatives.iter().try_for_each(|finding| {
            let (style, verdict) = (if finding.matches() { GOOD } else { BAD }, finding.verdict());
            let location = internal::checked(self.program).sources.location(finding.span);
            console::print(format_args!("{style}{verdict:<9}{style:#} {location}: {}", finding.describe()))
        })
    }

    fn print_planted(&self) -> Outcome {
        let sources = &internal::checked(self.program).sources;
        console::print(format_args!("\n{STRONG}{}{STRONG:#}", self.planted_summary()))?;
        self.planted.iter().try_for_each(|Judged { fault, verdict }| {
            let style = if let Verdict::Caught(_) = verdict { GOOD } else { BAD };
            let (word, location) = (verdict.word(), sources.location(fault.span));
            console::print(format_args!(
                "{style}{word:<9}{style:#} {location}: {}; {}",
                fault.change,
                verdict.reason()
            ))?;
            console::print(format_args!("{:10}  {}", "", source_line(sources, fault.span).concat().trim()))
        })
    }

    fn planted_summary(&self) -> String {
        let caught = self.planted.iter().filter(|judged| matches!(judged.verdict, Verdict::Caught(_))).count();
        let (planted, possible) = (self.planted.len(), self.possible);
        let sampled = if planted < possible { format!(" of {possible} possible") } else { String::new() };
        match &self.failure {
            Some((_, failure)) => format!("No fault was planted, since the program fails as it is: {failure}."),
            None if possible == 0 => "No fault was planted, since no kernel that runs has a place for one.".to_owned(),
            None => {
                format!(
                    "{}{sampled}: {caught} caught, {} survived.",
                    counted(planted, "planted fault"),
                    planted - caught
                )
            }
        }
    }

    fn outcome(&self) -> Outcome {
        if let Some(differing) = self.comparisons.iter().find(|comparison| comparison.difference.is_some()) {
            let sentence = format!("{} differs from the reference {}", differing.name(), self.finding(differing));
            return Err(Failure::new(Status::Failed, sentence));
        }
        if let Some(wrong) = self.derivatives.iter().find(|finding| finding.is_wrong()) {
            let location = internal::checked(self.program).sources.location(wrong.span);
            return Err(Failure::new(Status::Failed, format!("at {location}, {}", wrong.describe())));
        }
        self.failure.as_ref().map_or(Ok(()), |(status, failure)| Err(Failure::new(*status, failure)))
    }
}

/// The line in which a span starts: what stands before the span, in it, and after it.
fn source_line(sources: &lusine_syntax::Sources, span: lusine_syntax::Span) -> [&str; 3] {
    let (before, rest) = sources.file(span.file).text.split_at(span.start as usize);
    let rest = rest.split(['\n', '\r']).next().unwrap_or_default();
    let (inside, after) = rest.split_at(rest.len().min(span.range().len()));
    [before.rsplit(['\n', '\r']).next().unwrap_or_default(), inside, after]
}
