//! Replaces the sort behind a `by` with a [`Scatter`], where every step would have to sort again.
//!
//! ```text
//! index by key(p)                                    scatter by key(p)
//! pass t                                 becomes       sum value(p) into totals
//!   s = fold i in starts(t)..starts(t + 1)           pass t
//!     sum value(order(i))                              s = totals[t]
//! ```
//!
//! Rows are then read in their own order, and once. A scatter takes every row, even of a group that nothing asks for,
//! so a fold's checks become one more total: the least site that failed, which is raised where the fold stood.

mod survey;

use rustc_hash::FxHashMap;

use self::survey::{Definitions, Group};
use crate::deep;
use crate::flow::{
    Binary, Each, Effects, Entry, FaultRegisterId, Flow, FoldKind, Index, Kind, Op, Rebuilder, Scatter, Statement,
    Total, Value, free_values, rename, silence, substitute,
};
use crate::settings::{Optimisation, Scatters, Settings};

/// How many statements a scatter may move up past, to join another.
const MOST_PASSED: usize = 256;
const NO_FAULT: Value = Value::integer(i32::MAX);

pub(crate) fn scatter(flow: &mut Flow, settings: &Settings) {
    if settings.scatters == Scatters::None || !settings.allows(Optimisation::Scatter) {
        return;
    }
    let mut step = flow.take(Entry::Step);
    let (chosen, definitions) = survey::choose(flow, &step, settings.scatters);
    if !chosen.is_empty() {
        Rewriter { flow, chosen, definitions, descriptions: FxHashMap::default() }.list(&mut step.statements);
        step = Rebuilder::repeat(flow, &step, 1);
    }
    flow.routines.insert(Entry::Step, step);
}

struct Rewriter<'a> {
    flow: &'a mut Flow,
    /// The description of each index that is to go, by its handle.
    chosen: FxHashMap<Value, usize>,
    definitions: Definitions,
    /// That of each scatter, by its row.
    descriptions: FxHashMap<Value, usize>,
}

/// Scatters that wait for their pass, each with its index's handle.
type Waiting = Vec<(Value, Scatter)>;

