//! `Flow` as text, for people and for snapshots. `{:#}` adds its columns, its fault sites and its functions.

use std::fmt::{Display, Formatter, Result, Write};

use super::{Block, Each, Flow, Kind, Op, Rounds, Statement, Update, Value};
use crate::deep;

impl Display for Value {
    fn fmt(&self, out: &mut Formatter) -> Result {
        match *self {
            Value::Constant(Kind::Bool, word) => write!(out, "{}", word != 0),
            Value::Constant(Kind::Integer, word) => write!(out, "{}", word as i32),
            Value::Constant(Kind::Float, word) => write!(out, "{:?}", f32::from_bits(word)),
            Value::Constant(Kind::Double, word) => write!(out, "{word:#x}"),
            Value::Name(_, name) => write!(out, "%{name}"),
        }
    }
}

impl Display for Flow {
    fn fmt(&self, out: &mut Formatter) -> Result {
        if out.alternate() {
            self.declarations(out)?;
        }
        for (entry, block) in self.routines.iter().filter(|(_, block)| !block.statements.is_empty()) {
            writeln!(out, "{}:", entry.name())?;
            Printer { flow: self, out, depth: 0 }.block(block)?;
        }
        Ok(())
    }
}

impl Flow {
    fn declarations(&self, out: &mut Formatter) -> Result {
        for column in self.columns.values().filter(|column| column.length > 0) {
            let kind = format!("{:?}", column.kind).to_lowercase();
            writeln!(out, "column {}: {} of {kind}", column.label, column.length)?;
        }
        for (site, number) in self.sites.iter().zip(1..) {
            writeln!(out, "site {number}: {:?}", site.cause)?;
        }
        for function in &self.functions {
            writeln!(
                out,
                "{}",
                format!("function {:?}({}):", function.elementary, list(&function.parameters)).to_lowercase()
            )?;
            Printer { flow: self, out, depth: 0 }.block(&function.body)?;
        }
        Ok(())
    }
}

struct Printer<'a, W> {
    flow: &'a Flow,
    out: &'a mut W,
    depth: usize,
}

fn list<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    values.into_iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
}

