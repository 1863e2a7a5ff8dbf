//! Ways through statements, and the small analyses and edits that need nothing more.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Each, Flow, Op, Rounds, Statement, Value};
use crate::deep;

/// Writes a method twice: for shared references, and for mutable ones.
macro_rules! shared_and_mutable {
    ($definition:ident) => {
        $definition!(operands, outputs, children, binders_ref,);
        $definition!(operands_mut, outputs_mut, children_mut, binders_mut, mut);
    };
}

macro_rules! parts {
    ($operands:ident, $outputs:ident, $children:ident, $binders:ident, $($mutable:tt)?) => {
        impl Op {
            pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                match self {
                    Op::Read(_) => vec![],
                    Op::Load(_, a) | Op::Unary(_, a) => vec![a],
                    Op::Shift { row, .. } | Op::Coordinate { row, .. } => vec![row],
                    Op::Binary(_, a, b) | Op::Call(_, a, b) => vec![a, b],
                    Op::Double { a: [a, b], b: [c, d], .. } => vec![a, b, c, d],
                    Op::Cell { place, plane, .. } => vec![place, plane],
                    Op::Indexed { handle, position, .. } => vec![handle, position],
                    Op::Select(a, b, c) => vec![a, b, c],
                }
            }
        }

        impl Each {
            /// Its bounds, and what it takes from its body.
            pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                let mut all = vec![&$($mutable)? self.from, &$($mutable)? self.to];
                all.extend(&$($mutable)? self.erase);
                for (_, value) in &$($mutable)? self.stores {
                    all.push(value);
                }
                for update in &$($mutable)? self.updates {
                    all.extend([&$($mutable)? update.position, &$($mutable)? update.value]);
                }
                for fold in &$($mutable)? self.folds {
                    all.extend(&$($mutable)? fold.values);
                }
                all
            }

            pub fn $outputs(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                let mut all = Vec::new();
                for fold in &$($mutable)? self.folds {
                    all.extend(&$($mutable)? fold.results);
                }
                all
            }
        }

        impl Statement {
            /// The values that it uses itself, the results of its blocks among them.
            pub fn $operands(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                let mut all = Vec::new();
                match self {
                    Statement::Let(_, op) => return op.$operands(),
                    Statement::Check { holds, site, row, .. } => all.extend([holds, site, row]),
                    Statement::Collect { .. } => {}
                    Statement::If { condition, then, otherwise, .. } => {
                        all.push(condition);
                        all.extend(&$($mutable)? then.results);
                        all.extend(&$($mutable)? otherwise.results);
                    }
                    Statement::Loop(repeated) => {
                        match &$($mutable)? repeated.rounds {
                            Rounds::Counted { from, to, .. } => all.extend([from, to]),
                            Rounds::While { again } => all.push(again),
                        }
                        all.extend(&$($mutable)? repeated.initial);
                        all.extend(&$($mutable)? repeated.body.results);
                    }
                    Statement::Fold(each) | Statement::Pass(each) => return each.$operands(),
                    Statement::Chain(passes) => {
                        for pass in passes {
                            all.extend(pass.$operands());
                        }
                    }
                    Statement::Write { value, .. } => all.push(value),
                    Statement::Store { position, value, .. } => all.extend([position, value]),
                    Statement::Insert { values, .. } => all.extend(values),
                    Statement::Send(send) => {
                        all.push(&$($mutable)? send.row);
                        all.extend(&$($mutable)? send.base);
                        for (_, value) in &$($mutable)? send.values {
                            all.push(value);
                        }
                    }
                    Statement::Sort(sort) => all.push(&$($mutable)? sort.count),
                    Statement::Scatter(scatter) => {
                        all.extend(scatter.each.$operands());
                        all.push(&$($mutable)? scatter.key);
                        for total in &$($mutable)? scatter.totals {
                            all.extend(&$($mutable)? total.values);
                        }
                    }
                    Statement::Index(index) => {
                        all.extend(index.each.$operands());
                        all.push(&$($mutable)? index.key);
                    }
                }
                all
            }

            /// The names that it gives to the statements after it.
            pub fn $outputs(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                let mut all = Vec::new();
                match self {
                    Statement::Let(name, _) => all.push(name),
                    Statement::Collect { site, row, .. } => all.extend([site, row]),
                    Statement::If { results, .. } => all.extend(results),
                    Statement::Loop(repeated) => all.extend(&$($mutable)? repeated.results),
                    Statement::Fold(each) | Statement::Pass(each) => return each.$outputs(),
                    Statement::Chain(passes) => {
                        for pass in passes {
                            all.extend(pass.$outputs());
                        }
                    }
                    Statement::Index(index) => {
                        all.extend([&$($mutable)? index.handle, &$($mutable)? index.site, &$($mutable)? index.row]);
                    }
                    Statement::Check { .. }
                    | Statement::Write { .. }
                    | Statement::Store { .. }
                    | Statement::Insert { .. }
                    | Statement::Send(_)
                    | Statement::Sort(_)
                    | Statement::Scatter(_) => {}
                }
                all
            }

            pub(super) fn $binders(&$($mutable)? self) -> Vec<&$($mutable)? Value> {
                let mut all = Vec::new();
                match self {
                    Statement::Loop(repeated) => {
                        all.extend(&$($mutable)? repeated.parameters);
                        if let Rounds::Counted { counter, .. } = &$($mutable)? repeated.rounds {
                            all.push(counter);
                        }
                    }
                    Statement::Fold(each) | Statement::Pass(each) => all.push(&$($mutable)? each.row),
                    Statement::Chain(passes) => {
                        for pass in passes {
                            all.push(&$($mutable)? pass.row);
                        }
                    }
                    Statement::Index(index) => all.push(&$($mutable)? index.each.row),
                    Statement::Scatter(scatter) => all.push(&$($mutable)? scatter.each.row),
                    Statement::Let(..)
                    | Statement::Check { .. }
                    | Statement::Collect { .. }
                    | Statement::If { .. }
                    | Statement::Write { .. }
                    | Statement::Store { .. }
                    | Statement::Insert { .. }
                    | Statement::Send(_)
                    | Statement::Sort(_) => {}
                }
                all
            }

            /// The lists of statements directly inside it.
            pub fn $children(&$($mutable)? self) -> Vec<&$($mutable)? Vec<Statement>> {
                let mut all = Vec::new();
                match self {
                    Statement::If { then, otherwise, .. } => {
                        all.extend([&$($mutable)? then.statements, &$($mutable)? otherwise.statements]);
                    }
                    Statement::Loop(repeated) => all.push(&$($mutable)? repeated.body.statements),
                    Statement::Fold(each) | Statement::Pass(each) => all.push(&$($mutable)? each.body),
                    Statement::Chain(passes) => {
                        for pass in passes {
                            all.push(&$($mutable)? pass.body);
                        }
                    }
                    Statement::Index(index) => all.push(&$($mutable)? index.each.body),
                    Statement::Scatter(scatter) => all.push(&$($mutable)? scatter.each.body),
                    Statement::Let(..)
                    | Statement::Check { .. }
                    | Statement::Collect { .. }
                    | Statement::Write { .. }
                    | Statement::Store { .. }
                    | Statement::Insert { .. }
                    | Statement::Send(_)
                    | Statement::Sort(_) => {}
                }
                all
            }
        }
    };
}
shared_and_mutable!(parts);

