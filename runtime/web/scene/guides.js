// What is drawn around a scene's layers: rulers, the frame of a solid, and the keyboard's cursor.

import { drawAxes } from "../draw/axes.js";
import { formatNumber, withUnit } from "../values/format.js";
import { inUnit, symbolOf, unitOf } from "../values/units.js";

/** @import { Surface } from "../draw/surface.js" */
/** @import { Camera } from "./camera.js" */
/** @import { Layer } from "../layers/layer.js" */
/** @typedef {{name: string, scalar: Scalar} | null} Ruler */

/** A lattice declares no unit of length, so it takes the last of these in which its longest side is this long. */
const LENGTHS = /** @type {const} */ ([
  ["pm", 1e-12, 0],
  ["nm", 1e-9, 1],
  ["µm", 1e-6, 1],
  ["mm", 1e-3, 1],
  ["m", 1, 0.2],
  ["km", 1e3, 5],
]);

/**
 * What each axis of a chart measures. The band that shows a lattice of one dimension has no second axis.
 * @param {Layer[]} layers
 * @param {boolean} solid
 * @returns {Ruler[]}
 */
export function rulersOf(layers, solid) {
  const plots = layers.map(({ description }) => description).filter(({ kind }) => kind === "plot");
  if (plots.length) {
    const [{ label, quantity, against }] = plots;
    const across = against ?? { name: "row", scalar: { kind: "integer" } };
    return [across, { name: plots.length === 1 ? label : "", scalar: quantity.scalar }];
  }
  const longest = Math.max(0, ...layers.flatMap((layer) => layer.fills().map((span) => span?.high ?? 0)));
  const [name, scale] = LENGTHS.findLast(([, scale, least]) => longest >= scale * least) ?? LENGTHS[0];
  const declared = layers.find(({ positions }) => positions)?.positions?.scalar;
  const isDeclared = declared && (longest === 0 || unitOf(declared).name !== "m");
  /** @type {Scalar} */
  const scalar = isDeclared ? declared : { kind: "float", unit: { name, scale, offset: 0, dimension: { m: 1 } } };
  const order = (!solid && layers.find(({ cells }) => cells)?.cells?.order) || [0, 1, 2];
  const isBand = layers.every(({ cells }) => cells?.dimensions === 1);
  return order.map((axis) => (isBand && axis > 0 ? null : { name: "xyz"[axis], scalar }));
}

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {Ruler[]} rulers
 */
export function drawRulers(surface, camera, rulers) {
  const { box, log } = camera;
  const corners = [
    [box.left, box.top + box.height],
    [box.left + box.width, box.top],
  ].map((pixel) => camera.unproject(pixel));
  const [across, up] = rulers.slice(0, 2).map((ruler, axis) => {
    if (!ruler) return null;
    const { name, scalar } = ruler;
    const unit = unitOf(scalar);
    const [low, high] = corners.map((corner) => inUnit(unit, log[axis] ? 10 ** corner[axis] : corner[axis]));
    const logFrom = log[axis] ? inUnit(unit, 0) : undefined;
    return { low, high, title: withUnit(name, scalar), whole: scalar.kind !== "float", logFrom };
  });
  if (across) drawAxes(surface, box, across, up);
}

/**
 * The edges of a solid scene's bounds, with the length of one along each axis.
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {Ruler[]} rulers
 * @param {Span[]} bounds
 */
export function drawFrame(surface, camera, [ruler], bounds) {
  const unit = unitOf(ruler?.scalar ?? { kind: "integer" });
  const { context } = surface;
  const corner = (/** @type {number} */ bits) =>
    camera.project(bounds.map(({ low, high }, axis) => (bits & (1 << axis) ? high : low)));
  context.strokeStyle = surface.style("--line");
  context.fillStyle = surface.style("--muted");
  context.textAlign = "center";
  for (const [axis, { low, high }] of bounds.entries()) {
    const starts = [0, 1, 2, 3, 4, 5, 6, 7].filter((bits) => !(bits & (1 << axis)));
    const edges = starts.map((bits) => [corner(bits), corner(bits | (1 << axis))]);
    context.beginPath();
    for (const [from, to] of edges) {
      context.moveTo(from[0], from[1]);
      context.lineTo(to[0], to[1]);
    }
    context.stroke();
    const isUp = axis === camera.up;
    const middles = edges.map(([from, to]) => [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]);
    const [x, y] = middles.sort((first, second) => (isUp ? first[0] - second[0] : second[1] - first[1]))[0];
    const text = `${"xyz"[axis]} ${formatNumber((high - low) / unit.scale, 3)} ${symbolOf(unit)}`;
    const aside = context.measureText(text).width / 2 + 6;
    context.fillText(text, isUp ? x - aside : x + Math.sign(x - camera.middle[0]) * aside, isUp ? y : y + 18);
  }
}

/**
 * @param {Surface} surface
 * @param {number[]} pixel
 */
export function drawCursor({ context }, [x, y]) {
  for (const [colour, width] of /** @type {const} */ ([
    ["#fff", 4],
    ["#000", 2],
  ])) {
    context.strokeStyle = colour;
    context.lineWidth = width;
    context.strokeRect(x - 6, y - 6, 12, 12);
  }
}
