//! `lusine explain`.

use std::fmt::Write;
use std::path::PathBuf;

use lusine_compiler::gpu::{Command, Plan, Target, Work, plan, settings_for};
use lusine_compiler::{Settings, flow};
use lusine_runtime::internal;
use lusine_syntax::Sources;

use crate::console;
use crate::failure::{Failure, Outcome, Status};
use crate::options::{CodeOptions, CompileOptions, Math};

/// Shows the dispatches of a step on a desktop GPU, what each does and moves, and why it stands alone; needs no device
#[derive(clap::Args)]
pub struct Explain {
    /// The program
    file: PathBuf,
    /// Prints one of the compiler's forms of the program instead
    #[arg(long, value_name = "FORM")]
    show: Option<Form>,
    /// Explains the way back through a step, for a derivative of the run
    #[arg(long, value_name = "LOSS,PLACE")]
    derivative: Option<String>,
    #[command(flatten)]
    compile: CompileOptions,
    #[command(flatten)]
    code: CodeOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// Checked, with a copy of each function for each way that it is called
    Program,
    /// Inlined, split into scalars and optimised
    Flow,
}

impl Explain {
    pub fn run(self) -> Outcome {
        let program = self.compile.compile(&self.file)?;
        internal::require_main(&program)?;
        let program = match self.derivative.as_deref().map(internal::loss_and_place) {
            Some((loss, place)) => internal::adjoint(&program, loss, place)?,
            None => program,
        };
        let settings = Settings { trap_nan: self.code.trap_nan, disabled: self.code.without, ..Settings::default() };
        let checked = internal::checked(&program);
        let target = Target { fast_math: self.code.math == Math::Fast, ..Target::desktop() };
        let failure = |error: &dyn std::error::Error| Failure::new(Status::Device, error.to_string());
        match self.show {
            Some(Form::Program) => return console::print(checked.to_string().trim_end()),
            Some(Form::Flow) => {
                let flow = flow(checked, &settings_for(&settings, &target)).map_err(|error| failure(&error))?;
                return console::print(format!("{flow:#}").trim_end());
            }
            None => {}
        }
        let plan = plan(checked, &settings, &target).map_err(|error| failure(&error))?;
        let mut report = Report { plan: &plan, sources: &checked.sources, text: String::new() };
        report.write();
        console::print(report.text.trim_end())
    }
}

struct Report<'a> {
    plan: &'a Plan,
    sources: &'a Sources,
    text: String,
}

