//! From types as written to the checker's own.

use std::ops::RangeInclusive;
use std::rc::Rc;

use lusine_syntax::tree::{self, DeclarationKind, Expression, ExpressionKind, Name, TypeKind};
use lusine_syntax::{Hint, NESTING_LIMIT, Span};
use rustc_hash::FxHashMap;

use super::Storage;
use super::units::unsolvable;
use crate::check::frame::Role;
use crate::check::names::{ItemId, Space};
use crate::check::precision::Digits;
use crate::check::types::{
    Length, PLAIN, Quantity, Record, RecordField, RecordId, TableRef, TableSource, TableVariable, Ty, Variables,
};
use crate::check::{Checked, Checker, MOST_BULK, Reported, error};
use crate::{deep, program};

/// The most shapes that the parameters of one function may hold, one inside another.
const MOST_SHAPES: usize = 256;

#[derive(Clone, Copy)]
pub(super) enum NamedType {
    Plain(Ty),
    /// A type with variables, which is read afresh wherever it is used. The span is the first variable.
    Shape(Span),
}

impl<'a> Checker<'a> {
    /// The type of a value, as written. `owner` says how a function reaches the value, for naming its tables.
    pub(in crate::check) fn written_type(&mut self, written: &'a tree::Type, owner: &str) -> Checked<Ty> {
        deep(|| match &written.kind {
            TypeKind::Bool => Ok(Ty::Bool),
            TypeKind::Integer => Ok(Ty::Integer),
            TypeKind::Text => Ok(Ty::Text),
            TypeKind::Float(unit) => self.written_float(unit.as_ref(), self.frame.float),
            TypeKind::Double(unit) => self.written_float(Some(unit), Digits::Double),
            TypeKind::Named(path) if self.is_word_double(path) => self.written_float(None, Digits::Double),
            TypeKind::Vector { element, length } => {
                let element_ty = self.written_type(element, owner)?;
                let length = self.written_length(length, 1..=32, "a vector's length")?;
                self.vector_of(element_ty, length, element.span)
            }
            TypeKind::Matrix { element, rows, columns } => {
                let Ty::Float(quantity) = self.written_type(element, owner)? else {
                    return self.refuse(error(element.span, "a matrix holds floats"));
                };
                let rows = self.written_length(rows, 2..=4, "a matrix's side")?;
                Ok(Ty::Matrix(quantity, rows, self.written_length(columns, 2..=4, "a matrix's side")?))
            }
            TypeKind::Relation(target) => self.relation_target(target.as_ref(), written.span, owner).map(Ty::Relation),
            TypeKind::Named(path) => {
                let item = self.item(Space::Type, path)?;
                self.use_named_type(item, written.span, owner)
            }
            TypeKind::Struct(fields) => self.written_record("", fields, written.span, owner).map(Ty::Struct),
            TypeKind::Auto => self.refuse(
                error(written.span, "`auto` needs an initial value to take its type from").hint("write the type out"),
            ),
            TypeKind::Table(_) | TypeKind::Lattice { .. } => self.refuse(
                error(written.span, "a table stands only at the top level, or as a parameter")
                    .hint("to name one row of the table `t`, write `relation<t>`"),
            ),
            TypeKind::Function(_) => {
                self.refuse(error(written.span, "a function that is a parameter takes no function"))
            }
        })
    }

    fn written_float(&mut self, unit: Option<&tree::Unit>, digits: Digits) -> Checked<Ty> {
        let quantity = unit.map_or(Ok(PLAIN), |unit| self.unit(unit).map(|unit| self.shown_in(unit)))?;
        Ok(Ty::Float(Quantity { digits, ..quantity }))
    }

    /// Whether a type is just the word `double`, with no type of that name.
    fn is_word_double(&mut self, path: &tree::Path) -> bool {
        path.single().is_some_and(|name| name.text == "double") && self.find(Space::Type, "", "double").is_empty()
    }

    pub(super) fn written_length(
        &mut self,
        written: &'a Expression,
        range: RangeInclusive<u32>,
        what: &str,
    ) -> Checked<Length> {
        let length = match &written.kind {
            ExpressionKind::Variable(name) => self.length_variable(name)?,
            _ => match self.evaluate_integer(written)? {
                negative @ ..0 => return self.refuse(error(written.span, format!("{what} cannot be {negative}"))),
                length => Length::Known(length as u32),
            },
        };
        self.require_length(length, range, written.span, what)?;
        Ok(length)
    }

