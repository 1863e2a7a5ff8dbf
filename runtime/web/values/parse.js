// Reads the values that people type. What cannot be read throws an error that says why.

import { formatWord } from "./format.js";
import { fromUnit, parseUnit, sameDimension, symbolOf } from "./units.js";
import { fromFloat, NONE, toFloat, widthOf } from "./words.js";

/** @import { Session } from "../session.js" */

const NUMBER = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(.*)$/is;
const SPECIAL = new Map([
  ["nan", Number.NaN],
  ["inf", Infinity],
  ["-inf", -Infinity],
  ["infinity", Infinity],
  ["-infinity", -Infinity],
]);

/**
 * @param {Place} place
 * @param {string} text
 * @param {Session} session
 * @returns {Word[]}
 */
export function parseValue(place, text, session) {
  if (place.shape.length === 0) return [parseScalar(place.scalar, text, session)];
  const parts = text.replace(/[{}[\]]/g, "").split(/[,;]/);
  if (parts.length !== widthOf(place)) throw new Error(`expected ${widthOf(place)} numbers, with commas between`);
  return parts.map((part) => parseScalar(place.scalar, part, session));
}

/**
 * @param {Scalar} scalar
 * @param {string} typed
 * @param {Session} session
 * @returns {Word}
 */
function parseScalar(scalar, typed, session) {
  const text = typed.trim();
  switch (scalar.kind) {
    case "text":
      return typed;
    case "float":
      return parseMeasure(scalar.unit, text, session.description);
    case "integer":
      if (!/^[+-]?\d+$/.test(text)) throw new Error("expected a whole number");
      if (Number(text) < -(2 ** 31) || Number(text) >= 2 ** 31) throw new Error("too large for an integer");
      return Number(text) >>> 0;
    case "bool":
      return member(["false", "true"], text);
    case "enum":
      return member(scalar.members, text);
    case "relation":
      return parseRelation(scalar.table, text, session);
  }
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
 * @param {Unit} declared
 * @param {string} text
 * @param {Description} description
 */
function parseMeasure(declared, text, description) {
  const special = SPECIAL.get(text);
  if (special !== undefined) return fromFloat(special);
  const [, digits, symbol] = text.replaceAll("−", "-").match(NUMBER) ?? [];
  if (!digits) throw new Error("expected a number, with or without a unit");
  const unit = symbol ? parseUnit(symbol, description) : declared;
  if (!sameDimension(unit, declared)) {
    throw new Error(`${symbol} does not convert to ${symbolOf(declared) || "a plain number"}`);
  }
  const number = fromUnit(unit, Number(digits));
  const word = fromFloat(number);
  if (!Number.isFinite(toFloat(word))) throw new Error("too large for a float");
  if (word === 0 && number !== 0) throw new Error("too small for a float");
  return word;
}

/**
 * A row is named by its key, or by its position: plainly if the table has no key, and otherwise after `#`.
 * @param {number} table
 * @param {string} text
 * @param {Session} session
 */
function parseRelation(table, text, { names }) {
  const { key, name } = names.tables[table];
  const keyed = key && names.keys.get(table)?.findIndex((word) => formatWord(key.scalar, word, names, true) === text);
  if (typeof keyed === "number" && keyed >= 0) return keyed;
  if (text === "none") return NONE;
  const position = Number(text.match(key ? /^#(\d+)$/ : /^#?(\d+)$/)?.[1]);
  if (position < names.rows[table]) return position;
  throw new Error(`${name} has no row “${text}”`);
}
