//! Expressions: from the tree to typed nodes.

mod access;
mod braces;
mod conversion;
mod literals;
mod operators;
mod paths;

pub(super) use self::access::axis_names;
pub(super) use self::braces::{named_items, needs_struct};
use lusine_syntax::Span;
use lusine_syntax::tree::{self, Expression, ExpressionKind};

use super::code::{NodeId, Op};
use super::types::Ty;
use super::{Checked, Checker, Reported, error};
use crate::deep;
use crate::program::NONE;

/// What the place of an expression tells its braces.
#[derive(Clone, Copy)]
enum Place {
    Unknown,
    /// An argument whose type may be open: a list says its own, and can still bend as a literal does.
    Argument,
    /// A type, and what asks for it.
    Typed(Ty, Span),
}

impl<'a> Checker<'a> {
    /// An expression whose place says nothing of its type.
    pub(super) fn value(&mut self, expression: &'a Expression) -> Checked<NodeId> {
        self.expression(expression, Place::Unknown)
    }

    /// An expression that must have the type which `origin` asks for.
    pub(super) fn value_as(&mut self, expression: &'a Expression, ty: Ty, origin: Span) -> Checked<NodeId> {
        let node = self.expression(expression, Place::Typed(ty, origin))?;
        self.convert(node, ty, origin)
    }

    pub(super) fn argument_value(&mut self, expression: &'a Expression) -> Checked<NodeId> {
        self.expression(expression, Place::Argument)
    }

    /// The initial value of an `auto`.
    pub(super) fn inferred_value(&mut self, expression: &'a Expression) -> Checked<NodeId> {
        let node = self.value(expression)?;
        if self[node].ty == Ty::None {
            let problem = error(expression.span, "`none` does not say which table it would be a row of");
            return self.refuse(problem.hint("write the type, as in `relation<bodies>`"));
        }
        Ok(self.as_float_here(node))
    }

    pub(super) fn condition(&mut self, expression: &'a Expression) -> Checked<NodeId> {
        self.value_as(expression, Ty::Bool, expression.span)
    }

    fn expression(&mut self, expression: &'a Expression, place: Place) -> Checked<NodeId> {
        let span = expression.span;
        let node = deep(|| match &expression.kind {
            ExpressionKind::Number(number) => self.number(number, false, span),
            ExpressionKind::Bool(value) => Ok(self.constant([u32::from(*value)], Ty::Bool, span)),
            ExpressionKind::Text(text) => {
                let word = self.text(text);
                Ok(self.constant([word], Ty::Text, span))
            }
            ExpressionKind::None => Ok(self.constant([NONE], Ty::None, span)),
            ExpressionKind::Path(path) => self.path(&path.names),
            ExpressionKind::Variable(name) => {
                self.length_variable(name).map(|length| self.push(Op::Length(length), Vec::new(), Ty::Integer, span))
            }
            ExpressionKind::Bracketed(inner) => self.expression(inner, place).inspect(|&node| self[node].span = span),
            ExpressionKind::Call(call) => self.call(call, span),
            // What is written as a vector of floats is one, even beside a double.
            ExpressionKind::Construct { ty, arguments } => {
                self.construct(ty, arguments, span).inspect(|&node| self[node].flexible = false)
            }
            ExpressionKind::Braces { ty, items } => self.braces(expression, ty.as_deref(), items, place),
            ExpressionKind::Postfix { base, suffixes } => self.postfix(base, suffixes),
            ExpressionKind::Unary { operator, operand } => self.unary(*operator, operand, span),
            ExpressionKind::Binary { first, rest } => self.chain(first, rest),
            ExpressionKind::Conditional { arms, otherwise } => self.conditional(arms, otherwise, place, span),
            ExpressionKind::Error => Err(Reported),
        })?;
        self.note_type(span, self[node].ty);
        Ok(node)
    }

    fn conditional(
        &mut self,
        arms: &'a [tree::Arm],
        otherwise: &'a Expression,
        place: Place,
        span: Span,
    ) -> Checked<NodeId> {
        let conditions = self.each(arms, |checker, arm| checker.condition(&arm.condition));
        let branches = arms.iter().map(|arm| &arm.value).chain([otherwise]);
        let mut values = self.each(branches, |checker, branch| match place {
            Place::Typed(ty, origin) => checker.value_as(branch, ty, origin),
            Place::Unknown | Place::Argument => checker.expression(branch, place),
        })?;
        let (ty, literal) = self.unite(&mut values)?;
        let pairs = conditions?.into_iter().zip(&values).flat_map(|(condition, &value)| [condition, value]);
        let operands = pairs.chain(values.last().copied()).collect();
        let node = self.push(Op::Choose, operands, ty, span);
        self[node].literal = literal;
        Ok(node)
    }
}
