//! Makes the `Flow` of one part of a run whose large lattices are cut along their last axis.
//!
//! A part owns a [slab](Slabs) of planes, and holds copies of its neighbours' nearest planes, its *halo*. Everything
//! else is in every part, and every part computes it alike. Each routine is cut into *segments* wherever parts must
//! hear from one another, and a [`Schedule`] tells the host what to do between them. The host only moves words, so every
//! number is still computed by the back end, in the language's order.
//!
//! All parts get the same schedule, slots and columns, whatever their halos. They differ in constants and lengths.

mod cells;
mod choose;
mod cut;
mod folds;
mod positions;
mod reach;
mod roam;
mod schedule;
mod slabs;
mod spill;
mod updates;

use std::collections::BTreeMap;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

pub use reach::{Origin, Reach, Source};
pub use schedule::{Answers, Node, Parcel, Schedule, Segment};
pub use slabs::Slabs;

use crate::deep;
use crate::flow::{ColumnId, Each, Entry, Flow, Op, Statement, Table, Value, Writer, int, visit_mut};
use crate::optimise::share_scratch;
use crate::program::{Initial, Program, TableId};
pub use crate::settings::Part;
use crate::settings::Settings;

/// The halo with which a lattice starts if code computes which of its cells to read.
const LEAST_ROAMING_HALO: u32 = 3;
/// A halo that is wide for speed alone is about this share of a slab.
const SLAB_PER_HALO: u32 = 128;
const FEWEST_ROUNDS: u32 = 4;
const MOST_ROUNDS: u32 = 32;

impl Part {
    /// Whether the cells of a lattice with so many have no positions in the whole.
    pub(crate) fn is_vast(&self, cells: u64) -> bool {
        cells > self.most_numbered.unwrap_or(i32::MAX as u64)
    }

    /// The number of parts that are not rims.
    fn wide_ones(&self) -> u32 {
        self.count - 2 * self.count.checked_div(self.rimmed).unwrap_or(0)
    }
}

/// Why a program cannot be split.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct Refusal {
    pub span: Option<Span>,
    pub reason: String,
}

/// The lattices that are split, as one part sees them.
#[derive(Clone)]
struct Lattices {
    part: u32,
    slabs: BTreeMap<TableId, Slabs>,
    /// The columns that have a word for each cell of one of them.
    columns: BTreeMap<ColumnId, TableId>,
    /// For each, a table with its whole shape and no columns. Rows are this one's, except as positions in a column.
    shapes: BTreeMap<TableId, TableId>,
    cells: Cells,
}

impl Lattices {
    fn slabs_of(&self, column: ColumnId) -> &Slabs {
        &self.slabs[&self.columns[&column]]
    }
}

/// The rows that code has computed from coordinates.
type Cells = FxHashMap<Value, Cell>;

/// What an [`Op::Cell`] is made of.
#[derive(Clone, Copy)]
struct Cell {
    place: Value,
    /// -1 if there is no such cell.
    plane: Value,
}

pub(crate) fn split(flow: &mut Flow, program: &Program, settings: &Settings, part: &Part) -> Result<(), Refusal> {
    // A local that outlives a segment keeps its memory, so locals share theirs while routines are still whole.
    share_scratch(flow, settings);
    let mut lattices = choose::choose(flow, program, part)?;
    let mut routines = std::mem::take(&mut flow.routines);
    routines.values_mut().for_each(|routine| number_cells(flow, &mut routine.statements));
    flow.routines = routines;
    add_shapes(flow, &mut lattices);
    flow.routines.values_mut().for_each(|routine| updates::mark(&lattices, &mut routine.statements));
    check_sizes(flow, &lattices)?;
    // Where the cuts fall does not depend on the halos, so a first cutting tells how wide they must be.
    let trial = cut::cut(&mut flow.clone(), lattices.clone());
    for (table, slabs) in &mut lattices.slabs {
        let halo = halo(&trial, *table, settings.longest_column);
        slabs.rim = if part.rimmed == 0 { 0 } else { halo.div_ceil(slabs.grain).max(1) };
        slabs.halo = halo.max(part.halos.get(table).copied().unwrap_or(0));
    }
    check_sizes(flow, &lattices)?;
    let schedule = cut::cut(flow, lattices);
    shrink(flow, &schedule, part.number);
    flow.routines.insert(Entry::Prepare, Default::default());
    flow.prepared_from.clear();
    flow.transform(|flow, block| crate::flow::Rebuilder::repeat(flow, &block, 1));
    (flow.schedule, flow.part) = (Some(schedule), part.clone());
    Ok(())
}

