//! Code before it is finished: its registers are many, its jumps name labels, and its arithmetic is unscheduled.

use std::collections::HashMap;

use crate::cpu::code::{Instruction, Operand, Pointer, Register, Scalar, Spread, When};
use crate::cpu::vector::Action;

pub(super) enum Draft {
    Ready(Instruction),
    Assignments(Vec<Assignment>),
    Label(u32),
    /// What stands between these two is the body of the spread.
    BeginSpread,
    EndSpread(Box<Spread>),
}

#[derive(Clone, Copy)]
pub(super) struct Assignment {
    pub to: Register,
    pub term: Term,
}

#[derive(Clone, Copy)]
pub(super) enum Term {
    Copy(Operand),
    Unary(Action, Operand),
    Binary(Action, Operand, Operand),
    Select(Register, Operand, Operand),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    /// A write that may point the register at a column.
    View,
}

impl Operand {
    /// Of an operand that is known to be the same in every lane.
    pub(super) fn scalar(self) -> Scalar {
        let Operand::Scalar(scalar) = self else { unreachable!("operations on scalars give scalars") };
        scalar
    }

    pub(super) fn register(self) -> Option<Register> {
        if let Operand::Register(register) = self { Some(register) } else { None }
    }
}

impl Term {
    pub fn reads(self) -> impl Iterator<Item = Register> {
        let registers = match self {
            Term::Copy(a) | Term::Unary(_, a) => [a.register(), None, None],
            Term::Binary(_, a, b) => [a.register(), b.register(), None],
            Term::Select(condition, a, b) => [Some(condition), a.register(), b.register()],
        };
        registers.into_iter().flatten()
    }
}

impl Draft {
    pub fn has_registers(&mut self) -> bool {
        let mut any = false;
        self.registers(&mut |_, _| any = true);
        any
    }

    /// Visits each register that it names, in the order in which it uses them. Those of terms cannot be changed.
    pub fn registers(&mut self, visit: &mut impl FnMut(&mut Register, Access)) {
        match self {
            Draft::Ready(instruction) => instruction_registers(instruction, visit),
            Draft::Assignments(assignments) => {
                for Assignment { to, term } in assignments {
                    term.reads().for_each(|mut register| visit(&mut register, Access::Read));
                    visit(to, Access::Write);
                }
            }
            Draft::Label(_) | Draft::BeginSpread => {}
            Draft::EndSpread(spread) => {
                visit(&mut spread.from, Access::Read);
                visit(&mut spread.counts, Access::Read);
                visit(&mut spread.list, Access::Write);
                for (outer, inner) in &mut spread.imports {
                    visit(outer, Access::Read);
                    visit(inner, Access::Write);
                }
                for reduction in &mut spread.reductions {
                    reduction.values.iter_mut().for_each(|value| visit(value, Access::Read));
                    reduction.results.iter_mut().for_each(|result| visit(result, Access::Write));
                }
            }
        }
    }
}

fn instruction_registers(instruction: &mut Instruction, visit: &mut impl FnMut(&mut Register, Access)) {
    let mut read = |operand: &mut Operand| {
        if let Operand::Register(register) = operand {
            visit(register, Access::Read);
        }
    };
    match instruction {
        Instruction::Check { holds, site, row, .. } => [holds, site, row].into_iter().for_each(read),
        Instruction::Jump { when: When::Any(tested) | When::None(tested), .. } => read(tested),
        Instruction::Formula(steps) => {
            let mut visit_number = |number: &mut u32, access| {
                let mut register = Register(*number);
                visit(&mut register, access);
                *number = register.0;
            };
            for step in steps {
                if let Some(second) = &mut step.second {
                    visit_number(second, Access::Read);
                }
                if !step.uniform {
                    let access = if step.action == Action::Store { Access::Write } else { Access::Read };
                    visit_number(&mut step.operand, access);
                }
            }
        }
        Instruction::Divide { to, dividend, divisor } => {
            read(divisor);
            visit(dividend, Access::Read);
            visit(to, Access::Write);
        }
        Instruction::View { to, .. } | Instruction::Open { register: to, .. } => visit(to, Access::View),
        Instruction::Gather { positions, loads, .. } => {
            visit(positions, Access::Read);
            loads.iter_mut().for_each(|(to, _)| visit(to, Access::Write));
        }
        Instruction::Close { register, .. } | Instruction::Greatest { of: register, .. } => {
            visit(register, Access::Read)
        }
        Instruction::Insert(insert) => {
            let registers = insert.values.iter_mut().chain(&mut insert.active).chain([&mut insert.rows]);
            registers.for_each(|register| visit(register, Access::Read));
        }
        Instruction::Native(native) => {
            // It may read what it writes, and reads are what keep a register alive.
            for pointer in &mut native.pointers {
                if let Pointer::Register(register) = pointer {
                    visit(register, Access::Read);
                }
            }
        }
        Instruction::Jump { when: When::Always | When::Faulted(_), .. }
        | Instruction::Copy { .. }
        | Instruction::Unary { .. }
        | Instruction::Binary { .. }
        | Instruction::Double { .. }
        | Instruction::Select { .. }
        | Instruction::Load { .. }
        | Instruction::Store { .. }
        | Instruction::Collect { .. }
        | Instruction::Next { .. }
        | Instruction::Spread(_)
        | Instruction::Shared(_) => {}
    }
}

