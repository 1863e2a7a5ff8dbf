//! Replaces each `derivative` that some statements reach with ordinary code.
//!
//! A procedure that reaches one is written out in its caller, so that whole arguments are plain expressions. One by a
//! column is then worked out into a scratch column, just before the statement that uses it.

use lusine_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::emit::Emitter;
use super::graph::{Block, Kind};
use super::trace::{RowLoop, Tracer};
use super::{Locals, finish, reach};
use crate::deep;
use crate::program::{
    ExpressionId, ExpressionKind, FunctionId, Place, PlaceRoot, Program, Rows, Statement, StatementKind, Type, Unary,
    Writer, change_statements, walk,
};

type Outcome<T> = Result<T, Diagnostic>;

struct Expander<'p> {
    write: Writer<'p>,
    /// Whether to keep what is replaced, as [`ExpressionKind::Compared`].
    compares: bool,
    /// Whether each function and expression that has been asked about reaches a derivative.
    functions: FxHashMap<FunctionId, bool>,
    expressions: FxHashMap<ExpressionId, bool>,
}

/// `body` without derivatives, or nothing if it reaches none. Its function takes no arguments.
pub(crate) fn expand(
    program: &mut Program,
    locals: &mut Locals,
    body: &[Statement],
    compares: bool,
) -> Outcome<Option<Vec<Statement>>> {
    let write = Writer { program, locals, span: Default::default() };
    let mut expander = Expander { write, compares, functions: FxHashMap::default(), expressions: FxHashMap::default() };
    expander.block_reaches(body).then(|| expander.block(body.to_vec())).transpose()
}

