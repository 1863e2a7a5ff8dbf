// How a column's values become colours, and the legend that says so.

import { make, setText } from "../dom.js";
import { label, share } from "../draw/axes.js";
import { colourScale, NAN_COLOUR, toCss } from "../draw/colours.js";
import { paintOwnColours } from "../draw/picture.js";
import { extent, limit, roundSpan, roundStep, SteadyRange, ticks } from "../draw/range.js";
import { darkScheme } from "../draw/surface.js";
import { withUnit } from "../values/format.js";
import { fromUnit, inUnit, unitOf } from "../values/units.js";
import { numbers, setting } from "../values/words.js";

const LEGEND_STOPS = 32;

export class Colouring {
  /**
   * @param {string} name
   * @param {Place} quantity A `vector<float, 4>` is its own colour, and any other vector is coloured by its length.
   * @param {Limits} limits
   * @param {boolean} marks Whether it colours small marks instead of an area.
   */
  constructor(name, quantity, limits, marks) {
    this.scalar = quantity.scalar;
    this.unit = unitOf(quantity.scalar);
    this.limits = limits;
    this.marks = marks;
    this.own = quantity.scalar.kind === "float" && String(quantity.shape) === "4";
    this.steady = new SteadyRange(colourSpan);
    /** Whether the range follows what is in view, whatever the widget's limits. */
    this.fitted = false;
    /** Whether the values are only a part of the column, which is no reason to narrow the range. */
    this.partial = false;
    /** @type {Span} In the declared unit. */
    this.span = { low: 0, high: 1 };
    this.bar = make("div", { class: "bar" });
    this.nan = make("span", { class: "nan", style: `--colour: ${toCss(NAN_COLOUR)}` });
    const title = withUnit(quantity.shape.length ? `|${name}|` : name, quantity.scalar);
    this.element = make("div", { class: "legend" }, make("span", {}, title), this.bar, this.nan);
    this.drawn = "";
    this.view = "";
  }

  /** @param {boolean} fitted */
  fit(fitted) {
    this.fitted = fitted;
    this.steady.reset();
  }

  /**
   * Fitted colours start afresh whenever other values come into view.
   * @param {unknown} view Anything that changes when they do.
   */
  lookAt(view) {
    if (this.fitted && JSON.stringify(view) !== this.view) this.steady.reset();
    this.view = JSON.stringify(view);
  }

  /**
   * Brings the range up to date, and gives a pixel for each value.
   * @param {Uint32Array[]} words A list for each element of the quantity.
   * @param {Frame} frame
   * @param {(values: ArrayLike<number>) => ArrayLike<number>} inView
   */
  paint(words, frame, inView) {
    const planes = words.map((plane) => numbers(this.scalar, plane));
    const pixels = new Uint32Array(planes[0].length);
    if (this.own) {
      paintOwnColours(pixels, planes);
      return pixels;
    }
    const values = planes.length === 1 ? planes[0] : lengths(planes);
    const { scale, offset } = this.unit;
    const colour = this.follow(frame, () => extent(this.fitted ? inView(values) : values));
    for (let at = 0; at < pixels.length; at++) pixels[at] = colour((values[at] - offset) / scale);
    setText(this.nan, pixels.includes(NAN_COLOUR) ? "nan" : "");
    return pixels;
  }

  /**
   * Brings the range and the legend up to date, and gives the pixel of a number in the declared unit.
   * @param {Frame} frame
   * @param {() => Span} measure
   */
  follow(frame, measure) {
    this.span = this.chooseSpan(frame, measure);
    const colour = colourScale(this.span, this.marks);
    this.drawLegend(colour);
    return colour;
  }

  /**
   * @param {Frame} frame
   * @param {() => Span} measure
   */
  chooseSpan(frame, measure) {
    const { scalar, unit } = this;
    if (scalar.kind === "bool") return { low: 0, high: 1 };
    if (scalar.kind === "enum") return { low: 0, high: Math.max(1, scalar.members.length - 1) };
    const limits = [this.limits.low, this.limits.high].map((place) => {
      const end = this.fitted ? null : setting(place, frame);
      return end === null ? null : roundTrip(unit, end);
    });
    const { low, high } = limits.includes(null) ? measure() : extent();
    const kept = this.partial && !this.fitted ? Object.values(this.steady.seen) : [];
    return limit(this.steady.follow(extent([inUnit(unit, low), inUnit(unit, high)], kept), frame.run), limits);
  }

  /** @param {(number: number) => number} colour */
  drawLegend(colour) {
    const { scalar, span, bar } = this;
    const wanted = JSON.stringify([span, darkScheme.matches]);
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    const names = scalar.kind === "enum" ? scalar.members : scalar.kind === "bool" ? ["false", "true"] : null;
    if (names) {
      bar.className = "members";
      const key = (/** @type {string} */ name, /** @type {number} */ index) =>
        make("span", { style: `--colour: ${toCss(colour(index))}` }, name);
      return bar.replaceChildren(...names.map(key));
    }
    const stops = Array.from({ length: LEGEND_STOPS + 1 }, (_, stop) =>
      toCss(colour(span.low + ((span.high - span.low) * stop) / LEGEND_STOPS)),
    );
    bar.style.background = `linear-gradient(90deg, ${stops.join()})`;
    const tick = (/** @type {number} */ at) => make("span", { style: `left: ${100 * share(span, at)}%` }, label(at));
    bar.replaceChildren(...ticks(span, 5, scalar.kind === "float" ? 0 : 1).map(tick));
  }
}

/**
 * A limit as it was written, without the error of its rounding to binary32.
 * @param {Unit} unit
 * @param {number} number
 */
function roundTrip(unit, number) {
  const short = Number(inUnit(unit, number).toPrecision(5));
  return Math.fround(fromUnit(unit, short)) === number ? short : inUnit(unit, number);
}

/**
 * Data on both sides of zero gets a range even about it; a mere rounding error past zero does not count.
 * @param {Span} data
 */
function colourSpan({ low, high }) {
  if (!(low < 0 && high > 0)) return roundSpan({ low, high });
  if (-low < high / 1000) return roundSpan({ low: 0, high });
  if (high < -low / 1000) return roundSpan({ low, high: 0 });
  const reach = roundStep(Math.max(-low, high));
  return { low: -reach, high: reach };
}

/** @param {ArrayLike<number>[]} planes */
function lengths(planes) {
  const squares = new Float64Array(planes[0].length);
  for (const plane of planes) {
    for (let at = 0; at < squares.length; at++) squares[at] += plane[at] * plane[at];
  }
  return squares.map(Math.sqrt);
}
