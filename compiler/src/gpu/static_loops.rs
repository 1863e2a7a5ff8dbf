//! Works out, while compiling, the rounds of *static* loops: loops of passes that count by no state, as `half *= 2`
//! does.
//!
//! Such a loop is split in two. Its *control* has the names that are known in each round, and is run here. The rest
//! stays for the device, which is given those names as arguments, and so needs no dispatch to count or to test.

use rustc_hash::{FxHashMap, FxHashSet};

use super::MOST_GIVEN;
use super::cost::is_large;
use crate::deep;
use crate::flow::{
    Block, Flow, Kind, Loop, Op, Rounds, Statement, Value, evaluate_binary, evaluate_unary, free_values, visit,
};

/// The most passes that all of a program's loops are written out to, which bounds the size of its plan.
const MOST_PASSES: u32 = 1 << 15;
/// The most statements that are run to evaluate one loop.
const MOST_STATEMENTS: u32 = 1 << 20;

#[derive(Default)]
pub struct StaticLoops {
    /// The names that only the controls give.
    pub known: FxHashSet<Value>,
    /// The control of each loop that was split, by the counter of what is left, whose bounds mean nothing.
    pub controls: FxHashMap<Value, Loop>,
    /// The known results of the outermost of those loops.
    pub constants: FxHashMap<Value, u32>,
    passes: u32,
}

impl StaticLoops {
    /// Splits the loops of every routine.
    pub fn of(flow: &mut Flow) -> StaticLoops {
        let mut static_loops = StaticLoops::default();
        flow.transform(|flow, mut block| {
            static_loops.search(flow, &mut block.statements);
            block
        });
        static_loops
    }

    /// Splits the outermost loops that it can.
    fn search(&mut self, flow: &mut Flow, statements: &mut [Statement]) {
        let is_region = |statement: &Statement| matches!(statement, Statement::Loop(_) | Statement::If { .. });
        for statement in statements.iter_mut().filter(|statement| is_region(statement) && is_large(statement)) {
            if !matches!(statement, Statement::Loop(_)) || self.resolve(flow, statement).is_none() {
                statement.children_mut().into_iter().for_each(|inner| deep(|| self.search(flow, inner)));
            }
        }
    }

    fn resolve(&mut self, flow: &mut Flow, whole: &mut Statement) -> Option<()> {
        let mut rest = vec![whole.clone()];
        let mut splitter = Splitter {
            known: known_names(&rest, self.constants.keys().copied().collect()),
            controls: FxHashMap::default(),
            flow,
        };
        let control = splitter.split(&mut rest, true);
        let Splitter { known, controls, flow } = splitter;
        let Statement::Loop(Loop { rounds: Rounds::Counted { counter, .. }, .. }) = rest[0] else { return None };
        let results = &controls.get(&counter)?.results;
        let mut passes = 0;
        visit(&rest, &mut |inner| passes += u32::from(matches!(inner, Statement::Pass(_) | Statement::Chain(_))));
        let most_rounds = (MOST_PASSES - self.passes) / passes;
        let mut trial = Evaluator { rounds: most_rounds, statements: MOST_STATEMENTS, ..Evaluator::new(flow, self) };
        trial.run(&control)?;
        if free_values(&rest).iter().filter(|name| known.contains(name)).count() > MOST_GIVEN {
            return None;
        }
        self.constants.extend(results.iter().map(|name| (*name, trial.word(*name))));
        self.passes += (most_rounds - trial.rounds) * passes;
        self.known.extend(known);
        self.controls.extend(controls);
        *whole = rest.remove(0);
        Some(())
    }
}

/// `known`, and the names in `statements`, outside their passes, that depend on no state and on no other earlier name.
pub fn known_names(statements: &[Statement], mut known: FxHashSet<Value>) -> FxHashSet<Value> {
    visit(statements, &mut |statement| {
        known.extend(statement.outputs().into_iter().copied().chain(statement.binders()))
    });
    loop {
        let before = known.len();
        forget(statements, &mut known);
        if known.len() == before {
            return known;
        }
    }
}

fn is_known(known: &FxHashSet<Value>, value: &Value) -> bool {
    value.constant().is_some() || known.contains(value)
}

