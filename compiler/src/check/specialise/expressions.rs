//! Specialising expressions.

use lusine_syntax::Span;

use super::Specialiser;
use crate::check::callee::{Callee, Target};
use crate::check::code::{BindingId, BindingKind, Grouping, Known, Node, NodeId, Op, Ranging, RangingKind};
use crate::check::types::{PLAIN, Ty};
use crate::check::{Checked, calls};
use crate::deep;
use crate::program::{
    self, Access, Among, BuiltIn, DefaultWord, Elementary, ExpressionId, ExpressionKind as Kind, Fold, FoldKind,
    LocalId, Rows, Statement, StatementKind, TableId, Type,
};

/// The largest exponent that `pow` works out by repeated multiplication.
const MOST_MULTIPLICATIONS: f64 = 16.0;

impl Specialiser<'_, '_> {
    /// A flat chain of operators is followed with a loop, since it may be very long.
    pub(super) fn expression(&mut self, mut id: NodeId) -> Checked<ExpressionId> {
        let (code, mut chain) = (self.code, Vec::new());
        while let Op::Binary(..) | Op::And | Op::Or = code.nodes[id].op {
            chain.push(&code.nodes[id]);
            id = code.nodes[id].operands[0];
        }
        let mut left = deep(|| self.operation(id))?;
        self.note_unit(left, code.nodes[id].ty);
        for node in chain.into_iter().rev() {
            let (right, ty) = (self.expression(node.operands[1])?, self.ty(node.ty));
            left = match node.op {
                Op::Binary(operator, sign) => {
                    self.push(Kind::Binary(operator, left, right), ty, Span { start: sign.start, ..node.span })
                }
                Op::And => self.push(Kind::And(left, right), ty, node.span),
                _ => self.push(Kind::Or(left, right), ty, node.span),
            }?;
            self.note_unit(left, node.ty);
        }
        Ok(left)
    }

    fn note_unit(&mut self, expression: ExpressionId, ty: Ty) {
        if ty.quantity().is_some_and(|quantity| quantity != PLAIN) {
            let program = &mut self.checker.program;
            program.with_units.insert(program.expressions[expression].span);
        }
    }

    fn expressions(&mut self, nodes: &[NodeId]) -> Checked<Vec<ExpressionId>> {
        nodes.iter().map(|&node| self.expression(node)).collect()
    }

    fn operation(&mut self, id: NodeId) -> Checked<ExpressionId> {
        let node = &self.code.nodes[id];
        let (operands, ty, span) = (node.operands.as_slice(), self.ty(node.ty), node.span);
        if let Some(words) = self.words(node, ty)? {
            return self.constant(words, ty, span);
        }
        let kind = match &node.op {
            Op::Binding(_) | Op::Column(_) | Op::Field(_) | Op::Own(_) => {
                return self.read(id).and_then(|stored| self.at_precision(stored, ty));
            }
            Op::Default(words) => self.followed_rows(words, ty, span)?,
            Op::Global(global) => Kind::Global(*global),
            Op::Step => Kind::Step,
            Op::Compose if matches!(ty, Type::Integer | Type::Float(_) | Type::Double(_)) => {
                return self.expression(operands[0]);
            }
            Op::Compose => Kind::Compose(self.expressions(operands)?),
            Op::Member(_) | Op::Element => {
                let (of, whole) = (self.expression(operands[0])?, self.ty(self.code.nodes[operands[0]].ty));
                Kind::Part { of, access: self.access(id, whole)? }
            }
            Op::CurrentRow(_) | Op::NamedRow(_) => Kind::Relation(self.row_or_relation(id)?),
            Op::Whole(whole) => Kind::Whole { parameter: *whole as u32, row: self.row(operands[0]) },
            Op::RowAt => Kind::RowAt { table: self.target(id), position: self.expression(operands[0])? },
            Op::Lookup => Kind::Lookup { table: self.target(id), key: self.expression(operands[0])? },
            Op::Cell => Kind::Cell { table: self.target(id), coordinates: self.expression(operands[0])? },
            Op::CellAt => Kind::CellAt { table: self.target(id), point: self.expression(operands[0])? },
            Op::Coordinates => Kind::Coordinates(self.row_or_relation(operands[0])?),
            Op::Position => Kind::Position(self.row_or_relation(operands[0])?),
            Op::Ranging(ranging) => self.ranging(ranging, operands)?,
            Op::Call(callee) => self.kernel_call(id, callee, ty)?,
            Op::Unary(operator) => Kind::Unary(*operator, self.expression(operands[0])?),
            Op::Derivative => Kind::Derivative { of: self.expression(operands[0])?, by: self.expression(operands[1])? },
            Op::Change => Kind::Change(self.expression(operands[0])?),
            Op::Choose => return self.choice(operands, ty, span),
            Op::Pow => self.power(operands, span)?,
            Op::BuiltIn(BuiltIn::ToDouble) if let Type::Struct(_) = ty => {
                return self.expression(operands[0]).and_then(|value| self.at_precision(value, ty));
            }
            Op::BuiltIn(function) => self.built_in(*function, operands, span)?,
            Op::Integer(_) | Op::Constant(_) | Op::Flexible(_) | Op::Zero | Op::Length(_) | Op::Measure(..) => {
                unreachable!("these are words")
            }
            Op::Binary(..) | Op::And | Op::Or => unreachable!("these are chains"),
        };
        self.push(kind, ty, span)
    }

