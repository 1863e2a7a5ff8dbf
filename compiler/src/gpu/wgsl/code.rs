//! The statements that one thread runs.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::values::{from_word, to_word, type_of, unsigned, value};
use super::{Helper, Module};
use crate::deep;
use crate::flow::{
    Block, ColumnId, Double, Effects, FaultRegisterId, Kind, Loop, MAIN_FAULT_REGISTER, Op, Rounds, SlotId, Statement,
    Value,
};
use crate::gpu::memory::fault_register_position;
use crate::program::TableId;

/// Branches deeper than this are written flat, under predicates.
const MOST_NESTED_BRANCHES: u32 = 24;
/// WGSL allows 127 levels of statements, and each pair of braces may count twice.
pub const MOST_DEPTH: u32 = 60;

/// An operation on doubles, and its operands.
type Computation = (Double, [[Value; 2]; 2]);

/// What a `Check` that fails does.
#[derive(Clone, Copy, PartialEq)]
pub enum Faults {
    /// Reports at once, before the step is counted.
    Reported,
    /// Is kept in variables, and reported when the row ends.
    Kept,
    /// Only ends loops, since the row will run again.
    Ignored,
}

/// Where a pass's inserts into one table go.
pub struct Inserts {
    /// The variable that counts them.
    pub cursor: String,
    /// The columns to write at the cursor, unless they are only being counted.
    pub columns: Option<Vec<ColumnId>>,
}

/// The body of a function that is being written.
pub struct Code<'c, 'm, 'a> {
    pub module: &'c mut Module<'m, 'a>,
    pub exact: bool,
    /// Whether it defines an elementary function. Those never let the bits of -0 or `nan` show, nor make a subnormal.
    pub elementary: bool,
    /// Whether quotients and roots are guessed without a branch, clearing the variable `sure` if one is in doubt.
    pub guessing: bool,
    /// The depth at which every lane of the workgroup runs, if they do.
    pub together: Option<u32>,
    /// The names whose values are at hand, and need not be loaded.
    pub provided: FxHashMap<Value, String>,
    /// The rows of the folds that usually have two or three.
    pub short_groups: Vec<Value>,
    /// The rows whose coordinates are at hand.
    pub cells: FxHashMap<Value, Vec<String>>,
    pub inserts: BTreeMap<TableId, Inserts>,
    /// The operation behind each name so far, if the arithmetic is not exact and so may be rearranged.
    pub definitions: FxHashMap<Value, Op>,
    /// The operations on doubles in the innermost list of statements, with the names of their results.
    pub doubles: FxHashMap<Computation, String>,
    /// The integers that the driver cannot take for [negations](super::negations).
    pub unnegated: FxHashSet<Value>,
    /// The names that the driver can see may differ from lane to lane.
    varying: FxHashSet<Value>,
    text: String,
    pub depth: u32,
    pub faults: Faults,
    /// What must hold for the flattened statements here to take effect.
    predicate: Option<String>,
    temporaries: u32,
}

impl<'c, 'm, 'a> Code<'c, 'm, 'a> {
    pub fn new(module: &'c mut Module<'m, 'a>) -> Self {
        let (guessing, together, provided, cells, inserts, text, depth, predicate, temporaries) = Default::default();
        let (exact, faults) = (!module.target.fast_math, Faults::Reported);
        Code {
            module,
            exact,
            elementary: false,
            short_groups: Vec::new(),
            guessing,
            together,
            provided,
            cells,
            inserts,
            definitions: FxHashMap::default(),
            doubles: FxHashMap::default(),
            unnegated: FxHashSet::default(),
            varying: FxHashSet::default(),
            text,
            depth,
            faults,
            predicate,
            temporaries,
        }
    }

    /// Adds the function to the module.
    pub fn finish(self, signature: &str) {
        self.module.functions.push(format!("{signature} {{\n{}}}\n", self.text));
    }

