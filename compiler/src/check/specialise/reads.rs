//! Which columns specialised code reads, other than through a row loop's name.

use std::hash::Hash;

use lusine_syntax::Span;
use rustc_hash::FxHashSet;

use crate::check::Checker;
use crate::program::{ColumnId, ExpressionId, ExpressionKind, Statement, StatementKind, TableId, walk};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Read {
    Column(ColumnId),
    /// Whatever this whole argument of the function reads.
    Whole(u32),
}

/// What the callers of a specialised function need to know of it.
#[derive(Default)]
pub(super) struct Summary {
    /// Those of a kernel, itself or through its calls.
    pub reads: FxHashSet<Read>,
    pub exposures: Vec<Exposure>,
    /// The statements of a procedure, once the procedures that it calls are expanded.
    pub statements: u64,
    /// The tables that a procedure inserts into or erases from, itself or through its calls.
    pub resized: FxHashSet<TableId>,
}

impl Checker<'_> {
    /// What the statements of a kernel read.
    pub(super) fn reads_of(&self, body: &[Statement]) -> FxHashSet<Read> {
        let mut reads = FxHashSet::default();
        for statement in walk::statements(body) {
            debug_assert!(!matches!(statement.kind, StatementKind::Call(_)), "a kernel calls no procedure");
            for root in walk::roots(statement) {
                self.visit_reads(root, |read, _| _ = reads.insert(read));
            }
        }
        reads
    }

    /// Visits the reads of an expression from left to right, each with the code that makes it.
    pub(super) fn visit_reads(&self, root: ExpressionId, mut visitor: impl FnMut(Read, Span)) {
        let mut waiting = vec![root];
        while let Some(id) = waiting.pop() {
            let (expression, first) = (&self.program.expressions[id], waiting.len());
            if let ExpressionKind::Call(call) = &expression.kind {
                let reads = &self.specialised.summaries[&call.function].reads;
                for &read in reads.iter().filter(|read| matches!(read, Read::Column(_))) {
                    visitor(read, expression.span);
                }
                // An argument that the kernel only measures, as in `size(f)`, is never evaluated.
                let evaluated = (0..).zip(&call.wholes).filter(|(whole, _)| reads.contains(&Read::Whole(*whole)));
                waiting.extend(call.arguments.iter().copied().chain(evaluated.map(|(_, whole)| whole.value)));
            } else {
                if let ExpressionKind::Field { column, .. } = expression.kind {
                    visitor(Read::Column(column), expression.span);
                } else if let ExpressionKind::Whole { parameter, .. } = expression.kind {
                    visitor(Read::Whole(parameter), expression.span);
                }
                walk::add_operands(&expression.kind, &mut waiting);
            }
            waiting[first..].reverse();
        }
    }
}

/// A whole argument that is evaluated after `column` may have been assigned, at `write`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Exposure {
    pub whole: u32,
    pub column: ColumnId,
    pub write: Span,
}
