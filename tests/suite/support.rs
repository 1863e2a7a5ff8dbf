//! What the tests share: the command, the repository's files, and devices that may be missing.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use lusine_runtime::Device;

/// The root of the repository.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files with an extension in a folder and the folders inside it, sorted. There must be some.
pub fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths.sort();
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path, extension) } else { vec![path] };
    paths.into_iter().flat_map(expand).filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// How a run of the command ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

/// The `lusine` command, to be run in `folder`.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lusine"));
    command.current_dir(folder).env_remove("CLICOLOR_FORCE");
    command
}

/// Runs the `lusine` command in `folder`.
pub fn lusine(folder: &Path, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Ran {
    finish(command(folder).args(arguments))
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { status: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

/// A new folder that holds these files, and is removed when it is dropped.
pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// Says that a test was skipped for want of something, or fails it if `LUSINE_REQUIRE_DEVICES=1`.
pub fn skip(reason: &str) {
    let required = std::env::var_os("LUSINE_REQUIRE_DEVICES").is_some_and(|value| value == "1");
    assert!(!required, "{reason}, and LUSINE_REQUIRE_DEVICES=1");
    // The test runner hides what `eprintln!` prints in a test that passes.
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    writeln!(std::io::stderr().lock(), "skipped in {test}: {reason}").unwrap();
}

/// The GPU, a software one too. Without one, the test is [skipped](skip).
pub fn gpu() -> Option<Device> {
    static GPU: OnceLock<Result<Device, String>> = OnceLock::new();
    let opened = GPU.get_or_init(|| Device::gpu().map_err(|error| error.to_string()));
    opened.clone().map_err(|error| skip(&error)).ok()
}

/// The reference, the CPU, and the GPU if there is one.
pub fn devices() -> Vec<Device> {
    [Device::reference(), Device::cpu()].into_iter().chain(gpu()).collect()
}
