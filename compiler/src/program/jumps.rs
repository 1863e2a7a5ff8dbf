//! Replaces a procedure's `continue`, `break` and `return` with a local that guards whatever follows them.

use super::{Binary, ExpressionKind, LocalId, Statement, StatementKind, Type, Writer};
use crate::deep;

/// How control is leaving, from the nearest end to the farthest. These are the local's values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Jump {
    None,
    Continue,
    Break,
    Return,
}

impl Writer<'_> {
    /// A procedure's body with no jump outside its row loops.
    pub fn without_jumps(&mut self, mut body: Vec<Statement>) -> Vec<Statement> {
        if !has_jump(&mut body) {
            return body;
        }
        let mut statements = Vec::new();
        let leaving = self.counter("leaving", Jump::None as i32, &mut statements);
        self.guard(&mut body, leaving);
        statements.extend(body);
        statements
    }

    /// Gives the farthest jump that may leave the block.
    fn guard(&mut self, block: &mut Vec<Statement>, leaving: LocalId) -> Jump {
        for position in 0..block.len() {
            let jump = deep(|| self.replace_jumps(&mut block[position], leaving));
            if jump != Jump::None {
                let mut rest = block.split_off(position + 1);
                let later = deep(|| self.guard(&mut rest, leaving));
                let is_running = self.with_constant(leaving, Binary::Equal, Jump::None as i32);
                block.extend((!rest.is_empty()).then(|| self.when(is_running, rest)));
                return jump.max(later);
            }
        }
        Jump::None
    }

    fn replace_jumps(&mut self, statement: &mut Statement, leaving: LocalId) -> Jump {
        let jump = match &mut statement.kind {
            StatementKind::Continue => Jump::Continue,
            StatementKind::Break => Jump::Break,
            StatementKind::Return(_) => Jump::Return,
            kind @ StatementKind::If { .. } => {
                let jumps = kind.blocks_mut().into_iter().map(|block| self.guard(block, leaving));
                return jumps.fold(Jump::None, Jump::max);
            }
            StatementKind::Loop { condition, body, next } => {
                let jump = self.guard(body, leaving);
                if jump != Jump::None {
                    body.push(self.land(Jump::Continue, leaving));
                }
                if jump < Jump::Break {
                    return Jump::None;
                }
                let [before, after] = [(); 2].map(|()| self.with_constant(leaving, Binary::Equal, Jump::None as i32));
                *condition = self.push(ExpressionKind::And(before, *condition), Type::Bool);
                *next = vec![self.when(after, std::mem::take(next))];
                let landing = self.land(Jump::Break, leaving);
                *statement = self.block(vec![statement.clone(), landing]);
                return if jump == Jump::Return { jump } else { Jump::None };
            }
            _ => return Jump::None,
        };
        *statement = self.set(leaving, jump as i32);
        jump
    }

    /// Runs on from here after this kind of jump.
    fn land(&mut self, jump: Jump, leaving: LocalId) -> Statement {
        let (has_jumped, resume) = (self.with_constant(leaving, Binary::Equal, jump as i32), self.set(leaving, 0));
        self.when(has_jumped, vec![resume])
    }
}

fn has_jump(block: &mut [Statement]) -> bool {
    block.iter_mut().any(|statement| match &mut statement.kind {
        StatementKind::Continue | StatementKind::Break | StatementKind::Return(_) => true,
        StatementKind::Rows { .. } => false,
        kind => kind.blocks_mut().into_iter().any(|inner| deep(|| has_jump(inner))),
    })
}
