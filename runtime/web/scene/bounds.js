// The part of space that a chart shows: what the program fixes, or a lattice fills, or else all that is drawn.

import { extent, limit, roundSpan, SteadyRange } from "../draw/range.js";
import { numbers, wordsOf } from "../values/words.js";

/** @import { Layer } from "../layers/layer.js" */
/** @import { Camera } from "./camera.js" */

export class Bounds {
  /**
   * @param {Camera} camera
   * @param {Layer[]} layers
   * @param {Place[]} corners What together are the low corner and the high one, if the program gives them.
   */
  constructor(camera, layers, corners) {
    this.camera = camera;
    this.layers = layers;
    this.corners = corners;
    this.ranges = [0, 1, 2].map(() => new SteadyRange((data) => roundSpan(data, 30)));
    this.spans = this.ranges.map((range, axis) => this.filled(axis) ?? range.span);
    /** Whether its shape is its own, and not that of its data. */
    this.isFixed =
      !camera.stretches && (corners.length > 0 || (camera.solid ? [0, 1, 2] : [0]).every((axis) => this.filled(axis)));
  }

  /**
   * What lattices fill along an axis, if any lies along it.
   * @param {number} axis
   */
  filled(axis) {
    const span = join(this.layers.map((layer) => layer.fills()[axis]));
    return span.low < span.high ? span : null;
  }

  /** @param {Frame} frame */
  follow(frame) {
    const { camera, layers } = this;
    const given = this.given(frame);
    const fixed = [0, 1, 2].map((axis) => given[axis] ?? this.filled(axis));
    const spans = fixed.includes(null) ? layers.map((layer) => layer.extent()) : [];
    const data = fixed.map((span, axis) => span ?? join(spans.map((own) => own[axis])));
    // A flat or thin crowd is given some room across, so that it has a shape to fit.
    const room = camera.stretches ? 0 : Math.max(...data.map(({ low, high }) => high - low)) / 8;
    this.spans = data.map(({ low, high }, axis) => {
      if (axis === 2 && !camera.solid) return { low: 0, high: 0 };
      const extra = low > high ? 0 : Math.max(0, room - (high - low)) / 2;
      return fixed[axis] ?? this.ranges[axis].follow({ low: low - extra, high: high + extra }, frame.run);
    });
    for (const layer of given[1] ? [] : layers) {
      const ends = layer.limits(frame).map((end) => (end === null ? null : this.warp(end, 1)));
      this.spans[1] = limit(this.spans[1], ends);
    }
  }

  /**
   * The program's own bounds along each axis on which they make sense now.
   * @param {Frame} frame
   */
  given(frame) {
    const ends = this.corners.flatMap((place) => [...numbers(place.scalar, wordsOf(place, frame))]);
    return ends.slice(0, ends.length / 2).map((first, axis) => {
      const [low, high] = [first, ends[ends.length / 2 + axis]].map((end) => this.warp(end, axis));
      return low < high && Number.isFinite(high - low) ? { low, high } : null;
    });
  }

  /**
   * @param {number} coordinate
   * @param {number} axis
   */
  warp(coordinate, axis) {
    return this.camera.log[axis] ? Math.log10(coordinate) : coordinate;
  }
}

/** @param {(Span | undefined)[]} spans */
function join(spans) {
  return extent(spans.flatMap((span) => (span ? [span.low, span.high] : [])));
}
