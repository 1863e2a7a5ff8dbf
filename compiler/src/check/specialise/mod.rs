//! Copies typed code into the program, with its lengths and tables settled and its current rows made into locals.
//!
//! Parameters that are `inout` columns or functions vanish here: each copy names the very ones that it was given.

mod calls;
mod columns;
mod derivatives;
mod expressions;
mod hazards;
mod lifetimes;
mod precision;
mod reads;
mod statements;

use std::hash::Hash;

use lusine_syntax::{Diagnostic, Span};
use rustc_hash::FxHashMap;

use self::calls::{GivenFunction, GlobalPart};
use self::columns::Slice;
use self::precision::Inout;
use self::reads::Summary;
use super::code::{Binding, BindingId, Code, ColumnRef, NodeId};
use super::declarations::{Body, Signature};
use super::names::{ELEMENTARY, ItemId, Space};
use super::types::{Length, PLAIN, TableRef, Ty};
use super::{Checked, Checker, MOST_EXPRESSIONS, MOST_OPERATIONS, Purpose, Reported, error};
use crate::arena::Arena;
use crate::deep;
use crate::interpret::Stop;
use crate::program::{
    self, Elementary, ExpressionId, Function, FunctionId, Local, LocalId, Precision, Statement, StatementKind, TableId,
    Type,
};

/// The most calls of one procedure that may stand inside one another, and the most such inner copies in a program.
const MOST_DEPTH: usize = 100;
const MOST_RECURSIVE_COPIES: usize = 10_000;

/// All that a call settles when compiling.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Instance {
    lengths: Vec<u32>,
    /// Those of the parameters, and then the local lattices that have been declared.
    tables: Vec<TableId>,
    columns: Vec<Slice>,
    /// The global that each other `inout` parameter is part of, if it is, so that overlaps are seen.
    globals: Vec<Option<GlobalPart>>,
    /// The type with which each `inout` argument is stored, if that may have floats where the function has doubles.
    stored: Vec<(Inout, Type)>,
    /// The words of each `const` parameter, with its position among those passed by value.
    constants: Vec<(usize, Vec<u32>)>,
    functions: Vec<GivenFunction>,
}

impl Instance {
    pub fn length(&self, length: Length) -> u32 {
        match length {
            Length::Known(length) => length,
            Length::Variable(position) => self.lengths[position],
        }
    }

    pub fn table(&self, table: TableRef) -> TableId {
        match table {
            TableRef::Declared(table) => table,
            TableRef::Variable(position) => self.tables[position],
        }
    }
}

/// What has been copied so far.
#[derive(Default)]
pub(super) struct Specialised {
    functions: FxHashMap<(ItemId, Instance), Checked<FunctionId>>,
    summaries: FxHashMap<FunctionId, Summary>,
    /// The copies of each function that are under way, and the calls that led to them, outermost first.
    open: FxHashMap<ItemId, Vec<Instance>>,
    calls: Vec<Span>,
    recursive_copies: usize,
    /// The value of each constant exponent that does not fault.
    exponents: FxHashMap<(Span, Precision, Instance), Option<f64>>,
}

/// A function's name, where it stands, and its result.
type Heading = (String, Span, Option<Ty>);

/// The copying of one function.
struct Specialiser<'c, 'a> {
    checker: &'c mut Checker<'a>,
    code: &'c Code<'a>,
    instance: Instance,
    in_procedure: bool,
    locals: Arena<LocalId, Local>,
    bindings: FxHashMap<BindingId, LocalId>,
    /// The current rows, innermost last.
    rows: Vec<(TableRef, LocalId)>,
    /// The table and the row of the enclosing row loop.
    own: Option<(TableRef, LocalId)>,
    columns: FxHashMap<BindingId, program::ColumnId>,
    /// The name by which each use or assignment of a column reached it, unless that is the column's own.
    routes: FxHashMap<Span, ColumnRef>,
    /// In a kernel, the rows that each function it was given is bound over.
    given_rows: Vec<Vec<LocalId>>,
    /// The declarations of the local constants that no copied statement declares.
    preamble: Vec<Statement>,
}

