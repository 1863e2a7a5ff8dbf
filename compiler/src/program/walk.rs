//! Lists of what a piece of code holds, made without recursion.

use std::collections::BTreeSet;

use lusine_syntax::Span;

use super::{
    Access, Among, Call, ColumnId, ExpressionId, ExpressionKind, FunctionId, PlaceRoot, Program, Rows, Statement,
    StatementKind,
};

/// `roots` and all that they call, directly or not. The kernels behind the elementary functions are left out.
pub fn reached_functions(program: &Program, roots: impl IntoIterator<Item = FunctionId>) -> BTreeSet<FunctionId> {
    let mut reached = BTreeSet::new();
    let mut waiting: Vec<_> = roots.into_iter().collect();
    while let Some(function) = waiting.pop() {
        if reached.insert(function) {
            waiting.extend(expressions(program, function).into_iter().filter_map(|id| callee(program, id)));
            for statement in statements(&program.functions[function].body) {
                match &statement.kind {
                    StatementKind::Call(call) => waiting.push(call.function),
                    StatementKind::Step => waiting.extend(program.main),
                    _ => {}
                }
            }
        }
    }
    reached
}

/// The kernel that an expression calls, if it is a call.
pub fn callee(program: &Program, id: ExpressionId) -> Option<FunctionId> {
    if let ExpressionKind::Call(call) = &program.expressions[id].kind { Some(call.function) } else { None }
}

/// All the source of an expression. An operator's own span starts at the operator, where its fault is reported.
pub fn extent(program: &Program, id: ExpressionId) -> Span {
    let left = |&id: &ExpressionId| match program.expressions[id].kind {
        ExpressionKind::Binary(_, left, _) | ExpressionKind::And(left, _) | ExpressionKind::Or(left, _) => Some(left),
        ExpressionKind::Part { of, .. } | ExpressionKind::Field { of, .. } => Some(of),
        _ => None,
    };
    let span = program.expressions[id].span;
    let starts = std::iter::successors(Some(id), left).map(|id| program.expressions[id].span);
    let start = starts.filter(|left| left.file == span.file).fold(span.start, |start, left| start.min(left.start));
    // No expression's span holds the brackets around it, so those that its first operands close lie before `start`.
    let [before, own] =
        [Span { start: 0, end: start, ..span }, Span { start, ..span }].map(|part| program.sources.text(part));
    let unopened = own.matches(')').count().saturating_sub(own.matches('(').count());
    let before = (0..unopened).fold(before, |before, _| before.trim_end().strip_suffix('(').unwrap_or(before));
    Span { start: before.len() as u32, ..span }
}

/// Every expression of a function.
pub fn expressions(program: &Program, function: FunctionId) -> Vec<ExpressionId> {
    let statements = statements(&program.functions[function].body);
    subexpressions(program, statements.into_iter().flat_map(roots))
}

/// The statements of a block and of the blocks inside it.
pub fn statements(block: &[Statement]) -> Vec<&Statement> {
    let mut found: Vec<_> = block.iter().collect();
    let mut next = 0;
    while let Some(&statement) = found.get(next) {
        match &statement.kind {
            StatementKind::If { branches, otherwise } => {
                found.extend(branches.iter().flat_map(|branch| &branch.1).chain(otherwise));
            }
            StatementKind::Loop { body, next, .. } => found.extend(body.iter().chain(next)),
            StatementKind::Rows { body, .. } => found.extend(body),
            _ => {}
        }
        next += 1;
    }
    found
}

/// The expressions that stand directly in a statement, leaving out those of the blocks inside it.
pub fn roots(statement: &Statement) -> Vec<ExpressionId> {
    match statement.kind {
        StatementKind::Assign { ref place, value, .. } => {
            let relation = if let PlaceRoot::Field { relation, .. } = place.root { Some(relation) } else { None };
            relation.into_iter().chain(place.path.iter().filter_map(index)).chain([value]).collect()
        }
        StatementKind::If { ref branches, .. } => branches.iter().map(|branch| branch.0).collect(),
        StatementKind::Call(ref call) => arguments(call).collect(),
        StatementKind::Declare { value, .. }
        | StatementKind::Loop { condition: value, .. }
        | StatementKind::Rows { over: Rows::Range(value), .. }
        | StatementKind::Return(Some(value))
        | StatementKind::Assert { condition: value, .. }
        | StatementKind::Evaluate(value)
        | StatementKind::Insert { row: value, .. }
        | StatementKind::Erase { relation: value, .. } => vec![value],
        StatementKind::Rows { over: Rows::Table(_), .. }
        | StatementKind::Column(_)
        | StatementKind::Break
        | StatementKind::Continue
        | StatementKind::Return(None)
        | StatementKind::Step
        | StatementKind::EraseOwn => Vec::new(),
    }
}

