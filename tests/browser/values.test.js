// The page reads and shows values as the command does. Both are tested on one table.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bothWays, field, holds, lusine, pause, shows, type, written } from "./support.js";

/** For each type, what is typed, and what is then shown or `null` if it is refused. */
const CASES = {
  float: [
    ["1234567", "1234567"],
    ["1_000", "1000"],
    ["+.5e1", "5"],
    ["0.1234567", "0.1234567"],
    ["0.00001", "0.00001"],
    ["1.5e-6", "1.5e-6"],
    ["1e15", "1000000000000000"],
    ["1e16", "1e+16"],
    ["1.5474251e26", "1.5474251e+26"],
    ["1e-60", "0"],
    ["50 %", "0.5"],
    ["180°", "3.1415927"],
    ["NaN", "nan"],
    ["-Infinity", "-inf"],
    ["1e39", null],
    ["1,5", null],
    ["3 m", null],
    ["", null],
  ],
  "float<degC>": [
    ["0", "0"],
    ["5", "5"],
    ["20 ℃", "20"],
    ["21 °C", "21"],
    ["22 C", "22"],
    ["23 degrees Celsius", "23"],
    ["212 ℉", "100"],
    ["300K", "26.85"],
    ["20 kg", null],
  ],
  "float<km/h>": [
    ["12", "12"],
    ["10 m s-1", "36"],
    ["20 m·s⁻¹", "72"],
    ["5 metres per second", "18"],
    ["2 Kilometers/hr", "2"],
    ["3 kph", "3"],
    ["2 hops/s", null],
    ["2 m/", null],
  ],
  "float<W/(m2*K)>": [
    ["5 W/m2K", "5"],
    ["6 W/m²·°C", "6"],
    ["7 mW.cm-2.K-1", "70"],
    ["8 W/(m^2 K)", "8"],
  ],
  "float<L>": [
    ["250 ml", "0.25"],
    ["1 m**3", "1000"],
    ["2 big_cup2", "0.8"],
  ],
  "float<cm>": [["0.0244140625", "0.024414062"]],
  "float<kohm>": [["2 MΩ", "2000"]],
  "float<1/s>": [["120 /min", "2"]],
  "float<eV>": [["3eV", "3"]],
  double: [
    ["0.1234567890123456", "0.1234567890123456"],
    ["1e-200", "1e-200"],
    ["1e-310", "0"],
    ["1e309", null],
  ],
  "double<km>": [["1234.567890123 m", "1.2345678901230002"]],
  "vector<double<m>, 2>": [["1e100, 1.000000000001", "1e+100, 1.000000000001"]],
  integer: [
    ["1_000", "1000"],
    ["0xff", "255"],
    ["-2147483648", "-2147483648"],
    ["2147483648", null],
    ["1.5", null],
  ],
  "vector<float<m>, 2>": [
    ["{1 cm, 2}", "0.01, 2"],
    ["[3, 4,]", "3, 4"],
    ["vector(5, 6)", "5, 6"],
    ["1, 2, 3", null],
  ],
};

const cases = Object.entries(CASES)
  .flatMap(([kind, own]) => own.map(([typed, shown]) => ({ kind, typed, shown })))
  .map((each, index) => ({ ...each, name: `v${index}` }));
const taken = cases.filter(({ shown }) => shown !== null);
const declarations = cases.map(({ kind, name }) => `host ${kind} ${name};`);
const file = written("typed", `unit big_cup2 = 0.4 L;\n${declarations.join("\n")}\nvoid main() {}`);
const run = (...options) => lusine("run", file, "--steps", "0", "--backend", "reference", ...options);

test("the command reads and prints the table's values", async () => {
  const printed = await run(...taken.flatMap(({ name, typed }) => ["--set", `${name}=${typed}`, "--print", name]));
  const values = printed
    .trim()
    .split("\n")
    .map((line) =>
      line
        .match(/^\S+ +(?:\{ (.*) \}|(\S+))/)
        .slice(1)
        .join(""),
    );
  assert.deepEqual(
    values,
    taken.map(({ shown }) => shown),
  );
  for (const { name, typed } of cases.filter(({ shown }) => shown === null)) {
    await assert.rejects(run("--set", `${name}=${typed}`), { code: 2 }, typed);
  }
});

bothWays("the page reads and shows the table's values", file, async (page) => {
  await pause(page);
  for (const { name, typed } of cases) await type(page, name, typed);
  for (const { name, shown } of cases) {
    if (shown === null) await shows(page, `.complaint:text-matches("^${name}:")`, /: ./);
    else await holds(page, name, shown);
    assert.equal(await field(page, name).getAttribute("aria-invalid"), String(shown === null), name);
  }
});
