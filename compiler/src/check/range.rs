//! Warnings for arithmetic on constants that leaves the range of a float, as `hbar * hbar` does.

use rustc_hash::FxHashSet;

use super::*;
use crate::interpret::{float, walk};
use crate::program::{
    Access, Binary, BuiltIn, Elementary, ExpressionId, ExpressionKind, LocalId, Number, PlaceRoot, Statement,
    StatementKind, Type, Unary,
};

/// A wider constant is not followed.
const WIDEST: usize = 64;

#[derive(Clone, Copy)]
enum Loss {
    Overflow,
    Underflow,
    Nan,
}

/// Follows the floats of some code that are known when compiling.
struct Follower<'p> {
    program: &'p Program,
    /// The first value of each local that is never assigned.
    locals: FxHashMap<LocalId, ExpressionId>,
    known: FxHashMap<ExpressionId, Vec<u32>>,
    losses: Vec<(ExpressionId, Loss)>,
}

impl Checker<'_> {
    /// Tests are left out, since they try the edges on purpose.
    pub(super) fn warn_of_range_in_functions(&mut self) {
        let tests: FxHashSet<_> = self.program.tests.iter().map(|test| test.function).collect();
        let functions = self.program.functions.iter().filter(|(id, _)| !tests.contains(id));
        let losses: Vec<_> = functions.flat_map(|(_, function)| losses(&self.program, &function.body)).collect();
        self.warn_of_losses(losses);
    }

    /// `function` works out a constant, whose `value` has these `words`.
    pub(super) fn warn_of_range_in_constant(
        &mut self,
        function: program::FunctionId,
        value: ExpressionId,
        words: &[u32],
    ) {
        let program = &self.program;
        let mut found = losses(program, &program.functions[function].body);
        // What a call or a built-in function did inside is not followed, but its outcome shows.
        let loss = |ty: Type, words: &[u32]| {
            let mut floats = program.scalars(ty).into_iter().zip(words).filter(|(ty, _)| matches!(ty, Type::Float(_)));
            floats.find_map(|(_, word)| not_finite(*word))
        };
        let was_meant = |id: ExpressionId| match &program.expressions[id].kind {
            ExpressionKind::Constant(words) => {
                words == &[float::ZERO] || loss(program.expressions[id].ty, words).is_some()
            }
            _ => false,
        };
        if let Some(loss) = loss(program.expressions[value].ty, words)
            && found.is_empty()
            && !walk::expressions(program, function).into_iter().any(was_meant)
        {
            found.push((value, loss));
        }
        self.warn_of_losses(found);
    }

    fn warn_of_losses(&mut self, losses: Vec<(ExpressionId, Loss)>) {
        for (id, loss) in losses {
            let span = walk::extent(&self.program, id);
            if self.program.sources.file(span.file).library || !self.out_of_range.insert(span) {
                continue;
            }
            let warning = |what: &str| Diagnostic::warning(span, format!("`{}` {what}", self.quote(span)));
            let range = "every operation's result, in SI, must be from 1.2e-38 to 3.4e38 in size: take the factors in \
                         another order, or write the value of the whole";
            self.diagnostics.push(match loss {
                Loss::Overflow => warning("is too large for a float, and becomes infinite").hint(range),
                Loss::Underflow => warning("is too small for a float, and becomes 0").hint(range),
                Loss::Nan => warning("is not a number").hint("write `nan` if that is meant"),
            });
        }
    }
}

fn not_finite(word: u32) -> Option<Loss> {
    let value = float::value(word);
    (!value.is_finite()).then(|| if value.is_nan() { Loss::Nan } else { Loss::Overflow })
}

fn losses(program: &Program, body: &[Statement]) -> Vec<(ExpressionId, Loss)> {
    let statements = walk::statements(body);
    let mut follower = Follower { program, locals: FxHashMap::default(), known: FxHashMap::default(), losses: vec![] };
    follower.locals.extend(statements.iter().filter_map(|statement| match statement.kind {
        StatementKind::Declare { local, value } => Some((local, value)),
        _ => None,
    }));
    for statement in &statements {
        if let StatementKind::Assign { place: program::Place { root: PlaceRoot::Local(local), .. }, .. } =
            &statement.kind
        {
            follower.locals.remove(local);
        }
    }
    // An expression is numbered after its operands.
    let mut expressions = walk::subexpressions(program, statements.into_iter().flat_map(walk::roots));
    expressions.sort_unstable();
    for id in expressions {
        if let Some(words) = follower.value(id) {
            follower.known.insert(id, words);
        }
    }
    follower.losses
}

