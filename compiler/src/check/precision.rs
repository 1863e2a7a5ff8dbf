//! Floats and doubles: which of them a value is, and where one becomes the other.
//!
//! Types are equal whatever their precision, so the rules of types and units need not know of it. It is settled in two
//! places instead: [`Checker::push`] brings the operands of an operation to one precision, and [`Checker::convert`] brings
//! a value to that of its place.

use lusine_syntax::{FileId, Hint, Span};

use super::code::{Binding, BindingId, BindingKind, Known, Node, NodeId, Op, RangingKind};
use super::names::{self, ItemId};
use super::types::{RecordField, RecordId, Ty};
use super::{Checked, Checker};
use crate::deep;
use crate::program::{BuiltIn, Precision};

/// The precision of a type. The later of two is that of an operation on both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Digits {
    /// Nothing has said: a place that takes either, or a result that its operands will decide.
    Any,
    Float,
    /// A double that is written `float`, in a function that is given doubles or under `--precision double`.
    Widened,
    Double,
}

impl Digits {
    pub fn is_double(self) -> bool {
        self >= Self::Widened
    }

    pub fn precision(self) -> Precision {
        if self.is_double() { Precision::Double } else { Precision::Float }
    }
}

impl Ty {
    /// [`Digits::Any`] for a type that holds no floats of its own.
    pub fn digits(self) -> Digits {
        self.quantity().map_or(Digits::Any, |quantity| quantity.digits)
    }

    pub fn precision(self) -> Precision {
        self.digits().precision()
    }

    pub fn with_digits(mut self, digits: Digits) -> Self {
        if let Self::Float(quantity)
        | Self::Vector(Some(quantity), _)
        | Self::List(Some(quantity), ..)
        | Self::Matrix(quantity, ..) = &mut self
        {
            quantity.digits = digits;
        }
        self
    }

    /// The type of a place that takes floats and doubles alike.
    pub fn of_any_precision(self) -> Self {
        self.with_digits(Digits::Any)
    }
}

/// What an operation does with the precision of its operands.
#[derive(PartialEq)]
enum Manner {
    /// It works on them at one precision, which is at least that of `float` here.
    Computes,
    /// It only moves them, so they stay floats if all are.
    Moves,
    /// Its result has the precision that its type says.
    Other,
}

fn manner(op: &Op, ty: Ty) -> Manner {
    match op {
        Op::BuiltIn(BuiltIn::ToFloat | BuiltIn::ToDouble | BuiltIn::Bits | BuiltIn::FromBits) => Manner::Other,
        Op::BuiltIn(BuiltIn::DoubleBits | BuiltIn::FromDoubleBits) => Manner::Other,
        Op::Compose if ty.quantity().is_none() => Manner::Other,
        Op::Compose | Op::Element | Op::Choose | Op::Unary(_) | Op::BuiltIn(BuiltIn::Repeat) => Manner::Moves,
        Op::Binary(..) | Op::Pow | Op::BuiltIn(_) => Manner::Computes,
        Op::Ranging(ranging) if ranging.kind == RangingKind::Sample => Manner::Computes,
        _ => Manner::Other,
    }
}

/// A copy of an operation that can be worked out again at another precision, if its operands can.
fn repeatable<'a>(op: &Op<'a>, ty: Ty) -> Option<Op<'a>> {
    Some(match *op {
        Op::Flexible(flexible) => Op::Flexible(flexible),
        Op::Measure(measure, table) => Op::Measure(measure, table),
        Op::Position => Op::Position,
        Op::Member(position) => Op::Member(position),
        _ if manner(op, ty) == Manner::Other => return None,
        Op::Compose => Op::Compose,
        Op::Element => Op::Element,
        Op::Choose => Op::Choose,
        Op::Unary(operator) => Op::Unary(operator),
        Op::Binary(operator, sign) => Op::Binary(operator, sign),
        Op::Pow => Op::Pow,
        Op::BuiltIn(function) => Op::BuiltIn(function),
        _ => return None,
    })
}

