//! What may be given to an `inout` parameter. Whether two such places overlap is checked once they are specialised.

use lusine_syntax::{Diagnostic, Span};

use super::arguments::{Form, Given};
use crate::check::code::{NodeId, Op};
use crate::check::declarations::Parameter;
use crate::check::statements::Change;
use crate::check::types::TableRef;
use crate::check::{Checked, Checker, error};

impl<'a> Checker<'a> {
    /// The argument of an `inout` parameter that is not whole.
    pub(super) fn pass_place(&mut self, parameter: &Parameter, given: &Given<'a>) -> Checked<NodeId> {
        self.frame.uses.extend(&given.uses);
        let name = &parameter.written.name.text;
        let mut hint = "keep the value in a local, and give that".to_owned();
        if let Form::Value(node) = given.form {
            let root = self.target_root(node).0;
            match self[root].op {
                Op::Binding(_) | Op::Global(_) => return self.require_writable(root).map(|()| node),
                Op::Field(_) | Op::Column(_) | Op::Whole(_) if !self.frame.uses.is_empty() => {
                    hint = format!(
                        "to take a column, declare `inout table<{}> {name}`",
                        self.quote(parameter.written.ty.span)
                    );
                }
                _ => {}
            }
        }
        let message = format!("`{name}` is `inout`, so it takes a global, a local or a part of one");
        self.refuse(error(given.span, message).label(parameter.written.span, "declared here").hint(hint))
    }

    /// Requires the argument of an `inout` whole parameter, or of one of its fields, to be a column or a part of one.
    pub(super) fn require_column(&mut self, parameter: &Parameter, argument: NodeId) -> Checked<()> {
        let (mut node, span) = (argument, self[argument].span);
        loop {
            let (first, count) = (self[node].operands.first().copied(), self[node].operands.len());
            let row = first.map(|row| &self[row].op);
            node = match (&self[node].op, first) {
                (Op::Member(_), Some(of)) => of,
                // A vector of one element lies as that element does.
                (Op::Compose, Some(only)) if count == 1 && self.element_of(self[node].ty) == Some(self[only].ty) => {
                    only
                }
                (Op::Element, Some(of)) => {
                    let hint = "which part of a column is `inout` is settled when compiling";
                    self.require_known(self[node].operands[1], hint).map(|_| of)?
                }
                (&Op::Field(field), _) if let Some(&Op::CurrentRow(TableRef::Declared(table))) = row => {
                    return self.require_changeable(table, Change::Field(field), span);
                }
                (Op::Column(_), _) if matches!(row, Some(Op::CurrentRow(_))) => return Ok(()),
                (Op::Whole(_), _) => return self.require_writable(node),
                _ => return self.refuse(self.not_a_column(parameter, span)),
            };
        }
    }

    pub(super) fn not_a_column(&self, parameter: &Parameter, span: Span) -> Diagnostic {
        let name = &parameter.written.name.text;
        error(span, format!("`{name}` is `inout`, so it takes a column, a part of one or a column local"))
            .label(span, "this cannot be assigned in each row")
            .label(parameter.written.span, "declared here")
            .hint("keep the values in `column name = ...;`, and give that")
    }
}
