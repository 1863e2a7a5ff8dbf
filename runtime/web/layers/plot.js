// One column against another: a curve if the rows are in order along x, and dots if they are not.

import { make, setText } from "../dom.js";
import { setting } from "../values/words.js";
import { Layer, reading } from "./layer.js";
import { dots, plainRadius, segments } from "./marks.js";
import { extentOf, Rows } from "./rows.js";

/** @import { Scene } from "../scene/scene.js" */

/** A curve of up to this many rows has a dot at each. */
const MOST_MARKED = 64;

export class Plot extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, true);
    this.rows = new Rows(scene, [description.quantity, description.against]);
    this.swatch = make("span", { class: "swatch" });
    this.sampled = make("span");
    this.note.append(this.swatch, description.label, " ", this.sampled);
    this.points = [0, 1, 2].map(() => new Float32Array());
  }

  reads() {
    return this.rows.reads();
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    this.rows.take(frame, results, reads);
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { rows, scene } = this;
    const { quantity, against } = this.description;
    const [y] = rows.floats(quantity);
    const x = against ? rows.floats(against)[0] : y.map((_, at) => at * rows.stride);
    this.points = [x, y, new Float32Array(y.length)];
    const lost = this.points.slice(0, 2).some((plane, axis) => scene.camera.log[axis] && plane.some((at) => at <= 0));
    setText(this.sampled, `${rows.note} ${lost ? "(rows at 0 or below are left out)" : ""}`.trim());
    this.swatch.style.background = scene.ink(this);
    this.note.hidden = scene.layers.length === 1 && !this.sampled.textContent;
    const tint = this.tint(frame, []);
    const marks = dots(tint, this.points, Math.min(3, plainRadius(rows.count)));
    if (!isInOrder(x)) return [marks];
    const next = this.points.map((plane) => plane.subarray(1));
    const curve = segments(tint, this.points, next, 1.8);
    // Dots as wide as the curve fill its corners, and are what the cursor finds.
    return [
      { ...curve, unpicked: rows.count <= MOST_MARKED },
      rows.count <= MOST_MARKED ? marks : dots(tint, this.points, 0.9),
    ];
  }

  extent() {
    return extentOf(this.scene, this.points);
  }

  /** @param {Frame} frame */
  limits(frame) {
    return [this.description.low, this.description.high].map((end) => setting(end, frame));
  }

  /** @param {number} row */
  readout(row) {
    const { rows } = this;
    const { label, quantity, against } = this.description;
    const across = against ? [reading(against.name, against, rows.words(against), row)] : [];
    return [rows.name(row, "a row"), ...across, reading(label, quantity, rows.words(quantity), row)];
  }
}

/**
 * Whether numbers only rise, or only fall, and are not all the same.
 * @param {Float32Array} values
 */
function isInOrder(values) {
  let [rises, falls, last] = [false, false, Number.NaN];
  for (const value of values) {
    rises ||= value > last;
    falls ||= value < last;
    last = Number.isNaN(value) ? last : value;
  }
  return rises !== falls;
}