impl<'a> Checker<'a> {
    /// Brings the operands of a new operation to one precision. Gives its type, and whether it is [`Node::flexible`].
    pub(super) fn settle_precision(&mut self, op: &Op<'a>, operands: &mut [NodeId], ty: Ty) -> (Ty, bool) {
        let digits = match manner(op, ty) {
            Manner::Computes => self.widen_alike(operands, self.frame.float),
            Manner::Moves => self.widen_alike(operands, Digits::Any),
            Manner::Other => ty.digits(),
        };
        let ty = ty.with_digits(if digits == Digits::Any { self.frame.float } else { digits });
        let is_flexible = |&operand: &NodeId| self[operand].flexible || !self.has_floats(self[operand].ty);
        let flexible = self.has_floats(ty)
            && match op {
                Op::Binding(binding) => self.flexible_initial(*binding).is_some(),
                _ => repeatable(op, ty).is_some() && operands.iter().all(is_flexible),
            };
        (ty, flexible)
    }

    /// Widens every float among `nodes` if any is a double, or if `least` is. Gives the precision that they then have.
    pub(super) fn widen_alike(&mut self, nodes: &mut [NodeId], least: Digits) -> Digits {
        let digits = nodes.iter().map(|&node| self[node].ty.digits()).fold(least, Digits::max);
        nodes.iter_mut().for_each(|node| *node = self.widen(*node, digits));
        digits
    }

    /// A value at no less than the precision that `float` has here.
    pub(super) fn as_float_here(&mut self, node: NodeId) -> NodeId {
        self.widen(node, self.frame.float)
    }

    /// Makes a double of a float if `digits` asks for one. Anything else stays as it is.
    pub(super) fn widen(&mut self, node: NodeId, digits: Digits) -> NodeId {
        let Node { ty, span, literal, flexible, known, .. } = self[node];
        if !self.has_floats(ty) || !digits.is_double() {
            return node;
        }
        let (op, operands) = match self[node].op {
            _ if !flexible => (Op::BuiltIn(BuiltIn::ToDouble), vec![node]),
            Op::Binding(binding) => (Op::Binding(self.widened_local(binding, digits)), Vec::new()),
            ref op => {
                let (op, operands) = (repeatable(op, ty).expect("it is flexible"), self[node].operands.clone());
                (op, operands.into_iter().map(|operand| deep(|| self.widen(operand, digits))).collect())
            }
        };
        let ty = self.widened_type(ty, digits);
        let widened = self.push(op, operands, ty, span);
        (self[widened].literal, self[widened].known) = (literal, known);
        widened
    }

    /// The value of a local `const float`, if it can be worked out again when compiling.
    fn flexible_initial(&self, binding: BindingId) -> Option<NodeId> {
        match self.frame.code.bindings[binding].kind {
            BindingKind::Local { constant: true, initial: Some(initial), .. } => {
                (self[initial].flexible && self[initial].known != Known::WhenRun).then_some(initial)
            }
            _ => None,
        }
    }

    /// A local constant that no statement declares, with the value of `binding` worked out as a double.
    fn widened_local(&mut self, binding: BindingId, digits: Digits) -> BindingId {
        let Binding { name, ty, .. } = self.frame.code.bindings[binding];
        let later = self.frame.code.bindings.iter().skip(binding.0 as usize + 1);
        if let Some((known, _)) = later.into_iter().find(|(_, other)| std::ptr::eq(other.name, name)) {
            return known;
        }
        let initial = self.flexible_initial(binding).map(|initial| deep(|| self.widen(initial, digits)));
        let (ty, kind) = (
            ty.map(|ty| self.widened_type(ty, digits)),
            BindingKind::Local { constant: true, initial, in_row_loop: false },
        );
        self.frame.code.bindings.push(Binding { name, ty, kind, assigned: false, used: true, column: None })
    }

    /// Rounds a double to a float. Anything else stays as it is.
    pub(super) fn narrow(&mut self, node: NodeId) -> NodeId {
        let Node { ty, span, .. } = self[node];
        if !ty.digits().is_double() {
            return node;
        }
        self.push(Op::BuiltIn(BuiltIn::ToFloat), vec![node], ty.with_digits(Digits::Float), span)
    }

    /// `node` at the precision of a place of its type. It is rounded unasked only where `float` means a double, and where
    /// a struct that has been widened is stored in the struct as it is declared.
    pub(super) fn convert_precision(&mut self, node: NodeId, wanted: Ty, origin: Span) -> Checked<NodeId> {
        match (self[node].ty, wanted) {
            (given, _) if self.is_widened_struct(wanted, given) => Ok(self.widen(node, Digits::Widened)),
            (given @ Ty::Struct(_), Ty::Struct(_)) if self.differ_in_precision(given, wanted) => {
                if self.has_floats(wanted) && !self.is_widened_struct(given, wanted) {
                    self.require_rounding(node, wanted, origin)?;
                }
                Ok(self.push(Op::BuiltIn(BuiltIn::ToDouble), vec![node], wanted, self[node].span))
            }
            (given, _) if wanted.digits() == Digits::Float && given.digits().is_double() => {
                self.require_rounding(node, wanted, origin).map(|()| self.narrow(node))
            }
            _ => Ok(self.widen(node, wanted.digits())),
        }
    }