impl Expander<'_> {
    fn reaches(&mut self, id: ExpressionId) -> bool {
        if let Some(&known) = self.expressions.get(&id) {
            return known;
        }
        let (kind, mut operands) = (&self.write.program.expressions[id].kind, Vec::new());
        walk::add_operands(kind, &mut operands);
        let reaches = matches!(kind, ExpressionKind::Derivative { .. })
            || walk::callee(self.write.program, id).is_some_and(|kernel| self.function_reaches(kernel))
            || operands.into_iter().any(|operand| deep(|| self.reaches(operand)));
        self.expressions.insert(id, reaches);
        reaches
    }

    fn function_reaches(&mut self, function: FunctionId) -> bool {
        self.functions.get(&function).copied().unwrap_or_else(|| {
            let body = self.write.program.functions[function].body.clone();
            let reaches = deep(|| self.block_reaches(&body));
            self.functions.insert(function, reaches);
            reaches
        })
    }

    fn block_reaches(&mut self, block: &[Statement]) -> bool {
        walk::statements(block).into_iter().any(|statement| {
            matches!(&statement.kind, StatementKind::Call(call) if self.function_reaches(call.function))
                || walk::roots(statement).into_iter().any(|root| self.reaches(root))
        })
    }

    fn block(&mut self, block: Vec<Statement>) -> Outcome<Vec<Statement>> {
        let mut out = Vec::new();
        for statement in block {
            match self.block_reaches(std::slice::from_ref(&statement)) {
                true => deep(|| self.statement(statement, &mut out))?,
                false => out.push(statement),
            }
        }
        Ok(out)
    }

    fn statement(&mut self, Statement { mut kind, span }: Statement, out: &mut Vec<Statement>) -> Outcome<()> {
        self.write.span = span;
        match &mut kind {
            StatementKind::Call(call) => {
                let inlined = self.write.inline(call);
                kind = StatementKind::If { branches: Vec::new(), otherwise: inlined };
            }
            StatementKind::Rows { .. } => return self.row_loop(Statement { kind, span }, out),
            // A condition is worked out only where it is reached, and in every round.
            StatementKind::If { branches, otherwise } => {
                if let Some(later) = (1..branches.len()).find(|&later| self.reaches(branches[later].0)) {
                    let rest =
                        StatementKind::If { branches: branches.split_off(later), otherwise: std::mem::take(otherwise) };
                    otherwise.push(Statement { kind: rest, span });
                }
            }
            StatementKind::Loop { condition, body, .. } if self.reaches(*condition) => {
                let always = self.write.push(ExpressionKind::Constant(vec![1]), Type::Bool);
                let over = self
                    .write
                    .push(ExpressionKind::Unary(Unary::Not, std::mem::replace(condition, always)), Type::Bool);
                body.insert(0, self.write.when(over, vec![Statement { kind: StatementKind::Break, span }]));
            }
            _ => {}
        }
        for root in kind.operands_mut() {
            *root = self.rewrite(*root, &mut |this, id| this.in_procedure(id, out))?;
        }
        for block in kind.blocks_mut() {
            *block = self.block(std::mem::take(block))?;
        }
        out.push(Statement { kind, span });
        Ok(())
    }

    fn row_loop(&mut self, mut statement: Statement, out: &mut Vec<Statement>) -> Outcome<()> {
        let StatementKind::Rows { over, row, body } = &mut statement.kind else { unreachable!("this is a row loop") };
        if let Rows::Range(count) = over {
            *count = self.rewrite(*count, &mut |this, id| this.in_procedure(id, out))?;
        }
        let (mut rows, mut resized) =
            (RowLoop { row: *row, locals: [*row].into_iter().collect(), initial: FxHashMap::default() }, Vec::new());
        let mut assigned = Vec::new();
        for inner in walk::statements(body) {
            match (&inner.kind, *over) {
                (&StatementKind::Declare { local, value }, _) => {
                    rows.locals.insert(local);
                    rows.initial.insert(local, value);
                }
                (&StatementKind::Assign { place: Place { root: PlaceRoot::Local(local), .. }, .. }, _) => {
                    assigned.push(local);
                }
                (&StatementKind::Insert { table, .. }, _) | (StatementKind::EraseOwn, Rows::Table(table)) => {
                    resized.push((table, inner.span));
                }
                _ => {}
            }
        }
        assigned.iter().for_each(|local| _ = rows.initial.remove(local));
        let (mut before, mut outcome) = (Vec::new(), Ok(()));
        change_statements(body, &mut |inner| {
            for root in inner.kind.operands_mut() {
                match self.rewrite(*root, &mut |this, id| this.in_rows(id, &rows, &mut before)) {
                    Ok(rewritten) => *root = rewritten,
                    Err(problem) => outcome = outcome.clone().and(Err(problem)),
                }
            }
        });
        outcome?;
        for earlier in &before {
            let StatementKind::Column(column) = earlier.kind else { continue };
            let table = self.write.program.columns[column].table;
            if let Some(&(_, span)) = resized.iter().find(|resized| resized.0 == table) {
                let name = &self.write.program.tables[table].name;
                let message =
                    format!("this inserts or erases rows of `{name}` in a loop that takes a derivative over them");
                return Err(Diagnostic::error(span, message).hint("keep the derivative in a field, before the loop"));
            }
        }
        self.write.span = statement.span;
        before.push(statement);
        out.push(self.write.block(before));
        Ok(())
    }

    /// Has `replace` put something in place of each part of an expression that reaches a derivative. The arithmetic
    /// around those parts stays as it is written.
    fn rewrite(
        &mut self,
        id: ExpressionId,
        replace: &mut dyn FnMut(&mut Self, ExpressionId) -> Outcome<ExpressionId>,
    ) -> Outcome<ExpressionId> {
        use ExpressionKind::{Binary, BuiltIn, Compose, Part, Unary};
        if !self.reaches(id) {
            return Ok(id);
        }
        let mut expression = self.write.program.expressions[id].clone();
        if !matches!(expression.kind, Binary(..) | BuiltIn(..) | Compose(_) | Part { .. } | Unary(..)) {
            self.write.span = expression.span;
            let (found, written) = (replace(self, id)?, id);
            let both =
                self.compares.then(|| self.write.push(ExpressionKind::Compared { found, written }, expression.ty));
            return Ok(both.unwrap_or(found));
        }
        for operand in expression.kind.operands_mut() {
            *operand = deep(|| self.rewrite(*operand, replace))?;
        }
        Ok(self.write.program.expressions.push(expression))
    }

    /// For an expression outside row loops. Any statements that it needs are added to `out`.
    fn in_procedure(&mut self, id: ExpressionId, out: &mut Vec<Statement>) -> Outcome<ExpressionId> {
        let ty = self.write.type_of(id);
        let mut build = Builder::new(self.write.program, self.write.span);
        build.open(false);
        let mut tracer = Tracer::new(&mut build, self.write.locals, None);
        let (results, inputs) = (tracer.expression(id), tracer.inputs);
        let block = build.close(&results);
        let block = finish(&mut build, &block, &FxHashSet::default())?;
        let mut emitter = Emitter::new(&mut build, self.write.locals, &inputs);
        if !block.steps.iter().any(|step| step.contains(&mut |inner| matches!(inner.kind, Kind::Column(_)))) {
            return Ok(emitter.outline(&block, &[], ty));
        }
        let (mut statements, value) = (emitter.statements(&block.steps), emitter.compose(&block.results, ty));
        let unset = self.write.zero(ty);
        let result = self.write.declare("derivative", unset, out);
        statements.push(self.write.assign(PlaceRoot::Local(result), value));
        out.push(self.write.block(statements));
        Ok(self.write.local(result))
    }

    /// For an expression in a row loop. The statements that must come before the loop are added to `before`.
    fn in_rows(&mut self, id: ExpressionId, rows: &RowLoop, before: &mut Vec<Statement>) -> Outcome<ExpressionId> {
        let ty = self.write.type_of(id);
        let mut build = Builder::new(self.write.program, self.write.span);
        build.open(false);
        build.open(true);
        let by_column = reach::has_derivative_by_column(build.program, id);
        let mut tracer = Tracer::new(&mut build, self.write.locals, Some(rows));
        if by_column {
            tracer.adopt_uniform_locals(id, &mut FxHashSet::default());
        }
        let (results, inputs) = (tracer.expression(id), tracer.inputs);
        let (row, types) = (build.close(&results), build.types(&results));
        let (parameters, arguments): (_, Vec<_>) =
            inputs.iter().copied().filter(|input| build.values[input.0].scope == row.scope).unzip();
        let results = build.push(Kind::Row, &[], vec![Block { parameters, ..row }], &types);
        let block = build.close(&results);
        let block = finish(&mut build, &block, &FxHashSet::default())?;
        let (row, earlier) = block.steps.split_last().expect("the code for the rows is kept");
        let mut emitter = Emitter::new(&mut build, self.write.locals, &inputs);
        before.extend(emitter.statements(earlier));
        Ok(emitter.outline(&row.blocks[0], &arguments, ty))
    }
}
