//! Warnings for arithmetic on constants that leaves the range of its precision, as `hbar * hbar` does.

use lusine_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use crate::program::{
    self, Access, Binary, BuiltIn, Elementary, ExpressionId, ExpressionKind, LocalId, PlaceRoot, Precision, Program,
    Statement, StatementKind, Type, Unary, walk,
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
            program.leaves(ty).iter().find_map(|leaf| not_finite(leaf.ty.precision()?.value(leaf.of(words))))
        };
        let was_meant = |id: ExpressionId| match &program.expressions[id].kind {
            ExpressionKind::Constant(words) => {
                matches!(words[..], [0] | [0, 0]) || loss(program.expressions[id].ty, words).is_some()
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
            let precision = self.program.expressions[id].ty.precision().unwrap_or_default();
            let (name, range) = (
                precision.name(),
                match precision {
                    Precision::Float => {
                        "every operation's result, in SI, must be from 1.2e-38 to 3.4e38 in size: use a `double`, \
                                     take the factors in another order, or write the value of the whole"
                    }
                    Precision::Double => "every operation's result, in SI, must be from 2.2e-308 to 1.8e308 in size",
                },
            );
            self.diagnostics.push(match loss {
                Loss::Overflow => warning(&format!("is too large for a {name}, and becomes infinite")).hint(range),
                Loss::Underflow => warning(&format!("is too small for a {name}, and becomes 0")).hint(range),
                Loss::Nan => warning("is not a number").hint("write `nan` if that is meant"),
            });
        }
    }
}

fn not_finite(value: f64) -> Option<Loss> {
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
        let by_element = ty.precision().is_some() && !matches!(ty, Type::Matrix { .. });
        match kind {
            Kind::Constant(words) => (words.len() <= WIDEST).then(|| words.clone()),
            Kind::Local(local) => known(self.locals.get(local)?),
            Kind::Compose(parts) if by_element => Some(parts.iter().map(known).collect::<Option<Vec<_>>>()?.concat()),
            Kind::Part { of, access: Access::Member { offset } } => {
                Some(known(of)?.get(*offset as usize..)?.get(..program.width(*ty) as usize)?.to_vec())
            }
            Kind::Unary(Unary::Negate, of) if by_element => self.operate(id, &[*of], true, |_, a, _| -a),
            Kind::BuiltIn(BuiltIn::ToFloat | BuiltIn::ToDouble, of) => {
                self.operate(id, of, true, |to, a, _| to.round(a))
            }
            Kind::Binary(operator, left, right) if by_element => {
                let operation = match operator {
                    Binary::Add => Precision::add,
                    Binary::Subtract => Precision::subtract,
                    Binary::Multiply => Precision::multiply,
                    _ => Precision::divide,
                };
                self.operate(id, &[*left, *right], matches!(operator, Binary::Multiply | Binary::Divide), operation)
            }
            &Kind::BuiltIn(BuiltIn::Power(exponent), ref of) => {
                self.operate(id, of, true, |precision, a, _| precision.power(a, exponent))
            }
            Kind::BuiltIn(BuiltIn::Sqrt, of) => self.operate(id, of, true, |precision, a, _| precision.sqrt(a)),
            // Only the sizes of these matter, so they need not be the language's to the bit.
            Kind::BuiltIn(BuiltIn::Elementary(Elementary::Pow), of) => {
                self.operate(id, of, true, |precision, a, b| precision.round(a.powf(b)))
            }
            Kind::BuiltIn(BuiltIn::Elementary(Elementary::Exp), of) => {
                self.operate(id, of, true, |precision, a, _| precision.round(a.exp()))
            }
            _ => None,
        }
    }

    /// The elements of a known number or vector.
    fn elements(&self, id: &ExpressionId) -> Option<Vec<f64>> {
        let (ty, words) = (self.program.expressions[*id].ty, self.known.get(id)?);
        Some(match (ty, ty.precision()) {
            (Type::Matrix { .. } | Type::List(..), _) => return None,
            (_, Some(precision)) => words.chunks(precision.width() as usize).map(|it| precision.value(it)).collect(),
            (_, None) => words.iter().map(|&word| (word as i32).into()).collect(),
        })
    }

    /// Applies `operation` by element to one operand or two. Nothing is known of a result that was lost.
    fn operate(
        &mut self,
        id: ExpressionId,
        operands: &[ExpressionId],
        zero_needs_zero: bool,
        operation: impl Fn(Precision, f64, f64) -> f64,
    ) -> Option<Vec<u32>> {
        let (left, right) = (self.elements(operands.first()?)?, self.elements(operands.last()?)?);
        let (precision, mut words) = (self.program.expressions[id].ty.precision()?, Vec::new());
        for element in 0..left.len().max(right.len()) {
            let [a, b] = [&left, &right].map(|side| side[element.min(side.len() - 1)]);
            let (result, has_zero) = (operation(precision, a, b), a == 0.0 || b == 0.0);
            let loss = match not_finite(result) {
                _ if not_finite(a).or(not_finite(b)).is_some() => None,
                Some(Loss::Overflow) if has_zero => None,
                None if result == 0.0 && zero_needs_zero && !has_zero => Some(Loss::Underflow),
                loss => loss,
            };
            if let Some(loss) = loss {
                self.losses.push((id, loss));
                return None;
            }
            words.extend(precision.words(result));
        }
        Some(words)
    }
}
