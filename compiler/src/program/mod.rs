//! `Program`: a checked program, as plain data.
//!
//! Later code may assume that every rule of the language holds, and that nothing is left to work out: names are
//! resolved, kernels are specialised to their vector lengths and tables, arguments are in parameter order with their
//! defaults filled in, constants are folded to words, and every current row is an explicit local of type
//! [`Type::Row`]. Units remain only to show state to people.
//!
//! A value is a flat list of 32-bit words (see [`Type`]), in the interpreter, on a device and in the host alike.

mod code;
mod columns;
mod inline;
mod jumps;
mod leaves;
mod precision;
mod print;
mod rewrite;
mod state;
mod tables;
mod types;
mod validate;
mod vast;
pub mod walk;
mod watches;
mod widgets;
mod write;

pub use code::*;
pub use columns::*;
pub use leaves::*;
pub use precision::*;
pub use state::*;
pub use tables::*;
pub use types::*;
pub use vast::MOST_LATTICE_CELLS;
pub use watches::*;
pub use widgets::*;

pub(crate) use inline::Renaming;
pub(crate) use rewrite::change_statements;
pub(crate) use write::Writer;

use crate::arena::{Arena, handles};
use lusine_syntax::{Sources, Span};

handles!(
    ColumnId,
    ConstantId,
    ElementId,
    EnumId,
    ExpressionId,
    FunctionId,
    GlobalId,
    /// A parameter or local, numbered within its function.
    LocalId,
    StructId,
    TableId,
    UnitId,
);

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub sources: Sources,
    pub units: Arena<UnitId, Unit>,
    /// The units that the file being run can name, other than the built-in ones.
    pub declared_units: Vec<Unit>,
    pub enums: Arena<EnumId, Enum>,
    pub structs: Arena<StructId, Struct>,
    /// Every distinct type of the elements of a list.
    pub elements: Arena<ElementId, Type>,
    /// Every distinct text; a text value is a position here. The first is `""`. The host may add more.
    pub texts: Vec<String>,
    pub constants: Arena<ConstantId, Constant>,
    pub globals: Arena<GlobalId, Global>,
    pub tables: Tables,
    pub columns: Arena<ColumnId, Column>,
    pub functions: Arena<FunctionId, Function>,
    pub expressions: Arena<ExpressionId, Expression>,
    /// The library kernel that defines each elementary function the program uses, over scalars without units.
    pub elementary: Vec<(Elementary, Precision, FunctionId)>,
    /// The spans of the expressions whose values have a unit, which their types do not keep.
    pub with_units: std::collections::BTreeSet<Span>,
    pub start: Option<FunctionId>,
    pub main: Option<FunctionId>,
    pub tests: Vec<Test>,
    pub checks: Vec<Check>,
    pub widgets: Vec<Widget>,
    pub watches: Vec<Watch>,
}

/// A `test` block, as a procedure without parameters.
#[derive(Clone, Debug)]
pub struct Test {
    pub name: String,
    pub function: FunctionId,
    pub span: Span,
}

/// One bool of the global named `checks`.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub word: GlobalWord,
}

/// One word of a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct GlobalWord {
    pub global: GlobalId,
    pub offset: u32,
}

impl Program {
    /// The kernel that defines `function` at a precision.
    pub fn definition(&self, function: Elementary, precision: Precision) -> FunctionId {
        let found = self.elementary.iter().find(|defined| (defined.0, defined.1) == (function, precision));
        found.expect("the checker defines every elementary function that a program uses").2
    }
}
