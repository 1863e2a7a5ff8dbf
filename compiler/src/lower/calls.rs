//! Calls, which are inlined, and whole arguments, which are lowered wherever the callee uses them.

use std::ops::Range;

use lusine_syntax::Span;

use super::Lowerer;
use super::places::Located;
use super::statements::RUNNING;
use crate::arena::Handle;
use crate::flow::Value;
use crate::program::{Call, ExpressionId, Function, FunctionId, LocalId, Type, WholeArgument};

/// One call that is being lowered.
pub(super) struct Activation<'a> {
    pub function: &'a Function,
    /// The variables of each local that is in scope.
    pub locals: Vec<Range<usize>>,
    /// The variable that says whether the code is running or leaving by `continue`, `break` or `return`.
    pub pending_jump: usize,
    pub result: Range<usize>,
    /// What it has taken `inout`.
    pub places: Vec<Located>,
    wholes: &'a [WholeArgument],
    caller: usize,
    /// The innermost call that is not in the library.
    call: Span,
}

impl<'a> Lowerer<'a> {
    pub(super) fn activation(&self) -> &Activation<'a> {
        &self.activations[self.current]
    }

    pub(super) fn procedure(&mut self, procedure: Option<FunctionId>) {
        if let Some(procedure) = procedure {
            self.enter(procedure, vec![], (&[], vec![]), self.program.functions[procedure].span);
        }
    }

    pub(super) fn call(&mut self, call: &'a Call, span: Span) -> Vec<Value> {
        let arguments = call.arguments.iter().map(|argument| self.expression(*argument)).collect();
        let places = call.places.iter().map(|place| self.locate(place, span)).collect();
        self.enter(call.function, arguments, (&call.wholes, places), self.in_program(span))
    }

    pub(super) fn enter(
        &mut self,
        function: FunctionId,
        arguments: Vec<Vec<Value>>,
        (wholes, places): (&'a [WholeArgument], Vec<Located>),
        call: Span,
    ) -> Vec<Value> {
        let function = &self.program.functions[function];
        self.scope(|this| {
            let pending_jump = this.variables.push([RUNNING]).start;
            let unset = function.result.map_or(vec![], |ty| this.constant(ty, std::iter::repeat(0)));
            let result = this.variables.push(unset);
            let (locals, caller) = (vec![0..0; function.locals.len()], this.current);
            this.current = this.activations.len();
            this.activations.push(Activation {
                function,
                locals,
                pending_jump,
                result: result.clone(),
                places,
                wholes,
                caller,
                call,
            });
            for (parameter, values) in function.locals.handles().zip(arguments) {
                this.declare(parameter, values);
            }
            this.statements(&function.body);
            this.activations.pop();
            this.current = caller;
            this.variables.all(result)
        })
    }

    /// Gives a local its variables, until the enclosing scope ends.
    pub(super) fn declare(&mut self, local: LocalId, values: Vec<Value>) {
        let variables = self.variables.push(values);
        let function = self.activation().function;
        if self.may_write_state() {
            for (variable, ty) in variables.clone().zip(self.program.scalars(function.locals[local].ty)) {
                if let Type::Relation(table) = ty {
                    self.variables.relations.push((variable, table));
                }
            }
        }
        self.activations[self.current].locals[local.index()] = variables;
    }

    pub(super) fn variables_of(&self, local: LocalId) -> Range<usize> {
        self.activation().locals[local.index()].clone()
    }

    pub(super) fn local(&self, local: LocalId) -> Vec<Value> {
        self.variables.all(self.variables_of(local))
    }

    /// Lowers `body` with `local` holding `values`.
    pub(super) fn with<T>(&mut self, local: LocalId, values: Vec<Value>, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables_of(local);
        let result = self.scope(|this| {
            this.declare(local, values);
            body(this)
        });
        self.activations[self.current].locals[local.index()] = outer;
        result
    }

    /// Hands a whole argument to `lower`, in the caller's activation and at the callee's row.
    pub(super) fn whole<T>(
        &mut self,
        parameter: u32,
        row: LocalId,
        lower: impl FnOnce(&mut Self, ExpressionId) -> T,
    ) -> T {
        let (row, argument, callee) = (self.local(row), self.activation().wholes[parameter as usize], self.current);
        self.current = self.activation().caller;
        let result = self.with(argument.row, row, |this| lower(this, argument.value));
        self.current = callee;
        result
    }

    /// `span`, or the program's call if that is in the library.
    pub(super) fn in_program(&self, span: Span) -> Span {
        if self.program.sources.is_library(span) { self.activation().call } else { span }
    }
}
