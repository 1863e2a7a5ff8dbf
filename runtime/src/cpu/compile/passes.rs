//! The work that threads share: passes, chains of them, and sorts.

use std::collections::{BTreeSet, HashMap};

use lusine_compiler::flow::{self, ColumnId, Each, Effects, Fold, Location, Op, Scatter, Statement, visit};

use super::allocate::allocate;
use super::draft::{self, Draft};
use super::loads::Known;
use super::schedule::schedule;
use super::{Builder, Frame, Sheet, native, tiling};
use crate::cpu::code::{
    Chain, Channel, Instruction, Layout, Operand, Pass, Register, RowCode, Shared, Sort, Source, Work,
};
use crate::cpu::vector::{CHUNK, RUN};
use crate::profile::Part;

impl Builder<'_> {
    pub(super) fn share(&mut self, statement: &Statement) {
        let (work, passes) = match statement {
            Statement::Fold(each) | Statement::Pass(each) => {
                (Work::Pass(self.pass(each, BTreeSet::new(), None)), std::slice::from_ref(each))
            }
            Statement::Chain(passes) => (Work::Chain(self.chain(passes)), &passes[..]),
            Statement::Scatter(scatter) => (
                Work::Pass(self.pass(&scatter.each, BTreeSet::new(), Some(scatter))),
                std::slice::from_ref(&scatter.each),
            ),
            Statement::Sort(sort) => (Work::Sort(self.sort(sort)), &[][..]),
            _ => unreachable!("threads share nothing else"),
        };
        let mut statements = Vec::new();
        for span in passes.iter().flat_map(|each| &each.origins) {
            statements.extend((!statements.contains(span)).then_some(*span));
        }
        // A sort serves the statements of the pass that gave it its keys.
        if let (Work::Sort(_), Some(keying)) = (&work, self.parts.last()) {
            statements.clone_from(&keying.statements);
        }
        let Effects { reads, writes } = Effects::of(self.flow, std::slice::from_ref(statement));
        let bytes = |place: &Location| match place {
            Location::Column(column) => 4.0 * f64::from(self.flow.columns[*column].length),
            Location::Slot(_) | Location::FaultRegister(_) => 0.0,
        };
        let bytes = reads.iter().chain(&writes).map(bytes).sum();
        self.parts.push(Part { statements, seconds: 0.0, dispatches: 1.0, bytes });
        self.emit(Instruction::Shared(Box::new(Shared { work, part: self.parts.len() - 1 })));
    }

    fn chain(&mut self, passes: &[Each]) -> Chain {
        let stored: BTreeSet<ColumnId> = passes.iter().flat_map(|each| &each.stores).map(|store| store.0).collect();
        let passes: Vec<Pass> = passes.iter().map(|each| self.pass(each, stored.clone(), None)).collect();
        Chain { tiling: tiling::plan(&passes), passes }
    }

    fn sort(&mut self, &flow::Sort { count, groups, keys, order, starts, .. }: &flow::Sort) -> Sort {
        self.doubled.extend([keys, order]);
        Sort { count: self.scalar(count), groups, keys, order, starts }
    }

    /// Makes the lanes stand for the rows of `each`, and gives the frame that they stood for.
    pub(super) fn enter(&mut self, each: &Each) -> Option<Frame> {
        let rows = self.view(Source::Rows);
        self.bind(&[each.row], &[rows]);
        let rows = self.in_register(rows);
        let lattice = each.table.filter(|_| self.grid(each).is_some());
        self.frame.replace(Frame {
            rows,
            lattice,
            most: lattice.map_or(each.most, |lattice| self.flow.tables[lattice].capacity),
            active: None,
            known: HashMap::from([(rows, Known::Row(0))]),
            each: each.clone(),
            opened: HashMap::new(),
            chained: BTreeSet::new(),
        })
    }

    fn pass(&mut self, each: &Each, chained: BTreeSet<ColumnId>, scatter: Option<&Scatter>) -> Pass {
        let (from, to, grid) = (self.scalar(each.from), self.scalar(each.to), self.grid(each));
        let swapped = swapped(each, &chained);
        self.doubled.extend(&swapped);
        if let (Some(table), Some(_)) = (each.table, each.erase) {
            self.doubled.extend(&self.flow.tables[table].columns);
        }
        let top = std::mem::take(&mut self.sheet);
        self.enter(each);
        self.frame().chained = chained;
        let row_code = self.row_code(each, &swapped, scatter);
        (self.sheet, self.frame) = (top, None);
        let any_order = grid.is_none() && !each.resizes() && !each.folds.iter().any(Fold::is_ordered);
        Pass { from, to, table: each.table, grid, through: each.through.filter(|_| any_order), swapped, row_code }
    }

    fn row_code(&mut self, each: &Each, swapped: &[ColumnId], scatter: Option<&Scatter>) -> RowCode {
        let mut loaded = BTreeSet::new();
        visit(&each.body, &mut |statement| loaded.extend(load_of(statement).map(|(column, _)| column)));
        let mut targets = Vec::new();
        for &(column, _) in &each.stores {
            let (register, in_place) = (self.new_register(), !swapped.contains(&column));
            let loaded = in_place && loaded.contains(&column);
            self.emit_early(Instruction::Open { register, column, in_place, loaded });
            self.sheet.variables.insert(register);
            self.frame().opened.extend(in_place.then_some((column, register)));
            targets.push((register, column, in_place));
        }
        self.statements(&each.body);
        let mut reductions = self.reductions(each, Self::new_scalar);
        let mut erase = each.erase.map(|erase| self.lasting(erase));
        let mut channels = scatter.map_or(vec![], |scatter| self.channels(scatter));
        let values = self.operands(each.stores.iter().map(|(_, value)| value));
        self.set(&targets.iter().map(|target| Operand::Register(target.0)).collect::<Vec<_>>(), &values);
        self.flush();
        for (register, column, in_place) in targets {
            self.emit(Instruction::Close { register, column, in_place });
        }
        for (fold, reduction) in each.folds.iter().zip(&reductions) {
            self.bind(&fold.results, &reduction.results.map(Operand::Scalar));
        }
        let mut kept: Vec<_> =
            reductions.iter_mut().flat_map(|reduction| &mut reduction.values).chain(&mut erase).collect();
        for Channel { keys, totals, .. } in &mut channels {
            kept.extend(totals.iter_mut().flat_map(|total| &mut total.values).chain([keys]));
        }
        let (body, layout) = self.finish(kept);
        self.row_codes += 1;
        let (block, heavy, pace) = sizing(each, layout);
        RowCode { number: self.row_codes - 1, body, reductions, erase, channels, layout, block, heavy, pace }
    }

    /// Turns the sheet into row code, which leaves its results in the `kept` registers.
    fn finish(&mut self, mut kept: Vec<&mut Register>) -> (Vec<Instruction>, Layout) {
        let Sheet { mut drafts, registers, .. } = std::mem::take(&mut self.sheet);
        let uses = draft::prune(&mut drafts, registers, &kept.iter().map(|register| **register).collect::<Vec<_>>());
        if let Some(code) = &mut self.machine_code {
            drafts = native::translate(drafts, &uses, self.flow, &mut self.pool, code);
        }
        for draft in &mut drafts {
            if let Draft::Assignments(assignments) = draft {
                *draft = Draft::Ready(Instruction::Formula(schedule(assignments, &uses)));
            }
        }
        let layout = allocate(&mut drafts, registers, &mut kept);
        (draft::assemble(drafts), layout)
    }
}

