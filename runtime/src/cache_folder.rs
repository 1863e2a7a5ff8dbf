//! Where lusine keeps files that it can make again.

use std::path::PathBuf;

use etcetera::{BaseStrategy, choose_base_strategy};

/// lusine's own folder in the user's cache, which may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    Some(choose_base_strategy().ok()?.cache_dir().join("lusine"))
}
