//! Semantic tokens. They cover keywords, literals and comments too, for editors that have no grammar of the language.

use std::collections::HashMap;

use lsp_types::{
    Position, SemanticToken, SemanticTokenModifier, SemanticTokenType, SemanticTokens, SemanticTokensFullOptions,
    SemanticTokensLegend, SemanticTokensOptions,
};
use lusine_syntax::Span;
use lusine_syntax::lexer::{Keyword, Kind};

use super::context::{CONTEXTUAL_KEYWORDS, is_unit};
use super::view::View;
use crate::outline::Sort;

/// In the order of `TYPES`. A constant is a variable that is read-only.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Keyword,
    Comment,
    Text,
    Number,
    Type,
    Unit,
    Namespace,
    Function,
    Parameter,
    Field,
    Variant,
    Variable,
    Constant,
}

const TYPES: [SemanticTokenType; 12] = [
    SemanticTokenType::KEYWORD,
    SemanticTokenType::COMMENT,
    SemanticTokenType::STRING,
    SemanticTokenType::NUMBER,
    SemanticTokenType::TYPE,
    SemanticTokenType::TYPE_PARAMETER,
    SemanticTokenType::NAMESPACE,
    SemanticTokenType::FUNCTION,
    SemanticTokenType::PARAMETER,
    SemanticTokenType::PROPERTY,
    SemanticTokenType::ENUM_MEMBER,
    SemanticTokenType::VARIABLE,
];

pub fn options() -> SemanticTokensOptions {
    let legend =
        SemanticTokensLegend { token_types: TYPES.into(), token_modifiers: vec![SemanticTokenModifier::READONLY] };
    SemanticTokensOptions { legend, full: Some(SemanticTokensFullOptions::Bool(true)), ..Default::default() }
}

pub fn tokens(view: &View) -> SemanticTokens {
    let (declared, text) = (declared_classes(view), view.text());
    let (positions, mut data, mut last, mut last_byte) = (view.positions(), Vec::new(), Position::new(0, 0), 0);
    for (index, token) in view.tokens.iter().enumerate() {
        let Some(class) = declared.get(&token.span).copied().or_else(|| class_by_form(view, index)) else { continue };
        // A token has one line.
        let mut start = token.span.start as usize;
        for line in view.sources.text(token.span).split(['\r', '\n']) {
            let (byte, between) = (start, &text[last_byte..start]);
            start += line.len() + 1;
            if line.is_empty() {
                continue;
            }
            let here = match between.contains(['\r', '\n']) {
                true => positions.position(byte),
                false => Position::new(last.line, last.character + between.encode_utf16().count() as u32),
            };
            data.push(SemanticToken {
                delta_line: here.line - last.line,
                delta_start: here.character - if here.line == last.line { last.character } else { 0 },
                length: line.encode_utf16().count() as u32,
                token_type: (class as u32).min(Class::Variable as u32),
                token_modifiers_bitset: (class == Class::Constant).into(),
            });
            (last, last_byte) = (here, byte);
        }
    }
    SemanticTokens { result_id: None, data }
}

/// The class of each name that the outlines or the checker know.
fn declared_classes(view: &View) -> HashMap<Span, Class> {
    let items = view.outlines.iter().flat_map(|outline| &outline.items);
    let class = |sort| match sort {
        Sort::Function => Class::Function,
        Sort::Constant => Class::Constant,
        Sort::State => Class::Variable,
        Sort::Struct | Sort::Enum | Sort::Alias => Class::Type,
        Sort::Unit => Class::Unit,
        Sort::Field => Class::Field,
        Sort::Variant => Class::Variant,
        Sort::Parameter => Class::Parameter,
    };
    let all = items.clone().chain(items.flat_map(|item| &item.members));
    let mut classes: HashMap<_, _> = all.map(|item| (item.name.span, class(item.sort))).collect();
    for (used, declared) in &view.facts.definitions {
        let class = classes.get(declared).copied().unwrap_or(Class::Variable);
        classes.entry(*used).or_insert(class);
    }
    classes
}

/// The class of any other token, by itself and its neighbours.
fn class_by_form(view: &View, index: usize) -> Option<Class> {
    let (before, token) = (&view.tokens[..index], view.tokens[index]);
    let (last, next) = (before.last().map(|token| token.kind), view.tokens.get(index + 1).map(|token| token.kind));
    let word = view.sources.text(token.span);
    Some(match token.kind {
        Kind::Comment => Class::Comment,
        Kind::Text => Class::Text,
        Kind::Number => Class::Number,
        Kind::Variable => Class::Unit,
        Kind::Keyword(word) if word.is_type() || word == Keyword::Void => Class::Type,
        Kind::Keyword(_) => Class::Keyword,
        Kind::Name if CONTEXTUAL_KEYWORDS.contains(&word) && last != Some(Kind::Dot) => Class::Keyword,
        Kind::Name if is_unit(view, before, token.span.start) => Class::Unit,
        Kind::Name if word == "double" => Class::Type,
        Kind::Name if next == Some(Kind::OpenRound) => Class::Function,
        Kind::Name if next == Some(Kind::Dot) => Class::Namespace,
        Kind::Name if last == Some(Kind::Dot) || next == Some(Kind::Assign) => Class::Field,
        Kind::Name => Class::Variable,
        _ => return None,
    })
}
