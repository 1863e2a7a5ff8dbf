//! Finds how often a loop such as `for (integer i = 0; i < substeps; i++)` goes round.

use std::collections::{BTreeMap, BTreeSet};

use crate::program::{
    Binary, ExpressionId, ExpressionKind, LocalId, Place, PlaceRoot, Program, Statement, StatementKind, Type, walk,
};

/// The integer locals that keep one known value, as a parameter that is given a constant does.
#[derive(Default)]
pub(super) struct Constants(BTreeMap<LocalId, i32>);

impl Constants {
    /// Looks at all the statements of a procedure.
    pub fn note(&mut self, program: &Program, body: &[Statement]) {
        let changed = changed_locals(body);
        for statement in walk::statements(body) {
            if let StatementKind::Declare { local, value } = statement.kind
                && let Some(value) = self.value(program, value).filter(|_| !changed.contains(&local))
            {
                self.0.insert(local, value);
            }
        }
    }

    /// The rounds of a loop that stands just after `first`.
    pub fn rounds(
        &self,
        program: &Program,
        first: &Statement,
        condition: ExpressionId,
        [body, next]: [&[Statement]; 2],
    ) -> Option<usize> {
        let StatementKind::Declare { local: counter, value: first } = first.kind else { return None };
        let ExpressionKind::Binary(test @ (Binary::Less | Binary::LessEqual), left, last) =
            program.expressions[condition].kind
        else {
            return None;
        };
        let [Statement { kind: StatementKind::Assign { place, operator: Some(Binary::Add), value: step }, .. }] = next
        else {
            return None;
        };
        let counts = matches!(program.expressions[left].kind, ExpressionKind::Local(local) if local == counter)
            && local_of(place) == Some(counter)
            && self.value(program, *step) == Some(1)
            && !changed_locals(body).contains(&counter);
        let rounds = i64::from(self.value(program, last)?) - i64::from(self.value(program, first)?);
        counts.then_some((rounds + i64::from(test == Binary::LessEqual)).max(0) as usize)
    }

    fn value(&self, program: &Program, id: ExpressionId) -> Option<i32> {
        match (&program.expressions[id].kind, program.expressions[id].ty) {
            (ExpressionKind::Constant(words), Type::Integer) => Some(words[0] as i32),
            (ExpressionKind::Local(local), _) => self.0.get(local).copied(),
            _ => None,
        }
    }
}

/// Those that are assigned, or given to a call `inout`.
fn changed_locals(block: &[Statement]) -> BTreeSet<LocalId> {
    let places = walk::statements(block).into_iter().flat_map(|statement| match &statement.kind {
        StatementKind::Assign { place, .. } => std::slice::from_ref(place),
        StatementKind::Call(call) => &call.places,
        _ => &[],
    });
    places.filter_map(local_of).collect()
}

fn local_of(place: &Place) -> Option<LocalId> {
    if let PlaceRoot::Local(local) = place.root { Some(local) } else { None }
}
