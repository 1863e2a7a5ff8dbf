//! Compiles `Flow` into [`Code`].
//!
//! Row code is first drafted with a new register for every value. It is then pruned, scheduled into formulas, and given
//! as few registers as it can do with, so that a block stays in the nearest cache. On x86-64, [`native`] code takes the
//! place of the formulas and of most other instructions.

mod allocate;
mod arithmetic;
mod control;
mod doubles;
mod draft;
mod folds;
mod loads;
mod native;
mod offsets;
mod passes;
mod pool;
mod schedule;
mod tiling;

use std::collections::{BTreeSet, HashMap, HashSet};

use lusine_compiler::deep;
use lusine_compiler::flow::{Block, ColumnId, Each, Entry, FaultRegisterId, Flow, Op, Statement, Value};
use lusine_compiler::program::TableId;

use self::doubles::Doubles;
use self::draft::{Assignment, Draft, Term};
use self::loads::Known;
use self::native::MachineCode;
use self::offsets::LoopStart;
use self::pool::Pool;
use super::code::{Code, Insert, Instruction, Operand, Register, Scalar, When};
use super::vector::{Action, Extension};
use crate::profile::Part;

pub(super) fn compile(flow: &Flow, native: Option<Extension>) -> Code {
    let mut builder = Builder {
        flow,
        pool: Pool::new(flow),
        machine_code: native.map(|extension| MachineCode { extension, bytes: vec![] }),
        names: vec![None; flow.names as usize],
        doubled: BTreeSet::new(),
        row_codes: 0,
        parts: Vec::new(),
        sheet: Sheet::default(),
        frame: None,
    };
    Code {
        start: builder.routine(&flow.routines[&Entry::Start]),
        prepare: builder.routine(&flow.routines[&Entry::Prepare]),
        step: builder.routine(&flow.routines[&Entry::Step]),
        macro_step: flow.macro_step().map(|(steps, body)| (steps, builder.routine(body))),
        test: builder.routine(&flow.routines[&Entry::Test]),
        segments: flow
            .routines
            .range(Entry::Segment(0)..)
            .map(|(entry, body)| (*entry, builder.routine(body)))
            .collect(),
        scalars: builder.pool.words,
        machine_code: builder.machine_code.map_or(vec![], |code| code.bytes),
        doubled: builder.doubled.into_iter().collect(),
        row_codes: builder.row_codes,
        parts: builder.parts,
    }
}

struct Builder<'a> {
    flow: &'a Flow,
    pool: Pool,
    /// None if row code is to be interpreted.
    machine_code: Option<MachineCode>,
    names: Vec<Option<Operand>>,
    doubled: BTreeSet<ColumnId>,
    row_codes: usize,
    parts: Vec<Part>,
    sheet: Sheet,
    /// None at the top level.
    frame: Option<Frame>,
}

/// The routine or row code being drafted.
///
/// The longer a formula, the more of its values stay in the accumulator. So arithmetic on registers is held back, and
/// whatever does not depend on it goes before it, or, if it is a check, after.
#[derive(Default)]
struct Sheet {
    drafts: Vec<Draft>,
    held: Vec<Assignment>,
    held_results: HashSet<Register>,
    held_checks: Vec<Instruction>,
    /// The registers that are given a value more than once.
    variables: HashSet<Register>,
    /// The integer sums and products among the others.
    linear: HashMap<Register, Term>,
    /// The loops that are open, the innermost last.
    loops: Vec<LoopStart>,
    /// The positions last split, with their base and offset.
    split: Option<(Register, (Register, Scalar))>,
    doubles: Doubles,
    registers: u32,
    labels: u32,
}

/// The rows that the lanes stand for.
struct Frame {
    /// The pass or fold that they are the rows of.
    each: Each,
    rows: Register,
    /// The lattice whose cells they are.
    lattice: Option<TableId>,
    /// A bound on their number.
    most: u32,
    /// The lanes that reach the code being drafted, unless all do.
    active: Option<Register>,
    known: HashMap<Register, Known>,
    /// The register of each column that is stored in place.
    opened: HashMap<ColumnId, Register>,
    /// The columns that the surrounding chain stores.
    chained: BTreeSet<ColumnId>,
}

