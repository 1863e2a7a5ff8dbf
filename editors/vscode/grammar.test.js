// Runs the grammar through the tokeniser that VS Code uses.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { test } = require("node:test");
const oniguruma = require("vscode-oniguruma");
const { Registry } = require("vscode-textmate");

const grammar = oniguruma
  .loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")).buffer)
  .then(() => {
    const loadGrammar = async () => require("./syntaxes/lusine.tmLanguage.json");
    return new Registry({ onigLib: Promise.resolve(oniguruma), loadGrammar }).loadGrammar("source.lusine");
  });

async function words(line, scope) {
  const { tokens } = (await grammar).tokenizeLine(line, null);
  const scoped = tokens.filter((token) => token.scopes.at(-1).startsWith(scope));
  return scoped.map((token) => line.slice(token.startIndex, token.endIndex).trim());
}

test("a literal's unit ends at a space", async () => {
  const line = "float<kg/m3> x2 = 2 m/s + 2 m / s + 1.5e3 J/(kg*K) + 3µm^(1/2) + 3 m/2;";
  assert.deepEqual(await words(line, "keyword.other.unit"), ["kg/m3", "m/s", "m", "J/(kg*K)", "µm^(1/2)", "m"]);
  assert.deepEqual(await words(line, "constant.numeric"), ["2", "2", "1.5e3", "3", "3", "2"]);
});

test("by, within, in and test are words only in their places", async () => {
  const line = "by = sum(a in t: test) within(p, in, within) where x; // if";
  assert.deepEqual(await words(line, "keyword.control"), ["in", "within", "where"]);
});

test("inout and column are words only before a declaration", async () => {
  const line = "void f(inout table<float<'u>> x, inout a.b r, integer inout) { column y = 1 'u/'v; column = inout; }";
  assert.deepEqual(await words(line, "storage.modifier"), ["inout", "inout", "column"]);
  assert.deepEqual(await words(line, "keyword.other.unit"), ["'u", "'u/'v"]);
});

test("every reserved word of the lexer is highlighted", async () => {
  const lexer = readFileSync(`${__dirname}/../../compiler/syntax/src/lexer/token.rs`, "utf8");
  const reserved = [...lexer.matchAll(/[A-Z]\w+ "([a-z]+)"/g)].map((match) => match[1]);
  assert.ok(reserved.includes("lattice"));
  assert.deepEqual(await words(reserved.join("; "), "variable"), []);
});
