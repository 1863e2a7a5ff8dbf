// A lattice column as a picture.

import { shaders } from "../render/shading.js";
import { formatValue } from "../values/format.js";
import { symbolOf, unitOf } from "../values/units.js";
import { Cells } from "./cells.js";
import { Layer } from "./layer.js";

/** @import { Scene } from "../scene/scene.js" */

/** The picture is this many tiles a side, so that it can be put in order of depth among other things. */
const TILES = 32;

const PICTURE = shaders(
  "vec2 block;",
  `
uniform vec3 first, across, up;
// The blocks that the picture covers, of which the last may be in part.
uniform vec2 covered;

vec3 place(int tile, int corner) {
  vec2 share = vec2(ivec2(tile % ${TILES}, tile / ${TILES}) + square_corner(corner)) / ${TILES}.0;
  block = share * covered;
  return project(first) + to_clip * (share.x * across + share.y * up) * vec3(1, 1, solid);
}`,
  `
uniform usampler2D colours;
uniform vec2 size;

vec4 block_at(vec2 at) {
  ivec2 whole = ivec2(clamp(at, vec2(0), size - 0.5));
  return colour_of(colours, whole.y * int(size.x) + whole.x);
}

void main() {
  vec4 colour = block_at(block);
  // Blocks of under three pixels are blended, or some would look wider than others.
  if (length(vec2(dFdx(block.x), dFdy(block.x))) > 0.34) {
    vec2 low = floor(block - 0.5), share = block - 0.5 - low;
    colour = mix(mix(block_at(low), block_at(low + vec2(1, 0)), share.x),
                 mix(block_at(low + vec2(0, 1)), block_at(low + 1.0), share.x), share.y);
  }
  emit(colour, 1.0, gl_FragCoord.z);
}`,
);

export class Field extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, false, description.quantity);
    this.cells = new Cells(scene, description, [description.quantity]);
    this.note = this.cells.note;
    /** @type {string[]} */
    this.hovered = [];
  }

  reads() {
    const { cells, colouring } = this;
    const { hover } = this.scene.surface;
    const reads = cells.reads(cells.blocksOf(1 / Math.min(2, devicePixelRatio)));
    const origin = hover && !colouring?.own ? cells.cellAt(hover) : [-1, -1];
    const isInside = origin.every((at, axis) => at >= 0 && at < cells.size[axis]);
    return isInside ? [...reads, ...cells.reads({ origin, stride: 1, size: [1, 1] })] : reads;
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    const { quantity } = this.description;
    const [words, read] = [this.cells.take(frame, results, reads).map(([word]) => word), reads.at(-1)];
    this.hovered = [];
    if (words.length === 0 || read?.kind !== "cells") return;
    const value = `${formatValue(quantity, words, this.scene.session.names)} ${symbolOf(unitOf(quantity.scalar))}`;
    this.hovered = [this.cells.name(read.origin), `${quantity.name}: ${value.trim()}`];
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { cells, colouring } = this;
    if (!cells.blocks || !colouring) return [];
    const { origin, stride, size } = cells.blocks;
    colouring.lookAt(cells.blocks);
    colouring.partial = size.some((blocks, axis) => blocks * stride < cells.size[axis]);
    const tint = this.tint(frame, cells.words(this.colour));
    const shown = size.map((blocks, axis) => Math.min(blocks * stride, cells.size[axis] - origin[axis]));
    const [first, across, up] = [
      [origin[0] * cells.cell[0], origin[1] * cells.cell[1], cells.depth],
      [shown[0] * cells.cell[0], 0, 0],
      [0, shown[1] * cells.cell[1], 0],
    ].map((parts) => cells.inScene(parts));
    const nearness = (/** @type {number[]} */ row) =>
      Float32Array.from({ length: TILES * TILES }, (_, tile) => {
        const [u, v] = [tile % TILES, Math.floor(tile / TILES)].map((at) => (at + 0.5) / TILES);
        return first.reduce((sum, part, axis) => sum + row[axis] * (part + u * across[axis] + v * up[axis]), row[3]);
      });
    const uniforms = { ...tint.uniforms, first, across, up, size, covered: shown.map((count) => count / stride) };
    const unpicked = !this.scene.camera.solid;
    return [{ ...tint, shaders: PICTURE, uniforms, items: TILES * TILES, vertices: 6, nearness, unpicked }];
  }

  extent() {
    const { depth } = this.cells;
    return this.cells.inScene([undefined, undefined, { low: depth, high: depth }]);
  }

  readout() {
    return this.hovered;
  }
}
