//! What one thread runs code with.

use lusine_compiler::arena::Arena;
use lusine_compiler::flow::{
    ColumnId, FaultRegisterId, Flow, FoldKind, Kind, MAIN_FAULT_REGISTER, evaluate_binary, evaluate_unary,
};

use super::native::{Arguments, Executable};
use super::registers::{Frame, Registers, Ring};
use super::resize::Inserted;
use super::share::Idle;
use super::totals::Totals;
use super::workers::Workers;
use crate::cpu::code::{Combination, Instruction, Operand, Scalar, Shared, When};
use crate::cpu::memory::{Memory, Scratch};
use crate::cpu::vector::Vectors;

/// What all machines share.
#[derive(Clone, Copy)]
pub(super) struct World<'a> {
    pub flow: &'a Flow,
    pub memory: &'a Memory,
    pub executable: &'a Executable,
    pub workers: &'a Workers,
    pub idle: &'a Idle,
}

/// A fault in a fault register.
#[derive(Clone, Copy)]
pub struct Found {
    pub site: u32,
    /// All ones if there is none.
    pub row: u32,
    pub step: u32,
}

/// The main fault register has a fault, so the run is over.
pub(super) struct Stopped;

pub(super) struct Machine {
    pub vectors: Vectors,
    pub scalars: Vec<u32>,
    pub fault_registers: Arena<FaultRegisterId, Option<Found>>,
    pub registers: Registers,
    pub frame: Frame,
    /// Where a tile's stage loads a column, if not in memory.
    pub sources: Arena<ColumnId, Option<Ring>>,
    /// And where it stores one.
    pub targets: Arena<ColumnId, Option<Ring>>,
    pub rings: Scratch,
    pub arguments: Arguments,
    pub totals: Totals,
    pub inserted: Vec<Inserted>,
}

