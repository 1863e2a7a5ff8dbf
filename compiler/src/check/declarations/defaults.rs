//! The values that fields take when none is given.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::{Expression, ExpressionKind};

use crate::check::code::{NodeId, Op};
use crate::check::frame::Role;
use crate::check::types::{RecordField, RecordId, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{self, DefaultWord, Global, NONE, TableId, Type};

impl<'a> Checker<'a> {
    pub(super) fn check_defaults(&mut self, ty: Ty) -> Checked<()> {
        let Ty::Struct(id) = ty else { return Ok(()) };
        let record = self.record(id);
        let settled: Vec<_> = (0..record.fields.len()).filter(|&at| self.is_settled(record.fields[at].ty)).collect();
        self.each(settled, |checker, at| checker.default_words(id, at, record.fields[at].written.span)).map(drop)
    }

    pub(in crate::check) fn default_value(&mut self, ty: Ty, span: Span) -> Checked<NodeId> {
        match ty {
            Ty::Struct(id) => self.compose_struct(id, &[], span),
            _ => Ok(self.push(Op::Zero, Vec::new(), ty, span)),
        }
    }

    pub(in crate::check) fn field_default(&mut self, record: RecordId, position: usize, span: Span) -> Checked<NodeId> {
        let RecordField { written, ty } = self.record(record).fields[position];
        if !self.is_settled(ty) {
            return match &written.default {
                None | Some(Expression { kind: ExpressionKind::None, .. }) => self.default_value(ty, span),
                Some(default) => {
                    self.refuse(error(default.span, "a field whose length or table is left open has no default"))
                }
            };
        }
        let default = self.default_words(record, position, span)?;
        let word = |word: &DefaultWord| match *word {
            DefaultWord::Constant(word) => Some(word),
            DefaultWord::Row(follower) => {
                (self.frame.role == Role::Initial).then(|| self.program.globals[follower].initial[0])
            }
        };
        Ok(match default.iter().map(word).collect::<Option<Vec<_>>>() {
            Some(words) => self.constant(words, ty, span),
            None => self.push(Op::Default(default), Vec::new(), ty, span),
        })
    }

    /// The default of a field whose type is settled.
    pub(super) fn default_words(
        &mut self,
        record: RecordId,
        position: usize,
        asker: Span,
    ) -> Checked<Rc<[DefaultWord]>> {
        let RecordField { written, ty } = self.record(record).fields[position];
        self.once(
            |declared| &mut declared.field_defaults,
            (record, position),
            (&written.name, asker),
            |checker| {
                let words = checker.initial_words(written.default.as_ref(), ty, written.ty.span)?;
                let lowered = checker.lower_settled(ty);
                let scalars = checker.program.scalars(lowered);
                let word = |(word, scalar)| match scalar {
                    Type::Relation(table) if word != NONE => {
                        DefaultWord::Row(checker.follower(table, word, written.span))
                    }
                    _ => DefaultWord::Constant(word),
                };
                Ok(words.into_iter().zip(scalars).map(word).collect())
            },
        )
    }

    /// The words that state starts with: those of `value`, or else the type's default.
    pub(super) fn initial_words(&mut self, value: Option<&'a Expression>, ty: Ty, origin: Span) -> Checked<Vec<u32>> {
        self.frame.role = Role::Initial;
        let words = match value {
            Some(value) => self.evaluate_as(value, ty, origin)?,
            None => self.default_value(ty, origin).and_then(|node| self.evaluate(node))?,
        };
        self.spend_words(words.len(), origin)?;
        Ok(words)
    }

    /// The hidden global that goes on naming one of a table's first rows.
    fn follower(&mut self, table: TableId, row: u32, span: Span) -> program::GlobalId {
        *self.declared.followed_rows.entry((table, row)).or_insert_with(|| {
            self.program.globals.push(Global {
                name: format!("row({}, {row})", self.program.tables[table].name),
                ty: Type::Relation(table),
                initial: vec![row],
                host: false,
                output: false,
                hidden: true,
                span,
            })
        })
    }
}
