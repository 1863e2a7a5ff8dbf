//! The built-in functions of tables, lattices and rows.

use lusine_syntax::tree::{Call, Expression};
use lusine_syntax::{Diagnostic, Span};

use crate::check::code::{Measure, NodeId, Op};
use crate::check::types::{TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::program::{self, BuiltIn, Precision};

const FUNCTIONS: &[(&str, &[&str])] = &[
    ("index", &["c"]),
    ("coordinates", &["c"]),
    ("position", &["c"]),
    ("row", &["t", "i"]),
    ("cell", &["cells", "p"]),
    ("sample", &["e", "p"]),
    ("capacity", &["t"]),
    ("size", &["cells"]),
    ("spacing", &["cells"]),
];

/// Each function's name, and those of its parameters.
pub(super) fn signatures() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    FUNCTIONS.iter().map(|function| (function.0, function.1))
}

impl Measure {
    pub fn words(
        self,
        capacity: u32,
        lattice: Option<&program::Lattice>,
        precision: Precision,
        span: Span,
    ) -> Result<Vec<u32>, Diagnostic> {
        Ok(match self {
            Self::Capacity if lattice.is_some_and(program::Lattice::is_vast) => {
                return Err(error(
                    span,
                    format!("this lattice passes the limit of {capacity} rows that an integer can count"),
                ));
            }
            Self::Capacity => vec![capacity],
            Self::Size => lattice.iter().flat_map(|lattice| &lattice.axes).map(|axis| axis.size).collect(),
            Self::Spacing => {
                lattice.iter().flat_map(|lattice| precision.words(lattice.spacing_at(precision))).collect()
            }
        })
    }
}

impl<'a> Checker<'a> {
    pub(super) fn table_function(&mut self, name: &str, call: &'a Call, span: Span) -> Checked<NodeId> {
        let &(_, parameters) = FUNCTIONS.iter().find(|known| known.0 == name).expect("the name was listed");
        let arguments = self.built_in_arguments(call, parameters, span)?;
        let first = arguments[0];
        match name {
            "index" | "coordinates" | "position" => self.row_function(name, first, span),
            "sample" => self.sample(first, arguments[1], span),
            "row" => {
                let (table, _) = self.required_table(first, "`row`")?;
                let position = self.value_as(arguments[1], Ty::Integer, arguments[1].span)?;
                self.found_row(Op::RowAt, table, position, span)
            }
            "cell" => {
                let (table, _) = self.required_table(first, "`cell`")?;
                let axes = self.require_lattice(table, first.span, name)?;
                let point = self.point(arguments[1], axes)?;
                self.found_row(Op::CellAt, table, point, span)
            }
            _ => self.measure(name, first, span),
        }
    }

    fn row_function(&mut self, name: &str, argument: &'a Expression, span: Span) -> Checked<NodeId> {
        let mut row = self.value(argument)?;
        // Here a whole parameter stands for its row even if it holds a relation.
        if matches!(self[row].op, Op::Whole(_)) && self.whole_struct(self[row].operands[0]).is_none() {
            row = self[row].operands[0];
        } else {
            row = self.row_of(row);
        }
        let table = match self[row].ty {
            Ty::Relation(table) => table,
            Ty::None if name == "index" => return Ok(self.push(Op::Compose, vec![row], Ty::Integer, span)),
            _ => {
                let hint = format!("give it a table's name for the current row, as in `{name}(cells)`, or a relation");
                return self.refuse(self.wrong_argument(name, "a row", row, Some(hint.into())));
            }
        };
        if name == "index" {
            return Ok(self.push(Op::BuiltIn(BuiltIn::ToInteger), vec![row], Ty::Integer, span));
        }
        let axes = self.require_lattice(table, argument.span, name)?;
        let (op, element) =
            if name == "position" { (Op::Position, Some(self.si("m", 1))) } else { (Op::Coordinates, None) };
        Ok(self.push(op, vec![row], Ty::Vector(element, axes), span))
    }

    fn measure(&mut self, name: &str, argument: &'a Expression, span: Span) -> Checked<NodeId> {
        let (table, _) = self.required_table(argument, &format!("`{name}`"))?;
        let (measure, ty) = match name {
            "capacity" => (Measure::Capacity, Ty::Integer),
            "size" => (Measure::Size, Ty::Vector(None, self.require_lattice(table, argument.span, name)?)),
            _ => (
                Measure::Spacing,
                self.require_lattice(table, argument.span, name).map(|_| Ty::Float(self.si("m", 1)))?,
            ),
        };
        let TableRef::Declared(id) = table else {
            return Ok(self.push(Op::Measure(measure, table), Vec::new(), ty, span));
        };
        let layout = self.layout(id, span)?;
        Ok(match (ty, &layout.lattice) {
            (Ty::Float(metres), Some(lattice)) => {
                self.float_literal(lattice.spacing.into(), lattice.double_spacing, metres, span)
            }
            (_, lattice) => {
                let words = measure.words(layout.capacity, lattice.as_ref(), ty.precision(), span);
                let words = words.or_else(|problem| self.refuse(problem))?;
                self.constant(words, ty, span)
            }
        })
    }
}
