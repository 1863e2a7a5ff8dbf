//! Goes back through a row loop, by making a kernel of its body:
//!
//! ```text
//! for (p in bodies) {                     float row(p) {
//!   p.x += p.v * dt;                        x = p.x;  x += p.v * dt;
//!   p.cell.mass += weight(p.x);             total += weight(x) * p.cell.seed_of_mass;
//! }                                         return total + x * p.seed_of_x;  }
//! ```
//!
//! The sum of that over the rows is the number to differentiate.

use std::collections::{BTreeMap, BTreeSet};

use super::effects::root_of;
use super::resizes::Arrivals;
use super::statements::{plus, weighted};
use super::storage::type_of;
use super::{Code, Reverser, Variable, Variables};
use crate::arena::Arena;
use crate::deep;
use crate::program::{
    Among, Call, ColumnId, ExpressionId, ExpressionKind, Fold, FoldKind, Function, LocalId, Place, PlaceRoot, Renaming,
    Rows, Statement, StatementKind, TableId, Type, Writer, walk,
};

/// A row loop's body on its way to being a kernel.
struct Body {
    row: LocalId,
    total: LocalId,
    /// The local that stands for each field of the loop's own row.
    own: BTreeMap<ColumnId, LocalId>,
    /// For each useful column that is assigned or sent to.
    seeds: BTreeMap<ColumnId, ColumnId>,
    sent: BTreeSet<ColumnId>,
    /// With the position of the next row that this one inserts.
    arrivals: BTreeMap<TableId, (Arrivals, LocalId)>,
}

