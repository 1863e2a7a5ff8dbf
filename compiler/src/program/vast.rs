//! *Vast* lattices, which have more cells than an integer can count.
//!
//! They run only in parts, and code reaches their cells only by stencils, so that no row's position is ever needed.
//! Their `capacity` and `rows` are the greatest integer, and [`Lattice::cells`] is their true size.

use lusine_syntax::Diagnostic;

use super::{Among, Expression, ExpressionKind, FoldKind, Lattice, Program, Rows, Table, TableId, Type};

/// The most cells in a lattice.
pub const MOST_LATTICE_CELLS: u64 = 1 << 44;

impl Lattice {
    pub fn cells(&self) -> u64 {
        self.axes.iter().fold(1, |cells: u64, axis| cells.saturating_mul(axis.size.into()))
    }

    /// Its table's capacity, unless it or one of its planes passes the limit.
    pub fn capacity(&self) -> Option<u32> {
        let (cells, most) = (self.cells(), i32::MAX as u64);
        let plane = cells / u64::from(self.axes.last()?.size);
        (cells <= MOST_LATTICE_CELLS && plane <= most).then_some(cells.min(most) as u32)
    }

    pub fn is_vast(&self) -> bool {
        self.cells() > i32::MAX as u64
    }
}

impl Table {
    pub fn is_vast(&self) -> bool {
        self.lattice.as_ref().is_some_and(Lattice::is_vast)
    }

    /// A lattice's number of cells, or else `rows`.
    pub fn cells_or(&self, rows: u32) -> u64 {
        self.lattice.as_ref().map_or(rows.into(), Lattice::cells)
    }
}

impl Program {
    pub fn vast_lattice(&self) -> Option<&Table> {
        self.tables.all().values().find(|table| table.is_vast())
    }

    /// The error for the first expression that needs a position among the cells of a vast lattice, or their number.
    pub(crate) fn misuse_of_vast(&self) -> Option<Diagnostic> {
        self.vast_lattice()?;
        let misuses = self.expressions.values().filter_map(|expression| {
            let (table, what) = self.position_in(expression)?;
            self.tables[table].is_vast().then_some((expression.span, &self.tables[table], what))
        });
        let (span, table, what) = misuses.min_by_key(|(span, ..)| (self.sources.is_library(*span), *span))?;
        let message =
            format!("{what}, but `{}` passes the limit of {} rows that an integer can number", table.name, i32::MAX);
        let problem =
            Diagnostic::error(span, message).label(table.span, format!("this has {} cells", table.cells_or(0)));
        Some(problem.hint(
            "so large a lattice takes `coordinates`, `at` with constant offsets, `sum`, `min`, `max`, `any` and `all`",
        ))
    }

    fn position_in(&self, expression: &Expression) -> Option<(TableId, &'static str)> {
        match (&expression.kind, expression.ty) {
            (_, Type::Relation(table)) => Some((table, "this names a cell by its position")),
            (ExpressionKind::Fold(fold), _)
                if let Rows::Table(table) = fold.over
                    && (matches!(fold.kind, FoldKind::Count | FoldKind::Mean) || !matches!(fold.among, Among::All)) =>
            {
                Some((table, "this counts cells"))
            }
            _ => None,
        }
    }
}
