//! Cuts routines into segments.
//!
//! A segment runs on until it wants a wider halo than is fair, or a value that other parts must give. Whatever waits
//! for such a value and does not touch a split lattice is put off, so that neighbouring folds share one trade. A branch
//! or a loop with a cut inside becomes the host's.

mod steer;

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::cells::{Local, Use};
use super::folds::Trade;
use super::roam::{self, Carriers};
use super::spill;
use super::updates::{self, is_update};
use super::{Lattices, Node, Parcel, Reach, Schedule, Segment};
use crate::deep;
use crate::flow::{
    Binary, Block, Each, Effects, Entry, FaultRegisterId, Flow, Kind, Loop, MAIN_FAULT_REGISTER, Op, Rounds, Statement,
    Value, free_values, visit,
};

/// Stencils share a segment until together they read this far, or a quarter of a slab.
const MOST_REACH: u32 = 8;

pub(super) fn cut(flow: &mut Flow, lattices: Lattices) -> Schedule {
    let planes = lattices.slabs.values().map(|slabs| slabs.usual_planes()).max().unwrap_or(0);
    let (most_reach, routines) = ((planes / 4).clamp(1, MOST_REACH), std::mem::take(&mut flow.routines));
    let mut cutter = Cutter {
        flow,
        lattices,
        most_reach,
        carriers: Carriers::default(),
        lone_fault_registers: BTreeSet::new(),
        open_fault_registers: BTreeSet::new(),
        segments: vec![],
        code: vec![],
        nodes: vec![],
        open: Open::default(),
        waiting: Waiting::default(),
    };
    let mut schedule = Schedule::default();
    for (entry, block) in routines {
        cutter.note_lone_fault_registers(&block.statements);
        let nodes = cutter.block(block.statements, |_| ());
        if let (Entry::Step, &[Node::Run(only)]) = (entry, &nodes[..]) {
            (cutter.segments[only].entry, cutter.segments[only].repeats) = (Entry::Step, true);
        }
        cutter.flow.routines.insert(entry, Block::default());
        schedule.routines.insert(entry, nodes);
    }
    let Cutter { lattices, segments, mut code, .. } = cutter;
    spill::connect(flow, &mut code);
    let blocks = code.into_iter().map(|statements| Block { statements, results: vec![] });
    flow.routines.extend(segments.iter().map(|segment| segment.entry).zip(blocks));
    Schedule {
        slabs: lattices.slabs,
        columns: lattices.columns,
        segments,
        fields: flow.tables.values().map(|table| table.columns.clone()).collect(),
        lasting_slots: flow.slots.len() as u32,
        lasting_columns: flow.columns.len() as u32,
        sites: flow.sites.clone(),
        ..schedule
    }
}

struct Cutter<'a> {
    flow: &'a mut Flow,
    lattices: Lattices,
    most_reach: u32,
    carriers: Carriers,
    /// The fault registers that may get a fault in one part alone.
    lone_fault_registers: BTreeSet<FaultRegisterId>,
    /// The fault registers, other than the main one, that may hold a fault here.
    open_fault_registers: BTreeSet<FaultRegisterId>,
    segments: Vec<Segment>,
    /// The statements of each segment.
    code: Vec<Vec<Statement>>,
    /// The block's nodes so far.
    nodes: Vec<Node>,
    open: Open,
    waiting: Waiting,
}

/// The segment that is being written.
#[derive(Default)]
struct Open {
    statements: Vec<Statement>,
    reach: Reach,
    faults_alone: bool,
}

/// The next trade, and the statements that come after it.
#[derive(Default)]
struct Waiting {
    parcels: Vec<Parcel>,
    statements: Vec<Statement>,
    names: FxHashSet<Value>,
    effects: Effects,
}

impl Waiting {
    fn add(&mut self, flow: &Flow, statements: Vec<Statement>) {
        self.names.extend(statements.iter().flat_map(Statement::outputs));
        self.effects.extend(Effects::of(flow, &statements));
        self.statements.extend(statements);
    }

    fn holds_back(&self, flow: &Flow, statement: &Statement) -> bool {
        let alone = std::slice::from_ref(statement);
        !self.statements.is_empty()
            && (free_values(alone).iter().any(|name| self.names.contains(name))
                || self.effects.conflict(&Effects::of(flow, alone)))
    }
}

fn rows_of(statement: &Statement) -> Option<&Each> {
    match statement {
        Statement::Pass(each) | Statement::Fold(each) => Some(each),
        Statement::Scatter(scatter) => Some(&scatter.each),
        _ => None,
    }
}

