//! The documents that are open, which stand in for their files wherever those are imported.

use std::collections::{BTreeMap, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use lusine_compiler::{Options, Source, analyse};
use lusine_runtime::internal;

use super::protocol::{Params, Positions, path_of, uri_of};
use super::view::View;

#[derive(Default)]
pub struct Workspace {
    /// By URI.
    documents: BTreeMap<String, Document>,
    /// Those closed since the last refresh.
    closed: Vec<String>,
}

struct Document {
    source: Source,
    version: Option<i64>,
    /// `None` until it is analysed, and if that fails.
    view: Option<View>,
    stale: bool,
}

impl Workspace {
    pub fn open(&mut self, Params { text_document: document, .. }: Params) {
        let name = path_of(&document.uri).map_or_else(|| document.uri.clone(), |path| path.display().to_string());
        let source = Source { identity: identity(Path::new(&name)), name, text: document.text.unwrap_or_default() };
        self.documents.insert(document.uri, Document { source, version: document.version, view: None, stale: true });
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
    pub fn refresh(&mut self) -> Vec<(String, Option<i64>)> {
        let stale = self.documents.iter().filter(|(_, document)| document.stale);
        let views: Vec<_> = stale.map(|(uri, document)| (uri.clone(), self.analyse(uri, &document.source))).collect();
        let mut changed: Vec<_> = self.closed.drain(..).map(|uri| (uri, None)).collect();
        for (uri, view) in views {
            if let Some(document) = self.documents.get_mut(&uri) {
                (document.view, document.stale) = (view, false);
                changed.push((uri, document.version));
            }
        }
        changed
    }

    pub fn view(&self, uri: &str) -> Option<&View> {
        self.documents.get(uri)?.view.as_ref()
    }

    /// A panic is a bug in the compiler. It is printed for the editor's log, and the next edit tries again.
    fn analyse(&self, uri: &str, root: &Source) -> Option<View> {
        let mut uris = HashMap::from([(root.name.clone(), uri.to_owned())]);
        let mut loader = |importer: &str, path: &str| {
            let (uri, source) = self.load(&Path::new(importer).with_file_name("").join(path))?;
            uris.entry(source.name.clone()).or_insert(uri);
            Ok(source)
        };
        let analysis =
            catch_unwind(AssertUnwindSafe(|| analyse(root.clone(), &mut loader, &Options::default()))).ok()?;
        Some(View::new(analysis, uris))
    }

    fn load(&self, path: &Path) -> Result<(String, Source), String> {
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
        Ok((uri_of(Path::new(&wanted)), source))
    }
}

fn identity(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).display().to_string()
}
