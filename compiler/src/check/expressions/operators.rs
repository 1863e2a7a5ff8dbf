//! Unary and binary operators.

use lusine_syntax::tree::{self, Expression, ExpressionKind, Operator, UnaryOperator};
use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::code::{Literal, NodeId, Op};
use crate::check::types::{PLAIN, Quantity, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{Binary, Unary};
use crate::units::Fraction;

/// The program's operator, or `None` for `&&` and `||`.
fn binary(operator: Operator) -> Option<Binary> {
    Some(match operator {
        Operator::Multiply => Binary::Multiply,
        Operator::Divide => Binary::Divide,
        Operator::Remainder => Binary::Remainder,
        Operator::Add => Binary::Add,
        Operator::Subtract => Binary::Subtract,
        Operator::ShiftLeft => Binary::ShiftLeft,
        Operator::ShiftRight => Binary::ShiftRight,
        Operator::ShiftRightZeros => Binary::ShiftRightLogical,
        Operator::Less => Binary::Less,
        Operator::LessOrEqual => Binary::LessEqual,
        Operator::Greater => Binary::Greater,
        Operator::GreaterOrEqual => Binary::GreaterEqual,
        Operator::Equal => Binary::Equal,
        Operator::NotEqual => Binary::NotEqual,
        Operator::BitAnd => Binary::BitAnd,
        Operator::BitXor => Binary::BitXor,
        Operator::BitOr => Binary::BitOr,
        Operator::And | Operator::Or => return None,
    })
}

/// How the result of `*`, `/` or `%` is laid out, if the operands go together.
fn product_layout(operator: Operator, left: Ty, right: Ty) -> Option<Ty> {
    let multiplies = operator == Operator::Multiply;
    let floats = left.quantity().is_some();
    if !left.is_numeric()
        || !right.is_numeric()
        || floats != right.quantity().is_some()
        || (floats && operator == Operator::Remainder)
    {
        return None;
    }
    match (left, right) {
        (_, Ty::Integer | Ty::Float(_)) => Some(left),
        (Ty::Integer | Ty::Float(_), Ty::Vector(..)) => Some(right),
        (Ty::Float(_), Ty::Matrix(..)) if multiplies => Some(right),
        (Ty::Vector(_, first), Ty::Vector(_, second)) if first == second => Some(left),
        (Ty::Matrix(_, rows, inner), Ty::Vector(unit, length)) if multiplies && inner == length => {
            Some(Ty::Vector(unit, rows))
        }
        (Ty::Vector(unit, length), Ty::Matrix(_, inner, columns)) if multiplies && inner == length => {
            Some(Ty::Vector(unit, columns))
        }
        (Ty::Matrix(unit, rows, inner), Ty::Matrix(_, other, columns)) if multiplies && inner == other => {
            Some(Ty::Matrix(unit, rows, columns))
        }
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &'a Expression, span: Span) -> Checked<NodeId> {
        if let (UnaryOperator::Negate, ExpressionKind::Number(number)) = (operator, &operand.kind) {
            return self.number(number, true, span);
        }
        let value = self.value(operand)?;
        let ty = self[value].ty;
        let (unary, literal) = match operator {
            UnaryOperator::Negate if ty.is_numeric() => (Unary::Negate, self[value].literal),
            UnaryOperator::Not if ty == Ty::Bool => (Unary::Not, Literal::default()),
            UnaryOperator::Complement if ty == Ty::Integer => (Unary::Complement, Literal::default()),
            _ => {
                let problem = error(span, format!("`{}` does not take `{}`", operator.symbol(), self.describe(ty)));
                let hint = match (operator, ty) {
                    (_, Ty::Bool) => {
                        Some(Hint::from("the opposite of a bool is `!`").fix(Span { end: span.start + 1, ..span }, "!"))
                    }
                    (UnaryOperator::Not, Ty::Integer | Ty::Float(_) | Ty::Relation(_)) => {
                        let nothing = if matches!(ty, Ty::Relation(_)) { "none" } else { "0" };
                        let hint = Hint::from(format!("compare it: `{} == {nothing}`", self.quote(operand.span)));
                        Some(hint.fix(span, format!("({} == {nothing})", self.program.sources.text(operand.span))))
                    }
                    _ => None,
                };
                return self.refuse(hint.into_iter().fold(problem, Diagnostic::hint));
            }
        };
        let node = self.push(Op::Unary(unary), vec![value], ty, span);
        self[node].literal = literal;
        Ok(node)
    }

    /// Operators of one precedence. After an error the other operands are still checked, each by itself.
    pub(super) fn chain(&mut self, first: &'a Expression, rest: &'a [tree::Operation]) -> Checked<NodeId> {
        self.require_within_limit(2 * rest.len() as u64, first.span)?;
        let mut left = self.value(first);
        for step in rest {
            let right = self.value(&step.operand);
            left = left.and_then(|left| self.operate(step.operator, step.sign, left, right?));
        }
        left
    }

    pub(in crate::check) fn operate(
        &mut self,
        operator: Operator,
        sign: Span,
        left: NodeId,
        right: NodeId,
    ) -> Checked<NodeId> {
        let (span, mut operands) = (self[left].span.to(self[right].span), [left, right]);
        self.refuse_points_on_a_scale(operator, &operands)?;
        if !matches!(operator, Operator::And | Operator::Or) {
            self.match_floats(&operands)?;
        }
        let ty = match operator {
            Operator::Multiply | Operator::Divide | Operator::Remainder => self.product(operator, sign, left, right)?,
            Operator::Add | Operator::Subtract => {
                let ty = self.alike(operator, sign, &mut operands, Ty::is_numeric)?;
                let on_a_scale = ty.quantity().filter(|quantity| self.program.units[quantity.shown].offset != 0.0);
                on_a_scale.map_or(ty, |quantity| ty.with(Quantity { shown: PLAIN.shown, ..quantity }))
            }
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => {
                self.alike(operator, sign, &mut operands, Ty::is_scalar).map(|_| Ty::Bool)?
            }
            Operator::Equal | Operator::NotEqual => self.equality(operator, sign, &mut operands).map(|()| Ty::Bool)?,
            Operator::And | Operator::Or => self.alike(operator, sign, &mut operands, |ty| ty == Ty::Bool)?,
            Operator::ShiftLeft
            | Operator::ShiftRight
            | Operator::ShiftRightZeros
            | Operator::BitAnd
            | Operator::BitXor
            | Operator::BitOr => self.alike(operator, sign, &mut operands, |ty| ty == Ty::Integer)?,
        };
        let logical = if operator == Operator::And { Op::And } else { Op::Or };
        Ok(self.push(binary(operator).map_or(logical, |binary| Op::Binary(binary, sign)), operands.into(), ty, span))
    }

    pub(in crate::check) fn refuse_point_on_a_scale(&mut self, node: NodeId) -> Checked<()> {
        if !self[node].literal.on_a_scale {
            return Ok(());
        }
        let span = self[node].span;
        let in_kelvins =
            self.program.sources.text(span).strip_suffix("degC").map(|number| (span, format!("{number}K")));
        self.refuse(
            error(span, format!("`{}` is a point on a scale, not an amount to add or multiply", self.quote(span)))
                .hint(
                    Hint::from("write a difference of temperature in `K`: one degree Celsius is `1 K`")
                        .fix_if(in_kelvins),
                ),
        )
    }

    fn refuse_points_on_a_scale(&mut self, operator: Operator, operands: &[NodeId]) -> Checked<()> {
        match operator {
            Operator::Add | Operator::Multiply | Operator::Divide => {
                operands.iter().try_for_each(|&node| self.refuse_point_on_a_scale(node))
            }
            _ => Ok(()),
        }
    }

    /// The one type of two operands, which must be of a kind that the operator `takes`.
    fn alike(
        &mut self,
        operator: Operator,
        sign: Span,
        operands: &mut [NodeId; 2],
        takes: fn(Ty) -> bool,
    ) -> Checked<Ty> {
        let [left, right] = operands.map(|node| self[node].ty);
        if !takes(left) || !takes(right) || left.with_plain_unit() != right.with_plain_unit() {
            return self.refuse(self.wrong_operands(operator, sign, *operands));
        }
        Ok(self.unite(operands)?.0)
    }

    fn equality(&mut self, operator: Operator, sign: Span, operands: &mut [NodeId; 2]) -> Checked<()> {
        match operands.map(|node| self[node].ty) {
            [Ty::Relation(first), Ty::Relation(second)] if self.require_same_table(first, second, sign) => Ok(()),
            [Ty::Relation(_) | Ty::None, Ty::None] | [Ty::None, Ty::Relation(_)] | [Ty::Struct(_), Ty::Struct(_)] => {
                self.unite(operands).map(drop)
            }
            _ => self.alike(operator, sign, operands, |_| true).map(drop),
        }
    }

    fn product(&mut self, operator: Operator, sign: Span, left: NodeId, right: NodeId) -> Checked<Ty> {
        let Some(layout) = product_layout(operator, self[left].ty, self[right].ty) else {
            return self.refuse(self.wrong_operands(operator, sign, [left, right]));
        };
        let span = self[left].span.to(self[right].span);
        if let (Operator::Divide, Some(above), Some(below)) =
            (operator, self.integer_literal(left), self.integer_literal(right))
            && below != 0.0
            && above % below != 0.0
        {
            let (fraction, whole) = (format!("{above:.1} / {below}"), ((above / below).trunc() + 0.0).to_string());
            let hint = Hint::from(format!("write `{fraction}` for the fraction, or `{whole}` for the whole part"));
            let problem = error(span, format!("`{}` divides integers, and would drop a remainder", self.quote(span)));
            return self.refuse(problem.hint(hint.fix(span, fraction).fix(span, whole)));
        }
        let (Some(first), Some(second)) = (self[left].ty.quantity(), self[right].ty.quantity()) else {
            return Ok(layout);
        };
        let power = Fraction::integer(if operator == Operator::Divide { -1 } else { 1 });
        Ok(layout.with(self.combine(first, second, power, span)?))
    }

    fn integer_literal(&self, node: NodeId) -> Option<f64> {
        match self[node].op {
            Op::Integer(value) => Some(value),
            Op::Unary(Unary::Negate) => self.integer_literal(self[node].operands[0]).map(|value| -value),
            _ => None,
        }
    }

    fn wrong_operands(&self, operator: Operator, sign: Span, operands: [NodeId; 2]) -> Diagnostic {
        let [(left, left_span), (right, right_span)] = operands.map(|node| (self[node].ty, self[node].span));
        let (first, second) = (self.describe(left), self.describe(right));
        let problem = error(sign, format!("`{}` does not take `{first}` and `{second}`", self.quote(sign)))
            .label(left_span, format!("this is `{first}`"))
            .label(right_span, format!("this is `{second}`"));
        let floats = left.quantity().is_some() || right.quantity().is_some();
        let ordering = operator.precedence() == Operator::Less.precedence();
        let hint = match (operator, left, right) {
            (Operator::Remainder, ..) if floats => "`%` is for integers: write `mod(a, b)`",
            (Operator::BitXor, ..) if floats => "`^` is exclusive or: for a power, write `pow(x, y)`",
            (Operator::BitAnd, Ty::Bool, Ty::Bool) => return problem.hint(Hint::naming("write", sign, "&&")),
            (Operator::BitOr, Ty::Bool, Ty::Bool) => return problem.hint(Hint::naming("write", sign, "||")),
            (Operator::BitXor, Ty::Bool, Ty::Bool) => return problem.hint(Hint::naming("write", sign, "!=")),
            (Operator::BitAnd | Operator::BitOr | Operator::BitXor, _, Ty::Bool) => {
                "a comparison binds tighter than this: add brackets"
            }
            (Operator::Add, Ty::Bool, Ty::Bool) => "to count them, write `integer(a) + integer(b)`",
            (_, Ty::Bool, _) if ordering => "comparisons do not chain: write `a < b && b < c`",
            (_, Ty::Vector(..), _) | (_, _, Ty::Vector(..)) if ordering => {
                "compare one element, such as `.x`, or `length(v)`"
            }
            (_, Ty::Relation(_), Ty::Relation(_)) if ordering => "compare their positions, `index(r)`",
            (_, Ty::Relation(_), Ty::Relation(_)) => "rows of different tables are never the same row",
            (_, Ty::Matrix(..), Ty::Matrix(..) | Ty::Vector(..)) | (_, Ty::Vector(..), Ty::Matrix(..))
                if operator == Operator::Multiply && left.quantity().and(right.quantity()).is_some() =>
            {
                "the left needs as many columns as the right has rows"
            }
            _ => return self.operand_repair(operator, operands).into_iter().fold(problem, Diagnostic::hint),
        };
        problem.hint(Hint::from(hint).fix_if(self.operation_fix(operator, operands)))
    }

    /// The operation as the hints of [`Self::wrong_operands`] say to write it.
    fn operation_fix(&self, operator: Operator, [left, right]: [NodeId; 2]) -> Option<(Span, String)> {
        let [a, b] = [left, right].map(|node| self.program.sources.text(self[node].span));
        let (sign, ordering) = (operator.symbol(), operator.precedence() == Operator::Less.precedence());
        let code = match (operator, self[left].ty, self[right].ty) {
            (Operator::Remainder, ..) => format!("mod({a}, {b})"),
            // `^` binds loosely, so the operands of `2 * x^2` are not those of the power that is meant.
            (Operator::BitXor, ..) => {
                format!("pow({}, {})", self.simple_text(self[left].span)?, self.simple_text(self[right].span)?)
            }
            (Operator::Add, Ty::Bool, Ty::Bool) => format!("integer({a}) + integer({b})"),
            (_, Ty::Bool, _) if ordering && matches!(self[left].op, Op::Binary(..)) => {
                format!("{a} && {} {sign} {b}", self.program.sources.text(self[self[left].operands[1]].span))
            }
            (_, Ty::Relation(_), Ty::Relation(_)) if ordering => format!("index({a}) {sign} index({b})"),
            _ => return None,
        };
        Some((self[left].span.to(self[right].span), code))
    }

    /// How to convert one operand so that it goes with the other.
    fn operand_repair(&self, operator: Operator, operands: [NodeId; 2]) -> Option<Hint> {
        let logical = matches!(operator, Operator::And | Operator::Or);
        let rank = |&node: &NodeId| match self[node].ty {
            Ty::Bool if logical => 5,
            Ty::Vector(Some(_), _) | Ty::Matrix(..) => 4,
            Ty::Float(_) | Ty::Enum(_) => 3,
            Ty::Vector(None, _) | Ty::Integer => 2,
            _ => 1,
        };
        let [first, second] = operands;
        let (weak, strong) = if rank(&first) < rank(&second) { (first, second) } else { (second, first) };
        let wanted = match (self[weak].ty, self[strong].ty) {
            _ if logical => Ty::Bool,
            (integers @ (Ty::Integer | Ty::Vector(None, _)), strong) if strong.quantity().is_some() => {
                integers.with(PLAIN).with_digits(strong.digits())
            }
            (_, strong) => strong,
        };
        self.repair(self[weak].ty, self[weak].span, wanted)
    }
}
