//! Top-level names: what each file declares, and what it can see.

use std::cell::OnceCell;
use std::path::Path;

use lusine_syntax::tree::{self, Declaration, DeclarationKind, Name, TypeKind};
use lusine_syntax::{FileId, Hint, SourceFile, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checked, Checker, error};
use crate::arena::{Arena, handles};

handles!(ItemId);

/// The names that stand directly under `lusine`.
const PRELUDE: lusine_stdlib::File =
    lusine_stdlib::File { namespace: "lusine", path: "lusine.lus", text: include_str!("lusine.lus") };

/// The namespace that defines the built-in functions from `cbrt` to `atan2`.
pub(super) const ELEMENTARY: &str = "lusine.elementary";

pub(super) const ROOT: FileId = FileId(0);

/// One of a program's own files.
pub(crate) struct ParsedFile {
    pub tree: tree::File,
    pub imports: Vec<FileId>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Type,
    Function,
    Unit,
    Value,
}

/// A named declaration.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub name: &'a Name,
    pub space: Space,
    pub declaration: &'a Declaration,
    /// Whether it is an import's `main`, `start`, `checks`, version or widgets, which only that file sees.
    pub ignored: bool,
    pub used: bool,
    /// If this is a copy in which every `float` is a double, the item as it is declared.
    pub widens: Option<ItemId>,
}

pub(super) struct FileScope<'a> {
    pub tree: &'a tree::File,
    pub namespace: String,
    pub usings: Vec<String>,
    pub imports: &'a [FileId],
    /// The files that its imports lead to.
    reached: OnceCell<FxHashSet<FileId>>,
}

pub(super) struct Names<'a> {
    /// In the order of the program's sources: its own files, then the library's as they are needed.
    pub files: Vec<FileScope<'a>>,
    pub own_files: usize,
    pub items: Arena<ItemId, Item<'a>>,
    pub by_name: FxHashMap<&'a str, Vec<ItemId>>,
    /// The most names in the namespace of a file.
    pub longest_namespace: usize,
    library: &'a [OnceCell<tree::File>],
    loaded: FxHashSet<&'static str>,
}

/// Every file of the library, with the one that declares the names directly under `lusine`.
pub fn library_files() -> impl Iterator<Item = &'static lusine_stdlib::File> {
    std::iter::once(&PRELUDE).chain(lusine_stdlib::FILES)
}

/// Room for the tree of each library file.
pub(super) fn library_cells() -> Vec<OnceCell<tree::File>> {
    library_files().map(|_| OnceCell::new()).collect()
}

pub(super) fn joined(names: &[Name]) -> String {
    names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".")
}

impl FileScope<'_> {
    /// Whether the file is part of the library, embedded or not.
    pub fn is_library(&self) -> bool {
        self.namespace == "lusine" || self.namespace.starts_with("lusine.")
    }
}

impl<'a> Names<'a> {
    pub fn new(library: &'a [OnceCell<tree::File>]) -> Self {
        Self {
            files: Vec::new(),
            own_files: 0,
            items: Arena::default(),
            by_name: FxHashMap::default(),
            longest_namespace: library_files().map(|file| file.namespace.split('.').count()).max().unwrap_or(1),
            library,
            loaded: FxHashSet::default(),
        }
    }

    pub fn file(&self, file: FileId) -> &FileScope<'a> {
        &self.files[file.0 as usize]
    }

    pub fn namespace(&self, item: ItemId) -> &str {
        &self.file(self.items[item].name.span.file).namespace
    }

    pub fn qualified(&self, item: ItemId) -> String {
        match (self.namespace(item), &self.items[item].name.text) {
            ("", name) => name.clone(),
            (namespace, name) => format!("{namespace}.{name}"),
        }
    }

    /// The items of the program's own files, in the order written.
    pub fn own_items(&self) -> Vec<ItemId> {
        let own = |item: &Item| (item.name.span.file.0 as usize) < self.own_files;
        self.items.iter().filter(|(_, item)| own(item) && !item.ignored).map(|(id, _)| id).collect()
    }

    pub fn reaches(&self, from: FileId, to: FileId) -> bool {
        let reached = || {
            let (mut reached, mut waiting) = (FxHashSet::default(), vec![from]);
            while let Some(file) = waiting.pop() {
                waiting.extend(self.file(file).imports.iter().copied().filter(|&new| reached.insert(new)));
            }
            reached
        };
        from == to || self.file(from).reached.get_or_init(reached).contains(&to)
    }

    pub fn sees(&self, from: FileId, item: ItemId) -> bool {
        let Item { name, ignored, .. } = self.items[item];
        let home = self.file(name.span.file);
        match () {
            () if name.span.file == from => true,
            () if ignored => false,
            () if !home.is_library() => self.reaches(from, name.span.file),
            () => self.file(from).is_library() || !(name.text.starts_with('_') || home.namespace == ELEMENTARY),
        }
    }

    /// The items of one name in one namespace, whoever may see them.
    pub fn declared(&self, space: Space, namespace: &str, name: &str) -> impl Iterator<Item = ItemId> {
        let named = self.by_name.get(name).into_iter().flatten().copied();
        named.filter(move |&item| self.items[item].space == space && self.namespace(item) == namespace)
    }
}

