//! Columns: what code reads and writes in the rows of a table.

use super::{DefaultWord, TableId, Type};

/// One value for each row of a table. No two columns share a word.
#[derive(Clone, Debug)]
pub struct Column {
    /// `table.field`, or the name of a local.
    pub name: String,
    pub table: TableId,
    pub ty: Type,
    /// Each word of what is read past a `fixed` edge.
    pub outside: Vec<DefaultWord>,
    pub lifetime: Lifetime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// A field of the table's rows, which starts at this word of a row.
    State { offset: u32 },
    /// It lives from a [`StatementKind::Column`](super::StatementKind::Column) to the end of that block, and the host
    /// never sees it.
    Scratch,
}
