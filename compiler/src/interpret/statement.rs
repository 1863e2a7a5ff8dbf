//! Statements.

use lusine_syntax::Span;

use super::call::Frame;
use super::memory::Input;
use super::{Machine, Outcome};
use crate::fault::{Cause, MOST_ROUNDS};
use crate::program::{
    Binary, ColumnId, ExpressionId, GlobalId, NONE, Place, PlaceRoot, Statement, StatementKind, Type,
};

/// How a statement ended. A `return` leaves its value on the stack.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Next,
    Break,
    Continue,
    Return,
}

/// What holds the words that an assignment writes.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Stack,
    Global(GlobalId),
    Own(ColumnId),
    Row(ColumnId, u32),
}

/// The words of a place.
#[derive(Clone, Copy)]
pub(super) struct Located {
    holder: Holder,
    first: usize,
    width: usize,
}

impl<'p> Machine<'p> {
    pub(super) fn block(&mut self, block: &'p [Statement]) -> Outcome<Exit> {
        let (living, mut exit) = (self.scratch.len(), Exit::Next);
        for statement in block {
            exit = self.statement(statement)?;
            if exit != Exit::Next {
                break;
            }
        }
        self.scratch.truncate(living);
        Ok(exit)
    }

    fn statement(&mut self, statement: &'p Statement) -> Outcome<Exit> {
        let span = statement.span;
        match statement.kind {
            StatementKind::Declare { local, value } => {
                let start = self.stack.len();
                self.push(value)?;
                self.store(Holder::Stack, self.slot(local), start);
            }
            StatementKind::Column(column) => self.begin_column(column),
            StatementKind::Assign { ref place, operator, value } => self.assign(place, operator, value, statement)?,
            StatementKind::If { ref branches, ref otherwise } => return self.branch(branches, otherwise),
            StatementKind::Loop { condition, ref body, ref next } => {
                return self.repeat(condition, body, next, statement);
            }
            StatementKind::Rows { over, row, ref body } => self.row_loop(over, row, body, span)?,
            StatementKind::Break => return Ok(Exit::Break),
            StatementKind::Continue => return Ok(Exit::Continue),
            StatementKind::Return(value) => {
                value.map_or(Ok(()), |value| self.push(value))?;
                return Ok(Exit::Return);
            }
            StatementKind::Assert { condition, ref message } => {
                if !self.holds(condition)? {
                    self.gather_evidence(condition)?;
                    return Err(self.fault(Cause::Assert(message.clone()), span));
                }
            }
            StatementKind::Call(ref call) => self.call(call, span)?,
            StatementKind::Evaluate(value) => {
                let start = self.stack.len();
                self.push(value)?;
                self.stack.truncate(start);
            }
            StatementKind::Step => self.step()?,
            StatementKind::Insert { table, row } => self.insert(table, row, span)?,
            StatementKind::Erase { table, relation } => match self.word(relation)? {
                NONE => {}
                row => self.erase(table, &[row], &mut []),
            },
            StatementKind::EraseOwn => self.erase_own(),
        }
        Ok(Exit::Next)
    }

    fn branch(&mut self, branches: &'p [(ExpressionId, Vec<Statement>)], otherwise: &'p [Statement]) -> Outcome<Exit> {
        let mut chosen = otherwise;
        for (condition, body) in branches {
            if self.holds(*condition)? {
                chosen = body;
                break;
            }
        }
        crate::deep(|| self.block(chosen))
    }

    fn repeat(
        &mut self,
        condition: ExpressionId,
        body: &'p [Statement],
        next: &'p [Statement],
        statement: &Statement,
    ) -> Outcome<Exit> {
        let (mut rounds, span) = (0, statement.span);
        while self.holds(condition)? {
            if rounds == MOST_ROUNDS {
                return Err(self.fault(Cause::EndlessLoop, span));
            }
            if let Some(outbox) = self.outbox() {
                outbox.turn(statement, Some(rounds));
            }
            rounds += 1;
            self.check_work(span)?;
            self.heed_host(span)?;
            match crate::deep(|| self.block(body))? {
                Exit::Break => break,
                Exit::Return => return Ok(Exit::Return),
                Exit::Next | Exit::Continue => self.block(next)?,
            };
        }
        if let Some(outbox) = self.outbox() {
            outbox.turn(statement, None);
        }
        Ok(Exit::Next)
    }