/// How often a register is read and written.
#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    pub reads: u32,
    pub writes: u32,
}

/// Removes what gives a value to a register that nothing reads and that is not `kept`, and counts the uses left.
pub(super) fn prune(drafts: &mut Vec<Draft>, registers: u32, kept: &[Register]) -> Vec<Uses> {
    loop {
        let mut uses = vec![Uses::default(); registers as usize];
        kept.iter().for_each(|register| uses[register.0 as usize].reads += 1);
        for draft in drafts.iter_mut() {
            draft.registers(&mut |register, access| match access {
                Access::Read => uses[register.0 as usize].reads += 1,
                Access::Write | Access::View => uses[register.0 as usize].writes += 1,
            });
        }
        let mut sweep = Sweep { uses, changed: false };
        drafts.reverse();
        drafts.retain_mut(|draft| sweep.keeps(draft));
        drafts.reverse();
        if !sweep.changed {
            return sweep.uses;
        }
    }
}

struct Sweep {
    uses: Vec<Uses>,
    changed: bool,
}

impl Sweep {
    fn keeps(&mut self, draft: &mut Draft) -> bool {
        match draft {
            Draft::Assignments(assignments) => {
                assignments.reverse();
                assignments.retain(|assignment| self.wanted(assignment.to, assignment.term.reads()));
                assignments.reverse();
                !assignments.is_empty()
            }
            Draft::Ready(Instruction::View { to, .. }) => self.wanted(*to, []),
            Draft::Ready(Instruction::Divide { to, dividend, divisor }) => {
                self.wanted(*to, divisor.register().into_iter().chain([*dividend]))
            }
            Draft::Ready(Instruction::Gather { loads, .. }) => {
                loads.retain(|(to, _)| self.wanted(*to, []));
                !loads.is_empty()
            }
            Draft::EndSpread(spread) => {
                spread.imports.retain(|(outer, inner)| self.wanted(*inner, [*outer]));
                true
            }
            Draft::Ready(_) | Draft::Label(_) | Draft::BeginSpread => true,
        }
    }

    /// Whether `result` is read. If not, its `inputs` lose a reader.
    fn wanted(&mut self, result: Register, inputs: impl IntoIterator<Item = Register>) -> bool {
        let wanted = self.uses[result.0 as usize].reads > 0;
        if !wanted {
            inputs.into_iter().for_each(|input| self.uses[input.0 as usize].reads -= 1);
            self.changed = true;
        }
        wanted
    }
}

/// Moves the bodies of spreads into them, and points jumps at instructions.
pub(super) fn assemble(drafts: Vec<Draft>) -> Vec<Instruction> {
    let mut positions = HashMap::new();
    let (mut code, mut outer) = (Vec::new(), Vec::new());
    let resolve = |code: &mut Vec<Instruction>, positions: &HashMap<u32, u32>| {
        for instruction in code {
            if let Instruction::Jump { to, .. } | Instruction::Next { to, .. } = instruction {
                *to = positions[to];
            }
        }
    };
    for draft in drafts {
        match draft {
            Draft::Ready(instruction) => code.push(instruction),
            Draft::Label(label) => drop(positions.insert(label, code.len() as u32)),
            Draft::BeginSpread => outer.push(std::mem::take(&mut code)),
            Draft::EndSpread(mut spread) => {
                resolve(&mut code, &positions);
                spread.body = std::mem::replace(&mut code, outer.pop().expect("a spread ends after it begins"));
                code.push(Instruction::Spread(spread));
            }
            Draft::Assignments(_) => unreachable!("arithmetic is scheduled before it is assembled"),
        }
    }
    resolve(&mut code, &positions);
    code
}
