//! What a call in typed code says of the function that it calls.

use std::rc::Rc;

use super::Checker;
use super::code::NodeId;
use super::declarations::Body;
use super::names::ItemId;
use super::types::{Length, TableRef};

/// A function, with what its variables stand for in the caller's terms.
pub(super) struct Callee {
    pub target: Target,
    pub lengths: Vec<Length>,
    pub tables: Vec<TableRef>,
    pub functions: Vec<FunctionArgument>,
    /// How many operands of the call there are of each kind.
    pub counts: Arguments<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// A function whose body has passed.
    Checked(ItemId),
    /// A procedure that was still being checked, so that what it asks of its callers was not yet known.
    Recursive(ItemId),
    /// One of the caller's parameters, by position among those that are functions.
    Parameter(usize),
}

#[derive(Clone)]
pub(super) enum FunctionArgument {
    /// What is `None` follows from the tables that the function is called with.
    Declared {
        item: ItemId,
        lengths: Vec<Option<Length>>,
        tables: Vec<Option<TableRef>>,
    },
    Parameter(usize),
}

/// The kinds of operand in a call, in their order.
#[derive(Default)]
pub(super) struct Arguments<T> {
    pub values: T,
    /// The current rows that the callee is bound over.
    pub bound: T,
    pub wholes: T,
    /// Whole arguments that are `inout`.
    pub columns: T,
    /// The other `inout` arguments.
    pub places: T,
    /// The current rows that the kernels given to a kernel are bound over.
    pub rows: T,
}

impl Arguments<Vec<NodeId>> {
    /// All the operands, and how many there are of each kind.
    pub fn join(self) -> (Vec<NodeId>, Arguments<usize>) {
        let lists = [self.values, self.bound, self.wholes, self.columns, self.places, self.rows];
        let [values, bound, wholes, columns, places, rows] = lists.each_ref().map(Vec::len);
        (lists.concat(), Arguments { values, bound, wholes, columns, places, rows })
    }
}

impl Callee {
    pub fn new(target: Target, lengths: Vec<Length>, tables: Vec<TableRef>) -> Self {
        Self { target, lengths, tables, functions: Vec::new(), counts: Arguments::default() }
    }

    pub fn length(&self, length: Length) -> Length {
        match length {
            Length::Known(_) => length,
            Length::Variable(position) => self.lengths[position],
        }
    }

    pub fn table(&self, table: TableRef) -> TableRef {
        match table {
            TableRef::Declared(_) => table,
            TableRef::Variable(position) => self.tables[position],
        }
    }

    /// Where the whole arguments start among the operands.
    pub fn first_whole(&self) -> usize {
        self.counts.values + self.counts.bound
    }

    pub fn split<'n>(&self, mut operands: &'n [NodeId]) -> Arguments<&'n [NodeId]> {
        let Arguments { values, bound, wholes, columns, places, rows } = self.counts;
        let [values, bound, wholes, columns, places, rows] = [values, bound, wholes, columns, places, rows]
            .map(|count| operands.split_off(..count).expect("the operands were counted"));
        Arguments { values, bound, wholes, columns, places, rows }
    }

    /// Whether the call runs a function that the caller has itself been given.
    pub fn depends_on_caller(&self) -> bool {
        matches!(self.target, Target::Parameter(_))
            || self.functions.iter().any(|function| matches!(function, FunctionArgument::Parameter(_)))
    }
}

impl<'a> Checker<'a> {
    pub(super) fn callee_body(&self, callee: &Callee) -> Option<&Rc<Body<'a>>> {
        match callee.target {
            Target::Checked(item) => Some(self.checked_body(item)),
            Target::Recursive(_) | Target::Parameter(_) => None,
        }
    }

    /// The bodies that a call is known to run: the callee's, and those of the functions that it is given.
    pub(super) fn called_bodies(&self, callee: &Callee) -> impl Iterator<Item = &Rc<Body<'a>>> {
        let given = callee.functions.iter().filter_map(|function| match function {
            FunctionArgument::Declared { item, .. } => Some(self.checked_body(*item)),
            FunctionArgument::Parameter(_) => None,
        });
        self.callee_body(callee).into_iter().chain(given)
    }
}
