//! Constants and globals, and the names by which the host knows them.

use std::rc::Rc;

use lusine_syntax::tree::{self, DeclarationKind, TypeKind};
use lusine_syntax::{Hint, Span};
use rustc_hash::FxHashMap;

use crate::check::frame::Role;
use crate::check::names::{ItemId, ROOT, Space};
use crate::check::types::{PLAIN, Ty};
use crate::check::{Checked, Checker, Reported, error};
use crate::host::{self, Host};
use crate::nearest::nearest;
use crate::program::{Check, Constant, Global, GlobalId, GlobalWord, StructId, Table, TableId, Type, Unit};
use crate::units::Dimension;

/// What a top-level value is.
#[derive(Clone, Copy)]
pub(in crate::check) enum Storage {
    Constant,
    Global(GlobalId),
    Table(TableId),
    Widgets,
    Step,
}

/// Lets a `--define` add texts to the program.
struct NewTexts {
    first: usize,
    added: Vec<String>,
    known: FxHashMap<String, u32>,
}

impl Host for NewTexts {
    fn text(&mut self, text: &str) -> u32 {
        *self.known.entry(text.to_owned()).or_insert_with(|| {
            self.added.push(text.to_owned());
            (self.first + self.added.len() - 1) as u32
        })
    }

    fn row(&mut self, _: TableId, _: &str) -> Result<u32, String> {
        Err("a constant cannot name a row".to_owned())
    }
}

