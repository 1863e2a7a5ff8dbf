// Units as people type them, where the dimension that is wanted decides what is meant. It follows
// `compiler/src/units/typed.rs`, and `tests/browser/values.test.js` tests both on one table of cases.

import { LEVEL, PLAIN, RAISED } from "./units.js";

/** @typedef {{word: string, own: number, outer: number}} Term A word, to its own power and that around it. */

const LONGEST = 80;
const MOST_READINGS = 4096;
/** Each reads all that those before it do, and then `C` as `degC`, and then `mK` as `m*K`. */
const LOOSENESS = { plain: 0, doubled: 1, joined: 2 };
/** @type {[RegExp, string][]} */
const SIGNS = [
  [/℃/g, "°C"],
  [/℉/g, "°F"],
  [/[°º˚]/g, " deg "],
  [/\bdeg(?:s|rees?)?\s+(?:c|celsius|centigrade)\b|\boc\b/gi, "degC"],
  [/\bdeg(?:s|rees?)?\s+(?:f|fahrenheit)\b/gi, "degF"],
  [/\bdeg(?:s|rees?)?\s+(?:k|kelvin)\b|\bdegk\b/gi, "K"],
  [/\b(deg(?:s|rees?)?)\s+(?:n|north|e|east)\b/gi, "$1"],
  [/%/g, "percent"],
  [/[\u03a9\u2126]/g, "ohm"],
  [/\*\*/g, "^"],
  [/−/g, "-"],
  [/[${}]|\.(?=[\s/)]|$)/g, ""],
  [/[·⋅×]|(?<=[\p{L}\d)])[.-](?=[\p{L}(])/gu, "*"],
  [/\bper\b/gi, "/"],
  [/^\s*(?=\/)|^-$|#/g, "1"],
];

/**
 * Reads a unit that is to measure the same as `declared`, or gives `null` if it measures something else.
 * @param {string} text
 * @param {Unit} declared
 * @param {Vocabulary} vocabulary
 */
export function parseUnit(text, declared, vocabulary) {
  const groupings = [false, true].map((greedy) => termsOf(text, greedy, vocabulary));
  for (const looseness of Object.values(LOOSENESS)) {
    for (const terms of groupings) {
      const [first, ...others] = readings(terms, looseness, vocabulary).filter((unit) => sameDimension(unit, declared));
      const differs = (/** @type {Unit} */ { scale, offset }) =>
        Math.abs(scale / first.scale - 1) > 1e-9 || offset !== first.offset;
      if (others.some(differs)) throw new Error(`“${text}” is ambiguous`);
      if (first) return first;
    }
  }
  const unknown = groupings[0].find(({ word }) => meanings(word, LOOSENESS.plain, vocabulary).length === 0);
  if (unknown) throw new Error(`there is no unit “${unknown.word}”`);
  return null;
}

/**
 * @param {string} text
 * @param {boolean} greedy Whether all that follows a `/` divides.
 * @param {Vocabulary} vocabulary
 */
