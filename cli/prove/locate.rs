//! Finds the first statement after which two back ends differ, by running copies of the program that stop there.

use lusine_compiler::program::{FunctionId, Program, Statement, StatementKind};
use lusine_runtime::{Result, internal};
use lusine_syntax::Span;

use super::compare::{Pair, Piece, Side};
use super::differ;
use crate::trial::Trial;

impl Pair<'_> {
    /// The innermost statement of `piece` after which the sides first differ, and how they do.
    pub fn locate(&self, piece: Piece) -> Result<Option<(Span, String)>> {
        let mut program = Program::clone(internal::checked(&self.reference.program));
        let Some(&mut function) = entry(&mut program, piece) else { return Ok(None) };
        let mut block: Vec<&Statement> = program.functions[function].body.iter().collect();
        let (mut outer, mut position, mut found) = (Vec::new(), 0, None);
        while let Some(&statement) = block.get(position) {
            let path = [&outer[..], &[position]].concat();
            position += 1;
            if let Some(what) = self.difference_up_to(piece, &path)? {
                found = Some((statement.span, what));
                (outer, block, position) = (path, inside(&program, statement), 0);
            }
        }
        Ok(found)
    }

    /// How the sides differ when `piece` stops after the statement that `path` leads to.
    fn difference_up_to(&self, piece: Piece, path: &[usize]) -> Result<Option<String>> {
        let run = |side: &Side| {
            let mut program = Program::clone(internal::checked(&side.program));
            if let Some(&mut function) = entry(&mut program, piece) {
                let shortened = cut_function(&mut program, function, path);
                entry(&mut program, piece).into_iter().for_each(|entry| *entry = shortened);
            }
            let trial = match piece {
                Piece::Start(trial) => trial,
                Piece::Step(_) => Trial::Steps(1),
                Piece::Test(test) => Trial::Test(test),
            };
            let program = internal::with_code(&side.program, program);
            let mut simulation = trial.simulation(&program, &side.device, self.options)?;
            if let Piece::Step(before) = piece {
                internal::restore(&mut simulation, before)?;
            }
            piece.run(&mut simulation).map(|left| (simulation, left))
        };
        let ((reference, expected), (_, found)) = (run(&self.reference)?, run(&self.other)?);
        Ok(differ::first_difference(&self.reference.program, &reference, &expected, &found))
    }
}

/// Where the program names the procedure that a piece runs.
fn entry<'p>(program: &'p mut Program, piece: Piece) -> Option<&'p mut FunctionId> {
    match piece {
        Piece::Start(_) => program.start.as_mut(),
        Piece::Step(_) => program.main.as_mut(),
        Piece::Test(test) => Some(&mut program.tests[test].function),
    }
}

/// The statements that a statement runs, unless it is a row loop, whose rows run as if at once.
fn inside<'p>(program: &'p Program, statement: &'p Statement) -> Vec<&'p Statement> {
    match &statement.kind {
        StatementKind::Call(call) => program.functions[call.function].body.iter().collect(),
        StatementKind::If { branches, otherwise } => branches.iter().flat_map(|it| &it.1).chain(otherwise).collect(),
        StatementKind::Loop { body, .. } => body.iter().collect(),
        _ => Vec::new(),
    }
}

/// A copy of a procedure that ends after the statement that `path` leads to.
fn cut_function(program: &mut Program, function: FunctionId, path: &[usize]) -> FunctionId {
    let mut copy = program.functions[function].clone();
    cut_blocks(program, [&mut copy.body], path);
    program.functions.push(copy)
}

/// Cuts off what follows the statement that `path` leads to, counting through `blocks` in turn.
fn cut_blocks<'b>(program: &mut Program, blocks: impl IntoIterator<Item = &'b mut Vec<Statement>>, path: &[usize]) {
    let mut kept = path[0] + 1;
    for block in blocks {
        block.truncate(kept);
        kept -= block.len();
        if let Some(last) = block.last_mut().filter(|_| kept == 0 && path.len() > 1) {
            cut_statement(program, last, &path[1..]);
        }
    }
}

/// A loop is cut short in its first round.
fn cut_statement(program: &mut Program, statement: &mut Statement, path: &[usize]) {
    match &mut statement.kind {
        StatementKind::Call(call) => call.function = cut_function(program, call.function, path),
        StatementKind::If { branches, otherwise } => {
            cut_blocks(program, branches.iter_mut().map(|branch| &mut branch.1).chain([otherwise]), path);
        }
        StatementKind::Loop { body, .. } => {
            cut_blocks(program, [&mut *body], path);
            body.push(Statement { kind: StatementKind::Break, span: statement.span });
        }
        _ => {}
    }
}
