// Mouse, touch and keys on a scene: they move the camera, or reach the program's pointer.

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
  listenToPointers(scene);
  listenToKeys(scene);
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

/** @param {Scene} scene */
function listenToPointers(scene) {
  const { canvas } = scene.surface;
  /** @type {Map<number, number[]>} */
  const held = new Map();
  let pointing = false;

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button > 1) return;
    const pixel = [event.offsetX, event.offsetY];
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, pixel);
    if (pointing) scene.point(pixel, "up");
    pointing = held.size === 1 && event.button === 0 && !event.shiftKey && scene.takesPointer(pixel);
    if (pointing) scene.point(pixel, "press");
  });

  canvas.addEventListener("pointermove", (event) => {
    const pixel = [event.offsetX, event.offsetY];
    const before = held.get(event.pointerId);
    if (before) held.set(event.pointerId, pixel);
    if (pointing || (!before && scene.takesPointer(pixel))) return scene.point(pixel, pointing ? "down" : "up");
    if (!before) return;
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

  canvas.addEventListener("lostpointercapture", (event) => {
    const pixel = held.get(event.pointerId);
    if (pointing && pixel) scene.point(pixel, "up");
    held.delete(event.pointerId);
    pointing = false;
  });
}

/**
 * The keyboard's cursor is the middle of the view, and the arrows move the scene under it.
 * @param {Scene} scene
 */
function listenToKeys(scene) {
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
    else if (clicks(event)) scene.point(camera.middle, event.repeat ? "down" : "press");
    else return;
    event.preventDefault();
    surface.hoverAt(camera.middle);
  });
  surface.canvas.addEventListener("keyup", (event) => clicks(event) && scene.point(camera.middle, "up"));
}
