//! Typed code: a function as it is written, before it is specialised.
//!
//! Nodes may share operands. [`Node::size`] counts every use, so a walk over a node that is within the limit on
//! operations ends soon.

use std::rc::Rc;

use lusine_syntax::Span;
use lusine_syntax::tree::Name;

use super::callee::Callee;
use super::names::ItemId;
use super::types::{Length, TableRef, Ty};
use super::{Checked, Checker};
use crate::arena::{Arena, handles};
use crate::program::{self, Binary, BuiltIn, DefaultWord, FoldKind, GlobalId, TableId, Unary};

handles!(BindingId, NodeId);

#[derive(Default)]
pub(super) struct Code<'a> {
    pub nodes: Arena<NodeId, Node<'a>>,
    pub bindings: Arena<BindingId, Binding<'a>>,
}

pub(super) struct Node<'a> {
    pub op: Op<'a>,
    pub operands: Vec<NodeId>,
    pub ty: Ty,
    pub span: Span,
    pub literal: Literal,
    /// Whether it is a float made of constants and positions alone, which is worked out again if it meets a double.
    pub flexible: bool,
    pub known: Known,
    /// The number of operations, with kernels expanded.
    pub size: u64,
}

/// How a literal may still bend to its place.
#[derive(Clone, Copy, Default)]
pub(super) struct Literal {
    /// How many integer literals would turn into floats if it did. Zero if it cannot.
    pub integers: u32,
    /// Whether it is a zero, `infinity` or `nan`.
    pub any_unit: bool,
    /// Whether it is written in `degC` or `degF`.
    pub on_a_scale: bool,
}

/// When a value is known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Known {
    Now,
    WhenSpecialised,
    WhenRun,
}

