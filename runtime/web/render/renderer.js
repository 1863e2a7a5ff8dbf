// Draws the layers of one chart, and finds what lies under a pixel.
//
// A flat chart is drawn in the order written. In a solid one, what is opaque comes first, and leaves its depth. The
// rest is cut into slabs across the line of sight, which are blended from the farthest, so that layers may pass through
// each other.

import { make } from "../dom.js";
import { extent } from "../draw/range.js";
import { context } from "./gl.js";
import { farthestFirst, LEVELS } from "./order.js";

/** @import { Camera } from "../scene/camera.js" */
/** @import { Layer } from "../layers/layer.js" */
/** @import { Uniform } from "./gl.js" */
/** @import { Shaders } from "./shading.js" */
/**
 * @typedef {object} Batch Items of one shape: dots, segments, faces or tiles.
 * @property {Layer} layer
 * @property {Shaders} shaders
 * @property {Record<string, Uniform>} uniforms
 * @property {number} items
 * @property {number} vertices Of one item.
 * @property {boolean} opaque Whether any of it is.
 * @property {boolean} clear Whether any of it can be seen through.
 * @property {(row: number[]) => Float32Array} nearness Of each item, or of a volume's corners.
 * @property {boolean} [marches] Whether it is a volume, whose shader walks through the slab that it is given.
 * @property {boolean} [unpicked]
 */
/** @typedef {{layer: Layer, item: number, point: number[]}} Hit */

/** The ranges of opacity that a pass may keep. */
const [OPAQUE, CLEAR, VISIBLE] = [
  [0.998, 2],
  [0.002, 0.998],
  [0.002, 2],
];
/** Each slab of a volume is rounded to 8 bits, so there are fewer of those. */
const [SLABS, VOLUME_SLABS] = [256, 32];
const HOVER_PIXELS = 10;
const NO_LIST = new Uint32Array(1);

export class Renderer {
  /** @param {Camera} camera */
  constructor(camera) {
    this.camera = camera;
    /** @type {Batch[]} */
    this.batches = [];
    /** In CSS pixels, and the picture's pixels to one. */
    this.size = [1, 1];
    this.ratio = 1;
    this.picture = make("canvas");
    /** The views for which the picture and the hit were last worked out. */
    this.pictured = "";
    this.picked = "";
    /** @type {Hit | null} */
    this.hit = null;
  }

  /**
   * A list that equals the one before is not uploaded again, and if all do, the picture stands.
   * @param {Batch[]} batches
   */
  show(batches) {
    const before = this.batches;
    this.batches = batches.filter(({ items }) => items > 0);
    let changed = this.batches.length !== before.length;
    for (const [index, { uniforms }] of this.batches.entries()) {
      for (const name in uniforms) {
        const earlier = before[index]?.uniforms[name];
        if (isSame(uniforms[name], earlier)) uniforms[name] = earlier;
        else changed = true;
      }
    }
    if (changed) [this.pictured, this.picked] = ["", ""];
  }

  get pixels() {
    return this.size.map((side) => Math.max(1, Math.round(side * this.ratio)));
  }

  get view() {
    return String([this.camera.matrix(), this.camera.reach, this.size, this.ratio]);
  }

  /**
   * @param {CanvasRenderingContext2D} target
   * @param {number[]} size
   */
  draw(target, size) {
    [this.size, this.ratio] = [size, Math.min(2, devicePixelRatio)];
    const { picture, pixels, view } = this;
    if (view !== this.pictured) {
      this.pictured = view;
      const { canvas } = this.render();
      [picture.width, picture.height] = pixels;
      picture.getContext("2d")?.drawImage(canvas, 0, pixels[1] - canvas.height);
    }
    target.drawImage(picture, 0, 0, size[0], size[1]);
  }

  render() {
    const shared = context();
    if (!this.camera.solid) {
      this.pass(false, VISIBLE, this.batches);
      return shared;
    }
    const [opaque, clear] = [this.batches.filter((it) => it.opaque), this.batches.filter((it) => it.clear)];
    const hides = opaque.length > 0 && clear.some((batch) => batch.marches);
    if (hides) this.pass(true, OPAQUE, opaque);
    this.pass(false, OPAQUE, opaque);
    shared.gl.depthMask(false);
    this.blend(clear, hides ? shared.hits.texture : NO_LIST);
    return shared;
  }

  /**
   * Clears the picture or the hits, and draws whole batches.
   * @param {boolean} picking
   * @param {number[]} kept
   * @param {Batch[]} batches
   */
  pass(picking, kept, batches) {
    const shared = context();
    const { gl } = shared;
    shared.begin(this.pixels, picking);
    if (this.camera.solid) gl.enable(gl.DEPTH_TEST);
    else gl.disable(gl.DEPTH_TEST);
    const uniforms = { ...this.uniforms(), kept };
    for (const batch of batches) this.drawItems(batch, picking, uniforms, 0, batch.items);
  }