impl Statement {
    /// The names that it gives to the statements inside it.
    pub fn binders(&self) -> Vec<Value> {
        self.binders_ref().into_iter().copied().collect()
    }

    /// Whether `test` holds of it or of any statement inside it.
    pub fn contains(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        test(self) || deep(|| self.children().into_iter().flatten().any(|inner| inner.contains(test)))
    }

    /// Whether it is, or holds, work that many threads share.
    pub fn is_parallel(&self) -> bool {
        self.contains(&|inner| {
            matches!(inner, Statement::Pass(_) | Statement::Chain(_) | Statement::Sort(_) | Statement::Scatter(_))
        })
    }
}

impl Each {
    /// Whether a fold could be a pass: it starts at 0, and there is a useful bound on its rows.
    pub fn can_be_shared(&self) -> bool {
        self.table.is_some() || (self.from == Value::ZERO && self.most <= 1 << 24)
    }

    /// Whether it inserts or erases.
    pub fn resizes(&self) -> bool {
        self.erase.is_some() || self.holds(|inner| matches!(inner, Statement::Insert { .. }))
    }

    /// Whether every column that it stores is one of its table's own.
    pub fn stores_only_state(&self, flow: &Flow) -> bool {
        let own = self.table.map_or(&[][..], |table| &flow.tables[table].columns);
        self.stores.iter().all(|(column, _)| own.contains(column))
    }

    /// Whether `test` holds of any statement in its body.
    pub fn holds(&self, test: impl Fn(&Statement) -> bool) -> bool {
        self.body.iter().any(|statement| statement.contains(&test))
    }
}

/// Calls `action` on every statement, outer ones first.
pub fn visit<'a>(statements: &'a [Statement], action: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        action(statement);
        for child in statement.children() {
            deep(|| visit(child, action));
        }
    }
}

pub fn visit_mut(statements: &mut [Statement], action: &mut impl FnMut(&mut Statement)) {
    for statement in statements {
        action(statement);
        for child in statement.children_mut() {
            deep(|| visit_mut(child, action));
        }
    }
}

/// The number of statements, at any depth.
pub fn size(statements: &[Statement]) -> usize {
    let mut count = 0;
    visit(statements, &mut |_| count += 1);
    count
}

/// The operation behind each name that a `Let` gives, at any depth.
pub fn definitions(statements: &[Statement]) -> FxHashMap<Value, Op> {
    let mut found = FxHashMap::default();
    visit(statements, &mut |statement| {
        if let Statement::Let(name, op) = statement {
            found.insert(*name, *op);
        }
    });
    found
}

/// The names that `statements` use but do not give, in the order of their first use.
pub fn free_values(statements: &[Statement]) -> Vec<Value> {
    let mut known = FxHashSet::default();
    visit(statements, &mut |statement| {
        known.extend(statement.outputs().into_iter().copied().chain(statement.binders()));
    });
    let mut free = Vec::new();
    visit(statements, &mut |statement| {
        let operands = statement.operands().into_iter().copied();
        free.extend(operands.filter(|value| value.constant().is_none() && known.insert(*value)));
    });
    free
}

/// Replaces every use of the names in `replacements`.
pub fn substitute(statements: &mut [Statement], replacements: &FxHashMap<Value, Value>) {
    visit_mut(statements, &mut |statement| {
        for operand in statement.operands_mut() {
            *operand = replacements.get(operand).copied().unwrap_or(*operand);
        }
    });
}

/// Removes the statements that are `unwanted`, at any depth.
pub fn remove(statements: &mut Vec<Statement>, unwanted: &impl Fn(&Statement) -> bool) {
    statements.retain(|statement| !unwanted(statement));
    statements.iter_mut().flat_map(Statement::children_mut).for_each(|inner| deep(|| remove(inner, unwanted)));
}
