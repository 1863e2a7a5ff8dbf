//! Files and what stands at their top level.

use super::{Argument, Block, Expression, Name, Path, Text, Type};
use crate::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct File {
    pub namespace: Option<Namespace>,
    pub declarations: Vec<Declaration>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Namespace {
    pub path: Path,
    pub doc: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub kind: DeclarationKind,
    /// The `///` lines before it, without their slashes.
    pub doc: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DeclarationKind {
    /// `import "path.lus";`
    Import(Text),
    /// `using lusine.fluids;`
    Using(Path),
    /// `using point = vector<float<m>, 2>;`
    Alias {
        name: Name,
        ty: Type,
    },
    /// `unit foot = 0.3048 m;` or `unit coin;`
    Unit {
        name: Name,
        value: Option<Expression>,
    },
    Struct {
        name: Name,
        fields: Vec<Field>,
    },
    Enum {
        name: Name,
        variants: Vec<Variant>,
    },
    Global(Global),
    Function(Function),
    Test {
        name: Text,
        body: Block,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub ty: Type,
    pub name: Name,
    pub default: Option<Expression>,
    pub doc: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub name: Name,
    pub doc: Option<String>,
}

/// A constant, a global, a table, a lattice or the widgets.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// Where the word `const` stands, if it does; likewise `host` and `output`.
    pub constant: Option<Span>,
    pub host: Option<Span>,
    pub output: Option<Span>,
    pub ty: Type,
    pub name: Name,
    /// The list in brackets after the name of a table or lattice.
    pub options: Vec<Argument>,
    pub value: Option<Expression>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// `None` for `void`.
    pub result: Option<Type>,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub body: Block,
    pub derivative: Option<Derivative>,
    /// From the result's type to the bracket that closes the parameters.
    pub signature: Span,
}

/// `derivative(result) { ... }`, after a function's body. The brackets may be left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Derivative {
    /// Where the word stands.
    pub span: Span,
    pub result: Option<Name>,
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Where the word `const` stands, if it does; likewise `inout`.
    pub constant: Option<Span>,
    pub inout: Option<Span>,
    pub ty: Type,
    pub name: Name,
    pub default: Option<Expression>,
    pub doc: Option<String>,
    pub span: Span,
}
