// A lattice column as the height of lit ground.

import { setText } from "../dom.js";
import { extent, roundSpan, SteadyRange } from "../draw/range.js";
import { shaders } from "../render/shading.js";
import { formatMeasure } from "../values/format.js";
import { unitOf } from "../values/units.js";
import { numbers, setting } from "../values/words.js";
import { Cells } from "./cells.js";
import { Layer, reading } from "./layer.js";

/** @import { Scene } from "../scene/scene.js" */

/** The range of a height that is no length, and has no `scale`, is drawn as this share of the lattice's width. */
const RELIEF = 0.25;

const GROUND = shaders(
  "vec4 tint; vec3 normal;",
  `
// The middles of the blocks along each side, and the heights of all.
uniform usampler2D across, up, heights, colours;
uniform vec2 size;
uniform mat3 to_scene;

int index(ivec2 block) { return block.y * int(size.x) + block.x; }

vec3 ground(ivec2 block) {
  block = clamp(block, ivec2(0), ivec2(size) - 1);
  return vec3(number(across, block.x), number(up, block.y), number(heights, index(block)));
}

// A neighbour that has no height counts as level.
vec3 beside(ivec2 block, float height) {
  missing = false;
  vec3 point = ground(block);
  return vec3(point.xy, missing ? height : point.z);
}

vec3 place(int square, int corner) {
  ivec2 first = ivec2(square % (int(size.x) - 1), square / (int(size.x) - 1));
  ivec2 block = first + square_corner(corner), x = ivec2(1, 0), y = ivec2(0, 1);
  vec3 point = ground(block);
  vec3 along_x = beside(block + x, point.z) - beside(block - x, point.z);
  vec3 along_y = beside(block + y, point.z) - beside(block - y, point.z);
  normal = to_scene * cross(direction(along_x), direction(along_y));
  tint = colour_of(colours, index(block));
  // A square is left out if any of its corners has no height.
  missing = false;
  for (int other = 0; other < 4; other++) number(heights, index(first + ivec2(other & 1, other >> 1)));
  return project(to_scene * point);
}`,
  `
void main() {
  emit(lit(tint, normalize(normal)), 1.0, gl_FragCoord.z);
}`,
);

export class Ground extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    const { quantity, colour } = description;
    super(scene, description, true, colour ?? quantity);
    this.cells = new Cells(scene, description, [quantity, colour]);
    this.range = new SteadyRange(roundSpan);
    this.heights = new Float32Array();
  }

  reads() {
    return this.cells.reads(this.cells.blocksOf(1));
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    this.cells.take(frame, results, reads);
  }

  /**
   * The heights as they are drawn. One that is a length is to scale.
   * @param {Frame} frame
   */
  measure(frame) {
    const { cells } = this;
    const { quantity } = this.description;
    const values = numbers(quantity.scalar, cells.words(quantity)[0]);
    const isLength = JSON.stringify(unitOf(quantity.scalar).dimension) === '{"m":1}';
    let [base, scale] = [0, setting(this.description.scale, frame) ?? (isLength ? 1 : null)];
    if (scale === null) {
      const { low, high } = this.range.follow(extent(values), frame.run);
      [base, scale] = [low, (RELIEF * Math.max(...cells.size) * cells.cell[0]) / (high - low)];
      const [from, to] = [low, high].map((end) => formatMeasure(quantity.scalar, Math.fround(end)));
      setText(this.note, `heights from ${from} to ${to}`);
    } else if (isLength) {
      setText(this.note, scale === 1 ? "" : `heights × ${Number(scale.toPrecision(4))}`);
    }
    const heights = new Float32Array(values.length);
    for (let at = 0; at < heights.length; at++) heights[at] = (values[at] - base) * scale;
    return heights;
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { cells } = this;
    const { blocks } = cells;
    if (!blocks) return [];
    const heights = this.measure(frame);
    this.heights = heights;
    const [across, up] = [0, 1].map((axis) => cells.middles(blocks, axis));
    const [wide, items] = [across.length - 1, (across.length - 1) * (up.length - 1)];
    const nearness = (/** @type {number[]} */ row) => {
      const [a, b, c] = cells.axes.map((axis) => row[axis]);
      return new Float32Array(items).map((_, square) => {
        const [x, y] = [square % wide, Math.floor(square / wide)];
        return a * across[x] + b * up[y] + c * heights[square + y] + row[3];
      });
    };
    const to_scene = [0, 1, 2].flatMap((axis) => cells.axes.map((own) => Number(own === axis)));
    const tint = this.tint(frame, cells.words(this.colour));
    const uniforms = { ...tint.uniforms, across, up, heights, size: blocks.size, to_scene };
    return [{ ...tint, shaders: GROUND, uniforms, items, vertices: 6, nearness }];
  }

  extent() {
    return this.cells.inScene([undefined, undefined, extent(this.heights)]);
  }

  /**
   * @param {number} _square
   * @param {number[]} point
   */
  readout(_square, point) {
    const { cells, colour } = this;
    const { quantity } = this.description;
    if (!cells.blocks) return [];
    const { stride, size } = cells.blocks;
    const block = (/** @type {number} */ axis) => Math.floor(point[cells.axes[axis]] / cells.cell[axis] / stride);
    const [x, y] = [0, 1].map((axis) => Math.max(0, Math.min(block(axis), size[axis] - 1)));
    const at = y * size[0] + x;
    const others = colour === quantity ? [] : this.colourReadout(cells.words(colour), at);
    return [
      cells.nameOfBlock(cells.blocks, at),
      reading(quantity.name, quantity, cells.words(quantity), at),
      ...others,
    ];
  }
}
