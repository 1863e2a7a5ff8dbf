//! Assignments, and who may write what.

use lusine_syntax::tree::{Expression, ExpressionKind, Operator};
use lusine_syntax::{Hint, Span};

use crate::check::code::{Action, ActionKind, BindingId, BindingKind, NodeId, Op};
use crate::check::frame::{Current, Role};
use crate::check::precision::Digits;
use crate::check::types::{PLAIN, TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{self, TableId};

/// A way to change a table.
#[derive(Clone, Copy)]
pub(in crate::check) enum Change<'n> {
    Field(&'n str),
    /// Inserting or erasing.
    Rows,
}

/// An operator such as that of `+=`, and where it stands.
pub(super) type Compound = Option<(Operator, Span)>;

impl<'a> Checker<'a> {
    /// Without a `value`, this is `++` or `--`.
    pub(super) fn assignment(
        &mut self,
        target: &'a Expression,
        compound: Compound,
        value: Option<&'a Expression>,
        span: Span,
    ) -> Checked<ActionKind> {
        let mark = self.frame.mark();
        let node = self.target(target, compound)?;
        let root = self.target_root(node).0;
        let column = match (&self[root].op, self[root].operands.first().map(|&row| &self[row].op)) {
            (Op::Field(field), Some(&Op::CurrentRow(table @ TableRef::Declared(_)))) => Some((table, Some(*field))),
            (Op::Column(_), Some(&Op::CurrentRow(table))) => Some((table, None)),
            _ => None,
        };
        let stands_alone = self.frame.role != Role::Kernel && self.frame.row_loop.is_none();
        let Some((table, field)) = column.filter(|_| stands_alone) else {
            let in_other_row = match self[root].op {
                Op::Field(field) if self.frame.role != Role::Kernel => Some(field),
                Op::Column(_) if !self.is_at_own_row(root) => Some(""),
                _ => None,
            };
            if let Some(field) = in_other_row {
                let sender = self.frame.uses.first().map(|used| used.table).filter(|_| stands_alone);
                if sender.is_some() || !stands_alone {
                    self.require_sendable(root, field, compound)?;
                }
                if let Some(table) = sender {
                    self.frame.go_back(&mark);
                    return self.for_each_row(table, span, |checker| {
                        checker.target(target, compound).and_then(|node| checker.assign(node, compound, value))
                    });
                }
                if !stands_alone {
                    return self.assign(node, compound, value);
                }
            }
            self.require_writable(root)?;
            return self.assign(node, compound, value);
        };
        if let (TableRef::Declared(table), Some(field)) = (table, field) {
            self.require_changeable(table, Change::Field(field), target.span)?;
        }
        // The target's indices are checked again, now that its table has a current row.
        self.frame.go_back(&mark);
        self.for_each_row(table, span, |checker| {
            let node = checker.target(target, compound)?;
            if let Some(field) = field {
                let root = checker.target_root(node).0;
                (checker[root].op, checker[root].operands) = (Op::Own(field), Vec::new());
            }
            checker.assign(node, compound, value)
        })
    }

    /// A row loop of one statement, whose row has no name.
    fn for_each_row(
        &mut self,
        table: TableRef,
        span: Span,
        statement: impl FnOnce(&mut Self) -> Checked<ActionKind>,
    ) -> Checked<ActionKind> {
        self.note_range(span, table);
        let kind = self.with_current(Current::Tables(vec![table]), statement)?;
        Ok(ActionKind::Rows { table, row: None, body: vec![Action { kind, span }] })
    }

    /// Checks what is assigned. To be given a value with `=` is no use of a local.
    fn target(&mut self, target: &'a Expression, compound: Compound) -> Checked<NodeId> {
        let local = match &target.kind {
            ExpressionKind::Path(path) if compound.is_none() => {
                path.single().and_then(|name| self.frame.scope.get(name.text.as_str()))
            }
            _ => None,
        };
        let before = local.map(|&local| (local, self.frame.code.bindings[local].used));
        let node = self.value(target)?;
        if let Some((local, used)) = before
            && matches!(self.frame.code.bindings[local].kind, BindingKind::Parameter(_) | BindingKind::Local { .. })
        {
            self.frame.code.bindings[local].used = used;
        }
        Ok(self.through_at(node))
    }

    fn assign(&mut self, target: NodeId, compound: Compound, value: Option<&'a Expression>) -> Checked<ActionKind> {
        let (ty, origin) = (self[target].ty, self[target].span);
        let (operator, value) = match (compound, value) {
            (None, Some(value)) => (None, self.value_as(value, ty, origin)?),
            (Some((operator, sign)), Some(value)) => {
                self.argument_value(value).and_then(|value| self.compound(target, operator, sign, value))?
            }
            (Some((operator, sign)), None) => {
                let one = self.push(Op::Integer(1.0), Vec::new(), Ty::Integer, sign);
                self[one].literal.integers = 1;
                if ty != Ty::Integer && ty != Ty::Float(PLAIN) {
                    let problem = error(
                        sign,
                        format!(
                            "`{}` takes a number without a unit, but this is `{}`",
                            self.quote(sign),
                            self.describe(ty)
                        ),
                    );
                    return self.refuse(problem.hint(format!("write `{}=` and the amount", operator.symbol())));
                }
                self.compound(target, operator, sign, one)?
            }
            (None, None) => unreachable!("an increment has an operator"),
        };
        Ok(ActionKind::Assign { value: self.settle(value)?, target: self.settle(target)?, operator })
    }

    fn compound(
        &mut self,
        target: NodeId,
        operator: Operator,
        sign: Span,
        value: NodeId,
    ) -> Checked<(Option<program::Binary>, NodeId)> {
        self.refuse_point_on_a_scale(value)?;
        let result = self.operate(operator, sign, target, value)?;
        let (ty, outcome) = (self[target].ty, self[result].ty);
        if outcome != ty {
            let message = format!(
                "`{}` would turn this `{}` into `{}`",
                self.quote(sign),
                self.describe(ty),
                self.describe(outcome)
            );
            let problem =
                error(sign, message).label(self[value].span, format!("this is `{}`", self.describe(self[value].ty)));
            return self
                .refuse(problem.hint("what is assigned keeps its type, so scale it by a number without a unit"));
        }
        if outcome.precision() != ty.precision() {
            self.require_rounding(value, self[value].ty.with_digits(Digits::Float), self[target].span)?;
        }
        match self[result].op {
            Op::Binary(binary, _) => Ok((Some(binary), self[result].operands[1])),
            _ => self.refuse(error(sign, "this operator does not assign")),
        }
    }

    /// Checks the start of what is assigned, unless it is a column that binds its statement.
    pub(in crate::check) fn require_writable(&mut self, root: NodeId) -> Checked<()> {
        let (span, name) = (self[root].span, self.quote(self[root].span));
        let row_loop = self.frame.row_loop.map(|row| &self.frame.code.bindings[row]).map(|row| (row.name, row.kind));
        let (message, hint): (String, String) = match (&self[root].op, row_loop) {
            (&Op::Binding(binding), _) => return self.require_variable(binding, span),
            (&Op::Own(field), Some((_, BindingKind::LoopRow(TableRef::Declared(table))))) => {
                return self.require_changeable(table, Change::Field(field), span);
            }
            (Op::Column(_), _) => return Ok(()),
            (Op::Whole(_), _) if self.frame.role != Role::Kernel => (
                format!("`{name}` is not `inout`, and cannot be assigned"),
                "declare the parameter `inout`, or copy it to a `column` local".into(),
            ),
            (Op::Whole(_), _) => (
                format!("`{name}` is taken whole, and cannot be assigned"),
                "return the new value, and let the caller assign it".into(),
            ),
            (Op::Global(_) | Op::Field(_), _) if self.frame.role == Role::Kernel => (
                format!("a kernel writes only its own locals, but `{name}` is state"),
                "return the value for a procedure to assign, or make this function `void`".into(),
            ),
            (Op::Global(_), Some(_)) => (
                format!("a row loop cannot assign the global `{name}`, since all its rows run at once"),
                FOLD_INSTEAD.into(),
            ),
            (&Op::Global(global), None) => {
                return self.require_not_host(
                    self.program.globals[global].host,
                    |checker| checker.host_word(global),
                    span,
                );
            }
            (&Op::Field(field), _) => return self.require_changeable_row(root, field),
            (Op::CurrentRow(_) | Op::NamedRow(_) | Op::RowAt | Op::Lookup | Op::Cell | Op::CellAt, _) => (
                "a whole row or table cannot be assigned".to_owned(),
                format!("assign its fields, as in `{name}.field = ...`"),
            ),
            (Op::Constant(_) | Op::Flexible(_), _)
                if !name.starts_with(|first: char| first.is_ascii_digit() || first == '"') =>
            {
                (
                    format!("`{name}` is a constant"),
                    "declare it without `const` to change it as the program runs".into(),
                )
            }
            _ => (format!("`{name}` cannot be assigned"), "assign to a local, a global, a column or a field".into()),
        };
        self.refuse(error(span, message).hint(hint))
    }

    /// Whether a column is named by itself, or through the row loop's name.
    fn is_at_own_row(&self, column: NodeId) -> bool {
        match self[self[column].operands[0]].op {
            Op::NamedRow(row) => self.frame.row_loop == Some(row),
            Op::CurrentRow(_) => true,
            _ => false,
        }
    }

    fn require_variable(&mut self, id: BindingId, span: Span) -> Checked<()> {
        let binding = &mut self.frame.code.bindings[id];
        binding.assigned = true;
        let (name, kind) = (binding.name, binding.kind);
        let (message, hint) = match kind {
            BindingKind::Local { constant: true, .. } | BindingKind::Constant(_) => {
                ("is a constant", "declare it without `const`")
            }
            BindingKind::Counter => ("is the row loop's own number", "copy it to a local"),
            BindingKind::Local { in_row_loop: true, .. } => return Ok(()),
            _ if self.frame.row_loop.is_some() => {
                ("is declared outside the row loop, whose rows all run at once", FOLD_INSTEAD)
            }
            _ => return Ok(()),
        };
        self.refuse(
            error(span, format!("`{}` {message}, so it cannot be assigned here", name.text))
                .label(name.span, "declared here")
                .hint(hint),
        )
    }

    /// Checks a write to the row that a relation names.
    pub(super) fn require_changeable_row(&mut self, root: NodeId, field: &str) -> Checked<()> {
        let span = self[root].span;
        match self[self[root].operands[0]].ty {
            _ if matches!(self[root].op, Op::Column(_)) => Ok(()),
            Ty::Relation(TableRef::Declared(table)) => self.require_changeable(table, Change::Field(field), span),
            // Which table this is, each specialisation checks.
            _ => Ok(()),
        }
    }

    fn require_not_host(&mut self, host: bool, word: impl Fn(&Self) -> Option<Span>, span: Span) -> Checked<()> {
        if !host || self.frame.role == Role::Test {
            return Ok(());
        }
        let problem = error(span, format!("`{}` is `host` state, which the program does not write", self.quote(span)));
        let hint = Hint::from("remove `host` from its declaration: the host may write any state between steps");
        self.refuse(problem.hint(hint.fix_if(word(self).map(|word| (word, "")))))
    }

    pub(in crate::check) fn require_changeable(&mut self, table: TableId, change: Change, span: Span) -> Checked<()> {
        self.require_not_host(
            self.program.tables[table].host,
            |checker| checker.global(checker.declared.tables[table]).host,
            span,
        )?;
        let (key, lattice) = (self.key(table, span)?, self.axes(TableRef::Declared(table), span)?.is_some());
        let name = &self.program.tables[table].name;
        match change {
            Change::Field(field) if key.is_some_and(|key| key.1.name() == field) => self.refuse(
                error(span, format!("`{field}` is the key of `{name}`, and cannot be assigned"))
                    .hint("erase the row and insert another"),
            ),
            Change::Rows if lattice => self.refuse(
                error(span, format!("`{name}` is a lattice, whose rows are fixed"))
                    .hint("assign to a cell's fields, or keep what comes and goes in a table"),
            ),
            _ => Ok(()),
        }
    }
}

const FOLD_INSTEAD: &str =
    "gather from the rows with a fold outside the loop, such as `sum(...)`, `max(...)` or `count(t) where ...`";