impl Follower<'_> {
    fn value(&mut self, id: ExpressionId) -> Option<Vec<u32>> {
        use ExpressionKind as Kind;
        let (program, known) = (self.program, |id: &ExpressionId| self.known.get(id).cloned());
        let program::Expression { kind, ty, .. } = &program.expressions[id];
        let by_element = matches!(ty, Type::Float(_) | Type::Vector(Number::Float(_), _));
        match kind {
            Kind::Constant(words) => (words.len() <= WIDEST).then(|| words.clone()),
            Kind::Local(local) => known(self.locals.get(local)?),
            Kind::Compose(parts) if by_element => Some(parts.iter().map(known).collect::<Option<Vec<_>>>()?.concat()),
            Kind::Part { of, access: Access::Member { offset } } => {
                Some(known(of)?.get(*offset as usize..)?.get(..program.width(*ty) as usize)?.to_vec())
            }
            Kind::Unary(Unary::Negate, of) if by_element => Some(known(of)?.into_iter().map(float::negate).collect()),
            Kind::BuiltIn(BuiltIn::ToFloat, of) => Some(known(&of[0])?.into_iter().map(float::from_integer).collect()),
            Kind::Binary(operator, left, right) if by_element => {
                let operation = match operator {
                    Binary::Add => float::add,
                    Binary::Subtract => float::subtract,
                    Binary::Multiply => float::multiply,
                    _ => float::divide,
                };
                self.operate(id, &[*left, *right], matches!(operator, Binary::Multiply | Binary::Divide), operation)
            }
            &Kind::BuiltIn(BuiltIn::Power(exponent), ref of) => {
                self.operate(id, of, true, |a, _| float::power(a, exponent))
            }
            Kind::BuiltIn(BuiltIn::Sqrt, of) => self.operate(id, of, true, |a, _| float::sqrt(a)),
            // Only the sizes of these matter, so they need not be the language's to the bit.
            Kind::BuiltIn(BuiltIn::Elementary(Elementary::Pow), of) => {
                self.operate(id, of, true, |a, b| float::clean(float::value(a).powf(float::value(b))))
            }
            Kind::BuiltIn(BuiltIn::Elementary(Elementary::Exp), of) => {
                self.operate(id, of, true, |a, _| float::clean(float::value(a).exp()))
            }
            _ => None,
        }
    }

    /// Applies `operation` by element to one operand or two. Nothing is known of a result that was lost.
    fn operate(
        &mut self,
        id: ExpressionId,
        operands: &[ExpressionId],
        zero_needs_zero: bool,
        operation: impl Fn(u32, u32) -> u32,
    ) -> Option<Vec<u32>> {
        let is_matrix = |id: &ExpressionId| matches!(self.program.expressions[*id].ty, Type::Matrix { .. });
        if operands.iter().any(is_matrix) {
            return None;
        }
        let (left, right) = (self.known.get(operands.first()?)?, self.known.get(operands.last()?)?);
        let mut words = Vec::new();
        for element in 0..left.len().max(right.len()) {
            let [a, b] = [left, right].map(|side| side[element.min(side.len() - 1)]);
            let (word, has_zero) = (operation(a, b), a == float::ZERO || b == float::ZERO);
            let loss = match not_finite(word) {
                _ if not_finite(a).or(not_finite(b)).is_some() => None,
                Some(Loss::Overflow) if has_zero => None,
                None if word == float::ZERO && zero_needs_zero && !has_zero => Some(Loss::Underflow),
                loss => loss,
            };
            if let Some(loss) = loss {
                self.losses.push((id, loss));
                return None;
            }
            words.push(word);
        }
        Some(words)
    }
}
