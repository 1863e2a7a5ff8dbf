//! Procedures that declare their derivative. On the way back the body is run again, and then its rule, which is ordinary
//! code but for what it calls of `lusine.derivatives`.

use std::slice::from_ref;

use rustc_hash::FxHashMap;

use super::activity::closure;
use super::effects::{assigned, declared_by};
use super::statements::uniform_root;
use super::tree::{Node, forward, visit};
use super::{Code, Reverser, Variable, Variables};
use crate::deep;
use crate::program::{ExpressionKind, PlaceRoot, Renaming, Statement, StatementKind, change_statements, walk};

impl Reverser<'_> {
    pub(super) fn declared(&mut self, body: &[Node], rule: &[Node], useful: &mut Variables) -> Code {
        let touched = &self.touched_by(rule) & &self.varied;
        let mut code = self.widen(useful, &touched);
        let rule = self.rule(rule, useful)?;
        let (mut needed, body) = (self.read_by(&rule, useful), forward(&self.out, body));
        let again = self.effects.prune(&mut self.out, &body, &mut needed);
        let both = vec![self.out.block(again), self.out.block(rule)];
        let adjoints: Variables = self.adjoints.values().copied().collect();
        let copies = self.reserve(&(&self.visible_writes(&both) - &adjoints), &mut code);
        code.extend([self.save(&copies), both, self.restore(&copies)].concat());
        Ok(code)
    }

    /// The variables from outside a rule whose adjoints it may use.
    pub(super) fn touched_by(&mut self, rule: &[Node]) -> Variables {
        let (mut touched, mut own) = (Variables::new(), Variables::new());
        visit(rule, &mut |node| match node {
            Node::Add(y) => touched.extend(self.effects.reads(self.out.program, [*y])),
            Node::Take([_, clear]) => touched.extend(assigned(self.out.program, from_ref(clear))),
            Node::Unwind(stage) => {
                let code = forward(&self.out, stage);
                touched.extend(self.effects.block_reads(self.out.program, &code));
                touched.extend(assigned(self.out.program, &code));
                own.extend(walk::statements(&code).into_iter().filter_map(declared_by));
            }
            _ => own.extend(node.declares()),
        });
        &touched - &own
    }

    /// The adjoints of `useful` hold their values throughout.
    fn rule(&mut self, nodes: &[Node], useful: &Variables) -> Code {
        let mut code = Vec::new();
        for node in nodes {
            let inner = match node {
                Node::Plain(statement) => {
                    let inside = walk::statements(from_ref(statement)).into_iter();
                    let asserts = inside.filter(|it| matches!(it.kind, StatementKind::Assert { .. }));
                    self.effects.demands.extend(asserts.map(|it| it.span));
                    code.push(statement.clone());
                    continue;
                }
                Node::If { branches, otherwise } => {
                    let branch = |(condition, body): &(_, Vec<_>)| Ok((*condition, deep(|| self.rule(body, useful))?));
                    let branches = branches.iter().map(branch).collect::<Result<_, _>>()?;
                    let otherwise = deep(|| self.rule(otherwise, useful))?;
                    vec![self.out.statement(StatementKind::If { branches, otherwise })]
                }
                &Node::Loop { condition, ref round, next, span, .. } => {
                    let (body, next) =
                        (deep(|| self.rule(&round[..next], useful))?, self.rule(&round[next..], useful)?);
                    vec![Statement { kind: StatementKind::Loop { condition, body, next }, span }]
                }
                Node::Declared { body, .. } => forward(&self.out, body),
                Node::Take(statements) => self.take(statements, useful),
                Node::Add(y) => self.differentiate(Some(*y), useful, useful, &Variables::new())?,
                Node::Unwind(stage) => {
                    let mut before = useful.clone();
                    let back = self.block(stage, &mut before)?;
                    [back, self.widen(&mut before, useful)].concat()
                }
                Node::Apart(rule) => self.apart(rule)?,
            };
            code.push(self.out.block(inner));
        }
        Ok(code)
    }

    fn take(&mut self, statements: &[Statement; 2], useful: &Variables) -> Vec<Statement> {
        let taken = assigned(self.out.program, &statements[1..]);
        let mut code = self.out.copy_block(statements.to_vec(), &mut Renaming::default());
        // What is not useful has no adjoint, and a cleared copy stands in for one.
        let mut reached = self.reach(&(&taken & useful), useful, &Variables::new());
        for variable in &taken - useful {
            let zero = self.temporary("adjoint", variable);
            reached.before.extend([self.declaration(zero), self.clear(zero)]);
            reached.adjoints.push((variable, zero));
        }
        reached.adjoints.iter().for_each(|&(variable, adjoint)| self.substitute(&mut code, variable, adjoint));
        [reached.before, code, reached.after].concat()
    }

    /// Has `take`'s copy read `adjoint` instead of `variable`, and its clearing write that.
    fn substitute(&mut self, code: &mut [Statement], variable: Variable, adjoint: Variable) {
        let values = walk::statements(&code[..1]).into_iter().flat_map(walk::roots);
        for id in walk::subexpressions(self.out.program, values) {
            let kind = &mut self.out.program.expressions[id].kind;
            match (&mut *kind, adjoint) {
                (ExpressionKind::Field { column, .. } | ExpressionKind::Own { column }, Variable::Column(new))
                    if variable == Variable::Column(*column) =>
                {
                    *column = new;
                }
                (ExpressionKind::Local(local), _) if variable != Variable::Local(*local) => {}
                (ExpressionKind::Global(global), _) if variable != Variable::Global(*global) => {}
                (ExpressionKind::Local(_) | ExpressionKind::Global(_), Variable::Local(new)) => {
                    *kind = ExpressionKind::Local(new);
                }
                (ExpressionKind::Global(_), Variable::Global(new)) => *kind = ExpressionKind::Global(new),
                _ => {}
            }
        }
        change_statements(&mut code[1..], &mut |statement| {
            if let StatementKind::Assign { place, .. } = &mut statement.kind {
                place.root = match adjoint {
                    Variable::Column(column) => PlaceRoot::Own { column },
                    _ => uniform_root(adjoint),
                };
            }
        });
    }

    fn apart(&mut self, rule: &[Node]) -> Code {
        let (mut taken, mut dependents) = (Variables::new(), FxHashMap::default());
        visit(rule, &mut |node| {
            if let Node::Take([_, clear]) = node {
                taken.extend(assigned(self.out.program, from_ref(clear)));
            }
        });
        self.find_in_rule(rule, &mut dependents);
        let varied = closure(taken, dependents);
        let (useful, mut code) = (&self.touched_by(rule) & &varied, Vec::new());
        let own = |&variable: &Variable| {
            let adjoint = self.temporary("adjoint", variable);
            code.extend([self.declaration(adjoint), self.clear(adjoint)]);
            (variable, adjoint)
        };
        let adjoints = useful.iter().map(own).collect();
        let outer = (std::mem::replace(&mut self.varied, varied), std::mem::replace(&mut self.adjoints, adjoints));
        let rule = self.rule(rule, &useful);
        (self.varied, self.adjoints) = outer;
        Ok([code, rule?].concat())
    }
}
