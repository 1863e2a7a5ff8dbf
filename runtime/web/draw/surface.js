// A canvas that stays sharp at any size and follows the colour scheme.

import { make } from "../dom.js";

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

export class Surface {
  /**
   * @param {string} name What the picture shows, for those who cannot see it.
   * @param {() => void} draw Paints on a cleared context, in CSS pixels.
   */
  constructor(name, draw) {
    this.draw = draw;
    this.canvas = make("canvas", { role: "img", "aria-label": name, tabindex: "0" });
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    this.readout = make("div", { class: "readout", hidden: "" });
    this.element = make("div", { class: "surface" }, this.canvas, this.readout);
    this.width = 0;
    this.height = 0;
    /** @type {number[] | null} Where the mouse, a finger or the keyboard's cursor is. */
    this.hover = null;
    new ResizeObserver(([{ contentRect }]) => {
      [this.width, this.height] = [contentRect.width, contentRect.height];
      this.redraw();
    }).observe(this.element);
    const onScheme = () =>
      this.element.isConnected ? this.redraw() : darkScheme.removeEventListener("change", onScheme);
    darkScheme.addEventListener("change", onScheme);
    for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
      this.canvas.addEventListener(type, (event) => this.hoverAt([event.offsetX, event.offsetY]));
    }
    this.canvas.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.hoverAt(null));
    this.canvas.addEventListener("blur", () => this.hoverAt(null));
  }

  /** @param {number[] | null} point */
  hoverAt(point) {
    this.hover = point;
    this.redraw();
  }

  /** Lets the left and right arrows move the cursor along a chart. */
  hoverByKeys() {
    this.canvas.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      const x = (this.hover?.[0] ?? this.width / 2) + direction * (event.shiftKey ? 20 : 4);
      this.hoverAt([Math.max(0, Math.min(x, this.width)), this.height / 2]);
    });
  }

  redraw() {
    if (this.width === 0 || this.height === 0) return;
    const { canvas, context } = this;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${this.style("font-family")}`;
    this.draw();
  }

  /** @param {string} property */
  style(property) {
    return getComputedStyle(this.canvas).getPropertyValue(property);
  }

  /**
   * Shows lines of text beside the cursor, or hides them if there are none.
   * @param {string[]} lines
   */
  tell(lines) {
    const { readout, hover } = this;
    readout.hidden = !hover || lines.length === 0;
    if (!hover || readout.hidden) return;
    readout.textContent = lines.join("\n");
    const beside = (/** @type {number} */ at, /** @type {number} */ size, /** @type {number} */ room) =>
      `${Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size)}px`;
    readout.style.left = beside(hover[0], readout.offsetWidth, this.width);
    readout.style.top = beside(hover[1], readout.offsetHeight, this.height);
  }
}
