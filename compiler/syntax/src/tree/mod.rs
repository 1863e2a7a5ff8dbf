//! The syntax tree: what a file says, with no name resolved.
//!
//! Later code may assume that the tree is at most [`NESTING_LIMIT`](crate::NESTING_LIMIT) brackets, blocks and prefix
//! operators deep, since every chain that is flat in the source is a list here. An `Error` node stands where the parser
//! has already reported one.

mod declarations;
mod expressions;
mod statements;
mod types;

use std::fmt;

pub use declarations::*;
pub use expressions::*;
pub use statements::*;
pub use types::*;

use crate::Span;

/// A name as written. That of a unit or length variable keeps its quote: `'u`.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// Empty only where a name or a type is missing, which the parser has reported.
    pub text: String,
    pub span: Span,
}

/// Names joined by dots. How many of them are a namespace, and how many are fields, is for the checker to say.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// Never empty.
    pub names: Vec<Name>,
}

impl Path {
    pub fn span(&self) -> Span {
        self.names[0].span.to(self.last().span)
    }

    pub fn last(&self) -> &Name {
        &self.names[self.names.len() - 1]
    }

    /// The name, if there is no dot.
    pub fn single(&self) -> Option<&Name> {
        (self.names.len() == 1).then(|| self.last())
    }
}

impl From<Name> for Path {
    fn from(name: Name) -> Self {
        Self { names: vec![name] }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.names[0].text)?;
        self.names[1..].iter().try_for_each(|name| write!(out, ".{}", name.text))
    }
}

/// Quoted text, with its escapes replaced.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    pub value: String,
    pub span: Span,
}
