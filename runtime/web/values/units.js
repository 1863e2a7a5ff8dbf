// Shows numbers in their declared units.

/** @type {Unit} */
export const PLAIN = { name: "", scale: 1, offset: 0, dimension: {} };
export const RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻";
export const LEVEL = "0123456789-";
const SIGNS = new Map([
  ["degC", "°C"],
  ["degF", "°F"],
  ["deg", "°"],
  ["percent", "%"],
]);

/** @param {Scalar} scalar */
export function unitOf(scalar) {
  return "unit" in scalar ? scalar.unit : PLAIN;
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
