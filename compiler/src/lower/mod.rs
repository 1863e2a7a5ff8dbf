//! Lowers a `Program` to `Flow`: every call is inlined, and every value becomes a list of scalars.
//!
//! Lowering runs the program symbolically. Its locals are [`variables`](control), which hold `Flow` values instead of
//! words, and where the program branches or loops, the variables that it assigns become the results of that statement.

mod arithmetic;
mod calls;
mod columns;
mod control;
mod doubles;
mod expressions;
mod folds;
mod geometry;
mod groups;
mod loops;
mod periods;
mod places;
mod ranges;
mod rows;
mod scalars;
mod sends;
mod state;
mod statements;
mod tables;
mod unroll;
mod watches;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use crate::fault::{Cause, Site};
use crate::flow::{Block, Builder, Entry, Flow, Function, Kind, Value, int};
use crate::program::{Elementary, FunctionId, Precision, Program};
use crate::settings::Settings;
use calls::Activation;
use control::Variables;
use rows::OwnRow;
use unroll::{Loops, Unrolling};

/// The most expressions that one routine may expand to.
const MOST_WORK: u32 = 16_000_000;
/// Writing a loop out may show that one inside it should be too, so a routine is lowered up to this many times.
const MOST_LOWERINGS: u32 = 5;

/// Why a program could not be lowered.
pub(crate) enum Failure {
    TooLarge { most: u32 },
    Internal(&'static str),
}

pub(crate) fn lower(program: &Program, settings: &Settings) -> Result<Flow, Failure> {
    let mut flow = state::declare(program, settings);
    let test = settings.test.map(|test| program.tests[test].function);
    let start = routine(program, settings, &mut flow, |lowerer| lowerer.procedure(program.start))?;
    let step = routine(program, settings, &mut flow, |lowerer| lowerer.step())?;
    let test = routine(program, settings, &mut flow, |lowerer| match test {
        Some(_) => lowerer.procedure(test),
        None => lowerer.watches(),
    })?;
    flow.routines.extend([(Entry::Start, start), (Entry::Step, step), (Entry::Test, test)]);
    // Those of doubles are inlined.
    for &(elementary, _, kernel) in program.elementary.iter().filter(|defined| defined.1 == Precision::Float) {
        let function = define(program, settings, &mut flow, elementary, kernel)?;
        flow.functions.push(function);
    }
    Ok(flow)
}

fn routine(
    program: &Program,
    settings: &Settings,
    flow: &mut Flow,
    body: impl Fn(&mut Lowerer),
) -> Result<Block, Failure> {
    let (before, mut wanted, mut tries) = (flow.clone(), Loops::new(), 1..MOST_LOWERINGS);
    loop {
        let (known, mut lowerer) = (wanted.len(), Lowerer::new(program, settings, flow));
        lowerer.unrolling = Unrolling::new(wanted);
        body(&mut lowerer);
        wanted = std::mem::take(&mut lowerer.unrolling.wanted);
        if wanted.len() == known || lowerer.error.is_some() || tries.next().is_none() {
            return lowerer.finish(vec![]);
        }
        *flow = before.clone();
    }
}

fn define(
    program: &Program,
    settings: &Settings,
    flow: &mut Flow,
    elementary: Elementary,
    kernel: FunctionId,
) -> Result<Function, Failure> {
    let mut lowerer = Lowerer::new(program, settings, flow);
    let function = &program.functions[kernel];
    let parameters: Vec<Value> = (0..function.parameters).map(|_| lowerer.build.binder(Kind::Float)).collect();
    let arguments = parameters.iter().map(|parameter| vec![*parameter]).collect();
    let results = lowerer.enter(kernel, arguments, (&[], vec![]), function.span);
    Ok(Function { elementary, parameters, body: lowerer.finish(results)? })
}

struct Lowerer<'a> {
    program: &'a Program,
    settings: &'a Settings,
    build: Builder<'a>,
    variables: Variables,
    activations: Vec<Activation<'a>>,
    /// The position of the activation whose code is being lowered.
    current: usize,
    own: Option<OwnRow>,
    /// The scratch columns that are alive, oldest first, each with its words.
    scratch: Vec<(crate::program::ColumnId, Vec<crate::flow::ColumnId>)>,
    /// The procedure's statement that is being lowered.
    origin: Span,
    sites: FxHashMap<Site, u32>,
    /// The coordinates, or the position, that each of these rows was found at.
    found_at: FxHashMap<(crate::program::TableId, Value), Vec<Value>>,
    unrolling: Unrolling,
    /// In a [watch](watches), the variable that says whether it has faulted.
    spoilt: Option<usize>,
    work: u32,
    error: Option<Failure>,
}

impl<'a> Lowerer<'a> {
    fn new(program: &'a Program, settings: &'a Settings, flow: &'a mut Flow) -> Self {
        Lowerer {
            program,
            settings,
            sites: flow.sites.iter().cloned().zip(1..).collect(),
            build: Builder::new(flow),
            variables: Variables::default(),
            activations: Vec::new(),
            current: 0,
            own: None,
            found_at: FxHashMap::default(),
            scratch: Vec::new(),
            origin: Span::default(),
            unrolling: Unrolling::default(),
            spoilt: None,
            work: 0,
            error: None,
        }
    }

    fn finish(self, results: Vec<Value>) -> Result<Block, Failure> {
        self.error.map_or_else(|| Ok(self.build.finish(results)), Err)
    }

    /// Counts one more piece of work, and says whether to go on.
    fn spend(&mut self) -> bool {
        self.work += 1;
        if self.work > MOST_WORK && self.error.is_none() {
            self.error = Some(Failure::TooLarge { most: MOST_WORK });
        }
        self.error.is_none()
    }

    fn site(&mut self, cause: Cause, span: Span) -> u32 {
        let (site, sites) = (Site { cause, span: self.in_program(span) }, &mut self.build.flow.sites);
        *self.sites.entry(site).or_insert_with_key(|site| {
            sites.push(site.clone());
            sites.len() as u32
        })
    }

    fn check(&mut self, holds: Value, cause: Cause, span: Span) {
        if let Some(spoilt) = self.spoilt {
            self.spoil_unless(spoilt, holds);
        } else if holds != Value::TRUE {
            let site = self.site(cause, span);
            self.build.check(holds, int(site));
        }
    }
}