impl Cutter<'_> {
    fn note_lone_fault_registers(&mut self, statements: &[Statement]) {
        visit(statements, &mut |statement| {
            let used = rows_of(statement).map(|each| Use::of(&self.lattices, each));
            self.lone_fault_registers
                .extend(used.filter(Use::is_split).into_iter().flat_map(|used| used.fault_registers));
        });
    }

    /// The nodes for what is open, then `statements`, and then whatever `end` adds.
    fn block(&mut self, statements: Vec<Statement>, end: impl FnOnce(&mut Self)) -> Vec<Node> {
        let outer = std::mem::take(&mut self.nodes);
        statements.into_iter().for_each(|statement| deep(|| self.statement(statement)));
        self.trade();
        end(self);
        self.close();
        std::mem::replace(&mut self.nodes, outer)
    }

    fn statement(&mut self, statement: Statement) {
        let waits = self.waiting.holds_back(self.flow, &statement);
        if !self.is_split(&statement) {
            return if waits {
                self.waiting.add(self.flow, vec![statement])
            } else {
                self.open.statements.push(statement)
            };
        }
        if waits {
            self.trade();
        }
        match statement {
            Statement::Let(name, Op::Load(column, row)) => self.offer(|trade| trade.load(name, column, row)),
            Statement::Collect { fault_register, site, row } => {
                let own = [(); 2].map(|()| self.flow.name(Kind::Integer));
                self.open.statements.push(Statement::Collect { fault_register, site: own[0], row: own[1] });
                self.offer(|trade| trade.fault(own, [site, row]));
            }
            Statement::Pass(_) | Statement::Fold(_) | Statement::Scatter(_) => self.rows(statement),
            _ if self.make_room(&statement) => {
                let mut alone = vec![statement];
                self.localise(&mut alone);
                self.open.statements.append(&mut alone);
            }
            _ => self.steer(statement),
        }
    }

    /// Whether parts do different things for a statement.
    fn is_split(&self, statement: &Statement) -> bool {
        statement.contains(&|inner| match inner {
            Statement::Let(_, Op::Load(column, _)) | Statement::Store { column, .. } => {
                self.lattices.columns.contains_key(column)
            }
            Statement::Collect { fault_register, .. } => self.lone_fault_registers.contains(fault_register),
            Statement::Pass(pass) => pass.table.is_some_and(|table| self.lattices.slabs.contains_key(&table)),
            _ => false,
        })
    }

    /// Counts a statement into this segment or a new one, unless it has a cut inside.
    fn make_room(&mut self, statement: &Statement) -> bool {
        let alone = std::slice::from_ref(statement);
        let Some(least) = self.after(Reach::default(), alone, self.most_reach) else { return false };
        let most = self.most_reach.max(least.widest()).max(self.open.reach.widest());
        match self.after(self.open.reach.clone(), alone, most).filter(|reach| reach.widest() <= most) {
            Some(reach) => self.open.reach = reach,
            None => {
                self.close();
                self.open.reach = least;
            }
        }
        true
    }

    /// What holds after `statements`, unless they must be cut. No branch or loop may read further than `most`.
    fn after(&self, mut reach: Reach, statements: &[Statement], most: u32) -> Option<Reach> {
        for statement in statements.iter().filter(|statement| self.is_split(statement)) {
            let inner = |reach: &Reach, block: &Block| {
                deep(|| self.after(reach.clone(), &block.statements, most)).filter(|reach| reach.widest() <= most)
            };
            reach = match statement {
                Statement::Store { .. } => reach,
                _ if is_update(statement) => reach,
                Statement::Pass(pass) if pass.folds.is_empty() => {
                    let used = Some(Use::of(&self.lattices, pass)).filter(|used| used.roams.is_empty())?;
                    reach.pass(
                        &used.reads,
                        pass.stores.iter().map(|store| store.0),
                        used.table.filter(|_| used.wide),
                    )?
                }
                Statement::If { then, otherwise, .. } => inner(&reach, then)?.or(&inner(&reach, otherwise)?),
                Statement::Loop(repeated) => {
                    for _ in 0..known_rounds(repeated).unwrap_or(u32::MAX).max(1) {
                        let next = inner(&reach, &repeated.body)?.or(&reach);
                        if std::mem::replace(&mut reach, next) == reach {
                            break;
                        }
                    }
                    reach
                }
                _ => return None,
            };
        }
        Some(reach)
    }

    /// Rewrites statements that have no cut inside.
    fn localise(&mut self, statements: &mut Vec<Statement>) {
        for mut statement in std::mem::take(statements) {
            match statement {
                _ if !self.is_split(&statement) => statements.push(statement),
                Statement::Store { .. } => updates::localise(self.flow, &self.lattices, &[statement], statements),
                Statement::If { ref then, .. } if is_update(&statement) => {
                    updates::localise(self.flow, &self.lattices, &then.statements, statements);
                }
                Statement::Pass(pass) => statements.push(Statement::Pass(self.local(pass).pass)),
                _ => {
                    statement.children_mut().into_iter().for_each(|inner| deep(|| self.localise(inner)));
                    statements.push(statement);
                }
            }
        }
    }

    fn local(&mut self, pass: Each) -> Local {
        let used = Use::of(&self.lattices, &pass);
        let mut local = Local::new(self.flow, &self.lattices, pass, &used);
        if !used.wide {
            local.narrow(self.flow);
        }
        self.open.faults_alone |= used.fault_registers.contains(&MAIN_FAULT_REGISTER);
        local
    }

    fn rows(&mut self, mut statement: Statement) {
        let used = Use::of(&self.lattices, roam::rows_of(&mut statement));
        if !used.roams.is_empty() {
            self.roam(&mut statement, &used);
        }
        match statement {
            Statement::Pass(mut pass) if used.table.is_some() => {
                let folds = std::mem::take(&mut pass.folds);
                self.make_room(&Statement::Pass(pass.clone()));
                let local = self.local(Each { folds, ..pass });
                self.offer(|trade| trade.pass(local));
            }
            _ => self.open.statements.push(statement),
        }
    }

    fn roam(&mut self, statement: &mut Statement, used: &Use) {
        // The parts are made anew if halos grow, and only slots and columns are carried over.
        let mut kept = Vec::new();
        for &fault_register in &self.open_fault_registers {
            let [site, row] = [(); 2].map(|()| self.flow.name(Kind::Integer));
            self.open.statements.push(Statement::Collect { fault_register, site, row });
            let holds = self.flow.compute(Op::Binary(Binary::Equal, site, Value::ZERO), &mut kept);
            kept.push(Statement::Check { holds, site, row, fault_register });
        }
        self.close();
        let (statements, answers) = roam::divide(self.flow, &mut self.lattices, &mut self.carriers, statement, used);
        let stored = statements.iter().filter_map(rows_of).flat_map(|pass| &pass.stores).map(|store| store.0);
        let reach = Reach::default().pass(&used.reads, stored.filter(|_| used.table.is_some()), None);
        let faults_alone = used.fault_registers.contains(&MAIN_FAULT_REGISTER);
        self.open = Open { statements, reach: reach.expect("nothing is spent at first"), faults_alone };
        let number = self.add_segment();
        self.segments[number].roams.clone_from(&used.roams);
        self.nodes.push(Node::Roam(number, answers));
        self.open.statements = kept;
    }

    fn offer(&mut self, write: impl FnOnce(&mut Trade)) {
        let (before, parcels) = (&mut self.open.statements, &mut self.waiting.parcels);
        let mut trade = Trade { flow: self.flow, lattices: &self.lattices, before, parcels, after: vec![] };
        write(&mut trade);
        let after = trade.after;
        self.waiting.add(self.flow, after);
    }

    fn trade(&mut self) {
        let Waiting { parcels, statements, .. } = std::mem::take(&mut self.waiting);
        if !parcels.is_empty() {
            self.close();
            self.nodes.push(Node::Share(parcels));
        }
        self.open.statements.extend(statements);
    }

    fn close(&mut self) {
        if !self.open.statements.is_empty() {
            let number = self.add_segment();
            self.nodes.push(Node::Run(number));
        }
    }

    fn add_segment(&mut self) -> usize {
        let Open { statements, reach, faults_alone } = std::mem::take(&mut self.open);
        let entry = Entry::Segment(self.segments.len() as u32);
        self.segments.push(Segment { entry, reach, roams: BTreeSet::new(), faults_alone, repeats: false });
        self.code.push(statements);
        self.segments.len() - 1
    }
}

fn known_rounds(repeated: &Loop) -> Option<u32> {
    let Rounds::Counted { from, to, .. } = repeated.rounds else { return None };
    Some((i64::from(to.constant()? as i32) - i64::from(from.constant()? as i32)).max(0) as u32)
}
