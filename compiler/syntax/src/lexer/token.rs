//! The kinds of token, and the reserved words.

use logos::Logos;

use super::{block_comment, word};
use crate::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
}

/// `>>` and `>>>` are runs of `Greater`, since they may close types.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\x0c]+")]
pub enum Kind {
    #[regex(r"[A-Za-z_]|[^\x00-\x7f]", word)]
    Name,
    #[regex(r"'([A-Za-z_]|[^\x00-\x7f])", word)]
    Variable,
    #[regex(r"[0-9]+(_[0-9]+)*(\.([0-9]+(_[0-9]+)*)?)?([eE][+-]?[0-9]+(_[0-9]+)*)?")]
    #[regex(r"\.[0-9]+(_[0-9]+)*([eE][+-]?[0-9]+(_[0-9]+)*)?")]
    #[regex(r"0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*")]
    Number,
    /// Quoted text, which may lack its closing quote.
    #[regex(r#""([^"\\\r\n]|\\[^\r\n])*"?"#)]
    Text,
    #[regex(r"//[^\r\n]*", allow_greedy = true)]
    #[token("/*", block_comment)]
    Comment,
    #[token("(")]
    OpenRound,
    #[token(")")]
    CloseRound,
    #[token("[")]
    OpenSquare,
    #[token("]")]
    CloseSquare,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token(":")]
    Colon,
    #[token(".")]
    Dot,
    #[token("?")]
    Question,
    #[token("=")]
    Assign,
    #[token("+=")]
    PlusAssign,
    #[token("-=")]
    MinusAssign,
    #[token("*=")]
    StarAssign,
    #[token("/=")]
    SlashAssign,
    #[token("%=")]
    PercentAssign,
    #[token("++")]
    PlusPlus,
    #[token("--")]
    MinusMinus,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("/")]
    Slash,
    #[token("%")]
    Percent,
    #[token("<<")]
    ShiftLeft,
    #[token("<")]
    Less,
    #[token("<=")]
    LessOrEqual,
    #[token(">")]
    Greater,
    #[token(">=")]
    GreaterOrEqual,
    #[token("==")]
    Equal,
    #[token("!=")]
    NotEqual,
    #[token("&")]
    Ampersand,
    #[token("^")]
    Caret,
    #[token("|")]
    Bar,
    #[token("&&")]
    And,
    #[token("||")]
    Or,
    #[token("!")]
    Bang,
    #[token("~")]
    Tilde,
    Keyword(Keyword),
    /// Characters that begin no token.
    Unknown,
    /// What the parser sees past the last token.
    End,
}

macro_rules! keywords {
    ($($variant:ident $word:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Keyword {
            $($variant),*
        }

        impl Keyword {
            pub const WORDS: &[&str] = &[$($word),*];

            pub fn from_word(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

keywords! {
    Auto "auto" Bool "bool" Break "break" Const "const" Continue "continue" Else "else" Enum "enum" False "false"
    Float "float" For "for" Host "host" If "if" Import "import" Integer "integer" Lattice "lattice" Matrix "matrix"
    Namespace "namespace" None "none" Output "output" Relation "relation" Return "return" Struct "struct" Table "table"
    Text "text" True "true" Unit "unit" Using "using" Vector "vector" Void "void" Where "where" While "while"
}

impl Keyword {
    /// Whether it begins a type, other than an unnamed struct.
    pub fn is_type(self) -> bool {
        use Keyword::{Auto, Bool, Float, Integer, Lattice, Matrix, Relation, Table, Text, Vector};
        matches!(self, Auto | Bool | Float | Integer | Lattice | Matrix | Relation | Table | Text | Vector)
    }

    pub fn may_name_a_field(self) -> bool {
        matches!(self, Self::Host | Self::Output | Self::Unit)
    }
}

impl Kind {
    pub fn is_word(self) -> bool {
        matches!(self, Self::Name | Self::Keyword(_))
    }
}

impl From<Keyword> for Kind {
    fn from(keyword: Keyword) -> Self {
        Self::Keyword(keyword)
    }
}
