//! A fold taken out of its pass, with the code of the row that leads up to it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, Each, Flow, Statement, Value, Writer, free_values, remove, remove_dead, rename, substitute, visit};

/// What another pass needs in order to run a fold for any row of the pass that holds it.
#[derive(Clone)]
pub(crate) struct Slice {
    /// The row of that pass.
    pub row: Value,
    /// Names the fold's bounds and all else that it takes from the row. If the row does not reach it, it has no rows.
    pub prelude: Vec<Statement>,
    pub fold: Each,
}

impl Slice {
    /// The slice for the fold of `pass` whose row is `inner`, which nothing but branches may enclose.
    pub fn of(flow: &mut Flow, pass: &Each, inner: Value) -> Slice {
        let (mut fold, mut given) = (None, FxHashSet::<Value>::default());
        visit(&pass.body, &mut |statement| match statement {
            Statement::Fold(each) if each.row == inner => fold = Some(statement.clone()),
            _ => given.extend(statement.outputs()),
        });
        let Some(Statement::Fold(mut fold)) = fold else { unreachable!("the pass holds the fold") };
        // The fold's bound is replaced on its own, since a row that does not reach it gives 0 for that.
        let to = std::mem::replace(&mut fold.to, Value::ZERO);
        let mut whole = [Statement::Fold(fold)];
        let mut taken = free_values(&whole);
        taken.retain(|value| given.contains(value));
        let mut prelude = leading_to(flow, &pass.body, inner, &[&taken[..], &[to]].concat()).unwrap_or_default();
        remove(&mut prelude.statements, &|statement| matches!(statement, Statement::Insert { .. }));
        remove_dead(&mut prelude);
        substitute(&mut whole, &taken.into_iter().zip(prelude.results.iter().copied()).collect());
        let ([Statement::Fold(fold)], Some(&to)) = (whole, prelude.results.last()) else { unreachable!("as above") };
        Slice { row: pass.row, prelude: prelude.statements, fold: Each { to, ..fold } }
    }

    /// The names in the prelude that the fold uses.
    pub fn inputs(&self) -> Vec<Value> {
        let given: FxHashSet<_> = self.prelude.iter().flat_map(Statement::outputs).collect();
        let mut inputs = free_values(&[Statement::Fold(self.fold.clone())]);
        inputs.retain(|value| given.contains(value));
        inputs
    }

    /// Writes the prelude for `row`, and gives the fold that would follow it. All names are new.
    pub fn write(&self, writer: &mut Writer, row: Value) -> Each {
        let mut copy = [&self.prelude[..], &[Statement::Fold(self.fold.clone())]].concat();
        rename(writer.flow, &mut copy);
        substitute(&mut copy, &FxHashMap::from_iter([(self.row, row)]));
        let Some(Statement::Fold(fold)) = copy.pop() else { unreachable!("it was put last") };
        writer.statements.append(&mut copy);
        fold
    }
}

impl Each {
    /// Writes the body for `row`, and gives what that row adds to the folds.
    pub(crate) fn write_row(self, writer: &mut Writer, row: Value) -> Vec<Value> {
        let (own, mut whole) = (self.row, [Statement::Fold(self)]);
        substitute(&mut whole, &FxHashMap::from_iter([(own, row)]));
        let [Statement::Fold(each)] = whole else { unreachable!("it is the same statement") };
        writer.statements.extend(each.body);
        each.folds.into_iter().flat_map(|fold| fold.values).collect()
    }

    /// What its folds give over no rows.
    pub(crate) fn identities(&self) -> Vec<Value> {
        self.folds.iter().flat_map(|fold| vec![fold.identity(); fold.values.len()]).collect()
    }
}

/// The folds among `statements` that nothing but branches encloses.
pub(crate) fn outermost_folds(statements: &[Statement]) -> Vec<&Each> {
    let mut folds = Vec::new();
    for statement in statements {
        match statement {
            Statement::Fold(each) => folds.push(each),
            Statement::If { then, otherwise, .. } => {
                folds.extend([then, otherwise].iter().flat_map(|arm| crate::deep(|| outermost_folds(&arm.statements))));
            }
            _ => {}
        }
    }
    folds
}

/// Puts `replacement` where the fold whose row is `inner` stands.
pub(crate) fn replace_fold(statements: &mut Vec<Statement>, inner: Value, replacement: &mut Vec<Statement>) {
    match statements.iter().position(|statement| matches!(statement, Statement::Fold(each) if each.row == inner)) {
        Some(position) => _ = statements.splice(position..=position, std::mem::take(replacement)),
        None => {
            let blocks = statements.iter_mut().flat_map(Statement::children_mut);
            blocks.for_each(|block| crate::deep(|| replace_fold(block, inner, replacement)));
        }
    }
}

/// What runs before the fold whose row is `inner`, giving `wanted` as they are there, or zeros if it is not reached.
fn leading_to(flow: &mut Flow, statements: &[Statement], inner: Value, wanted: &[Value]) -> Option<Block> {
    statements.iter().enumerate().find_map(|(position, statement)| {
        let (last, results) = match statement {
            Statement::Fold(each) if each.row == inner => (None, wanted.to_vec()),
            Statement::If { condition, then, otherwise, .. } => {
                let mut within = |arm: &Block| crate::deep(|| leading_to(flow, &arm.statements, inner, wanted));
                let (arm, taken) = within(then).map(|arm| (arm, true)).or_else(|| Some((within(otherwise)?, false)))?;
                let results: Vec<Value> = wanted.iter().map(|value| flow.name(value.kind())).collect();
                (Some(Statement::one_arm(*condition, taken, arm, results.clone())), results)
            }
            _ => return None,
        };
        Some(Block { statements: statements[..position].iter().cloned().chain(last).collect(), results })
    })
}
