//! The rule that a radius, and all of a `by` relation or `within` points but their own row, is the same for every row.

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashSet;

use crate::check::callee::Target;
use crate::check::code::{BindingId, BindingKind, Grouping, Node, NodeId, Op, Ranging, RangingKind};
use crate::check::frame::Role;
use crate::check::{Checked, Checker, error};
use crate::deep;

/// What a kernel needs its callers to keep uniform, each with the code that needs it.
#[derive(Default)]
pub(in crate::check) struct Demands {
    /// By position among those passed by value.
    parameters: Vec<(usize, Span)>,
    /// Whole arguments, which may use their own row.
    wholes: Vec<(usize, Span)>,
}

impl Demands {
    pub fn first(&self) -> Option<Span> {
        self.parameters.iter().chain(&self.wholes).next().map(|demand| demand.1)
    }
}

/// A search of one function for what differs by row.
struct Search<'c, 'a> {
    checker: &'c Checker<'a>,
    demands: Demands,
    /// The code that needs a uniform value.
    asker: Span,
    /// The locals already found to be uniform.
    uniform: FxHashSet<BindingId>,
}

impl Checker<'_> {
    pub(in crate::check) fn check_uniformity(&mut self) -> Checked<Demands> {
        let mut search = Search {
            checker: self,
            demands: Demands::default(),
            asker: Span::default(),
            uniform: FxHashSet::default(),
        };
        let problems: Vec<_> = self.frame.code.nodes.values().filter_map(|node| search.check(node).err()).collect();
        let demands = search.demands;
        self.each(problems, Self::refuse::<()>).map(|_| demands)
    }
}

fn demand(list: &mut Vec<(usize, Span)>, position: usize, asker: Span) {
    if !list.iter().any(|demand| demand.0 == position) {
        list.push((position, asker));
    }
}

impl<'c> Search<'c, '_> {
    fn check(&mut self, node: &'c Node) -> Result<(), Diagnostic> {
        let differs = |span: Span, message: &str| error(span, message).label(span, "this can differ from row to row");
        match &node.op {
            Op::Ranging(fold) if matches!(fold.kind, RangingKind::Fold(_, Grouping::By | Grouping::Within)) => {
                let within = matches!(fold.kind, RangingKind::Fold(_, Grouping::Within));
                self.require(node.operands[0], &mut vec![fold], None).map_err(|span| {
                    let (subject, table) = (
                        if within { "the points of `within`" } else { "the relation of `by`" },
                        self.checker.table_name(fold.tables[0]),
                    );
                    differs(span, &format!("{subject} may use only the columns of `{table}` and uniform values")).hint(
                        "the rows are sorted into groups once, for all the rows that ask; test the rest with `where`",
                    )
                })?;
                let uniform = [
                    (
                        "radius",
                        "give the largest radius, such as a `max(...)` of the column, and narrow it with `where`",
                    ),
                    ("period", "keep the size of the box in a constant or a global"),
                ];
                for (&operand, (what, hint)) in node.operands[fold.inside..].iter().skip(1).zip(uniform) {
                    self.require(operand, &mut Vec::new(), None).map_err(|span| {
                        differs(span, &format!("the {what} of `within` must be the same for every row")).hint(hint)
                    })?;
                }
            }
            Op::Call(callee) => {
                let Target::Checked(item) = callee.target else { return Ok(()) };
                let body = self.checker.checked_body(item);
                let wholes = body.uniform.wholes.iter().map(|&(whole, asker)| (callee.first_whole() + whole, asker));
                for (operand, asker) in body.uniform.parameters.iter().copied().chain(wholes) {
                    self.require(node.operands[operand], &mut Vec::new(), Some(asker)).map_err(|span| {
                        let name = &self.checker.names.items[item].name.text;
                        differs(
                            span,
                            &format!("`{name}` needs this argument to be the same for every row that calls it"),
                        )
                        .label(asker, "it is needed here")
                        .hint("pass a constant, a global, or a local from outside the row loop")
                    })?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn require(&mut self, node: NodeId, own: &mut Vec<&'c Ranging>, asker: Option<Span>) -> Result<(), Span> {
        self.asker = asker.unwrap_or(self.checker[node].span);
        self.search(node, own)
    }

    /// Finds a part of `root` that differs by any row but those that `own` gives.
    fn search(&mut self, root: NodeId, own: &mut Vec<&'c Ranging>) -> Result<(), Span> {
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            let Node { op, operands, span, .. } = &self.checker[id];
            let mut outside = operands.as_slice();
            match op {
                Op::CurrentRow(table) if !own.iter().any(|around| around.tables.contains(table)) => return Err(*span),
                Op::NamedRow(name) if !own.iter().any(|around| around.name == Some(*name)) => return Err(*span),
                Op::Own(_) => return Err(*span),
                Op::Binding(counter) if own.iter().any(|around| around.name == Some(*counter)) => {}
                // The function that was given may be bound.
                Op::Call(callee) if callee.depends_on_caller() => return Err(*span),
                Op::Binding(binding) if !self.is_uniform(*binding) => return Err(*span),
                Op::Whole(whole) => demand(&mut self.demands.wholes, *whole, self.asker),
                Op::Ranging(ranging) => {
                    own.push(ranging);
                    let found =
                        operands[..ranging.inside].iter().try_for_each(|&inside| deep(|| self.search(inside, own)));
                    own.pop();
                    found?;
                    outside = &operands[ranging.inside..];
                }
                _ => {}
            }
            waiting.extend(outside.iter().rev());
        }
        Ok(())
    }

    fn is_uniform(&mut self, id: BindingId) -> bool {
        let frame = &self.checker.frame;
        let (binding, in_kernel) = (&frame.code.bindings[id], frame.role == Role::Kernel);
        match binding.kind {
            BindingKind::Parameter(_) | BindingKind::Local { in_row_loop: false, .. } if !in_kernel => true,
            BindingKind::Constant(_) | BindingKind::Inout(_) => true,
            _ if binding.assigned => false,
            BindingKind::Parameter(position) => {
                demand(&mut self.demands.parameters, position, self.asker);
                true
            }
            BindingKind::Local { initial: Some(initial), .. } => {
                self.uniform.contains(&id)
                    || (deep(|| self.search(initial, &mut Vec::new())).is_ok() && self.uniform.insert(id))
            }
            _ => false,
        }
    }
}