impl Table {
    /// How a column starts, if this may be only a part of its lattice. The host puts right cells that are not alike.
    pub fn holding(&self, initial: Initial) -> Initial {
        match initial {
            _ if self.axes.is_empty() => initial,
            Initial::Rows(words) => Initial::Rows(words.into_iter().take(self.capacity as usize).collect()),
            Initial::Fill { word, .. } => Initial::Fill { word, rows: self.capacity },
        }
    }
}

/// Replaces each [`Op::Cell`] with the row's position, for code that uses it other than to reach a split column.
fn number_cells(flow: &mut Flow, statements: &mut Vec<Statement>) {
    for mut statement in std::mem::take(statements) {
        statement.children_mut().into_iter().for_each(|inner| deep(|| number_cells(flow, inner)));
        if let Statement::Let(name, Op::Cell { table, place, plane }) = statement {
            let (_, across) = flow.tables[table].axes.split_last().expect("a lattice has an axis");
            let (cells, mut code) = (across.iter().map(|axis| axis.size).product(), Writer::new(flow, statements));
            let (before, is_none) = (code.multiply(plane, int(cells)), code.less(plane, Value::ZERO));
            let row = code.add(before, place);
            statement = Statement::Let(name, Op::Select(is_none, Value::NONE, row));
        }
        statements.push(statement);
    }
}

fn add_shapes(flow: &mut Flow, lattices: &mut Lattices) {
    for &table in lattices.slabs.keys() {
        let shape = Table { columns: vec![], ..flow.tables[table].clone() };
        lattices.shapes.insert(table, flow.tables.push(shape));
    }
    for routine in flow.routines.values_mut() {
        visit_mut(&mut routine.statements, &mut |statement| {
            if let Statement::Let(_, Op::Shift { table, .. } | Op::Coordinate { table, .. })
            | Statement::Fold(Each { table: Some(table), .. }) = statement
            {
                *table = lattices.shapes.get(table).copied().unwrap_or(*table);
            }
        });
    }
}

/// Enough for any one segment, and for several rounds of one that repeats with nothing between.
fn halo(schedule: &Schedule, table: TableId, longest_column: u32) -> u32 {
    let planes = schedule.slabs[&table].usual_planes();
    let room = (longest_column / schedule.slabs[&table].plane).saturating_sub(planes + 1) / 2;
    let wanted = |segment: &Segment| {
        let needs = segment.reach.needs.iter().filter(|(source, _)| schedule.lattice_of(**source) == table);
        let reach = needs.map(|(_, planes)| *planes).max().unwrap_or(0);
        let roaming =
            if segment.roams.iter().any(|column| schedule.columns[column] == table) { LEAST_ROAMING_HALO } else { 0 };
        if reach == 0 || !segment.repeats || !segment.reach.can_repeat() {
            return reach.max(roaming);
        }
        let rounds = (planes / SLAB_PER_HALO / reach).clamp(FEWEST_ROUNDS, MOST_ROUNDS).min(planes / 2 / reach);
        reach << rounds.min(room / reach).max(1).ilog2()
    };
    schedule.segments.iter().map(wanted).max().unwrap_or(0)
}

fn check_sizes(flow: &Flow, lattices: &Lattices) -> Result<(), Refusal> {
    let is_too_large = |slabs: &Slabs| (0..slabs.parts).any(|part| slabs.held_rows(part) > i32::MAX as u32);
    let Some((table, _)) = lattices.slabs.iter().find(|(_, slabs)| is_too_large(slabs)) else { return Ok(()) };
    let reason = format!("a part of `{}` would have more than 2³¹ - 1 cells with its halo", flow.tables[*table].name);
    Err(Refusal { span: None, reason })
}

/// Cuts the split lattices and their columns down to what the part holds.
fn shrink(flow: &mut Flow, schedule: &Schedule, part: u32) {
    for (&id, slabs) in &schedule.slabs {
        let table = &mut flow.tables[id];
        table.capacity = slabs.held_rows(part);
        table.axes.last_mut().expect("only lattices are split").size = slabs.held_planes(part);
    }
    for (&column, &table) in &schedule.columns {
        flow.columns[column].length = flow.tables[table].capacity;
    }
    // The host may exchange these, so they keep their memory whatever later passes find.
    for source in schedule.segments.iter().flat_map(|segment| segment.reach.needs.keys()) {
        if let Source::Column(column) = source {
            flow.columns[*column].local = false;
        }
    }
}
