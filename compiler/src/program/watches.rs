//! The expressions that widgets show. They are worked out for a page, and no code of the program reads the results.

use super::{DOUBLE_NAN, FunctionId, GlobalId, GlobalWord, Leaf, NAN, NONE, Program, TableId, Type, split_words};

#[derive(Clone, Debug)]
pub struct Watch {
    /// Gives the value. For a column, its one parameter is the row.
    pub kernel: FunctionId,
    pub ty: Type,
    pub target: WatchTarget,
}

/// Where a watch's result is left.
#[derive(Clone, Copy, Debug)]
pub enum WatchTarget {
    /// A hidden global.
    Global(GlobalId),
    /// The words that follow those of the table's rows, and of its earlier watches. They are not state.
    Column(TableId),
}

impl Watch {
    /// Whether a series needs its value after every step.
    pub fn is_among(&self, recorded: &[GlobalWord]) -> bool {
        matches!(self.target, WatchTarget::Global(global) if recorded.iter().any(|word| word.global == global))
    }
}

impl Program {
    /// The type of each word that a page can read in a table: those of its rows, and then those of its watches.
    pub fn shown_scalars(&self, table: TableId) -> Vec<Type> {
        let watches =
            self.watches.iter().filter(|watch| matches!(watch.target, WatchTarget::Column(of) if of == table));
        let types = [Type::Struct(self.tables[table].row)].into_iter().chain(watches.map(|watch| watch.ty));
        types.flat_map(|ty| self.scalars(ty)).collect()
    }

    /// What a watch gives where its kernel faults.
    pub fn missing_value(&self, ty: Type) -> Vec<u32> {
        let words = |leaf: Leaf| match leaf.ty {
            Type::Float(_) => vec![NAN],
            Type::Double(_) => split_words(DOUBLE_NAN).into(),
            Type::Relation(_) => vec![NONE],
            _ => vec![0],
        };
        self.leaves(ty).into_iter().flat_map(words).collect()
    }
}
