//! The outline of a document.

use lsp_types::{DocumentSymbol, SymbolKind};
use lusine_syntax::Span;
use lusine_syntax::tree::DeclarationKind;

use super::protocol::Positions;
use super::view::View;
use crate::outline::{Item, Sort};

pub fn symbols(view: &View) -> Vec<DocumentSymbol> {
    let (positions, items) = (view.positions(), &view.outlines[0].items);
    let mut symbols: Vec<_> = items.iter().map(|item| of_item(view, &positions, item)).collect();
    for declaration in &view.tree.declarations {
        let (name, span, kind) = match &declaration.kind {
            DeclarationKind::Test { name, .. } => (format!("test {:?}", name.value), name.span, SymbolKind::EVENT),
            DeclarationKind::Global(global) if items.iter().all(|item| item.name.span != global.name.span) => {
                (global.name.text.clone(), global.name.span, SymbolKind::OBJECT)
            }
            _ => continue,
        };
        symbols.push(symbol(&positions, name, kind, span, declaration.span));
    }
    symbols.retain(|symbol| !symbol.name.is_empty());
    symbols.sort_by_key(|symbol| symbol.range.start);
    symbols
}

fn of_item(view: &View, positions: &Positions, item: &Item) -> DocumentSymbol {
    let kind = match item.sort {
        Sort::Function => SymbolKind::FUNCTION,
        Sort::Constant | Sort::Unit => SymbolKind::CONSTANT,
        Sort::State | Sort::Parameter => SymbolKind::VARIABLE,
        Sort::Struct | Sort::Alias => SymbolKind::STRUCT,
        Sort::Enum => SymbolKind::ENUM,
        Sort::Field => SymbolKind::FIELD,
        Sort::Variant => SymbolKind::ENUM_MEMBER,
    };
    let members = item.members.iter().filter(|member| member.sort != Sort::Parameter && !member.name.text.is_empty());
    let lead = view.sources.text(Span { end: item.name.span.start.max(item.span.start), ..item.span }).trim();
    DocumentSymbol {
        detail: (!lead.is_empty() && !lead.contains('{')).then(|| lead.to_owned()),
        children: Some(members.map(|member| of_item(view, positions, member)).collect()),
        ..symbol(positions, item.name.text.clone(), kind, item.name.span, item.span)
    }
}

#[expect(deprecated, reason = "the struct cannot be made without its field `deprecated`")]
fn symbol(positions: &Positions, name: String, kind: SymbolKind, named: Span, whole: Span) -> DocumentSymbol {
    let whole = whole.range().start.min(named.range().start)..whole.range().end.max(named.range().end);
    let (range, selection_range) = (positions.range(whole), positions.range(named.range()));
    DocumentSymbol { name, kind, range, selection_range, detail: None, children: None, tags: None, deprecated: None }
}
