// Where a point in metres lies on the screen: a parallel projection with y up, which can be moved, zoomed and turned.

const MOST_ZOOM = 1e6;
const LEAST_ZOOM = 0.1;
const START = { yaw: -0.55, pitch: 0.35 };

export class Camera {
  /** @param {boolean} solid Whether the scene has three dimensions. */
  constructor(solid) {
    this.solid = solid;
    /** @type {Box} */
    this.box = { left: 0, top: 0, width: 1, height: 1 };
    /** The middle of the scene, in metres, and the pixels to a metre at which all of it shows. */
    this.centre = [0, 0, 0];
    this.fitted = 1;
    this.zoom = 1;
    /** How far the view has moved right and up, in metres. */
    this.moved = [0, 0];
    this.yaw = solid ? START.yaw : 0;
    this.pitch = solid ? START.pitch : 0;
  }

  reset() {
    const { box, centre, fitted } = this;
    Object.assign(this, new Camera(this.solid), { box, centre, fitted });
  }

  get scale() {
    return this.fitted * this.zoom;
  }

  get untouched() {
    return this.zoom === 1 && this.moved.every((metres) => metres === 0);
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
    const [across, up] = this.solid
      ? [1.15 * Math.hypot(sides[0], sides[2]), sides[1] + 0.45 * Math.hypot(sides[0], sides[2])]
      : sides;
    this.box = box;
    this.centre = bounds.map(({ low, high }) => (low + high) / 2);
    this.fitted = Math.min(box.width / across, box.height / up);
  }

  /** The screen's x, its y and the nearness to the eye, each as factors of x, y and z and a constant. */
  matrix() {
    const { yaw, pitch, scale, moved, middle, centre } = this;
    const right = [Math.cos(yaw), 0, Math.sin(yaw)];
    const up = [Math.sin(pitch) * Math.sin(yaw), Math.cos(pitch), -Math.sin(pitch) * Math.cos(yaw)];
    const near = [-Math.cos(pitch) * Math.sin(yaw), Math.sin(pitch), Math.cos(pitch) * Math.cos(yaw)];
    const row = (/** @type {number[]} */ axis, /** @type {number} */ factor, /** @type {number} */ constant) => [
      ...axis.map((part) => part * factor),
      constant - factor * axis.reduce((sum, part, index) => sum + part * centre[index], 0),
    ];
    return [
      row(right, scale, middle[0] - moved[0] * scale),
      row(up, -scale, middle[1] + moved[1] * scale),
      row(near, 1, 0),
    ];
  }

  /**
   * @param {number[]} point
   */
  project([x, y, z = 0]) {
    return this.matrix().map((row) => row[0] * x + row[1] * y + row[2] * z + row[3]);
  }

  /**
   * The x and y of the point at depth `z` that lies under a pixel.
   * @param {number[]} pixel
   */
  unproject(pixel, z = this.centre[2]) {
    const [[a, b, ...across], [c, d, ...down]] = this.matrix();
    const [x, y] = [pixel[0] - across[0] * z - across[1], pixel[1] - down[0] * z - down[1]];
    return [(d * x - b * y) / (a * d - b * c), (a * y - c * x) / (a * d - b * c)];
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
