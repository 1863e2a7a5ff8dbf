//! Top-level declarations, and the order in which a whole program is checked.

mod charts;
mod defaults;
mod functions;
mod layers;
mod parameters;
mod places;
mod signatures;
mod state;
mod table_options;
mod tables;
mod units;
mod watches;
mod widgets;
mod written_types;

use std::rc::Rc;

use lusine_syntax::tree::{self, DeclarationKind};
use lusine_syntax::{Diagnostic, FileId, Hint, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use self::table_options::Layout;
use self::written_types::NamedType;
use super::code::Op;
use super::frame::Role;
use super::names::{ItemId, ROOT, Space, is_entry};
use super::specialise::Instance;
use super::types::{Length, RecordId, Ty};
use super::{Checked, Checker, Memo, error};
use crate::arena::Arena;
use crate::program::{self, DefaultWord, GlobalId, TableId, Unit};

pub(super) use self::functions::Body;
pub(super) use self::parameters::{Parameter, Passing};
pub(super) use self::signatures::Signature;
pub(super) use self::state::Storage;
pub(super) use self::table_options::{bad_spacing, option, past_cell_limit};
pub use self::widgets::WIDGETS;

/// What has been worked out about the declarations.
#[derive(Default)]
pub(super) struct Declared<'a> {
    types: Memo<ItemId, NamedType>,
    units: Memo<ItemId, Unit>,
    value_types: Memo<ItemId, Ty>,
    values: Memo<ItemId, (Ty, Rc<[u32]>)>,
    field_defaults: Memo<(RecordId, usize), Rc<[DefaultWord]>>,
    signatures: Memo<ItemId, Rc<Signature<'a>>>,
    bodies: Memo<ItemId, Rc<Body<'a>>>,
    /// For each parameter of a function, known before its body is.
    pub defaults: FxHashMap<ItemId, Vec<Option<Rc<[u32]>>>>,
    /// The copy of each function and constant that has been needed with doubles for its floats.
    pub widened: FxHashMap<ItemId, ItemId>,
    /// The declaration of each global and table that the program has, and the other way round.
    globals: Vec<(GlobalId, ItemId)>,
    pub tables: Arena<TableId, ItemId>,
    /// What each value is, and its name for the host.
    storage: FxHashMap<ItemId, (Storage, String)>,
    /// The names by which the host knows constants, globals and tables.
    host_names: FxHashMap<String, ItemId>,
    row_types: Memo<TableId, RecordId>,
    /// The number of axes of each table that is a lattice.
    axes: Memo<TableId, Option<Length>>,
    layouts: Memo<TableId, Rc<Layout>>,
    /// The position of each key among a table's first rows.
    keys: Memo<TableId, Rc<FxHashMap<u32, u32>>>,
    /// The hidden global that follows each row which a default names.
    followed_rows: FxHashMap<(TableId, u32), GlobalId>,
    /// The literal texts that are looked up as keys, and the tables that the program inserts into.
    pub text_keys: Vec<(TableId, u32, Span)>,
    pub inserted: FxHashSet<TableId>,
    /// The expressions that widgets show, and each list of widgets that has some, with their positions.
    watched: Vec<watches::Pending>,
    watching: Vec<(Body<'a>, std::ops::Range<usize>)>,
    /// Whether the widget that is being checked makes a picture, for which doubles are rounded to floats.
    shows_floats: bool,
}

impl<'a> Checker<'a> {
    /// Checks all of the program's own declarations, and completes the program if they pass.
    pub(super) fn check_program(&mut self) {
        let items = self.names.own_items();
        self.check_usings();
        self.reserve_state(&items);
        self.check_option_names(&items);
        self.list_units(&items);
        for &item in &items {
            // Whatever fails here has been reported, and leaves a diagnostic to show it.
            let _ = self.check_item(item);
        }
        self.check_overloads(&items);
        let tests = self.check_tests();
        let state = self.complete_state();
        self.check_text_keys();
        if self.usage.is_some() || state.is_err() {
            return;
        }
        let mut diagnostics = self.diagnostics.iter().chain(&self.frame.diagnostics);
        if !diagnostics.any(Diagnostic::is_error)
            && let Ok(tests) = tests
            && self.specialise_entries(&items, &tests).is_ok()
        {
            self.warn_of_unused_items();
        }
        self.try_other_procedures(&items);
    }

    /// Some rules are checked on a procedure's specialised copy, so each one that needs no call to settle it gets a
    /// copy, even if nothing calls it or other functions have errors. So does a kernel that takes a derivative.
    fn try_other_procedures(&mut self, items: &[ItemId]) {
        let (functions, elementary) = (self.program.functions.len(), self.program.elementary.len());
        for &item in items {
            if let Some(Some(Ok(signature))) = self.declared.signatures.get(&item)
                && (signature.result.is_none() || self.takes_derivatives(item))
                && !signature.is_generic()
            {
                let _ = self.specialise(item, Instance::default());
            }
        }
        self.forget_copies(functions);
        self.program.elementary.truncate(elementary);
    }

    fn takes_derivatives(&self, function: ItemId) -> bool {
        let Some(Some(Ok(body))) = self.declared.bodies.get(&function) else { return false };
        body.code.nodes.values().any(|node| matches!(node.op, Op::Derivative))
    }

    fn check_item(&mut self, item: ItemId) -> Checked<()> {
        let span = self.names.items[item].name.span;
        match self.names.items[item].space {
            Space::Type => self.check_type(item),
            Space::Unit => self.declared_unit(item, span).map(drop),
            Space::Function => self.body(item, span).map(drop),
            Space::Value => self.check_value(item),
        }
    }

    fn check_usings(&mut self) {
        for file in (0..self.names.own_files as u32).map(FileId) {
            self.frame.file = file;
            let mut known = None;
            for declaration in &self.names.file(file).tree.declarations {
                let DeclarationKind::Using(path) = &declaration.kind else { continue };
                let (name, known) = (path.to_string(), known.get_or_insert_with(|| self.namespaces()));
                if !known.iter().any(|known| *known == name || known.starts_with(&format!("{name}."))) {
                    let unknown = error(path.span(), format!("unknown namespace `{name}`"));
                    self.report(self.suggest(unknown, &name, known.iter().map(String::as_str)));
                }
            }
        }
        self.frame.file = ROOT;
    }

    fn check_tests(&mut self) -> Checked<Vec<(&'a tree::Text, Body<'a>)>> {
        let tests = self.names.file(ROOT).tree.declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Test { name, body } => Some((name, body)),
            _ => None,
        });
        self.each(tests, |checker, (name, block)| {
            let body =
                checker.in_frame(ROOT, Role::Test, |checker| checker.check_block(block, None, Vec::new(), Vec::new()));
            Ok((name, body?))
        })
    }

    fn specialise_entries(&mut self, items: &[ItemId], tests: &[(&tree::Text, Body<'a>)]) -> Checked<()> {
        let mut wrong_main = None;
        for &item in items {
            let DeclarationKind::Function(function) = &self.names.items[item].declaration.kind else { continue };
            let is_main = function.name.text == "main";
            if is_entry(function) {
                let id = Some(self.specialise(item, Instance::default())?);
                *(if is_main { &mut self.program.main } else { &mut self.program.start }) = id;
            } else if is_main && function.name.span.file == ROOT {
                wrong_main = Some(function.signature);
            }
        }
        if let (Some(signature), None) = (wrong_main, self.program.main) {
            return self.refuse(error(signature, "`main` takes and returns nothing").hint(Hint::naming(
                "write",
                signature,
                "void main()",
            )));
        }
        for (name, body) in tests {
            let heading = (format!("test {:?}", name.value), name.span, None);
            let function = self.specialise_body(body, heading, &Instance::default())?;
            self.program.tests.push(program::Test { name: name.value.clone(), function, span: name.span });
        }
        self.specialise_watches()
    }
}