/// `roots` and all the expressions inside them.
pub fn subexpressions(program: &Program, roots: impl IntoIterator<Item = ExpressionId>) -> Vec<ExpressionId> {
    let mut found: Vec<_> = roots.into_iter().collect();
    let mut next = 0;
    while let Some(&id) = found.get(next) {
        add_operands(&program.expressions[id].kind, &mut found);
        next += 1;
    }
    found
}

/// Adds the expressions that stand directly in one.
pub fn add_operands(kind: &ExpressionKind, found: &mut Vec<ExpressionId>) {
    use ExpressionKind as Kind;
    match *kind {
        Kind::Constant(_) | Kind::Local(_) | Kind::Global(_) | Kind::Inout(_) | Kind::Step => {}
        Kind::Own { .. } | Kind::Whole { .. } => {}
        Kind::Field { of: operand, .. }
        | Kind::Relation(operand)
        | Kind::RowAt { position: operand, .. }
        | Kind::Lookup { key: operand, .. }
        | Kind::Cell { coordinates: operand, .. }
        | Kind::CellAt { point: operand, .. }
        | Kind::Coordinates(operand)
        | Kind::Position(operand)
        | Kind::Change(operand)
        | Kind::Unary(_, operand) => found.push(operand),
        Kind::At { offset: first, value: second, .. }
        | Kind::AtRow { place: first, value: second, .. }
        | Kind::Sample { point: first, value: second, .. }
        | Kind::Compared { found: first, written: second }
        | Kind::Derivative { of: first, by: second }
        | Kind::Binary(_, first, second)
        | Kind::And(first, second)
        | Kind::Or(first, second) => found.extend([first, second]),
        Kind::Choose { condition, then, otherwise } => found.extend([condition, then, otherwise]),
        Kind::Part { of, ref access } => found.extend([of].into_iter().chain(index(access))),
        Kind::Compose(ref operands) | Kind::BuiltIn(_, ref operands) => found.extend(operands),
        Kind::Call(ref call) => found.extend(arguments(call)),
        Kind::Fold(ref fold) => {
            found.extend(fold.value.into_iter().chain(fold.condition));
            match fold.among {
                Among::All => {}
                Among::By { relation, .. } => found.push(relation),
                Among::Within { points, centre, radius, period } => {
                    found.extend([points, centre, radius].into_iter().chain(period));
                }
            }
            if let Rows::Range(count) = fold.over {
                found.push(count);
            }
        }
    }
}

fn arguments(call: &Call) -> impl Iterator<Item = ExpressionId> {
    let indexes = call.places.iter().flat_map(|place| &place.path).filter_map(index);
    call.arguments.iter().copied().chain(indexes).chain(call.wholes.iter().map(|whole| whole.value))
}

fn index(access: &Access) -> Option<ExpressionId> {
    if let Access::Element { index, .. } = *access { Some(index) } else { None }
}

/// Every expression of `root`, and of the kernels that it reaches with their declared derivatives.
pub fn reached(program: &Program, root: ExpressionId) -> Vec<ExpressionId> {
    let (mut found, mut seen, mut next) = (subexpressions(program, [root]), BTreeSet::new(), 0);
    while let Some(&id) = found.get(next) {
        if let Some(kernel) = callee(program, id).filter(|&kernel| seen.insert(kernel)) {
            let rule = program.functions[kernel].derivative.iter().flat_map(|rule| statements(&rule.body));
            found.extend(expressions(program, kernel));
            found.extend(subexpressions(program, rule.flat_map(roots)));
        }
        next += 1;
    }
    found
}

/// Whether `root`, or a kernel that it reaches, reads the column `wanted` of a row loop's own row.
pub fn reads_own(program: &Program, root: ExpressionId, wanted: ColumnId) -> bool {
    let is_wanted = |id| matches!(program.expressions[id].kind, ExpressionKind::Own { column } if column == wanted);
    reached(program, root).into_iter().any(is_wanted)
}
