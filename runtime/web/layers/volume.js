// A column of a three-dimensional lattice: as a cloud, or as the surface on which it has one value.

import { setText } from "../dom.js";
import { extentOfHistogram } from "../draw/range.js";
import { along } from "../render/order.js";
import { shaders } from "../render/shading.js";
import { Colouring } from "../scene/colouring.js";
import { formatMeasure } from "../values/format.js";
import { fromUnit } from "../values/units.js";
import { columnsOf, setting } from "../values/words.js";
import { excess, Layer } from "./layer.js";

/** @import { Scene } from "../scene/scene.js" */
/** @import { Voxels } from "../render/gl.js" */

/** The most values in a frame, and along a side. */
const [MOST_VALUES, MOST_ACROSS] = [2 ** 24, 2048];
const SHADES = 256;
/** A cloud at its thickest dims what is behind it by e to this power over the lattice's longest side. */
const THICKNESS = 24;

/** A triangle covers the screen, and each pixel's ray is walked from the front, a cell at a time. */
const RAYS = [
  "vec2 clip;",
  `
vec3 place(int item, int corner) {
  clip = vec2(corner == 1 ? 3 : -1, corner == 2 ? 3 : -1);
  return vec3(clip, -1);
}`,
  `
uniform sampler3D voxels;
uniform usampler2D colours, hits;
uniform mat3 from_clip;
// The lattice's sides, and those of the voxels, whose last may reach past it.
uniform vec3 clip_middle, sides, covered;
// The depths between which to draw, and a factor and a term that turn a voxel into what is drawn.
uniform vec2 slab, mapping;

// A ray is start + depth * way, in the voxels' coordinates. Its samples are a pace apart, wherever slabs begin.
vec3 start, way;
float pace, jitter;

float longest() { return max(covered.x, max(covered.y, covered.z)); }

// The depths at which the ray enters the lattice, and leaves it or is hidden.
vec2 enter() {
  start = (clip_middle + from_clip * vec3(clip, 0)) / covered;
  way = from_clip[2] / covered;
  // A coarse lattice gets several samples to a cell.
  pace = 1.0 / length(way * max(vec3(textureSize(voxels, 0)), 48.0 * covered / longest()));
  jitter = fract(52.9829 * fract(dot(gl_FragCoord.xy, vec2(0.06711056, 0.00583715))));
  vec3 safe = mix(way, vec3(1e-9), lessThan(abs(way), vec3(1e-9)));
  vec3 low = -start / safe, high = (sides / covered - start) / safe;
  vec3 near = min(low, high), far = max(low, high);
  uvec2 hit = texelFetch(hits, min(ivec2(gl_FragCoord.xy), textureSize(hits, 0) - 1), 0).xy;
  float hidden = hit.x == 0u ? 1.0 : 2.0 * uintBitsToFloat(hit.y) - 1.0;
  return vec2(max(max(near.x, near.y), near.z), min(min(min(far.x, far.y), far.z), hidden));
}

float value(vec3 at) { return textureLod(voxels, at, 0.0).x * mapping.x + mapping.y; }
`,
];

const CLOUD = shaders(
  RAYS[0],
  RAYS[1],
  `${RAYS[2]}
uniform bool own, diverges;
// The share of a range across zero at which the cloud is clear.
uniform float zero;

float density(float share) { return clamp(diverges ? abs(share - zero) / max(zero, 1.0 - zero) : share, 0.0, 1.0); }

vec4 cloud(vec3 at) {
  if (own) return clamp(textureLod(voxels, at, 0.0), 0.0, 1.0);
  float share = value(at);
  if (isnan(share)) return vec4(1, 0, 0.85, 1);
  vec4 colour = colour_of(colours, int(clamp(share, 0.0, 1.0) * ${SHADES - 1}.0 + 0.5));
  colour.a *= density(share);
  // The outskirts of a coloured cloud are thinner still, or their colour would hide its heart's.
  if (colour.a == 0.0 || textureSize(colours, 0).x > 1) return vec4(colour.rgb, colour.a * colour.a);
  // One colour alone shows no shape, so the cloud shades itself.
  vec3 lightward = 0.035 * light * longest() / covered;
  float shadow = density(value(at + lightward)) + density(value(at + 2.5 * lightward));
  return vec4(colour.rgb * (0.4 + 0.6 * exp(-1.6 * shadow)), colour.a);
}

void main() {
  vec2 ends = enter();
  ends = vec2(max(ends.x, slab.x), min(ends.y, slab.y));
  vec4 sum = vec4(0);
  float dimming = opacity * ${THICKNESS}.0 * pace * length(from_clip[2] / longest());
  for (float at = ceil(ends.x / pace - jitter) + jitter; at * pace < ends.y && sum.a < 0.995; at++) {
    vec4 colour = cloud(start + at * pace * way);
    sum += (1.0 - sum.a) * (1.0 - exp(-colour.a * dimming)) * vec4(colour.rgb, 1);
  }
  emit_as_is(sum, 0.0);
}`,
);