impl<'a> Checker<'a> {
    pub(in crate::check) fn global(&self, item: ItemId) -> &'a tree::Global {
        match &self.names.items[item].declaration.kind {
            DeclarationKind::Global(global) => global,
            _ => unreachable!("only values are declared in their name space"),
        }
    }

    /// Where a global's declaration says `host`.
    pub(in crate::check) fn host_word(&self, global: GlobalId) -> Option<Span> {
        self.global(self.declared.globals.iter().find(|(id, _)| *id == global)?.1).host
    }

    /// Gives the program's own state its handles, in the order written.
    pub(super) fn reserve_state(&mut self, items: &[ItemId]) {
        for &item in items {
            if self.names.items[item].space == Space::Value {
                self.storage(item);
            }
        }
    }

    /// What a value is. State gets its place in the program here, and its contents later.
    pub(in crate::check) fn storage(&mut self, item: ItemId) -> Storage {
        if let Some(&(storage, _)) = self.declared.storage.get(&item) {
            return storage;
        }
        let global = self.global(item);
        let (name, span) = (self.host_name(item), global.name.span);
        let reached = name.clone();
        self.declared.host_names.insert(name.clone(), item);
        let (host, output) = (global.host.is_some(), global.output.is_some());
        let storage = match &global.ty.kind {
            TypeKind::Table(row) if self.names_prelude_type(row, "widget") => Storage::Widgets,
            TypeKind::Table(_) | TypeKind::Lattice { .. } => {
                self.declared.tables.push(item);
                let (written, defaults) = (Vec::new(), Vec::new());
                let (row, key, lattice, drop_when_full) = (StructId(0), None, None, false);
                let table = Table {
                    name,
                    row,
                    columns: Vec::new(),
                    capacity: 1,
                    rows: 0,
                    written,
                    defaults,
                    key,
                    drop_when_full,
                    is_loaded: false,
                    lattice,
                    host,
                    output,
                    span,
                };
                Storage::Table(self.program.tables.push(table))
            }
            _ if self.is_prelude(item, "step") => Storage::Step,
            _ if global.constant.is_some() || self.names_prelude_type(&global.ty, "version") => Storage::Constant,
            _ => {
                let hidden = self.names.items[item].ignored;
                let id = self.program.globals.push(Global {
                    name,
                    ty: Type::Bool,
                    initial: vec![0],
                    host,
                    output,
                    hidden,
                    span,
                });
                self.declared.globals.push((id, item));
                Storage::Global(id)
            }
        };
        self.declared.storage.insert(item, (storage, reached));
        storage
    }

    fn names_prelude_type(&mut self, ty: &tree::Type, name: &str) -> bool {
        let TypeKind::Named(path) = &ty.kind else { return false };
        if path.last().text != name {
            return false;
        }
        let user = std::mem::replace(&mut self.frame.file, ty.span.file);
        let found = self.find_path(Space::Type, &path.names);
        self.frame.file = user;
        matches!(found[..], [item] if self.is_prelude(item, name))
    }

    /// The name by which the file being run reaches a value, or one made from its file if that is taken.
    fn host_name(&self, item: ItemId) -> String {
        let name = self.names.items[item].name;
        let direct = self.names.namespace(item) == self.names.file(ROOT).namespace;
        let reached = if direct { name.text.clone() } else { self.names.qualified(item) };
        if self.declared.host_names.contains_key(&reached) {
            return format!("import{}.{}", name.span.file.0, name.text);
        }
        reached
    }

    /// Whether `option` names a value as the host knows it, or with its namespace.
    pub(super) fn is_named(&self, item: ItemId, option: &str) -> bool {
        self.declared.host_names.get(option) == Some(&item)
            || (option.contains('.') && self.names.qualified(item) == option)
    }

    /// Checks that each `--define` names a constant, and each `--size` a lattice.
    pub(super) fn check_option_names(&mut self, items: &[ItemId]) {
        let defines = self.options.defines.iter().map(|(name, _)| (name, "constant"));
        for (name, noun) in defines.chain(self.options.sizes.iter().map(|(name, _)| (name, "lattice"))) {
            let fits = |item: ItemId| match self.global(item) {
                global if noun == "lattice" => {
                    matches!(global.ty.kind, TypeKind::Lattice { .. }) || self.is_loaded(global)
                }
                global => global.constant.is_some(),
            };
            let values = items.iter().copied().filter(|&item| self.names.items[item].space == Space::Value);
            let problem = match values.filter(|&item| self.is_named(item, name)).map(fits).max() {
                Some(true) => continue,
                Some(false) if noun == "constant" => format!("`{name}` is state, not a constant; `--set` writes state"),
                Some(false) => format!("`{name}` is not a lattice, nor a table with `capacity = loaded`"),
                None => {
                    let known = self.declared.host_names.iter().filter(|known| fits(*known.1));
                    let near = nearest(name, known.map(|known| known.0.as_str()));
                    let hint = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                    format!("the program has no {noun} `{name}`{hint}")
                }
            };
            self.usage.get_or_insert(problem);
        }
    }

    pub(super) fn check_value(&mut self, item: ItemId) -> Checked<()> {
        let global = self.global(item);
        let span = global.name.span;
        if let TypeKind::Struct(_) = global.ty.kind {
            self.value_type(item, span).and_then(|ty| self.check_defaults(ty))?;
        }
        match self.storage(item) {
            Storage::Constant => {
                let (ty, words) = self.initial_value(item, span)?;
                let (name, ty) = (self.declared.storage[&item].1.clone(), self.lower_settled(ty));
                self.program.constants.push(Constant { name, ty, words: words.to_vec() });
            }
            Storage::Global(id) => {
                let (ty, _) = self.initial_value(item, span)?;
                if global.name.text == "checks" && matches!(ty, Ty::Struct(_)) {
                    let ty = self.lower_settled(ty);
                    self.list_checks("", ty, GlobalWord { global: id, offset: 0 });
                }
            }
            Storage::Widgets => self.in_frame(span.file, Role::Constant, |checker| checker.widgets(global))?,
            Storage::Table(_) | Storage::Step => {}
        }
        Ok(())
    }

    fn list_checks(&mut self, name: &str, ty: Type, word: GlobalWord) {
        match ty {
            Type::Bool => self.program.checks.push(Check { name: name.to_owned(), word }),
            Type::Struct(id) => {
                for field in self.program.structs[id].fields.clone() {
                    let name = if name.is_empty() { field.name } else { format!("{name}.{}", field.name) };
                    self.list_checks(&name, field.ty, GlobalWord { offset: word.offset + field.offset, ..word });
                }
            }
            _ => {}
        }
    }

    /// Fills in every global and table that has a place in the program, which may bring in more.
    pub(super) fn complete_state(&mut self) -> Checked<()> {
        let (mut globals, mut tables, mut outcome) = (0, 0, Ok(()));
        while globals < self.declared.globals.len() || tables < self.declared.tables.len() {
            if let Some(&(id, item)) = self.declared.globals.get(globals) {
                globals += 1;
                if let Ok((ty, words)) = self.initial_value(item, self.global(item).name.span) {
                    self.program.globals[id].ty = self.lower_settled(ty);
                    self.program.globals[id].initial = words.to_vec();
                } else {
                    outcome = Err(Reported);
                }
            } else {
                outcome = self.complete_table(TableId(tables as u32)).and(outcome);
                tables += 1;
            }
        }
        outcome
    }

    /// The type of a constant or a global.
    pub(in crate::check) fn value_type(&mut self, item: ItemId, asker: Span) -> Checked<Ty> {
        let global = self.global(item);
        if global.ty.kind == TypeKind::Auto && global.value.is_some() {
            return Ok(self.initial_value(item, asker)?.0);
        }
        self.once(
            |declared| &mut declared.value_types,
            item,
            (&global.name, asker),
            |checker| {
                checker.enter_item(item);
                checker.written_type(&global.ty, "")
            },
        )
    }

    /// The type and words of a constant, or those that a global starts with.
    pub(in crate::check) fn initial_value(&mut self, item: ItemId, asker: Span) -> Checked<(Ty, Rc<[u32]>)> {
        let global = self.global(item);
        self.once(
            |declared| &mut declared.values,
            item,
            (&global.name, asker),
            |checker| {
                checker.check_qualifiers(global)?;
                let declared = checker.enter_item(item);
                let constant = matches!(checker.storage(declared), Storage::Constant);
                checker.frame.role = if constant { Role::Constant } else { Role::Initial };
                let node = match (&global.value, &global.ty.kind) {
                    (Some(value), TypeKind::Auto) => checker.inferred_value(value)?,
                    (value, _) => {
                        let ty = checker.value_type(item, asker)?;

                        let node = match value {
                            Some(value) => checker.value_as(value, ty, global.ty.span)?,
                            None => checker.default_value(ty, global.name.span)?,
                        };
                        checker[node].ty = ty;
                        node
                    }
                };
                let ty = checker.with_named_unit(checker[node].ty);
                checker.note_type(global.name.span, ty);
                let words = match checker.options.defines.iter().rfind(|define| checker.is_named(declared, &define.0)) {
                    Some((name, text)) if constant => checker.defined(name, text, ty)?,
                    _ => checker.evaluate(node)?,
                };
                if checker.names_prelude_type(&global.ty, "version")
                    && let [number] = words[..]
                    && number != 1
                {
                    let message = format!("there is no version {} of the language", number as i32);
                    return checker
                        .refuse(error(checker[node].span, message).hint("this release of lusine reads version 1"));
                }
                checker.spend_words(words.len(), global.name.span)?;
                Ok((ty, words.into()))
            },
        )
    }

    fn check_qualifiers(&mut self, global: &tree::Global) -> Checked<()> {
        match (global.constant, global.host.or(global.output), global.options.first()) {
            (Some(word), Some(span), _) => self.refuse(
                error(span, format!("a constant cannot be `{}`, which is for state", self.quote(span))).hint(
                    Hint::from("drop `const` to make it state; `--define` replaces a constant, and `--print` shows it")
                        .fix(word, ""),
                ),
            ),
            (Some(_), _, _) if global.value.is_none() => self.refuse(
                error(global.name.span, "a constant needs a value").hint(format!("write `{} = ...`", global.name.text)),
            ),
            (_, _, Some(option)) => self.refuse(
                error(option.value.span, "only a table or a lattice takes options")
                    .hint(format!("give a value with `{} = ...`", global.name.text)),
            ),
            _ => Ok(()),
        }
    }

    /// Gives a unit that was worked out a name to be shown by.
    pub(in crate::check) fn with_named_unit(&mut self, ty: Ty) -> Ty {
        match ty.quantity() {
            Some(quantity) if quantity.shown == PLAIN.shown => {
                let dimension: Dimension = self.dimension(quantity).clone();
                ty.with(self.shown_in(Unit::new(dimension.to_string(), 1.0, dimension)))
            }
            _ => ty,
        }
    }

    fn defined(&mut self, name: &str, text: &str, ty: Ty) -> Checked<Vec<u32>> {
        let ty = self.lower_settled(ty);
        let mut texts =
            NewTexts { first: self.program.texts.len(), added: Vec::new(), known: std::mem::take(&mut self.texts) };
        let words = host::read_value(&self.program, ty, text, &mut texts);
        self.program.texts.extend(texts.added);
        self.texts = texts.known;
        words.or_else(|problem| self.misuse(format!("cannot define `{name}`: {problem}")))
    }
}
