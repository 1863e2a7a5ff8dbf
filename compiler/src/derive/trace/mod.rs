//! Turns an expression of a procedure into steps, by running it symbolically: kernels are inlined, values are split
//! into scalars, and each `derivative` in it is replaced by its own steps and their reverse.

mod derivatives;
mod expressions;
mod folds;
mod statements;

use std::ops::Range;
use std::rc::Rc;

use lusine_syntax::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::graph::*;
use super::{Locals, Root};
use crate::program::{
    Access, Call, ColumnId, Expression, ExpressionId, ExpressionKind, Function, FunctionId, LocalId, Statement, Type,
    WholeArgument, walk,
};

/// The row loop that an expression stands in.
#[derive(Clone)]
pub(super) struct RowLoop {
    pub row: LocalId,
    /// Its own locals, that one among them.
    pub locals: FxHashSet<LocalId>,
    /// The values of those that are never assigned.
    pub initial: FxHashMap<LocalId, ExpressionId>,
}

/// One call that is being inlined, or the procedure itself.
#[derive(Default)]
struct Activation {
    /// `None` for the procedure.
    function: Option<Rc<Function>>,
    /// The variables of each local. A current row has those of a spot.
    locals: FxHashMap<LocalId, Range<usize>>,
    /// The variable that says whether the code is running or leaving, which the result follows.
    pending_jump: usize,
    result: Range<usize>,
    wholes: Vec<WholeArgument>,
    /// The whole parameters that a derivative is being taken by, each with a column of zeros that is added to it.
    nudged: Vec<(u32, ColumnId)>,
    caller: usize,
    /// The innermost call that is not in the library.
    call: Span,
    /// In a declared derivative: its block, and for each change that it has named, a zero and the value that changes.
    changes: Option<(Scope, Vec<Value>)>,
}

pub(super) struct Tracer<'b, 'p> {
    pub build: &'b mut Builder<'p>,
    /// The leaves of what has been read of the procedure and of the state.
    pub roots: FxHashMap<Root, Vec<Value>>,
    /// Each of those leaves, with an expression for it.
    pub inputs: Vec<(Value, ExpressionId)>,
    locals: &'b Locals,
    /// With the block of what differs by row.
    row_loop: Option<(&'b RowLoop, Scope)>,
    variables: Vec<Value>,
    activations: Vec<Activation>,
    current: usize,
    functions: FxHashMap<FunctionId, Rc<Function>>,
    /// How many copies of the present code there are, from writing out the loops around it.
    copies: usize,
}

impl<'b, 'p> Tracer<'b, 'p> {
    /// The open block of `build` is the one for the rows of `row_loop`, if there is one.
    pub fn new(build: &'b mut Builder<'p>, locals: &'b Locals, row_loop: Option<&'b RowLoop>) -> Self {
        Self {
            roots: FxHashMap::default(),
            inputs: Vec::new(),
            locals,
            row_loop: row_loop.map(|row_loop| (row_loop, build.scope())),
            variables: Vec::new(),
            activations: vec![Activation { call: build.span, ..Activation::default() }],
            current: 0,
            functions: FxHashMap::default(),
            copies: 1,
            build,
        }
    }

    fn activation(&mut self) -> &mut Activation {
        &mut self.activations[self.current]
    }

    /// Lets new steps stand at `span`, or at the program's call if that is in the library.
    fn stand_at(&mut self, span: Span) {
        self.build.span = if self.build.program.sources.is_library(span) { self.activation().call } else { span };
    }

    fn zeros(&mut self, ty: Type) -> Vec<Value> {
        self.build.program.leaves(ty).into_iter().map(|leaf| self.build.zero(leaf.ty)).collect()
    }

