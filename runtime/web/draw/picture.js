// Pixels set one by one.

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
