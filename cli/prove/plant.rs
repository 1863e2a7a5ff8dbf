//! The faults that can be planted in a program's kernels. Each keeps every type and unit as it is, since the checker
//! would refuse any other.

use std::collections::BTreeMap;

use lusine_compiler::program::{
    Binary, BuiltIn, Expression, ExpressionId, ExpressionKind, Fold, FoldKind, FunctionId, Program, Statement,
    StatementKind, Type, Unary, walk,
};
use lusine_syntax::Span;

/// The most characters of source that a change quotes.
const LONGEST_QUOTE: usize = 48;

/// One mistake in the source.
pub struct Planted {
    pub span: Span,
    /// Such as "`*` becomes `/`".
    pub change: String,
    /// One for each specialisation of the kernel.
    edits: Vec<Edit>,
}

enum Edit {
    Replace(ExpressionId, ExpressionKind),
    /// Gives another operator to the assignments with this value.
    Operator(FunctionId, ExpressionId, Binary),
}

impl Planted {
    /// A copy of the program that has this fault.
    pub fn apply(&self, program: &Program) -> Program {
        let mut copy = program.clone();
        for edit in &self.edits {
            match *edit {
                Edit::Replace(id, ref kind) => copy.expressions[id].kind = kind.clone(),
                Edit::Operator(function, value, operator) => {
                    set_operator(&mut copy.functions[function].body, value, operator);
                }
            }
        }
        copy
    }
}

/// Every fault that could be planted in the kernels that `start`, `main` and the tests reach, in source order.
pub fn possible_faults(program: &Program) -> Vec<Planted> {
    let entries = program.start.into_iter().chain(program.main).chain(program.tests.iter().map(|test| test.function));
    let mut planter = Planter { program, faults: BTreeMap::new() };
    for (id, function) in walk::reached_functions(program, entries).into_iter().map(|id| (id, &program.functions[id])) {
        if function.result.is_some() {
            walk::statements(&function.body).into_iter().for_each(|statement| planter.statement(id, statement));
        }
    }
    planter.faults.into_iter().map(|((span, change), edits)| Planted { span, change, edits }).collect()
}

struct Planter<'p> {
    program: &'p Program,
    faults: BTreeMap<(Span, String), Vec<Edit>>,
}

