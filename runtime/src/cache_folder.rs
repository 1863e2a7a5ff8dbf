//! Where lusine keeps files that it can make again.

use std::env;
use std::path::PathBuf;

/// lusine's own folder in the user's cache, which may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches =
        named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")).or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(caches?.join("lusine"))
}
