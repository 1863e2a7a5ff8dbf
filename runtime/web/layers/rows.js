// Some places of one table, read at the same rows. Only of more rows than a frame can hold is that an even sample.

import { extent } from "../draw/range.js";
import { formatCount } from "../values/format.js";
import { columnsOf, numbers, wordsOf } from "../values/words.js";
import { excess } from "./layer.js";

/** @import { Scene } from "../scene/scene.js" */

const MOST_ROWS = 1 << 22;

export class Rows {
  /**
   * @param {Scene} scene
   * @param {(Place | undefined)[]} places Columns and single values. With only those, there is one row.
   * @param {boolean} whole Whether every row is needed.
   */
  constructor(scene, places, whole = false) {
    this.scene = scene;
    this.places = [...new Set(places)].filter((place) => place !== undefined);
    this.whole = whole;
    this.columns = this.places.flatMap(columnsOf);
    this.table = this.columns.at(0)?.table ?? null;
    /** The table's rows, whether their number has been seen to change, and how many are held of every how many. */
    this.rows = 0;
    this.varies = false;
    this.count = 0;
    this.stride = 1;
    /** @type {Map<Place | undefined, Uint32Array[]>} */
    this.held = new Map();
  }

  /** @returns {Read[]} */
  reads() {
    // Leaves room for rows that arrive before the next frame.
    const rows = this.rows * (this.varies ? 1.125 : 1);
    const thinning = Math.max(excess(this.scene, this, rows * this.columns.length), rows / MOST_ROWS);
    if (this.whole && this.rows > 2 * MOST_ROWS) {
      throw new Error(`A mesh can be drawn with at most ${formatCount(2 * MOST_ROWS)} corners.`);
    }
    const stride = this.whole ? 1 : Math.ceil(thinning);
    const count = Math.min(2 * MOST_ROWS, 256 * Math.ceil(rows / stride / 256 + 1));
    return this.columns.map((column) => ({ kind: "rows", column, first: 0, stride, count }));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, [read]) {
    const before = this.rows;
    this.rows = this.table === null ? 1 : frame.rows[this.table];
    this.varies ||= before > 0 && this.rows !== before;
    this.stride = read?.kind === "rows" ? read.stride : 1;
    const [all, got] = [Math.floor(this.rows / this.stride), this.table === null ? 1 : (results[0]?.length ?? 0)];
    // The first few rows of a large table would give the scene the wrong bounds.
    this.count = before === 0 && got < all ? 0 : Math.min(got, all);
    const lists = this.columns.map((_, index) => results[index]?.subarray(0, this.count) ?? new Uint32Array());
    const single = (/** @type {Place} */ place) => Array.from(wordsOf(place, frame), (word) => Uint32Array.of(word));
    const taken = (/** @type {Place} */ place) =>
      place.table === null ? single(place) : lists.splice(0, columnsOf(place).length);
    this.held = new Map(this.places.map((place) => [place, taken(place)]));
  }

  get note() {
    return this.stride > 1 ? `${formatCount(this.count)} of ${formatCount(this.rows)} rows drawn` : "";
  }

  /**
   * What a readout calls a row.
   * @param {number} at
   * @param {string} label
   */
  name(at, label) {
    return this.table !== null && this.stride === 1 ? `row ${at}` : label;
  }

  /**
   * The words of each element of a place: in every row, or once if it is a single value.
   * @param {Place | undefined} place
   */
  words(place) {
    return this.held.get(place) ?? [];
  }

  /**
   * Each element of a place as a float in every row.
   * @param {Place} place
   */
  floats(place) {
    return this.words(place).map((words) => {
      const values = numbers(place.scalar, words);
      if (place.table === null) return new Float32Array(this.count).fill(values[0]);
      return values instanceof Float32Array ? values : Float32Array.from(values);
    });
  }

  /**
   * The x, y and z of a vector in every row.
   * @param {Place} place
   */
  vectors(place) {
    return inSpace(this.floats(place), this.scene.floor);
  }
}

/**
 * Lays two coordinates along two axes of space. Three stay as they are.
 * @param {Float32Array[]} planes
 * @param {number[]} axes
 */
export function inSpace(planes, axes) {
  if (planes.length === 3) return planes;
  return [0, 1, 2].map((axis) => planes[axes.indexOf(axis)] ?? new Float32Array(planes[0].length));
}

/**
 * What some points cover along each axis, as the camera counts it.
 * @param {Scene} scene
 * @param {Float32Array[][]} points Each an x, a y and a z.
 */
export function extentOf({ camera }, ...points) {
  return [0, 1, 2].map((axis) =>
    extent(...points.map((planes) => (camera.log[axis] ? planes[axis].map(Math.log10) : planes[axis]))),
  );
}