impl Rewriter<'_> {
    fn list(&mut self, statements: &mut Vec<Statement>) {
        let mut waiting = Waiting::new();
        for mut statement in std::mem::take(statements) {
            match statement {
                Statement::Index(index) if self.chosen.contains_key(&index.handle) => {
                    waiting.push((index.handle, self.replace_index(index, statements)));
                    continue;
                }
                Statement::Pass(ref mut pass) if !waiting.is_empty() => {
                    self.replace_readers(&mut pass.body, &mut waiting);
                    for (_, mut scatter) in waiting.extract_if(.., |(_, scatter)| !scatter.totals.is_empty()) {
                        scatter.each.origins.clone_from(&pass.origins);
                        self.place(scatter, statements);
                    }
                }
                Statement::If { .. } | Statement::Loop(_) => {
                    statement.children_mut().into_iter().for_each(|inner| deep(|| self.list(inner)));
                }
                _ => {}
            }
            statements.push(statement);
        }
    }

    /// Adds what finds the faults of its keys, and gives a scatter by them that has no totals yet.
    fn replace_index(&mut self, index: Index, statements: &mut Vec<Statement>) -> Scatter {
        let (each, totals) = (index.each.clone(), vec![]);
        let mut copy = [Statement::Scatter(Scatter { each, key: index.key, groups: index.groups, totals })];
        rename(self.flow, &mut copy);
        let [Statement::Scatter(mut scatter)] = copy else { unreachable!("it is the same statement") };
        silence(&mut scatter.each.body);
        self.descriptions.insert(scatter.each.row, self.chosen[&index.handle]);
        let Index { each, site, row, .. } = index;
        let fault_register = Effects::of(self.flow, &each.body).fault_registers().next();
        statements.extend(match fault_register {
            Some(fault_register) => [Statement::Pass(each), Statement::Collect { fault_register, site, row }],
            None => [Statement::alias(site, Value::ZERO), Statement::alias(row, Value::NONE)],
        });
        scatter
    }

    fn replace_readers(&mut self, statements: &mut Vec<Statement>, waiting: &mut Waiting) {
        for mut statement in std::mem::take(statements) {
            let group = Group::of(&statement, &self.definitions);
            let scatter = group.and_then(|group| waiting.iter_mut().find(|(handle, _)| *handle == group.handle));
            match (group.zip(scatter), statement) {
                (Some((group, (_, scatter))), Statement::Fold(each)) => {
                    self.move_fold(each, group, scatter, statements)
                }
                (Some((group, (_, scatter))), Statement::Let(count, _)) => {
                    self.total(FoldKind::Sum, &[Value::integer(1)], &[count], group, scatter, statements);
                }
                (_, other) => {
                    statement = other;
                    statement
                        .children_mut()
                        .into_iter()
                        .for_each(|inner| deep(|| self.replace_readers(inner, waiting)));
                    statements.push(statement);
                }
            }
        }
    }

    fn move_fold(&mut self, mut each: Each, group: Group, scatter: &mut Scatter, out: &mut Vec<Statement>) {
        let mut raised = None;
        let site = self.first_fault(&mut each.body, scatter.each.row, &mut raised);
        scatter.each.body.append(&mut each.body);
        each.folds.iter().for_each(|fold| self.total(fold.kind, &fold.values, &fold.results, group, scatter, out));
        if let Some((fault_register, row)) = raised {
            let least = self.flow.name(Kind::Integer);
            self.total(FoldKind::Min, &[site], &[least], group, scatter, out);
            scatter.totals.last_mut().expect("one was just added").rare = true;
            let holds = self.flow.compute(Op::Binary(Binary::Equal, least, NO_FAULT), out);
            out.push(Statement::Check { holds, site: least, row, fault_register });
        }
    }

    /// Makes a fold's body one for the scatter's `member`, which gives the site of its first fault instead of raising
    /// it.
    fn first_fault(
        &mut self,
        body: &mut Vec<Statement>,
        member: Value,
        raised: &mut Option<(FaultRegisterId, Value)>,
    ) -> Value {
        let mut faults = Vec::new();
        for mut statement in std::mem::take(body) {
            match &mut statement {
                Statement::Let(name, Op::Indexed { .. }) => statement = Statement::alias(*name, member),
                &mut Statement::Check { holds, site, row, fault_register } => {
                    *raised = Some((fault_register, row));
                    faults.push(self.flow.compute(Op::Select(holds, NO_FAULT, site), body));
                    continue;
                }
                Statement::If { then, otherwise, results, .. } => {
                    let sites = [&mut *then, &mut *otherwise]
                        .map(|arm| deep(|| self.first_fault(&mut arm.statements, member, raised)));
                    if sites != [NO_FAULT; 2] {
                        then.results.push(sites[0]);
                        otherwise.results.push(sites[1]);
                        results.push(self.flow.name(Kind::Integer));
                        faults.extend(results.last());
                    }
                }
                _ => {}
            }
            body.push(statement);
        }
        let earlier = |first, next| {
            let none = self.flow.compute(Op::Binary(Binary::Equal, first, NO_FAULT), body);
            self.flow.compute(Op::Select(none, next, first), body)
        };
        faults.into_iter().reduce(earlier).unwrap_or(NO_FAULT)
    }

    /// Has the scatter fold `values`, and names the group's `results` in `out`.
    fn total(
        &mut self,
        kind: FoldKind,
        values: &[Value],
        results: &[Value],
        group: Group,
        scatter: &mut Scatter,
        out: &mut Vec<Statement>,
    ) {
        let mut columns = Vec::new();
        for result in results {
            let column =
                self.flow.add_column("totals by group".into(), result.kind(), scatter.groups, scatter.each.table);
            let total = self.flow.compute(Op::Load(column, group.number), out);
            out.push(Statement::Let(*result, Op::Select(group.condition, total, kind.identity(result.kind()))));
            columns.push(column);
        }
        scatter.totals.push(Total { kind, values: values.to_vec(), columns, rare: false });
    }

    /// Joins the latest scatter by the same key, if nothing since then matters to this one.
    fn place(&mut self, scatter: Scatter, statements: &mut Vec<Statement>) {
        let (description, row, to) = (self.descriptions[&scatter.each.row], scatter.each.row, scatter.each.to);
        let mut whole = [Statement::Scatter(scatter)];
        let (effects, needed) = (Effects::of(self.flow, &whole), free_values(&whole));
        for earlier in statements.iter_mut().rev().take(MOST_PASSED) {
            if let Statement::Scatter(first) = earlier
                && (self.descriptions[&first.each.row], first.each.to) == (description, to)
            {
                substitute(&mut whole, &FxHashMap::from_iter([(row, first.each.row)]));
                let [Statement::Scatter(Scatter { each, totals, .. })] = whole else { unreachable!("as it was") };
                first.each.body.extend(each.body);
                first.each.origins.extend(each.origins);
                return first.totals.extend(totals);
            }
            let gives = earlier.outputs().into_iter().any(|name| needed.contains(name));
            if gives || Effects::of(self.flow, std::slice::from_ref(earlier)).conflict(&effects) {
                break;
            }
        }
        statements.extend(whole);
    }
}
