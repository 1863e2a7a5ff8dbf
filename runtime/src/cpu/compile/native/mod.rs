//! Translates the arithmetic, gathers, branches and loops of row code into machine code for AVX-512 or AVX2.
//!
//! The interpreter takes a whole block through each instruction in turn. Native code takes a *strip*, of one to eight
//! vectors, through a whole region of the row code, so values stay in the processor's registers and a loop ends as soon
//! as the strip's own lanes are done. What needs the whole block, such as a view or a spread, is still interpreted.

mod allocate;
mod arithmetic;
mod control;
mod doubles;
mod emit;
mod encode;
mod extensions;
mod gather;
mod regions;
mod scalars;

use std::collections::HashMap;

use lusine_compiler::flow::{FaultRegisterId, Flow};

use self::allocate::{Home, Liveness};
use self::emit::{Emitter, SLOTS, Value};
use self::encode::{Address, Assembler, Condition, General, Immediate, Integer, Label, Location};
use self::extensions::Comparison;
use self::gather::Survey;
use self::regions::{Region, Segment};
use super::draft::{Draft, Uses};
use super::pool::Pool;
use crate::cpu::code::{Instruction, Native, Operand, Pointer, Register, Scalar, When};
use crate::cpu::vector::Extension;

/// The vectors in a strip. Several hide the latency of each other's arithmetic, and share the cost of scalars.
const MOST_VECTORS: usize = 8;
/// A strip is halved while more than this share of its accesses would go to spill slots.
const MOST_SPILLED: f64 = 0.2;
/// A region of more drafts than this has work enough to overlap in one vector.
const LONG_REGION: usize = 400;

const SCALARS: General = General::Di;
const POINTERS: General = General::Si;
/// The strip's first lane in the block.
const LANE: General = General::Bx;

/// The functions so far.
pub(super) struct MachineCode {
    pub extension: Extension,
    pub bytes: Vec<u8>,
}

/// Replaces the regions of row code with calls to functions that it adds to `code`.
pub(super) fn translate(
    drafts: Vec<Draft>,
    uses: &[Uses],
    flow: &Flow,
    pool: &mut Pool,
    code: &mut MachineCode,
) -> Vec<Draft> {
    let barriers = regions::barriers(&drafts);
    let (mut done, mut open) = (Vec::new(), Vec::new());
    for entry in drafts.into_iter().zip(barriers).map(Some).chain([None]) {
        match entry {
            // These depend on nothing but the block's rows, so they can go before the region.
            Some((view @ Draft::Ready(Instruction::View { .. } | Instruction::Open { .. }), _)) => done.push(view),
            Some((draft, false)) => open.push(draft),
            barrier => {
                if open.iter_mut().any(Draft::has_registers) {
                    let region = Region::new(std::mem::take(&mut open), uses);
                    done.push(Draft::Ready(Instruction::Native(Box::new(function(&region, flow, pool, code)))));
                }
                done.extend(open.drain(..).chain(barrier.map(|(draft, _)| draft)));
            }
        }
    }
    done
}

fn function(region: &Region, flow: &Flow, pool: &mut Pool, code: &mut MachineCode) -> Native {
    let has =
        |test: fn(&Instruction) -> bool| region.drafts().any(|draft| matches!(draft, Draft::Ready(it) if test(it)));
    let mut vectors = match region.drafts().count() {
        LONG_REGION.. => 1,
        // A loop goes on until the strip's last lane is done.
        _ if has(|it| matches!(it, Instruction::Greatest { .. })) => 2,
        _ if has(|it| matches!(it, Instruction::Jump { when: When::Any(_), .. })) => 4,
        _ if has(|it| matches!(it, Instruction::Gather { offset: Some(_), .. })) => MOST_VECTORS,
        _ => 4,
    };
    let allocation = loop {
        let out = Translator::run(region, (code.extension, vectors), &[], flow, pool).out;
        let allocation = out.liveness.allocate(&out.free_registers());
        if vectors == 1 || allocation.spilled <= MOST_SPILLED {
            break allocation;
        }
        vectors /= 2;
    };
    let Translator { out, pointers, fault_registers, .. } =
        Translator::run(region, (code.extension, vectors), &allocation.homes, flow, pool);
    code.bytes.resize(code.bytes.len().next_multiple_of(64), 0);
    let entry = code.bytes.len();
    code.bytes.extend(out.code.finish());
    Native { entry, pointers, fault_registers, spilled_words: 16 * allocation.slots as usize }
}

struct Translator<'a> {
    out: Emitter<'a>,
    region: &'a Region,
    flow: &'a Flow,
    pool: &'a mut Pool,
    /// The lanes in a vector, and the vectors in a strip.
    lanes: usize,
    vectors: usize,
    values: HashMap<(Register, usize), Value>,
    /// For each vector, the lanes that lie in the block, if anything asks. The others hold anything.
    present: Vec<Value>,
    surveys: HashMap<Register, Survey>,
    labels: HashMap<u32, Label>,
    exit: Label,
    pointers: Vec<Pointer>,
    fault_registers: Vec<(FaultRegisterId, [Scalar; 2])>,
    /// How many of the pool's temporaries are taken.
    temporaries: usize,
}

