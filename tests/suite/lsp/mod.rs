//! The language server, through the real protocol.

mod editing;
mod editor;
mod fixes;

use editor::{Editor, range};
use serde_json::{Value, json};

const STATE: &str = "\
enum phase { solid, liquid };
unit foot = 0.3048 m;
struct body {
  /// Above the ground.
  float<m> height;
  vector<float<m/s>, 2> velocity;
};
/// Everything that falls.
table<body> bodies(rows = 4);
float<m> result;
/// Twice as much.
float<'u> doubled(float<'u> amount, bool exactly = true) { return 2 * amount; }
";

/// A program whose `main` is on line 12, counted from 0.
fn main_with(statements: &str) -> String {
    format!("{STATE}void main() {{ {statements} }}\n")
}

fn hover(editor: &mut Editor, statements: &str) -> String {
    editor.ask("hover", &main_with(statements))["contents"]["value"].as_str().unwrap_or_default().to_owned()
}

fn labels(editor: &mut Editor, marked: &str) -> Vec<String> {
    let offers = editor.ask("completion", marked);
    offers.as_array().into_iter().flatten().map(|offer| offer["label"].as_str().unwrap().to_owned()).collect()
}

fn errors(diagnostics: Vec<Value>) -> Vec<Value> {
    diagnostics.into_iter().filter(|diagnostic| diagnostic["severity"] == 1).collect()
}

#[test]
fn errors_follow_each_edit_in_utf_16_positions() {
    let mut editor = Editor::start(&[]);
    editor.open("a b.lus", "output float<m> ρ;\r\nvoid main() { /* 😀 */ ρ = ρ + 1 s; }\r\n");
    let [error] = &errors(editor.next_diagnostics("a b.lus"))[..] else { panic!("not one error") };
    assert_eq!(error["range"]["start"]["line"], 1);
    let mut edit = |version: u32, range: Value, text: &str| {
        let document = json!({ "uri": editor.uri("a b.lus"), "version": version });
        let changes = json!([{ "range": range, "text": text }]);
        editor.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
        editor.next_diagnostics("a b.lus")
    };
    assert_eq!(edit(2, range([1, 33], [1, 34]), "m"), [] as [Value; 0]);
    let unknown = edit(3, range([1, 27], [1, 28]), "𝜌𝜌");
    assert_eq!(unknown[0]["range"], range([1, 27], [1, 31]));
    let unparsed = edit(4, range([1, 27], [1, 31]), "°");
    assert!(unparsed[0]["message"].as_str().unwrap().contains("hint: write `deg`"), "{unparsed:?}");
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("a b.lus") } }));
    assert!(editor.next_diagnostics("a b.lus").is_empty());
}

#[test]
fn an_unused_name_is_a_warning() {
    let mut editor = Editor::start(&[]);
    editor.open("a.lus", "void main() { auto spare = 1; }");
    let warnings = editor.next_diagnostics("a.lus");
    assert_eq!((&warnings[0]["severity"], &warnings[0]["range"]), (&json!(2), &range([0, 19], [0, 24])));
}

#[test]
fn an_open_document_stands_in_for_the_file_that_is_imported() {
    let mut editor = Editor::start(&[("lib/side.lus", "const float<m> side = 1 s;")]);
    let program = "import \"lib/side.lus\";\noutput float<m> x = side;";
    editor.open("a.lus", program);
    let error = &errors(editor.next_diagnostics("a.lus"))[0];
    assert_eq!(error["range"], range([0, 7], [0, 21]));
    assert_eq!(error["relatedInformation"][0]["location"]["uri"], editor.uri("lib/side.lus"));
    editor.open("lib/side.lus", "\nconst float<m> side = 1 m;");
    assert!(errors(editor.next_diagnostics("a.lus")).is_empty());
    let found = editor.ask("definition", &program.replace("= side", "= si§de"));
    assert_eq!(found, json!({ "uri": editor.uri("lib/side.lus"), "range": range([1, 15], [1, 19]) }));
    assert_eq!(editor.ask("definition", &program.replace("lib/", "li§b/"))["uri"], editor.uri("lib/side.lus"));
}

