//! `derivative(y, x)`, and `derivative(e)` in a declared derivative.

use lusine_syntax::tree::{self, Call, Expression};
use lusine_syntax::{Hint, Span};

use crate::check::code::{BindingKind, Known, NodeId, Op, Rule};
use crate::check::frame::Role;
use crate::check::types::Ty;
use crate::check::{Checked, Checker, error, statements};
use crate::units::Fraction;

impl<'a> Checker<'a> {
    pub(super) fn derivative(&mut self, call: &'a Call, span: Span) -> Checked<NodeId> {
        if let ([only], true) = (&call.arguments[..], self.frame.in_derivative) {
            return self.change(&only.value, span);
        }
        let arguments = self.built_in_arguments(call, &["y", "x"], span)?;
        let nodes = self.each(arguments, Self::value)?;
        let (y, x) = (nodes[0], nodes[1]);
        self.make_float(y)?;
        if !matches!(self[y].ty, Ty::Float(_)) {
            let hint = matches!(self[y].ty, Ty::Vector(Some(_), _))
                .then(|| "take one element, or `dot(y, v)` for the change along `v`".to_owned());
            return self.refuse(self.wrong_argument(
                "derivative",
                "one float or double as `y`",
                y,
                hint.map(Hint::from),
            ));
        }
        if self[x].ty.quantity().is_none() {
            let hint = matches!(self[x].ty, Ty::Struct(_)).then(|| "take its fields one at a time".to_owned());
            return self.refuse(self.wrong_argument(
                "derivative",
                "floats, vectors or matrices as `x`",
                x,
                hint.map(Hint::from),
            ));
        }
        self.require_varied(x)?;
        let unit = self.combine(self.unit_of(y), self.unit_of(x), Fraction::integer(-1), span)?;
        Ok(self.push(Op::Derivative, nodes, self[x].ty.with(unit).with_digits(self[x].ty.digits()), span))
    }

    /// Requires what a derivative is taken by to be a place.
    fn require_varied(&mut self, x: NodeId) -> Checked<()> {
        let (root, span) = (self.target_root(x).0, self[x].span);
        let text = self.quote(span);
        let hint = match self[root].op {
            Op::Binding(_) | Op::Global(_) | Op::Field(_) | Op::Own(_) | Op::Column(_)
                if self[root].known == Known::WhenRun =>
            {
                return Ok(());
            }
            Op::Whole(_) if self.frame.role == Role::Kernel => return Ok(()),
            Op::Whole(_) => "declare the parameter `inout`, so that it is the very column".to_owned(),
            _ => format!("keep it in a local, as in `auto x = {text};`, and write `y` in terms of that"),
        };
        let message = format!("a derivative is by a local, a parameter, a global or a column, which `{text}` is not");
        self.refuse(error(span, message).hint(hint))
    }

    fn change(&mut self, value: &'a Expression, span: Span) -> Checked<NodeId> {
        let node = self.value(value)?;
        self.make_float(node)?;
        if self[node].ty.quantity().is_none() {
            return self.refuse(self.wrong_argument("derivative", "floats, vectors or matrices", node, None));
        }
        Ok(self.push(Op::Change, vec![node], self[node].ty, span))
    }

    /// The block in which a function declares its derivative. It adds nothing to the size of a call.
    pub(in crate::check) fn declared_derivative(&mut self, written: &'a tree::Derivative) -> Checked<Rule> {
        let ty = self.frame.result.map(|(ty, _)| ty);
        if let (None, Some(name)) = (ty, &written.result) {
            return self
                .refuse(error(name.span, "a procedure has no result to name").hint("write `derivative { ... }`"));
        }
        let (size, roots) = (self.frame.size, self.frame.roots.len());
        self.frame.in_derivative = ty.is_some();
        let (result, actions) = self.scoped(|checker| {
            let kind = BindingKind::Local { constant: false, initial: None, in_row_loop: false };
            let result = written.result.as_ref().zip(ty).map(|(name, ty)| checker.bind(name, Ok(ty), kind));
            (result, checker.block(&written.body.statements))
        });
        (self.frame.size, self.frame.in_derivative) = (size, false);
        self.frame.roots.truncate(roots);
        if ty.is_some() && !self.frame.failed && statements::falls_through(&actions, &self.frame.code) {
            let problem = error(written.span, "this derivative can reach its end without returning a value");
            return self
                .refuse(problem.hint("return how the result changes, in terms of `derivative(x)` for each `x`"));
        }
        Ok(Rule { result, actions })
    }
}
