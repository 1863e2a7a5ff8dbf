//! Names of values, with the namespaces before them and the fields after.

use lusine_syntax::tree::{self, Expression, ExpressionKind, Name};
use lusine_syntax::{Diagnostic, Hint, Span};

use super::axis_names;
use crate::check::code::{BindingId, BindingKind, ColumnRef, Flexible, NodeId, Op};
use crate::check::declarations::Storage;
use crate::check::names::{ItemId, Space, joined};
use crate::check::types::{PLAIN, TableRef, TableVariable, Ty};
use crate::check::{Checked, Checker, Reported, error};
use crate::program::{EnumId, TableId};

/// What the first names of a path mean.
#[derive(Clone, Copy)]
enum Meaning {
    Binding(BindingId),
    Item(ItemId),
    Member(EnumId, u32),
    /// `pi`, or with any unit `infinity` or `nan`.
    BuiltIn(f64, bool),
}

impl<'a> Checker<'a> {
    pub(super) fn path(&mut self, names: &'a [Name]) -> Checked<NodeId> {
        let (meaning, count) = self.meaning(names)?.ok_or_else(|| self.unknown(Space::Value, names))?;
        let head = &names[count - 1];
        let mut node = self.named_value(meaning, head, names[0].span.to(head.span))?;
        self.note_type(head.span, self[node].ty);
        for (before, name) in names[count - 1..].iter().zip(&names[count..]) {
            node = self.written_field(node, before.span, name)?;
        }
        Ok(node)
    }

    /// What a path starts with, and how many of its names say so. A value comes before an enum or a namespace of the
    /// same name, if it has the field that follows.
    fn meaning(&mut self, names: &[Name]) -> Checked<Option<(Meaning, usize)>> {
        let direct = self.direct_meaning(&names[0])?;
        let Some(second) = names.get(1) else { return Ok(direct.map(|direct| (direct, 1))) };
        if let Some(direct) = direct
            && self.has_field(direct, second)
        {
            return Ok(Some((direct, 1)));
        }
        for count in 2..=names.len().min(self.names.longest_namespace + 2) {
            let (prefix, last) = (&names[..count - 1], &names[count - 1]);
            let found = self.find(Space::Value, &joined(prefix), &last.text);
            if let Some(item) = self.only(&found, last.span)? {
                return Ok(Some((Meaning::Item(item), count)));
            }
            if let Some(member) = self.enum_member(prefix, last, direct.is_none())? {
                return Ok(Some((member, count)));
            }
        }
        Ok(direct.map(|direct| (direct, 1)))
    }

    fn direct_meaning(&mut self, name: &Name) -> Checked<Option<Meaning>> {
        if let Some(&binding) = self.frame.scope.get(name.text.as_str()) {
            return Ok(Some(Meaning::Binding(binding)));
        }
        let found = self.find(Space::Value, "", &name.text);
        Ok(match (self.only(&found, name.span)?, name.text.as_str()) {
            (Some(item), _) => Some(Meaning::Item(item)),
            (None, "pi") => Some(Meaning::BuiltIn(std::f64::consts::PI, false)),
            (None, "infinity") => Some(Meaning::BuiltIn(f64::INFINITY, true)),
            (None, "nan") => Some(Meaning::BuiltIn(f64::NAN, true)),
            (None, _) => None,
        })
    }

    fn has_field(&mut self, meaning: Meaning, name: &Name) -> bool {
        let ty = match meaning {
            Meaning::Binding(binding) => self.frame.code.bindings[binding].ty,
            Meaning::Item(item) => match self.storage(item) {
                Storage::Table(table) => Ok(Ty::Relation(TableRef::Declared(table))),
                Storage::Constant | Storage::Global(_) => self.value_type(item, name.span),
                Storage::Widgets | Storage::Step => return false,
            },
            Meaning::Member(..) | Meaning::BuiltIn(..) => return false,
        };
        match ty {
            Ok(Ty::Vector(_, length) | Ty::List(_, _, length)) => axis_names(length).contains(&name.text.as_str()),
            Ok(ty) => {
                self.fields_of(ty).is_ok_and(|record| record.is_some_and(|record| record.field(&name.text).is_some()))
            }
            Err(Reported) => false,
        }
    }

