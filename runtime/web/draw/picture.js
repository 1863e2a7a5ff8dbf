// Pixels set one by one, which stays cheap for far more marks than a canvas's own paths do.

import { make } from "../dom.js";
import { NAN_COLOUR, pack } from "./colours.js";

export class Picture {
  constructor() {
    this.canvas = make("canvas", { width: "1", height: "1" });
    this.image = new ImageData(1, 1);
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  /**
   * @param {number} width
   * @param {number} height
   */
  resize(width, height) {
    if (width === this.image.width && height === this.image.height) return;
    Object.assign(this.canvas, { width, height });
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
  }

  commit() {
    this.canvas.getContext("2d")?.putImageData(this.image, 0, 0);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} radius
   * @param {number} pixel
   */
  dot(x, y, radius, pixel) {
    const { width, height } = this.image;
    const last = Math.min(height - 1, Math.floor(y + radius));
    for (let line = Math.max(0, Math.floor(y - radius)); line <= last; line++) {
      const reach = Math.sqrt(radius * radius - (line + 0.5 - y) ** 2);
      const end = Math.min(width, Math.round(x + reach));
      for (let at = Math.max(0, Math.round(x - reach)); at < end; at++) this.pixels[line * width + at] = pixel;
    }
  }

  /**
   * Walks only the part of the segment that is inside the picture.
   * @param {number} x
   * @param {number} y
   * @param {number} runX
   * @param {number} runY
   * @param {number} pixel
   */
  segment(x, y, runX, runY, pixel) {
    const { width, height } = this.image;
    const [left, right, top, bottom] = [-x / runX, (width - x) / runX, -y / runY, (height - y) / runY];
    const enter = Math.max(0, Math.min(left, right), Math.min(top, bottom));
    const leave = Math.min(1, Math.max(left, right), Math.max(top, bottom));
    const count = Math.ceil((leave - enter) * Math.max(Math.abs(runX), Math.abs(runY)));
    for (let index = 0; index < Math.min(count, width + height); index++) {
      const along = enter + ((leave - enter) * (index + 0.5)) / count;
      this.pixels[Math.floor(y + along * runY) * width + Math.floor(x + along * runX)] = pixel;
    }
  }
}

/**
 * @param {Uint32Array} pixels
 * @param {ArrayLike<number>[]} channels Red, green, blue and alpha.
 */
export function paintOwnColours(pixels, [red, green, blue, alpha]) {
  for (let at = 0; at < pixels.length; at++) {
    const isNan = Number.isNaN(red[at] + green[at] + blue[at] + alpha[at]);
    pixels[at] = isNan ? NAN_COLOUR : pack(red[at], green[at], blue[at], alpha[at]);
  }
}
