//! The sizes of the numbers that each operation gives, from which `lusine prove` tells where a float runs out of range.

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::Machine;
use crate::program::{Binary, BuiltIn, Expression, ExpressionKind, Precision, Type};

/// A place in the source whose results are watched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    /// The operation, or the program's call if the operation is in the library.
    pub span: Span,
    /// The operation itself.
    pub inner: Span,
    pub kind: OperationKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperationKind {
    /// It goes through the squares of its operands, which leave the range sooner than its result.
    Length,
    /// A product or a quotient, which can bring a small number back into range.
    Product,
    /// An assignment that adds to state. Its result is the change that it made.
    Increment,
    Other,
}

/// The sizes of all the results of one operation.
#[derive(Clone, Copy, Debug)]
pub struct Magnitudes {
    /// How many other operations had given a result before its first.
    pub rank: usize,
    /// The least size above 0, or infinity.
    pub least: f64,
    /// The greatest finite size.
    pub greatest: f64,
    pub zeros: u64,
    pub is_finite: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    pub operations: FxHashMap<Operation, Magnitudes>,
    /// The innermost running call that the program itself made.
    call: Option<Span>,
}

impl Survey {
    fn note(&mut self, operation: Operation, results: impl Iterator<Item = f64>) {
        let rank = self.operations.len();
        let none = Magnitudes { rank, least: f64::INFINITY, greatest: 0.0, zeros: 0, is_finite: true };
        let sizes = self.operations.entry(operation).or_insert(none);
        for size in results.map(f64::abs) {
            if !size.is_finite() {
                sizes.is_finite = false;
            } else if size == 0.0 {
                sizes.zeros += 1;
            } else {
                (sizes.least, sizes.greatest) = (sizes.least.min(size), sizes.greatest.max(size));
            }
        }
    }
}

impl Machine<'_> {
    /// Notes the value of `expression`, which is on top of the stack.
    #[cold]
    pub(super) fn survey_result(&mut self, expression: &Expression) {
        let kind = match expression.kind {
            ExpressionKind::BuiltIn(BuiltIn::Length | BuiltIn::Distance | BuiltIn::Normalize, _) => {
                OperationKind::Length
            }
            ExpressionKind::Binary(Binary::Multiply | Binary::Divide, ..) => OperationKind::Product,
            ExpressionKind::BuiltIn(..) | ExpressionKind::Binary(..) | ExpressionKind::Fold(_) => OperationKind::Other,
            _ => return,
        };
        if let Some(precision) = expression.ty.precision() {
            let words = self.stack[self.stack.len() - self.width(expression.ty)..].to_vec();
            self.survey(expression.span, kind, numbers(precision, &words));
        }
    }

    /// Notes what an assignment of `value` to state, with or without an operator, made of the words `before`. The
    /// new ones are on top of the stack.
    #[cold]
    pub(super) fn survey_assignment(
        &mut self,
        span: Span,
        (ty, operator, value): (Type, Option<Binary>, &Expression),
        before: &[u32],
    ) {
        let after = &self.stack[self.stack.len() - before.len()..].to_vec();
        let Some(precision) = ty.precision() else { return };
        let operator = match (operator, &value.kind) {
            (None, &ExpressionKind::Binary(operator, ..)) | (Some(operator), _) => operator,
            (None, _) => return,
        };
        self.survey(span, OperationKind::Other, numbers(precision, after));
        if let Binary::Add | Binary::Subtract = operator {
            let changes = numbers(precision, after).zip(numbers(precision, before)).map(|(new, old)| new - old);
            self.survey(span, OperationKind::Increment, changes);
        }
    }

    /// Takes `call` as the running one, unless the library made it, and gives the one that was.
    pub(super) fn survey_call(&mut self, call: Option<Span>) -> Option<Span> {
        let survey = self.memory.survey.as_mut()?;
        let outer = survey.call;
        survey.call = call.filter(|span| !self.program.sources.is_library(*span)).or(outer);
        outer
    }

    fn survey(&mut self, inner: Span, kind: OperationKind, results: impl Iterator<Item = f64>) {
        if let Some(survey) = &mut self.memory.survey {
            let span = survey.call.filter(|_| self.program.sources.is_library(inner)).unwrap_or(inner);
            survey.note(Operation { span, inner, kind }, results);
        }
    }
}

fn numbers(precision: Precision, words: &[u32]) -> impl Iterator<Item = f64> {
    words.chunks(precision.width() as usize).map(move |number| precision.value(number))
}
