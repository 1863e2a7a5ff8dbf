// The 32-bit words in which values travel.

export const NONE = 0xffffffff;
/** The one `nan`, which a read also gives for a row that is not there. */
export const NAN = 0x7fc00000;
const LEAST_NORMAL = 2 ** -126;
const DOUBLE_NAN = [0, 0x7ff80000];
const LEAST_NORMAL_DOUBLE = 2 ** -1022;

const scratch = new DataView(new ArrayBuffer(8));

/** @param {number} word */
export function toFloat(word) {
  scratch.setUint32(0, word);
  return scratch.getFloat32(0);
}

/**
 * Rounds to a float of the language, which has no subnormals, one zero and one `nan`.
 * @param {number} number
 */
export function fromFloat(number) {
  if (Number.isNaN(number)) return NAN;
  scratch.setFloat32(0, Math.abs(Math.fround(number)) < LEAST_NORMAL ? 0 : number);
  return scratch.getUint32(0);
}

/**
 * The number that one scalar's words hold, from `at` on. A double has two, the low one first.
 * @param {Pick<Scalar, "kind">} scalar
 * @param {ArrayLike<number>} words
 */
export function toNumber({ kind }, words, at = 0) {
  if (kind !== "double") return kind === "float" ? toFloat(words[at]) : words[at] | 0;
  scratch.setUint32(0, words[at + 1]);
  scratch.setUint32(4, words[at]);
  return scratch.getFloat64(0);
}

/**
 * @param {Pick<Scalar, "kind">} scalar
 * @param {number} number
 */
export function fromNumber({ kind }, number) {
  if (kind !== "double") return [kind === "float" ? fromFloat(number) : number >>> 0];
  if (Number.isNaN(number)) return [...DOUBLE_NAN];
  scratch.setFloat64(0, Math.abs(number) < LEAST_NORMAL_DOUBLE ? 0 : number);
  return [scratch.getUint32(4), scratch.getUint32(0)];
}

/**
 * Views words as the numbers they hold; floats are in coherent SI.
 * @param {Scalar} scalar
 * @param {Uint32Array} words
 */
export function numbers(scalar, words) {
  const View = scalar.kind === "float" ? Float32Array : Int32Array;
  return new View(/** @type {ArrayBuffer} */ (words.buffer), words.byteOffset, words.length);
}

/**
 * The number of scalars in a place.
 * @param {Pick<Place, "shape">} place
 */
export function lengthOf({ shape }) {
  return shape.reduce((length, side) => length * side, 1);
}

/**
 * The number of words in a place.
 * @param {Pick<Place, "shape" | "scalar">} place
 */
export function widthOf(place) {
  return lengthOf(place) * (place.scalar.kind === "double" ? 2 : 1);
}

/**
 * The words of a constant or a global.
 * @param {Place} place
 * @param {Frame} frame
 */
export function wordsOf(place, frame) {
  if (place.words) return Uint32Array.from(place.words);
  return frame.globals.subarray(place.offset, place.offset + widthOf(place));
}

/**
 * The number that a constant or a global holds, if the option was given.
 * @param {Place | null | undefined} place
 * @param {Frame} frame
 */
export function setting(place, frame) {
  return place ? toNumber(place.scalar, wordsOf(place, frame)) : null;
}

/**
 * A column for each word of a place in a table, and none for any other place.
 * @param {Place | null} place
 * @returns {Column[]}
 */
export function columnsOf(place) {
  if (!place || place.table === null) return [];
  const { table, through, offset } = place;
  return Array.from({ length: widthOf(place) }, (_, word) => ({ table, through, offset: offset + word }));
}
