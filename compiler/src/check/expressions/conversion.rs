//! Making a value fit its place: the few conversions of literals, and the errors when nothing helps.

use lusine_syntax::{Diagnostic, Hint, Span};

use crate::check::code::{BindingKind, Flexible, Known, Literal, NodeId, Op};
use crate::check::types::{PLAIN, Quantity, RecordId, TableRef, Ty};
use crate::check::{Checked, Checker, error};
use crate::units::Dimension;

impl<'a> Checker<'a> {
    /// Turns an integer literal into a float. Anything else stays as it is.
    pub(in crate::check) fn make_float(&mut self, node: NodeId) -> Checked<()> {
        if self[node].literal.integers == 0 {
            return Ok(());
        }
        if let Op::Integer(value) = self[node].op {
            self[node].op = Op::Flexible(Flexible::Literal(value, value));
        }
        for operand in self[node].operands.clone() {
            self.make_float(operand)?;
        }
        self[node].ty = self[node].ty.with(PLAIN).with_digits(self.frame.float);
        self[node].flexible = !self.frame.float.is_double();
        self[node].literal.integers = 0;
        Ok(())
    }

    /// Makes floats of the integer literals among `nodes`, if any of them holds floats.
    pub(in crate::check) fn match_floats(&mut self, nodes: &[NodeId]) -> Checked<()> {
        if nodes.iter().any(|&node| self[node].ty.quantity().is_some()) {
            nodes.iter().try_for_each(|&node| self.make_float(node))?;
        }
        Ok(())
    }

    fn claim_none(&mut self, node: NodeId, ty: Ty) {
        if self[node].ty != Ty::None {
            return;
        }
        if !self.is_settled(ty) {
            self[node].known = self[node].known.max(Known::WhenSpecialised);
        }
        self[node].ty = ty;
        for operand in self[node].operands.clone() {
            self.claim_none(operand, ty);
        }
    }

    /// `node` as a value of the type that `origin` asks for.
    pub(in crate::check) fn convert(&mut self, node: NodeId, wanted: Ty, origin: Span) -> Checked<NodeId> {
        if wanted.quantity().is_some() && self[node].ty.with(PLAIN) == wanted.with(PLAIN) {
            self.make_float(node)?;
        }
        match (self[node].ty, wanted) {
            (given, _) if self[node].literal.any_unit && given.differs_at_most_in_unit(wanted) => {
                self[node].ty = wanted.with_digits(given.digits());
            }
            (Ty::None, Ty::Relation(_)) => self.claim_none(node, wanted),
            (_, Ty::Struct(record)) if self.whole_struct(node).is_some_and(|own| self.is_same_struct(own, record)) => {
                return self.gather_fields(node, record);
            }
            (Ty::Struct(given), Ty::Struct(record)) if self.is_same_struct(given, record) => {}
            (given, _) => self.require_type(given, self[node].span, wanted, origin)?,
        }
        self.convert_precision(node, wanted, origin)
    }

    /// The struct of a whole parameter, if `node` is one of its rows.
    pub(in crate::check) fn whole_struct(&self, node: NodeId) -> Option<RecordId> {
        match (&self[node].op, self[node].ty) {
            (Op::CurrentRow(_) | Op::NamedRow(_), Ty::Relation(table @ TableRef::Variable(position))) => {
                self.frame.variables.tables[position].fields.filter(|_| self.is_whole(table))
            }
            _ => None,
        }
    }

    /// A struct made of the fields of the same names in `node`.
    fn gather_fields(&mut self, node: NodeId, record: RecordId) -> Checked<NodeId> {
        let fields = self.fields_for(node, record)?;
        Ok(self.push(Op::Compose, fields, Ty::Struct(record), self[node].span))
    }

    /// The fields in `node` that have the names of a struct's, each at the precision that it has there.
    pub(in crate::check) fn fields_for(&mut self, node: NodeId, record: RecordId) -> Checked<Vec<NodeId>> {
        self.each(&self.record(record).fields, |checker, field| {
            let value = checker.field(node, field.name(), checker[node].span)?;
            checker.convert_precision(value, field.ty, field.written.ty.span)
        })
    }

    /// Brings values to one type, and says how a choice among them may still bend.
    pub(in crate::check) fn unite(&mut self, nodes: &mut [NodeId]) -> Checked<(Ty, Literal)> {
        self.match_floats(nodes)?;
        let firm = nodes.iter().find(|&&node| !self[node].literal.any_unit && self[node].ty != Ty::None);
        let anchor = *firm.unwrap_or(&nodes[0]);
        let (mut ty, origin) = (self[anchor].ty, self[anchor].span);
        if let Some(&widened) = nodes.iter().find(|&&node| self.is_widened_struct(self[node].ty, ty)) {
            ty = self[widened].ty;
        }
        for node in nodes.iter_mut() {
            *node = self.convert(*node, ty.of_any_precision(), origin)?;
        }
        let literals = || nodes.iter().map(|&node| self[node].literal);
        let integers = literals().map(|literal| Some(literal.integers).filter(|&count| count > 0)).sum::<Option<u32>>();
        let (any_unit, on_a_scale) = (literals().all(|each| each.any_unit), literals().all(|each| each.on_a_scale));
        Ok((ty, Literal { integers: integers.unwrap_or(0), any_unit, on_a_scale }))
    }

