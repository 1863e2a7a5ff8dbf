// One chart: its layers, drawn together to one scale.

import { make } from "../dom.js";
import { clipTo } from "../draw/axes.js";
import { darkScheme, Surface } from "../draw/surface.js";
import { CellArrows, RowArrows } from "../layers/arrows.js";
import { ACROSS } from "../layers/cells.js";
import { Field } from "../layers/field.js";
import { Lines, Marks, Points } from "../layers/marks.js";
import { Mesh } from "../layers/mesh.js";
import { Plot } from "../layers/plot.js";
import { Ground } from "../layers/surface.js";
import { Volume } from "../layers/volume.js";
import { Renderer } from "../render/renderer.js";
import { Bounds } from "./bounds.js";
import { Camera } from "./camera.js";
import { listen } from "./gestures.js";
import { drawCursor, drawFrame, drawRulers, rulersOf } from "./guides.js";
import { tools } from "./tools.js";

/** @import { Session } from "../session.js" */
/** @import { Layer } from "../layers/layer.js" */

const MARGIN = { left: 52, top: 24, right: 10, bottom: 38 };
const KEYS = "Arrows move the view, plus and minus zoom, and 0 shows all.";
const LAYERS = { field: Field, points: Points, lines: Lines, surface: Ground, mesh: Mesh, volume: Volume, plot: Plot };

export class Scene {
  /**
   * @param {Session} session
   * @param {SceneDescription} description
   */
  constructor(session, description) {
    const { label, layers, pointer, log } = description;
    this.session = session;
    this.pointer = pointer;
    /** Whether dragging moves the view even though the program has a pointer. */
    this.moving = false;
    /** Whether a button or a finger is down, under which the view must not move by itself. */
    this.held = false;
    const has = (/** @type {string} */ kind) => layers.some((layer) => layer.kind === kind);
    const up = description.up ?? (has("surface") ? 2 : 1);
    const solid = description.up !== null || layers.some((layer) => isSolid(layer, session.description.tables));
    this.camera = new Camera({ solid, up, ground: has("surface"), stretches: has("plot"), log });
    /** The axes of space along which two-dimensional things lie, and then the third. */
    this.floor = ACROSS[has("surface") ? up : 2];
    this.sliceAxis = layers.find(({ axis }) => axis !== null)?.axis ?? 2;
    this.surface = new Surface(`${label}. ${KEYS}${pointer === null ? "" : " Enter clicks."}`, () => this.draw());
    this.renderer = new Renderer(this.camera);
    /** @type {Layer[]} */
    this.layers = layers.map((layer) =>
      layer.kind === "arrows"
        ? new (layer.from ? RowArrows : CellArrows)(this, layer)
        : new LAYERS[layer.kind](this, layer),
    );
    this.colourings = this.layers.flatMap(({ legend }) => legend ?? []);
    this.bounds = new Bounds(this.camera, this.layers, description.bounds);
    this.rulers = rulersOf(this.layers, solid);
    /** @type {Frame | null} */
    this.frame = null;
    /** @type {number[]} How many reads each layer asked for. */
    this.asked = [];
    this.paintedDark = false;
    const title = make("span", { class: "title" }, label);
    const caption = make("figcaption", {}, title, ...this.layers.map((layer) => layer.note), tools(this));
    const legends = this.colourings.map((colouring) => colouring.element);
    /** @type {HTMLElement} */
    this.element = make("figure", { class: "scene" }, caption, this.surface.element, ...legends);
    this.surface.canvas.dataset.drag = pointer === null ? "view" : "pointer";
    this.shapeSurface();
    listen(this);
  }

  /** @param {(camera: Camera) => void} change */
  move(change) {
    change(this.camera);
    if (this.colourings.some((colouring) => colouring.fitted)) return this.paint();
    this.followBounds();
    this.surface.redraw();
  }

  /** @param {number[]} pixel */
  holds([x, y]) {
    const { left, top, width, height } = this.camera.box;
    return x >= left && x <= left + width && y >= top && y <= top + height;
  }

  /** @param {number[]} pixel */
  takesPointer(pixel) {
    return this.pointer !== null && !this.moving && this.holds(pixel);
  }

  /**
   * What the program's pointer is told of a pixel. In three dimensions, that is two coordinates of the surface that
   * is drawn there, or else of the plane in which the first lattice or the middle of the scene lies.
   * @param {number[]} pixel
   */
  positionAt(pixel) {
    const { camera } = this;
    const cells = this.layers.find((layer) => layer.cells)?.cells;
    const [across, up, through] = cells?.axes ?? this.floor;
    const hit = camera.solid ? this.renderer.pick(pixel) : null;
    const inPlane = camera.meet(pixel, through, cells?.depth ?? camera.centre[through]);
    // A program may move its marks to the pointer, which must not then move because of them.
    const point = hit && (!(hit.layer instanceof Marks) || camera.isEdgeOn(through)) ? hit.point : inPlane;
    return [across, up].map((axis) => (camera.log[axis] ? 10 ** point[axis] : point[axis]));
  }

