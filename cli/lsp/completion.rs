//! The words that may stand at a cursor. The editor filters them by what has been typed.

use std::collections::HashSet;

use lsp_types::{CompletionItem, CompletionItemKind as Icon};
use lusine_compiler::WIDGETS;
use lusine_compiler::program::Program;
use lusine_compiler::units::{self, PREFIXES};
use lusine_syntax::Span;
use lusine_syntax::lexer::Keyword;

use super::context::{self, CONTEXTUAL_KEYWORDS, Context};
use super::locals;
use super::protocol::{Params, documentation};
use super::queries::innermost;
use super::scope::Scope;
use super::view::{ROOT, View};
use crate::outline::{Item, Sort};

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
            Sort::Function => Icon::FUNCTION,
            Sort::Constant => Icon::CONSTANT,
            Sort::State | Sort::Parameter => Icon::VARIABLE,
            Sort::Struct | Sort::Alias => Icon::STRUCT,
            Sort::Enum => Icon::ENUM,
            Sort::Unit => Icon::UNIT,
            Sort::Field => Icon::FIELD,
            Sort::Variant => Icon::ENUM_MEMBER,
        };
        Self { doc: item.doc.clone(), ..Self::new(&item.name.text, icon, &item.signature) }
    }
}

pub fn complete(view: &View, params: &Params) -> Option<Vec<CompletionItem>> {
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
            and_the_rest(names.iter().chain(like).map(|name| Offer::new(name, Icon::FIELD, "")).collect(), &given)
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
fn list(offers: Vec<Offer>) -> Vec<CompletionItem> {
    let mut seen = HashSet::new();
    let distinct = offers.into_iter().filter(|offer| seen.insert((offer.label.clone(), format!("{:?}", offer.icon))));
    let item = |(rank, Offer { label, icon, detail, doc }): (usize, Offer)| CompletionItem {
        kind: Some(icon),
        documentation: documentation(doc),
        sort_text: Some(format!("{rank:06}")),
        ..CompletionItem::new_simple(label, detail)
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
    Some(["panel", "label"].iter().chain(*fields).map(|name| Offer::new(name, Icon::FIELD, "")).collect())
}

/// The fields of the struct that the braces at `open` make, if the checker got that far.
fn fields_in_braces(view: &View, open: Span) -> Option<Vec<Offer>> {
    let (value, fields) = innermost(&view.facts.members, open)?;
    let is_a_fields_value = view.sources.text(Span { end: open.start, ..*value }).contains('=');
    (!is_a_fields_value).then(|| field_offers(fields))
}

fn field_offers(fields: &[(String, String)]) -> Vec<Offer> {
    fields.iter().map(|(name, ty)| Offer::new(name, Icon::FIELD, ty)).collect()
}

fn in_namespace(scope: &Scope, prefix: &str) -> Vec<Offer> {
    let items = scope.items(prefix).into_iter().filter(|item| item.sort != Sort::Unit).map(Offer::of);
    items.chain(scope.namespaces(prefix).into_iter().map(|name| Offer::new(name, Icon::MODULE, "namespace"))).collect()
}

fn in_scope(view: &View, scope: &Scope, cursor: u32) -> Vec<Offer> {
    let locals = locals::at(view, cursor).into_iter();
    let mut offers: Vec<Offer> = locals
        .map(|name| Offer::new(&name.text, Icon::VARIABLE, view.type_of(name.span).unwrap_or_default()))
        .collect();
    offers.extend(in_namespace(scope, ""));
    offers.extend(lusine_compiler::built_in_functions().map(|name| Offer::new(name, Icon::FUNCTION, "built in")));
    offers.extend(["pi", "infinity", "nan"].map(|name| Offer::new(name, Icon::CONSTANT, "float")));
    offers.extend(Keyword::WORDS.iter().chain(&CONTEXTUAL_KEYWORDS).map(|word| Offer::new(word, Icon::KEYWORD, "")));
    offers
}

/// The program's units, then the built-in ones, then those with each prefix.
fn unit_names(scope: &Scope) -> Vec<Offer> {
    let mut offers: Vec<Offer> =
        scope.items("").into_iter().filter(|item| item.sort == Sort::Unit).map(Offer::of).collect();
    let built_in = units::named(&Program::default());
    offers.extend(built_in.iter().map(|(unit, _)| Offer::new(&unit.name, Icon::UNIT, "")));
    for (unit, _) in built_in.iter().filter(|(_, takes_prefixes)| *takes_prefixes) {
        let prefixed = |&(prefix, power): &(&str, i32)| {
            Offer::new(&format!("{prefix}{}", unit.name), Icon::UNIT, &format!("1e{power} {}", unit.name))
        };
        offers.extend(PREFIXES.iter().map(prefixed));
    }
    offers
}
