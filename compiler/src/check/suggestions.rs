//! Errors for names that mean nothing, with what may have been meant.

use lusine_syntax::tree::Name;
use lusine_syntax::{Diagnostic, FileId, Hint, Span};

use super::names::{ELEMENTARY, ItemId, Space, joined, library_files};
use super::{Checker, Reported, built_in_functions, error};
use crate::nearest::nearest;

/// After this many errors no more suggestions are sought, since each search reads every name.
const MOST_SUGGESTIONS: usize = 100;

impl Space {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Function => "function",
            Self::Unit => "unit",
            Self::Value => "name",
        }
    }
}

/// What to write instead of a word from another language.
fn translation(space: Space, name: &Name) -> Option<Hint> {
    let word = match (space, name.text.as_str()) {
        (Space::Type, "int" | "i32" | "uint" | "u32" | "long" | "unsigned" | "size_t") => "integer",
        (Space::Type, "real" | "f32") => "float",
        (Space::Type, "f64") => "double",
        (Space::Type, "string" | "str" | "String") => "text",
        (Space::Type, "boolean") => "bool",
        (Space::Type, "var" | "let") => "auto",
        (Space::Function, "int") => return Some(Hint::from("write `integer(x)`").fix(name.span, "integer")),
        (Space::Function, "vec2" | "vec3" | "vec4" | "float2" | "float3" | "float4") => {
            return Some(Hint::from("write `vector(a, b)`").fix(name.span, "vector"));
        }
        (Space::Type, word @ ("vec2" | "vec3" | "vec4" | "float2" | "float3" | "float4")) => {
            let ours = format!("vector<float, {}>", &word[word.len() - 1..]);
            return Some(Hint::naming("write", name.span, &ours));
        }
        (Space::Function, "ln") => "log",
        (Space::Function, "lerp") => "mix",
        (Space::Function, "fmod") => "mod",
        (Space::Function, "fabs") => "abs",
        (Space::Function, "norm") => "length",
        (Space::Function, "avg" | "average") => "mean",
        (Space::Value, "null" | "nullptr" | "nil" | "None") => "none",
        (Space::Value, "PI" | "M_PI" | "π") => "pi",
        (Space::Value, "inf") => "infinity",
        (Space::Value, "True") => "true",
        (Space::Value, "False") => "false",
        (_, word) => return advice(space, word).map(Hint::from),
    };
    Some(Hint::naming("write", name.span, word))
}

/// The same, where no one word will do.
fn advice(space: Space, word: &str) -> Option<&'static str> {
    Some(match (space, word) {
        (Space::Function, "random" | "rand") => {
            "write `lusine.random.uniform(index(t), lusine.step)`: the same integers give the same number"
        }
        (Space::Function, "range") => "write `rows(n)` for all at once, or `for (integer i = 0; i < n; i++)` in turn",
        (Space::Function, "len") => "write `count(t)` for a table's rows, or `length(v)` for a vector's size",
        (Space::Function, "print" | "printf" | "println") => "a program prints its `output` globals: assign to one",
        _ => return None,
    })
}

