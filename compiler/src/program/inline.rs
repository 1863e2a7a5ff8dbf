//! Writes a procedure's body out in its caller.

use std::borrow::Cow;

use lusine_syntax::Span;
use rustc_hash::FxHashMap;

use super::{
    Call, ExpressionId, ExpressionKind, Local, LocalId, Place, PlaceRoot, Statement, StatementKind, Type,
    WholeArgument, Writer, change_statements,
};
use crate::arena::Arena;
use crate::deep;

/// What the names of some code stand for in the function that it is copied to.
#[derive(Default)]
pub(crate) struct Renaming<'s> {
    /// The locals of the procedure that the code is from, unless it stays in its function and keeps its names.
    source: Option<Cow<'s, Arena<LocalId, Local>>>,
    locals: FxHashMap<LocalId, LocalId>,
    wholes: Vec<WholeArgument>,
    places: Vec<Place>,
}

impl<'s> Renaming<'s> {
    /// For code that is moved out of a function with these locals.
    pub fn of(locals: &'s Arena<LocalId, Local>) -> Self {
        Self { source: Some(Cow::Borrowed(locals)), ..Self::default() }
    }
}

impl Writer<'_> {
    /// Statements that do what a call does, to be put in a block. They may make other calls, and hold no `return`.
    /// Faults in the library's code are reported at this writer's span.
    pub fn inline(&mut self, call: &Call) -> Vec<Statement> {
        let (mut statements, mut renaming) = self.pass_arguments(call);
        let body = self.copy_block(self.program.functions[call.function].body.clone(), &mut renaming);
        statements.extend(self.without_jumps(body));
        statements
    }

    /// The statements that evaluate a call's arguments and indexes, and what its procedure's names then stand for.
    pub fn pass_arguments(&mut self, call: &Call) -> (Vec<Statement>, Renaming<'static>) {
        let source = Some(Cow::Owned(self.program.functions[call.function].locals.clone()));
        let mut renaming = Renaming { source, wholes: call.wholes.clone(), ..Renaming::default() };
        let mut statements = Vec::new();
        for (parameter, &value) in (0..).map(LocalId).zip(&call.arguments) {
            let local = self.renamed(parameter, &mut renaming);
            statements.push(self.statement(StatementKind::Declare { local, value }));
        }
        for mut place in call.places.iter().cloned() {
            for index in place.operands_mut() {
                let local = self.declare("index", *index, &mut statements);
                *index = self.local(local);
            }
            renaming.places.push(place);
        }
        (statements, renaming)
    }

    /// A block with expressions of its own, which it shares with no other code.
    pub fn copy_block(&mut self, mut block: Vec<Statement>, renaming: &mut Renaming) -> Vec<Statement> {
        change_statements(&mut block, &mut |statement| self.copy_statement(statement, renaming));
        block
    }

    fn copy_statement(&mut self, statement: &mut Statement, renaming: &mut Renaming) {
        statement.span = self.blamed(statement.span);
        for operand in statement.kind.operands_mut() {
            *operand = self.copy(*operand, renaming);
        }
        match &mut statement.kind {
            StatementKind::Declare { local, .. } | StatementKind::Rows { row: local, .. } => {
                *local = self.renamed(*local, renaming);
            }
            StatementKind::Assign { place, .. } => self.rename_root(place, renaming),
            StatementKind::Call(call) => {
                call.places.iter_mut().for_each(|place| self.rename_root(place, renaming));
                call.wholes.iter_mut().for_each(|whole| whole.row = self.renamed(whole.row, renaming));
            }
            _ => {}
        }
    }

    fn rename_root(&mut self, place: &mut Place, renaming: &mut Renaming) {
        match place.root {
            PlaceRoot::Local(local) => place.root = PlaceRoot::Local(self.renamed(local, renaming)),
            PlaceRoot::Inout(position) if renaming.source.is_some() => {
                let given = &renaming.places[position as usize];
                place.root = given.root;
                place.path.splice(0..0, given.path.iter().copied());
            }
            PlaceRoot::Inout(_) | PlaceRoot::Global(_) | PlaceRoot::Own { .. } | PlaceRoot::Field { .. } => {}
        }
    }

    /// The local that stands for one of the code's own, which is made if it is new.
    pub fn renamed(&mut self, local: LocalId, renaming: &mut Renaming) -> LocalId {
        match &renaming.source {
            Some(source) => *renaming.locals.entry(local).or_insert_with(|| self.locals.push(source[local].clone())),
            None => renaming.locals.get(&local).copied().unwrap_or(local),
        }
    }

    fn blamed(&self, span: Span) -> Span {
        if self.program.sources.is_library(span) { self.span } else { span }
    }

    fn copy(&mut self, id: ExpressionId, renaming: &mut Renaming) -> ExpressionId {
        let mut expression = self.program.expressions[id].clone();
        match expression.kind {
            ExpressionKind::Inout(position) if renaming.source.is_some() => {
                let place = &renaming.places[position as usize];
                return self.read(place, self.root_type(place));
            }
            ExpressionKind::Whole { parameter, row } if renaming.source.is_some() => {
                let argument = renaming.wholes[parameter as usize];
                let locals = [(argument.row, self.renamed(row, renaming))].into_iter().collect();
                return deep(|| self.copy(argument.value, &mut Renaming { locals, ..Renaming::default() }));
            }
            _ => {}
        }
        if let Some(local) = expression.kind.local_mut() {
            *local = self.renamed(*local, renaming);
        }
        // An argument may be written out many times, and each copy needs rows of its own.
        for &mut row in expression.kind.binders_mut() {
            let declared = renaming.source.as_deref().unwrap_or(self.locals)[row].clone();
            renaming.locals.insert(row, self.locals.push(declared));
        }
        expression.kind.binders_mut().into_iter().for_each(|row| *row = renaming.locals[row]);
        for operand in expression.kind.operands_mut() {
            *operand = deep(|| self.copy(*operand, renaming));
        }
        expression.span = self.blamed(expression.span);
        self.program.expressions.push(expression)
    }

    /// The type of the local or the global that an `inout` argument is part of.
    fn root_type(&self, place: &Place) -> Type {
        match place.root {
            PlaceRoot::Local(local) => self.locals[local].ty,
            PlaceRoot::Global(global) => self.program.globals[global].ty,
            _ => unreachable!("a call is written out only once its caller has been"),
        }
    }
}
