//! The words that may stand at a cursor. The editor filters them by what has been typed.

use std::collections::HashSet;

use lusine_compiler::WIDGETS;
use lusine_compiler::program::Program;
use lusine_compiler::units::{self, PREFIXES};
use lusine_syntax::Span;
use lusine_syntax::lexer::Keyword;
use serde_json::{Value, json};

use super::context::{self, Context};
use super::locals;
use super::protocol::Params;
use super::queries::innermost;
use super::scope::Scope;
use super::view::{ROOT, View};
use crate::outline::{Item, Sort};

/// The protocol's numbers for the kinds of completion.
#[derive(Clone, Copy)]
enum Icon {
    Function = 3,
    Field = 5,
    Variable = 6,
    Namespace = 9,
    Unit = 11,
    Enum = 13,
    Keyword = 14,
    Variant = 20,
    Constant = 21,
    Struct = 22,
}

struct Offer {
    label: String,
    icon: Icon,
    detail: String,
    doc: Option<String>,
}

impl Offer {
    fn new(label: &str, icon: Icon, detail: &str) -> Self {
        Self { label: label.to_owned(), icon, detail: detail.to_owned(), doc: None }
    }

    fn of(item: &Item) -> Self {
        let icon = match item.sort {
            Sort::Function => Icon::Function,
            Sort::Constant => Icon::Constant,
            Sort::State | Sort::Parameter => Icon::Variable,
            Sort::Struct | Sort::Alias => Icon::Struct,
            Sort::Enum => Icon::Enum,
            Sort::Unit => Icon::Unit,
            Sort::Field => Icon::Field,
            Sort::Variant => Icon::Variant,
        };
        Self { doc: item.doc.clone(), ..Self::new(&item.name.text, icon, &item.signature) }
    }
}

pub fn complete(view: &View, params: &Params) -> Option<Value> {
    let (cursor, scope) = (view.cursor(params)?, Scope::of(view));
    let and_the_rest = |names: Vec<Offer>, given: &[String]| {
        let unused = names.into_iter().filter(|offer| !given.contains(&offer.label));
        let named = unused.map(|offer| Offer { label: format!("{} = ", offer.label), ..offer });
        named.chain(in_scope(view, &scope, cursor)).collect()
    };
    let members = |items: Vec<&Item>| items.iter().flat_map(|item| &item.members).map(Offer::of).collect::<Vec<_>>();
    let of_sort = |path: &str, sort| members(scope.find(path).into_iter().filter(|item| item.sort == sort).collect());
    let offers: Vec<Offer> = match context::at(view, cursor)? {
        Context::Member { path, last } => {
            let mut offers = fields(view, last);
            if let Some(path) = path.filter(|_| offers.is_empty()) {
                offers.extend(of_sort(&path, Sort::Enum).into_iter().chain(of_sort(&path, Sort::State)));
                offers.extend(in_namespace(&scope, &path));
            }
            offers
        }
        Context::Unit => unit_names(&scope),
        Context::Argument { path, given } => and_the_rest(of_sort(&path, Sort::Function), &given),
        Context::Option { lattice, given } => {
            let names =
                if lattice { &["size", "spacing", "boundary"][..] } else { &["capacity", "rows", "key", "full"] };
            let like = Some(&"like").filter(|_| lattice && locals::in_function(view, cursor));
            and_the_rest(names.iter().chain(like).map(|name| Offer::new(name, Icon::Field, "")).collect(), &given)
        }
        Context::Item { path, open, given } => {
            let fields = fields_in_braces(view, open)
                .or_else(|| path.map(|path| widget_fields(&path).unwrap_or_else(|| of_sort(&path, Sort::Struct))));
            and_the_rest(fields.unwrap_or_default(), &given)
        }
        Context::Anything => in_scope(view, &scope, cursor),
    };
    Some(list(offers))
}

