//! What functions take and return.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::{self, DeclarationKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parameters::{Counts, Parameter, Passing};
use crate::check::frame::Role;
use crate::check::names::{ItemId, Space};
use crate::check::types::{Length, RecordId, TableRef, Ty, Variables};
use crate::check::{Checked, Checker, error};

pub(in crate::check) struct Signature<'a> {
    pub item: ItemId,
    /// If this is the heading of one of `item`'s parameters, its position among those that are functions. Its units and
    /// lengths are then `item`'s, and only its tables are its own.
    pub position: Option<usize>,
    /// The headings of the parameters that are functions.
    pub functions: Vec<Rc<Signature<'a>>>,
    pub written: &'a tree::Function,
    pub parameters: Vec<Parameter<'a>>,
    pub result: Option<Ty>,
    pub variables: Variables,
    /// The number of whole arguments in a call: one for each whole parameter that is not `inout`, or for each field of
    /// its struct.
    pub wholes: usize,
    /// What the types ask of the length variables.
    pub lengths: Vec<(usize, std::ops::RangeInclusive<u32>, Span)>,
}

impl Signature<'_> {
    /// Whether the program's copy of it depends on the call.
    pub fn is_generic(&self) -> bool {
        !(self.variables.lengths.is_empty() && self.variables.tables.is_empty() && self.functions.is_empty())
            || self.parameters.iter().any(|parameter| parameter.passing == Passing::Constant)
    }
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn function(&self, item: ItemId) -> &'a tree::Function {
        match &self.names.items[item].declaration.kind {
            DeclarationKind::Function(function) => function,
            _ => unreachable!("only functions are declared in their name space"),
        }
    }

    pub(in crate::check) fn signature(&mut self, item: ItemId, asker: Span) -> Checked<Rc<Signature<'a>>> {
        let written = self.function(item);
        self.once(
            |declared| &mut declared.signatures,
            item,
            (&written.name, asker),
            |checker| {
                checker.enter_item(item);
                checker.frame.role = Role::Signature;
                let (parameters, Counts { wholes, .. }) = checker.parameters(item, written)?;
                checker.require_solvable(&parameters)?;
                checker.frame.role = Role::Constant;
                let result = written.result.as_ref().map(|result| checker.written_type(result, "")).transpose()?;
                let variables = std::mem::take(&mut checker.frame.variables);
                let lengths = std::mem::take(&mut checker.frame.needs.lengths);
                let (position, functions) = (None, std::mem::take(&mut checker.frame.functions));
                Ok(Rc::new(Signature {
                    item,
                    position,
                    functions,
                    written,
                    parameters,
                    result,
                    variables,
                    wholes,
                    lengths,
                }))
            },
        )
    }

    /// Requires each unit variable to follow from the parameters, from left to right.
    fn require_solvable(&mut self, parameters: &[Parameter<'a>]) -> Checked<()> {
        let (mut solved, mut seen) = (FxHashSet::<String>::default(), FxHashSet::default());
        for parameter in parameters {
            let mut waiting = vec![parameter.ty];
            if let Passing::Function(position) = parameter.passing {
                let heading = &self.frame.functions[position];
                waiting = heading.parameters.iter().map(|inner| inner.ty).chain(heading.result).rev().collect();
            }
            while let Some(ty) = waiting.pop() {
                if let Ty::List(quantity, element, _) = ty {
                    waiting.push(self.list_element(quantity, element));
                    continue;
                }
                let open = match ty {
                    Ty::Relation(TableRef::Variable(table)) => seen.insert(table),
                    _ => !self.is_settled(ty),
                };
                if open && let Some(record) = self.fields_of(ty)? {
                    waiting.extend(record.fields.iter().rev().map(|field| field.ty));
                }
                let variables = ty.quantity().into_iter().flat_map(|quantity| self.dimension(quantity).variables());
                let new: Vec<_> =
                    variables.map(|variable| variable.0.to_owned()).filter(|name| !solved.contains(name)).collect();
                if let [first, second, ..] = new.as_slice() {
                    let message = format!("an argument cannot say what both `{first}` and `{second}` are");
                    let hint = "put a parameter with just one of them earlier";
                    return self.refuse(error(parameter.written.ty.span, message).hint(hint));
                }
                solved.extend(new);
            }
        }
        match self.frame.variables.units.iter().find(|name| !solved.contains(&name.text)) {
            Some(name) => self.refuse(super::units::unsolvable(name)),
            None => Ok(()),
        }
    }

    /// Refuses functions of one name that no call could tell apart.
    pub(super) fn check_overloads(&mut self, items: &[ItemId]) {
        let mut seen = FxHashMap::default();
        for &item in items {
            let name = self.names.items[item].name;
            if self.names.items[item].space != Space::Function || self.names.by_name[name.text.as_str()].len() == 1 {
                continue;
            }
            let Ok(signature) = self.signature(item, name.span) else { continue };
            let outlines: Vec<_> =
                signature.parameters.iter().map(|parameter| self.outline(parameter, &signature)).collect();
            if let Some(first) = seen.insert((self.names.qualified(item), outlines), name.span) {
                let message =
                    format!("`{}` is declared twice, with parameters that differ in no more than units", name.text);
                let hint = "rename one of them, or write one function with a unit variable such as `float<'u>`";
                self.report(error(name.span, message).label(first, "first here").hint(hint));
            }
        }
    }

    /// A parameter's type without its units and the names of its variables.
    fn outline(&self, parameter: &Parameter, signature: &Signature) -> String {
        let tables = &signature.variables.tables;
        let length = |length| if let Length::Known(length) = length { length } else { 0 };
        let declared = |record: RecordId| self.types.records[record].fields.first().map(|field| field.written.span);
        let (mut ty, mut lists) = (parameter.ty.with_plain_unit(), String::new());
        while let Ty::List(_, element, count) = ty {
            lists += &format!("list {} ", length(count));
            ty = self.types.elements[element];
        }
        let row = match ty {
            Ty::Vector(element, count) => format!("vector {element:?} {}", length(count)),
            Ty::Matrix(_, rows, columns) => format!("matrix {} {}", length(rows), length(columns)),
            Ty::Relation(TableRef::Variable(table)) => format!("relation {:?}", tables[table].fields.map(declared)),
            Ty::Struct(record) => format!("struct {} {:?}", self.types.records[record].name, declared(record)),
            other => format!("{other:?}"),
        };
        let row = format!("{lists}{row} {:?}", parameter.ty.digits());
        match parameter.passing {
            Passing::Value | Passing::Constant | Passing::Inout(_) => row,
            Passing::Function(position) => {
                let heading = &signature.functions[position];
                let inner: Vec<_> = heading.parameters.iter().map(|inner| self.outline(inner, heading)).collect();
                format!("function {} {inner:?}", heading.result.is_some())
            }
            Passing::Whole(table) => format!("whole {row} {:?}", tables[table].axes.map(length)),
        }
    }
}
