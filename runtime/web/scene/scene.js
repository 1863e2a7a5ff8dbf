// Fields, points and lines of one chart, drawn over one another in metres.

import { button, make } from "../dom.js";
import { clipTo } from "../draw/axes.js";
import { extent, roundSpan, SteadyRange } from "../draw/range.js";
import { darkScheme, Surface } from "../draw/surface.js";
import { Camera } from "./camera.js";
import { Field } from "./field.js";
import { listen, ZOOM_FACTOR } from "./gestures.js";
import { drawCursor, drawFrame, drawRulers } from "./guides.js";
import { Lines, Points } from "./marks.js";

/** @import { Session } from "../session.js" */
/** @import { Colouring } from "./colouring.js" */
/**
 * @typedef {object} Layer
 * @property {HTMLElement} note
 * @property {Colouring} [colouring]
 * @property {() => Read[]} reads
 * @property {(frame: Frame, results: Uint32Array[], reads: Read[]) => void} take
 * @property {(frame: Frame) => void} [paint] Turns what was taken into colours.
 * @property {() => Span[]} bounds
 * @property {(context: CanvasRenderingContext2D) => void} draw
 * @property {(cursor: number[]) => string[]} [readout]
 */

const MARGIN = { left: 52, top: 24, right: 10, bottom: 38 };
/** @type {Scalar} Fields alone have no declared unit of length. */
const METRES = { kind: "float", unit: { name: "m", scale: 1, offset: 0, dimension: { m: 1 } } };
const KEYS = "Arrows move the view, plus and minus zoom, and 0 shows all.";

export class Scene {
  /**
   * @param {Session} session
   * @param {SceneDescription} description
   */
  constructor(session, { label, layers, pointer }) {
    this.session = session;
    this.pointer = pointer;
    /** Whether dragging moves the view even though the program has a pointer. */
    this.moving = false;
    const positions = layers.flatMap(positionsOf);
    this.camera = new Camera(positions.some((place) => place.shape[0] === 3));
    this.length = positions[0]?.scalar ?? METRES;
    this.surface = new Surface(`${label}. ${KEYS}${pointer === null ? "" : " Enter clicks."}`, () => this.draw());
    /** @type {Layer[]} */
    this.layers = layers.map((layer) => this.makeLayer(layer));
    this.fields = this.layers.filter((layer) => layer instanceof Field);
    this.colourings = this.layers.flatMap(({ colouring }) => (colouring && !colouring.own ? [colouring] : []));
    this.ranges = [0, 1, 2].map(() => new SteadyRange((data) => roundSpan(data, 30)));
    /** @type {Span[]} */
    this.bounds = this.fields[0]?.bounds() ?? this.ranges.map((range) => range.span);
    /** @type {Frame | null} */
    this.frame = null;
    /** @type {number[]} How many reads each layer asked for. */
    this.asked = [];
    this.paintedDark = false;
    /** Whether a button or a finger is down on it. */
    this.held = false;
    const title = make("span", { class: "title" }, label);
    const caption = make("figcaption", {}, title, ...this.layers.map((layer) => layer.note), this.tools());
    const legends = this.colourings.map((colouring) => colouring.element);
    this.element = make("figure", { class: "scene" }, caption, this.surface.element, ...legends);
    this.surface.canvas.dataset.drag = pointer === null ? "view" : "pointer";
    this.shapeSurface();
    listen(this);
  }

  /** @param {LayerDescription} layer */
  makeLayer(layer) {
    if (layer.kind === "field") return new Field(this, layer);
    return layer.kind === "points" ? new Points(this, layer) : new Lines(this, layer);
  }

  tools() {
    const move = switchButton("Move", (on) => {
      this.moving = on;
      this.surface.canvas.dataset.drag = on ? "view" : "pointer";
    });
    const fit = switchButton("Fit colours", (on) => {
      for (const colouring of this.colourings) colouring.fit(on);
      this.paint();
    });
    fit.title = "Fit the colours to the part in view";
    return make(
      "div",
      { class: "tools" },
      ...(this.pointer === null ? [] : [move]),
      ...(this.colourings.length ? [fit] : []),
      button("−", () => this.move((camera) => camera.zoomBy(1 / ZOOM_FACTOR)), "Zoom out"),
      button("+", () => this.move((camera) => camera.zoomBy(ZOOM_FACTOR)), "Zoom in"),
      button("All", () => this.move((camera) => camera.reset()), "Show all"),
    );
  }

