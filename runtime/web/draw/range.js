// Round numbers for axes, and ranges that follow their data without flickering.

import { toFloat } from "../values/words.js";

/** A range narrows once its data has filled less than this share of it for this long. */
const SPARSE_SHARE = 0.35;
const SPARSE_MILLISECONDS = 2500;

/**
 * The least of 1, 2 and 5 times a power of ten that is not below `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least * (1 - 1e-9)) ?? 10);
}

/**
 * At most `most + 1` round numbers inside a span.
 * @param {Span} span
 * @param {number} most
 */
export function ticks({ low, high }, most, leastStep = 0) {
  const step = Math.max(leastStep, roundStep((high - low) / Math.max(2, most)));
  const first = Math.ceil(low / step - 1e-6);
  const count = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length: count > 0 && count < 100 ? count : 0 }, (_, index) => (first + index) * step);
}

/**
 * Powers of ten inside a span of positive numbers, with their doubles and their halves if about `most` allows.
 * @param {Span} span
 * @param {number} most
 */
export function logTicks({ low, high }, most) {
  const powers = { low: Math.log10(low), high: Math.log10(high) };
  if (3 * (powers.high - powers.low) > most) return ticks(powers, most, 1).map((power) => 10 ** power);
  const decades = ticks({ low: powers.low - 1, high: powers.high }, 99, 1);
  const all = decades.flatMap((power) => [1, 2, 5].map((factor) => factor * 10 ** power));
  return all.filter((tick) => tick >= low * (1 - 1e-6) && tick <= high * (1 + 1e-6));
}

/**
 * The least and greatest finite numbers; `low` is above `high` if there are none.
 * @param {ArrayLike<number>[]} lists
 * @returns {Span}
 */
export function extent(...lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const list of lists) {
    for (let index = 0; index < list.length; index++) {
      const number = list[index];
      if (number < low && number > -Infinity) low = number;
      if (number > high && number < Infinity) high = number;
    }
  }
  return { low, high };
}

/**
 * The same of a whole column, from the result of a histogram, whose ends are `ordered` as in `reduce.wgsl`.
 * @param {Uint32Array} result
 */
export function extentOfHistogram([least, greatest]) {
  const number = (/** @type {number} */ key) => toFloat((key >>> 31 ? key ^ 0x80000000 : ~key) >>> 0);
  return extent(greatest ? [~least, greatest].map(number) : []);
}

/**
 * A span with round ends that holds `data`. It is never so thin that it shows only the rounding of a binary32.
 * @param {Span} data
 * @returns {Span}
 */
export function roundSpan({ low, high }, divisions = 8) {
  if (low > high || (low === 0 && high === 0)) return { low: 0, high: 1 };
  const size = Math.max(-low, high, low, -high);
  const margin = low === high ? size / 10 : Math.max(0, size * 1e-5 - (high - low)) / 2;
  const step = roundStep((high - low + 2 * margin) / divisions);
  return {
    low: Math.floor((low - margin) / step + 1e-4) * step,
    high: Math.ceil((high + margin) / step - 1e-4) * step,
  };
}

/** Widens at once to hold its data, and narrows only after the data has long been much smaller. */
export class SteadyRange {
  /** @param {(data: Span) => Span} round */
  constructor(round = roundSpan) {
    this.round = round;
    /** @type {Span} */
    this.span = { low: 0, high: 1 };
    this.run = 0;
    /** All the data since the range was last narrowed, and since it was last well filled. */
    this.seen = extent();
    this.lately = extent();
    this.filledAt = 0;
  }

  reset() {
    [this.seen, this.lately] = [extent(), extent()];
  }

  /**
   * @param {Span} data
   * @param {number} run A new run starts the range afresh.
   */
  follow(data, run) {
    if (run !== this.run) this.reset();
    this.run = run;
    const join = (/** @type {Span} */ other) => extent([data.low, data.high, other.low, other.high]);
    [this.seen, this.lately] = [join(this.seen), join(this.lately)];
    const [wide, narrow] = [this.round(this.seen), this.round(this.lately)];
    const sparse = narrow.high - narrow.low < SPARSE_SHARE * (wide.high - wide.low);
    if (!sparse || performance.now() - this.filledAt > SPARSE_MILLISECONDS) {
      if (sparse) this.seen = this.lately;
      [this.lately, this.filledAt] = [extent(), performance.now()];
    }
    this.span = this.round(this.seen);
    return this.span;
  }
}

/**
 * Puts a widget's own limits, where it has them, in place of the ends of `span`.
 * @param {Span} span
 * @param {(number | null)[]} limits
 * @returns {Span}
 */
export function limit(span, limits) {
  const [least, most] = limits.map((end) => (Number.isFinite(end) ? end : null));
  const [low, high] = [least ?? span.low, most ?? span.high];
  if (low < high) return { low, high };
  const width = Math.abs(least ?? high) || 1;
  return least === null ? { low: high - width, high } : { low, high: low + width };
}
