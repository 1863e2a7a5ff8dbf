//! Finds where a program's loops and folds nest most deeply, to say so when a shader cannot hold them.

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use crate::deep;
use crate::program::{ExpressionId, ExpressionKind, FunctionId, Program, Statement, StatementKind, walk};

/// A number of levels, and the innermost of them that is not in the library.
type Nest = (u32, Option<Span>);

pub fn deepest_loop(program: &Program) -> Option<Span> {
    let mut search = Search { program, functions: FxHashMap::default() };
    let entries = program.start.into_iter().chain(program.main).chain(program.tests.iter().map(|test| test.function));
    entries.map(|function| search.function(function)).max()?.1
}

struct Search<'p> {
    program: &'p Program,
    functions: FxHashMap<FunctionId, Nest>,
}

impl Search<'_> {
    fn function(&mut self, id: FunctionId) -> Nest {
        if let Some(known) = self.functions.get(&id) {
            return *known;
        }
        let nest = self.block(&self.program.functions[id].body);
        *self.functions.entry(id).or_insert(nest)
    }

    fn block(&mut self, block: &[Statement]) -> Nest {
        block.iter().map(|statement| deep(|| self.statement(statement))).max().unwrap_or_default()
    }

    fn statement(&mut self, statement: &Statement) -> Nest {
        let inside = match &statement.kind {
            StatementKind::If { branches, otherwise } => {
                branches.iter().map(|branch| &branch.1).chain([otherwise]).map(|block| self.block(block)).max()
            }
            StatementKind::Loop { body, .. } => Some(self.block(body)).map(|nest| self.around(nest, statement.span)),
            StatementKind::Rows { body, .. } => Some(self.block(body)),
            StatementKind::Call(call) => Some(self.function(call.function)),
            _ => None,
        };
        walk::roots(statement).into_iter().map(|id| self.expression(id)).chain(inside).max().unwrap_or_default()
    }

    fn expression(&mut self, id: ExpressionId) -> Nest {
        let (expression, mut operands) = (&self.program.expressions[id], Vec::new());
        walk::add_operands(&expression.kind, &mut operands);
        let called = walk::callee(self.program, id).map(|function| self.function(function));
        let nest = operands.into_iter().map(|id| deep(|| self.expression(id))).chain(called).max().unwrap_or_default();
        if let ExpressionKind::Fold(_) = expression.kind { self.around(nest, expression.span) } else { nest }
    }

    fn around(&self, (levels, innermost): Nest, span: Span) -> Nest {
        (levels + 1, innermost.or((!self.program.sources.file(span.file).library).then_some(span)))
    }
}
