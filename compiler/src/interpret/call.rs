//! Frames, calls and whole arguments.

use lusine_syntax::Span;

use super::numbers::Kind;
use super::{Machine, Outcome};
use crate::program::{Call, Elementary, Function, FunctionId, LocalId, Precision, Type, WholeArgument};

/// One running function.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame<'p> {
    /// `None` outside all code.
    pub function: Option<&'p Function>,
    /// Where its locals start on the stack.
    base: usize,
    /// Where the offsets of its locals start in the memory's list.
    layout: usize,
    pub wholes: &'p [WholeArgument],
    /// Where its `inout` places start in the machine's list.
    pub places: usize,
    /// Its caller's position among the waiting frames.
    pub caller: usize,
}

impl<'p> Machine<'p> {
    /// Runs a function that has no parameters.
    pub(super) fn enter(&mut self, function: FunctionId) -> Outcome<()> {
        self.invoke(function, self.stack.len(), &[], 0)
    }

    pub(super) fn call(&mut self, call: &'p Call, span: Span) -> Outcome<()> {
        let base = self.stack.len();
        for &argument in &call.arguments {
            self.push(argument)?;
        }
        self.check_work(span)?;
        for place in &call.places {
            let located = self.locate(place, span)?;
            self.places.push(located);
        }
        let outer = self.survey_call(Some(span));
        let called = self.invoke(call.function, base, &call.wholes, call.places.len());
        self.survey_call(outer);
        called.map_err(|stop| self.blame_call(stop, span))
    }

    pub(super) fn elementary(
        &mut self,
        function: Elementary,
        precision: Precision,
        arguments: &[f64],
        span: Span,
    ) -> Outcome<f64> {
        let (base, kind) = (self.stack.len(), Kind(Some(precision)));
        arguments.iter().for_each(|&argument| self.push_number(kind, argument));
        let definition = self.program.definition(function, precision);
        // It leaves the range on purpose, in results that it does not choose.
        let survey = self.memory.survey.take();
        let called = self.invoke(definition, base, &[], 0);
        self.memory.survey = survey;
        called.map_err(|stop| self.blame_call(stop, span))?;
        Ok(self.pop_number(kind))
    }

    /// Runs a function whose arguments lie from `base` up, where they become its first locals, and leaves its result.
    /// It takes so many `places` off the end of their list.
    pub(super) fn invoke(
        &mut self,
        id: FunctionId,
        base: usize,
        wholes: &'p [WholeArgument],
        places: usize,
    ) -> Outcome<()> {
        let function = &self.program.functions[id];
        let (layout, size) = self.memory.layout(self.program, id);
        self.stack.resize(base + size, 0);
        let places = self.places.len() - places;
        let frame = Frame { function: Some(function), base, layout, wholes, places, caller: self.callers.len() };
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        crate::deep(|| self.block(&function.body))?;
        self.frame = self.callers.pop().expect("the caller waits");
        self.places.truncate(places);
        self.keep(base, base + size, self.stack.len() - base - size);
        Ok(())
    }

    /// Runs `evaluate` on a whole argument in the caller's frame, at the row that the local `row` holds.
    pub(super) fn in_caller<T>(
        &mut self,
        parameter: u32,
        row: LocalId,
        evaluate: impl FnOnce(&mut Self, WholeArgument) -> Outcome<T>,
    ) -> Outcome<T> {
        let callee = self.frame;
        let argument = callee.wholes[parameter as usize];
        let from = self.span_of(callee, row);
        self.frame = self.callers[callee.caller];
        let to = self.slot(argument.row);
        self.stack.copy_within(from, to);
        let result = evaluate(self, argument);
        self.frame = callee;
        result
    }

    /// Where a local of the running function starts on the stack.
    #[inline]
    pub(super) fn slot(&self, local: LocalId) -> usize {
        self.frame.base + self.memory.offsets[self.frame.layout + local.0 as usize]
    }

    /// Where a local of any frame lies on the stack.
    #[inline]
    pub(super) fn span_of(&self, frame: Frame, local: LocalId) -> std::ops::Range<usize> {
        let offsets = &self.memory.offsets[frame.layout + local.0 as usize..];
        frame.base + offsets[0]..frame.base + offsets[1]
    }

    pub(super) fn local_type(&self, local: LocalId) -> Type {
        self.frame.function.expect("a function is running").locals[local].ty
    }
}