impl<'a> Checker<'a> {
    /// The program's copy of a function whose body has passed.
    pub(super) fn specialise(&mut self, item: ItemId, instance: Instance) -> Checked<FunctionId> {
        let key = (item, instance);
        if let Some(&function) = self.specialised.functions.get(&key) {
            return function;
        }
        let span = self.names.items[item].name.span;
        let (signature, body) = (self.signature(item, span)?, self.body(item, span)?);
        self.begin_copy(item, &key.1, span)?;
        let function =
            deep(|| self.specialise_body(&body, (self.names.qualified(item), span, signature.result), &key.1));
        let open = self.specialised.open.entry(item).or_default();
        open.pop();
        let function = if open.is_empty() { function } else { function.and_then(|id| self.require_modest(id, span)) };
        self.specialised.functions.insert(key, function);
        function
    }

    /// Notes that a copy is under way, unless that is recursion which does not end.
    fn begin_copy(&mut self, item: ItemId, instance: &Instance, declared: Span) -> Checked<()> {
        let Specialised { open, calls, recursive_copies, .. } = &mut self.specialised;
        let (open, name) = (open.entry(item).or_default(), &self.names.items[item].name.text);
        *recursive_copies += usize::from(!open.is_empty());
        let how = match () {
            () if open.contains(instance) => "with the same tables and `const` arguments, so it never ends".to_owned(),
            () if open.len() >= MOST_DEPTH => format!("past the limit of {MOST_DEPTH} levels"),
            () if !open.is_empty() && *recursive_copies > MOST_RECURSIVE_COPIES => {
                format!("past the limit of {MOST_RECURSIVE_COPIES} different calls in all")
            }
            () => {
                open.push(instance.clone());
                return Ok(());
            }
        };
        let problem =
            error(calls.last().copied().unwrap_or(declared), format!("this call makes `{name}` call itself {how}"));
        let hint = "recursion ends when compiling, at an `if` whose whole condition is made of constants, `const` \
                    parameters and the sizes of lattices";
        Err(self.report_in_copy(problem.hint(hint)))
    }

    /// The number of statements in a procedure, with those of the procedures that it calls.
    fn expanded(&self, body: &[Statement]) -> u64 {
        let called = |statement: &Statement| match &statement.kind {
            StatementKind::Call(call) => self.specialised.summaries[&call.function].statements,
            _ => 0,
        };
        let statements = crate::program::walk::statements(body);
        statements.into_iter().fold(0, |total, statement| total.saturating_add(called(statement)).saturating_add(1))
    }

    /// Applies the limit on a statement to a recursive call, whose size was unknown when it was checked.
    fn require_modest(&mut self, copy: FunctionId, declared: Span) -> Checked<FunctionId> {
        if self.specialised.summaries[&copy].statements <= MOST_OPERATIONS {
            return Ok(copy);
        }
        let call = self.specialised.calls.last().copied().unwrap_or(declared);
        let problem =
            error(call, "this passes the limit of a million operations in one statement, with its calls expanded");
        Err(self.report_in_copy(problem.hint("every call in a recursion is written out: repeat with a loop instead")))
    }

    /// Reports an error in the copy that is being made. One in the library is moved to the program's call.
    fn report_in_copy(&mut self, problem: Diagnostic) -> Reported {
        if self.program.sources.is_library(problem.span) { self.report_at_call(problem) } else { self.report(problem) }
    }

    /// Reports an error that the arguments have caused, at the program's call that gave them.
    fn report_at_call(&mut self, mut problem: Diagnostic) -> Reported {
        if let Some(&call) = self.specialised.calls.iter().rfind(|call| !self.program.sources.is_library(**call)) {
            let inside = std::mem::replace(&mut problem.span, call);
            if problem.labels.iter().all(|label| label.span != inside) {
                problem = problem.label(inside, "the call leads here");
            }
        }
        self.report(problem)
    }

