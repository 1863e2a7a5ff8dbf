//! Expressions, each of which becomes the list of its leaves.

use super::Tracer;
use crate::derive::Root;
use crate::derive::build::Builder;
use crate::derive::graph::*;
use crate::program::{
    Access, Binary, BuiltIn, ColumnId, Expression, ExpressionId, ExpressionKind, LocalId, NONE, TableId, Type,
};

/// An operand's leaves and type.
type Operand<'v> = (&'v [Value], Type);

/// Element `position` of a value, where a scalar stands for every element.
fn element(value: &[Value], position: usize) -> Value {
    value[position.min(value.len() - 1)]
}

impl Tracer<'_, '_> {
    pub fn expression(&mut self, id: ExpressionId) -> Vec<Value> {
        let (Expression { kind, ty, span }, outer) = (self.build.program.expressions[id].clone(), self.build.span);
        if self.build.error.is_some() {
            return self.stand_in(ty);
        }
        self.stand_at(span);
        let values = crate::deep(|| self.evaluate(kind, ty));
        self.build.span = outer;
        values
    }

    /// Something of a type, for use after an error.
    fn stand_in(&mut self, ty: Type) -> Vec<Value> {
        match ty {
            Type::Row(table) => self.origin(table),
            _ => self.zeros(ty),
        }
    }

    pub(super) fn type_of(&self, id: ExpressionId) -> Type {
        self.build.program.expressions[id].ty
    }

    fn evaluate(&mut self, kind: ExpressionKind, ty: Type) -> Vec<Value> {
        use ExpressionKind as Kind;
        match kind {
            Kind::Constant(words) => {
                let leaves = self.build.program.leaves(ty).into_iter();
                leaves.map(|leaf| self.build.constant(leaf.ty, leaf.of(&words))).collect()
            }
            Kind::Local(local) => self.local(local),
            Kind::Global(global) => self.root(Root::Global(global), ty),
            Kind::Inout(_) => unreachable!("the procedure has been written out in its caller"),
            Kind::Own { column } => self.root(Root::Own(column), ty),
            Kind::Step => self.root(Root::Step, ty),
            Kind::Compose(parts) => parts.into_iter().flat_map(|part| self.expression(part)).collect(),
            Kind::Part { of, access } => {
                let whole = self.expression(of);
                self.part(&whole, access, ty)
            }
            Kind::Field { of, column } => {
                let spot = self.spot(of);
                self.load(column, &spot)
            }
            Kind::Whole { parameter, row } => {
                let mut values = self.whole(parameter, row, Self::expression);
                for (_, column) in self.activation().nudged.clone().into_iter().filter(|it| it.0 == parameter) {
                    let spot = self.local(row);
                    for (value, nudge) in values.iter_mut().zip(self.load(column, &spot)) {
                        *value = if self.build.is_floating(nudge) { self.build.add(*value, nudge) } else { *value };
                    }
                }
                values
            }
            Kind::Relation(row) => {
                let spot = self.expression(row);
                vec![self.build.relation(&spot)]
            }
            Kind::RowAt { position: operand, .. } => self.apply(Op::RowAt, operand, ty),
            Kind::Lookup { key: operand, .. } => self.apply(Op::Lookup, operand, ty),
            Kind::Cell { coordinates: operand, .. } => self.apply(Op::Cell, operand, ty),
            Kind::CellAt { table, point } => {
                let cells = self.in_cells(table, point).into_iter();
                let coordinates: Vec<_> = cells.map(|x| self.round_down(x).1).collect();
                vec![self.build.apply(Op::Cell, &coordinates, ty)]
            }
            Kind::Coordinates(of) => self.coordinates(of),
            Kind::Position(of) => self.position(of, self.build.program.shape_of(ty).0),
            Kind::At { from, offset, row, value } => {
                let (mut spot, further) = (self.local(from), self.expression(offset));
                spot[1..].iter_mut().zip(further).for_each(|(moved, by)| *moved = self.build.add(*moved, by));
                self.with(row, spot, |this| this.expression(value))
            }
            Kind::AtRow { place, row, value } => {
                let spot = match self.type_of(place) {
                    Type::Relation(_) => self.spot(place),
                    _ => [vec![self.origin(self.table_of(row))[0]], self.expression(place)].concat(),
                };
                self.with(row, spot, |this| this.expression(value))
            }
            Kind::Sample { point, row, value } => self.sample(point, row, value),
            Kind::Fold(fold) => self.fold(&fold),
            Kind::Call(call) => self.call(&call),
            Kind::Unary(operator, operand) => {
                let values = self.expression(operand).into_iter();
                values.map(|value| self.build.apply(Op::Unary(operator), &[value], self.build.ty(value))).collect()
            }
            Kind::Binary(operator, left, right) => {
                let (a, b) = (self.expression(left), self.expression(right));
                self.operate(operator, (&a, self.type_of(left)), (&b, self.type_of(right)))
            }
            Kind::And(left, right) | Kind::Or(left, right) => {
                let (first, deciding) = (self.expression(left)[0], matches!(kind, Kind::Or(..)));
                self.choose(first, |this, holds| match holds == deciding {
                    true => vec![this.build.boolean(deciding)],
                    false => this.expression(right),
                })
            }
            Kind::Choose { condition, then, otherwise } => self.choice(vec![condition], vec![then, otherwise]),
            Kind::BuiltIn(function, arguments) => self.built_in(function, &arguments, ty),
            Kind::Derivative { of, by } => self.derivative(of, by, ty),
            Kind::Compared { found, .. } => self.expression(found),
            Kind::Change(of) => self.change(of),
        }
    }

