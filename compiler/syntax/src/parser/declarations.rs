//! A file and its declarations.

use chumsky::prelude::*;

use super::combinators::{
    Context, Rule, act, bracketed, doc, list, missing, need, read, semicolon, sequence, span_of, token, when,
};
use super::expressions::Expressions;
use super::names::{name, text};
use super::parameters::parameter;
use super::reader::{Reader, Role};
use super::recovery::Bracket;
use super::{statements, types};
use crate::lexer::{Keyword, Kind};
use crate::tree::{
    Block, Declaration, DeclarationKind, Derivative, File, Function, Global, Name, Namespace, Type, TypeKind, Variant,
};
use crate::{Diagnostic, Hint, Span};

/// A declaration, or `None` where too little of it is there.
type Found<'a> = Rule<'a, Option<DeclarationKind>>;

pub fn file<'a>() -> Rule<'a, File> {
    let namespace = doc()
        .then_ignore(token(Keyword::Namespace))
        .then(act(Reader::path))
        .then_ignore(semicolon())
        .then_ignore(act(|reader| reader.resume(0)))
        .map(|(doc, path)| Namespace { path, doc });
    let declaration = doc()
        .then(declaration())
        .map_with(|(doc, kind), context| Some(Declaration { kind: kind?, doc, span: span_of(context) }));
    namespace
        .or_not()
        .then(sequence(|_| true, declaration.boxed()))
        .map(|(namespace, declarations)| File { namespace, declarations })
        .boxed()
}

fn declaration<'a>() -> Found<'a> {
    let expressions = Expressions::new();
    let ty = types::ty(&expressions);
    let body = statements::body(&expressions, ty.clone());
    let import = token(Keyword::Import).ignore_then(need(text(), "a path in quotes, as in `import \"shapes.lus\";`"));
    let unit = token(Keyword::Unit).ignore_then(name()).then(expressions.initialiser());
    let ended = choice([
        import.map(|path| path.map(DeclarationKind::Import)).boxed(),
        using(ty.clone()),
        unit.map(|(name, value)| present(name).map(|name| DeclarationKind::Unit { name, value })).boxed(),
        structure(&expressions, ty.clone()),
        enumeration(),
    ]);
    let test = read(|reader| (reader.peek_word(0, "test") && reader.peek(1) == Kind::Text).then(|| reader.take()));
    let test = test.ignore_then(text()).then(body.clone());
    choice([
        ended.then_ignore(semicolon()).boxed(),
        test.map(|(name, body)| Some(DeclarationKind::Test { name, body })).boxed(),
        typed(&expressions, ty, body),
        read(stray).map(|()| None).boxed(),
        missing("a declaration").map(|_| None).boxed(),
    ])
    .boxed()
}

pub fn present(name: Name) -> Option<Name> {
    (!name.text.is_empty()).then_some(name)
}

/// Takes a spare `;`, and refuses what belongs elsewhere.
fn stray(reader: &mut Reader) -> Option<()> {
    match reader.peek(0) {
        Kind::Semicolon => drop(reader.take()),
        Kind::Keyword(Keyword::Namespace) => {
            reader.refuse("a file has one `namespace`, which comes first", "move it to the top, before any `import`");
        }
        Kind::Keyword(Keyword::For | Keyword::If | Keyword::While | Keyword::Return) => {
            reader.refuse("this statement stands outside any function", "put it in `void main()` or `void start()`");
        }
        Kind::CloseBrace => reader.refuse("this `}` closes nothing", "remove it, or add the `{` that it should close"),
        _ => return None,
    }
    Some(())
}

fn using(ty: Rule<Type>) -> Found {
    let alias = when(|reader| reader.peek(1) == Kind::Assign)
        .ignore_then(name())
        .then_ignore(token(Kind::Assign).or_not())
        .then(types::need_type(ty))
        .map(|(name, ty)| present(name).map(|name| DeclarationKind::Alias { name, ty }));
    let namespace = act(|reader| {
        if reader.peek(0) == Keyword::Namespace.into() {
            reader.refuse("`using` is followed by the namespace's name alone", "as in `using lusine.fluids;`");
        }
        let path = reader.path();
        (!path.names[0].text.is_empty()).then_some(DeclarationKind::Using(path))
    });
    token(Keyword::Using).ignore_then(alias.or(namespace)).boxed()
}

fn structure<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>) -> Found<'a> {
    let no_global = act(|reader| {
        if reader.peek(0) == Kind::Name && !reader.starts_line(reader.at) {
            let hint = "end the struct with `;` and declare the global after it, or leave the struct unnamed";
            reader.refuse("a named struct cannot also declare a global", hint);
        }
    });
    when(|reader| reader.peek(1) != Kind::OpenBrace)
        .then(token(Keyword::Struct))
        .ignore_then(name())
        .then(need(types::fields(ty, expressions), "`{`"))
        .then_ignore(no_global)
        .map(|(name, fields)| {
            Some(DeclarationKind::Struct { name: present(name)?, fields: fields.unwrap_or_default() })
        })
        .boxed()
}