    pub(in crate::check) fn length_variable(&mut self, name: &Name) -> Checked<Length> {
        let variables = &mut self.frame.variables;
        if variables.units.iter().any(|known| known.text == name.text) {
            let problem = error(name.span, format!("`{}` is a unit, so it cannot be a length too", name.text));
            return self.refuse(problem.hint(format!("one of that unit is `1 {}`", name.text)));
        }
        match variables.lengths.iter().position(|known| known.text == name.text) {
            Some(position) => Ok(Length::Variable(position)),
            None if self.frame.role == Role::Signature => {
                self.frame.variables.lengths.push(name.clone());
                Ok(Length::Variable(self.frame.variables.lengths.len() - 1))
            }
            None => self.refuse(unsolvable(name)),
        }
    }

    fn relation_target(&mut self, target: Option<&'a tree::Path>, span: Span, owner: &str) -> Checked<TableRef> {
        let shape = match target {
            Some(path) => {
                let mut tables = self.find_path(Space::Value, &path.names);
                tables.retain(|&item| matches!(self.storage(item), Storage::Table(_)));
                if let Some(Storage::Table(table)) =
                    self.only(&tables, path.last().span)?.map(|item| self.storage(item))
                {
                    return Ok(TableRef::Declared(table));
                }
                let types = self.find_path(Space::Type, &path.names);
                Some(self.only(&types, path.last().span)?.ok_or_else(|| self.no_such_table(path))?)
            }
            None => None,
        };
        if self.frame.role != Role::Signature {
            let problem =
                format!("`{}` does not name a table, so it stands only in a parameter's type", self.quote(span));
            return self.refuse(error(span, problem).hint(self.how_to_close(span)));
        }
        if let Some(open) = self.frame.open_shapes.iter().find(|open| Some(open.0) == shape) {
            return Ok(TableRef::Variable(open.1));
        }
        let position = self.frame.variables.tables.len();
        let variable =
            TableVariable { name: owner.to_owned(), span, fields: None, axes: None, source: TableSource::Relation };
        self.frame.variables.tables.push(variable);
        if let Some(shape) = shape {
            self.frame.open_shapes.push((shape, position));
            let fields = self.read_afresh(shape, span, owner);
            self.frame.open_shapes.pop();
            let Ty::Struct(fields) = fields? else {
                return self.refuse(error(span, "a relation names a table, or a struct whose fields the table has"));
            };
            self.frame.variables.tables[position].fields = Some(fields);
        }
        Ok(TableRef::Variable(position))
    }

    /// What to write in place of a variable, or of a relation that names no table.
    fn how_to_close(&self, open: Span) -> Hint {
        let written = self.program.sources.text(open);
        let target = written.strip_prefix("relation").map(|rest| rest.trim_matches(['<', '>', ' ']));
        match target.map(|name| self.table_of_struct(name)) {
            Some(Some(table)) => {
                Hint::naming("name the table instead of its struct:", open, &format!("relation<{table}>"))
            }
            Some(None) => "name the table, as in `relation<bodies>`; a local can also be `auto`".into(),
            None => "give it a definite unit or length; a local can also be `auto`".into(),
        }
    }

    fn no_such_table(&mut self, path: &tree::Path) -> Reported {
        let unknown = error(path.span(), format!("unknown table `{path}`"));
        self.report(self.suggest(
            unknown,
            &path.to_string(),
            self.program.tables.values().map(|table| table.name.as_str()),
        ))
    }

    /// Checks a declared type and its defaults, whether or not anything uses it.
    pub(super) fn check_type(&mut self, item: ItemId) -> Checked<()> {
        let span = self.names.items[item].name.span;
        match self.named_type(item, span)? {
            NamedType::Plain(ty) => self.check_defaults(ty),
            NamedType::Shape(_) => self.in_frame(span.file, Role::Signature, |checker| {
                let ty = checker.read_afresh(item, span, "")?;
                checker.check_defaults(ty)
            }),
        }
    }

    fn named_type(&mut self, item: ItemId, asker: Span) -> Checked<NamedType> {
        let name = self.names.items[item].name;
        self.once(
            |declared| &mut declared.types,
            item,
            (name, asker),
            |checker| {
                checker.frame.role = Role::Signature;
                let ty = checker.read_afresh(item, asker, "")?;
                let Variables { units, lengths, tables } = &checker.frame.variables;
                let variables =
                    units.iter().chain(lengths).map(|name| name.span).chain(tables.iter().map(|table| table.span));
                Ok(variables.min().map_or(NamedType::Plain(ty), NamedType::Shape))
            },
        )
    }

