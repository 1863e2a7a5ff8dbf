//! Keeps the manual true: its lusine examples compile and print what it shows, and its links lead somewhere.

use std::path::PathBuf;

use lusine_runtime::{Compiler, ErrorKind};

use crate::support::{command, files_under, folder_with, root};

fn pages() -> Vec<(PathBuf, String)> {
    let at_root = ["README.md", "CONTRIBUTING.md"].map(|name| root().join(name)).into_iter();
    let paths = at_root.filter(|path| path.exists()).chain(files_under(&root().join("docs"), "md"));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// A fenced block of code.
struct Block<'a> {
    language: &'a str,
    line: usize,
    code: String,
}

/// A page's blocks, and its other lines.
fn split(page: &str) -> (Vec<Block<'_>>, Vec<&str>) {
    let (mut blocks, mut prose) = (Vec::new(), Vec::new());
    let mut lines = page.lines().zip(1..);
    while let Some((text, line)) = lines.next() {
        let fence = &text.trim()[..text.trim().len() - text.trim().trim_start_matches('`').len()];
        if fence.len() >= 3 {
            let inside: Vec<_> = lines.by_ref().map(|(text, _)| text).take_while(|text| text.trim() != fence).collect();
            blocks.push(Block { language: &text.trim()[fence.len()..], line, code: inside.join("\n") });
        } else {
            prose.push(text);
        }
    }
    (blocks, prose)
}

#[test]
fn every_lusine_example_compiles_or_is_refused_as_marked() {
    let (mut count, mut problems) = (0, Vec::new());
    for (path, page) in pages() {
        for block in split(&page).0.iter().filter(|block| block.language.starts_with("lusine")) {
            count += 1;
            // The blank lines make a diagnostic name the line of the page.
            let source = "\n".repeat(block.line) + &block.code;
            match (block.language, Compiler::new().compile_text(path.to_str().unwrap(), &source)) {
                ("lusine", Ok(_)) => {}
                ("lusine", Err(error)) => problems.push(error.to_string()),
                ("lusine,refused", Err(error)) if error.kind() == ErrorKind::Refused => {}
                (mark, _) => problems.push(format!("{}:{}: the block is not `{mark}`", path.display(), block.line)),
            }
        }
    }
    assert!(count > 0, "the manual has no examples");
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// A `lusine run` or `lusine fit` that is shown with its output is run on the program above it.
#[test]
fn every_run_prints_what_the_manual_shows() {
    let mut count = 0;
    for (path, page) in pages() {
        let mut source = "";
        for block in &split(&page).0 {
            source = if block.language == "lusine" { &block.code } else { source };
            let Some((line, shown)) = block.code.split_once('\n') else { continue };
            let words = Vec::from_iter(line.split(' ').map(|word| word.trim_matches('"')));
            let ["$", "lusine", "run" | "fit", file, "--steps", ..] = words[..] else { continue };
            if !shown.contains("$ ") {
                let folder = folder_with(&[(file, source)]);
                let ran = command(folder.path()).args(&words[2..]).args(["--backend", "cpu"]).output().unwrap();
                assert_eq!(String::from_utf8_lossy(&ran.stdout).trim_end(), shown, "{}: {line}", path.display());
                count += 1;
            }
        }
    }
    assert!(count > 0, "the manual shows no run");
}

#[test]
fn every_link_to_a_section_finds_its_heading() {
    let anchor = |heading: &str| -> String {
        let kept =
            heading.trim_start_matches('#').trim().chars().filter(|it| it.is_alphanumeric() || " -_".contains(*it));
        kept.flat_map(char::to_lowercase).map(|letter| if letter == ' ' { '-' } else { letter }).collect()
    };
    let mut problems = Vec::new();
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next()?.split_once('#'));
        for (file, section) in links.filter(|(file, _)| !file.contains(':')) {
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = std::fs::read_to_string(target).unwrap_or_default();
            if !split(&text).1.iter().any(|line| line.starts_with('#') && anchor(line) == section) {
                problems.push(format!("{} links to {file}#{section}", path.display()));
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn every_link_and_repository_path_leads_to_a_file() {
    let mut problems = Vec::new();
    for (path, page) in pages() {
        let prose = split(&page).1.join("\n");
        let (outside_code, in_code): (Vec<_>, Vec<_>) = prose.split('`').zip(0..).partition(|(_, at)| at % 2 == 0);
        let outside_code: String = outside_code.into_iter().map(|(text, _)| text).collect();
        let links = outside_code.split("](").skip(1).filter_map(|rest| rest.split([')', '#', ' ']).next());
        let links = links.filter(|link| !link.contains(':')).map(|link| path.parent().unwrap().join(link));
        let words = in_code.into_iter().flat_map(|(code, _)| code.split_whitespace());
        let mentioned = words.filter(|word| is_repository_path(word)).map(|word| root().join(word));
        let missing = links.chain(mentioned).filter(|target| !target.exists());
        problems.extend(missing.map(|target| format!("{} names {}", path.display(), target.display())));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

/// Whether a word starts with one of the repository's own folders, and is no pattern or placeholder such as `NAME`.
fn is_repository_path(word: &str) -> bool {
    let is_plain = word.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    let is_source =
        |folder: &str| !["", ".", "..", "target", "build"].contains(&folder) && root().join(folder).is_dir();
    let is_placeholder = ["NAME", "..."].iter().any(|placeholder| word.contains(placeholder));
    is_plain && !is_placeholder && word.split_once('/').is_some_and(|(folder, _)| is_source(folder))
}