  /**
   * The colour of a layer that has none of its own.
   * @param {Layer} layer
   */
  ink(layer) {
    const { layers, surface } = this;
    if (layers.some((other) => other instanceof Field)) return surface.style("--series-1");
    if (layer instanceof Lines && layers.length > 1) return surface.style("--muted");
    const inked = layers.filter((other) => !(other instanceof Lines) || other === layer);
    return surface.style(`--series-${inked.indexOf(layer) % 6}`);
  }

  reads() {
    const reads = this.layers.map((layer) => layer.reads());
    // What to read depends on the chart's size, so it waits for one.
    this.asked = this.surface.width || reads.flat().length === 0 ? reads.map((own) => own.length) : [];
    return this.asked.length ? reads.flat() : [];
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  show(frame, results, reads) {
    if (this.asked.length === 0) return;
    this.frame = frame;
    let first = 0;
    for (const [index, layer] of this.layers.entries()) {
      const count = this.asked[index];
      layer.take(frame, results.slice(first, first + count), reads.slice(first, first + count));
      first += count;
    }
    this.paint();
  }

  paint() {
    const { frame } = this;
    if (!frame) return;
    this.paintedDark = darkScheme.matches;
    this.renderer.show(this.layers.flatMap((layer) => layer.paint(frame)));
    this.followBounds();
    this.surface.redraw();
  }

  /** Bounds that follow the data stay put once the reader has chosen a view. Those that the program gives never do. */
  followBounds() {
    const { frame, bounds, camera, held } = this;
    if (!frame || (bounds.corners.length === 0 && (held || !camera.untouched))) return;
    bounds.follow(frame);
    if (!held) this.shapeSurface();
  }

  /** A chart whose bounds are fixed takes their shape, so that no room is left beside it. */
  shapeSurface() {
    const { bounds, camera } = this;
    const [across, up] = camera.outline(bounds.spans);
    const [least, most] = camera.solid ? [0.9, 1.6] : [0.5, 5];
    const shape = bounds.isFixed ? Math.max(least, Math.min(across / up, most)) : 1.45;
    this.element.style.setProperty("--shape", shape.toFixed(3));
  }

  draw() {
    if (this.frame && this.paintedDark !== darkScheme.matches) return this.paint();
    const { surface, camera, renderer } = this;
    const { context, hover } = surface;
    camera.fit(this.viewBox(), this.bounds.spans);
    if (camera.solid) drawFrame(surface, camera, this.rulers, this.bounds.spans);
    else drawRulers(surface, camera, this.rulers);
    clipTo(context, camera.box, camera.stretches ? 4 : 0);
    renderer.draw(context, [surface.width, surface.height]);
    if (!hover || !this.holds(hover) || (this.held && camera.solid)) return surface.tell([]);
    if (String(hover) === String(camera.middle)) drawCursor(surface, hover);
    const hit = renderer.pick(hover);
    const isRead = (/** @type {Layer} */ layer) => layer === hit?.layer || (!camera.solid && layer instanceof Field);
    surface.tell(this.layers.filter(isRead).flatMap((layer) => layer.readout(hit?.item ?? 0, hit?.point ?? [])));
  }

  /** @returns {Box} */
  viewBox() {
    const { width, height } = this.surface;
    if (this.camera.solid) return { left: 0, top: 0, width, height };
    const room = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom].map((at) => Math.max(1, at));
    const sides = this.bounds.spans.map(({ low, high }) => high - low);
    const scale = Math.min(room[0] / sides[0], room[1] / sides[1]);
    const [across, up] = this.bounds.isFixed ? sides.map((side) => Math.max(side * scale, 24)) : room;
    return { left: MARGIN.left + (room[0] - across) / 2, top: MARGIN.top, width: across, height: up };
  }
}

/**
 * Whether a layer needs three dimensions. The vectors in a slice of a lattice are drawn flat.
 * @param {LayerDescription} layer
 * @param {Table[]} tables
 */
function isSolid({ kind, quantity, from }, tables) {
  if (kind === "surface" || kind === "volume") return true;
  const isSliced = !from && kind === "arrows" && tables[quantity.table ?? 0].size.length !== 2;
  return kind !== "field" && !isSliced && [quantity, from].some((place) => place?.shape[0] === 3);
}