/// An operation. Those without a comment take the operands of their namesakes in [`program::ExpressionKind`].
pub(super) enum Op<'a> {
    /// An integer literal, which may be too large to stay one.
    Integer(f64),
    Constant(Rc<[u32]>),
    Flexible(Flexible),
    /// The default of a type that is no struct.
    Zero,
    /// A field's default that names rows.
    Default(Rc<[DefaultWord]>),
    Length(Length),
    Binding(BindingId),
    Global(GlobalId),
    Step,
    Compose,
    /// A struct's field, by position.
    Member(usize),
    /// Of a vector or a matrix, and an index.
    Element,
    /// The table's current row, as a relation.
    CurrentRow(TableRef),
    /// The row that a fold or a row loop names, as a relation.
    NamedRow(BindingId),
    Field(&'a str),
    Own(&'a str),
    /// One of the function's whole arguments, at the row that its operand is.
    Whole(usize),
    /// A column that is known by a local name, at the row that its operand is.
    Column(ColumnRef),
    RowAt,
    Lookup,
    Cell,
    CellAt,
    Coordinates,
    Position,
    Measure(Measure, TableRef),
    Ranging(Box<Ranging>),
    /// Of the lists in [`Arguments`], one after another.
    Call(Box<Callee>),
    Unary(Unary),
    /// With where its sign stands.
    Binary(Binary, Span),
    And,
    Or,
    /// Of conditions and values in turn, and the value if no condition holds.
    Choose,
    /// `pow`, whose method depends on whether its exponent is constant.
    Pow,
    /// `ToDouble` also gives each field of a struct the precision that it has in this node's type.
    BuiltIn(BuiltIn),
    Derivative,
    Change,
}

/// A constant whose words depend on whether it ends up a float or a double.
#[derive(Clone, Copy)]
pub(super) enum Flexible {
    /// In coherent SI: as a float rounds it, and with all its digits.
    Literal(f64, f64),
    Constant(ItemId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnRef {
    Local(BindingId),
    /// By position among the function's `inout` columns.
    Inout(usize),
}

/// A constant of a table.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Capacity,
    Size,
    Spacing,
}

/// An operation that gives a table a current row in its first `inside` operands.
pub(super) struct Ranging {
    pub kind: RangingKind,
    /// The table, and the whole parameters that join it.
    pub tables: Vec<TableRef>,
    pub name: Option<BindingId>,
    pub inside: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RangingKind {
    /// Inside: the relation or points, if any; the value, but for `count`; the condition, if any. Outside: the row of
    /// the relation's target, or the centre, the radius and any period.
    Fold(FoldKind, Grouping),
    /// A fold over `rows(n)`, which has no table. Inside: the value, but for `count`; the condition, if any. Outside: `n`.
    Range(FoldKind),
    /// Inside: the value. Outside: the row to move from, and the offset.
    At,
    /// Inside: the value. Outside: a relation, or coordinates.
    AtRow,
    /// Inside: the value. Outside: the point.
    Sample,
    /// Inside: the value.
    WholeArgument,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Grouping {
    All,
    By,
    Within,
}

/// A parameter, a local or a named row.
pub(super) struct Binding<'a> {
    pub name: &'a Name,
    pub ty: Checked<Ty>,
    pub kind: BindingKind,
    pub assigned: bool,
    pub used: bool,
    /// For a row that is named in a column local, that local, whose value it stands for.
    pub column: Option<BindingId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum BindingKind {
    /// With its position among those passed by value.
    Parameter(usize),
    /// A `const` parameter, with its position among those passed by value.
    Constant(usize),
    /// With its position among the `inout` parameters that are not whole.
    Inout(usize),
    /// With its position among the parameters that are functions.
    Function(usize),
    /// A column local or a local lattice, with its table.
    Column(TableRef),
    /// With the position of its table among the function's variables.
    Whole(usize),
    Local {
        constant: bool,
        initial: Option<NodeId>,
        in_row_loop: bool,
    },
    FoldRow(TableRef),
    LoopRow(TableRef),
    /// The `i` of `i in rows(n)`, in a row loop or a fold.
    Counter,
}

/// The derivative that a kernel declares.
pub(super) struct Rule {
    pub result: Option<BindingId>,
    pub actions: Vec<Action>,
}

pub(super) struct Action {
    pub kind: ActionKind,
    pub span: Span,
}

/// A statement. Most are their namesakes in [`program::StatementKind`].
pub(super) enum ActionKind {
    Declare(BindingId, NodeId),
    /// Declares a column local with its value in each row, and perhaps the new lattice that it lies on.
    Column(BindingId, NodeId, Option<Box<LocalLattice>>),
    Assign {
        target: NodeId,
        operator: Option<Binary>,
        value: NodeId,
    },
    If {
        branches: Vec<(NodeId, Vec<Action>)>,
        otherwise: Vec<Action>,
    },
    Loop {
        condition: NodeId,
        body: Vec<Action>,
        next: Vec<Action>,
    },
    /// An assignment to a column has no name for its row.
    Rows {
        table: TableRef,
        row: Option<BindingId>,
        body: Vec<Action>,
    },
    Range {
        count: NodeId,
        counter: BindingId,
        body: Vec<Action>,
    },
    Break,
    Continue,
    Return(Option<NodeId>),
    Assert(NodeId, Option<String>),
    Call(NodeId),
    Evaluate(NodeId),
    Step,
    Insert(TableId, NodeId),
    Erase(NodeId),
    EraseOwn,
}

/// The options of a local lattice. What is not written comes from the lattice that it is `like`.
pub(super) struct LocalLattice {
    pub axes: Length,
    pub like: Option<TableRef>,
    /// One integer for all axes, or a vector.
    pub size: Option<NodeId>,
    /// As a float and as a double.
    pub spacing: Option<[NodeId; 2]>,
    /// The axes with their boundaries, but not their sizes.
    pub boundaries: Option<Vec<program::Axis>>,
}

impl<'a> std::ops::Index<NodeId> for Checker<'a> {
    type Output = Node<'a>;

    fn index(&self, node: NodeId) -> &Node<'a> {
        &self.frame.code.nodes[node]
    }
}

impl std::ops::IndexMut<NodeId> for Checker<'_> {
    fn index_mut(&mut self, node: NodeId) -> &mut Self::Output {
        &mut self.frame.code.nodes[node]
    }
}

impl<'a> Checker<'a> {
    pub(super) fn push(&mut self, op: Op<'a>, mut operands: Vec<NodeId>, ty: Ty, span: Span) -> NodeId {
        let (ty, flexible) = self.settle_precision(&op, &mut operands, ty);
        let settled = if self.is_settled(ty) { Known::Now } else { Known::WhenSpecialised };
        let known = operands.iter().map(|&operand| self[operand].known).fold(settled.max(self.known(&op)), Known::max);
        let own = match &op {
            Op::Call(callee) => self.called_bodies(callee).map(|body| body.size).fold(1, u64::saturating_add),
            Op::Choose | Op::Compose => operands.len() as u64 / 2 + 1,
            _ => 1,
        };
        let sizes = operands
            .iter()
            .enumerate()
            .map(|(position, &operand)| self[operand].size.saturating_mul(self.evaluations(&op, position).max(1)));
        let size = sizes.fold(own, u64::saturating_add);
        self.frame.code.nodes.push(Node { op, operands, ty, span, literal: Literal::default(), flexible, known, size })
    }

    pub(super) fn constant(&mut self, words: impl Into<Rc<[u32]>>, ty: Ty, span: Span) -> NodeId {
        self.push(Op::Constant(words.into()), Vec::new(), ty, span)
    }

    /// When an operation's result is known, if its operands are known now.
    pub(super) fn known(&self, op: &Op) -> Known {
        match op {
            Op::Binding(binding) => match self.frame.code.bindings[*binding].kind {
                BindingKind::Local { constant: true, initial: Some(initial), .. } => self[initial].known,
                BindingKind::Constant(_) => Known::WhenSpecialised,
                _ => Known::WhenRun,
            },
            Op::Call(callee) if callee.depends_on_caller() => Known::WhenRun,
            Op::Length(_) | Op::Measure(..) => Known::WhenSpecialised,
            _ if self.reads_state(op) => Known::WhenRun,
            _ => Known::Now,
        }
    }

    pub(super) fn reads_state(&self, op: &Op) -> bool {
        match op {
            Op::Call(callee) => self.called_bodies(callee).any(|body| body.reads_state),
            Op::Ranging(ranging) => !matches!(ranging.kind, RangingKind::Range(_)),
            Op::Default(_) | Op::Global(_) | Op::Step | Op::CurrentRow(_) | Op::NamedRow(_) | Op::Field(_) => true,
            Op::Own(_) | Op::Whole(_) | Op::RowAt | Op::Lookup | Op::Cell | Op::CellAt => true,
            Op::Column(_) | Op::Coordinates | Op::Position => true,
            Op::Integer(_) | Op::Constant(_) | Op::Zero | Op::Length(_) | Op::Binding(_) | Op::Measure(..) => false,
            Op::Derivative | Op::Change => false,
            Op::Compose | Op::Member(_) | Op::Element | Op::Unary(_) | Op::Binary(..) | Op::And | Op::Or => false,
            Op::Flexible(_) | Op::Choose | Op::Pow | Op::BuiltIn(_) => false,
        }
    }

    /// How many copies of an operand there are once the operation is expanded.
    fn evaluations(&self, op: &Op, operand: usize) -> u64 {
        match op {
            Op::Call(callee) => {
                let uses = self.callee_body(callee).map_or(&[][..], |body| &body.whole_uses);
                operand.checked_sub(callee.first_whole()).and_then(|whole| uses.get(whole)).map_or(1, |uses| *uses)
            }
            Op::Ranging(ranging) if ranging.kind == RangingKind::Sample && operand == 0 => {
                match self.known_axes(ranging.tables[0]) {
                    Some(Length::Known(axes)) => 1 << axes,
                    _ => 8,
                }
            }
            _ => 1,
        }
    }

    /// Visits the nodes under `root` that can be evaluated, each with its number of copies.
    pub(super) fn visit(&self, root: NodeId, mut visitor: impl FnMut(&Node<'a>, u64)) {
        let mut waiting = vec![(root, 1_u64)];
        while let Some((id, copies)) = waiting.pop() {
            let node = &self[id];
            visitor(node, copies);
            let operands = node.operands.iter().enumerate().rev();
            let counted =
                operands.map(|(at, &operand)| (operand, copies.saturating_mul(self.evaluations(&node.op, at))));
            waiting.extend(counted.filter(|(_, copies)| *copies > 0));
        }
    }

    /// The node at the start of what an assignment writes, and the indices on the way from it.
    pub(super) fn target_root(&self, mut target: NodeId) -> (NodeId, Vec<NodeId>) {
        let mut indices = Vec::new();
        while let Op::Member(_) | Op::Element = self[target].op {
            indices.extend(self[target].operands.get(1));
            target = self[target].operands[0];
        }
        (target, indices)
    }
}
