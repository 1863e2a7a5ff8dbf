// Turns the buttons and fingers on a scene into the program's pointer.
//
// A finger may only be scrolling the page. So it presses when it is lifted, has been held still, or has set off
// sideways, and then where it first came down.

/** @import { Scene } from "./scene.js" */

const HOLD_MILLISECONDS = 350;
const SLOP_PIXELS = 10;
const BOTH_BUTTONS = 3;

export class Pointing {
  /** @param {Scene} scene */
  constructor(scene) {
    this.scene = scene;
    /** What the program was last told. */
    this.buttons = 0;
    /** @type {number[] | null} */
    this.position = null;
    /** @type {{pixel: number[], timer: number} | null} A finger that has not pressed yet. */
    this.touch = null;
    this.isActive = false;
  }

  /**
   * @param {number[]} pixel
   * @param {PointerEvent} event
   */
  begin(pixel, { pointerType, buttons }) {
    this.isActive = true;
    if (pointerType === "mouse") this.send(pixel, buttons & BOTH_BUTTONS);
    else this.touch = { pixel, timer: setTimeout(() => this.press(), HOLD_MILLISECONDS) };
  }

  press() {
    const { touch } = this;
    this.forgetTouch();
    if (touch) this.send(touch.pixel, 1);
  }

  forgetTouch() {
    clearTimeout(this.touch?.timer);
    this.touch = null;
  }

  /**
   * A second button that goes down or up comes as a move.
   * @param {number[]} pixel
   * @param {number} buttons
   */
  drag(pixel, buttons) {
    if (this.touch) {
      const [across, down] = this.touch.pixel.map((from, axis) => Math.abs(pixel[axis] - from));
      const scrolls = down >= across && getComputedStyle(this.scene.surface.canvas).touchAction !== "none";
      if (Math.hypot(across, down) < SLOP_PIXELS) return;
      if (scrolls) return this.forgetTouch();
      this.press();
    }
    if (this.buttons) this.send(pixel, buttons & BOTH_BUTTONS);
  }

  /** @param {number[]} pixel */
  hover(pixel) {
    if (!this.buttons && this.scene.takesPointer(pixel)) this.send(pixel, 0);
  }

  /** @param {number[]} pixel */
  lift(pixel) {
    if (this.touch) this.press();
    else if (this.buttons) this.send(pixel, this.buttons);
    this.end();
  }

  end() {
    this.forgetTouch();
    this.isActive = false;
    if (this.buttons) this.send(null, 0);
  }

  /**
   * A stroke that leaves the part of the view in which pixels have a position stays where it last had one.
   * @param {number[] | null} pixel
   * @param {number} buttons
   */
  send(pixel, buttons) {
    const { scene } = this;
    const position = (pixel && scene.positionAt(pixel)) ?? (this.buttons ? this.position : null);
    if (!position || scene.pointer === null) return;
    [this.position, this.buttons] = [position, buttons];
    scene.session.point(scene.pointer, position, buttons);
  }
}
