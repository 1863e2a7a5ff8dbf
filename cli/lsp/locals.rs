//! The parameters, locals and row names that are in scope at a cursor.

use lusine_syntax::lexer::Kind;
use lusine_syntax::tree::{Block, DeclarationKind, Name, Statement, StatementKind};

use super::view::View;

/// The innermost come first.
pub fn at(view: &View, cursor: u32) -> Vec<Name> {
    let mut names = Vec::new();
    let declaration = view.tree.declarations.iter().rfind(|declaration| declaration.span.start < cursor);
    let body = match declaration.map(|declaration| &declaration.kind) {
        Some(DeclarationKind::Function(function)) => {
            names.extend(function.parameters.iter().map(|parameter| parameter.name.clone()));
            let derivative = function.derivative.as_ref().filter(|derivative| derivative.span.start < cursor);
            names.extend(derivative.and_then(|derivative| derivative.result.clone()));
            derivative.map_or(&function.body, |derivative| &derivative.body)
        }
        Some(DeclarationKind::Test { body, .. }) => body,
        _ => return names,
    };
    let is_closed = view.sources.text(body.span).ends_with('}');
    if is_closed && cursor >= body.span.end {
        return Vec::new();
    }
    in_block(body, cursor, &mut names);
    names.extend(fold_rows(view, cursor));
    names.reverse();
    names
}

pub fn in_function(view: &View, cursor: u32) -> bool {
    let declaration = view.tree.declarations.iter().rfind(|declaration| declaration.span.start < cursor);
    declaration.is_some_and(|last| matches!(last.kind, DeclarationKind::Function(_) | DeclarationKind::Test { .. }))
}

fn in_block(block: &Block, cursor: u32, names: &mut Vec<Name>) {
    for statement in block.statements.iter().take_while(|statement| statement.span.start < cursor) {
        in_statement(statement, cursor, names);
    }
}

/// Adds what a statement declares for the code after it, or for the part of it that holds the cursor.
fn in_statement(statement: &Statement, cursor: u32, names: &mut Vec<Name>) {
    let inner: Vec<&Statement> = match &statement.kind {
        StatementKind::Local { name, .. } | StatementKind::Column { name, .. } if statement.span.end < cursor => {
            return names.push(name.clone());
        }
        StatementKind::Lattice(lattice) if statement.span.end < cursor => return names.push(lattice.name.clone()),
        _ if !statement.span.touches(cursor) => return,
        StatementKind::Block(block) => return in_block(block, cursor, names),
        StatementKind::If { branches, otherwise } => {
            branches.iter().map(|branch| &branch.body).chain(otherwise.as_deref()).collect()
        }
        StatementKind::While { body, .. } => vec![body],
        StatementKind::For { first, body, .. } => first.as_deref().into_iter().chain([&**body]).collect(),
        StatementKind::RowLoop { row, body, .. } => {
            names.push(row.clone());
            vec![body]
        }
        _ => return,
    };
    inner.into_iter().for_each(|statement| in_statement(statement, cursor, names));
}

/// The `a` of each `(a in` earlier in the cursor's statement.
fn fold_rows(view: &View, cursor: u32) -> impl Iterator<Item = Name> {
    let before = &view.tokens[..view.tokens.partition_point(|token| token.span.end < cursor)];
    let start = before.iter().rposition(|token| token.kind == Kind::Semicolon).unwrap_or(0);
    before[start..].windows(4).filter_map(|run| {
        let kinds = [run[0].kind, run[1].kind, run[2].kind];
        let names_a_row = kinds == [Kind::Name, Kind::OpenRound, Kind::Name] && view.sources.text(run[3].span) == "in";
        names_a_row.then(|| Name { text: view.sources.text(run[2].span).to_owned(), span: run[2].span })
    })
}