impl Reverser<'_> {
    /// `whole` is the statement, of which the rest is the useful part.
    pub(super) fn row_loop(
        &mut self,
        whole: &Statement,
        (over, row, body): (Rows, LocalId, Vec<Statement>),
        useful: &Variables,
        before: &Variables,
    ) -> Code {
        let mut code = Vec::new();
        let arrivals = self.unshuffle(whole, useful, &mut code);
        let [mut assigned, mut sent] = [Variables::new(), Variables::new()];
        for statement in walk::statements(&body) {
            match &statement.kind {
                StatementKind::Assign { place, .. } if statement.kind.sends() => sent.insert(root_of(place)),
                StatementKind::Assign { place, .. } => assigned.insert(root_of(place)),
                _ => false,
            };
        }
        let seeded = &(&assigned | &sent) & useful;
        let seeds = self.reach(&seeded, useful, &Variables::new());
        code.extend(seeds.before);
        let seeds = seeds.adjoints.into_iter().filter_map(|pair| match pair {
            (Variable::Column(column), Variable::Column(seed)) => Some((column, seed)),
            _ => None,
        });
        let y = self.sum_over_rows((over, row, body), seeds.collect(), arrivals, before);
        code.extend(self.differentiate(y, &(useful - &assigned), before, &seeded)?);
        Ok(code)
    }

    fn sum_over_rows(
        &mut self,
        (over, row, statements): (Rows, LocalId, Vec<Statement>),
        seeds: BTreeMap<ColumnId, ColumnId>,
        arrivals: BTreeMap<TableId, Arrivals>,
        before: &Variables,
    ) -> Option<ExpressionId> {
        let inserted = arrivals.keys().map(|&table| Type::Struct(self.out.program.tables[table].row));
        let types = seeds.values().map(|&seed| self.out.program.columns[seed].ty).chain(inserted);
        let leaves = types.flat_map(|ty| self.out.program.leaves(ty)).filter(|leaf| leaf.ty.precision().is_some());
        let ty = leaves.max_by_key(|leaf| leaf.width)?.ty;

        let (mut statements, mut opening) = (self.out.copy_block(statements, &mut Renaming::default()), Vec::new());
        let zero = self.out.zero(ty);
        let total = self.out.declare("total", zero, &mut opening);
        let own = self.own_locals(row, &statements, before, &mut opening);
        let arrivals = arrivals.into_iter().map(|(table, arrivals)| {
            let next = self.first_inserted(&arrivals, row, &mut opening);
            (table, (arrivals, next))
        });
        let sent = walk::statements(&statements).into_iter().filter_map(|statement| match statement.kind {
            StatementKind::Assign { place: Place { root: PlaceRoot::Field { column, .. }, .. }, .. } => Some(column),
            _ => None,
        });
        let body = Body { row, total, own, seeds, sent: sent.collect(), arrivals: arrivals.collect() };
        statements.push(self.out.statement(StatementKind::Continue));
        self.rewrite(&mut statements, &body, true);
        let value = Some(self.call_as_kernel([opening, statements].concat(), row, ty));
        let fold = Fold { kind: FoldKind::Sum, over, row, value, among: Among::All, condition: None };
        Some(self.out.push(ExpressionKind::Fold(fold.into()), ty))
    }

    /// Gives each field of the loop's own row a local, which its reads are changed to.
    fn own_locals(
        &mut self,
        row: LocalId,
        statements: &[Statement],
        before: &Variables,
        opening: &mut Vec<Statement>,
    ) -> BTreeMap<ColumnId, LocalId> {
        let (statements, mut own) = (walk::statements(statements), BTreeMap::new());
        let mut local_for = |this: &mut Self, column| {
            *own.entry(column).or_insert_with(|| {
                let (variable, row) = (Variable::Column(column), this.out.local(row));
                let is_overwritten = this.varied.contains(&variable) && !before.contains(&variable);
                let ty = type_of(&this.out, variable);
                let first = if is_overwritten { this.out.zero(ty) } else { this.out.field(row, column) };
                this.out.declare("own", first, opening)
            })
        };
        for id in walk::subexpressions(self.out.program, statements.iter().copied().flat_map(walk::roots)) {
            if let ExpressionKind::Own { column } = self.out.program.expressions[id].kind {
                self.out.program.expressions[id].kind = ExpressionKind::Local(local_for(self, column));
            }
        }
        for statement in statements {
            if let StatementKind::Assign { place: Place { root: PlaceRoot::Own { column }, .. }, .. } = statement.kind {
                local_for(self, column);
            }
        }
        own
    }

    fn rewrite(&mut self, block: &mut [Statement], body: &Body, is_outside_loops: bool) {
        for statement in block {
            let mut code = Vec::new();
            match &mut statement.kind {
                StatementKind::Assign { place: Place { root, .. }, .. } if let PlaceRoot::Own { column } = *root => {
                    *root = PlaceRoot::Local(body.own[&column]);
                    continue;
                }
                StatementKind::Assign { place: Place { root, .. }, .. }
                    if let PlaceRoot::Field { relation, column } = *root =>
                {
                    let zero = self.out.zero(self.out.program.columns[column].ty);
                    let sent = self.out.declare("sent", zero, &mut code);
                    *root = PlaceRoot::Local(sent);
                    code.push(statement.clone());
                    let sent = self.out.local(sent);
                    let seed = body.seeds.get(&column).map(|&seed| self.out.field(relation, seed));
                    code.extend(seed.and_then(|seed| self.add_term(body.total, sent, seed)));
                }
                StatementKind::Insert { table, row } => {
                    if let Some((arrivals, next)) = body.arrivals.get(table) {
                        let (arrived, seed) = self.inserted_seed(*table, arrivals, body.row, *next);
                        let term = Vec::from_iter(self.add_term(body.total, *row, seed));
                        code.extend([self.out.when(arrived, term), self.out.increment(*next, 1)]);
                    }
                }
                StatementKind::Continue if is_outside_loops => {
                    for (column, &seed) in body.seeds.iter().filter(|(column, _)| !body.sent.contains(column)) {
                        let [own, row] = [body.own[column], body.row].map(|local| self.out.local(local));
                        let seed = self.out.field(row, seed);
                        code.extend(self.add_term(body.total, own, seed));
                    }
                    let total = self.out.local(body.total);
                    code.push(self.out.statement(StatementKind::Return(Some(total))));
                }
                StatementKind::Erase { .. } | StatementKind::EraseOwn => {}
                kind => {
                    let is_outside_loops = is_outside_loops && !matches!(kind, StatementKind::Loop { .. });
                    kind.blocks_mut()
                        .into_iter()
                        .for_each(|inner| deep(|| self.rewrite(inner, body, is_outside_loops)));
                    continue;
                }
            }
            *statement = self.out.block(code);
        }
    }

    fn add_term(&mut self, total: LocalId, value: ExpressionId, seed: ExpressionId) -> Option<Statement> {
        let (term, so_far) = (weighted(&mut self.out, value, seed)?, self.out.local(total));
        let sum = plus(&mut self.out, so_far, term);
        Some(self.out.assign(PlaceRoot::Local(total), sum))
    }

    /// A call of a new kernel with this body, which is given the row and the procedure's locals.
    fn call_as_kernel(&mut self, body: Vec<Statement>, row: LocalId, ty: Type) -> ExpressionId {
        let read = &self.effects.block_reads(self.out.program, &body) & &self.scope;
        let locals = read.into_iter().filter_map(|it| if let Variable::Local(local) = it { Some(local) } else { None });
        let (given, span, mut locals) = (Vec::from_iter(locals.chain([row])), self.out.span, Arena::default());
        let mut kernel = Writer { program: self.out.program, locals: &mut locals, span };
        let mut renaming = Renaming::of(self.out.locals);
        given.iter().for_each(|&local| _ = kernel.renamed(local, &mut renaming));
        let mut body = kernel.copy_block(body, &mut renaming);
        // A kernel's last statement is a `return`, and not a block that holds one.
        let ending = body.pop().into_iter().flat_map(|mut last| std::mem::take(last.kind.blocks_mut().remove(0)));
        body.extend(ending);
        let (name, parameters) = ("row".to_owned(), given.len() as u32);
        let function = Function { name, parameters, locals, result: Some(ty), body, derivative: None, span };
        let function = self.out.program.functions.push(function);
        let arguments = given.into_iter().map(|local| self.out.local(local)).collect();
        self.out.push(ExpressionKind::Call(Call { function, arguments, wholes: Vec::new(), places: Vec::new() }), ty)
    }
}