fn enumeration<'a>() -> Found<'a> {
    let variant = read(|reader| reader.peek(0).is_word().then(|| Variant { doc: reader.doc(), name: reader.name() }));
    token(Keyword::Enum)
        .ignore_then(name())
        .then(need(list(Bracket::Brace, variant, "a name"), "`{`"))
        .map(|(name, variants)| Some(DeclarationKind::Enum { name: present(name)?, variants: variants? }))
        .boxed()
}

/// What a global and a function both begin with.
struct Heading {
    /// Where `const`, `host` and `output` stand.
    qualifiers: [Option<Span>; 3],
    /// `None` for `void`.
    ty: Option<Type>,
    name: Name,
    span: Span,
}

/// A global or a function.
fn typed<'a>(expressions: &Expressions<'a>, ty: Rule<'a, Type>, body: Rule<'a, Block>) -> Found<'a> {
    let result = token(Keyword::Void).map(|_| None).or(types::need_type(ty.clone()).map(Some));
    let heading = read(qualifiers)
        .then(result)
        .then(name())
        .map_with(|((qualifiers, ty), name), context| Heading { qualifiers, ty, name, span: span_of(context) })
        .boxed();
    let parameters = need(list(Bracket::Round, parameter(expressions, ty), "a parameter"), "`(`");
    let parameters = parameters.map_with(|parameters, context: &mut Context| (parameters, span_of(context)));
    let function = parameters.then(body.clone()).then(derivative(body).or_not()).boxed();
    let options = list(Bracket::Round, expressions.argument.clone(), "an option").or_not();
    let global = options.then(expressions.initialiser()).then_ignore(semicolon()).boxed();
    custom(move |input| {
        let Heading { qualifiers: [constant, host, output], ty, name, span } = input.parse(&heading)?;
        let has_rows = |ty: &Type| matches!(ty.kind, TypeKind::Table(_) | TypeKind::Lattice { .. });
        let reader: &mut Reader = input.state();
        match ty {
            Some(ty) if has_rows(&ty) || reader.peek(0) != Kind::OpenRound => {
                let (options, value) = input.parse(&global)?;
                let options = options.unwrap_or_default();
                let global = |name| Global { constant, host, output, ty, name, options, value };
                Ok(present(name).map(global).map(DeclarationKind::Global))
            }
            result => {
                if let Some(qualifier) = constant.or(host).or(output) {
                    let error = Diagnostic::error(qualifier, "a function cannot be `const`, `host` or `output`");
                    reader.report(error.hint(Hint::from("leave the word out").fix(qualifier, "")));
                }
                let (((parameters, brackets), body), derivative) = input.parse(&function)?;
                let parameters = parameters.into_iter().flatten().flatten().collect();
                let function =
                    |name| Function { result, name, parameters, body, derivative, signature: span.to(brackets) };
                Ok(present(name).map(function).map(DeclarationKind::Function))
            }
        }
    })
    .boxed()
}

/// No declaration goes on with a bracket after its first word, so a type may still be named `derivative`.
fn derivative(body: Rule<Block>) -> Rule<Derivative> {
    let word = read(|reader| {
        let begins = reader.peek_word(0, "derivative") && matches!(reader.peek(1), Kind::OpenRound | Kind::OpenBrace);
        begins.then(|| reader.take_as(Role::Start))
    });
    word.then(bracketed(Bracket::Round, name(), "`)`").or_not())
        .then(body)
        .map(|((span, result), body)| Derivative { span, result: result.and_then(present), body })
        .boxed()
}

/// Takes `const`, `host` and `output`, in any order. Fails unless a global or a function begins here.
fn qualifiers(reader: &mut Reader) -> Option<[Option<Span>; 3]> {
    const WORDS: [Keyword; 3] = [Keyword::Const, Keyword::Host, Keyword::Output];
    let mut found = [None; 3];
    while let Some(index) = WORDS.iter().position(|&word| reader.peek(0) == word.into()) {
        let span = reader.take();
        if found[index].replace(span).is_some() {
            reader.report(
                Diagnostic::error(span, "this word is written twice").hint(Hint::from("leave one out").fix(span, "")),
            );
        }
    }
    let begins = match reader.peek(0) {
        Kind::Keyword(word) => word.is_type() || matches!(word, Keyword::Struct | Keyword::Void),
        kind => kind == Kind::Name,
    };
    (begins || found != [None; 3]).then_some(found)
}
