//! The adjoint of a run: a program whose steps carry the derivatives of a loss back through those of another.
//!
//! The adjoint of a variable is the derivative of the loss by it. The adjoint program has the other's state, and an
//! adjoint for each global and column on the way from the places to the loss. Given the state *before* a step, its
//! `main` changes the adjoints from those after that step to those before it. It runs forward again as much of the step
//! as it needs, so the runtime has only to keep the states between steps.
//!
//! [`tree`] writes every procedure out, [`activity`] finds what needs an adjoint, [`blocks`] puts statements in reverse
//! order, and [`crate::derive`] differentiates each one. The result is an ordinary program.

mod activity;
mod blocks;
mod counting;
mod declared;
mod effects;
mod loops;
mod prune;
mod resizes;
mod rows;
mod statements;
mod storage;
mod tree;

use std::collections::{BTreeMap, BTreeSet};

use lusine_syntax::Diagnostic;

use self::effects::Effects;
use self::resizes::Twin;
use self::tree::Node;
use crate::arena::Arena;
use crate::program::{
    Binary, ColumnId, ExpressionKind, Function, FunctionId, GlobalId, LocalId, PlaceRoot, Program, Renaming, Statement,
    StatementKind, TableId, Type, Writer,
};

/// Something that code reads and writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variable {
    Local(LocalId),
    Global(GlobalId),
    Column(ColumnId),
    /// How many rows a table has.
    Rows(TableId),
}

pub type Variables = BTreeSet<Variable>;

/// What is to be differentiated, and by what. Each is a global or a column of state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub loss: Variable,
    pub places: Variables,
}

/// What the `start` of an adjoint program does. They come in this order, with its steps after the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Sets every adjoint to 0, after which the host writes that of the loss.
    Clear,
    /// Goes back through the last step, if [`Adjoint::last_step_differs`].
    LastStep,
    /// Follows the first step, and is left out of a run that has none.
    Settle,
    /// Goes back through `start`, after which only the adjoints of `host` state mean anything.
    Start,
}

/// How to drive an adjoint program. The other program's globals and columns are where they were.
#[derive(Clone, Debug)]
pub struct Adjoint {
    /// Holds a [`Phase`].
    pub phase: GlobalId,
    /// Stands for `lusine.step`, and counts down.
    pub step: GlobalId,
    /// Where the adjoints of the loss and the places are. That of a column may be in another table, row for row.
    pub adjoints: BTreeMap<Variable, Variable>,
    /// A loss that each step overwrites is differentiated only once, by code of its own.
    pub last_step_differs: bool,
    /// What the other program's steps write.
    pub changed: Variables,
    /// As much of that as the adjoint of a step reads.
    pub read_by_step: Variables,
    /// What else of it a step must find, to be taken again.
    pub carried: Variables,
    /// What the adjoint of `start` reads, of all that the other program writes.
    pub read_by_start: Variables,
}

/// Turns a program, whose `derivative`s have not been expanded, into its adjoint.
pub(crate) fn reverse(program: &mut Program, request: &Request) -> Result<Adjoint, Diagnostic> {
    let main = program.main.expect("only a program that can run is differentiated");
    let (span, columns, mut locals) = (program.functions[main].span, program.columns.len(), Arena::default());
    let mut out = Writer { program, locals: &mut locals, span };
    let [mut start, mut main] = [out.program.start, Some(main)].map(|entry| tree::grow(&mut out, entry));
    let [phase, step] = ["phase", "step"].map(|name| storage::add_global(&mut out, name, Type::Integer));
    clear_away(out.program, step);
    let twins = resizes::add_twins(&mut out, [&mut start, &mut main]);
    let (varied, adjoints, scope) = Default::default();
    let mut reverser = Reverser { out, effects: Effects::default(), varied, adjoints, twins, scope };
    let mut adjoint = reverser.run(&start, &main, request, [phase, step])?;
    let Adjoint { changed, read_by_step, carried, read_by_start, .. } = &mut adjoint;
    for variables in [changed, read_by_step, carried, read_by_start] {
        variables.retain(|variable| !matches!(variable, Variable::Column(added) if added.0 as usize >= columns));
    }
    Ok(adjoint)
}

/// Drops what only the forward run needs, and has `step` stand for `lusine.step`.
fn clear_away(program: &mut Program, step: GlobalId) {
    (program.tests, program.checks, program.widgets) = Default::default();
    program.functions.values_mut().filter(|function| function.result.is_none()).for_each(|it| it.body.clear());
    for expression in program.expressions.values_mut().filter(|it| matches!(it.kind, ExpressionKind::Step)) {
        expression.kind = ExpressionKind::Global(step);
    }
}

