//! Decides which lattices are split, and refuses a program whose largest cannot be.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::{Cell, Cells, Lattices, Part, Refusal, Slabs};
use crate::flow::{Binary, ColumnId, Each, Effects, Flow, Location, Op, Statement, Value, visit};
use crate::program::{Program, TableId};

/// A smaller lattice than the largest is split too if it has this many cells for each part, or this share of them all.
const FEWEST_CELLS: u64 = 1 << 14;
const LEAST_SHARE: u64 = 16;
/// The most rows of a loop over a range whose answers parts can trade.
const MOST_RANGE: u32 = 1 << 24;

pub(super) fn choose(flow: &Flow, program: &Program, part: &Part) -> Result<Lattices, Refusal> {
    let all = || flow.tables.iter().filter(|(_, table)| !table.axes.is_empty());
    let Some(largest) = all().map(|(id, _)| program.tables[id].cells_or(0)).max() else {
        return Err(Refusal { span: None, reason: "the program has no lattice to split".to_owned() });
    };
    let (slabs, columns, shapes) = Default::default();
    let mut lattices = Lattices { part: part.number, slabs, columns, shapes, cells: computed_cells(flow) };
    let mut refusal = None;
    for (id, table) in all() {
        let cells = program.tables[id].cells_or(0);
        let is_vast = part.is_vast(cells);
        if !is_vast && cells * LEAST_SHARE < largest && cells < FEWEST_CELLS * u64::from(part.wide_ones()) {
            continue;
        }
        let (slabs, columns) = (Slabs::new(&table.axes, part), columns_of(flow, id));
        let planes = slabs.axis.size;
        let thin = || (None, format!("its last axis has {planes} cells, too few for {} parts", part.count));
        match (planes < part.count)
            .then(thin)
            .or_else(|| Survey { flow, table: id, columns: &columns, cells: &lattices.cells, is_vast }.obstacle())
        {
            None => {
                lattices.slabs.insert(id, slabs);
                lattices.columns.extend(columns.into_iter().map(|column| (column, id)));
            }
            Some((span, why)) if cells == largest || is_vast => {
                let span = span.filter(|span| *span != Span::default()).or(Some(program.tables[id].span));
                refusal.get_or_insert(Refusal { span, reason: format!("`{}` cannot be split: {why}", table.name) });
            }
            Some(_) => {}
        }
    }
    let has_largest = lattices.slabs.values().any(|slabs| slabs.cells() == largest);
    let lacks_vast =
        all().any(|(id, _)| part.is_vast(program.tables[id].cells_or(0)) && !lattices.slabs.contains_key(&id));
    refusal.filter(|_| !has_largest || lacks_vast).map_or(Ok(lattices), Err)
}

fn computed_cells(flow: &Flow) -> Cells {
    let mut cells = Cells::default();
    for routine in flow.routines.values() {
        visit(&routine.statements, &mut |statement| {
            if let Statement::Let(name, Op::Cell { place, plane, .. }) = *statement {
                cells.insert(name, Cell { place, plane });
            }
        });
    }
    cells
}

/// The lattice's fields, and whatever else its passes store.
fn columns_of(flow: &Flow, table: TableId) -> BTreeSet<ColumnId> {
    let mut columns = BTreeSet::from_iter(flow.tables[table].columns.iter().copied());
    let is_local = |column: &ColumnId| {
        let column = &flow.columns[*column];
        column.local && column.table == Some(table) && column.length == flow.tables[table].capacity
    };
    columns.extend(flow.columns.handles().filter(is_local));
    for routine in flow.routines.values() {
        visit(&routine.statements, &mut |statement| match statement {
            Statement::Pass(pass) if pass.table == Some(table) => columns.extend(pass.stores.iter().map(|it| it.0)),
            _ => {}
        });
    }
    columns
}

struct Survey<'a> {
    flow: &'a Flow,
    table: TableId,
    columns: &'a BTreeSet<ColumnId>,
    cells: &'a Cells,
    is_vast: bool,
}

const GROUPED: &str = "its cells are put in groups, by `by`, `within` or sending to another row, and those span parts";
const UNNUMBERED: &str = "it has more than 2³¹ - 1 cells, and one is reached here other than by its coordinates";

