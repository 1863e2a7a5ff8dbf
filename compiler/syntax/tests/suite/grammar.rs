//! The trees that programs give.

use lusine_syntax::tree::*;
use lusine_syntax::{FileId, parse, parse_expression, parse_unit};

fn joined<T>(items: &[T], between: &str, show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(between)
}

fn unit(written: &Unit) -> String {
    joined(&written.factors, " ", |factor| {
        let base = match &factor.base {
            FactorBase::One => "1".into(),
            FactorBase::Name(name) | FactorBase::Variable(name) => name.text.clone(),
            FactorBase::Bracketed(inner) => format!("({})", unit(inner)),
        };
        let power = factor.power.map(|power| format!("^{}:{}", power.numerator, power.denominator));
        format!("{}{base}{}", if factor.divides { "per " } else { "" }, power.unwrap_or_default())
    })
}

fn arguments(list: &[Argument]) -> String {
    joined(list, ", ", |each| {
        each.name.as_ref().map_or(String::new(), |name| format!("{}=", name.text)) + &shape(&each.value)
    })
}

fn call(call: &Call) -> String {
    let row = call.row.as_ref().map(|row| format!("{} in {}:", row.name.text, shape(&row.table))).unwrap_or_default();
    let group = match &call.group {
        Some(Group::By(relation)) => format!(" by <{}>", shape(relation)),
        Some(Group::Within { radius, .. }) => format!(" within <{}>", shape(radius)),
        None => String::new(),
    };
    let condition = call.condition.as_ref().map(|kept| format!(" where <{}>", shape(kept))).unwrap_or_default();
    format!("{}({row}{}){group}{condition}", call.function, arguments(&call.arguments))
}

/// An expression with every group in brackets.
fn shape(expression: &Expression) -> String {
    match &expression.kind {
        ExpressionKind::Number(Number { value, integer, unit: written }) => {
            let number = if *integer { format!("{value}") } else { format!("{value:?}") };
            written.as_ref().map_or(number.clone(), |written| format!("{number}[{}]", unit(written)))
        }
        ExpressionKind::Path(path) => path.to_string(),
        ExpressionKind::Bracketed(inner) => shape(inner),
        ExpressionKind::Call(inner) => call(inner),
        ExpressionKind::Construct { arguments: list, .. } => format!("T({})", arguments(list)),
        ExpressionKind::Braces { ty, items } => {
            format!("{}{{{}}}", if ty.is_some() { "T" } else { "" }, arguments(items))
        }
        ExpressionKind::Postfix { base, suffixes } => {
            shape(base)
                + &joined(suffixes, "", |suffix| match suffix {
                    Suffix::Field(name) => format!(".{}", name.text),
                    Suffix::Index { indices, .. } => format!("[{}]", joined(indices, ", ", shape)),
                })
        }
        ExpressionKind::Unary { operator, operand } => format!("({}{})", operator.symbol(), shape(operand)),
        ExpressionKind::Binary { first, rest } => {
            let rest = joined(rest, " ", |next| format!("{} {}", next.operator.symbol(), shape(&next.operand)));
            format!("({} {rest})", shape(first))
        }
        ExpressionKind::Conditional { arms, otherwise } => {
            let arms = joined(arms, " : ", |arm| format!("{} ? {}", shape(&arm.condition), shape(&arm.value)));
            format!("({arms} : {})", shape(otherwise))
        }
        other => format!("{other:?}"),
    }
}

fn assert_shapes(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let expression = parse_expression(FileId(0), text).unwrap_or_else(|errors| panic!("{text}: {errors:?}"));
        assert_eq!(shape(&expression), *expected, "{text}");
        assert_eq!(expression.span.range(), 0..text.len(), "{text}");
    }
}

#[test]
fn operators_bind_as_in_c() {
    assert_shapes(&[
        ("a - b + c * d / e", "(a - b + (c * d / e))"),
        (
            "a * b + c << d < e == f & g ^ h | i && j || k",
            "((((((((((a * b) + c) << d) < e) == f) & g) ^ h) | i) && j) || k)",
        ),
        ("a || b && c | d ^ e & f != g >= h >> i - j", "(a || (b && (c | (d ^ (e & (f != (g >= (h >> (i - j)))))))))"),
        ("a >>> 2 > b", "((a >>> 2) > b)"),
        ("-a.b[1, 2].c * !~d", "((-a.b[1, 2].c) * (!(~d)))"),
        ("a ? b ? c : d : e ? f : g", "(a ? (b ? c : d) : e ? f : g)"),
    ]);
}

#[test]
fn numbers_have_every_form() {
    assert_shapes(&[
        ("f(1_000, 0xff, 0xffff_ffff, .5, 1., 1e-3, 2.5E+2,)", "f(1000, 255, -1, 0.5, 1.0, 0.001, 250.0)"),
        ("2eV + 2e3eV + 2.m", "(2[eV] + 2000.0[eV] + 2.0[m])"),
        ("0e999", "0.0"),
    ]);
}

