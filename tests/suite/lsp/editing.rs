//! Signature help, references, renaming, the outline and highlighting.

use serde_json::{Value, json};

use super::editor::Editor;

const LAWS: &str = "namespace laws;\nunit foot = 0.3048 m;\nfloat<m> rise(float<m> from, float<m> step = 1 foot) { return from + step; }\n";
const OTHER: &str = "import \"laws.lus\";\nfloat<m> y;\nvoid main() { y = laws.rise(y, step = 2 m); }\n";

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is no list"))
}

/// A text after some edits, each within a line of characters that take one unit of UTF-16.
pub fn edited(text: &str, edits: &Value) -> String {
    let mut lines: Vec<Vec<char>> = text.replace('§', "").split('\n').map(|line| line.chars().collect()).collect();
    for edit in list(edits).iter().rev() {
        let at = |end: &str, part: &str| edit["range"][end][part].as_u64().unwrap() as usize;
        let written = edit["newText"].as_str().unwrap().chars();
        lines[at("start", "line")].splice(at("start", "character")..at("end", "character"), written);
    }
    Vec::from_iter(lines.iter().map(String::from_iter)).join("\n")
}

#[test]
fn a_call_shows_its_signatures_and_the_parameter_at_the_cursor() {
    let mut editor = Editor::start(&[("laws.lus", LAWS)]);
    let clauses = "[by relation | within(points, centre, radius)] [where condition]";
    for (call, wanted) in [
        ("laws.rise(§", ["float<m> rise(float<m> from, float<m> step = 1 foot)", "float<m> from"]),
        (
            "laws.rise(max(1 m, 2 m), (1 + §",
            ["float<m> rise(float<m> from, float<m> step = 1 foot)", "float<m> step = 1 foot"],
        ),
        ("laws.rise(step = 1 m, from = §)", ["float<m> rise(float<m> from, float<m> step = 1 foot)", "float<m> from"]),
        ("clamp(1, { 2, 3§", ["clamp(x, low, high)", "low"]),
        ("clamp(vector<float<m>, 2>(1 m), §", ["clamp(x, low, high)", "low"]),
        ("sum(r in t: r.x + §", [&format!("sum([r in t:] x) {clauses}"), "[r in t:] x"]),
        ("min(§", [&format!("min([r in t:] x) {clauses}"), "[r in t:] x"]),
        ("min(1, §", ["min(a, b)", "b"]),
        ("count(t) within(t.p, here, §", ["within(points, centre, radius, period = box)", "radius"]),
        (
            "count(t) within(t.p, here, 1 m, period = §",
            ["within(points, centre, radius, period = box)", "period = box"],
        ),
        ("at(t.x, 1, §", ["at(e, dx, dy, dz)", "dy"]),
        ("at(t.x, row = §", ["at(e, row = r)", "row = r"]),
        ("vector(1, 2, 3, §", ["vector(a, ...)", "..."]),
        ("vector<float<m>, 3>(§", ["vector(a, ...)", "a"]),
        ("twice(1, §", ["integer twice(integer a, integer b)", "integer b"]),
    ] {
        let source = format!(
            "import \"laws.lus\";\ninteger twice(integer a) {{ return 2 * a; }}
            integer twice(integer a, integer b) {{ return 2 * a * b; }}\nvoid main() {{ auto x = {call} }}"
        );
        let help = editor.ask("signatureHelp", &source);
        let index = |value: &Value| value.as_u64().unwrap() as usize;
        let signature = &help["signatures"][index(&help["activeSignature"])];
        let (label, ends) =
            (signature["label"].as_str().unwrap(), &signature["parameters"][index(&help["activeParameter"])]["label"]);
        assert_eq!([label, &label[index(&ends[0])..index(&ends[1])]], wanted, "{call}");
    }
    assert_eq!(editor.ask("signatureHelp", "void main() { auto x = abs(1); § }"), Value::Null);
    for name in lusine_compiler::built_in_functions() {
        let help = editor.ask("signatureHelp", &format!("void main() {{ auto x = {name}(§ }}"));
        assert!(help["signatures"][0]["label"].as_str().is_some_and(|label| label.starts_with(name)), "{name}");
    }
}

#[test]
fn references_and_renaming_reach_files_that_are_not_open() {
    let mut editor = Editor::start(&[("laws.lus", LAWS), ("other.lus", OTHER), ("apart.lus", "float step = ;")]);
    let source = "import \"laws.lus\";\nfloat<m> step;\nvoid main() { step = laws.rise(st§ep = step, from = 0 m); }";
    let found = editor.reply("references", source, json!({ "context": { "includeDeclaration": true } }));
    let place = |found: &Value| {
        format!(
            "{}:{}",
            found["uri"].as_str().unwrap().rsplit('/').next().unwrap(),
            found["range"]["start"]["character"]
        )
    };
    let places: Vec<_> = list(&found["result"]).iter().map(place).collect();
    assert_eq!(places, ["asked.lus:31", "laws.lus:38", "laws.lus:69", "other.lus:31"]);
    assert_eq!(list(&editor.ask("references", source)).len(), 3);

    let changes = &editor.reply("rename", source, json!({ "newName": "by_much" }))["result"]["changes"];
    assert_eq!(edited(source, &changes[editor.uri("asked.lus")]), source.replace("st§ep", "by_much"));
    for (name, text) in [("laws.lus", LAWS), ("other.lus", OTHER)] {
        assert_eq!(edited(text, &changes[editor.uri(name)]), text.replace("step", "by_much"));
    }
}

