//! Hover, go to definition, inlay hints and formatting.

use std::collections::HashMap;

use lsp_types::{Hover, HoverContents, InlayHint, InlayHintKind, Location, TextEdit};
use lusine_syntax::lexer::{Keyword, Kind, Token};
use lusine_syntax::{FileId, Span};

use super::protocol::{Params, markdown};
use super::view::{ROOT, View};
use crate::outline::Sort;

pub fn hover(view: &View, params: &Params) -> Option<Hover> {
    let token = view.token_at(view.cursor(params)?).filter(|token| token.kind != Kind::Comment)?;
    let (span, mut paragraphs) = describe(view, token);
    if let Some((range, table)) = innermost(&view.facts.ranges, token.span) {
        let lead = if range.start == token.span.start { "Ranges" } else { "In a statement or fold that ranges" };
        paragraphs.push(format!("{lead} over `{table}`."));
    }
    let contents = HoverContents::Markup(markdown(paragraphs.join("\n\n")));
    (!paragraphs.is_empty()).then(|| Hover { contents, range: Some(view.positions().range(span.range())) })
}

/// What there is to say of a name, or else of the least expression that holds a token, and where that stands.
fn describe(view: &View, token: Token) -> (Span, Vec<String>) {
    let code = |code: &str| format!("```lusine\n{code}\n```");
    let declared = view.declaration(token.span).unwrap_or(token.span);
    let around = innermost(&view.facts.types, token.span);
    if let Some(item) = view.item(declared) {
        let mut paragraphs = vec![code(&item.signature)];
        // A unit variable has a value only at a call, and `auto` says nothing.
        if let Some((_, ty)) = around.filter(|(_, ty)| item.sort == Sort::Function && !item.signature.starts_with(ty)) {
            paragraphs.push(format!("Here it gives `{ty}`."));
        } else if let Some(ty) = view.type_of(token.span).filter(|_| item.signature.contains("auto ")) {
            paragraphs.push(format!("Its type is `{ty}`."));
        }
        paragraphs.extend(item.doc.clone());
        return (token.span, paragraphs);
    }
    match (view.type_of(token.span).or(view.type_of(declared)), around) {
        (Some(ty), _) if token.kind == Kind::Name => {
            (token.span, vec![code(&format!("{ty} {}", view.sources.text(token.span)))])
        }
        (_, Some((span, ty))) => (*span, vec![code(ty)]),
        (_, None) => (token.span, Vec::new()),
    }
}

/// The fact with the shortest span that holds `span`.
pub fn innermost<T>(facts: &[(Span, T)], span: Span) -> Option<&(Span, T)> {
    let holds = |outer: Span| outer.file == span.file && outer.start <= span.start && span.end <= outer.end;
    facts.iter().filter(|(outer, _)| holds(*outer)).min_by_key(|(outer, _)| outer.range().len())
}

pub fn definition(view: &View, params: &Params) -> Option<Location> {
    let token = view.token_at(view.cursor(params)?)?;
    let imported = || {
        let path = &view.imports().find(|path| path.span == token.span)?.value;
        let file = view.sources.files.iter().position(|file| !file.library && file.name.ends_with(path))?;
        Some(Span::new(FileId(file as u32), 0..0))
    };
    view.location(view.declaration(token.span).or_else(imported)?)
}

/// The type of each name declared with `auto`.
pub fn inlay_hints(view: &View, params: &Params) -> Option<Vec<InlayHint>> {
    let positions = view.positions();
    let wanted = positions.bytes(params.range?);
    let types: HashMap<Span, &str> = view.facts.types.iter().map(|(span, ty)| (*span, ty.as_str())).collect();
    let hint = |pair: &[Token]| {
        let (name, end) = (pair[1].span, pair[1].span.end as usize);
        let is_wanted = pair[0].kind == Keyword::Auto.into() && (wanted.start..=wanted.end).contains(&end);
        let ty = types.get(&name).filter(|_| is_wanted)?;
        Some(InlayHint {
            position: positions.position(end),
            label: format!(": {ty}").into(),
            kind: Some(InlayHintKind::TYPE),
            text_edits: None,
            tooltip: None,
            padding_left: None,
            padding_right: None,
            data: None,
        })
    };
    Some(view.tokens.windows(2).filter_map(hint).collect())
}

/// One edit from the first line that changes to the last. A file that does not parse gets none.
pub fn formatting(view: &View) -> Option<Vec<TextEdit>> {
    let (old, new) = (view.text(), lusine_syntax::format(ROOT, view.text()).ok()?);
    if old == new {
        return Some(Vec::new());
    }
    let same = |(old, new): (&str, &str)| (old == new).then_some(old.len());
    let head: usize = old.split_inclusive('\n').zip(new.split_inclusive('\n')).map_while(same).sum();
    let rest = old[head..].split_inclusive('\n').rev().zip(new[head..].split_inclusive('\n').rev());
    let tail: usize = rest.map_while(same).sum();
    Some(vec![TextEdit::new(view.positions().range(head..old.len() - tail), new[head..new.len() - tail].to_owned())])
}
