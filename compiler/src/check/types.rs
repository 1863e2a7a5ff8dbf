//! Types as the checker sees them: with dimensions, and with variables for units, lengths and tables.

use std::hash::Hash;
use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::{self, Name};
use rustc_hash::FxHashMap;

use super::code::{ColumnRef, Op};
use super::precision::Digits;
use super::specialise::Instance;
use super::{Checked, Checker};
use crate::arena::{Arena, handles};
use crate::program::{self, EnumId, Number, StructId, TableId, Type, Unit, UnitId};
use crate::units::{Dimension, Fraction, past_power_limit};

handles!(DimensionId, ElementId, RecordId);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ty {
    Bool,
    Integer,
    Float(Quantity),
    Text,
    Enum(EnumId),
    Relation(TableRef),
    /// The literal `none`, until its place says which table it belongs to.
    None,
    /// Of floats, or of integers if there is no quantity.
    Vector(Option<Quantity>, Length),
    /// A vector of anything but numbers, with the unit of its floats if it has any.
    List(Option<Quantity>, ElementId, Length),
    Matrix(Quantity, Length, Length),
    Struct(RecordId),
}

/// The unit and precision of a float. Two are equal when their dimensions agree.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quantity {
    pub dimension: DimensionId,
    /// The unit as it was written, or the plain one if it was worked out.
    pub shown: UnitId,
    pub digits: Digits,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.dimension == other.dimension
    }
}

pub(super) const PLAIN: Quantity = Quantity { dimension: DimensionId(0), shown: UnitId(0), digits: Digits::Any };

/// A variable is a position in the function's [`Variables::lengths`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    Known(u32),
    Variable(usize),
}

/// A variable is a position in the function's [`Variables::tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TableRef {
    Declared(TableId),
    Variable(usize),
}

/// A struct, or a shape as one function's parameter has it.
pub(super) struct Record<'a> {
    pub name: &'a str,
    pub fields: Vec<RecordField<'a>>,
    pub positions: FxHashMap<&'a str, usize>,
    /// The program's struct, unless a field's type has variables.
    pub plain: Option<StructId>,
    /// How many structs stand inside one another here.
    pub depth: usize,
    /// The words in a value, counting at least one a field.
    pub bulk: usize,
    /// Whether a float stands anywhere in it.
    pub has_floats: bool,
}

#[derive(Clone, Copy)]
pub(super) struct RecordField<'a> {
    pub written: &'a tree::Field,
    pub ty: Ty,
}

/// What a function's parameters leave open, for each call to settle.
#[derive(Clone, Default)]
pub(super) struct Variables {
    pub units: Vec<Name>,
    pub lengths: Vec<Name>,
    pub tables: Vec<TableVariable>,
}

