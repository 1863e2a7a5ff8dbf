//! Liveness, and dropping the statements that nothing live depends on. Code that is run again cannot fault, so none is
//! kept for that.

use super::effects::{Effects, resizing, root_of, rows_and_key, writes};
use super::storage::type_of;
use super::{Variable, Variables};
use crate::deep;
use crate::program::{ExpressionId, PlaceRoot, Rows, Statement, StatementKind, TableId, Writer, walk};

impl Effects {
    /// As much of a block as `live` needs after it. That is left as what is live before it.
    pub fn prune(&mut self, out: &mut Writer, block: &[Statement], live: &mut Variables) -> Vec<Statement> {
        Pruner::new(self, out, false).block(block, live)
    }

    /// What a block may read before it has overwritten it.
    pub fn inputs(&mut self, out: &mut Writer, block: &[Statement]) -> Variables {
        let mut live = Variables::new();
        Pruner::new(self, out, true).block(block, &mut live);
        live
    }
}

struct Pruner<'a, 'p> {
    effects: &'a mut Effects,
    out: &'a mut Writer<'p>,
    keeps_all: bool,
    /// What the statements that have been kept assign, which must therefore be declared.
    assigned: Variables,
    rows: Option<RowLoop>,
    /// What is live where `break` and `continue` lead.
    landings: [Variables; 2],
}

struct RowLoop {
    table: Option<TableId>,
    live_after: Variables,
    /// What it reads as it was before the loop.
    read: Variables,
}

impl<'a, 'p> Pruner<'a, 'p> {
    fn new(effects: &'a mut Effects, out: &'a mut Writer<'p>, keeps_all: bool) -> Self {
        Self { effects, out, keeps_all, assigned: Variables::new(), rows: None, landings: Default::default() }
    }

    fn block(&mut self, block: &[Statement], live: &mut Variables) -> Vec<Statement> {
        let kept = |statement: &Statement| {
            deep(|| self.statement(statement, live)).map(|kind| Statement { kind, span: statement.span })
        };
        let mut statements: Vec<_> = block.iter().rev().filter_map(kept).collect();
        statements.reverse();
        statements
    }

    fn statement(&mut self, statement: &Statement, live: &mut Variables) -> Option<StatementKind> {
        match statement.kind {
            StatementKind::If { ref branches, ref otherwise } => return self.branch(branches, otherwise, live),
            StatementKind::Declare { local, .. } => {
                let is_assigned = self.assigned.remove(&Variable::Local(local));
                if !live.remove(&Variable::Local(local)) && !self.keeps_all {
                    let ty = self.out.locals[local].ty;
                    return is_assigned.then(|| StatementKind::Declare { local, value: self.out.zero(ty) });
                }
            }
            StatementKind::Column(column) => {
                let variable = Variable::Column(column);
                (self.assigned.remove(&variable) | live.remove(&variable)).then_some(())?;
                live.insert(Variable::Rows(self.out.program.columns[column].table));
            }
            StatementKind::Break => live.clone_from(&self.landings[0]),
            StatementKind::Continue => live.clone_from(&self.landings[1]),
            _ if !self.keeps_all && !self.matters(statement, live) => return None,
            StatementKind::Loop { condition, ref body, ref next } => {
                return Some(self.repeat(condition, [body, next], live));
            }
            StatementKind::Rows { over, row, ref body } => {
                let body = self.row_loop(over, body, live);
                return Some(StatementKind::Rows { over, row, body });
            }
            StatementKind::Assign { ref place, operator, .. } => {
                let (root, program) = (root_of(place), &self.out.program);
                let is_whole = program.width(place.ty) == program.width(type_of(self.out, root));
                self.assigned.insert(root);
                match place.root {
                    PlaceRoot::Field { .. } => self.read_before(Variables::from([root]), live),
                    _ if is_whole && operator.is_none() => _ = live.remove(&root),
                    _ => _ = live.insert(root),
                }
            }
            StatementKind::Insert { table, .. } => {
                self.read_before(rows_and_key(self.out.program, table).collect(), live);
            }
            StatementKind::Erase { table, .. } => _ = live.insert(Variable::Rows(table)),
            StatementKind::Assert { .. } | StatementKind::Evaluate(_) | StatementKind::EraseOwn => {}
            StatementKind::Return(_) | StatementKind::Call(_) | StatementKind::Step => {
                unreachable!("every call has been written out")
            }
        }
        self.read(walk::roots(statement), live);
        Some(statement.kind.clone())
    }