    /// The member of the enum that `prefix` names. If there is no other way to read it, a missing one is an error.
    fn enum_member(&mut self, prefix: &[Name], name: &Name, only_reading: bool) -> Checked<Option<Meaning>> {
        let [item] = self.find_path(Space::Type, prefix)[..] else { return Ok(None) };
        let (kind, span) = (&self.names.items[item].declaration.kind, prefix[prefix.len() - 1].span);
        if matches!(kind, tree::DeclarationKind::Struct { .. }) {
            return Ok(None);
        }
        let Ty::Enum(id) = self.use_named_type(item, span, "")? else { return Ok(None) };
        let members = &self.program.enums[id].members;
        let position = members.iter().position(|member| *member == name.text);
        if position.is_none() && !only_reading {
            return Ok(None);
        }
        let unknown = || error(name.span, format!("`{}` has no member `{}`", joined(prefix), name.text));
        let position = position.ok_or_else(|| self.suggest(unknown(), &name.text, members.iter().map(String::as_str)));
        self.note_use(item, span);
        self.note(|checker, facts| {
            let declared = &checker.program.enums[id];
            facts
                .members
                .push((span, declared.members.iter().map(|member| (member.clone(), declared.name.clone())).collect()));
        });
        let position = position.map_err(|unknown| self.report(unknown))?;
        if let tree::DeclarationKind::Enum { variants, .. } = kind {
            self.note_definition(name.span, variants[position].name.span);
        }
        Ok(Some(Meaning::Member(id, position as u32)))
    }

    fn named_value(&mut self, meaning: Meaning, name: &Name, span: Span) -> Checked<NodeId> {
        match meaning {
            Meaning::Binding(binding) => self.bound_value(binding, span),
            Meaning::Member(id, position) => Ok(self.constant([position], Ty::Enum(id), span)),
            Meaning::BuiltIn(value, any_unit) => {
                let node = self.float_literal(value, value, PLAIN, span);
                self[node].literal.any_unit = any_unit;
                Ok(node)
            }
            Meaning::Item(item) => match self.storage(item) {
                Storage::Constant => Ok(match self.initial_value(item, span)? {
                    (ty, _) if self.has_floats(ty) => {
                        self.push(Op::Flexible(Flexible::Constant(item)), Vec::new(), ty.of_any_precision(), span)
                    }
                    (ty, words) => self.constant(words, ty, span),
                }),
                Storage::Global(id) => {
                    self.value_type(item, span).map(|ty| self.push(Op::Global(id), Vec::new(), ty, span))
                }
                Storage::Table(table) => Ok(self.current_row(TableRef::Declared(table), span)),
                Storage::Step => Ok(self.push(Op::Step, Vec::new(), Ty::Integer, span)),
                Storage::Widgets => {
                    self.refuse(error(span, format!("`{}` lists the widgets, and is not state", name.text)))
                }
            },
        }
    }

    fn use_binding(&mut self, binding: BindingId, span: Span) -> BindingKind {
        self.frame.code.bindings[binding].used = true;
        self.note_definition(span, self.frame.code.bindings[binding].name.span);
        self.frame.code.bindings[binding].kind
    }

    fn bound_value(&mut self, binding: BindingId, span: Span) -> Checked<NodeId> {
        let kind = self.use_binding(binding, span);
        let ty = self.frame.code.bindings[binding].ty?;
        let (row, table) = match kind {
            BindingKind::Parameter(_)
            | BindingKind::Constant(_)
            | BindingKind::Inout(_)
            | BindingKind::Local { .. }
            | BindingKind::Counter => return Ok(self.push(Op::Binding(binding), Vec::new(), ty, span)),
            BindingKind::Function(_) => {
                let problem = error(span, format!("`{}` is a function, not a value", self.quote(span)));
                return self.refuse(problem.hint("call it, with brackets"));
            }
            BindingKind::Column(table) => {
                let row = self.current_row(table, span);
                return Ok(self.push(Op::Column(ColumnRef::Local(binding)), vec![row], ty, span));
            }
            BindingKind::Whole(table) => (self.current_row(TableRef::Variable(table), span), TableRef::Variable(table)),
            BindingKind::FoldRow(table) | BindingKind::LoopRow(table) => {
                (self.push(Op::NamedRow(binding), Vec::new(), Ty::Relation(table), span), table)
            }
        };
        // The row of a column local, or of a whole parameter that is no struct, is its value.
        if let Some(column) = self.frame.code.bindings[binding].column {
            return Ok(self.push(Op::Column(ColumnRef::Local(column)), vec![row], ty, span));
        }
        if let TableRef::Variable(position) = table
            && let variable @ TableVariable { fields: None, .. } = &self.frame.variables.tables[position]
            && let Some(reader) = variable.reader(0)
        {
            return Ok(self.push(reader, vec![row], ty, span));
        }
        Ok(row)
    }