    pub(in crate::check) fn require_type(&mut self, given: Ty, span: Span, wanted: Ty, origin: Span) -> Checked<()> {
        if self.agree(given, wanted, span) {
            return Ok(());
        }
        self.refuse(self.mismatch(given, span, wanted, origin))
    }

    /// Whether two types are the same, given that each call will check that two open tables are one.
    fn agree(&mut self, given: Ty, wanted: Ty, span: Span) -> bool {
        match (given, wanted) {
            _ if given == wanted => true,
            (Ty::Relation(first @ TableRef::Variable(_)), Ty::Relation(second @ TableRef::Variable(_))) => {
                self.require_real_table(second, span);
                self.require_same_table(first, second, span)
            }
            (Ty::List(own, first, count), Ty::List(unit, second, length)) if (own, count) == (unit, length) => {
                self.agree(self.types.elements[first], self.types.elements[second], span)
            }
            (Ty::Struct(first), Ty::Struct(second)) if !self.is_settled(wanted) => {
                let (first, second) = (self.record(first), self.record(second));
                first.names().eq(second.names())
                    && first
                        .fields
                        .iter()
                        .zip(&second.fields)
                        .all(|(first, second)| self.agree(first.ty, second.ty, span))
            }
            _ => false,
        }
    }

    pub(in crate::check) fn mismatch(&self, given: Ty, span: Span, wanted: Ty, origin: Span) -> Diagnostic {
        if let (Some(found), Some(expected), true) =
            (given.quantity(), wanted.quantity(), given.differs_at_most_in_unit(wanted))
        {
            return self.unit_mismatch((found, span), (expected, origin));
        }
        self.repair(given, span, wanted)
            .into_iter()
            .fold(self.wrong_type(given, span, wanted, origin), Diagnostic::hint)
    }

    pub(in crate::check) fn wrong_type(&self, given: Ty, span: Span, wanted: Ty, origin: Span) -> Diagnostic {
        let (found, expected) = (self.describe(given), self.describe(wanted));
        let mut problem =
            error(span, format!("expected `{expected}`, found `{found}`")).label(span, format!("this is `{found}`"));
        if origin != span {
            problem = problem.label(origin, format!("this is `{expected}`"));
        }
        problem
    }

    /// How to get a value of the `wanted` type from the one at `span`.
    pub(in crate::check) fn repair(&self, given: Ty, span: Span, wanted: Ty) -> Option<Hint> {
        let (words, before, after) = match (given, wanted) {
            (Ty::Integer | Ty::Bool, Ty::Float(_)) | (Ty::Vector(None, _), Ty::Vector(Some(_), _)) => {
                let name = wanted.precision().name();
                (format!("only an integer literal becomes a {name} by itself: write"), format!("{name}("), ")")
            }
            (Ty::Float(_) | Ty::Bool | Ty::Enum(_), Ty::Integer) | (Ty::Vector(Some(_), _), Ty::Vector(None, _)) => {
                ("nothing becomes an integer by itself: write".into(), "integer(".into(), ")")
            }
            (Ty::Integer | Ty::Float(_), Ty::Bool) => ("compare it:".into(), String::new(), " != 0"),
            (Ty::Relation(_), Ty::Bool) => ("compare it:".into(), String::new(), " != none"),
            (Ty::Relation(_), Ty::Integer) => ("its position is".into(), "index(".into(), ")"),
            (Ty::Integer, Ty::Relation(table)) => {
                ("the row at a position is".into(), format!("row({}, ", self.table_name(table)), ")")
            }
            (Ty::Text, Ty::Relation(table)) => {
                ("the row with a key is".into(), format!("{}[", self.table_name(table)), "]")
            }
            (Ty::Integer | Ty::Float(_), Ty::Vector(..)) => {
                let vector = self.describe(wanted);
                let hint = Hint::from(format!("`{vector}({})` repeats it in every element", self.quote(span)));
                return Some(hint.fix_if(self.wrapped(&format!("{vector}("), span, ")")));
            }
            _ => return self.advice(given, span, wanted).map(Hint::from),
        };
        let hint = Hint::from(format!("{words} `{before}{}{after}`", self.quote(span)));
        Some(hint.fix_if(self.wrapped(&before, span, after)))
    }