impl Checker<'_> {
    fn still_suggests(&self) -> bool {
        self.diagnostics.len() + self.frame.diagnostics.len() < MOST_SUGGESTIONS
    }

    /// A fix that puts code round what is written at `span`.
    pub(super) fn wrapped(&self, before: &str, span: Span, after: &str) -> Option<(Span, String)> {
        Some((span, format!("{before}{}{after}", self.program.sources.text(span))))
    }

    /// What is written at `span`, if it is a number or dotted names, which need no brackets anywhere.
    pub(super) fn simple_text(&self, span: Span) -> Option<&str> {
        let is_plain = |letter: char| letter.is_alphanumeric() || "._".contains(letter);
        Some(self.program.sources.text(span)).filter(|text| text.chars().all(is_plain))
    }

    /// Adds the nearest of the `known` names to an error, or lists them if they are few.
    pub(super) fn suggest<'n>(
        &self,
        error: Diagnostic,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Diagnostic {
        if !self.still_suggests() {
            return error;
        }
        let known: Vec<_> = known.into_iter().collect();
        match (nearest(name, known.iter().copied()), known.as_slice()) {
            (Some(near), _) => {
                let hint = Hint::did_you_mean(error.span, near);
                error.hint(hint)
            }
            (None, [only]) => error.hint(format!("there is only `{only}`")),
            (None, [most @ .., last]) if most.len() < 12 => {
                error.hint(format!("there are `{}` and `{last}`", most.join("`, `")))
            }
            (None, _) => error,
        }
    }

    /// The namespaces that the current file can name.
    pub(super) fn namespaces(&self) -> Vec<String> {
        let from = self.frame.file;
        let own = (0..self.names.own_files as u32).map(FileId).filter(|&file| self.names.reaches(from, file));
        let library = library_files().map(|file| file.namespace);
        let library = library.filter(|name| *name != ELEMENTARY || self.names.file(from).is_library());
        let all = own.map(|file| self.names.file(file).namespace.as_str()).chain(library.map(|name| name as &str));
        let distinct: std::collections::BTreeSet<_> = all.filter(|name| !name.is_empty()).collect();
        distinct.into_iter().map(str::to_owned).collect()
    }

    /// Reports a path that names nothing in `space`.
    pub(super) fn unknown(&mut self, space: Space, path: &[Name]) -> Reported {
        if path.iter().any(|name| name.text.is_empty()) {
            return Reported;
        }
        if let (Space::Function, [first, .., last]) = (space, path)
            && (self.frame.scope.contains_key(first.text.as_str())
                || !self.find(Space::Value, "", &first.text).is_empty())
        {
            let problem = error(last.span, format!("`{}` is a value, and values have no methods", first.text));
            return self
                .report(problem.hint("pass it to a function, as in `length(v)`, `count(t)` or `insert(t, { ... })`"));
        }
        let namespaces = if self.still_suggests() { self.namespaces() } else { Vec::new() };
        let leads_somewhere = |count: &usize| {
            let prefix = joined(&path[..*count]);
            namespaces.iter().any(|known| format!("{known}.").starts_with(&format!("{prefix}.")))
        };
        let known = (1..path.len().min(self.names.longest_namespace + 1)).take_while(leads_somewhere).count();
        let (prefix, name) = (joined(&path[..known]), &path[known]);
        let noun = if known + 1 < path.len() && space != Space::Value { "namespace" } else { space.noun() };
        let problem = match prefix.as_str() {
            "" => error(name.span, format!("unknown {noun} `{}`", name.text)),
            _ => error(name.span, format!("`{prefix}` has no {noun} `{}`", name.text)),
        };
        let hint = self.still_suggests().then(|| self.meant(space, &prefix, name, &namespaces)).flatten();
        self.report(hint.into_iter().fold(problem, Diagnostic::hint))
    }

    fn meant(&mut self, space: Space, prefix: &str, written: &Name, namespaces: &[String]) -> Option<Hint> {
        let (name, span) = (written.text.as_str(), written.span);
        if let Some(hint) = translation(space, written).filter(|_| prefix.is_empty()) {
            return Some(hint);
        }
        for namespace in namespaces {
            self.load(namespace);
        }
        let visible: Vec<_> =
            self.names.items.handles().filter(|&item| self.names.sees(self.frame.file, item)).collect();
        let file = self.names.file(self.frame.file);
        let at_hand = |item: &ItemId| match (prefix, self.names.namespace(*item)) {
            ("", home) => home.is_empty() || home == file.namespace || file.usings.iter().any(|using| using == home),
            (_, home) => home == prefix,
        };
        let in_space = |item: &ItemId| self.names.items[*item].space == space;
        let named = |item: &ItemId| self.names.items[*item].name.text == name;
        if let Some(other) = visible.iter().copied().filter(at_hand).find(named) {
            return Some(match (self.table_of_struct(name), space) {
                (Some(table), Space::Value) => Hint::naming(&format!("`{name}` is a type; its table is"), span, table),
                _ => other_space(name, self.names.items[other].space, space).into(),
            });
        }
        if space == Space::Value && prefix.is_empty() {
            let owner = self.declared.tables.values().copied().find(|&table| self.has_written_field(table, name));
            if let Some(table) = owner {
                return Some(Hint::naming(
                    "a column is written with its table:",
                    span,
                    &format!("{}.{name}", self.names.items[table].name.text),
                ));
            }
        }
        let inner = namespaces.iter().filter_map(|known| {
            let rest = if prefix.is_empty() { known } else { known.strip_prefix(prefix)?.strip_prefix('.')? };
            rest.split('.').next()
        });
        let items = visible.iter().copied().filter(at_hand).filter(in_space);
        let mut known: Vec<_> = items.map(|item| self.names.items[item].name.text.as_str()).chain(inner).collect();
        match (prefix, space) {
            ("", Space::Value) => known.extend(self.frame.scope.keys().copied().chain(["pi", "infinity", "nan"])),
            ("", Space::Function) => known.extend(built_in_functions().map(|name| name as &str)),
            ("", Space::Type) => known.extend(["bool", "integer", "float", "text", "vector", "matrix", "relation"]),
            _ => {}
        }
        let elsewhere = visible.iter().copied().filter(in_space).find(named);
        match (nearest(name, known), elsewhere) {
            (Some(near), None) => Some(Hint::did_you_mean(span, near)),
            (_, Some(item)) => Some(Hint::did_you_mean(span, &self.names.qualified(item))),
            (None, None) if space == Space::Value && crate::units::read_unit(&self.program, name).is_ok() => {
                Some(Hint::naming(
                    "a unit needs a number in front, with no spaces inside the unit:",
                    span,
                    &format!("1 {name}"),
                ))
            }
            (None, None) => None,
        }
    }
}

fn other_space(name: &str, found: Space, wanted: Space) -> String {
    match (found, wanted) {
        (Space::Function, _) => format!("`{name}` is a function: call it as `{name}(...)`"),
        (Space::Unit, _) => format!("`{name}` is a unit: it follows a number, or stands in `float<{name}>`"),
        (Space::Type, Space::Function) => {
            format!("`{name}` is a type: a struct is made with braces, `{name} {{ ... }}`")
        }
        (Space::Type, _) => format!("`{name}` is a type, not a value"),
        (Space::Value, Space::Type) => format!("`{name}` is a value; a row of a table has the type `relation<{name}>`"),
        (Space::Value, _) => format!("`{name}` is a value, not a function"),
    }
}
