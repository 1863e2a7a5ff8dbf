// Values as text. State has the digits that the command prints, and only ticks and rates are rounded.

import { fromUnit, inUnit, symbolOf, unitOf } from "./units.js";
import { fromNumber, NONE, toNumber, widthOf } from "./words.js";

/** @import { Names } from "./names.js" */

const MOST_DIGITS = 17;

/**
 * A number that is no state of the program, rounded.
 * @param {number} number
 */
export function formatNumber(number, digits = 6) {
  return spell(Number(number.toPrecision(digits)), 1e-4, 1e7).replace("+", "");
}

/**
 * All the digits of a number, with an exponent unless its size is from `least` up to `most`.
 * @param {number} number
 */
function spell(number, least = 1e-5, most = 1e16) {
  if (Number.isNaN(number)) return "nan";
  if (!Number.isFinite(number)) return number > 0 ? "inf" : "-inf";
  const size = Math.abs(number);
  return size >= most || (size > 0 && size < least) ? number.toExponential() : String(number);
}

/**
 * A number in coherent SI as one in the declared unit, with the fewest digits that are stored as the same value. It
 * follows `shortest` in `runtime/src/json.rs`.
 * @param {Scalar} scalar
 * @param {number} number
 */
export function declared(scalar, number) {
  if (!("unit" in scalar) || !Number.isFinite(number)) return number;
  const { unit } = scalar;
  const store = (/** @type {number} */ number) => toNumber(scalar, fromNumber(scalar, number));
  const stored = store(number);
  const exact = inUnit(unit, stored);
  const isSi = unit.scale === 1 && unit.offset === 0;
  if (isSi && scalar.kind === "double") return exact;
  const readsBack = (/** @type {number} */ candidate) => store(fromUnit(unit, candidate)) === stored;
  if (readsBack(0)) return 0;
  for (let digits = 1; digits <= MOST_DIGITS; digits++) {
    // A power of two has twice the room above it, so in SI the next number may do where the nearest does not.
    const found = (isSi ? [0, 1] : [isOddTie(exact, digits) ? -1 : 0])
      .map((by) => rounded(exact, digits, by))
      .find(readsBack);
    if (found !== undefined) return found;
  }
  return exact;
}

/**
 * A number rounded to so many digits, with ties away from zero, and its last digit then raised `by` so much.
 * @param {number} number
 * @param {number} digits
 * @param {number} by
 */
function rounded(number, digits, by) {
  const [mantissa, exponent] = number.toExponential(digits - 1).split("e");
  return Number(
    `${BigInt(mantissa.replace(".", "")) + BigInt(by * Math.sign(number))}e${Number(exponent) - digits + 1}`,
  );
}

/**
 * Whether rounding a tie away from zero would give an odd digit, where the command gives the even one.
 * @param {number} number
 * @param {number} digits
 */
function isOddTie(number, digits) {
  return /^[02468]50*e/.test(
    number
      .toExponential(100)
      .replace(/^-|\./g, "")
      .slice(digits - 1),
  );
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
  return `${spell(declared(scalar, number))} ${symbolOf(unitOf(scalar))}`.trim();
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
 * A value without its unit.
 * @param {Place} place
 * @param {ArrayLike<number>} words
 * @param {Names} names
 */
export function formatValue({ scalar, shape }, words, names) {
  const [all, width, columns] = [Array.from(words), widthOf({ scalar, shape: [] }), shape.at(-1) ?? 1];
  const part = (/** @type {unknown} */ _, /** @type {number} */ index) =>
    (index === 0 ? "" : index % columns ? ", " : "; ") +
    formatScalar(scalar, all.slice(index * width, (index + 1) * width), names);
  return Array.from({ length: all.length / width }, part).join("");
}

/**
 * @param {Scalar} scalar
 * @param {number[]} words
 * @param {Names} names
 * @returns {string}
 */
export function formatScalar(scalar, words, names) {
  const [word] = words;
  switch (scalar.kind) {
    case "float":
    case "double":
      return spell(declared(scalar, toNumber(scalar, words)));
    case "text":
      return names.texts[word] ?? "";
    case "relation": {
      if (word === NONE) return "none";
      const key = names.tables[scalar.table].key;
      const keyWord = names.keys.get(scalar.table)?.[word];
      if (!key) return String(word);
      return keyWord === undefined ? `#${word}` : formatScalar(key.scalar, [keyWord], names);
    }
    default:
      return formatMeasure(scalar, word | 0);
  }
}
