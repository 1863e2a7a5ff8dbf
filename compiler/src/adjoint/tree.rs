//! A procedure with its calls written out and its jumps removed.

use lusine_syntax::Span;

use super::Variable;
use super::counting::Constants;
use super::effects::declared_by;
use crate::deep;
use crate::program::{Call, ExpressionId, FunctionId, Statement, StatementKind, Writer};

#[derive(Clone)]
pub(super) enum Node {
    /// A row loop, or a statement that holds no others.
    Plain(Statement),
    If {
        branches: Vec<(ExpressionId, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Loop {
        condition: ExpressionId,
        /// The body, and from position `next` what follows each round.
        round: Vec<Node>,
        next: usize,
        /// How often it goes round, if it plainly counts between constants.
        rounds: Option<usize>,
        span: Span,
    },
    /// The body of a procedure, and the `derivative` block that follows it. The rest stand only in such a rule.
    Declared {
        body: Vec<Node>,
        rule: Vec<Node>,
    },
    /// Statements that copy a variable and then clear it, which are to do so with its adjoint.
    Take([Statement; 2]),
    Add(ExpressionId),
    Unwind(Vec<Node>),
    /// A rule with adjoints of its own, by which only what it takes is varied.
    Apart(Vec<Node>),
}

impl Node {
    pub fn declares(&self) -> Option<Variable> {
        if let Node::Plain(statement) = self { declared_by(statement) } else { None }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Node>> {
        match self {
            Node::Plain(_) | Node::Take(_) | Node::Add(_) => Vec::new(),
            Node::If { branches, otherwise } => branches.iter_mut().map(|it| &mut it.1).chain([otherwise]).collect(),
            Node::Loop { round: block, .. } | Node::Unwind(block) | Node::Apart(block) => vec![block],
            Node::Declared { body, rule } => vec![body, rule],
        }
    }
}

/// Calls `action` on the nodes of a block, and on those in its branches and loops.
pub(super) fn visit<'n>(nodes: &'n [Node], action: &mut impl FnMut(&'n Node)) {
    for node in nodes {
        match node {
            Node::If { branches, otherwise } => {
                branches.iter().map(|it| &it.1).chain([otherwise]).for_each(|block| deep(|| visit(block, action)));
            }
            Node::Loop { round, .. } => deep(|| visit(round, action)),
            _ => action(node),
        }
    }
}

/// The statements that run when the nodes are taken forward.
pub(super) fn forward(out: &Writer, nodes: &[Node]) -> Vec<Statement> {
    let block = |nodes: &[Node]| deep(|| forward(out, nodes));
    let statement = |node: &Node| match node {
        Node::Plain(statement) => Some(statement.clone()),
        Node::If { branches, otherwise } => {
            let branches = branches.iter().map(|(condition, body)| (*condition, block(body))).collect();
            Some(out.statement(StatementKind::If { branches, otherwise: block(otherwise) }))
        }
        &Node::Loop { condition, ref round, next, span, .. } => {
            let (body, next) = (block(&round[..next]), block(&round[next..]));
            Some(Statement { kind: StatementKind::Loop { condition, body, next }, span })
        }
        Node::Declared { body, .. } => Some(out.block(block(body))),
        Node::Take(_) | Node::Add(_) | Node::Unwind(_) | Node::Apart(_) => None,
    };
    nodes.iter().filter_map(statement).collect()
}

pub(super) fn grow(out: &mut Writer, procedure: Option<FunctionId>) -> Vec<Node> {
    let call = |function| Call { function, arguments: Vec::new(), wholes: Vec::new(), places: Vec::new() };
    let (span, mut grower) = (out.span, Grower { out, transpose: Vec::new(), constants: Constants::default() });
    let nodes = procedure.map(|function| grower.call(&call(function), span));
    out.span = span;
    nodes.unwrap_or_default()
}

struct Grower<'g, 'p> {
    out: &'g mut Writer<'p>,
    /// The rule that a solver has last given for the transpose of its equation.
    transpose: Vec<Node>,
    constants: Constants,
}

impl Grower<'_, '_> {
    fn block(&mut self, statements: Vec<Statement>) -> Vec<Node> {
        let mut nodes = Vec::new();
        for statement in statements {
            match deep(|| self.node(statement, nodes.last())) {
                // Going back through a block runs it again, which one without scratch columns of its own is spared.
                Node::If { branches, otherwise }
                    if branches.is_empty()
                        && !otherwise.iter().any(|node| matches!(node.declares(), Some(Variable::Column(_)))) =>
                {
                    nodes.extend(otherwise);
                }
                node => nodes.push(node),
            }
        }
        nodes
    }

    fn node(&mut self, Statement { kind, span }: Statement, before: Option<&Node>) -> Node {
        match kind {
            StatementKind::If { branches, otherwise } => Node::If {
                branches: branches.into_iter().map(|(condition, body)| (condition, self.block(body))).collect(),
                otherwise: self.block(otherwise),
            },
            StatementKind::Loop { condition, body, next } => {
                let first = if let Some(Node::Plain(first)) = before { Some(first) } else { None };
                let rounds =
                    first.and_then(|it| self.constants.rounds(self.out.program, it, condition, [&body, &next]));
                let (body, after) = (self.block(body), self.block(next));
                Node::Loop { condition, next: body.len(), round: [body, after].concat(), rounds, span }
            }
            StatementKind::Call(call) => Node::If { branches: Vec::new(), otherwise: self.call(&call, span) },
            kind => Node::Plain(Statement { kind, span }),
        }
    }

    fn call(&mut self, call: &Call, span: Span) -> Vec<Node> {
        self.out.span = span;
        let function = &self.out.program.functions[call.function];
        if let Some(rule) = &function.derivative {
            return self.declared_call(call, [function.body.clone(), rule.body.clone()]);
        }
        let name = if self.out.program.sources.is_library(function.span) { &function.name } else { "" }.to_owned();
        let mut statements = self.out.inline(call);
        self.constants.note(self.out.program, &statements);
        match name.as_str() {
            "lusine.derivatives.add" => vec![Node::Add(call.arguments[0])],
            "lusine.derivatives.take" | "lusine.derivatives.take_one" => {
                let [clear, copy] = [(); 2].map(|()| statements.pop().expect("`take` ends with two assignments"));
                statements.pop();
                self.block(statements).into_iter().chain([Node::Take([copy, clear])]).collect()
            }
            "lusine.derivatives.unwind" => vec![Node::Unwind(self.block(statements.split_off(1)))],
            "lusine.solvers._define_transpose" => {
                self.transpose = self.block(statements);
                Vec::new()
            }
            "lusine.solvers._apply_transpose" => vec![Node::Apart(self.transpose.clone())],
            _ => self.block(statements),
        }
    }

    fn declared_call(&mut self, call: &Call, blocks: [Vec<Statement>; 2]) -> Vec<Node> {
        let (arguments, mut renaming) = self.out.pass_arguments(call);
        let [body, rule] = blocks.map(|block| {
            let copy = self.out.copy_block(block, &mut renaming);
            self.out.without_jumps(copy)
        });
        let declared = Node::Declared { body: self.block(body), rule: self.block(rule) };
        self.block(arguments).into_iter().chain([declared]).collect()
    }
}