/// The table of a whole parameter, of a relation to a shape, or of a local lattice.
#[derive(Clone)]
pub(super) struct TableVariable {
    /// How the function reaches it: `parts` or `parts.mixture`.
    pub name: String,
    pub span: Span,
    pub fields: Option<RecordId>,
    /// Those of a lattice.
    pub axes: Option<Length>,
    pub source: TableSource,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TableSource {
    Relation,
    /// A whole parameter, with the first of its whole arguments.
    Whole(usize),
    /// An `inout` whole parameter, with the first of its columns.
    Inout(usize),
    Local,
}

impl TableVariable {
    /// What reads a whole parameter, or the field at `position` of its struct.
    pub fn reader<'a>(&self, position: usize) -> Option<Op<'a>> {
        match self.source {
            TableSource::Whole(first) => Some(Op::Whole(first + position)),
            TableSource::Inout(first) => Some(Op::Column(ColumnRef::Inout(first + position))),
            TableSource::Relation | TableSource::Local => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Types<'a> {
    pub records: Arena<RecordId, Rc<Record<'a>>>,
    /// The elements of lists, without their units.
    pub elements: Arena<ElementId, Ty>,
    pub element_ids: FxHashMap<String, ElementId>,
    /// The copy of each struct that has doubles for its floats, and the other way round.
    pub widened: FxHashMap<RecordId, RecordId>,
    pub originals: FxHashMap<RecordId, RecordId>,
    lowered_elements: FxHashMap<Type, program::ElementId>,
    dimensions: Arena<DimensionId, Dimension>,
    dimension_ids: FxHashMap<Dimension, DimensionId>,
    unit_ids: FxHashMap<(String, u64, DimensionId), UnitId>,
    shape_ids: FxHashMap<Vec<(&'a str, Type)>, StructId>,
}

impl Ty {
    /// A float of this quantity, or else an integer.
    pub fn number(quantity: Option<Quantity>) -> Self {
        quantity.map_or(Self::Integer, Self::Float)
    }

    pub fn quantity(self) -> Option<Quantity> {
        match self {
            Self::Float(quantity) | Self::Vector(Some(quantity), _) | Self::Matrix(quantity, ..) => Some(quantity),
            Self::List(quantity, ..) => quantity,
            _ => None,
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer | Self::Float(_) | Self::Vector(..) | Self::Matrix(..))
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Self::Integer | Self::Float(_))
    }

    /// As many floats of another quantity. They keep their precision unless it has one.
    pub fn with(self, mut quantity: Quantity) -> Self {
        if quantity.digits == Digits::Any {
            quantity.digits = self.digits();
        }
        match self {
            Self::Integer | Self::Float(_) => Self::Float(quantity),
            Self::Vector(_, length) => Self::Vector(Some(quantity), length),
            Self::List(Some(_), element, length) => Self::List(Some(quantity), element, length),
            Self::Matrix(_, rows, columns) => Self::Matrix(quantity, rows, columns),
            other => other,
        }
    }

    pub fn with_plain_unit(self) -> Self {
        if self.quantity().is_some() { self.with(PLAIN) } else { self }
    }

    /// Whether both are floats, laid out alike, whatever their units.
    pub fn differs_at_most_in_unit(self, other: Self) -> bool {
        self.quantity().is_some() && other.quantity().is_some() && self.with(PLAIN) == other.with(PLAIN)
    }
}

impl<'a> Record<'a> {
    pub fn field(&self, name: &str) -> Option<RecordField<'a>> {
        self.positions.get(name).map(|&position| self.fields[position])
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.fields.iter().map(RecordField::name)
    }
}

impl<'a> RecordField<'a> {
    pub fn name(&self) -> &'a str {
        &self.written.name.text
    }
}

impl<'a> Checker<'a> {
    /// Gives [`PLAIN`] its handles.
    pub(super) fn plain_quantity_first(&mut self) {
        self.shown_in(Unit::plain());
    }

    pub(super) fn dimension(&self, quantity: Quantity) -> &Dimension {
        &self.types.dimensions[quantity.dimension]
    }

    pub(super) fn record(&self, id: RecordId) -> Rc<Record<'a>> {
        self.types.records[id].clone()
    }

    pub(super) fn coherent(&mut self, dimension: Dimension) -> Quantity {
        let Types { dimensions, dimension_ids, .. } = &mut self.types;
        let dimension = *dimension_ids.entry(dimension).or_insert_with_key(|new| dimensions.push(new.clone()));
        Quantity { dimension, ..PLAIN }
    }

    pub(super) fn shown_in(&mut self, unit: Unit) -> Quantity {
        let dimension = self.coherent(unit.powers()).dimension;
        let entry = self.types.unit_ids.entry((unit.name.clone(), unit.scale.to_bits(), dimension));
        Quantity { dimension, shown: *entry.or_insert_with(|| self.program.units.push(unit)), ..PLAIN }
    }

    pub(super) fn si(&mut self, name: &str, power: i32) -> Quantity {
        self.coherent(Dimension(vec![(name.to_owned(), power, 1)]))
    }

    /// `left * right^power`.
    pub(super) fn combine(
        &mut self,
        left: Quantity,
        right: Quantity,
        power: Fraction,
        span: Span,
    ) -> Checked<Quantity> {
        if right == PLAIN {
            return Ok(Quantity { shown: PLAIN.shown, ..left });
        }
        match self.dimension(left).times(self.dimension(right), power) {
            Some(dimension) => Ok(self.coherent(dimension)),
            None => self.refuse(past_power_limit(span)),
        }
    }

    /// Whether the layout of `ty` is known without a call to settle its variables.
    pub(super) fn is_settled(&self, ty: Ty) -> bool {
        match ty {
            Ty::Relation(TableRef::Variable(_))
            | Ty::Vector(_, Length::Variable(_))
            | Ty::List(_, _, Length::Variable(_))
            | Ty::Matrix(_, Length::Variable(_), _)
            | Ty::Matrix(_, _, Length::Variable(_)) => false,
            Ty::List(_, element, _) => self.is_settled(self.types.elements[element]),
            Ty::Struct(id) => self.types.records[id].plain.is_some(),
            _ => true,
        }
    }

    pub(super) fn has_variables(&self, ty: Ty) -> bool {
        !self.is_settled(ty) || ty.quantity().is_some_and(|unit| self.dimension(unit).variables().next().is_some())
    }

