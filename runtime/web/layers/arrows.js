// Vectors as arrows: from a point in each row, or from a lattice's cells, in blocks that leave room for them.

import { make, setText } from "../dom.js";
import { extent, roundSpan, SteadyRange } from "../draw/range.js";
import { formatMeasure } from "../values/format.js";
import { unitOf } from "../values/units.js";
import { numbers, setting } from "../values/words.js";
import { Cells } from "./cells.js";
import { Layer, reading } from "./layer.js";
import { Marks, segments } from "./marks.js";
import { extentOf, inSpace } from "./rows.js";

/** @import { Scene } from "../scene/scene.js" */

/** The most pixels between the arrows of a lattice that has more cells than that. */
const PITCH = 26;

/** How long arrows are drawn, and the caption that says so. */
class Lengths {
  /** @param {LayerDescription} description */
  constructor(description) {
    this.description = description;
    const { scale } = unitOf(description.quantity.scalar);
    this.longest = new SteadyRange(({ high }) => ({
      low: 0,
      high: scale * roundSpan({ low: 0, high: high / scale }).high,
    }));
    this.note = make("span");
  }

  /**
   * Where each arrow ends. Without a `scale`, the longest is at most as long as there is room for.
   * @param {Frame} frame
   * @param {Float32Array[]} from
   * @param {Float32Array[]} vectors
   * @param {number} room
   */
  tips(frame, from, vectors, room) {
    const { label, quantity } = this.description;
    let scale = setting(this.description.scale, frame);
    if (scale === null) {
      const [x, y, z] = vectors;
      const { high } = this.longest.follow(extent(x.map((_, at) => Math.hypot(x[at], y[at], z[at]))), frame.run);
      scale = room / high;
      setText(this.note, `${label}: arrows up to ${formatMeasure(quantity.scalar, Math.fround(high))}`);
    }
    const factor = scale;
    return from.map((plane, axis) => plane.map((start, at) => start + factor * vectors[axis][at]));
  }
}

export class RowArrows extends Marks {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, /** @type {Place} */ (description.from), [description.quantity]);
    this.lengths = new Lengths(description);
    this.sampled = this.note;
    this.note = make("span", {}, this.lengths.note, " ", this.sampled);
    this.width = new SteadyRange(({ high }) => ({ low: 0, high: high > 0 ? roundSpan({ low: 0, high }).high : 0 }));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    this.rows.take(frame, results, reads);
    setText(this.sampled, this.rows.note);
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { rows, scene } = this;
    const from = rows.vectors(this.positions);
    // The room comes from all but the arrows, or they and the bounds would push each other out.
    const others = scene.layers.filter((layer) => !(layer instanceof RowArrows));
    const spans = [...extentOf(scene, from), ...others.flatMap((layer) => [...layer.fills(), ...layer.extent()])];
    const widest = extent(spans.map((span) => (span ? span.high - span.low : 0)));
    const width = this.width.follow(widest, frame.run).high || unitOf(this.positions.scalar).scale;
    const room = width / Math.max(5, Math.min(Math.sqrt(rows.count), 40));
    this.drawn = [from, this.lengths.tips(frame, from, rows.vectors(this.description.quantity), room)];
    return [segments(this.tintRows(frame), from, this.drawn[1], rows.count < 50 ? 2.5 : 1.4, true)];
  }

  /** @param {number} row */
  readout(row) {
    const { quantity } = this.description;
    return [...super.readout(row), reading(quantity.name, quantity, this.rows.words(quantity), row)];
  }
}

export class CellArrows extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, true);
    this.cells = new Cells(scene, description, [description.quantity, description.colour]);
    this.lengths = new Lengths(description);
    this.note = make("span", { class: "slice" }, this.lengths.note, this.cells.note);
  }

  reads() {
    const { cells, scene } = this;
    return cells.reads(cells.blocksOf(PITCH + 0.6 * scene.camera.scale * cells.cell[0]));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    this.cells.take(frame, results, reads);
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { cells, scene } = this;
    const { blocks } = cells;
    if (!blocks) return [];
    const { quantity } = this.description;
    const parts = cells.words(quantity).map((words) => Float32Array.from(numbers(quantity.scalar, words)));
    const [across, up] = [0, 1].map((axis) => cells.middles(blocks, axis));
    const from = cells.inScene([
      parts[0].map((_, at) => across[at % across.length]),
      parts[0].map((_, at) => up[Math.floor(at / across.length)]),
      parts[0].map(() => cells.depth),
    ]);
    // A flat chart shows the part of each vector that lies in the slice.
    const whole = inSpace(parts, [0, 1, 2]);
    const inPlane = cells.order.map((axis, at) => (at < 2 || scene.camera.solid ? whole[axis] : parts[0].map(() => 0)));
    const to = this.lengths.tips(frame, from, cells.inScene(inPlane), 1.5 * blocks.stride * cells.cell[0]);
    return [segments(this.tint(frame, cells.words(this.colour)), from, to, 1.4, true)];
  }

  /** @param {number} at */
  readout(at) {
    const { cells } = this;
    const { quantity } = this.description;
    if (!cells.blocks) return [];
    const vector = reading(quantity.name, quantity, cells.words(quantity), at);
    return [cells.nameOfBlock(cells.blocks, at), vector, ...this.colourReadout(cells.words(this.colour), at)];
  }
}