/// Takes from `known` the names that `statements` give from anything else.
fn forget(statements: &[Statement], known: &mut FxHashSet<Value>) {
    for statement in statements {
        match statement {
            Statement::Let(
                _,
                op @ (Op::Unary(..) | Op::Binary(..) | Op::Double { .. } | Op::Select(..) | Op::Call(..)),
            ) if op.operands().into_iter().all(|operand| is_known(known, operand)) => {}
            Statement::If { condition, then, otherwise, results } => {
                [then, otherwise].iter().for_each(|arm| deep(|| forget(&arm.statements, known)));
                for (result, (a, b)) in results.iter().zip(then.results.iter().zip(&otherwise.results)) {
                    if ![condition, a, b].into_iter().all(|value| is_known(known, value)) {
                        known.remove(result);
                    }
                }
            }
            Statement::Loop(repeated) if statement.is_parallel() => {
                deep(|| forget(&repeated.body.statements, known));
                let is_static = has_static_rounds(repeated, known) && is_large(statement);
                if let (false, Rounds::Counted { counter, .. }) = (is_static, repeated.rounds) {
                    known.remove(&counter);
                }
                for (position, parameter) in repeated.parameters.iter().enumerate() {
                    let sources = [parameter, &repeated.initial[position], &repeated.body.results[position]];
                    if !(is_static && sources.into_iter().all(|value| is_known(known, value))) {
                        known.remove(parameter);
                        known.remove(&repeated.results[position]);
                    }
                }
            }
            _ => visit(std::slice::from_ref(statement), &mut |inner| {
                inner.outputs().into_iter().copied().chain(inner.binders()).for_each(|name| _ = known.remove(&name));
            }),
        }
    }
}

fn has_static_rounds(repeated: &Loop, known: &FxHashSet<Value>) -> bool {
    match repeated.rounds {
        Rounds::Counted { from, to, .. } => is_known(known, &from) && is_known(known, &to),
        Rounds::While { again } => is_known(known, &again),
    }
}

struct Splitter<'a> {
    flow: &'a mut Flow,
    known: FxHashSet<Value>,
    controls: FxHashMap<Value, Loop>,
}

impl Splitter<'_> {
    /// Takes out of `statements` what is known, and gives it. With `sure` they run whenever their control does, so it
    /// takes their checks too.
    fn split(&mut self, statements: &mut Vec<Statement>, sure: bool) -> Vec<Statement> {
        let mut control = Vec::new();
        for mut statement in std::mem::take(statements) {
            let stays = match &statement {
                Statement::Let(name, _) if self.known.contains(name) => false,
                Statement::Check { holds, .. } if sure && self.known.contains(holds) => false,
                Statement::If { .. } => {
                    control.extend(deep(|| self.split_branch(&mut statement, sure)));
                    let is_idle =
                        statement.outputs().is_empty() && statement.children().iter().all(|arm| arm.is_empty());
                    statements.extend((!is_idle).then_some(statement));
                    continue;
                }
                Statement::Loop(_) if statement.is_parallel() => {
                    control.extend(deep(|| self.split_loop(&mut statement)));
                    true
                }
                _ => true,
            };
            if stays { statements.push(statement) } else { control.push(statement) }
        }
        control
    }

    fn split_branch(&mut self, branch: &mut Statement, sure: bool) -> Vec<Statement> {
        let Statement::If { condition, then, otherwise, results } = branch else { unreachable!("it is a branch") };
        let is_static = is_known(&self.known, condition);
        let taken: Vec<bool> = results.iter().map(|result| self.known.contains(result)).collect();
        let [then, otherwise] = [then, otherwise].map(|arm| Block {
            statements: self.split(&mut arm.statements, sure && is_static),
            results: take(&mut arm.results, &taken),
        });
        match is_static {
            true => vec![Statement::If { condition: *condition, then, otherwise, results: take(results, &taken) }],
            false => [then.statements, otherwise.statements].concat(),
        }
    }

    fn split_loop(&mut self, statement: &mut Statement) -> Vec<Statement> {
        let large = is_large(statement);
        let Statement::Loop(repeated) = statement else { unreachable!("it is a loop") };
        let taken: Vec<bool> = repeated.parameters.iter().map(|parameter| self.known.contains(parameter)).collect();
        let rounds_differ = match repeated.rounds {
            Rounds::Counted { counter, .. } => {
                taken.contains(&true)
                    || repeated.body.results.contains(&counter)
                    || free_values(&repeated.body.statements).contains(&counter)
            }
            Rounds::While { .. } => true,
        };
        let is_static = large && rounds_differ && has_static_rounds(repeated, &self.known);
        let statements = self.split(&mut repeated.body.statements, is_static);
        if !is_static {
            return statements;
        }
        let counter = self.flow.name(Kind::Integer);
        let control = Loop {
            rounds: std::mem::replace(
                &mut repeated.rounds,
                Rounds::Counted { counter, from: Value::ZERO, to: Value::ZERO },
            ),
            parameters: take(&mut repeated.parameters, &taken),
            initial: take(&mut repeated.initial, &taken),
            body: Block { statements, results: take(&mut repeated.body.results, &taken) },
            results: take(&mut repeated.results, &taken),
        };
        self.controls.insert(counter, control.clone());
        vec![Statement::Loop(control)]
    }
}

