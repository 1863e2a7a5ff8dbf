// Points and lines. Of a table too large to draw, the source sends an even sample of the rows.

import { make, setText } from "../dom.js";
import { fromCss, pack, toCss } from "../draw/colours.js";
import { Picture } from "../draw/picture.js";
import { extent } from "../draw/range.js";
import { formatCount, formatMeasure, formatNumber } from "../values/format.js";
import { columnsOf, numbers, setting, widthOf, wordsOf } from "../values/words.js";
import { Colouring } from "./colouring.js";

/** @import { Layer, Scene } from "./scene.js" */
/** @typedef {Float32Array | Int32Array} Plane */

const MOST_ROWS = 1 << 17;
/** Up to this many marks are drawn with smooth edges. */
const MOST_SMOOTH = 4000;
const HOVER_PIXELS = 10;

/** What points and lines share: some places of one table, sampled at the same rows. */
class Marks {
  /**
   * @param {Scene} scene
   * @param {Place} position
   * @param {(Place | null)[]} others
   */
  constructor(scene, position, others) {
    this.scene = scene;
    this.table = columnsOf(position)[0].table;
    this.places = [position, ...others];
    this.rows = 0;
    this.stride = 1;
    /** The number of marks, and for each place the words of each of its elements. */
    this.count = 0;
    /** @type {Uint32Array[][]} */
    this.words = this.places.map(() => []);
    this.picture = new Picture();
    this.note = make("span");
  }

  /** @returns {Read[]} */
  reads() {
    const stride = Math.max(1, Math.ceil(this.rows / MOST_ROWS));
    // Leaves room for rows that arrive before the next frame.
    const count = Math.min(MOST_ROWS, 256 * Math.ceil((this.rows * 1.125) / stride / 256 + 1));
    return this.places.flatMap(columnsOf).map((column) => ({ kind: "rows", column, first: 0, stride, count }));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, [read]) {
    const wasEmpty = this.rows === 0;
    this.rows = frame.rows[this.table];
    this.stride = read.kind === "rows" ? read.stride : 1;
    const whole = Math.floor(this.rows / this.stride);
    // The first few rows of a large table would give the scene the wrong bounds.
    this.count = wasEmpty && results[0].length < whole ? 0 : Math.min(results[0].length, whole);
    const lists = results.map((words) => words.subarray(0, this.count));
    this.words = this.places.map((place) => lists.splice(0, columnsOf(place).length));
    setText(this.note, this.stride > 1 ? `${formatCount(this.count)} of ${formatCount(this.rows)} rows drawn` : "");
  }

  /**
   * @param {number} index Among the places.
   * @returns {Plane[]}
   */
  planes(index) {
    const place = this.places[index];
    return place ? this.words[index].map((words) => numbers(place.scalar, words)) : [];
  }

  /** @param {number[]} indexes The places that hold positions. */
  boundsOf(indexes) {
    const ends = indexes.map((index) => this.planes(index));
    return [0, 1, 2].map((axis) => extent(...ends.map((planes) => planes[axis] ?? (this.count ? [0] : []))));
  }

  /**
   * The screen's x and y, and the nearness, of each mark's position.
   * @param {number} index Among the places.
   */
  project(index) {
    const [x, y, z] = this.planes(index);
    return this.scene.camera.matrix().map(([a, b, c, d]) => {
      const projected = new Float32Array(this.count);
      for (let at = 0; at < this.count; at++) projected[at] = a * x[at] + b * y[at] + (z ? c * z[at] : 0) + d;
      return projected;
    });
  }

  /**
   * Draws on a cleared picture of the whole surface.
   * @param {CanvasRenderingContext2D} context
   * @param {(picture: Picture, ratio: number) => void} plot Is told the picture's pixels to a CSS pixel.
   */
  drawPixels(context, plot) {
    const { width, height } = this.scene.surface;
    const ratio = Math.min(2, devicePixelRatio);
    this.picture.resize(Math.ceil(width * ratio), Math.ceil(height * ratio));
    this.picture.pixels.fill(0);
    plot(this.picture, ratio);
    this.picture.commit();
    context.drawImage(this.picture.canvas, 0, 0, this.picture.image.width / ratio, this.picture.image.height / ratio);
  }
}

/** @implements {Layer} */
export class Points extends Marks {
  /**
   * @param {Scene} scene
   * @param {PointsLayer} description
   */
  constructor(scene, description) {
    const { quantity, colour, radius } = description;
    super(scene, quantity, [colour, radius]);
    this.description = description;
    const isMapped = colour && (colour.table !== null || widthOf(colour) < 3);
    this.colouring = isMapped ? new Colouring(colour.name, colour, description, true) : undefined;
    this.colours = new Uint32Array();
    /** @type {number | null} In metres, if every point has the same. */
    this.radius = null;
  }

