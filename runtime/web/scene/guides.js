// What is drawn around a scene's layers: rulers, the frame of a solid, and the keyboard's cursor.

import { drawAxes } from "../draw/axes.js";
import { formatNumber, withUnit } from "../values/format.js";
import { inUnit, symbolOf, unitOf } from "../values/units.js";

/** @import { Surface } from "../draw/surface.js" */
/** @import { Camera } from "./camera.js" */

/**
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {Scalar} length The type of a coordinate.
 * @param {boolean} isBand Whether the scene has only one dimension.
 */
export function drawRulers(surface, camera, length, isBand) {
  const { box } = camera;
  const corners = [
    [box.left, box.top + box.height],
    [box.left + box.width, box.top],
  ].map((pixel) => camera.unproject(pixel));
  const [across, up] = ["x", "y"].map((name, axis) => {
    const [low, high] = corners.map((corner) => inUnit(unitOf(length), corner[axis]));
    return { low, high, title: withUnit(name, length) };
  });
  drawAxes(surface, box, across, isBand ? null : up);
}

/**
 * The edges of a solid scene's bounds, with the length of one along each axis.
 * @param {Surface} surface
 * @param {Camera} camera
 * @param {Scalar} length The type of a coordinate.
 * @param {Span[]} bounds
 */
export function drawFrame(surface, camera, length, bounds) {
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
    const middles = edges.map(([from, to]) => [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2]);
    const [x, y] = middles.sort((first, second) => (axis === 1 ? first[0] - second[0] : second[1] - first[1]))[0];
    const text = `${"xyz"[axis]} ${formatNumber((high - low) / unitOf(length).scale, 3)} ${symbolOf(unitOf(length))}`;
    context.fillText(text, axis === 1 ? x - context.measureText(text).width / 2 - 6 : x, axis === 1 ? y : y + 22);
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
