//! What editors want to know about a program, gathered only when asked for.

use lusine_syntax::Span;

use super::types::{TableRef, Ty};
use super::{Checker, expressions};

/// Plain lists, in no order and perhaps with repeats.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// The type, as a person would write it, of each expression, each name in a path and each declared name.
    pub types: Vec<(Span, String)>,
    /// Each name that is used, with the name that declares it.
    pub definitions: Vec<(Span, Span)>,
    /// The table that a statement, a row loop or a fold ranges over.
    pub ranges: Vec<(Span, String)>,
    /// The names that may follow a dot after a name or an expression, each with its type.
    pub members: Vec<(Span, Vec<(String, String)>)>,
}

impl Checker<'_> {
    /// Lets `note` add to the facts, if they are being gathered.
    pub(super) fn note(&mut self, note: impl FnOnce(&Self, &mut Facts)) {
        if let Some(mut facts) = self.facts.take_if(|_| !self.frame.is_copy) {
            note(self, &mut facts);
            self.facts = Some(facts);
        }
    }

    pub(super) fn note_type(&mut self, span: Span, ty: Ty) {
        self.note(|checker, facts| facts.types.push((span, checker.describe(ty))));
    }

    pub(super) fn note_definition(&mut self, used: Span, declared: Span) {
        self.note(|_, facts| facts.definitions.push((used, declared)));
    }

    pub(super) fn note_range(&mut self, span: Span, table: TableRef) {
        self.note(|checker, facts| facts.ranges.push((span, checker.table_name(table).to_owned())));
    }

    pub(super) fn note_members(&mut self, span: Span, ty: Ty) {
        if self.facts.is_none() {
            return;
        }
        let members: Vec<_> = match (ty, self.fields_of(ty)) {
            (Ty::Vector(_, length) | Ty::List(_, _, length), _) => {
                expressions::axis_names(length).iter().filter_map(|&name| Some((name, self.element_of(ty)?))).collect()
            }
            (_, Ok(Some(record))) => record.fields.iter().map(|field| (field.name(), field.ty)).collect(),
            _ => return,
        };
        self.note(|checker, facts| {
            facts.members.push((span, members.iter().map(|&(name, ty)| (name.into(), checker.describe(ty))).collect()));
        });
    }
}