  bounds() {
    const reach = this.radius ?? Math.max(0, extent(...this.planes(2)).high);
    return this.boundsOf([0]).map(({ low, high }) => ({ low: low - reach, high: high + reach }));
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { colour, radius } = this.description;
    this.radius = radius?.table === null ? setting(radius, frame) : null;
    this.colours = new Uint32Array(this.count);
    const shared = colour?.table === null ? wordsOf(colour, frame) : null;
    if (this.colouring) {
      const { zoom, moved, yaw, pitch } = this.scene.camera;
      this.colouring.lookAt([zoom, moved, yaw, pitch]);
      this.colouring.take(shared ? Array.from(shared, (word) => this.colours.map(() => word)) : this.words[1]);
      this.colouring.paint(this.colours, frame, (values) => this.onlyInView(values));
    } else if (colour && shared) {
      const [red, green, blue, alpha = 1] = numbers(colour.scalar, shared);
      this.colours.fill(pack(red, green, blue, alpha));
    } else {
      this.colours.fill(fromCss(this.scene.ink(this)));
    }
  }

  /** @param {ArrayLike<number>} values */
  onlyInView(values) {
    const [x, y] = this.project(0);
    return Float64Array.from(values).filter((_, at) => this.scene.holds([x[at], y[at]]));
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (this.count === 0) return;
    const { camera } = this.scene;
    const [x, y, near] = this.project(0);
    const [radii] = this.planes(2);
    const plain = Math.max(0.75, Math.min(4, 120 / Math.sqrt(this.count)));
    const radiusOf = (/** @type {number} */ at) => {
      const metres = radii ? radii[at] : this.radius;
      return metres === null ? plain : Math.max(0.75, metres * camera.scale);
    };
    const order = camera.solid ? farthestFirst(near) : Uint32Array.from(x.keys());
    if (this.count > MOST_SMOOTH) {
      return this.drawPixels(context, (picture, ratio) => {
        for (const at of order) picture.dot(x[at] * ratio, y[at] * ratio, radiusOf(at) * ratio, this.colours[at]);
      });
    }
    for (const at of order) {
      context.fillStyle = toCss(this.colours[at]);
      context.globalAlpha = (this.colours[at] >>> 24) / 255;
      context.beginPath();
      context.arc(x[at], y[at], radiusOf(at), 0, 2 * Math.PI);
      context.fill();
    }
  }

  /** @param {number[]} cursor */
  readout(cursor) {
    if (this.count === 0) return [];
    const [x, y] = this.project(0);
    let [nearest, least] = [-1, HOVER_PIXELS ** 2];
    for (let at = 0; at < this.count; at++) {
      const squared = (x[at] - cursor[0]) ** 2 + (y[at] - cursor[1]) ** 2;
      if (squared < least) [nearest, least] = [at, squared];
    }
    if (nearest < 0) return [];
    const { label, quantity, colour } = this.description;
    const position = this.planes(0).map((plane) => formatMeasure(quantity.scalar, plane[nearest]));
    const lines = [`${this.stride === 1 ? `row ${nearest}` : label}: ${position.join(", ")}`];
    const values = this.planes(1).map((plane) => plane[nearest]);
    if (!colour || values.length === 0) return lines;
    const format = (/** @type {number} */ value) =>
      this.colouring?.own ? formatNumber(value, 3) : formatMeasure(colour.scalar, value);
    return [...lines, `${colour.name}: ${values.map(format).join(", ")}`];
  }
}

/** @implements {Layer} */
export class Lines extends Marks {
  /**
   * @param {Scene} scene
   * @param {LinesLayer} description
   */
  constructor(scene, { from, to }) {
    super(scene, from, [to]);
  }

  bounds() {
    return this.boundsOf([0, 1]);
  }

  /**
   * An end that is reached through `none` is `nan`, and its segment is left out.
   * @param {CanvasRenderingContext2D} context
   */
  draw(context) {
    if (this.count === 0) return;
    const [[x, y], [toX, toY]] = [this.project(0), this.project(1)];
    const ink = this.scene.ink(this);
    if (this.count > MOST_SMOOTH) {
      const pixel = fromCss(ink);
      return this.drawPixels(context, (picture, ratio) => {
        for (let at = 0; at < this.count; at++) {
          picture.segment(x[at] * ratio, y[at] * ratio, (toX[at] - x[at]) * ratio, (toY[at] - y[at]) * ratio, pixel);
        }
      });
    }
    context.beginPath();
    for (let at = 0; at < this.count; at++) {
      if (!Number.isFinite(x[at] + y[at] + toX[at] + toY[at])) continue;
      context.moveTo(x[at], y[at]);
      context.lineTo(toX[at], toY[at]);
    }
    context.strokeStyle = ink;
    context.lineWidth = this.count < 200 ? 2 : 0.8;
    context.stroke();
  }
}

/**
 * A counting sort into layers of depth, which is close enough for dots.
 * @param {Float32Array} nearness
 */
function farthestFirst(nearness) {
  const layers = 1024;
  const { low, high } = extent(nearness);
  const layerOf = Uint16Array.from(nearness, (near) => ((near - low) / (high - low)) * (layers - 1));
  const starts = new Uint32Array(layers + 1);
  for (const layer of layerOf) starts[layer + 1]++;
  for (let layer = 1; layer <= layers; layer++) starts[layer] += starts[layer - 1];
  const order = new Uint32Array(nearness.length);
  for (let at = 0; at < order.length; at++) order[starts[layerOf[at]]++] = at;
  return order;
}
