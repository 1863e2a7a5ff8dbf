//! Goes back through statements in order, and through branches.
//!
//! Reversed code finds the state as it was before the code that it reverses, and leaves it so. A block `a; b;` becomes
//!
//! ```text
//! save what `a` overwrites;  a;  reversed b;  restore;  reversed a;
//! ```
//!
//! with only as much of `a` as the reversed `b` reads. A last [pruning](super::prune) drops the copies that nothing reads.

use std::collections::VecDeque;
use std::slice::from_ref;

use super::loops::is_short;
use super::tree::{Node, forward};
use super::{Code, Reverser, Variable, Variables};
use crate::deep;
use crate::program::{ExpressionId, Statement, StatementKind};

impl Reverser<'_> {
    pub(super) fn block(&mut self, nodes: &[Node], useful: &mut Variables) -> Code {
        self.scope.extend(nodes.iter().filter_map(Node::declares));
        let (mut code, mut needed) = (VecDeque::new(), Variables::new());
        for node in nodes.iter().rev() {
            let whole = forward(&self.out, from_ref(node));
            let again = self.effects.prune(&mut self.out, &whole, &mut needed);
            let back = deep(|| self.node(node, useful))?;
            let (before, restore) = match node.declares() {
                Some(variable) => (self.declare(variable, again), Vec::new()),
                None => self.undoable(again),
            };
            needed.extend(self.read_by(&back, useful));
            before.into_iter().rev().for_each(|statement| code.push_front(statement));
            code.extend(restore.into_iter().chain(back));
            // The statements before a scratch column may change the rows of its table.
            if let Some(Variable::Column(_)) = node.declares() {
                code = [self.out.block(code.into())].into();
            }
        }
        Ok(code.into())
    }

    /// The declarations of a variable, with its value if that is among `kept`, and of its adjoint.
    fn declare(&mut self, variable: Variable, mut kept: Vec<Statement>) -> Vec<Statement> {
        self.scope.remove(&variable);
        if kept.is_empty() {
            kept.push(self.declaration(variable));
        }
        let adjoint = self.adjoints.get(&variable).copied();
        kept.extend(adjoint.map(|adjoint| self.declaration(adjoint)));
        kept
    }

    /// Some code after statements that save what it overwrites, and those that restore that.
    pub(super) fn undoable(&mut self, code: Vec<Statement>) -> (Vec<Statement>, Vec<Statement>) {
        let mut before = Vec::new();
        let copies = self.reserve(&self.visible_writes(&code), &mut before);
        before.extend(self.save(&copies).into_iter().chain(code));
        (before, self.restore(&copies))
    }

    /// What reversed code reads, to find the adjoints of `useful`.
    pub(super) fn read_by(&mut self, code: &[Statement], useful: &Variables) -> Variables {
        let mut live = self.adjoints_of(useful);
        self.effects.prune(&mut self.out, code, &mut live);
        live
    }

    fn node(&mut self, node: &Node, useful: &mut Variables) -> Code {
        let code = match node {
            Node::Plain(statement) => self.statement(statement, useful)?,
            _ if !self.is_active(node, useful) => Vec::new(),
            Node::If { branches, otherwise } => self.branch(branches, otherwise, useful)?,
            &Node::Loop { ref round, rounds: Some(rounds), .. } if is_short(&self.out, round, rounds) => {
                self.block(&vec![Node::If { branches: Vec::new(), otherwise: round.clone() }; rounds], useful)?
            }
            Node::Loop { condition, round, next, span, .. } => {
                self.out.span = *span;
                self.repeat(*condition, round, *next, useful)?
            }
            Node::Declared { body, rule } => self.declared(body, rule, useful)?,
            Node::Take(_) | Node::Add(_) | Node::Unwind(_) | Node::Apart(_) => Vec::new(),
        };
        Ok(Vec::from_iter((!code.is_empty()).then(|| self.out.block(code))))
    }

    fn branch(&mut self, branches: &[(ExpressionId, Vec<Node>)], otherwise: &[Node], useful: &mut Variables) -> Code {
        let mut reversed = Vec::new();
        for block in branches.iter().map(|branch| &*branch.1).chain([otherwise]) {
            let mut before = useful.clone();
            reversed.push((self.block(block, &mut before)?, before));
        }
        *useful = reversed.iter().flat_map(|(_, before)| before).copied().collect();
        let widened = |(code, mut before): (Vec<_>, _)| [code, self.widen(&mut before, useful)].concat();
        let mut blocks: Vec<_> = reversed.into_iter().map(widened).collect();
        let otherwise = blocks.pop().expect("the `else` is last");
        let branches = branches.iter().map(|branch| branch.0).zip(blocks).collect();
        Ok(vec![self.out.statement(StatementKind::If { branches, otherwise })])
    }

    /// Makes more variables useful, by clearing their adjoints.
    pub(super) fn widen(&mut self, useful: &mut Variables, wider: &Variables) -> Vec<Statement> {
        let added = wider.iter().filter(|variable| useful.insert(**variable));
        let clear = |variable: &Variable| {
            let adjoint = self.adjoint(*variable);
            self.clear(adjoint)
        };
        added.map(clear).collect()
    }
}
