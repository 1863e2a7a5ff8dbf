//! The reference interpreter: what a program means.
//!
//! It walks [`Program`] directly and shares nothing with lowering, so that it can catch lowering's mistakes. It is
//! plain, not fast, but it keeps the costs that the language promises. Constants are evaluated by the same code.
//!
//! Values are words on one stack, which also holds the locals of every function that is running.

mod built_in;
mod call;
mod columns;
mod differences;
mod evidence;
mod expression;
pub mod float;
mod fold;
mod group;
mod lattice;
mod magnitudes;
mod matrix;
mod memory;
mod numbers;
mod operator;
mod periods;
mod rows;
mod sends;
mod state;
mod statement;
mod stop;
mod watches;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use lusine_syntax::Span;

pub use differences::Comparison;
pub use evidence::Operand;
pub use magnitudes::{Magnitudes, Operation, OperationKind};
pub use state::{Columns, Erasure, State};
pub use stop::{Stop, describe};

use crate::program::{ColumnId, FunctionId, GlobalWord, Program, walk};
use call::Frame;
use memory::Memory;
use rows::RowLoop;

/// The most operations that the constants of one program may take: the fuel that a compilation starts with.
pub const CONSTANT_WORK: u64 = 50_000_000;

/// Runs a kernel that has no parameters and reads no state, taking one from `fuel` for each operation. `program` may
/// be only partly built.
pub fn evaluate(program: &Program, function: FunctionId, fuel: &mut u64) -> Result<Vec<u32>, Stop> {
    let (mut state, mut memory) = (State::default(), Memory::default());
    let options = Options { most_work: *fuel, ..Options::default() };
    let mut machine = Machine::new(program, &options, &mut state, &mut memory);
    let result = machine.enter(function).map(|()| machine.stack);
    *fuel = fuel.saturating_sub(memory.work);
    result.map_err(|stop| *stop)
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Whether storing `nan` or an infinity in state is a fault.
    pub trap_nan: bool,
    /// The words that [`State::history`] keeps at the end of every step.
    pub recorded: Vec<GlobalWord>,
    /// The number of operations after which the interpreter gives up.
    pub most_work: u64,
    pub host: Option<Arc<dyn Host>>,
    /// Whether to gather [`Interpreter::take_magnitudes`].
    pub survey: bool,
}

/// Whoever runs the interpreter, who is asked at every round of a loop.
pub trait Host: std::fmt::Debug + Send + Sync {
    /// Whether to give up the step that follows `steps` others. The answer may be long in coming.
    fn breaks_off(&self, steps: u64) -> bool;
}

impl Default for Options {
    fn default() -> Self {
        Self { trap_nan: false, recorded: Vec::new(), most_work: u64::MAX, host: None, survey: false }
    }
}

/// A program and its state. After a [`Stop`], the state means nothing.
pub struct Interpreter {
    program: Arc<Program>,
    options: Options,
    state: State,
    memory: Memory,
}

impl Interpreter {
    pub fn new(program: Arc<Program>, options: Options, state: State) -> Self {
        let mut memory = Memory::default();
        memory.survey = options.survey.then(Box::default);
        Self { program, options, state, memory }
    }

    /// Runs `start`, if the program has one.
    pub fn start(&mut self) -> Result<(), Stop> {
        self.program.start.map_or(Ok(()), |start| self.run(start))
    }

    /// Runs `main` and ends the step.
    pub fn step(&mut self) -> Result<(), Stop> {
        self.with_machine(|machine| machine.step())
    }

    /// Runs a procedure that has no parameters, such as a test.
    pub fn run(&mut self, procedure: FunctionId) -> Result<(), Stop> {
        self.with_machine(|machine| machine.enter(procedure))
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn state_mut(&mut self) -> &mut State {
        self.memory.forget();
        &mut self.state
    }

    /// The number of operations done so far.
    pub fn work(&self) -> u64 {
        self.memory.work
    }

    /// What the condition of the `assert` that failed was made of.
    pub fn evidence(&self) -> &[Operand] {
        &self.memory.evidence
    }

    /// The sizes of what each operation has given since this was last asked.
    pub fn take_magnitudes(&mut self) -> HashMap<Operation, Magnitudes> {
        self.memory.survey.iter_mut().flat_map(|survey| survey.operations.drain()).collect()
    }

    /// What has been found of each derivative that is compared with finite differences.
    pub fn comparisons(&self) -> &BTreeMap<Span, Comparison> {
        &self.memory.differences.comparisons
    }

    fn with_machine(&mut self, run: impl FnOnce(&mut Machine) -> Outcome<()>) -> Result<(), Stop> {
        run(&mut Machine::new(&self.program, &self.options, &mut self.state, &mut self.memory)).map_err(|stop| *stop)
    }
}

/// The stop is boxed so that a word's result stays in registers.
type Outcome<T> = Result<T, Box<Stop>>;

/// Code that is running.
struct Machine<'p> {
    program: &'p Program,
    options: &'p Options,
    state: &'p mut State,
    memory: &'p mut Memory,
    stack: Vec<u32>,
    frame: Frame<'p>,
    /// The frames that wait for a call to return.
    callers: Vec<Frame<'p>>,
    /// The rows that the running `by` and `within` folds have listed, the innermost last.
    listed: Vec<u32>,
    row_loop: Option<RowLoop>,
    /// What the running procedures have taken `inout`, the innermost last.
    places: Vec<statement::Located>,
    /// The scratch columns that are alive, oldest first, each with an array for each word.
    scratch: Vec<(ColumnId, Vec<Vec<u32>>)>,
}

impl<'p> Machine<'p> {
    fn new(program: &'p Program, options: &'p Options, state: &'p mut State, memory: &'p mut Memory) -> Self {
        Self {
            program,
            options,
            state,
            memory,
            stack: Vec::new(),
            frame: Frame::default(),
            callers: Vec::new(),
            listed: Vec::new(),
            row_loop: None,
            places: Vec::new(),
            scratch: Vec::new(),
        }
    }

    fn step(&mut self) -> Outcome<()> {
        if let Some(main) = self.program.main {
            self.enter(main)?;
        }
        let recorded = &self.options.recorded;
        self.watch_globals(|watch| watch.is_among(recorded));
        self.state.end_step(self.program, &self.options.recorded);
        self.memory.note_write(memory::Input::Step);
        Ok(())
    }

    #[inline]
    fn pop(&mut self) -> u32 {
        self.stack.pop().expect("an operand is on the stack")
    }

    /// Takes a vector of at most three elements off the stack. The missing ones are 0.
    fn pop_axes(&mut self, axes: usize) -> [u32; 3] {
        let mut words = [0; 3];
        for word in words[..axes].iter_mut().rev() {
            *word = self.pop();
        }
        words
    }

    /// Leaves the `width` words at `from` on top of the stack at `start`, dropping all else from there up.
    #[inline]
    fn keep(&mut self, start: usize, from: usize, width: usize) {
        for word in 0..width {
            self.stack[start + word] = self.stack[from + word];
        }
        self.stack.truncate(start + width);
    }

    #[inline]
    fn width(&self, ty: crate::program::Type) -> usize {
        self.program.width(ty) as usize
    }
}
