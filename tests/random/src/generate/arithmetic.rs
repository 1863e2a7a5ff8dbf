//! Operators and built-in functions on numbers, vectors and matrices.

use super::Generator;
use super::scope::Scope;
use super::types::Type;

/// Functions with a finite value nearly everywhere.
const TOTAL: [&str; 12] = ["sin", "cos", "tan", "atan", "tanh", "asinh", "cbrt", "exp", "exp2", "expm1", "erf", "erfc"];
const OF_POSITIVES: [&str; 5] = ["log", "log2", "log10", "log1p", "acosh"];
const OF_SMALL_VALUES: [&str; 5] = ["asin", "acos", "sinh", "cosh", "atanh"];

impl Generator {
    pub(super) fn float_operation(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let widens = self.widens(30);
        let inner = |ty| {
            let value = self.expression(ty, scope, depth);
            if widens && self.chance(70) { self.widened(value, ty) } else { value }
        };
        let (same, or_scalar) = (|| inner(ty), || inner(if self.chance(50) { ty } else { Type::Float }));
        let integers = if let Type::Floats(length) = ty { Type::Integers(length) } else { Type::Integer };
        let rounding = || self.one_of(&["abs", "sign", "floor", "ceil", "trunc", "round", "-"]);
        self.attempt(&[
            (16, &|| Some(format!("({} {} {})", same(), self.one_of(&["+", "-"]), same()))),
            (9, &|| Some(format!("({} * {})", or_scalar(), same()))),
            (4, &|| Some(format!("({} / {})", same(), or_scalar()))),
            (3, &|| Some(format!("({}({}))", rounding(), same()))),
            (3, &|| {
                Some(format!("{}({}, {})", self.one_of(&["min", "max", "mod", "nearest_image"]), same(), or_scalar()))
            }),
            (2, &|| {
                Some(format!(
                    "{}({}, {}, {})",
                    self.one_of(&["clamp", "mix", "smoothstep"]),
                    same(),
                    same(),
                    or_scalar()
                ))
            }),
            (2, &|| Some(format!("sqrt({}({}))", if self.chance(90) { "abs" } else { "" }, same()))),
            (1, &|| Some(format!("pow({}, {})", same(), self.one_of(&["2", "3", "-1", "-2", "0", "1", "5"])))),
            (3, &|| Some(format!("float({})", inner(integers)))),
            (1, &|| Some(self.elementary(&same))),
            (5, &|| self.geometry(ty, &inner)),
        ])
        .map(|value| if widens { self.narrowed(value, ty) } else { value })
    }

    fn elementary(&self, argument: &dyn Fn() -> String) -> String {
        match self.number(0..=9) {
            0..=4 => format!("{}({})", self.one_of(&TOTAL), argument()),
            5..=6 => format!("{}(abs({}))", self.one_of(&OF_POSITIVES), argument()),
            7 => format!("{}(({} * 0.2))", self.one_of(&OF_SMALL_VALUES), argument()),
            8 => format!("{}({}, {})", self.one_of(&["atan2", "hypot"]), argument(), argument()),
            _ => format!("pow(abs({}), {})", argument(), argument()),
        }
    }

