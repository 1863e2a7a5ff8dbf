//! Goes back through one statement.
//!
//! The adjoints of what it writes are its *seeds*. The sum of each new value times its seed is one number, whose
//! derivative by what the statement reads is what the adjoints of that gain.

use super::effects::root_of;
use super::storage::type_of;
use super::{Code, Reverser, Variable, Variables};
use crate::arena::Arena;
use crate::derive::{Adjoints, accumulate};
use crate::program::{
    Binary, BuiltIn, Call, ExpressionId, ExpressionKind, Function, Local, Place, PlaceRoot, Precision, Rows, Statement,
    StatementKind, Type, Writer,
};

/// The adjoints of some variables where code can reach them, which is on their own tables.
#[derive(Default)]
pub(super) struct Reached {
    pub adjoints: Vec<(Variable, Variable)>,
    pub before: Vec<Statement>,
    pub after: Vec<Statement>,
}

impl Reverser<'_> {
    pub(super) fn statement(&mut self, statement: &Statement, useful: &mut Variables) -> Code {
        self.out.span = statement.span;
        let (slice, before) = self.slice(statement, useful);
        let code = match slice.map(|slice| slice.kind) {
            Some(StatementKind::Declare { local, value }) => {
                let seed = self.adjoint(Variable::Local(local));
                let seed = self.value(seed, None);
                let y = weighted(&mut self.out, value, seed);
                self.differentiate(y, useful, &before, &Variables::new())?
            }
            Some(StatementKind::Assign { place, operator, value }) => {
                self.assignment(&place, operator, value, useful, &before)?
            }
            Some(StatementKind::Rows { over, row, body }) => {
                self.row_loop(statement, (over, row, body), useful, &before)?
            }
            Some(kind @ (StatementKind::Insert { .. } | StatementKind::Erase { .. })) => {
                let once = Rows::Range(self.out.integer(1));
                let row = self.out.locals.push(Local { name: "once".to_owned(), ty: Type::Integer });
                self.row_loop(statement, (once, row, vec![self.out.statement(kind)]), useful, &before)?
            }
            _ => Vec::new(),
        };
        *useful = before;
        Ok(code)
    }

    /// An assignment outside row loops.
    fn assignment(
        &mut self,
        place: &Place,
        operator: Option<Binary>,
        mut value: ExpressionId,
        useful: &mut Variables,
        before: &Variables,
    ) -> Code {
        let (variable, mut code) = (root_of(place), Vec::new());
        if let Some(operator) = operator {
            let old = self.out.read(place, type_of(&self.out, variable));
            value = self.out.binary(old, operator, value);
        }
        let adjoint = self.adjoint(variable);
        let root = match (adjoint, place.root) {
            (Variable::Column(column), PlaceRoot::Field { relation, .. }) => {
                PlaceRoot::Field { relation: self.row_beside(relation, self.out.program.columns[column].table), column }
            }
            _ => uniform_root(adjoint),
        };
        let place = Place { root, ..place.clone() };
        let seed = self.out.read(&place, type_of(&self.out, adjoint));
        let seed = self.out.declare("seed", seed, &mut code);
        let (seed, zero) = (self.out.local(seed), self.out.zero(place.ty));
        code.push(self.out.statement(StatementKind::Assign { place, operator: None, value: zero }));
        let y = weighted(&mut self.out, value, seed);
        code.extend(self.differentiate(y, useful, before, &Variables::new())?);
        Ok(code)
    }

    /// Adds the derivatives of `y` to the adjoints of `before`. Those that are not `useful` start from 0, and `y` may read
    /// those of `seeded`.
    pub(super) fn differentiate(
        &mut self,
        y: Option<ExpressionId>,
        useful: &Variables,
        before: &Variables,
        seeded: &Variables,
    ) -> Code {
        let read = &self.effects.reads(self.out.program, y) & before;
        let mut code = self.widen(&mut (useful | &read), before);
        let Reached { adjoints, before, after } = self.reach(&read, useful, seeded);
        let mut given = Adjoints::default();
        for pair in adjoints {
            match pair {
                (Variable::Column(column), Variable::Column(adjoint)) => _ = given.columns.insert(column, adjoint),
                (Variable::Global(global), adjoint) => _ = given.globals.insert(global, uniform_root(adjoint)),
                (Variable::Local(local), adjoint) => _ = given.locals.insert(local, uniform_root(adjoint)),
                _ => unreachable!("an adjoint is of its variable's kind"),
            }
        }
        code.extend(before);
        if let Some(y) = y.filter(|_| !read.is_empty()) {
            code.extend(accumulate(self.out.program, self.out.locals, y, &given)?);
        }
        code.extend(after);
        Ok(code)
    }

    /// The adjoints of `variables`, of which those that are not `useful` are cleared. One that is in a twin table, or is of
    /// `seeded`, is left as it is until the end, and a scratch column stands in for it.
    pub(super) fn reach(&mut self, variables: &Variables, useful: &Variables, seeded: &Variables) -> Reached {
        let mut reached = Reached::default();
        for &variable in variables {
            let adjoint = self.adjoint(variable);
            let mut near = adjoint;
            if seeded.contains(&variable) || self.is_in_twin(adjoint) {
                near = self.temporary("next adjoint", variable);
                reached.before.push(self.declaration(near));
                reached.after.push(self.transfer(near, adjoint));
            }
            if !useful.contains(&variable) {
                reached.before.push(self.clear(near));
            } else if near != adjoint {
                reached.before.push(self.transfer(adjoint, near));
            }
            reached.adjoints.push((variable, near));
        }
        reached
    }
}

