//! What the checker knows while it is inside one declaration.

use std::ops::RangeInclusive;
use std::rc::Rc;

use lusine_syntax::tree::Name;
use lusine_syntax::{Diagnostic, FileId, Span};
use rustc_hash::FxHashMap;

use super::code::{Binding, BindingId, BindingKind, Code, NodeId};
use super::declarations::Signature;
use super::names::ItemId;
use super::precision::Digits;
use super::types::{Length, TableRef, Ty, Variables};
use super::{Checked, Checker, error};

pub(super) struct Frame<'a> {
    /// The file whose names are in scope.
    pub file: FileId,
    pub role: Role,
    /// What `float` means here.
    pub float: Digits,
    /// Whether this is the widened copy of a declaration, of which editors hear nothing.
    pub is_copy: bool,
    pub variables: Variables,
    /// The headings of the parameters that are functions.
    pub functions: Vec<Rc<Signature<'a>>>,
    /// The shapes whose fields are being read, each with its table, and how many have been read in all.
    pub open_shapes: Vec<(ItemId, usize)>,
    pub shapes_read: usize,
    /// The type that a kernel returns, and where it says so.
    pub result: Option<(Ty, Span)>,
    pub code: Code<'a>,
    /// The expressions that statements hold, and their size in all.
    pub roots: Vec<NodeId>,
    pub size: u64,
    pub scope: FxHashMap<&'a str, BindingId>,
    /// The names in `scope`, in the order they were declared.
    declared: Vec<&'a str>,
    /// What gives tables their current rows, outermost first.
    pub current: Vec<Current>,
    /// The uses of columns that nothing has taken yet.
    pub uses: Vec<Use>,
    /// Whether a table was chosen before something around it had chosen its own.
    pub provisional: bool,
    pub needs: Needs,
    /// How many `while` and counted `for` loops stand around here, inside any row loop.
    pub loops: u32,
    pub row_loop: Option<BindingId>,
    /// Whether this is the block in which a kernel declares its derivative.
    pub in_derivative: bool,
    pub diagnostics: Vec<Diagnostic>,
    pub failed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Constant,
    /// Initial state, which may name the rows that tables start with.
    Initial,
    /// The types of parameters or of a struct's fields, which bring in variables.
    Signature,
    Kernel,
    Procedure,
    Test,
}

pub(super) enum Current {
    Tables(Vec<TableRef>),
    /// A fold, or the like, that has yet to choose its table.
    Undecided,
}

/// A use of a table's current row.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub table: TableRef,
    pub span: Span,
    /// Whether it stands in the part of a fold that decides its table.
    pub decides: bool,
}

/// What a function asks of its variables, which each call checks. A span is the code that asks.
#[derive(Default)]
pub(super) struct Needs {
    pub same_tables: Vec<(TableRef, TableRef, Span)>,
    pub lengths: Vec<(usize, RangeInclusive<u32>, Span)>,
    /// Whole parameters whose fields are read through relations, which therefore cannot be renamed columns.
    pub real_tables: Vec<(usize, Span)>,
}

/// A point to go back to, in order to check an expression again.
pub(super) struct Mark {
    nodes: usize,
    bindings: usize,
    uses: usize,
    needs: [usize; 3],
    diagnostics: usize,
    failed: bool,
}