impl<'a> Translator<'a> {
    /// Emits the function that [`Native`] describes.
    fn run(
        region: &'a Region,
        (extension, vectors): (Extension, usize),
        homes: &'a [Home],
        flow: &'a Flow,
        pool: &'a mut Pool,
    ) -> Self {
        let (lanes, [zeros, ones]) = (extension.lanes(), [0, u32::MAX].map(|word| broadcast(pool.constant(word))));
        let mut out = Emitter { code: Assembler::new(extension), liveness: Liveness::default(), homes, zeros, ones };
        let (top, exit) = (out.code.label(), out.code.label());
        let (values, present, surveys, labels, pointers, fault_registers, temporaries) = Default::default();
        let mut this = Translator {
            out,
            region,
            flow,
            pool,
            lanes,
            vectors,
            values,
            present,
            surveys,
            labels,
            exit,
            pointers,
            fault_registers,
            temporaries,
        };
        let left = this.temporary();
        this.out.code.enter();
        this.out.code.integer(Integer::LoadAddress, SLOTS, General::Dx);
        this.out.code.integer(Integer::Store, General::Cx, address(left));
        this.out.code.integer(Integer::Xor, LANE, LANE);
        this.out.code.place(top);
        this.find_present(left);
        region.segments.iter().for_each(|segment| this.segment(segment));
        this.out.code.immediate(Immediate::Add, LANE, (lanes * vectors) as u32);
        this.out.code.immediate(Immediate::Subtract, address(left), (lanes * vectors) as u32);
        this.out.code.jump_if(Condition::Greater, top);
        this.out.code.place(exit);
        this.out.code.leave();
        this
    }

    fn find_present(&mut self, left: Scalar) {
        let asks = |draft: &Draft| {
            use Instruction::{Check, Greatest, Jump};
            matches!(draft, Draft::Ready(Check { .. } | Greatest { .. } | Jump { when: When::Any(_), .. }))
        };
        if self.region.drafts().any(asks) {
            for vector in 0..self.vectors {
                let numbers = self.lane_numbers(vector);
                self.present.push(self.out.compare(Comparison::Less, numbers, broadcast(left)));
            }
        }
    }

    fn segment(&mut self, segment: &Segment) {
        for &register in &segment.inputs {
            self.load_pointer(Pointer::Register(register));
            for vector in 0..self.vectors {
                match self.value(register, vector) {
                    mask @ Value::Mask(_) => {
                        let one = self.constant(1);
                        self.out.compare_into(mask, Comparison::Overlap, one, self.in_block(vector));
                    }
                    value => self.out.copy(value, self.in_block(vector)),
                }
            }
            self.note_written(register);
        }
        segment.drafts.iter().for_each(|draft| self.draft(draft));
        for &register in &segment.outputs {
            self.load_pointer(Pointer::Register(register));
            for vector in 0..self.vectors {
                let value = self.vector(Operand::Register(register), vector);
                self.out.copy(self.in_block(vector), value);
            }
        }
    }

    fn draft(&mut self, draft: &Draft) {
        match draft {
            Draft::Assignments(assignments) => {
                for vector in 0..self.vectors {
                    assignments.iter().for_each(|assignment| self.assign(*assignment, vector));
                }
                assignments.iter().for_each(|assignment| self.note_written(assignment.to));
            }
            Draft::Label(label) => self.place(*label),
            &Draft::Ready(Instruction::Jump { when, to }) => self.jump(when, to),
            &Draft::Ready(Instruction::Next { counter, end, to }) => self.next(counter, end, to),
            &Draft::Ready(Instruction::Check { holds, site, row, fault_register }) => {
                self.check(holds, [site, row], fault_register)
            }
            &Draft::Ready(Instruction::Greatest { to, of }) => self.greatest(to, of),
            &Draft::Ready(Instruction::Divide { to, dividend, divisor }) => {
                (0..self.vectors).for_each(|vector| self.divide(to, dividend, divisor, vector));
                self.note_written(to);
            }
            Draft::Ready(Instruction::Gather { positions, offset, loads }) => {
                self.gather(*positions, *offset, loads);
                loads.iter().for_each(|(to, _)| self.note_written(*to));
            }
            Draft::Ready(instruction) => self.scalar_instruction(instruction),
            Draft::BeginSpread | Draft::EndSpread(_) => unreachable!("a spread is in no region"),
        }
    }

    /// One vector of a register, as a mask if it is one.
    fn value(&mut self, register: Register, vector: usize) -> Value {
        let new = || if self.region.masks.contains(&register) { self.out.new_mask() } else { self.out.new_vector() };
        *self.values.entry((register, vector)).or_insert_with(new)
    }

    fn constant(&mut self, word: u32) -> Value {
        broadcast(self.pool.constant(word))
    }

    /// A word that is the function's own while it runs.
    fn temporary(&mut self) -> Scalar {
        self.temporaries += 1;
        self.pool.temporary(self.temporaries - 1)
    }

    /// The number of each of a vector's lanes in the strip.
    fn lane_numbers(&mut self, vector: usize) -> Value {
        let numbers: Vec<u32> = (self.lanes * vector..self.lanes * (vector + 1)).map(|lane| lane as u32).collect();
        Value::Fixed(address(self.pool.constants(&numbers)).into())
    }

    /// A vector of the strip, in the register that `rcx` points at.
    fn in_block(&self, vector: usize) -> Value {
        let offset = (4 * self.lanes * vector) as i32;
        Value::Fixed(Address { base: General::Cx, index: Some(LANE as u8), offset }.into())
    }

    /// Points `rcx` at the words of a register or a column.
    fn load_pointer(&mut self, pointer: Pointer) {
        let position = self.pointers.iter().rposition(|known| *known == pointer).unwrap_or_else(|| {
            self.pointers.push(pointer);
            self.pointers.len() - 1
        });
        let entry = Address { base: POINTERS, index: None, offset: 8 * position as i32 };
        self.out.code.integer(Integer::LoadAddress, General::Cx, entry);
    }
}

fn address(scalar: Scalar) -> Address {
    Address { base: SCALARS, index: None, offset: 4 * scalar.0 as i32 }
}

fn broadcast(scalar: Scalar) -> Value {
    Value::Fixed(Location::Broadcast(address(scalar)))
}
