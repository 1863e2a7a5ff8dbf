// A lattice column as a picture. Only the cells in view are read, averaged down to about one for each pixel.

import { make, setText } from "../dom.js";
import { Picture } from "../draw/picture.js";
import { formatValue } from "../values/format.js";
import { symbolOf, unitOf } from "../values/units.js";
import { columnsOf, setting } from "../values/words.js";
import { Colouring } from "./colouring.js";

/** @import { Layer, Scene } from "./scene.js" */
/** @typedef {Extract<Read, {kind: "cells"}>} Cells */

const MOST_CELLS = 1 << 20;
/** A lattice of one dimension is drawn as a band this many times as long as it is high. */
const BAND_SHAPE = 8;

/** @implements {Layer} */
export class Field {
  /**
   * @param {Scene} scene
   * @param {FieldLayer} description
   */
  constructor(scene, description) {
    this.scene = scene;
    this.description = description;
    this.columns = columnsOf(description.quantity);
    const { size, spacing } = scene.session.description.tables[this.columns[0].table];
    this.axes = size.length;
    this.size = [size[0], size[1] ?? 1, size[2] ?? 1];
    /** A cell's sides, in metres. */
    this.cell = [spacing, size.length === 1 ? (size[0] * spacing) / BAND_SHAPE : spacing, spacing];
    this.colouring = new Colouring(description.label, description.quantity, description, false);
    this.picture = new Picture();
    this.slice = this.size[2] >> 1;
    this.note = make("span");
    if (this.axes === 3 && !description.slice) this.note.append(this.sliceChooser());
    /** @type {Cells | null} The cells that the colouring holds. */
    this.window = null;
    /** @type {string[]} */
    this.hovered = [];
  }

  sliceChooser() {
    const last = String(this.size[2] - 1);
    const chooser = make("input", { type: "range", max: last, value: String(this.slice), "aria-label": "Slice" });
    const shown = make("span", {}, `slice ${this.slice}`);
    chooser.addEventListener("input", () => {
      this.slice = Number(chooser.value);
      setText(shown, `slice ${this.slice}`);
    });
    return make("span", { class: "slice" }, chooser, shown);
  }

  get depth() {
    return this.axes === 3 ? (this.slice + 0.5) * this.cell[2] : 0;
  }

  bounds() {
    return this.size.map((cells, axis) => ({
      low: 0,
      high: axis < 2 || this.axes === 3 ? cells * this.cell[axis] : 0,
    }));
  }

  /** @param {number[]} pixel */
  cellAt(pixel) {
    return this.scene.camera.unproject(pixel, this.depth).map((metres, axis) => Math.floor(metres / this.cell[axis]));
  }

  /** The first and last cell in view along x and y. A scene that is turned may show them all. */
  inView() {
    const { box, solid } = this.scene.camera;
    const first = solid ? [0, 0] : this.cellAt([box.left, box.top + box.height]);
    const last = solid ? this.size : this.cellAt([box.left + box.width, box.top]);
    return [0, 1].map((axis) => [first, last].map((cell) => Math.max(0, Math.min(cell[axis], this.size[axis] - 1))));
  }

  /** @returns {Read[]} */
  reads() {
    const { camera, surface } = this.scene;
    const view = this.inView();
    const [across, up] = view.map(([first, last]) => last - first + 1);
    const pixelsToCell = camera.scale * this.cell[0] * Math.min(2, devicePixelRatio);
    const fine = Math.max(1, Math.floor(1 / pixelsToCell), Math.ceil(Math.sqrt((across * up) / MOST_CELLS)));
    const stride = Math.min(Math.max(fine, Math.ceil(across / 4096)), Math.max(across, up));
    // Blocks keep to one grid, so that the picture does not shimmer as it is moved.
    const origin = view.map(([first]) => first - (first % stride));
    const size = view.map(([, last], axis) => Math.floor((last - origin[axis]) / stride) + 1);
    const windows = [{ origin: [...origin, this.slice], stride, size }];
    const cell = surface.hover && this.cellAt(surface.hover);
    if (cell?.every((at, axis) => at >= 0 && at < this.size[axis])) {
      windows.push({ origin: [...cell, this.slice], stride: 1, size: [1, 1] });
    }
    const float = this.description.quantity.scalar.kind === "float";
    return windows.flatMap((window) => this.columns.map((column) => ({ kind: "cells", column, float, ...window })));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    const { quantity, slice } = this.description;
    const width = this.columns.length;
    const [window, hovered] = /** @type {Cells[]} */ ([reads[0], reads[width]]);
    this.window = window;
    this.colouring.lookAt(window);
    this.colouring.partial = window.size.some((blocks, axis) => blocks * window.stride < this.size[axis]);
    this.colouring.take(results.slice(0, width));
    this.hovered = [];
    if (hovered) {
      const words = results.slice(width).map(([word]) => word);
      const value = `${formatValue(quantity, words, this.scene.session.names)} ${symbolOf(unitOf(quantity.scalar))}`;
      this.hovered = [`cell ${hovered.origin.slice(0, this.axes).join(", ")}`, `${quantity.name}: ${value.trim()}`];
    }
    if (!slice || this.axes < 3) return;
    this.slice = Math.max(0, Math.min(Math.floor(setting(slice, frame) || 0), this.size[2] - 1));
    setText(this.note, `slice ${this.slice}`);
  }

  /** @param {Frame} frame */
  paint(frame) {
    if (!this.window) return;
    this.picture.resize(this.window.size[0], this.window.size[1]);
    this.colouring.paint(this.picture.pixels, frame, (values) => values);
    this.picture.commit();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (!this.window) return;
    const { origin, stride, size } = this.window;
    const [across, down] = this.scene.camera.matrix();
    const [x, y] = this.scene.camera.project([0, 0, this.depth]);
    const [wide, high] = this.cell;
    context.transform(across[0] * wide, down[0] * wide, across[1] * high, down[1] * high, x, y);
    context.beginPath();
    context.rect(0, 0, this.size[0], this.size[1]);
    context.clip();
    context.imageSmoothingEnabled = this.scene.camera.scale * wide * stride * devicePixelRatio < 3;
    context.drawImage(this.picture.canvas, origin[0], origin[1], size[0] * stride, size[1] * stride);
  }

  readout() {
    return this.hovered;
  }
}
