//! Values that are needed when compiling. The reference interpreter works out all but the plainest.

use lusine_syntax::tree::Expression;
use lusine_syntax::{Diagnostic, Hint, Span};

use super::code::{Known, Node, NodeId, Op};
use super::precision::Digits;
use super::specialise::Instance;
use super::types::Ty;
use super::{Checked, Checker, MOST_OPERATIONS, error};
use crate::interpret::{CONSTANT_WORK, Stop};
use crate::program::{self, NONE};

impl<'a> Checker<'a> {
    /// The words of a node of the current frame, which must be constant.
    pub(super) fn evaluate(&mut self, node: NodeId) -> Checked<Vec<u32>> {
        if self[node].known != Known::Now {
            return self.refuse(self.not_constant(node));
        }
        self.require_within_limit(self[node].size, self[node].span)?;
        let mut words = Vec::new();
        if self.gather_words(node, &mut words)? {
            return Ok(words);
        }
        let code = std::mem::take(&mut self.frame.code);
        let outcome = self.run(&code, &Instance::default(), node);
        self.frame.code = code;
        outcome?.map_err(|fault| self.report(self.fault_in_constant(&fault, self[node].span)))
    }

    pub(super) fn evaluate_as(&mut self, expression: &'a Expression, ty: Ty, origin: Span) -> Checked<Vec<u32>> {
        let mark = self.frame.mark();
        let ty = ty.with_digits(ty.digits().max(Digits::Float));
        let words = self.value_as(expression, ty, origin).and_then(|node| self.evaluate(node));
        self.frame.discard_code(&mark);
        words
    }

    /// The value of a float or a double that must be constant.
    pub(super) fn evaluate_float(&mut self, node: NodeId) -> Checked<f64> {
        Ok(self[node].ty.precision().value(&self.evaluate(node)?))
    }

    pub(super) fn evaluate_integer(&mut self, expression: &'a Expression) -> Checked<i32> {
        Ok(self.evaluate_as(expression, Ty::Integer, expression.span)?[0] as i32)
    }

    /// Adds the words of a node made of literals alone, and says whether it was one.
    fn gather_words(&mut self, node: NodeId, words: &mut Vec<u32>) -> Checked<bool> {
        match &self[node].op {
            Op::Integer(value) => words.push(self.integer_word(*value, self[node].span)?),
            Op::Constant(constant) => words.extend_from_slice(constant),
            &Op::Flexible(flexible) => words.extend(self.flexible_words(flexible, self[node].ty, self[node].span)?),
            Op::Zero => {
                let ty = self.lower_settled(self[node].ty);
                words.extend(self.zero_words(ty));
            }
            Op::Compose => {
                for part in self[node].operands.clone() {
                    if !self.gather_words(part, words)? {
                        return Ok(false);
                    }
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The default of a type that is no struct.
    pub(super) fn zero_words(&self, ty: program::Type) -> Vec<u32> {
        let is_relation = matches!(self.program.shape_of(ty).0, program::Type::Relation(_));
        vec![if is_relation { NONE } else { 0 }; self.program.width(ty) as usize]
    }

    pub(super) fn integer_word(&mut self, value: f64, span: Span) -> Checked<u32> {
        if (f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&value) {
            return Ok(value as i32 as u32);
        }
        let message =
            format!("`{}` does not fit in an integer, which is from {} to {}", self.quote(span), i32::MIN, i32::MAX);
        let hint = Hint::from("add `.0` for a float, or write a pattern of 32 bits in hexadecimal");
        self.refuse(error(span, message).hint(hint.fix_if(self.wrapped("", span, ".0"))))
    }

    pub(super) fn require_within_limit(&mut self, size: u64, span: Span) -> Checked<()> {
        if size <= MOST_OPERATIONS {
            return Ok(());
        }
        self.refuse(
            error(span, "this passes the limit of a million operations in one statement, with its calls expanded")
                .hint("keep a value that is used several times in a local or a column, or repeat with a loop"),
        )
    }

    /// Requires a value to be known once its function is specialised.
    pub(super) fn require_known(&mut self, node: NodeId, hint: &str) -> Checked<NodeId> {
        if self[node].known != Known::WhenRun {
            return Ok(node);
        }
        self.refuse(Diagnostic { hints: vec![hint.into()], ..self.not_constant(node) })
    }

    fn not_constant(&self, node: NodeId) -> Diagnostic {
        let known = self[node].known;
        let mut culprit = node;
        while self.known(&self[culprit].op) != known
            && let Some(&operand) = self[culprit].operands.iter().find(|&&operand| self[operand].known == known)
        {
            culprit = operand;
        }
        let Node { op, span, .. } = &self[culprit];
        let reason = match op {
            _ if known == Known::WhenSpecialised => "differs from call to call",
            Op::Global(_) | Op::Step | Op::Field(_) => "is state",
            Op::Binding(_) => "is a variable",
            Op::Default(_) => "has a default that names a row",
            Op::Lookup | Op::RowAt | Op::Cell | Op::CellAt => "names a row",
            _ => "reads state",
        };
        let problem = error(*span, format!("a constant is needed here, but `{}` {reason}", self.quote(*span)));
        match op {
            _ if known == Known::WhenSpecialised => problem,
            Op::Global(_) | Op::Binding(_) => {
                problem.hint("declare it `const`, or work the value out in `void start()`")
            }
            _ => problem.hint("work the value out in `void start()` instead"),
        }
    }

    pub(super) fn fault_in_constant(&self, stop: &Stop, constant: Span) -> Diagnostic {
        let Stop::Fault(fault) = stop else {
            return error(constant, format!("working out constants passes the limit of {CONSTANT_WORK} operations"))
                .hint("work this out in `void start()` instead");
        };
        let (message, site) = (format!("in this constant, {}", stop.message(&self.program)), fault.site.span);
        if site.file == constant.file && constant.touches(site.start) {
            return error(site, message);
        }
        let place = self.program.sources.location(site);
        error(constant, message).label(site, "the fault is here").hint(format!("the fault is at {place}"))
    }
}
