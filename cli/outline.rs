//! What a file declares, as its reader wants it: names, signatures and docs. It needs only the syntax tree.

use lusine_syntax::Span;
use lusine_syntax::tree::{self, DeclarationKind, Field, Function, Global, Name, TypeKind};

/// The namespace that defines the built-in functions, which programs cannot name.
const HIDDEN_NAMESPACE: &str = "lusine.elementary";

/// An initialiser longer than this is left out of a signature.
const LONGEST_VALUE: usize = 200;

pub struct Outline {
    /// Empty if the file has none.
    pub namespace: String,
    pub doc: Option<String>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Function,
    Constant,
    State,
    Struct,
    Enum,
    Alias,
    Unit,
    Field,
    Variant,
    Parameter,
}

pub struct Item {
    pub sort: Sort,
    pub name: Name,
    /// All of its declaration.
    pub span: Span,
    /// Its declaration as written, less any body or long initialiser.
    pub signature: String,
    pub doc: Option<String>,
    /// Its fields, variants or parameters.
    pub members: Vec<Item>,
}

impl Outline {
    pub fn of(file: &tree::File, text: &str) -> Self {
        Self {
            namespace: file.namespace.as_ref().map(|namespace| namespace.path.to_string()).unwrap_or_default(),
            doc: file.namespace.as_ref().and_then(|namespace| namespace.doc.clone()),
            items: file.declarations.iter().filter_map(|declaration| Item::declared(declaration, text)).collect(),
        }
    }

    pub fn is_hidden(&self) -> bool {
        self.namespace == HIDDEN_NAMESPACE
    }

    /// The items that are meant for other files.
    pub fn exports(&self) -> impl Iterator<Item = &Item> {
        let is_own = |name: &str| name.starts_with('_') || ["main", "start", "checks"].contains(&name);
        self.items.iter().filter(move |item| !is_own(&item.name.text))
    }
}

impl Item {
    fn new(sort: Sort, name: &Name, doc: &Option<String>, signature: &str) -> Self {
        let signature = signature.replace("\r\n", "\n").replace('\r', "\n");
        Self { sort, name: name.clone(), span: name.span, signature, doc: doc.clone(), members: Vec::new() }
    }

    fn declared(declaration: &tree::Declaration, text: &str) -> Option<Self> {
        let part = |sort, name, span: Span| Self::new(sort, name, &declaration.doc, &text[span.range()]);
        let whole = |sort, name| part(sort, name, declaration.span);
        let item = match &declaration.kind {
            DeclarationKind::Alias { name, .. } => whole(Sort::Alias, name),
            DeclarationKind::Unit { name, .. } => whole(Sort::Unit, name),
            DeclarationKind::Struct { name, fields } => {
                Self { members: Self::fields(fields, text), ..whole(Sort::Struct, name) }
            }
            DeclarationKind::Enum { name, variants } => {
                let variant = |each: &tree::Variant| {
                    Self::new(Sort::Variant, &each.name, &each.doc, &format!("{}.{}", name.text, each.name.text))
                };
                Self { members: variants.iter().map(variant).collect(), ..whole(Sort::Enum, name) }
            }
            DeclarationKind::Function(Function { name, parameters, signature, .. }) => {
                let parameter = |each: &tree::Parameter| {
                    Self::new(Sort::Parameter, &each.name, &each.doc, &text[each.span.range()])
                };
                Self { members: parameters.iter().map(parameter).collect(), ..part(Sort::Function, name, *signature) }
            }
            DeclarationKind::Global(global) => Self::global(global, declaration, text)?,
            DeclarationKind::Import(_) | DeclarationKind::Using(_) | DeclarationKind::Test { .. } => return None,
        };
        Some(Self { span: declaration.span, ..item })
    }

    /// Gives `None` for the widgets and the version, which are not state.
    fn global(global: &Global, declaration: &tree::Declaration, text: &str) -> Option<Self> {
        if ["table<lusine.widget>", "lusine.version"].contains(&&text[global.ty.span.range()]) {
            return None;
        }
        let signature = match global.value.as_ref().filter(|value| value.span.range().len() > LONGEST_VALUE) {
            Some(value) => format!("{}...;", &text[Span { end: value.span.start, ..declaration.span }.range()]),
            None => text[declaration.span.range()].to_owned(),
        };
        let sort = if global.constant.is_some() { Sort::Constant } else { Sort::State };
        let members =
            if let TypeKind::Struct(fields) = &global.ty.kind { Self::fields(fields, text) } else { Vec::new() };
        Some(Self { members, ..Self::new(sort, &global.name, &declaration.doc, &signature) })
    }

    fn fields(fields: &[Field], text: &str) -> Vec<Self> {
        let field = |field: &Field| Self {
            span: field.span,
            ..Self::new(Sort::Field, &field.name, &field.doc, &text[field.span.range()])
        };
        fields.iter().map(field).collect()
    }
}