impl Survey<'_> {
    fn obstacle(&self) -> Option<(Option<Span>, String)> {
        let mut found = None;
        for routine in self.flow.routines.values() {
            self.search(&routine.statements, &mut None, &mut found);
        }
        found.map(|(span, why)| (span, why.to_owned()))
    }

    /// `latest` is where the last rows that were seen come from, which a sort takes its keys from.
    fn search(&self, statements: &[Statement], latest: &mut Option<Span>, found: &mut Option<(Option<Span>, &str)>) {
        for statement in statements {
            let why = match statement {
                Statement::Pass(each) | Statement::Fold(each) => {
                    *latest = each.origins.first().copied().or(*latest);
                    self.in_rows(statement, each)
                }
                Statement::Scatter(scatter) => {
                    *latest = scatter.each.origins.first().copied().or(*latest);
                    (scatter.each.table == Some(self.table))
                        .then_some(GROUPED)
                        .or(self.in_rows(statement, &scatter.each))
                }
                Statement::Let(_, Op::Load(column, position)) | Statement::Store { column, position, .. } => {
                    let needs_position = self.columns.contains(column) && !self.cells.contains_key(position);
                    (self.is_vast && needs_position).then_some(UNNUMBERED)
                }
                Statement::Sort(_) => (self.touches(statement) != [false; 2]).then_some(GROUPED),
                _ => {
                    for inner in statement.children() {
                        crate::deep(|| self.search(inner, latest, found));
                    }
                    None
                }
            };
            *found = found.or(why.map(|why| (*latest, why)));
        }
    }

    fn in_rows(&self, statement: &Statement, each: &Each) -> Option<&'static str> {
        let ([reads, writes], is_own) = (self.touches(statement), each.table == Some(self.table));
        let is_insert = |inner: &Statement| matches!(inner, Statement::Insert { .. });
        let inserts_in_loop = |inner: &Statement| matches!(inner, Statement::Loop(_)) && inner.contains(&is_insert);
        let cells = self.flow.tables[self.table].capacity;
        let folds_it = |inner: &Statement| {
            matches!(inner, Statement::Fold(fold) if fold.table == Some(self.table)) && self.touches(inner)[0]
        };
        if each.holds(folds_it) {
            Some("each row here folds over all of its cells")
        } else if self.is_vast && !self.goes_by_coordinates(each) {
            Some(UNNUMBERED)
        } else if is_own && each.holds(is_insert) {
            Some("its cells insert rows here")
        } else if is_own {
            each.stores.iter().any(|(column, _)| self.flow.columns[*column].length != cells).then_some(GROUPED)
        } else if writes {
            Some("rows send to its cells here")
        } else if reads && each.holds(inserts_in_loop) {
            Some("each row here reads its cells, and inserts rows in a loop; keep what it reads in a column first")
        } else if reads && (each.from != Value::ZERO || (each.table.is_none() && each.most > MOST_RANGE)) {
            Some("a range or a group with no known length reads its cells here")
        } else {
            None
        }
    }

    /// Whether rows reach the lattice's cells only by coordinates, or at constant offsets from their own.
    fn goes_by_coordinates(&self, each: &Each) -> bool {
        let (axes, mut plain) = (&self.flow.tables[self.table].axes, true);
        let (own, mut near) = ((each.table == Some(self.table)).then_some(each.row), BTreeSet::new());
        visit(&each.body, &mut |statement| {
            let is_near = |row| Some(row) == own || near.contains(&row);
            plain &= match *statement {
                Statement::Let(name, Op::Shift { table, row, offset }) if table == self.table => {
                    near.insert(name);
                    Some(row) == own && offset[axes.len() - 1].unsigned_abs() <= axes[axes.len() - 1].size
                }
                Statement::Let(_, Op::Load(column, row)) if self.columns.contains(&column) => {
                    is_near(row) || self.cells.contains_key(&row)
                }
                Statement::Let(_, Op::Coordinate { table, row, .. }) if table == self.table => is_near(row),
                Statement::Let(_, Op::Binary(Binary::Less, _, Value::ZERO)) => true,
                Statement::Fold(ref fold) if fold.table == Some(self.table) => false,
                _ => statement.operands().into_iter().all(|operand| !near.contains(operand)),
            }
        });
        plain
    }

    /// Whether a statement reads the lattice, and whether it writes it.
    fn touches(&self, statement: &Statement) -> [bool; 2] {
        let Effects { reads, writes } = Effects::of(self.flow, std::slice::from_ref(statement));
        let is_own = |place: &Location| matches!(place, Location::Column(column) if self.columns.contains(column));
        [reads, writes].map(|places| places.iter().any(is_own))
    }
}