    /// The table or whole parameter that an expression is just the name of, with the type of its named rows. Naming it
    /// so is no use of its current row.
    pub(in crate::check) fn table_named(&mut self, expression: &Expression) -> Checked<Option<(TableRef, Ty)>> {
        let names = match &expression.kind {
            ExpressionKind::Path(path) => &path.names,
            ExpressionKind::Bracketed(inner) => return self.table_named(inner),
            _ => return Ok(None),
        };
        let (table, ty) = match self.meaning(names)?.filter(|meaning| meaning.1 == names.len()) {
            Some((Meaning::Binding(binding), _)) => match self.use_binding(binding, expression.span) {
                BindingKind::Whole(position) => (TableRef::Variable(position), self.frame.code.bindings[binding].ty?),
                BindingKind::Column(table) => return Ok(Some((table, self.frame.code.bindings[binding].ty?))),
                _ => return Ok(None),
            },
            Some((Meaning::Item(item), _)) => match self.storage(item) {
                Storage::Table(table) => (TableRef::Declared(table), Ty::Relation(TableRef::Declared(table))),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(Some((table, if matches!(ty, Ty::Struct(_)) { Ty::Relation(table) } else { ty })))
    }

    /// The column local that an expression is just the name of.
    pub(in crate::check) fn column_named(&self, expression: &Expression) -> Option<BindingId> {
        match &expression.kind {
            ExpressionKind::Path(path) => self.frame.scope.get(path.single()?.text.as_str()).copied(),
            ExpressionKind::Bracketed(inner) => self.column_named(inner),
            _ => None,
        }
        .filter(|&binding| matches!(self.frame.code.bindings[binding].kind, BindingKind::Column(_)))
    }

    /// Like [`Self::table_named`], where `what` takes nothing else.
    pub(in crate::check) fn required_table(
        &mut self,
        expression: &'a Expression,
        what: &str,
    ) -> Checked<(TableRef, Ty)> {
        self.table_argument(expression, what, None)
    }

    /// The same for what `count` is given. `fold` covers the call and its clauses.
    pub(in crate::check) fn counted_table(
        &mut self,
        call: &tree::Call,
        expression: &'a Expression,
        fold: Span,
    ) -> Checked<TableRef> {
        let bare = (call.group.is_none() && call.condition.is_none()).then_some(fold);
        Ok(self.table_argument(expression, "`count`", bare)?.0)
    }

    fn table_argument(
        &mut self,
        expression: &'a Expression,
        what: &str,
        count: Option<Span>,
    ) -> Checked<(TableRef, Ty)> {
        if let Some(table) = self.table_named(expression)? {
            return Ok(table);
        }
        let node = self.value(expression)?;
        let message = format!("{what} takes the name of a table, but this is `{}`", self.describe(self[node].ty));
        let table =
            self.frame.uses.last().filter(|used| expression.span.touches(used.span.start)).map(|used| used.table);
        let (text, counts) = (self.quote(expression.span), what == "`count`");
        let hint = match (table.map(|table| self.table_name(table)), self[node].ty) {
            (Some(table), Ty::Bool) if counts => {
                let code = format!("(count({table}) where {})", self.program.sources.text(expression.span));
                Some(Hint::from(format!("write `count({table}) where {text}`")).fix_if(count.map(|span| (span, code))))
            }
            (Some(table), _) => Some(Hint::naming("write just", expression.span, table)),
            (None, Ty::Integer) if what == "a row loop" => {
                let hint = Hint::from(format!("to run over the integers below it, write `rows({text})`"));
                Some(hint.fix_if(self.wrapped("rows(", expression.span, ")")))
            }
            (None, _) => None,
        };
        self.refuse(hint.into_iter().fold(error(expression.span, message), Diagnostic::hint))
    }

    /// The table that an expression names, where `what` takes no parameter or column local.
    pub(in crate::check) fn declared_table(&mut self, expression: &'a Expression, what: &str) -> Checked<TableId> {
        match self.required_table(expression, what)?.0 {
            TableRef::Declared(table) if self.column_named(expression).is_none() => Ok(table),
            _ => {
                let message = format!("{what} takes a table by its own name, not a parameter or a local");
                self.refuse(error(expression.span, message))
            }
        }
    }
}