    /// A local, an `inout` place or a column, as it is stored.
    fn read(&mut self, id: NodeId) -> Checked<ExpressionId> {
        let Node { op, operands, span, .. } = &self.code.nodes[id];
        let kind = match *op {
            Op::Binding(binding) => match self.code.bindings[binding].kind {
                BindingKind::Inout(position) => Kind::Inout(position as u32),
                _ => Kind::Local(self.local(binding)?),
            },
            Op::Column(column) => return self.read_column(column, id),
            Op::Field(name) => Kind::Field {
                of: self.row_or_relation(operands[0])?,
                column: self.field(self.target(operands[0]), name, *span)?,
            },
            Op::Own(name) => Kind::Own { column: self.own_field(name, *span)? },
            _ => unreachable!("nothing else is stored"),
        };
        let ty = self.stored_type(id)?;
        self.push(kind, ty, *span)
    }

    /// The words of a node that needs no working out.
    fn words(&mut self, node: &Node, ty: Type) -> Checked<Option<Vec<u32>>> {
        Ok(Some(match &node.op {
            Op::Integer(value) => vec![self.checker.integer_word(*value, node.span)?],
            Op::Constant(words) => words.to_vec(),
            Op::Flexible(flexible) => self.checker.flexible_words(*flexible, node.ty, node.span)?,
            Op::Zero => self.checker.zero_words(ty),
            Op::Length(length) => vec![self.instance.length(*length)],
            Op::Binding(binding) if let BindingKind::Constant(position) = self.code.bindings[*binding].kind => {
                let constants = &self.instance.constants;
                constants.iter().find(|constant| constant.0 == position).expect("each call gives it").1.clone()
            }
            Op::Measure(measure, table) => match self.instance.table(*table) {
                table if self.checker.program.tables.is_local(table) => {
                    let table = &self.checker.program.tables[table];
                    measure.words(table.capacity, table.lattice.as_ref(), node.ty.precision(), node.span)
                }
                table => {
                    let layout = self.checker.layout(table, node.span)?;
                    measure.words(layout.capacity, layout.lattice.as_ref(), node.ty.precision(), node.span)
                }
            }
            .map_err(|problem| self.checker.report_in_copy(problem))?,
            _ => return Ok(None),
        }))
    }

    fn followed_rows(&mut self, words: &[DefaultWord], ty: Type, span: Span) -> Checked<Kind> {
        let constant = |word: &DefaultWord| if let DefaultWord::Constant(word) = *word { Some(word) } else { None };
        let parts = self.checker.program.leaves(ty).into_iter().map(|leaf| match leaf.of(words) {
            &[DefaultWord::Row(follower)] => (Kind::Global(follower), leaf.ty),
            words => (Kind::Constant(words.iter().filter_map(constant).collect()), leaf.ty),
        });
        let mut parts: Vec<_> = parts.collect();
        match parts.pop_if(|only| only.1 == ty) {
            Some((only, _)) => Ok(only),
            None => {
                parts.into_iter().map(|(kind, ty)| self.push(kind, ty, span)).collect::<Checked<_>>().map(Kind::Compose)
            }
        }
    }