#[test]
fn every_kind_of_name_is_renamed_from_any_of_its_mentions() {
    let source = "unit UNIT = 2 m; enum KIND { MEMBER, other }; const integer CONSTANT = 2;
        struct SHAPE { integer FIELD; KIND kind = KIND.MEMBER; float<UNIT2> area = 1 UNIT2; struct { bool INNER; } in_it; };
        table<SHAPE> TABLE(key = FIELD, capacity = CONSTANT) = { { FIELD = 1 } };
        integer GLOBAL;
        integer FUNCTION(integer PARAMETER) { integer LOCAL = PARAMETER; return LOCAL; }
        void main() { for (ROW in TABLE) ROW.in_it.INNER = ROW.kind == KIND.MEMBER; GLOBAL = sum(EACH in TABLE: FUNCTION(EACH.FIELD)); }
        output table<lusine.widget> panels = { lusine.value { quantity = GLOBAL }, lusine.histogram { quantity = TABLE.FIELD } };";
    let mut editor = Editor::start(&[]);
    for name in "UNIT KIND MEMBER CONSTANT SHAPE FIELD INNER TABLE GLOBAL FUNCTION PARAMETER LOCAL ROW EACH".split(' ')
    {
        for at in [source.find(name), source.rfind(name)].map(Option::unwrap) {
            let marked = format!("{}§{}", &source[..at], &source[at..]);
            let reply = editor.reply("rename", &marked, json!({ "newName": "fresh" }));
            assert_eq!(reply.get("error"), None, "{name} at {at}");
            assert_eq!(
                edited(source, &reply["result"]["changes"][editor.uri("asked.lus")]),
                source.replace(name, "fresh")
            );
        }
    }
}

#[test]
fn a_rename_that_would_change_a_programs_meaning_is_refused() {
    let mut editor = Editor::start(&[]);
    for (source, new, why) in [
        ("float a; void main() { float §b = 1; a = b; }", "a", "already means something else"),
        ("float a; void main() { float §b = 1; a = b * pi; }", "pi", "already means something else"),
        ("float §a; float b; void main() {}", "b", "would cause an error"),
        ("float §a; void main() {}", "while", "cannot be its name"),
        ("float §a; void main() {}", "a b", "cannot be its name"),
        ("void §begin() {} void main() { begin(); }", "start", "cannot be its name"),
        ("void §start() {} void main() {}", "begin", "knows `start` by its name"),
        ("host lusine.§pointer mouse; void main() {}", "hand", "belongs to the library"),
        ("float §a; void main() { a = a + 1 m; }", "b", "mend that first"),
        ("float a; void main() { a = §sin(a); }", "b", "no name that the program declares"),
    ] {
        let reply = editor.reply("rename", source, json!({ "newName": new }));
        assert!(reply["error"]["message"].as_str().is_some_and(|message| message.contains(why)), "{source}: {reply}");
    }
}

#[test]
fn the_outline_has_each_declaration_and_its_members() {
    let source = "enum tone { low };\nstruct s { float<m> x; };\nvoid main()\n{\n}\ntest \"it holds\" {}\n\
        output table<lusine.widget> panels = {};";
    let outline = Editor::start(&[]).ask("documentSymbol", source);
    let names: Vec<_> = list(&outline).iter().map(|symbol| symbol["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["tone", "s", "main", "test \"it holds\"", "panels"]);
    assert_eq!([&outline[1]["children"][0]["name"], &outline[1]["children"][0]["detail"]], ["x", "float<m>"]);
    assert_eq!([&outline[2]["range"]["start"]["line"], &outline[2]["range"]["end"]["line"]], [2, 4]);
}

#[test]
fn every_word_is_highlighted_by_what_it_is() {
    let source = "/* 𝄞\r\n*/ const float<m/s> v = 2 km/h; struct s { text t = \"𝄞\"; }; table<s> all(rows = 1);\n\
        float f(float x) { return sin(x); } void main() { for (r in all) r.t = \"\"; }";
    let types = "keyword comment string number type unit namespace function parameter field member variable";
    let (lines, tokens) = (Vec::from_iter(source.lines()), Editor::start(&[]).ask("semanticTokens/full", source));
    let (mut line, mut start, mut said) = (0, 0, Vec::new());
    for token in list(&tokens["data"]).chunks(5) {
        let [down, right, length, ty, constant] = std::array::from_fn(|at| token[at].as_u64().unwrap() as usize);
        (line, start) = (line + down, if down == 0 { start + right } else { right });
        let word = String::from_utf16(&Vec::from_iter(lines[line].encode_utf16())[start..start + length]).unwrap();
        said.push(format!("{word}:{}{}", types.split(' ').nth(ty).unwrap(), "!".repeat(constant)));
    }
    let wanted = "/* 𝄞:comment */:comment const:keyword float:type m:unit s:unit v:variable! 2:number km:unit h:unit \
        struct:keyword s:type text:type t:field \"𝄞\":string table:type s:type all:variable rows:field 1:number \
        float:type f:function float:type x:parameter return:keyword sin:function x:parameter \
        void:type main:function for:keyword r:variable in:keyword all:variable r:variable t:field \"\":string";
    assert_eq!(said.join(" "), wanted);
}

#[test]
fn a_file_on_a_server_imports_its_neighbour() {
    let mut editor = Editor::start(&[]);
    let (laws, other) = ("file://server/share/my%20laws.lus", "file://server/share/other.lus");
    for (uri, text) in [(laws, LAWS.to_owned()), (other, OTHER.replace("laws.lus", "my laws.lus"))] {
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": uri, "version": 1, "text": text } }));
    }
    let asked = json!({ "textDocument": { "uri": other }, "position": { "line": 2, "character": 24 } });
    assert_eq!(editor.request("textDocument/definition", asked)["result"]["uri"], laws);
}
