// Puts what can be seen through in order of depth.

/** A counting sort into this many levels is close enough for blending. */
export const LEVELS = 4096;

/**
 * The items from the farthest to the nearest, and the position among them at which each level of `span` starts.
 * @param {Float32Array} nearness An item that has none is left out.
 * @param {Span} span
 */
export function farthestFirst(nearness, { low, high }) {
  const rate = (LEVELS - 1) / (high - low || 1);
  const levels = new Uint16Array(nearness.length);
  const starts = new Uint32Array(LEVELS + 2);
  for (let at = 0; at < levels.length; at++) {
    levels[at] = Number.isFinite(nearness[at]) ? (nearness[at] - low) * rate : LEVELS;
    starts[levels[at] + 1]++;
  }
  for (let level = 1; level <= LEVELS; level++) starts[level] += starts[level - 1];
  const [order, next] = [new Uint32Array(levels.length), starts.slice()];
  for (let at = 0; at < levels.length; at++) order[next[levels[at]]++] = at;
  return { order, starts };
}

/**
 * One coordinate, as a row of the camera's matrix gives it, of each point.
 * @param {number[]} row
 * @param {ArrayLike<number>[]} planes
 */
export function along([a, b, c, d], [x, y, z]) {
  const result = new Float32Array(x.length);
  for (let at = 0; at < result.length; at++) result[at] = a * x[at] + b * y[at] + c * z[at] + d;
  return result;
}
