// Reads the values that people type, as `--set` does in `compiler/src/host.rs`. What cannot be read throws an error
// that says why.

import { formatScalar } from "./format.js";
import { parseUnit } from "./typed.js";
import { fromUnit, symbolOf } from "./units.js";
import { fromNumber, lengthOf, NONE, toNumber } from "./words.js";

/** @import { Session } from "../session.js" */

const NUMBER = /^([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:e[+-]?\d+)?)\s*(.*)$/is;
const SPECIAL = /^([+-]?)(nan|inf|infinity)(?:\s+(.*))?$/is;

/**
 * @param {Place} place
 * @param {string} text
 * @param {Session} session
 * @returns {Word[]}
 */
export function parseValue(place, text, session) {
  if (place.shape.length === 0) return parseScalar(place.scalar, text, session);
  const parts = elementsOf(text);
  if (parts.length !== lengthOf(place)) throw new Error(`expected ${lengthOf(place)} values, with commas between`);
  return parts.flatMap((part) => parseScalar(place.scalar, part, session));
}

/**
 * The scalars of a list, in any brackets or none. Semicolons may part a matrix's rows.
 * @param {string} text
 * @returns {string[]}
 */
function elementsOf(text) {
  const items = [""];
  let depth = 0;
  for (const [piece] of text.matchAll(/"(?:[^"\\]|\\.)*"|./gs)) {
    depth += Number(/^[{[(]$/.test(piece)) - Number(/^[}\])]$/.test(piece));
    if (depth === 0 && /^[,;]$/.test(piece)) items.push("");
    else items[items.length - 1] += piece;
  }
  if (!items.at(-1)?.trim()) items.pop();
  return items.flatMap((item) => {
    const inside = item.trim().match(/^(?:\{(.*)\}|\[(.*)\]|(?:vector)?\((.*)\))$/s);
    return inside ? elementsOf(inside[1] ?? inside[2] ?? inside[3]) : [item];
  });
}

/**
 * @param {Scalar} scalar
 * @param {string} typed
 * @param {Session} session
 * @returns {Word[]}
 */
function parseScalar(scalar, typed, session) {
  const text = typed.trim();
  switch (scalar.kind) {
    case "text":
      return [typed];
    case "float":
    case "double":
      return parseMeasure(scalar, text.replaceAll("−", "-"), session.description.vocabulary);
    case "integer":
      return [parseInteger(text.replaceAll("−", "-").replaceAll("_", ""))];
    case "bool":
      return [member(["false", "true"], text)];
    case "enum":
      return [member(scalar.members, unquoted(text).replace(/.*\./, ""))];
    case "relation":
      return [parseRelation(scalar.table, text, session)];
  }
}

/** @param {string} text */
function parseInteger(text) {
  const [, sign, bits] = text.match(/^(-?)(0x0*[\da-fA-F]{1,8})$/) ?? [];
  if (bits) return (sign ? -Number(bits) : Number(bits)) >>> 0;
  if (!/^[+-]?\d+$/.test(text)) throw new Error("expected a whole number");
  if (Number(text) < -(2 ** 31) || Number(text) >= 2 ** 31) throw new Error("too large for an integer");
  return Number(text) >>> 0;
}

/**
 * @param {string[]} members
 * @param {string} text
 */
function member(members, text) {
  if (!members.includes(text)) throw new Error(`expected one of ${members.join(", ")}`);
  return members.indexOf(text);
}

/**
 * A bare number is in the declared unit.
 * @param {Measure} scalar
 * @param {string} text
 * @param {Vocabulary} vocabulary
 */
function parseMeasure(scalar, text, vocabulary) {
  const [, sign, special, after] = text.match(SPECIAL) ?? [];
  const [, digits, symbol = after] = text.match(NUMBER) ?? [];
  if (!special && !digits) throw new Error("expected a number, with or without a unit");
  const unit = symbol ? parseUnit(symbol, scalar.unit, vocabulary) : scalar.unit;
  if (!unit) throw new Error(`${symbol} does not convert to ${symbolOf(scalar.unit) || "a plain number"}`);
  if (special) return fromNumber(scalar, /nan/i.test(special) ? Number.NaN : Number(`${sign}Infinity`));
  const words = fromNumber(scalar, fromUnit(unit, Number(digits.replaceAll("_", ""))));
  if (!Number.isFinite(toNumber(scalar, words))) throw new Error(`too large for a ${scalar.kind}`);
  return words;
}

/**
 * A row is named by its key, or by its position: plainly if the table has no key, and otherwise after `#`.
 * @param {number} table
 * @param {string} text
 * @param {Session} session
 */
function parseRelation(table, text, { names }) {
  const { key, name } = names.tables[table];
  const keyed =
    key && names.keys.get(table)?.findIndex((word) => formatScalar(key.scalar, [word], names) === unquoted(text));
  if (typeof keyed === "number" && keyed >= 0) return keyed;
  if (text === "none" || text === "null") return NONE;
  const position = Number(text.match(key ? /^#(\d+)$/ : /^#?(\d+)$/)?.[1]);
  if (position < names.rows[table]) return position;
  throw new Error(`${name} has no row “${text}”`);
}

/** @param {string} text */
function unquoted(text) {
  return text.replace(/^"(.*)"$/s, "$1");
}
