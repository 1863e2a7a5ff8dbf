// A column's distribution, counted over every row by the source.

import { make, setText } from "../dom.js";
import { drawChartAxes } from "../draw/axes.js";
import { extent, extentOfHistogram, limit, roundSpan, SteadyRange } from "../draw/range.js";
import { Surface } from "../draw/surface.js";
import { formatCount, formatNumber, withUnit } from "../values/format.js";
import { fromUnit, inUnit, symbolOf, unitOf } from "../values/units.js";
import { columnsOf, setting } from "../values/words.js";

/** The words of a result before its bins: the least and greatest value, and the rows below, above and `nan`. */
const HEAD = 5;
const LARGEST_FLOAT = 3e38;

export class Histogram {
  /** @param {HistogramDescription} description */
  constructor(description) {
    this.description = description;
    this.unit = unitOf(description.quantity.scalar);
    this.isFloat = description.quantity.scalar.kind === "float";
    this.values = new SteadyRange();
    this.heights = new SteadyRange((data) => roundSpan({ low: 0, high: Math.max(1, data.high) }));
    /** The bins to ask for next, in the declared unit, and those that `counts` holds. */
    this.wanted = { low: 0, high: 1, bins: description.bins };
    this.counted = this.wanted;
    this.asked = this.wanted;
    /** @type {Uint32Array} */
    this.counts = new Uint32Array();
    this.surface = new Surface(`Histogram of ${description.label}`, () => this.draw());
    this.surface.hoverByKeys();
    this.summary = make("span");
    const caption = make("figcaption", {}, make("span", { class: "title" }, description.label), this.summary);
    this.element = make("figure", { class: "chart" }, caption, this.surface.element);
  }

  /** @returns {Read[]} */
  reads() {
    this.asked = this.wanted;
    const [column] = columnsOf(this.description.quantity);
    const [low, high] = [this.asked.low, this.asked.high].map((end) =>
      Math.max(-LARGEST_FLOAT, Math.min(fromUnit(this.unit, end), LARGEST_FLOAT)),
    );
    return [{ kind: "histogram", column, float: this.isFloat, low, high, bins: this.asked.bins }];
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   */
  show(frame, [words]) {
    const [, , below, above, nan] = words;
    const data = extent(Object.values(extentOfHistogram(words)).map((end) => inUnit(this.unit, end)));
    const ends = [this.description.low, this.description.high].map((end) => setting(end, frame));
    const limits = ends.map((end) => (end === null ? null : inUnit(this.unit, end)));
    this.wanted = this.binsOver(limit(this.values.follow(data, frame.run), limits));
    const settled = JSON.stringify(this.wanted) === JSON.stringify(this.asked);
    if (!settled && this.counts.length === 0) return;
    [this.counted, this.counts] = [this.asked, words.subarray(HEAD)];
    this.heights.follow(extent(this.counts), frame.run);
    const rows = this.counts.reduce((sum, count) => sum + count, below + above + nan);
    const parts = Object.entries({ rows, below, above, nan }).filter(([name, count]) => count || name === "rows");
    setText(this.summary, parts.map(([name, count]) => `${formatCount(count)} ${name}`).join(", "));
    this.surface.redraw();
  }

  /**
   * Integers get bins of one whole width, centred on them, so that no bin holds more values than another.
   * @param {Span} span
   */
  binsOver({ low, high }) {
    const { bins } = this.description;
    if (this.isFloat) return { low, high, bins };
    const values = Math.max(1, Math.floor(high) - Math.ceil(low) + 1);
    const width = Math.ceil(values / bins);
    const count = Math.ceil(values / width);
    return { low: Math.ceil(low) - 0.5, high: Math.ceil(low) - 0.5 + count * width, bins: count };
  }

  draw() {
    const { surface, counts } = this;
    const { context, hover } = surface;
    const { low, high, bins } = this.counted;
    const { name, scalar } = this.description.quantity;
    const across = { low, high, title: withUnit(name, scalar), whole: !this.isFloat };
    const { box, y } = drawChartAxes(surface, across, { ...this.heights.span, title: "rows", whole: true });
    const width = box.width / bins;
    const hovered = hover ? Math.floor((hover[0] - box.left) / width) : -1;
    const [plain, lit] = [surface.style("--series-0"), surface.style("--series-1")];
    for (const [bin, count] of counts.entries()) {
      const height = count && Math.max(1, y(0) - y(count));
      context.fillStyle = bin === hovered ? lit : plain;
      context.fillRect(box.left + bin * width, y(0) - height, width > 4 ? width - 1 : width, height);
    }
    if (counts[hovered] === undefined) return surface.tell([]);
    const [from, to] = [hovered, hovered + 1].map((edge) => formatNumber(low + ((high - low) * edge) / bins, 5));
    surface.tell([`${from} to ${to} ${symbolOf(this.unit)}`, `${formatCount(counts[hovered])} rows`]);
  }
}