    pub(super) fn specialise_body(
        &mut self,
        body: &Body<'a>,
        (name, span, result): Heading,
        instance: &Instance,
    ) -> Checked<FunctionId> {
        let mut copy = Specialiser::new(self, &body.code, instance);
        copy.in_procedure = result.is_none();
        for &parameter in &body.parameters {
            copy.declare(parameter)?;
        }
        for bound in &body.bound {
            copy.enter_rows(&[bound.table], None);
        }
        for function in instance.functions.iter().filter(|_| result.is_some()) {
            let row = |&table| Local { name: copy.checker.program.tables[table].name.clone(), ty: Type::Row(table) };
            copy.given_rows.push(function.bound.iter().map(row).map(|row| copy.locals.push(row)).collect());
        }
        let parameters = copy.locals.len() as u32;
        let (mut statements, result) = (copy.block(&body.actions)?, result.map(|result| copy.ty(result)));
        if let Some(ty) = result
            && !matches!(statements.last(), Some(Statement { kind: StatementKind::Return(_), .. }))
        {
            // This is never reached, but spares later code from proving that.
            let value = copy.constant(vec![0; copy.checker.program.width(ty) as usize], ty, span)?;
            statements.push(Statement { kind: StatementKind::Return(Some(value)), span });
        }
        statements.splice(..0, std::mem::take(&mut copy.preamble));
        // Only an adjoint needs the rules of the library's procedures, which are long.
        let is_needed = result.is_some()
            || matches!(copy.checker.purpose, Purpose::Adjoint(_))
            || !copy.checker.program.sources.is_library(span);
        let derivative = body.derivative.as_ref().filter(|_| is_needed).map(|rule| copy.rule(rule)).transpose()?;
        let (locals, routes) = (copy.locals, copy.routes);
        let blocks = || derivative.iter().map(|rule| &rule.body).chain([&statements]);
        for block in blocks() {
            self.check_derivatives(block, &locals)?;
        }
        let summary = match result {
            Some(_) => Summary { reads: self.reads_of(&statements), ..Summary::default() },
            None => Summary {
                exposures: blocks().flat_map(|block| self.check_hazards(block, &routes)).collect(),
                resized: blocks().flat_map(|block| self.check_lifetimes(block)).collect(),
                statements: self.expanded(&statements),
                ..Summary::default()
            },
        };
        let id = self.program.functions.push(Function {
            name,
            parameters,
            locals,
            result,
            body: statements,
            derivative,
            span,
        });
        self.specialised.summaries.insert(id, summary);
        Ok(id)
    }

    /// Has the interpreter evaluate a constant node of `code`.
    pub(super) fn run(
        &mut self,
        code: &Code<'a>,
        instance: &Instance,
        node: NodeId,
    ) -> Checked<Result<Vec<u32>, Stop>> {
        let (functions, expressions, words) =
            (self.program.functions.len(), self.program.expressions.len(), self.words);
        let span = code.nodes[node].span;
        let mut copy = Specialiser::new(self, code, instance);
        let value = copy.expression(node)?;
        let (mut locals, mut body) = (copy.locals, copy.preamble);
        body.push(Statement { kind: StatementKind::Return(Some(value)), span });
        let body = self.without_derivatives(&mut locals, &body)?.unwrap_or(body);
        let (called, result) = (self.program.functions.len(), Some(self.program.expressions[value].ty));
        let function = self.program.functions.push(Function {
            name: String::new(),
            parameters: 0,
            locals,
            result,
            body,
            derivative: None,
            span,
        });
        let outcome = crate::interpret::evaluate(&self.program, function, &mut self.fuel);
        if let Ok(words) = &outcome {
            self.warn_of_range_in_constant(function, value, words);
        }
        self.program.functions.truncate(called);
        if called == functions {
            self.program.expressions.truncate(expressions);
            self.words = words;
        }
        Ok(outcome)
    }

    /// Gives the program the library's definition of a built-in function.
    fn define(&mut self, function: Elementary, precision: Precision, span: Span) -> Checked<()> {
        if self.program.elementary.iter().any(|defined| (defined.0, defined.1) == (function, precision)) {
            return Ok(());
        }
        let name = format!("{function:?}").to_lowercase();
        self.load(ELEMENTARY);
        let items: Vec<_> = self.names.declared(Space::Function, ELEMENTARY, &name).collect();
        let overloads = self.each(items, |checker, item| checker.signature(item, span))?;
        let is_exact = |signature: &Signature| signature.result.map(Ty::precision) == Some(precision);
        let signature = match overloads.iter().find(|signature| is_exact(signature)).or(overloads.first()) {
            Some(signature) if is_exact(signature) => signature.clone(),
            Some(signature) => self.widened_function(signature, span)?,
            None => return self.refuse(error(span, format!("`{ELEMENTARY}` does not define `{name}`"))),
        };
        let (item, arity) = (signature.item, function.arity());
        let types: Vec<_> = signature.parameters.iter().map(|parameter| parameter.ty).chain(signature.result).collect();
        if types != vec![Ty::Float(PLAIN); arity + 1] || signature.wholes > 0 || self.body(item, span)?.reads_state {
            return self.refuse(error(
                signature.written.signature,
                format!("`{name}` must be a kernel of plain floats alone"),
            ));
        }
        let id = self.specialise(item, Instance::default())?;
        self.program.elementary.push((function, precision, id));
        Ok(())
    }
}