const LEVEL = shaders(
  RAYS[0],
  RAYS[1],
  `${RAYS[2]}
vec3 normal_at(vec3 at) {
  vec3 rise;
  for (int axis = 0; axis < 3; axis++) {
    vec3 cell = mat3(1)[axis] / vec3(textureSize(voxels, 0));
    rise[axis] = value(at + cell) - value(at - cell);
  }
  return direction(rise);
}

void main() {
  vec2 ends = enter();
  vec4 tint = colour_of(colours, 0), sum = vec4(0);
  float alpha = tint.a * opacity, first = 1.0;
  if (alpha < kept.x || alpha > kept.y) discard;
  float near = max(ends.x, floor(slab.x / pace) * pace), before = value(start + near * way);
  for (float at = floor(near / pace) + 1.0; near < min(ends.y, slab.y) && sum.a < 0.995; at++) {
    float far = min(at * pace, ends.y), after = value(start + far * way);
    if (before >= 0.0 && after < 0.0 || before < 0.0 && after >= 0.0) {
      vec2 bracket = vec2(near, far);
      for (int round = 0; round < 6; round++) {
        float middle = (bracket.x + bracket.y) / 2.0;
        bracket[value(start + middle * way) < 0.0 == before < 0.0 ? 0 : 1] = middle;
      }
      if (bracket.x >= slab.x && bracket.x < slab.y) {
        first = min(first, bracket.x);
        sum += (1.0 - sum.a) * alpha * vec4(lit(tint, normal_at(start + bracket.x * way)).rgb, 1);
      }
    }
    near = far;
    before = after;
  }
  if (sum.a == 0.0) discard;
  gl_FragDepth = 0.5 + 0.5 * first;
  emit_as_is(sum, 0.5 + 0.5 * first);
}`,
);

export class Volume extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, false);
    const { label, quantity, colour, level } = description;
    /** The range of its values, which has a legend only if they choose the colours. */
    this.values = new Colouring(label, quantity, description, true);
    this.columns = columnsOf(quantity);
    const { size, spacing } = scene.session.description.tables[this.columns[0].table];
    this.size = size;
    this.spacing = spacing;
    this.isMapped = !colour && !level && !this.values.own;
    /** The values that are next read as 0 and 1. They keep most digits near 0. */
    this.asked = { low: 0, high: 1 };
    /** @type {{voxels: Voxels, stride: number, low: number, high: number} | null} */
    this.held = null;
    this.measured = { low: 0, high: 1 };
  }

  get legend() {
    return this.isMapped ? this.values : undefined;
  }

  /** @returns {Read[]} */
  reads() {
    const { columns, size, values } = this;
    const { quantity, low, high } = this.description;
    const countAt = (/** @type {number} */ stride) =>
      size.reduce((all, side) => all * Math.ceil(side / stride), columns.length);
    const most = Math.min(countAt(1), MOST_VALUES);
    const allowed = most / excess(this.scene, this, most / 2);
    let stride = Math.ceil(Math.max(...size) / MOST_ACROSS);
    while (countAt(stride) > Math.max(allowed, columns.length)) stride++;
    const float = quantity.scalar.kind === "float";
    /** @type {Read[]} */
    const reads = columns.map((column) => ({ kind: "voxels", column, float, stride, ...this.asked }));
    if (values.own || (low && high && !values.fitted)) return reads;
    return [...reads, { kind: "histogram", column: columns[0], float, low: 0, high: 1, bins: 1 }];
  }

  /**
   * @param {Frame} _frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(_frame, results, [read]) {
    if (read?.kind !== "voxels") return;
    const channels = this.columns.length;
    const size = this.size.map((side) => Math.ceil(side / read.stride));
    const count = size[0] * size[1] * size[2];
    const planes = results.slice(0, channels).map((words) => new Uint16Array(words.buffer, words.byteOffset, count));
    const halves = channels === 1 ? planes[0] : new Uint16Array(4 * count).map((_, at) => planes[at & 3][at >> 2]);
    this.held = { ...read, voxels: { size, halves, channels } };
    if (results.length > channels) this.measured = extentOfHistogram(results[channels]);
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { held, values, spacing } = this;
    if (!held) return [];
    const { quantity } = this.description;
    const level = setting(this.description.level, frame);
    const colour = values.own ? null : values.follow(frame, () => this.measured);
    const [low, high] = [values.span.low, values.span.high].map((end) => fromUnit(values.unit, end));
    const zero = level ?? low;
    const width = Math.max(high - low, Math.abs(zero) * 1e-5);
    if (Number.isFinite(zero + width)) this.asked = { low: Math.fround(zero), high: Math.fround(zero + width) };
    const thinned = held.stride > 1 ? `one cell in ${held.stride ** 3} drawn` : "";
    setText(this.note, `${level === null ? "" : `at ${formatMeasure(quantity.scalar, level)}`} ${thinned}`.trim());

    const tint = this.tint(frame, []);
    const shade = (/** @type {number} */ at) =>
      values.span.low + ((values.span.high - values.span.low) * at) / (SHADES - 1);
    const shades = colour && this.isMapped && Uint32Array.from({ length: SHADES }, (_, at) => colour(shade(at)));
    const sides = this.size.map((side) => side * spacing);
    const uniforms = {
      ...tint.uniforms,
      colours: shades || tint.uniforms.colours,
      voxels: held.voxels,
      sides,
      covered: held.voxels.size.map((count) => count * held.stride * spacing),
      mapping: [(held.high - held.low) / width, (held.low - zero) / width],
      own: values.own,
      diverges: values.span.low < 0 && values.span.high > 0,
      zero: -values.span.low / (values.span.high - values.span.low),
    };
    const corners = sides.map((side, axis) => Array.from({ length: 8 }, (_, corner) => side * ((corner >> axis) & 1)));
    const nearness = (/** @type {number[]} */ row) => along(row, corners);
    const kind = level === null ? { shaders: CLOUD, opaque: false, clear: true, unpicked: true } : { shaders: LEVEL };
    return [{ ...tint, ...kind, uniforms, items: 1, vertices: 3, nearness, marches: true }];
  }

  fills() {
    return this.size.map((side) => ({ low: 0, high: side * this.spacing }));
  }
}