    /// Whether it changes anything that is live, or holds an `assert` that must be made.
    fn matters(&self, statement: &Statement, live: &Variables) -> bool {
        let (block, rows) = (std::slice::from_ref(statement), self.rows.as_ref());
        let inner = walk::statements(block);
        let is_demand = |it: &&Statement| {
            matches!(it.kind, StatementKind::Assert { .. }) && self.effects.demands.contains(&it.span)
        };
        let mut written = writes(self.out, block);
        let erases = inner.iter().any(|it| matches!(it.kind, StatementKind::EraseOwn));
        if let Some(table) = rows.and_then(|rows| rows.table).filter(|_| erases) {
            written.extend(resizing(self.out, table, true));
        }
        // What is sent, inserted or erased counts when the row loop ends, whatever the row assigns before that.
        let waits = |it: &&Statement| it.kind.sends() || matches!(it.kind, StatementKind::Insert { .. });
        let later = rows.filter(|_| erases || inner.iter().any(waits)).map(|rows| &rows.live_after);
        !written.is_disjoint(live) || later.is_some_and(|it| !written.is_disjoint(it)) || inner.iter().any(is_demand)
    }

    fn read(&mut self, roots: Vec<ExpressionId>, live: &mut Variables) {
        let (own, others) = self.effects.reads_by_route(self.out.program, roots);
        live.extend(own);
        self.read_before(others, live);
    }

    fn read_before(&mut self, variables: Variables, live: &mut Variables) {
        self.rows.as_mut().map_or(live, |rows| &mut rows.read).extend(variables);
    }

    fn branch(
        &mut self,
        branches: &[(ExpressionId, Vec<Statement>)],
        otherwise: &[Statement],
        live: &mut Variables,
    ) -> Option<StatementKind> {
        let after = live.clone();
        let (otherwise, mut kept) = (self.block(otherwise, live), Vec::new());
        for (condition, body) in branches.iter().rev() {
            let mut before = after.clone();
            let body = self.block(body, &mut before);
            if self.keeps_all || !(body.is_empty() && kept.is_empty() && otherwise.is_empty()) {
                live.extend(before);
                self.read(vec![*condition], live);
                kept.push((*condition, body));
            }
        }
        kept.reverse();
        (!kept.is_empty() || !otherwise.is_empty()).then_some(StatementKind::If { branches: kept, otherwise })
    }

    fn repeat(
        &mut self,
        condition: ExpressionId,
        [body, next]: [&[Statement]; 2],
        live: &mut Variables,
    ) -> StatementKind {
        let outer = std::mem::replace(&mut self.landings, [live.clone(), Variables::new()]);
        self.read(vec![condition], live);
        loop {
            let mut before = live.clone();
            let next = self.block(next, &mut before);
            self.landings[1].clone_from(&before);
            let body = self.block(body, &mut before);
            if before.is_subset(live) {
                self.landings = outer;
                return StatementKind::Loop { condition, body, next };
            }
            live.extend(before);
        }
    }

    fn row_loop(&mut self, over: Rows, body: &[Statement], live: &mut Variables) -> Vec<Statement> {
        let table = if let Rows::Table(table) = over { Some(table) } else { None };
        self.rows = Some(RowLoop { table, live_after: live.clone(), read: Variables::new() });
        let outer = std::mem::replace(&mut self.landings, [Variables::new(), live.clone()]);
        let body = self.block(body, live);
        self.landings = outer;
        live.extend(self.rows.take().into_iter().flat_map(|rows| rows.read));
        match over {
            Rows::Table(table) => _ = live.insert(Variable::Rows(table)),
            Rows::Range(count) => self.read(vec![count], live),
        }
        body
    }
}