impl Planter<'_> {
    fn statement(&mut self, function: FunctionId, statement: &Statement) {
        match statement.kind {
            // A weaker `assert` changes no result.
            StatementKind::Assert { .. } => return,
            StatementKind::If { ref branches, .. } => branches.iter().for_each(|branch| self.never(branch.0)),
            StatementKind::Assign { ref place, operator: Some(operator), value } => {
                if let Some(other) = swapped(operator, [place.ty, self.program.expressions[value].ty]) {
                    let change = format!("`{}=` becomes `{}=`", operator.symbol(), other.symbol());
                    self.faults
                        .entry((statement.span, change))
                        .or_default()
                        .push(Edit::Operator(function, value, other));
                }
            }
            _ => {}
        }
        walk::subexpressions(self.program, walk::roots(statement)).into_iter().for_each(|id| self.expression(id));
    }

    fn expression(&mut self, id: ExpressionId) {
        let expression = &self.program.expressions[id];
        match expression.kind {
            ExpressionKind::Constant(ref words) => self.nudge(id, words),
            ExpressionKind::Binary(operator, left, right) => self.binary(id, operator, left, right),
            ExpressionKind::Unary(Unary::Negate, operand) => self.keep_only(id, operand, "the sign is dropped".into()),
            ExpressionKind::Unary(Unary::Not, operand) => self.keep_only(id, operand, "the `!` is dropped".into()),
            ExpressionKind::And(left, right) | ExpressionKind::Or(left, right) => {
                self.drop_operand(id, "condition", left, right);
                self.drop_operand(id, "condition", right, left);
            }
            ExpressionKind::Choose { condition, .. } => self.never(condition),
            ExpressionKind::BuiltIn(function, ref arguments) => self.built_in(id, function, arguments),
            ExpressionKind::Fold(ref fold) => self.fold(id, fold),
            _ => {}
        }
    }

    /// Only a constant that stands in the source is nudged, not a default that the checker filled in.
    fn nudge(&mut self, id: ExpressionId, words: &[u32]) {
        let Expression { ty, span, .. } = self.program.expressions[id];
        let text = self.program.sources.text(span);
        let (nudged, how): (Vec<_>, _) = match ty {
            Type::Float(_) | Type::Double(_) if let Some(precision) = ty.precision() => match precision.value(words) {
                // A bare 0 takes any unit, and a bare 1 none.
                0.0 if self.has_unit(id) && text.parse::<f64>().is_ok() => return,
                0.0 => (precision.words(1.0).collect(), "becomes 1"),
                value => (precision.words(value * 1.01).collect(), "grows by 1%"),
            },
            Type::Integer => (vec![words[0].wrapping_add(1)], "grows by 1"),
            _ => return,
        };
        if nudged != words && !text.contains(['{', ';']) {
            self.replace(id, format!("{} {how}", self.quote(id)), ExpressionKind::Constant(nudged));
        }
    }

    fn binary(&mut self, id: ExpressionId, operator: Binary, left: ExpressionId, right: ExpressionId) {
        let keeps_unit = !(matches!(operator, Binary::Multiply | Binary::Divide) && self.has_unit(right));
        if keeps_unit
            && let Some(other) = swapped(operator, [left, right].map(|side| self.program.expressions[side].ty))
        {
            let change = format!("`{}` becomes `{}` before {}", operator.symbol(), other.symbol(), self.quote(right));
            self.replace(id, change, ExpressionKind::Binary(other, left, right));
        }
        if let Binary::Add | Binary::Subtract = operator {
            self.drop_operand(id, "term", right, left);
        }
        if operator == Binary::Add {
            self.drop_operand(id, "term", left, right);
        }
    }

    fn built_in(&mut self, id: ExpressionId, function: BuiltIn, arguments: &[ExpressionId]) {
        let (other, change) = match function {
            BuiltIn::Min => (BuiltIn::Max, "`min` becomes `max`".to_owned()),
            BuiltIn::Max => (BuiltIn::Min, "`max` becomes `min`".to_owned()),
            BuiltIn::Power(exponent @ ..16) if !self.has_unit(arguments[0]) => {
                (BuiltIn::Power(exponent + 1), format!("the power {exponent} grows by 1"))
            }
            BuiltIn::Abs => return self.keep_only(id, arguments[0], "`abs` is dropped".into()),
            BuiltIn::Clamp => return self.keep_only(id, arguments[0], "`clamp` is dropped".into()),
            _ => return,
        };
        self.replace(id, change, ExpressionKind::BuiltIn(other, arguments.to_vec()));
    }

    fn fold(&mut self, id: ExpressionId, fold: &Fold) {
        if let Some(condition) = fold.condition {
            let change = format!("the condition {} is dropped", self.quote(condition));
            self.replace(id, change, ExpressionKind::Fold(Box::new(Fold { condition: None, ..fold.clone() })));
        }
        let (kind, change) = match fold.kind {
            FoldKind::Min => (FoldKind::Max, "`min` becomes `max`"),
            FoldKind::Max => (FoldKind::Min, "`max` becomes `min`"),
            FoldKind::ArgMin => (FoldKind::ArgMax, "`argmin` becomes `argmax`"),
            FoldKind::ArgMax => (FoldKind::ArgMin, "`argmax` becomes `argmin`"),
            FoldKind::Any => (FoldKind::All, "`any` becomes `all`"),
            FoldKind::All => (FoldKind::Any, "`all` becomes `any`"),
            FoldKind::Mean => (FoldKind::Sum, "`mean` becomes `sum`"),
            FoldKind::Sum | FoldKind::Count => return,
        };
        self.replace(id, change.into(), ExpressionKind::Fold(Box::new(Fold { kind, ..fold.clone() })));
    }

    fn never(&mut self, condition: ExpressionId) {
        let change = format!("the condition {} is always false", self.quote(condition));
        self.replace(condition, change, ExpressionKind::Constant(vec![0]));
    }

    fn drop_operand(&mut self, id: ExpressionId, noun: &str, dropped: ExpressionId, kept: ExpressionId) {
        self.keep_only(id, kept, format!("the {noun} {} is dropped", self.quote(dropped)));
    }

    fn keep_only(&mut self, id: ExpressionId, operand: ExpressionId, change: String) {
        let [whole, operand] = [id, operand].map(|id| &self.program.expressions[id]);
        if self.program.width(whole.ty) == self.program.width(operand.ty) {
            self.replace(id, change, operand.kind.clone());
        }
    }

    fn replace(&mut self, id: ExpressionId, change: String, kind: ExpressionKind) {
        self.faults.entry((self.program.expressions[id].span, change)).or_default().push(Edit::Replace(id, kind));
    }

    fn has_unit(&self, id: ExpressionId) -> bool {
        self.program.with_units.contains(&self.program.expressions[id].span)
    }

    fn quote(&self, id: ExpressionId) -> String {
        let source = self.program.sources.text(walk::extent(self.program, id));
        let mut words = source.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let start: String = words.by_ref().take(LONGEST_QUOTE).collect();
        format!("`{}{}`", start.trim_end(), if words.nth(1).is_some() { "…" } else { "" })
    }
}

/// The operator that someone might have written by mistake.
fn swapped(operator: Binary, operands: [Type; 2]) -> Option<Binary> {
    Some(match operator {
        Binary::Multiply | Binary::Divide if operands.iter().any(|ty| matches!(ty, Type::Matrix { .. })) => {
            return None;
        }
        Binary::Add => Binary::Subtract,
        Binary::Subtract => Binary::Add,
        Binary::Multiply | Binary::Remainder => Binary::Divide,
        Binary::Divide => Binary::Multiply,
        Binary::ShiftLeft => Binary::ShiftRight,
        Binary::ShiftRight | Binary::ShiftRightLogical => Binary::ShiftLeft,
        Binary::BitAnd | Binary::BitXor => Binary::BitOr,
        Binary::BitOr => Binary::BitAnd,
        Binary::Less => Binary::Greater,
        Binary::LessEqual => Binary::GreaterEqual,
        Binary::Greater => Binary::Less,
        Binary::GreaterEqual => Binary::LessEqual,
        Binary::Equal => Binary::NotEqual,
        Binary::NotEqual => Binary::Equal,
    })
}

fn set_operator(block: &mut [Statement], assigned: ExpressionId, other: Binary) {
    for statement in block {
        match &mut statement.kind {
            StatementKind::Assign { operator, value, .. } if *value == assigned => *operator = Some(other),
            StatementKind::If { branches, otherwise } => {
                let blocks = branches.iter_mut().map(|branch| &mut branch.1).chain([otherwise]);
                blocks.for_each(|block| set_operator(block, assigned, other));
            }
            StatementKind::Loop { body, next, .. } => {
                [body, next].into_iter().for_each(|block| set_operator(block, assigned, other));
            }
            _ => {}
        }
    }
}