    pub(in crate::check) fn use_named_type(&mut self, item: ItemId, span: Span, owner: &str) -> Checked<Ty> {
        let name = self.quote(span);
        if self.is_widget(item) {
            let problem = error(span, format!("`{name}` stands only in the list of widgets"));
            return self.refuse(problem.hint("declare them as `output table<lusine.widget> panels = { ... };`"));
        }
        match self.named_type(item, span)? {
            NamedType::Plain(ty) => Ok(self.widened_type(ty, self.frame.float)),
            NamedType::Shape(_) if self.frame.role == Role::Signature => self.read_afresh(item, span, owner),
            NamedType::Shape(variable) => self.refuse(
                error(span, format!("`{name}` is a shape, so it stands only in a parameter's type"))
                    .label(variable, "this is left open")
                    .hint(self.how_to_close(variable)),
            ),
        }
    }

    /// Reads a declared type in its own file, with the variables of the current frame.
    fn read_afresh(&mut self, item: ItemId, span: Span, owner: &str) -> Checked<Ty> {
        self.frame.shapes_read += 1;
        if self.frame.shapes_read > MOST_SHAPES {
            return self
                .refuse(error(span, format!("these types pass the limit of {MOST_SHAPES} shapes inside one another")));
        }
        let declaration = self.names.items[item].declaration;
        let user = std::mem::replace(&mut self.frame.file, declaration.span.file);
        let ty = match &declaration.kind {
            DeclarationKind::Alias { ty, .. } => self.written_type(ty, owner),
            DeclarationKind::Struct { name, fields } => {
                // No program's own struct can have this name, by which the runtime knows a pointer.
                let known_as = if self.is_prelude(item, "pointer") { "lusine.pointer" } else { &name.text };
                self.written_record(known_as, fields, name.span, owner).map(Ty::Struct)
            }
            DeclarationKind::Enum { name, variants } => self.written_enum(name, variants),
            _ => unreachable!("only types are declared in their name space"),
        };
        self.frame.file = user;
        ty
    }

    fn written_enum(&mut self, name: &Name, variants: &'a [tree::Variant]) -> Checked<Ty> {
        if variants.is_empty() {
            return self.refuse(error(name.span, "an enum needs at least one member"));
        }
        self.require_distinct(variants.iter().map(|variant| &variant.name), "declared")?;
        let members = variants.iter().map(|variant| variant.name.text.clone()).collect();
        Ok(Ty::Enum(self.program.enums.push(program::Enum { name: name.text.clone(), members })))
    }

    pub(in crate::check) fn require_distinct(
        &mut self,
        names: impl Iterator<Item = &'a Name>,
        verb: &str,
    ) -> Checked<()> {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(&name.text, name.span) {
                return self
                    .refuse(error(name.span, format!("`{}` is {verb} twice", name.text)).label(first, "first here"));
            }
        }
        Ok(())
    }

    fn written_record(
        &mut self,
        name: &'a str,
        fields: &'a [tree::Field],
        span: Span,
        owner: &str,
    ) -> Checked<RecordId> {
        self.require_distinct(fields.iter().map(|field| &field.name), "declared")?;
        let fields = self.each(fields, |checker, written| {
            let ty = checker.written_type(&written.ty, &format!("{owner}.{}", written.name.text))?;
            checker.note_type(written.name.span, ty);
            checker.note_definition(written.name.span, written.name.span);
            Ok(RecordField { written, ty })
        })?;
        self.new_record(name, fields, span)
    }

    pub(in crate::check) fn new_record(
        &mut self,
        name: &'a str,
        fields: Vec<RecordField<'a>>,
        span: Span,
    ) -> Checked<RecordId> {
        let (mut depth, mut bulk) = (1, 0);
        for field in &fields {
            bulk += self.bulk(field.ty);
            if let Ty::Struct(inner) = field.ty {
                depth = depth.max(self.types.records[inner].depth + 1);
            }
        }
        if depth > NESTING_LIMIT {
            return self
                .refuse(error(span, format!("this struct passes the limit of {NESTING_LIMIT} levels of nesting")));
        }
        if bulk > MOST_BULK {
            let problem = error(span, format!("this struct passes the limit of {MOST_BULK} numbers in one value"));
            return self.refuse(problem.hint("keep so many numbers in a table"));
        }
        let plain = (!fields.iter().any(|field| self.has_variables(field.ty))).then(|| {
            let lowered: Vec<_> = fields.iter().map(|field| (field.name(), self.lower_settled(field.ty))).collect();
            self.lay_out(name, &lowered)
        });
        let positions = fields.iter().enumerate().map(|(position, field)| (field.name(), position)).collect();
        let has_floats = fields.iter().any(|field| self.has_floats(field.ty));
        Ok(self.types.records.push(Rc::new(Record { name, fields, positions, plain, depth, bulk, has_floats })))
    }
}
