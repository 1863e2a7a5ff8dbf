//! The rule that a row loop reads no field by another route where its body may already have assigned it.

use crate::check::*;

/// The fields that may have been assigned on the way to a point, and where. `None` if there is no way there.
type Assigned<'a> = Option<FxHashMap<&'a str, Span>>;

fn join<'a>(into: &mut Assigned<'a>, other: Assigned<'a>) {
    match (into.as_mut(), other) {
        (Some(fields), Some(more)) => fields.extend(more),
        (None, other) => *into = other,
        (Some(_), None) => {}
    }
}

/// A walk through the body of one row loop.
struct Walk<'c, 'a> {
    checker: &'c Checker<'a>,
    table: TableId,
    row: &'a str,
    /// What reaches the `break`s and the `continue`s of the innermost loop.
    broken: Assigned<'a>,
    continued: Assigned<'a>,
    /// Whether reads are looked at. They are not while the walk only learns what a round of a loop assigns.
    reading: bool,
    problems: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn check_hazards(&mut self, table: TableId, row: &'a Name, body: &[Action]) -> Checked<()> {
        let mut walk = Walk {
            checker: self,
            table,
            row: &row.text,
            broken: None,
            continued: None,
            reading: true,
            problems: Vec::new(),
        };
        walk.block(body, &mut Some(FxHashMap::default()));
        let problems = walk.problems;
        self.each(problems, Self::refuse::<()>).map(drop)
    }

    /// The node at the start of what an assignment writes, and the indices on the way from it.
    pub(in crate::check) fn target_root(&self, mut target: NodeId) -> (NodeId, Vec<NodeId>) {
        let mut indices = Vec::new();
        while let Op::Member(_) | Op::Element = self[target].op {
            indices.extend(self[target].operands.get(1));
            target = self[target].operands[0];
        }
        (target, indices)
    }
}

impl<'a> Walk<'_, 'a> {
    fn block(&mut self, actions: &[Action], assigned: &mut Assigned<'a>) {
        for action in actions {
            deep(|| self.action(action, assigned));
        }
    }

    fn action(&mut self, action: &Action, assigned: &mut Assigned<'a>) {
        match &action.kind {
            ActionKind::Declare(_, value)
            | ActionKind::Assert(value, _)
            | ActionKind::Evaluate(value)
            | ActionKind::Insert(_, value) => {
                self.read(*value, assigned);
            }
            ActionKind::Assign { target, value, .. } => {
                let (root, indices) = self.checker.target_root(*target);
                indices.into_iter().chain([*value]).for_each(|read| self.read(read, assigned));
                if let (Op::Own(field), Some(fields)) = (&self.checker[root].op, assigned) {
                    fields.entry(field).or_insert(self.checker[*target].span);
                }
            }
            ActionKind::If { branches, otherwise } => {
                let mut after = None;
                for (condition, body) in branches {
                    self.read(*condition, assigned);
                    let mut inside = assigned.clone();
                    self.block(body, &mut inside);
                    join(&mut after, inside);
                }
                self.block(otherwise, assigned);
                join(assigned, after);
            }
            ActionKind::Loop { condition, body, next } => self.repeat(*condition, body, next, assigned),
            ActionKind::Break => join(&mut self.broken, assigned.take()),
            ActionKind::Continue => join(&mut self.continued, assigned.take()),
            // Of these, only `EraseOwn` can stand in a row loop.
            ActionKind::EraseOwn | ActionKind::Rows { .. } | ActionKind::Range { .. } | ActionKind::Return(_) => {}
            ActionKind::Call(_) | ActionKind::Step | ActionKind::Erase(..) => {}
        }
    }

    /// A first round learns what reaches the next, and a second looks at the reads.
    fn repeat(&mut self, condition: NodeId, body: &[Action], next: &[Action], assigned: &mut Assigned<'a>) {
        let (outer, reading) = ((self.broken.take(), self.continued.take()), self.reading);
        for second in [false, true].into_iter().filter(|&second| reading || !second) {
            self.reading = second;
            self.read(condition, assigned);
            let mut round = assigned.clone();
            self.block(body, &mut round);
            join(&mut round, self.continued.take());
            self.block(next, &mut round);
            join(assigned, round);
        }
        join(assigned, self.broken.take());
        ((self.broken, self.continued), self.reading) = (outer, reading);
    }

    fn read(&mut self, node: NodeId, assigned: &Assigned<'a>) {
        let Some(fields) = assigned.as_ref().filter(|fields| self.reading && !fields.is_empty()) else { return };
        let (mut found, own) = (None, TableRef::Declared(self.table));
        self.checker.visit_reads(node, |table, field, reader| {
            if let Some(&write) = fields.get(field).filter(|_| table == own || matches!(table, TableRef::Variable(_))) {
                found.get_or_insert((field, reader.span, write));
            }
        });
        let Some((field, span, write)) = found else { return };
        let (table, row) = (self.checker.table_name(own), self.row);
        self.problems.push(
            error(
                span,
                format!(
                    "this reads `{table}.{field}` as it was before the loop, but the loop may already have assigned it"
                ),
            )
            .label(span, "this sees the old values")
            .label(write, "assigned here")
            .hint("read it into a local before the assignment, or split the loop in two to see the new values")
            .hint(format!("`{row}.{field}` is this row's new value")),
        );
    }
}