  /**
   * @param {Batch[]} batches
   * @param {Uniform} hits The depth of what is opaque, at which volumes end.
   */
  blend(batches, hits) {
    const { camera } = this;
    const nearness = batches.map((batch) => batch.nearness(camera.matrix()[2]));
    const span = extent(...nearness);
    const orders = nearness.map((own) => farthestFirst(own, span));
    const slabs = batches.length === 1 ? 1 : batches.some((batch) => batch.marches) ? VOLUME_SLABS : SLABS;
    const common = { ...this.uniforms(), kept: CLEAR, hits };
    const depthOf = (/** @type {number} */ level) =>
      -(span.low + ((span.high - span.low) * level) / (LEVELS - 1)) / camera.reach;
    for (let far = 0, near = LEVELS / slabs; far < LEVELS; far = near, near += LEVELS / slabs) {
      for (const [index, batch] of batches.entries()) {
        const { order, starts } = orders[index];
        if (batch.marches) this.drawItems(batch, false, { ...common, slab: [near, far].map(depthOf) }, 0, 1);
        else this.drawItems(batch, false, { ...common, order, sorted: true }, starts[far], starts[near]);
      }
    }
  }

  /**
   * @param {Batch} batch
   * @param {boolean} picking
   * @param {Record<string, Uniform>} common
   * @param {number} first
   * @param {number} end
   */
  drawItems(batch, picking, common, first, end) {
    if (first === end) return;
    const [shared, index, { shaders, vertices }] = [context(), this.batches.indexOf(batch), batch];
    const uniforms = { ...common, ...batch.uniforms, vertices, batch: index };
    shared.use(picking ? shaders.picking : shaders.drawing, uniforms, this, String(index));
    shared.gl.drawArrays(shared.gl.TRIANGLES, first * vertices, (end - first) * vertices);
  }

  /** What shading.js declares. Points are taken from an origin near them, so that a deep zoom keeps its digits. */
  uniforms() {
    const { camera, size } = this;
    const { reach, scale } = camera;
    const origin = camera.centre.map(Math.fround);
    const factors = [2 / size[0], -2 / size[1], -1 / reach];
    const toClip = (/** @type {number[]} */ at) => at.map((part, axis) => part * factors[axis] + [-1, 1, 0][axis]);
    const [right, up, eye] = camera.basis();
    const middle = camera.unproject([size[0] / 2, size[1] / 2, 0]);
    const spread = [size[0] / 2 / scale, size[1] / 2 / scale, -reach];
    return {
      to_clip: camera.matrix().flatMap((row, axis) => row.slice(0, 3).map((part) => part * factors[axis])),
      from_clip: [0, 1, 2].flatMap((axis) => [right, up, eye].map((way, index) => way[axis] * spread[index])),
      clip_middle: middle,
      origin,
      origin_in_clip: toClip(camera.project(origin)),
      logarithmic: camera.log.map(Number),
      solid: camera.solid,
      eye,
      light: [0, 1, 2].map((axis) => -0.55 * right[axis] + 0.6 * up[axis] + 0.58 * eye[axis]),
      screen: [right, up, eye].flat(),
      pixel: [2 / size[0], 2 / size[1], 1 / scale / reach],
      zoom: scale,
      ratio: this.ratio,
      order: NO_LIST,
      sorted: false,
      hits: NO_LIST,
      slab: [-1, 1],
    };
  }

  /**
   * The foremost thing that is drawn at a pixel, or else the nearest one beside it.
   * @param {number[]} pixel
   */
  pick(pixel) {
    const asked = `${this.view} ${pixel}`;
    if (asked !== this.picked) [this.picked, this.hit] = [asked, this.find(pixel)];
    return this.hit;
  }

  /**
   * @param {number[]} pixel
   * @returns {Hit | null}
   */
  find(pixel) {
    const batches = this.batches.filter((batch) => !batch.unpicked);
    if (batches.length === 0) return null;
    const [{ gl }, { ratio, pixels }] = [context(), this];
    const reach = Math.round(HOVER_PIXELS * ratio);
    const side = 2 * reach + 1;
    const [left, bottom] = [Math.floor(pixel[0] * ratio) - reach, pixels[1] - 1 - Math.floor(pixel[1] * ratio) - reach];
    const words = new Uint32Array(4 * side * side);
    gl.enable(gl.SCISSOR_TEST);
    gl.scissor(left, bottom, side, side);
    this.pass(true, VISIBLE, batches);
    gl.readPixels(left, bottom, side, side, gl.RGBA_INTEGER, gl.UNSIGNED_INT, words);
    gl.disable(gl.SCISSOR_TEST);
    const offsetOf = (/** @type {number} */ at) => [(at % side) - reach, reach - Math.floor(at / side)];
    let [nearest, least] = [-1, reach];
    for (let at = 0; at < side * side; at++) {
      const away = Math.hypot(...offsetOf(at));
      if (words[4 * at] !== 0 && away < least) [nearest, least] = [at, away];
    }
    if (nearest < 0) return null;
    const [id, depth] = [words[4 * nearest], new Float32Array(words.buffer)[4 * nearest + 1]];
    const place = [
      ...offsetOf(nearest).map((by, axis) => pixel[axis] + by / ratio),
      (1 - 2 * depth) * this.camera.reach,
    ];
    return { layer: this.batches[(id >>> 24) - 1].layer, item: id & 0xffffff, point: this.camera.unproject(place) };
  }
}

/**
 * @param {any} first A uniform.
 * @param {any} second
 * @returns {boolean}
 */
function isSame(first, second) {
  if (first?.halves) return isSame(first.size, second?.size) && isSame(first.halves, second?.halves);
  if (typeof first !== "object" || first.length !== second?.length) return first === second;
  for (let at = 0; at < first.length; at++) if (!Object.is(first[at], second[at])) return false;
  return true;
}
