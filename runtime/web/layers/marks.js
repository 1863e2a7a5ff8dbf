// Points and lines, and the dots and segments that other layers are made of too.

import { setText } from "../dom.js";
import { extent } from "../draw/range.js";
import { along } from "../render/order.js";
import { shaders } from "../render/shading.js";
import { numbers } from "../values/words.js";
import { Layer, reading } from "./layer.js";
import { extentOf, Rows } from "./rows.js";

/** @import { Batch } from "../render/renderer.js" */
/** @import { Scene } from "../scene/scene.js" */
/** @typedef {ReturnType<Layer["tint"]>} Tint */

/** In three dimensions, up to this many dots have soft edges, which show what is behind the dots that they cover. */
const MOST_SMOOTH = 4000;

const DOTS = shaders(
  "vec4 tint; vec2 offset; float radius;",
  `
uniform usampler2D x, y, z, radii, colours;
// The radius in pixels, or 0 if there are radii in the scene's units.
uniform float plain, zoom;

vec3 place(int row, int corner) {
  tint = colour_of(colours, row);
  radius = plain > 0.0 ? plain : max(0.75, number(radii, row) * zoom);
  offset = (radius + 0.5) * vec2(1.7321 * float(corner - 1), corner == 1 ? 2 : -1);
  missing = missing || tint.a == 0.0;
  return project(vec3(number(x, row), number(y, row), number(z, row))) + vec3(offset * pixel.xy, 0);
}`,
  `
uniform mat3 screen;
uniform float plain, ratio;
uniform bool soft;

void main() {
  float coverage = clamp((radius - length(offset)) * ratio + 0.5, 0.0, 1.0);
  float rise = sqrt(max(radius * radius - dot(offset, offset), 0.0));
  float depth = gl_FragCoord.z - (solid ? 0.5 * rise * pixel.z : 0.0);
  bool is_ball = solid && plain == 0.0 && radius > 2.0;
  gl_FragDepth = depth;
  emit(is_ball ? lit(tint, normalize(vec3(offset, rise)) * screen) : tint, soft ? coverage : round(coverage), depth);
}`,
);

const SEGMENTS = shaders(
  "vec4 tint;",
  `
uniform usampler2D x, y, z, to_x, to_y, to_z, colours;
uniform float width;

// Six corners make the shaft, and any three more a head.
vec3 place(int row, int corner) {
  tint = colour_of(colours, row);
  vec3 from = project(vec3(number(x, row), number(y, row), number(z, row)));
  vec3 to = project(vec3(number(to_x, row), number(to_y, row), number(to_z, row)));
  vec2 run = (to - from).xy / pixel.xy;
  missing = missing || length(run) == 0.0;
  float head = vertices > 6 ? min(0.45 * length(run), 5.0 * width) : 0.0;
  vec3 neck = mix(to, from, head / length(run));
  vec3 side = vec3(vec2(-run.y, run.x) / length(run) * pixel.xy, 0);
  // A line on a surface is drawn in front of it.
  vec3 nearer = vec3(0, 0, solid ? -1.5 * pixel.z : 0.0);
  if (corner >= 6) return nearer + (corner == 7 ? to : neck + 0.45 * head * float(corner - 7) * side);
  return nearer + (square_corner(corner).x == 0 ? from : neck) + width * (float(square_corner(corner).y) - 0.5) * side;
}`,
  "void main() { emit(tint, 1.0, gl_FragCoord.z); }",
);

const RODS = shaders(
  "vec4 tint; vec3 offset; vec3 heading; float radius;",
  `
uniform usampler2D x, y, z, to_x, to_y, to_z, radii, colours;
uniform float zoom;

// A rectangle around a rod with round ends. The offset is along it, across it, and how long it is, in pixels.
vec3 place(int row, int corner) {
  tint = colour_of(colours, row);
  radius = max(0.5, number(radii, row) * zoom);
  vec3 from = project(vec3(number(x, row), number(y, row), number(z, row)));
  vec3 run = (project(vec3(number(to_x, row), number(to_y, row), number(to_z, row))) - from) / pixel;
  float span = length(run.xy);
  heading = vec3(span > 0.0 ? run.xy / span : vec2(1, 0), run.z / max(span, 1e-3));
  offset = vec3(mix(vec2(-radius), vec2(span + radius, radius), vec2(square_corner(corner))), span);
  return from + vec3(offset.x * heading.xy + offset.y * vec2(-heading.y, heading.x), 0) * pixel;
}`,
  `
uniform mat3 screen;

void main() {
  float along = clamp(offset.x, 0.0, offset.z);
  vec2 away = (offset.x - along) * heading.xy + offset.y * vec2(-heading.y, heading.x);
  float rise = sqrt(max(radius * radius - dot(away, away), 0.0));
  float depth = gl_FragCoord.z + (solid ? 0.5 * (along * heading.z - rise) * pixel.z : 0.0);
  gl_FragDepth = depth;
  emit(solid && radius > 1.0 ? lit(tint, normalize(vec3(away, rise)) * screen) : tint, sign(rise), depth);
}`,
);