impl Report<'_> {
    fn write(&mut self) {
        let plan = self.plan;
        if let [longest, .., single] = &plan.macro_steps[..] {
            let ((dispatches, bytes), (_, each)) = (self.totals(&longest.commands), self.totals(&single.commands));
            // A macro step that only saves the scalars between steps would show the same passes twice.
            if dispatches == 1 || bytes < each.saturating_mul(longest.steps.into()) {
                self.section(&format!("{} steps at once, in a long run", longest.steps), &longest.commands);
            }
        }
        self.section("One step", plan.macro_steps.last().map_or(&[], |single| &single.commands));
        self.section("Before the first step, and when the host writes what an index depends on", &plan.prepare);
        let words: u64 = plan.buffers.iter().map(|buffer| u64::from(buffer.words)).sum();
        _ = writeln!(self.text, "Device memory: {}", amount(4 * words));
    }

    fn section(&mut self, title: &str, commands: &[Command]) {
        let (dispatches, bytes) = self.totals(commands);
        if dispatches > 0 {
            let plural = if dispatches == 1 { "" } else { "es" };
            _ = writeln!(self.text, "{title}: {dispatches} dispatch{plural}, {} moved", amount(bytes));
            self.commands(commands, 1);
            self.text.push('\n');
        }
    }

    /// The dispatches and bytes of `commands`, if every condition holds and every `while` goes round once.
    fn totals(&self, commands: &[Command]) -> (u64, u64) {
        let of = |command: &Command| match command {
            Command::Dispatch(dispatch) => (1, self.plan.dispatches[*dispatch as usize].work.bytes),
            Command::Swap(..) => (0, 0),
            Command::Repeat { count, body } => {
                let (dispatches, bytes) = self.totals(body);
                (dispatches.saturating_mul((*count).into()), bytes.saturating_mul((*count).into()))
            }
            Command::While { body, .. } => self.totals(body),
        };
        commands.iter().map(of).fold((0, 0), |all, one| (all.0.saturating_add(one.0), all.1.saturating_add(one.1)))
    }

    fn commands(&mut self, commands: &[Command], depth: usize) {
        let margin = "  ".repeat(depth);
        for run in commands.chunk_by(|a, b| self.are_alike(a, b)).collect::<Vec<_>>() {
            let (heading, body) = match &run[0] {
                Command::Dispatch(dispatch) => {
                    self.dispatches(&self.plan.dispatches[*dispatch as usize].work, self.totals(run), &margin);
                    continue;
                }
                Command::Swap(..) => continue,
                Command::Repeat { body: first, .. } => {
                    let rounds = run.iter().filter_map(rounds_of);
                    let count: u32 = rounds.clone().map(|(count, _)| count).sum();
                    let longest = rounds.clone().map(|(_, body)| body).max_by_key(|body| self.totals(body));
                    let longest = longest.unwrap_or(first);
                    let vary = rounds.map(|(_, body)| self.totals(body)).any(|totals| totals != self.totals(longest));
                    (format!("{count} times{}", if vary { ", at most" } else { "" }), longest)
                }
                Command::While { body, .. } => ("while a condition holds, which the host waits to read".into(), body),
            };
            _ = writeln!(self.text, "{margin}{heading}:");
            self.commands(body, depth + 1);
        }
    }

    /// Whether two commands are parts of one job, or rounds of one loop.
    fn are_alike(&self, a: &Command, b: &Command) -> bool {
        let works = self.first_work(a).zip(self.first_work(b));
        std::mem::discriminant(a) == std::mem::discriminant(b)
            && !matches!(a, Command::While { .. })
            && works.is_some_and(|(a, b)| is_alike(a, b))
    }

    fn first_work(&self, command: &Command) -> Option<&Work> {
        match command {
            Command::Dispatch(dispatch) => Some(&self.plan.dispatches[*dispatch as usize].work),
            Command::Swap(..) => None,
            Command::Repeat { body, .. } | Command::While { body, .. } => {
                body.iter().find_map(|inner| self.first_work(inner))
            }
        }
    }

    fn dispatches(&mut self, work: &Work, (count, bytes): (u64, u64), margin: &str) {
        let parts = if count > 1 { format!(", in {count} dispatches") } else { String::new() };
        let moved = if bytes > 0 { format!(", {}", amount(bytes)) } else { String::new() };
        let guarded = if work.guarded { ", if its condition holds" } else { "" };
        _ = writeln!(self.text, "{margin}- {}{parts}{moved}{guarded}", work.description);
        for origin in &work.origins {
            let statement = self.sources.text(*origin).lines().next().unwrap_or("");
            let shown: String = statement.chars().take(70).collect();
            let cut = if shown.len() < statement.len() { "…" } else { "" };
            _ = writeln!(self.text, "{margin}    {}  {shown}{cut}", self.sources.location(*origin));
        }
        if let Some(reason) = &work.apart {
            _ = writeln!(self.text, "{margin}    not fused: {reason}");
        }
    }
}

fn rounds_of(command: &Command) -> Option<(u32, &Vec<Command>)> {
    if let Command::Repeat { count, body } = command { Some((*count, body)) } else { None }
}

/// Whether two dispatches are parts of one job.
fn is_alike(a: &Work, b: &Work) -> bool {
    (&a.description, &a.origins, &a.apart, a.guarded) == (&b.description, &b.origins, &b.apart, b.guarded)
}

/// A number of bytes as a person would write it.
fn amount(bytes: u64) -> String {
    match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(size, _)| bytes as f64 >= *size) {
        Some((size, unit)) => format!("{:.1} {unit}", bytes as f64 / size),
        None => format!("{bytes} B"),
    }
}