pub(super) fn uniform_root(variable: Variable) -> PlaceRoot {
    match variable {
        Variable::Local(local) => PlaceRoot::Local(local),
        Variable::Global(global) => PlaceRoot::Global(global),
        Variable::Column(_) | Variable::Rows(_) => unreachable!("this holds one value"),
    }
}

/// The sum of each float in `value` times its `seed`, if it holds any. That is a double if any of them is.
pub(super) fn weighted(out: &mut Writer, value: ExpressionId, seed: ExpressionId) -> Option<ExpressionId> {
    let (ty, span) = (out.type_of(value), out.span);
    let leaves = out.program.leaves(ty);
    let mut locals = Arena::default();
    let parameters = [value, seed].map(|it| locals.push(Local { name: "factor".to_owned(), ty: out.type_of(it) }));
    let mut kernel = Writer { program: out.program, locals: &mut locals, span };
    let mut total = None;
    for leaf in leaves.into_iter().filter(|leaf| leaf.ty.precision().is_some()) {
        let [value, seed] = parameters.map(|parameter| {
            let whole = kernel.local(parameter);
            kernel.part(whole, leaf.offset, leaf.ty)
        });
        let term = kernel.binary(value, Binary::Multiply, seed);
        total = Some(total.map_or(term, |total| plus(&mut kernel, total, term)));
    }
    let (ty, body) = (kernel.type_of(total?), vec![kernel.statement(StatementKind::Return(total))]);
    let name = "weighted".to_owned();
    let function = out.program.functions.push(Function {
        name,
        parameters: 2,
        locals,
        result: Some(ty),
        body,
        derivative: None,
        span,
    });
    let call = Call { function, arguments: vec![value, seed], wholes: Vec::new(), places: Vec::new() };
    Some(out.push(ExpressionKind::Call(call), ty))
}

/// The sum of two numbers, which is a double if either is.
pub(super) fn plus(out: &mut Writer, left: ExpressionId, right: ExpressionId) -> ExpressionId {
    let wide = [left, right].map(|it| out.type_of(it)).into_iter().find(|it| it.precision() == Some(Precision::Double));
    let [left, right] = [left, right].map(|it| match wide {
        Some(ty) if out.type_of(it).precision() == Some(Precision::Float) => {
            out.push(ExpressionKind::BuiltIn(BuiltIn::ToDouble, vec![it]), ty)
        }
        _ => it,
    });
    out.binary(left, Binary::Add, right)
}
