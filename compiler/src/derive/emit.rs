//! Writes steps out as code of the program. Each value becomes a local, and each block of a fold a kernel.

use rustc_hash::FxHashMap;

use super::Locals;
use super::build::Builder;
use super::graph::*;
use crate::deep;
use crate::program::{
    self, Access, Binary, Boundary, BuiltIn, Call, ExpressionId, ExpressionKind, Field, Fold, Function, Local, LocalId,
    Number, Place, PlaceRoot, Rows, Statement, StatementKind, Struct, TableId, Type, Writer,
};

pub(super) struct Emitter<'b, 'p> {
    build: &'b mut Builder<'p>,
    locals: &'b mut Locals,
    /// An expression for each value that is at hand. That of a fold's row is a [`Type::Row`].
    known: FxHashMap<Value, ExpressionId>,
    tuples: FxHashMap<Vec<Type>, Type>,
}

impl<'b, 'p> Emitter<'b, 'p> {
    pub fn new(build: &'b mut Builder<'p>, locals: &'b mut Locals, inputs: &[(Value, ExpressionId)]) -> Self {
        Self { build, locals, known: inputs.iter().copied().collect(), tuples: FxHashMap::default() }
    }

    pub fn write(&mut self) -> Writer<'_> {
        Writer { program: self.build.program, locals: self.locals, span: self.build.span }
    }

    fn push(&mut self, kind: ExpressionKind, ty: Type) -> ExpressionId {
        self.write().push(kind, ty)
    }

    /// A value as it is held.
    fn held(&mut self, value: Value) -> ExpressionId {
        let Some(words) = self.build.words(value) else { return self.known[&value] };
        let ty = self.build.ty(value);
        self.push(ExpressionKind::Constant(words[..self.build.program.width(ty) as usize].to_vec()), ty)
    }

    pub fn value(&mut self, value: Value) -> ExpressionId {
        let held = self.held(value);
        match self.write().type_of(held) {
            Type::Row(table) => self.push(ExpressionKind::Relation(held), Type::Relation(table)),
            _ => held,
        }
    }

    fn values(&mut self, values: &[Value]) -> Vec<ExpressionId> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// A value of type `ty` that has these leaves.
    pub fn compose(&mut self, leaves: &[Value], ty: Type) -> ExpressionId {
        match self.values(leaves)[..] {
            [only] if self.build.ty(leaves[0]) == ty => only,
            ref parts => self.push(ExpressionKind::Compose(parts.to_vec()), ty),
        }
    }

    fn vector_of(&self, values: &[Value]) -> Option<Type> {
        let ty = self.build.ty(*values.first()?);
        let number = ty.floating().map(|(precision, unit)| precision.number(unit));
        let number = number.or((ty == Type::Integer).then_some(Number::Integer))?;
        values.iter().all(|&value| self.build.ty(value) == ty).then_some(Type::Vector(number, values.len() as u32))
    }

    fn vector(&mut self, values: &[Value]) -> ExpressionId {
        self.compose(values, self.vector_of(values).expect("these are numbers of one type"))
    }

    /// A type that has such leaves.
    fn tuple(&mut self, values: &[Value]) -> Type {
        match (values, self.vector_of(values)) {
            (&[only], _) => self.build.ty(only),
            (_, Some(vector)) => vector,
            _ => *self.tuples.entry(self.build.types(values)).or_insert_with_key(|types| {
                let (program, mut width) = (&mut *self.build.program, 0);
                let field = |(position, &ty): (usize, &Type)| {
                    width += program.width(ty);
                    Field { name: format!("_{position}"), ty, offset: width - program.width(ty) }
                };
                let fields = types.iter().enumerate().map(field).collect();
                Type::Struct(program.structs.push(Struct { name: String::new(), fields, width }))
            }),
        }
    }

    /// A new local of the function, which stands for `value`.
    fn bind(&mut self, value: Value, ty: Type) -> LocalId {
        let local = self.locals.push(Local { name: "v".to_owned(), ty });
        let expression = self.write().local(local);
        self.known.insert(value, expression);
        local
    }

    fn declare(&mut self, value: Value, first: ExpressionId, out: &mut Vec<Statement>) -> LocalId {
        let local = self.bind(value, self.build.ty(value));
        out.push(self.write().statement(StatementKind::Declare { local, value: first }));
        local
    }

    fn named(&mut self, value: ExpressionId, out: &mut Vec<Statement>) -> ExpressionId {
        let local = self.write().declare("v", value, out);
        self.write().local(local)
    }

    /// A call of a new kernel, which runs `block` with `arguments` for its parameters and gives its results as a `ty`.
    pub fn outline(&mut self, block: &Block, arguments: &[ExpressionId], ty: Type) -> ExpressionId {
        let (free, span) = (self.build.free_in(std::slice::from_ref(block)), self.build.span);
        let arguments: Vec<_> = arguments.iter().copied().chain(free.iter().map(|value| self.known[value])).collect();
        let outer = (std::mem::take(self.locals), std::mem::take(&mut self.known));
        for (&value, &argument) in block.parameters.iter().chain(&free).zip(&arguments) {
            let ty = self.write().type_of(argument);
            self.bind(value, ty);
        }
        let mut body = self.statements(&block.steps);
        let result = self.compose(&block.results, ty);
        body.push(self.write().statement(StatementKind::Return(Some(result))));
        let locals = std::mem::replace(self.locals, outer.0);
        self.known = outer.1;
        let (name, parameters) = ("derivative".to_owned(), arguments.len() as u32);
        let kernel = Function { name, parameters, locals, result: Some(ty), body, derivative: None, span };
        let function = self.build.program.functions.push(kernel);
        self.push(ExpressionKind::Call(Call { function, arguments, wholes: Vec::new(), places: Vec::new() }), ty)
    }

    pub fn statements(&mut self, steps: &[std::rc::Rc<Step>]) -> Vec<Statement> {
        let (span, mut out) = (self.build.span, Vec::new());
        for step in steps {
            self.build.span = step.span;
            deep(|| self.step(step, &mut out));
        }
        self.build.span = span;
        out
    }

    /// The statements of a block, which end by assigning its results to `locals`.
    fn assigning(&mut self, block: &Block, locals: &[LocalId]) -> Vec<Statement> {
        let mut out = self.statements(&block.steps);
        for (&local, result) in locals.iter().zip(self.values(&block.results)) {
            out.push(self.write().assign(PlaceRoot::Local(local), result));
        }
        out
    }

    fn step(&mut self, step: &Step, out: &mut Vec<Statement>) {
        let kind = match &step.kind {
            Kind::Apply(op) => {
                let value = self.operation(*op, &step.operands, self.build.ty(step.results[0]), out);
                self.declare(step.results[0], value, out);
                return;
            }
            Kind::Assert(message) => {
                StatementKind::Assert { condition: self.value(step.operands[0]), message: message.clone() }
            }
            Kind::If | Kind::Declared => {
                let mut unset = |&result: &Value| {
                    let ty = self.build.ty(result);
                    let zero = self.write().zero(ty);
                    self.declare(result, zero, out)
                };
                let locals: Vec<_> = step.results.iter().map(&mut unset).collect();
                let mut arms: Vec<_> = step.blocks.iter().map(|arm| self.assigning(arm, &locals)).collect();
                let otherwise = arms.pop().unwrap_or_default();
                StatementKind::If { branches: self.values(&step.operands).into_iter().zip(arms).collect(), otherwise }
            }
            Kind::Loop => self.repeat(step, out),
            Kind::Fold(folding) => return self.fold(*folding, step, out),
            Kind::Column(column) => {
                let (mut write, column) = (self.write(), *column);
                out.push(write.statement(StatementKind::Column(column)));
                return out.push(write.fill(column, |write, _| write.zero(write.program.columns[column].ty)));
            }
            Kind::Send(strand) => return self.send(*strand, step, out),
            Kind::Store(strand) => self.assignment(PlaceRoot::Own { column: strand.column }, *strand, None, step),
            Kind::Pass(table) => {
                let (over, ty) = self.rows(*table, step);
                let row = self.bind(step.blocks[0].parameters[0], ty);
                StatementKind::Rows { over, row, body: self.statements(&step.blocks[0].steps) }
            }
            Kind::Row => unreachable!("this is outlined"),
            Kind::Ask(_) => unreachable!("a sweep has answered this"),
        };
        out.push(self.write().statement(kind));
    }

    /// What a pass or a fold ranges over, and the type of its row.
    fn rows(&mut self, table: Option<TableId>, step: &Step) -> (Rows, Type) {
        match table {
            Some(table) => (Rows::Table(table), Type::Row(table)),
            None => (Rows::Range(self.value(step.operands[0])), Type::Integer),
        }
    }

    fn repeat(&mut self, step: &Step, out: &mut Vec<Statement>) -> StatementKind {
        let (block, first, mut body) = (&step.blocks[0], self.values(&step.operands), Vec::new());
        let mut locals: Vec<_> =
            step.results.iter().zip(first).map(|(&held, first)| self.declare(held, first, out)).collect();
        for (&parameter, held) in block.parameters.iter().zip(self.values(&step.results)) {
            self.declare(parameter, held, &mut body);
        }
        let yes = self.push(ExpressionKind::Constant(vec![1]), Type::Bool);
        let again = self.write().declare("again", yes, out);
        locals.push(again);
        body.extend(self.assigning(block, &locals));
        StatementKind::Loop { condition: self.write().local(again), body, next: Vec::new() }
    }

    fn fold(&mut self, folding: Folding, step: &Step, out: &mut Vec<Statement>) {
        let ((over, row_type), ty) = (self.rows(folding.table, step), self.tuple(&step.results));
        let row = self.locals.push(Local { name: "row".to_owned(), ty: row_type });
        let [key, condition, value] = [KEY, CONDITION, VALUE].map(|position| {
            let (block, current) = (&step.blocks[position], self.write().local(row));
            let ty = match folding.among {
                _ if block.results.is_empty() => return None,
                Among::Within(_) if position == KEY => self.vector_of(&block.results)?,
                _ => self.tuple(&block.results),
            };
            Some(self.outline(block, &[current], ty))
        });
        // A sum that is kept for its faults alone has no value left.
        let value = value.or_else(|| {
            let block = Block { results: vec![self.build.integer(0)], ..step.blocks[VALUE].clone() };
            let current = self.write().local(row);
            step.results.is_empty().then(|| self.outline(&block, &[current], Type::Integer))
        });
        let ty = if step.results.is_empty() { Type::Integer } else { ty };
        let fold =
            |among| ExpressionKind::Fold(Box::new(Fold { kind: folding.kind, over, row, value, among, condition }));
        let operands = &step.operands;
        let results = match (folding.among, key) {
            (Among::By, Some(relation)) => {
                self.at(operands, ty, |_, target| fold(program::Among::By { relation, target }))
            }
            (Among::Within(axes), Some(points)) => {
                let (centre, radius) = (self.vector(&operands[..axes]), self.value(operands[axes]));
                let period = (operands.len() > axes + 1).then(|| self.vector(&operands[axes + 1..]));
                self.push(fold(program::Among::Within { points, centre, radius, period }), ty)
            }
            _ => self.push(fold(program::Among::All), ty),
        };
        let results = self.named(results, out);
        for (&result, leaf) in step.results.iter().zip(self.build.program.leaves(ty)) {
            let part = self.write().part(results, leaf.offset, leaf.ty);
            self.declare(result, part, out);
        }
    }

    /// What `read` makes of a local that holds a spot.
    fn at(
        &mut self,
        spot: &[Value],
        ty: Type,
        read: impl FnOnce(&mut Self, LocalId) -> ExpressionKind,
    ) -> ExpressionId {
        let (base, row) = (self.held(spot[0]), Type::Row(self.build.table_of(spot[0])));
        let current = match self.build.program.expressions[base] {
            program::Expression { kind: ExpressionKind::Local(local), ty: Type::Row(_), .. } => Some(local),
            _ => None,
        };
        let from = current.unwrap_or_else(|| self.locals.push(Local { name: "row".to_owned(), ty: row }));
        let kind = if self.build.is_unmoved(spot) {
            read(self, from)
        } else {
            let row = self.locals.push(Local { name: "row".to_owned(), ty: row });
            let kind = read(self, row);
            ExpressionKind::At { from, offset: self.vector(&spot[1..]), row, value: self.push(kind, ty) }
        };
        let value = self.push(kind, ty);
        if current.is_some() { value } else { self.push(ExpressionKind::AtRow { place: base, row: from, value }, ty) }
    }

    fn coordinates(&mut self, row: Value) -> ExpressionId {
        let (axes, of) = (self.build.axes(self.build.table_of(row)).len() as u32, self.held(row));
        self.push(ExpressionKind::Coordinates(of), Type::Vector(Number::Integer, axes))
    }

    fn offset_of(&self, strand: Strand) -> u32 {
        let program = &self.build.program;
        program.leaves(program.columns[strand.column].ty)[strand.leaf].offset
    }

    fn assignment(&mut self, root: PlaceRoot, strand: Strand, operator: Option<Binary>, step: &Step) -> StatementKind {
        let (path, ty) = (vec![Access::Member { offset: self.offset_of(strand) }], self.build.ty(step.operands[0]));
        let place = Place { root, path, ty, span: step.span };
        StatementKind::Assign { place, operator, value: self.value(step.operands[0]) }
    }

    /// A cell is named by its coordinates, so that sends to its neighbours share a sort. Past a `fixed` edge there is
    /// nothing that could change.
    fn send(&mut self, strand: Strand, step: &Step, out: &mut Vec<Statement>) {
        let (spot, table) = (step.target(), self.build.table_of(step.target()[0]));
        let is_moved = !self.build.is_unmoved(spot);
        let mut relation = self.value(spot[0]);
        if is_moved {
            let mut coordinates = self.vector(&spot[1..]);
            if !self.build.is_zero(spot[0]) {
                let base = self.coordinates(spot[0]);
                coordinates = self.write().binary(base, Binary::Add, coordinates);
            }
            let cell = self.push(ExpressionKind::Cell { table, coordinates }, Type::Relation(table));
            relation = self.named(cell, out);
        }
        let root = PlaceRoot::Field { relation, column: strand.column };
        let kind = self.assignment(root, strand, Some(Binary::Add), step);
        let mut statement = self.write().statement(kind);
        if is_moved && self.build.axes(table).iter().any(|axis| axis.has(Boundary::Fixed)) {
            let none = self.push(ExpressionKind::Constant(vec![program::NONE]), Type::Relation(table));
            let inside = self.write().binary(relation, Binary::NotEqual, none);
            statement = self.write().when(inside, vec![statement]);
        }
        out.push(statement);
    }

    /// `a operator b`, or 0 if any of the first `vanishing` operands is 0. It is worked out first, so that nothing branches.
    fn guarded(
        &mut self,
        operator: Binary,
        operands: &[Value],
        vanishing: usize,
        out: &mut Vec<Statement>,
    ) -> ExpressionId {
        let (given, ty) = (self.values(operands), self.build.ty(operands[0]));
        let (zero, result) = (self.write().zero(ty), self.write().binary(given[0], operator, given[1]));
        given[..vanishing].iter().fold(result, |result, &operand| {
            let (otherwise, condition) = (self.named(result, out), self.write().binary(operand, Binary::Equal, zero));
            self.push(ExpressionKind::Choose { condition, then: zero, otherwise }, ty)
        })
    }

    fn operation(&mut self, op: Op, operands: &[Value], ty: Type, out: &mut Vec<Statement>) -> ExpressionId {
        use ExpressionKind as Kind;
        let table = || if let Type::Relation(table) = ty { table } else { unreachable!("this finds a row") };
        let kind = match op {
            Op::Alias => return self.value(operands[0]),
            Op::Unary(operator) => Kind::Unary(operator, self.value(operands[0])),
            Op::Binary(operator) => Kind::Binary(operator, self.value(operands[0]), self.value(operands[1])),
            Op::BuiltIn(whole @ (BuiltIn::Length | BuiltIn::FromDoubleBits)) => {
                Kind::BuiltIn(whole, vec![self.vector(operands)])
            }
            Op::BuiltIn(function) => Kind::BuiltIn(function, self.values(operands)),
            Op::Word(offset) => {
                let bits = Kind::BuiltIn(BuiltIn::DoubleBits, self.values(operands));
                Kind::Part { of: self.push(bits, Type::Vector(Number::Integer, 2)), access: Access::Member { offset } }
            }
            Op::Select => {
                let [condition, then, otherwise] = [0, 1, 2].map(|position| self.value(operands[position]));
                Kind::Choose { condition, then, otherwise }
            }
            Op::Pick => {
                let (index, list) = (self.value(operands[0]), self.tuple(&operands[1..]));
                let (count, stride) = (operands.len() as u32 - 1, self.build.program.width(ty));
                Kind::Part { of: self.compose(&operands[1..], list), access: Access::Element { index, count, stride } }
            }
            Op::Weigh { either } => return self.guarded(Binary::Multiply, operands, 1 + usize::from(either), out),
            Op::Share => return self.guarded(Binary::Divide, operands, 1, out),
            Op::Load(strand @ Strand { column, .. }) => {
                let whole = self.build.program.columns[column].ty;
                let field = if self.build.is_unmoved(operands) {
                    let of = self.held(operands[0]);
                    self.write().field(of, column)
                } else {
                    self.at(operands, whole, |this, row| Kind::Field { of: this.write().local(row), column })
                };
                Kind::Part { of: field, access: Access::Member { offset: self.offset_of(strand) } }
            }
            Op::Coordinate(offset) => {
                Kind::Part { of: self.coordinates(operands[0]), access: Access::Member { offset } }
            }
            Op::Relation { .. } => return self.at(operands, ty, |this, row| Kind::Relation(this.write().local(row))),
            Op::RowAt => Kind::RowAt { table: table(), position: self.value(operands[0]) },
            Op::Lookup => Kind::Lookup { table: table(), key: self.value(operands[0]) },
            Op::Cell => Kind::Cell { table: table(), coordinates: self.vector(operands) },
        };
        self.push(kind, ty)
    }
}