    /// Adds a line, indented by the braces that are open.
    pub fn line(&mut self, text: &str) {
        self.depth -= u32::from(text.starts_with('}'));
        self.text.extend(std::iter::repeat_n("  ", self.depth.min(MOST_DEPTH) as usize + 1).chain([text, "\n"]));
        self.depth += u32::from(text.ends_with('{'));
        self.module.too_deep |= self.depth > MOST_DEPTH;
    }

    /// Waits for every lane of the workgroup, and for what they wrote to its memory.
    pub fn barrier(&mut self) {
        self.module.has_barriers = true;
        self.line("workgroupBarrier();");
    }

    /// Waits for every lane of the workgroup, and for what they wrote to buffers.
    pub fn storage_barrier(&mut self) {
        self.module.has_barriers = true;
        self.line("storageBarrier();");
    }

    /// A name that nothing else in the function has.
    pub fn temporary(&mut self, stem: &str) -> String {
        self.temporaries += 1;
        format!("{stem}{}", self.temporaries)
    }

    pub fn inputs(&mut self, inputs: &[(Value, SlotId)]) {
        for (name, slot) in inputs {
            let word = from_word(name.kind(), &self.module.slot(*slot, false));
            self.define(*name, &word, false);
            self.unnegated.insert(*name);
        }
    }

    pub fn varies(&self, name: Value) -> bool {
        self.varying.contains(&name)
    }

    /// Names `computed`, and sees that it seems to vary from lane to lane if it is a bool.
    ///
    /// NVIDIA's compiler makes one instruction of `a & b` and `a | b`. Where it finds that all lanes agree on `a` and
    /// `b`, it moves that instruction to the unit that a warp shares, and loses its second result on the way. For
    /// the same reason, scalar code runs where `lane == varying_zero`, which it cannot tell is one lane.
    pub fn define(&mut self, name: Value, computed: &str, varies: bool) {
        let is_bool = name.kind() == Kind::Bool;
        if is_bool && !varies {
            line!(self, "let {} = by_lane({computed});", value(name));
        } else {
            line!(self, "let {} = {computed};", value(name));
        }
        if varies || is_bool {
            self.varying.insert(name);
        }
    }

    /// Writes the whole of what a thread does for one row, or once.
    pub fn body(&mut self, statements: &[Statement], faults: Faults) {
        let registers = self.open_fault_registers(statements, faults);
        self.statements(statements);
        if faults == Faults::Kept {
            self.report_kept(&registers);
        }
    }

    /// Declares the variables that keep the faults of `statements`.
    pub fn open_fault_registers(&mut self, statements: &[Statement], faults: Faults) -> BTreeSet<FaultRegisterId> {
        let registers = self.fault_registers(statements);
        self.faults = faults;
        for FaultRegisterId(register) in &registers {
            line!(self, "var site{register} = 0i; var row{register} = 0i;");
        }
        registers
    }

    pub fn report_kept(&mut self, registers: &BTreeSet<FaultRegisterId>) {
        for register in registers {
            let report = self.report(*register, &format!("site{}", register.0), &format!("row{}", register.0));
            line!(self, "if (site{} != 0i) {{ {report} }}", register.0);
        }
    }

    pub fn fault_registers(&self, statements: &[Statement]) -> BTreeSet<FaultRegisterId> {
        Effects::of(self.module.flow, statements).fault_registers().collect()
    }