    /// The leaves of something that the procedure has at hand.
    fn root(&mut self, root: Root, ty: Type) -> Vec<Value> {
        if let Some(values) = self.roots.get(&root) {
            return values.clone();
        }
        let (kind, in_row) = match root {
            Root::Local(local) => {
                (ExpressionKind::Local(local), self.row_loop.is_some_and(|it| it.0.locals.contains(&local)))
            }
            Root::Global(global) => (ExpressionKind::Global(global), false),
            Root::Own(column) => (ExpressionKind::Own { column }, true),
            Root::Step => (ExpressionKind::Step, false),
        };
        let (span, program) = (self.build.span, &mut *self.build.program);
        let of = program.expressions.push(Expression { kind, ty, span });
        let leaves = match (ty, program.leaves(ty)) {
            (Type::Row(table), _) => vec![(Type::Relation(table), of)],
            (_, leaves) if leaves.len() == 1 && leaves[0].ty == ty => vec![(ty, of)],
            (_, leaves) => {
                let part = |offset| ExpressionKind::Part { of, access: Access::Member { offset } };
                let mut push = |ty, offset| program.expressions.push(Expression { kind: part(offset), ty, span });
                leaves.into_iter().map(|leaf| (leaf.ty, push(leaf.ty, leaf.offset))).collect()
            }
        };
        let mut values = Vec::new();
        for (ty, expression) in leaves {
            values.push(match self.row_loop.filter(|_| in_row) {
                Some((_, scope)) => self.build.parameter_of(scope, ty),
                None => self.build.input(ty),
            });
            self.inputs.push((values[values.len() - 1], expression));
        }
        if let Type::Row(_) = ty {
            values = self.build.spot(values[0]);
        }
        self.roots.insert(root, values.clone());
        values
    }

    /// Works out again the row loop's uniform locals that an expression names, so that they can be had before the loop.
    pub fn adopt_uniform_locals(&mut self, root: ExpressionId, tried: &mut FxHashSet<LocalId>) {
        for id in walk::subexpressions(self.build.program, [root]) {
            if let ExpressionKind::Local(local) = self.build.program.expressions[id].kind
                && let Some(&initial) = self.row_loop.and_then(|row_loop| row_loop.0.initial.get(&local))
                && tried.insert(local)
            {
                crate::deep(|| self.adopt_uniform_locals(initial, tried));
                let quiet = std::mem::replace(&mut self.build.quiet, true);
                let values = self.expression(initial);
                self.build.quiet = quiet;
                if self.build.is_uniform(&self.build.scopes(&values)) {
                    self.declare(local, values);
                }
            }
        }
    }

    fn local(&mut self, local: LocalId) -> Vec<Value> {
        match self.activation().locals.get(&local).cloned() {
            Some(variables) => self.variables[variables].to_vec(),
            None => self.root(Root::Local(local), self.locals[local].ty),
        }
    }

    fn declare(&mut self, local: LocalId, values: Vec<Value>) -> Option<Range<usize>> {
        let variables = self.variables.len()..self.variables.len() + values.len();
        self.variables.extend(values);
        self.activation().locals.insert(local, variables)
    }

    /// Traces `body` with `local` holding `values`.
    fn with<T>(&mut self, local: LocalId, values: Vec<Value>, body: impl FnOnce(&mut Self) -> T) -> T {
        let (count, outer) = (self.variables.len(), self.declare(local, values));
        let result = body(self);
        self.variables.truncate(count);
        match outer {
            Some(outer) => self.activation().locals.insert(local, outer),
            None => self.activation().locals.remove(&local),
        };
        result
    }

    /// Hands a whole argument to `trace`, in the caller's activation and at the callee's row.
    fn whole<T>(&mut self, parameter: u32, row: LocalId, trace: impl FnOnce(&mut Self, ExpressionId) -> T) -> T {
        let (spot, argument, callee) = (self.local(row), self.activation().wholes[parameter as usize], self.current);
        self.current = self.activation().caller;
        let result = self.with(argument.row, spot, |this| trace(this, argument.value));
        self.current = callee;
        result
    }