#[test]
fn hover_gives_types_units_docs_and_tables() {
    let mut editor = Editor::start(&[]);
    for (statements, expected) in [
        ("auto rate = 2 m / 1 s; result = ra§te * 1 s;", &["float<m/s> rate"][..]),
        ("auto area = result §* result;", &["float<m2>"]),
        ("result = max(bodies.hei§ght);", &["float<m> height", "Above the ground.", "over `bodies`"]),
        ("result = m§ax(bodies.height);", &["float<m>", "Ranges over `bodies`."]),
        ("bod§ies.height += 1 m;", &["table<body> bodies", "Everything that falls.", "Ranges over `bodies`."]),
        ("f§or (b in bodies) b.height = 0;", &["Ranges over `bodies`."]),
        ("result = dou§bled(result);", &["float<'u> doubled(", "Here it gives `float<m>`.", "Twice as much."]),
        ("auto g = lusine.constants.standard_gra§vity;", &["const float<m/s2> standard_gravity", "free fall"]),
        ("result = ; result = 1 s; auto speed = 1 m/s; auto twice = 2 * spe§ed; if (", &["float<m/s> speed"]),
    ] {
        let shown = hover(&mut editor, statements);
        assert!(expected.iter().all(|part| shown.contains(part)), "{statements}\n{shown}");
    }
    assert_eq!(hover(&mut editor, "/* res§ult */"), "");
}