    fn assign(
        &mut self,
        place: &Place,
        operator: Option<Binary>,
        value: ExpressionId,
        statement: &Statement,
    ) -> Outcome<()> {
        let span = statement.span;
        let Located { holder, first, width } = self.locate(place, span)?;
        if let (Holder::Row(column, row), Some(_)) = (holder, &self.row_loop) {
            return self.send((column, row, first), operator, value, statement);
        }
        let start = self.stack.len();
        if let Some(operator) = operator {
            for offset in first..first + width {
                self.stack.push(self.load(holder, offset));
            }
            self.push(value)?;
            self.operate(operator, place.ty, self.program.expressions[value].ty, span)?;
        } else {
            self.push(value)?;
        }
        if !matches!(holder, Holder::Stack) {
            self.trap_nan(place.ty, start, span)?;
            if self.options.survey {
                let before: Vec<u32> = (first..first + width).map(|offset| self.load(holder, offset)).collect();
                self.survey_assignment(span, (place.ty, operator, &self.program.expressions[value]), &before);
            }
        }
        self.store(holder, first, start);
        Ok(())
    }

    pub(super) fn locate(&mut self, place: &Place, span: Span) -> Outcome<Located> {
        let (holder, mut first) = self.locate_root(place.root, span)?;
        for &access in &place.path {
            first += self.offset(access, span)?;
        }
        Ok(Located { holder, first, width: self.width(place.ty) })
    }

    /// Pushes what one of a frame's `inout` places holds.
    pub(super) fn push_inout(&mut self, frame: Frame, position: u32) {
        let Located { holder, first, width } = self.places[frame.places + position as usize];
        (first..first + width).for_each(|offset| self.stack.push(self.load(holder, offset)));
    }

    /// What holds a place's root, and where among its words the root starts.
    fn locate_root(&mut self, root: PlaceRoot, span: Span) -> Outcome<(Holder, usize)> {
        Ok(match root {
            PlaceRoot::Local(local) => (Holder::Stack, self.slot(local)),
            PlaceRoot::Global(global) => (Holder::Global(global), 0),
            PlaceRoot::Inout(position) => {
                let Located { holder, first, .. } = self.places[self.frame.places + position as usize];
                (holder, first)
            }
            PlaceRoot::Own { column } => (Holder::Own(column), 0),
            PlaceRoot::Field { relation, column } => {
                let row = self.word(relation)?;
                if row == NONE {
                    return Err(self.fault(Cause::WriteThroughNone, span));
                }
                (Holder::Row(column, row), 0)
            }
        })
    }

    fn load(&self, holder: Holder, offset: usize) -> u32 {
        match holder {
            Holder::Stack => self.stack[offset],
            Holder::Global(global) => self.state.globals[global][offset],
            Holder::Own(column) => self.own_word(column, offset),
            Holder::Row(column, row) => self.array(column, offset)[row as usize],
        }
    }

    /// Moves the value that lies on the stack from `start` up into the holder's words from `first` on.
    #[inline]
    pub(super) fn store(&mut self, holder: Holder, first: usize, start: usize) {
        for offset in (first..first + self.stack.len() - start).rev() {
            let word = self.pop();
            match holder {
                Holder::Stack => self.stack[offset] = word,
                Holder::Global(global) => self.state.globals[global][offset] = word,
                Holder::Own(column) => self.write_own(column, offset, word),
                Holder::Row(column, row) => self.array_mut(column, offset)[row as usize] = word,
            }
        }
        if let Holder::Global(global) = holder {
            self.memory.note_write(Input::Global(global));
        }
    }

    /// Checks the value that lies on the stack from `start` up, which is about to become state.
    pub(super) fn trap_nan(&self, ty: Type, start: usize, span: Span) -> Outcome<()> {
        if self.options.trap_nan && self.has_float(ty, &self.stack[start..], |number| !number.is_finite()) {
            return Err(self.fault(Cause::NotFinite, span));
        }
        Ok(())
    }
}
