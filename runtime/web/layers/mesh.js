// Triangles and quadrilaterals, by the relations to their corners.

import { setText } from "../dom.js";
import { along } from "../render/order.js";
import { shaders } from "../render/shading.js";
import { columnsOf } from "../values/words.js";
import { Layer, reading } from "./layer.js";
import { extentOf, Rows } from "./rows.js";

/** @import { Scene } from "../scene/scene.js" */

const FACES = shaders(
  "vec4 tint; vec3 normal; vec3 from_edges;",
  `
uniform usampler2D a, b, c, d, x, y, z, normal_x, normal_y, normal_z, colours;
uniform int nodes;
uniform bool by_face;

vec3 node(uint row) {
  missing = missing || row >= uint(nodes);
  int at = int(min(row, uint(nodes)));
  return vec3(number(x, at), number(y, at), number(z, at));
}

// A quadrilateral is the triangles abc and cda.
vec3 place(int face, int corner) {
  uvec3 rows = uvec3(word(a, face), word(b, face), word(c, face));
  bool is_split = vertices > 3 && word(d, face) < uint(nodes);
  if (corner >= 3) rows = uvec3(rows.z, word(d, face), rows.x);
  mat3 points = mat3(node(rows.x), node(rows.y), node(rows.z));
  int own = corner % 3, row = missing ? 0 : int(rows[own]);
  tint = colour_of(colours, by_face ? face : row);
  from_edges = vec3(own == 0, own == 1 || is_split, own == 2);
  normal = direction(cross(direction(points[1] - points[0]), direction(points[2] - points[0])));
  vec3 shared_normal = direction(uintBitsToFloat(uvec3(word(normal_x, row), word(normal_y, row), word(normal_z, row))));
  // A corner at a crease keeps the face's own normal.
  float agreement = dot(normal, shared_normal);
  if (abs(agreement) > 0.8) normal = sign(agreement) * shared_normal;
  return project(points[own]);
}`,
  `
uniform bool outlined;

void main() {
  vec3 steps = fwidth(from_edges) + 1e-9, pixels = from_edges / steps;
  float edge = 1.0 - smoothstep(0.3, 1.3, min(pixels.x, min(pixels.y, pixels.z)));
  // Edges fade out as faces get small.
  float shade = outlined ? 0.45 * edge * (1.0 - smoothstep(0.1, 0.3, max(steps.x, steps.z))) : 0.0;
  vec4 colour = solid ? lit(tint, normalize(normal)) : tint;
  emit(vec4(colour.rgb * (1.0 - shade), colour.a), 1.0, gl_FragCoord.z);
}`,
);

export class Mesh extends Layer {
  /**
   * @param {Scene} scene
   * @param {LayerDescription} description
   */
  constructor(scene, description) {
    super(scene, description, scene.camera.solid);
    const { quantity, corners, colour } = description;
    this.positions = quantity;
    this.byFace = colour?.table !== quantity.table;
    this.nodes = new Rows(scene, [quantity, this.byFace ? undefined : colour], true);
    this.faces = new Rows(scene, [...corners, this.byFace ? colour : undefined]);
    /** @type {Float32Array[]} */
    this.points = [0, 1, 2].map(() => new Float32Array());
  }

  reads() {
    return [...this.nodes.reads(), ...this.faces.reads()];
  }

  /**
   * @param {Frame} frame
   * @param {Uint32Array[]} results
   * @param {Read[]} reads
   */
  take(frame, results, reads) {
    const count = this.nodes.places.flatMap(columnsOf).length;
    this.nodes.take(frame, results.slice(0, count), reads.slice(0, count));
    this.faces.take(frame, results.slice(count), reads.slice(count));
    setText(this.note, this.faces.note);
  }

  /** The rows of each face's first corner, of its second, and so on. */
  get corners() {
    return this.description.corners.map((corner) => this.faces.words(corner)[0]);
  }

  get colourWords() {
    return (this.byFace ? this.faces : this.nodes).words(this.colour);
  }

  /** @param {Frame} frame */
  paint(frame) {
    const { corners, byFace } = this;
    this.points = this.nodes.vectors(this.positions);
    const [[x, y, z], [a, b, c, d = a]] = [this.points, corners];
    const [normal_x, normal_y, normal_z] = this.scene.camera.solid ? normalsOf(this.points, corners) : [x, y, z];
    const tint = this.tint(frame, this.colourWords);
    const nearness = (/** @type {number[]} */ row) => {
      const near = along(row, this.points);
      const last = (/** @type {number} */ face) => near[d[face]] ?? near[a[face]];
      return new Float32Array(a.length).map((_, at) => (near[a[at]] + near[b[at]] + near[c[at]] + last(at)) / 4);
    };
    const shape = { a, b, c, d, x, y, z, normal_x, normal_y, normal_z, nodes: x.length };
    const uniforms = { ...tint.uniforms, ...shape, by_face: byFace, outlined: !this.colour };
    return [{ ...tint, shaders: FACES, uniforms, items: a.length, vertices: 3 * (corners.length - 2), nearness }];
  }

  extent() {
    return extentOf(this.scene, this.points);
  }

  /**
   * @param {number} face
   * @param {number[]} point
   */
  readout(face, point) {
    const { points, positions } = this;
    const away = (/** @type {number} */ row) =>
      Math.hypot(...points.map((plane, axis) => (axis < 2 || this.scene.camera.solid ? plane[row] - point[axis] : 0)));
    const rows = this.corners.map((corner) => corner[face]).filter((row) => row < points[0].length);
    const [nearest] = rows.sort((first, second) => away(first) - away(second));
    const corner = reading(`corner ${nearest}`, positions, this.nodes.words(positions), nearest);
    const colour = this.colourReadout(this.colourWords, this.byFace ? face : nearest);
    return [this.faces.name(face, "a face").replace("row", "face"), corner, ...colour];
  }
}

/**
 * At each corner, the sum of the unit normals of the faces that meet there.
 * @param {Float32Array[]} points
 * @param {Uint32Array[]} corners
 */
function normalsOf([x, y, z], corners) {
  const sums = [x, y, z].map(({ length }) => new Float32Array(length));
  const [[sumX, sumY, sumZ], [a, b, c, d = a]] = [sums, corners];
  for (let face = 0; face < a.length; face++) {
    // The diagonals, or two sides of a triangle.
    const p = a[face];
    const q = b[face];
    const r = c[face];
    const s = d[face] < x.length ? d[face] : p;
    const normalX = (y[r] - y[p]) * (z[s] - z[q]) - (z[r] - z[p]) * (y[s] - y[q]);
    const normalY = (z[r] - z[p]) * (x[s] - x[q]) - (x[r] - x[p]) * (z[s] - z[q]);
    const normalZ = (x[r] - x[p]) * (y[s] - y[q]) - (y[r] - y[p]) * (x[s] - x[q]);
    const length = Math.sqrt(normalX * normalX + normalY * normalY + normalZ * normalZ);
    for (let corner = 0; length > 0 && corner < corners.length; corner++) {
      const row = corners[corner][face];
      sumX[row] += normalX / length;
      sumY[row] += normalY / length;
      sumZ[row] += normalZ / length;
    }
  }
  return sums;
}
