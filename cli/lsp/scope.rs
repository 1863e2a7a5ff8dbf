//! The top-level names that a document can reach: its own, its imports' and the library's.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use lusine_syntax::FileId;
use lusine_syntax::tree::DeclarationKind;

use super::view::View;
use crate::outline::{Item, Outline};

/// All of the library, not only the files that a document uses.
static LIBRARY: LazyLock<Vec<Outline>> = LazyLock::new(|| {
    let outline = |text| Outline::of(&lusine_syntax::parse(FileId(0), text).0, text);
    lusine_compiler::library_files().map(|file| outline(file.text)).filter(|outline| !outline.is_hidden()).collect()
});

pub struct Scope<'a> {
    own: &'a Outline,
    others: Vec<&'a Outline>,
    usings: Vec<String>,
}

impl<'a> Scope<'a> {
    pub fn of(view: &'a View) -> Self {
        let files = view.outlines.iter().zip(&view.sources.files).skip(1);
        let imported = files.filter(|(_, file)| !file.library).map(|(outline, _)| outline);
        let usings = view.tree.declarations.iter().filter_map(|declaration| match &declaration.kind {
            DeclarationKind::Using(path) => Some(path.to_string()),
            _ => None,
        });
        Self { own: &view.outlines[0], others: imported.chain(LIBRARY.iter()).collect(), usings: usings.collect() }
    }

    /// The namespaces that a prefix, which may be empty, can stand for.
    fn meanings(&self, prefix: &str) -> Vec<String> {
        let mut meanings = vec![prefix.to_owned()];
        if prefix.is_empty() {
            meanings.push(self.own.namespace.clone());
            meanings.extend(self.usings.iter().cloned());
        } else {
            meanings.extend(self.usings.iter().map(|using| format!("{using}.{prefix}")));
        }
        meanings
    }

    /// The items that may follow a prefix of namespaces.
    pub fn items(&self, prefix: &str) -> Vec<&'a Item> {
        let meanings = self.meanings(prefix);
        let own = self.own.items.iter().filter(|_| meanings.contains(&self.own.namespace));
        let others = self.others.iter().filter(|file| meanings.contains(&file.namespace));
        own.chain(others.flat_map(|file| file.exports())).collect()
    }

    /// The items that a dotted path names.
    pub fn find(&self, path: &str) -> Vec<&'a Item> {
        let (prefix, name) = path.rsplit_once('.').unwrap_or(("", path));
        self.items(prefix).into_iter().filter(|item| item.name.text == name).collect()
    }

    /// The next name of each namespace that goes on from a prefix.
    pub fn namespaces(&self, prefix: &str) -> BTreeSet<&'a str> {
        let next = |meaning: &String, namespace: &'a str| {
            let rest =
                if meaning.is_empty() { namespace } else { namespace.strip_prefix(meaning)?.strip_prefix('.')? };
            rest.split('.').next().filter(|name| !name.is_empty())
        };
        let meanings = self.meanings(prefix);
        meanings
            .iter()
            .flat_map(|meaning| self.others.iter().filter_map(|file| next(meaning, &file.namespace)))
            .collect()
    }
}
