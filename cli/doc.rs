//! `lusine doc`: a Markdown reference, made from `///` comments.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::path::PathBuf;

use lusine_compiler::{Source, WIDGETS, library_files};
use lusine_syntax::FileId;

use crate::failure::Outcome;
use crate::outline::{Item, Outline, Sort};
use crate::paths;

const LIBRARY_HEADING: &str = "# The standard library

Every name here is there without an import, as `lusine.fluids.reynolds` or, after `using lusine.fluids;`, by itself.
`lusine doc` writes this page from the `///` comments in the library's source.";

/// Prints a Markdown reference, made from `///` comments
#[derive(clap::Args)]
pub struct Doc {
    /// Files, or directories to search for `.lus` files [default: the standard library]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the reference to this file instead
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Doc {
    pub fn run(self) -> Outcome {
        let (heading, sources) = if self.paths.is_empty() {
            (LIBRARY_HEADING, library_files().map(library_source).collect())
        } else {
            let files = paths::programs(&self.paths)?;
            ("# Reference", files.iter().map(|file| paths::read(file)).collect::<Outcome<Vec<_>>>()?)
        };
        let page = Reference::new(heading, sources)?.to_string();
        match &self.output {
            Some(path) if path.extension().is_some_and(|extension| extension == "lus") => {
                Err(paths::cannot("write", path, "the reference is Markdown, and that is the name of a source file"))
            }
            Some(path) => std::fs::write(path, page).map_err(|error| paths::cannot("write", path, error)),
            None => paths::print_exactly(&page),
        }
    }
}

fn library_source(file: &lusine_stdlib::File) -> Source {
    Source { name: file.path.to_owned(), identity: file.path.to_owned(), text: file.text.to_owned() }
}

/// A widget is declared empty, since the types of its fields depend on one another.
fn list_widget_fields(item: &mut Item) {
    if let Some((kind, fields)) = WIDGETS.iter().find(|(kind, _)| *kind == item.name.text) {
        item.signature = format!("lusine.{kind} {{ panel, label, {} }}", fields.join(", "));
    }
}

struct Reference {
    heading: &'static str,
    /// The files of each namespace. A file that has none stands under its own name.
    sections: BTreeMap<String, Vec<Outline>>,
}

impl Reference {
    fn new(heading: &'static str, sources: Vec<Source>) -> Outcome<Self> {
        let mut sections: BTreeMap<String, Vec<Outline>> = BTreeMap::new();
        for source in sources {
            let (tree, errors) = lusine_syntax::parse(FileId(0), &source.text);
            if !errors.is_empty() {
                return Err(paths::refuse(source, &errors));
            }
            let mut outline = Outline::of(&tree, &source.text);
            if outline.namespace == "lusine" {
                outline.items.iter_mut().for_each(list_widget_fields);
            }
            if !outline.is_hidden() {
                let title = if outline.namespace.is_empty() { source.name } else { outline.namespace.clone() };
                sections.entry(title).or_default().push(outline);
            }
        }
        Ok(Self { heading, sections })
    }

    /// A table of each section's names, linked to their headings.
    fn contents(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "\n| In | Names |\n|---|---|")?;
        let mut anchors = HashMap::new();
        for (title, files) in &self.sections {
            let section = link(title, &mut anchors);
            let names: Vec<String> =
                entries(files).iter().map(|entry| link(&entry[0].name.text, &mut anchors)).collect();
            writeln!(out, "| {section} | {} |", names.join(", "))?;
        }
        Ok(())
    }
}

impl Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.heading)?;
        self.contents(out)?;
        for (title, files) in &self.sections {
            writeln!(out, "\n## `{title}`")?;
            files.iter().filter_map(|file| file.doc.as_ref()).try_for_each(|doc| writeln!(out, "\n{doc}"))?;
            for entry in entries(files) {
                writeln!(out, "\n### `{}`", entry[0].name.text)?;
                entry.iter().try_for_each(|item| describe(item, out))?;
            }
        }
        Ok(())
    }
}

/// The items that share each name, in the order in which the names first come.
fn entries(files: &[Outline]) -> Vec<Vec<&Item>> {
    let mut entries: Vec<Vec<&Item>> = Vec::new();
    let mut positions = HashMap::new();
    for item in files.iter().flat_map(Outline::exports) {
        let position = *positions.entry(&item.name.text).or_insert(entries.len());
        entries.resize_with(entries.len().max(position + 1), Vec::new);
        entries[position].push(item);
    }
    entries
}

fn describe(item: &Item, out: &mut fmt::Formatter) -> fmt::Result {
    let lines: Vec<&str> = item.signature.lines().filter(|line| !line.trim_start().starts_with("///")).collect();
    writeln!(out, "\n```\n{}\n```", lines.join("\n"))?;
    item.doc.iter().try_for_each(|doc| writeln!(out, "\n{doc}"))?;
    let documented: Vec<(&Item, &String)> =
        item.members.iter().filter_map(|member| Some((member, member.doc.as_ref()?))).collect();
    if let Some((first, _)) = documented.first() {
        let column = match first.sort {
            Sort::Parameter => "Parameter",
            Sort::Variant => "Value",
            _ => "Field",
        };
        writeln!(out, "\n| {column} | Meaning |\n|---|---|")?;
    }
    let cell = |doc: &str| doc.replace('\n', " ").replace('|', "\\|");
    documented.iter().try_for_each(|(member, doc)| writeln!(out, "| `{}` | {} |", member.name.text, cell(doc)))
}

/// A link to the next heading with this text, by the anchor that GitHub gives it. `anchors` counts those so far.
fn link(heading: &str, anchors: &mut HashMap<String, usize>) -> String {
    let kept = heading.chars().filter(|&character| character.is_alphanumeric() || "_- ".contains(character));
    let anchor = kept.collect::<String>().to_lowercase().replace(' ', "-");
    let earlier = anchors.entry(anchor.clone()).and_modify(|earlier| *earlier += 1).or_default();
    let suffix = if *earlier == 0 { String::new() } else { format!("-{earlier}") };
    format!("[`{heading}`](#{anchor}{suffix})")
}