impl Machine {
    pub fn new(flow: &Flow, vectors: Vectors, scalars: Vec<u32>) -> Machine {
        let no_rings = || flow.columns.values().map(|_| None).collect();
        Machine {
            vectors,
            scalars,
            fault_registers: (0..flow.fault_registers.max(1)).map(|_| None).collect(),
            registers: Registers::default(),
            frame: Frame::default(),
            sources: no_rings(),
            targets: no_rings(),
            rings: Scratch::default(),
            arguments: Arguments::default(),
            totals: Totals::default(),
            inserted: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn get(&self, scalar: Scalar) -> u32 {
        self.scalars[scalar.0 as usize]
    }

    #[inline(always)]
    pub fn set(&mut self, scalar: Scalar, word: u32) {
        self.scalars[scalar.0 as usize] = word;
    }

    /// Runs a body on the rows of the frame.
    pub fn run_body(&mut self, body: &[Instruction], world: World) -> Result<(), Stopped> {
        self.run(body, &mut 0, world).map(|shared| debug_assert!(shared.is_none(), "passes do not nest"))
    }

    /// Runs from instruction `next` to the end, or to work that threads may share.
    pub fn run<'a>(
        &mut self,
        code: &'a [Instruction],
        next: &mut usize,
        world: World,
    ) -> Result<Option<&'a Shared>, Stopped> {
        let mut position = *next;
        while let Some(instruction) = code.get(position) {
            position += 1;
            match *instruction {
                Instruction::Copy { to, from } => self.set(to, self.get(from)),
                Instruction::Unary { to, op, kind, operand } => {
                    self.set(to, evaluate_unary(op, kind, self.get(operand)))
                }
                Instruction::Binary { to, op, kind, left, right } => {
                    self.set(to, evaluate_binary(op, kind, self.get(left), self.get(right)));
                }
                Instruction::Double { to, op, operands: [a, b] } => {
                    let [low, high] = op.evaluate([self.get(a[0]), self.get(a[1])], [self.get(b[0]), self.get(b[1])]);
                    self.set(to[0], low);
                    self.set(to[1], high);
                }
                Instruction::Select { to, condition, then, otherwise } => {
                    self.set(to, self.get(if self.get(condition) != 0 { then } else { otherwise }));
                }
                Instruction::Load { to, column, position } => {
                    let (words, position) = (world.memory.column(column), self.get(position) as usize);
                    // SAFETY: a column that a pass loads at other rows is not stored in place.
                    let word = unsafe { words.read(0..words.length) }.get(position);
                    self.set(to, word.copied().unwrap_or(0));
                }
                Instruction::Store { column, position, value } => {
                    let words = world.memory.column(column);
                    // SAFETY: this is the top level, where no other thread runs.
                    if let Some(word) = unsafe { words.write(0..words.length) }.get_mut(self.get(position) as usize) {
                        *word = self.get(value);
                    }
                }
                Instruction::Check { holds, site, row, fault_register } => {
                    if let Some(lane) = self.first_false(holds) {
                        self.record(fault_register, self.lane(site, lane), self.lane(row, lane), world.flow)?;
                    }
                }
                Instruction::Collect { fault_register, site, row } => {
                    let found = self.fault_registers[fault_register].take();
                    self.set(site, found.map_or(0, |found| found.site));
                    self.set(row, found.map_or(u32::MAX, |found| found.row));
                }
                Instruction::Jump { when, to } => {
                    if self.holds(when) {
                        position = to as usize;
                    }
                }
                Instruction::Next { counter, end, to } => {
                    let next = self.get(counter).wrapping_add(1);
                    self.set(counter, next);
                    if next != self.get(end) {
                        position = to as usize;
                    }
                }
                Instruction::Greatest { to, of } => {
                    let greatest = Combination(FoldKind::Max, Kind::Integer);
                    self.set(to, self.vectors.combine(greatest, self.lanes(of), &[])[0]);
                }
                Instruction::Formula(ref steps) => {
                    // SAFETY: the steps were compiled with these scalars and this layout, and every register points at
                    // its home or at a padded array. Only whole chunks of a column are opened for writing.
                    unsafe { self.vectors.formula(steps, &self.scalars, self.registers.places(), self.frame.count) }
                }
                Instruction::Divide { to, dividend, divisor } => self.divide(to, dividend, divisor),
                Instruction::View { to, source } => self.view(to, source, world),
                Instruction::Gather { positions, ref loads, .. } => self.gather(positions, loads, world),
                Instruction::Open { register, column, in_place, loaded } => {
                    self.open(register, column, in_place, loaded, world);
                }
                Instruction::Close { register, column, in_place } => self.close(register, column, in_place, world),
                Instruction::Insert(ref insert) => self.insert(insert, world.flow),
                Instruction::Spread(ref spread) => self.spread(spread, world)?,
                Instruction::Native(ref native) => self.call(native, world)?,
                Instruction::Shared(ref shared) => {
                    *next = position;
                    return Ok(Some(shared));
                }
            }
        }
        Ok(None)
    }

    /// Gives a fault register a fault, unless it has one.
    pub fn record(&mut self, fault_register: FaultRegisterId, site: u32, row: u32, flow: &Flow) -> Result<(), Stopped> {
        let step = self.get(Scalar(flow.steps.0));
        self.fault_registers[fault_register].get_or_insert(Found { site, row, step });
        self.going()
    }

    pub fn going(&self) -> Result<(), Stopped> {
        if self.fault_registers[MAIN_FAULT_REGISTER].is_some() { Err(Stopped) } else { Ok(()) }
    }

    fn lane(&self, operand: Operand, lane: usize) -> u32 {
        match operand {
            Operand::Scalar(scalar) => self.get(scalar),
            Operand::Register(register) => self.lanes(register)[lane],
        }
    }

    #[inline(always)]
    fn first_false(&self, truths: Operand) -> Option<usize> {
        match truths {
            Operand::Scalar(scalar) => (self.get(scalar) == 0).then_some(0),
            Operand::Register(register) => self.vectors.find(self.lanes(register), false),
        }
    }

    #[inline(always)]
    fn holds(&self, when: When) -> bool {
        let any = |truths| match truths {
            Operand::Scalar(scalar) => self.get(scalar) != 0,
            Operand::Register(register) => self.vectors.any(self.lanes(register), true),
        };
        match when {
            When::Always => true,
            When::Any(truths) => any(truths),
            When::None(truths) => !any(truths),
            When::Faulted(fault_register) => self.fault_registers[fault_register].is_some(),
        }
    }
}