    /// The program's type for `ty`.
    pub(super) fn lower(&mut self, ty: Ty, instance: &Instance) -> Type {
        match ty {
            Ty::Bool => Type::Bool,
            // A `none` that no place has claimed is never stored, so any one word will do.
            Ty::Integer | Ty::None => Type::Integer,
            Ty::Float(quantity) => ty.precision().scalar(quantity.shown),
            Ty::Text => Type::Text,
            Ty::Enum(id) => Type::Enum(id),
            Ty::Relation(table) => Type::Relation(instance.table(table)),
            Ty::Vector(element, length) => {
                let number = element.map_or(Number::Integer, |quantity| ty.precision().number(quantity.shown));
                Type::Vector(number, instance.length(length))
            }
            Ty::List(quantity, element, length) => {
                let element = self.lower(self.list_element(quantity, element), instance);
                let known = self.types.lowered_elements.entry(element);
                Type::List(*known.or_insert_with(|| self.program.elements.push(element)), instance.length(length))
            }
            Ty::Matrix(quantity, rows, columns) => Type::Matrix {
                precision: ty.precision(),
                unit: quantity.shown,
                rows: instance.length(rows),
                columns: instance.length(columns),
            },
            Ty::Struct(id) => {
                let record = self.record(id);
                Type::Struct(record.plain.unwrap_or_else(|| self.lower_shape(&record, instance)))
            }
        }
    }

    pub(super) fn lower_settled(&mut self, ty: Ty) -> Type {
        self.lower(ty, &Instance::default())
    }

    fn lower_shape(&mut self, shape: &Record<'a>, instance: &Instance) -> StructId {
        let fields: Vec<_> =
            shape.fields.iter().map(|field| (field.name(), self.lower(field.ty.with_plain_unit(), instance))).collect();
        if let Some(&id) = self.types.shape_ids.get(&fields) {
            return id;
        }
        let id = self.lay_out(shape.name, &fields);
        self.types.shape_ids.insert(fields, id);
        id
    }

    pub(super) fn lay_out(&mut self, name: &str, fields: &[(&str, Type)]) -> StructId {
        let mut width = 0;
        let fields = fields.iter().map(|&(name, ty)| {
            let offset = width;
            width += self.program.width(ty);
            program::Field { name: name.to_owned(), ty, offset }
        });
        let fields = fields.collect();
        self.program.structs.push(program::Struct { name: name.to_owned(), fields, width })
    }

    /// A unit as a person would write it. A plain number's is empty.
    pub(super) fn unit_name(&self, quantity: Quantity) -> String {
        match self.program.units[quantity.shown].name.as_str() {
            "" => self.dimension(quantity).to_string(),
            written => written.to_owned(),
        }
    }

    pub(super) fn table_name(&self, table: TableRef) -> &str {
        match table {
            TableRef::Declared(id) => &self.program.tables[id].name,
            TableRef::Variable(position) => &self.frame.variables.tables[position].name,
        }
    }

    /// A type of the current frame, as a person would write it.
    pub(super) fn describe(&self, ty: Ty) -> String {
        self.describe_among(ty, &self.frame.variables)
    }

    pub(super) fn describe_among(&self, ty: Ty, variables: &Variables) -> String {
        let length = |length| match length {
            Length::Known(length) => u32::to_string(&length),
            Length::Variable(position) => variables.lengths[position].text.clone(),
        };
        match ty {
            Ty::Bool => "bool".to_owned(),
            Ty::Integer => "integer".to_owned(),
            Ty::Text => "text".to_owned(),
            Ty::None => "none".to_owned(),
            Ty::Float(quantity) => match self.unit_name(quantity).as_str() {
                "" => ty.precision().name().to_owned(),
                unit => format!("{}<{unit}>", ty.precision().name()),
            },
            Ty::Enum(id) => self.program.enums[id].name.clone(),
            Ty::Relation(TableRef::Declared(id)) => format!("relation<{}>", self.program.tables[id].name),
            Ty::Relation(TableRef::Variable(position)) => match variables.tables[position].fields {
                Some(shape) => format!("relation<{}>", self.describe(Ty::Struct(shape))),
                None => "relation".to_owned(),
            },
            Ty::Vector(element, count) => format!("vector<{}, {}>", self.describe(Ty::number(element)), length(count)),
            Ty::List(quantity, element, count) => {
                let element = self.describe_among(self.list_element(quantity, element), variables);
                format!("vector<{element}, {}>", length(count))
            }
            Ty::Matrix(quantity, rows, columns) => {
                format!("matrix<{}, {}, {}>", self.describe(Ty::Float(quantity)), length(rows), length(columns))
            }
            Ty::Struct(id) => match self.types.records[id].name {
                "" => "struct { ... }".to_owned(),
                name if self.types.originals.contains_key(&id) => format!("{name}, with doubles"),
                name => name.to_owned(),
            },
        }
    }
}
