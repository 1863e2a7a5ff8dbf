// Shows numbers in their declared units, and reads the units that people type.

/** @type {Unit} */
const PLAIN = { name: "", scale: 1, offset: 0, dimension: {} };
const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";
const LEVEL = "0123456789-";
const SIGNS = new Map([
  ["degC", "°C"],
  ["degF", "°F"],
  ["deg", "°"],
  ["percent", "%"],
]);

/** @param {Scalar} scalar */
export function unitOf(scalar) {
  return scalar.kind === "float" ? scalar.unit : PLAIN;
}

/**
 * @param {Unit} unit
 * @param {number} number In coherent SI.
 */
export function inUnit(unit, number) {
  return (number - unit.offset) / unit.scale;
}

/**
 * @param {Unit} unit
 * @param {number} number In `unit`.
 */
export function fromUnit(unit, number) {
  return number * unit.scale + unit.offset;
}

/**
 * The unit as print would set it: `kg/m3` is kg/m³.
 * @param {Unit} unit
 */
export function symbolOf(unit) {
  const raise = (/** @type {string} */ power) => power.replace(/[\d-]/g, (digit) => RAISED[LEVEL.indexOf(digit)]);
  return unit.name
    .replace(/(?<=\p{L})\d+|\^-?\d+/gu, (power) => raise(power.replace("^", "")))
    .replace(/\p{L}+/gu, (name) => SIGNS.get(name) ?? name)
    .replaceAll("*", "·");
}

/**
 * Reads a unit as a program writes it, as `symbolOf` does, or with spaces for products: `kg m-3`.
 * @param {string} text
 * @param {Description} description
 * @returns {Unit}
 */
export function parseUnit(text, description) {
  const plain = text
    .replace(/[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+/g, (power) => `^${power.replace(/./g, (digit) => LEVEL[RAISED.indexOf(digit)])}`)
    .replaceAll("°", "deg")
    .replace(/deg(?:rees?)?\s*([CFK])\b/g, "deg$1")
    .replaceAll("%", "percent")
    .replaceAll("·", "*");
  const tokens = plain.match(/[\p{L}_]+|\^?-?\d+|\^\(-?\d+\/\d+\)|\S/gu) ?? [];
  const malformed = () => new Error(`“${text}” is not a unit`);

  /** @returns {Unit} */
  function product() {
    let unit = factor();
    while (/^[*/\p{L}]/u.test(tokens[0] ?? "")) {
      const sign = tokens[0] === "/" ? -1 : 1;
      if (tokens[0] === "*" || tokens[0] === "/") tokens.shift();
      unit = multiply(unit, factor(), sign);
    }
    return unit;
  }

  function factor() {
    const token = tokens.shift() ?? "";
    if (!/^([\p{L}_]|\(|1$)/u.test(token)) throw malformed();
    const unit = token === "(" ? product() : token === "1" ? PLAIN : named(token, description);
    if (token === "(" && tokens.shift() !== ")") throw malformed();
    const power = tokens[0]?.match(/(-?\d+)(?:\/(\d+))?/);
    if (!power) return unit;
    tokens.shift();
    return multiply(PLAIN, unit, Number(power[1]) / Number(power[2] ?? 1));
  }

  const unit = product();
  if (tokens.length) throw malformed();
  return unit;
}

/**
 * @param {Unit} first
 * @param {Unit} second
 */
export function sameDimension(first, second) {
  const bases = Object.keys({ ...first.dimension, ...second.dimension });
  return bases.every((base) => Math.abs((first.dimension[base] ?? 0) - (second.dimension[base] ?? 0)) < 1e-9);
}

/**
 * A whole name wins over a prefixed reading.
 * @param {string} name
 * @param {Description} description
 */
function named(name, { units, prefixes }) {
  const whole = units.find(({ unit }) => unit.name === name);
  if (whole) return whole.unit;
  for (const [prefix, scale] of prefixes) {
    const found = units.find(({ unit, prefixed }) => prefixed && prefix + unit.name === name);
    if (found) return { ...found.unit, scale: found.unit.scale * scale };
  }
  throw new Error(`there is no unit “${name}”`);
}

/**
 * @param {Unit} first
 * @param {Unit} second
 * @param {number} power Of `second`.
 * @returns {Unit}
 */
function multiply(first, second, power) {
  if (first.offset || second.offset) throw new Error("°C and °F cannot be part of a compound unit");
  const dimension = { ...first.dimension };
  for (const [base, own] of Object.entries(second.dimension)) dimension[base] = (dimension[base] ?? 0) + own * power;
  return { name: "", scale: first.scale * second.scale ** power, offset: 0, dimension };
}
