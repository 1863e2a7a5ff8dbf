//! The documents that are open, which stand in for their files wherever those are imported.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use lusine_compiler::{Options, Source, analyse};
use lusine_runtime::internal;
use url::Url;

use super::protocol::{Params, Positions, TextDocument, path_of};
use super::view::{ROOT, View};
use crate::paths;

#[derive(Default)]
pub struct Workspace {
    /// The folders that the editor has open.
    folders: Vec<PathBuf>,
    documents: BTreeMap<Url, Document>,
    /// Those closed since the last refresh.
    closed: Vec<Url>,
}

struct Document {
    source: Source,
    version: Option<i32>,
    /// `None` until it is analysed, and if that fails.
    view: Option<View>,
    stale: bool,
}

impl Document {
    fn new(uri: &Url, text: String, version: Option<i32>) -> Self {
        let name = path_of(uri).map_or_else(|| uri.to_string(), |path| path.display().to_string());
        Self { source: Source { identity: identity(Path::new(&name)), name, text }, version, view: None, stale: true }
    }
}

impl Workspace {
    pub fn new(folders: Vec<PathBuf>) -> Self {
        Self { folders, ..Self::default() }
    }

    pub fn open(&mut self, Params { text_document: TextDocument { uri, version, text }, .. }: Params) {
        let document = Document::new(&uri, text.unwrap_or_default(), version);
        self.documents.insert(uri, document);
        self.forget_imports();
    }

    pub fn edit(&mut self, params: Params) {
        let Some(document) = self.documents.get_mut(&params.text_document.uri) else { return };
        let text = &mut document.source.text;
        for change in params.content_changes {
            let bytes = change.range.map_or(0..text.len(), |range| Positions::new(text).bytes(range));
            text.replace_range(bytes, &change.text);
        }
        document.version = params.text_document.version;
        document.stale = true;
        self.forget_imports();
    }

    pub fn close(&mut self, params: Params) {
        self.documents.remove(&params.text_document.uri);
        self.closed.push(params.text_document.uri);
        self.forget_imports();
    }

    /// Marks the documents that a change to some other file may affect.
    pub fn forget_imports(&mut self) {
        for document in self.documents.values_mut() {
            document.stale |= document.view.as_ref().is_some_and(|view| view.imports().next().is_some());
        }
    }

    /// Analyses what is stale. Gives the URI and version of each document whose diagnostics may have changed.
    pub fn refresh(&mut self) -> Vec<(Url, Option<i32>)> {
        let stale = self.documents.iter().filter(|(_, document)| document.stale);
        let views: Vec<_> = stale.map(|(uri, _)| (uri.clone(), self.analyse(uri))).collect();
        let mut changed: Vec<_> = self.closed.drain(..).map(|uri| (uri, None)).collect();
        for (uri, view) in views {
            if let Some(document) = self.documents.get_mut(&uri) {
                (document.view, document.stale) = (view, false);
                changed.push((uri, document.version));
            }
        }
        changed
    }

    pub fn view(&self, uri: &Url) -> Option<&View> {
        self.documents.get(uri)?.view.as_ref()
    }

    /// A fresh view of each file that holds a word: those that are open, and those in the editor's folders, or else in
    /// the folder of `from`.
    pub fn views_holding(&self, word: &str, from: &View) -> Vec<View> {
        let own = from.uri(ROOT).and_then(|uri| Some(path_of(&uri)?.parent()?.to_owned()));
        let folders = if self.folders.is_empty() { own.as_slice() } else { &self.folders };
        let files = folders.chunks(1).flat_map(|folder| paths::programs(folder).unwrap_or_default());
        let stored = files.filter_map(|path| Some(self.load(&path).ok()?.0));
        let uris: BTreeSet<_> = self.documents.keys().cloned().chain(stored).collect();
        let holds = |uri: &&Url| self.source(uri).is_some_and(|source| source.text.contains(word));
        uris.iter().filter(holds).filter_map(|uri| self.analyse(uri)).collect()
    }

    /// The workspace as it would be with these texts, for trying an edit.
    pub fn with_texts(&self, texts: impl IntoIterator<Item = (Url, String)>) -> Self {
        let open = self.documents.iter().map(|(uri, document)| (uri.clone(), document.source.text.clone()));
        let documents = open.chain(texts).map(|(uri, text)| (uri.clone(), Document::new(&uri, text, None)));
        Self { documents: documents.collect(), ..Self::default() }
    }

    fn source(&self, uri: &Url) -> Option<Source> {
        let stored = || Some(self.load(&path_of(uri)?).ok()?.1);
        self.documents.get(uri).map(|document| document.source.clone()).or_else(stored)
    }

    /// A panic is a bug in the compiler. It is printed for the editor's log, and the next edit tries again.
    pub fn analyse(&self, uri: &Url) -> Option<View> {
        let root = self.source(uri)?;
        let mut uris = HashMap::from([(root.name.clone(), uri.clone())]);
        let mut loader = |importer: &str, path: &str| {
            let (uri, source) = self.load(&Path::new(importer).with_file_name("").join(path))?;
            uris.entry(source.name.clone()).or_insert(uri);
            Ok(source)
        };
        let analysis = catch_unwind(AssertUnwindSafe(|| analyse(root, &mut loader, &Options::default()))).ok()?;
        Some(View::new(analysis, uris))
    }

    fn load(&self, path: &Path) -> Result<(Url, Source), String> {
        let wanted = identity(path);
        if let Some((uri, open)) = self.documents.iter().find(|(_, document)| document.source.identity == wanted) {
            return Ok((uri.clone(), open.source.clone()));
        }
        // Reading a pipe or a device could wait for ever, or take the editor's own messages.
        if path.exists() && !path.is_file() {
            return Err("it is not a regular file".to_owned());
        }
        let mut source = internal::read_source(path)?;
        // An editor that opens the file will not count its byte-order mark.
        source.text = source.text.trim_start_matches('\u{feff}').to_owned();
        Ok((Url::from_file_path(&wanted).map_err(|()| "an editor cannot name it")?, source))
    }
}

fn identity(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).display().to_string()
}
