// Axes with round ticks and titles.

import { formatNumber } from "../values/format.js";
import { logTicks, ticks } from "./range.js";

/** @import { Surface } from "./surface.js" */
/** With `logFrom`, an axis is logarithmic in the distance from that number, which is zero in coherent SI. */
/** @typedef {Span & {title: string, whole?: boolean, logFrom?: number}} Axis */

const MARGIN = { top: 24, right: 14, bottom: 38 };

/**
 * Draws axes that fill the surface, and gives the box inside them with the pixel at which a number lies on each.
 * @param {Surface} surface
 * @param {Axis} across
 * @param {Axis} up
 */
export function drawChartAxes(surface, across, up) {
  const height = surface.height - MARGIN.top - MARGIN.bottom;
  const widths = upTicks(up, height).map((tick) => surface.context.measureText(label(tick)).width);
  const left = 8 * Math.ceil(Math.max(24, ...widths) / 8) + 8;
  const box = { left, top: MARGIN.top, width: surface.width - left - MARGIN.right, height };
  return { box, ...drawAxes(surface, box, across, up) };
}

/**
 * @param {Surface} surface
 * @param {Box} box
 * @param {Axis} across
 * @param {Axis | null} up
 */
export function drawAxes(surface, box, across, up) {
  const { context } = surface;
  const bottom = box.top + box.height;
  const x = (/** @type {number} */ number) => box.left + share(across, number) * box.width;
  const y = (/** @type {number} */ number) => bottom - (up ? share(up, number) : 0) * box.height;
  const [grid, ink] = [surface.style("--grid"), surface.style("--muted")];

  context.textAlign = "right";
  context.textBaseline = "middle";
  for (const tick of up ? upTicks(up, box.height) : []) {
    context.fillStyle = grid;
    context.fillRect(box.left - 3, Math.round(y(tick)) - 0.5, box.width + 3, 1);
    context.fillStyle = ink;
    context.fillText(label(tick), box.left - 7, y(tick));
  }

  context.fillStyle = ink;
  context.textAlign = "center";
  context.fillRect(box.left, bottom, box.width, 1);
  const room =
    36 + Math.max(...[across.low, across.high].map((end) => context.measureText(formatNumber(end, 4)).width));
  for (const tick of ticksOf(across, box.width / room)) {
    const half = context.measureText(label(tick)).width / 2;
    context.fillRect(Math.round(x(tick)) - 0.5, bottom, 1, 4);
    context.fillText(label(tick), Math.min(x(tick), surface.width - half), bottom + 14);
  }
  context.fillText(across.title, box.left + box.width / 2, bottom + 30);
  context.textAlign = "left";
  const title = up?.title ?? "";
  context.fillText(title, Math.max(0, box.left - 7 - context.measureText(title).width), box.top - 15);
  return { x, y };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box
 */
export function clipTo(context, { left, top, width, height }, margin = 0) {
  context.beginPath();
  context.rect(left - margin, top - margin, width + 2 * margin, height + 2 * margin);
  context.clip();
}

/**
 * How far along a span a number lies.
 * @param {Span & {logFrom?: number}} span
 * @param {number} number
 */
export function share({ low, high, logFrom }, number) {
  if (logFrom === undefined) return (number - low) / (high - low);
  return Math.log((number - logFrom) / (low - logFrom)) / Math.log((high - logFrom) / (low - logFrom));
}

/**
 * @param {Axis} axis
 * @param {number} height
 */
function upTicks(axis, height) {
  return ticksOf(axis, height / 32);
}

/**
 * @param {Axis} axis
 * @param {number} most
 */
function ticksOf(axis, most) {
  const isWide = axis.logFrom !== undefined && axis.low > 0 && axis.high > 10 * axis.low;
  return isWide ? logTicks(axis, most) : ticks(axis, most, axis.whole ? 1 : 0);
}

/** @param {number} tick */
export function label(tick) {
  return formatNumber(tick, 10).replaceAll("-", "−");
}