    /// A `?:`, with those that continue it.
    fn choice(&mut self, mut conditions: Vec<ExpressionId>, mut values: Vec<ExpressionId>) -> Vec<Value> {
        let expressions = &self.build.program.expressions;
        while let ExpressionKind::Choose { condition, then, otherwise } = expressions[values[values.len() - 1]].kind {
            conditions.push(condition);
            values.pop();
            values.extend([then, otherwise]);
        }
        let (first, unset) = (self.variables.len(), self.zeros(self.type_of(values[0])));
        self.variables.extend(unset);
        self.first_case(&conditions, 0, &|this, case| {
            let chosen = this.expression(values[case]);
            this.variables[first..].copy_from_slice(&chosen);
        });
        self.variables.split_off(first)
    }

    fn apply(&mut self, op: Op, operand: ExpressionId, ty: Type) -> Vec<Value> {
        let operands = self.expression(operand);
        vec![self.build.apply(op, &operands, ty)]
    }

    /// How many of `leaves` lie before a word.
    pub(super) fn leaves_before(&self, leaves: &[Value], word: u32) -> usize {
        let mut end = 0;
        let ends = leaves.iter().map(|&leaf| {
            end += self.build.program.width(self.build.ty(leaf));
            end
        });
        ends.take_while(|&end| end <= word).count()
    }

    /// The part of type `ty` that `access` leads to.
    pub(super) fn part(&mut self, whole: &[Value], access: Access, ty: Type) -> Vec<Value> {
        let count = self.build.program.leaves(ty).len();
        match access {
            Access::Member { offset } => whole[self.leaves_before(whole, offset)..][..count].to_vec(),
            Access::Element { index, count: elements, .. } => {
                let index = self.expression(index);
                let pick = |leaf: usize| {
                    let choices = whole[leaf..].iter().step_by(whole.len() / elements as usize);
                    let operands: Vec<_> = index.iter().chain(choices).copied().collect();
                    self.build.apply(Op::Pick, &operands, self.build.ty(whole[leaf]))
                };
                (0..count).map(pick).collect()
            }
        }
    }

    /// The spot of a current row or a relation.
    pub(super) fn spot(&mut self, row: ExpressionId) -> Vec<Value> {
        let values = self.expression(row);
        if let Type::Row(_) = self.type_of(row) { values } else { self.build.spot(values[0]) }
    }

    /// The spot of a table's first row, whose coordinates are 0.
    fn origin(&mut self, table: TableId) -> Vec<Value> {
        let first = self.build.zero(Type::Relation(table));
        self.build.spot(first)
    }

