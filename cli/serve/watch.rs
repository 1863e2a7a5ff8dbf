//! Compiles a program again when it, or a file that it imports, is saved.
//!
//! Files are polled, which works with every editor's way of saving and on every file system.

use std::mem::{replace, take};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use lusine_runtime::Program;
use lusine_runtime::internal::{self, Remote};

use crate::options::RunOptions;

const INTERVAL: Duration = Duration::from_millis(100);
/// A refused program is tried again this often, since the repair may be in a file that it has only now imported.
const RETRY: Duration = Duration::from_secs(1);

pub struct Watcher {
    file: PathBuf,
    options: RunOptions,
    /// Every file that the program has read, each as it was when the program was last compiled.
    files: Vec<(PathBuf, Stamp)>,
}

/// A file's time and length, if it is there.
type Stamp = Option<(SystemTime, u64)>;

impl Watcher {
    pub fn new(file: &Path, options: RunOptions, program: &Program) -> Self {
        let mut watcher = Self { file: file.to_owned(), options, files: Vec::new() };
        watcher.follow(program);
        watcher
    }

    pub fn watch(mut self, remote: &Remote) {
        let mut has_changed = false;
        let mut refusal: Option<(String, Instant)> = None;
        loop {
            sleep(INTERVAL);
            // A save may take several writes, so the files are read once they have been still for a moment.
            if self.look() {
                has_changed = true;
            } else if has_changed || refusal.as_ref().is_some_and(|(_, when)| when.elapsed() > RETRY) {
                let compiled = self.options.program(&self.file);
                compiled.iter().for_each(|program| self.follow(program));
                let message = compiled.as_ref().err().map(ToString::to_string);
                if take(&mut has_changed) || message != refusal.map(|(message, _)| message) {
                    remote.reload(compiled);
                }
                refusal = message.map(|message| (message, Instant::now()));
            }
        }
    }

    /// Whether a file has changed since the last look.
    fn look(&mut self) -> bool {
        let mut has_changed = false;
        for (path, before) in &mut self.files {
            has_changed |= replace(before, stamp(path)) != *before;
        }
        has_changed
    }

    fn follow(&mut self, program: &Program) {
        let sources = &internal::checked(program).sources;
        for path in sources.files.iter().filter(|file| !file.library).map(|file| PathBuf::from(&file.name)) {
            if self.files.iter().all(|(known, _)| *known != path) {
                self.files.push((path.clone(), stamp(&path)));
            }
        }
    }
}

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