    pub(super) fn local(&mut self, binding: BindingId) -> Checked<LocalId> {
        if let Some(&local) = self.bindings.get(&binding) {
            return Ok(local);
        }
        let BindingKind::Local { initial: Some(initial), .. } = self.code.bindings[binding].kind else {
            unreachable!("only a constant goes without its declaration")
        };
        let (value, local) = (self.expression(initial)?, self.declare(binding)?);
        self.preamble
            .push(Statement { kind: StatementKind::Declare { local, value }, span: self.code.nodes[initial].span });
        Ok(local)
    }

    pub(super) fn own_field(&mut self, name: &str, span: Span) -> Checked<program::ColumnId> {
        let (table, _) = self.own.expect("a row's own fields are used only in its loop");
        self.field(self.instance.table(table), name, span)
    }

    /// The step from a struct, a vector or a matrix of type `whole` to a part of it.
    pub(super) fn access(&mut self, id: NodeId, whole: Type) -> Checked<Access> {
        let (code, node) = (self.code, &self.code.nodes[id]);
        let (count, stride) = match (&node.op, whole) {
            (Op::Member(position), Type::Struct(id)) => {
                return Ok(Access::Member { offset: self.checker.program.structs[id].fields[*position].offset });
            }
            (_, ty) => {
                let program = &self.checker.program;
                let (element, count) = program.element_of(ty).expect("only structs, vectors and matrices have parts");
                (count, program.width(element))
            }
        };
        Ok(match code.nodes[node.operands[1]].op {
            Op::Integer(index) if (0.0..f64::from(count)).contains(&index) => {
                Access::Member { offset: index as u32 * stride }
            }
            _ => Access::Element { index: self.expression(node.operands[1])?, count, stride },
        })
    }

    /// The local that holds a current or named row.
    pub(super) fn row(&self, id: NodeId) -> LocalId {
        match self.code.nodes[id].op {
            Op::NamedRow(name) => self.bindings[&name],
            Op::CurrentRow(table) => {
                // A procedure reads as if its arguments were written out, so all names of one table share its row.
                let row = match self.in_procedure {
                    true => self.row_in(self.instance.table(table)),
                    false => self.rows.iter().rfind(|row| row.0 == table).map(|row| row.1),
                };
                row.expect("every use has been given a row")
            }
            _ => unreachable!("the checker has seen that this is a row"),
        }
    }

    /// The innermost current row of a table, by whatever name.
    pub(super) fn row_in(&self, table: TableId) -> Option<LocalId> {
        self.rows.iter().rfind(|row| self.instance.table(row.0) == table).map(|row| row.1)
    }

    /// A current or named row as it is, without its boundary, or any other relation.
    pub(super) fn row_or_relation(&mut self, id: NodeId) -> Checked<ExpressionId> {
        let node = &self.code.nodes[id];
        match node.op {
            Op::CurrentRow(_) | Op::NamedRow(_) => {
                self.push(Kind::Local(self.row(id)), Type::Row(self.target(id)), node.span)
            }
            _ => self.expression(id),
        }
    }