#[test]
fn definitions_are_found_in_the_document_and_the_library() {
    let mut editor = Editor::start(&[]);
    for (statements, expected) in [
        ("bodies.hei§ght = 0;", range([4, 11], [4, 17])),
        ("result = doubled(amo§unt = result);", range([11, 28], [11, 34])),
        ("auto 𝜌 = 1 m; result = 𝜌§;", range([12, 19], [12, 21])),
        ("column kept = bodies.height; result = sum(ke§pt);", range([12, 21], [12, 25])),
        ("result = 2 fo§ot;", range([1, 5], [1, 9])),
        ("auto p = phase.liq§uid;", range([0, 20], [0, 26])),
        ("bo§dy one;", range([2, 7], [2, 11])),
    ] {
        assert_eq!(editor.ask("definition", &main_with(statements))["range"], expected, "{statements}");
    }
    let found = editor.ask("definition", &main_with("auto p = lusine.atmosphere.standard_pres§sure(1 km);"));
    let path = found["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    assert!(std::path::Path::new(path).starts_with(editor.folder()));
    let text = std::fs::read_to_string(path).unwrap();
    let line = text.lines().nth(found["range"]["start"]["line"].as_u64().unwrap() as usize).unwrap();
    assert!(line.starts_with("float<Pa> standard_pressure("), "{line}");
}

#[test]
fn fields_and_variants_are_completed_in_unfinished_code() {
    let mut editor = Editor::start(&[]);
    for (statements, expected) in [
        ("bodies.§", &["height", "velocity"][..]),
        ("for (b in bodies) b.height = doubled(b.he§", &["height", "velocity"]),
        ("for (b in bodies) { b.velocity.§ }", &["x", "y"]),
        ("result = row(bodies, 0).§;", &["height", "velocity"]),
        ("result = sum(o in bodies: o.§);", &["height", "velocity"]),
        ("result = unknown + max(bodies.§);", &["height", "velocity"]),
        ("for (b in bodies) unknown = b.§", &["height", "velocity"]),
        ("auto p = phase.§", &["solid", "liquid"]),
        ("// bodies.§\n", &[]),
    ] {
        assert_eq!(labels(&mut editor, &main_with(statements)), expected, "{statements}");
    }
}

#[test]
fn named_arguments_options_and_fields_in_braces_come_first() {
    let mut editor = Editor::start(&[]);
    for (text, expected) in [
        (main_with("result = doubled(§"), &["amount = ", "exactly = "][..]),
        (main_with("result = doubled(amount = max(1 m, 2 m), e§);"), &["exactly = "]),
        (main_with("auto r = lusine.fluids.reynolds(§);"), &["density = ", "speed = "]),
        (main_with("insert(bodies, { height = 1 m, § });"), &["velocity = "]),
        (format!("{STATE}lattice<body, 2> cells(size = 4, §"), &["spacing = ", "boundary = "]),
        (main_with("lattice<float, 2> coarse(size = 4, §);"), &["spacing = ", "boundary = ", "like = "]),
        (
            format!(
                "{STATE}output table<lusine.widget> panels = {{ lusine.pace {{ panel = \"a\", label = \"b\", § }} }};"
            ),
            &["rate = "],
        ),
    ] {
        assert_eq!(labels(&mut editor, &text)[..expected.len()], *expected, "{text}");
    }
}

#[test]
fn names_and_units_are_completed_where_they_belong() {
    let mut editor = Editor::start(&[]);
    for (text, offered, withheld) in [
        (main_with("auto c = lusine.§"), &["constants", "fluids", "step"][..], &["elementary", "result"][..]),
        (
            main_with("column auto kept = bodies.height; lattice<float, 1> few(size = 2); §"),
            &["kept", "few", "column"],
            &["kPa"],
        ),
        (main_with("auto c = lusine.ground.s§"), &["snow_sinkage", "mud"], &["_loose_layer", "reynolds"]),
        (
            format!("using lusine.fluids;\n{}", main_with("result = §")),
            &["reynolds", "doubled", "sqrt"],
            &["mud", "kPa"],
        ),
        (
            main_with("{ auto gone = 1; } auto here = 1; for (b in bodies) { § } auto later = 1;"),
            &["here", "b"],
            &["gone", "later", "amount"],
        ),
        (main_with("result = 2 §"), &["foot", "kPa", "degC"], &["result", "kdegC"]),
        (main_with("result = 2 J/(k§"), &["kg"], &["result"]),
        (main_with("result = 2 m / §"), &["result"], &["kg"]),
        (main_with("vector<float<kg/§"), &["m", "foot"], &["result"]),
    ] {
        let labels = labels(&mut editor, &text);
        let has = |label: &&str| labels.iter().any(|offer| offer == label);
        assert!(offered.iter().all(has) && !withheld.iter().any(has), "{text}\n{labels:?}");
    }
}

#[test]
fn auto_gets_its_unit_as_an_inlay_hint() {
    let hints = Editor::start(&[]).ask("inlayHint", &main_with("auto 𝜌 = 2 N / 1 m2; float x = ; auto n = 1;"));
    let hint = |character: u32, label: &str| json!({ "position": { "line": 12, "character": character }, "label": label, "kind": 1 });
    assert_eq!(hints, json!([hint(21, ": float<Pa>"), hint(54, ": integer")]));
}

#[test]
fn formatting_edits_only_the_lines_that_change() {
    let mut editor = Editor::start(&[]);
    let edits = editor.ask("formatting", "bool a;\nbool  b ;\nbool c;\n");
    assert_eq!(edits, json!([{ "range": range([1, 0], [2, 0]), "newText": "bool b;\n" }]));
    assert_eq!(editor.ask("formatting", "bool a;\n"), json!([]));
    assert_eq!(editor.ask("formatting", "bool  a"), Value::Null);
}

#[test]
fn every_request_is_answered_while_a_program_is_typed() {
    let mut editor = Editor::start(&[]);
    let statements = "for (b in bodies) { auto d = sum(o in bodies: doubled(amount = o.velocity[0])) where o != b; b.height = 2 m/s*s; }";
    for (cut, _) in statements.char_indices().step_by(4) {
        for method in ["hover", "definition", "completion", "inlayHint"] {
            editor.ask(method, &main_with(&format!("{}§", &statements[..cut])));
        }
        assert!(!errors(editor.next_diagnostics("asked.lus")).is_empty() || cut == 0, "{}", &statements[..cut]);
    }
}

#[test]
fn bad_requests_get_errors_and_shutdown_is_orderly() {
    let mut editor = Editor::start(&[]);
    assert_eq!(editor.request("textDocument/unheardOf", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.request("textDocument/hover", json!({ "position": 3 }))["error"]["code"], -32602);
    let unopened = json!({ "textDocument": { "uri": "untitled:1" }, "position": { "line": 9, "character": 9 } });
    assert_eq!(editor.request("textDocument/hover", unopened).get("result"), Some(&Value::Null));
    assert_eq!(editor.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
    for method in ["textDocument/hover", "shutdown"] {
        assert_eq!(editor.request(method, json!({}))["error"]["code"], -32600);
    }
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::start(&[]).exit(), Some(1));
}
