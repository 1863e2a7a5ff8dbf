//! `.lus` files as assets.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bevy::asset::io::Reader;
use bevy::asset::{AssetLoader, AssetPath, LoadContext};
use bevy::prelude::*;
use lusine_runtime::{Compiler, Program};

/// A `.lus` file with the files that it imports. Each [`Simulation`](crate::Simulation) compiles it for itself.
#[derive(Asset, TypePath, Clone, Debug)]
pub struct Source {
    name: String,
    /// The text of each file, or why it could not be read.
    files: Arc<HashMap<String, Result<String, String>>>,
}

impl Source {
    /// Source text that imports nothing, as if it were the file `name`.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), files: Arc::new([(name.to_owned(), Ok(text.to_owned()))].into()) }
    }

    pub(crate) fn compile(&self, compiler: &Compiler) -> lusine_runtime::Result<Program> {
        compiler.compile_from(&self.name, |path| self.read(path))
    }

    fn read(&self, path: &str) -> io::Result<String> {
        self.files.get(path).ok_or(io::ErrorKind::NotFound)?.clone().map_err(io::Error::other)
    }

    /// The imports that have not been read. A mistake in the program is left for a simulation to report.
    fn unread(&self) -> Vec<String> {
        let mut unread = Vec::new();
        let _ = Compiler::new().compile_from(&self.name, |path| {
            unread.extend((!self.files.contains_key(path)).then(|| path.to_owned()));
            self.read(path)
        });
        unread
    }
}

#[derive(TypePath)]
pub(crate) struct SourceLoader;

impl AssetLoader for SourceLoader {
    type Asset = Source;
    type Settings = ();
    type Error = BevyError;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> Result<Source> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        let mut source = Source::new(&context.path().path().to_string_lossy(), &String::from_utf8(bytes)?);
        // Reading an import through the context makes a change to it reload this file.
        while let Some(unread) = Some(source.unread()).filter(|unread| !unread.is_empty()) {
            for name in unread {
                let path = AssetPath::from(PathBuf::from(&name)).with_source(context.path().source().clone_owned());
                let bytes = context.read_asset_bytes(path).await.map_err(|error| error.to_string());
                let text = bytes.and_then(|bytes| String::from_utf8(bytes).map_err(|error| error.to_string()));
                Arc::make_mut(&mut source.files).insert(name, text);
            }
        }
        Ok(source)
    }

    fn extensions(&self) -> &[&str] {
        &["lus"]
    }
}