impl Frame<'_> {
    pub fn new(file: FileId, role: Role) -> Box<Self> {
        Box::new(Self {
            file,
            role,
            float: Digits::Float,
            is_copy: false,
            variables: Variables::default(),
            functions: Vec::new(),
            open_shapes: Vec::new(),
            shapes_read: 0,
            result: None,
            code: Code::default(),
            roots: Vec::new(),
            size: 0,
            scope: FxHashMap::default(),
            declared: Vec::new(),
            current: Vec::new(),
            uses: Vec::new(),
            provisional: false,
            needs: Needs::default(),
            loops: 0,
            row_loop: None,
            in_derivative: false,
            diagnostics: Vec::new(),
            failed: false,
        })
    }

    pub fn mark(&self) -> Mark {
        Mark {
            nodes: self.code.nodes.len(),
            bindings: self.code.bindings.len(),
            uses: self.uses.len(),
            needs: [self.needs.same_tables.len(), self.needs.lengths.len(), self.needs.real_tables.len()],
            diagnostics: self.diagnostics.len(),
            failed: self.failed,
        }
    }

    /// Forgets the code made since `mark`, but not its errors.
    pub fn discard_code(&mut self, mark: &Mark) {
        self.code.nodes.truncate(mark.nodes);
        self.code.bindings.truncate(mark.bindings);
        self.uses.truncate(mark.uses);
    }

    pub fn go_back(&mut self, mark: &Mark) {
        self.discard_code(mark);
        self.needs.same_tables.truncate(mark.needs[0]);
        self.needs.lengths.truncate(mark.needs[1]);
        self.needs.real_tables.truncate(mark.needs[2]);
        self.diagnostics.truncate(mark.diagnostics);
        self.failed = mark.failed;
    }
}

impl<'a> Checker<'a> {
    /// Brings a name into scope until the end of the enclosing [`Self::scoped`].
    pub(super) fn bind(&mut self, name: &'a Name, ty: Checked<Ty>, kind: BindingKind) -> BindingId {
        let binding =
            self.frame.code.bindings.push(Binding { name, ty, kind, assigned: false, used: false, column: None });
        self.note_definition(name.span, name.span);
        match self.frame.scope.insert(&name.text, binding) {
            None => self.frame.declared.push(&name.text),
            Some(earlier) => {
                let message = format!("`{}` is already a local or a parameter here", name.text);
                let first = self.frame.code.bindings[earlier].name.span;
                self.report(error(name.span, message).label(first, "declared here").hint("choose another name"));
                self.frame.scope.insert(&name.text, earlier);
            }
        }
        if let Ok(ty) = ty
            && !matches!(kind, BindingKind::Function(_))
        {
            self.note_type(name.span, ty);
            self.note_members(name.span, ty);
        }
        binding
    }

    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.declared.len();
        let result = work(self);
        let frame = &mut *self.frame;
        for name in frame.declared.drain(outer..) {
            frame.scope.remove(name);
        }
        result
    }

    /// Requires a length to lie in `range`, now or at each call. `what` is the thing that asks.
    pub(super) fn require_length(
        &mut self,
        length: Length,
        range: RangeInclusive<u32>,
        span: Span,
        what: &str,
    ) -> Checked<()> {
        match length {
            Length::Known(known) if range.contains(&known) => {}
            Length::Known(known) => {
                let message = format!("{what} must be from {} to {}, but is {known}", range.start(), range.end());
                return self.refuse(error(span, message));
            }
            Length::Variable(position) => {
                let needs = &mut self.frame.needs.lengths;
                if !needs.iter().any(|need| need.0 == position && need.1 == range) {
                    needs.push((position, range, span));
                }
            }
        }
        Ok(())
    }

    /// Whether two tables can be the same one. If that depends on the call, each call will check it.
    pub(super) fn require_same_table(&mut self, first: TableRef, second: TableRef, span: Span) -> bool {
        let declared = matches!((first, second), (TableRef::Declared(_), TableRef::Declared(_)));
        if first == second || declared || self.is_local_lattice(first) || self.is_local_lattice(second) {
            return first == second;
        }
        let needs = &mut self.frame.needs.same_tables;
        if !needs.iter().any(|need| (need.0, need.1) == (first, second)) {
            needs.push((first, second, span));
        }
        true
    }

    /// Notes that the fields of `table` are read through a relation.
    pub(super) fn require_real_table(&mut self, table: TableRef, span: Span) {
        if let TableRef::Variable(position) = table
            && self.is_whole(table)
            && !self.frame.needs.real_tables.iter().any(|need| need.0 == position)
        {
            self.frame.needs.real_tables.push((position, span));
        }
    }
}
