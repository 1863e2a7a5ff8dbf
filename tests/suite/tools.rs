//! `lusine fmt`, `doc`, `new` and `completions`.

use std::fs;
use std::path::PathBuf;

use lusine_syntax::lexer::{Kind, tokens};
use lusine_syntax::{FileId, format, parse};

use crate::support::{command, finish, folder_with, lusine, root};

const UNTIDY: &str = "float<m>  x=2m ; // c\n";
const TIDY: &str = "float<m> x = 2 m; // c\n";

/// Every program in the repository that parses, and its text.
fn programs() -> Vec<(PathBuf, String)> {
    let (mut folders, mut found) = (vec![root().to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            let name = path.file_name().unwrap().to_string_lossy();
            if name.ends_with(".lus") {
                found.extend(fs::read_to_string(&path).ok().map(|text| (path, text)));
            } else if path.is_dir() && !name.starts_with('.') && !["target", "node_modules", "corpus"].contains(&&*name)
            {
                folders.push(path);
            }
        }
    }
    found.retain(|(_, text)| parse(FileId(0), text).1.is_empty());
    assert!(found.len() > 50, "only {} programs were found", found.len());
    found
}

/// A program's tree with no spans, and its comments.
fn meaning(text: &str) -> (String, Vec<&str>) {
    let tree = format!("{:?}", parse(FileId(0), text));
    let parts = tree.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest));
    let comments = tokens(FileId(0), text).filter(|token| token.kind == Kind::Comment);
    (parts.collect(), comments.map(|comment| text[comment.span.range()].trim_end()).collect())
}

/// The text with each run of white space replaced, but for the line ends that comments need.
fn respaced(text: &str, space: &str) -> String {
    let (mut respaced, mut end) = (String::new(), 0);
    for token in tokens(FileId(0), text) {
        respaced += if token.span.start > end { space } else { "" };
        respaced += &text[token.span.range()];
        respaced += if token.kind == Kind::Comment { "\n" } else { "" };
        end = token.span.end;
    }
    respaced
}

#[test]
fn every_program_in_the_repository_is_formatted() {
    let untidy = programs().into_iter().filter(|(_, text)| format(FileId(0), text).as_ref() != Ok(text));
    let untidy: Vec<_> = untidy.map(|(path, _)| path).collect();
    assert!(untidy.is_empty(), "run `lusine fmt` on {untidy:#?}");
}

#[test]
fn formatting_keeps_meaning_and_comments_and_settles_at_once() {
    for (path, text) in programs() {
        for space in ["  ", "\n"] {
            let untidy = respaced(&text, space);
            let once = format(FileId(0), &untidy).unwrap_or_else(|errors| panic!("{path:?}: {errors:?}"));
            assert!(meaning(&once) == meaning(&text), "{path:?} changed its meaning:\n{once}");
            assert_eq!(format(FileId(0), &once), Ok(once), "{path:?}");
        }
    }
}

#[test]
fn fmt_rewrites_what_parses_and_leaves_the_rest_alone() {
    let broken = "float  x = ;";
    let folder =
        folder_with(&[("a.lus", broken), ("deep/b.lus", UNTIDY), ("c.txt", UNTIDY), (".hidden/d.lus", UNTIDY)]);
    let ran = lusine(folder.path(), &["fmt"]);
    assert!(ran.status == 1 && ran.err.contains("a.lus:1:12"), "{ran:?}");
    let texts = ["a.lus", "deep/b.lus", "c.txt", ".hidden/d.lus"]
        .map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(texts, [broken, TIDY, UNTIDY, UNTIDY]);
}

#[test]
fn fmt_check_names_untidy_files_and_changes_nothing() {
    let folder = folder_with(&[("a.lus", UNTIDY), ("b.lus", TIDY)]);
    let ran = lusine(folder.path(), &["fmt", "--check", "a.lus", "b.lus"]);
    assert_eq!((ran.status, ran.out.as_str()), (1, "a.lus\n"));
    assert_eq!(fs::read_to_string(folder.path().join("a.lus")).unwrap(), UNTIDY);
    assert_eq!(lusine(folder.path(), &["fmt", "--check", "b.lus"]).status, 0);
    assert!(lusine(folder.path(), &["fmt", "missing.lus"]).err.contains("cannot read missing.lus"));
}

#[test]
fn fmt_filters_standard_input() {
    let folder = folder_with(&[("a.lus", UNTIDY)]);
    let input = fs::File::open(folder.path().join("a.lus")).unwrap();
    assert_eq!(finish(command(folder.path()).args(["fmt", "-"]).stdin(input)).out, TIDY);
}

#[cfg(unix)]
#[test]
fn fmt_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = folder_with(&[("real.lus", UNTIDY)]);
    let (real, link) = (folder.path().join("real.lus"), folder.path().join("link.lus"));
    symlink(&real, &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(lusine(folder.path(), &["fmt", "link.lus"]).status, 0);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), TIDY);
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_librarys_reference_is_current() {
    let page = fs::read_to_string(root().join("docs/library.md")).unwrap();
    assert!(page.contains("### `mixture_density`"));
    assert!(lusine(root(), &["doc"]).out == page, "run `cargo run -- doc -o docs/library.md`");
}

#[test]
fn doc_describes_a_users_files() {
    let shapes = "/// Plane figures.\nnamespace shapes;\n\
        /// A circle.\nstruct disc {\n  /// From the centre, |r|.\n  float<m> radius = 1 m;\n};\n\
        /// Of a disc.\nfloat<m2> area(disc of) { return pi * of.radius * of.radius; }\n\
        /// Of a square.\nfloat<m2> area(float<m> side) { return side * side; }\n\
        const float _private = 1;\ntest \"left out\" {}\n";
    let folder = folder_with(&[("shapes.lus", shapes), ("main.lus", "/// Swept.\nfloat<m2> area;\nvoid main() {}\n")]);
    insta::assert_snapshot!(lusine(folder.path(), &["doc", "shapes.lus", "main.lus"]).out);
    assert_eq!(lusine(folder.path(), &["doc", "-o", "shapes.lus", "main.lus"]).status, 1);
    assert_eq!(fs::read_to_string(folder.path().join("shapes.lus")).unwrap(), shapes);
}

#[test]
fn a_new_program_runs_and_passes_its_test() {
    let folder = folder_with(&[]);
    assert_eq!(lusine(folder.path(), &["new", "my first/balls"]).status, 0);
    let run = |arguments: &[&str]| lusine(&folder.path().join("my first"), arguments);
    let checked = run(&["check", "balls.lus"]);
    assert_eq!((checked.status, checked.err.as_str()), (0, ""));
    let ran = run(&["run", "balls.lus", "--steps", "500", "--backend", "reference"]);
    assert!(ran.status == 0 && ran.out.contains("J/kg"), "{ran:?}");
    let tested = run(&["test", "balls.lus", "--backend", "reference"]);
    assert!(tested.status == 0 && tested.out.contains("the lowest ball falls"), "{tested:?}");
}

#[test]
fn new_never_overwrites() {
    let folder = folder_with(&[("mine.lus", TIDY)]);
    for name in ["mine", "mine.lus"] {
        let ran = lusine(folder.path(), &["new", name]);
        assert!(ran.status == 1 && ran.err.contains("there already"), "{ran:?}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("mine.lus")).unwrap(), TIDY);
    assert_eq!(lusine(folder.path(), &["new", ".."]).status, 2);
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = lusine(root(), &["completions", shell]).out;
        assert!(script.contains("fmt") && script.contains("backend"), "{shell}");
    }
}
