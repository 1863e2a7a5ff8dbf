//! What stops a run.

use lusine_syntax::Span;

use crate::program::TableId;

/// The most rounds that a `while` or counted `for` may go.
pub const MOST_ROUNDS: u32 = 1 << 20;
/// The first number of steps that `lusine.step`, an integer, cannot hold.
pub const STEP_OVERFLOW: u64 = 1 << 31;

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub site: Site,
    /// As `lusine.step` counts.
    pub step: u64,
    /// The statement's row, or else the outermost fold's.
    pub row: Option<u32>,
}

/// An operation that can fail.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub cause: Cause,
    /// The operation, or the program's call if the operation is in the library.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    ReadThroughNone,
    WriteThroughNone,
    /// `coordinates` or `position` of `none`.
    PositionOfNone,
    DivisionByZero,
    IndexOutOfRange,
    FullTable(TableId),
    RepeatedKey(TableId),
    BadRadius,
    BadPeriod,
    Assert(Option<String>),
    EndlessLoop,
    /// `lusine.step` was read from [`STEP_OVERFLOW`] on.
    StepOverflow,
    /// The host would wait no longer for a step.
    BrokenOff,
    /// With `--trap-nan`: an assignment to state, or an `insert`, of `nan` or an infinity.
    NotFinite,
}
