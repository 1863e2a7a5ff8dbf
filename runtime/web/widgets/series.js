// Curves with a point for every step. They differ in their dashes as well as their colours, so that two which lie on
// one another can both be seen.

import { make } from "../dom.js";
import { clipTo, drawChartAxes } from "../draw/axes.js";
import { extent, roundStep, SteadyRange } from "../draw/range.js";
import { Surface } from "../draw/surface.js";
import { formatMeasure, withUnit } from "../values/format.js";
import { inUnit, unitOf } from "../values/units.js";
import { toNumber } from "../values/words.js";

/** @import { Session } from "../session.js" */
/** @typedef {{x: Float64Array, y: Float64Array}} Points */

const COLOURS = 6;
const DASHES = [[], [7, 6], [2, 4], [12, 4, 2, 4], [4, 3]];

export class Series {
  /**
   * @param {Session} session
   * @param {SeriesDescription} description
   */
  constructor(session, { label, curves }) {
    this.history = session.history;
    this.recordedFrom = session.description.recordedFrom;
    this.curves = curves;
    /** The first curve's units are the chart's. */
    this.quantity = curves[0].quantity;
    this.against = curves[0].against;
    /** @type {Points[]} */
    this.points = [];
    this.across = new SteadyRange();
    this.up = new SteadyRange();
    this.surface = new Surface(`Chart of ${label}`, () => this.draw());
    this.surface.hoverByKeys();
    const keys = this.curves.map((curve, index) => make("span", { class: "key" }, swatch(index), curve.label));
    const legend = keys.length === 1 && this.curves[0].label === label ? [] : keys;
    const caption = make("figcaption", {}, make("span", { class: "title" }, label), ...legend);
    this.element = make("figure", { class: "chart" }, caption, this.surface.element);
  }

  /** @param {Frame} frame */
  show({ run, steps }) {
    this.points = this.curves.map((curve) => {
      const from = Math.max(
        ...[curve.quantity, curve.against ?? curve.quantity].map(({ offset }) => this.recordedFrom[offset]),
      );
      const count = Math.min(curve.steps, steps - from);
      const y = this.recorded(curve.quantity, this.quantity, count);
      if (curve.against) return { x: this.recorded(curve.against, this.against ?? curve.against, count), y };
      // As in `--record`, a point is numbered by the steps that had been completed.
      return { x: y.map((_, index) => steps - y.length + index + 1), y };
    });
    this.across.follow(extent(...this.points.map(({ x }) => x)), run);
    this.up.follow(extent(...this.points.map(({ y }) => y)), run);
    this.surface.redraw();
  }

  /**
   * @param {Place} place
   * @param {Place} shownAs
   * @param {number} steps
   */
  recorded(place, shownAs, steps) {
    const { width } = this.history;
    const all = this.history.last(steps);
    const unit = unitOf(shownAs.scalar);
    return new Float64Array(all.length / width).map((_, step) =>
      inUnit(unit, toNumber(place.scalar, all, step * width + place.offset)),
    );
  }

  acrossAxis() {
    if (this.against) return { ...this.across.span, title: withUnit(this.against.name, this.against.scalar) };
    const shown = Math.max(2, ...this.curves.map((curve) => curve.steps));
    const low = Math.max(0, this.history.steps - shown + 1);
    const filled = Math.min(shown - 1, roundStep(Math.max(50, this.history.steps)));
    return { low, high: low + filled, title: "step", whole: true };
  }

  draw() {
    const { surface } = this;
    const { context } = surface;
    const up = { ...this.up.span, title: withUnit("", this.quantity.scalar) };
    const { box, x, y } = drawChartAxes(surface, this.acrossAxis(), up);
    clipTo(context, box, 5);
    context.lineJoin = "round";
    const pixels = this.points.map((points) => ({ x: points.x.map(x), y: points.y.map(y) }));
    for (const [index, points] of pixels.entries()) {
      context.strokeStyle = context.fillStyle = surface.style(colourOf(index));
      context.lineWidth = index === 0 && pixels.length > 1 ? 3 : 2;
      context.setLineDash(DASHES[index % DASHES.length]);
      trace(context, points, this.against ? box.width * 0.75 : Infinity);
      mark(context, points, points.x.length - 1, 3);
    }
    this.readOut(pixels, box);
  }

  /**
   * @param {Points[]} pixels
   * @param {Box} box
   */
  readOut(pixels, box) {
    const { surface, against } = this;
    const { context, hover } = surface;
    const nearest = hover && nearestPoint(pixels, hover, against ? 0.2 : 0);
    if (!nearest) return surface.tell([]);
    const { curve, age } = nearest;
    const at = (/** @type {Float64Array} */ list) => list[list.length - 1 - age];
    context.fillStyle = surface.style("--muted");
    context.fillRect(at(pixels[curve].x) - 0.5, box.top, 1, box.height);
    const lines = [`step ${this.history.steps - age}`];
    const words = this.history.last(age + 1);
    const reading = (/** @type {string} */ label, /** @type {Place} */ { scalar, offset }) =>
      `${label}: ${formatMeasure(scalar, toNumber(scalar, words, offset))}`;
    const across = this.curves[curve].against;
    if (across) lines.push(reading(across.name, across));
    for (const [index, points] of pixels.entries()) {
      if (age >= points.y.length) continue;
      context.fillStyle = surface.style(colourOf(index));
      mark(context, points, points.y.length - 1 - age, index === 0 ? 5 : 3.5);
      lines.push(reading(this.curves[index].label, this.curves[index].quantity));
    }
    surface.tell(lines);
  }
}

/** @param {number} index */
function colourOf(index) {
  return `--series-${index % COLOURS}`;
}

/** @param {number} index */
function swatch(index) {
  const dashes = DASHES[index % DASHES.length];
  let end = 0;
  const stops = (dashes.length ? dashes : [1]).map((length, dash) => {
    end += length;
    return `${dash % 2 ? "transparent" : `var(${colourOf(index)})`} ${end - length}px ${end}px`;
  });
  return make("span", { class: "swatch", style: `background: repeating-linear-gradient(90deg, ${stops.join()})` });
}

/**
 * Lifts the pen at `nan`, and where a sweep jumps back to its start.
 * @param {CanvasRenderingContext2D} context
 * @param {Points} points
 * @param {number} jump
 */
function trace(context, { x, y }, jump) {
  context.beginPath();
  for (let index = 0; index < x.length; index++) {
    const joined = Math.abs(x[index] - x[index - 1]) < jump && Number.isFinite(y[index - 1]);
    if (joined) context.lineTo(x[index], y[index]);
    else context.moveTo(x[index], y[index]);
  }
  context.stroke();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Points} points
 * @param {number} index
 * @param {number} radius
 */
function mark(context, { x, y }, index, radius) {
  context.beginPath();
  context.arc(x[index], y[index], radius, 0, 2 * Math.PI);
  context.fill();
}

/**
 * The curve that passes nearest to the cursor, and how many steps ago it did.
 * @param {Points[]} pixels
 * @param {number[]} cursor
 * @param {number} heightWeight
 */
function nearestPoint(pixels, cursor, heightWeight) {
  let [nearest, least] = [/** @type {{curve: number, age: number} | null} */ (null), Infinity];
  for (const [curve, { x, y }] of pixels.entries()) {
    for (let index = 0; index < x.length; index++) {
      const distance = Math.abs(x[index] - cursor[0]) + (heightWeight * Math.abs(y[index] - cursor[1]) || 0);
      if (distance <= least) [nearest, least] = [{ curve, age: x.length - 1 - index }, distance];
    }
  }
  return nearest;
}
