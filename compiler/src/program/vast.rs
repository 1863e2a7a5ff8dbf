//! *Vast* lattices, which have more cells than an integer can count.
//!
//! They run only in parts, and code reaches their cells only by coordinates, so that no row's position is ever needed.
//! Their `capacity` and `rows` are the greatest integer, and [`Lattice::cells`] is their true size.

use lusine_syntax::Diagnostic;
use rustc_hash::FxHashSet;

use super::{
    Among, BuiltIn, Expression, ExpressionId, ExpressionKind, Fold, FoldKind, Lattice, Place, PlaceRoot, Program, Rows,
    StatementKind, Table, TableId, Type, walk,
};

/// The library's kernel that gives a cell's position modulo 2³², to seed noise with.
const WRAPPED_INDEX: &str = "lusine.solvers._wrapped_index";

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
        let harmless = self.harmless();
        let misuses = self.expressions.iter().filter(|(id, _)| !harmless.contains(id)).filter_map(|(_, expression)| {
            let (table, what) = self.position_in(expression)?;
            self.tables[table].is_vast().then_some((expression.span, &self.tables[table], what))
        });
        let (span, table, what) = misuses.min_by_key(|(span, ..)| (self.sources.is_library(*span), *span))?;
        let message =
            format!("{what}, but `{}` passes the limit of {} rows that an integer can number", table.name, i32::MAX);
        let problem =
            Diagnostic::error(span, message).label(table.span, format!("this has {} cells", table.cells_or(0)));
        Some(problem.hint(
            "reach its cells by coordinates, as `cells[x, y, z].field`, `at` and `sample` do, and count them with \
             `double(count(cells))`",
        ))
    }

    /// The `count` that a built-in is given, if that makes a float or a double of it.
    pub(crate) fn converted_count(&self, function: BuiltIn, argument: ExpressionId) -> Option<&Fold> {
        let ExpressionKind::Fold(fold) = &self.expressions[argument].kind else { return None };
        let converts = matches!(function, BuiltIn::ToFloat | BuiltIn::ToDouble);
        (converts && fold.kind == FoldKind::Count && matches!(fold.among, Among::All)).then_some(fold)
    }

    /// The relations and counts that are used up where they stand, so that no integer has to hold them.
    fn harmless(&self) -> FxHashSet<ExpressionId> {
        let is_cell = |id: &ExpressionId| {
            matches!(self.expressions[*id].kind, ExpressionKind::Cell { .. } | ExpressionKind::CellAt { .. })
        };
        let operands = self.expressions.values().filter_map(|expression| match expression.kind {
            ExpressionKind::Field { of, .. } => Some(of).filter(is_cell),
            ExpressionKind::BuiltIn(function, ref all) => self.converted_count(function, *all.first()?).map(|_| all[0]),
            _ => None,
        });
        let statements = self.functions.values().flat_map(|function| walk::statements(&function.body));
        let written = statements.filter_map(|statement| match statement.kind {
            StatementKind::Assign { place: Place { root: PlaceRoot::Field { relation, .. }, .. }, .. } => {
                Some(relation)
            }
            _ => None,
        });
        let wrapping = self.functions.iter().filter(|(_, function)| function.name == WRAPPED_INDEX);
        operands
            .chain(written.filter(is_cell))
            .chain(wrapping.flat_map(|(id, _)| walk::expressions(self, id)))
            .collect()
    }

    fn position_in(&self, expression: &Expression) -> Option<(TableId, &'static str)> {
        match (&expression.kind, expression.ty) {
            (_, Type::Relation(table)) => Some((table, "this names a cell by its position")),
            (ExpressionKind::Fold(fold), _)
                if let Rows::Table(table) = fold.over
                    && (fold.kind == FoldKind::Count || !matches!(fold.among, Among::All)) =>
            {
                Some((table, "this counts cells"))
            }
            _ => None,
        }
    }
}