    /// Requires that the double `node` may be stored in a place of floats.
    pub(super) fn require_rounding(&mut self, node: NodeId, wanted: Ty, origin: Span) -> Checked<()> {
        if self.frame.float.is_double() {
            return Ok(());
        }
        let Node { ty, span, .. } = self[node];
        let hint =
            format!("nothing loses digits by itself: write `float({})`, or declare a `double`", self.quote(span));
        let hint = Hint::from(hint).fix_if(self.wrapped("float(", span, ")"));
        self.refuse(self.wrong_type(ty, span, wanted, origin).hint(hint))
    }

    /// Whether a float, as opposed to a double, stands anywhere in a type.
    pub(super) fn has_floats(&self, ty: Ty) -> bool {
        if let Ty::Struct(id) = ty { self.types.records[id].has_floats } else { ty.digits() == Digits::Float }
    }

    /// A type with doubles for its floats, if `digits` asks for them.
    pub(super) fn widened_type(&mut self, ty: Ty, digits: Digits) -> Ty {
        match ty {
            _ if !digits.is_double() || !self.has_floats(ty) => ty,
            Ty::Struct(id) if let Some(&widened) = self.types.widened.get(&id) => Ty::Struct(widened),
            Ty::Struct(id) => {
                let record = self.record(id);
                let widen = |field: &RecordField<'a>| RecordField {
                    ty: self.widened_type(field.ty, Digits::Widened),
                    ..*field
                };
                let fields = record.fields.iter().map(widen).collect();
                let Ok(widened) = self.new_record(record.name, fields, record.fields[0].written.span) else {
                    return ty;
                };
                self.types.widened.insert(id, widened);
                self.types.originals.insert(widened, id);
                Ty::Struct(widened)
            }
            _ => ty.with_digits(digits),
        }
    }

    pub(super) fn is_widened_struct(&self, ty: Ty, original: Ty) -> bool {
        matches!((ty, original), (Ty::Struct(id), Ty::Struct(of)) if self.types.originals.get(&id) == Some(&of))
    }

    /// Whether two records are one struct, as it is declared or widened.
    pub(super) fn is_same_struct(&self, first: RecordId, second: RecordId) -> bool {
        let declared = |id| self.types.originals.get(&id).copied().unwrap_or(id);
        declared(first) == declared(second)
    }

    /// Whether two types that are laid out alike have a float where the other has a double.
    pub(super) fn differ_in_precision(&self, first: Ty, second: Ty) -> bool {
        match (first, second) {
            (Ty::Struct(first), Ty::Struct(second)) if first != second => {
                let mut fields = self.types.records[first].fields.iter().zip(&self.types.records[second].fields);
                fields.any(|(first, second)| self.differ_in_precision(first.ty, second.ty))
            }
            _ => first.precision() != second.precision(),
        }
    }

    /// What `float` means in a file. The elementary functions are written for each precision, so they stay as they are.
    pub(super) fn float_in(&self, file: FileId) -> Digits {
        let widens =
            self.options.precision == Precision::Double && self.names.file(file).namespace != names::ELEMENTARY;
        if widens { Digits::Widened } else { Digits::Float }
    }

    /// The copy of a function or a constant in which every `float` is a double.
    pub(super) fn widened_item(&mut self, item: ItemId) -> ItemId {
        let original = self.names.items[item];
        if original.widens.is_some() || self.float_in(original.name.span.file).is_double() {
            return item;
        }
        self.names.items[item].used = true;
        let copy = names::Item { widens: Some(item), used: true, ..original };
        *self.declared.widened.entry(item).or_insert_with(|| self.names.items.push(copy))
    }

    /// Gives `float` the meaning that it has in `item`, and gives the item as it is declared.
    pub(super) fn enter_item(&mut self, item: ItemId) -> ItemId {
        let Some(original) = self.names.items[item].widens else { return item };
        (self.frame.float, self.frame.is_copy) = (Digits::Widened, true);
        original
    }
}