impl Builder<'_> {
    fn routine(&mut self, block: &Block) -> Vec<Instruction> {
        self.statements(&block.statements);
        draft::assemble(std::mem::take(&mut self.sheet).drafts)
    }

    fn block(&mut self, block: &Block) -> Vec<Operand> {
        self.statements(&block.statements);
        self.operands(&block.results)
    }

    fn statements(&mut self, statements: &[Statement]) {
        deep(|| statements.iter().for_each(|statement| self.statement(statement)));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(name, op) => {
                let result = self.op(*op);
                self.bind(&[*name], &[result]);
            }
            Statement::Check { holds, site, row, fault_register } => self.check([*holds, *site, *row], *fault_register),
            Statement::Collect { fault_register, site, row } => {
                let (site, row) = (self.named_scalar(*site), self.named_scalar(*row));
                self.emit(Instruction::Collect { fault_register: *fault_register, site, row });
            }
            Statement::If { condition, then, otherwise, results } => {
                let chosen = self.branch(*condition, then, otherwise);
                self.bind(results, &chosen);
            }
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Fold(each) if self.frame.is_some() => self.fold(each),
            Statement::Pass(each) if folds::depends_on_count(each) => self.by_count(each),
            Statement::Fold(_)
            | Statement::Pass(_)
            | Statement::Chain(_)
            | Statement::Sort(_)
            | Statement::Scatter(_) => self.share(statement),
            Statement::Write { slot, value } => {
                let from = self.scalar(*value);
                self.emit(Instruction::Copy { to: Scalar(slot.0), from });
            }
            Statement::Store { column, position, value } => {
                let (position, value) = (self.scalar(*position), self.scalar(*value));
                self.emit(Instruction::Store { column: *column, position, value });
            }
            Statement::Insert { table, values, site } => {
                let values = self.operands(values).into_iter().map(|value| self.in_register(value)).collect();
                let Frame { active, rows, .. } = *self.frame();
                self.emit(Instruction::Insert(Box::new(Insert { table: *table, site: *site, active, rows, values })));
            }
            Statement::Index(_) | Statement::Send(_) => {
                unreachable!("indexes and sends are expanded before a back end runs")
            }
        }
    }

    fn op(&mut self, op: Op) -> Operand {
        let operands = self.operands(op.operands());
        match op {
            // No slot changes during a pass.
            Op::Read(slot) if self.frame.is_some() => Operand::Scalar(Scalar(slot.0)),
            Op::Read(slot) => self.copy(Operand::Scalar(Scalar(slot.0))),
            Op::Load(column, _) => self.load(column, operands[0]),
            Op::Unary(unary, value) => self.unary(unary, value.kind(), operands[0]),
            Op::Binary(binary, left, right) => {
                let result = self.binary(binary, left.kind(), operands[0], operands[1]);
                self.learn_binary(result, binary, left, right);
                result
            }
            Op::Double { op, word, .. } => {
                self.double(op, [[operands[0], operands[1]], [operands[2], operands[3]]])[usize::from(word)]
            }
            Op::Select(_, then, otherwise) => {
                let edged = self.edged_load(operands[0], then, operands[2]);
                let result = edged.unwrap_or_else(|| self.select(operands[0], operands[1], operands[2]));
                self.learn_select(result, operands[1], otherwise)
            }
            Op::Call(elementary, ..) => {
                let function = self.flow.functions.iter().find(|function| function.elementary == elementary);
                let function = function.expect("every function that is called is defined");
                self.bind(&function.parameters, &operands);
                self.block(&function.body)[0]
            }
            Op::Shift { table, offset, .. } => self.shift(table, operands[0], offset),
            Op::Coordinate { table, axis, .. } => self.coordinate(table, operands[0], axis),
            Op::Cell { .. } | Op::Indexed { .. } => unreachable!("no back end sees these"),
        }
    }

    fn check(&mut self, values: [Value; 3], fault_register: FaultRegisterId) {
        let [mut holds, site, row] = values.map(|value| match self.operand(value) {
            // The check waits for the formula, which may change a variable.
            held @ Operand::Register(register) if self.sheet.variables.contains(&register) => self.copy(held),
            other => other,
        });
        if let Some(active) = self.active() {
            let passed = self.constant(1);
            holds = self.select(Operand::Register(active), holds, passed);
        }
        self.sheet.held_checks.push(Instruction::Check { holds, site, row, fault_register });
        if self.sheet.held.is_empty() {
            self.flush();
        }
    }

    fn frame(&mut self) -> &mut Frame {
        self.frame.as_mut().expect("only a pass or a fold has lanes")
    }

    fn active(&self) -> Option<Register> {
        self.frame.as_ref().and_then(|frame| frame.active)
    }

    fn bind(&mut self, names: &[Value], operands: &[Operand]) {
        for (name, operand) in names.iter().zip(operands) {
            if let Value::Name(_, number) = name {
                self.names[*number as usize] = Some(*operand);
            }
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        match value {
            Value::Constant(_, word) => self.constant(word),
            Value::Name(_, number) => self.names[number as usize].expect("a name is given before it is used"),
        }
    }

    fn operands<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Operand> {
        values.into_iter().map(|value| self.operand(*value)).collect()
    }

    fn scalar(&mut self, value: Value) -> Scalar {
        self.operand(value).scalar()
    }

    fn constant(&mut self, word: u32) -> Operand {
        Operand::Scalar(self.pool.constant(word))
    }

    fn new_scalar(&mut self) -> Scalar {
        self.pool.variable()
    }

    fn named_scalar(&mut self, name: Value) -> Scalar {
        let scalar = self.new_scalar();
        self.bind(&[name], &[Operand::Scalar(scalar)]);
        scalar
    }

    fn new_register(&mut self) -> Register {
        self.sheet.registers += 1;
        Register(self.sheet.registers - 1)
    }

    fn new_label(&mut self) -> u32 {
        self.sheet.labels += 1;
        self.sheet.labels - 1
    }

    fn assign(&mut self, to: Register, term: Term) {
        self.sheet.held.push(Assignment { to, term });
        self.sheet.held_results.insert(to);
    }

    fn compute(&mut self, term: Term) -> Register {
        let to = self.new_register();
        self.assign(to, term);
        if let Term::Binary(Action::Add | Action::Multiply, ..) = term {
            self.sheet.linear.insert(to, term);
        }
        to
    }

    /// Adds an instruction that neither needs nor disturbs what is held back.
    fn emit_early(&mut self, instruction: Instruction) {
        self.sheet.drafts.push(Draft::Ready(instruction));
    }

    fn emit(&mut self, instruction: Instruction) {
        self.mark(Draft::Ready(instruction));
    }

    fn jump(&mut self, when: When, to: u32) {
        self.emit(Instruction::Jump { when, to });
    }

    fn mark(&mut self, draft: Draft) {
        self.flush();
        self.sheet.doubles.forget();
        self.sheet.drafts.push(draft);
    }

    fn flush(&mut self) {
        let sheet = &mut self.sheet;
        if !sheet.held.is_empty() {
            sheet.drafts.push(Draft::Assignments(std::mem::take(&mut sheet.held)));
            sheet.held_results = HashSet::new();
        }
        sheet.drafts.extend(sheet.held_checks.drain(..).map(Draft::Ready));
    }
}