    fn ranging(&mut self, ranging: &Ranging, operands: &[NodeId]) -> Checked<Kind> {
        let (inside, outside) = operands.split_at(ranging.inside);
        let (row, inside) = match (ranging.kind, ranging.name) {
            (RangingKind::Range(_), Some(counter)) => (self.declare(counter)?, self.expressions(inside)?),
            _ => self.with_rows(&ranging.tables, ranging.name, |copy| copy.expressions(inside))?,
        };
        let (kind, grouping, over) = match ranging.kind {
            RangingKind::At => {
                return Ok(Kind::At {
                    from: self.row(outside[0]),
                    offset: self.expression(outside[1])?,
                    row,
                    value: inside[0],
                });
            }
            RangingKind::AtRow => {
                return Ok(Kind::AtRow { place: self.expression(outside[0])?, row, value: inside[0] });
            }
            RangingKind::Sample => {
                return Ok(Kind::Sample { point: self.expression(outside[0])?, row, value: inside[0] });
            }
            RangingKind::WholeArgument => unreachable!("a whole argument stands only in a call"),
            RangingKind::Fold(kind, grouping) => (kind, grouping, Rows::Table(self.instance.table(ranging.tables[0]))),
            RangingKind::Range(kind) => (kind, Grouping::All, Rows::Range(self.expression(outside[0])?)),
        };
        let among = match grouping {
            Grouping::All => Among::All,
            Grouping::By => Among::By { relation: inside[0], target: self.row(outside[0]) },
            Grouping::Within => Among::Within {
                points: inside[0],
                centre: self.expression(outside[0])?,
                radius: self.expression(outside[1])?,
                period: outside.get(2).map(|&period| self.expression(period)).transpose()?,
            },
        };
        let mut rest = inside.into_iter().skip(usize::from(grouping != Grouping::All));
        let value = if kind == FoldKind::Count { None } else { rest.next() };
        Ok(Kind::Fold(Box::new(Fold { kind, over, row, value, among, condition: rest.next() })))
    }

    /// An elementary function that was given as an argument is the built-in one, whose derivative is known.
    fn kernel_call(&mut self, id: NodeId, callee: &Callee, ty: Type) -> Checked<Kind> {
        let (call, span) = (self.call(id)?, self.code.nodes[id].span);
        match (calls::defined_by(&self.checker.program.functions[call.function].name), ty.precision()) {
            (Some(function), Some(precision)) if matches!(callee.target, Target::Parameter(_)) => {
                self.checker.define(function, precision, span)?;
                Ok(Kind::BuiltIn(BuiltIn::Elementary(function), call.arguments))
            }
            _ => Ok(Kind::Call(call)),
        }
    }

    fn choice(&mut self, operands: &[NodeId], ty: Type, span: Span) -> Checked<ExpressionId> {
        let parts = self.expressions(operands)?;
        parts.chunks_exact(2).rev().try_fold(parts[parts.len() - 1], |otherwise, arm| {
            self.push(Kind::Choose { condition: arm[0], then: arm[1], otherwise }, ty, span)
        })
    }

    /// The value of an exponent that is constant. One that faults is left to do so when it is reached.
    fn constant_exponent(&mut self, id: NodeId) -> Checked<Option<f64>> {
        let exponent = &self.code.nodes[id];
        if exponent.known == Known::WhenRun || !exponent.ty.is_scalar() {
            return Ok(None);
        }
        let (precision, ty) = (exponent.ty.precision(), self.ty(exponent.ty));
        if let Some(words) = self.words(exponent, ty)? {
            return Ok(Some(precision.value(&words)));
        }
        let key = (exponent.span, precision, self.instance.clone());
        if let Some(&known) = self.checker.specialised.exponents.get(&key) {
            return Ok(known);
        }
        let value = self.checker.run(self.code, &self.instance, id)?.ok().map(|words| precision.value(&words));
        self.checker.specialised.exponents.insert(key, value);
        Ok(value)
    }

    fn power(&mut self, operands: &[NodeId], span: Span) -> Checked<Kind> {
        match self.constant_exponent(operands[1])? {
            Some(whole) if whole == whole.trunc() && whole.abs() <= MOST_MULTIPLICATIONS => {
                self.built_in(BuiltIn::Power(whole as i32), &operands[..1], span)
            }
            _ => self.built_in(BuiltIn::Elementary(Elementary::Pow), operands, span),
        }
    }

    fn built_in(&mut self, function: BuiltIn, operands: &[NodeId], span: Span) -> Checked<Kind> {
        if let BuiltIn::Elementary(elementary) = function {
            self.checker.define(elementary, self.code.nodes[operands[0]].ty.precision(), span)?;
        }
        Ok(Kind::BuiltIn(function, self.expressions(operands)?))
    }
}
