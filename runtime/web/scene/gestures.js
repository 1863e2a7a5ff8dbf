// Mouse, touch and keys on a scene: they move the camera, or reach the program's pointer.

import { Pointing } from "./pointing.js";

/** @import { Scene } from "./scene.js" */

const KEY_PIXELS = 24;
export const ZOOM_FACTOR = 1.5;
const ARROWS = new Map([
  ["ArrowLeft", [1, 0]],
  ["ArrowRight", [-1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);

/** @param {Scene} scene */
export function listen(scene) {
  const pointing = new Pointing(scene);
  listenToPointers(scene, pointing);
  listenToKeys(scene, pointing);
  const { canvas } = scene.surface;
  const zoom = (/** @type {WheelEvent} */ event) => {
    // Until the scene is chosen, the wheel scrolls the page.
    if (!event.ctrlKey && document.activeElement !== canvas) return;
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : event.deltaY * 30;
    scene.move((camera) => camera.zoomBy(2 ** (-pixels / 300), [event.offsetX, event.offsetY]));
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}

/**
 * @param {Scene} scene
 * @param {Pointing} pointing
 */
function listenToPointers(scene, pointing) {
  const { canvas } = scene.surface;
  /** @type {Map<number, number[]>} */
  const held = new Map();

  canvas.addEventListener("pointerdown", (event) => {
    const pixel = [event.offsetX, event.offsetY];
    const points = held.size === 0 && event.button !== 1 && !event.shiftKey && scene.takesPointer(pixel);
    if (event.button > 1 && !points) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, pixel);
    scene.held = true;
    if (points) pointing.begin(pixel, event);
    else pointing.end();
  });

  canvas.addEventListener("pointermove", (event) => {
    const pixel = [event.offsetX, event.offsetY];
    const before = held.get(event.pointerId);
    if (before) held.set(event.pointerId, pixel);
    if (before && pointing.isActive) return pointing.drag(pixel, event.buttons);
    if (!before) return held.size === 0 && pointing.hover(pixel);
    const moved = pixel.map((at, axis) => (at - before[axis]) / held.size);
    const other = [...held].find(([id]) => id !== event.pointerId)?.[1];
    scene.move((camera) => {
      if (camera.solid && !other && !event.shiftKey) return camera.turn(moved);
      camera.pan(moved);
      const apart = (/** @type {number[]} */ [x, y]) => (other ? Math.hypot(x - other[0], y - other[1]) || 1 : 1);
      const between = pixel.map((at, axis) => (at + (other ?? pixel)[axis]) / 2);
      camera.zoomBy(apart(pixel) / apart(before), between);
    });
  });

  canvas.addEventListener("pointerup", (event) => pointing.lift([event.offsetX, event.offsetY]));
  canvas.addEventListener("lostpointercapture", (event) => {
    pointing.end();
    held.delete(event.pointerId);
    scene.held = held.size > 0;
  });
  canvas.addEventListener("contextmenu", (event) => {
    if (!event.shiftKey && scene.takesPointer([event.offsetX, event.offsetY])) event.preventDefault();
  });
  // Once a stroke or a pinch has begun, the browser must not take it for a scroll.
  const keep = (/** @type {TouchEvent} */ event) => {
    if (event.cancelable && (pointing.buttons || held.size > 1)) event.preventDefault();
  };
  canvas.addEventListener("touchmove", keep, { passive: false });
}

/**
 * The keyboard's cursor is the middle of the view, and the arrows move the scene under it.
 * @param {Scene} scene
 * @param {Pointing} pointing
 */
function listenToKeys(scene, pointing) {
  const { surface, camera } = scene;
  const clicks = (/** @type {KeyboardEvent} */ { key }) =>
    (key === "Enter" || key === " ") && scene.takesPointer(camera.middle);

  surface.canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const arrow = ARROWS.get(event.key)?.map((sign) => sign * KEY_PIXELS);
    if (arrow && camera.solid && !event.shiftKey) camera.turn(arrow);
    else if (arrow) camera.pan(arrow);
    else if (event.key === "+" || event.key === "=") camera.zoomBy(ZOOM_FACTOR);
    else if (event.key === "-") camera.zoomBy(1 / ZOOM_FACTOR);
    else if (event.key === "0") camera.reset();
    else if (clicks(event)) pointing.send(camera.middle, event.shiftKey ? 2 : 1);
    else return;
    if (arrow && pointing.buttons) pointing.send(camera.middle, pointing.buttons);
    event.preventDefault();
    surface.hoverAt(camera.middle);
  });
  surface.canvas.addEventListener("keyup", (event) => clicks(event) && pointing.end());
  surface.canvas.addEventListener("blur", () => scene.held || pointing.end());
}
