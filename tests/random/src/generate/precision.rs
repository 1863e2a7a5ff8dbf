//! Doubles: programs that have nothing else, and doubles among floats.

use super::Generator;
use super::scope::Scope;
use super::types::Type;

#[derive(Clone, Copy, PartialEq)]
pub enum Numbers {
    Floats,
    /// Floats, some of which are widened on their way, and a few doubles of state.
    Mixed,
    /// The program is run with `--precision double`.
    Doubles,
}

impl Numbers {
    pub fn of(seed: u64) -> Self {
        match fastrand::Rng::with_seed(!seed).usize(..100) {
            0..64 => Self::Floats,
            64..82 => Self::Mixed,
            _ => Self::Doubles,
        }
    }

    /// The program, with what stands for `bits` and for a float's limits made to suit doubles.
    pub fn suit(self, source: String) -> String {
        let all_bits = "integer all_bits(double x) {\nreturn (double_bits(x).x ^ double_bits(x).y);\n}\n";
        match self {
            Self::Floats => source,
            Self::Mixed => format!("{all_bits}{source}"),
            Self::Doubles => {
                let source =
                    source.replace("1.2e-38", "2.3e-308").replace("3e38", "1.7e308").replace("1e-20", "1e-160");
                let source = source.replace("16777216.0", "9007199254740992.0").replace("bits(", "all_bits(");
                format!("{all_bits}{}", source.replace("from_all_bits(", "from_bits("))
            }
        }
    }
}

impl Generator {
    /// Whether to widen something here.
    pub(super) fn widens(&self, percent: usize) -> bool {
        self.numbers == Numbers::Mixed && self.chance(percent)
    }

    /// A value of a type, widened if that holds floats.
    pub(super) fn widened(&self, value: String, ty: Type) -> String {
        if matches!(ty.element(), Type::Float | Type::Matrix(..) | Type::Points) {
            format!("double({value})")
        } else {
            value
        }
    }

    /// A value of a type that may have come out as doubles, as floats again.
    pub(super) fn narrowed(&self, value: String, ty: Type) -> String {
        match ty.element() {
            Type::Float | Type::Matrix(..) | Type::Points => format!("float({value})"),
            _ => value,
        }
    }

    /// The field or the global `wide`, which no expression reads.
    pub(super) fn declare_wide(&self) -> &'static str {
        if self.numbers == Numbers::Mixed { "double wide = 0.1;\n" } else { "" }
    }

    /// Statements of `main` that change, fold and send to the doubles of state.
    pub(super) fn stir_wide(&self) -> String {
        let stir = |table: usize| {
            let rows = self.rows_of(table, &Scope::procedure()).filter(|_| self.widens(70))?;
            let value = self.expression(Type::Float, &rows, 1);
            let fold = self.one_of(&["sum", "sum", "max", "mean"]);
            let target = format!("row(t{table}, mod(hash(index(t{table}), 1), count(t{table})))");
            Some(match self.number(0..=2) {
                0 => format!("t{table}.wide = tame(((t{table}.wide / 3.0) + {value}));\n"),
                1 => format!("{target}.wide += (tame({value}) / wide);\n"),
                _ => format!("wide = (1.1 + abs(tame({fold}((t{table}.wide * 0.7)))));\n"),
            })
        };
        (0..self.tables.len()).filter_map(stir).collect()
    }
}