#[test]
fn a_literals_unit_ends_at_a_space() {
    assert_shapes(&[
        ("2 m/s", "2[m per s]"),
        ("2 m / s", "(2[m] / s)"),
        ("2 m/ s", "(2[m] / s)"),
        ("2 m /s", "(2[m] / s)"),
        ("600 mg / 24 h", "(600[mg] / 24[h])"),
        ("3 m/2", "(3[m] / 2)"),
        ("3 m/(2 * x)", "(3[m] / (2 * x))"),
        ("1 J/(kg*K)*s^-1", "1[J per (kg K) s^-1:1]"),
        ("2µm^(-1/2)", "2[µm^-1:2]"),
        ("2 m ^ 2", "(2[m] ^ 2)"),
        ("1/s", "(1 / s)"),
        ("3\n  in", "3[in]"),
    ]);
    assert_eq!(unit(&parse_unit(FileId(0), "1 / ('u * m2) ^ 2").unwrap()), "1 per ('u m2)^2:1");
}

#[test]
fn a_folds_clauses_belong_to_the_fold() {
    assert_shapes(&[
        ("count(t) by cell(c, t.p) where a > b", "count(t) by <cell(c, t.p)> where <(a > b)>"),
        ("sum(t.x) by t.r / n", "(sum(t.x) by <t.r> / n)"),
        ("sum(x) where a || b ? c : d", "(sum(x) where <(a || b)> ? c : d)"),
        ("n * sum(x) where (a && b)", "(n * sum(x) where <(a && b)>)"),
        ("count(o in t) within(o.p, here, 2 m) where o != b", "count(o in t:) within <2[m]> where <(o != b)>"),
        ("sum(in in t: f(in = in))", "sum(in in t:f(in=in))"),
    ]);
}

#[test]
fn types_make_values() {
    assert_shapes(&[
        ("vector<float<m>, 'n + 1>(a) < vector(b, float(i))", "(T(a) < vector(b, float(i)))"),
        ("lusine.value { { unit = 1 } }", "T{{unit=1}}"),
        ("matrix<float, 2, 2> { { 1, 0 }, { 0, 1 } }", "T{{1, 0}, {0, 1}}"),
    ]);
}

#[test]
fn docs_stay_on_what_they_describe() {
    let text = "/// File.\nnamespace a.b;\n/// One.\n///\n// no\n///   Two.\r\nstruct s {\n/// Field.\nfloat x; };\n//// no\nbool b;";
    let (file, errors) = parse(FileId(0), text);
    assert_eq!(errors, []);
    assert_eq!(file.namespace.unwrap().doc.unwrap(), "File.");
    assert_eq!(file.declarations[0].doc.as_deref(), Some("One.\n\n  Two."));
    let DeclarationKind::Struct { fields, .. } = &file.declarations[0].kind else { panic!("not a struct") };
    assert_eq!(fields[0].doc.as_deref(), Some("Field."));
    assert_eq!(file.declarations[1].doc, None);
}

#[test]
fn every_declaration_and_statement_parses() {
    let text = r#"import "a.lus"; using a.b; using p = table<float<kg/m3>>; unit coin; unit foot = 0.3048 m;
        enum e { a, b, }; host output struct { integer unit; relation r; } test; table<t> ts(key = unit) = {};
        lattice<c, 2,> cs(size = { 1, 2 }); test "t" { ; }
        a.b f(relation<a.b> r, float x = 1,) { const auto y = 1; a.b z; ++y; y--; y %= 2; for (;;) break;
          for (in in rows(2)) continue; while (a) if (b) return; else if (c) return 1; else {} }"#;
    let (file, errors) = parse(FileId(0), text);
    assert_eq!(errors, []);
    assert_eq!(file.declarations.len(), 11);
}

#[test]
fn a_broken_file_keeps_what_surrounds_each_error() {
    let text = "float f( { return 1; }\nvoid main()\n{\n  auto a = g(1, , 2) + b;\n  a = cells.;\n  if (a = 1) { a++; }\n\nbool last;";
    let (file, errors) = parse(FileId(0), text);
    assert_eq!(errors.len(), 5, "{errors:?}");
    assert_eq!(file.declarations.len(), 3);
    let DeclarationKind::Function(main) = &file.declarations[1].kind else { panic!("not a function") };
    let [local, assignment, choice] = &main.body.statements[..] else { panic!("{:?}", main.body) };
    assert!(matches!(&local.kind, StatementKind::Local { value: Some(value), .. } if shape(value) == "(g(1) + b)"));
    assert!(matches!(&assignment.kind, StatementKind::Assign { value, .. } if shape(value) == "cells."));
    assert!(matches!(&choice.kind, StatementKind::If { .. }));
}