fn load_of(statement: &Statement) -> Option<(ColumnId, flow::Value)> {
    if let Statement::Let(_, Op::Load(column, position)) = statement { Some((*column, *position)) } else { None }
}

/// The columns that cannot be stored in place, because other rows or other tiles still need their old words.
fn swapped(each: &Each, chained: &BTreeSet<ColumnId>) -> Vec<ColumnId> {
    let mut shared = chained.clone();
    visit(&each.body, &mut |statement| {
        shared.extend(load_of(statement).filter(|(_, position)| *position != each.row).map(|(column, _)| column));
    });
    each.stores.iter().map(|(column, _)| *column).filter(|column| shared.contains(column)).collect()
}

/// The most rows in a block, whether they each fold many, and a guess at the nanoseconds that each takes.
fn sizing(each: &Each, layout: Layout) -> (usize, bool, f64) {
    let rows = (each.most as usize).max(1);
    let (mut statements, mut loops, mut inner_rows) = (1, false, 0);
    visit(&each.body, &mut |statement| {
        statements += 1;
        loops |= matches!(statement, Statement::Loop(_));
        if let Statement::Fold(inner) = statement {
            let shared = if inner.table.is_some() { 1 } else { rows };
            inner_rows = inner_rows.max(inner.most as usize / shared);
        }
    });
    let block = match (loops, inner_rows) {
        // A loop goes on until its last lane is done, so the fewer the better.
        (true, _) if inner_rows < CHUNK => CHUNK,
        (_, CHUNK..) if rows < CHUNK / 2 && each.folds.iter().any(Fold::is_ordered) => RUN,
        (_, CHUNK..) if rows < CHUNK / 2 => 1,
        _ => layout.lanes,
    };
    let rounds = if loops { 64 } else { 1 }.max(inner_rows);
    (block, inner_rows >= CHUNK, 0.03 * f64::from(statements) * rounds as f64)
}
