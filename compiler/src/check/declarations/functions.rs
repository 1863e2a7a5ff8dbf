//! The bodies of functions, and what their callers need to know about them.

use std::mem::take;
use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::{self, ExpressionKind};

use super::Passing;
use crate::check::code::{Action, BindingId, BindingKind, Code, Op, Rule};
use crate::check::declarations::Signature;
use crate::check::frame::{Needs, Role, Use};
use crate::check::names::ItemId;
use crate::check::rows::Demands;
use crate::check::statements::falls_through;
use crate::check::types::Ty;
use crate::check::{Checked, Checker, Reported, error};
use crate::program;

pub(in crate::check) struct Body<'a> {
    pub code: Code<'a>,
    pub actions: Vec<Action>,
    pub derivative: Option<Rule>,
    /// Those passed by value.
    pub parameters: Vec<BindingId>,
    /// The tables that a kernel is bound over, each with a use that binds it.
    pub bound: Vec<Use>,
    pub needs: Needs,
    pub uniform: Demands,
    pub reads_state: bool,
    /// Its operations once its calls are expanded, and how many of them evaluate each whole argument.
    pub size: u64,
    pub whole_uses: Vec<u64>,
}

impl<'a> Checker<'a> {
    /// The body of a function that a call has already asked for.
    pub(in crate::check) fn checked_body(&self, item: ItemId) -> &Rc<Body<'a>> {
        match &self.declared.bodies[&item] {
            Some(Ok(body)) => body,
            _ => unreachable!("a call is made only once its function has passed"),
        }
    }

    pub(in crate::check) fn is_being_checked(&self, item: ItemId) -> bool {
        matches!(self.declared.bodies.get(&item), Some(None))
    }

    pub(in crate::check) fn body(&mut self, item: ItemId, asker: Span) -> Checked<Rc<Body<'a>>> {
        let written = self.function(item);
        if self.is_being_checked(item) && matches!(self.frame.role, Role::Kernel | Role::Procedure) {
            let (name, hint) = (&written.name.text, "repeat with `while` or `for` instead");
            let problem =
                error(asker, format!("this call makes `{name}` call itself, and there is no recursion at run time"));
            let ending = "a procedure may call itself with a local lattice or other `const` arguments, until an `if` on them ends it";
            return self.refuse(problem.hint(hint).hint(ending));
        }
        let signature = self.signature(item, asker)?;
        self.once(
            |declared| &mut declared.bodies,
            item,
            (&written.name, asker),
            |checker| checker.check_function(&signature).map(Rc::new),
        )
    }

    fn check_function(&mut self, signature: &Signature<'a>) -> Checked<Body<'a>> {
        let written = signature.written;
        self.enter_item(signature.item);
        self.frame.variables = signature.variables.clone();
        self.frame.needs.lengths = signature.lengths.clone();
        let defaults = self.each(&signature.parameters, |checker, parameter| checker.parameter_default(parameter));
        self.frame.failed |= defaults.is_err();
        self.declared.defaults.extend(defaults.map(|defaults| (signature.item, defaults)));
        self.frame.functions = signature.functions.clone();
        self.frame.role = if signature.result.is_some() { Role::Kernel } else { Role::Procedure };
        self.frame.result = signature.result.zip(written.result.as_ref().map(|result| result.span));
        let mut by_value = Vec::new();
        for parameter in &signature.parameters {
            let (name, ty) = (&parameter.written.name, Ok(parameter.ty));
            match parameter.passing {
                Passing::Value => by_value.push(self.bind(name, ty, BindingKind::Parameter(by_value.len()))),
                Passing::Constant => by_value.push(self.bind(name, ty, BindingKind::Constant(by_value.len()))),
                Passing::Inout(position) => drop(self.bind(name, ty, BindingKind::Inout(position))),
                Passing::Function(position) => drop(self.bind(name, ty, BindingKind::Function(position))),
                Passing::Whole(table) => drop(self.bind(name, ty, BindingKind::Whole(table))),
            }
        }
        let body = self.check_block(&written.body, written.derivative.as_ref(), by_value, vec![0; signature.wholes])?;
        if signature.result.is_some() && falls_through(&body.actions, &body.code) {
            let end = Span { start: written.body.span.end.saturating_sub(1), ..written.body.span };
            return self.refuse(
                error(
                    written.name.span,
                    format!("`{}` can reach its end without returning a value", written.name.text),
                )
                .label(end, "it ends here")
                .hint("end every path with `return`, or declare it `void` if it has no result"),
            );
        }
        Ok(body)
    }

    fn parameter_default(&mut self, parameter: &super::Parameter<'a>) -> Checked<Option<Rc<[u32]>>> {
        let Some(default) = &parameter.written.default else { return Ok(None) };
        Ok(Some(match (&default.kind, parameter.ty) {
            (ExpressionKind::None, Ty::Relation(_)) => [program::NONE].into(),
            _ => self.evaluate_as(default, parameter.ty, parameter.written.ty.span)?.into(),
        }))
    }

    /// Checks the statements of a function or a test, and sums up what they do.
    pub(super) fn check_block(
        &mut self,
        block: &'a tree::Block,
        derivative: Option<&'a tree::Derivative>,
        parameters: Vec<BindingId>,
        whole_uses: Vec<u64>,
    ) -> Checked<Body<'a>> {
        let actions = self.block(&block.statements);
        let derivative = derivative.map(|written| self.declared_derivative(written)).transpose()?;
        Ok(Body { derivative, ..self.sum_up(actions, parameters, whole_uses)? })
    }

    /// Ends the frame's code, and takes it.
    pub(super) fn sum_up(
        &mut self,
        actions: Vec<Action>,
        parameters: Vec<BindingId>,
        mut whole_uses: Vec<u64>,
    ) -> Checked<Body<'a>> {
        if self.frame.failed {
            return Err(Reported);
        }
        for node in self.frame.code.nodes.handles() {
            if let Op::Integer(value) = self[node].op {
                self.integer_word(value, self[node].span)?;
            }
        }
        let uniform = self.check_uniformity()?;
        self.warn_of_unused_bindings();
        let has_wholes = !whole_uses.is_empty();
        for &root in self.frame.roots.iter().filter(|_| has_wholes) {
            self.visit(root, |node, copies| {
                if let Op::Whole(whole) = node.op {
                    whole_uses[whole] = whole_uses[whole].saturating_add(copies);
                }
            });
        }
        let reads_state = self.frame.code.nodes.values().any(|node| self.reads_state(&node.op));
        let frame = &mut *self.frame;
        let (code, bound, needs) = (take(&mut frame.code), take(&mut frame.uses), take(&mut frame.needs));
        let size = frame.size;
        Ok(Body { code, actions, derivative: None, parameters, bound, needs, uniform, reads_state, size, whole_uses })
    }
}
