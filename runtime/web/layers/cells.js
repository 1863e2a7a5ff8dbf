// A plane of a lattice. Only the cells in view are read, averaged in blocks down to what can be told apart.

import { make, setText } from "../dom.js";
import { columnsOf, setting } from "../values/words.js";
import { excess } from "./layer.js";

/** @import { Scene } from "../scene/scene.js" */
/** @typedef {{origin: number[], stride: number, size: number[]}} Blocks */

/** For each axis, the other two and then itself. */
export const ACROSS = [
  [1, 2, 0],
  [0, 2, 1],
  [0, 1, 2],
];
const MOST_BLOCKS = 1 << 20;
/** A lattice of one dimension is drawn as a band this many times as long as it is high. */
const BAND_SHAPE = 8;

export class Cells {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   * @param {(Place | undefined)[]} places Its columns are read.
   */
  constructor(scene, description, places) {
    this.scene = scene;
    this.description = description;
    this.places = [...new Set(places)].filter((place) => place !== undefined).filter(({ table }) => table !== null);
    const { size, spacing } = scene.session.description.tables[description.quantity.table ?? 0];
    this.dimensions = size.length;
    /** The lattice's axes across, up and through the plane, and the axes of the scene that they lie along. */
    this.order = ACROSS[size.length === 3 ? (description.axis ?? scene.sliceAxis) : 2];
    this.axes = size.length === 3 && scene.camera.solid ? this.order : scene.floor;
    this.size = this.order.map((axis) => size[axis] ?? 1);
    /** A cell's sides, in metres. */
    this.cell = [spacing, size.length === 1 ? (size[0] * spacing) / BAND_SHAPE : spacing, spacing];
    this.slice = this.size[2] >> 1;
    this.note = make("span");
    if (this.dimensions === 3 && !description.slice) this.note.append(this.sliceChooser());
    /** @type {Blocks | null} The blocks that are held. */
    this.blocks = null;
    /** @type {Map<Place | undefined, Uint32Array[]>} */
    this.held = new Map();
  }

  sliceChooser() {
    const last = String(this.size[2] - 1);
    const chooser = make("input", { type: "range", max: last, value: String(this.slice), "aria-label": "Slice" });
    const shown = make("span", {}, this.sliceName);
    chooser.addEventListener("input", () => {
      this.slice = Number(chooser.value);
      setText(shown, this.sliceName);
    });
    return make("span", { class: "slice" }, chooser, shown);
  }

  get sliceName() {
    return `slice ${this.slice} in ${"xyz"[this.order[2]]}`;
  }

  /** Where the plane lies along the axis through it. */
  get depth() {
    return this.dimensions === 3 ? (this.slice + 0.5) * this.cell[2] : 0;
  }

  /**
   * A vector that is given across, up and through the plane, along the scene's axes.
   * @template Part
   * @param {Part[]} parts
   */
  inScene(parts) {
    return [0, 1, 2].map((axis) => parts[this.axes.indexOf(axis)]);
  }

  fills() {
    const spans = this.size.map((cells, axis) => ({ low: 0, high: cells * this.cell[axis] }));
    return this.inScene(spans.slice(0, this.dimensions === 3 ? 3 : 2));
  }

  /** @param {number[]} pixel */
  cellAt(pixel) {
    const point = this.scene.camera.meet(pixel, this.axes[2], this.depth);
    return [0, 1].map((axis) => Math.floor(point[this.axes[axis]] / this.cell[axis]));
  }

  /**
   * What a readout calls a cell of the plane.
   * @param {number[]} cell
   */
  name([across, up]) {
    const coordinates = [0, 1, 2].map((axis) => [across, up, this.slice][this.order.indexOf(axis)]);
    return `cell ${coordinates.slice(0, this.dimensions).join(", ")}`;
  }

  /** The first and last cell in view, across and up. A scene that is turned may show them all. */
  inView() {
    const { box, solid } = this.scene.camera;
    const first = solid ? [0, 0] : this.cellAt([box.left, box.top + box.height]);
    const last = solid ? this.size : this.cellAt([box.left + box.width, box.top]);
    return [0, 1].map((axis) => [first, last].map((cell) => Math.max(0, Math.min(cell[axis], this.size[axis] - 1))));
  }

  /**
   * The blocks in view, each at most so many CSS pixels wide unless that is too many to read.
   * @param {number} pixels
   * @returns {Blocks}
   */
  blocksOf(pixels) {
    const view = this.inView();
    const [across, up] = view.map(([first, last]) => last - first + 1);
    const fine = Math.max(1, Math.floor(pixels / (this.scene.camera.scale * this.cell[0])), Math.ceil(across / 4096));
    const blocks = Math.min((across * up) / fine ** 2, MOST_BLOCKS);
    const most = blocks / excess(this.scene, this, blocks * this.places.flatMap(columnsOf).length);
    const stride = Math.min(Math.max(fine, Math.ceil(Math.sqrt((across * up) / most) - 1e-6)), Math.max(across, up));
    // Blocks keep to one grid, so that the picture does not shimmer as it is moved.
    const origin = view.map(([first]) => first - (first % stride));
    const size = view.map(([, last], axis) => Math.floor((last - origin[axis]) / stride) + 1);
    return { origin, stride, size };
  }

  /**
   * @param {Blocks} blocks
   * @returns {Read[]}
   */
  reads({ origin, stride, size }) {
    const where = { origin: [...origin, this.slice], stride, size, axis: this.order[2] };
    return this.places.flatMap((place) =>
      columnsOf(place).map((column) => ({ kind: "cells", column, float: place.scalar.kind === "float", ...where })),
    );
  }

  /**
   * Takes the results of one call of `reads`, and gives back the others.
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, [...results], [read]) {
    const { slice } = this.description;
    this.blocks = read?.kind === "cells" ? read : null;
    this.held = new Map(this.places.map((place) => [place, results.splice(0, columnsOf(place).length)]));
    if (slice && this.dimensions === 3) {
      this.slice = Math.max(0, Math.min(Math.floor(setting(slice, frame) || 0), this.size[2] - 1));
      setText(this.note, this.sliceName);
    }
    return results;
  }

  /** @param {Place | undefined} place */
  words(place) {
    return this.held.get(place) ?? [];
  }

  /**
   * The middle of each block that is held, across or up, in metres.
   * @param {Blocks} blocks
   * @param {number} axis
   */
  middles({ origin, stride, size }, axis) {
    return Float32Array.from({ length: size[axis] }, (_, block) => {
      const first = origin[axis] + block * stride;
      return ((first + Math.min(first + stride, this.size[axis])) / 2) * this.cell[axis];
    });
  }

  /**
   * What a readout calls one of the blocks that are held.
   * @param {Blocks} blocks
   * @param {number} at
   */
  nameOfBlock({ origin, stride, size }, at) {
    const name = this.name(
      [at % size[0], Math.floor(at / size[0])].map((block, axis) => origin[axis] + block * stride),
    );
    return stride === 1 ? name : `${stride} × ${stride} cells from ${name}`;
  }
}
