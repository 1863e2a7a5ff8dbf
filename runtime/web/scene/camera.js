// Where a point lies on the screen: a parallel projection, which can be moved, zoomed and turned.
//
// Along a logarithmic axis, coordinates here are logarithms to base 10.

const MOST_ZOOM = 1e6;
const LEAST_ZOOM = 0.1;
/** What is this many of the scene's diagonals from its middle is still drawn. */
const DEEPEST = 16;
/** The pixels that a solid scene leaves free across and up, for the lengths of its sides. */
const SOLID_MARGIN = [110, 48];
/** For each axis that may be up, the directions to the right, up and toward the eye before the scene is turned. */
// biome-ignore format: a matrix a line
const UPRIGHT = [
  [[0, 1, 0], [1, 0, 0], [0, 0, -1]],
  [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
  [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
];

export class Camera {
  /**
   * @param {object} kind
   * @param {boolean} kind.solid Whether the scene has three dimensions.
   * @param {number} kind.up
   * @param {boolean} kind.ground Whether it is land, which is first seen from higher up.
   * @param {boolean} kind.stretches Whether x and y have scales of their own.
   * @param {boolean[]} kind.log
   */
  constructor({ solid, up, ground, stretches, log }) {
    this.solid = solid;
    this.up = solid ? up : 1;
    this.stretches = stretches;
    this.log = log;
    this.start = !solid ? [0, 0] : ground ? [-0.35, 0.7] : [-0.55, 0.35];
    /** @type {Box} */
    this.box = { left: 0, top: 0, width: 1, height: 1 };
    /** The middle of the scene, the pixels to a unit of x at which all of it shows, and how much more y is scaled. */
    this.centre = [0, 0, 0];
    this.fitted = 1;
    this.stretch = 1;
    /** How far before and behind the middle things are drawn. */
    this.reach = 1;
    this.zoom = 1;
    /** How far the view has moved right and up, in units of x. */
    this.moved = [0, 0];
    this.yaw = this.start[0];
    this.pitch = this.start[1];
  }

  reset() {
    [this.zoom, this.moved] = [1, [0, 0]];
    [this.yaw, this.pitch] = this.start;
  }

  get scale() {
    return this.fitted * this.zoom;
  }

  get untouched() {
    return this.zoom === 1 && this.moved.every((length) => length === 0);
  }

  get middle() {
    return [this.box.left + this.box.width / 2, this.box.top + this.box.height / 2];
  }

  /**
   * @param {Box} box
   * @param {Span[]} bounds
   */
  fit(box, bounds) {
    const sides = bounds.map(({ low, high }) => high - low);
    const seen = this.outline(bounds);
    const room = [box.width, box.height].map((all, axis) =>
      Math.max(all - (this.solid ? SOLID_MARGIN[axis] : 0), all * 0.7),
    );
    const [across, up] = room.map((pixels, axis) => pixels / seen[axis]);
    this.box = box;
    this.centre = bounds.map(({ low, high }) => (low + high) / 2);
    [this.fitted, this.stretch] = this.stretches ? [across, up / across] : [Math.min(across, up), 1];
    this.reach = DEEPEST * Math.hypot(...sides);
  }

  /**
   * How far some bounds reach across and up, before the scene is turned.
   * @param {Span[]} bounds
   */
  outline(bounds) {
    const sides = bounds.map(({ low, high }) => high - low);
    return this.basis(...this.start).map((way) => dot(way.map(Math.abs), sides));
  }

  /** The directions to the right, up and toward the eye. */
  basis(yaw = this.yaw, pitch = this.pitch) {
    const turned = [
      [Math.cos(yaw), 0, Math.sin(yaw)],
      [Math.sin(pitch) * Math.sin(yaw), Math.cos(pitch), -Math.sin(pitch) * Math.cos(yaw)],
      [-Math.cos(pitch) * Math.sin(yaw), Math.sin(pitch), Math.cos(pitch) * Math.cos(yaw)],
    ];
    return turned.map((way) => combine(UPRIGHT[this.up], way));
  }

  /** The screen's x, its y and the nearness to the eye, each as factors of x, y and z and a constant. */
  matrix() {
    const { scale, stretch, moved, middle, centre } = this;
    const [right, up, near] = this.basis();
    const row = (/** @type {number[]} */ axis, /** @type {number} */ factor, /** @type {number} */ constant) => [
      ...axis.map((part) => part * factor),
      constant - factor * dot(axis, centre),
    ];
    return [
      row(right, scale, middle[0] - moved[0] * scale),
      row(up, -scale * stretch, middle[1] + moved[1] * scale),
      row(near, 1, 0),
    ];
  }

  /** @param {number[]} point */
  project([x, y, z = 0]) {
    return this.matrix().map((row) => row[0] * x + row[1] * y + row[2] * z + row[3]);
  }

  /**
   * The point under a pixel, with this nearness.
   * @param {number[]} pixel
   */
  unproject([x, y, near = 0]) {
    const { scale, stretch, moved, middle } = this;
    const seen = [(x - middle[0]) / scale + moved[0], ((middle[1] - y) / scale + moved[1]) / stretch, near];
    return combine(this.basis(), seen).map((part, axis) => part + this.centre[axis]);
  }

  /**
   * The point under a pixel whose coordinate along `axis` is `level`. If that plane is seen nearly edge on, it is the
   * point as deep as the middle of the scene instead.
   * @param {number[]} pixel
   * @param {number} axis
   * @param {number} level
   */
  meet([x, y], axis, level) {
    const [point, facing] = [this.unproject([x, y]), this.basis()[2][axis]];
    return this.isEdgeOn(axis) ? point : this.unproject([x, y, (level - point[axis]) / facing]);
  }

  /**
   * Whether the planes across an axis are seen so nearly edge on that a pixel says little about a point in them.
   * @param {number} axis
   */
  isEdgeOn(axis) {
    return Math.abs(this.basis()[2][axis]) < 0.15;
  }

  /** @param {number[]} pixels */
  pan([right, down]) {
    this.moved = [this.moved[0] - right / this.scale, this.moved[1] + down / this.scale];
  }

  /** @param {number[]} pixels */
  turn([right, down]) {
    this.yaw += right / 150;
    this.pitch = Math.max(-Math.PI / 2, Math.min(this.pitch + down / 150, Math.PI / 2));
  }

  /**
   * Keeps what lies under `pixel` in its place.
   * @param {number} factor
   */
  zoomBy(factor, pixel = this.middle) {
    const away = pixel.map((at, axis) => at - this.middle[axis]);
    this.pan(away.map((pixels) => -pixels));
    this.zoom = Math.max(LEAST_ZOOM, Math.min(this.zoom * factor, MOST_ZOOM));
    this.pan(away);
  }
}

/**
 * @param {number[]} first
 * @param {number[]} second
 */
function dot(first, second) {
  return first.reduce((sum, part, axis) => sum + part * second[axis], 0);
}

/**
 * @param {number[][]} ways
 * @param {number[]} amounts How much of each.
 */
function combine(ways, amounts) {
  return [0, 1, 2].map((axis) => ways.reduce((sum, way, index) => sum + way[axis] * amounts[index], 0));
}