    /// Operations whose operands have another type than their result.
    fn geometry(&self, ty: Type, inner: &dyn Fn(Type) -> String) -> Option<String> {
        let side = self.one_of(&[2, 2, 2, 3, 3, 4]);
        let (vector, float) = (|| inner(Type::Floats(side)), || inner(Type::Float));
        Some(match (ty, self.number(0..=9)) {
            (Type::Float, 0..=2) => format!("{}({}, {})", self.one_of(&["dot", "distance"]), vector(), vector()),
            (Type::Float, 3..=4) => format!("length({})", vector()),
            (Type::Float, 5) => {
                format!("{}({})", self.one_of(&["trace", "determinant"]), inner(Type::Matrix(side, side)))
            }
            (Type::Float, 6) => format!("float({})", inner(Type::Bool)),
            (Type::Float, 7) if !self.smooth => {
                format!("from_bits((bits(float({})) ^ {}))", float(), inner(Type::Integer))
            }
            (Type::Float, 8) => format!("(between(({} * (1 km)), to = ({} * (3 m))) / (1 km))", float(), float()),
            (Type::Float, _) => format!("noise({}, {})", inner(Type::Integer), inner(Type::Integer)),
            (Type::Floats(3), 0..=2) => format!("cross({}, {})", inner(ty), inner(ty)),
            (Type::Floats(rows @ 2..=4), 3..=4) => format!("({} * {})", inner(Type::Matrix(rows, side)), vector()),
            (_, 5..=7) => format!("normalize({})", inner(ty)),
            _ => return None,
        })
    }

    pub(super) fn integer_operation(&self, ty: Type, scope: &Scope, depth: usize) -> Option<String> {
        let inner = |ty| self.expression(ty, scope, depth);
        let same = || inner(ty);
        let floats = if let Type::Integers(length) = ty { Type::Floats(length) } else { Type::Float };
        let divisor = || match self.number(0..=2) {
            _ if self.dares() => format!("(({} + lusine.step) & 7)", inner(Type::Integer)),
            0 => format!("({} | 1)", inner(Type::Integer)),
            _ => format!("({} | 0)", self.one_of(&["1", "2", "3", "7", "8", "(-1)", "(-4)", "(-5)", "1000"])),
        };
        let scalar = usize::from(ty == Type::Integer);
        let bitwise = || self.one_of(&["&", "|", "^", "<<", ">>", ">>>"]);
        self.attempt(&[
            (10, &|| Some(format!("({} {} {})", same(), self.one_of(&["+", "+", "-", "*"]), same()))),
            (3, &|| Some(format!("({} {} {})", same(), self.one_of(&["/", "%"]), divisor()))),
            (1, &|| Some(format!("mod({}, {})", same(), divisor()))),
            (2, &|| Some(format!("({}({}))", self.one_of(&["abs", "sign", "-"]), same()))),
            (2, &|| Some(format!("{}({}, {})", self.one_of(&["min", "max"]), same(), same()))),
            (1, &|| Some(format!("clamp({}, {}, {})", same(), same(), inner(Type::Integer)))),
            (3, &|| Some(format!("integer({})", inner(floats)))),
            (4 * scalar, &|| Some(format!("({} {} {})", same(), bitwise(), same()))),
            (scalar, &|| Some(format!("(~{})", same()))),
            (scalar, &|| (!self.smooth).then(|| format!("bits({})", inner(Type::Float)))),
            (scalar, &|| Some(format!("integer({})", inner(self.one_of(&[Type::Bool, Type::Enum]))))),
            (2 * scalar, &|| {
                Some(format!("index({})", inner(Type::Relation(self.number(0..=self.state_tables() - 1)))))
            }),
        ])
    }

    pub(super) fn matrix_operation(&self, rows: usize, columns: usize, scope: &Scope, depth: usize) -> Option<String> {
        let inner = |ty| self.expression(ty, scope, depth.min(1));
        let (same, side) = (|| inner(Type::Matrix(rows, columns)), self.number(2..=3));
        Some(match self.number(0..=6) {
            0 => format!("({} {} {})", same(), self.one_of(&["+", "-"]), same()),
            1 => format!("({} * {})", inner(Type::Float), same()),
            2 => format!("({} * {})", inner(Type::Matrix(rows, side)), inner(Type::Matrix(side, columns))),
            3 => format!("transpose({})", inner(Type::Matrix(columns, rows))),
            4 => format!("outer({}, {})", inner(Type::Floats(rows)), inner(Type::Floats(columns))),
            _ if rows == columns => format!("inverse({})", same()),
            _ => return None,
        })
    }
}