/// Writes adjoint code.
///
/// Its methods take the variables that are *useful* after some code, and leave those that are useful before it. Only
/// their adjoints hold anything: any other stands for 0, and is cleared when it becomes useful.
struct Reverser<'p> {
    out: Writer<'p>,
    effects: Effects,
    /// What may depend on the places.
    varied: Variables,
    adjoints: BTreeMap<Variable, Variable>,
    twins: BTreeMap<TableId, Twin>,
    /// The locals and scratch columns that are alive.
    scope: Variables,
}

type Code = Result<Vec<Statement>, Diagnostic>;

impl Reverser<'_> {
    fn run(
        &mut self,
        start: &[Node],
        main: &[Node],
        Request { loss, places }: &Request,
        [phase, step]: [GlobalId; 2],
    ) -> Result<Adjoint, Diagnostic> {
        let settings: Variables = places.iter().copied().filter(|place| self.is_host(*place)).collect();
        let varied_by_start = self.varied_by(start, settings.clone());
        self.varied = self.varied_by(main, &varied_by_start | places);
        let at_end = &Variables::from([*loss]) & &self.varied;
        let before_last = self.useful_before(main, at_end.clone());
        let between = self.useful_between_rounds(main, before_last);
        let asked = places | &Variables::from([*loss]);
        let all = &between | &asked;

        let last_step_differs = !at_end.is_subset(&between);
        let last_step = if last_step_differs { self.step_back(main, at_end, &between, step)? } else { Vec::new() };
        let any_step = self.step_back(main, between.clone(), &between, step)?;
        let [clear, settle] = [Variables::new(), between.clone()].map(|mut useful| self.widen(&mut useful, &all));
        let mut useful = &all & &varied_by_start;
        self.varied = varied_by_start;
        let zero = self.out.integer(0);
        let mut before_start = vec![self.out.assign(PlaceRoot::Global(step), zero)];
        before_start.extend(self.block(start, &mut useful)?);
        before_start.extend(self.widen(&mut useful, &settings));

        let (last_step, _) = self.finish(&last_step, &between, step);
        let (any_step, read_by_step) = self.finish(&any_step, &between, step);
        let (before_start, read_by_start) = self.finish(&before_start, &settings, step);
        let phases = self.by_phase(phase, [clear, last_step, settle, before_start]);
        (self.out.program.start, self.out.program.main) = (self.define("start", phases), self.define("main", any_step));

        let [start, main] = [start, main].map(|nodes| tree::forward(&self.out, nodes));
        let [started, changed] = [&start, &main].map(|code| self.visible_writes(code));
        Ok(Adjoint {
            phase,
            step,
            adjoints: asked.into_iter().map(|variable| (variable, self.adjoint(variable))).collect(),
            last_step_differs,
            carried: &(&self.effects.inputs(&mut self.out, &main) & &changed) - &read_by_step,
            read_by_step: &read_by_step & &changed,
            read_by_start: &read_by_start & &(&started | &changed),
            changed,
        })
    }

    fn is_host(&self, place: Variable) -> bool {
        let program = &self.out.program;
        match place {
            Variable::Global(global) => program.globals[global].host,
            Variable::Column(column) => program.tables[program.columns[column].table].host,
            Variable::Local(_) | Variable::Rows(_) => false,
        }
    }

    fn step_back(&mut self, main: &[Node], mut useful: Variables, before: &Variables, step: GlobalId) -> Code {
        let mut code = self.block(main, &mut useful)?;
        code.extend(self.widen(&mut useful, before));
        let (now, one) = (self.out.push(ExpressionKind::Global(step), Type::Integer), self.out.integer(1));
        let earlier = self.out.binary(now, Binary::Subtract, one);
        code.push(self.out.assign(PlaceRoot::Global(step), earlier));
        Ok(code)
    }

    /// As much of some code as the adjoints of `useful` need, and what that reads.
    fn finish(&mut self, code: &[Statement], useful: &Variables, step: GlobalId) -> (Vec<Statement>, Variables) {
        let mut live = self.adjoints_of(useful);
        live.insert(Variable::Global(step));
        let code = self.effects.prune(&mut self.out, code, &mut live);
        (self.out.copy_block(code, &mut Renaming::default()), live)
    }

    fn by_phase(&mut self, phase: GlobalId, blocks: [Vec<Statement>; 4]) -> Vec<Statement> {
        let branch = |(number, block)| {
            let (asked, own) = (self.out.push(ExpressionKind::Global(phase), Type::Integer), self.out.integer(number));
            (self.out.binary(asked, Binary::Equal, own), block)
        };
        let branches = (0..).zip(blocks).map(branch).collect();
        vec![self.out.statement(StatementKind::If { branches, otherwise: Vec::new() })]
    }

    fn define(&mut self, name: &str, body: Vec<Statement>) -> Option<FunctionId> {
        let (name, locals, span) = (format!("adjoint of {name}"), self.out.locals.clone(), self.out.span);
        Some(self.out.program.functions.push(Function {
            name,
            parameters: 0,
            locals,
            result: None,
            body,
            derivative: None,
            span,
        }))
    }
}