    fn table_of(&self, row: LocalId) -> TableId {
        match self.activations[self.current].function.as_ref().map_or(self.locals, |it| &it.locals)[row].ty {
            Type::Row(table) => table,
            other => unreachable!("{other:?} is no current row"),
        }
    }

    pub(super) fn load(&mut self, column: ColumnId, spot: &[Value]) -> Vec<Value> {
        let leaves = self.build.program.leaves(self.build.program.columns[column].ty).into_iter().enumerate();
        leaves.map(|(leaf, scalar)| self.build.load(Strand { column, leaf }, spot, scalar.ty)).collect()
    }

    /// The relation of a `by` fold, which is `none` if it is read through `none`.
    pub(super) fn group(&mut self, relation: ExpressionId) -> Value {
        let (named, present) = self.spine(relation);
        let none = self.build.constant(self.type_of(relation), &[NONE]);
        self.build.select(present, named[0], none)
    }

    /// A value, and whether no read on the way to it was through `none`.
    fn spine(&mut self, id: ExpressionId) -> (Vec<Value>, Value) {
        let Expression { kind, ty, .. } = self.build.program.expressions[id].clone();
        match kind {
            ExpressionKind::Part { of, access } => {
                let (whole, present) = crate::deep(|| self.spine(of));
                (self.part(&whole, access, ty), present)
            }
            ExpressionKind::Field { of, column } if matches!(self.type_of(of), Type::Relation(_)) => {
                let (row, earlier) = crate::deep(|| self.spine(of));
                let (spot, present) = (self.build.spot(row[0]), self.build.is_present(row[0]));
                let present = self.build.and(earlier, present);
                (
                    self.choose(present, |this, read| if read { this.load(column, &spot) } else { this.zeros(ty) }),
                    present,
                )
            }
            ExpressionKind::Whole { parameter, row } => self.whole(parameter, row, Self::spine),
            _ => (self.expression(id), self.build.boolean(true)),
        }
    }

    fn coordinates(&mut self, of: ExpressionId) -> Vec<Value> {
        let spot = self.spot(of);
        (0..spot.len() as u32 - 1).map(|axis| self.build.coordinate(&spot, axis)).collect()
    }

    fn spacing(&mut self, table: TableId, like: Value) -> Value {
        let lattice = self.build.program.tables[table].lattice.as_ref().expect("only a lattice has a spacing");
        let is_double = matches!(self.build.ty(like), Type::Double(_));
        self.build.number(if is_double { lattice.double_spacing } else { lattice.spacing.into() }, like)
    }

    fn position(&mut self, of: ExpressionId, scalar: Type) -> Vec<Value> {
        let (Type::Relation(table) | Type::Row(table)) = self.type_of(of) else { unreachable!("this is a row") };
        let coordinates = self.coordinates(of).into_iter();
        let centre = |coordinate| {
            let corner = self.build.convert(coordinate, scalar);
            let (middle, spacing) = (self.build.binary_with(Binary::Add, corner, 0.5), self.spacing(table, corner));
            self.build.multiply(middle, spacing)
        };
        coordinates.map(centre).collect()
    }

    /// `point / spacing`.
    fn in_cells(&mut self, table: TableId, point: ExpressionId) -> Vec<Value> {
        let point = self.expression(point);
        let spacing = self.spacing(table, point[0]);
        point.into_iter().map(|x| self.build.binary(Binary::Divide, x, spacing)).collect()
    }

    /// `floor(x)`, and that as an integer.
    fn round_down(&mut self, x: Value) -> (Value, Value) {
        let low = self.build.call(BuiltIn::Floor, &[x]);
        (low, self.build.convert(low, Type::Integer))
    }

    fn sample(&mut self, point: ExpressionId, row: LocalId, value: ExpressionId) -> Vec<Value> {
        let table = self.table_of(row);
        let (mut lowest, mut shares) = (self.origin(table), Vec::new());
        for (x, lowest) in self.in_cells(table, point).into_iter().zip(&mut lowest[1..]) {
            let centres = self.build.binary_with(Binary::Subtract, x, 0.5);
            let low;
            (low, *lowest) = self.round_down(centres);
            shares.push(self.build.subtract(centres, low));
        }
        self.interpolate(lowest, &shares, row, value)
    }