impl<W: Write> Printer<'_, W> {
    fn line(&mut self, text: impl Display) -> Result {
        writeln!(self.out, "{:1$}{text}", "", 2 * self.depth.min(40))
    }

    fn inside(&mut self, statements: &[Statement], last: impl IntoIterator<Item = String>) -> Result {
        self.depth += 1;
        statements.iter().try_for_each(|statement| deep(|| self.statement(statement)))?;
        last.into_iter().try_for_each(|text| self.line(text))?;
        self.depth -= 1;
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Result {
        self.inside(&block.statements, (!block.results.is_empty()).then(|| format!("give {}", list(&block.results))))
    }

    fn statement(&mut self, statement: &Statement) -> Result {
        let Flow { slots, columns, tables, .. } = self.flow;
        let outputs = statement.outputs();
        let named = if outputs.is_empty() { String::new() } else { format!("{} = ", list(outputs)) };
        match statement {
            Statement::Let(_, op) => self.line(format!("{named}{}", self.op(op))),
            Statement::Check { holds, site, row, fault_register } => {
                self.line(format!("check {holds} site {site} row {row} register {}", fault_register.0))
            }
            Statement::Collect { fault_register, .. } => self.line(format!("{named}collect {}", fault_register.0)),
            Statement::If { condition, then, otherwise, .. } => {
                self.line(format!("{named}if {condition}"))?;
                self.block(then)?;
                if !(otherwise.statements.is_empty() && otherwise.results.is_empty()) {
                    self.line("else")?;
                }
                self.block(otherwise)
            }
            Statement::Loop(repeated) => {
                let rounds = match repeated.rounds {
                    Rounds::Counted { counter, from, to } => format!("for {counter} in {from}..{to}"),
                    Rounds::While { again } => format!("repeat while {again}"),
                };
                self.line(format!(
                    "{named}{rounds} ({}) from ({})",
                    list(&repeated.parameters),
                    list(&repeated.initial)
                ))?;
                self.block(&repeated.body)
            }
            Statement::Fold(each) => self.each(&format!("{named}fold"), each),
            Statement::Pass(each) => self.each(&format!("{named}pass"), each),
            Statement::Chain(passes) => {
                self.line(format!("{named}chain of {}", passes.len()))?;
                passes.iter().try_for_each(|pass| self.each("stage", pass))
            }
            Statement::Write { slot, value } => self.line(format!("write {} = {value}", slots[*slot].label)),
            Statement::Store { column, position, value } => {
                self.line(format!("store {}[{position}] = {value}", columns[*column].label))
            }
            Statement::Insert { table, values, .. } => {
                self.line(format!("insert {} ({})", tables[*table].name, list(values)))
            }
            Statement::Send(send) => send.values.iter().try_for_each(|(column, value)| {
                self.line(format!("send {}[{}] += {value}", columns[*column].label, send.row))
            }),
            Statement::Sort(sort) => {
                let [keys, order, starts] = [sort.keys, sort.order, sort.starts].map(|column| &columns[column].label);
                self.line(format!("sort {} of {keys} into {order} and {starts}", sort.count))?;
                let carried = sort.carried.iter().flatten();
                self.inside(
                    &[],
                    carried.map(|[from, to]| format!("carry {} to {}", columns[*from].label, columns[*to].label)),
                )
            }
            Statement::Scatter(scatter) => {
                self.each(&format!("scatter by {}", scatter.key), &scatter.each)?;
                let totals = scatter.totals.iter().map(|total| {
                    let into: Vec<_> = total.columns.iter().map(|column| columns[*column].label.as_str()).collect();
                    format!("{:?} {} into ", total.kind, list(&total.values)).to_lowercase() + &into.join(", ")
                });
                self.inside(&[], totals)
            }
            Statement::Index(index) => self.each(&format!("{named}index by {}", index.key), &index.each),
        }
    }

    fn each(&mut self, heading: &str, each: &Each) -> Result {
        let flow = self.flow;
        let table = each.table.map_or(String::new(), |table| format!(" of {}", flow.tables[table].name));
        let through = each.through.map_or(String::new(), |order| format!(" through {}", flow.columns[order].label));
        self.line(format!("{heading} {} in {}..{}{table}{through}", each.row, each.from, each.to))?;
        let stores =
            each.stores.iter().map(|(column, value)| format!("store {} = {value}", flow.columns[*column].label));
        let stores = stores.chain(each.updates.iter().map(|Update { atomic, column, position, value }| {
            format!("{atomic:?} {value} into {}[{position}]", flow.columns[*column].label).to_lowercase()
        }));
        let folds = each.folds.iter().map(|fold| format!("{:?} {}", fold.kind, list(&fold.values)).to_lowercase());
        self.inside(&each.body, stores.chain(folds).chain(each.erase.map(|erased| format!("erase if {erased}"))))
    }

    fn op(&self, op: &Op) -> String {
        let operands = list(op.operands());
        match op {
            Op::Read(slot) => self.flow.slots[*slot].label.clone(),
            Op::Load(column, _) => format!("{}[{operands}]", self.flow.columns[*column].label),
            Op::Unary(op, _) => format!("{op:?}({operands})").to_lowercase(),
            Op::Binary(op, ..) => format!("{op:?}({operands})").to_lowercase(),
            Op::Double { op, word, .. } => format!("double {op:?}({operands})[{word}]").to_lowercase(),
            Op::Call(function, ..) => format!("{function:?}({operands})").to_lowercase(),
            Op::Select(..) => format!("select({operands})"),
            Op::Shift { offset, .. } => format!("shift({operands}, {offset:?})"),
            Op::Coordinate { axis, .. } => format!("coordinate({operands}, {axis})"),
            Op::Cell { .. } => format!("cell({operands})"),
            Op::Indexed { part, .. } => format!("{part:?}({operands})").to_lowercase(),
        }
    }
}