    pub fn statements(&mut self, statements: &[Statement]) {
        let outer = std::mem::take(&mut self.doubles);
        statements.iter().for_each(|statement| deep(|| self.statement(statement)));
        self.doubles = outer;
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(name, op) => {
                let computed = self.provided.get(name).cloned().unwrap_or_else(|| self.operation(op));
                let varies = op.operands().into_iter().any(|operand| self.varies(*operand));
                self.define(*name, &computed, varies);
                if name.kind() == Kind::Integer && self.is_unnegated(op) {
                    self.unnegated.insert(*name);
                }
                if !self.exact {
                    self.definitions.insert(*name, *op);
                }
            }
            Statement::If { condition, then, otherwise, results } if self.depth >= MOST_NESTED_BRANCHES => {
                self.flat_branch(*condition, [then, otherwise], results);
            }
            Statement::Check { holds, site, row, fault_register: register } => {
                self.check(&format!("!{}", value(*holds)), &value(*site), &value(*row), *register);
            }
            _ => {
                for output in statement.outputs() {
                    line!(self, "var {}: {};", value(*output), type_of(output.kind()));
                    if matches!(statement, Statement::If { condition, .. } if self.varies(*condition)) {
                        self.varying.insert(*output);
                    }
                }
                let predicate = self.predicate.take();
                predicate.iter().for_each(|predicate| line!(self, "if ({predicate}) {{"));
                self.effect(statement);
                predicate.iter().for_each(|_| self.line("}"));
                self.predicate = predicate;
            }
        }
    }

    /// Writes a statement that must run only where the program reaches it. Its outputs are variables already.
    fn effect(&mut self, statement: &Statement) {
        match statement {
            Statement::If { condition, then, otherwise, results } => {
                line!(self, "if ({}) {{", value(*condition));
                self.block(then, results);
                if !(otherwise.statements.is_empty() && results.is_empty()) {
                    self.line("} else {");
                    self.block(otherwise, results);
                }
                self.line("}");
            }
            Statement::Loop(repeated) => self.repetition(repeated),
            Statement::Fold(each) => self.fold(each),
            Statement::Collect { fault_register: register, site, row } => self.collect(*register, *site, *row),
            Statement::Write { slot, value: stored } => {
                line!(self, "{} = {};", self.module.slot(*slot, true), to_word(stored.kind(), &value(*stored)));
            }
            Statement::Store { column, position, value: stored } => {
                let (at, length) = (self.temporary("at"), self.module.flow.columns[*column].length);
                line!(self, "let {at} = {} | branch_zero;", unsigned(*position));
                line!(self, "if ({at} < {length}u) {{ {} }}", self.store(*column, &at, &value(*stored)));
            }
            Statement::Insert { table, values, site } => self.insert(*table, values, *site),
            Statement::Let(..) | Statement::Check { .. } => unreachable!("these have no effect of their own"),
            Statement::Pass(_)
            | Statement::Chain(_)
            | Statement::Sort(_)
            | Statement::Scatter(_)
            | Statement::Index(_)
            | Statement::Send(_) => {
                unreachable!("scheduling leaves nothing parallel in a thread")
            }
        }
    }

    /// The statement that stores `stored`, of the column's type, at `position`.
    pub fn store(&mut self, column: ColumnId, position: &str, stored: &str) -> String {
        let word = to_word(self.module.flow.columns[column].kind, stored);
        let (place, buffer) = (self.module.word(column, position, true), self.module.memory.array(column).buffer);
        if self.module.memory.is_atomic(buffer) {
            format!("atomicStore(&{place}, {word});")
        } else {
            format!("{place} = {word};")
        }
    }

    fn block(&mut self, block: &Block, results: &[Value]) {
        self.statements(&block.statements);
        for (result, given) in results.iter().zip(&block.results) {
            line!(self, "{} = {};", value(*result), value(*given));
        }
    }

    /// Runs both arms, which is harmless because operations are total, with their effects under predicates.
    fn flat_branch(&mut self, condition: Value, arms: [&Block; 2], results: &[Value]) {
        let outer = self.predicate.take();
        for (arm, negation) in arms.into_iter().zip(["", "!"]) {
            let predicate = self.temporary("reached");
            line!(self, "let {predicate} = {} & {negation}{};", outer.as_deref().unwrap_or("true"), value(condition));
            self.predicate = Some(predicate);
            self.statements(&arm.statements);
        }
        self.predicate = outer;
        for (position, result) in results.iter().enumerate() {
            let [then, otherwise] = arms.map(|arm| value(arm.results[position]));
            line!(self, "let {} = select({otherwise}, {then}, {});", value(*result), value(condition));
        }
    }

    fn repetition(&mut self, repeated: &Loop) {
        for (result, initial) in repeated.results.iter().zip(&repeated.initial) {
            line!(self, "{} = {};", value(*result), value(*initial));
        }
        let round = self.temporary("round");
        match repeated.rounds {
            Rounds::Counted { counter, from, to } => {
                open_for!(self, "var {round} = {}; {round} < {}; {round}++", value(from), value(to));
                self.define(counter, &round, self.varies(from));
            }
            Rounds::While { .. } => open_for!(self, "var {round} = 1u; ; {round}++"),
        }
        for ((parameter, result), initial) in repeated.parameters.iter().zip(&repeated.results).zip(&repeated.initial) {
            self.define(*parameter, &value(*result), self.varies(*initial));
        }
        self.block(&repeated.body, &repeated.results);
        if let Rounds::While { again } = repeated.rounds {
            let registers = self.fault_registers(&repeated.body.statements);
            let faulted: String = registers.iter().map(|register| format!(" | (site{} != 0i)", register.0)).collect();
            line!(self, "if (!{}{faulted}) {{ break; }}", value(again));
            // After a fault anywhere, a loop may be running on nonsense.
            line!(self, "if (({round} & 1023u) == 0u) {{ if ({}) {{ break; }} }}", self.has_fault(MAIN_FAULT_REGISTER));
        }
        self.line("}");
    }

    pub fn has_fault(&mut self, register: FaultRegisterId) -> String {
        format!("atomicLoad(&{}[{}]) != 0u", self.module.signals(), fault_register_position(register) + 3)
    }

    fn check(&mut self, fails: &str, site: &str, row: &str, register: FaultRegisterId) {
        let (first, reached) = (self.temporary("fails"), self.predicate.clone().unwrap_or("true".into()));
        line!(self, "let {first} = {reached} & {fails} & (site{} == 0i);", register.0);
        line!(self, "site{0} = select(site{0}, {site}, {first}); row{0} = select(row{0}, {row}, {first});", register.0);
        if self.faults == Faults::Reported {
            line!(self, "if ({first}) {{ {} }}", self.report(register, site, row));
        }
    }

    fn report(&mut self, register: FaultRegisterId, site: &str, row: &str) -> String {
        self.module.signals();
        self.module.helpers.insert(Helper::Report);
        self.module.unsynchronised |= register != MAIN_FAULT_REGISTER;
        format!(
            "report({}u, {site}, {row}, {});",
            fault_register_position(register),
            self.module.slot(self.module.flow.steps, false)
        )
    }

    fn collect(&mut self, register: FaultRegisterId, site: Value, row: Value) {
        let (signals, at) = (self.module.signals(), fault_register_position(register));
        line!(self, "{} = bitcast<i32>(atomicExchange(&{signals}[{at}], 0u));", value(site));
        line!(self, "{} = bitcast<i32>(atomicLoad(&{signals}[{}]));", value(row), at + 1);
        line!(self, "atomicStore(&{signals}[{}], 0u); site{} = 0i;", at + 3, register.0);
        self.module.unsynchronised = true;
    }

    fn insert(&mut self, id: TableId, values: &[Value], site: u32) {
        let (table, Inserts { cursor, columns }) = (&self.module.flow.tables[id], &self.inserts[&id]);
        let (cursor, columns) = (cursor.clone(), columns.clone());
        if let Some(columns) = columns {
            line!(self, "if ({cursor} < {}u) {{", table.capacity);
            for (column, stored) in columns.into_iter().zip(values) {
                line!(self, "{}", self.store(column, &cursor, &value(*stored)));
            }
            self.line("}");
            if !table.drop_when_full {
                self.check(
                    &format!("({cursor} == {}u)", table.capacity),
                    &format!("{site}i"),
                    "i32(at)",
                    MAIN_FAULT_REGISTER,
                );
            }
        }
        line!(self, "{cursor} = more({cursor}, 1u);");
    }
}