    /// `value` from the cell `lowest` on, mixed along the first axes by their `shares`.
    fn interpolate(
        &mut self,
        mut lowest: Vec<Value>,
        shares: &[Value],
        row: LocalId,
        value: ExpressionId,
    ) -> Vec<Value> {
        let Some((&share, inner)) = shares.split_last() else {
            return self.with(row, lowest, |this| this.expression(value));
        };
        let low = self.interpolate(lowest.clone(), inner, row, value);
        lowest[shares.len()] = self.build.binary_with(Binary::Add, lowest[shares.len()], 1.0);
        let high = self.interpolate(lowest, inner, row, value);
        low.into_iter().zip(high).map(|(low, high)| self.build.mix(low, high, share)).collect()
    }

    pub(super) fn operate(&mut self, operator: Binary, (a, first): Operand, (b, second): Operand) -> Vec<Value> {
        let build = &mut *self.build;
        match (operator, first, second) {
            (Binary::Equal | Binary::NotEqual, ..) => {
                let each: Vec<_> = a.iter().zip(b).map(|(&a, &b)| build.binary(operator, a, b)).collect();
                let (is_equal, start) = (operator == Binary::Equal, build.boolean(operator == Binary::Equal));
                vec![
                    each.into_iter()
                        .fold(start, |all, it| if is_equal { build.and(all, it) } else { build.or(all, it) }),
                ]
            }
            (Binary::Multiply, Type::Matrix { columns: inner, .. }, Type::Matrix { .. } | Type::Vector(..))
            | (Binary::Multiply, Type::Vector(_, inner), Type::Matrix { .. }) => build.product(a, b, inner as usize),
            _ => (0..a.len().max(b.len())).map(|at| build.binary(operator, element(a, at), element(b, at))).collect(),
        }
    }

    fn built_in(&mut self, function: BuiltIn, arguments: &[ExpressionId], ty: Type) -> Vec<Value> {
        let values: Vec<_> = arguments.iter().map(|&argument| self.expression(argument)).collect();
        let width = if let Type::Matrix { columns, .. } = self.type_of(arguments[0]) { columns as usize } else { 1 };
        if let Some(result) = self.build.geometry(function, &values[0], &values[values.len() - 1], width) {
            return result;
        }
        let (build, mut results) = (&mut *self.build, Vec::new());
        for (at, leaf) in build.program.leaves(ty).into_iter().enumerate() {
            let each: Vec<_> = values.iter().map(|value| element(value, at)).collect();
            let clamp = |build: &mut Builder, x, low, high| {
                let raised = build.call(BuiltIn::Max, &[x, low]);
                build.call(BuiltIn::Min, &[raised, high])
            };
            results.push(match function {
                BuiltIn::Repeat => values[0][at % values[0].len()],
                BuiltIn::ToFloat | BuiltIn::ToDouble | BuiltIn::ToInteger => build.convert(each[0], leaf.ty),
                BuiltIn::DoubleBits => build.apply(Op::Word(at as u32), &each, leaf.ty),
                BuiltIn::FromDoubleBits => build.apply(Op::BuiltIn(function), &values[0], leaf.ty),
                BuiltIn::Clamp => clamp(build, each[0], each[1], each[2]),
                BuiltIn::Mix => build.mix(each[0], each[1], each[2]),
                BuiltIn::Smoothstep => {
                    let (rise, run) = (build.subtract(each[2], each[0]), build.subtract(each[1], each[0]));
                    let [zero, one, three] = [0.0, 1.0, 3.0].map(|number| build.number(number, rise));
                    let share = build.binary(Binary::Divide, rise, run);
                    let t = clamp(build, share, zero, one);
                    let (square, twice) = (build.multiply(t, t), build.add(t, t));
                    let rest = build.subtract(three, twice);
                    build.multiply(square, rest)
                }
                _ => build.apply(Op::BuiltIn(function), &each, leaf.ty),
            });
        }
        results
    }
}