function termsOf(text, greedy, vocabulary) {
  const malformed = () => new Error(`“${text}” is not a unit`);
  if (text.length > LONGEST) throw malformed();
  const tokens = tokensOf(text, vocabulary);

  /** @returns {Term[]} */
  function product() {
    const terms = factor();
    for (let divides = false; /^[*/(\p{L}]/u.test(tokens[0] ?? ""); ) {
      divides = tokens[0] === "/" || (divides && greedy);
      if (tokens[0] === "*" || tokens[0] === "/") tokens.shift();
      terms.push(...factor().map((term) => ({ ...term, outer: divides ? -term.outer : term.outer })));
    }
    return terms;
  }

  /** @returns {Term[]} */
  function factor() {
    const token = tokens.shift() ?? "";
    if (token === "1") return [];
    if (/^[\p{L}_]/u.test(token)) return [{ word: token, own: power(), outer: 1 }];
    const inside = token === "(" && product();
    if (!inside || tokens.shift() !== ")") throw malformed();
    const around = power();
    return inside.map((term) => ({ ...term, outer: term.outer * around }));
  }

  function power() {
    const [, above, below = 1] = tokens[0]?.match(/^\^?\(?([+-]?\d+)(?:\/(\d+))?\)?$/) ?? [];
    if (!above) return 1;
    tokens.shift();
    return Number(above) / Number(below);
  }

  const terms = product();
  if (tokens.length) throw malformed();
  return terms;
}

/**
 * A name's digits are its power, and its underscores spaces, unless the program has declared it so.
 * @param {string} text
 * @param {Vocabulary} vocabulary
 */
function tokensOf(text, vocabulary) {
  const lower = (/** @type {string} */ power) => `^${power.replace(/./g, (digit) => LEVEL[RAISED.indexOf(digit)])}`;
  const tidy = (/** @type {string} */ name) => (named(name, vocabulary) ? name : name.replaceAll("_", " "));
  const spaced = text.replace(new RegExp(`[${RAISED}]+`, "g"), lower).replace(/[\p{L}\d_]+/gu, tidy);
  const plain = SIGNS.reduce((text, [sign, word]) => text.replace(sign, word), spaced);
  const tokens = plain.match(/[\p{L}_][\p{L}\d_]*|\^\(-?\d+(?:\/\d+)?\)|\^?[+-]?\d+|\S/gu) ?? [];
  const isName = (/** @type {string} */ token) => /^[\p{L}_]/u.test(token) && !named(token, vocabulary);
  return tokens.flatMap((token) => (isName(token) ? token.split(/(\d+)/).filter(Boolean) : [token]));
}

/**
 * @param {Term[]} terms
 * @param {number} looseness
 * @param {Vocabulary} vocabulary
 */
function readings(terms, looseness, vocabulary) {
  // In a compound, a degree Celsius is a difference.
  const isAlone = terms.length === 1 && terms[0].own === 1 && terms[0].outer === 1;
  let products = [PLAIN];
  for (const { word, own, outer } of terms) {
    const whole = meanings(word, looseness, vocabulary).map((unit) => [PLAIN, unit]);
    const pairs = looseness === LOOSENESS.joined ? [...whole, ...halves(word, vocabulary)] : whole;
    const extend = (/** @type {Unit} */ product) =>
      pairs.map(([before, last]) => ({
        ...times(times(product, before, outer), last, own * outer),
        offset: isAlone && before === PLAIN ? last.offset : 0,
      }));
    products = products.flatMap(extend).slice(0, MOST_READINGS);
  }
  return products.filter(({ scale }) => scale > 0 && Number.isFinite(scale));
}

/**
 * @param {string} word
 * @param {number} looseness
 * @param {Vocabulary} vocabulary
 */
function meanings(word, looseness, vocabulary) {
  const degrees = looseness >= LOOSENESS.doubled && /^[CF]$/.test(word) ? named(`deg${word}`, vocabulary) : undefined;
  return [named(word, vocabulary) ?? spelt(word, vocabulary), degrees].filter((unit) => unit !== undefined);
}

/**
 * Each way to cut a word into two units that have dimensions.
 * @param {string} word
 * @param {Vocabulary} vocabulary
 */
function halves(word, vocabulary) {
  const side = (/** @type {string} */ part) =>
    meanings(part, LOOSENESS.doubled, vocabulary).filter(
      (unit) => Object.keys(unit.dimension).length > 0 && named(unit.name, vocabulary),
    );
  const cut = (/** @type {string} */ _, /** @type {number} */ at) =>
    side(word.slice(0, at)).flatMap((first) => side(word.slice(at)).map((last) => [first, last]));
  const all = word.split("").flatMap(cut);
  const asWritten = all.filter(([first, last]) => first.name + last.name === word);
  return asWritten.length ? asWritten : all;
}

/**
 * @param {string} name
 * @param {Vocabulary} vocabulary
 */
function named(name, { names }) {
  return names.find((unit) => unit.name === name);
}

/**
 * The unit of a word that a program may not use: `hours`, `kilometres`, `ml`.
 * @param {string} word
 * @param {Vocabulary} vocabulary
 */
function spelt(word, { words, prefixes, afterSymbols }) {
  const whole = (/** @type {string} */ text) => {
    const lower = text.toLowerCase();
    return words.find(({ name }) => name === text || (name.length >= 3 && [name, `${name}s`].includes(lower)));
  };
  const isCapitals = /^\p{Lu}.*M$/u.test(word);
  const prefixed = prefixes.flatMap(([name, symbol, decade]) => {
    const afterName = name && word.toLowerCase().startsWith(name) && word.slice(name.length).toLowerCase();
    const rest = afterName || afterSymbols.find((rest) => !isCapitals && symbol + rest === word);
    const unit = rest && whole(rest);
    const scale = unit && (decade < 0 ? unit.scale / 10 ** -decade : unit.scale * 10 ** decade);
    return unit && scale && !unit.offset ? [{ ...unit, name: word, scale }] : [];
  });
  return whole(word) ?? prefixed.at(0);
}

/**
 * `first * second^power`, by exact operations where the power is whole.
 * @param {Unit} first
 * @param {Unit} second
 * @param {number} power
 * @returns {Unit}
 */
function times(first, second, power) {
  const dimension = { ...first.dimension };
  for (const [base, own] of Object.entries(second.dimension)) dimension[base] = (dimension[base] ?? 0) + own * power;
  const size = Math.abs(power);
  const isWhole = Number.isInteger(size) && size < LONGEST;
  const factors = isWhole ? Array(size).fill(second.scale) : [second.scale ** size];
  const raised = factors.reduce((product, factor) => product * factor, 1);
  return { name: "", scale: power < 0 ? first.scale / raised : first.scale * raised, offset: 0, dimension };
}

/**
 * @param {Unit} first
 * @param {Unit} second
 */
function sameDimension(first, second) {
  const bases = Object.keys({ ...first.dimension, ...second.dimension });
  return bases.every((base) => Math.abs((first.dimension[base] ?? 0) - (second.dimension[base] ?? 0)) < 1e-9);
}