/// The offers in their order, without repeats.
fn list(offers: Vec<Offer>) -> Value {
    let mut seen = HashSet::new();
    let distinct = offers.into_iter().filter(|offer| seen.insert((offer.label.clone(), offer.icon as u8)));
    let item = |(rank, Offer { label, icon, detail, doc }): (usize, Offer)| {
        let mut item =
            json!({ "label": label, "kind": icon as u8, "detail": detail, "sortText": format!("{rank:06}") });
        if let Some(doc) = doc {
            item["documentation"] = json!({ "kind": "markdown", "value": doc });
        }
        item
    };
    distinct.enumerate().map(item).collect()
}

/// The fields of what ends with the token `last`. If an error kept the checker from it, a name of the same spelling will do.
fn fields(view: &View, last: Span) -> Vec<Offer> {
    let known = || view.facts.members.iter().filter(|(span, _)| span.file == ROOT);
    let spelling = view.sources.text(last);
    let alike = || {
        let alike = known().filter(|(span, _)| view.sources.text(*span) == spelling);
        alike.min_by_key(|(span, _)| span.start.abs_diff(last.start))
    };
    let exact = known().find(|(span, _)| span.end == last.end);
    exact.or_else(alike).map(|(_, fields)| field_offers(fields)).unwrap_or_default()
}

fn widget_fields(path: &str) -> Option<Vec<Offer>> {
    let (_, fields) = WIDGETS.iter().find(|(kind, _)| path.strip_prefix("lusine.") == Some(kind))?;
    Some(["panel", "label"].iter().chain(*fields).map(|name| Offer::new(name, Icon::Field, "")).collect())
}

/// The fields of the struct that the braces at `open` make, if the checker got that far.
fn fields_in_braces(view: &View, open: Span) -> Option<Vec<Offer>> {
    let (value, fields) = innermost(&view.facts.members, open)?;
    let is_a_fields_value = view.sources.text(Span { end: open.start, ..*value }).contains('=');
    (!is_a_fields_value).then(|| field_offers(fields))
}

fn field_offers(fields: &[(String, String)]) -> Vec<Offer> {
    fields.iter().map(|(name, ty)| Offer::new(name, Icon::Field, ty)).collect()
}

fn in_namespace(scope: &Scope, prefix: &str) -> Vec<Offer> {
    let items = scope.items(prefix).into_iter().filter(|item| item.sort != Sort::Unit).map(Offer::of);
    items
        .chain(scope.namespaces(prefix).into_iter().map(|name| Offer::new(name, Icon::Namespace, "namespace")))
        .collect()
}

fn in_scope(view: &View, scope: &Scope, cursor: u32) -> Vec<Offer> {
    let locals = locals::at(view, cursor).into_iter();
    let mut offers: Vec<Offer> = locals
        .map(|name| Offer::new(&name.text, Icon::Variable, view.type_of(name.span).unwrap_or_default()))
        .collect();
    offers.extend(in_namespace(scope, ""));
    offers.extend(lusine_compiler::built_in_functions().map(|name| Offer::new(name, Icon::Function, "built in")));
    offers.extend(["pi", "infinity", "nan"].map(|name| Offer::new(name, Icon::Constant, "float")));
    offers.extend(
        Keyword::WORDS
            .iter()
            .chain(&["by", "within", "test", "inout", "column"])
            .map(|word| Offer::new(word, Icon::Keyword, "")),
    );
    offers
}

/// The program's units, then the built-in ones, then those with each prefix.
fn unit_names(scope: &Scope) -> Vec<Offer> {
    let mut offers: Vec<Offer> =
        scope.items("").into_iter().filter(|item| item.sort == Sort::Unit).map(Offer::of).collect();
    let built_in = units::named(&Program::default());
    offers.extend(built_in.iter().map(|(unit, _)| Offer::new(&unit.name, Icon::Unit, "")));
    for (unit, _) in built_in.iter().filter(|(_, takes_prefixes)| *takes_prefixes) {
        let prefixed = |&(prefix, power): &(&str, i32)| {
            Offer::new(&format!("{prefix}{}", unit.name), Icon::Unit, &format!("1e{power} {}", unit.name))
        };
        offers.extend(PREFIXES.iter().map(prefixed));
    }
    offers
}