fn named(declaration: &Declaration) -> Option<(Space, &Name)> {
    match &declaration.kind {
        DeclarationKind::Import(_) | DeclarationKind::Using(_) | DeclarationKind::Test { .. } => None,
        DeclarationKind::Alias { name, .. } | DeclarationKind::Struct { name, .. } => Some((Space::Type, name)),
        DeclarationKind::Enum { name, .. } => Some((Space::Type, name)),
        DeclarationKind::Unit { name, .. } => Some((Space::Unit, name)),
        DeclarationKind::Global(global) => Some((Space::Value, &global.name)),
        DeclarationKind::Function(function) => Some((Space::Function, &function.name)),
    }
}

/// Whether a function is `void main()` or `void start()`.
pub(super) fn is_entry(function: &tree::Function) -> bool {
    matches!(function.name.text.as_str(), "main" | "start")
        && function.result.is_none()
        && function.parameters.is_empty()
}

/// Whether only the file being run supplies such a declaration.
fn only_for_the_root(declaration: &Declaration) -> bool {
    let is = |ty: &tree::Type, name| matches!(&ty.kind, TypeKind::Named(path) if path.to_string() == name);
    match &declaration.kind {
        DeclarationKind::Function(function) => is_entry(function),
        DeclarationKind::Global(global) => {
            let widgets = matches!(&global.ty.kind, TypeKind::Table(row) if is(row, "lusine.widget"));
            let is_global =
                global.constant.is_none() && !matches!(global.ty.kind, TypeKind::Table(_) | TypeKind::Lattice { .. });
            widgets || (is_global && global.name.text == "checks") || is(&global.ty, "lusine.version")
        }
        _ => false,
    }
}

impl<'a> Checker<'a> {
    pub(super) fn declare_files(&mut self, files: &'a [ParsedFile]) {
        self.names.own_files = files.len();
        for file in files {
            self.declare_file(&file.tree, &file.imports);
        }
    }

