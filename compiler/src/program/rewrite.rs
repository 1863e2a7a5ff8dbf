//! Reaches the parts of statements and expressions, to change them.

use super::{
    Access, Among, Call, ExpressionId, ExpressionKind, LocalId, Place, PlaceRoot, Rows, Statement, StatementKind,
};

impl ExpressionKind {
    /// The expressions that stand directly in this one.
    pub(crate) fn operands_mut(&mut self) -> Vec<&mut ExpressionId> {
        match self {
            Self::Constant(_) | Self::Local(_) | Self::Global(_) | Self::Inout(_) | Self::Step => Vec::new(),
            Self::Own { .. } | Self::Whole { .. } => Vec::new(),
            Self::Field { of: operand, .. }
            | Self::Relation(operand)
            | Self::RowAt { position: operand, .. }
            | Self::Lookup { key: operand, .. }
            | Self::Cell { coordinates: operand, .. }
            | Self::CellAt { point: operand, .. }
            | Self::Coordinates(operand)
            | Self::Position(operand)
            | Self::Change(operand)
            | Self::Unary(_, operand) => vec![operand],
            Self::At { offset: first, value: second, .. }
            | Self::AtRow { place: first, value: second, .. }
            | Self::Sample { point: first, value: second, .. }
            | Self::Compared { found: first, written: second }
            | Self::Derivative { of: first, by: second }
            | Self::Binary(_, first, second)
            | Self::And(first, second)
            | Self::Or(first, second) => vec![first, second],
            Self::Choose { condition, then, otherwise } => vec![condition, then, otherwise],
            Self::Part { of, access } => [of].into_iter().chain(access.index_mut()).collect(),
            Self::Compose(operands) | Self::BuiltIn(_, operands) => operands.iter_mut().collect(),
            Self::Call(call) => call.operands_mut(),
            Self::Fold(fold) => {
                let mut operands: Vec<_> = fold.value.iter_mut().chain(&mut fold.condition).collect();
                match &mut fold.among {
                    Among::All => {}
                    Among::By { relation, .. } => operands.push(relation),
                    Among::Within { points, centre, radius, period } => {
                        operands.extend([points, centre, radius].into_iter().chain(period));
                    }
                }
                if let Rows::Range(count) = &mut fold.over {
                    operands.push(count);
                }
                operands
            }
        }
    }

    /// The locals to which this gives a row, for its operands.
    pub(crate) fn binders_mut(&mut self) -> Vec<&mut LocalId> {
        match self {
            Self::At { row, .. } | Self::AtRow { row, .. } | Self::Sample { row, .. } => vec![row],
            Self::Fold(fold) => vec![&mut fold.row],
            Self::Call(call) => call.wholes.iter_mut().map(|whole| &mut whole.row).collect(),
            _ => Vec::new(),
        }
    }

    /// The local that this reads itself, and not through an operand.
    pub(crate) fn local_mut(&mut self) -> Option<&mut LocalId> {
        match self {
            Self::Local(local) | Self::At { from: local, .. } | Self::Whole { row: local, .. } => Some(local),
            Self::Fold(fold) => match &mut fold.among {
                Among::By { target, .. } => Some(target),
                Among::All | Among::Within { .. } => None,
            },
            _ => None,
        }
    }
}

impl StatementKind {
    /// The expressions that stand directly in this statement, leaving out those of the blocks inside it.
    pub(crate) fn operands_mut(&mut self) -> Vec<&mut ExpressionId> {
        match self {
            Self::Assign { place, value, .. } => place.operands_mut().chain([value]).collect(),
            Self::If { branches, .. } => branches.iter_mut().map(|branch| &mut branch.0).collect(),
            Self::Call(call) => call.operands_mut(),
            Self::Declare { value, .. }
            | Self::Loop { condition: value, .. }
            | Self::Rows { over: Rows::Range(value), .. }
            | Self::Return(Some(value))
            | Self::Assert { condition: value, .. }
            | Self::Evaluate(value)
            | Self::Insert { row: value, .. }
            | Self::Erase { relation: value, .. } => vec![value],
            Self::Rows { over: Rows::Table(_), .. } | Self::Column(_) | Self::Step | Self::EraseOwn => Vec::new(),
            Self::Break | Self::Continue | Self::Return(None) => Vec::new(),
        }
    }

    /// The blocks that stand directly in this statement.
    pub(crate) fn blocks_mut(&mut self) -> Vec<&mut Vec<Statement>> {
        match self {
            Self::If { branches, otherwise } => branches.iter_mut().map(|it| &mut it.1).chain([otherwise]).collect(),
            Self::Loop { body, next, .. } => vec![body, next],
            Self::Rows { body, .. } => vec![body],
            _ => Vec::new(),
        }
    }
}

impl Call {
    fn operands_mut(&mut self) -> Vec<&mut ExpressionId> {
        let indexes = self.places.iter_mut().flat_map(Place::operands_mut);
        self.arguments.iter_mut().chain(indexes).chain(self.wholes.iter_mut().map(|whole| &mut whole.value)).collect()
    }
}

impl Place {
    /// Its relation and its indexes.
    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut ExpressionId> {
        let relation = if let PlaceRoot::Field { relation, .. } = &mut self.root { Some(relation) } else { None };
        relation.into_iter().chain(self.path.iter_mut().filter_map(Access::index_mut))
    }
}

impl Access {
    fn index_mut(&mut self) -> Option<&mut ExpressionId> {
        if let Self::Element { index, .. } = self { Some(index) } else { None }
    }
}

/// Calls `change` on every statement of a block, at any depth, each before those inside it.
pub(crate) fn change_statements(block: &mut [Statement], change: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        change(statement);
        statement.kind.blocks_mut().into_iter().for_each(|inner| crate::deep(|| change_statements(inner, change)));
    }
}