/// Takes out of `values` those that are marked.
fn take(values: &mut Vec<Value>, marks: &[bool]) -> Vec<Value> {
    let mut marks = marks.iter();
    values.extract_if(.., |_| marks.next() == Some(&true)).collect()
}

/// The control of a loop that goes round once if `condition` is `wanted`, and else not at all.
pub fn once_if(flow: &mut Flow, condition: Value, wanted: bool) -> Loop {
    let (from, to) = if wanted { (Value::FALSE, condition) } else { (condition, Value::TRUE) };
    let rounds = Rounds::Counted { counter: flow.name(Kind::Bool), from, to };
    Loop { rounds, parameters: vec![], initial: vec![], body: Block::default(), results: vec![] }
}

/// Runs controls. It gives `None` if a check fails, or it has used up its rounds or statements.
pub struct Evaluator<'a> {
    flow: &'a Flow,
    words: FxHashMap<Value, u32>,
    rounds: u32,
    statements: u32,
}

impl<'a> Evaluator<'a> {
    pub fn new(flow: &'a Flow, static_loops: &StaticLoops) -> Self {
        Evaluator { flow, words: static_loops.constants.clone(), rounds: u32::MAX, statements: u32::MAX }
    }

    /// A name in an arm that has not run means nothing.
    pub fn word(&self, value: Value) -> u32 {
        value.constant().or_else(|| self.words.get(&value).copied()).unwrap_or(0)
    }

    /// Runs round number `round` of `control`, after those before it, and says whether there is one.
    pub fn round(&mut self, control: &Loop, round: u32) -> Option<bool> {
        let values = if round == 0 { &control.initial } else { &control.body.results };
        let goes_on = match control.rounds {
            Rounds::Counted { from, to, .. } => (self.word(from).wrapping_add(round) as i32) < self.word(to) as i32,
            Rounds::While { again } => round == 0 || self.word(again) != 0,
        };
        self.assign(if goes_on { &control.parameters } else { &control.results }, values);
        if goes_on {
            if let Rounds::Counted { counter, from, .. } = control.rounds {
                self.words.insert(counter, self.word(from).wrapping_add(round));
            }
            self.rounds = self.rounds.checked_sub(1)?;
            self.run(&control.body.statements)?;
        }
        Some(goes_on)
    }

    fn assign(&mut self, names: &[Value], values: &[Value]) {
        let words: Vec<u32> = values.iter().map(|value| self.word(*value)).collect();
        self.words.extend(names.iter().copied().zip(words));
    }

    fn run(&mut self, statements: &[Statement]) -> Option<()> {
        self.statements = self.statements.checked_sub(statements.len() as u32)?;
        for statement in statements {
            match statement {
                Statement::Let(name, op) => {
                    let word = self.operation(*op)?;
                    self.words.insert(*name, word);
                }
                Statement::Check { holds, .. } if self.word(*holds) != 0 => {}
                Statement::If { condition, then, otherwise, results } => {
                    let arm = if self.word(*condition) != 0 { then } else { otherwise };
                    deep(|| self.run(&arm.statements))?;
                    self.assign(results, &arm.results);
                }
                Statement::Loop(control) => {
                    let mut round = 0;
                    while deep(|| self.round(control, round))? {
                        round += 1;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn operation(&mut self, op: Op) -> Option<u32> {
        Some(match op {
            Op::Unary(op, a) => evaluate_unary(op, a.kind(), self.word(a)),
            Op::Binary(op, a, b) => evaluate_binary(op, a.kind(), self.word(a), self.word(b)),
            Op::Double { op, word, a, b } => {
                op.evaluate(a.map(|a| self.word(a)), b.map(|b| self.word(b)))[usize::from(word)]
            }
            Op::Select(condition, a, b) => self.word(if self.word(condition) != 0 { a } else { b }),
            Op::Call(called, a, b) => {
                let function = self.flow.functions.iter().find(|function| function.elementary == called)?;
                self.assign(&function.parameters, &[a, b]);
                self.run(&function.body.statements)?;
                self.word(function.body.results[0])
            }
            _ => return None,
        })
    }
}