impl<'c, 'a> Specialiser<'c, 'a> {
    fn new(checker: &'c mut Checker<'a>, code: &'c Code<'a>, instance: &Instance) -> Self {
        Self {
            checker,
            code,
            instance: instance.clone(),
            in_procedure: false,
            locals: Arena::default(),
            bindings: FxHashMap::default(),
            rows: Vec::new(),
            own: None,
            columns: FxHashMap::default(),
            routes: FxHashMap::default(),
            given_rows: Vec::new(),
            preamble: Vec::new(),
        }
    }

    fn ty(&mut self, ty: Ty) -> Type {
        self.checker.lower(ty, &self.instance)
    }

    /// The words of a node that is known by now.
    fn known_words(&mut self, node: NodeId) -> Checked<Vec<u32>> {
        self.checker.run(self.code, &self.instance, node)?.map_err(|stop| {
            let problem = self.checker.fault_in_constant(&stop, self.code.nodes[node].span);
            self.checker.report_in_copy(problem)
        })
    }

    fn declare(&mut self, binding: BindingId) -> Checked<LocalId> {
        let Binding { name, ty, .. } = self.code.bindings[binding];
        let ty = self.ty(ty?);
        let local = self.locals.push(Local { name: name.text.clone(), ty });
        self.bindings.insert(binding, local);
        Ok(local)
    }

    /// Makes a new local the current row of `tables`.
    fn enter_rows(&mut self, tables: &[TableRef], name: Option<BindingId>) -> LocalId {
        let table = self.instance.table(tables[0]);
        let shown = name.map_or(&self.checker.program.tables[table].name, |name| &self.code.bindings[name].name.text);
        let row = self.locals.push(Local { name: shown.clone(), ty: Type::Row(table) });
        self.rows.extend(tables.iter().map(|&table| (table, row)));
        self.bindings.extend(name.map(|name| (name, row)));
        row
    }

    fn with_rows<T>(
        &mut self,
        tables: &[TableRef],
        name: Option<BindingId>,
        work: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<(LocalId, T)> {
        let outer = self.rows.len();
        let row = self.enter_rows(tables, name);
        let result = work(self)?;
        self.rows.truncate(outer);
        Ok((row, result))
    }

    fn push(&mut self, kind: program::ExpressionKind, ty: Type, span: Span) -> Checked<ExpressionId> {
        if self.checker.program.expressions.len() >= MOST_EXPRESSIONS {
            let message = format!("the program passes the limit of {MOST_EXPRESSIONS} operations in all");
            return self.checker.refuse(error(span, message));
        }
        Ok(self.checker.program.expressions.push(program::Expression { kind, ty, span }))
    }

    fn constant(&mut self, words: Vec<u32>, ty: Type, span: Span) -> Checked<ExpressionId> {
        self.checker.spend_words(words.len(), span)?;
        self.push(program::ExpressionKind::Constant(words), ty, span)
    }

    /// The column of a table's field.
    fn field(&mut self, table: TableId, name: &str, span: Span) -> Checked<program::ColumnId> {
        let record = self.checker.row_type(table, span)?;
        Ok(self.checker.program.tables[table].columns[self.checker.types.records[record].positions[name]])
    }

    /// The table that a relation leads to.
    fn target(&self, relation: NodeId) -> TableId {
        match self.code.nodes[relation].ty {
            Ty::Relation(table) => self.instance.table(table),
            _ => unreachable!("the checker has seen that this is a relation"),
        }
    }
}