  /** @param {(camera: Camera) => void} change */
  move(change) {
    change(this.camera);
    if (this.colourings.some((colouring) => colouring.fitted)) this.paint();
    else this.surface.redraw();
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
   * The x and y, in metres, that the pointer has at a pixel.
   * @param {number[]} pixel
   * @returns {number[] | null}
   */
  positionAt(pixel) {
    return this.camera.unproject(pixel, this.fields[0]?.depth);
  }

  /**
   * The colour of marks that have none of their own.
   * @param {Layer} layer
   */
  ink(layer) {
    if (this.fields.length) return this.surface.style("--series-1");
    if (layer instanceof Lines && this.layers.length > 1) return this.surface.style("--muted");
    return this.surface.style(
      `--series-${this.layers.filter((other) => !(other instanceof Lines) || other === layer).indexOf(layer) % 6}`,
    );
  }

  reads() {
    const reads = this.surface.width ? this.layers.map((layer) => layer.reads()) : [];
    this.asked = reads.map((own) => own.length);
    return reads.flat();
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  show(frame, results, reads) {
    if (reads.length === 0) return;
    this.frame = frame;
    let first = 0;
    for (const [index, count] of this.asked.entries()) {
      this.layers[index].take(frame, results.slice(first, first + count), reads.slice(first, first + count));
      first += count;
    }
    this.paint();
  }

  paint() {
    const { frame } = this;
    if (!frame) return;
    this.paintedDark = darkScheme.matches;
    for (const layer of this.layers) layer.paint?.(frame);
    if (this.camera.untouched && !this.held) this.followBounds(frame.run);
    this.surface.redraw();
  }

  /**
   * Fields fix the scene's bounds; without one they follow the marks.
   * @param {number} run
   */
  followBounds(run) {
    const all = (this.fields.length ? this.fields : this.layers).map((layer) => layer.bounds());
    const data = [0, 1, 2].map((axis) => extent(all.flatMap((bounds) => [bounds[axis].low, bounds[axis].high])));
    // A flat or thin crowd is given some room across, so that it has a shape to fit.
    const room = Math.max(...data.map(({ low, high }) => high - low)) / 8;
    const roomy = (/** @type {Span} */ { low, high }) => {
      const extra = Math.max(0, room - (high - low)) / 2 || 0;
      return { low: low - extra, high: high + extra };
    };
    this.bounds = this.fields.length ? data : data.map((span, axis) => this.ranges[axis].follow(roomy(span), run));
  }

  /** A field's surface takes its shape, so that no room is left beside it. */
  shapeSurface() {
    const [across, up] = this.bounds.map(({ low, high }) => high - low);
    const shape = this.fields.length && !this.camera.solid ? Math.max(0.5, Math.min(across / up, 5)) : 1.45;
    this.element.style.setProperty("--shape", String(shape));
  }

  draw() {
    if (this.frame && this.paintedDark !== darkScheme.matches) return this.paint();
    const { surface, camera } = this;
    const { context, hover } = surface;
    camera.fit(this.viewBox(), this.bounds);
    const isBand = this.layers.every((layer) => layer instanceof Field && layer.axes === 1);
    if (camera.solid) drawFrame(surface, camera, this.length, this.bounds);
    else drawRulers(surface, camera, this.length, isBand);
    clipTo(context, camera.box);
    for (const layer of this.layers) {
      context.save();
      layer.draw(context);
      context.restore();
    }
    if (!hover || !this.holds(hover)) return surface.tell([]);
    if (String(hover) === String(camera.middle)) drawCursor(surface, hover);
    surface.tell(this.layers.flatMap((layer) => layer.readout?.(hover) ?? []));
  }

  /** @returns {Box} */
  viewBox() {
    const { width, height } = this.surface;
    if (this.camera.solid) return { left: 0, top: 0, width, height };
    const room = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom].map((at) => Math.max(1, at));
    const sides = this.bounds.map(({ low, high }) => high - low);
    const scale = Math.min(room[0] / sides[0], room[1] / sides[1]);
    const [across, up] = this.fields.length ? sides.map((side) => Math.max(side * scale, 24)) : room;
    return { left: MARGIN.left + (room[0] - across) / 2, top: MARGIN.top, width: across, height: up };
  }
}

/** @param {LayerDescription} layer */
function positionsOf(layer) {
  return layer.kind === "field" ? [] : [layer.kind === "points" ? layer.quantity : layer.from];
}

/**
 * @param {string} text
 * @param {(on: boolean) => void} change
 */
function switchButton(text, change) {
  const element = button(text, () => {
    element.ariaPressed = String(element.ariaPressed !== "true");
    change(element.ariaPressed === "true");
  });
  element.ariaPressed = "false";
  return element;
}