    fn call(&mut self, call: &Call) -> Vec<Value> {
        let (span, program) = (self.build.span, &self.build.program);
        let function =
            self.functions.entry(call.function).or_insert_with(|| program.functions[call.function].clone().into());
        let function = function.clone();
        let arguments: Vec<_> = call.arguments.iter().map(|&argument| self.expression(argument)).collect();
        let (ty, key) =
            (function.result.expect("an expression calls only kernels"), (call.function, arguments.concat()));
        if let Some(question) = Question::named(&function.name) {
            let types: Vec<_> = self.build.program.leaves(ty).iter().map(|leaf| leaf.ty).collect();
            return self.build.push(Kind::Ask(question), &key.1, Vec::new(), &types);
        }
        if let Some(parts) = self.build.decomposition(&key) {
            return parts;
        }
        let arguments = || function.locals.handles().zip(arguments.iter().cloned()).collect::<Vec<_>>();
        let activation = |caller| Activation {
            function: Some(function.clone()),
            wholes: call.wholes.clone(),
            caller,
            call: span,
            ..Activation::default()
        };
        let Some(rule) = &function.derivative else {
            return self.enter(activation(self.current), arguments(), &function.body, ty).0;
        };
        self.build.open(false);
        let results = self.enter(activation(self.current), arguments(), &function.body, ty).0;
        let forward = self.build.close(&results);
        self.build.open(false);
        let given = self.build.parameters_like(&results);
        let arguments = arguments().into_iter().chain(rule.result.map(|result| (result, given))).collect();
        let activation = Activation { changes: Some((self.build.scope(), Vec::new())), ..activation(self.current) };
        // A rule's loops are written out alike wherever it is called.
        let copies = std::mem::replace(&mut self.copies, 1);
        let (changes, named) = self.enter(activation, arguments, &rule.body, ty);
        self.copies = copies;
        let rule = self.build.close(&[changes, named].concat());
        self.build.span = span;
        let results = self.build.push(Kind::Declared, &[], vec![forward, rule], &self.build.types(&results));
        self.build.note_decomposition(key, &results);
        results
    }

    /// Gives what the statements of a kernel return, and the changes that they name.
    fn enter(
        &mut self,
        activation: Activation,
        arguments: Vec<(LocalId, Vec<Value>)>,
        body: &[Statement],
        result: Type,
    ) -> (Vec<Value>, Vec<Value>) {
        let (pending_jump, caller, unset) = (self.variables.len(), self.current, self.zeros(result));
        let (running, results) =
            (self.build.integer(statements::RUNNING), pending_jump + 1..pending_jump + 1 + unset.len());
        self.variables.extend([running].into_iter().chain(unset));
        self.current = self.activations.len();
        self.activations.push(Activation { pending_jump, result: results.clone(), ..activation });
        arguments.into_iter().for_each(|(local, values)| _ = self.declare(local, values));
        self.statements(body);
        let changes = self.activations.pop().and_then(|activation| activation.changes);
        let results = self.variables[results].to_vec();
        self.variables.truncate(pending_jump);
        self.current = caller;
        (results, changes.map_or(Vec::new(), |changes| changes.1))
    }

    /// What `arm` gives, and leaves in the variables, as the condition decides.
    fn choose(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>) -> Vec<Value> {
        if let Some(holds) = self.build.known(condition) {
            return arm(self, holds != 0);
        }
        let (before, span) = (self.variables.clone(), self.build.span);
        let [(then, first), (otherwise, second)] = [true, false].map(|taken| {
            self.build.open(false);
            let results = crate::deep(|| arm(self, taken));
            (self.build.close(&results), std::mem::replace(&mut self.variables, before.clone()))
        });
        let assigned: Vec<_> = (0..before.len()).filter(|&at| first[at] != second[at]).collect();
        let arms = [(then, &first), (otherwise, &second)].map(|(mut block, variables)| {
            block.results.extend(assigned.iter().map(|&at| variables[at]));
            block
        });
        self.build.span = span;
        let mut results = self.build.branch(condition, arms);
        self.variables.copy_from_slice(&first[..before.len()]);
        let merged = results.split_off(results.len() - assigned.len());
        assigned.into_iter().zip(merged).for_each(|(at, value)| self.variables[at] = value);
        results
    }
}
