// Values as text.

import { fromUnit, inUnit, symbolOf, unitOf } from "./units.js";
import { fromFloat, NONE, toFloat } from "./words.js";

/** @import { Names } from "./names.js" */

/** A binary32 has about seven digits, and the last is mostly rounding. */
const DIGITS = 6;
/** A value that would be longer than this, with its zeros or its exponent, gives up some. */
const LONGEST = 8;
const FEWER_DIGITS = 4;

/** @param {number} number */
export function formatNumber(number, digits = DIGITS) {
  if (Number.isNaN(number)) return "nan";
  if (!Number.isFinite(number)) return number > 0 ? "inf" : "-inf";
  const rounded = Number(number.toPrecision(digits));
  const size = Math.abs(rounded);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/**
 * A number in coherent SI, followed by its unit.
 * @param {Scalar} scalar
 * @param {number} number
 */
export function formatMeasure(scalar, number) {
  if (scalar.kind === "bool") return String(number !== 0);
  if (scalar.kind === "enum") return scalar.members[number] ?? "";
  if (scalar.kind !== "float") return String(number);
  return `${formatNumber(inUnit(scalar.unit, number))} ${symbolOf(scalar.unit)}`.trim();
}

/**
 * A label with the unit of its numbers.
 * @param {string} label
 * @param {Scalar} scalar
 */
export function withUnit(label, scalar) {
  const symbol = symbolOf(unitOf(scalar));
  return symbol && label ? `${label} (${symbol})` : label || symbol;
}

/**
 * A value without its unit. With `exact`, a float has the fewest digits that read back to the same word.
 * @param {Place} place
 * @param {ArrayLike<number>} words
 * @param {Names} names
 */
export function formatValue({ scalar, shape }, words, names, exact = false) {
  const parts = Array.from(words, (word) => formatWord(scalar, word, names, exact));
  const columns = shape.at(-1) ?? 1;
  return parts.map((part, index) => (index === 0 ? "" : index % columns ? ", " : "; ") + part).join("");
}

/**
 * @param {Scalar} scalar
 * @param {number} word
 * @param {Names} names
 * @param {boolean} exact
 * @returns {string}
 */
export function formatWord(scalar, word, names, exact) {
  switch (scalar.kind) {
    case "float": {
      const number = inUnit(scalar.unit, toFloat(word));
      if (!exact) return formatNumber(number, formatNumber(number).length > LONGEST ? FEWER_DIGITS : DIGITS);
      const readsBack = (/** @type {number} */ digits) =>
        fromFloat(fromUnit(scalar.unit, Number(number.toPrecision(digits)))) === word;
      return formatNumber(number, [1, 2, 3, 4, 5, 6, 7, 8, 9].find(readsBack) ?? 17);
    }
    case "text":
      return names.texts[word] ?? "";
    case "relation": {
      if (word === NONE) return "none";
      const key = names.tables[scalar.table].key;
      const keyWord = names.keys.get(scalar.table)?.[word];
      if (!key) return String(word);
      return keyWord === undefined ? `#${word}` : formatWord(key.scalar, keyWord, names, exact);
    }
    default:
      return formatMeasure(scalar, word | 0);
  }
}