    fn declare_file(&mut self, tree: &'a tree::File, imports: &'a [FileId]) {
        let file = FileId(self.names.files.len() as u32);
        let path = tree.namespace.as_ref().map_or(&[][..], |namespace| &namespace.path.names);
        let usings = tree.declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Using(path) => Some(path.to_string()),
            _ => None,
        });
        let usings: std::collections::BTreeSet<_> = usings.collect();
        let (namespace, usings) = (joined(path), usings.into_iter().collect());
        self.names.longest_namespace = self.names.longest_namespace.max(path.len());
        self.names.files.push(FileScope { tree, namespace, usings, imports, reached: OnceCell::new() });
        for declaration in &tree.declarations {
            if let Some((space, name)) = named(declaration) {
                let ignored = file != ROOT && only_for_the_root(declaration);
                self.declare_item(Item { name, space, declaration, ignored, used: false, widens: None });
            }
        }
    }

    fn declare_item(&mut self, item: Item<'a>) {
        let Item { name, space, .. } = item;
        let names = &self.names;
        let own = |file: FileId| (file.0 as usize) < names.own_files;
        let earlier = names.declared(space, &names.file(name.span.file).namespace, &name.text);
        let earlier = earlier.map(|earlier| names.items[earlier]).find(|earlier| !earlier.ignored && !item.ignored);
        match earlier.map(|earlier| earlier.name.span) {
            // The program's own copy of a library declaration stands in for the embedded one.
            Some(first) if own(first.file) && !own(name.span.file) => {}
            Some(first) if space != Space::Function => {
                let twice = error(name.span, format!("`{}` is declared twice", name.text)).label(first, "first here");
                let other_file = "rename one of them, or give one of the files a namespace of its own";
                let hint = if first.file == name.span.file { "rename one of them" } else { other_file };
                self.diagnostics.push(twice.hint(hint));
            }
            _ => {
                let id = self.names.items.push(item);
                self.names.by_name.entry(&name.text).or_default().push(id);
            }
        }
    }

    /// Reads the library's files of one namespace, unless that is done.
    pub(super) fn load(&mut self, namespace: &str) {
        let Some(first) = library_files().find(|file| file.namespace == namespace) else { return };
        if !self.names.loaded.insert(first.namespace) {
            return;
        }
        for (file, cell) in library_files().zip(self.names.library) {
            let root_name = Path::new(&self.program.sources.file(ROOT).name).file_name();
            let is_root = self.names.file(ROOT).namespace == namespace && root_name == Path::new(file.path).file_name();
            if file.namespace != namespace || is_root {
                continue;
            }
            let source =
                SourceFile { name: format!("stdlib/{}", file.path), text: file.text.to_owned(), library: true };
            let (tree, mut diagnostics) = lusine_syntax::parse(self.program.sources.add(source), file.text);
            self.diagnostics.append(&mut diagnostics);
            self.declare_file(cell.get_or_init(|| tree), &[]);
        }
    }

    fn find_in(&mut self, space: Space, namespace: &str, name: &str) -> Vec<ItemId> {
        if namespace.starts_with("lusine") {
            self.load(namespace);
        }
        let mut found: Vec<_> = self
            .names
            .declared(space, namespace, name)
            .filter(|&item| self.names.sees(self.frame.file, item))
            .collect();
        if found.iter().any(|&item| self.names.items[item].ignored) {
            found.retain(|&item| self.names.items[item].ignored);
        }
        found
    }

    /// What a name means in the current file, after a `prefix` of namespaces that may be empty.
    pub(super) fn find(&mut self, space: Space, prefix: &str, name: &str) -> Vec<ItemId> {
        let file = self.names.file(self.frame.file);
        if !self.names.by_name.contains_key(name) && prefix.is_empty() && file.usings.is_empty() && !file.is_library() {
            return Vec::new();
        }
        let (own, usings) = (file.namespace.clone(), file.usings.clone());
        let mut found = self.find_in(space, if prefix.is_empty() { &own } else { prefix }, name);
        if prefix.is_empty() && !own.is_empty() && (found.is_empty() || space == Space::Function) {
            found.extend(self.find_in(space, "", name));
        }
        if found.is_empty() {
            for using in usings {
                let namespace = if prefix.is_empty() { using } else { format!("{using}.{prefix}") };
                found.extend(self.find_in(space, &namespace, name));
            }
        }
        found
    }

    pub(super) fn find_path(&mut self, space: Space, path: &[Name]) -> Vec<ItemId> {
        let Some((last, prefix)) = path.split_last() else { return Vec::new() };
        self.find(space, &joined(prefix), &last.text)
    }

    /// The one item among those `found` for a name, if there is any, which counts as used.
    pub(super) fn only(&mut self, found: &[ItemId], span: Span) -> Checked<Option<ItemId>> {
        match *found {
            [] => Ok(None),
            [item] => {
                self.note_use(item, span);
                Ok(Some(item))
            }
            [first, second, ..] => {
                let (first, second) = (self.names.qualified(first), self.names.qualified(second));
                let message = format!("`{}` could be `{first}` or `{second}`", self.quote(span));
                self.refuse(
                    error(span, message)
                        .hint(Hint::from("write the one you mean in full").fix(span, first).fix(span, second)),
                )
            }
        }
    }

    /// The item that a path names.
    pub(super) fn item(&mut self, space: Space, path: &tree::Path) -> Checked<ItemId> {
        let found = self.find_path(space, &path.names);
        self.only(&found, path.last().span)?.ok_or_else(|| self.unknown(space, &path.names))
    }

    pub(super) fn note_use(&mut self, item: ItemId, span: Span) {
        self.names.items[item].used = true;
        self.note_definition(span, self.names.items[item].name.span);
    }

    /// Whether an item is the one of this name directly under `lusine`.
    pub(super) fn is_prelude(&self, item: ItemId, name: &str) -> bool {
        self.names.items[item].name.text == name && self.names.namespace(item) == "lusine"
    }
}