/**
 * @param {Tint} tint
 * @param {Float32Array[]} points
 * @param {Float32Array | number} radii In the scene's units, or else one in pixels.
 * @returns {Batch}
 */
export function dots(tint, points, radii) {
  const [x, y, z] = points;
  const size = typeof radii === "number" ? { plain: radii, radii: x } : { plain: 0, radii };
  const soft = x.length <= MOST_SMOOTH || !tint.layer.scene.camera.solid;
  const uniforms = { ...tint.uniforms, x, y, z, ...size, soft };
  return { ...tint, shaders: DOTS, uniforms, items: x.length, vertices: 3, nearness: (row) => along(row, points) };
}

/**
 * The radius in pixels at which so many dots can be told apart.
 * @param {number} count
 */
export function plainRadius(count) {
  return Math.max(0.75, Math.min(4, 120 / Math.sqrt(count)));
}

/**
 * A segment that has `nan` at either end is left out.
 * @param {Tint} tint
 * @param {Float32Array[]} from
 * @param {Float32Array[]} to
 * @param {number} width In pixels.
 * @returns {Batch}
 */
export function segments(tint, from, to, width, headed = false) {
  const [[x, y, z], [to_x, to_y, to_z]] = [from, to];
  const nearness = (/** @type {number[]} */ row) => {
    const far = along(row, from);
    return along(row, to).map((near, at) => (near + far[at]) / 2);
  };
  const uniforms = { ...tint.uniforms, x, y, z, to_x, to_y, to_z, width };
  return { ...tint, shaders: SEGMENTS, uniforms, items: to_x.length, vertices: headed ? 9 : 6, nearness };
}

/** A layer with one mark for each row. */
export class Marks extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   * @param {Place} positions
   * @param {(Place | undefined)[]} others
   */
  constructor(scene, description, positions, others) {
    super(scene, description, true);
    this.positions = positions;
    this.rows = new Rows(scene, [positions, description.colour, description.radius, ...others]);
    /** @type {Float32Array[][]} The points that were last drawn, each an x, a y and a z. */
    this.drawn = [];
  }

  reads() {
    return this.rows.reads();
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    this.rows.take(frame, results, reads);
    setText(this.note, this.rows.note);
  }

  get radii() {
    const { radius } = this.description;
    return radius && /** @type {Float32Array} */ (numbers(radius.scalar, this.rows.words(radius)[0]));
  }

  /** @param {Frame} frame */
  tintRows(frame) {
    const { camera } = this.scene;
    this.colouring?.lookAt([camera.zoom, camera.moved, camera.yaw, camera.pitch]);
    return this.tint(frame, this.rows.words(this.colour), (values) => {
      const [x, y] = camera.matrix().map((row) => along(row, this.drawn[0]));
      return Float64Array.from(values).filter((_, at) => this.scene.holds([x[at], y[at]]));
    });
  }

  extent() {
    const reach = this.scene.camera.stretches ? 0 : Math.max(0, extent(this.radii ?? []).high);
    return extentOf(this.scene, ...this.drawn).map(({ low, high }) => ({ low: low - reach, high: high + reach }));
  }

  /** @param {number} row */
  readout(row) {
    const { rows, positions, colour } = this;
    const name = rows.name(row, this.description.label);
    return [reading(name, positions, rows.words(positions), row), ...this.colourReadout(rows.words(colour), row)];
  }
}

export class Points extends Marks {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, description.quantity, []);
  }

  /** @param {Frame} frame */
  paint(frame) {
    this.drawn = [this.rows.vectors(this.positions)];
    return [dots(this.tintRows(frame), this.drawn[0], this.radii ?? plainRadius(this.rows.count))];
  }
}

export class Lines extends Marks {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    const { from, to } = /** @type {Required<LayerDescription>} */ (description);
    super(scene, description, from, [to]);
    this.ends = [from, to];
  }

  /** @param {Frame} frame */
  paint(frame) {
    this.drawn = this.ends.map((end) => this.rows.vectors(end));
    const { radii, rows, drawn } = this;
    const thin = segments(
      this.tintRows(frame),
      drawn[0],
      drawn[1],
      rows.count < 200 ? 2 : rows.count < 1000 ? 1.4 : 0.8,
    );
    if (radii) return [{ ...thin, shaders: RODS, uniforms: { ...thin.uniforms, radii } }];
    return [{ ...thin, unpicked: !this.legend }];
  }
}