    /// The same, where the writer has a choice to make.
    fn advice(&self, given: Ty, span: Span, wanted: Ty) -> Option<String> {
        let text = self.quote(span);
        Some(match (given, wanted) {
            (Ty::Integer | Ty::Text, Ty::Enum(id)) => {
                let declared = &self.program.enums[id];
                format!(
                    "name a member, such as `{}.{}`, or compare `integer(...)` of it",
                    declared.name, declared.members[0]
                )
            }
            (Ty::Matrix(..), Ty::List(..)) => "for a list of vectors, write `vector(a, b)` and not braces".to_owned(),
            (Ty::Vector(..), Ty::Float(_) | Ty::Integer) => {
                format!("take one element, as in `.x`, or `length({text})`")
            }
            (Ty::Relation(table), Ty::Struct(_)) => {
                format!(
                    "a row is not a copy of its struct: take a `relation<{}>`, or list its fields in braces",
                    self.table_name(table)
                )
            }
            (Ty::Relation(_), Ty::Float(_) | Ty::Vector(..)) => format!("name one of its fields: `{text}.field`"),
            _ => return None,
        })
    }

    /// "`m`" or "no unit".
    pub(in crate::check) fn unit_phrase(&self, quantity: Quantity) -> String {
        match self.unit_name(quantity).as_str() {
            "" => "no unit".to_owned(),
            name => format!("`{name}`"),
        }
    }

    pub(in crate::check) fn unit_label(&self, quantity: Quantity) -> String {
        match self.unit_name(quantity).as_str() {
            "" => "this has no unit".to_owned(),
            name => format!("this is in `{name}`"),
        }
    }

    /// Shows two units that should agree, each where it arose.
    pub(in crate::check) fn unit_mismatch(
        &self,
        (given, span): (Quantity, Span),
        (wanted, origin): (Quantity, Span),
    ) -> Diagnostic {
        let message =
            format!("the units do not agree: expected {}, found {}", self.unit_phrase(wanted), self.unit_phrase(given));
        let mut problem = error(span, message).label(span, self.unit_label(given));
        if origin != span {
            problem = problem.label(origin, self.unit_label(wanted));
        }
        self.unit_repair(given, span, wanted, origin).into_iter().fold(problem, Diagnostic::hint)
    }

    /// How to give a unit to a bare number, or to a local that started as a bare zero.
    fn bare_value_repair(&self, span: Span, own: Quantity, wanted: Quantity) -> Option<Hint> {
        let (text, unit) = (Some(self.quote(span)).filter(|_| own == PLAIN)?, self.unit_name(wanted));
        if text.parse::<f64>().is_ok() {
            return Some(Hint::naming("give the number its unit:", span, &format!("{text} {unit}")));
        }
        match self.frame.code.bindings[*self.frame.scope.get(text.as_str())?].kind {
            BindingKind::Local { initial: Some(initial), .. } if self[initial].literal.any_unit => {
                Some(format!("a bare zero has no unit: declare it as `float<{unit}> {text}`").into())
            }
            _ => None,
        }
    }

    fn unit_repair(&self, given: Quantity, span: Span, wanted: Quantity, origin: Span) -> Option<Hint> {
        let missing = self.dimension(wanted).over(self.dimension(given))?;
        if missing.variables().next().is_some() {
            return Some(
                "a unit variable stands for every unit, so what it is compared with must come from a parameter".into(),
            );
        }
        if let Some(hint) =
            self.bare_value_repair(span, given, wanted).or_else(|| self.bare_value_repair(origin, wanted, given))
        {
            return Some(hint);
        }
        if let name @ ("C" | "F") = self.unit_name(given).as_str()
            && *self.dimension(wanted) == Dimension::base("K")
        {
            let hint = Hint::from(format!("`{name}` is an electrical unit; the temperature scale is `deg{name}`"));
            let number = self.program.sources.text(span).strip_suffix(name);
            return Some(hint.fix_if(number.map(|number| (span, format!("{number}deg{name}")))));
        }
        if let (true, word @ ("float" | "double")) = (wanted == PLAIN, self.program.sources.text(origin)) {
            return Some(Hint::naming("declare it as", origin, &format!("{word}<{}>", self.unit_name(given))));
        }
        if wanted == PLAIN {
            return Some(
                format!("divide it by a value in `{}`, or give its place that unit", self.unit_name(given)).into(),
            );
        }
        if given == PLAIN {
            return Some(format!("multiply it by a value in `{}`", self.unit_name(wanted)).into());
        }
        let divides = missing.factors().all(|factor| factor.1.numerator < 0);
        let factor = if divides { self.dimension(given).over(self.dimension(wanted))? } else { missing };
        let verb = if divides { "dividing" } else { "multiplying" };
        (factor.factors().count() == 1 && factor.factors().all(|factor| factor.1.denominator == 1))
            .then(|| format!("{verb} it by a value in `{factor}` would make them agree").into())
    }
}
